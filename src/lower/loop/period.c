/* Cuts a loop whose lanes divide their position by something long, as `a[(x + s) % W]` does, at the
 * places where the quotient changes. Between those the quotient is a scalar and the remainder goes
 * up by ones. The tile that has such a place is left as it was. */
#include "affine/hull.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/passes.h"

enum {
    FEWEST_TILES = 2, /* in a period */
    NEAR = 64         /* an excess up to this is an edge, which `separate` keeps apart */
};

/* Of `first + axis` by `period`, where `first` goes up by `step` with the counter. */
typedef struct {
    const Op *op;
    const Index *first, *period;
    int axis;
    int64_t lanes, step;
} Division;

typedef VEC(Division) Divisions;

static bool divides_lanes(const Op *op)
{
    Scalar divisor;
    return op->def == TILE(elementwise) && op->results[0]->type->element == TYPE_INDEX &&
           (value_is_operation(op->results[0], OPERATION_MOD) ||
            value_is_operation(op->results[0], OPERATION_FLOORDIV)) &&
           !(value_constant(op->operands[1], &divisor) && divisor.i < NEAR);
}

static bool form_is_invariant(Forms *forms, const Index *form, const Region *body)
{
    Indexes symbols = {0};
    index_symbols(forms_affine(forms), form, &symbols);
    EACH (symbol, symbols) {
        const Value *value = forms_value(index_atom(symbol), NULL);
        if (!value || value->type->rank ||
            !value_is_invariant(value, body, &(Map){.arena = forms_affine(forms)->arena}))
            return false;
    }
    return true;
}

static const Facts *facts_in(Forms *forms, const Region *region)
{
    if (region->owner)
        return forms_inside(forms, facts_in(forms, region->outer), region);
    const Facts *facts = NULL;
    for (int i = 0; i < region->ops.count && !region->ops.items[i]->def->regions; i++)
        facts = forms_after(forms, facts, region->ops.items[i]);
    return facts;
}

/* Half of each period of a reflection runs backwards, so nothing is gained there. */
static bool is_reflected(Forms *forms, const Op *division)
{
    EACH (op, division->parent->ops) {
        const Value *result = op->result_count ? op->results[0] : NULL;
        bool may_fold = result && result->type->element == TYPE_INDEX &&
                        value_is_operation(result, OPERATION_MIN);
        const Atom *atom = may_fold ? index_atom(forms_index(forms, result)) : NULL;
        Fold fold;
        if (atom && atom_is_fold(forms_affine(forms), atom, &fold) &&
            fold.period == forms_index(forms, division->operands[1]))
            return true;
    }
    return false;
}

static bool match_division(Forms *forms, const Op *op, Division *division)
{
    Affine *affine = forms_affine(forms);
    const Region *body = op->parent;
    const Index *a = forms_index(forms, op->operands[0]), *b = forms_index(forms, op->operands[1]),
                *counter = forms_index(forms, body->arguments.items[0]);
    const Term *lane = a->count ? &a->terms[a->count - 1] : NULL;
    int axis;
    if (!lane || lane->coefficient != 1 || lane->atom->kind != ATOM_SYMBOL ||
        forms_value(lane->atom, &axis))
        return false;
    *division =
        (Division){op,   index_without(affine, a, a->count - 1), b,
                   axis, (int64_t)lane->atom->range.most + 1,    index_coefficient(a, counter)};
    const Index *origin = index_add_scaled(affine, division->first, -division->step, counter);
    if (division->step < 1 || division->step > MAX_TILE_TYPE_ELEMENTS ||
        b->range.most < FEWEST_TILES * division->step || !form_is_invariant(forms, origin, body) ||
        !form_is_invariant(forms, b, body) || is_reflected(forms, op))
        return false;
    const Facts *facts = facts_in(forms, body);
    return !facts_prove(affine, facts, index_constant(affine, -NEAR), division->first) ||
           !facts_prove(affine, facts, division->first, index_offset(affine, b, NEAR));
}

static Value *emit_symbol(void *rewriter, const Atom *symbol, Value *argument)
{
    (void)argument;
    return rewriter_value(rewriter, forms_value(symbol, NULL));
}

/* A part of the division, ahead of its place in the body. */
static Value *emit_early(Rewriter *rewriter, Division division, const Index *form)
{
    Indexes symbols = {0};
    Map done = {.arena = rewriter->builder->arena};
    index_symbols(forms_affine(rewriter->pass), form, &symbols);
    EACH (symbol, symbols)
        rewriter_hoist(rewriter, forms_value(index_atom(symbol), NULL), division.op->parent, &done);
    return index_emit(rewriter->builder, form, emit_symbol, rewriter);
}

/* The iterations from `from` in which no quotient changes. Gives how many there are. */
static Value **emit_run(Rewriter *rewriter, const Op *loop, Divisions divisions, Value *from,
                        Value *const *initial, Value **count)
{
    Builder *builder = rewriter->builder;
    const Region *body = loop->regions[0];
    Value *zero = tiny_index(builder, 0);
    Value **firsts = NEW_ARRAY(builder->arena, Value *, divisions.count);
    rewriter_map_iteration(rewriter, body, from, initial);
    *count = tiny_binary(builder, OPERATION_SUB, rewriter_value(rewriter, loop->operands[1]), from);
    EACH (division, divisions) {
        Value *first = emit_early(rewriter, division, division.first);
        Value *period = emit_early(rewriter, division, division.period);
        Value *rest = tiny_binary(builder, OPERATION_MOD, first, period);
        Value *room = tiny_binary(builder, OPERATION_SUB, period, rest);
        room = tiny_binary(builder, OPERATION_ADD, room,
                           tiny_index(builder, division.step - division.lanes));
        room = tiny_binary(builder, OPERATION_FLOORDIV, room, tiny_index(builder, division.step));
        room = tile_select(builder, tiny_binary(builder, OPERATION_LT, zero, period), room, zero);
        *count = tiny_binary(builder, OPERATION_MIN, *count, room);
        firsts[division_at] = value_is_operation(division.op->results[0], OPERATION_MOD)
                                  ? rest
                                  : tiny_binary(builder, OPERATION_FLOORDIV, first, period);
    }
    *count = tiny_binary(builder, OPERATION_MAX, *count, zero);

    OpenLoop run = loop_open(builder, body->arguments.items[0]->name, zero, *count,
                             loop->result_count, initial);
    rewriter_map_iteration(rewriter, body, tiny_binary(builder, OPERATION_ADD, from, run.index),
                           run.carried);
    for (int at = 0, next = 0; at < body->ops.count - 1; at++) {
        const Op *op = body->ops.items[at];
        if (next == divisions.count || op != divisions.items[next].op) {
            rewriter_op(rewriter, op);
            continue;
        }
        Division division = divisions.items[next];
        const Type *type = op->results[0]->type;
        Value *value = firsts[next++];
        if (value_is_operation(op->results[0], OPERATION_MOD)) {
            Value *moved =
                tiny_binary(builder, OPERATION_MUL, run.index, tiny_index(builder, division.step));
            value = tiny_binary(builder, OPERATION_ADD, value, moved);
            value = tile_binary(builder, OPERATION_ADD, value,
                                tile_iota(builder, type->rank, division.axis, division.lanes));
        }
        rewriter_map(rewriter, op->results[0], tile_expand(builder, value, type));
    }
    return loop_close(builder, &run, rewriter_operands(rewriter, VEC_LAST(body->ops)));
}

/* Each turn takes a run, and then the one iteration that ends it. It carries where it has got to.
 */
static Value **emit_periods(Rewriter *rewriter, const Op *loop, Divisions divisions)
{
    Builder *builder = rewriter->builder;
    int count = loop->result_count;
    Value **operands = rewriter_operands(rewriter, loop);
    Value *start = operands[0], *end = operands[1], *one = tiny_index(builder, 1), *length;
    operands[1] = start;
    OpenLoop turns = loop_open(builder, "period", start, end, count + 1, operands + 1);
    /* The min and max change nothing, but tell later passes the counter's range. */
    Value *from = tiny_binary(builder, OPERATION_MAX, turns.carried[0], start);
    from = tiny_binary(builder, OPERATION_MIN, from, tiny_binary(builder, OPERATION_SUB, end, one));
    Value **carried = emit_run(rewriter, loop, divisions, from, turns.carried + 1, &length);
    Value *last = tiny_binary(builder, OPERATION_ADD, from, length);
    builder_enter(builder);
    rewriter_map_iteration(rewriter, loop->regions[0], last, carried);
    Region *then = loop_yield(builder, count, rewriter_splice(rewriter, loop->regions[0]));
    builder_enter(builder);
    Region *otherwise = loop_yield(builder, count, carried);
    carried = loop_if(builder, tiny_binary(builder, OPERATION_LT, last, end), then, otherwise);

    Value **next = NEW_ARRAY(builder->arena, Value *, count + 1);
    next[0] = tiny_binary(builder, OPERATION_ADD, last, one);
    for (int i = 0; i < count; i++)
        next[i + 1] = carried[i];
    Value *is_done = tiny_binary(builder, OPERATION_LE, end, next[0]);
    builder_op(builder, LOOP(break), NULL, OPERANDS(is_done), NO_ATTRIBUTES);
    return loop_close(builder, &turns, next) + 1;
}

static bool period_hook(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    Forms *forms = rewriter->pass;
    Affine *affine = forms_affine(forms);
    if (op->def != LOOP(accumulate) || op->attribute_count || loop_may_break(op))
        return false;
    const Region *body = op->regions[0];
    Divisions divisions = {0};
    EACH (inner, body->ops) {
        Division division;
        if (divides_lanes(inner) && match_division(forms, inner, &division))
            VEC_PUSH(builder->arena, divisions, division);
    }
    if (!divisions.count)
        return false;
    Value *is_long = tiny_bool(builder, true);
    EACH (division, divisions) {
        const Index *least = index_constant(affine, FEWEST_TILES * division.step);
        if (facts_prove(affine, facts_in(forms, op->parent), least, division.period))
            continue;
        Value *period = emit_early(rewriter, division, division.period);
        Value *holds =
            tiny_binary(builder, OPERATION_LE, tiny_index(builder, least->constant), period);
        is_long = tiny_binary(builder, OPERATION_AND, is_long, holds);
    }
    if (value_constant(is_long, &(Scalar){0})) {
        rewriter_map_results(rewriter, op, emit_periods(rewriter, op, divisions));
        return true;
    }
    builder_enter(builder);
    Region *then = loop_yield(builder, op->result_count, emit_periods(rewriter, op, divisions));
    builder_enter(builder);
    rewriter_copy(rewriter, op);
    Value **results = NEW_ARRAY(builder->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = rewriter_value(rewriter, op->results[i]);
    rewriter_map_results(
        rewriter, op,
        loop_if(builder, is_long, then, loop_yield(builder, op->result_count, results)));
    return true;
}

Kernel *pass_period(const Kernel *kernel, const Target *target)
{
    (void)target;
    if (!region_has(kernel->body, divides_lanes))
        return (Kernel *)kernel;
    return rewriter_run(rewriter_create(kernel, period_hook, forms_create(kernel)));
}
