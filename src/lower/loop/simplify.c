#include "lower/loop/simplify.h"

#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "lower/passes.h"

void simplifier_start(Simplifier *simplifier, const Kernel *kernel, RewriteHook *hook, void *pass)
{
    Arena *arena = context_arena(kernel->context);
    Forms *forms = forms_create(kernel);
    *simplifier = (Simplifier){rewriter_create(kernel, hook, pass),
                               forms,
                               forms_affine(forms),
                               {.arena = arena},
                               {.arena = arena}};
}

const Facts *simplifier_facts(const Simplifier *simplifier, const Region *region)
{
    return map_get(&simplifier->facts, region);
}

void simplifier_enter(Simplifier *simplifier, const Region *region, const Facts *facts)
{
    map_put(&simplifier->facts, region, facts);
}

typedef struct {
    const Rewriter *rewriter;
    int rank;
} TileSymbols;

static Value *emit_symbol(void *context, const Atom *symbol, Value *argument)
{
    (void)argument;
    const TileSymbols *symbols = context;
    int axis;
    const Value *value = forms_value(symbol, &axis);
    return value
               ? rewriter_value(symbols->rewriter, value)
               : tile_iota(symbols->rewriter->builder, symbols->rank, axis, symbol->range.most + 1);
}

Value *simplifier_emit(Simplifier *simplifier, const Index *index, int rank)
{
    return index_emit(simplifier->rewriter->builder, index, emit_symbol,
                      &(TileSymbols){simplifier->rewriter, rank});
}

static bool is_scalar_or_tile(const Value *value, ScalarType element)
{
    return value->type->element == element && (!value->type->def || type_is_tile(value->type));
}

bool simplifier_comparison(Simplifier *simplifier, const Op *op, Operation *operation,
                           const Index **a, const Index **b)
{
    if (!op || !op_operation(op, operation) || operation_info(*operation)->shape != SHAPE_TEST ||
        !is_scalar_or_tile(op->operands[0], TYPE_INDEX))
        return false;
    *a = forms_index(simplifier->forms, op->operands[0]);
    *b = forms_index(simplifier->forms, op->operands[1]);
    if (*operation == OPERATION_LT) {
        *operation = OPERATION_LE;
        *a = index_offset(simplifier->affine, *a, 1);
    }
    return true;
}

static const Index *current_form(Simplifier *simplifier, const Facts *facts, const Value *value)
{
    return facts_simplify(simplifier->affine, facts, forms_index(simplifier->forms, value));
}

/* These give a source value as the facts here leave it, perhaps with fewer axes. */
static Value *current_index(Simplifier *simplifier, const Facts *facts, const Value *value)
{
    return simplifier_emit(simplifier, current_form(simplifier, facts, value), value->type->rank);
}

static Value *current_test(Simplifier *simplifier, const Facts *facts, const Value *value);

static Value *current_comparison(Simplifier *simplifier, const Facts *facts, const Op *op,
                                 Operation operation, const Index *a, const Index *b)
{
    Affine *affine = simplifier->affine;
    Builder *builder = simplifier->rewriter->builder;
    a = facts_simplify(affine, facts, a);
    b = facts_simplify(affine, facts, b);
    bool at_most = facts_prove(affine, facts, a, b);
    if (operation == OPERATION_LE ? at_most : at_most && facts_prove(affine, facts, b, a))
        return tiny_bool(builder, operation != OPERATION_NE);
    if (facts_prove(affine, facts, index_offset(affine, b, 1), a) ||
        (at_most && facts_prove(affine, facts, index_offset(affine, a, 1), b)))
        return tiny_bool(builder, operation == OPERATION_NE);
    op_operation(op, &operation);
    Value *first = current_index(simplifier, facts, op->operands[0]);
    return tile_binary(builder, operation, first,
                       current_index(simplifier, facts, op->operands[1]));
}

static bool is_logic(const Op *op, Operation *operation)
{
    return op && op_operation(op, operation) && operation_info(*operation)->shape == SHAPE_PLAIN &&
           is_scalar_or_tile(op->results[0], TYPE_BOOL);
}

static Value *find_test(Simplifier *simplifier, const Facts *facts, const Value *value)
{
    const Op *op = value->op;
    Operation operation;
    const Index *a, *b;
    if (tile_repeats(op))
        return current_test(simplifier, facts, op->operands[0]);
    if (simplifier_comparison(simplifier, op, &operation, &a, &b))
        return current_comparison(simplifier, facts, op, operation, a, b);
    if (!is_logic(op, &operation))
        return rewriter_value(simplifier->rewriter, value);
    Value *operands[MAX_ARITY];
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = current_test(simplifier, facts, op->operands[i]);
    return tile_apply(simplifier->rewriter->builder, operation, TYPE_BOOL, operands);
}

static Value *current_test(Simplifier *simplifier, const Facts *facts, const Value *value)
{
    const void *key[] = {value, simplifier->rewriter->builder->region, facts};
    void **test = map_slot(&simplifier->tests, (const void *)key, sizeof key);
    if (!*test)
        *test = find_test(simplifier, facts, value);
    return *test;
}

/* Whether the subscripts name a block of this shape. If so, leaves its corner in them. */
static bool find_block(Simplifier *simplifier, const Type *type, int rank, const Index **subscripts,
                       int64_t *axes)
{
    const Index **corner = NEW_ARRAY(simplifier->affine->arena, const Index *, rank);
    int64_t elements = 1;
    uint64_t taken = 0;
    for (int i = 0; i < rank; i++) {
        const Index *form = corner[i] = subscripts[i];
        const Term *last = form->count ? &form->terms[form->count - 1] : NULL;
        int axis = -1;
        if (last && last->coefficient == 1 && last->atom->kind == ATOM_SYMBOL &&
            !forms_value(last->atom, &axis)) {
            if (taken >> axis & 1)
                return false;
            taken |= (uint64_t)1 << axis;
            elements *= last->atom->range.most + 1;
            corner[i] = index_without(simplifier->affine, form, form->count - 1);
        }
        axes[i] = axis;
        if (!forms_is_uniform(simplifier->forms, corner[i]))
            return false;
    }
    if (elements != type_element_count(type))
        return false;
    for (int i = 0; i < rank; i++)
        subscripts[i] = corner[i];
    return true;
}

static void simplify_access(Simplifier *simplifier, const Facts *facts, const Op *op,
                            const Access *access)
{
    Rewriter *rewriter = simplifier->rewriter;
    Builder *builder = rewriter->builder;
    int rank = access->buffer->type->rank, first = op->operand_count - rank;
    const Index **forms = NEW_ARRAY(builder->arena, const Index *, rank);
    int64_t *axes = NEW_ARRAY(builder->arena, int64_t, rank);
    for (int i = 0; i < rank; i++)
        forms[i] = current_form(simplifier, facts, access->subscripts[i]);
    bool becomes_block = !access->axes && !op_attribute(op, "combine") &&
                         find_block(simplifier, access->type, rank, forms, axes);

    Value **operands = rewriter_operands(rewriter, op);
    operands[first - 1] = current_test(simplifier, facts, access->mask);
    for (int i = 0; i < rank; i++)
        operands[first + i] = simplifier_emit(simplifier, forms[i], access->type->rank);
    if (!becomes_block) {
        rewriter_copy_with(rewriter, op, op->operand_count, operands);
        return;
    }
    Value *result = builder_op(builder, access->value ? TILE(store) : TILE(load),
                               access->value ? NULL : access->type, op->operand_count, operands,
                               ATTRIBUTES({"axes", attribute_ints(builder->context, axes, rank)},
                                          {"stream", op_attribute(op, "stream")}));
    if (!access->value)
        rewriter_map(rewriter, op->results[0], result);
}

/* What stands for the result of an arithmetic op, if this pass has anything to say of it. */
static Value *simplify_arithmetic(Simplifier *simplifier, const Facts *facts, const Op *op)
{
    Operation operation;
    const Index *a, *b;
    if (!op_operation(op, &operation) ||
        !is_scalar_or_tile(op->results[0], op->results[0]->type->element))
        return NULL;
    const Value *result = op->results[0];
    if (operation == OPERATION_SELECT) {
        Value **operands = rewriter_operands(simplifier->rewriter, op);
        return tile_select(simplifier->rewriter->builder,
                           current_test(simplifier, facts, op->operands[0]), operands[1],
                           operands[2]);
    }
    if (is_logic(op, &operation) || simplifier_comparison(simplifier, op, &operation, &a, &b))
        return current_test(simplifier, facts, result);
    if (result->type->element != TYPE_INDEX || forms_is_opaque(simplifier->forms, result))
        return NULL;
    return current_index(simplifier, facts, result);
}

void simplifier_op(Simplifier *simplifier, const Op *op)
{
    Rewriter *rewriter = simplifier->rewriter;
    const Facts *facts = simplifier_facts(simplifier, op->parent);
    Access access;
    if (tile_access(op, &access)) {
        simplify_access(simplifier, facts, op, &access);
        return;
    }
    Value *value = simplify_arithmetic(simplifier, facts, op);
    if (value) {
        rewriter_map(rewriter, op->results[0],
                     tile_expand(rewriter->builder, value, op->results[0]->type));
        return;
    }
    for (int i = 0; i < op->def->regions; i++)
        simplifier_enter(simplifier, op->regions[i],
                         forms_inside(simplifier->forms, facts, op->regions[i]));
    Value **operands = rewriter_operands(rewriter, op);
    Scalar decided;
    if (op->def == LOOP(if)) {
        operands[0] = current_test(simplifier, facts, op->operands[0]);
        if (value_constant(operands[0], &decided)) {
            Value **results = rewriter_splice(rewriter, op->regions[!decided.i]);
            rewriter_map_results(rewriter, op, results);
            return;
        }
    }
    for (int i = 0; op->def == LOOP(accumulate) && i < 2; i++)
        operands[i] = current_index(simplifier, facts, op->operands[i]);
    rewriter_copy_with(rewriter, op, op->operand_count, operands);
    if (op->def->traits & EFFECT)
        simplifier_enter(simplifier, op->parent, forms_after(simplifier->forms, facts, op));
}

static bool simplify_hook(Rewriter *rewriter, const Op *op)
{
    simplifier_op(rewriter->pass, op);
    return true;
}

Kernel *pass_simplify(const Kernel *kernel, const Target *target)
{
    (void)target;
    Simplifier simplifier;
    simplifier_start(&simplifier, kernel, simplify_hook, &simplifier);
    return rewriter_run(simplifier.rewriter);
}
