/* The table of transforms, and what to tell people who ask for another system's. */
#include "script/transform.h"

#include <string.h>

static const Transform *const transforms[] = {
#define TRANSFORM(name) &transform_##name,
#include "script/transforms.def"
#undef TRANSFORM
};

const Transform *transform_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(transforms); i++)
        if (strcmp(transforms[i]->help.name, name) == 0)
            return transforms[i];
    return NULL;
}

const Transform *transform_at(int index)
{
    return index >= 0 && index < COUNT_OF(transforms) ? transforms[index] : NULL;
}

const TransformHelp *transform_help_at(int index)
{
    return transform_at(index) ? &transforms[index]->help : NULL;
}

const TransformHelp *transform_help(const char *name)
{
    const Transform *transform = transform_find(name);
    return transform ? &transform->help : NULL;
}

/* Names from Halide, TVM and MLIR's transform dialect, each between spaces. */
static const struct {
    const char *names, *advice;
} habits[] = {
    {" compute_at fuse_into_containing_op fuse_into ",
     "make the reader's loop, then fuse the producer: %y = tile out [y = 8]; fuse f into %y"},
    {" compute_root store_root ",
     "every array starts at the root; to keep values between iterations: slide f along %y"},
    {" compute_inline ", "write: inline f"},
    {" compute_with fuse_sibling ",
     "tile both arrays, then join their loops: %a = tile f [y = 8]; %b = tile g [y = 8]; "
     "merge %a, %b"},
    {" store_at fold_storage hoist_storage ring_buffer ",
     "storage follows `fuse`; for a sliding window: fuse f into %y; slide f along %y"},
    {" store_in set_scope ", "write: store f in stack (or heap, or registers)"},
    {" split strip_mine tile_using_for ",
     "`tile` makes the outer loop, and the inner one is what remains: %x = tile f [x = 8]"},
    {" tile_using_forall parallelize parallelise ",
     "make the loop, then mark it: %y = tile f [y = 8]; parallel %y"},
    {" reorder permute ",
     "`tile` makes loops in the order listed: tile f [x = 1, y = 1]; to swap loops that exist: "
     "interchange %x, %y"},
    {" reorder_storage align_storage transform_layout ",
     "give the order in memory, outermost first: pack f [x, y]"},
    {" rfactor atomic tile_reduction_using_for tile_reduction_using_forall ",
     "give each iteration a partial result: %k = tile f [k = 1024]; split_reduction %k; "
     "parallel %k"},
    {" cache_read cache_write promote ", "stage an array through a copy: b[y, x] = copy f for g"},
    {" clone_in ", "write: f2 = clone f for g"},
    {" specialize specialise ", "branch on sizes or params: if W < 16 { ... } else { ... }"},
    {" bound bound_extent align_bounds ",
     "declare a constant shape in the algorithm, or state a fact there: require C == 3"},
    {" update ", "name an update by its number: tile f:1 [x = 8]"},
    {" gpu_tile gpu_blocks gpu_threads gpu_lanes bind map_forall_to_blocks "
     "map_nested_forall_to_threads ",
     "on a GPU, `parallel` makes the blocks and `vectorize f threads [x = 32]` the threads"},
    {" async ", "arrays run one after another; to run two in one pool of tasks, `merge` their "
                "loops and make that `parallel`"},
    {" peel pad partition ", "a last tile is simply smaller, so there is no tail to arrange"},
    {" vectorize_children_and_apply_patterns ", "name the arrays: vectorize f, g [x = 16]"},
    {" print_loop_nest ", "write: print"},
    {" named_sequence include ",
     "define it with `sequence name(f) { ... }`, and call it with `name(out)`"},
    {" foreach ", "write: for f in %all { ... }"},
    {" apply_patterns apply_cse canonicalize bufferize one_shot_bufferize ",
     "leave it out: the compiler cleans up and places buffers by itself"},
};

const char *transform_habit(const char *name)
{
    size_t length = strlen(name);
    if (!length || strchr(name, ' '))
        return NULL;
    for (int i = 0; i < COUNT_OF(habits); i++)
        for (const char *at = habits[i].names; (at = strstr(at, name)); at++)
            if (at[-1] == ' ' && at[length] == ' ')
                return habits[i].advice;
    return NULL;
}
