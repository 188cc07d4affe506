/* Which thread of a GPU block holds each element of a tile, and in which of its registers.
 *
 * A register's number and a thread's number are each read as digits, fastest first. A digit's value
 * times its stride moves along one axis of the tile; a digit with no axis moves nowhere, so the
 * threads that differ only in it hold copies. So do the threads beyond the last digit. The highest
 * digit of an axis may reach past the tile's end, and what lies there is idle. */
#pragma once

#include "base/text.h"
#include "dialects/gpu/gpu.h"

enum { MAX_LAYOUT_DIGITS = 2 * MAX_TYPE_RANK };

typedef struct {
    int64_t extent;
    int64_t axis; /* -1 for none */
    int64_t stride;
} LayoutDigit;

typedef VEC(LayoutDigit) LayoutDigits;

/* Interned, with neighbouring digits joined where they can be. The threads' digits are the lane's
 * and then the warp's. */
struct TileLayout {
    LayoutDigits registers, threads;
};

/* So many threads along an axis, or along none if that is -1. */
typedef struct {
    int axis;
    int64_t count;
} ThreadAxis;

/* The layout with these digits, less whatever lies wholly outside a tile of this shape. */
const TileLayout *layout_get(Context *context, const Type *tile, LayoutDigits registers,
                             LayoutDigits threads);
/* Threads along some axes, slowest first, each with `vector` adjacent elements along the last of
 * them, repeated to cover the tile. */
const TileLayout *layout_blocked(Context *context, const Type *tile, int count,
                                 const ThreadAxis *axes, int64_t vector);
/* The type with what is left of a larger tile's layout on it: where it must lie to be repeated into
 * that tile, and where it lies once that tile is reduced to it. A scalar stays as it is. */
const Type *type_laid_like(Context *context, const Type *type, const TileLayout *layout);

/* The product of the digits' extents. */
int64_t digits_count(LayoutDigits digits);
/* How far along the axis the register or thread with this number is. */
int64_t digits_position(LayoutDigits digits, int64_t number, int axis);
/* The register of `part` that goes with one of a tile that it repeats into. */
int64_t layout_register_in(const TileLayout *whole, int64_t number, const Type *part);

/* NULL if the digits reach each element of the tile exactly once; else why not. */
const char *layout_fault(Arena *arena, const Type *tile, LayoutDigits registers,
                         LayoutDigits threads);

/* layout_text.c */

void layout_print(const Type *tile, Text *out);
/* NULL, with the reason in `fault`, unless the text is a layout that covers the tile. */
const TileLayout *layout_read(Context *context, const Type *tile, const char *text,
                              const char **fault);
