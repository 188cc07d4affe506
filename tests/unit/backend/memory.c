/* Masked and scattered accesses, with and without the machine's own instructions for them. */
#include "base/text.h"
#include "support/native.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_LANES = 128,
    ROOM = MOST_LANES * 8,
    UNTOUCHED = 0xee,
    EVERY_MASK = FEATURE_GATHER | FEATURE_SCATTER | FEATURE_WIDE_MASKS | FEATURE_NARROW_MASKS
};

#define HEAD                                                                                     \
    "kernel @copy(%from: !tiny.ptr<$T>, %to: !tiny.ptr<$T>, %seen: !tiny.ptr<$T>,\n"             \
    "             %flags: !tiny.ptr<bool>, %places: !tiny.ptr<index>, %n: index, %on: bool) {\n" \
    "%zero = tiny.constant {value = 0} : index\n"
#define PREFIX_MASK                                    \
    "%prefix = tiny.mask %n : !tiny.vector<$Nxbool>\n" \
    "%row = tiny.splat %on : !tiny.vector<$Nxbool>\n"  \
    "%mask = tiny.and %prefix, %row : !tiny.vector<$Nxbool>\n"
#define ANY_MASK "%mask = tiny.load %flags, %zero : !tiny.vector<$Nxbool>\n"
#define PLACES "%at = tiny.load %places, %zero : !tiny.vector<$Nxindex>\n"
#define COPY(read, write, where)                                  \
    "%v = tiny." read " %from, " where " : !tiny.vector<$Nx$T>\n" \
    "tiny.store %v, %seen, %zero\n"                               \
    "tiny." write " %v, %to, " where "\n}\n"

static const ScalarType types[] = {TYPE_U8, TYPE_F16, TYPE_I32, TYPE_F64};
static const int lane_counts[] = {1, 4, 32, MOST_LANES};

typedef struct {
    TegelEntry *entry;
    int lanes, size;
    int64_t n, places[MOST_LANES];
    bool on, flags[MOST_LANES];
} Copy;

/* The end of a page that is followed by one that cannot be touched. */
static uint8_t *cliff_create(void)
{
    size_t page = (size_t)getpagesize();
    uint8_t *memory =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(memory != MAP_FAILED && mprotect(memory + page, page, PROT_NONE) == 0);
    return memory + page;
}

/* Only `length` elements of each array exist. */
static void check_copy(Arena *arena, Copy *copy, int length)
{
    static uint8_t *cliffs[2];
    for (int i = 0; i < 2; i++)
        cliffs[i] = cliffs[i] ? cliffs[i] : cliff_create();
    int size = copy->size;
    uint8_t *from = cliffs[0] - length * size;
    uint8_t *to = cliffs[1] - length * size;
    for (int i = 0; i < length * size; i++)
        from[i] = (uint8_t)(1 + i % 61);
    memset(to - ROOM, UNTOUCHED, ROOM + length * size);

    _Alignas(8) uint8_t seen[ROOM];
    uint8_t expected_seen[ROOM] = {0};
    uint8_t expected_to[2 * ROOM];
    memset(expected_to, UNTOUCHED, sizeof expected_to);
    for (int lane = 0; lane < copy->lanes; lane++)
        if (copy->flags[lane]) {
            memcpy(expected_seen + lane * size, from + copy->places[lane] * size, size);
            memcpy(expected_to + ROOM + copy->places[lane] * size, expected_seen + lane * size,
                   size);
        }
    void *arguments[] = {from, to, seen, copy->flags, copy->places, &copy->n, &copy->on};
    cr_assert_null(native_call(arena, copy->entry, arguments, 1));
    if (memcmp(seen, expected_seen, copy->lanes * size) != 0 ||
        memcmp(to - ROOM, expected_to, ROOM + length * size) != 0)
        cr_assert_fail("%d lanes of %d bytes, of which %d exist", copy->lanes, size, length);
}

static void for_each_shape(const char *text, void (*check)(Arena *arena, Copy *copy))
{
    Arena *arena = arena_create();
    for (int i = 0; i < 2 * COUNT_OF(types) * COUNT_OF(lane_counts); i++) {
        ScalarType type = types[i / 2 % COUNT_OF(types)];
        Copy copy = {.lanes = lane_counts[i / 2 / COUNT_OF(types)],
                     .size = scalar_type_bytes(type)};
        const Kernel *kernel = native_read(arena, text, type, copy.lanes);
        cr_assert_null(strstr(native_assembly(kernel, i % 2 ? "aarch64" : "x86-64-v4"), "memcpy"));
        copy.entry = native_load_without(kernel, i % 2 ? EVERY_MASK : 0);
        for (int lane = 0; lane < copy.lanes; lane++)
            copy.places[lane] = lane;
        check(arena, &copy);
    }
    arena_destroy(arena);
}

static void check_prefixes(Arena *arena, Copy *copy)
{
    static const int64_t far[] = {INT64_MIN, -((int64_t)1 << 32) + 1, (int64_t)1 << 32, INT64_MAX};
    for (int i = -COUNT_OF(far); i < 2 * (copy->lanes + 3); i++) {
        copy->n = i < 0 ? far[-1 - i] : i / 2 - 1;
        copy->on = i < 0 || i % 2;
        int length = 0;
        for (int lane = 0; lane < copy->lanes; lane++)
            length += copy->flags[lane] = copy->on && lane < copy->n;
        check_copy(arena, copy, length);
    }
}

Test(llvm_memory, a_prefix_touches_nothing_past_its_end)
{
    for_each_shape(HEAD PREFIX_MASK COPY("load", "store", "%zero, %mask"), check_prefixes);
}

static void check_patterns(Arena *arena, Copy *copy)
{
    for (int period = 1; period < 24; period++)
        for (int on = 0; on <= period; on++) {
            int length = 0;
            for (int lane = 0; lane < copy->lanes; lane++)
                if ((copy->flags[lane] = (lane + 5) % period < on))
                    length = lane + 1;
            check_copy(arena, copy, length);
        }
}

Test(llvm_memory, any_mask_touches_only_its_lanes)
{
    for_each_shape(HEAD ANY_MASK COPY("load", "store", "%zero, %mask"), check_patterns);
}

static void check_wild_places(Arena *arena, Copy *copy)
{
    for (int period = 1; period < 5; period++) {
        for (int lane = 0; lane < copy->lanes; lane++) {
            copy->flags[lane] = lane % period != 0;
            copy->places[lane] = copy->flags[lane] ? lane * 7 % 50 : (int64_t)1 << 50;
        }
        check_copy(arena, copy, 50);
    }
}

Test(llvm_memory, a_lane_that_is_off_may_point_anywhere)
{
    for_each_shape(HEAD ANY_MASK PLACES COPY("gather", "scatter", "%at, %mask"), check_wild_places);
}

static void check_every_place(Arena *arena, Copy *copy)
{
    for (int lane = 0; lane < copy->lanes; lane++) {
        copy->flags[lane] = true;
        copy->places[lane] = lane * 7 % 50;
    }
    check_copy(arena, copy, 50);
}

Test(llvm_memory, gathers_and_scatters_need_no_mask)
{
    for_each_shape(HEAD PLACES COPY("gather", "scatter", "%at"), check_every_place);
}

Test(llvm_memory, the_last_lane_of_a_scatter_wins)
{
    Arena *arena = arena_create();
    const Kernel *kernel =
        native_read(arena,
                    HEAD ANY_MASK PLACES "%v = tiny.load %from, %zero : !tiny.vector<$Nx$T>\n"
                                         "tiny.scatter %v, %to, %at\n"
                                         "tiny.scatter %v, %seen, %at, %mask\n}\n",
                    TYPE_I32, 8);
    Copy copy = {.flags = {true, true, false, true}};
    int32_t from[] = {10, 11, 12, 13, 14, 15, 16, 17};
    int32_t to = 0;
    int32_t seen = 0;
    void *arguments[] = {from, &to, &seen, copy.flags, copy.places, &copy.n, &copy.on};
    cr_assert_null(native_call(arena, native_load(kernel), arguments, 1));
    cr_assert(to == 17 && seen == 13);
    arena_destroy(arena);
}

Test(llvm_memory, code_does_not_grow_with_the_lanes_of_a_mask)
{
    static const char *const texts[] = {
        HEAD PREFIX_MASK COPY("load", "store", "%zero, %mask"),
        HEAD ANY_MASK COPY("load", "store", "%zero, %mask"),
        HEAD ANY_MASK PLACES COPY("gather", "scatter", "%at, %mask")};
    Arena *arena = arena_create();
    for (int i = 0; i < 2 * COUNT_OF(texts); i++) {
        const char *assembly = native_assembly(native_read(arena, texts[i / 2], TYPE_U16, 64),
                                               i % 2 ? "aarch64" : "x86-64-v3");
        cr_expect_lt(count_of_text(assembly, "\n.LBB"), 24, "%s", assembly);
    }
    arena_destroy(arena);
}

Test(llvm_memory, a_streaming_store_works_at_any_alignment_and_is_fenced)
{
    Arena *arena = arena_create();
    const Kernel *kernel = native_read(arena,
                                       "kernel @stream(%to: !tiny.ptr<$T>, %at: index) {\n"
                                       "%v = tiny.constant {value = 7} : !tiny.vector<$Nx$T>\n"
                                       "tiny.store %v, %to, %at {stream = 1}\n}\n",
                                       TYPE_U16, 32);
    const char *assembly = native_assembly(kernel, "x86-64-v3");
    cr_assert(strstr(assembly, "movnt") && strstr(assembly, "sfence"), "%s", assembly);
    TegelEntry *entry = native_load(kernel);
    for (int64_t at = 0; at < 32; at++) {
        _Alignas(64) uint16_t to[64] = {0};
        cr_assert_null(native_call(arena, entry, (void *[]){to, &at}, 1));
        for (int i = 0; i < COUNT_OF(to); i++)
            cr_assert_eq(to[i], i >= at && i < at + 32 ? 7 : 0);
    }
    arena_destroy(arena);
}

Test(llvm_memory, any_nonzero_byte_is_true_and_true_is_stored_as_1)
{
    Arena *arena = arena_create();
    const Kernel *kernel = native_read(arena, HEAD COPY("load", "store", "%zero"), TYPE_BOOL, 4);
    uint8_t from[] = {0, 1, 2, 128};
    uint8_t to[4];
    Copy copy = {0};
    void *arguments[] = {from, to, copy.flags, NULL, NULL, &copy.n, &copy.on};
    cr_assert_null(native_call(arena, native_load(kernel), arguments, 1));
    cr_assert_arr_eq(to, ((uint8_t[]){0, 1, 1, 1}), sizeof to);
    arena_destroy(arena);
}
