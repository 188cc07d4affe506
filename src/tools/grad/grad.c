/* Reads the options, differentiates each group from the last to the first, and lists what the
 * gradients need. */
#include "tools/grad/deriver.h"

#include "analysis/strict.h"
#include "base/budget.h"

#include <string.h>

/* A reduction with more steps than this costs more to compute again than to keep. */
enum { MOST_STEPS_REPEATED = 8 };

typedef VEC(ArrayState *) ArrayStates;
typedef VEC(const char *) Names;

typedef struct {
    Deriver deriver;
    GradOptions options;
    ArrayStates of, saved;
    bool chooses_saved;
    Map is_saved, is_needed; /* by array, and by group */
    Map grad_names;          /* by argument's name */
    Text text;
} Derivation;

static Names split_names(Arena *arena, const char *list)
{
    Names names = {0};
    char *rest = list ? arena_format(arena, "%s", list) : NULL;
    for (const char *name; (name = strsep(&rest, ", "));)
        if (*name)
            VEC_PUSH(arena, names, name);
    return names;
}

/* Finds inputs and params, or else arrays that are computed. */
static ArrayStates find_states(Deriver *deriver, const char *option, const char *list, bool inputs)
{
    ArrayStates states = {0};
    Names names = split_names(deriver->arena, list);
    EACH (name, names) {
        Text choices = {.arena = deriver->arena};
        ArrayState *found = NULL;
        EACH (state, deriver->arrays) {
            if (inputs ? state->array->group || !scalar_type_is_float(state->array->type)
                       : !state->array->group || state->array->group->repeat || state->loop)
                continue;
            text_format(&choices, "%s%s", choices.length ? ", " : "", state->written);
            if (!strcmp(state->written, name) || !strcmp(state->array->name, name))
                found = state;
        }
        bool is_new = true;
        EACH (earlier, states)
            is_new &= earlier != found;
        if (found && is_new)
            VEC_PUSH(deriver->arena, states, found);
        else if (found)
            diagnostic_error(deriver->diagnostics, (Span){0}, "%s names %s twice", option, name);
        else
            diagnostic_help(diagnostic_error(deriver->diagnostics, (Span){0},
                                             "%s names %s, which is no %s of %s", option, name,
                                             inputs ? "float input or param" : "computed array",
                                             deriver->bounds->algorithm->source->path),
                            "it has %s", choices.length ? text_string(&choices) : "none");
    }
    return states;
}

static const char *argument_name(Argument argument)
{
    return argument.array ? argument.array->name : argument.variable->name;
}

static void deriver_start(Derivation *derivation)
{
    Deriver *deriver = &derivation->deriver;
    const Algorithm *algorithm = deriver->bounds->algorithm;
    Affine *affine = affine_create(deriver->arena);
    deriver->translator = translator_create(affine, algorithm);
    EACH (requirement, algorithm->requirements)
        deriver->facts =
            translate_assume(deriver->translator, deriver->facts, requirement.condition);
    EACH (argument, algorithm->arguments) {
        map_put_name(&deriver->names, argument_name(argument), deriver);
        for (int d = 0; argument.array && d < argument.array->rank; d++)
            deriver->facts = facts_assume(affine, deriver->facts, index_constant(affine, 0),
                                          translate(deriver->translator, argument.array->shape[d]));
    }
    /* The gradient's own arguments have the first choice of names. */
    EACH (argument, algorithm->arguments)
        map_put_name(&derivation->grad_names, argument_name(argument),
                     deriver_name(deriver, argument_name(argument), "_grad"));
    forward_normalise(deriver);
}

static Array *gradient_argument(Derivation *derivation, const ArrayState *state, ArrayKind kind)
{
    const Array *array = state->array;
    Array *made = NEW(derivation->deriver.arena, Array);
    *made = (Array){kind, map_get_name(&derivation->grad_names, array->name), .type = array->type,
                    .rank = array->rank, .shape = array->shape};
    return made;
}

static bool read_options(Derivation *derivation)
{
    Deriver *deriver = &derivation->deriver;
    GradOptions options = derivation->options;
    int errors = diagnostics_error_count(deriver->diagnostics);
    derivation->of = find_states(deriver, "--of", options.of, true);
    derivation->chooses_saved = options.saved && !strcmp(options.saved, "auto");
    if (!derivation->chooses_saved)
        derivation->saved = find_states(deriver, "--saved", options.saved, false);
    ArrayStates constant = find_states(deriver, "--constant", options.constant, false);
    EACH (state, constant)
        state->is_constant = true;
    EACH (state, derivation->saved)
        map_put(&derivation->is_saved, state->array, state);
    bool has_output = false, takes_all = !derivation->of.count;
    EACH (argument, deriver->bounds->algorithm->arguments) {
        if (!argument.array || !scalar_type_is_float(argument.array->type))
            continue;
        ArrayState *state = map_get(&deriver->states, argument.array);
        if (state->array->kind == ARRAY_OUTPUT)
            state->seed = gradient_argument(derivation, state, ARRAY_INPUT);
        else if (takes_all && !state->inout)
            VEC_PUSH(deriver->arena, derivation->of, state);
        has_output |= state->array->kind == ARRAY_OUTPUT;
    }
    EACH (state, deriver->bounds->algorithm->states)
        if (state->start->kind == ARRAY_INOUT && options.forward && !options.in_f64)
            diagnostic_error(deriver->diagnostics, state->start->span,
                             "--forward cannot print an algorithm that has an inout");
    EACH (state, derivation->of) {
        if (state->inout)
            diagnostic_help(diagnostic_error(deriver->diagnostics, state->array->span,
                                             "a gradient cannot pass through an inout"),
                            "declare an input for its old values, and an output for the new");
        state->is_active = true;
        state->result = gradient_argument(derivation, state, ARRAY_OUTPUT);
    }
    Span file = {deriver->bounds->algorithm->source};
    if (diagnostics_error_count(deriver->diagnostics) > errors)
        return false;
    if (!has_output)
        diagnostic_help(diagnostic_error(deriver->diagnostics, file,
                                         "no output is a float, so there is no gradient"),
                        "declare an output as f32, and leave out its rounding to an integer");
    else if (!derivation->of.count)
        diagnostic_help(diagnostic_error(deriver->diagnostics, file,
                                         "no input is a float, so there is no gradient"),
                        "declare an input as f32, or name a float param with --of");
    return has_output && derivation->of.count;
}

static void find_activity(Deriver *deriver)
{
    EACH (group, deriver->forward) {
        Map known = {.arena = deriver->arena};
        bool is_any = false, are_linked = false;
        EACH (definition, group->definitions) {
            are_linked |= definition_reads_own(deriver->arena, definition);
            EACH (array, group->arrays) {
                ArrayState *state = map_get(&deriver->states, array);
                state->is_active |= expr_is_active(deriver, definition->values[array_at], &known);
                for (int i = 0; state->ends && i < state->ends->states.count; i++)
                    state->is_active |=
                        ((const ArrayState *)map_get(&deriver->states,
                                                     state->ends->states.items[i]->arrays.items[0]))
                            ->is_active;
                is_any |= state->is_active;
            }
        }
        EACH (array, group->arrays) {
            ArrayState *state = map_get(&deriver->states, array);
            state->is_active = (are_linked ? is_any : state->is_active) &&
                               scalar_type_is_float(array->type) && !state->is_constant &&
                               !maximum_cancels(deriver, state);
        }
    }
}

static void differentiate(Derivation *derivation)
{
    Deriver *deriver = &derivation->deriver;
    find_activity(deriver);
    for (int i = deriver->forward.count - 1; i >= 0; i--) {
        const Group *group = deriver->forward.items[i];
        budget_blame(group->definitions.items[0]->span);
        EACH (array, group->arrays)
            adjoint_define(deriver, map_get(&deriver->states, array));
        group_differentiate(deriver, group);
    }
    EACH (state, derivation->of)
        adjoint_define(deriver, state);
    sums_merge(deriver);
}

/* Saving */

static bool has_many_steps(const Definition *definition)
{
    double count = 1;
    EACH (step, definition->steps) {
        if (step.start->kind != EXPR_CONSTANT || step.end->kind != EXPR_CONSTANT)
            return true;
        count *= (double)step.end->constant.i - (double)step.start->constant.i;
    }
    return count > MOST_STEPS_REPEATED;
}

/* Whether a maximum is taken along it, perhaps after a scale or a mask. The scores of a softmax are
 * many, and the forward kernel is faster if it never stores them. */
static bool is_score(const Deriver *deriver, const Array *array)
{
    EACH (group, deriver->forward) {
        const Definition *first = group->definitions.items[0];
        Arrays reads = definition_reads(deriver->arena, first);
        EACH (read, reads)
            if (read == array &&
                (first->steps.count
                     ? first->combine == COMBINE_MAX && group->arrays.items[0]->rank < array->rank
                     : group->arrays.items[0]->rank == array->rank &&
                           is_score(deriver, group->arrays.items[0])))
                return true;
    }
    return false;
}

static int greatest_rank(const Deriver *deriver)
{
    int rank = 0;
    EACH (argument, deriver->bounds->algorithm->arguments)
        rank = int_max(rank, argument.array ? argument.array->rank : 0);
    return rank;
}

static bool is_computed_whole(const ArrayState *state)
{
    for (int d = 0; d < state->array->rank; d++)
        if (state->computed.starts[d] != state->stored.starts[d] ||
            state->computed.ends[d] != state->stored.ends[d])
            return false;
    return true;
}

static bool is_worth_saving(const Deriver *deriver, const ArrayState *state)
{
    const Array *array = state->array;
    if (array->kind == ARRAY_OUTPUT ||
        combine_is_search(array->group->definitions.items[0]->combine))
        return array->kind == ARRAY_OUTPUT;
    if (array->group->repeat || state->loop || array->ends_range)
        return false;
    bool is_costly = state->ends;
    EACH (definition, array->group->definitions)
        is_costly |= has_many_steps(definition);
    return is_costly && is_computed_whole(state) && expr_is_true(state->live) &&
           array->rank <= greatest_rank(deriver) && !is_score(deriver, array);
}

static void need(Derivation *derivation, const Group *group)
{
    Deriver *deriver = &derivation->deriver;
    if (map_get(&derivation->is_needed, group))
        return;
    map_put(&derivation->is_needed, group, group);
    const ArrayState *own = map_get(&deriver->states, group->arrays.items[0]);
    if (own && own->loop) {
        Step step = own->loop->repeat.step;
        Exprs parts = {0};
        expr_collect(expr_binary(deriver->pool, OPERATION_SUB, step.end, step.start),
                     &(Map){.arena = deriver->arena}, &parts);
        EACH (part, parts)
            if (part->kind == EXPR_READ && part->array->group)
                need(derivation, part->array->group);
        EACH (other, own->loop->states)
            need(derivation, other);
    }
    EACH (definition, group->definitions) {
        Arrays reads = definition_reads(deriver->arena, definition);
        EACH (array, reads) {
            ArrayState *state = map_get(&deriver->states, array);
            if (!array->group || array->group == group || map_get(&derivation->is_saved, array))
                continue;
            if (state && derivation->chooses_saved && is_worth_saving(deriver, state)) {
                map_put(&derivation->is_saved, array, state);
                VEC_PUSH(deriver->arena, derivation->saved, state);
            } else {
                need(derivation, array->group);
            }
        }
    }
}

/* An array with the shape of another's box, counted from its start. It takes the other's name. */
static Array *array_of_box(Deriver *deriver, const ArrayState *state, ArrayKind kind)
{
    Array *array = state->array;
    Array *made = deriver_array(deriver, array->name, array->type, array->rank, &state->stored);
    made->kind = kind;
    made->pad = array->pad;
    made->pad_value = array->pad_value;
    if (!array->pad && deriver->computes_more && kind != ARRAY_OUTPUT) {
        made->pad = PAD_CONSTANT;
        made->pad_value = expr_constant(deriver->pool, array->type, (Scalar){0});
    }
    array->name = deriver_name(deriver, array->name, "_own");
    return made;
}

/* Has the groups read such an array in place of the other. */
static void redirect(Deriver *deriver, const ArrayState *state, const Array *to, GroupList groups)
{
    EACH (group, groups) {
        if (group == state->array->group || group == to->group)
            continue;
        EACH (definition, group->definitions) {
            Exprs parts = definition_parts(deriver->arena, definition);
            Map reads = {.arena = deriver->arena};
            EACH (part, parts) {
                const Expr *at[MAX_RANK];
                if (part->kind != EXPR_READ || part->array != state->array)
                    continue;
                for (int d = 0; d < part->count; d++)
                    at[d] = deriver_difference(
                        deriver, expr_replace(deriver->pool, part->operands[d], &reads),
                        state->stored.starts[d]);
                map_put(&reads, part, expr_element(deriver->pool, to, at));
            }
            group->definitions.items[definition_at] =
                definition_replace(deriver->pool, definition, &reads);
        }
    }
}

/* Declares the array with its box as its shape; or else a copy, whose group is appended. */
static const Array *declare(Deriver *deriver, const ArrayState *state, ArrayKind kind,
                            GroupList *groups)
{
    ExprPool *pool = deriver->pool;
    Array *array = state->array;
    const char *name = array->name;
    Array *copy = array_of_box(deriver, state, kind);
    StepList pure =
        definition_pure_steps(deriver->arena, array->group->definitions.items[0], &state->stored);
    const Expr *at[MAX_RANK];
    /* A small array is copied out, so that it can still be fused into its readers' loops. */
    bool is_same = kind != ARRAY_OUTPUT ||
                   (array->group->arrays.count == 1 && array->rank >= greatest_rank(deriver));
    EACH (step, pure) {
        at[step_at] = deriver_difference(deriver, expr_variable(pool, step.variable),
                                         expr_negate(pool, step.start));
        is_same &= step.start == expr_index(pool, 0);
    }
    if (is_same) {
        array->name = name;
        array->kind = kind;
        array->shape = copy->shape;
        array->pad = copy->pad;
        array->pad_value = copy->pad_value;
        return array;
    }
    VEC_PUSH(deriver->arena, *groups,
             deriver_define(deriver, copy, pure, expr_element(pool, array, at)));
    return copy;
}

/* Listing */

static Listing list_forward(Derivation *derivation)
{
    Deriver *deriver = &derivation->deriver;
    Listing listing = {.groups = deriver->forward};
    EACH (argument, deriver->bounds->algorithm->arguments) {
        if (argument.array)
            argument.array = ((ArrayState *)map_get(&deriver->states, argument.array))->array;
        if (argument.array || argument.variable->kind == VARIABLE_PARAM)
            VEC_PUSH(deriver->arena, listing.arguments, argument);
    }
    EACH (state, derivation->saved)
        if (state->array->kind != ARRAY_OUTPUT)
            VEC_PUSH(deriver->arena, listing.arguments,
                     (Argument){declare(deriver, state, ARRAY_OUTPUT, &listing.groups)});
    return listing;
}

/* Makes params of the sizes that only an output with no gradient gives. */
static void list_sizes(const Deriver *deriver, const Array *output, Map *sizes, Listing *listing)
{
    for (int d = 0; d < output->rank; d++) {
        const Expr *extent = output->shape[d];
        if (extent->kind != EXPR_VARIABLE || extent->variable->kind != VARIABLE_SIZE ||
            map_get(sizes, extent))
            continue;
        map_put(sizes, extent, extent);
        if (output->kind == ARRAY_OUTPUT && !scalar_type_is_float(output->type))
            VEC_PUSH(deriver->arena, listing->arguments, (Argument){.variable = extent->variable});
    }
}

/* Marks the arrays that are read under a test, or over a range that is not plain. */
static void mark_doubtful_reads(Deriver *deriver, const Expr *expr, bool is_doubtful, Map seen[2])
{
    if (!expr->has_read || map_get(&seen[is_doubtful], expr))
        return;
    map_put(&seen[is_doubtful], expr, expr);
    ArrayState *state = expr->kind == EXPR_READ ? map_get(&deriver->states, expr->array) : NULL;
    if (state)
        state->needs_shape |= is_doubtful;
    for (int i = REDUCE_FILTER; expr->kind == EXPR_REDUCE && i < expr->count; i++)
        is_doubtful |= !expr->operands[i]->invariant;
    bool is_lazy = expr->kind == EXPR_IF || expr->type == TYPE_BOOL;
    for (int i = 0; i < expr->count; i++)
        mark_doubtful_reads(deriver, expr->operands[i], is_doubtful || (is_lazy && i), seen);
}

static void find_shapes_needed(Deriver *deriver)
{
    Map seen[2] = {{deriver->arena}, {deriver->arena}};
    EACH (group, deriver->backward)
        EACH (definition, group->definitions) {
            bool is_doubtful = definition->number || !group->arrays.items[0]->shape;
            Exprs parts = definition_parts(deriver->arena, definition);
            for (int i = 0; is_doubtful && i < parts.count; i++)
                mark_doubtful_reads(deriver, parts.items[i], true, seen);
            for (int i = 0; i < group->arrays.count; i++)
                mark_doubtful_reads(deriver, definition->values[i], false, seen);
        }
    EACH (state, deriver->arrays) {
        if (!state->needs_shape || !state->array->group || is_computed_whole(state))
            continue;
        EACH (definition, state->array->group->definitions) {
            Arrays reads = definition_reads(deriver->arena, definition);
            EACH (read, reads)
                deriver->computes_more |= read->group != NULL;
        }
    }
}

static void list_needed(Derivation *derivation, GroupList groups, Listing *listing)
{
    Deriver *deriver = &derivation->deriver;
    EACH (group, groups) {
        if (!map_get(&derivation->is_needed, group))
            continue;
        VEC_PUSH(deriver->arena, listing->groups, group);
        EACH (array, group->arrays) {
            const ArrayState *state = map_get(&deriver->states, array);
            if (!state || !state->needs_shape || array->shape ||
                map_get(&derivation->is_saved, array))
                continue;
            const Array *declared = declare(deriver, state, ARRAY_INTERMEDIATE, &listing->groups);
            if (declared != array)
                redirect(deriver, state, declared, deriver->backward);
        }
    }
}

static Listing list_backward(Derivation *derivation)
{
    Deriver *deriver = &derivation->deriver;
    Listing listing = {0};
    Map sizes = {.arena = deriver->arena};
    EACH (argument, deriver->bounds->algorithm->arguments) {
        if (argument.array) {
            ArrayState *state = map_get(&deriver->states, argument.array);
            list_sizes(deriver, argument.array, &sizes, &listing);
            argument.array = state->array->group ? state->seed : state->array;
            if (state->array->group)
                state->array->kind = ARRAY_INTERMEDIATE;
        }
        if (argument.array || (argument.variable && argument.variable->kind == VARIABLE_PARAM))
            VEC_PUSH(deriver->arena, listing.arguments, argument);
    }
    find_shapes_needed(deriver);
    list_needed(derivation, deriver->forward, &listing);
    listing.forward_count = listing.groups.count;
    list_needed(derivation, deriver->backward, &listing);
    EACH (state, derivation->saved) {
        const Array *input = array_of_box(deriver, state, ARRAY_INPUT);
        VEC_PUSH(deriver->arena, listing.arguments, (Argument){input});
        redirect(deriver, state, input, listing.groups);
    }
    EACH (state, derivation->of)
        VEC_PUSH(deriver->arena, listing.arguments, (Argument){state->result});
    return listing;
}

static void derive(void *context)
{
    Derivation *derivation = context;
    Deriver *deriver = &derivation->deriver;
    deriver_start(derivation);
    if (!read_options(derivation))
        return;
    GradOptions options = derivation->options;
    if (!options.forward || derivation->chooses_saved) {
        differentiate(derivation);
        EACH (state, derivation->of)
            need(derivation, state->result->group);
    }
    listing_print(deriver, options.forward ? list_forward(derivation) : list_backward(derivation),
                  options.in_f64, &derivation->text);
}

const Source *gradient_derive(Arena *arena, const Bounds *bounds, GradOptions options,
                              Diagnostics *diagnostics)
{
    Map empty = {.arena = arena};
    Derivation derivation = {
        {arena, bounds->algorithm->pool, bounds, diagnostics, .names = empty, empty, empty},
        options,
        .is_saved = empty,
        empty,
        empty,
        {arena}};
    int errors = diagnostics_error_count(diagnostics);
    budget_run(&(WorkBudget){0}, "deriving the gradient", derive, &derivation, diagnostics);
    if (diagnostics_error_count(diagnostics) > errors)
        return NULL;
    const char *path = arena_format(arena, "%s_%s.alg", bounds->algorithm->name,
                                    options.forward ? "forward" : "grad");
    return source_from_text(arena, path, text_string(&derivation.text), derivation.text.length);
}
