/* Loads, stores, gathers and scatters, which all come down to an offset form and a mask. Each row
 * of one is classed by how its offset varies along the lanes. */
#pragma once

#include "lower/tiny/splitter.h"

/* Shuffles that stay within this width are the cheap ones. */
enum { STRIP_BYTES = 16 };

/* What a pointer or a table holds. */
typedef struct {
    Loads pending;
    int64_t last_write;
} BufferState;

/* A load, store, gather or scatter. */
typedef struct {
    const Op *op;
    Access access;
    ScalarType element;
    BufferState *memory;
    const Attribute *table; /* its values, if it reads one */
    int64_t slack;          /* in elements */
    Indexes subscripts;
    const Index **strides;
    const Index *offset; /* in elements, over the axes of the tile */
    const Index *size;   /* of the buffer */
    int64_t version;     /* of a load that has waited: that of its memory when it began to */
    bool is_updated;     /* of a load: a store of the very same elements follows */
    bool distinct;       /* of a store: no two elements collide, so any order will do */
    Loads overwritten;   /* of a store: pending loads of the very same elements */
} MemoryAccess;

/* Offsets that depend on the lane alone, for each lane of a row. */
typedef struct {
    const int64_t *offsets;
    int64_t least, most;
    bool rises, falls; /* never falls; never rises */
    int64_t stride;    /* 0 unless the offsets are its multiples, in turn */
} OffsetPattern;

/* A transfer at one site. Lane i of the row, not of the piece, is at base + varying(i). */
typedef struct {
    const MemoryAccess *transfer;
    Site site;
    const Index *base, *varying;
    const OffsetPattern *pattern; /* NULL unless `varying` is one */
    RowMask mask;
    int64_t slack;
} Row;

/* row.c */

MemoryAccess *transfer_of(Splitter *splitter, const Op *op);
/* Finds the strides, offset and size, given the buffer and the subscripts. */
void transfer_lay_out(Splitter *splitter, MemoryAccess *transfer);
/* Fails only for a site across rows, if the offset or the mask is not known there. */
bool row_at(Splitter *splitter, const MemoryAccess *transfer, const Site *site, Row *row);
/* Gives the row other offsets. */
void row_move(Splitter *splitter, Row *row, const Index *offset);
bool row_is_dense(const Row *row);
/* Whether the rows along `axis` have one pattern, and start at adjacent elements. The site is in
 * the first of them, which is given, with its mask made irregular unless they all have it. */
bool rows_adjoin(Splitter *splitter, const MemoryAccess *transfer, Site site, int axis, Row *first);
/* The offset of one lane of the row. */
const Index *row_offset(Splitter *splitter, const Row *row, const Index *lane);
/* The first lane of a regular mask that may be on, and the one after the last. */
const Index *row_from(Splitter *splitter, const Row *row);
const Index *row_to(Splitter *splitter, const Row *row);
/* The test that a regular mask leaves some lane of the row on. */
Value *row_any(Splitter *splitter, const Row *row);
/* The piece's mask, without the scalar part. */
Value *row_lanes(Splitter *splitter, const Row *row);

/* memory.c */

/* A pointer to the first element of the buffer. */
Value *transfer_start(Splitter *splitter, const MemoryAccess *transfer);
Value *memory_pointer(Splitter *splitter, const MemoryAccess *transfer, const Index *offset);
/* For a gather or scatter, in a row that has not been moved: a base, and offsets from it. */
const Index *row_offsets(Splitter *splitter, const Row *row, Value **offsets);
/* Adjacent elements, which are read once until their memory is written. */
Value *memory_load(Splitter *splitter, const MemoryAccess *transfer, const Index *offset, int lanes,
                   Value *mask, Value *guard);
/* Stores from `start` elements past the row's base. */
void memory_store(Splitter *splitter, const Row *row, int64_t start, Value *value, Value *mask);
/* For a prefetch or an address. */
void split_place(Splitter *splitter, const Op *op);

/* order.c */

/* Lets a load of a tile wait until its pieces are asked for. */
void memory_defer(Splitter *splitter, const Op *load);
/* Whether the value is such a load's, and its memory is still as it was. */
bool memory_is_waiting(Splitter *splitter, const Value *value);
/* A number that changes whenever the memory may have. */
int64_t memory_version(const Splitter *splitter, const BufferState *memory);
/* Brings all waiting loads ahead of something that may write anywhere. */
void memory_fence(Splitter *splitter);
/* Forgets the loads of a region that has ended. */
void memory_leave(Splitter *splitter);
/* These go round a write, and bring the loads that it could spoil ahead of it. */
void memory_begin_write(Splitter *splitter, MemoryAccess *write);
void memory_end_write(Splitter *splitter, const MemoryAccess *write);
/* The piece that a write stores, which must be asked for ahead of its guard. */
Value *memory_written_piece(Splitter *splitter, const MemoryAccess *write, const Site *site);

/* load.c, window.c, clamp.c, periodic.c and gather.c. A way of loading that does not suit the row
 * gives NULL.
 */

Value *load_piece(Splitter *splitter, const Op *op, const Site *site);
/* Of a select between a load and 0, if the load's mask does the choosing; else NULL. */
Value *load_padded_piece(Splitter *splitter, const Op *select, const Site *site);
Value *load_row(Splitter *splitter, const Row *row);
Value *load_pattern(Splitter *splitter, const Row *row);
/* One with 0 in the lanes that its mask leaves out, if that costs nothing more; else NULL. */
Value *load_with_zeros(Splitter *splitter, const Row *row);
bool row_is_clamped(Splitter *splitter, const Row *row);
Value *load_clamped(Splitter *splitter, const Row *row);
/* The same for lanes that are strided or interleaved. */
Value *load_clamped_pattern(Splitter *splitter, const Row *row);
Value *load_wrapped(Splitter *splitter, const Row *row);
bool store_wrapped(Splitter *splitter, const Row *row, Value *value);
Value *load_by_turns(Splitter *splitter, const Row *row);
Value *load_looked_up(Splitter *splitter, const Row *row);
/* Suits any row. */
Value *load_gathered(Splitter *splitter, const Row *row);

/* store.c and scatter.c */

void split_write(Splitter *splitter, const Op *op);
/* Writes a piece, but for the scalar part of its mask, which is the caller's to test. */
void store_row(Splitter *splitter, const Row *row, Value *value);
void scatter_row(Splitter *splitter, const Row *row, Value *value);
/* Joins unmasked rows, each one element on from the last, to the old values: a lane at a time. */
void scatter_runs(Splitter *splitter, const Row *first, Value *const *rows, int count);

/* transpose.c */

Value *load_transposed(Splitter *splitter, const Row *row);
/* Makes the whole write, whose elements must be distinct, if it is dense along `axis`. */
bool store_transposed(Splitter *splitter, const MemoryAccess *write, const Site *first, int axis);
