/* factor, prefix, scatter and polyphase: take a reduction in fewer steps, through an array of
 * shared work. normalize gives its elements the same steps. */
#include "analysis/regroup.h"
#include "analysis/strict.h"
#include "script/transform.h"

/* The variable that the call names in a definition that no line has given loops; or NULL. */
static const Variable *find_variable(Script *script, const TransformCall *call, VariableKind kind)
{
    Subject subject = call->arrays.items[0];
    const Node *leaf = subject.leaves.items[0];
    if (!script_check_dimension(script, subject, call->word) ||
        !script_check_untouched(script, call, subject))
        return NULL;
    const Variable *variable = leaf_variable(leaf, call->word.text);
    if (variable && variable->kind == kind)
        return variable;
    script_refuse(script, call->word.span, "%s takes %s of %s, and %s is not one", call->transform,
                  kind == VARIABLE_PURE ? "an array dimension" : "a reduction variable",
                  subject.name, call->word.text);
    return NULL;
}

static const Definition *definition_named(const TransformCall *call)
{
    return call->arrays.items[0].leaves.items[0]->leaf.definition;
}

static bool regroup(Script *script, TransformCall *call, const Variable *variable,
                    Extraction extraction)
{
    Subject subject = call->arrays.items[0];
    Node *leaf = subject.leaves.items[0];
    bool rounds =
        call->word.text ? leaf_rounds(leaf) : sum_may_be_long(script, leaf->leaf.definition);
    if (!extraction.group || (rounds && script->exact)) {
        Diagnostic *error = call->word.text
                                ? script_refuse(script, call->word.span, "cannot %s %s from %s",
                                                call->transform, call->word.text, subject.name)
                                : script_refuse(script, subject.span,
                                                "cannot take the phases of %s apart", subject.name);
        if (extraction.group)
            diagnostic_help(error, "that would reorder floats, which --exact forbids");
        else
            diagnostic_note(error, extraction.cause, "%s", extraction.obstacle);
        return false;
    }
    if (rounds)
        VEC_PUSH(script->arena, script->draft->reorders,
                 (Reorder){script->line, variable, subject.array});
    draft_extract(script->draft, leaf, extraction.reader, extraction.group,
                  subject.placement->home);
    VEC_PUSH(script->arena, script->draft->made, extraction.group->arrays.items[0]);
    return true;
}

static bool apply_factor(Script *script, TransformCall *call)
{
    const Variable *variable = find_variable(script, call, VARIABLE_STEP);
    if (!variable)
        return false;
    const Definition *definition = definition_named(call);
    int first = (int)(definition_step(definition, variable) - definition->steps.items);
    if (call->number_span.source && first && combine_is_search(definition->combine))
        return regroup(
            script, call, variable,
            obstructed("a search goes by blocks of its first variable", definition->span));
    if (call->number_span.source)
        return regroup(script, call, variable,
                       definition_factor_blocks(script->bounds, definition, call->number,
                                                call->new_name.text, call->new_name.span));
    if (definition->number && !first)
        return regroup(script, call, variable,
                       definition_extract_steps(script->bounds, definition, call->new_name.text,
                                                call->new_name.span));
    return regroup(script, call, variable,
                   definition_factor(script->bounds, definition, first, call->new_name.text,
                                     call->new_name.span));
}

static bool apply_prefix(Script *script, TransformCall *call)
{
    const Variable *variable = find_variable(script, call, VARIABLE_STEP);
    return variable && regroup(script, call, variable,
                               definition_prefix(script->bounds, definition_named(call),
                                                 call->new_name.text, call->new_name.span));
}

static bool apply_scatter(Script *script, TransformCall *call)
{
    const Variable *variable = find_variable(script, call, VARIABLE_PURE);
    return variable && regroup(script, call, variable,
                               definition_scatter(script->bounds, definition_named(call), variable,
                                                  call->new_name.text, call->new_name.span));
}

static bool apply_polyphase(Script *script, TransformCall *call)
{
    const Definition *definition = definition_named(call);
    return script_check_untouched(script, call, call->arrays.items[0]) &&
           regroup(script, call,
                   definition->steps.count ? VEC_LAST(definition->steps).variable : NULL,
                   definition_polyphase(script->bounds, definition, call->new_name.text,
                                        call->new_name.span));
}

static bool apply_normalize(Script *script, TransformCall *call)
{
    const Variable *variable = find_variable(script, call, VARIABLE_STEP);
    if (!variable)
        return false;
    Subject subject = call->arrays.items[0];
    const Definition *definition = definition_named(call);
    const Step *step = definition_step(definition, variable);
    Exprs origins = step_origins(script->bounds->algorithm->pool, *step);
    Extraction result = {.obstacle = "its start has no such operand", .cause = variable->span};
    if (call->number >= 0 && call->number < origins.count)
        result =
            definition_normalize(script->bounds, definition, (int)(step - definition->steps.items),
                                 origins.items[call->number]);
    bool rounds = result.reader && sum_may_be_long(script, result.reader);
    if (!result.reader || (rounds && script->exact)) {
        Diagnostic *error = script_refuse(script, call->word.span, "cannot normalize %s of %s",
                                          variable->name, subject.name);
        if (result.reader)
            diagnostic_help(error, "that would reorder a long sum, which --exact forbids");
        else
            diagnostic_note(error, result.cause, "%s", result.obstacle);
        return false;
    }
    if (rounds)
        VEC_PUSH(script->arena, script->draft->reorders,
                 (Reorder){script->line, variable, subject.array});
    leaf_define(script->arena, subject.placement->leaves.items[0], result.reader);
    return true;
}

const Transform transform_normalize = {
    .help =
        {"normalize", "normalize s of out\nnormalize s:1 of out",
         "Gives a window that moves, or is clipped, one range for all elements",
         "A range such as `max(x - 2, 0)..min(x + 3, W)` becomes `0..5`, counted from `x - 2`,\n"
         "and the steps that were outside it are skipped. Lanes along `x` then read\n"
         "neighbours. `s:1` counts from the second operand of the `max`. It comes before other\n"
         "lines about `out`, and reorders only a long float sum."},
    .operands = {{NULL, OPERAND_NUMBERED_WORD, 0}, {"of", OPERAND_ARRAYS, SINGLE}},
    .reshapes = true,
    .apply = apply_normalize,
};

const Transform transform_factor = {
    .help =
        {"factor", "rows = factor s from out\nblocks = factor s from out by 8",
         "Takes a reduction's last variables in an array of their own",
         "The steps over `s` and the variables after it become a new array, and `out` combines\n"
         "those results. Factors of a sum that do not use them stay in `out`. Two variables that\n"
         "it uses only as a sum, such as `y + r`, make one dimension, so neighbouring windows\n"
         "share their rows. With `by`, the array takes so many values of the one variable at a\n"
         "time, which shortens a wide window, or leaves a search one block to look in. From an\n"
         "update, as `out:1`, it takes all the steps, so `s` must be the first. It comes before\n"
         "other lines about `out`, and reorders floats."},
    .operands = {{NULL, OPERAND_WORD, 0},
                 {"from", OPERAND_DEFINITIONS, SINGLE},
                 {"by", OPERAND_NUMBER, OPTIONAL}},
    .gives = GIVES_ARRAY,
    .reshapes = true,
    .apply = apply_factor,
};

const Transform transform_prefix = {
    .help = {"prefix", "sums = prefix k from out", "Takes overlapping ranges from one scan",
             "The new array has the running results of the terms, and `out` reads one of them, as\n"
             "for `k in 0..=i`. Where both ends of the range move, a sum of integers takes the\n"
             "difference of two. It comes before other lines about `out`, and reorders floats."},
    .operands = {{NULL, OPERAND_WORD, 0}, {"from", OPERAND_ARRAYS, SINGLE}},
    .gives = GIVES_ARRAY,
    .reshapes = true,
    .apply = apply_prefix,
};

const Transform transform_scatter = {
    .help = {"scatter", "bins = scatter k from out",
             "Sends each step to the one element that takes it",
             "Where a step counts only if a key equals the dimension `k`, as under\n"
             "`where label[i] == k`, the new array is updated at that key in one pass, and `out`\n"
             "reads it. It comes before other lines about `out`, and reorders floats."},
    .operands = {{NULL, OPERAND_WORD, 0}, {"from", OPERAND_ARRAYS, SINGLE}},
    .gives = GIVES_ARRAY,
    .reshapes = true,
    .apply = apply_scatter,
};

const Transform transform_polyphase = {
    .help =
        {"polyphase", "phases = polyphase out", "Takes only the steps that each phase needs",
         "Where a step counts only under a test like `where (x + s) % 2 == 0`, as in upsampling\n"
         "and transposed convolutions, the new array has a dimension `x_phase` for `x % 2`, its\n"
         "`x` is `x // 2`, and its `s` counts the steps that pass. `out` interleaves the phases.\n"
         "It comes before other lines about `out`, and reorders only a long float sum."},
    .operands = {{NULL, OPERAND_ARRAYS, SINGLE}},
    .gives = GIVES_ARRAY,
    .reshapes = true,
    .apply = apply_polyphase,
};
