#include "cli/files/array_file.h"

#include "cli/files/image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *name;
    const char *extensions[2];
    const char *magic;
    ImageDecoder *decode; /* NULL for a plain array, as is the rest */
    ImageEncoder *encode;
    unsigned channel_counts; /* a bit for each that an image may have */
    bool sixteen_bits;
    const char *holds;
} FileFormat;

/* clang-format off */
static const FileFormat formats[] = {
    {"a NumPy array", {".npy", ".npy"},  "\x93NUMPY"},
    {"a PNG image",   {".png", ".png"},  "\x89PNG",      png_decode,  png_encode,
     1 << 1 | 1 << 2 | 1 << 3 | 1 << 4, true, "u8, u16 or floats, in 1 to 4 channels"},
    {"a JPEG image",  {".jpg", ".jpeg"}, "\xFF\xD8\xFF", jpeg_decode, jpeg_encode,
     1 << 1 | 1 << 3, false, "u8 or floats, in 1 or 3 channels"},
};

/* What people pass by mistake. */
static const struct {
    size_t offset;
    const char *magic, *advice;
} strangers[] = {
    {0, "PK\3\4",   "it is a zip archive, such as .npz; save the one array with numpy.save"},
    {8, "WEBP",     "it is a WebP image; convert it to PNG"},
    {4, "ftyp",     "it is a HEIC or AVIF image, or a video; convert it to PNG"},
    {0, "GIF8",     "it is a GIF image; convert it to PNG"},
    {0, "II*",      "it is a TIFF image; convert it to PNG"},
    {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the file with `git lfs pull`"},
};
/* clang-format on */

/* NULL if the extension is none of ours. */
static const FileFormat *format_of_path(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (int i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcasecmp(extension, formats[i].extensions[0]) == 0 ||
            strcasecmp(extension, formats[i].extensions[1]) == 0)
            return &formats[i];
    return NULL;
}

bool array_file_has_extension(const char *path)
{
    return format_of_path(path);
}

static bool has_magic(Bytes bytes, size_t offset, const char *magic)
{
    size_t length = strlen(magic);
    return bytes.length >= offset + length && memcmp(bytes.data + offset, magic, length) == 0;
}

static const char *identify(Arena *arena, const char *path, Bytes bytes, const FileFormat **format)
{
    const FileFormat *named = format_of_path(path);
    for (*format = formats; *format < formats + COUNT_OF(formats); ++*format) {
        if (!has_magic(bytes, 0, (*format)->magic))
            continue;
        if (!named || named == *format)
            return NULL;
        return arena_format(arena, "it is %s, not %s; rename it to end in %s", (*format)->name,
                            named->name, (*format)->extensions[0]);
    }
    for (int i = 0; i < COUNT_OF(strangers); i++)
        if (has_magic(bytes, strangers[i].offset, strangers[i].magic))
            return strangers[i].advice;
    return arena_format(arena, "it is not %s", named ? named->name : "a .npy, PNG or JPEG file");
}

static const char *map_file(const char *path, Bytes *bytes)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK);
    if (descriptor < 0)
        return strerror(errno);
    struct stat status;
    void *data = MAP_FAILED;
    const char *problem = NULL;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        problem = "it is not a regular file";
    else if (status.st_size == 0)
        problem = "it is empty";
    else if ((data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)) ==
             MAP_FAILED)
        problem = strerror(errno);
    else
        *bytes = (Bytes){data, status.st_size};
    close(descriptor);
    return problem;
}

/* A plain array goes where an image's samples would. */
static const char *decode_file(Arena *arena, const char *path, Image *image, bool *is_image)
{
    Bytes bytes = {0};
    const char *problem = map_file(path, &bytes);
    if (!bytes.data)
        return problem;
    const FileFormat *format;
    problem = identify(arena, path, bytes, &format);
    if (!problem) {
        *is_image = format->decode;
        problem = *is_image ? format->decode(arena, bytes, image)
                            : npy_decode(arena, bytes, &image->samples);
    }
    munmap((void *)bytes.data, bytes.length);
    return problem;
}

bool array_file_read(Call *call, CallBinding *binding, const char *path, Images *originals,
                     Diagnostics *diagnostics)
{
    Image image = {0};
    bool is_image = false;
    const char *problem = decode_file(call->arena, path, &image, &is_image);
    Buffer buffer = image.samples;
    if (problem) {
        buffer_free(&buffer);
        diagnostic_error(diagnostics, (Span){0}, "cannot read %s for %s: %s", path, binding->name,
                         problem);
        return false;
    }
    if (is_image) {
        bool fits = image_to_array(&image.samples, call, binding, path, &buffer, diagnostics);
        VEC_PUSH(call->arena, *originals,
                 (Image){{.type = image.samples.type}, image.colours, image.resolution});
        buffer_free(&image.samples);
        if (!fits)
            return false;
    } else if ((binding->type == TYPE_INDEX && buffer.type == TYPE_I64) ||
               (binding->type == TYPE_BF16 && buffer.type == TYPE_U16)) {
        buffer.type = binding->type; /* NumPy has no such type, so these bits stand for it */
    }
    return call_bind_array(call, binding, buffer, path, diagnostics);
}

static bool image_format_holds(Arena *arena, const FileFormat *format, const CallBinding *binding)
{
    const Buffer *buffer = &binding->buffer;
    int64_t channels = image_channels(arena, binding);
    return buffer->count > 0 && channels <= MAX_IMAGE_CHANNELS &&
           format->channel_counts >> channels & 1 &&
           (buffer->type == TYPE_U8 || scalar_type_is_float(buffer->type) ||
            (buffer->type == TYPE_U16 && format->sixteen_bits));
}

bool array_file_can_hold(const CallBinding *binding, const char *path, Diagnostics *diagnostics)
{
    const FileFormat *format = format_of_path(path);
    if (!format) {
        diagnostic_help(diagnostic_error(diagnostics, (Span){0},
                                         "cannot tell which format to write %s in", path),
                        "end the name in .npy, .png or .jpg");
        return false;
    }
    if (!format->encode || image_format_holds(diagnostics->arena, format, binding))
        return true;
    Diagnostic *error = diagnostic_error(
        diagnostics, binding->span, "%s is %s, which %s cannot hold", binding->name,
        buffer_describe(diagnostics->arena, &binding->buffer), path);
    diagnostic_note(error, (Span){0}, "%s is [H, W], [H, W, C] or [C, H, W], not empty, of %s",
                    format->name, format->holds);
    diagnostic_help(error, "write it to a .npy file, which holds any array");
    return false;
}

/* An ICC profile is for grey or for colour pictures, and says which in its header. */
static bool colours_suit(ColourSpace colours, int64_t channels)
{
    enum { COLOUR_SPACE_AT = 16 };
    if (!colours.profile.length)
        return colours.chunks.count > 0;
    return has_magic(colours.profile, COLOUR_SPACE_AT, channels > 2 ? "RGB " : "GRAY");
}

typedef struct {
    const CallBinding *binding;
    Images originals;
} ArrayOutput;

static const char *write_array(Arena *arena, const Output *output, FILE *file)
{
    const ArrayOutput *array = output->contents;
    const FileFormat *format = format_of_path(output->path);
    if (!format->encode)
        return npy_encode(arena, &array->binding->buffer, file);

    Image image = {0};
    ScalarType depth = TYPE_U8;
    int64_t channels = image_channels(arena, array->binding);
    EACH (original, array->originals) {
        if (original.samples.type == TYPE_U16 && format->sixteen_bits)
            depth = TYPE_U16;
        if (!colours_suit(image.colours, channels) && colours_suit(original.colours, channels))
            image.colours = original.colours;
        if (!resolution_is_known(image.resolution))
            image.resolution = original.resolution;
    }
    const char *problem = image_from_array(arena, array->binding, depth, &image.samples);
    if (!problem)
        problem = format->encode(arena, &image, file);
    buffer_free(&image.samples);
    return problem;
}

Output array_file_output(Arena *arena, const CallBinding *binding, const char *path,
                         Images originals)
{
    ArrayOutput *array = NEW(arena, ArrayOutput);
    *array = (ArrayOutput){binding, originals};
    return (Output){path, write_array, array};
}
