/* The life of a kernel in libtegel: compiling it, telling about it, and freeing it. */
#include "api/kernel.h"

#include "base/version.h"
#include "kernel/forms.h"
#include "runtime/float_mode.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { COMPILER_STACK_BYTES = 64 << 20 };

/* Held to read by whoever is in the compiler, and to write by a fork. So a child inherits no
 * kernel's lock, none of LLVM's, and no work that is half done. */
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void before_fork(void)
{
    pthread_rwlock_wrlock(&fork_lock);
}

static void after_fork_in_parent(void)
{
    pthread_rwlock_unlock(&fork_lock);
}

static void after_fork_in_child(void)
{
    fork_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

char *api_message(void)
{
    static _Thread_local char message[TEGEL_MESSAGE_SIZE];
    return message;
}

int api_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(api_message(), TEGEL_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return status;
}

int api_status_of(Mishap mishap)
{
    return mishap == MISHAP_MEMORY ? TEGEL_NO_MEMORY : TEGEL_INTERNAL_ERROR;
}

int api_check(const TegelKernel *kernel)
{
    return kernel && kernel->status == TEGEL_OK
               ? TEGEL_OK
               : api_fail(TEGEL_WRONG_VALUE, "the kernel is null, or did not compile");
}

typedef struct {
    TegelKernel *kernel;
    bool (*work)(TegelKernel *kernel, void *context);
    void *context;
    char *message;
    int status;
} CompilerJob;

static void job_do(void *context)
{
    CompilerJob *job = context;
    TegelKernel *kernel = job->kernel;
    if (job->work(kernel, job->context))
        return;
    Text errors = {.arena = kernel->arena};
    diagnostics_render(&kernel->root->diagnostics, &errors, false);
    snprintf(job->message, TEGEL_MESSAGE_SIZE, "%s", text_string(&errors));
    job->status = TEGEL_FAILED;
}

static void *job_thread(void *context)
{
    CompilerJob *job = context;
    float_mode_set_standard();
    Mishap mishap = bug_catch(job_do, job, job->message, TEGEL_MESSAGE_SIZE);
    if (mishap) {
        job->status = api_status_of(mishap);
        job->kernel->root->broken = true;
    }
    job->kernel->root->diagnostics.list.count = 0;
    return NULL;
}

/* On a thread of its own, since the caller's may have a small stack, or round floats
 * another way. */
static int job_run_on_thread(CompilerJob *job)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, COMPILER_STACK_BYTES);
    pthread_t thread;
    int refusal = pthread_create(&thread, &attributes, job_thread, job);
    pthread_attr_destroy(&attributes);
    if (refusal)
        return api_fail(TEGEL_NO_MEMORY, "cannot start a thread: %s", strerror(refusal));
    pthread_join(thread, NULL);
    return job->status;
}

int api_work(TegelKernel *kernel, bool (*work)(TegelKernel *kernel, void *context), void *context)
{
    pthread_rwlock_rdlock(&fork_lock);
    kernel = api_code(kernel);
    pthread_mutex_lock(&kernel->root->lock);
    int status = kernel->root->broken
                     ? api_fail(TEGEL_INTERNAL_ERROR, "an earlier failure broke this kernel")
                     : job_run_on_thread(&(CompilerJob){kernel, work, context, api_message()});
    pthread_mutex_unlock(&kernel->root->lock);
    pthread_rwlock_unlock(&fork_lock);
    return status;
}

Variant *api_variant(TegelKernel *kernel)
{
    if (kernel->variant)
        return kernel->variant;
    const Source *script = kernel->script
                               ? kernel->script
                               : compiler_choose(kernel->compiler, kernel->whole, (Hints){0});
    kernel->variant = compiler_schedule(kernel->compiler, kernel->bounds, script);
    return kernel->variant;
}

static const char *keep(TegelKernel *kernel, const char *text)
{
    return arena_string(kernel->arena, text, strlen(text));
}

static Source *read_source(TegelKernel *kernel, const char *path, const char *text,
                           const char *otherwise, const Map *bundle)
{
    path = keep(kernel, path ? path : otherwise);
    errno = EFBIG;
    Source *source = !text ? source_read(kernel->arena, path)
                     : strlen(text) <= MAX_SOURCE_BYTES
                         ? source_from_text(kernel->arena, path, text, strlen(text))
                         : NULL;
    if (source)
        source->bundle = bundle;
    else
        diagnostic_error(&kernel->diagnostics, (Span){0}, "cannot read %s: %s", path,
                         source_problem(errno));
    return source;
}

static bool read_defines(TegelKernel *kernel, const char *const *words)
{
    for (; words && *words; words++) {
        const char *equals = strchr(*words, '=');
        if (!equals || equals == *words || !equals[1]) {
            diagnostic_error(&kernel->diagnostics, (Span){0}, "a define is NAME=VALUE, not `%s`",
                             *words);
            return false;
        }
        Define define = {arena_string(kernel->arena, *words, (size_t)(equals - *words)),
                         keep(kernel, equals + 1)};
        VEC_PUSH(kernel->arena, kernel->compiler->defines, define);
    }
    return true;
}

/* A script is run even when the code is saved, since that is how its imports are found. */
static bool read_request(TegelKernel *kernel, const TegelRequest *request)
{
    Compiler *compiler = kernel->compiler;
    if (!compiler)
        return false;
    compiler->exact = request->exact;
    const Map *bundle = api_bundle(kernel, request->imports);
    const Source *algorithm = kernel->source =
        read_source(kernel, request->algorithm_path, request->algorithm_text, "kernel.alg", bundle);
    if (!algorithm || !read_defines(kernel, request->defines))
        return false;
    kernel->bounds = kernel->whole = compiler_read(compiler, algorithm);
    compiler->windowed = request->windowed;
    if (kernel->whole && compiler->windowed)
        kernel->bounds = compiler_read(compiler, algorithm);
    if (kernel->bounds && (request->schedule_path || request->schedule_text)) {
        kernel->script = read_source(kernel, request->schedule_path, request->schedule_text,
                                     "kernel.sched", bundle);
        if (!kernel->script || !api_variant(kernel))
            return false;
    }
    return kernel->bounds && compiler_check_defines(compiler, algorithm);
}

static void publish_remark(TegelKernel *kernel, Remark remark)
{
    static const int32_t severities[] = {[SEVERITY_ERROR] = TEGEL_ERROR,
                                         [SEVERITY_WARNING] = TEGEL_WARNING,
                                         [SEVERITY_NOTE] = TEGEL_NOTE,
                                         [SEVERITY_HELP] = TEGEL_HELP};
    Text rendered = {.arena = kernel->arena};
    diagnostic_render(&(Diagnostic){kernel->arena, {&remark, 1, 1}}, &rendered, false);
    Span span = remark.span;
    Position start = {0}, end = {0};
    if (span.source) {
        start = span_position(span);
        end = span_position((Span){span.source, span.end, span.end});
    }
    VEC_PUSH(kernel->arena, kernel->remarks,
             (TegelDiagnostic){severities[remark.severity], start.line, start.column, end.line,
                               end.column, span.source ? span.source->path : NULL, remark.message,
                               text_string(&rendered)});
}

typedef struct {
    TegelKernel *kernel;
    const TegelRequest *request;
} NewKernel;

/* On the caller's thread, since its CUDA context says which card `cuda` means. */
static void find_target(void *context)
{
    TegelKernel *kernel = ((NewKernel *)context)->kernel;
    const char *name = ((NewKernel *)context)->request->target;
    kernel->arena = kernel->diagnostics.arena = kernel->texts.arena = arena_create();
    kernel->specialisations.arena = kernel->remembered.arena = kernel->preparations.arena =
        kernel->arena;
    const Target *target =
        target_find(kernel->arena, name ? keep(kernel, name) : "host", &kernel->diagnostics);
    if (target)
        kernel->compiler = compiler_create(kernel->arena, target, &kernel->diagnostics);
}

/* Machine code waits for a call's class, if there are classes. A script is lowered at once all the
 * same, to find any that is too much work. A kernel for another machine has stages to show, though
 * it cannot be called. */
static bool compile_ahead(TegelKernel *kernel)
{
    Compiler *compiler = kernel->compiler;
    if (!target_runs_here(compiler->target))
        return true;
    if (kernel->classifier.uses.count)
        return !kernel->script || kernel->keys.count ||
               variant_stage(compiler, kernel->variant, stage_last(compiler->target));
    Specialisation *special = api_specialise(kernel, NULL, NULL);
    return special && api_load_part(special, TEGEL_PART_DENSE);
}

static bool build(TegelKernel *kernel, void *request)
{
    bool built = read_request(kernel, request);
    if (built) {
        api_describe(kernel, kernel->bounds);
        api_list_imports(kernel);
        api_restore(kernel, request);
        kernel->printed = keep(kernel, text_string(&kernel->compiler->printed));
        built = compile_ahead(kernel);
    }
    EACH (diagnostic, kernel->diagnostics.list)
        EACH (remark, diagnostic->remarks)
            publish_remark(kernel, remark);
    return built;
}

int tegel_compile(const TegelRequest *request, TegelKernel **kernel)
{
    if (kernel)
        *kernel = NULL;
    if (!request || !kernel)
        return api_fail(TEGEL_WRONG_VALUE, "tegel_compile was given a null pointer");
    if (request->size != sizeof *request)
        return api_fail(TEGEL_WRONG_VALUE, "request.size is not sizeof(TegelRequest)");
    if (!request->algorithm_path && !request->algorithm_text)
        return api_fail(TEGEL_WRONG_VALUE, "the request has no algorithm");
    TegelKernel *made = *kernel = calloc(1, sizeof *made);
    if (!made)
        return api_fail(TEGEL_NO_MEMORY, "out of memory");
    made->root = made;
    made->key = "";
    pthread_mutex_init(&made->lock, NULL);
    Mishap mishap =
        bug_catch(find_target, &(NewKernel){made, request}, api_message(), TEGEL_MESSAGE_SIZE);
    return made->status = mishap ? api_status_of(mishap) : api_work(made, build, (void *)request);
}

void tegel_kernel_free(TegelKernel *kernel)
{
    if (!kernel)
        return;
    if (kernel->prepared) {
        TegelKernel *handle = kernel;
        kernel = handle->root;
        tegel_prepared_release(handle->prepared);
        free(handle);
    }
    if (kernel->borrowers-- > 0)
        return;
    pthread_rwlock_rdlock(&fork_lock);
    if (kernel->compiler)
        compiler_release(kernel->compiler);
    pthread_rwlock_unlock(&fork_lock);
    arena_destroy(kernel->arena);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

const char *tegel_version(void)
{
    return VERSION;
}

const char *tegel_error(void)
{
    return api_message();
}

const TegelDiagnostic *tegel_kernel_diagnostic(const TegelKernel *kernel, int index)
{
    return kernel && index >= 0 && index < kernel->remarks.count ? &kernel->remarks.items[index]
                                                                 : NULL;
}

const TegelArgument *tegel_kernel_argument(const TegelKernel *kernel, int index)
{
    kernel = api_code(kernel);
    return kernel && index >= 0 && index < kernel->arguments.count ? &kernel->arguments.items[index]
                                                                   : NULL;
}

static const char *make_text(TegelKernel *kernel, const char *what)
{
    Compiler *compiler = kernel->compiler;
    if (strcmp(what, "name") == 0)
        return kernel->bounds->algorithm->name;
    if (strcmp(what, "outline") == 0)
        return api_outline(kernel);
    if (strcmp(what, "extents") == 0)
        return api_extents(kernel);
    if (strcmp(what, "printed") == 0)
        return kernel->printed;
    Variant *variant = api_variant(kernel);
    return variant ? variant_text(compiler, variant, what) : NULL;
}

/* `context` holds the text's name, and is given the text. */
static bool find_text(TegelKernel *kernel, void *context)
{
    const char **word = context;
    const char *text = map_get_name(&kernel->texts, *word);
    if (!text && (text = make_text(kernel, *word)))
        map_put_name(&kernel->texts, *word, text);
    *word = text;
    return text;
}

int tegel_kernel_text(TegelKernel *kernel, const char *what, const char **text)
{
    if (!kernel || !what || !text)
        return api_fail(TEGEL_WRONG_VALUE, "tegel_kernel_text was given a null pointer");
    bool is_outline = kernel->status == TEGEL_FAILED && strcmp(what, "outline") == 0;
    int status = is_outline ? TEGEL_OK : api_check(kernel);
    if (!status)
        status = api_work(kernel, find_text, (void *)&what);
    *text = status ? NULL : what;
    return status;
}
