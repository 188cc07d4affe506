/* Dense, row-major arrays in memory. They can be huge, so they live outside arenas, and making one
 * can fail. */
#pragma once

#include "program/expr.h"

typedef struct {
    int rank;
    int64_t extents[MAX_RANK];
} Shape;

/* Which end of a buffer touches a page that faults. The other end gets a canary. */
typedef enum { GUARD_NONE, GUARD_START, GUARD_END } Guard;

/* A zeroed one holds nothing, and may be freed. */
typedef struct {
    ScalarType type;
    Shape shape;
    int64_t count;
    unsigned char *data;
    unsigned char *mapping; /* NULL if the elements belong to someone else */
    size_t mapped;
} Buffer;

/* The product of the extents, or -1 if one is negative or the product is past any memory. */
int64_t shape_count(const Shape *shape);
/* "[3, 480, 640]" */
const char *shape_format(Arena *arena, const Shape *shape);
/* "[0, 17, 4]": the subscripts of the element at a position. */
const char *shape_format_position(Arena *arena, const Shape *shape, int64_t position);

/* Zeroed elements. False if the memory cannot be had. */
bool buffer_allocate(Buffer *buffer, ScalarType type, const Shape *shape, Guard guard);
void buffer_free(Buffer *buffer);
/* For a guarded buffer: whether the bytes either side of it are as they were made. */
bool buffer_canary_intact(const Buffer *buffer);
/* For a guarded buffer: from now on, writing to it faults. */
void buffer_protect(const Buffer *buffer);

size_t buffer_bytes(const Buffer *buffer);
Scalar buffer_get(const Buffer *buffer, int64_t position);
double buffer_get_double(const Buffer *buffer, int64_t position);
void buffer_set(const Buffer *buffer, int64_t position, Scalar value);
/* "f32[3, 480, 640]" */
const char *buffer_describe(Arena *arena, const Buffer *buffer);
