/* What is particular to step loops. Their bodies are scheduled as any other arrays are. */
#include "auto/choices.h"
#include "schedule/draft.h"

/* Each array of each unrolled step is more code to compile. */
enum { MOST_UNROLLED_ARRAYS = 24 };

static bool is_next(const Func *func)
{
    return func->array->state && func->array == func->array->state->next;
}

static bool may_share_pass(const Dag *dag, const Func *root)
{
    EACH (func, dag->funcs)
        if (func != root && is_next(func) && func->repeat == root->repeat &&
            func_volume(func) == func_volume(root))
            return true;
    return false;
}

bool may_unroll_steps(const Dag *dag, const Repeat *repeat, int steps)
{
    double bytes = 0, runs = 0;
    int count = 0;
    EACH (other, dag->bounds->algorithm->repeats)
        if (other->outer == repeat)
            return false;
    EACH (func, dag->funcs) {
        if (func->repeat != repeat || !func->summaries.count)
            continue;
        if (func->summaries.count > 1 || func->array->pad == PAD_WRAP ||
            func_has_pattern(func, PATTERN_PRODUCT) || func_has_pattern(func, PATTERN_REDUCTION))
            return false;
        count += func->array->rank > 0;
        runs = func->runs;
        bytes += is_next(func) ? func_bytes(func) : 0;
    }
    return !repeat->goes && 2 * bytes > dag->target->l2_bytes && runs >= steps &&
           count * steps <= MOST_UNROLLED_ARRAYS;
}

void write_unrolled_steps(Writer *writer, const Dag *dag, const Repeat *repeat, int steps)
{
    const char *loop = tree_repeat(dag->tree, repeat)->loop.name;
    writer_comment(writer, "The states of %s pass through memory once in %d steps.", loop, steps);
    writer_line(writer, "unroll %s by %d", loop, steps);
}

bool write_next_clones(Writer *writer, const Dag *dag)
{
    for (int at = dag->funcs.count - 1; at >= 0; at--) {
        const Func *func = dag->funcs.items[at];
        if (!is_next(func) || !func->repeat || !func->readers.count || !func->array->rank ||
            !tree_repeat(dag->tree, func->repeat)->loop.unroll_factor)
            continue;
        const char *name = func->array->name;
        writer_comment(writer, "A tile needs more of %s than it may write.", name);
        writer_line(writer, "%s = clone %s for %s", writer_name(writer, name, "again", false), name,
                    funcs_text(dag->arena, func->readers));
        return true;
    }
    return false;
}

/* What the costs do not show. Memory is fastest when several long arrays advance together, and the
 * rings of many steps are faster with long rows, even out of the nearest cache. */
bool suits_next_values(const Dag *dag, const Cluster *cluster)
{
    enum { RUN_BYTES = 1 << 10, UNROLLED_RUN_BYTES = 4 << 10, ROW_BYTES = 8 << 10 };
    const Func *root = cluster->root;
    if (!is_next(root) || !root->array->rank)
        return true;
    int columns = root->array->rank - 1;
    int64_t width = cluster->sizes[columns];
    bool is_unrolled = tree_repeat(dag->tree, root->repeat)->loop.unroll_factor;
    double bytes = (double)width * root->bytes;
    if (root->array->rank == 1)
        return func_bytes(root) < dag->target->l2_bytes ||
               (width && bytes <= (is_unrolled ? UNROLLED_RUN_BYTES : RUN_BYTES)) ||
               !may_share_pass(dag, root);
    /* Many planes are taken one after another, and not a few rows of each at once. */
    if (is_unrolled && root->array->rank > 2 && func_extent(root, 0) >= 2 * LONG_EXTENT)
        return cluster->row_dimension == 0 && cluster->rows;
    return !is_unrolled || width <= 1 ||
           (func_extent(root, columns) * root->bytes > ROW_BYTES && 2 * bytes >= ROW_BYTES);
}

void write_idle_copies(Writer *writer, const Dag *dag)
{
    EACH (func, dag->funcs) {
        const Definition *copy = func->idle ? func->idle->leaf.definition : NULL;
        if (!copy || copy->is_overwritten || !copy->pure.count)
            continue;
        const char *name = leaf_name(dag->arena, func->idle);
        writer_comment(writer, "%s runs only if its state cannot stay where it is.", name);
        writer_line(writer, "vectorize %s [%s = %d]", name, VEC_LAST(copy->pure)->name,
                    dag->target->vector_bytes / scalar_type_bytes(func->array->type));
    }
}
