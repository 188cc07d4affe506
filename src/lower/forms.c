#include "lower/forms.h"

#include "base/budget.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "lower/ranges.h"

#include <limits.h>

struct Forms {
    Affine *affine;
    const Index **indexes; /* by value id */
    Map axes;
    const Ranges *ranges;
};

/* What a symbol stands for. */
typedef struct {
    const Value *value;
    int axis;
} SymbolOrigin;

Forms *forms_create(const Kernel *kernel)
{
    Arena *arena = context_arena(kernel->context);
    Forms *forms = NEW(arena, Forms);
    *forms = (Forms){affine_create(arena),
                     NEW_ARRAY(arena, const Index *, kernel->value_count),
                     {.arena = arena},
                     ranges_everywhere(kernel)};
    return forms;
}

Affine *forms_affine(const Forms *forms)
{
    return forms->affine;
}

static const Index *make_symbol(Forms *forms, int level, const char *name, Range range,
                                SymbolOrigin origin)
{
    return index_symbol_at(forms->affine, level, name, range,
                           arena_copy(forms->affine->arena, &origin, sizeof origin));
}

const Index *forms_axis(Forms *forms, int axis, int64_t extent)
{
    int64_t key[] = {axis, extent};
    void **slot = map_slot(&forms->axes, key, sizeof key);
    if (!*slot)
        *slot = (void *)make_symbol(forms, INT_MAX, "axis", (Range){0, extent - 1},
                                    (SymbolOrigin){.axis = axis});
    return *slot;
}

const Value *forms_value(const Atom *symbol, int *axis)
{
    const SymbolOrigin *origin = symbol->meaning;
    if (axis)
        *axis = origin->axis;
    return origin->value;
}

static const Index *form_of_arithmetic(Forms *forms, const Op *op, Operation operation)
{
    IndexOperation *binary = index_operation(operation);
    if (operation == OPERATION_NEG)
        return index_scale(forms->affine, forms_index(forms, op->operands[0]), -1);
    if (operation == OPERATION_ABS) {
        const Index *a = forms_index(forms, op->operands[0]);
        return a->range.least > INT64_MIN
                   ? index_max(forms->affine, a, index_scale(forms->affine, a, -1))
                   : NULL;
    }
    if (!binary)
        return NULL;
    const Index *a = forms_index(forms, op->operands[0]);
    return binary(forms->affine, a, forms_index(forms, op->operands[1]));
}

static const Index *find_form(Forms *forms, const Value *value)
{
    const Op *op = value->op;
    Scalar constant;
    Operation operation;
    if (value_constant(value, &constant))
        return index_constant(forms->affine, constant.i);
    if (tile_repeats(op))
        return forms_index(forms, op->operands[0]);
    if (value_op(value, TILE(iota))) {
        int axis = (int)op_int(op, "axis", 0);
        return forms_axis(forms, axis, value->type->shape[axis]);
    }
    const Index *form =
        op && op_operation(op, &operation) ? form_of_arithmetic(forms, op, operation) : NULL;
    if (form)
        return form;
    const char *name = value->name ? value->name : "value";
    return make_symbol(forms, value->id + 1, name, ranges_of(forms->ranges, value),
                       (SymbolOrigin){value, -1});
}

const Index *forms_index(Forms *forms, const Value *value)
{
    budget_spend(1);
    if (!forms->indexes[value->id])
        forms->indexes[value->id] = find_form(forms, value);
    return forms->indexes[value->id];
}

bool forms_is_opaque(Forms *forms, const Value *value)
{
    const Atom *atom = index_atom(forms_index(forms, value));
    return atom && atom->kind == ATOM_SYMBOL && forms_value(atom, NULL) == value;
}

bool forms_is_uniform(Forms *forms, const Index *index)
{
    Indexes symbols = {0};
    index_symbols(forms->affine, index, &symbols);
    EACH (symbol, symbols) {
        const Value *value = forms_value(index_atom(symbol), NULL);
        if (!value || value->type->rank)
            return false;
    }
    return true;
}

const Index **forms_strides(Forms *forms, const Value *buffer, const Index **span)
{
    const Op *op = buffer->op;
    int rank = buffer->type->rank, first = op->def == TILE(view);
    const Index **strides = NEW_ARRAY(forms->affine->arena, const Index *, rank);
    *span = index_constant(forms->affine, 1);
    for (int i = rank - 1; i >= 0; i--) {
        int given = first + rank + i;
        strides[i] = given < op->operand_count ? forms_index(forms, op->operands[given]) : *span;
        const Index *extent = op->def == TILE(table)
                                  ? index_constant(forms->affine, buffer->type->shape[i])
                                  : forms_index(forms, op->operands[first + i]);
        *span = index_mul(forms->affine, strides[i], extent);
    }
    return strides;
}

/* `facts`, and what is known once the scalar bool `condition` is found to be `holds`. */
static const Facts *forms_assume(Forms *forms, const Facts *facts, const Value *condition,
                                 bool holds)
{
    Affine *affine = forms->affine;
    const Op *op = condition->op;
    Operation operation;
    if (!op || !op_operation(op, &operation))
        return facts;
    if (operation == OPERATION_NOT)
        return forms_assume(forms, facts, op->operands[0], !holds);
    if (operation == (holds ? OPERATION_AND : OPERATION_OR))
        return forms_assume(forms, forms_assume(forms, facts, op->operands[0], holds),
                            op->operands[1], holds);
    if (operation_info(operation)->shape != SHAPE_TEST ||
        op->operands[0]->type->element != TYPE_INDEX)
        return facts;
    const Index *a = forms_index(forms, op->operands[0]), *b = forms_index(forms, op->operands[1]);
    if (operation == OPERATION_EQ || operation == OPERATION_NE)
        return holds == (operation == OPERATION_EQ)
                   ? facts_assume(affine, facts_assume(affine, facts, a, b), b, a)
                   : facts;
    int gap = holds == (operation == OPERATION_LT);
    return facts_assume(affine, facts, index_offset(affine, holds ? a : b, gap), holds ? b : a);
}

const Facts *forms_inside(Forms *forms, const Facts *facts, const Region *region)
{
    Affine *affine = forms->affine;
    const Op *op = region->owner;
    if (op->def == LOOP(if))
        return forms_assume(forms, facts, op->operands[0], region == op->regions[0]);
    bool counted = op->def == LOOP(accumulate);
    int count = op->def == LOOP(parallel) ? op->operand_count : counted;
    for (int i = 0; i < count; i++) {
        const Index *start =
            counted ? forms_index(forms, op->operands[0]) : index_constant(affine, 0);
        const Index *end = forms_index(forms, op->operands[counted ? 1 : i]);
        facts = facts_assume(affine, facts, index_offset(affine, start, 1), end);
        facts = facts_assume_within(affine, facts, forms_index(forms, region->arguments.items[i]),
                                    start, end);
    }
    return facts;
}

const Facts *forms_after(Forms *forms, const Facts *facts, const Op *op)
{
    if (op->def != LOOP(require) && op->def != LOOP(finish))
        return facts;
    return forms_assume(forms, facts, op->operands[0], op->def == LOOP(require));
}

typedef struct {
    Builder *builder;
    AtomEmitter *emit_atom;
    void *context;
    Map done;       /* by atom */
    Affine *affine; /* NULL if there are no facts */
    const Facts *facts;
} FormEmitter;

static Value *emit_form(FormEmitter *emitter, const Index *index);

static bool wraps_at_most_once(const FormEmitter *emitter, const Atom *atom)
{
    Affine *affine = emitter->affine;
    return affine && atom->kind == ATOM_MOD && !index_is_constant(atom->b) &&
           facts_prove(affine, emitter->facts, index_scale(affine, atom->b, -1), atom->a) &&
           facts_prove(affine, emitter->facts, index_offset(affine, atom->a, 1),
                       index_scale(affine, atom->b, 2));
}

static Value *emit_wrapped(Builder *builder, Value *a, Value *b)
{
    Value *is_negative = tile_binary(builder, OPERATION_LT, a, tiny_index(builder, 0));
    Value *is_inside = tile_binary(builder, OPERATION_LT, a, b);
    Value *lowered = tile_select(builder, is_inside, a, tile_binary(builder, OPERATION_SUB, a, b));
    return tile_select(builder, is_negative, tile_binary(builder, OPERATION_ADD, a, b), lowered);
}

static Value *emit_part(FormEmitter *emitter, const Atom *atom)
{
    if (atom->kind == ATOM_SYMBOL)
        return emitter->emit_atom(emitter->context, atom, NULL);
    void **done = map_slot(&emitter->done, (const void *)&atom, sizeof(const Atom *));
    if (!*done) {
        Value *a = emit_form(emitter, atom->a);
        *done = atom->kind == ATOM_CALL ? emitter->emit_atom(emitter->context, atom, a)
                : wraps_at_most_once(emitter, atom)
                    ? emit_wrapped(emitter->builder, a, emit_form(emitter, atom->b))
                    : tile_binary(emitter->builder, atom_operation(atom), a,
                                  emit_form(emitter, atom->b));
    }
    return *done;
}

static Value *add_multiple(Builder *builder, Value *sum, int64_t factor, Value *value)
{
    bool subtracts = sum && factor < 0 && factor != INT64_MIN;
    if (subtracts)
        factor = -factor;
    if (!value)
        value = tiny_index(builder, factor);
    else if (factor != 1)
        value = tile_binary(builder, OPERATION_MUL, value, tiny_index(builder, factor));
    return sum ? tile_binary(builder, subtracts ? OPERATION_SUB : OPERATION_ADD, sum, value)
               : value;
}

static Value *emit_form(FormEmitter *emitter, const Index *index)
{
    Value *sum = NULL;
    int first =
        index->count > 1 && index->terms[0].coefficient < 0 && index->terms[1].coefficient > 0;
    bool constant_first = index->count && index->terms[first].coefficient < 0;
    if (constant_first)
        sum = tiny_index(emitter->builder, index->constant);
    for (int i = 0; i < index->count; i++) {
        Term term = index->terms[i < 2 ? i ^ first : i];
        sum = add_multiple(emitter->builder, sum, term.coefficient, emit_part(emitter, term.atom));
    }
    return constant_first || (sum && !index->constant)
               ? sum
               : add_multiple(emitter->builder, sum, index->constant, NULL);
}

Value *index_emit(Builder *builder, const Index *index, AtomEmitter *emit_atom, void *context)
{
    return index_emit_knowing(builder, NULL, NULL, index, emit_atom, context);
}

Value *index_emit_knowing(Builder *builder, Affine *affine, const Facts *facts, const Index *index,
                          AtomEmitter *emit_atom, void *context)
{
    FormEmitter emitter = {builder, emit_atom, context, {.arena = builder->arena}, affine, facts};
    return emit_form(&emitter, index);
}
