/* Rearrangements of lanes, as trees of shuffles of two vectors. */
#include "lower/tiny/memory.h"

Value *shuffle_pair(Splitter *splitter, Value *a, Value *b, const int64_t *lanes, int count)
{
    bool same = count == type_width(a->type);
    for (int i = 0; i < count; i++)
        same &= lanes[i] == i || lanes[i] < 0;
    return same ? a : tiny_shuffle(splitter->builder, a, b, lanes, count);
}

/* Puts the picks from the sources in [from, to) in their lanes, and anything in the others. */
static Value *pick_some(Splitter *splitter, Value *const *sources, int from, int to,
                        const Pick *picks, int lanes)
{
    int64_t list[MAX_LANES];
    if (to - from <= 2) {
        int64_t width = type_width(sources[from]->type);
        for (int i = 0; i < lanes; i++) {
            bool here = picks[i].source >= from && picks[i].source < to;
            list[i] = here ? (picks[i].source - from) * width + picks[i].lane : -1;
        }
        return shuffle_pair(splitter, sources[from], sources[to - 1], list, lanes);
    }
    int middle = from + (int)int_round_to_power(to - from) / 2;
    Value *low = pick_some(splitter, sources, from, middle, picks, lanes);
    Value *high = pick_some(splitter, sources, middle, to, picks, lanes);
    for (int i = 0; i < lanes; i++) {
        bool here = picks[i].source >= from && picks[i].source < to;
        list[i] = !here ? -1 : picks[i].source < middle ? i : lanes + i;
    }
    return shuffle_pair(splitter, low, high, list, lanes);
}

Value *shuffle_pick(Splitter *splitter, Value *const *sources, int count, const Pick *picks,
                    int lanes)
{
    return pick_some(splitter, sources, 0, count, picks, lanes);
}

Value *shuffle_slice(Splitter *splitter, Value *vector, int start, int count)
{
    return tiny_slice(splitter->builder, vector, vector, start, count);
}

Value *slice_piece(Splitter *splitter, const Op *op, const Site *site)
{
    const Type *whole = op->operands[0]->type;
    int64_t width = type_width(whole);
    int lanes = 1; /* as an operand has that is not free to take any count */
    for (int i = 0; i < 2; i++) {
        const SplitPlan *plan = &splitter->plans[op->operands[i]->id];
        lanes = i == 0 || !plan->free ? plan->lanes : lanes;
    }
    lanes = width > 1 ? lanes : site->lanes;
    Value **sources = NEW_ARRAY(splitter->arena, Value *, site->lanes);
    int count = 0;
    Pick picks[MAX_LANES];
    for (int i = 0; i < site->lanes; i++) {
        int64_t at = op_int(op, "from", 0) + site_start(site) + int_min(i, site_live(site) - 1);
        const Value *operand = op->operands[at / width];
        Site from = site_first(whole, width > 1 ? lanes : 1);
        for (int axis = 0; axis < from.axis; axis++)
            from.at[axis] = site->at[axis];
        from.at[from.axis] = at % width / from.lanes * from.lanes;
        Value *piece = piece_get(splitter, operand, &from);
        int lane = (int)(at % width % from.lanes);
        if (site->lanes == 1)
            return piece->type->rank ? build_extract(splitter, piece, lane) : piece;
        piece = build_spread(splitter, piece, lanes);
        if (!count || sources[count - 1] != piece)
            sources[count++] = piece;
        picks[i] = (Pick){count - 1, lane};
    }
    return shuffle_pick(splitter, sources, count, picks, site->lanes);
}

/* Alternates the lanes of two vectors, from the lower or the upper half of each block. */
static Value *zip_blocks(Splitter *splitter, Value *a, Value *b, int block, int half)
{
    int lanes = (int)type_width(a->type);
    int64_t list[MAX_LANES];
    for (int i = 0; i < lanes; i++)
        list[i] = i % 2 * lanes + i / block * block + half * block / 2 + i % block / 2;
    return shuffle_pair(splitter, a, b, list, lanes);
}

/* The even or the odd strips of `a`, and then those of `b`. */
static Value *deal_strips(Splitter *splitter, Value *a, Value *b, int strip, int odd)
{
    int lanes = (int)type_width(a->type);
    int64_t list[MAX_LANES];
    for (int i = 0; i < lanes; i++)
        list[i] = (2 * (i / strip) + odd) * strip + i % strip;
    return shuffle_pair(splitter, a, b, list, lanes);
}

/* Each round rotates the bits of (vector, lane) by one: first those within a strip, then the rest.
 */
void shuffle_transpose(Splitter *splitter, Value **vectors, int count)
{
    int strip = (int)int_min(count, STRIP_BYTES / scalar_type_bytes(vectors[0]->type->element));
    for (int round = 1; round < strip; round *= 2) {
        Value **before = COPY_ARRAY(splitter->arena, Value *, vectors, count);
        for (int i = 0; i < count; i++) {
            int from = i - i % strip + i % strip / 2;
            vectors[i] = zip_blocks(splitter, before[from], before[from + strip / 2], strip, i % 2);
        }
    }
    for (int round = strip; round < count; round *= 2) {
        Value **before = COPY_ARRAY(splitter->arena, Value *, vectors, count);
        for (int i = 0; i < count; i++) {
            int from = i % (count / 2) / strip * 2 * strip + i % strip;
            vectors[i] =
                deal_strips(splitter, before[from], before[from + strip], strip, i / (count / 2));
        }
    }
}
