/* Short rows are made one long row, where that fills vectors or tiles. */
#include "auto/choices.h"

#include <math.h>

enum { SHORT_ROW = 4 * LONG_EXTENT };

static void write_join(Writer *writer, const Summary *summary, int first)
{
    const char *inner = summary->axes.items[first + 1].variable->name;
    writer_line(writer, "join %s [%s, %s] as %s", summary->name,
                summary->axes.items[first].variable->name, inner, inner);
}

/* Rows that follow each other in memory */

/* Whether the access goes through whole rows of its array, along this axis and the next. */
static bool follows_rows(const Summary *summary, const ArrayAccess *access, int first)
{
    int last = access->array->rank - 1;
    return last > 0 && dimension_of_axis(access, first) == last - 1 &&
           dimension_of_axis(access, first + 1) == last &&
           summary->axes.items[first + 1].length == access->func->lengths[last] &&
           access->subscripts[last]->offset.low == 0 &&
           access->subscripts[last - 1]->offset.low == 0;
}

/* The first of two axes that every access follows or ignores, if the rows are short; or NO_AXIS. */
static int find_dense_rows(const Summary *summary)
{
    for (int end = summary->axes.count; end > 1;
         end = end > summary->pure_count ? summary->pure_count : 0) {
        int first = end - 2, followers = 0;
        Axis inner = summary->axes.items[first + 1];
        bool may = first + 1 != summary->pure_count && inner.extent <= SHORT_ROW &&
                   summary->axes.items[first].extent > 1 &&
                   (first >= summary->pure_count || !inner.constant || inner.extent > SHORT_EXTENT);
        EACH (read, summary->reads) {
            followers += follows_rows(summary, &read, first);
            may &= !(read.axes & 3 * axis_bit(first)) || follows_rows(summary, &read, first);
        }
        if (may && followers && !(summary->branches & 3 * axis_bit(first)))
            return first;
    }
    return NO_AXIS;
}

static int own_rows(const Func *func)
{
    if (func->summaries.count != 1 || func->leader || func->array->state || func->idle ||
        func->array->pad != PAD_NONE || func->summaries.items[0]->ragged)
        return NO_AXIS;
    return find_dense_rows(func->summaries.items[0]);
}

/* A computed array and its readers must agree on whether its rows are one. Returns whether that
 * rules out a join. */
static bool drop_disagreeing(const Func *reader, int *firsts)
{
    bool dropped = false;
    int *own = &firsts[reader->index];
    EACH (summary, reader->summaries)
        EACH (read, summary->reads) {
            int *other = &firsts[read.func->index];
            bool is_joined = *other != NO_AXIS && *other < read.array->rank;
            bool follows = *own != NO_AXIS && follows_rows(summary, &read, *own);
            if (array_is_given(read.array) || is_joined == follows)
                continue;
            *(follows ? own : other) = NO_AXIS;
            dropped = true;
        }
    return dropped;
}

bool write_dense_joins(Writer *writer, const Dag *dag)
{
    int *firsts = NEW_ARRAY(dag->arena, int, dag->funcs.count);
    EACH (func, dag->funcs)
        firsts[func_at] = own_rows(func);
    for (bool dropped = true; dropped;) {
        dropped = false;
        EACH (func, dag->funcs)
            dropped |= drop_disagreeing(func, firsts);
    }
    bool wrote = false;
    for (int at = dag->funcs.count - 1; at >= 0; at--) {
        if (firsts[at] == NO_AXIS)
            continue;
        const Summary *summary = dag->funcs.items[at]->summaries.items[0];
        bool reorders = summary->rounds && firsts[at] >= summary->pure_count;
        writer_comment(writer, "The short rows of %s share their vectors%s.", summary->name,
                       reorders ? ", which reorders it if it is long" : "");
        write_join(writer, summary, firsts[at]);
        wrote = true;
    }
    return wrote;
}

/* Rows of a product's tile */

/* How much more the tiles cover than there is. */
static double tile_waste(double extent, int64_t size)
{
    return ceil(extent / (double)size) * (double)size / extent;
}

/* The first of two neighbouring axes, one of them the rows, that gain by being one; or NO_AXIS. */
static int find_short_rows(const Summary *summary)
{
    static const double WORTH_JOINING = 1.05;
    const Tiling *tiling = &summary->tiling;
    Axes shared = product_operand(summary, tiling->lanes, tiling->rows)->axes;
    const Axis *axes = summary->axes.items;
    int64_t height = tiling->sizes[tiling->rows];
    for (int first = tiling->rows; first >= 0 && first >= tiling->rows - 1; first--) {
        if (first + 1 >= summary->pure_count || shared & (axis_bit(first) | axis_bit(first + 1)) ||
            !axes[first].constant || !axes[first + 1].constant || axes[first].extent < 2 ||
            axes[first + 1].extent < 2)
            continue;
        double joined = axes[first].extent * axes[first + 1].extent;
        if (axes[tiling->rows].extent < SHORT_EXTENT ||
            tile_waste(axes[tiling->rows].extent, height) >
                WORTH_JOINING * fmin(tile_waste(joined, height), tile_waste(joined, height + 1)))
            return first;
    }
    return NO_AXIS;
}

bool write_product_joins(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs) {
        if (func->summaries.count != 1 || func->is_fixed || func->leader ||
            func->array->pad != PAD_NONE || !func_has_pattern(func, PATTERN_PRODUCT))
            continue;
        const Summary *summary = func->summaries.items[0];
        int first = summary->ragged ? NO_AXIS : find_short_rows(summary);
        if (first == NO_AXIS)
            continue;
        if (!wrote)
            writer_comment(writer, "Short rows would leave the tiles of a product partly empty.");
        write_join(writer, summary, first);
        wrote = true;
    }
    return wrote;
}
