/* Runs AArch64 code under qemu-user, linked with ../guest/guest.c. */
#include "fuzz/differential/fuzz.h"

#include <string.h>
#include <unistd.h>

static const char guest_object[] = BUILD_FOLDER "/fuzz-guest.o";

bool emulator_suits(const Target *target)
{
    return target->architecture == ARCHITECTURE_AARCH64 && access(guest_object, R_OK) == 0;
}

static bool run(Workshop *workshop, const char *variable, const char *program, int count,
                const char **words)
{
    return workshop_run(workshop, variable, program, (Words){words, count, count});
}

bool emulator_load(Workshop *workshop, const Code *object, Diagnostics *diagnostics)
{
    if (!workshop_open(workshop, BUILD_FOLDER "/guest", diagnostics))
        return false;
    const char *words[] = {
        "-static",
        "-pthread",
        "-o",
        workshop_path(workshop, "guest"),
        guest_object,
        workshop_path(workshop, "kernel.o"),
        arena_format(workshop->arena, "-Wl,--defsym=guest_kernel=%s", object->symbol)};
    return workshop_write(workshop, "kernel.o", object->bytes, object->length) &&
           run(workshop, "AARCH64_CC", "aarch64-linux-gnu-gcc", COUNT_OF(words), words);
}

static size_t argument_bytes(const Binding *binding)
{
    return binding->array ? buffer_bytes(&binding->buffer) : sizeof binding->stored;
}

const char *emulator_call(Workshop *workshop, const Call *call)
{
    char *message = arena_alloc(call->arena, TEGEL_MESSAGE_SIZE);
    Text request = {.arena = call->arena};
    text_append(&request, message, TEGEL_MESSAGE_SIZE);
    EACH (binding, call->bindings) {
        size_t bytes = argument_bytes(binding);
        text_append(&request, (const char *)&bytes, sizeof bytes);
        text_append(&request, call->arguments[binding_at], bytes);
    }
    const char *words[] = {workshop_path(workshop, "guest"), workshop_path(workshop, "call")};
    const Source *reply = NULL;
    if (!workshop_write(workshop, "call", request.bytes, request.length) ||
        !run(workshop, "QEMU_AARCH64", "qemu-aarch64", COUNT_OF(words), words) ||
        !(reply = source_read(call->arena, words[1])))
        return "the emulated program did not finish";

    const char *at = reply->text + TEGEL_MESSAGE_SIZE;
    EACH (binding, call->bindings) {
        at += sizeof(size_t);
        if (binding_is(binding, ARRAY_OUTPUT))
            memcpy(binding->buffer.data, at, argument_bytes(binding));
        at += argument_bytes(binding);
    }
    return *reply->text ? reply->text : NULL;
}
