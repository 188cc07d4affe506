/* Which arrays to compute again at each read, in place of storing them. */
#include "analysis/strict.h"
#include "auto/choices.h"
#include "plan/overwrite.h"

#include <math.h>
#include <string.h>

/* In operations. A read of a stored array counts as one. */
static const double STORE_COST = 3, GPU_STORE_COST = 30, PADDED_READ_COST = 1.5, GATHER_COST = 12;
enum { MOST_INLINED_STEPS = 16, MOST_BULK = 300 };

static double read_cost(const Summary *summary, const ArrayAccess *read)
{
    if (summary->tiling.lanes != NO_AXIS && read->strides[summary->tiling.lanes] == INFINITY)
        return GATHER_COST;
    return read->array->pad == PAD_NONE ? 1 : PADDED_READ_COST;
}

double inlined_cost(const Func *func)
{
    if (func->is_fixed || func->summaries.count != 1 || func->array->group->arrays.count > 1)
        return INFINITY;
    const Summary *summary = func->summaries.items[0];
    if (summary->tiling.pattern == PATTERN_PRODUCT ||
        (summary->tiling.pattern == PATTERN_REDUCTION &&
         summary->axes.items[summary->tiling.lanes].extent >= LONG_EXTENT))
        return INFINITY;
    double steps = summary_volume(summary, summary_steps(summary)), cost = summary->operations;
    EACH (axis, summary->axes)
        if (axis.dimension < 0 && (!axis.constant || steps > MOST_INLINED_STEPS))
            return INFINITY;
    EACH (read, summary->reads)
        cost += read.times * read_cost(summary, &read);
    return steps * cost > MOST_BULK ? INFINITY : steps * cost;
}

/* How often a definition makes the read in all. The channels and rows of a tile share some. */
static double read_count(const Summary *summary, const ArrayAccess *read)
{
    Axes shared = summary_channels(summary) & ~read->axes;
    double count = read->times * summary_volume(summary, summary_axes(summary) & ~shared);
    if (summary->tiling.pattern != PATTERN_STENCIL)
        return count;
    double taps = stencil_taps(summary, read->func, summary->tiling.rows);
    /* A tall tile computes its border again, but so in part would a task that stored the array. */
    double each = summary_volume(summary, summary_steps(summary) | summary_channels(summary));
    double bulk = each * summary->operations + fmax(each, taps) * inlined_cost(read->func);
    bool tall =
        suits_tall_tile(summary, taps, bulk) && summary_rereads(read->func->summaries.items[0]);
    double rows = tall ? 2 * TALL_ROWS : STENCIL_ROWS;
    return count * (rows + taps - 1) / (rows * taps);
}

/* What an array's readers would make of its definition. */
typedef struct {
    double reads;   /* as the kernel runs */
    double copies;  /* in their text */
    double bulk;    /* the operations in the largest of them, with all else that it takes in */
    bool is_serial; /* one of them takes an element at a time */
    bool scatters;
} Usage;

static int reads_of(const Func *reader, const Func *func)
{
    int count = 0;
    EACH (summary, reader->summaries)
        EACH (read, summary->reads)
            count += read.func == func;
    return count;
}

/* How many of its reads its readers seem to make already, for themselves. */
static int free_reads(const Func *func)
{
    int count = 0;
    EACH (summary, func->summaries)
        EACH (read, summary->reads) {
            bool is_free = reads_of(func, read.func) == 1 && func->readers.count == 1;
            count += is_free && reads_of(func->readers.items[0], read.func) >=
                                    reads_of(func->readers.items[0], func);
        }
    return count;
}

/* A small part of a state, such as a pivot row, that is set aside so that the state may be
 * overwritten. */
static bool is_set_aside(const Dag *dag, const Func *func)
{
    EACH (summary, func->summaries)
        EACH (read, summary->reads) {
            const State *state = read.array->state;
            if (state && read.array == state->current && !dag->target->gpu &&
                func_volume(func) * LONG_EXTENT <= func_volume(read.func) &&
                !state_obstacle(dag->arena, dag->tree, state))
                return true;
        }
    return false;
}

/* Its tests for the edges would stand in a product's innermost loop, or a wide filter's, out of
 * reach of a copy. */
static bool wants_padded_copy(const Func *func)
{
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            if (func->array->pad != PAD_NONE &&
                (summary->tiling.pattern == PATTERN_PRODUCT ||
                 (pad_repeats(func->array->pad) && has_costly_edges(func, summary))))
                return true;
    return false;
}

/* Whether it turns round what it reads, as a filter's taps may be for lanes along the channels. A
 * product would pack its operand anyway, unless its lanes are only part of a dimension. */
static bool lines_up_lanes(const Func *func)
{
    if (func->summaries.count != 1)
        return false;
    const Summary *summary = func->summaries.items[0];
    int last = summary->pure_count - 1;
    bool has_product = false, turns = false;
    EACH (reader, func->readers)
        has_product |= func_has_pattern(reader, PATTERN_PRODUCT);
    for (int i = 0; last >= 0 && i < summary->reads.count; i++) {
        const ArrayAccess *read = &summary->reads.items[i];
        turns |= read->strides[last] > NEAR_STRIDE && read->strides[last] < INFINITY &&
                 (has_product ? dimension_of_axis(read, last) < 0
                              : func_extent(func, last) >= LONG_EXTENT);
    }
    return turns;
}

/* A reduction whose reader takes turns among its rows, as among phases, would have other steps in
 * each lane. */
static bool is_read_by_turns(const Func *func)
{
    if (func->summaries.count != 1 || !summary_steps(func->summaries.items[0]))
        return false;
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            EACH (read, summary->reads)
                for (int d = 0; read.func == func && d < read.array->rank; d++)
                    if (read.subscripts[d]->turns)
                        return true;
    return false;
}

/* Its one reader takes only the channels of its own element, in some order, as a cross product
 * does. A tile has them all, so it computes each just once. */
static bool is_read_within_element(const Func *func)
{
    int last = func->array->rank - 1;
    if (func->readers.count != 1 || func->readers.items[0]->summaries.count != 1 || last < 1 ||
        func_extent(func, last) > SHORT_EXTENT || func_extent(func, last) < 2)
        return false;
    const Summary *summary = func->readers.items[0]->summaries.items[0];
    const ArrayAccess *first = NULL;
    EACH (read, summary->reads) {
        if (read.func != func)
            continue;
        first = first ? first : &summary->reads.items[read_at];
        if (read.times > 1 || summary_steps(summary) ||
            (read.axes | summary_channels(summary)) != summary_axes(summary) ||
            read.subscripts[last]->axes & ~summary_channels(summary) || access_is_indirect(&read))
            return false;
        for (int d = 0; d < last; d++)
            if (!read.subscripts[d]->is_sum ||
                read.subscripts[d]->axes != first->subscripts[d]->axes ||
                read.subscripts[d]->offset.low != first->subscripts[d]->offset.high)
                return false;
    }
    return true;
}

static bool is_worth_inlining(const Dag *dag, const Func *func, Usage usage)
{
    if (!dag->target->gpu && (wants_padded_copy(func) || is_read_by_turns(func)))
        return false;
    double uses = usage.reads / func_volume(func), cost = inlined_cost(func);
    if (!dag->target->gpu && uses >= LONG_EXTENT * MANY_TIMES && lines_up_lanes(func))
        return false;
    if (uses > 1 && is_set_aside(dag, func))
        return false;
    if (uses > 1 && is_read_within_element(func))
        uses = fmax(uses / reads_of(func->readers.items[0], func), 1);
    /* Its arithmetic would lose its lanes. */
    if (usage.is_serial && uses >= 0.5 && cost > 2 * STORE_COST && cost < INFINITY &&
        !dag->target->gpu && func->summaries.items[0]->tiling.lanes != NO_AXIS &&
        func_volume(func) >= LONG_EXTENT)
        return false;
    /* A scatter's subscripts fill the registers, and a store is nothing beside so much work. */
    if (usage.scatters && uses >= 0.5 && cost > MOST_BULK / 4.0 && !dag->target->gpu)
        return false;
    return uses > 0 && usage.bulk + usage.copies * cost <= MOST_BULK &&
           (uses - 1) * (cost - free_reads(func)) <=
               ((dag->target->gpu ? GPU_STORE_COST : STORE_COST) + uses) *
                   pow(dag_doubt(dag, func, -1), 2);
}

/* Tells an array's producers how it uses them. */
static void pass_on_usage(Usage *usages, const Func *func, bool inlined)
{
    Usage own = usages[func->index];
    EACH (summary, func->summaries) {
        Usage each = {1, 1, summary->operations / fmax(summary->inner_steps / LONG_EXTENT, 1),
                      summary->tiling.lanes == NO_AXIS, access_is_indirect(&summary->store)};
        if (inlined)
            each = (Usage){own.reads / func_volume(func), own.copies,
                           own.bulk + own.copies * inlined_cost(func), own.is_serial, own.scatters};
        EACH (read, summary->reads) {
            Usage *usage = &usages[read.func->index];
            usage->reads += each.reads * read_count(summary, &read) * func->runs / read.func->runs;
            usage->copies += each.copies * fmin(read.times, LONG_EXTENT);
            usage->bulk = fmax(usage->bulk, each.bulk);
            usage->is_serial |= each.is_serial;
            usage->scatters |= each.scatters;
        }
    }
}

bool write_inlining(Writer *writer, const Dag *dag)
{
    int count = dag->funcs.count;
    Usage *usages = NEW_ARRAY(dag->arena, Usage, count);
    bool *chosen = NEW_ARRAY(dag->arena, bool, count);
    for (int at = count - 1; at >= 0; at--) {
        const Func *func = dag->funcs.items[at];
        chosen[at] =
            (func->hinders_online && !func->is_fixed) || is_worth_inlining(dag, func, usages[at]);
        pass_on_usage(usages, func, chosen[at]);
    }

    Funcs inlined = {0};
    EACH (func, dag->funcs)
        if (chosen[func_at])
            VEC_PUSH(dag->arena, inlined, func);
    if (inlined.count && !strstr(text_string(&writer->text), "\ninline "))
        writer_comment(writer, "Cheaper to compute at each read than to store.");
    if (inlined.count)
        writer_line(writer, "inline %s", funcs_text(dag->arena, inlined));
    return inlined.count;
}

bool write_unpadding(Writer *writer, const Dag *dag)
{
    Funcs inlined = {0};
    EACH (func, dag->funcs)
        if (func->array->pad != PAD_NONE && func->readers.count == 1 &&
            func->readers.items[0]->array->origin == func->array && inlined_cost(func) < INFINITY)
            VEC_PUSH(dag->arena, inlined, func);
    if (inlined.count)
        writer_line(writer, "inline %s", funcs_text(dag->arena, inlined));
    return inlined.count;
}

/* Such a reader needs all of the array at hand, and would keep it out of its other readers' loops.
 */
static bool picks_few(const Func *reader, const Func *func)
{
    double reads = 0;
    bool indirect = false;
    EACH (summary, reader->summaries)
        EACH (read, summary->reads) {
            if (read.func != func)
                continue;
            reads += read_count(summary, &read);
            indirect |= access_is_indirect(&read);
        }
    return indirect && reads <= func_volume(func) / 2;
}

/* A clone would hold its producers in place instead, which is a gain only if they are smaller. */
static bool is_worth_cloning(const Dag *dag, const Func *func)
{
    if (func->readers.count < 2 || inlined_cost(func) == INFINITY ||
        func_bytes(func) < dag->target->l2_bytes)
        return false;
    EACH (read, func->summaries.items[0]->reads)
        if (!read.func->is_fixed && func_volume(read.func) > func_volume(func) / 2)
            return false;
    return true;
}

bool write_clones(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs) {
        if (!is_worth_cloning(dag, func))
            continue;
        EACH (reader, func->readers) {
            if (!picks_few(reader, func))
                continue;
            const char *name = func->array->name;
            const char *clone = writer_name(writer, name, "again", false);
            writer_comment(writer, "%s picks few elements of %s, so it computes its own.",
                           reader->array->name, name);
            writer_line(writer, "%s = clone %s for %s", clone, name, reader->array->name);
            writer_line(writer, "inline %s", clone);
            wrote = true;
            break;
        }
    }
    return wrote;
}
