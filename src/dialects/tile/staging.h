/* The ops by which a GPU block brings boxes into shared memory and multiplies them. They work on
 * staged buffers: those have constant extents, and their first dimension counts slots.
 *
 * A buffer's `panel` changes where its elements lie, and not what they are. The rows of a slot
 * are cut into panels that many bytes wide, one after another, and each 16 bytes of a panel's row
 * change places by the row's number. So eight rows can be read at once, from different banks. */
#pragma once

#include "dialects/tile/tile.h"

enum { MATRIX_DEPTH = 16, PANEL_ALIGNMENT = 1024 };

/* Whether it is one of these ops, which mean something only to a GPU's block. */
bool op_is_staging(const Op *op);

/* The parts of a tile.copy. */
typedef struct {
    Value *to, *from, *live, *turn;
    int rank;
    Value *const *corner, *const *limits; /* by the dimensions of `from` */
    Value *signals;                       /* NULL if threads make the copy */
    int axes[MAX_TYPE_RANK];              /* the dimension of `from` for each of a slot's */
} TileCopy;

TileCopy tile_copy(const Op *op);
/* Whether a slot with these axes and extents has its elements in the order that the array does. */
bool box_keeps_order(int rank, const int *axes, const int64_t *extents);

/* One factor of a tile.product: a matrix in the last two dimensions of a buffer, or else a tile. */
typedef struct {
    Value *buffer, *tile;
    Value *const *corner;
    bool transposed; /* its rows are the steps */
} TileFactor;

/* Factor 0 has the sum's rows, and factor 1 its columns. */
TileFactor tile_factor(const Op *op, int side);

/* 0 if it has none. */
int64_t buffer_panel(const Value *buffer);
/* The widest panel for rows of this many bytes; 0 if none suits. */
int64_t panel_for(int64_t row_bytes);
/* How the matrix units hold a sum, with warps[0] warps down it and warps[1] across. */
const TileLayout *layout_of_product(Context *context, const Type *sum, const int64_t warps[2]);

/* Whether a tile of halves lies so, with an even number of 16x8 pieces across each warp. */
bool lies_in_fragments(const Type *type);

bool verify_panel(const Op *op, Diagnostics *diagnostics);
bool verify_tile_copy(const Op *op, Diagnostics *diagnostics);
bool verify_tile_await(const Op *op, Diagnostics *diagnostics);
bool verify_tile_signals(const Op *op, Diagnostics *diagnostics);
bool verify_tile_product(const Op *op, Diagnostics *diagnostics);
bool verify_tile_settle(const Op *op, Diagnostics *diagnostics);
