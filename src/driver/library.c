/* Builds a library: the kernel's object, its entry point in C, and the runtime's own sources, which
 * the compiler carries inside it, all go to the C compiler in one command. */
#include "driver/library.h"

#include "base/embedded.h"
#include "driver/interface.h"
#include "driver/workshop.h"
#include "lower/pipeline.h"
#include "target/host.h"
#include "llvm/llvm.h"

#include <string.h>

typedef struct {
    const char *extension;
    const char *flags[3];
    bool is_archive;
} Format;

/* The pool's threads outlive a call, so dlclose must leave their code in place. */
static const Format formats[] = {
    {".so", {"-shared", "-pthread", "-Wl,-z,nodelete"}, false},
    {".o", {"-r", "-nostdlib"}, false},
    {".a", {"-r", "-nostdlib"}, true},
};

static const Format *format_of(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (int i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

bool library_has_extension(const char *path)
{
    return format_of(path) != NULL;
}

static bool write_text(Workshop *workshop, const char *name, const char *text)
{
    return workshop_write(workshop, name, text, strlen(text));
}

/* runtime.c includes the rest, so that the C compiler starts once. */
static bool write_runtime(Workshop *workshop)
{
    Text whole = {.arena = workshop->arena};
    for (const Source *file = embedded_files; file->path; file++) {
        if (strncmp(file->path, "src/runtime/", strlen("src/runtime/")) != 0)
            continue;
        const char *name = file->path + strlen("src/");
        text_format(&whole, "#include \"%s\"\n", name);
        if (!workshop_write(workshop, name, file->text, file->length))
            return false;
    }
    return write_text(workshop, "runtime.c", text_string(&whole));
}

/* Returns the object's symbol, or NULL after an error. */
static const char *write_object(Workshop *workshop, const char *name, const Kernel *kernel,
                                const Target *target)
{
    const Code *code =
        llvm_compile(workshop->arena, kernel, target, CODE_OBJECT, workshop->diagnostics);
    return code && workshop_write(workshop, name, code->bytes, code->length) ? code->symbol : NULL;
}

static bool write_parts(Workshop *workshop, const Algorithm *algorithm, const Kernel *kernel,
                        const Target *target, const char *name)
{
    Arena *arena = workshop->arena;
    Kernel renamed = *kernel; /* so that two schedules of one algorithm can share a program */
    renamed.name = name;
    /* No kernel's name starts with a digit. */
    const Kernel *shapes = interface_shapes(
        kernel->context, algorithm, arena_format(arena, "0%s", name), workshop->diagnostics);
    Pipeline pipeline = {.target = target, .diagnostics = workshop->diagnostics};
    shapes = pipeline_run(&pipeline, shapes, STAGE_TINY, STAGE_ARITH);
    const char *shapes_symbol = shapes ? write_object(workshop, "shapes.o", shapes, target) : NULL;
    const char *symbol =
        shapes_symbol ? write_object(workshop, "kernel.o", &renamed, target) : NULL;
    return symbol && write_runtime(workshop) &&
           write_text(workshop, "header.h", interface_header(arena, algorithm, target, name)) &&
           write_text(workshop, "entry.c",
                      interface_entry(arena, algorithm, name, symbol, shapes_symbol));
}

/* The system's C compiler, or the cross compiler that Debian names for the target. */
static const char *default_compiler(const Target *target)
{
    if (target->architecture == host_architecture())
        return "cc";
    return target->architecture == ARCHITECTURE_AARCH64 ? "aarch64-linux-gnu-gcc"
                                                        : "x86_64-linux-gnu-gcc";
}

static bool run_compiler(Workshop *workshop, const Format *format, const Target *target,
                         const char *output)
{
    static const char *const flags[] = {"-std=c11", "-O2", "-fPIC", "-D_GNU_SOURCE",
                                        "-DTEGEL_IN_LIBRARY"};
    static const char *const inputs[] = {"entry.c", "runtime.c", "kernel.o", "shapes.o"};
    Arena *arena = workshop->arena;
    Words words = {0};
    for (int i = 0; i < COUNT_OF(flags); i++)
        VEC_PUSH(arena, words, flags[i]);
    for (int i = 0; i < COUNT_OF(format->flags) && format->flags[i]; i++)
        VEC_PUSH(arena, words, format->flags[i]);
    VEC_PUSH(arena, words, arena_format(arena, "-I%s", workshop->folder));
    for (int i = 0; i < COUNT_OF(inputs); i++)
        VEC_PUSH(arena, words, workshop_path(workshop, inputs[i]));
    VEC_PUSH(arena, words, "-o");
    VEC_PUSH(arena, words, workshop_path(workshop, output));
    return workshop_run(workshop, "CC", default_compiler(target), words);
}

static bool link_product(Workshop *workshop, const Format *format, const Target *target)
{
    if (!format->is_archive)
        return run_compiler(workshop, format, target, "product");
    const char *words[] = {"rcsD", workshop_path(workshop, "product"),
                           workshop_path(workshop, "tegel.o")};
    return run_compiler(workshop, format, target, "tegel.o") &&
           workshop_run(workshop, "AR", "ar", (Words){words, COUNT_OF(words), COUNT_OF(words)});
}

bool library_write(Arena *arena, const Algorithm *algorithm, const Kernel *kernel,
                   const Target *target, const char *name, const char *path,
                   Diagnostics *diagnostics)
{
    const Format *format = format_of(path);
    const char *header =
        arena_format(arena, "%.*s.h", (int)(strlen(path) - strlen(format->extension)), path);
    name = interface_name(algorithm, name, diagnostics);
    Workshop workshop;
    if (!name || !workshop_open(&workshop, path, diagnostics))
        return false;
    bool written = workshop_can_deliver(&workshop, path) &&
                   workshop_can_deliver(&workshop, header) &&
                   write_parts(&workshop, algorithm, kernel, target, name) &&
                   link_product(&workshop, format, target) &&
                   workshop_deliver(&workshop, "header.h", header) &&
                   workshop_deliver(&workshop, "product", path);
    workshop_close(&workshop);
    return written;
}
