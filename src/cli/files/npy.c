/* NumPy's .npy: a magic string, a version, a Python dict that describes the array, the elements. */
#include "base/text.h"
#include "cli/files/formats.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { MAGIC_BYTES = 6, VERSION_END = 8, HEADER_ALIGNMENT = 64, MAX_WORD = 32 };

static const char NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';

/* NumPy's letter for the type's kind. */
static char type_kind(ScalarType type)
{
    if (type == TYPE_BOOL || type == TYPE_BF16)
        return type == TYPE_BOOL ? 'b' : 'V';
    return scalar_type_is_float(type) ? 'f' : scalar_type_is_signed(type) ? 'i' : 'u';
}

typedef struct {
    const char *at, *end;
    size_t elements_at;
    char descr[MAX_WORD];
    bool fortran_order, has_shape, structured, too_many_dimensions;
    Shape shape;
} NpyHeader;

/* Skips spaces, then `token` if it is next. */
static bool take(NpyHeader *header, const char *token)
{
    while (header->at < header->end && isspace((unsigned char)*header->at))
        header->at++;
    size_t length = strlen(token);
    if ((size_t)(header->end - header->at) < length || memcmp(header->at, token, length) != 0)
        return false;
    header->at += length;
    return true;
}

static bool take_string(NpyHeader *header, char word[MAX_WORD])
{
    if (!take(header, "'") && !take(header, "\""))
        return false;
    char quote = header->at[-1];
    int length = 0;
    while (header->at < header->end && *header->at != quote && length < MAX_WORD - 1 &&
           isprint((unsigned char)*header->at))
        word[length++] = *header->at++;
    word[length] = 0;
    return take(header, (char[]){quote, 0});
}

static bool take_extent(NpyHeader *header, int64_t *extent)
{
    const char *start = header->at;
    for (*extent = 0; header->at < header->end && isdigit((unsigned char)*header->at); header->at++)
        if (__builtin_mul_overflow(*extent, 10, extent) ||
            __builtin_add_overflow(*extent, *header->at - '0', extent))
            return false;
    bool found = header->at > start;
    take(header, "L"); /* from Python 2 */
    return found;
}

static bool take_shape(NpyHeader *header)
{
    Shape *shape = &header->shape;
    shape->rank = 0;
    if (!take(header, "("))
        return false;
    while (!take(header, ")")) {
        header->too_many_dimensions = shape->rank == MAX_RANK;
        if (header->too_many_dimensions || !take_extent(header, &shape->extents[shape->rank++]))
            return false;
        take(header, ",");
    }
    return header->has_shape = true;
}

static bool take_entry(NpyHeader *header)
{
    char key[MAX_WORD];
    if (!take_string(header, key) || !take(header, ":"))
        return false;
    if (strcmp(key, "descr") == 0)
        return !(header->structured = take(header, "[")) && take_string(header, header->descr);
    if (strcmp(key, "fortran_order") == 0)
        return (header->fortran_order = take(header, "True")) || take(header, "False");
    return strcmp(key, "shape") == 0 && take_shape(header);
}

static bool take_dict(NpyHeader *header)
{
    if (!take(header, "{"))
        return false;
    while (!take(header, "}")) {
        if (!take_entry(header))
            return false;
        take(header, ",");
    }
    return header->has_shape && header->descr[0];
}

static const char *read_header(Arena *arena, Bytes bytes, NpyHeader *header)
{
    const char *truncated = "it is cut short inside its header";
    if (bytes.length < VERSION_END)
        return truncated;
    int version = bytes.data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return arena_format(arena, "it is in version %d of the format, and 1 to 3 are known",
                            version);

    size_t start = VERSION_END + (version == 1 ? 2 : 4), length = 0;
    if (bytes.length < start)
        return truncated;
    for (size_t i = start; i > VERSION_END; i--)
        length = length << 8 | bytes.data[i - 1];
    if (bytes.length - start < length)
        return truncated;

    header->at = (const char *)bytes.data + start;
    header->end = header->at + length;
    header->elements_at = start + length;
    if (take_dict(header))
        return NULL;
    if (header->structured)
        return "its elements are records; save each field as an array of its own";
    if (header->too_many_dimensions)
        return arena_format(arena, "it has more dimensions than the limit, %d", MAX_RANK);
    return "its header is damaged";
}

static bool parse_descr(const char *descr, ScalarType *type)
{
    descr += strspn(descr, "<>|=");
    for (*type = 0; *type < SCALAR_TYPE_COUNT; ++*type)
        if (descr[0] == type_kind(*type) && descr[1] == '0' + scalar_type_bytes(*type) && !descr[2])
            return true;
    return false;
}

/* In Fortran's order the first subscript varies fastest. */
static void copy_from_fortran_order(const Buffer *buffer, const unsigned char *elements)
{
    const Shape *shape = &buffer->shape;
    int64_t size = scalar_type_bytes(buffer->type), strides[MAX_RANK] = {0}, at[MAX_RANK] = {0};
    for (int d = 0; d < shape->rank; d++)
        strides[d] = d ? strides[d - 1] * shape->extents[d - 1] : size;
    for (int64_t i = 0, offset = 0; i < buffer->count; i++) {
        memcpy(buffer->data + i * size, elements + offset, size);
        for (int d = shape->rank - 1; d >= 0; d--) {
            offset += strides[d];
            if (++at[d] < shape->extents[d])
                break;
            offset -= at[d] * strides[d];
            at[d] = 0;
        }
    }
}

static void swap_bytes(const Buffer *buffer)
{
    int size = scalar_type_bytes(buffer->type);
    for (int64_t i = 0; i < buffer->count; i++)
        for (unsigned char *low = buffer->data + i * size, *high = low + size - 1; low < high;) {
            unsigned char byte = *low;
            *low++ = *high;
            *high-- = byte;
        }
}

const char *npy_decode(Arena *arena, Bytes bytes, Buffer *buffer)
{
    NpyHeader header = {0};
    const char *problem = read_header(arena, bytes, &header);
    if (problem)
        return problem;
    ScalarType type;
    if (!parse_descr(header.descr, &type))
        return arena_format(arena,
                            "its elements are NumPy's '%s'; convert them with astype to bools, "
                            "integers, or floats of up to 64 bits",
                            header.descr);

    const unsigned char *elements = bytes.data + header.elements_at;
    size_t available = bytes.length - header.elements_at;
    Buffer claimed = {.type = type, .shape = header.shape, .count = shape_count(&header.shape)};
    if (claimed.count < 0 || buffer_bytes(&claimed) > available)
        return arena_format(arena, "it is cut short: %zu bytes are too few for its %s", available,
                            buffer_describe(arena, &claimed));
    if (!buffer_allocate(buffer, type, &header.shape, GUARD_NONE))
        return strerror(ENOMEM);

    if (header.fortran_order && buffer->count)
        copy_from_fortran_order(buffer, elements);
    else
        memcpy(buffer->data, elements, buffer_bytes(buffer));
    if (strchr("<>", header.descr[0]) && header.descr[0] != NATIVE_ORDER)
        swap_bytes(buffer);
    for (int64_t i = 0; type == TYPE_BOOL && i < buffer->count; i++)
        buffer->data[i] = buffer->data[i] != 0;
    return NULL;
}

const char *npy_encode(Arena *arena, const Buffer *buffer, FILE *file)
{
    int size = scalar_type_bytes(buffer->type);
    Text dict = {.arena = arena};
    text_format(&dict, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                size == 1 ? '|' : NATIVE_ORDER, type_kind(buffer->type), size);
    for (int i = 0; i < buffer->shape.rank; i++)
        text_format(&dict, "%s%" PRId64, i ? ", " : "", buffer->shape.extents[i]);
    text_add(&dict, buffer->shape.rank == 1 ? ",), }" : "), }");
    while ((VERSION_END + 2 + dict.length + 1) % HEADER_ALIGNMENT)
        text_add(&dict, " ");
    text_add(&dict, "\n");

    fprintf(file, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)dict.length & 0xFF, (int)dict.length >> 8,
            text_string(&dict));
    fwrite(buffer->data, 1, buffer_bytes(buffer), file);
    return ferror(file) ? strerror(errno) : NULL;
}
