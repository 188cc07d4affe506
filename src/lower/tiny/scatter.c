/* Writes lanes that are not adjacent. Those that are joined to the old values go one at a time,
 * since any two may collide. */
#include "lower/tiny/memory.h"

enum { MAX_UNROLLED_LANES = 8, LANE_LOOP_UNROLL = 8 };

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

static void update_lane(Splitter *splitter, const Row *row, Value *pointer, Value *offsets,
                        Value *values, Value *lane)
{
    Value *offset = lane_reload(splitter, offsets, lane);
    update_element(splitter, op_combine(row->transfer->op), pointer, offset,
                   lane_reload(splitter, values, lane));
}

static void update_lanes(Splitter *splitter, const Row *row, Value *pointer, Value *offsets,
                         Value *values, const Index *from, const Index *to)
{
    Builder *builder = splitter->builder;
    bool is_known = index_is_constant(from) && index_is_constant(to);
    int64_t unroll = is_known && !from->constant ? int_gcd(to->constant, LANE_LOOP_UNROLL) : 1;
    Value *first = form_scalar(splitter, from);
    Value *end = form_scalar(
        splitter, index_div(splitter->affine, to, index_constant(splitter->affine, unroll)));
    OpenLoop loop = loop_open(builder, "lanes", first, end, 0, NULL);
    Value *start = tiny_binary(builder, OPERATION_MUL, loop.index, tiny_index(builder, unroll));
    for (int i = 0; i < unroll; i++)
        update_lane(splitter, row, pointer, offsets, values,
                    tiny_binary(builder, OPERATION_ADD, start, tiny_index(builder, i)));
    loop_close(builder, &loop, NULL);
}

static Value *count_bits(Splitter *splitter, Value *bits)
{
    return build_convert(
        splitter, tiny_apply(splitter->builder, OPERATION_POPCOUNT, TYPE_U64, &bits), TYPE_INDEX);
}

/* Goes from each lane that is on to the next, since a branch on data is hard to foresee. */
static void update_some_lanes(Splitter *splitter, const Row *row, Value *pointer, Value *offsets,
                              Value *values, Value *bits)
{
    Builder *builder = splitter->builder;
    Value *count = count_bits(splitter, bits);
    OpenLoop loop = loop_open(builder, "lane", tiny_index(builder, 0), count, 1, &bits);
    bits = loop.carried[0];
    Value *less = build_binary(splitter, OPERATION_SUB, bits,
                               tiny_constant(builder, bits->type, (Scalar){.i = 1}));
    Value *below = build_binary(splitter, OPERATION_AND,
                                tiny_apply(builder, OPERATION_NOT, TYPE_U64, &bits), less);
    update_lane(splitter, row, pointer, offsets, values, count_bits(splitter, below));
    bits = build_binary(splitter, OPERATION_AND, bits, less);
    loop_close(builder, &loop, &bits);
}

static void update_in_loop(Splitter *splitter, const Row *row, Value *pointer, Value *offsets,
                           Value *values)
{
    Affine *affine = splitter->affine;
    Builder *builder = splitter->builder;
    int64_t start = site_start(&row->site);
    const Index *from = index_max(affine, index_offset(affine, row_from(splitter, row), -start),
                                  index_constant(affine, 0));
    const Index *to = index_min(affine, index_offset(affine, row_to(splitter, row), -start),
                                index_constant(affine, row->site.lanes));
    Value *mask = row->mask.irregular ? row_lanes(splitter, row) : NULL;
    offsets = lanes_spill(splitter, offsets);
    values = lanes_spill(splitter, values);
    if (!mask) {
        update_lanes(splitter, row, pointer, offsets, values, from, to);
        return;
    }
    Value *is_whole = build_reduce(splitter, COMBINE_ALL, mask);
    builder_enter(builder);
    update_lanes(splitter, row, pointer, offsets, values, from, to);
    Region *whole = loop_yield(builder, 0, NULL);
    builder_enter(builder);
    update_some_lanes(splitter, row, pointer, offsets, values,
                      builder_op(builder, TINY(bits), piece_type(splitter, TYPE_U64, 1),
                                 OPERANDS(mask), NO_ATTRIBUTES));
    loop_if(builder, is_whole, whole, loop_yield(builder, 0, NULL));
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
