/* Layouts as text. Each digit is (extent, axis, stride), or (extent) if it makes copies:
 *
 *     #tile.layout<register = [(4, 1, 1)], lane = [(16, 1, 4), (2, 0, 1)], warp = [(2, 0, 2)]>
 *
 * That one has a short form: #tile.layout<thread = [4, 16], vector_size = 4> */
#include "dialects/tile/layout.h"
#include "dialects/tile/tile.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static void print_digit(Text *out, const char **list, const char *name, LayoutDigit digit)
{
    if (*list == name)
        text_add(out, ", ");
    else
        text_format(out, "%s%s = [", *list ? "], " : "", name);
    *list = name;
    text_format(out, "(%" PRId64, digit.extent);
    if (digit.axis >= 0)
        text_format(out, ", %" PRId64 ", %" PRId64, digit.axis, digit.stride);
    text_add(out, ")");
}

/* Whether this digit comes next, or is too small to be listed. */
static bool takes_digit(LayoutDigits digits, int *next, LayoutDigit digit)
{
    if (digit.extent == 1)
        return true;
    int at = (*next)++;
    return at < digits.count && memcmp(&digits.items[at], &digit, sizeof digit) == 0;
}

/* Prints the short form, if it says the same. */
static bool print_short(const Type *tile, Text *out)
{
    LayoutDigits threads = tile->layout->threads, registers = tile->layout->registers;
    int64_t counts[MAX_TYPE_RANK], vector = 1;
    int next_thread = 0, next_register = 0, last = tile->rank - 1;
    if (threads.count && threads.items[0].axis == last && threads.items[0].stride > 1) {
        vector = threads.items[0].stride;
        if (!takes_digit(registers, &next_register, (LayoutDigit){vector, last, 1}))
            return false;
    }
    for (int axis = last; axis >= 0; axis--) {
        int64_t stride = axis == last ? vector : 1;
        bool spread = next_thread < threads.count && threads.items[next_thread].axis == axis;
        counts[axis] = spread ? threads.items[next_thread].extent : 1;
        int64_t covered = stride * counts[axis];
        if (tile->shape[axis] % covered ||
            !takes_digit(threads, &next_thread, (LayoutDigit){counts[axis], axis, stride}) ||
            !takes_digit(registers, &next_register,
                         (LayoutDigit){tile->shape[axis] / covered, axis, covered}))
            return false;
    }
    if (next_thread < threads.count)
        return false;
    for (int axis = 0; axis <= last; axis++)
        text_format(out, "%s%" PRId64, axis ? ", " : "#tile.layout<thread = [", counts[axis]);
    text_format(out, "], vector_size = %" PRId64 ">", vector);
    return true;
}

void layout_print(const Type *tile, Text *out)
{
    if (print_short(tile, out))
        return;
    const TileLayout *layout = tile->layout;
    static const char *const lane = "lane", *const warp = "warp";
    const char *list = NULL;
    text_add(out, "#tile.layout<");
    EACH (digit, layout->registers)
        print_digit(out, &list, "register", digit);
    int64_t place = 1;
    EACH (digit, layout->threads) {
        int64_t room = WARP_THREADS % place == 0 ? WARP_THREADS / place : 0;
        if (room > 1 && digit.extent > room && digit.extent % room == 0) {
            print_digit(out, &list, lane, (LayoutDigit){room, digit.axis, digit.stride});
            digit = (LayoutDigit){digit.extent / room, digit.axis, digit.stride * room};
            place = WARP_THREADS;
        }
        print_digit(out, &list, place < WARP_THREADS ? lane : warp, digit);
        place *= digit.extent;
    }
    text_add(out, list ? "]>" : ">");
}

typedef struct {
    Arena *arena;
    const char *at;
    bool failed;
} Scanner;

static bool accept(Scanner *scanner, const char *word)
{
    scanner->at += strspn(scanner->at, " \t");
    bool comes = !scanner->failed && strncmp(scanner->at, word, strlen(word)) == 0;
    scanner->at += comes ? strlen(word) : 0;
    return comes;
}

static void expect(Scanner *scanner, const char *word)
{
    scanner->failed |= !accept(scanner, word);
}

static int64_t read_number(Scanner *scanner, int64_t least)
{
    accept(scanner, "");
    int64_t number = 0;
    scanner->failed |= !isdigit((unsigned char)*scanner->at);
    for (; isdigit((unsigned char)*scanner->at) && !scanner->failed; scanner->at++) {
        number = number * 10 + (*scanner->at - '0');
        scanner->failed |= number > MAX_TILE_TYPE_ELEMENTS;
    }
    scanner->failed |= number < least;
    return scanner->failed ? least : number;
}

/* Appends the list of this name, if it comes next. */
static void read_digits(Scanner *scanner, const char *name, LayoutDigits *digits)
{
    if (!accept(scanner, name))
        return;
    expect(scanner, "=");
    expect(scanner, "[");
    while (accept(scanner, "(")) {
        LayoutDigit digit = {read_number(scanner, 1), -1, 0};
        if (accept(scanner, ",")) {
            digit.axis = read_number(scanner, 0);
            expect(scanner, ",");
            digit.stride = read_number(scanner, 1);
        }
        expect(scanner, ")");
        VEC_PUSH(scanner->arena, *digits, digit);
        scanner->failed |= digits->count > MAX_LAYOUT_DIGITS;
        accept(scanner, ",");
    }
    expect(scanner, "]");
    accept(scanner, ",");
}

static const TileLayout *read_short(Scanner *scanner, Context *context, const Type *tile,
                                    const char **fault)
{
    ThreadAxis axes[MAX_TYPE_RANK];
    int count = 0;
    expect(scanner, "=");
    expect(scanner, "[");
    do {
        axes[count] = (ThreadAxis){count, read_number(scanner, 1)};
    } while (++count < MAX_TYPE_RANK && accept(scanner, ","));
    expect(scanner, "]");
    int64_t vector = 1, threads = 1;
    if (accept(scanner, ",")) {
        expect(scanner, "vector_size");
        expect(scanner, "=");
        vector = read_number(scanner, 1);
    }
    if (count != tile->rank)
        *fault = "`thread` needs a count for each of the tile's axes";
    for (int axis = 0; axis < count && !*fault; axis++) {
        int64_t covered = axes[axis].count * (axis == count - 1 ? vector : 1);
        threads *= axes[axis].count;
        if (threads > MAX_BLOCK_THREADS)
            *fault =
                arena_format(scanner->arena, "a layout has at most %d threads", MAX_BLOCK_THREADS);
        else if (tile->shape[axis] % covered)
            *fault = arena_format(scanner->arena,
                                  "the layout covers %" PRId64 " elements of axis %d at a time, "
                                  "which does not divide the tile's %" PRId64,
                                  covered, axis, tile->shape[axis]);
    }
    return *fault ? NULL : layout_blocked(context, tile, count, axes, vector);
}

static const TileLayout *read_long(Scanner *scanner, Context *context, const Type *tile,
                                   const char **fault)
{
    LayoutDigits registers = {0}, threads = {0};
    read_digits(scanner, "register", &registers);
    read_digits(scanner, "lane", &threads);
    int64_t lanes = digits_count(threads);
    read_digits(scanner, "warp", &threads);
    *fault = digits_count(threads) > lanes && lanes < WARP_THREADS
                 ? "the digits of `lane` must fill a warp's 32 threads before those of `warp` begin"
                 : layout_fault(scanner->arena, tile, registers, threads);
    return *fault ? NULL : layout_get(context, tile, registers, threads);
}

const TileLayout *layout_read(Context *context, const Type *tile, const char *text,
                              const char **fault)
{
    Scanner scanner = {context_arena(context), text, false};
    *fault = NULL;
    expect(&scanner, "#tile.layout<");
    const TileLayout *layout =
        (accept(&scanner, "thread") ? read_short : read_long)(&scanner, context, tile, fault);
    expect(&scanner, ">");
    if (accept(&scanner, "") && !*scanner.at)
        return layout;
    *fault = "expected a layout such as #tile.layout<thread = [4, 16], vector_size = 4> or "
             "#tile.layout<register = [(4, 0, 1)], lane = [(32, 0, 4)]>";
    return NULL;
}
