/* A team on a GPU. The compiler gives any definition a grid and spreads it over threads, so this
 * writes only what that would miss: fusion, threads along long reductions, and shared memory. */
#include "auto/paragraph.h"

#include <inttypes.h>

enum { BLOCK_THREADS = 256, THREAD_VECTOR = 4, PRODUCT_SIDE = 128, TRANSPOSE_SIDE = 64 };

static const char *axis_name(const Recipe *recipe, int axis)
{
    return recipe->axes.items[axis].variable->name;
}

static void write_reduction(Paragraph *paragraph, const Recipe *recipe)
{
    int lanes = recipe->tiling.lanes;
    int64_t steps = int_round_to_power((int64_t)recipe->axes.items[lanes].extent);
    int64_t threads = int_min(int_max(steps / THREAD_VECTOR, 32), BLOCK_THREADS);
    int64_t vector = int_min(steps / threads, THREAD_VECTOR);
    const char *count = knob(paragraph, KNOB_BLOCK, "threads", threads);
    const char *name = axis_name(recipe, lanes);
    if (vector > 1)
        SAY(paragraph, "vectorize %s [%s = %" PRId64 " * %s] threads [%s = %s] vector %" PRId64,
            recipe->name, name, vector, count, name, count, vector);
    else
        SAY(paragraph, "vectorize %s [%s = %s] threads [%s = %s]", recipe->name, name, count, name,
            count);
}

/* A block for each square of the tiling's rows and lanes. Returns the innermost loop. */
static const char *write_squares(Paragraph *paragraph, const Recipe *recipe, int64_t most)
{
    const Member *member = recipe->store.member;
    Text handles = {.arena = paragraph->arena}, sizes = handles;
    const char *loop = NULL;
    for (int at = 0; at < recipe->pure_count; at++) {
        const char *name = axis_name(recipe, at);
        int64_t side = int_round_to_power((int64_t)recipe->axes.items[at].extent);
        bool wide = at == recipe->tiling.rows || at == recipe->tiling.lanes;
        loop = handle(paragraph, member, name);
        text_format(&handles, "%s%s", at ? ", " : "", loop);
        add_size(&sizes, name,
                 wide ? knob(paragraph, KNOB_BLOCK, name, int_min(int_max(side, LONG_EXTENT), most))
                      : "1");
    }
    SAY(paragraph, "%s = tile %s [%s]", text_string(&handles), recipe->name, text_string(&sizes));
    SAY(paragraph, "parallel %s", text_string(&handles));
    return loop;
}

/* Copies what the loop reads into shared memory. */
static void write_staging(Paragraph *paragraph, const Recipe *recipe, const Access *read,
                          const char *loop)
{
    const char *names[MAX_RANK] = {0};
    const char *list = name_dimensions(paragraph->writer, recipe, read, names);
    const char *copy = writer_name(paragraph->writer, read->array->name, "near", false);
    SAY(paragraph, "%s[%s] = copy %s for %s", copy, list, read->array->name, recipe->name);
    SAY(paragraph, "fuse %s into %s", copy, loop);
    SAY(paragraph, "store %s in shared", copy);
}

static void write_product(Paragraph *paragraph, const Recipe *recipe)
{
    const Tiling *tiling = &recipe->tiling;
    const Access *left = product_operand(recipe, tiling->rows, tiling->lanes);
    const Access *right = product_operand(recipe, tiling->lanes, tiling->rows);
    bool halves = recipe->rounds && scalar_type_bytes(left->array->type) == 2;
    write_squares(paragraph, recipe, PRODUCT_SIDE);

    const char *steps =
        write_steps(paragraph, recipe, knob(paragraph, KNOB_BLOCK, "steps", halves ? 32 : 16));
    if (left->array != right->array) {
        write_staging(paragraph, recipe, left, steps);
        write_staging(paragraph, recipe, right, steps);
    }
    const char *spread = arena_format(
        paragraph->arena, "vectorize %s threads [%s = 16, %s = 16] vector %d", recipe->name,
        axis_name(recipe, tiling->rows), axis_name(recipe, tiling->lanes),
        recipe->axes.items[tiling->lanes].extent > 32 ? THREAD_VECTOR : 1);
    if (halves)
        SAY(paragraph, "alternatives { tensorize %s } or { %s }", recipe->name, spread);
    else
        SAY(paragraph, "%s", spread);
    if (left->array != right->array)
        SAY(paragraph, "pipeline %s depth 3", steps);
}

static void write_transpose(Paragraph *paragraph, const Recipe *recipe)
{
    const char *loop = write_squares(paragraph, recipe, TRANSPOSE_SIDE);
    for (int at = 0; at < recipe->reads.count; at++)
        if (recipe->reads.items[at].member != recipe->store.member &&
            access_stride(&recipe->reads.items[at], recipe->tiling.rows) == 1) {
            write_staging(paragraph, recipe, &recipe->reads.items[at], loop);
            return;
        }
}

void write_gpu_team(Paragraph *paragraph)
{
    const Team *team = paragraph->team;
    if (team->split || team->members.count) {
        Tasks tasks = write_tasks(paragraph);
        SAY(paragraph, "parallel %s", tasks.all);
        write_fusion(paragraph, DEPTH_TASK, NULL, tasks.inner);
    }
    write_layouts(paragraph);
    bool alone = !team->split && !team->members.count;
    EACH (member, paragraph->all)
        EACH (recipe, member->recipes) {
            if (recipe->tiling.pattern == PATTERN_REDUCTION)
                write_reduction(paragraph, recipe);
            else if (recipe->tiling.pattern == PATTERN_PRODUCT && alone)
                write_product(paragraph, recipe);
            else if (recipe->tiling.pattern == PATTERN_TRANSPOSE && alone)
                write_transpose(paragraph, recipe);
        }
}
