#include "base/text.h"
#include "cli/files/formats.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static Arena *arena;
static Buffer buffer;

static void set_up(void)
{
    arena = arena_create();
}

static void tear_down(void)
{
    buffer_free(&buffer);
    arena_destroy(arena);
}

TestSuite(npy, .init = set_up, .fini = tear_down);

static Bytes make_file(int version, const char *dict, const char *elements, size_t length)
{
    Text file = {.arena = arena};
    char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', (char)version, 0, (char)strlen(dict), 0, 0, 0};
    text_append(&file, start, version == 1 ? 10 : 12);
    text_add(&file, dict);
    text_append(&file, elements, length);
    return (Bytes){(const unsigned char *)file.bytes, file.length};
}

static const char *decode(const char *descr, const char *order, const char *shape,
                          const char *elements, size_t length)
{
    const char *dict = arena_format(arena, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }  \n",
                                    descr, order, shape);
    buffer_free(&buffer);
    return npy_decode(arena, make_file(1, dict, elements, length), &buffer);
}

Test(npy, reads_every_version_and_any_order_of_keys)
{
    const char *dict = "{\"shape\":(2L,),'fortran_order':False,'descr':'<i2'}";
    for (int version = 1; version <= 3; version++) {
        cr_assert_null(npy_decode(arena, make_file(version, dict, "\1\0\xFE\xFF", 4), &buffer));
        cr_expect_str_eq(buffer_describe(arena, &buffer), "i16[2]");
        cr_expect_eq(buffer_get(&buffer, 1).i, -2);
        buffer_free(&buffer);
    }
    cr_expect(strstr(npy_decode(arena, make_file(4, dict, "", 0), &buffer), "version 4"));
}

Test(npy, reads_big_endian_elements)
{
    cr_assert_null(decode("'>f4'", "False", "()", "\x3F\xC0\0\0", 4));
    cr_expect_str_eq(buffer_describe(arena, &buffer), "f32[]");
    cr_expect_eq(buffer_get(&buffer, 0).f, 1.5);
}

Test(npy, reads_fortran_order)
{
    cr_assert_null(decode("'|u1'", "True", "(2, 3, 2)", "agciekbhdjfl", 12));
    cr_expect_arr_eq(buffer.data, "abcdefghijkl", 12);
}

Test(npy, reads_empty_arrays_bools_and_voids)
{
    cr_assert_null(decode("'<f8'", "True", "(9223372036854775807, 0, 5)", "", 0));
    cr_expect_eq(buffer.count, 0);
    cr_assert_null(decode("'|b1'", "False", "(2,)", "\0\7", 2));
    cr_expect_arr_eq(buffer.data, "\0\1", 2);
    cr_assert_null(decode("'|V2'", "False", "(1,)", "\xC0\x3F", 2));
    cr_expect_eq(buffer.type, TYPE_BF16);
    cr_expect_eq(buffer_get(&buffer, 0).f, 1.5);
}

Test(npy, says_what_it_cannot_read)
{
    cr_expect(strstr(decode("'<c8'", "False", "(1,)", "12345678", 8), "'<c8'"));
    cr_expect(strstr(decode("[('x', '<f4')]", "False", "(1,)", "1234", 4), "records"));
    cr_expect(strstr(decode("'|u1'", "False", "(-1,)", "1", 1), "damaged"));
    cr_expect(strstr(decode("'|u1'", "False", "(99999999999999999999,)", "1", 1), "damaged"));
    cr_expect(strstr(decode("'<f8'", "False", "(4294967296, 4294967296)", "1", 1), "cut short"));
    cr_expect(strstr(decode("'|u1'", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", "1", 1),
                     "limit, 16"));
}

Test(npy, refuses_a_file_cut_anywhere)
{
    Bytes file = make_file(2, "{'descr':'<u2','fortran_order':False,'shape':(2,)}", "abcd", 4);
    while (file.length--)
        cr_expect(strstr(npy_decode(arena, file, &buffer), "cut short"));
}

Test(npy, writes_what_numpy_writes)
{
    Buffer written = {TYPE_U8, {1, {3}}, 3, .data = (unsigned char *)"abc"};
    char *bytes;
    size_t length;
    FILE *file = open_memstream(&bytes, &length);
    cr_assert_null(npy_encode(arena, &written, file));
    fclose(file);

    const char *dict = "{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }";
    Bytes expected = make_file(1, arena_format(arena, "%-117s\n", dict), "abc", 3);
    cr_assert_eq(length, expected.length);
    cr_expect_arr_eq(bytes, expected.data, length);
    free(bytes);
}
