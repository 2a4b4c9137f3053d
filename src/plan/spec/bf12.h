/*
 * bf16 in 12 bits. A code is a bf16 whose exponent is below 16, and its row has a power of two that
 * multiplies it. A value that comes out otherwise is an exception, listed with the bits to flip.
 *
 * A run of 32 codes is three pieces of 16 bytes. Word t of piece j has, as they lie in a bf16, the
 * codes 8j + 2t and the next. The three words' spare bits together are the codes 24 + 2t and the
 * next.
 */
#pragma once

#include "src/config/types.h"

/* A row's head: its first exception, and their count above the 8 bits of its scale's exponent. */
enum { HEAD_FIRST, HEAD_COUNT, HEAD_WORDS, HEAD_COUNT_SHIFT = 8, MOST_IN_A_ROW = (1 << 23) - 1 };

/* A row's are in order of their column. The list begins with its own length, in 64 bits. */
enum { EXCEPTION_COLUMN, EXCEPTION_FLIPS, EXCEPTION_WORDS };

enum { BF12_TABLE_ALIGNMENT = 8 };

typedef enum { BF12_CLEAR, BF12_PACK, BF12_UNPACK } Bf12Step;
