/* Builds a library: the kernel's objects, its entry points in C, and the runtime's own sources,
 * which the compiler carries inside it, all go to the C compiler in one command. */
#include "driver/library.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "dialects/dialects.h"
#include "driver/interface.h"
#include "driver/parts.h"
#include "driver/signature.h"
#include "driver/workshop.h"
#include "target/host.h"

#include <stdlib.h>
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

/* The runtime takes longer to compile than most kernels, so the compiler carries it ready-made for
 * this machine. Otherwise runtime.c includes the rest, so that the C compiler starts once. */
static bool write_runtime(Workshop *workshop, const Target *target, Words *files)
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
    const char *chosen = getenv("CC");
    bool suits = target->architecture == host_architecture() && !(chosen && *chosen);
    const Source *made = embedded_find("runtime.o");
    VEC_PUSH(workshop->arena, *files, suits ? made->path : "runtime.c");
    return suits ? workshop_write(workshop, made->path, made->text, made->length)
                 : write_text(workshop, "runtime.c", text_string(&whole));
}

/* Returns the object's symbol, or NULL if there is none after an error. */
static const char *write_object(Workshop *workshop, const Code *code, Words *files)
{
    const char *file = arena_format(workshop->arena, "%d.o", files->count);
    VEC_PUSH(workshop->arena, *files, file);
    return code && workshop_write(workshop, file, code->bytes, code->length) ? code->symbol : NULL;
}

static const Code *compile_shapes(Compiler *compiler, const Algorithm *algorithm, const char *name)
{
    const Kernel *shapes = interface_shapes(dialects_context(compiler->arena), algorithm, name);
    const Target *target = target_processor(compiler->target);
    return part_compile(compiler, part_finish(compiler, shapes, STAGE_TINY, target), target,
                        (PartOptions){name});
}

/* The symbols have the C function's name, so that two schedules of one algorithm can share a
 * program, and then a word with no underscore, so that no two names can give the same one. */
static bool write_build(Workshop *workshop, Edition edition, const char *name, int number,
                        Build *build, Words *files)
{
    static const char *const words[] = {[TEGEL_PART_DENSE] = "dense",
                                        [TEGEL_PART_STRIDED] = "strided",
                                        [TEGEL_PART_SCRATCH] = "scratch"};
    Arena *arena = workshop->arena;
    const Algorithm *algorithm = edition.variant->bounds->algorithm;
    build->target = edition.compiler->target;
    TegelSignature signature = signature_of(arena, algorithm, build->target);
    const char *symbol = build->shapes =
        write_object(workshop,
                     compile_shapes(edition.compiler, algorithm,
                                    arena_format(arena, "%s_shapes%d", name, number)),
                     files);
    for (int part = 0; symbol && part < TEGEL_PART_COUNT; part++) {
        PartOptions options = {arena_format(arena, "%s_%s%d", name, words[part], number),
                               algorithm->source};
        symbol = build->parts[part] =
            part == TEGEL_PART_STRIDED && !signature_has_free_axes(&signature)
                ? build->parts[TEGEL_PART_DENSE]
                : write_object(workshop,
                               part_code(edition.compiler, edition.variant, part, options), files);
    }
    return symbol;
}

/* Each target that needs more of the processor goes before those that need less. */
static void insert_build(Arena *arena, Builds *builds, Build build)
{
    VEC_PUSH(arena, *builds, build);
    int needs = __builtin_popcount(build.target->extensions);
    for (Build *at = &VEC_LAST(*builds);
         at > builds->items && __builtin_popcount(at[-1].target->extensions) < needs; at--) {
        at[0] = at[-1];
        at[-1] = build;
    }
}

/* Lists in `files` what the C compiler is to be given. */
static bool write_parts(Workshop *workshop, Editions editions, const char *name, Words *files)
{
    Arena *arena = workshop->arena;
    const Algorithm *algorithm = editions.items[0].variant->bounds->algorithm;
    Builds builds = {0};
    EACH (edition, editions) {
        Build build;
        if (!write_build(workshop, edition, name, edition_at, &build, files))
            return false;
        insert_build(arena, &builds, build);
    }
    VEC_PUSH(arena, *files, "entry.c");
    return write_runtime(workshop, target_processor(editions.items[0].compiler->target), files) &&
           write_text(workshop, "header.h", interface_header(arena, algorithm, builds, name)) &&
           write_text(workshop, "entry.c", interface_entry(arena, algorithm, builds, name));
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
                         Words files, const char *output)
{
    static const char *const flags[] = {"-std=c11",
                                        "-O2",
                                        "-fPIC",
                                        "-D_GNU_SOURCE",
                                        "-DTEGEL_IN_LIBRARY",
                                        "-DTEGEL_WITHOUT_DLPACK"};
    Arena *arena = workshop->arena;
    Words words = {0};
    for (int i = 0; i < COUNT_OF(flags); i++)
        VEC_PUSH(arena, words, flags[i]);
    for (int i = 0; i < COUNT_OF(format->flags) && format->flags[i]; i++)
        VEC_PUSH(arena, words, format->flags[i]);
    VEC_PUSH(arena, words, arena_format(arena, "-I%s", workshop->folder));
    EACH (file, files)
        VEC_PUSH(arena, words, workshop_path(workshop, file));
    VEC_PUSH(arena, words, "-o");
    VEC_PUSH(arena, words, workshop_path(workshop, output));
    return workshop_run(workshop, "CC", default_compiler(target), words);
}

static bool link_product(Workshop *workshop, const Format *format, const Target *target,
                         Words files)
{
    if (!format->is_archive)
        return run_compiler(workshop, format, target, files, "product");
    const char *words[] = {"rcsD", workshop_path(workshop, "product"),
                           workshop_path(workshop, "tegel.o")};
    return run_compiler(workshop, format, target, files, "tegel.o") &&
           workshop_run(workshop, "AR", "ar", (Words){words, COUNT_OF(words), COUNT_OF(words)});
}

/* Its time goes with the passes'. */
static bool link_timed(Workshop *workshop, const Format *format, Compiler *compiler, Words files)
{
    double start = clock_seconds();
    bool linked = link_product(workshop, format, target_processor(compiler->target), files);
    VEC_PUSH(compiler->arena, compiler->pipeline.times,
             (PassTime){"link", clock_seconds() - start});
    return linked;
}

bool library_write(Editions editions, LibraryOptions options, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const char *path = options.path;
    const Format *format = format_of(path);
    int stem = (int)(strlen(path) - strlen(format->extension));
    const char *header = arena_format(arena, "%.*s.h", stem, path);
    const char *rules = options.dependencies ? arena_format(arena, "%.*s.d", stem, path) : NULL;
    const char *listed = rules ? depends_format(editions, path, header, diagnostics) : "";
    const char *name =
        interface_name(editions.items[0].variant->bounds->algorithm, options.name, diagnostics);
    Workshop workshop;
    if (!name || !listed || !workshop_open(&workshop, path, diagnostics))
        return false;
    Words files = {0};
    bool written =
        workshop_can_deliver(&workshop, path) && workshop_can_deliver(&workshop, header) &&
        (!rules ||
         (workshop_can_deliver(&workshop, rules) && write_text(&workshop, "rules.d", listed))) &&
        write_parts(&workshop, editions, name, &files) &&
        link_timed(&workshop, format, editions.items[0].compiler, files) &&
        (!rules || workshop_deliver(&workshop, "rules.d", rules)) &&
        workshop_deliver(&workshop, "header.h", header) &&
        workshop_deliver(&workshop, "product", path);
    workshop_close(&workshop);
    return written;
}
