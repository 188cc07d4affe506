/* Compiles several modules side by side. Each has an arena and an LLVM context of its own, and only
 * reads its kernel. */
#include "affine/range.h"
#include "backend/llvm/module.h"
#include "base/bug.h"

#include <pthread.h>

enum { MOST_THREADS = 8, STACK_BYTES = 64 << 20, FEWEST_OPS_SHARED = 200 };

typedef struct {
    CodeRequest request;
    const Code *code;
} ModuleJob;

typedef struct {
    ModuleJob *jobs;
    int count;
    atomic_int next;
} JobQueue;

static void job_run(void *context)
{
    ModuleJob *job = context;
    job->code = backend_run(job->request);
}

static void *queue_drain(void *context)
{
    JobQueue *queue = context;
    for (int at; (at = queue->next++) < queue->count;)
        bug_catch(job_run, &queue->jobs[at], (char[1]){0}, 1);
    return NULL;
}

static int count_threads(int64_t most)
{
    return (int)int_min(int_min(tegel_default_threads(), MOST_THREADS), most);
}

static void queue_run(JobQueue *queue)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started < count_threads(queue->count) - 1 &&
           pthread_create(&threads[started], &attributes, queue_drain, queue) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    queue_drain(queue);
    while (started)
        pthread_join(threads[--started], NULL);
}

/* A job that fails is done again on this thread, where its error or its bug can be reported. */
const Code **backend_run_all(Arena *arena, CodeRequests requests)
{
    JobQueue queue = {NEW_ARRAY(arena, ModuleJob, requests.count), requests.count};
    EACH (request, requests) {
        request.arena = arena_create();
        request.diagnostics = NEW(arena, Diagnostics);
        request.diagnostics->arena = request.arena;
        queue.jobs[request_at].request = request;
    }
    queue_run(&queue);
    for (int i = 0; i < queue.count; i++)
        arena_absorb(arena, queue.jobs[i].request.arena);
    const Code **codes = NEW_ARRAY(arena, const Code *, queue.count);
    EACH (request, requests) {
        const Code *code = queue.jobs[request_at].code;
        if (!(codes[request_at] = code ? code : backend_run(request)))
            return NULL;
    }
    return codes;
}

const Code *compile_shares(CodeRequest request)
{
    Arena *arena = request.arena;
    int count = count_threads(region_count_ops(request.kernel->body) / FEWEST_OPS_SHARED);
    request.format = CODE_OBJECT;
    if (count < 2 || request.target->gpu)
        return backend_run(request);
    CodeRequests requests = {0};
    for (int i = 0; i < count; i++) {
        request.share = (ModuleShare){i, count};
        VEC_PUSH(arena, requests, request);
    }
    const Code **codes = backend_run_all(arena, requests);
    if (!codes)
        return NULL;
    Text objects = {.arena = arena};
    for (int i = 0; i < count; i++)
        text_append(&objects, codes[i]->bytes, codes[i]->length);
    return COPY_ARRAY(arena, Code, (&(Code){codes[0]->symbol, objects.bytes, objects.length}), 1);
}
