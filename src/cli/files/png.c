/* PNG, through libpng, which reports an error by jumping out of whatever it was doing. */
#include "cli/files/image.h"

#include <errno.h>
#include <png.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const char *problem;
    Bytes unread;
} Session;

static _Noreturn void fail(png_structp png, const char *message)
{
    Session *session = png_get_error_ptr(png);
    session->problem = arena_format(session->arena, "%s", message);
    png_longjmp(png, 1);
}

static _Noreturn void fail_as_damaged(png_structp png, const char *message)
{
    Session *session = png_get_error_ptr(png);
    fail(png, arena_format(session->arena, "it is damaged (%s)", message));
}

/* Warnings are about colour profiles and the like, which change no sample. */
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

static const char *read_image(png_structp png, png_infop info, Session *session, Buffer *image)
{
    png_set_read_fn(png, &session->unread, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours are reported by name */
    png_read_info(png, info);
    int64_t rows = png_get_image_height(png, info), columns = png_get_image_width(png, info);
    const char *problem = image_check_size(session->arena, rows, columns);
    if (problem)
        return problem;

    png_set_expand(png); /* palettes, transparent colours and samples of under 8 bits */
    use_native_order(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    ScalarType type = png_get_bit_depth(png, info) == 16 ? TYPE_U16 : TYPE_U8;
    problem =
        image_allocate(session->arena, image, type, rows, columns, png_get_channels(png, info));
    if (problem)
        return problem;
    while (passes--)
        for (int64_t row = 0; row < rows; row++)
            png_read_row(png, image_row(image, row), NULL);
    png_read_end(png, info);

    png_uint_32 length = 0;
    png_bytep exif = NULL;
    png_get_eXIf_1(png, info, &length, &exif);
    return image_orient(session->arena, image, (Bytes){exif, length});
}

static Session *session_create(Arena *arena, Bytes bytes)
{
    /* Not a local, whose changes a jump might undo. */
    Session *session = NEW(arena, Session);
    *session = (Session){arena, strerror(ENOMEM), bytes};
    return session;
}

const char *png_decode(Arena *arena, Bytes bytes, Buffer *buffer)
{
    Session *session = session_create(arena, bytes);
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, session, fail_as_damaged, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (info) {
        if (setjmp(png_jmpbuf(png)) == 0)
            session->problem = read_image(png, info, session, buffer);
    }
    png_destroy_read_struct(&png, &info, NULL);
    return session->problem;
}

static const char *write_image(png_structp png, png_infop info, const Buffer *image, FILE *file)
{
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    enum { QUICK_COMPRESSION = 2 }; /* the default takes far longer than any kernel */
    const int64_t *extents = image->shape.extents;
    png_set_write_fn(png, file, write_bytes, NULL);
    png_set_compression_level(png, QUICK_COMPRESSION);
    png_set_IHDR(png, info, extents[IMAGE_COLUMNS], extents[IMAGE_ROWS],
                 8 * scalar_type_bytes(image->type), colour_types[extents[IMAGE_CHANNELS] - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    use_native_order(png);
    for (int64_t row = 0; row < extents[IMAGE_ROWS]; row++)
        png_write_row(png, image_row(image, row));
    png_write_end(png, NULL);
    return NULL;
}

const char *png_encode(Arena *arena, const Buffer *buffer, FILE *file)
{
    Session *session = session_create(arena, (Bytes){0});
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, session, fail, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (info) {
        if (setjmp(png_jmpbuf(png)) == 0)
            session->problem = write_image(png, info, buffer, file);
    }
    png_destroy_write_struct(&png, &info);
    return session->problem;
}
