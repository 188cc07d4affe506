/* Reads lanes whose offsets follow no pattern. A small table is looked up in registers, and so is a
 * window of a large one if the offsets turn out to lie close together. Otherwise each lane takes
 * one load, for all the channels of its pixel. */
#include "lower/tiny/memory.h"

/* Reads `run` adjacent elements at each offset, all among the first `entries` if that is not 0. */
static Value *build_gather(Splitter *splitter, Value *pointer, Value *offsets, int run,
                           int64_t entries)
{
    Context *context = splitter->context;
    const Type *type =
        type_vector(context, pointer->type->element, run * type_width(offsets->type));
    return builder_op(splitter->builder, TINY(gather), type, OPERANDS(pointer, offsets),
                      ATTRIBUTES({"entries", entries ? attribute_int(context, entries) : NULL},
                                 {"run", run > 1 ? attribute_int(context, run) : NULL}));
}

static Value *build_i32(Splitter *splitter, const Index *form)
{
    return build_convert(splitter, form_scalar(splitter, form), TYPE_I32);
}

static Value *with_number(Splitter *splitter, Operation operation, Value *value, int64_t number)
{
    const Type *type = piece_type(splitter, value->type->element, 1);
    return build_binary(splitter, operation, value,
                        tiny_constant(splitter->builder, type, (Scalar){.i = number}));
}

/* Sends the lanes that are off to the first element. */
static Value *offsets_masked(Splitter *splitter, Value *offsets, Value *mask)
{
    return build_select(splitter, mask, offsets, build_zero(splitter, offsets->type));
}

static Value *row_mask(Splitter *splitter, const Row *row)
{
    return build_both(splitter, row_lanes(splitter, row), row->mask.scalar);
}

/* Looks in the `entries` elements from `start` on, if they are few and are all there. */
static Value *look_up(Splitter *splitter, const Row *row, const Index *start, Wide entries)
{
    Affine *affine = splitter->affine;
    const MemoryAccess *transfer = row->transfer;
    int lanes = row->site.lanes;
    if (entries < 1 || entries > INT32_MAX ||
        !target_looks_up(splitter->target, scalar_type_bytes(transfer->element), lanes, 1,
                         (int64_t)entries) ||
        !form_at_least(splitter, start, 0) ||
        !form_at_least(splitter, index_sub(affine, transfer->size, start), (int64_t)entries))
        return NULL;
    const Index *offset = index_sub(affine, index_add(affine, row->base, row->varying), start);
    Value *offsets =
        build_spread(splitter, form_piece(splitter, offset, &row->site, TYPE_I32), lanes);
    offsets = offsets_masked(splitter, offsets, row_mask(splitter, row));
    return build_gather(splitter, memory_pointer(splitter, transfer, start), offsets, 1,
                        (int64_t)entries);
}

Value *load_looked_up(Splitter *splitter, const Row *row)
{
    Affine *affine = splitter->affine;
    const Index *size = row->transfer->size;
    Range reach = row->varying->range;
    if (row->site.lanes == 1 || row->site.axis != row->site.type->rank - 1)
        return NULL;
    Value *piece =
        range_fits(reach, TYPE_I32)
            ? look_up(splitter, row, index_offset(affine, row->base, (int64_t)reach.least),
                      reach.most - reach.least + 1)
            : NULL;
    return piece || !index_is_constant(size)
               ? piece
               : look_up(splitter, row, index_constant(affine, 0), size->constant);
}

/* A gather from a small buffer, by offsets from its start. Its last dimension may be a few
 * channels, of which the row reads one. */
typedef struct {
    const Row *row;
    int channels, channel;
    int run;        /* the elements that a lane loads: 1, or a power of two that holds its pixel */
    int lanes;      /* that share a window */
    int64_t window; /* the elements that those are likely to lie among, or 0 */
    Value *start, *offsets;
} PixelGather;

static void find_channels(Splitter *splitter, PixelGather *gather)
{
    const MemoryAccess *transfer = gather->row->transfer;
    int rank = transfer->subscripts.count, bytes = scalar_type_bytes(transfer->element);
    const Index *length = rank > 1 ? transfer->strides[rank - 2] : NULL;
    if (!length || !index_is_constant(length) || length->constant < 2 ||
        length->constant > WIDEST_GATHER)
        return;
    const Index *channel = form_at(splitter, VEC_LAST(transfer->subscripts), &gather->row->site);
    if (!index_is_constant(channel) || channel->constant < 0 ||
        channel->constant >= length->constant)
        return;
    gather->channels = (int)length->constant;
    gather->channel = (int)channel->constant;
    int64_t run = int_round_to_power(length->constant);
    if (bytes < 4 && run * bytes <= WIDEST_GATHER && scalar_type_is_integer(transfer->element))
        gather->run = (int)run;
}

/* Positions that are worked out from the lane, along the last dimension but for any channels,
 * mostly come from resampling, and then are seldom far apart. */
static void find_window(Splitter *splitter, PixelGather *gather)
{
    enum { WIDEST_STEP_HALVES = 5 };
    const Row *row = gather->row;
    const MemoryAccess *transfer = row->transfer;
    int moving = transfer->subscripts.count - (gather->channels > 1 ? 2 : 1);
    EACH (subscript, transfer->subscripts) {
        if (subscript_at != moving &&
            form_uses(splitter, form_at(splitter, subscript, &row->site)) & VARIES &&
            !(row->site.interleaved && subscript_at == moving - 1))
            return;
        Indexes symbols = {0};
        index_symbols(splitter->affine, subscript, &symbols);
        EACH (symbol, symbols) {
            const Value *value = forms_value(index_atom(symbol), NULL);
            if (value && type_width(value->type) > 1 && !splitter->plans[value->id].free)
                return;
        }
    }
    int bytes = scalar_type_bytes(transfer->element), lanes = row->site.lanes;
    lanes = gather->lanes =
        (int)int_min(lanes, splitter->target->vector_bytes / (bytes * gather->run));
    int64_t window = (int64_t)lanes * gather->channels * WIDEST_STEP_HALVES / 2;
    int64_t part = target_permute(splitter->target, bytes, window).table_bytes / bytes;
    window = (window + part - 1) / part * part;
    /* Whole pixels need few loads as it is, so there the permutes must gain twice over. */
    if (!row->pattern && target_looks_up(splitter->target, bytes, lanes, gather->run,
                                         gather->run > 1 ? 2 * window : window))
        gather->window = window;
}

/* The runs as one integer each, or else the row's own elements. */
static Value *read_at(Splitter *splitter, const PixelGather *gather, Value *pointer, Value *offsets,
                      int64_t entries)
{
    Value *read = build_gather(splitter, pointer, offsets, gather->run, entries);
    if (gather->run == 1)
        return read;
    int bytes = gather->run * scalar_type_bytes(read->type->element);
    ScalarType word = bytes == 2 ? TYPE_U16 : bytes == 4 ? TYPE_U32 : TYPE_U64;
    return builder_op(splitter->builder, TINY(regroup),
                      piece_type(splitter, word, (int)type_width(offsets->type)), OPERANDS(read),
                      NO_ATTRIBUTES);
}

/* Shifts words that were read at `offsets`, so that they start with the gather's own pixels. */
static Value *words_from(Splitter *splitter, const PixelGather *gather, Value *words,
                         Value *offsets)
{
    Value *early = build_binary(splitter, OPERATION_SUB, gather->offsets, offsets);
    early = with_number(splitter, OPERATION_AND, early, gather->run - 1);
    early = with_number(splitter, OPERATION_MUL, early,
                        (int64_t)8 * scalar_type_bytes(gather->row->transfer->element));
    return build_binary(splitter, OPERATION_SHR, words,
                        build_convert(splitter, early, words->type->element));
}

static Value *channel_of(Splitter *splitter, const PixelGather *gather, Value *words)
{
    ScalarType element = gather->row->transfer->element;
    int64_t shift = (int64_t)8 * scalar_type_bytes(element) * gather->channel;
    return build_convert(splitter, with_number(splitter, OPERATION_SHR, words, shift), element);
}

/* A run that would pass the end of the buffer is read from earlier on, and shifted. */
static Value *read_each(Splitter *splitter, const PixelGather *gather)
{
    const MemoryAccess *transfer = gather->row->transfer;
    if (gather->run == 1) {
        Value *channel = tiny_index(splitter->builder, gather->channel);
        return read_at(splitter, gather, tiny_offset(splitter->builder, gather->start, channel),
                       gather->offsets, 0);
    }
    if (gather->run <= gather->channels + transfer->slack)
        return read_at(splitter, gather, gather->start, gather->offsets, 0);
    Value *last = build_i32(splitter, index_offset(splitter->affine, transfer->size, -gather->run));
    Value *offsets = build_binary(splitter, OPERATION_MIN, gather->offsets, last);
    return words_from(splitter, gather, read_at(splitter, gather, gather->start, offsets, 0),
                      offsets);
}

/* The window starts at the lesser of the first lane and the last, unless the buffer ends first. */
static Value *read_in_window(Splitter *splitter, const PixelGather *gather)
{
    Builder *builder = splitter->builder;
    const Row *row = gather->row;
    Value *offsets = with_number(splitter, OPERATION_ADD, gather->offsets,
                                 gather->run == 1 ? gather->channel : 0);
    Value *first = build_extract(splitter, offsets, 0);
    first = build_binary(splitter, OPERATION_MIN, first,
                         build_extract(splitter, offsets, gather->lanes - 1));
    if (row->site.interleaved) /* the next lane may be an earlier channel of the same pixel */
        first = with_number(
            splitter, OPERATION_MAX,
            with_number(splitter, OPERATION_SUB, first, site_channels(&row->site) - 1), 0);
    Value *latest =
        build_i32(splitter, index_offset(splitter->affine, row->transfer->size, -gather->window));
    first = build_binary(splitter, OPERATION_MIN, first, latest);
    offsets = build_binary(splitter, OPERATION_SUB, offsets, first);
    Value *inside = with_number(splitter, OPERATION_LE, build_convert(splitter, offsets, TYPE_U32),
                                gather->window - gather->run);
    Value *fits = build_reduce(splitter, COMBINE_ALL, inside);
    fits =
        build_both(splitter, fits,
                   build_binary(splitter, OPERATION_LE, build_zero(splitter, first->type), first));
    Region *ways[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        Value *pointer =
            tiny_offset(builder, gather->start, build_convert(splitter, first, TYPE_INDEX));
        Value *read = i ? read_each(splitter, gather)
                        : read_at(splitter, gather, pointer, offsets, gather->window);
        ways[i] = loop_yield(builder, 1, &read);
    }
    return loop_if(builder, fits ? fits : tiny_bool(builder, true), ways[0], ways[1])[0];
}

static Value *read_in_windows(Splitter *splitter, const PixelGather *gather)
{
    Value *parts[MAX_LANES] = {0};
    int count = gather->row->site.lanes / gather->lanes;
    for (int i = 0; i < count; i++) {
        PixelGather part = *gather;
        if (count > 1)
            part.offsets =
                shuffle_slice(splitter, gather->offsets, i * gather->lanes, gather->lanes);
        parts[i] = read_in_window(splitter, &part);
    }
    return tiny_join(splitter->builder, parts, count);
}

static Value *read_pixels(Splitter *splitter, const PixelGather *gather)
{
    const MemoryAccess *transfer = gather->row->transfer;
    MemoKey key = {MEMO_GATHER,
                   {transfer->memory, gather->offsets, transfer->access.buffer},
                   {memory_version(splitter, transfer->memory), gather->run,
                    gather->run == 1 ? gather->channel : 0}};
    Value *read = split_recall(splitter, &key);
    if (!read) {
        read = (gather->window ? read_in_windows : read_each)(splitter, gather);
        split_remember(splitter, &key, read);
    }
    return gather->run == 1 ? read : channel_of(splitter, gather, read);
}

/* Whether a load that is waiting reads the same elements as this one, but so many further on. */
static bool has_neighbour(Splitter *splitter, const MemoryAccess *transfer, int64_t distance)
{
    const Index *offset = index_offset(splitter->affine, transfer->offset, distance);
    EACH (load, transfer->memory->pending)
        if (transfer_of(splitter, load)->offset == offset)
            return true;
    return false;
}

/* Pixels that are read side by side, as to interpolate, pair off from the left and share a load.
 * Either may be masked, so the pair is clamped to the buffer instead. NULL if it has no partner. */
static Value *read_pair(Splitter *splitter, PixelGather pair, const Index *base, Value *offsets)
{
    const MemoryAccess *transfer = pair.row->transfer;
    int bytes = scalar_type_bytes(transfer->element), before = 0;
    pair.run = (int)int_round_to_power(2 * (int64_t)pair.channels);
    if (bytes >= 4 || pair.run * bytes > WIDEST_GATHER ||
        !scalar_type_is_integer(transfer->element))
        return NULL;
    while (has_neighbour(splitter, transfer, -(before + 1) * (int64_t)pair.channels))
        before++;
    if (before % 2 == 0 && !has_neighbour(splitter, transfer, pair.channels))
        return NULL;
    base = index_offset(splitter->affine, base, -(before % 2) * (int64_t)pair.channels);
    Value *first = build_binary(splitter, OPERATION_ADD, offsets, build_i32(splitter, base));
    Value *last = build_i32(splitter, index_offset(splitter->affine, transfer->size, -pair.run));
    first =
        build_binary(splitter, OPERATION_MIN, with_number(splitter, OPERATION_MAX, first, 0), last);
    MemoKey key = {MEMO_GATHER,
                   {transfer->memory, first, transfer->access.buffer, first},
                   {memory_version(splitter, transfer->memory), pair.run}};
    Value *words = split_recall(splitter, &key);
    if (!words) {
        words = read_at(splitter, &pair, pair.start, first, 0);
        split_remember(splitter, &key, words);
    }
    words = words_from(splitter, &pair, words, first);
    if (scalar_type_bytes(words->type->element) > 4)
        words = build_convert(splitter, words, TYPE_U32);
    return channel_of(splitter, &pair, words);
}

/* NULL unless the buffer is known to be small, and to hold a word. */
static Value *load_pixels(Splitter *splitter, const Row *row, const Index *base, Value *offsets,
                          Value *mask)
{
    Affine *affine = splitter->affine;
    const MemoryAccess *transfer = row->transfer;
    if (!target_has(splitter->target, FEATURE_SIMD) || row->site.lanes == 1 ||
        !form_at_least(splitter, transfer->size, WIDEST_GATHER) ||
        !form_at_least(splitter, index_scale(affine, transfer->size, -1), -SMALL_BUFFER))
        return NULL;
    PixelGather gather = {row, .channels = 1, .run = 1,
                          .start = transfer_start(splitter, transfer)};
    find_channels(splitter, &gather);
    if (!mask)
        find_window(splitter, &gather);
    bool masks_itself = gather.channels == 1 && scalar_type_bytes(transfer->element) >= 4 &&
                        target_has(splitter->target, FEATURE_GATHER);
    if (gather.run == 1 && !gather.window && (!mask || masks_itself))
        return NULL;
    offsets = build_convert(splitter, offsets, TYPE_I32);
    base = index_offset(affine, base, -gather.channel);
    gather.offsets = build_binary(splitter, OPERATION_ADD, offsets, build_i32(splitter, base));
    Value *paired = gather.window ? NULL : read_pair(splitter, gather, base, offsets);
    if (paired)
        return paired;
    gather.offsets = offsets_masked(splitter, gather.offsets, mask);
    return read_pixels(splitter, &gather);
}

/* The way from data to an address is long, so a few chunks of a row go along it side by side. */
static void find_later_offsets(Splitter *splitter, const Row *row)
{
    enum { MOST_CHUNKS = 4 };
    Row later = *row;
    if (!target_has(splitter->target, FEATURE_SIMD) ||
        site_start(&row->site) / row->site.lanes % MOST_CHUNKS)
        return;
    for (int i = 1; i < MOST_CHUNKS && site_next_chunk(&later.site); i++)
        row_offsets(splitter, &later, &(Value *){0});
}

/* Whether the piece of a gather by data has a mask that only cuts it short, to one lane or more. */
static bool starts_live(Splitter *splitter, const Row *row)
{
    RowMask mask = row->mask;
    return target_has(splitter->target, FEATURE_SIMD) &&
           form_uses(splitter, row->varying) & USES_VECTOR && !mask.irregular && !mask.scalar &&
           !mask.from && form_at_least(splitter, row_to(splitter, row), site_start(&row->site) + 1);
}

Value *load_gathered(Splitter *splitter, const Row *row)
{
    const Type *type = piece_type(splitter, row->transfer->element, row->site.lanes);
    Value *mask = row_mask(splitter, row);
    if (condition_never(mask))
        return build_zero(splitter, type);
    if (mask)
        mask = build_spread(splitter, mask, row->site.lanes);
    Value *offsets;
    const Index *base = row_offsets(splitter, row, &offsets);
    find_later_offsets(splitter, row);
    /* Lanes past the end read what the first does, so that a ragged tile's gathers can adjoin. */
    if (mask && starts_live(splitter, row)) {
        offsets = build_select(splitter, mask, offsets, build_extract(splitter, offsets, 0));
        mask = NULL;
    }
    Value *pixels = load_pixels(splitter, row, base, offsets, mask);
    if (pixels)
        return pixels;
    Value *pointer = memory_pointer(splitter, row->transfer, base);
    return builder_op(splitter->builder, TINY(gather), type, mask ? 3 : 2,
                      (Value *[]){pointer, offsets, mask}, NO_ATTRIBUTES);
}
