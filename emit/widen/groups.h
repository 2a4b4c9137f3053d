/*
 * The scales and zero points of 16 weight rows, on their way from the pipeline to registers. Each
 * lane of a quad reads one of four groups, for both of the quad's rows, and the others borrow it.
 */
#pragma once

#include "emit/cta/pipeline.h"

typedef struct {
    const Kernel *k;
    Val row;                           /* the lane's first, within the tile */
    Val places[GROUP_TABLES];          /* of its two rows, within a slot's scales */
    Val shifts[GROUP_TABLES];          /* of those rows within a word, if K tiles change them */
    Val held[GROUP_TABLES];            /* what the lane has read of the K tile in hand */
    Val scale, low_part, raised_scale; /* of the group in hand, a half for each row; or an f32 */
    Val offsets;                       /* for its codes at bit 0, and for those at bit 4 */
} GroupReader;

GroupReader group_reader_open(Emit *e, const Kernel *k, Val first_row);
void group_reader_begin_tile(Emit *e, const GroupReader *r, const Tile *tile);
void read_groups(Emit *e, const GroupReader *r, Val slot_scales, Val k_tile);
/* Sets the members for the K tile's `nth` group. */
void enter_group(Emit *e, const GroupReader *r, int nth);
