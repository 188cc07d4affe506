/* PNG, through libpng, which reports an error by jumping out of whatever it was doing. */
#include "cli/files/exif.h"
#include "cli/files/image.h"

#include <errno.h>
#include <math.h>
#include <png.h>
#include <string.h>

#define INCHES_PER_METRE (100 / CENTIMETRES_PER_INCH)

typedef struct {
    Arena *arena;
    const char *problem;
    Bytes unread;
} PngState;

static _Noreturn void fail(png_structp png, const char *message)
{
    PngState *state = png_get_error_ptr(png);
    state->problem = arena_format(state->arena, "%s", message);
    png_longjmp(png, 1);
}

static _Noreturn void fail_as_damaged(png_structp png, const char *message)
{
    PngState *state = png_get_error_ptr(png);
    fail(png, arena_format(state->arena, "it is damaged (%s)", message));
}

/* Warnings are about damaged side chunks, which viewers pass over too. */
static void ignore_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void read_bytes(png_structp png, png_bytep data, size_t length)
{
    Bytes *unread = png_get_io_ptr(png);
    if (length > unread->length)
        fail(png, "it is cut short");
    memcpy(data, unread->data, length);
    *unread = (Bytes){unread->data + length, unread->length - length};
}

static void write_bytes(png_structp png, png_bytep data, size_t length)
{
    if (fwrite(data, 1, length, png_get_io_ptr(png)) != length)
        fail(png, strerror(errno));
}

/* PNG's 16-bit samples are big-endian. */
static void use_native_order(png_structp png)
{
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
}

static unsigned char *image_row(const Buffer *image, int64_t row)
{
    return image->data + row * (buffer_bytes(image) / image->shape.extents[IMAGE_ROWS]);
}

/* These pass through as bytes, and a profile as it is, even one that libpng would improve on. */
static void keep_colour_chunks(png_structp png)
{
    static const png_byte names[][5] = {"cHRM", "cICP", "gAMA", "sRGB"};
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep)names,
                                COUNT_OF(names));
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
}

static void read_metadata(png_structp png, png_infop info, Arena *arena, Image *image)
{
    png_charp name;
    png_bytep profile;
    png_uint_32 length, x, y;
    int unit;
    if (png_get_iCCP(png, info, &name, &(int){0}, &profile, &length))
        image->colours.profile = (Bytes){arena_copy(arena, profile, length), length};
    png_unknown_chunkp chunks;
    int count = png_get_unknown_chunks(png, info, &chunks);
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, image->colours.chunks,
                 (PngChunk){arena_format(arena, "%s", chunks[i].name),
                            {arena_copy(arena, chunks[i].data, chunks[i].size), chunks[i].size}});
    if (png_get_pHYs(png, info, &x, &y, &unit)) {
        double scale = unit == PNG_RESOLUTION_METER ? INCHES_PER_METRE : 1;
        image->resolution = (Resolution){x / scale, y / scale, unit != PNG_RESOLUTION_METER};
    }
}

static const char *read_image(png_structp png, png_infop info, PngState *state, Image *image)
{
    keep_colour_chunks(png);
    png_set_read_fn(png, &state->unread, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours are reported by name */
    png_read_info(png, info);
    int64_t rows = png_get_image_height(png, info), columns = png_get_image_width(png, info);
    const char *problem = image_check_size(state->arena, rows, columns);
    if (problem)
        return problem;

    png_set_expand(png); /* palettes, transparent colours and samples of under 8 bits */
    use_native_order(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    ScalarType type = png_get_bit_depth(png, info) == 16 ? TYPE_U16 : TYPE_U8;
    problem = image_allocate(state->arena, &image->samples, type, rows, columns,
                             png_get_channels(png, info));
    if (problem)
        return problem;
    while (passes--)
        for (int64_t row = 0; row < rows; row++)
            png_read_row(png, image_row(&image->samples, row), NULL);
    png_read_end(png, info);
    read_metadata(png, info, state->arena, image);

    png_uint_32 length = 0;
    png_bytep exif = NULL;
    png_get_eXIf_1(png, info, &length, &exif);
    return exif_apply(state->arena, (Bytes){exif, length}, image);
}

static PngState *state_create(Arena *arena, Bytes bytes)
{
    /* Not a local, whose changes a jump might undo. */
    PngState *state = NEW(arena, PngState);
    *state = (PngState){arena, strerror(ENOMEM), bytes};
    return state;
}

const char *png_decode(Arena *arena, Bytes bytes, Image *image)
{
    PngState *state = state_create(arena, bytes);
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, state, fail_as_damaged, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (info) {
        if (setjmp(png_jmpbuf(png)) == 0)
            state->problem = read_image(png, info, state, image);
    }
    png_destroy_read_struct(&png, &info, NULL);
    return state->problem;
}

static void write_metadata(png_structp png, png_infop info, const Image *image)
{
    keep_colour_chunks(png);
    png_set_benign_errors(png, true); /* a damaged profile is left out */
    Bytes profile = image->colours.profile;
    if (profile.length)
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile.data,
                     (png_uint_32)profile.length);
    EACH (chunk, image->colours.chunks) {
        png_unknown_chunk copy = {.data = (png_bytep)chunk.contents.data,
                                  .size = chunk.contents.length,
                                  .location = PNG_HAVE_IHDR};
        memcpy(copy.name, chunk.name, sizeof copy.name);
        png_set_unknown_chunks(png, info, &copy, 1);
    }
    Resolution resolution = image->resolution;
    double scale = resolution.is_ratio ? 1 : INCHES_PER_METRE;
    if (resolution_is_known(resolution))
        png_set_pHYs(png, info, lrint(fmin(resolution.x * scale, PNG_UINT_31_MAX)),
                     lrint(fmin(resolution.y * scale, PNG_UINT_31_MAX)),
                     resolution.is_ratio ? PNG_RESOLUTION_UNKNOWN : PNG_RESOLUTION_METER);
}

static const char *write_image(png_structp png, png_infop info, const Image *image, FILE *file)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    enum { QUICK_COMPRESSION = 2 }; /* the default takes far longer than any kernel */
    const int64_t *extents = image->samples.shape.extents;
    png_set_write_fn(png, file, write_bytes, NULL);
    png_set_compression_level(png, QUICK_COMPRESSION);
    png_set_IHDR(png, info, extents[IMAGE_COLUMNS], extents[IMAGE_ROWS],
                 8 * scalar_type_bytes(image->samples.type),
                 colour_types[extents[IMAGE_CHANNELS] - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    write_metadata(png, info, image);
    png_write_info(png, info);
    use_native_order(png);
    for (int64_t row = 0; row < extents[IMAGE_ROWS]; row++)
        png_write_row(png, image_row(&image->samples, row));
    png_write_end(png, NULL);
    return NULL;
}

const char *png_encode(Arena *arena, const Image *image, FILE *file)
{
    PngState *state = state_create(arena, (Bytes){0});
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, state, fail, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (info) {
        if (setjmp(png_jmpbuf(png)) == 0)
            state->problem = write_image(png, info, image, file);
    }
    png_destroy_write_struct(&png, &info);
    return state->problem;
}
