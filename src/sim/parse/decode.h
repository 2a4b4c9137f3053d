/*
 * How a family of instructions reads its own syntax. Its decode function takes the modifiers that
 * it knows, checks the operands and sets instr->run. A modifier left over is an error.
 */
#pragma once

#include "src/sim/program.h"

enum { MAX_MODIFIERS = 24 };

typedef struct Decoder Decoder;

typedef struct {
    const char *name; /* leading words, such as "mbarrier.arrive"; the longest match wins */
    void (*decode)(Decoder *decoder);
    int sm;      /* the oldest target that has it */
    int variant; /* for decode functions that serve several names */
} Opcode;        /* a family's table ends with a NULL name */

/* What the parser asks of the families, which families.c supplies. */
extern const Opcode *const families[];              /* ends with NULL */
void families_review(Heap *heap, Program *program); /* once all of an entry is decoded */

struct Decoder {
    Heap *heap;
    ModuleTarget target;
    Instr *instr;
    int variant;
    const char *modifiers[MAX_MODIFIERS]; /* without dots; NULL once taken */
    int modifier_count;
    Type literal_type; /* what a constant like 1.5 becomes, if not instr->type */
};

/* Finds the family and lets it decode. instr has its line, opcode, guard and operands. */
void decode_instruction(Heap *heap, ModuleTarget target, Instr *instr);

_Noreturn void decode_fail(const Decoder *decoder, const char *format, ...) PRINTF(2);

/* Takes the modifier if it is there. */
bool decode_flag(Decoder *decoder, const char *name);
void decode_require(Decoder *decoder, const char *name);

/* Takes the first modifier that is one of "a|b|c", and returns its index there, or -1. */
int decode_choice(Decoder *decoder, const char *names);
int decode_required_choice(Decoder *decoder, const char *names);

/* Takes the first modifier that starts so, and returns the rest of it, or NULL. */
const char *decode_prefixed(Decoder *decoder, const char *prefix);

/* Takes the first modifier that names a type, which must be in the set. */
Type decode_type(Decoder *decoder, TypeSet allowed);
Type decode_peek_type(const Decoder *decoder); /* leaves it; TYPE_NONE if there is none */

Space decode_space(Decoder *decoder); /* the first that is named, or SPACE_GENERIC */
Ordering decode_ordering(Decoder *decoder, Ordering unsaid);
void decode_aligned(Decoder *decoder); /* requires .sync.aligned, and sets the convergence */
int decode_vector(Decoder *decoder);   /* 2, 4 or 8 for .v2, .v4 or .v8; else 1 */

/*
 * Checks the operands, one letter each; those after a '?' may be left out.
 *   d  a register to write, or _      s  a register or constant      i  a constant
 *   D  a vector of d, or one d        S  a vector of s, or one s     l  a label
 *   p  d or d|d                       a  [address]                   t  [address, {coordinates}]
 * A lone operand under D, S or p is turned into a list of one item.
 */
void decode_operands(Decoder *decoder, const char *pattern);

/* Checks the length of the vector that is operand `index`. */
void decode_length(const Decoder *decoder, int index, uint32_t count);

/* Turns a vector of one .b128 register into a vector of its two halves. */
void decode_halves(Decoder *decoder, int index);

/* Allocates instr->form, zeroed. */
void *decode_form(Decoder *decoder, size_t bytes);
