/* JPEG, through libjpeg-turbo, which reports an error by jumping out of whatever it was doing. */
#include "cli/files/image.h"

#include <errno.h>
#include <jerror.h>
#include <jpeglib.h>
#include <setjmp.h>
#include <string.h>

enum { EXIF_MARKER = JPEG_APP0 + 1, MAX_MARKER_BYTES = 0xFFFF, QUALITY = 95, INKS = 4 };

typedef struct {
    struct jpeg_error_mgr errors;
    union {
        struct jpeg_common_struct common;
        struct jpeg_decompress_struct reader;
        struct jpeg_compress_struct writer;
    };
    Arena *arena;
    const char *problem;
    jmp_buf escape;
} Session;

static _Noreturn void fail(j_common_ptr common)
{
    Session *session = common->client_data;
    char message[JMSG_LENGTH_MAX];
    int code = common->err->msg_code;
    if (code == JWRN_JPEG_EOF) {
        session->problem = "it is cut short";
    } else if (code == JERR_FILE_WRITE) {
        session->problem = strerror(errno);
    } else {
        common->err->format_message(common, message);
        session->problem = arena_format(session->arena, "libjpeg says: %s", message);
    }
    longjmp(session->escape, 1);
}

/* After most warnings libjpeg makes up the pixels that it lacks, so those are errors here. */
static void judge_message(j_common_ptr common, int level)
{
    int code = common->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL)
        fail(common);
}

static Session *session_create(Arena *arena)
{
    Session *session = NEW(arena, Session);
    session->arena = arena;
    session->common.err = jpeg_std_error(&session->errors);
    session->common.client_data = session;
    session->errors.error_exit = fail;
    session->errors.emit_message = judge_message;
    return session;
}

static Bytes find_exif(const struct jpeg_decompress_struct *reader)
{
    static const char signature[] = "Exif\0";
    for (jpeg_saved_marker_ptr marker = reader->marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof signature &&
            memcmp(marker->data, signature, sizeof signature) == 0)
            return (Bytes){marker->data + sizeof signature, marker->data_length - sizeof signature};
    return (Bytes){0};
}

/* CMYK files follow Photoshop, and hold how much of each ink is absent. */
static void inks_to_rgb(const unsigned char *inks, unsigned char *rgb, int64_t columns)
{
    for (; columns--; inks += INKS)
        for (int i = 0; i < INKS - 1; i++)
            *rgb++ = (inks[i] * inks[INKS - 1] + UINT8_MAX / 2) / UINT8_MAX;
}

static const char *read_image(Session *session, Bytes bytes, Buffer *image)
{
    struct jpeg_decompress_struct *reader = &session->reader;
    jpeg_create_decompress(reader);
    jpeg_mem_src(reader, bytes.data, bytes.length);
    jpeg_save_markers(reader, EXIF_MARKER, MAX_MARKER_BYTES);
    jpeg_read_header(reader, TRUE);

    bool has_inks = reader->out_color_space == JCS_CMYK;
    int channels = reader->out_color_space == JCS_GRAYSCALE ? 1 : 3;
    if (!has_inks && reader->num_components != channels)
        return "it is neither grey, RGB nor CMYK";
    int64_t rows = reader->image_height, columns = reader->image_width;
    const char *problem = image_allocate(session->arena, image, TYPE_U8, rows, columns, channels);
    if (problem)
        return problem;

    jpeg_start_decompress(reader);
    JSAMPROW inks = arena_alloc(session->arena, INKS * columns);
    for (int64_t y = 0; y < rows; y++) {
        JSAMPROW row = image->data + y * columns * channels;
        jpeg_read_scanlines(reader, has_inks ? &inks : &row, 1);
        if (has_inks)
            inks_to_rgb(inks, row, columns);
    }
    return image_orient(session->arena, image, find_exif(reader));
}

const char *jpeg_decode(Arena *arena, Bytes bytes, Buffer *buffer)
{
    Session *session = session_create(arena);
    if (setjmp(session->escape) == 0)
        session->problem = read_image(session, bytes, buffer);
    jpeg_destroy(&session->common);
    return session->problem;
}

static void write_image(struct jpeg_compress_struct *writer, const Buffer *image, FILE *file)
{
    const int64_t *extents = image->shape.extents;
    jpeg_create_compress(writer);
    jpeg_stdio_dest(writer, file);
    writer->image_height = extents[IMAGE_ROWS];
    writer->image_width = extents[IMAGE_COLUMNS];
    writer->input_components = (int)extents[IMAGE_CHANNELS];
    writer->in_color_space = writer->input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(writer);
    jpeg_set_quality(writer, QUALITY, TRUE);
    jpeg_start_compress(writer, TRUE);
    for (int64_t y = 0; y < extents[IMAGE_ROWS]; y++) {
        JSAMPROW row = image->data + y * extents[IMAGE_COLUMNS] * extents[IMAGE_CHANNELS];
        jpeg_write_scanlines(writer, &row, 1);
    }
    jpeg_finish_compress(writer);
}

const char *jpeg_encode(Arena *arena, const Buffer *buffer, FILE *file)
{
    Session *session = session_create(arena);
    if (setjmp(session->escape) == 0)
        write_image(&session->writer, buffer, file);
    jpeg_destroy(&session->common);
    return session->problem;
}
