/* Builds addresses, and the plain accesses at them. */
#include "lower/tiny/memory.h"

Value *transfer_start(Splitter *splitter, const MemoryAccess *transfer)
{
    const Op *op = transfer->access.buffer->op;
    return op->def == TILE(view)
               ? rewriter_value(splitter->rewriter, op->operands[0])
               : builder_op(splitter->builder, TINY(table),
                            type_pointer(splitter->context, transfer->access.buffer->type->element),
                            NO_OPERANDS, ATTRIBUTES({"values", op_attribute(op, "values")}));
}

/* A form has its subscripts and strides multiplied out, so this takes the strides out again. */
static Value *offset_scalar(Splitter *splitter, const MemoryAccess *transfer, const Index *offset)
{
    Affine *affine = splitter->affine;
    Builder *builder = splitter->builder;
    Value *sum = tiny_index(builder, 0);
    for (int axis = 0; axis < transfer->subscripts.count && offset->count > 1; axis++) {
        const Index *stride = transfer->strides[axis];
        if (index_is_constant(stride))
            continue;
        const Index *steps = index_quotient(affine, offset, stride);
        const Index *rest = index_sub(affine, offset, index_mul(affine, steps, stride));
        if (index_is_constant(steps) || rest->count + steps->count >= offset->count)
            continue;
        Value *count = form_scalar(splitter, steps);
        Value *part = tiny_binary(builder, OPERATION_MUL, count, form_scalar(splitter, stride));
        sum = tiny_binary(builder, OPERATION_ADD, sum, part);
        offset = rest;
    }
    return tiny_binary(builder, OPERATION_ADD, sum, form_scalar(splitter, offset));
}

static bool in_strides(const MemoryAccess *transfer, const Atom *atom)
{
    for (int axis = 0; axis < transfer->subscripts.count; axis++)
        for (int i = 0; i < transfer->strides[axis]->count; i++)
            if (transfer->strides[axis]->terms[i].atom == atom)
                return true;
    return false;
}

/* Whether the innermost loop around the transfer changes the atom. */
static bool moves_with_loop(Splitter *splitter, const MemoryAccess *transfer, const Atom *atom)
{
    const Region *body = transfer->op->parent;
    while (body->owner && body->owner->def == LOOP(if))
        body = body->outer;
    Indexes symbols = {0};
    index_symbols(splitter->affine, index_of_atom(splitter->affine, atom), &symbols);
    EACH (symbol, symbols) {
        const Atom *part = index_atom(symbol);
        const Value *value = part->meaning ? forms_value(part, NULL) : NULL;
        if (!value || region_within(value->region, body))
            return true;
    }
    return false;
}

/* The address of an offset, without its constant. What the loop leaves alone comes first, to be
 * hoisted. Whole strides come last, so that the rows of a tile share the rest. */
static Value *row_pointer(Splitter *splitter, const MemoryAccess *transfer, const Index *offset)
{
    enum { FIXED, MOVING, STRIDES, PARTS };
    Affine *affine = splitter->affine;
    const Index *zero = index_constant(affine, 0), *parts[PARTS] = {zero, zero, zero};
    for (int i = 0; i < offset->count; i++) {
        Term term = offset->terms[i];
        int part = in_strides(transfer, term.atom)                  ? STRIDES
                   : moves_with_loop(splitter, transfer, term.atom) ? MOVING
                                                                    : FIXED;
        parts[part] = index_add_scaled(affine, parts[part], term.coefficient,
                                       index_of_atom(affine, term.atom));
    }
    Value *pointer = transfer_start(splitter, transfer);
    for (int part = 0; part < PARTS; part++)
        pointer =
            tiny_offset(splitter->builder, pointer, offset_scalar(splitter, transfer, parts[part]));
    return pointer;
}

static Value *row_distance(Splitter *splitter, const Index *offset)
{
    return tiny_index(splitter->builder, offset->constant);
}

Value *memory_pointer(Splitter *splitter, const MemoryAccess *transfer, const Index *offset)
{
    Value *pointer = row_pointer(splitter, transfer, offset);
    return tiny_offset(splitter->builder, pointer, row_distance(splitter, offset));
}

/* How much of a subscript's scalar part can go to the base pointer, where neighbouring gathers
 * differ, and leave offsets that are no larger than a few times a small buffer. */
static const Index *movable_part(Splitter *splitter, FormParts parts, const Index *stride,
                                 int *far_moves)
{
    enum { NEAR = 1 << 10, MOST_FAR_MOVES = 4 };
    Range near = {-NEAR, NEAR};
    bool short_stride = range_within(stride->range, near);
    if (index_is_constant(parts.varying) ||
        (short_stride && range_within(parts.varying->range, near)))
        return parts.scalar;
    int64_t constant = parts.scalar->constant;
    bool moves = short_stride ? range_within(range_point(constant), near)
                              : (constant == 1 || constant == -1) && ++*far_moves <= MOST_FAR_MOVES;
    return index_constant(splitter->affine, moves ? constant : 0);
}

/* Goes subscript by subscript: an offset's form would multiply by each term of a stride. */
const Index *row_offsets(Splitter *splitter, const Row *row, Value **offsets)
{
    Affine *affine = splitter->affine;
    const MemoryAccess *transfer = row->transfer;
    FormParts *parts = NEW_ARRAY(splitter->arena, FormParts, transfer->subscripts.count);
    const Index *base = index_constant(affine, 0), *varying = base;
    EACH (subscript, transfer->subscripts) {
        parts[subscript_at] = form_parts(splitter, form_at(splitter, subscript, &row->site));
        varying = index_add(
            affine, varying,
            index_mul(affine, parts[subscript_at].varying, transfer->strides[subscript_at]));
    }
    /* Any offset that is used lies in the buffer, however its terms wrap. */
    bool near = form_within(splitter, varying, INT32_MAX);
    bool small = !near && facts_prove(affine, splitter->facts, transfer->size,
                                      index_constant(affine, SMALL_BUFFER));
    ScalarType type = near || small ? TYPE_I32 : TYPE_INDEX;

    Value *sum = build_zero(splitter, piece_type(splitter, type, 1));
    for (int i = 0, far_moves = 0; i < transfer->subscripts.count; i++) {
        const Index *moved =
            small ? movable_part(splitter, parts[i], transfer->strides[i], &far_moves)
                  : parts[i].scalar;
        base = index_add(affine, base, index_mul(affine, moved, transfer->strides[i]));
        if (index_is_constant(parts[i].varying))
            continue;
        Value *steps = form_piece(
            splitter,
            index_add(affine, parts[i].varying, index_sub(affine, parts[i].scalar, moved)),
            &row->site, type);
        Value *stride = form_piece(splitter, transfer->strides[i], &row->site, type);
        sum = build_binary(splitter, OPERATION_ADD, sum,
                           build_binary(splitter, OPERATION_MUL, steps, stride));
    }
    *offsets = build_spread(splitter, sum, row->site.lanes);
    return base;
}

Value *memory_load(Splitter *splitter, const MemoryAccess *transfer, const Index *offset, int lanes,
                   Value *mask, Value *guard)
{
    const Type *type = piece_type(splitter, transfer->element, lanes);
    if (condition_never(mask) || condition_never(guard))
        return build_zero(splitter, type);
    int64_t version = memory_version(splitter, transfer->memory);
    MemoKey key = {
        MEMO_LOAD, {transfer->memory, offset, mask, guard}, {version, lanes, transfer->element}};
    Value *loaded = split_recall(splitter, &key);
    if (loaded)
        return loaded;
    Value *pointer = row_pointer(splitter, transfer, offset);
    Value *distance = row_distance(splitter, offset);
    guard_open(splitter, guard);
    loaded = guard_close(splitter, guard, build_load(splitter, type, pointer, distance, mask));
    split_remember(splitter, &key, loaded);
    return loaded;
}

/* x86 streams only whole, aligned vectors, and a cache line that is written both ways goes to
 * memory and back. So rows must have no ragged end or be long enough to pay for one, and those of
 * one tile must be aligned alike. NULL if they are sure to be. */
static Value *rows_suit_streaming(Splitter *splitter, const MemoryAccess *transfer, int64_t lanes,
                                  bool is_one_row)
{
    Affine *affine = splitter->affine;
    int rank = transfer->subscripts.count, bytes = scalar_type_bytes(transfer->element);
    if (rank < 2)
        return NULL;
    const Index *row = transfer->strides[rank - 2];
    Value *is_long = mask_test(splitter, index_offset(affine, row, -LONG_STREAM_BYTES / bytes));
    Value *fits[2];
    for (int i = 0; i < 2; i++) {
        const Index *unit = index_constant(affine, i ? STRIP_BYTES / bytes : lanes);
        fits[i] = mask_test(splitter, index_scale(affine, index_mod(affine, row, unit), -1));
    }
    Value *pays = is_one_row ? is_long : build_both(splitter, is_long, fits[1]);
    return fits[0] && pays
               ? build_both(splitter, NULL, build_binary(splitter, OPERATION_OR, fits[0], pays))
               : NULL;
}

/* A cache line that a row of a tile leaves unfinished may go to memory in parts, so only lines that
 * lie within the row are streamed. */
static void stream_whole_lines(Splitter *splitter, const Site *site, int64_t start, Value *value,
                               Value *pointer, Value *distance)
{
    Context *context = splitter->context;
    int64_t bytes = scalar_type_bytes(value->type->element),
            line = splitter->target->cache_line_bytes;
    int64_t end = (start + type_width(value->type)) * bytes;
    bool is_whole = start >= 0 && (end + line - 1) / line * line <= site_extent(site) * bytes;
    builder_op(
        splitter->builder, TINY(store), NULL, OPERANDS(value, pointer, distance),
        ATTRIBUTES({"stream", is_whole ? attribute_int(context, 1) : NULL},
                   {"phase", is_whole ? attribute_int(context, start * bytes % line) : NULL}));
}

void memory_store(Splitter *splitter, const Row *row, int64_t start, Value *value, Value *mask)
{
    Builder *builder = splitter->builder;
    const MemoryAccess *transfer = row->transfer;
    const Index *offset = index_offset(splitter->affine, row->base, start);
    Value *pointer = row_pointer(splitter, transfer, offset);
    Value *distance = row_distance(splitter, offset);
    const Attribute *stream = op_attribute(transfer->op, "stream");
    bool is_picky = stream && !mask && splitter->target->architecture == ARCHITECTURE_X86_64;
    bool is_one_row = type_element_count(row->site.type) == site_extent(&row->site);
    int64_t row_bytes = site_extent(&row->site) * scalar_type_bytes(transfer->element);
    bool fills_lines = row_bytes % splitter->target->cache_line_bytes == 0;
    if (is_picky && (fills_lines || !is_one_row) &&
        !target_has(splitter->target, FEATURE_STREAMS_PARTS)) {
        stream_whole_lines(splitter, &row->site, start, value, pointer, distance);
        return;
    }
    Value *suits =
        is_picky ? rows_suit_streaming(splitter, transfer, type_width(value->type), is_one_row)
                 : NULL;
    if (!suits || condition_never(suits)) {
        build_store(splitter, value, pointer, distance, mask, stream);
        return;
    }
    Region *ways[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        build_store(splitter, value, pointer, distance, NULL, i ? NULL : stream);
        ways[i] = loop_yield(builder, 0, NULL);
    }
    loop_if(builder, suits, ways[0], ways[1]);
}

void split_place(Splitter *splitter, const Op *op)
{
    MemoryAccess fetch = {.op = op, .access.buffer = op->operands[0]};
    for (int i = 1; i < op->operand_count; i++)
        VEC_PUSH(splitter->arena, fetch.subscripts, forms_index(splitter->forms, op->operands[i]));
    transfer_lay_out(splitter, &fetch);
    Value *pointer = row_pointer(splitter, &fetch, fetch.offset);
    Value *distance = row_distance(splitter, fetch.offset);
    if (op->def == TILE(prefetch))
        builder_op(splitter->builder, TINY(prefetch), NULL, OPERANDS(pointer, distance),
                   NO_ATTRIBUTES);
    else
        rewriter_map(splitter->rewriter, op->results[0],
                     builder_op(splitter->builder, TINY(address), op->results[0]->type,
                                OPERANDS(pointer, distance), NO_ATTRIBUTES));
}
