/* What `name=value` on the command line means for a job's call. */
#include "cli/job.h"
#include "program/query.h"

#include <math.h>
#include <string.h>

static const char RANDOM[] = "random", RANDOM_RANGE[] = "random:";

const char *job_assigned(const Job *job, const char *name)
{
    EACH (assignment, job->options.assignments)
        if (strcmp(assignment.name, name) == 0)
            return assignment.value;
    return NULL;
}

const char *job_destination(const Job *job, const CallBinding *binding)
{
    if (binding_is(binding, ARRAY_INOUT))
        return job_assigned(job, arena_format(job->arena, "%s.next", binding->name));
    return binding_is(binding, ARRAY_OUTPUT) ? job_assigned(job, binding->name) : NULL;
}

static bool check_name(Job *job, NamedValue assignment)
{
    EACH (binding, job->call->bindings)
        if (!strcmp(binding->name, assignment.name) ||
            job_destination(job, binding) == assignment.value)
            return true;
    VEC(const char *) names = {0};
    Text list = {.arena = job->arena};
    EACH (binding, job->call->bindings) {
        VEC_PUSH(job->arena, names, binding->name);
        text_format(&list, "%s%s", binding_at ? ", " : "", binding->name);
    }
    const Algorithm *algorithm = job->call->algorithm;
    Diagnostic *error = diagnostic_error(&job->diagnostics, (Span){0},
                                         "%s has no input, output, param or size called %s",
                                         algorithm->source->path, assignment.name);
    const char *meant = spelling_suggest(assignment.name, names.items, names.count);
    if (algorithm_name_kind(algorithm, assignment.name) == NAME_CONST)
        diagnostic_help(error, "it is a const: write -D %s=%s", assignment.name, assignment.value);
    else if (meant)
        diagnostic_help(error, "did you mean %s?", meant);
    else
        diagnostic_help(error, "it has %s", text_string(&list));
    return false;
}

/* A number, or the name of a size or param that has a value. Integers are read as i64 unless they
 * are u64, so that `0..256` suits a u8. */
static bool parse_bound(const Job *job, ScalarType type, const char *text, Scalar *value)
{
    const CallBinding *named = call_find(job->call, text);
    if (named && named->variable && named->bound)
        text = scalar_format(job->arena, named->type, named->value);
    if (scalar_type_is_float(type))
        return scalar_parse(TYPE_F64, text, value) &&
               isfinite(scalar_from_double(type, value->f).f);
    return scalar_parse(type == TYPE_U64 ? TYPE_U64 : TYPE_I64, text, value);
}

static bool parse_range(const Job *job, ScalarType type, const char *text, ValueRange *range)
{
    const char *dots = strstr(text, "..");
    bool inclusive = dots && dots[2] == '=';
    if (!dots ||
        !parse_bound(job, type, arena_string(job->arena, text, dots - text), &range->low) ||
        !parse_bound(job, type, dots + 2 + inclusive, &range->high))
        return false;
    if (scalar_type_is_float(type))
        return range->low.f <= range->high.f;
    if (!inclusive && range->high.u-- == range->low.u)
        return false;
    if (type == TYPE_U64)
        return range->low.u <= range->high.u;
    return scalar_lowest(type).i <= range->low.i && range->low.i <= range->high.i &&
           range->high.i <= scalar_highest(type).i;
}

static bool bind_range(Job *job, CallBinding *binding, const char *text)
{
    binding->has_range = parse_range(job, binding->type, text, &binding->range);
    if (!binding->has_range)
        diagnostic_help(diagnostic_error(&job->diagnostics, binding->span,
                                         "`%s` is not a range of %s with something in it", text,
                                         scalar_type_name(binding->type)),
                        "write %s=random:0..100 or %s=random:1..=6; an end may be a size that has "
                        "a value",
                        binding->name, binding->name);
    return binding->has_range;
}

static bool is_range(const char *text)
{
    return strncmp(text, RANDOM_RANGE, strlen(RANDOM_RANGE)) == 0;
}

/* Numbers go first, since a file's shape must agree with them, and ranges last, since they may name
 * a size that a file gives. */
bool job_bind(Job *job)
{
    if (job->call)
        return true;
    Call *call = job->call = call_create(job->arena, job->bounds);
    bool sound = true;
    const char *text;
    EACH (assignment, job->options.assignments)
        sound &= check_name(job, assignment);
    EACH (binding, call->bindings)
        if (binding->variable && (text = job_assigned(job, binding->name)))
            sound &= binding_parse_value(binding, text, "the command line", &job->diagnostics);
    EACH (binding, call->bindings)
        if (binding_is(binding, ARRAY_INPUT) && (text = job_assigned(job, binding->name)) &&
            strcmp(text, RANDOM) != 0 && !is_range(text))
            sound &= array_file_read(call, binding, text, &job->pictures, &job->diagnostics);
    EACH (binding, call->bindings)
        if (sound && binding_is(binding, ARRAY_INPUT) &&
            (text = job_assigned(job, binding->name)) && is_range(text))
            sound = bind_range(job, binding, text + strlen(RANDOM_RANGE));
    return sound;
}

bool job_bind_inputs(Job *job)
{
    if (!job_bind(job))
        return false;
    EACH (binding, job->call->bindings)
        if (job_destination(job, binding)) {
            diagnostic_help(diagnostic_error(&job->diagnostics, binding->span,
                                             "%s%s is an output, and `tegel %s` writes no files",
                                             binding->name,
                                             binding_is(binding, ARRAY_INOUT) ? ".next" : "",
                                             job->command->name),
                            "leave it out, or use `tegel run`");
            return false;
        }
    return true;
}
