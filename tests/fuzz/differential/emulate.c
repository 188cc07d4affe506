/* Runs AArch64 code under qemu-user, linked with ../guest/guest.c. */
#include "fuzz/differential/fuzz.h"

#include <string.h>
#include <unistd.h>

static const char guest_object[] = BUILD_FOLDER "/fuzz-guest.o";

bool emulator_suits(const Target *target)
{
    return target->architecture == ARCHITECTURE_AARCH64 && access(guest_object, R_OK) == 0;
}

static bool run(BuildDirectory *directory, const char *variable, const char *program, int count,
                const char **words)
{
    return build_directory_run(directory, variable, program, (CommandLine){words, count, count});
}

static bool link_guest(BuildDirectory *directory, const Code *object)
{
    const char *words[] = {
        "-static",
        "-pthread",
        "-s",
        "-o",
        build_directory_path(directory, "guest"),
        guest_object,
        build_directory_path(directory, "kernel.o"),
        arena_format(directory->arena, "-Wl,--defsym=guest_kernel=%s", object->symbol)};
    return build_directory_write(directory, "kernel.o", object->bytes, object->length) &&
           run(directory, "AARCH64_CC", "aarch64-linux-gnu-gcc", COUNT_OF(words), words);
}

static size_t argument_bytes(const CallBinding *binding)
{
    return binding->array ? buffer_bytes(&binding->buffer) : sizeof binding->stored;
}

static bool write_request(BuildDirectory *directory, const char *name, const Call *call)
{
    Text request = {.arena = call->arena};
    text_append(&request, arena_alloc(call->arena, TEGEL_MESSAGE_SIZE), TEGEL_MESSAGE_SIZE);
    EACH (binding, call->bindings) {
        size_t bytes = argument_bytes(binding);
        text_append(&request, (const char *)&bytes, sizeof bytes);
        text_append(&request, call->arguments[binding_at], bytes);
    }
    return build_directory_write(directory, name, request.bytes, request.length);
}

static const char *read_reply(const char *path, const Call *call)
{
    const Source *reply = source_read(call->arena, path);
    if (!reply)
        return "the emulated program left no reply";
    const char *at = reply->text + TEGEL_MESSAGE_SIZE;
    EACH (binding, call->bindings) {
        at += sizeof(size_t);
        if (binding_is(binding, ARRAY_OUTPUT))
            memcpy(binding->buffer.data, at, argument_bytes(binding));
        at += argument_bytes(binding);
    }
    return *reply->text ? reply->text : NULL;
}

static const char **run_guest(BuildDirectory *directory, Calls calls)
{
    const char **words = NEW_ARRAY(directory->arena, const char *, 1 + calls.count),
               **failures = NEW_ARRAY(directory->arena, const char *, calls.count);
    words[0] = build_directory_path(directory, "guest");
    EACH (call, calls) {
        const char *name = arena_format(directory->arena, "call%d", call_at);
        words[1 + call_at] = build_directory_path(directory, name);
        if (!write_request(directory, name, call))
            return NULL;
    }
    if (!run(directory, "QEMU_AARCH64", "qemu-aarch64", 1 + calls.count, words))
        return NULL;
    EACH (call, calls)
        failures[call_at] = read_reply(words[1 + call_at], call);
    return failures;
}

const char **emulator_run(const Code *object, Calls calls, Diagnostics *diagnostics)
{
    BuildDirectory directory = {0};
    const char **failures = NULL;
    if (build_directory_open(&directory, BUILD_FOLDER "/guest", diagnostics) &&
        link_guest(&directory, object))
        failures = run_guest(&directory, calls);
    build_directory_close(&directory);
    return failures;
}
