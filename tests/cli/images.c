/* Images as other programs save them, made here with libpng and libjpeg, and read by
 * `tegel run`. */
#include "support/suite.h"

#include <string.h>

#include <jpeglib.h>
#include <png.h>

SHELL_SUITE(images);

/* Every PNG here is two rows of two pixels. */
static void make_png(const char *path, int colour_type, int depth, int interlace, const char *rows)
{
    static const png_color palette[] = {{10, 20, 30}, {40, 50, 60}, {7, 7, 7}, {9, 9, 9}};
    FILE *file = shell_create(&shell, path);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, 2, 2, depth, colour_type, interlace, 0, 0);
    if (colour_type == PNG_COLOR_TYPE_PALETTE)
        png_set_PLTE(png, info, palette, COUNT_OF(palette));
    png_bytep pointers[] = {(png_bytep)rows, (png_bytep)rows + png_get_rowbytes(png, info)};
    png_set_rows(png, info, pointers);
    png_write_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    png_destroy_write_struct(&png, &info);
    fclose(file);
}

enum { BLOCK = 8 }; /* a flat block of this size survives compression */

/* A grey JPEG of 2 by 3 flat blocks, whose values are 10 to 60. */
static void make_jpeg(const char *path, bool progressive, char orientation)
{
    const char exif[] = {'E', 'x', 'i', 'f', 0, 0, 'M', 'M', 0, 42,          0, 0, 0, 8, 0, 1,
                         1,   18,  0,   3,   0, 0, 0,   1,   0, orientation, 0, 0, 0, 0, 0, 0};
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct writer = {.err = jpeg_std_error(&errors)};
    FILE *file = shell_create(&shell, path);
    jpeg_create_compress(&writer);
    jpeg_stdio_dest(&writer, file);
    writer.image_height = 2 * BLOCK;
    writer.image_width = 3 * BLOCK;
    writer.input_components = 1;
    writer.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&writer);
    jpeg_set_quality(&writer, 100, TRUE);
    if (progressive)
        jpeg_simple_progression(&writer);
    jpeg_start_compress(&writer, TRUE);
    jpeg_write_marker(&writer, JPEG_APP0 + 1, (const JOCTET *)exif, sizeof exif);
    for (int y = 0; y < 2 * BLOCK; y++) {
        JSAMPLE row[3 * BLOCK];
        for (int x = 0; x < 3 * BLOCK; x++)
            row[x] = 10 * (1 + y / BLOCK * 3 + x / BLOCK);
        jpeg_write_scanlines(&writer, &(JSAMPROW){row}, 1);
    }
    jpeg_finish_compress(&writer);
    jpeg_destroy_compress(&writer);
    fclose(file);
}

/* What an input declared as `type[shape]` sees of a file, or the error. */
static const char *seen(const char *path, const char *type, const char *shape)
{
    const char *subscripts = strchr(shape, ',') == strrchr(shape, ',') ? "i, j" : "i, j, k";
    shell_write(&shell, "copy.alg",
                arena_format(shell.arena, "input a: %s[%s]\noutput b: %s[%s]\nb[%s] = a[%s]\n",
                             type, shape, type, shape, subscripts, subscripts));
    return shell_run(&shell, "tegel run copy.alg --reference a=%s", path).output;
}

static const char *seen_blocks(const char *path)
{
    shell_write(&shell, "blocks.alg",
                "input a: u8[H, W]\noutput b: u8[H // 8, W // 8]\nb[y, x] = a[8 * y, 8 * x]\n");
    return shell_run(&shell, "tegel run blocks.alg --reference a=%s", path).output;
}

Test(images, take_the_declared_layout)
{
    make_png("a.PNG", PNG_COLOR_TYPE_RGB, 8, PNG_INTERLACE_ADAM7, "\1\2\3\4\5\6\7\10\11\12\13\14");
    const char *interleaved = "[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]";
    EXPECT_IN(seen("a.PNG", "u8", "H, W, 3"), interleaved);
    EXPECT_IN(seen("a.PNG", "u8", "H, W, C"), interleaved);
    EXPECT_IN(seen("a.PNG", "u8", "3, H, W"),
              "[[[1, 4], [7, 10]], [[2, 5], [8, 11]], [[3, 6], [9, 12]]]");
    EXPECT_IN(seen("a.PNG", "u8", "H, W"), "a.PNG holds u8[2, 2, 3] (RGB pixels)");
    EXPECT_IN(seen("a.PNG", "i32", "H, W, 3"), "declare a as u8");
}

Test(images, take_the_order_of_their_axes_from_the_names)
{
    static const char *const planar[] = {"C, H, W",    "channels, M, N", "K, height, width",
                                         "c_in, A, B", "C, 2, W",        "3, R, C"};
    static const char *const interleaved[] = {"R, C, 3", "M, N, K", "2, W, C", "R, C, channels"};
    make_png("a.png", PNG_COLOR_TYPE_RGB, 8, 0, "\1\2\3\4\5\6\7\10\11\12\13\14");
    for (int i = 0; i < COUNT_OF(planar); i++) {
        EXPECT_IN(seen("a.png", "u8", planar[i]), "u8[3, 2, 2] = [[[1, 4], [7, 10]], [[2, 5]");
        shell_expect(&shell, "tegel run copy.alg --reference a=a.png b=b.png");
        EXPECT_IN(seen("b.png", "u8", "H, W, 3"), "[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9]");
    }
    for (int i = 0; i < COUNT_OF(interleaved); i++)
        EXPECT_IN(seen("a.png", "u8", interleaved[i]), "u8[2, 2, 3] = [[[1, 2, 3], [4, 5, 6]]");
    EXPECT_IN(seen("a.png", "u8", "H, C, W"), "channels between its rows and columns");
    EXPECT_IN(seen("a.png", "u8", "W, H, C"), "width before its height");
    EXPECT_IN(seen("a.png", "u8", "C, W, H"), "width before its height");
}

Test(images, expand_palettes_and_narrow_samples)
{
    make_png("a.png", PNG_COLOR_TYPE_PALETTE, 2, 0, "\x10\x40");
    EXPECT_IN(seen("a.png", "u8", "H, W, 3"),
              "[[[10, 20, 30], [40, 50, 60]], [[40, 50, 60], [10, 20, 30]]]");
    make_png("a.png", PNG_COLOR_TYPE_PALETTE, 8, 0, "\2\3\3\2");
    EXPECT_IN(seen("a.png", "u8", "H, W"), "[[7, 9], [9, 7]]");
    make_png("a.png", PNG_COLOR_TYPE_GRAY, 1, 0, "\x80\x40");
    EXPECT_IN(seen("a.png", "u8", "H, W"), "[[255, 0], [0, 255]]");
}

Test(images, keep_sixteen_bits_unless_nothing_is_lost)
{
    make_png("a.png", PNG_COLOR_TYPE_GRAY, 16, 0, "\1\2\0\0\x33\x33\xFF\xFF");
    EXPECT_IN(seen("a.png", "u16", "H, W"), "[[258, 0], [13107, 65535]]");
    EXPECT_IN(seen("a.png", "f32", "H, W"), "[0.2, 1");
    EXPECT_IN(seen("a.png", "u8", "H, W"), "declare a as u16");
    make_png("a.png", PNG_COLOR_TYPE_GRAY, 16, 0, "\1\1\0\0\x33\x33\xFF\xFF");
    EXPECT_IN(seen("a.png", "u8", "H, W"), "[[1, 0], [51, 255]]");
}

Test(images, drop_alpha_only_if_it_is_opaque)
{
    make_png("a.png", PNG_COLOR_TYPE_GRAY_ALPHA, 8, 0, "\1\xFF\2\xFF\3\xFF\4\xFF");
    EXPECT_IN(seen("a.png", "u8", "H, W"), "[[1, 2], [3, 4]]");
    make_png("a.png", PNG_COLOR_TYPE_GRAY_ALPHA, 8, 0, "\1\xFF\2\xFF\3\xFF\4\5");
    EXPECT_IN(seen("a.png", "u8", "H, W"), "(grey and alpha pixels)");
    EXPECT_IN(seen("a.png", "u8", "H, W, 2"), "[[3, 255], [4, 5]]");
}

Test(images, come_out_upright)
{
    static const char *const upright[] = {
        "[[10, 20, 30], [40, 50, 60]]",   "[[30, 20, 10], [60, 50, 40]]",
        "[[60, 50, 40], [30, 20, 10]]",   "[[40, 50, 60], [10, 20, 30]]",
        "[[10, 40], [20, 50], [30, 60]]", "[[40, 10], [50, 20], [60, 30]]",
        "[[60, 30], [50, 20], [40, 10]]", "[[30, 60], [20, 50], [10, 40]]"};
    for (int i = 0; i < COUNT_OF(upright); i++) {
        make_jpeg("a.JPEG", i % 2, (char)(i + 1));
        EXPECT_IN(seen_blocks("a.JPEG"), upright[i]);
    }
}

Test(images, that_are_truncated_or_mislabelled_are_refused)
{
    make_jpeg("a.jpg", false, 1);
    make_png("a.png", PNG_COLOR_TYPE_GRAY, 8, 0, "abcd");
    shell_expect(&shell, "head -c -6 a.jpg >cut.jpg; head -c -20 a.png >cut.png; cp a.jpg jpeg.png;"
                         "echo hello >text.png; : >empty.png; printf 'PK\\3\\4' >zip.npy");
    EXPECT_IN(seen_blocks("cut.jpg"), "cannot read cut.jpg for a: it is cut short");
    EXPECT_IN(seen_blocks("cut.png"), "cannot read cut.png for a: it is cut short");
    EXPECT_IN(seen_blocks("jpeg.png"), "it is a JPEG image, not a PNG image");
    EXPECT_IN(seen_blocks("text.png"), "it is not a PNG image");
    EXPECT_IN(seen_blocks("empty.png"), "it is empty");
    EXPECT_IN(seen_blocks("zip.npy"), ".npz");
}

/* The header is all that is read, so it is all that the file has. */
Test(images, past_the_limit_are_refused_unread)
{
    FILE *file = shell_create(&shell, "vast.png");
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, 900000, 900000, 8, PNG_COLOR_TYPE_GRAY, 0, 0, 0);
    png_write_info(png, info);
    png_write_chunk(png, (png_const_bytep) "IDAT", NULL, 0);
    png_destroy_write_struct(&png, &info);
    fclose(file);
    EXPECT_IN(seen_blocks("vast.png"), "900000 by 900000 pixels is past the limit");

    shell_write(&shell, "row.alg", "output out: u8[1, W]\nout[y, x] = 0\n");
    EXPECT_IN(shell_run(&shell, "tegel run row.alg W=1000001 out=a.png").output, "1000000");
    EXPECT_IN(shell_run(&shell, "tegel run row.alg W=70000 out=a.jpg").output, "65500");
    cr_expect(!shell_read(&shell, "a.png") && !shell_read(&shell, "a.jpg"));
}

Test(images, are_written_clamped_and_in_the_declared_layout)
{
    shell_write(&shell, "make.alg",
                "param n: i32 = 2\n"
                "output planes: f32[3, 1, n]\noutput wide: u16[1, 2]\noutput flat: u8[8, 8]\n"
                "planes[c, y, x] = if x == 0 then [-1, 0.5, 7][c] else [nan, 0.2, 1][c]\n"
                "wide[y, x] = u16(258 * x + 1)\nflat[y, x] = 77\n");
    shell_expect(&shell, "tegel run make.alg --reference planes=a.png wide=b.png flat=c.jpg");
    EXPECT_IN(seen("a.png", "u8", "H, W, 3"), "[[[0, 128, 255], [0, 51, 255]]]");
    EXPECT_IN(seen("b.png", "u16", "H, W"), "[[1, 259]]");
    EXPECT_IN(seen_blocks("c.jpg"), "[[77]]");
    EXPECT_IN(shell_run(&shell, "tegel run make.alg --reference wide=b.jpg").output,
              "wide is u16[1, 2], which b.jpg cannot hold");
}

Test(images, of_floats_are_as_deep_as_the_deepest_that_was_read)
{
    make_png("deep.png", PNG_COLOR_TYPE_GRAY, 16, 0, "\1\2\0\1\x33\x34\xFF\xFE");
    make_png("flat.png", PNG_COLOR_TYPE_GRAY, 8, 0, "\0\0\0\1");
    shell_write(&shell, "add.alg",
                "input a: f32[H, W]\ninput b: f32[H, W]\noutput c: f32[H, W]\n"
                "c[y, x] = max(a[y, x], b[y, x])\n");
    shell_expect(&shell, "tegel run add.alg a=flat.png b=deep.png c=c.png");
    EXPECT_IN(seen("c.png", "u16", "H, W"), "[[258, 1], [13108, 65534]]");
    shell_expect(&shell, "tegel run add.alg a=flat.png b=deep.png c=c.jpg");
    shell_expect(&shell, "tegel run add.alg a=flat.png b=flat.png c=c.png");
    EXPECT_IN(seen("c.png", "u16", "H, W"), "declare a as u8");
}

Test(images, of_floats_on_another_scale_are_refused)
{
    static const char *const cases[][2] = {{"f32(x * 85)", "runs from 0 to 255"},
                                           {"f32(x) / 4 - 0.6", "runs from -0.6 to 0.15"},
                                           {"if x == 3 then 90 else 0", "runs from 0 to 90"},
                                           {"nan", "most of b is NaN"},
                                           {"1.000001", NULL},
                                           {"f32(x) * 0.4", NULL}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        shell_write(&shell, "ramp.alg",
                    arena_format(shell.arena, "output b: f32[1, 4]\nb[y, x] = %s\n", cases[i][0]));
        Outcome outcome = shell_run(&shell, "tegel run ramp.alg --reference b=b.png");
        cr_expect_eq(outcome.status, cases[i][1] != NULL, "%s", outcome.output);
        cr_expect_eq(!shell_read(&shell, "b.png"), outcome.status);
        EXPECT_IN(outcome.output, cases[i][1] ? cases[i][1] : "");
    }
}
