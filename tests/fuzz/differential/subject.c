/* An algorithm's calls: awkward sizes, awkward data, and what the reference makes of them. Both
 * follow from the seed and the argument's name, so they stay as they are while a case shrinks. */
#include "fuzz/differential/fuzz.h"
#include "plan/prepare.h"
#include "tools/check/work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CALLS = 6, TRIES = 12 };

const Source *source_named(Arena *arena, const char *path, const char *text)
{
    return source_from_text(arena, path, text, strlen(text));
}

const char *compiler_take_errors(Compiler *compiler)
{
    Text text = {.arena = compiler->arena};
    diagnostics_render(compiler->diagnostics, &text, false);
    compiler->diagnostics->list.count = 0;
    return text_string(&text);
}

static Random random_for(uint64_t seed, const char *name)
{
    Random random = {seed};
    for (; *name; name++)
        random.state = random_next(&random) + (unsigned char)*name;
    return random;
}

int64_t random_limit(Random *random)
{
    static const int powers[] = {63, 63, 63, 63, 63, 63, 62, 61, 56, 54, 48, 46, 32};
    static const int offsets[] = {0, 0, 0, -1, -1, -1, 1, -2, 2, -3, 7, -9};
    uint64_t power = (uint64_t)1 << CHOOSE(random, powers);
    power = chance(random, 50) ? power : 0 - power;
    return (int64_t)(power + CHOOSE(random, offsets));
}

/* Later tries are smaller. */
static Scalar choose_value(const CallBinding *binding, Random *random, int try)
{
    static const int sizes[] = {0,  1,  1,  2,  3,  4,  5,  6,  7,  8,  8,  9,  11, 12, 13, 15,
                                16, 16, 17, 19, 23, 24, 31, 32, 33, 37, 48, 64, 65, 71, 97, 131};
    static const int32_t distances[] = {INT32_MIN, INT32_MAX, INT32_MAX - 9, 1 << 30, 65536, -3, 5};
    if (binding->variable->kind == VARIABLE_SIZE)
        return (Scalar){.i = sizes[random_below(random, COUNT_OF(sizes) - 2 * try)]};
    if (strcmp(binding->name, "far") == 0)
        return (Scalar){.i = CHOOSE(random, distances)};
    bool is_wide = strcmp(binding->name, "edge") == 0 || strcmp(binding->name, "brink") == 0;
    if (is_wide && chance(random, 70))
        return (Scalar){.i = random_limit(random)};
    if (scalar_type_is_float(binding->type))
        return scalar_from_double(binding->type, random_below(random, 16) / 4.0 - 1);
    return scalar_from_int(binding->type, random_below(random, 6) - 2);
}

typedef enum { SPREAD_SMALL, SPREAD_WIDE, SPREAD_EXTREME } Spread;

static Scalar choose_element(Random *random, ScalarType type, Spread spread)
{
    static const double extremes[] = {0,    -0.0,   INFINITY, -INFINITY, NAN,   1e-40, 6e-8,
                                      3e38, -65504, 0x1p31,   0x1p63,    255.5, -0.5,  2.5};
    bool extreme = spread == SPREAD_EXTREME && chance(random, 15);
    if (scalar_type_is_float(type)) {
        double reach = spread == SPREAD_SMALL ? 4 : 300;
        return extreme ? scalar_from_double(type, CHOOSE(random, extremes))
                       : random_value(random, type, (ValueRange){{.f = -reach}, {.f = reach}});
    }
    if (type != TYPE_BOOL && spread == SPREAD_SMALL)
        return (Scalar){.i = random_below(random, 5)};
    if (type == TYPE_I64 && spread == SPREAD_EXTREME && chance(random, 50))
        return (Scalar){.i = random_limit(random)};
    if (type != TYPE_BOOL && extreme)
        return scalar_from_unsigned(type, scalar_highest(type).u + random_below(random, 4) - 1);
    return random_value(random, type, value_range_default(type));
}

/* A product of matrices must be larger than a matrix unit's tile. Other programs for a GPU must be
 * small, as they are only simulated. */
static double most_effort(const Subject *subject)
{
    if (strstr(subject->bounds->algorithm->source->text, " for k in "))
        return 120000;
    return subject->compiler->target->gpu ? 8000 : 40000;
}

/* Fixes some arguments at what a call might have, and bounds some sizes. */
static Assumptions choose_assumptions(const Subject *subject)
{
    Assumptions assumptions = {0};
    const Call *call = call_create(subject->compiler->arena, subject->bounds);
    EACH (binding, call->bindings) {
        Random random = random_for(~subject->seed, binding->name);
        if (!binding->variable || scalar_type_is_float(binding->type))
            continue;
        int64_t value = choose_value(binding, &random, (int)random_below(&random, TRIES)).i;
        if (chance(&random, 55))
            VEC_PUSH(call->arena, assumptions, (Assumption){binding_at, value, value});
        else if (binding->variable->kind == VARIABLE_SIZE && chance(&random, 60))
            VEC_PUSH(call->arena, assumptions, (Assumption){binding_at, 1, 2 * value + 2});
    }
    return assumptions;
}

static void meet_assumptions(const Subject *subject, Call *call)
{
    EACH (assumption, subject->assumptions) {
        CallBinding *binding = call->bindings.items[assumption.argument];
        int64_t value = int_min(int_max(binding->value.i, assumption.least), assumption.most);
        binding_set_value(binding, (Scalar){.i = value}, "the fuzzer");
    }
}

/* A call that is cheap enough, with its arrays. NULL if none was found. */
static Call *find_call(const Subject *subject, uint64_t seed, double *effort)
{
    Arena *arena = subject->compiler->arena;
    Diagnostics ignored = {.arena = arena};
    for (int try = 0; try < TRIES; try++) {
        Call *call = call_create(arena, bounds_original(subject->bounds));
        EACH (binding, call->bindings) {
            Random random = random_for(seed + try, binding->name);
            if (binding->variable)
                binding_set_value(binding, choose_value(binding, &random, try), "the fuzzer");
        }
        meet_assumptions(subject, call);
        if (!call_resolve(call, &ignored))
            continue;
        /* A call that the entry checks refuse is worth making now and then. */
        WorkEstimate work;
        bool refused = work_estimate(bounds_original(subject->bounds), call, &work);
        if (work.effort > most_effort(subject) || (refused && (seed + try) % 8))
            continue;
        *effort = work.effort;
        return call_allocate(call, 0, seed % 3 ? GUARD_END : GUARD_START, &ignored) ? call : NULL;
    }
    return NULL;
}

/* A schedule may spare a bad read that no output depends on. One in an output's own statement, or
 * one that the entry checks find, must fail the call. Specialised code may need less. */
static bool must_fail(const Subject *subject, const Call *call, const char *failure)
{
    if (work_estimate(bounds_original(subject->bounds), call, &(WorkEstimate){0}))
        return work_estimate(subject->bounds, call, &(WorkEstimate){0});
    const char *place = strchr(failure, ':');
    long line = place ? strtol(place + 1, NULL, 10) : 0;
    EACH (group, subject->bounds->algorithm->groups)
        if (group->arrays.items[0]->kind == ARRAY_OUTPUT &&
            span_position(VEC_LAST(group->definitions)->span).line == line)
            return true;
    return false;
}

static void expect(Subject *subject, uint64_t seed, Spread spread)
{
    Expectation expected = {0};
    Call *call = expected.call = find_call(subject, seed, &expected.effort);
    if (!call)
        return;
    EACH (binding, call->bindings) {
        Random random = random_for(seed, binding->name);
        for (int64_t i = 0; binding_is(binding, ARRAY_INPUT) && i < binding->buffer.count; i++)
            buffer_set(&binding->buffer, i, choose_element(&random, binding->type, spread));
    }
    EACH (binding, call->bindings)
        if (binding->given.data)
            memcpy(binding->given.data, binding->buffer.data, buffer_bytes(&binding->buffer));
    expected.failure = runner_call(&(Runner){.bounds = bounds_original(subject->bounds)}, call);
    expected.must_fail = expected.failure && must_fail(subject, call, expected.failure);
    EACH (binding, call->bindings) {
        if (binding->buffer.mapping)
            buffer_protect(&binding->buffer);
        expected.has_output |=
            !expected.failure && binding_is(binding, ARRAY_OUTPUT) && binding->buffer.count;
    }
    subject->has_output |= expected.has_output;
    VEC_PUSH(subject->compiler->arena, subject->expectations, expected);
    for (Expectation *at = &VEC_LAST(subject->expectations);
         at > subject->expectations.items && at[-1].effort > expected.effort; at--)
        at[0] = at[-1], at[-1] = expected;
}

Subject subject_create(Arena *arena, Program program)
{
    Diagnostics *diagnostics = NEW(arena, Diagnostics);
    diagnostics->arena = arena;
    const Target *target = target_find(arena, program.target, diagnostics);
    if (!target) {
        fprintf(stderr, "%s\n",
                compiler_take_errors(&(Compiler){.arena = arena, .diagnostics = diagnostics}));
        exit(2);
    }
    Subject subject = {compiler_create(arena, target, diagnostics), .seed = program.seed};
    subject.compiler->pipeline.verifies = true;
    subject.compiler->exact = strncmp(program.algorithm, ANY_ORDER, strlen(ANY_ORDER)) != 0;
    subject.bounds =
        compiler_read(subject.compiler, source_named(arena, "case.alg", program.algorithm));
    /* With the language's rules, hardly a sum at these sizes would be long. */
    static const RunRules short_runs[] = {{2, 2}, {5, 4}, {40, 8}};
    if (subject.bounds && program.seed % 2) {
        Bounds *bounds = COPY_ARRAY(arena, Bounds, subject.bounds, 1);
        bounds->runs = short_runs[program.seed / 2 % COUNT_OF(short_runs)];
        subject.bounds = bounds;
    }
    if (subject.bounds && program.seed % 7 == 3 &&
        (target_runs_here(target) || target->simulated)) {
        Random dice = {program.seed};
        bool *chosen = NEW_ARRAY(arena, bool, subject.bounds->algorithm->arguments.count);
        EACH (argument, subject.bounds->algorithm->arguments)
            chosen[argument_at] =
                (!argument.array || argument.array->kind == ARRAY_INPUT) && chance(&dice, 70);
        subject.bounds = bounds_prepare(arena, subject.bounds, chosen);
    }
    if (subject.bounds && program.seed % 5 < 2) {
        subject.assumptions = choose_assumptions(&subject);
        subject.bounds = compiler_specialise(subject.compiler, subject.bounds, subject.assumptions);
    }
    Random seeds = {program.seed};
    for (int i = 0; subject.bounds && i < CALLS; i++)
        expect(&subject, random_next(&seeds), (Spread)((i + 1) % 3));
    return subject;
}

void subject_release(Subject *subject)
{
    EACH (expected, subject->expectations)
        call_release(expected.call);
    compiler_release(subject->compiler);
}
