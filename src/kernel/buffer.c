#include "kernel/buffer.h"

#include "base/text.h"
#include "runtime/tensors.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CANARY = 0xC5 };

int64_t shape_count(const Shape *shape)
{
    return tegel_count_elements(shape->extents, shape->rank);
}

const char *shape_format(Arena *arena, const Shape *shape)
{
    Text text = {.arena = arena};
    text_add(&text, "[");
    for (int i = 0; i < shape->rank; i++)
        text_format(&text, "%s%" PRId64, i ? ", " : "", shape->extents[i]);
    text_add(&text, "]");
    return text_string(&text);
}

const char *shape_format_position(Arena *arena, const Shape *shape, int64_t position)
{
    Shape subscripts = {.rank = shape->rank};
    for (int i = shape->rank - 1; i >= 0; i--) {
        subscripts.extents[i] = position % shape->extents[i];
        position /= shape->extents[i];
    }
    return shape_format(arena, &subscripts);
}

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Lays out a mapping as: a page that faults, the elements and their canary, another such page. */
static void place_guards(Buffer *buffer, Guard guard)
{
    size_t page = page_bytes(), bytes = buffer_bytes(buffer);
    unsigned char *start = buffer->mapping + page, *end = buffer->mapping + buffer->mapped - page;
    buffer->data = guard == GUARD_START ? start : end - bytes;
    memset(guard == GUARD_START ? start + bytes : start, CANARY, end - start - bytes);
    mprotect(buffer->mapping, page, PROT_NONE);
    mprotect(end, page, PROT_NONE);
}

bool buffer_allocate(Buffer *buffer, ScalarType type, const Shape *shape, Guard guard)
{
    Buffer made = {.type = type, .shape = *shape, .count = shape_count(shape)};
    if (made.count < 0)
        return false;
    size_t page = page_bytes();
    made.mapped = (buffer_bytes(&made) / page + (guard == GUARD_NONE ? 1 : 3)) * page;
    made.data = made.mapping =
        mmap(NULL, made.mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made.mapping == MAP_FAILED)
        return false;
    if (guard == GUARD_NONE)
        madvise(made.mapping, made.mapped, MADV_HUGEPAGE); /* as NumPy does for its arrays */
    else
        place_guards(&made, guard);
    *buffer = made;
    return true;
}

void buffer_free(Buffer *buffer)
{
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->mapped);
    *buffer = (Buffer){0};
}

static bool is_canary(const unsigned char *start, const unsigned char *end)
{
    while (start < end)
        if (*start++ != CANARY)
            return false;
    return true;
}

bool buffer_canary_intact(const Buffer *buffer)
{
    size_t page = page_bytes();
    return is_canary(buffer->mapping + page, buffer->data) &&
           is_canary(buffer->data + buffer_bytes(buffer), buffer->mapping + buffer->mapped - page);
}

void buffer_protect(const Buffer *buffer)
{
    size_t page = page_bytes();
    mprotect(buffer->mapping + page, buffer->mapped - 2 * page, PROT_READ);
}

size_t buffer_bytes(const Buffer *buffer)
{
    return (size_t)buffer->count * scalar_type_bytes(buffer->type);
}

Scalar buffer_get(const Buffer *buffer, int64_t position)
{
    return scalar_load(buffer->type, buffer->data + position * scalar_type_bytes(buffer->type));
}

double buffer_get_double(const Buffer *buffer, int64_t position)
{
    Scalar value = buffer_get(buffer, position);
    if (scalar_type_is_float(buffer->type))
        return value.f;
    return scalar_type_is_signed(buffer->type) ? (double)value.i : (double)value.u;
}

void buffer_set(const Buffer *buffer, int64_t position, Scalar value)
{
    scalar_store(buffer->type, buffer->data + position * scalar_type_bytes(buffer->type), value);
}

const char *buffer_describe(Arena *arena, const Buffer *buffer)
{
    return arena_format(arena, "%s%s", scalar_type_name(buffer->type),
                        shape_format(arena, &buffer->shape));
}
