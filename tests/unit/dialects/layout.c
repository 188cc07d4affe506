/* Holds layouts to their promise, by visiting every register of every thread. */
#include "dialects/dialects.h"
#include "dialects/tile/tile.h"
#include "ir/text.h"

#include <criterion/criterion.h>

static const Type *tile_of(Context *context, int64_t rows, int64_t columns)
{
    return type_get(context, &tile_tile_type, TYPE_F32, 2, (int64_t[]){rows, columns});
}

static int64_t position(const TileLayout *layout, int64_t thread, int64_t number, int axis)
{
    return digits_position(layout->threads, thread, axis) +
           digits_position(layout->registers, number, axis);
}

static bool is_first_copy(const TileLayout *layout, int64_t thread)
{
    EACH (digit, layout->threads) {
        if (digit.axis < 0 && thread % digit.extent)
            return false;
        thread /= digit.extent;
    }
    return true;
}

static void expect_covered_once(Arena *arena, const Type *tile)
{
    const TileLayout *layout = tile->layout;
    int *counts = NEW_ARRAY(arena, int, type_element_count(tile));
    for (int64_t thread = 0; thread < digits_count(layout->threads); thread++)
        for (int64_t number = 0; number < digits_count(layout->registers); number++) {
            int64_t row = position(layout, thread, number, 0),
                    column = position(layout, thread, number, 1);
            if (row < tile->shape[0] && column < tile->shape[1])
                counts[row * tile->shape[1] + column] += is_first_copy(layout, thread);
        }
    int64_t wrong = 0;
    for (int64_t i = 0; i < type_element_count(tile); i++)
        wrong += counts[i] != 1;
    cr_assert_eq(wrong, 0, "%s", type_text(arena, tile));
    cr_assert_null(layout_fault(arena, tile, layout->registers, layout->threads));
}

static void expect_reads_back(Context *context, const Type *tile)
{
    Text text = {.arena = context_arena(context)};
    layout_print(tile, &text);
    const char *fault;
    const TileLayout *again = layout_read(context, tile, text_string(&text), &fault);
    cr_assert_eq(again, tile->layout, "%s: %s", text_string(&text), fault ? fault : "differs");
}

/* Each thread finds a column's value in the register that layout_register_in names. */
static void expect_column_repeats(Context *context, const Type *tile)
{
    const Type *column = type_laid_like(context, tile_of(context, tile->shape[0], 1), tile->layout);
    expect_covered_once(context_arena(context), column);
    expect_reads_back(context, column);
    int64_t wrong = 0;
    for (int64_t thread = 0; thread < digits_count(tile->layout->threads); thread++)
        for (int64_t number = 0; number < digits_count(tile->layout->registers); number++)
            wrong += position(tile->layout, thread, number, 0) !=
                     position(column->layout, thread,
                              layout_register_in(tile->layout, number, column), 0);
    cr_assert_eq(wrong, 0);
}

Test(tile_layout, blocked_layouts_cover_any_tile_once)
{
    static const int64_t extents[] = {1, 3, 4, 18, 64}, counts[] = {1, 3, 4, 16},
                         vectors[] = {1, 3, 4};
    Arena *arena = arena_create();
    Context *context = dialects_context(arena);
    for (int shape = 0; shape < 25; shape++)
        for (int spread = 0; spread < 16 * 3 * 2; spread++) {
            const Type *tile = tile_of(context, extents[shape / 5], extents[shape % 5]);
            int last = spread / 48;
            ThreadAxis axes[] = {{!last, counts[spread % 4]}, {last, counts[spread / 4 % 4]}};
            tile = type_with_layout(
                context, tile, layout_blocked(context, tile, 2, axes, vectors[spread / 16 % 3]));
            expect_covered_once(arena, tile);
            expect_reads_back(context, tile);
            expect_column_repeats(context, tile);
        }
    arena_destroy(arena);
}

Test(tile_layout, the_short_form_gives_each_thread_adjacent_elements_of_a_row)
{
    Arena *arena = arena_create();
    Context *context = dialects_context(arena);
    const char *fault;
    const TileLayout *layout =
        layout_read(context, tile_of(context, 4, 64),
                    "#tile.layout<thread = [4, 16], vector_size = 4>", &fault);
    cr_assert_eq(digits_count(layout->threads), 64);
    cr_assert_eq(digits_count(layout->registers), 4);
    cr_assert_eq(position(layout, 37, 3, 0), 2);
    cr_assert_eq(position(layout, 37, 3, 1), 23);
    arena_destroy(arena);
}
