#include "lower/pipeline.h"

#include "base/clock.h"
#include "dialects/tile/tile.h"
#include "ir/rewrite.h"
#include "ir/verify.h"

#include <string.h>

static Kernel *pass_canonicalize(const Kernel *kernel, const Target *target)
{
    (void)target;
    return kernel_canonicalize(kernel);
}

static Kernel *pass_cse(const Kernel *kernel, const Target *target)
{
    (void)target;
    return kernel_share(kernel);
}

#define CANONICALIZE(stage) \
    {"canonicalize", stage, pass_canonicalize, "Folds ops, and puts each in its simplest form"}

/* Before unrolling has copied a recurrence's store, and after it has brought its reads to light. */
#define CARRY \
    {"carry", STAGE_LOOP, pass_carry, "Keeps what a recurrence reads back in registers", ON_CPUS}

/* Every pass folds and shares as it builds, so lowering needs `canonicalize` only where a pass has
 * brought constants to light, and `cse` not at all. */
/* clang-format off */
static const Pass passes[] = {
    {"cse",        STAGE_TILE,  pass_cse,        "Shares equal pure ops, and drops unused ones"},
    {"unwrap",     STAGE_LOOP,  pass_unwrap,     "Gives a loop a version for modest sizes and params, whose subscripts cannot wrap", ON_CPUS},
    {"period",     STAGE_LOOP,  pass_period,     "Cuts a loop where the quotient of its position by something long changes", ON_CPUS},
    {"separate",   STAGE_LOOP,  pass_separate,   "Cuts loops into an interior with no tests, and the rest"},
    {"strip",      STAGE_LOOP,  pass_strip,      "Takes a branch that comes round rarely out of its loop"},
    CARRY,
    {"unroll",     STAGE_LOOP,  pass_unroll,     "Unrolls the loops that ask for it"},
    CANONICALIZE(STAGE_LOOP),
    CARRY,
    {"promote",    STAGE_LOOP,  pass_promote,    "Hands stored tiles straight to their loads"},
    {"subtotal",   STAGE_LOOP,  pass_subtotal,   "Adds up small integers in strips, so that their subtotals can be narrow", ON_CPUS},
    {"demote",     STAGE_LOOP,  pass_demote,     "Computes, carries and stores integers in as few bits as their ranges need", ON_CPUS},
    {"roll",       STAGE_LOOP,  pass_roll,       "Takes a tile that may lack rows a row at a time", ON_CPUS},
    {"leave",      STAGE_LOOP,  pass_leave,      "Ends a loop once nothing more can change", ON_CPUS},
    {"branch",     STAGE_LOOP,  pass_branch,     "Branches round costly work that no element wants", ON_CPUS},
    {"place",      STAGE_LOOP,  pass_place,      "Gives each buffer its memory, on the stack or in scratch", ON_CPUS},
    {"grids",      STAGE_LOOP,  pass_grids,      "On a GPU, leaves one level of parallel loops", ON_GPUS},
    {"layouts",    STAGE_LOOP,  pass_layouts,    "On a GPU, says which thread holds each element of a tile", ON_GPUS},
    {"distribute", STAGE_TINY,  pass_distribute, "On a GPU, turns each grid into a launch of one thread's code", ON_GPUS},
    {"split",      STAGE_TINY,  pass_split,      "Cuts tiles into vectors, and turns buffers into pointers"},
    CANONICALIZE(STAGE_TINY),
    {"signs",      STAGE_ARITH, pass_signs,      "Gives dot products of bytes the signs that the machine takes", ON_CPUS},
    {"idioms",     STAGE_ARITH, pass_idioms,     "Finds averages, high products and saturating sums"},
    {"widen",      STAGE_ARITH, pass_widen,      "Widens bytes without moving them, as even and odd lanes", ON_CPUS},
    {"factor",     STAGE_ARITH, pass_factor,     "Adds up once what several integer sums take in the same proportions"},
    {"narrow",     STAGE_ARITH, pass_narrow,     "Computes vectors of indices in 32 bits, beside a scalar"},
    {"shorten",    STAGE_ARITH, pass_shorten,    "On a GPU, computes scalar indices in 32 bits where they fit", ON_GPUS},
    {"adjoin",     STAGE_ARITH, pass_adjoin,     "Turns gathers of neighbouring elements into short loads and a transpose", ON_CPUS},
    {"reciprocal", STAGE_ARITH, pass_reciprocal, "Divides vectors by a constant in three products, with the same bits, where the divider is busiest", ON_CPUS},
    {"expand",     STAGE_ARITH, pass_expand,     "Writes the language's arithmetic in the machine's"},
    {"permute",    STAGE_ARITH, pass_permute,    "Widens or narrows lanes by the permute that shuffles them", ON_CPUS},
    {"hasten",     STAGE_ARITH, pass_hasten,     "Takes ops as soon as they can run, where fewer vectors are then live", ON_CPUS},
};
/* clang-format on */

static const char *const stage_names[STAGE_COUNT] = {"tile", "loop", "tiny", "arith", "gpu"};

const char *stage_name(Stage stage)
{
    return stage_names[stage];
}

bool stage_parse(const char *name, Stage *stage)
{
    for (int i = 0; i < STAGE_COUNT; i++) {
        if (strcmp(name, stage_names[i]) == 0) {
            *stage = (Stage)i;
            return true;
        }
    }
    return false;
}

const Pass *pass_table(int *count)
{
    *count = COUNT_OF(passes);
    return passes;
}

const Pass *pass_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(passes); i++)
        if (strcmp(name, passes[i].name) == 0)
            return &passes[i];
    return NULL;
}

/* The first op that needs its buffer to stay a `tile.alloc` in a GPU's shared memory, or NULL. */
static const Op *find_shared_user(const Region *region)
{
    EACH (op, region->ops) {
        bool takes_any =
            op->def == TILE(prefetch) || op->def == TILE(address) || tile_access(op, &(Access){0});
        for (int i = 0; !takes_any && i < op->operand_count; i++)
            if (value_op(op->operands[i], TILE(alloc)))
                return op;
        for (int i = 0; i < op->def->regions; i++) {
            const Op *inner = find_shared_user(op->regions[i]);
            if (inner)
                return inner;
        }
    }
    return NULL;
}

const Kernel *pipeline_run_pass(Pipeline *pipeline, const Pass *pass, const Kernel *kernel)
{
    bool places = pass->run == pass_place || pass->run == pass_split;
    const Op *user = places ? find_shared_user(kernel->body) : NULL;
    if (user) {
        diagnostic_help(diagnostic_error(pipeline->diagnostics, user->span,
                                         "%s needs a GPU's shared memory", user->def->name),
                        "lower it for a GPU, as with --target sim");
        return NULL;
    }
    double start = clock_seconds();
    pipeline->running = pass;
    const Kernel *next = pass->run(kernel, pipeline->target);
    pipeline->running = NULL;
    VEC_PUSH(context_lasting_arena(kernel->context), pipeline->times,
             (PassTime){pass->name, clock_seconds() - start});

    if (pipeline->verifies && !kernel_verify(next, pipeline->diagnostics)) {
        diagnostic_error(pipeline->diagnostics, (Span){0},
                         "the pass `%s` made ill-formed IR, which is a bug in the compiler",
                         pass->name);
        return NULL;
    }
    return next;
}

/* Each pass works in an arena of its own, which goes as soon as another has replaced its kernel. */
const Kernel *pipeline_run(Pipeline *pipeline, const Kernel *kernel, Stage from, Stage to)
{
    if (!kernel)
        return NULL;
    Machines others = pipeline->target->gpu ? ON_CPUS : ON_GPUS;
    Context *context = kernel->context;
    Kernel current = *kernel;
    Arena *holder = NULL;
    for (int i = 0; kernel && i < COUNT_OF(passes); i++) {
        if (passes[i].stage <= from || passes[i].stage > to || passes[i].machines == others ||
            &passes[i] == pipeline->skipped)
            continue;
        Arena *arena = arena_create();
        current.context = context_in(context, arena);
        kernel = pipeline_run_pass(pipeline, &passes[i], &current);
        if (kernel && kernel != &current) {
            current = *kernel;
            arena_destroy(holder);
            holder = arena;
        } else {
            arena_destroy(arena);
        }
    }
    current.context = context;
    arena_absorb(context_arena(context), holder);
    return kernel ? COPY_ARRAY(context_arena(context), Kernel, &current, 1) : NULL;
}
