/* Builds a library from the kernel's objects, its entry points and the runtime. The compiler has a
 * linker inside it, and the runtime ready-made for this machine. For another machine, or if the
 * user names one, a C compiler builds the runtime from its sources, and links. */
#include "kernel/library.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "kernel/archive.h"
#include "kernel/build_directory.h"
#include "kernel/interface.h"
#include "kernel/output.h"
#include "kernel/parts.h"
#include "kernel/signature.h"
#include "plan/prepare.h"
#include "target/host.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *extension;
    bool is_archive, is_shared;
} LibraryFormat;

static const LibraryFormat formats[] = {
    {".so", .is_shared = true}, {".o"}, {".a", .is_archive = true}};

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

/* What the linker is given, all made in memory before any of it is written. */
typedef struct {
    Arena *arena;
    VEC(Source) files;
    CommandLine operands; /* the files that go on its command line */
    const LibraryFormat *format;
    const Target *processor;
    CodeRequests parts; /* that are yet to be compiled */
} LinkInputs;

static void add_operand(LinkInputs *inputs, const char *name, const char *bytes, size_t length)
{
    VEC_PUSH(inputs->arena, inputs->files, (Source){name, bytes, length});
    VEC_PUSH(inputs->arena, inputs->operands, name);
}

static bool is_set(const char *variable)
{
    const char *setting = getenv(variable);
    return setting && *setting;
}

static bool needs_c_compiler(const LinkInputs *inputs)
{
    return inputs->processor->architecture != host_architecture() || is_set("CC");
}

/* As sources, runtime.c includes the rest, so that the C compiler starts once. */
static void add_runtime(LinkInputs *inputs)
{
    if (!needs_c_compiler(inputs)) {
        const Source *made =
            embedded_find(inputs->format->is_shared ? "shared-runtime.o" : "runtime.o");
        add_operand(inputs, made->path, made->text, made->length);
        return;
    }
    Text whole = {.arena = inputs->arena};
    for (const Source *file = embedded_files; file->path; file++) {
        if (strncmp(file->path, "src/runtime/", strlen("src/runtime/")) != 0)
            continue;
        const char *name = file->path + strlen("src/");
        text_format(&whole, "#include \"%s\"\n", name);
        VEC_PUSH(inputs->arena, inputs->files, (Source){name, file->text, file->length});
    }
    VEC_PUSH(inputs->arena, inputs->files, *embedded_find("runtime-names.h"));
    add_operand(inputs, "runtime.c", whole.bytes, whole.length);
}

static void add_object(LinkInputs *inputs, const Code *code)
{
    add_operand(inputs, arena_format(inputs->arena, "%d.o", inputs->operands.count), code->bytes,
                code->length);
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
    for (int part = 0; part < TEGEL_PART_COUNT; part++) {
        if (part == TEGEL_PART_STRIDED && !signature_has_free_axes(&signature)) {
            build->parts[part] = build->parts[TEGEL_PART_DENSE];
            continue;
        }
        PartOptions options = {arena_format(arena, "%s%s%d", stem, words[part], number),
                               algorithm->source, &signature, CODE_OBJECT};
        VEC_PUSH(arena, inputs->parts, part_request(compiler, variant, part, options));
        if (!VEC_LAST(inputs->parts).kernel)
            return false;
        build->parts[part] = arena_format(arena, KERNEL_PREFIX "%s", options.name);
    }
    return true;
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
    double start = clock_seconds();
    const Code **codes = backend_run_all(arena, inputs->parts);
    if (!codes)
        return false;
    for (int i = 0; i < inputs->parts.count; i++)
        add_object(inputs, codes[i]);
    const char *entry = interface_entry(arena, entries, name);
    Target any = *inputs->processor; /* the entry points must be able to refuse an older one */
    any.cpu = any.attributes = "";
    add_object(inputs, backend_assemble(arena, CODE_LLVM, entry, name, &any));
    Compiler *compiler = targets.items[0].compiler;
    VEC_PUSH(compiler->arena, compiler->pipeline.times,
             (PassTime){"llvm", clock_seconds() - start});
    add_runtime(inputs);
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

static bool run_compiler(BuildDirectory *directory, const LinkInputs *inputs, CommandLine words)
{
    const char *flags[] = {"-std=c11",
                           "-O2",
                           "-fPIC",
                           "-D_GNU_SOURCE",
                           "-DTEGEL_IN_LIBRARY",
                           "-DTEGEL_WITHOUT_DLPACK",
                           inputs->format->is_shared ? "-pthread" : "-nostdlib",
                           "-I",
                           directory->path,
                           "-include",
                           build_directory_path(directory, "runtime-names.h")};
    for (int i = 0; i < COUNT_OF(flags); i++)
        VEC_PUSH(inputs->arena, words, flags[i]);
    return build_directory_run(directory, "CC", default_compiler(inputs->processor), words);
}

/* A shared library takes its symbols' versions from the C library that this process runs on. */
static bool run_linker(BuildDirectory *directory, const LinkInputs *inputs, CommandLine words)
{
    static const char *const flags[] = {"--threads=1", "--no-mmap-output-file", "--eh-frame-hdr",
                                        "--build-id", "--as-needed"};
    static const char *const libraries[] = {LIBPTHREAD_SO, LIBC_SO, LD_SO};
    bool is_shared = inputs->format->is_shared;
    for (int i = 0; i < (is_shared ? COUNT_OF(flags) : 2); i++)
        VEC_PUSH(inputs->arena, words, flags[i]);
    for (int i = 0; is_shared && i < COUNT_OF(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        struct link_map *loaded;
        if (library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) == 0)
            VEC_PUSH(inputs->arena, words, loaded->l_name);
    }
    return build_directory_run(directory, NULL, "ld.lld", words);
}

static bool link_product(BuildDirectory *directory, const LinkInputs *inputs, Text *library)
{
    Arena *arena = inputs->arena;
    const char *linked = build_directory_path(directory, "tegel.o");
    CommandLine words = {0};
    VEC_PUSH(arena, words, inputs->format->is_shared ? "-shared" : "-r");
    VEC_PUSH(arena, words, "-o");
    VEC_PUSH(arena, words, linked);
    EACH (file, inputs->operands)
        VEC_PUSH(arena, words, build_directory_path(directory, file));
    if (!(needs_c_compiler(inputs) ? run_compiler : run_linker)(directory, inputs, words))
        return false;
    if (inputs->format->is_archive && is_set("AR")) {
        const char *more[] = {"rcsD", build_directory_path(directory, "tegel.a"), linked};
        return build_directory_run(directory, "AR", "ar",
                                   (CommandLine){more, COUNT_OF(more), COUNT_OF(more)}) &&
               build_directory_read(directory, "tegel.a", library);
    }
    if (!build_directory_read(directory, "tegel.o", library))
        return false;
    if (inputs->format->is_archive)
        *library = archive_of_object("tegel.o", library);
    return true;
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
    sound = sound && link_product(&directory, inputs, library);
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
    files[2].executable = format_of(path)->is_shared;
    Outputs outputs = options.dependencies ? (Outputs){files, 3} : (Outputs){files + 1, 2};
    const char *name = interface_name(bounds_original(targets.items[0].variant->bounds)->algorithm,
                                      options.name, diagnostics);
    LinkInputs inputs = {arena, .format = format_of(path),
                         .processor = target_processor(targets.items[0].compiler->target)};
    return name && output_check(path, diagnostics) && outputs_check(outputs, diagnostics) &&
           (!options.dependencies ||
            depends_format(targets, path, files[1].path, &rules, diagnostics)) &&
           compile_targets(&inputs, targets, name, &header) &&
           link_library(&inputs, path, targets.items[0].compiler, &library) &&
           outputs_write(outputs, diagnostics);
}
