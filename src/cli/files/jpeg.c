/* JPEG, through libjpeg-turbo, which reports an error by jumping out of whatever it was doing. */
#include "cli/files/exif.h"
#include "cli/files/image.h"

#include <errno.h>
#include <jerror.h>
#include <jpeglib.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum { EXIF_MARKER = JPEG_APP0 + 1, PROFILE_MARKER = JPEG_APP0 + 2, MAX_MARKER_BYTES = 0xFFFF };
enum { UNIT_NONE, UNIT_INCH, UNIT_CENTIMETRE };
enum { QUALITY = 95, INKS = 4 };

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
} JpegState;

static _Noreturn void fail(j_common_ptr common)
{
    JpegState *state = common->client_data;
    char message[JMSG_LENGTH_MAX];
    int code = common->err->msg_code;
    if (code == JWRN_JPEG_EOF) {
        state->problem = "it is cut short";
    } else if (code == JERR_FILE_WRITE) {
        state->problem = strerror(errno);
    } else {
        common->err->format_message(common, message);
        state->problem = arena_format(state->arena, "libjpeg says: %s", message);
    }
    longjmp(state->escape, 1);
}

/* After most warnings libjpeg makes up the pixels that it lacks, so those are errors here. */
static void judge_message(j_common_ptr common, int level)
{
    int code = common->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL && code != JWRN_BOGUS_ICC)
        fail(common);
}

static JpegState *state_create(Arena *arena)
{
    JpegState *state = NEW(arena, JpegState);
    state->arena = arena;
    state->common.err = jpeg_std_error(&state->errors);
    state->common.client_data = state;
    state->errors.error_exit = fail;
    state->errors.emit_message = judge_message;
    return state;
}

static Bytes find_exif(const struct jpeg_decompress_struct *reader)
{
    static const char signature[] = EXIF_SIGNATURE;
    for (jpeg_saved_marker_ptr marker = reader->marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof signature &&
            memcmp(marker->data, signature, sizeof signature) == 0)
            return (Bytes){marker->data + sizeof signature, marker->data_length - sizeof signature};
    return (Bytes){0};
}

static void read_metadata(struct jpeg_decompress_struct *reader, Arena *arena, Image *image)
{
    JOCTET *profile;
    unsigned length;
    if (jpeg_read_icc_profile(reader, &profile, &length)) {
        image->colours.profile = (Bytes){arena_copy(arena, profile, length), length};
        free(profile);
    }
    double scale = reader->density_unit == UNIT_CENTIMETRE ? CENTIMETRES_PER_INCH : 1;
    image->resolution = (Resolution){scale * reader->X_density, scale * reader->Y_density,
                                     reader->density_unit == UNIT_NONE};
}

/* CMYK files follow Photoshop, and hold how much of each ink is absent. */
static void inks_to_rgb(const unsigned char *inks, unsigned char *rgb, int64_t columns)
{
    for (; columns--; inks += INKS)
        for (int i = 0; i < INKS - 1; i++)
            *rgb++ = (inks[i] * inks[INKS - 1] + UINT8_MAX / 2) / UINT8_MAX;
}

static const char *read_image(JpegState *state, Bytes bytes, Image *image)
{
    struct jpeg_decompress_struct *reader = &state->reader;
    jpeg_create_decompress(reader);
    jpeg_mem_src(reader, bytes.data, bytes.length);
    jpeg_save_markers(reader, EXIF_MARKER, MAX_MARKER_BYTES);
    jpeg_save_markers(reader, PROFILE_MARKER, MAX_MARKER_BYTES);
    jpeg_read_header(reader, TRUE);
    read_metadata(reader, state->arena, image);

    bool has_inks = reader->out_color_space == JCS_CMYK;
    int channels = reader->out_color_space == JCS_GRAYSCALE ? 1 : 3;
    if (!has_inks && reader->num_components != channels)
        return "it is neither grey, RGB nor CMYK";
    int64_t rows = reader->image_height, columns = reader->image_width;
    const char *problem =
        image_allocate(state->arena, &image->samples, TYPE_U8, rows, columns, channels);
    if (problem)
        return problem;

    jpeg_start_decompress(reader);
    JSAMPROW inks = arena_alloc(state->arena, INKS * columns);
    for (int64_t y = 0; y < rows; y++) {
        JSAMPROW row = image->samples.data + y * columns * channels;
        jpeg_read_scanlines(reader, has_inks ? &inks : &row, 1);
        if (has_inks)
            inks_to_rgb(inks, row, columns);
    }
    return exif_apply(state->arena, find_exif(reader), image);
}

const char *jpeg_decode(Arena *arena, Bytes bytes, Image *image)
{
    JpegState *state = state_create(arena);
    if (setjmp(state->escape) == 0)
        state->problem = read_image(state, bytes, image);
    jpeg_destroy(&state->common);
    return state->problem;
}

/* JFIF counts whole pixels, to the inch unless centimetres come out nearer. */
static void set_resolution(struct jpeg_compress_struct *writer, Resolution resolution)
{
    if (!resolution_is_known(resolution))
        return;
    bool metric =
        !resolution.is_ratio && fabs(remainder(resolution.x, CENTIMETRES_PER_INCH)) + 0.05 <
                                    fabs(remainder(resolution.x, 1));
    double scale =
        fmax(metric ? CENTIMETRES_PER_INCH : 1, fmax(resolution.x, resolution.y) / UINT16_MAX);
    writer->density_unit = resolution.is_ratio ? UNIT_NONE : metric ? UNIT_CENTIMETRE : UNIT_INCH;
    writer->X_density = (UINT16)lrint(fmax(resolution.x / scale, 1));
    writer->Y_density = (UINT16)lrint(fmax(resolution.y / scale, 1));
}

static void write_image(struct jpeg_compress_struct *writer, const Image *image, FILE *file)
{
    const int64_t *extents = image->samples.shape.extents;
    jpeg_create_compress(writer);
    jpeg_stdio_dest(writer, file);
    writer->image_height = extents[IMAGE_ROWS];
    writer->image_width = extents[IMAGE_COLUMNS];
    writer->input_components = (int)extents[IMAGE_CHANNELS];
    writer->in_color_space = writer->input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(writer);
    jpeg_set_quality(writer, QUALITY, TRUE);
    set_resolution(writer, image->resolution);
    jpeg_start_compress(writer, TRUE);
    Bytes profile = image->colours.profile;
    if (profile.length)
        jpeg_write_icc_profile(writer, profile.data, (unsigned)profile.length);
    for (int64_t y = 0; y < extents[IMAGE_ROWS]; y++) {
        JSAMPROW row = image->samples.data + y * extents[IMAGE_COLUMNS] * extents[IMAGE_CHANNELS];
        jpeg_write_scanlines(writer, &row, 1);
    }
    jpeg_finish_compress(writer);
}

const char *jpeg_encode(Arena *arena, const Image *image, FILE *file)
{
    JpegState *state = state_create(arena);
    if (setjmp(state->escape) == 0)
        write_image(&state->writer, image, file);
    jpeg_destroy(&state->common);
    return state->problem;
}
