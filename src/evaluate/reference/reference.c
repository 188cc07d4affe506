/* Runs an algorithm as it is written: the entry checks, then each definition in turn over all that
 * is needed of it. From the analysis of bounds it takes those checks and the boxes, and no more. */
#include "evaluate/reference/reference.h"

#include "evaluate/reference/machine.h"

#include <stdlib.h>
#include <string.h>

static Scalar evaluate(Reference *machine, const Expr *expr)
{
    return node_evaluate(machine, node_of(machine, expr));
}

static int64_t evaluate_atom(void *context, const Atom *atom, int64_t argument)
{
    const Meaning *meaning = atom->meaning;
    if (atom->kind == ATOM_CALL)
        node_assign(node_of_variable(context, meaning->argument), argument);
    return evaluate(context, meaning->expr).i;
}

static int64_t evaluate_index(Reference *machine, const Index *index)
{
    return index_evaluate(index, evaluate_atom, machine);
}

/* Entry checks */

static void check_entry(Reference *machine, const EntryCheck *check, Text *error)
{
    if (machine->failed)
        return;
    bool holds = check->condition ? evaluate(machine, check->condition).i
                                  : evaluate_index(machine, check->slack) >= 0;
    if (holds || machine->failed)
        return;
    const Index *const *number = check->numbers.items;
    for (const char *at = check->message; *at; at++) {
        bool escaped = *at == '%';
        at += escaped;
        if (escaped && *at == 'd')
            text_format(error, "%lld", (long long)evaluate_index(machine, *number++));
        else
            text_append(error, at, 1);
    }
    machine->failed = true;
}

/* Storage */

/* Fails the call if the count does not fit. */
static size_t storage_size(Reference *machine, const Array *array)
{
    const int64_t *counts = machine->storage[array->id].counts;
    int64_t size = scalar_type_bytes(array->type);
    bool overflows = false;
    for (int d = 0; d < array->rank; d++) {
        if (counts[d] <= 0)
            return 0;
        overflows |= __builtin_mul_overflow(size, counts[d], &size);
    }
    if (overflows)
        machine_fail(machine, array->span, "%s is too large to hold in memory", array->name);
    return overflows ? 0 : (size_t)size;
}

static void bind_arrays(Reference *machine)
{
    EACH (array, machine->algorithm->arrays) {
        RefStorage *storage = &machine->storage[array->id];
        for (int d = 0; array->shape && d < array->rank; d++)
            storage->shape[d] = evaluate(machine, array->shape[d]).i;
        if (array->pad == PAD_CONSTANT)
            storage->pad_value = evaluate(machine, array->pad_value);
    }
    EACH (argument, machine->algorithm->arguments) {
        if (argument.array) {
            RefStorage *storage = &machine->storage[argument.array->id];
            storage->bytes = machine->arguments[argument_at];
            memcpy(storage->counts, storage->shape, sizeof storage->counts);
        }
    }
}

static void check_apart(Reference *machine, const Array *output, const Array *other)
{
    uintptr_t a = (uintptr_t)machine->storage[output->id].bytes;
    uintptr_t b = (uintptr_t)machine->storage[other->id].bytes;
    size_t a_size = storage_size(machine, output), b_size = storage_size(machine, other);
    if (a_size && b_size && (a - b < b_size || b - a < a_size))
        machine_fail(machine, output->span, "the output %s overlaps %s in memory", output->name,
                     other->name);
}

static void check_overlaps(Reference *machine)
{
    EACH (output, machine->algorithm->arguments)
        if (output.array && output.array->kind != ARRAY_INPUT)
            EACH (other, machine->algorithm->arguments)
                if (other.array && other.array != output.array)
                    check_apart(machine, output.array, other.array);
}

/* False if the box is empty. */
static bool evaluate_box(Reference *machine, const Box *box, ConcreteBox *region)
{
    if (evaluate_index(machine, box->live) <= 0)
        return false;
    for (int d = 0; d < box->rank; d++) {
        region->starts[d] = evaluate_index(machine, box->intervals[d].start);
        region->ends[d] = evaluate_index(machine, box->intervals[d].end);
        if (region->starts[d] >= region->ends[d])
            return false;
    }
    return true;
}

/* Arrays that are defined together are computed together, over all that is needed of any. */
static bool group_region(Reference *machine, const Box *boxes, const Group *group,
                         ConcreteBox *hull)
{
    bool needed = false;
    EACH (array, group->arrays) {
        ConcreteBox region = {0};
        if (!evaluate_box(machine, &boxes[array->id], &region))
            continue;
        for (int d = 0; d < array->rank; d++) {
            if (!needed || region.starts[d] < hull->starts[d])
                hull->starts[d] = region.starts[d];
            if (!needed || region.ends[d] > hull->ends[d])
                hull->ends[d] = region.ends[d];
        }
        needed = true;
    }
    return needed;
}

static void allocate(Reference *machine, const Array *array, const ConcreteBox *region)
{
    RefStorage *storage = &machine->storage[array->id];
    for (int d = 0; d < array->rank; d++) {
        storage->corner[d] = region->starts[d];
        if (__builtin_sub_overflow(region->ends[d], region->starts[d], &storage->counts[d]))
            storage->counts[d] = INT64_MAX;
    }
    size_t size = storage_size(machine, array);
    storage->bytes = size ? malloc(size) : NULL;
    if (!storage->bytes)
        machine_fail(machine, array->span, "there is no memory for the %zu bytes of %s", size,
                     array->name);
}

/* Definitions */

/* A definition made ready to run. */
typedef struct {
    const Definition *definition;
    RefNest points, steps;
    RefNode *filter, *writes;
    RefNodes subscripts, values;
    void **targets;
    Scalar *results;
    Accumulator *sums;
} RefStatement;

typedef VEC(RefStatement) RefStatements;

/* A pure variable covers the box in every dimension where it is the whole subscript. */
static RefLoop pure_loop(Reference *machine, const Definition *definition, const Variable *variable,
                         const ConcreteBox *region)
{
    int64_t start = INT64_MIN, end = INT64_MAX;
    for (int d = 0; d < definition->group->arrays.items[0]->rank; d++) {
        const Expr *subscript = definition->subscripts[d];
        if (subscript->kind == EXPR_VARIABLE && subscript->variable == variable) {
            start = region->starts[d] > start ? region->starts[d] : start;
            end = region->ends[d] < end ? region->ends[d] : end;
        }
    }
    return (RefLoop){node_of_variable(machine, variable), node_of_integer(machine, start),
                     node_of_integer(machine, end), 0};
}

static RefStatement statement_prepare(Reference *machine, const Definition *definition,
                                      const ConcreteBox *region)
{
    Arena *arena = machine->arena;
    Arrays arrays = definition->group->arrays;
    machine->definition = definition;
    RefStatement statement = {.definition = definition,
                              .filter = node_of(machine, definition->filter),
                              .writes = node_of_writes(machine, definition->group),
                              .targets = NEW_ARRAY(arena, void *, arrays.count),
                              .results = NEW_ARRAY(arena, Scalar, arrays.count),
                              .sums = NEW_ARRAY(arena, Accumulator, arrays.count)};
    EACH (variable, definition->pure)
        VEC_PUSH(arena, statement.points, pure_loop(machine, definition, variable, region));
    EACH (step, definition->steps)
        VEC_PUSH(arena, statement.steps,
                 (RefLoop){node_of_variable(machine, step.variable), node_of(machine, step.start),
                           node_of(machine, step.end), 0});
    for (int d = 0; d < arrays.items[0]->rank; d++)
        VEC_PUSH(arena, statement.subscripts, node_of(machine, definition->subscripts[d]));
    for (int i = 0; i < arrays.count; i++)
        VEC_PUSH(arena, statement.values, node_of(machine, definition->values[i]));
    return statement;
}

/* Finds the element of each of the group's arrays that the present point writes. */
static bool statement_locate(Reference *machine, RefStatement *statement)
{
    const Definition *definition = statement->definition;
    int64_t subscripts[MAX_RANK];
    EACH (subscript, statement->subscripts)
        subscripts[subscript_at] = node_evaluate(machine, subscript).i;
    EACH (array, definition->group->arrays)
        statement->targets[array_at] = storage_target(machine, array, subscripts, definition->span);
    return !machine->failed;
}

/* Writes them, once every new value is known. A sum of 16-bit floats is rounded here. */
static void statement_store(RefStatement *statement)
{
    EACH (array, statement->definition->group->arrays) {
        Scalar result = statement->results[array_at];
        if (statement->values.items[array_at]->expr->type != array->type &&
            statement->definition->is_float_sum)
            result = scalar_from_double(array->type, result.f);
        scalar_store(array->type, statement->targets[array_at], result);
    }
    node_assign(statement->writes, 0);
}

static void statement_write(Reference *machine, RefStatement *statement)
{
    const Definition *definition = statement->definition;
    if (!statement_locate(machine, statement))
        return;
    EACH (array, definition->group->arrays) {
        RefNode *value = statement->values.items[array_at];
        Scalar *result = &statement->results[array_at];
        if (definition->number)
            *result = combine_step(machine, definition->combine,
                                   scalar_load(array->type, statement->targets[array_at]), value);
        else if (combine_is_search(definition->combine))
            *result =
                search_nest(machine, definition->combine, definition->of_tuple, &statement->steps,
                            statement->filter, statement->values.items[0], array_at ? value : NULL);
        else
            *result = combine_nest(machine, definition->combine, &statement->steps,
                                   statement->filter, value);
    }
    statement_store(statement);
}

/* An update that is a float sum, at one point. With no step, its element need not exist. */
static void statement_sum(Reference *machine, RefStatement *statement)
{
    RefNest *steps = &statement->steps;
    Arrays arrays = statement->definition->group->arrays;
    bool is_long = nest_is_long(machine, steps), started = false;
    for (bool step = nest_first(machine, steps); step; step = nest_next(machine, steps)) {
        if (!node_evaluate(machine, statement->filter).i)
            continue;
        if (!started && !statement_locate(machine, statement))
            return;
        EACH (array, arrays) {
            if (!started)
                statement->sums[array_at] = accumulator_start(
                    COMBINE_SUM, sum_type(array->type),
                    scalar_load(array->type, statement->targets[array_at]), steps, is_long);
            accumulator_step(machine, &statement->sums[array_at], steps,
                             statement->values.items[array_at]);
        }
        started = true;
    }
    for (int i = 0; i < arrays.count; i++)
        statement->results[i] = accumulator_result(&statement->sums[i]);
    if (started)
        statement_store(statement);
}

static void statement_run(Reference *machine, RefStatement *statement)
{
    const Definition *definition = machine->definition = statement->definition;
    RefNest *points = &statement->points, *steps = &statement->steps;
    for (bool point = nest_first(machine, points); point; point = nest_next(machine, points)) {
        if (definition->number == 0)
            statement_write(machine, statement);
        else if (definition->is_float_sum)
            statement_sum(machine, statement);
        else
            for (bool step = nest_first(machine, steps); step; step = nest_next(machine, steps))
                if (node_evaluate(machine, statement->filter).i)
                    statement_write(machine, statement);
    }
}

/* Groups and step loops */

static void copy_array(Reference *machine, const Array *to, const Array *from)
{
    const char *bytes = machine->storage[from->id].bytes;
    if (bytes && !machine->failed)
        memcpy(machine->storage[to->id].bytes, bytes, storage_size(machine, from));
}

static void run_body(Reference *machine, const RefStatements *prepared, int at,
                     const Repeat *repeat);

static bool goes_on(const Reference *machine, const Repeat *repeat)
{
    return !machine->failed &&
           (!repeat->goes || *machine->storage[repeat->goes->current->id].bytes);
}

static void run_repeat(Reference *machine, const RefStatements *prepared, int at,
                       const Repeat *repeat)
{
    machine->definition = NULL;
    RefLoop loop = {node_of_variable(machine, repeat->step.variable),
                    node_of(machine, repeat->step.start), node_of(machine, repeat->step.end)};
    EACH (state, repeat->states)
        copy_array(machine, state->current, state->start);
    for (bool more = loop_enter(machine, &loop); more && goes_on(machine, repeat);
         more = loop_advance(&loop)) {
        run_body(machine, prepared, at, repeat);
        EACH (state, repeat->states)
            copy_array(machine, state->current, state->next);
    }
    EACH (state, repeat->states)
        copy_array(machine, state->last, state->current);
}

/* The loop directly inside `outer` that holds the group, or `outer` itself; or else NULL. */
static const Repeat *loop_within(const Group *group, const Repeat *outer)
{
    const Repeat *inner = group->repeat;
    while (inner && inner != outer && inner->outer != outer)
        inner = inner->outer;
    return inner;
}

/* Runs the groups from `at` on that are in the loop, or for NULL in the algorithm. */
static void run_body(Reference *machine, const RefStatements *prepared, int at,
                     const Repeat *repeat)
{
    Groups groups = machine->algorithm->groups;
    for (const Repeat *ended = repeat; at < groups.count; at++) {
        const Repeat *inner = loop_within(groups.items[at], repeat);
        if (repeat && !inner)
            break;
        for (int i = 0; inner == repeat && i < prepared[at].count; i++)
            statement_run(machine, &prepared[at].items[i]);
        if (inner != repeat && inner != ended)
            run_repeat(machine, prepared, at, ended = inner);
    }
}

static void run_groups(Reference *machine, const Box *boxes)
{
    const Algorithm *algorithm = machine->algorithm;
    RefStatements *prepared = NEW_ARRAY(machine->arena, RefStatements, algorithm->groups.count);
    ConcreteBox region = {0};
    EACH (array, algorithm->arrays)
        if (array->kind == ARRAY_STATE && evaluate_box(machine, &boxes[array->id], &region))
            allocate(machine, array, &region);
    EACH (group, algorithm->groups) {
        machine->definition = NULL;
        if (machine->failed || !group_region(machine, boxes, group, &region))
            continue;
        EACH (array, group->arrays)
            if (array->kind == ARRAY_INTERMEDIATE)
                allocate(machine, array, &region);
        EACH (definition, group->definitions)
            VEC_PUSH(machine->arena, prepared[group_at],
                     statement_prepare(machine, definition, &region));
    }
    run_body(machine, prepared, 0, NULL);
    EACH (state, algorithm->states)
        if (state->start->kind == ARRAY_INOUT)
            copy_array(machine, state->start, state->last);
    EACH (array, algorithm->arrays)
        if (!array_is_argument(array))
            free(machine->storage[array->id].bytes);
}

/* Calls */

static Reference machine_start(const Algorithm *algorithm, void *const *arguments)
{
    Arena *arena = arena_create();
    return (Reference){.arena = arena,
                       .algorithm = algorithm,
                       .arguments = arguments,
                       .nodes.arena = arena,
                       .storage = NEW_ARRAY(arena, RefStorage, algorithm->arrays.count),
                       .diagnostics.arena = arena};
}

static bool machine_finish(Reference *machine, Text *error)
{
    diagnostics_render(&machine->diagnostics, error, false);
    arena_destroy(machine->arena);
    return !machine->failed;
}

/* Makes the entry checks, and returns whether there is work to do. */
static bool enter(Reference *machine, const Bounds *bounds, Text *error)
{
    EACH (check, bounds->argument_checks)
        check_entry(machine, &check, error);
    if (machine->failed || evaluate_index(machine, bounds->work) <= 0)
        return false;
    EACH (check, bounds->read_checks)
        check_entry(machine, &check, error);
    return true;
}

bool reference_run(const Bounds *bounds, void *const *arguments, Text *error)
{
    Reference machine = machine_start(bounds->algorithm, arguments);
    machine.runs = bounds->runs;
    if (enter(&machine, bounds, error)) {
        bind_arrays(&machine);
        check_overlaps(&machine);
        run_groups(&machine, bounds->boxes);
    }
    return machine_finish(&machine, error);
}

bool reference_survey(const Bounds *bounds, void *const *arguments, ConcreteBox *regions,
                      bool *computed, Text *error)
{
    Reference machine = machine_start(bounds->algorithm, arguments);
    bool has_work = enter(&machine, bounds, error);
    EACH (group, bounds->algorithm->groups)
        computed[group_at] =
            has_work && group_region(&machine, bounds->boxes, group, &regions[group_at]);
    return machine_finish(&machine, error);
}

bool reference_needs(const Bounds *bounds, void *const *arguments, ConcreteBox *needs, Text *error)
{
    Reference machine = machine_start(bounds->algorithm, arguments);
    EACH (check, bounds->argument_checks)
        check_entry(&machine, &check, error);
    bool has_work = !machine.failed && evaluate_index(&machine, bounds->work) > 0;
    for (int i = 0; i < bounds->algorithm->arguments.count; i++)
        if (!has_work || !evaluate_box(&machine, &bounds->needs[i], &needs[i]))
            needs[i] = (ConcreteBox){0};
    return machine_finish(&machine, error);
}
