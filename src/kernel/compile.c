#include "kernel/compile.h"

#include "analysis/window.h"
#include "base/bug.h"
#include "base/clock.h"
#include "dialects/dialects.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "plan/prepare.h"
#include "plan/windows.h"

Compiler *compiler_create(Arena *arena, const Target *target, Diagnostics *diagnostics)
{
    Compiler *compiler = NEW(arena, Compiler);
    *compiler = (Compiler){.arena = arena,
                           .diagnostics = diagnostics,
                           .target = target,
                           .pipeline = {.target = target, .diagnostics = diagnostics},
                           .printed.arena = arena};
    return compiler;
}

void compiler_release(Compiler *compiler)
{
    EACH (jit, compiler->loaded)
        jit_destroy(jit);
    compiler->loaded.count = 0;
}

/* Returns the time, for step_end. */
static double step_begin(Compiler *compiler, const char *name)
{
    compiler->activity = name;
    return clock_seconds();
}

/* Returns how long the step took. */
static double step_end(Compiler *compiler, double start)
{
    double seconds = clock_seconds() - start;
    VEC_PUSH(compiler->arena, compiler->pipeline.times, (PassTime){compiler->activity, seconds});
    compiler->activity = NULL;
    return seconds;
}

/* What a task on a budget is given, and where it leaves its result. */
typedef struct {
    Compiler *compiler;
    const Source *source;
    const Bounds *bounds;
    Variant *variant;
    Stage stage;
    Assumptions assumptions;
    const Algorithm *algorithm;
} Task;

static void run_task(Task *task, WorkBudget *budget, const char *doing, void (*work)(void *context))
{
    budget_run(budget, doing, work, task, task->compiler->diagnostics);
    task->compiler->activity = NULL;
    task->compiler->pipeline.running = NULL;
}

static void read_algorithm(void *context)
{
    Task *task = context;
    Compiler *compiler = task->compiler;
    double start = step_begin(compiler, "algorithm");
    Algorithm *read =
        algorithm_read(compiler->arena, task->source, &compiler->defines, compiler->diagnostics);
    step_end(compiler, start);
    if (!read)
        return;
    EACH (array, read->arrays)
        if (compiler->windowed && array->kind == ARRAY_INOUT) {
            diagnostic_help(diagnostic_error(compiler->diagnostics, array->span,
                                             "%s is an inout, so the kernel cannot run in chunks",
                                             array->name),
                            "make it an input, and its next value an output");
            return;
        }
    if (compiler->windowed)
        algorithm_add_windows(read);

    start = step_begin(compiler, "bounds");
    task->bounds = bounds_analyse(compiler->arena, read, compiler->diagnostics);
    step_end(compiler, start);
}

const Bounds *compiler_read(Compiler *compiler, const Source *algorithm)
{
    Task task = {compiler, algorithm};
    run_task(&task, &(WorkBudget){0}, "reading the algorithm", read_algorithm);
    return task.bounds;
}

static void specialise(void *context)
{
    Task *task = context;
    double start = step_begin(task->compiler, "specialise");
    const Expr *assumed = assumptions_condition(task->bounds->algorithm, task->assumptions);
    task->bounds = bounds_specialise(task->compiler->arena, task->bounds, assumed, true);
    step_end(task->compiler, start);
}

const Bounds *compiler_specialise(Compiler *compiler, const Bounds *bounds, Assumptions assumptions)
{
    Task task = {compiler, .bounds = bounds_original(bounds), .assumptions = assumptions};
    int reported = compiler->diagnostics->list.count;
    run_task(&task, &(WorkBudget){0}, "specialising", specialise);
    compiler->diagnostics->list.count = reported;
    return task.bounds;
}

static const Bounds *with_required_values(Compiler *compiler, const Bounds *bounds)
{
    EACH (requirement, bounds->algorithm->requirements)
        if (!bounds->original && condition_specialises(bounds->algorithm, requirement.condition))
            return compiler_specialise(compiler, bounds, (Assumptions){0});
    return bounds;
}

/* Choosing tries many scripts, and each leaves index forms in the bounds. So it has bounds of its
 * own, which go when it is done. */
static const Source *choose(Compiler *compiler, const Bounds *bounds, Hints hints, bool layouts)
{
    bounds = with_required_values(compiler, bounds);
    double start = step_begin(compiler, "auto");
    Arena *scratch = arena_create();
    Bounds *own = bounds_analyse(scratch, bounds->algorithm, &(Diagnostics){.arena = scratch});
    ASSERT(own);
    own->runs = bounds->runs;
    own->original = bounds->original;
    own->assumed = bounds->assumed;
    const Source *script =
        layouts ? auto_layouts(scratch, own, compiler->target, hints, compiler->exact)
                : auto_schedule(scratch, own, compiler->target, hints, compiler->exact,
                                compiler->variation);
    script = source_from_text(compiler->arena, "auto", script->text, script->length);
    arena_destroy(scratch);
    step_end(compiler, start);
    return script;
}

const Source *compiler_choose(Compiler *compiler, const Bounds *bounds, Hints hints)
{
    return choose(compiler, bounds, hints, false);
}

static Variant *variant_create(Compiler *compiler, const Bounds *bounds, const Source *source)
{
    Variant *variant = NEW(compiler->arena, Variant);
    variant->name = source ? source->path : "plain";
    variant->source = source;
    variant->bounds = bounds;
    return variant;
}

static void run_script(void *context)
{
    Compiler *compiler = ((Task *)context)->compiler;
    Variant *variant = ((Task *)context)->variant;
    ScriptOptions options = {variant->source, &compiler->defines, compiler->exact};
    double start = step_begin(compiler, "schedule");
    variant->schedule = script_run(compiler->arena, variant->bounds, compiler->target, options,
                                   &variant->report, compiler->diagnostics);
    variant->seconds += step_end(compiler, start);
    text_add(&compiler->printed, variant->report.printed);
}

static Variant *schedule_as_it_is(Compiler *compiler, const Bounds *bounds, const Source *script)
{
    Variant *variant = variant_create(compiler, bounds, script);
    run_task(&(Task){compiler, .variant = variant}, &variant->budget, "scheduling", run_script);
    if (variant->schedule && bounds->algorithm->windowed &&
        !schedule_suits_windows(variant->schedule, compiler->diagnostics))
        return NULL;
    return variant->schedule ? variant : NULL;
}

/* A script may name a read that a known value has removed, and is then run on the original. */
Variant *compiler_schedule(Compiler *compiler, const Bounds *bounds, const Source *script)
{
    const Bounds *special = with_required_values(compiler, bounds);
    int before = compiler->diagnostics->list.count;
    Text printed = compiler->printed;
    Variant *variant = schedule_as_it_is(compiler, special, script);
    if (variant || special == bounds)
        return variant;
    compiler->diagnostics->list.count = before;
    compiler->printed = (Text){.arena = compiler->arena};
    text_append(&compiler->printed, text_string(&printed), printed.length);
    return schedule_as_it_is(compiler, bounds, script);
}

const Bounds *compiler_settle(Compiler *compiler, const Bounds *bounds, const Source *script,
                              Hints hints)
{
    const Source *layouts = script ? NULL : choose(compiler, bounds, hints, true);
    const Variant *variant = compiler_schedule(compiler, bounds, script ? script : layouts);
    return variant ? bounds_settle(compiler->arena, bounds, variant->schedule, layouts) : NULL;
}

static void analyse(void *context)
{
    Task *task = context;
    task->bounds =
        bounds_analyse(task->compiler->arena, task->algorithm, task->compiler->diagnostics);
}

const Bounds *compiler_analyse_preparer(Compiler *compiler, const Algorithm *algorithm,
                                        const Preparation *preparation)
{
    Task task = {compiler, .algorithm = preparer_create(algorithm, preparation)};
    run_task(&task, &(WorkBudget){0}, "preparing", analyse);
    return task.bounds;
}

Variant *compiler_schedule_preparer(Compiler *compiler, const Algorithm *algorithm,
                                    const Preparation *preparation, Hints hints)
{
    const Bounds *bounds = compiler_analyse_preparer(compiler, algorithm, preparation);
    if (!bounds)
        return NULL;
    Compiler apart = *compiler;
    apart.exact = true;
    apart.defines = (Defines){0};
    Variant *variant = compiler_schedule(&apart, bounds, compiler_choose(&apart, bounds, hints));
    compiler->pipeline.times = apart.pipeline.times;
    return variant;
}

const Bounds *variant_interface(Arena *arena, const Variant *variant, const Bounds *bounds)
{
    return bounds_of_call(arena, bounds, variant->schedule ? variant->schedule->preparation : NULL);
}

Variant *variant_specialise(Compiler *compiler, Variant *variant, Assumptions assumptions)
{
    double start = clock_seconds();
    const Bounds *bounds = compiler_specialise(compiler, variant->bounds, assumptions);
    if (!bounds->original || !assumptions.count)
        return variant;
    Compiler quiet = *compiler;
    quiet.diagnostics = &(Diagnostics){.arena = compiler->arena};
    quiet.printed = (Text){.arena = compiler->arena};
    quiet.defines = (Defines){0};
    EACH (knob, variant->report.knobs)
        VEC_PUSH(compiler->arena, quiet.defines, (Define){knob.name, knob.value});
    Variant *special = schedule_as_it_is(&quiet, bounds, variant->source);
    compiler->pipeline.times = quiet.pipeline.times;
    if (!special)
        return variant;
    special->name = variant->name;
    special->seconds = clock_seconds() - start;
    return special;
}

void variant_add_special_case(Compiler *compiler, Variant *variant, const Variant *special)
{
    if (!special->bounds->original || special == variant)
        return;
    Schedule *both = COPY_ARRAY(compiler->arena, Schedule, variant->schedule, 1);
    both->versions.count = both->versions.capacity = 0;
    const Expr *assumed = special->bounds->assumed;
    schedule_add_versions(compiler->arena, both, special->schedule, assumed);
    schedule_add_versions(compiler->arena, both, variant->schedule,
                          expr_unary(variant->bounds->algorithm->pool, OPERATION_NOT, assumed));
    variant->schedule = both;
}

static bool takes_arguments(Compiler *compiler, const Kernel *kernel, const Algorithm *algorithm,
                            const Source *text)
{
    const Values *taken = &kernel->body->arguments;
    bool fits = taken->count == algorithm->arguments.count;
    Text wanted = {.arena = compiler->arena};
    EACH (argument, algorithm->arguments) {
        const Type *type = argument.array ? type_pointer(kernel->context, argument.array->type)
                                          : type_scalar(kernel->context, argument.variable->type);
        fits = fits && taken->items[argument_at]->type == type;
        text_format(&wanted, "%s%%%s: %s", argument_at ? ", " : "",
                    argument.array ? argument.array->name : argument.variable->name,
                    type_text(compiler->arena, type));
    }
    if (!fits)
        diagnostic_help(diagnostic_error(compiler->diagnostics, (Span){0},
                                         "the kernel in %s does not take the arguments of %s",
                                         text->path, algorithm->source->path),
                        "give it (%s)", text_string(&wanted));
    return fits;
}

Variant *compiler_read_ir(Compiler *compiler, const Bounds *bounds, const Source *text)
{
    const Kernel *kernel =
        kernel_read(dialects_context(compiler->arena), text, compiler->diagnostics);
    if (!kernel || !takes_arguments(compiler, kernel, bounds->algorithm, text))
        return NULL;
    Variant *variant = variant_create(compiler, bounds, text);
    variant->stages[STAGE_TILE] = kernel;
    return variant;
}

bool compiler_check_defines(Compiler *compiler, const Source *algorithm)
{
    bool sound = true;
    EACH (define, compiler->defines) {
        if (define.used)
            continue;
        sound = false;
        diagnostic_help(diagnostic_error(compiler->diagnostics, (Span){0},
                                         "-D %s names no const of %s, and no param of a schedule",
                                         define.name, algorithm->path),
                        "if it is a size or a param of the algorithm, leave out the -D: %s=%s",
                        define.name, define.value);
    }
    return sound;
}

static const Kernel *make_tile_stage(Compiler *compiler, Variant *variant)
{
    enum { MAX_TILE_OPS = 400000 };
    double start = step_begin(compiler, "tile");
    const Kernel *kernel = lower_to_tile(dialects_context(compiler->arena), variant->schedule);
    variant->seconds += step_end(compiler, start);
    if (!kernel_check_size(kernel, MAX_TILE_OPS, 0, compiler->diagnostics))
        return NULL;
    variant->budget.spent -= WORK_PER_REGION * region_count_nested(kernel->body);
    if (compiler->pipeline.verifies && !kernel_verify(kernel, compiler->diagnostics)) {
        diagnostic_error(compiler->diagnostics, (Span){0},
                         "the tile stage is ill-formed, which is a bug in the compiler");
        return NULL;
    }
    return kernel;
}

static const Kernel *make_stage(Compiler *compiler, Variant *variant, Stage stage)
{
    if (variant->stages[stage])
        return variant->stages[stage];
    if (stage == STAGE_TILE)
        return variant->stages[stage] = make_tile_stage(compiler, variant);

    const Kernel *before = make_stage(compiler, variant, stage - 1);
    double start = clock_seconds();
    variant->stages[stage] = pipeline_run(&compiler->pipeline, before, stage - 1, stage);
    variant->seconds += clock_seconds() - start;
    return variant->stages[stage];
}

static void lower_variant(void *context)
{
    Task *task = context;
    make_stage(task->compiler, task->variant, task->stage);
}

const Kernel *variant_stage(Compiler *compiler, Variant *variant, Stage stage)
{
    run_task(&(Task){compiler, .variant = variant, .stage = stage}, &variant->budget, "lowering",
             lower_variant);
    return variant->stages[stage];
}

const Code *variant_code(Compiler *compiler, Variant *variant, CodeFormat format)
{
    const Kernel *kernel = variant_stage(compiler, variant, stage_last(compiler->target));
    if (!kernel)
        return NULL;
    double start = step_begin(compiler, "llvm");
    const Code *code =
        backend_compile(compiler->arena, kernel, compiler->target, format, compiler->diagnostics);
    variant->seconds += step_end(compiler, start);
    return code;
}

Sources variant_sources(Arena *arena, const Bounds *bounds, const Variant *variant)
{
    Sources sources = {0};
    VEC_PUSH(arena, sources, bounds->algorithm->source);
    EACH (source, bounds->algorithm->imports)
        VEC_PUSH(arena, sources, source);
    for (int i = 0; variant && i < variant->report.sources.count; i++)
        VEC_PUSH(arena, sources, variant->report.sources.items[i]);
    return sources;
}

bool compiler_can_run(Compiler *compiler)
{
    if (target_runs_here(compiler->target))
        return true;
    diagnostic_help(diagnostic_error(compiler->diagnostics, (Span){0},
                                     "this machine cannot run code for %s", compiler->target->name),
                    "use --target host, or `tegel compile` to build for another machine");
    return false;
}

TegelEntry *compiler_load(Compiler *compiler, const Code *object)
{
    double start = step_begin(compiler, "load");
    Jit *jit = jit_load(object, compiler->diagnostics);
    step_end(compiler, start);
    if (!jit)
        return NULL;
    VEC_PUSH(compiler->arena, compiler->loaded, jit);
    return jit_entry(jit);
}

TegelEntry *variant_entry(Compiler *compiler, Variant *variant)
{
    if (variant->entry || !compiler_can_run(compiler))
        return variant->entry;
    const Code *object = variant_code(compiler, variant, CODE_LOADABLE);
    double start = clock_seconds();
    variant->entry = object ? compiler_load(compiler, object) : NULL;
    variant->seconds += clock_seconds() - start;
    return variant->entry;
}
