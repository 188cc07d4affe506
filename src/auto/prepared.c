/* The lines that settle what a prepared kernel holds. They name only fixed arrays, and no reader,
 * so they can start the script of every shape class. */
#include "auto/choices.h"
#include "plan/prepare.h"

#include <math.h>

/* Widening weights, or taking them out of a few bits, costs less than reading them wide. */
enum { MOST_DECODING_OPERATIONS = 16 };

static bool is_fixed_func(const Dag *dag, const Func *func)
{
    return array_fixed_source(dag->bounds->algorithm, func->array);
}

/* `sources` has, by func, the bytes that a call reads for it. */
static bool is_left_to_calls(const Dag *dag, const Func *func, double *sources)
{
    double read_bytes = 0;
    EACH (summary, func->summaries)
        EACH (read, summary->reads)
            read_bytes += sources[read.func->index];
    double cost = inlined_cost(func), bytes = func_bytes(func);
    /* A subscript that is computed can be reasoned about, and one that is read cannot. */
    bool is_formula = !read_bytes && !scalar_type_is_float(func->array->type);
    bool is_left = cost <= MOST_DECODING_OPERATIONS &&
                   (is_formula || (bytes > 1.25 * read_bytes && bytes > dag->target->l1_bytes));
    sources[func->index] = is_left ? read_bytes : bytes;
    return is_left;
}

bool write_decoding(Writer *writer, const Dag *dag)
{
    double *sources = NEW_ARRAY(dag->arena, double, dag->funcs.count);
    Funcs inlined = {0};
    EACH (func, dag->funcs)
        if (is_fixed_func(dag, func) && is_left_to_calls(dag, func, sources))
            VEC_PUSH(dag->arena, inlined, func);
    if (!inlined.count)
        return false;
    writer_comment(writer, "Cheaper to compute at each read than to hold.");
    writer_line(writer, "inline %s", funcs_text(dag->arena, inlined));
    return true;
}

/* A product that reads the func along its lanes, if all of its products would have the same panels.
 */
static const Summary *find_product(const Func *func, const ArrayAccess **operand)
{
    const Summary *found = NULL;
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            for (int at = 0;
                 summary->tiling.pattern == PATTERN_PRODUCT && at < summary->reads.count; at++) {
                const ArrayAccess *read = &summary->reads.items[at];
                const Tiling *tiling = &summary->tiling;
                if (read->func != func || !(read->axes & summary_steps(summary)))
                    continue;
                int lanes = dimension_of_axis(read, tiling->lanes);
                if (lanes < 0 || read->axes & axis_bit(tiling->rows) || access_is_indirect(read) ||
                    (found && lanes != dimension_of_axis(*operand, found->tiling.lanes)))
                    return NULL;
                found = summary;
                *operand = read;
            }
    return found;
}

void write_held_panels(Writer *writer, const Dag *dag)
{
    EACH (func, dag->funcs) {
        const ArrayAccess *operand = NULL;
        const Summary *product = func->is_unsettled ? find_product(func, &operand) : NULL;
        if (product)
            write_panels_of(writer, product, operand, NULL);
    }
}
