/* A picture's colour profile and resolution go from the input to the output. */
#include "cli/files/formats.h"
#include "cli/files/image.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

SHELL_SUITE(image_metadata);

/* The least that libpng takes for an ICC profile: a header, no tags, and bytes that do not pack. */
static Bytes make_profile(const char *space)
{
    enum { LENGTH = 512, TAGS_END = 132 };
    char *profile = arena_alloc(shell.arena, LENGTH);
    profile[2] = LENGTH >> 8;
    snprintf(profile + 12, 13, "mntr%sXYZ ", space);
    snprintf(profile + 36, 5, "acsp");
    for (int i = TAGS_END; i < LENGTH; i++)
        profile[i] = (char)(i * i * 31 >> 3);
    return (Bytes){(const unsigned char *)profile, LENGTH};
}

static void save(const char *path, int channels, Image image)
{
    cr_assert_null(image_allocate(shell.arena, &image.samples, TYPE_U8, 8, 8, channels));
    FILE *file = shell_create(&shell, path);
    cr_assert_null((ends_with(path, ".png") ? png_encode : jpeg_encode)(shell.arena, &image, file));
    fclose(file);
    buffer_free(&image.samples);
}

/* What comes out of a kernel that reads the first file and writes the second. */
static Image convert(const char *from, const char *to, int channels)
{
    shell_write(&shell, "k.alg",
                "input a: u8[H, W, C]\noutput b: u8[H, W, K]\nb[y, x, c] = a[y, x, 0]\n");
    shell_expect(&shell, "tegel run k.alg --reference K=%d a=%s b=%s", channels, from, to);
    const Source *file = source_read(shell.arena, shell_path(&shell, to));
    Bytes bytes = {(const unsigned char *)file->text, file->length};
    Image image = {0};
    cr_assert_null((ends_with(to, ".png") ? png_decode : jpeg_decode)(shell.arena, bytes, &image));
    buffer_free(&image.samples);
    return image;
}

Test(image_metadata, is_carried_between_any_two_formats)
{
    for (int i = 0; i < 8; i++) {
        const char *from = i & 1 ? "a.png" : "a.jpg", *to = i & 2 ? "b.png" : "b.jpg";
        int channels = i & 4 ? 3 : 1;
        Bytes profile = make_profile(channels == 3 ? "RGB " : "GRAY");
        save(from, channels, (Image){.colours.profile = profile, .resolution = {300, 150}});
        Image same = convert(from, to, channels);
        cr_assert_eq(same.colours.profile.length, profile.length, "%s to %s", from, to);
        cr_expect_arr_eq(same.colours.profile.data, profile.data, profile.length);
        cr_expect(fabs(same.resolution.x - 300) < 0.02 && fabs(same.resolution.y - 150) < 0.02);

        Image other = convert(from, to, 4 - channels);
        cr_expect_eq(other.colours.profile.length, 0, "it is for another kind of picture");
        cr_expect(fabs(other.resolution.x - 300) < 0.02);
    }
}

Test(image_metadata, includes_a_pngs_gamma)
{
    PngChunk linear = {"gAMA", {(const unsigned char *)"\0\1\x86\xA0", 4}};
    save("a.png", 3, (Image){.colours.chunks = {&linear, 1}});
    Image image = convert("a.png", "b.png", 3);
    cr_assert_eq(image.colours.chunks.count, 1);
    cr_expect_str_eq(image.colours.chunks.items[0].name, "gAMA");
    cr_expect_arr_eq(image.colours.chunks.items[0].contents.data, linear.contents.data, 4);
    cr_expect(!resolution_is_known(image.resolution));
}
