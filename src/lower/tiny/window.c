/* Reads lanes whose offsets are a constant pattern (dense, reversed, strided, repeated) by covering
 * them with windows of adjacent elements, and shuffling those. A window is masked only if it cannot
 * be kept to memory that is known to be there. */
#include "lower/tiny/memory.h"

enum { MAX_WINDOWS = 16 };

typedef struct {
    int width, count;
    int64_t starts[MAX_WINDOWS];
    Pick picks[MAX_LANES];
} WindowCover;

static Range offsets_range(const int64_t *offsets, int64_t count)
{
    Range range = {offsets[0], offsets[0]};
    for (int64_t i = 1; i < count; i++)
        range = (Range){int_min(range.least, offsets[i]), int_max(range.most, offsets[i])};
    return range;
}

static Range piece_range(const Row *row)
{
    return offsets_range(row->pattern->offsets + site_start(&row->site), site_live(&row->site));
}

/* Covers the piece with windows inside `allowed`. False if that takes too many to beat a gather. */
static bool cover_find(const Row *row, Range allowed, WindowCover *cover)
{
    const int64_t *offsets = row->pattern->offsets + site_start(&row->site);
    int live = site_live(&row->site), lanes = row->site.lanes;
    Range needed = piece_range(row);
    int64_t width = int_round_to_power(int_min(needed.most - needed.least + 1, lanes));
    if (row_is_dense(row) && allowed.most - needed.least >= lanes - 1)
        width = lanes;
    while (width > allowed.most - allowed.least + 1)
        width /= 2;
    *cover = (WindowCover){.width = (int)width};
    int limit = (int)int_max(2, int_min(MAX_WINDOWS, live / 2));
    for (int64_t next = needed.least; next != INT64_MAX; cover->count++) {
        if (cover->count == limit)
            return false;
        int64_t first = next, start = int_min(first, allowed.most - width + 1);
        cover->starts[cover->count] = start;
        next = INT64_MAX;
        for (int i = 0; i < live; i++) {
            if (offsets[i] >= start + width)
                next = int_min(next, offsets[i]);
            else if (offsets[i] >= first)
                cover->picks[i] = (Pick){cover->count, (int)(offsets[i] - start)};
        }
    }
    for (int i = live; i < lanes; i++)
        cover->picks[i] = (Pick){0, i % cover->width};
    return true;
}

/* If `low` or `high` is given, only the offsets in [low, high) are read. */
static Value *cover_load(Splitter *splitter, const Row *row, const WindowCover *cover,
                         const Index *low, const Index *high)
{
    Affine *affine = splitter->affine;
    Value *windows[MAX_WINDOWS] = {0}, *any = row_any(splitter, row);
    for (int i = 0; i < cover->count; i++) {
        const Index *start = index_offset(affine, row->base, cover->starts[i]);
        const Index *end = high ? index_sub(affine, high, start) : NULL;
        Value *mask =
            mask_between(splitter, low ? index_sub(affine, low, start) : NULL, end, cover->width);
        windows[i] = cover->width > 1
                         ? memory_load(splitter, row->transfer, start, cover->width, mask, any)
                         : memory_load(splitter, row->transfer, start, 1, NULL,
                                       build_both(splitter, any, mask));
    }
    if (cover->width == 1)
        return build_spread(splitter, windows[0], row->site.lanes);
    return shuffle_pick(splitter, windows, cover->count, cover->picks, row->site.lanes);
}

/* AVX2 moves narrow elements cheaply only within each half of a register. So for a strided piece,
 * each window is joined from one for the lower half of the lanes and one for the upper. */
static Value *load_by_halves(Splitter *splitter, const Row *row, Range readable)
{
    int bytes = scalar_type_bytes(row->transfer->element), half = row->site.lanes / 2;
    if (splitter->target->vector_bytes != 2 * STRIP_BYTES || bytes >= 4 ||
        half * bytes != STRIP_BYTES || row->pattern->stride < 2 || site_live(&row->site) < 2 * half)
        return NULL;
    WindowCover covers[2];
    Pick picks[MAX_PIECE_LANES];
    for (int side = 0; side < 2; side++) {
        Row part = *row;
        part.site.lanes = half;
        part.site.at[part.site.axis] += side * half;
        if (!cover_find(&part, readable, &covers[side]) || covers[side].count != covers[0].count)
            return NULL;
        for (int i = 0; i < half; i++) {
            picks[side * half + i] = covers[side].picks[i];
            picks[side * half + i].lane += side * half;
        }
    }
    Value *windows[MAX_WINDOWS], *any = row_any(splitter, row);
    for (int i = 0; i < covers[0].count; i++) {
        Value *halves[2];
        for (int side = 0; side < 2; side++) {
            const Index *start = index_offset(splitter->affine, row->base, covers[side].starts[i]);
            halves[side] = memory_load(splitter, row->transfer, start, half, NULL, any);
        }
        windows[i] = tiny_join(splitter->builder, halves, 2);
    }
    return shuffle_pick(splitter, windows, covers[0].count, picks, 2 * half);
}

static Value *load_unmasked(Splitter *splitter, const Row *row, Range readable)
{
    WindowCover cover;
    Value *piece = load_by_halves(splitter, row, readable);
    if (!piece && cover_find(row, readable, &cover))
        piece = cover_load(splitter, row, &cover, NULL, NULL);
    return piece;
}

/* The offsets that can be read whenever some lane is on. False if none is known. */
static bool range_readable(Splitter *splitter, const Row *row, Range *range)
{
    if (row->mask.irregular || row->mask.from)
        return false;
    *range = (Range){row->pattern->least, row->pattern->most};
    if (row->mask.to) {
        int64_t end = site_start(&row->site) + site_live(&row->site);
        int64_t unit = int_min(index_unit(row->mask.to), site_extent(&row->site));
        int64_t known = form_at_least(splitter, row->mask.to, end) ? end : int_max(unit, 1);
        *range = offsets_range(row->pattern->offsets, known);
    }
    /* The row itself may run into the slack, so that counts from its lowest element. */
    range->most = int_max(range->most, range->least + row->slack);
    return true;
}

/* Everything between the first lane that is on and the last is there, if offsets go one way. */
static Value *load_monotonic(Splitter *splitter, const Row *row)
{
    const OffsetPattern *pattern = row->pattern;
    WindowCover cover;
    if (row->mask.irregular || !(pattern->rises || pattern->falls) ||
        !cover_find(row, (Range){pattern->least, pattern->most + row->site.lanes}, &cover))
        return NULL;
    const Index *first = row_offset(splitter, row, row_from(splitter, row));
    const Index *last =
        row_offset(splitter, row, index_offset(splitter->affine, row_to(splitter, row), -1));
    const Index *high = index_offset(splitter->affine, pattern->rises ? last : first, 1);
    return cover_load(splitter, row, &cover, pattern->rises ? first : last, high);
}

static bool is_readable(Splitter *splitter, const Row *row, Range *readable)
{
    Range needed = piece_range(row);
    return range_readable(splitter, row, readable) && readable->least <= needed.least &&
           needed.most <= readable->most;
}

static Value *load_masked(Splitter *splitter, const Row *row)
{
    const Index *start = index_offset(splitter->affine, row->base, (int64_t)piece_range(row).least);
    return memory_load(splitter, row->transfer, start, row->site.lanes, row_lanes(splitter, row),
                       row->mask.scalar);
}

/* A few elements that fill no vector are stored a power of two at a time. A load that spans those
 * stores would wait for them, so where the same place may come again it takes the same parts. */
static Value *load_as_stored(Splitter *splitter, const Row *row)
{
    int live = site_live(&row->site), lanes = row->site.lanes, count = 0;
    if (!row->transfer->is_updated || !row_is_dense(row) || live == lanes || row->mask.irregular ||
        row->mask.from || row->mask.to || __builtin_popcount((unsigned)live) > MOST_STORED_PARTS ||
        !target_has(splitter->target, FEATURE_SIMD))
        return NULL;
    Value *parts[MOST_STORED_PARTS];
    Pick picks[MAX_LANES] = {0};
    for (int done = 0; done < live; count++) {
        int width = (int)int_round_to_power(live - done + 1) / 2;
        const Index *start =
            index_offset(splitter->affine, row->base, site_start(&row->site) + done);
        Value *part = memory_load(splitter, row->transfer, start, width, NULL, row->mask.scalar);
        int64_t repeated[MAX_LANES];
        for (int i = 0; i < lanes; i++)
            repeated[i] = i % width;
        parts[count] = width == 1 ? build_spread(splitter, part, lanes)
                                  : shuffle_pair(splitter, part, part, repeated, lanes);
        for (int i = 0; i < width; i++)
            picks[done++] = (Pick){count, i};
    }
    return shuffle_pick(splitter, parts, count, picks, lanes);
}

Value *load_pattern(Splitter *splitter, const Row *row)
{
    Range readable;
    if (!row->pattern)
        return NULL;
    Value *piece = load_as_stored(splitter, row);
    if (piece)
        return piece;
    if (is_readable(splitter, row, &readable))
        return load_unmasked(splitter, row, readable);
    return row_is_dense(row) ? load_masked(splitter, row) : load_monotonic(splitter, row);
}

Value *load_with_zeros(Splitter *splitter, const Row *row)
{
    if (!row_is_dense(row) || row->transfer->table)
        return NULL;
    /* Where the lanes need no mask, only a scalar can turn the row away. */
    bool is_whole = !row->mask.from && !row->mask.to && !row->mask.irregular;
    return is_whole || !is_readable(splitter, row, &(Range){0}) ? load_masked(splitter, row) : NULL;
}
