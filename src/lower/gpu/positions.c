/* Where a thread's registers lie, as forms over the digits of its number. So most tests of a
 * position are decided here, and neighbouring addresses differ by a constant. */
#include "lower/gpu/thread.h"

typedef struct {
    int64_t place, extent;
} ThreadDigit;

const Index *digit_form(Thread *thread, int64_t place, int64_t extent)
{
    ThreadDigit digit = {place, extent};
    void **symbol = map_slot(&thread->digits, &digit, sizeof digit);
    if (!*symbol) {
        *symbol = (void *)index_symbol_at(thread->affine, 0, "digit", (Range){0, extent - 1}, NULL);
        map_put(&thread->digits, index_atom(*symbol),
                arena_copy(thread->arena, &digit, sizeof digit));
    }
    return *symbol;
}

bool term_is_digit(const Thread *thread, Term term)
{
    return map_get(&thread->digits, term.atom) != NULL;
}

static Value *digit_value(const Thread *thread, ThreadDigit digit)
{
    Builder *builder = thread->builder;
    const Type *narrow = type_scalar(builder->context, TYPE_U32);
    Value *number = gpu_thread(builder);
    number->name = "thread";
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

Value *form_is_less(Thread *thread, const Index *a, const Index *b, Register at)
{
    Range gap = index_sub(thread->affine, b, a)->range;
    if (gap.least > 0 || gap.most <= 0)
        return tiny_bool(thread->builder, gap.least > 0);
    /* Where the constants of a vector's elements cannot change the answer, they share one test. */
    int64_t stride = index_stride(a);
    if (index_is_constant(b) && stride > 1) {
        Value *limit =
            tiny_index(thread->builder, -int_div(a->constant - b->constant, stride) * stride);
        return tiny_binary(thread->builder, OPERATION_LT,
                           form_value(thread, index_offset(thread->affine, a, -a->constant), at),
                           limit);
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
