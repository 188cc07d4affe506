/* Reductions like a matrix product: one operand is the same for every row of a register tile, and
 * another for every lane. Convolutions, attention and tables of distances are among them. */
#include "auto/choices.h"

enum { TILE_ROWS = 6, BLOCK_STEPS = 256, LEAST_STEPS = 8 };

const ArrayAccess *product_operand(const Summary *summary, int along, int across)
{
    for (const ArrayAccess *read = summary->reads.items;
         read < summary->reads.items + summary->reads.count; read++)
        if (read->axes & axis_bit(along) && !(read->axes & axis_bit(across)) &&
            read->axes & summary_steps(summary))
            return read;
    return NULL;
}

int dimension_of_axis(const ArrayAccess *access, int axis)
{
    int found = -1;
    for (int d = 0; d < access->array->rank; d++) {
        const AffineSubscript *subscript = access->subscripts[d];
        if (!(subscript->axes & axis_bit(axis)))
            continue;
        if (found >= 0 || subscript->axes != axis_bit(axis) || subscript->slopes[axis] != 1 ||
            subscript->irregular || subscript->offset.low != subscript->offset.high)
            return -1;
        found = d;
    }
    return found;
}

/* The lanes' axis must be adjacent in the result, and in the operand or in a copy of it. */
static bool find_axes(const Summary *summary, int *lanes, int *rows)
{
    for (*lanes = summary->pure_count - 1; *lanes >= 0; --*lanes) {
        if (summary->axes.items[*lanes].extent < LONG_EXTENT / 2.0 ||
            access_stride(&summary->store, *lanes) != 1)
            continue;
        for (*rows = summary->pure_count - 1; *rows >= 0; --*rows) {
            const ArrayAccess *shared = product_operand(summary, *lanes, *rows);
            if (shared && summary->axes.items[*rows].extent > 1 &&
                product_operand(summary, *rows, *lanes) &&
                (access_stride(shared, *lanes) <= 2 || dimension_of_axis(shared, *lanes) >= 0))
                return true;
        }
    }
    return false;
}

/* Narrow integers are multiplied several steps at a time. */
static int64_t dot_steps(const Summary *summary)
{
    const Definition *definition = summary->leaf->leaf.definition;
    const Expr *value = definition->values[0];
    if (summary->axes.count != summary->pure_count + 1 || definition->combine != COMBINE_SUM ||
        value->type != TYPE_I32 || !expr_is_operation(value, OPERATION_MUL))
        return 1;
    int bytes = 1;
    EACH (read, summary->reads)
        bytes = (int)int_max(bytes, scalar_type_bytes(read.array->type));
    return int_max(4 / bytes, 1);
}

bool choose_product(const Dag *dag, Summary *summary)
{
    const Target *target = dag->target;
    double steps = summary_volume(summary, summary_steps(summary));
    int lanes, rows, last = summary->axes.count - 1;
    if (!summary->accumulates || summary->store.axes & summary_steps(summary) ||
        steps < LEAST_STEPS || summary->ragged || !find_axes(summary, &lanes, &rows))
        return false;

    /* The accumulators take three quarters of the registers. */
    Tiling *tiling = &summary->tiling;
    int64_t vector = target->vector_bytes / summary->widest;
    int64_t width = int_min(vector * (target->vector_registers / 8),
                            int_round_to_power((int64_t)summary->axes.items[lanes].extent));
    int64_t height =
        TILE_ROWS * (int64_t)(target->vector_registers / 8) / int_max(width / vector, 1);
    height = int_min(height, 2 * (int64_t)TILE_ROWS);
    /* Fewer, if the operands need registers too: to be worked on, or since NEON loads each row's.
     */
    bool busy = summary->operations > 2 && target->vector_registers <= 16;
    height -= busy ? 2 : target->architecture == ARCHITECTURE_AARCH64;
    tiling->pattern = PATTERN_PRODUCT;
    tiling->lanes = lanes;
    tiling->rows = rows;
    tiling->sizes[lanes] = width;
    tiling->sizes[rows] = int_min(height, (int64_t)summary->axes.items[rows].extent);
    tiling->sizes[last] = tiling->dot_steps = dot_steps(summary);
    tiling->cycles = 0.5 * summary->operations / (double)vector;
    if (target_has(target, FEATURE_DOT_I8))
        tiling->cycles /= (double)tiling->dot_steps;

    /* A block of the shared operand fills half of the L2 cache. Blocks of the first step keep the
     * order of all of them. */
    double inner = steps / summary->axes.items[summary->pure_count].extent;
    int64_t block = BLOCK_STEPS * tiling->dot_steps;
    if (inner == 1 && steps > 2.0 * (double)block) {
        tiling->blocks[summary->pure_count] = block;
        steps = (double)block;
    }
    double bytes = steps * scalar_type_bytes(product_operand(summary, lanes, rows)->array->type);
    int64_t fit = (int64_t)(target->l2_bytes / 2.0 / bytes);
    tiling->blocks[lanes] = int_max(int_round_to_power(fit + 1) / 2, width);
    return true;
}
