/* Builds a library: the kernel's objects, its entry points in C, and the runtime's own sources,
 * which the compiler carries inside it, all go to the C compiler in one command. */
#include "kernel/library.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "kernel/build_directory.h"
#include "kernel/interface.h"
#include "kernel/output.h"
#include "kernel/parts.h"
#include "kernel/signature.h"
#include "plan/prepare.h"
#include "target/host.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *extension;
    const char *flags[2];
    bool is_archive, is_executable;
} LibraryFormat;

static const LibraryFormat formats[] = {
    {".so", {"-shared", "-pthread"}, .is_executable = true},
    {".o", {"-r", "-nostdlib"}},
    {".a", {"-r", "-nostdlib"}, .is_archive = true},
};

static const LibraryFormat *format_of(const char *path)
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

/* What the C compiler is given, all made in memory before any of it is written. */
typedef struct {
    Arena *arena;
    VEC(Source) files;
    CommandLine operands; /* the files that go on its command line */
} LinkInputs;

static void add_operand(LinkInputs *inputs, const char *name, const char *bytes, size_t length)
{
    VEC_PUSH(inputs->arena, inputs->files, (Source){name, bytes, length});
    VEC_PUSH(inputs->arena, inputs->operands, name);
}

/* The runtime takes longer to compile than most kernels, so the compiler carries it ready-made for
 * this machine. Otherwise runtime.c includes the rest, so that the C compiler starts once. */
static void add_runtime(LinkInputs *inputs, const Target *target)
{
    Text whole = {.arena = inputs->arena};
    for (const Source *file = embedded_files; file->path; file++) {
        if (strncmp(file->path, "src/runtime/", strlen("src/runtime/")) != 0)
            continue;
        const char *name = file->path + strlen("src/");
        text_format(&whole, "#include \"%s\"\n", name);
        VEC_PUSH(inputs->arena, inputs->files, (Source){name, file->text, file->length});
    }
    VEC_PUSH(inputs->arena, inputs->files, *embedded_find("runtime-names.h"));
    const char *chosen = getenv("CC");
    const Source *made = embedded_find("runtime.o");
    if (target->architecture == host_architecture() && !(chosen && *chosen))
        add_operand(inputs, made->path, made->text, made->length);
    else
        add_operand(inputs, "runtime.c", whole.bytes, whole.length);
}

/* Returns the object's symbol, or NULL if there is none after an error. */
static const char *add_object(LinkInputs *inputs, const Code *code)
{
    if (!code)
        return NULL;
    add_operand(inputs, arena_format(inputs->arena, "%d.o", inputs->operands.count), code->bytes,
                code->length);
    return code->symbol;
}

/* The symbols have the C function's name, so that two schedules of one algorithm can share a
 * program, and then a word with no underscore, so that no two names can give the same one. */
static bool add_build(LinkInputs *inputs, Compiler *compiler, Variant *variant,
                      const Algorithm *algorithm, const char *stem, int number, Build *build)
{
    static const char *const words[] = {[TEGEL_PART_DENSE] = "dense",
                                        [TEGEL_PART_STRIDED] = "strided",
                                        [TEGEL_PART_SCRATCH] = "scratch",
                                        [TEGEL_PART_SHAPES] = "shapes"};
    Arena *arena = inputs->arena;
    build->target = compiler->target;
    TegelSignature signature = signature_of(arena, algorithm, build->target);
    const char *symbol = "";
    for (int part = 0; symbol && part < TEGEL_PART_COUNT; part++) {
        PartOptions options = {arena_format(arena, "%s%s%d", stem, words[part], number),
                               algorithm->source, &signature};
        symbol = build->parts[part] =
            part == TEGEL_PART_STRIDED && !signature_has_free_axes(&signature)
                ? build->parts[TEGEL_PART_DENSE]
                : add_object(inputs, part_code(compiler, variant, part, options));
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

static bool compile_entry(LinkInputs *inputs, TargetVariants targets, const char *name, int kind,
                          EntryPoint *entry)
{
    static const char *const kinds[ENTRY_COUNT] = {"", "prepare", "run"};
    Arena *arena = inputs->arena;
    EACH (scheduled, targets) {
        Variant *variant = kind == ENTRY_PLAIN ? scheduled.variant
                           : kind == ENTRY_RUN ? scheduled.prepared
                                               : scheduled.prepared->preparer;
        entry->algorithm =
            variant_interface(arena, variant, bounds_original(variant->bounds))->algorithm;
        Build build;
        if (!add_build(inputs, scheduled.compiler, variant, entry->algorithm,
                       arena_format(arena, "%s_%s", name, kinds[kind]), scheduled_at, &build))
            return false;
        insert_build(arena, &entry->builds, build);
    }
    return true;
}

static bool compile_targets(LinkInputs *inputs, TargetVariants targets, const char *name,
                            Text *header)
{
    Arena *arena = inputs->arena;
    const Variant *prepared = targets.items[0].prepared;
    EntryPoint entries[ENTRY_COUNT] = {0};
    for (int kind = 0; kind < (prepared ? ENTRY_COUNT : 1); kind++)
        if (!compile_entry(inputs, targets, name, kind, &entries[kind]))
            return false;
    for (int i = 0; prepared && i < prepared->bounds->algorithm->arguments.count; i++)
        entries[prepared->schedule->preparation->is_prepared[i] ? ENTRY_PREPARE : ENTRY_RUN]
            .given++;
    const char *entry = interface_entry(arena, entries, name);
    add_operand(inputs, "entry.c", entry, strlen(entry));
    add_runtime(inputs, target_processor(targets.items[0].compiler->target));
    text_add(header, interface_header(arena, entries, name));
    return true;
}

/* The system's C compiler, or the cross compiler that Debian names for the target. */
static const char *default_compiler(const Target *target)
{
    if (target->architecture == host_architecture())
        return "cc";
    return target->architecture == ARCHITECTURE_AARCH64 ? "aarch64-linux-gnu-gcc"
                                                        : "x86_64-linux-gnu-gcc";
}

static bool run_compiler(BuildDirectory *directory, const LibraryFormat *format,
                         const Target *target, CommandLine files, const char *output)
{
    static const char *const flags[] = {"-std=c11",
                                        "-O2",
                                        "-fPIC",
                                        "-D_GNU_SOURCE",
                                        "-DTEGEL_IN_LIBRARY",
                                        "-DTEGEL_WITHOUT_DLPACK"};
    Arena *arena = directory->arena;
    CommandLine words = {0};
    for (int i = 0; i < COUNT_OF(flags); i++)
        VEC_PUSH(arena, words, flags[i]);
    for (int i = 0; i < COUNT_OF(format->flags) && format->flags[i]; i++)
        VEC_PUSH(arena, words, format->flags[i]);
    VEC_PUSH(arena, words, arena_format(arena, "-I%s", directory->path));
    VEC_PUSH(arena, words, "-include");
    VEC_PUSH(arena, words, build_directory_path(directory, "runtime-names.h"));
    EACH (file, files)
        VEC_PUSH(arena, words, build_directory_path(directory, file));
    VEC_PUSH(arena, words, "-o");
    VEC_PUSH(arena, words, build_directory_path(directory, output));
    return build_directory_run(directory, "CC", default_compiler(target), words);
}

static bool link_product(BuildDirectory *directory, const LibraryFormat *format,
                         const Target *target, CommandLine files)
{
    if (!format->is_archive)
        return run_compiler(directory, format, target, files, "product");
    const char *words[] = {"rcsD", build_directory_path(directory, "product"),
                           build_directory_path(directory, "tegel.o")};
    return run_compiler(directory, format, target, files, "tegel.o") &&
           build_directory_run(directory, "AR", "ar",
                               (CommandLine){words, COUNT_OF(words), COUNT_OF(words)});
}

/* Its time goes with the passes'. */
static bool link_library(const LinkInputs *inputs, const char *path, Compiler *compiler,
                         Text *library)
{
    double start = clock_seconds();
    BuildDirectory directory;
    if (!build_directory_open(&directory, path, compiler->diagnostics))
        return false;
    bool sound = true;
    EACH (file, inputs->files)
        sound = sound && build_directory_write(&directory, file.path, file.text, file.length);
    sound = sound &&
            link_product(&directory, format_of(path), target_processor(compiler->target),
                         inputs->operands) &&
            build_directory_read(&directory, "product", library);
    build_directory_close(&directory);
    VEC_PUSH(compiler->arena, compiler->pipeline.times,
             (PassTime){"link", clock_seconds() - start});
    return sound;
}

/* A file that goes beside the library, under the same name with another extension. */
static Output companion(const char *path, const char *extension, const Text *text,
                        const char *own_pattern)
{
    int stem = (int)(strrchr(path, '.') - path);
    Output output =
        output_of_text(arena_format(text->arena, "%.*s%s", stem, path, extension), text);
    output.own_pattern = own_pattern;
    return output;
}

bool library_write(TargetVariants targets, LibraryOptions options, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const char *path = options.path;
    Text library = {.arena = arena}, header = {.arena = arena}, rules = {.arena = arena};
    /* The library is renamed last, so that Make never finds it newer than a stale header. */
    Output files[] = {companion(path, ".d", &rules, DEPENDS_PATTERN),
                      companion(path, ".h", &header, "^/\\* [[:alnum:]_]+: made by tegel from "),
                      output_of_text(path, &library)};
    files[2].executable = format_of(path)->is_executable;
    Outputs outputs = options.dependencies ? (Outputs){files, 3} : (Outputs){files + 1, 2};
    const char *name = interface_name(bounds_original(targets.items[0].variant->bounds)->algorithm,
                                      options.name, diagnostics);
    LinkInputs inputs = {arena};
    return name && output_check(path, diagnostics) && outputs_check(outputs, diagnostics) &&
           (!options.dependencies ||
            depends_format(targets, path, files[1].path, &rules, diagnostics)) &&
           compile_targets(&inputs, targets, name, &header) &&
           link_library(&inputs, path, targets.items[0].compiler, &library) &&
           outputs_write(outputs, diagnostics);
}
