/* Any bytes as a .npy file. What reads must come back the same from being written. */
#include "base/bug.h"
#include "cli/files/formats.h"
#include "fuzz/inputs/trial.h"

#include <stdlib.h>
#include <string.h>

static void write_and_read(Arena *arena, const Buffer *buffer)
{
    char *written = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&written, &length);
    ASSERT(file && !npy_encode(arena, buffer, file) && fclose(file) == 0);
    Buffer again = {0};
    ASSERT(!npy_decode(arena, (Bytes){(const unsigned char *)written, length}, &again));
    ASSERT(strcmp(buffer_describe(arena, buffer), buffer_describe(arena, &again)) == 0);
    ASSERT(memcmp(buffer->data, again.data, buffer_bytes(buffer)) == 0);
    buffer_free(&again);
    free(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena *arena = arena_create();
    Buffer buffer = {0};
    if (!npy_decode(arena, (Bytes){data, size}, &buffer))
        write_and_read(arena, &buffer);
    buffer_free(&buffer);
    arena_destroy(arena);
    return 0;
}
