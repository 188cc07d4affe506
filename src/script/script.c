/* The script interpreter's main loop: statements in order, on every version of the loop tree. */
#include "base/budget.h"
#include "base/bug.h"
#include "plan/prepare.h"
#include "script/interpreter.h"

#include <stdlib.h>
#include <string.h>

void script_focus(Script *script, Version *version)
{
    script->interpreter->version = version;
    script->draft = &version->draft;
    script->tree = &version->draft.tree;
}

Diagnostic *script_latest_error(const Script *script)
{
    return VEC_LAST(script->diagnostics->list);
}

bool script_spend(Script *script)
{
    budget_blame(script->line);
    if (++script->interpreter->statements_run <= MAX_STATEMENTS_RUN)
        return true;
    script_error(script, script->line, "the schedule runs for more than %d steps",
                 MAX_STATEMENTS_RUN);
    return false;
}

void versions_advance(Versions *now, Versions *next)
{
    Versions spent = *now;
    *now = *next;
    *next = spent;
    next->count = 0;
}

static bool run_let(Script *script, const Statement *statement)
{
    if (statement->name->kind == SYNTAX_TUPLE) {
        script_error(script, statement->name->span,
                     "in a schedule, `let` names one value at a time");
        return false;
    }
    const char *name = query_name(script_query(script), statement->name);
    ScriptValue value;
    return name && value_evaluate(script, statement->value, &value) &&
           script_bind(script, name, value);
}

static bool run_and_remember(Script *script, const Statement *statement)
{
    if (!run_command_statement(script, statement))
        return false;
    const Interpreter *interpreter = script->interpreter;
    const Moment *earlier = interpreter->version->history;
    int count = earlier ? earlier->count + 1 : 1;
    if (!interpreter->remembers || count > MAX_MOMENTS)
        return true;
    Draft draft = draft_copy(script->arena, script->draft);
    const Statement *outermost = interpreter->calls.count ? interpreter->calls.items[0] : statement;
    Moment moment = {statement->span, outermost->span,
                     COPY_ARRAY(script->arena, Tree, &draft.tree, 1), earlier, count};
    interpreter->version->history = COPY_ARRAY(script->arena, Moment, &moment, 1);
    return true;
}

/* The statements that leave one version as one. */
static bool run_simple(Script *script, const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_COMMAND:
        return run_and_remember(script, statement);
    case STATEMENT_LET:
        return run_let(script, statement);
    case STATEMENT_PARAM:
        return run_param(script, statement);
    case STATEMENT_SEQUENCE:
        return run_sequence(script, statement);
    case STATEMENT_IMPORT:
        return run_import(script, statement);
    default:
        BUG("a schedule holds a statement of kind %d", statement->kind);
    }
}

static bool run_statement(Script *script, const Statement *statement, Version *version,
                          Versions *out)
{
    script_focus(script, version);
    script->line = statement->span;
    if (!script_spend(script))
        return false;
    if (!version->yielded)
        switch (statement->kind) {
        case STATEMENT_FOR:
            return run_for(script, statement, out);
        case STATEMENT_IF:
            return run_if(script, statement, out);
        case STATEMENT_ALTERNATIVES:
            return run_alternatives(script, statement, out);
        case STATEMENT_CALL:
            return run_call(script, statement, out);
        default:
            if (!run_simple(script, statement))
                return false;
        }
    VEC_PUSH(script->arena, *out, version);
    return true;
}

bool run_block(Script *script, Statements statements, Version *version, Versions *out)
{
    Versions now = {0}, next = {0};
    VEC_PUSH(script->arena, now, version);
    EACH (statement, statements) {
        EACH (each, now)
            if (!run_statement(script, statement, each, &next))
                return false;
        versions_advance(&now, &next);
    }
    EACH (each, now)
        VEC_PUSH(script->arena, *out, each);
    return true;
}

static int compare_sizes(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void report_tile_sizes(Arena *arena, Versions versions, ScriptReport *report)
{
    Map seen = {.arena = arena};
    EACH (version, versions)
        EACH (fate, version->draft.fates)
            for (int i = 0; fate.node && i < fate.node->loop.cuts.count; i++) {
                int64_t size = fate.node->loop.cuts.items[i].size;
                void **slot = map_slot(&seen, &size, sizeof size);
                if (size > 1 && !*slot)
                    VEC_PUSH(arena, report->tile_sizes, size);
                *slot = report;
            }
    if (report->tile_sizes.count)
        qsort(report->tile_sizes.items, (size_t)report->tile_sizes.count, sizeof(int64_t),
              compare_sizes);
}

/* One run of a script: for all calls, or for those of one version whose condition fixes a value. */
typedef struct {
    Arena *arena;
    const Target *target;
    ScriptOptions options;
    const Bounds *bounds;
    const Version *from; /* whose decisions stand; NULL for all calls */
    Schedule *schedule;
    ScriptReport report;
} ScriptRun;

static bool run_script(ScriptRun *run, Diagnostics *diagnostics);

/* NULL unless the version's condition fixes a value, and the script is accepted with that put in.
 */
static const ScriptRun *run_special_case(const ScriptRun *general, const Version *version)
{
    Arena *arena = general->arena;
    const Algorithm *algorithm = general->bounds->algorithm;
    const Expr *condition = version->draft.tree.condition;
    if ((general->from && general->from->draft.tree.condition == condition) ||
        !condition_specialises(algorithm, algorithm_substitute(algorithm, condition)))
        return NULL;
    ScriptRun run = {arena, general->target, general->options,
                     bounds_specialise(arena, general->bounds, condition, false), version};
    bool ran = run.bounds->original && run_script(&run, &(Diagnostics){.arena = arena});
    return ran ? COPY_ARRAY(arena, ScriptRun, &run, 1) : NULL;
}

static void add_special_case(ScriptRun *run, ScriptReport *report, const ScriptRun *special)
{
    Arena *arena = run->arena;
    schedule_add_versions(arena, run->schedule, special->schedule,
                          expr_bool(run->bounds->algorithm->pool, true));
    EACH (history, special->report.histories)
        VEC_PUSH(arena, report->histories, history);
    EACH (knob, special->report.knobs) {
        bool is_new = true;
        EACH (known, report->knobs)
            is_new &= known.span.start != knob.span.start || strcmp(known.name, knob.name) != 0;
        if (is_new)
            VEC_PUSH(arena, report->knobs, knob);
    }
}

static const Decision *restate_decisions(const Script *script, const Decision *decision)
{
    if (!decision)
        return NULL;
    Decision *copy = COPY_ARRAY(script->arena, Decision, decision, 1);
    copy->condition = algorithm_substitute(script->bounds->algorithm, decision->condition);
    copy->earlier = restate_decisions(script, decision->earlier);
    return copy;
}

static bool run_versions(ScriptRun *run, Script *script, Statements statements)
{
    ScriptReport *report = &script->interpreter->report;
    Version *plain = NEW(script->arena, Version);
    plain->draft = draft_plain(script->arena, script->bounds);
    plain->draft.tree.bounds = script->bounds;
    if (run->from) {
        plain->draft.tree.condition = run->from->draft.tree.condition;
        plain->decisions = restate_decisions(script, run->from->decisions);
    }
    Versions versions = {0};
    if (!run_block(script, statements, plain, &versions))
        return false;
    EACH (version, versions) {
        script_focus(script, version);
        if (!script_finish(script, run->schedule))
            return false;
        const ScriptRun *special = run_special_case(run, version);
        if (special) {
            add_special_case(run, report, special);
        } else {
            if (!run->options.unhoisted)
                script_hoist(script);
            VEC_PUSH(script->arena, run->schedule->versions, script->tree);
            VEC_PUSH(script->arena, report->histories, version->history);
        }
    }
    report_tile_sizes(script->arena, versions, report);
    return true;
}

/* Notes are added as an error travels outwards, but what to do about it is best read last. */
static void finish_error(Script *script)
{
    Diagnostic *error = script_latest_error(script);
    for (const Decision *at = script->interpreter->version->decisions; at; at = at->earlier)
        diagnostic_note(error, at->span, "in the version where this is %s",
                        at->taken ? "true" : "false");
    Diagnostic sorted = {.arena = error->arena};
    for (int help = 0; help < 2; help++)
        EACH (remark, error->remarks)
            if ((remark.severity == SEVERITY_HELP) == help)
                VEC_PUSH(error->arena, sorted.remarks, remark);
    *error = sorted;
}

/* Leaves out the versions whose conditions are among `special_cases`. If it fails, `refused` is the
 * version that it failed in, if any. */
static bool run_once(ScriptRun *run, Map special_cases, Diagnostics *diagnostics,
                     const Version **refused)
{
    Arena *arena = run->arena;
    Map empty = {.arena = arena};
    Interpreter interpreter = {.defines = run->options.defines,
                               .printed = {.arena = arena},
                               .arrays = empty,
                               .imports = empty,
                               .modules = empty,
                               .knobs = empty,
                               .special_cases = special_cases,
                               .version_count = 1,
                               .remembers = run->options.remembers};
    Script script = {.arena = arena,
                     .bounds = run->bounds,
                     .target = run->target,
                     .pool = run->bounds->algorithm->pool,
                     .diagnostics = diagnostics,
                     .exact = run->options.exact,
                     .interpreter = &interpreter};
    EACH (array, run->bounds->algorithm->arrays)
        if (!array->state || array == array->state->start || array->group)
            map_put_name(&interpreter.arrays, array->name, array);
    EACH (alias, run->bounds->algorithm->aliases)
        map_put_name(&interpreter.arrays, alias.name,
                     run->bounds->algorithm->arrays.items[alias.array]);

    run->schedule = NEW(arena, Schedule);
    *run->schedule = (Schedule){.bounds = run->bounds, .target = run->target};
    const Source *source = run->options.source;
    const Module *module = source ? module_read(&script, source) : NEW(arena, Module);
    bool ran = module && run_versions(run, &script, module->statements);
    if (module && !ran)
        finish_error(&script);
    *refused = module ? interpreter.version : NULL;
    interpreter.report.printed = text_string(&interpreter.printed);
    run->report = interpreter.report;
    return ran;
}

/* A version may need the value that its `if` fixes, as to unroll in full. The script is then run
 * again without that version. */
static bool run_script(ScriptRun *run, Diagnostics *diagnostics)
{
    Map conditions = {.arena = run->arena};
    VEC(const ScriptRun *) special_cases = {0};
    int reported = diagnostics->list.count;
    const Version *refused;
    while (!run_once(run, conditions, diagnostics, &refused)) {
        bool is_new = refused && !map_get(&conditions, refused->draft.tree.condition);
        const ScriptRun *special = is_new ? run_special_case(run, refused) : NULL;
        if (!special)
            return false;
        diagnostics->list.count = reported;
        map_put(&conditions, refused->draft.tree.condition, special);
        VEC_PUSH(run->arena, special_cases, special);
    }
    EACH (special, special_cases)
        add_special_case(run, &run->report, special);
    return true;
}

const Schedule *script_run(Arena *arena, const Bounds *bounds, const Target *target,
                           ScriptOptions options, ScriptReport *report, Diagnostics *diagnostics)
{
    ScriptRun run = {arena, target, options, bounds};
    bool ran = run_script(&run, diagnostics);
    const Array *missing = ran && options.source && bounds->algorithm->preparation
                               ? schedule_hold(arena, run.schedule, options.unhoisted)
                               : NULL;
    if (missing)
        diagnostic_error(diagnostics, missing->span,
                         "this schedule needs %s in another form than it was prepared in",
                         missing->name);
    if (report)
        *report = run.report;
    return ran && !missing ? run.schedule : NULL;
}
