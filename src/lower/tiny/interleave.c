/* Lanes that run along a tile's last two axes at once, as the channels of an image lie in memory.
 * This file says what a kernel would gain by that, and moves pieces between the two orders. */
#include "lower/tiny/memory.h"

/* In rough counts of shuffles for each piece. */
enum { WHOLE_TILE_COST = 3, REPEAT_COST = 1 };
enum { FAR = 1 << 10 };

bool type_can_interleave(const Type *type)
{
    return type_is_tile(type) && type->rank > 1 && type_width(type) > 1 &&
           type->shape[type->rank - 2] > 1 && type->shape[type->rank - 2] <= MAX_CHANNELS;
}

/* Roughly how many elements apart an access's neighbours along an axis lie. */
static int64_t axis_step(Forms *forms, const Access *access, int axis)
{
    const Index *symbol = forms_axis(forms, axis, access->type->shape[axis]), *size;
    const Index **strides = forms_strides(forms, access->buffer, &size);
    int64_t step = 0;
    for (int i = 0; i < access->buffer->type->rank; i++) {
        const Index *subscript = forms_index(forms, access->subscripts[i]);
        Indexes symbols = {0};
        index_symbols(forms_affine(forms), subscript, &symbols);
        EACH (other, symbols) {
            const Value *data = forms_value(index_atom(other), NULL);
            if (data && data->type->rank && data->type->shape[axis] > 1)
                return FAR;
        }
        int64_t slope = int_min(int_gcd(index_coefficient(subscript, symbol), 0), FAR);
        if (index_uses(subscript, symbol) ||
            (access->axes && access->axes->items[i]->scalar.i == axis))
            step += int_max(slope, 1) *
                    (index_is_constant(strides[i]) ? int_min(strides[i]->constant, FAR) : FAR);
    }
    return step;
}

static bool access_is_interleaved(Forms *forms, const Access *access)
{
    int last = access->type->rank - 1;
    int64_t channels = access->type->shape[last - 1];
    int64_t inner = axis_step(forms, access, last - 1), outer = axis_step(forms, access, last);
    if (access->value)
        return inner == 1 && outer == channels;
    return inner > 0 && inner < outer && outer <= MAX_CHANNELS * channels;
}

int64_t interleaving_gain(Forms *forms, const Op *op)
{
    Access access;
    if (tile_access(op, &access)) {
        if (!type_can_interleave(access.type))
            return 0;
        return access_is_interleaved(forms, &access) ? WHOLE_TILE_COST : -WHOLE_TILE_COST;
    }
    if (op->result_count != 1 || op->def->regions)
        return 0;
    bool is_whole = type_can_interleave(op->results[0]->type);
    int64_t gain = 0;
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = op->operands[i]->type;
        if (!op_can_interleave(op))
            gain -= type_can_interleave(type) ? WHOLE_TILE_COST : 0;
        else if (is_whole && type_is_tile(type) && !type_can_interleave(type) &&
                 type_width(type) * type->shape[type->rank - 2] > 1)
            gain -= REPEAT_COST;
    }
    return gain;
}

bool op_can_interleave(const Op *op)
{
    return !op || (op->def != TILE(reduce) && op->def != TILE(slice) && op->def != TILE(matmul));
}

/* The site of the piece of `like` that holds one lane of `site`, and its lane there. */
static Site site_holding(const Site *site, int lane, Site like, int *place)
{
    int last = site->axis;
    int64_t at[MAX_TYPE_RANK];
    for (int axis = 0; axis <= last; axis++)
        at[axis] = site->at[axis];
    at[last] += int_min(lane, site_live(site) - 1);
    if (site->interleaved) {
        at[last - 1] = at[last] % site_channels(site);
        at[last] /= site_channels(site);
    }
    for (int axis = 0; axis <= last; axis++)
        like.at[axis] = like.type->shape[axis] == 1 ? 0 : at[axis];
    if (like.interleaved) {
        like.at[last] = like.at[last] * site_channels(&like) + like.at[last - 1];
        like.at[last - 1] = 0;
    }
    *place = (int)(like.at[last] % like.lanes);
    like.at[last] -= *place;
    return like;
}

Value *piece_rearranged(Splitter *splitter, const Value *value, const Site *site)
{
    Site first = piece_first(splitter, value);
    Value *sources[MAX_LANES];
    Pick picks[MAX_LANES];
    int count = 0;
    for (int lane = 0; lane < site->lanes; lane++) {
        Site own = site_holding(site, lane, first, &picks[lane].lane);
        Value *piece = piece_get(splitter, value, &own);
        int source = 0;
        while (source < count && sources[source] != piece)
            source++;
        sources[source] = piece;
        count += source == count;
        picks[lane].source = source;
    }
    /* A scalar stands for its whole row, so it must be that of every channel. */
    if (count == 1 && !sources[0]->type->rank &&
        (first.interleaved || site_live(site) >= first.type->shape[first.axis - 1]))
        return sources[0];
    for (int i = 0; i < count; i++)
        sources[i] =
            build_spread(splitter, sources[i], first.lanes > 1 ? first.lanes : site->lanes);
    return shuffle_pick(splitter, sources, count, picks, site->lanes);
}
