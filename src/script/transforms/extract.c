/* extract: makes a reduction inside an expression an array of its own, which can be scheduled. */
#include "analysis/extract.h"
#include "script/transform.h"

typedef struct {
    Node *leaf;
    NestedReduction nested; /* whose `expr` may instead be a call */
} ReductionSite;

typedef VEC(ReductionSite) ReductionSites;

static ReductionSites find_sites(Script *script, Subject reader, const char *variable)
{
    ReductionSites sites = {0};
    EACH (leaf, reader.leaves) {
        NestedReductions all = definition_nested_reductions(script->arena, leaf->leaf.definition);
        EACH (nested, all)
            if (reduction_variable(nested.expr, variable))
                VEC_PUSH(script->arena, sites, (ReductionSite){leaf, nested});
    }
    if (sites.count)
        return sites;
    EACH (leaf, reader.leaves) {
        Exprs calls = definition_calls(script->arena, leaf->leaf.definition, variable);
        EACH (call, calls)
            VEC_PUSH(script->arena, sites, (ReductionSite){leaf, {call}});
    }
    return sites;
}

static void report_none(Script *script, Subject reader, Word variable)
{
    Diagnostic *error =
        script_refuse(script, variable.span, "no reduction inside an expression of %s binds %s",
                      reader.name, variable.text);
    EACH (leaf, reader.leaves) {
        const Variable *own = leaf_variable(leaf, variable.text);
        if (own) {
            diagnostic_note(error, own->span, "%s is a dimension of %s", own->name, reader.name);
            diagnostic_help(error, "it can be scheduled as it is: tile %s [%s = ...]", reader.name,
                            own->name);
            return;
        }
    }
    EACH (leaf, reader.leaves) {
        NestedReductions all = definition_nested_reductions(script->arena, leaf->leaf.definition);
        EACH (nested, all)
            diagnostic_note(error, nested.expr->reduction->steps.items[0]->span,
                            "this one is `%s from %s`", nested.name,
                            leaf_name(script->arena, leaf));
    }
}

static const ReductionSite *choose_site(Script *script, const TransformCall *call)
{
    Subject reader = call->arrays.items[0];
    Word variable = call->word;
    ReductionSites sites = find_sites(script, reader, variable.text);
    if (!sites.count) {
        report_none(script, reader, variable);
        return NULL;
    }
    bool numbered = call->number_span.source;
    if (numbered ? call->number >= 0 && call->number < sites.count : sites.count == 1)
        return &sites.items[call->number];
    bool reduces = sites.items[0].nested.expr->kind == EXPR_REDUCE;
    Diagnostic *error = script_refuse(
        script, variable.span, reduces ? "%s has %d reduction%s over %s" : "%s has %d call%s of %s",
        reader.name, sites.count, sites.count == 1 ? "" : "s", variable.text);
    EACH (site, sites)
        if (reduces)
            diagnostic_note(error, reduction_variable(site.nested.expr, variable.text)->span,
                            "this is %s:%d", variable.text, site_at);
    diagnostic_help(error, "say which: %s = extract %s:0 from %s", call->new_name.text,
                    variable.text, reader.name);
    return NULL;
}

bool reduction_has_lanes(Arena *arena, const Node *leaf, const Expr *reduce)
{
    EACH (step, leaf->leaf.inner.steps) {
        Exprs parts = {0};
        expr_collect(reduce, &(Map){.arena = arena}, &parts);
        EACH (part, parts)
            if (part->kind == EXPR_REDUCE && VEC_LAST(part->reduction->steps) == step)
                return true;
    }
    return false;
}

static bool apply_extract(Script *script, TransformCall *call)
{
    const ReductionSite *site = choose_site(script, call);
    if (!site)
        return false;
    Subject reader = call->arrays.items[0];
    if (reduction_has_lanes(script->arena, site->leaf, site->nested.expr)) {
        Diagnostic *error = script_refuse(
            script, call->word.span, "extracting the reduction over %s would take away its lanes",
            call->word.text);
        note_earlier(script, error, site->leaf->leaf.inner.line, "it was given them here");
        diagnostic_help(error, "extract it first, and vectorize %s", call->new_name.text);
        return false;
    }
    const Definition *definition = site->leaf->leaf.definition;
    bool reduces = site->nested.expr->kind == EXPR_REDUCE;
    Word name = call->new_name;
    Extraction extraction =
        reduces
            ? definition_extract(script->bounds, definition, &site->nested, name.text, name.span)
            : definition_extract_part(script->bounds, definition, site->nested.expr, name.text,
                                      name.span);
    if (!extraction.group) {
        Diagnostic *error =
            script_refuse(script, call->word.span, "the %s %s cannot leave %s",
                          reduces ? "reduction over" : "call of", call->word.text, reader.name);
        diagnostic_note(error, extraction.cause, "%s", extraction.obstacle);
        return false;
    }
    Node *leaf = site->leaf;
    draft_extract(script->draft, leaf, extraction.reader, extraction.group, reader.placement->home);
    VEC_PUSH(script->arena, script->draft->made, extraction.group->arrays.items[0]);

    const Placement *missing = tree_missing_producer(
        script->tree, tree_placement(script->tree, extraction.group)->leaves.items[0]);
    if (!missing)
        return script_check_loops(script, leaf);
    Diagnostic *error =
        script_refuse(script, call->word.span, "%s could not read %s, which exists only in %s",
                      call->new_name.text, placement_name(missing), missing->home->loop.name);
    note_earlier(script, error, missing->fused, "it was fused here");
    diagnostic_help(error, "extract it first");
    return false;
}

const Transform transform_extract = {
    .help = {"extract",
             "acc = extract k from y\nacc = extract k:1 from y\nweights = extract exp from y",
             "Makes a reduction inside an expression an array of its own",
             "The reduction that binds `k` becomes a new array, which `y` reads; if several do,\n"
             "`k:0` is the leftmost. Its dimensions are the enclosing variables that it uses, by\n"
             "their names. It starts just before its reader, with no loops. It must not read the\n"
             "array being updated, or use a variable whose range depends on data. The name of\n"
             "a maths function picks a call of it in the same way."},
    .operands = {{NULL, OPERAND_NUMBERED_WORD, 0}, {"from", OPERAND_DEFINITIONS, SINGLE}},
    .gives = GIVES_ARRAY,
    .reshapes = true,
    .apply = apply_extract,
};
