#include "dialects/tile/layout.h"

#include "affine/range.h"

#include <inttypes.h>

enum { MOST_IDLE = 16 }; /* times as many registers as there are elements */

static void push_digit(Arena *arena, LayoutDigits *digits, LayoutDigit digit)
{
    if (digit.extent == 1)
        return;
    LayoutDigit last = digits->count ? VEC_LAST(*digits) : (LayoutDigit){0};
    if (digits->count && last.axis == digit.axis && last.stride * last.extent == digit.stride)
        VEC_LAST(*digits).extent *= digit.extent;
    else
        VEC_PUSH(arena, *digits, digit);
}

/* So that a digit which was cut at a warp's end counts as one. */
static LayoutDigits digits_joined(Arena *arena, LayoutDigits digits)
{
    LayoutDigits joined = {0};
    EACH (digit, digits)
        push_digit(arena, &joined, digit);
    return joined;
}

static bool lies_outside(const Type *tile, LayoutDigit digit)
{
    return digit.axis < 0 || digit.stride >= tile->shape[digit.axis];
}

static int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

const TileLayout *layout_get(Context *context, const Type *tile, LayoutDigits registers,
                             LayoutDigits threads)
{
    Arena *arena = context_arena(context);
    TileLayout layout = {0};
    EACH (digit, registers)
        if (!lies_outside(tile, digit))
            push_digit(arena, &layout.registers, digit);
    threads = digits_joined(arena, threads);
    EACH (digit, threads)
        push_digit(arena, &layout.threads,
                   lies_outside(tile, digit) ? (LayoutDigit){digit.extent, -1, 0} : digit);
    if (layout.threads.count && VEC_LAST(layout.threads).axis < 0)
        layout.threads.count--;

    LayoutDigits key = {0};
    EACH (digit, layout.registers)
        VEC_PUSH(arena, key, digit);
    VEC_PUSH(arena, key, (LayoutDigit){0});
    EACH (digit, layout.threads)
        VEC_PUSH(arena, key, digit);
    void **slot = context_intern(context, key.items, sizeof(LayoutDigit) * (size_t)key.count);
    if (!*slot) {
        Arena *lasting = context_lasting_arena(context);
        TileLayout *kept = *slot = NEW(lasting, TileLayout);
        EACH (digit, layout.registers)
            VEC_PUSH(lasting, kept->registers, digit);
        EACH (digit, layout.threads)
            VEC_PUSH(lasting, kept->threads, digit);
    }
    return *slot;
}

const TileLayout *layout_blocked(Context *context, const Type *tile, int count,
                                 const ThreadAxis *axes, int64_t vector)
{
    Arena *arena = context_arena(context);
    LayoutDigits registers = {0}, threads = {0};
    int64_t covered[MAX_TYPE_RANK];
    for (int axis = 0; axis < MAX_TYPE_RANK; axis++)
        covered[axis] = 1;
    if (count && axes[count - 1].axis >= 0) {
        int axis = axes[count - 1].axis;
        covered[axis] = int_min(vector, tile->shape[axis]);
        VEC_PUSH(arena, registers, (LayoutDigit){covered[axis], axis, 1});
    }
    for (int i = count - 1; i >= 0; i--) {
        int axis = axes[i].axis;
        VEC_PUSH(arena, threads, (LayoutDigit){axes[i].count, axis, axis < 0 ? 0 : covered[axis]});
        if (axis >= 0)
            covered[axis] *= axes[i].count;
    }
    for (int axis = tile->rank - 1; axis >= 0; axis--)
        VEC_PUSH(arena, registers,
                 (LayoutDigit){divide_up(tile->shape[axis], covered[axis]), axis, covered[axis]});
    return layout_get(context, tile, registers, threads);
}

const Type *type_laid_like(Context *context, const Type *type, const TileLayout *layout)
{
    if (!type->rank)
        return type;
    return type_with_layout(context, type,
                            layout_get(context, type, layout->registers, layout->threads));
}

int64_t digits_count(LayoutDigits digits)
{
    int64_t count = 1;
    EACH (digit, digits)
        count = int_product(count, digit.extent);
    return count;
}

int64_t digits_position(LayoutDigits digits, int64_t number, int axis)
{
    int64_t position = 0;
    EACH (digit, digits) {
        if (digit.axis == axis)
            position += number % digit.extent * digit.stride;
        number /= digit.extent;
    }
    return position;
}

int64_t layout_register_in(const TileLayout *whole, int64_t number, const Type *part)
{
    int64_t result = 0, place = 1;
    EACH (digit, whole->registers) {
        if (part->rank && part->shape[digit.axis] > 1) {
            result += number % digit.extent * place;
            place *= digit.extent;
        }
        number /= digit.extent;
    }
    return result;
}

/* The strides along an axis must count up as a number's places do. */
static const char *axis_fault(Arena *arena, LayoutDigits digits, int axis, int64_t extent)
{
    int left = 0;
    EACH (digit, digits)
        left += digit.axis == axis && digit.extent > 1;
    int64_t covered = 1;
    while (covered < extent) {
        int64_t before = covered;
        EACH (digit, digits) {
            if (digit.axis != axis || digit.stride != before || digit.extent == 1)
                continue;
            if (covered > before)
                return arena_format(arena, "the layout holds element %" PRId64 " of axis %d twice",
                                    before, axis);
            covered *= digit.extent;
        }
        if (covered == before)
            return arena_format(arena,
                                "no digit of the layout steps to element %" PRId64 " of axis %d",
                                covered, axis);
        left--;
    }
    return left ? arena_format(arena,
                               "the layout has more digits than it takes to cover the %" PRId64
                               " elements of axis %d once",
                               extent, axis)
                : NULL;
}

const char *layout_fault(Arena *arena, const Type *tile, LayoutDigits registers,
                         LayoutDigits threads)
{
    LayoutDigits all = {0};
    EACH (digit, registers) {
        if (digit.axis < 0)
            return "a register's digit needs an axis and a stride";
        VEC_PUSH(arena, all, digit);
    }
    if (digits_count(threads) > MAX_BLOCK_THREADS)
        return arena_format(arena, "a layout has at most %d threads", MAX_BLOCK_THREADS);
    if (digits_count(registers) > MOST_IDLE * type_element_count(tile))
        return "most of the layout's registers lie past the tile's end";
    threads = digits_joined(arena, threads);
    EACH (digit, threads)
        VEC_PUSH(arena, all, digit);
    EACH (digit, all)
        if (digit.axis >= tile->rank)
            return arena_format(arena, "the tile has no axis %" PRId64, digit.axis);
    const char *fault = NULL;
    for (int axis = 0; axis < tile->rank && !fault; axis++)
        fault = axis_fault(arena, all, axis, tile->shape[axis]);
    return fault;
}
