#include "lower/loop/interior.h"

#include "affine/hull.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"

/* Prime, so that every loop has a ragged end. */
enum { SAMPLE_SIZE = 1000003, SAMPLE_GAP = 4099 };

/* A walk over one loop's body. */
typedef struct {
    Interior *interior;
    Forms *forms;
    Affine *affine;
    const Facts *facts; /* with the conditions so far */
    Indexes conditions;
    Map seen;
} Survey;

static int64_t sample(Interior *interior, const Index *index);

static int64_t sample_value(Interior *interior, const Value *value)
{
    Forms *forms = interior->simplifier->forms;
    const Op *owner = value->op ? NULL : value->region->owner;
    if (!owner) /* a later value is larger, so a range that is read from data is not empty */
        return SAMPLE_SIZE + (value->region->depth ? (int64_t)SAMPLE_GAP * value->id : 0);
    int at = 0;
    while (value->region->arguments.items[at] != value)
        at++;
    if (owner->def == LOOP(parallel))
        return (sample(interior, forms_index(forms, owner->operands[at])) - 1) / 2;
    if (at > 0)
        return sample(interior, forms_index(forms, owner->operands[at + 1]));
    int64_t start = sample(interior, forms_index(forms, owner->operands[0]));
    return start / 2 +
           (sample(interior, forms_index(forms, owner->operands[1])) - 1 + start % 2) / 2;
}

static int64_t sample_symbol(void *context, const Atom *symbol, int64_t argument)
{
    (void)argument;
    Interior *interior = context;
    int64_t *known = map_get(&interior->samples, symbol);
    if (!known) {
        const Value *value = forms_value(symbol, NULL);
        known = NEW(interior->samples.arena, int64_t);
        *known = wide_min(wide_max(value ? sample_value(interior, value) : 0, symbol->range.least),
                          symbol->range.most);
        map_put(&interior->samples, symbol, known);
    }
    return *known;
}

static int64_t sample(Interior *interior, const Index *index)
{
    return index_evaluate(index, sample_symbol, interior);
}

static bool hull_of_tile_symbol(void *context, const Atom *symbol, Hull *hull)
{
    const Value *value = forms_value(symbol, NULL);
    *hull = value ? (Hull){0}
                  : (Hull){index_constant(context, 0), index_constant(context, symbol->range.most)};
    return !value || value->type->rank;
}

/* A form of scalars that is at least 0 only if `index` is so all over its tile, and that is so in
 * the sample; else NULL. */
static const Index *likely(Survey *survey, const Index *index)
{
    const Index *least =
        index_hull(survey->affine, survey->facts, index, hull_of_tile_symbol, survey->affine).least;
    return least && sample(survey->interior, least) >= 0 ? least : NULL;
}

static bool assume(Survey *survey, const Index *condition)
{
    Affine *affine = survey->affine;
    if (condition && !facts_prove(affine, survey->facts, index_constant(affine, 0), condition)) {
        VEC_PUSH(affine->arena, survey->conditions, condition);
        survey->facts = facts_assume(affine, survey->facts, index_constant(affine, 0), condition);
    }
    return condition;
}

static bool assume_order(Survey *survey, const Index *a, int gap, const Index *b)
{
    return assume(
        survey, likely(survey, index_sub(survey->affine, b, index_offset(survey->affine, a, gap))));
}

/* Whether the form varies along this axis, or along any if it is -1. */
static bool varies_along(Survey *survey, const Index *index, int wanted)
{
    Indexes symbols = {0};
    index_symbols(survey->affine, index, &symbols);
    EACH (symbol, symbols) {
        int axis;
        if (!forms_value(index_atom(symbol), &axis) && (wanted < 0 || axis == wanted))
            return true;
    }
    return false;
}

static void assume_no_wrap(Survey *survey, const Index *a, const Index *b)
{
    for (int quotient = 0; quotient <= index_is_constant(b); quotient++) {
        const Index *rest = index_add_scaled(survey->affine, a, -quotient, b);
        const Index *above = likely(survey, rest),
                    *below = likely(survey, index_sub(survey->affine, b,
                                                      index_offset(survey->affine, rest, 1)));
        if (above && below) {
            assume(survey, above);
            assume(survey, below);
        }
    }
}

/* Assumes away the clamps and wraps along the lanes, and returns what is left of the form. */
static const Index *survey_form(Survey *survey, const Index *index, int lanes)
{
    index = facts_simplify(survey->affine, survey->facts, index);
    for (int i = 0; i < index->count && lanes >= 0; i++) {
        const Atom *atom = index->terms[i].atom;
        if (!atom->b || map_get(&survey->seen, atom) ||
            !varies_along(survey, index_of_atom(survey->affine, atom), lanes))
            continue;
        map_put(&survey->seen, atom, atom);
        const Index *a = survey_form(survey, atom->a, lanes),
                    *b = survey_form(survey, atom->b, lanes);
        if (atom->kind == ATOM_MOD)
            assume_no_wrap(survey, a, b);
        else if ((atom->kind == ATOM_MIN || atom->kind == ATOM_MAX) &&
                 !assume_order(survey, a, 0, b))
            assume_order(survey, b, 0, a);
    }
    return facts_simplify(survey->affine, survey->facts, index);
}

static void survey_test(Survey *survey, const Value *value)
{
    const Op *op = value->op;
    if (!op || !value->type->rank || !(op->def->traits & PURE) || map_get(&survey->seen, value))
        return;
    map_put(&survey->seen, value, value);
    Operation operation;
    const Index *a, *b;
    if (!simplifier_comparison(survey->interior->simplifier, op, &operation, &a, &b)) {
        for (int i = 0; i < op->operand_count; i++)
            if (op->operands[i]->type->element == TYPE_BOOL)
                survey_test(survey, op->operands[i]);
        return;
    }
    a = survey_form(survey, a, value->type->rank - 1);
    b = survey_form(survey, b, value->type->rank - 1);
    if (varies_along(survey, index_sub(survey->affine, a, b), -1) &&
        !assume_order(survey, a, operation != OPERATION_LE, b))
        assume_order(survey, b, 1, a);
}

/* Offsets of 32 bits make a gather by data twice as wide. Larger buffers take the general version.
 */
static void survey_gather(Survey *survey, const Access *access)
{
    Affine *affine = survey->affine;
    bool by_data = false;
    for (int i = 0; i < access->buffer->type->rank; i++) {
        Indexes symbols = {0};
        index_symbols(affine, forms_index(survey->forms, access->subscripts[i]), &symbols);
        EACH (symbol, symbols) {
            const Value *value = forms_value(index_atom(symbol), NULL);
            by_data |= value && value->type->rank;
        }
    }
    const Index *size;
    forms_strides(survey->forms, access->buffer, &size);
    if (by_data && !index_is_constant(size))
        assume(survey, index_sub(affine, index_constant(affine, SMALL_BUFFER), size));
}

static bool is_counter(const Value *value, const Op *loop)
{
    const Region *body = loop->regions[0];
    return !value->op && value->region == body &&
           (loop->def == LOOP(parallel) || value == body->arguments.items[0]);
}

static bool is_known_on_entry(Survey *survey, const Index *condition, const Op *loop)
{
    Indexes symbols = {0};
    index_symbols(survey->affine, condition, &symbols);
    EACH (symbol, symbols) {
        const Value *value = forms_value(index_atom(symbol), NULL);
        if (region_within(value->region, loop->regions[0]) && !is_counter(value, loop))
            return false;
    }
    return true;
}

static bool carries_tile(const Op *loop)
{
    for (int i = 0; i < loop->result_count; i++)
        if (type_is_tile(loop->results[i]->type))
            return true;
    return false;
}

/* A condition under which another holds at every step of the loop, if that is likely; else NULL. */
static const Index *throughout(Survey *survey, const Op *loop, const Index *condition)
{
    const Index *counter = forms_index(survey->forms, loop->regions[0]->arguments.items[0]);
    Hull steps = {forms_index(survey->forms, loop->operands[0]),
                  index_offset(survey->affine, forms_index(survey->forms, loop->operands[1]), -1)};
    const Index *always =
        index_hull_over(survey->affine, survey->facts, condition, counter, steps).least;
    return !always || always == condition ? always : likely(survey, always);
}

/* An accumulator's loop belongs to the tile around it, if its conditions can hold for all its
 * steps. Any other loop is cut on its own. */
static void survey_inner_loop(Survey *survey, const Op *loop)
{
    Indexes conditions = carries_tile(loop)
                             ? interior_conditions(survey->interior, loop, survey->facts)
                             : (Indexes){0};
    EACH (condition, conditions)
        assume(survey, throughout(survey, loop, condition));
}

static void survey_region(Survey *survey, const Region *region)
{
    EACH (op, region->ops) {
        Access access;
        Operation operation;
        if (tile_access(op, &access)) {
            survey_test(survey, access.mask);
            survey_gather(survey, &access);
            for (int i = 0; !access.axes && i < access.buffer->type->rank; i++)
                survey_form(survey, forms_index(survey->forms, access.subscripts[i]),
                            access.type->rank - 1);
        } else if (op_operation(op, &operation) && operation == OPERATION_SELECT) {
            survey_test(survey, op->operands[0]);
        } else if (op->def == LOOP(accumulate)) {
            survey_inner_loop(survey, op);
        } else if (op->def == LOOP(if)) {
            for (int i = 0; i < 2; i++) {
                const Facts *outside = survey->facts;
                int first = survey->conditions.count;
                survey->facts = forms_inside(survey->forms, outside, op->regions[i]);
                survey_region(survey, op->regions[i]);
                for (; first < survey->conditions.count; first++)
                    outside =
                        facts_assume(survey->affine, outside, index_constant(survey->affine, 0),
                                     survey->conditions.items[first]);
                survey->facts = outside;
            }
        }
    }
}

Indexes interior_conditions(Interior *interior, const Op *loop, const Facts *facts)
{
    Simplifier *simplifier = interior->simplifier;
    Arena *arena = simplifier->affine->arena;
    Survey survey = {interior,
                     simplifier->forms,
                     simplifier->affine,
                     forms_inside(simplifier->forms, facts, loop->regions[0]),
                     {0},
                     {.arena = arena}};
    survey_region(&survey, loop->regions[0]);
    Indexes conditions = {0};
    EACH (condition, survey.conditions)
        if (is_known_on_entry(&survey, condition, loop))
            VEC_PUSH(arena, conditions, condition);
    return conditions;
}

Indexes full_step_conditions(Interior *interior, const Op *loop, const Facts *facts)
{
    Simplifier *simplifier = interior->simplifier;
    Survey survey = {interior, simplifier->forms, simplifier->affine, facts};
    Indexes conditions =
                carries_tile(loop) ? interior_conditions(interior, loop, facts) : (Indexes){0},
            kept = {0};
    EACH (condition, conditions)
        if (!throughout(&survey, loop, condition))
            VEC_PUSH(simplifier->affine->arena, kept, condition);
    return kept;
}
