/* Where a thread's registers lie, as forms over the digits of its number. So most tests of a
 * position are decided here, and neighbouring addresses differ by a constant. */
#include "lower/gpu/thread.h"

enum { MOST_UNIT = 1 << 10 };

typedef struct {
    int64_t place, extent;
    Value *number; /* a turn's counter, or NULL for the thread's number */
} ThreadDigit;

static const Index *digit_symbol(Thread *thread, ThreadDigit digit)
{
    void **symbol = map_slot(&thread->digits, &digit, sizeof digit);
    if (!*symbol) {
        *symbol =
            (void *)index_symbol_at(thread->affine, 0, "digit", (Range){0, digit.extent - 1}, NULL);
        map_put(&thread->digits, index_atom(*symbol),
                arena_copy(thread->arena, &digit, sizeof digit));
    }
    return *symbol;
}

const Index *digit_form(Thread *thread, int64_t place, int64_t extent)
{
    return digit_symbol(thread, (ThreadDigit){place, extent});
}

static Value *digit_value(const Thread *thread, ThreadDigit digit)
{
    Builder *builder = thread->builder;
    const Type *narrow = type_scalar(builder->context, TYPE_U32);
    Value *number = digit.number ? digit.number : gpu_thread(builder);
    number->name = digit.number ? number->name : "thread";
    number = tiny_apply(builder, OPERATION_CONVERT, TYPE_U32, &number);
    number = tiny_binary(builder, OPERATION_FLOORDIV, number,
                         tiny_constant(builder, narrow, (Scalar){.i = digit.place}));
    number = tiny_binary(builder, OPERATION_MOD, number,
                         tiny_constant(builder, narrow, (Scalar){.i = digit.extent}));
    return tiny_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &number);
}

const Index *register_position(Thread *thread, Register at, int axis)
{
    const TileLayout *layout = at.type->layout;
    const Index *position =
        index_constant(thread->affine, digits_position(layout->registers, at.number, axis));
    int64_t place = 1;
    EACH (digit, layout->threads) {
        if (digit.axis == axis)
            position = index_add_scaled(thread->affine, position, digit.stride,
                                        digit_form(thread, place, digit.extent));
        place *= digit.extent;
    }
    if (!thread->turn || at.type->shape[axis] == 1)
        return position;
    ThreadDigit rolled = {1, .number = thread->turn->counter};
    EACH (digit, thread->turn->digits) {
        rolled.extent = digit.extent;
        if (digit.axis == axis)
            position = index_add_scaled(thread->affine, position, digit.stride,
                                        digit_symbol(thread, rolled));
        rolled.place *= digit.extent;
    }
    return position;
}

const Index *register_form(Thread *thread, const Value *value, Register at)
{
    const Index *form = forms_index(thread->forms, value);
    for (int axis = 0; axis < value->type->rank; axis++) {
        if (value->type->shape[axis] == 1)
            continue;
        const Index *position = register_position(thread, at, axis);
        form =
            index_substitute(thread->affine, form,
                             forms_axis(thread->forms, axis, value->type->shape[axis]), position);
    }
    return form;
}

bool form_uses_tiles(const Thread *thread, const Index *form)
{
    Indexes symbols = {0};
    index_symbols(thread->affine, form, &symbols);
    EACH (symbol, symbols)
        if (index_atom(symbol)->meaning && forms_value(index_atom(symbol), NULL)->type->rank)
            return true;
    return false;
}

typedef struct {
    const Thread *thread;
    Register at;
} RegisterSymbols;

static Value *symbol_value(void *context, const Atom *symbol, Value *argument)
{
    (void)argument;
    const RegisterSymbols *symbols = context;
    const ThreadDigit *digit = map_get(&symbols->thread->digits, symbol);
    return digit ? digit_value(symbols->thread, *digit)
                 : register_value(symbols->thread, forms_value(symbol, NULL), symbols->at);
}

Value *form_value(Thread *thread, const Index *form, Register at)
{
    return index_emit(thread->builder, form, symbol_value, &(RegisterSymbols){thread, at});
}

void thread_assume(Thread *thread, const Value *condition)
{
    Operation operation;
    if (!condition->op || !op_operation(condition->op, &operation))
        return;
    Value *const *operands = condition->op->operands;
    for (int i = 0; operation == OPERATION_AND && i < 2; i++)
        thread_assume(thread, operands[i]);
    if (operation != OPERATION_EQ || operands[0]->type->element != TYPE_INDEX)
        return;
    const Index *a = forms_index(thread->forms, operands[0]);
    const Index *gap = index_sub(thread->affine, a, forms_index(thread->forms, operands[1]));
    const Atom *rest = gap->count == 1 && !gap->constant ? gap->terms[0].atom : NULL;
    if (rest && rest->kind == ATOM_MOD && index_is_constant(rest->b) && rest->b->constant > 0 &&
        index_atom(rest->a))
        map_put(&thread->multiples, index_atom(rest->a), rest->b);
}

/* Each of these gives the greatest power of two, up to MOST_UNIT, that something is known to be a
 * multiple of. */

static int64_t constant_unit(int64_t constant)
{
    return constant % MOST_UNIT ? constant & -constant : MOST_UNIT;
}

static int64_t terms_unit(const Thread *thread, const Index *form);

static int64_t form_unit(const Thread *thread, const Index *form)
{
    return int_min(terms_unit(thread, form), constant_unit(form->constant));
}

static int64_t term_unit(const Thread *thread, Term term)
{
    const Atom *atom = term.atom;
    const Index *known = map_get(&thread->multiples, atom);
    int64_t unit = known ? constant_unit(known->constant) : 1;
    if (atom->kind == ATOM_MUL)
        unit = form_unit(thread, atom->a) * form_unit(thread, atom->b);
    else if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX || atom->kind == ATOM_MOD)
        unit = int_min(form_unit(thread, atom->a), form_unit(thread, atom->b));
    return int_min(unit * constant_unit(term.coefficient), MOST_UNIT);
}

static int64_t terms_unit(const Thread *thread, const Index *form)
{
    int64_t unit = MOST_UNIT;
    for (int i = 0; i < form->count && unit > 1; i++)
        unit = int_min(unit, term_unit(thread, form->terms[i]));
    return unit;
}

static bool form_uses_digits(const Thread *thread, const Index *form)
{
    Indexes symbols = {0};
    index_symbols(thread->affine, form, &symbols);
    EACH (symbol, symbols)
        if (map_get(&thread->digits, index_atom(symbol)))
            return true;
    return false;
}

Value *form_is_multiple(Thread *thread, const Index *form, int64_t unit)
{
    Builder *builder = thread->builder;
    for (int i = form->count - 1; i >= 0; i--)
        if (term_unit(thread, form->terms[i]) >= unit)
            form = index_without(thread->affine, form, i);
    form = index_offset(thread->affine, form, int_mod(form->constant, unit) - form->constant);
    if (form->constant % terms_unit(thread, form) || form_uses_digits(thread, form))
        return NULL;
    Value *value = form_value(thread, form, (Register){0});
    Value *low = tiny_binary(builder, OPERATION_AND, value, tiny_index(builder, unit - 1));
    return tiny_binary(builder, OPERATION_EQ, low, tiny_index(builder, 0));
}

Value *strides_are_multiples(Thread *thread, const Value *buffer, int count, int64_t unit)
{
    const Index **strides = forms_strides(thread->forms, buffer, &(const Index *){NULL});
    Value *test = tiny_bool(thread->builder, true);
    for (int i = 0; test && i < count; i++) {
        Value *each = form_is_multiple(thread, strides[i], unit);
        test = each ? tiny_binary(thread->builder, OPERATION_AND, test, each) : NULL;
    }
    return test;
}

Value *form_is_less(Thread *thread, const Index *a, const Index *b, Register at)
{
    Affine *affine = thread->affine;
    Range gap = index_sub(affine, b, a)->range;
    if (gap.least > 0 || gap.most <= 0)
        return tiny_bool(thread->builder, gap.least > 0);
    /* Where the constants of a vector's elements cannot change the answer, they share one test. */
    int64_t unit = int_min(terms_unit(thread, a), terms_unit(thread, b));
    if (unit > 1) {
        int64_t excess = int_div(a->constant - b->constant, unit) * unit;
        b = index_offset(affine, b, -b->constant - excess);
        a = index_offset(affine, a, -a->constant);
    }
    Value *first = form_value(thread, a, at);
    return tiny_binary(thread->builder, OPERATION_LT, first, form_value(thread, b, at));
}

Value *register_is_used(Thread *thread, Register at)
{
    Value *used = tiny_bool(thread->builder, true);
    for (int axis = 0; axis < at.type->rank; axis++)
        used = tiny_binary(thread->builder, OPERATION_AND, used,
                           form_is_less(thread, register_position(thread, at, axis),
                                        index_constant(thread->affine, at.type->shape[axis]), at));
    return used;
}

Value *thread_is_owner(Thread *thread, const Type *type)
{
    Affine *affine = thread->affine;
    const Index *copy = index_constant(affine, 0);
    int64_t place = 1;
    if (type->layout)
        EACH (digit, type->layout->threads) {
            if (digit.axis < 0)
                copy = index_add(affine, copy, digit_form(thread, place, digit.extent));
            place *= digit.extent;
        }
    if (place < thread->count)
        copy =
            index_add(affine, copy, digit_form(thread, place, (thread->count + place - 1) / place));
    return form_is_less(thread, copy, index_constant(affine, 1), (Register){type, 0});
}
