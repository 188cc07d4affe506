/* Writes lanes that are not adjacent. Those that are joined to the old values go one at a time,
 * since any two may collide. */
#include "lower/tiny/memory.h"

enum { MAX_UNROLLED_LANES = 8, LANE_LOOP_UNROLL = 4 };

/* The value may be several adjacent elements. */
static void update_element(Splitter *splitter, Combine combine, Value *pointer, Value *offset,
                           Value *value)
{
    offset = build_convert(splitter, offset, TYPE_INDEX);
    Value *old = build_load(splitter, value->type, pointer, offset, NULL);
    Value *joined = build_binary(splitter, combine_operation(combine), old, value);
    build_store(splitter, joined, pointer, offset, NULL, NULL);
}

/* Puts a vector where a loop can pick its lanes; a constant is left as its scalar. */
static Value *lanes_spill(Splitter *splitter, Value *vector)
{
    ScalarType element = vector->type->element;
    Scalar constant;
    if (value_constant(vector, &constant))
        return tiny_constant(splitter->builder, piece_type(splitter, element, 1), constant);
    Value *slot = build_stack(splitter, element, (int)type_width(vector->type));
    build_store(splitter, vector, slot, tiny_index(splitter->builder, 0), NULL, NULL);
    return slot;
}

static Value *lane_reload(Splitter *splitter, Value *spilled, Value *lane)
{
    if (spilled->type->def != &tiny_pointer_type)
        return spilled;
    return build_load(splitter, piece_type(splitter, spilled->type->element, 1), spilled, lane,
                      NULL);
}

static void update_in_loop(Splitter *splitter, const Row *row, Value *pointer, Value *offsets,
                           Value *values)
{
    Affine *affine = splitter->affine;
    int64_t start = site_start(&row->site);
    const Index *from = index_max(affine, index_offset(affine, row_from(splitter, row), -start),
                                  index_constant(affine, 0));
    const Index *to = index_min(affine, index_offset(affine, row_to(splitter, row), -start),
                                index_constant(affine, row->site.lanes));
    Value *mask = row->mask.irregular ? row_lanes(splitter, row) : NULL;
    mask = mask ? lanes_spill(splitter, mask) : NULL;
    offsets = lanes_spill(splitter, offsets);
    values = lanes_spill(splitter, values);

    Value *first = form_scalar(splitter, from), *end = form_scalar(splitter, to);
    OpenLoop loop = loop_open(splitter->builder, "lane", first, end, 0, NULL);
    if (!mask && index_is_constant(from) && index_is_constant(to))
        loop.unroll = LANE_LOOP_UNROLL;
    Value *guard = mask ? lane_reload(splitter, mask, loop.index) : NULL;
    guard_open(splitter, guard);
    Value *offset = lane_reload(splitter, offsets, loop.index);
    update_element(splitter, op_combine(row->transfer->op), pointer, offset,
                   lane_reload(splitter, values, loop.index));
    guard_close(splitter, guard, NULL);
    loop_close(splitter->builder, &loop, NULL);
}

void scatter_runs(Splitter *splitter, const Row *first, Value *const *rows, int count)
{
    int lanes = first->site.lanes;
    ScalarType element = first->transfer->element;
    Value *offsets, *pointer = memory_pointer(splitter, first->transfer,
                                              row_offsets(splitter, first, &offsets));
    offsets = lanes_spill(splitter, offsets);
    Value *runs = build_stack(splitter, element, count * lanes);
    for (int done = 0; done < count * lanes; done += lanes) {
        Pick picks[MAX_LANES];
        for (int i = 0; i < lanes; i++)
            picks[i] = (Pick){(done + i) % count, (done + i) / count};
        Value *at = tiny_index(splitter->builder, done);
        build_store(splitter, shuffle_pick(splitter, rows, count, picks, lanes), runs, at, NULL,
                    NULL);
    }
    for (int64_t i = 0; i < lanes; i++) {
        Value *offset = lane_reload(splitter, offsets, tiny_index(splitter->builder, i));
        Value *run = build_load(splitter, piece_type(splitter, element, count), runs,
                                tiny_index(splitter->builder, i * count), NULL);
        update_element(splitter, op_combine(first->transfer->op), pointer, offset, run);
    }
}

void scatter_row(Splitter *splitter, const Row *row, Value *value)
{
    Value *mask = row_lanes(splitter, row);
    if (condition_never(mask))
        return;
    Value *offsets,
        *pointer = memory_pointer(splitter, row->transfer, row_offsets(splitter, row, &offsets));
    Combine combine = op_combine(row->transfer->op);
    if (combine == COMBINE_NONE) {
        builder_op(splitter->builder, TINY(scatter), NULL, mask ? 4 : 3,
                   (Value *[]){value, pointer, offsets, mask}, NO_ATTRIBUTES);
    } else if (mask || row->site.lanes > MAX_UNROLLED_LANES) {
        update_in_loop(splitter, row, pointer, offsets, value);
    } else {
        for (int i = 0; i < row->site.lanes; i++) {
            Value *offset = build_extract(splitter, offsets, i);
            update_element(splitter, combine, pointer, offset, build_extract(splitter, value, i));
        }
    }
}
