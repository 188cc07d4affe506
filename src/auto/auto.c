/* Takes the steps of choices.h. Each adds a part to the script, which is then run on the real loop
 * tree. If a line is refused, the choice behind it is vetoed and that part is written again; so
 * the choices may rest on estimates, and the result is legal all the same. Where the estimates are
 * doubtful, the runners-up are written out too, and their lowered code decides. */
#include "auto/auto.h"

#include "auto/choices.h"
#include "base/budget.h"
#include "plan/prepare.h"
#include "script/script.h"

#include <string.h>

enum { MOST_TRIES = 24, INLINING_ROUNDS = 3, REGROUPING_ROUNDS = 4, WEIGHT_ROUNDS = 3, RIVALS = 2 };

typedef struct {
    Arena *arena;
    const Bounds *bounds;
    const Target *target;
    bool exact;
    Estimator estimator;
    Map vetoes;
    Writer writer;            /* what has been accepted, */
    const Schedule *schedule; /* and what it gives */
    const Dag *surveyed;      /* for the latest part */
    Hints given;
    bool lays_out; /* what is held */
    int variation;
    const Map *passed_over;
    bool spent; /* a script has passed the limit on work */
} Chooser;

typedef bool Part(Writer *writer, const Dag *dag);

static const Source *writer_source(const Writer *writer)
{
    return source_from_text(writer->arena, "auto", text_string(&writer->text), writer->text.length);
}

typedef struct {
    const Chooser *chooser;
    ScriptOptions options;
    Diagnostics *diagnostics;
    const Schedule *schedule;
} Attempt;

static void attempt_run(void *context)
{
    Attempt *attempt = context;
    const Chooser *chooser = attempt->chooser;
    attempt->schedule = script_run(chooser->arena, chooser->bounds, chooser->target,
                                   attempt->options, NULL, attempt->diagnostics);
}

/* NULL if the script is refused, with `offset` at the place to blame. Once one has been too much
 * work, so would every longer one be. */
static const Schedule *try_script(Chooser *chooser, const Writer *writer, uint32_t *offset)
{
    Diagnostics diagnostics = {.arena = chooser->arena};
    ScriptOptions options = {writer_source(writer), .exact = chooser->exact, .unhoisted = true};
    Attempt attempt = {chooser, options, &diagnostics};
    chooser->spent = chooser->spent ||
                     !budget_run(&(WorkBudget){0}, "choosing", attempt_run, &attempt, &diagnostics);
    EACH (diagnostic, diagnostics.list)
        if (diagnostic->remarks.items[0].span.source == options.source)
            *offset = diagnostic->remarks.items[0].span.start;
    return attempt.schedule;
}

/* A writer that carries on from the accepted one, which it leaves as it is. */
static Writer writer_after(const Chooser *chooser)
{
    const Writer *accepted = &chooser->writer;
    Writer writer = writer_create(chooser->arena, accepted->algorithm, accepted->vetoes);
    text_add(&writer.text, text_string(&accepted->text));
    EACH (line, accepted->lines)
        VEC_PUSH(chooser->arena, writer.lines, line);
    EACH (name, accepted->made) {
        VEC_PUSH(chooser->arena, writer.made, name);
        map_put_name(&writer.names, name, name);
    }
    return writer;
}

/* The arrays as the script has left them, with their tilings. */
static const Dag *survey(Chooser *chooser)
{
    Dag *dag = dag_create(&chooser->estimator, chooser->schedule, chooser->exact, &chooser->vetoes);
    dag->estimator = &chooser->estimator;
    dag->given = chooser->given;
    dag->variation = chooser->variation;
    dag->passed_over = chooser->passed_over;
    EACH (func, dag->funcs)
        func->is_unsettled = chooser->lays_out && !func->summaries.count &&
                             func->array->pad == PAD_NONE &&
                             array_fixed_source(dag->bounds->algorithm, func->array);
    (dag->target->gpu ? choose_gpu_tilings : choose_tilings)(dag);
    choose_online(dag);
    return dag;
}

/* Tilings that were chosen for a loop of `online` would not suit the plain passes. */
static void drop_unused_passes(Chooser *chooser)
{
    const Dag *dag = survey(chooser);
    if (!dag->patterns.count)
        return;
    choose_clusters(dag, &chooser->vetoes);
    veto_scattered(dag, &chooser->vetoes);
}

/* Returns whether the script grew. */
static bool add_part(Chooser *chooser, Part *part)
{
    const Dag *dag = chooser->surveyed = survey(chooser);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        Writer writer = writer_after(chooser);
        if (!part(&writer, dag) || !writer.lines.count ||
            VEC_LAST(writer.lines).end <= chooser->writer.text.length)
            return false;
        uint32_t offset = UINT32_MAX;
        const Schedule *schedule = try_script(chooser, &writer, &offset);
        if (schedule) {
            chooser->writer = writer;
            chooser->schedule = schedule;
            return true;
        }
        int at = chooser->writer.lines.count;
        while (at < writer.lines.count - 1 && writer.lines.items[at].end <= offset)
            at++;
        map_put_name(&chooser->vetoes, writer.lines.items[at].key, chooser);
    }
    return false;
}

static bool write_loops(Writer *writer, const Dag *dag)
{
    Clusters clusters = (dag->target->gpu ? choose_launches : choose_clusters)(dag, writer->vetoes);
    write_clusters(writer, dag, clusters);
    write_idle_copies(writer, dag);
    double cycles = 0;
    EACH (cluster, clusters)
        cycles += cluster->cycles;
    if (dag->variation && cycles)
        writer_comment(writer, "Variation %d, which the model puts at %.3g cycles.", dag->variation,
                       cycles);
    return true;
}

static void add_rounds(Chooser *chooser, Part *part, int most)
{
    while (most && add_part(chooser, part))
        most--;
}

static void add_inlining(Chooser *chooser)
{
    add_rounds(chooser, write_inlining, INLINING_ROUNDS);
}

static void add_zips(Chooser *chooser)
{
    if (add_part(chooser, write_zips))
        add_inlining(chooser);
}

/* What a whole call would cost, were the zips and the loops chosen now. */
static double call_cycles(Chooser chooser)
{
    double total = 0;
    chooser.vetoes = (Map){.arena = chooser.arena};
    chooser.writer.vetoes = &chooser.vetoes;
    add_zips(&chooser);
    Clusters clusters = choose_clusters(survey(&chooser), &chooser.vetoes);
    EACH (cluster, clusters)
        total += cluster->cycles * cluster->root->runs;
    return total;
}

/* Takes more and more steps in a pass, for as long as that gains. Most counts of steps that people
 * ask for are multiples of these. */
static void add_unrolled_steps(Chooser *chooser, const Repeat *repeat)
{
    static const int counts[] = {2, 5, 10};
    static const double GAIN = 0.97;
    const Dag *dag = survey(chooser);
    if (!may_unroll_steps(dag, repeat, counts[0]))
        return;
    Chooser plain = *chooser;
    double least = call_cycles(plain);
    for (int i = 0; i < COUNT_OF(counts) && may_unroll_steps(dag, repeat, counts[i]); i++) {
        Chooser trial = plain;
        trial.vetoes = (Map){.arena = trial.arena};
        trial.writer = writer_after(&plain);
        trial.writer.vetoes = &trial.vetoes;
        write_unrolled_steps(&trial.writer, dag, repeat, counts[i]);
        trial.schedule = try_script(&trial, &trial.writer, &(uint32_t){0});
        if (!trial.schedule)
            return;
        for (int left = repeat->states.count; left && add_part(&trial, write_next_clones);)
            left--;
        add_inlining(&trial);
        double cycles = call_cycles(trial);
        if (cycles < GAIN * least) {
            least = cycles;
            *chooser = trial;
            chooser->writer.vetoes = &chooser->vetoes;
        } else if (i) {
            return;
        }
    }
}

static void write_heading(Chooser *chooser)
{
    Text sizes = {.arena = chooser->arena};
    EACH (hint, chooser->estimator.hints)
        if (hint.variable->kind == VARIABLE_SIZE)
            text_format(&sizes, " %s=%s", hint.variable->name,
                        scalar_format(chooser->arena, TYPE_INDEX, hint.value));
    writer_comment(&chooser->writer, "Chosen by `tegel auto` for %s%s%s. It is right at any size.",
                   chooser->target->name, sizes.length ? ", to suit" : "", text_string(&sizes));
}

static void chooser_begin(Chooser *chooser, Arena *arena, const Bounds *bounds,
                          const Target *target, Hints hints, bool exact)
{
    *chooser = (Chooser){
        arena,           bounds, target, exact, estimator_create(arena, bounds->algorithm, hints),
        {.arena = arena}};
    chooser->given = hints;
    chooser->passed_over = NEW(arena, Map);
    chooser->writer = writer_create(arena, bounds->algorithm, &chooser->vetoes);
}

/* Takes what has been written as it stands. False if it is refused. */
static bool accept_written(Chooser *chooser)
{
    chooser->schedule = try_script(chooser, &chooser->writer, &(uint32_t){0});
    return chooser->schedule;
}

static void rewrite_arrays(Chooser *chooser)
{
    add_part(chooser, write_extractions);
    add_rounds(chooser, write_weights, WEIGHT_ROUNDS);
    add_part(chooser, write_windows);
    add_rounds(chooser, write_regrouping, REGROUPING_ROUNDS);
    if (add_part(chooser, write_gathers))
        add_rounds(chooser, write_regrouping, REGROUPING_ROUNDS);
    add_inlining(chooser);
}

/* Products show only once the arrays are rewritten, but those lines belong to each class. */
const Source *auto_layouts(Arena *arena, const Bounds *bounds, const Target *target, Hints hints,
                           bool exact)
{
    Hints prepared = {0};
    EACH (hint, hints)
        if (map_get(&bounds->algorithm->preparation->variables, hint.variable))
            VEC_PUSH(arena, prepared, hint);
    Chooser chooser;
    chooser_begin(&chooser, arena, bounds, target, prepared, exact);
    chooser.schedule =
        script_run(arena, bounds, target, (ScriptOptions){0}, NULL, &(Diagnostics){.arena = arena});
    add_part(&chooser, write_decoding);
    const Source *decoding = writer_source(&chooser.writer);
    Writer layouts = writer_after(&chooser);
    if (target->gpu || !accept_written(&chooser))
        return decoding;
    chooser.bounds = bounds_settle(arena, bounds, chooser.schedule, NULL);
    chooser.lays_out = true;
    rewrite_arrays(&chooser);
    write_held_panels(&layouts, survey(&chooser));
    chooser.bounds = bounds;
    return try_script(&chooser, &layouts, &(uint32_t){0}) ? writer_source(&layouts) : decoding;
}

/* The script starts with what was held, which then counts as inputs. */
static bool begin_with_layouts(Chooser *chooser)
{
    const Preparation *preparation = chooser->bounds->algorithm->preparation;
    const Source *layouts = preparation->is_settled
                                ? preparation->layouts
                                : auto_layouts(chooser->arena, bounds_original(chooser->bounds),
                                               chooser->target, chooser->given, chooser->exact);
    text_format(&chooser->writer.text, "%s%s", layouts->length ? "\n" : "", layouts->text);
    if (!accept_written(chooser))
        return false;
    chooser->bounds = bounds_settle(chooser->arena, chooser->bounds, chooser->schedule, layouts);
    EACH (placement, chooser->schedule->versions.items[0]->placements)
        if (placement->group->arrays.items[0]->origin)
            VEC_PUSH(chooser->arena, chooser->writer.made, placement->group->arrays.items[0]->name);
    return true;
}

static void add_parts(Chooser *chooser)
{
    const Algorithm *algorithm = chooser->bounds->algorithm;
    rewrite_arrays(chooser);
    if (!chooser->target->gpu) {
        if (algorithm->states.count) {
            add_part(chooser, write_pivots);
            add_part(chooser, write_batches);
        }
        EACH (repeat, algorithm->repeats)
            add_unrolled_steps(chooser, repeat);
        add_zips(chooser);
        add_part(chooser, write_dense_joins);
        add_part(chooser, write_clones);
        if (add_part(chooser, write_copies))
            add_part(chooser, write_unpadding);
        add_part(chooser, write_product_joins);
        drop_unused_passes(chooser);
    }
    add_part(chooser, write_loops);
}

/* A whole script that carries on from `start`, and has none of these choices of lanes. */
static const Chooser *choose_without(const Chooser *start, const Map *passed_over)
{
    Chooser *chooser = COPY_ARRAY(start->arena, Chooser, start, 1);
    chooser->writer = writer_after(start);
    chooser->writer.vetoes = &chooser->vetoes;
    chooser->passed_over = passed_over;
    add_parts(chooser);
    return chooser;
}

/* Lowered code says nothing of the cache, so a rival must win by far, and not lose by far in the
 * model. */
static const Source *choose_among_rivals(const Chooser *start)
{
    static const double CLEAR_WIN = 0.6, CLEAR_LOSS = 2;
    Map passed_over = {.arena = start->arena};
    const Dag *first, *latest;
    const Chooser *chooser = choose_without(start, &passed_over);
    const Source *best = writer_source(&chooser->writer);
    double to_beat = 0;
    first = latest = chooser->surveyed;
    for (int left = !start->variation && deserves_rivals(first) ? RIVALS : 0; left; left--) {
        const Summary *costliest = find_costliest(latest);
        if (!costliest)
            break;
        map_put_name(&passed_over, lanes_key(start->arena, costliest, costliest->tiling.lanes),
                     costliest);
        chooser = choose_without(start, &passed_over);
        latest = chooser->surveyed;
        const Source *script = writer_source(&chooser->writer);
        if (dag_cycles(latest) > CLEAR_LOSS * dag_cycles(first) ||
            strcmp(script->text, best->text) == 0)
            break;
        to_beat = to_beat ? to_beat : CLEAR_WIN * lowered_cycles(first, best);
        double cycles = lowered_cycles(latest, script);
        if (cycles < to_beat) {
            to_beat = cycles;
            best = script;
        }
    }
    return best;
}

const Source *auto_schedule(Arena *arena, const Bounds *bounds, const Target *target, Hints hints,
                            bool exact, int variation)
{
    Chooser chooser;
    chooser_begin(&chooser, arena, bounds, target, hints, exact);
    chooser.variation = variation;
    write_heading(&chooser);
    if (!(bounds->algorithm->preparation ? begin_with_layouts : accept_written)(&chooser))
        return writer_source(&chooser.writer);
    return choose_among_rivals(&chooser);
}
