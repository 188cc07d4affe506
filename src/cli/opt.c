/* `tegel opt`: IR text in, passes, IR text out. */
#include "cli/command.h"
#include "cli/crash.h"
#include "dialects/dialects.h"
#include "ir/text.h"
#include "kernel/forms.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SEPARATOR "// -----"

typedef struct {
    const char *path; /* NULL for standard input */
    const char *target, *form;
    VEC(const Pass *) passes;
    Stage stage;
    bool emits_code;
    CodeFormat format;
    bool splits, times, lists_passes, lists_ops;
} OptRequest;

static void list_passes(void)
{
    int count = 0;
    const Pass *passes = pass_table(&count);
    for (int i = 0; i < count; i++) {
        if (i == 0)
            puts("Only when asked for:");
        else if (passes[i].stage != passes[i - 1].stage)
            printf("\nTo the %s stage:\n", stage_name(passes[i].stage));
        printf("  --%-14s %s\n", passes[i].name, passes[i].summary);
    }
}

static void list_ops(Arena *arena)
{
    puts("Operands and results: i an index, b a bool, s a scalar, v a scalar, vector or tile,\n"
         "* any number of values, or the letter of a type below.");
    int count = 0;
    const Dialect *const *dialects = context_dialects(dialects_context(arena), &count);
    for (int i = 0; i < count; i++) {
        putchar('\n');
        for (int j = 0; j < dialects[i]->type_count; j++) {
            const TypeDef *type = dialects[i]->types[j];
            printf("!%-16s %-10c %s\n", type->name, type->letter, type->summary);
        }
        for (int j = 0; j < dialects[i]->op_count; j++) {
            const OpDef *op = &dialects[i]->ops[j];
            printf("%-17s %-4s %s %-2s %s\n", op->name, op->operands, *op->results ? "->" : "  ",
                   op->results, op->summary);
        }
    }
}

static Status refuse_option(Arena *arena, const char *word)
{
    static const char *const options[] = {
        "to", "emit", "target", "time-passes", "list-passes", "list-ops", "split-input-file"};
    VEC(const char *) names = {0};
    for (int i = 0; i < COUNT_OF(options); i++)
        VEC_PUSH(arena, names, options[i]);
    int count = 0;
    const Pass *passes = pass_table(&count);
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, names, passes[i].name);
    const char *meant = spelling_suggest(word + strspn(word, "-"), names.items, names.count);
    if (meant)
        return command_misused(&opt_command, "no pass or option is called %s; did you mean --%s?",
                               word, meant);
    return command_misused(&opt_command, "no pass or option is called %s", word);
}

static Status set_option(OptRequest *request, const char *option, const char *value)
{
    bool emits = strcmp(option, "--emit") == 0;
    if (!value)
        return command_misused(&opt_command, "%s needs a value", option);
    if (strcmp(option, "--target") == 0) {
        request->target = value;
        return STATUS_SUCCESS;
    }
    request->form = value;
    request->emits_code = emits && (strcmp(value, "llvm") == 0 || strcmp(value, "asm") == 0 ||
                                    strcmp(value, "ptx") == 0);
    request->format = strcmp(value, "llvm") == 0 ? CODE_LLVM : CODE_ASSEMBLY;
    request->stage = STAGE_COUNT - 1;
    if (request->emits_code || stage_parse(value, &request->stage))
        return STATUS_SUCCESS;
    return command_misused(&opt_command, "%s takes tile, loop, tiny%s, not %s", option,
                           emits ? ", arith, gpu, llvm, asm or ptx" : ", arith or gpu", value);
}

static Status read_request(Arena *arena, int count, char *const *words, OptRequest *request)
{
    Status status = STATUS_SUCCESS;
    for (int i = 0; i < count && status == STATUS_SUCCESS; i++) {
        const char *word = words[i];
        const char *equals = strchr(word, '=');
        const char *option = equals ? arena_string(arena, word, (size_t)(equals - word)) : word;
        if (strcmp(option, "--to") == 0 || strcmp(option, "--emit") == 0 ||
            strcmp(option, "--target") == 0)
            status =
                set_option(request, option, equals ? equals + 1 : (++i < count ? words[i] : NULL));
        else if (strcmp(word, "--split-input-file") == 0)
            request->splits = true;
        else if (strcmp(word, "--time-passes") == 0)
            request->times = true;
        else if (strcmp(word, "--list-passes") == 0)
            request->lists_passes = true;
        else if (strcmp(word, "--list-ops") == 0)
            request->lists_ops = true;
        else if (strncmp(word, "--", 2) == 0 && pass_find(word + 2))
            VEC_PUSH(arena, request->passes, pass_find(word + 2));
        else if (word[0] == '-' && word[1])
            status = refuse_option(arena, word);
        else if (request->path)
            status =
                command_misused(&opt_command, "one file at a time: %s, or %s", request->path, word);
        else
            request->path = word;
    }
    return status;
}

static const Source *read_source(Arena *arena, const char *path, Diagnostics *diagnostics)
{
    bool is_piped = !path || strcmp(path, "-") == 0;
    Source *source =
        is_piped ? source_read_stream(arena, "<stdin>", stdin) : source_read(arena, path);
    if (!source)
        diagnostic_error(diagnostics, (Span){0}, "cannot read %s: %s",
                         is_piped ? "standard input" : path, source_problem(errno));
    return source;
}

static void print_result(const OptRequest *request, Compiler *compiler, const Kernel *kernel)
{
    if (request->emits_code) {
        compiler->activity = "llvm";
        const Code *code = backend_compile(compiler->arena, kernel, compiler->target,
                                           request->format, compiler->diagnostics);
        fputs(code ? code->bytes : "", stdout);
        return;
    }
    Text out = {.arena = compiler->arena};
    kernel_print(kernel, &out);
    fputs(text_string(&out), stdout);
}

typedef struct {
    const OptRequest *request;
    Pipeline *pipeline;
    const Kernel *kernel;
} Lowering;

static void run_passes(void *context)
{
    Lowering *lowering = context;
    const Kernel *kernel = lowering->kernel;
    EACH (pass, lowering->request->passes)
        kernel = kernel ? pipeline_run_pass(lowering->pipeline, pass, kernel) : NULL;
    lowering->kernel =
        pipeline_run(lowering->pipeline, kernel, STAGE_TILE, lowering->request->stage);
}

static void optimise(const OptRequest *request, const Target *target, Span text,
                     Diagnostics *diagnostics)
{
    Arena *arena = arena_create();
    Compiler *compiler = compiler_create(arena, target, diagnostics);
    Pipeline *pipeline = &compiler->pipeline;
    pipeline->verifies = true;
    crash_watch(compiler);

    Lowering lowering = {request, pipeline,
                         kernel_read_span(dialects_context(arena), text, diagnostics)};
    if (budget_run(&(WorkBudget){0}, "lowering", run_passes, &lowering, diagnostics) &&
        lowering.kernel)
        print_result(request, compiler, lowering.kernel);
    for (int i = 0; request->times && i < pipeline->times.count; i++)
        fprintf(stderr, "%9.3f ms  %s\n", pipeline->times.items[i].seconds * 1e3,
                pipeline->times.items[i].name);

    crash_watch(NULL);
    arena_destroy(arena);
}

/* Where the next line that starts with the separator is, or else the text's end. */
static size_t find_separator(const Source *source, size_t from)
{
    const char *found =
        memmem(source->text + from, source->length - from, "\n" SEPARATOR, strlen("\n" SEPARATOR));
    return found ? (size_t)(found + 1 - source->text) : source->length;
}

static Status run_opt(Arena *arena, int count, char *const *words)
{
    OptRequest request = {.target = "host", .form = "tile"};
    Status status = read_request(arena, count, words, &request);
    if (status == STATUS_SUCCESS && request.lists_passes)
        list_passes();
    if (status == STATUS_SUCCESS && request.lists_ops)
        list_ops(arena);
    if (status != STATUS_SUCCESS || request.lists_passes || request.lists_ops)
        return status;

    const Target *target;
    status = command_find_target(arena, request.target, &target);
    if (status != STATUS_SUCCESS)
        return status;
    Diagnostics diagnostics = {.arena = arena};
    const Source *source = form_suits_target(request.form, target, &diagnostics)
                               ? read_source(arena, request.path, &diagnostics)
                               : NULL;
    if (!source)
        return command_report(&diagnostics);
    size_t start = 0;
    do {
        size_t end = request.splits ? find_separator(source, start) : source->length;
        fputs(start ? SEPARATOR "\n" : "", stdout);
        optimise(&request, target, (Span){source, (uint32_t)start, (uint32_t)end}, &diagnostics);
        if (command_report(&diagnostics) != STATUS_SUCCESS)
            status = STATUS_FAULT;
        start = end;
    } while (start < source->length);
    return status;
}

const Command opt_command = {
    .name = "opt",
    .usage = "[FILE] [--PASS...] [options]",
    .summary = "Reads IR text, verifies it, runs passes on it and prints it",
    .details =
        "With no FILE, or with -, it reads standard input. The passes run in the order given,\n"
        "and the kernel is verified after each.\n"
        "\n"
        "Options:\n"
        "  --to STAGE          then lowers the kernel to tile, loop, tiny, arith or gpu\n"
        "  --emit WHAT         the same, or lowers it all the way and prints llvm, asm or ptx\n"
        "  --target NAME       the machine to lower for (default: host)\n"
        "  --split-input-file  treats each part between `" SEPARATOR "` lines as a file\n"
        "  --time-passes       prints the time that each pass took, on standard error\n"
        "  --list-passes       lists the passes, in the order that lowering runs them\n"
        "  --list-ops          lists the types and ops of every dialect\n"
        "\n"
        "Examples:\n"
        "  tegel compile blur.alg --emit tile | tegel opt --separate --canonicalize\n"
        "  tegel opt square.ir --emit asm --target x86-64-v4\n",
    .run = run_opt,
};
