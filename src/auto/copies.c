/* Copies of arrays, laid out in the order in which a definition reads them. */
#include "analysis/strict.h"
#include "auto/choices.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS_WORTH_PACKING = 24 };
enum { LARGE_OUTPUT = 32 << 20 }; /* bytes, which no cache will keep */

static bool needs_panels(const Dag *dag, const Summary *summary, const ArrayAccess *operand)
{
    const Tiling *tiling = &summary->tiling;
    const Func *func = operand->func;
    if (tiling->packed)
        return true;
    if (dimension_of_axis(operand, tiling->lanes) < 0 || operand->array->pad != PAD_NONE ||
        func == summary->store.func || access_is_indirect(operand))
        return false;
    EACH (read, summary->reads)
        if (read.func == func && !(read.axes & axis_bit(tiling->lanes)))
            return false;
    double uses = summary_volume(summary, summary_axes(summary) & ~operand->axes) *
                  summary->store.func->runs / func->runs;
    double bytes = func->bytes * summary_volume(summary, summary_steps(summary) & operand->axes) *
                   summary->axes.items[tiling->lanes].extent;
    return uses >= ROWS_WORTH_PACKING && bytes > dag->target->l1_bytes &&
           summary->axes.items[tiling->lanes].extent > (double)tiling->sizes[tiling->lanes];
}

const char *name_dimensions(Writer *writer, const Summary *summary, const ArrayAccess *operand,
                            const char **names)
{
    EACH (axis, summary->axes) {
        int d = dimension_of_axis(operand, axis_at);
        if (d >= 0)
            names[d] = axis.variable->name;
    }
    /* Failing that, after the longest axis that runs along it and no other. */
    for (int d = 0; d < operand->array->rank; d++) {
        Axes own = names[d] ? 0 : operand->subscripts[d]->axes;
        for (int other = 0; other < operand->array->rank; other++)
            own &= other == d ? own : ~operand->subscripts[other]->axes;
        double longest = 0;
        EACH (axis, summary->axes)
            if (own & axis_bit(axis_at) && axis.extent > longest) {
                longest = axis.extent;
                names[d] = axis.variable->name;
            }
    }
    Text list = {.arena = writer->arena};
    for (int d = 0; d < operand->array->rank; d++) {
        if (!names[d])
            names[d] = writer_name(writer, "axis", arena_format(writer->arena, "%d", d), false);
        text_format(&list, "%s%s", d ? ", " : "", names[d]);
    }
    return text_string(&list);
}

/* The dimensions lie in the order of the definition's variables, with the panels in the place of
 * the lanes', so that its tiles read a panel from end to end. */
static const char *panel_layout(Arena *arena, const Summary *summary, const ArrayAccess *operand,
                                const char *const *names)
{
    const Tiling *tiling = &summary->tiling;
    int lanes = dimension_of_axis(operand, tiling->lanes), rank = operand->array->rank;
    int dotted = tiling->dot_steps > 1 ? dimension_of_axis(operand, summary->axes.count - 1) : -1;
    Text text = {.arena = arena};
    for (int d = 0; d < rank; d++)
        if (d != lanes && operand->subscripts[d]->axes < axis_bit(tiling->lanes))
            text_format(&text, "%s, ", names[d]);
    text_format(&text, "%s // %" PRId64, names[lanes], tiling->sizes[tiling->lanes]);
    for (int axis = tiling->lanes + 1; axis < summary->axes.count; axis++)
        for (int d = 0; d < rank; d++) {
            if (operand->subscripts[d]->axes >> axis != 1)
                continue;
            text_format(&text, ", %s", names[d]);
            if (d == dotted)
                text_format(&text, " // %" PRId64, tiling->dot_steps);
        }
    text_format(&text, ", %s %% %" PRId64, names[lanes], tiling->sizes[tiling->lanes]);
    if (dotted >= 0)
        text_format(&text, ", %s %% %" PRId64, names[dotted], tiling->dot_steps);
    return text_string(&text);
}

void write_panels_of(Writer *writer, const Summary *product, const ArrayAccess *operand,
                     const char *reader)
{
    const char *names[MAX_RANK] = {0}, *source = operand->array->name;
    const char *list = name_dimensions(writer, product, operand, names);

    const char *copy = writer_name(writer, source, "panels", false);
    writer_comment(writer, "The rows of %s share %s, so it is laid out as their tiles read it.",
                   reader ? reader : "a product", source);
    writer_line(writer, "%s[%s] = copy %s%s%s", copy, list, source, reader ? " for " : "",
                reader ? reader : "");
    writer_line(writer, "pack %s [%s]", copy, panel_layout(writer->arena, product, operand, names));
}

static bool write_panel(Writer *writer, const Dag *dag, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    const ArrayAccess *operand = product_operand(summary, tiling->lanes, tiling->rows);
    if (operand->func->panel_width || !needs_panels(dag, summary, operand))
        return false;
    write_panels_of(writer, summary, operand, summary->name);
    return true;
}

/* How often a read is made in all, counting unrolled steps as one: they share their tests. */
static double tested_reads(const Summary *summary, const ArrayAccess *read)
{
    double count = summary_has_inner_loop(summary) ? read->times : 1;
    EACH (axis, summary->axes)
        if (axis.dimension >= 0 || (double)summary->tiling.sizes[axis_at] < axis.extent)
            count *= axis.extent;
    return count;
}

/* Whether a param, or a product with a size, may take a read of the array any distance into its
 * padding, whatever the estimates say. A copy would have to reach that far. */
static bool may_read_far(const Dag *dag, const Summary *summary, const Array *array)
{
    enum { NEAR = 1 << 12 };
    Exprs parts = definition_parts(dag->arena, summary->leaf->leaf.definition), inner = {0};
    Map seen = {.arena = dag->arena};
    EACH (part, parts)
        for (int i = 0; part->kind == EXPR_READ && part->array == array && i < array->rank; i++)
            expr_collect(part->operands[i], &seen, &inner);
    EACH (part, inner) {
        bool is_param = part->kind == EXPR_VARIABLE && part->variable->kind == VARIABLE_PARAM;
        bool scales = expr_is_operation(part, OPERATION_MUL) &&
                      part->operands[0]->kind != EXPR_CONSTANT &&
                      part->operands[1]->kind != EXPR_CONSTANT;
        bool is_far = part->type == TYPE_INDEX &&
                      range_radius(translate_range(dag->bounds->translator, part)) > LARGEST_SMALL;
        if ((is_param || scales || is_far) &&
            (!scalar_type_is_integer(part->type) ||
             !range_within(translate(dag->bounds->translator, part)->range, (Range){-NEAR, NEAR})))
            return true;
    }
    return false;
}

/* Under a pad that repeats the ends go an element at a time, and under any other they are masked.
 */
bool has_costly_edges(const Func *func, const Summary *summary)
{
    enum {
        FEWEST_TAPS = 5,
        FEWEST_OUTSIDE = 12,
        MASKED_BYTES_PER_TAP = 32,
        SCALAR_BYTES_PER_TAP = 64
    };
    int last = func->array->rank - 1;
    bool has_channels = last > 0 && func->constant_dimensions >> last & 1 &&
                        func_extent(func, last) <= SHORT_EXTENT;
    last -= has_channels;
    if (last < 0 || (func->array->state && !pad_repeats(func->array->pad)))
        return false;
    double taps = 0;
    RealInterval reach = func->whole.intervals[last];
    RealInterval axes[MAX_AXES];
    summary_intervals(summary, &summary->store.func->whole, false, axes);
    EACH (read, summary->reads) {
        if (read.func != func)
            continue;
        taps += read.times * summary_volume(summary, summary_axes(summary)) / func_volume(func);
        RealInterval span = affine_subscript_span(read.subscripts[last], axes);
        reach = real_interval_join(reach, span);
    }
    double outside = real_interval_length(reach) - func_extent(func, last);
    return outside > (has_channels ? FEWEST_OUTSIDE : 0) && taps >= FEWEST_TAPS &&
           func->bytes * func_extent(func, last) <= taps * (pad_repeats(func->array->pad)
                                                                ? SCALAR_BYTES_PER_TAP * outside
                                                                : MASKED_BYTES_PER_TAP);
}

/* Whether so many tiles of a filter reach past the ends of the other dimensions, as in small planes
 * with their channels last. */
static bool has_many_edge_tiles(const Func *func, const Summary *summary, const ArrayAccess *read)
{
    static const double EDGE_TAPS = 0.75; /* for each element, that cost as much as its copy */
    RealInterval axes[MAX_AXES];
    summary_intervals(summary, &summary->store.func->whole, false, axes);
    double share = 0;
    for (int d = 0; d < func->array->rank - 1; d++) {
        double outside = real_interval_length(affine_subscript_span(read->subscripts[d], axes)) -
                         func_extent(func, d);
        double tile = tile_rows(summary, read->subscripts[d]->axes & ~summary_steps(summary));
        share += outside > 0 ? fmax(outside, 2 * tile) / func_extent(func, d) : 0;
    }
    double taps = read->times * summary_volume(summary, summary_axes(summary)) / func_volume(func);
    return !func->array->state && summary_steps(summary) && taps > SHORT_EXTENT &&
           share * taps > EDGE_TAPS;
}

/* A read that takes one channel at a time out of the pixels of an array, if such reads cover it
 * many times over; else NULL. A copy in planes then spares them their shuffles. */
static const ArrayAccess *find_channel_reads(const Func *func, const Summary **last)
{
    int channel = func->array->rank - 1;
    if (channel < 1 || func->summaries.count || func->array->state ||
        !(func->constant_dimensions >> channel & 1) || func_extent(func, channel) < 2)
        return NULL;
    const ArrayAccess *found = NULL;
    double count = 0;
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            for (int i = 0; i < summary->reads.count && summary->tiling.lanes != NO_AXIS; i++) {
                const ArrayAccess *read = &summary->reads.items[i];
                int interleaved = interleaved_axis(summary, &summary->tiling);
                if (read->func != func)
                    continue;
                if (read->strides[summary->tiling.lanes] != func_extent(func, channel) ||
                    summary->tiling.pattern == PATTERN_PRODUCT ||
                    (interleaved != NO_AXIS && read->strides[interleaved] == 1))
                    return NULL;
                count += read->times *
                         summary_volume(summary, read->axes | (read->axes & summary_steps(summary)
                                                                   ? summary_axes(summary)
                                                                   : 0));
                found = read;
                *last = summary;
            }
    return count >= MANY_TIMES * func_volume(func) ? found : NULL;
}

/* The read by which an argument's pixels are transposed, or NULL. Planes turn by shuffles, which
 * beats moving a pixel at a time unless one move takes a wide one whole. */
static const ArrayAccess *find_turned_pixels(const Dag *dag, const Func *func, const Summary **last)
{
    if (!func->is_fixed || func->array->pad != PAD_NONE || func->readers.count != 1 ||
        dag->target->gpu)
        return NULL;
    const Summary *summary = *last = func->readers.items[0]->summaries.items[0];
    int channel = summary->pure_count - 1, along = channel - 1,
        bytes = scalar_type_bytes(func->array->type);
    if (along < 1 || summary_steps(summary) || !summary->axes.items[channel].constant ||
        summary->axes.items[along].extent < LONG_EXTENT)
        return NULL;
    double channels = summary->axes.items[channel].extent;
    if (channels == 3 ? bytes > 2 && func_bytes(func) < dag->target->l2_bytes
                      : channels < 2 || channels * bytes > 4)
        return NULL;
    EACH (read, summary->reads)
        for (int axis = 0; read.func == func && axis < along; axis++)
            if (read.strides[channel] == 1 && read.strides[axis] == channels &&
                read.strides[along] > NEAR_STRIDE && read.strides[along] < INFINITY &&
                summary->axes.items[axis].extent >= LONG_EXTENT)
                return &summary->reads.items[read_at];
    return NULL;
}

static bool write_planes(Writer *writer, const Dag *dag, const Func *func)
{
    const Summary *last;
    const ArrayAccess *turned = find_turned_pixels(dag, func, &last);
    const ArrayAccess *read = turned ? turned : find_channel_reads(func, &last);
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            if (!read || (func->array->pad != PAD_NONE && may_read_far(dag, summary, func->array)))
                return false;
    if (!read)
        return false;
    const char *names[MAX_RANK] = {0}, *source = func->array->name;
    const char *list = name_dimensions(writer, last, read, names);
    const char *copy = writer_name(writer, source, "planes", false);
    Text order = {.arena = dag->arena};
    text_add(&order, names[func->array->rank - 1]);
    for (int d = 0; d < func->array->rank - 1; d++)
        text_format(&order, ", %s", names[d]);
    writer_comment(writer, "Each channel of %s is %s, so it gets a plane.", source,
                   turned ? "transposed" : "read many times over");
    writer_line(writer, "%s[%s] = copy %s", copy, list, source);
    writer_line(writer, "pack %s [%s]", copy, text_string(&order));
    return true;
}

/* Where a padded input is read many times over, a copy spares each read the tests for its edges. */
static bool write_padded(Writer *writer, const Dag *dag, const Func *func)
{
    const Summary *last = NULL;
    ArrayAccess access;
    Text readers = {.arena = dag->arena};
    bool is_for_all = !func->array->state; /* one that trails it must go on reading it */
    EACH (reader, func->readers)
        EACH (summary, reader->summaries) {
            bool reads = false;
            /* A product's panels have the padding written out as it is. */
            if (summary->tiling.packed && summary->tiling.packed->func == func) {
                is_for_all = false;
                continue;
            }
            EACH (read, summary->reads) {
                if (read.func != func)
                    continue;
                if (access_is_indirect(&read) || may_read_far(dag, summary, func->array))
                    return false;
                reads = true;
                if (tested_reads(summary, &read) >= MANY_TIMES * func_volume(func) ||
                    has_costly_edges(func, summary) || has_many_edge_tiles(func, summary, &read)) {
                    last = summary;
                    access = read;
                }
            }
            if (reads)
                text_format(&readers, "%s%s", readers.length ? ", " : " for ", summary->name);
        }
    if (!last)
        return false;
    const char *names[MAX_RANK] = {0}, *source = func->array->name;
    const char *list = name_dimensions(writer, last, &access, names);
    writer_comment(writer, "%s is read many times over, so its padding is written out.", source);
    writer_line(writer, "%s[%s] = copy %s%s", writer_name(writer, source, "padded", false), list,
                source, is_for_all ? "" : text_string(&readers));
    return true;
}

/* An output whose rows are not whole cache lines cannot be streamed in squares. Turned in a small
 * buffer first, it can still leave in long runs. */
static bool write_turned(Writer *writer, const Dag *dag, const Func *func, const Summary *summary)
{
    const ArrayAccess *read = summary->reads.items;
    int along = summary->pure_count - 1, rank = read->array->rank;
    if (!func->is_fixed || func_bytes(func) < LARGE_OUTPUT || is_streamed(dag->target, func) ||
        func->summaries.count > 1 || summary->reads.count != 1 || !read->func->is_fixed ||
        dimension_of_axis(read, along) < 0)
        return false;
    const char *names[MAX_RANK] = {0}, *source = read->array->name;
    const char *list = name_dimensions(writer, summary, read, names);
    Text order = {.arena = writer->arena};
    for (int d = 0; d < rank; d++)
        if (d != dimension_of_axis(read, along))
            text_format(&order, "%s, ", names[d]);

    const char *copy = writer_name(writer, source, "turned", false);
    writer_comment(writer, "%s is turned a tile at a time, so that %s is written along its rows.",
                   source, summary->name);
    writer_line(writer, "%s[%s] = copy %s for %s", copy, list, source, summary->name);
    writer_line(writer, "pack %s [%s%s]", copy, text_string(&order),
                names[dimension_of_axis(read, along)]);
    return true;
}

bool write_copies(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs) {
        if (write_planes(writer, dag, func))
            wrote = true;
        else if (func->array->pad != PAD_NONE)
            wrote |= write_padded(writer, dag, func);
        EACH (summary, func->summaries)
            if (summary->tiling.pattern == PATTERN_PRODUCT)
                wrote |= write_panel(writer, dag, summary);
            else if (summary->tiling.pattern == PATTERN_TRANSPOSE && summary->reads.count)
                wrote |= write_turned(writer, dag, func, summary);
    }
    return wrote;
}
