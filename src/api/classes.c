/* The code for each shape class, which is chosen and compiled by the first call that needs it. */
#include "analysis/evaluate.h"
#include "api/kernel.h"

#include <inttypes.h>
#include <string.h>

/* Once it is in the kernel's table it never changes, so calls look for it without the lock. */
struct CallClass {
    const CallClass *next;
    Specialisation *specialisation;
    const Source *script;
    Bucket buckets[];
};

/* Parts */

bool api_load_part(Specialisation *special, TegelPart part)
{
    TegelKernel *kernel = special->kernel;
    Compiler *compiler = kernel->compiler;
    if (special->entries[part])
        return true;
    if (compiler->target->simulated && part != TEGEL_PART_SCRATCH)
        return (special->entries[part] = api_simulate_part(special, part));
    if (!compiler->target->simulated && !compiler_can_run(compiler))
        return false;
    const char *key =
        arena_format(kernel->arena, "%spart %d of %s", kernel->key, part, special->key);
    PartOptions options = {kernel->bounds->algorithm->name,
                           .signature = &special->signature.runtime, CODE_LOADABLE};
    if (!api_recall(kernel->root, key)) {
        /* The IR is far larger than the code, and is not kept. */
        Compiler passing = *compiler;
        passing.arena = arena_create();
        passing.pipeline.times.capacity = passing.pipeline.times.count = 0;
        Variant variant = *special->variant;
        CodeRequest request = part_request(&passing, &variant, part, options);
        const Code *made = request.kernel ? backend_run(request) : NULL;
        if (made)
            api_remember(kernel->root, key, *made);
        arena_destroy(passing.arena);
    }
    const Code *code = api_recall(kernel->root, key);
    return (special->entries[part] = code ? compiler_load(compiler, code) : NULL);
}

typedef struct {
    Specialisation *special;
    TegelPart part;
} PartRequest;

static bool load_part(TegelKernel *kernel, void *context)
{
    (void)kernel;
    return api_load_part(((PartRequest *)context)->special, ((PartRequest *)context)->part);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the message is the one that api_work writes */
static int find_part(const TegelSignature *signature, TegelPart part, TegelEntry **entry,
                     char *message)
{
    (void)message;
    Specialisation *special = (Specialisation *)signature;
    int status = special->entries[part]
                     ? TEGEL_OK
                     : api_work(special->kernel, load_part, &(PartRequest){special, part});
    *entry = special->entries[part];
    return status;
}

/* Choosing */

/* What the code rests on: the assumptions, and the script but for its comments. */
static const char *specialisation_key(Arena *arena, Assumptions assumptions, const Source *script)
{
    Text key = {.arena = arena};
    EACH (assumption, assumptions)
        text_format(&key, "%d:%" PRId64 ":%" PRId64 ":%" PRId64 " ", assumption.argument,
                    assumption.least, assumption.most, assumption.multiple);
    for (const char *at = script ? script->text : ""; *at; at += *at == '\n') {
        text_format(&key, "\n%.*s", (int)strcspn(at, "#\n"), at);
        at += strcspn(at, "\n");
    }
    return text_string(&key);
}

static Specialisation *wrap_variant(TegelKernel *kernel, Variant *variant, const Bounds *bounds,
                                    const char *key)
{
    Specialisation *special = NEW(kernel->arena, Specialisation);
    *special = (Specialisation){signature_create(kernel->arena, bounds, kernel->compiler->target),
                                kernel, variant, key};
    special->signature.runtime.machine = kernel->signature.runtime.machine;
    special->signature.runtime.find_part = find_part;
    return special;
}

Specialisation *api_wrap_variant(TegelKernel *kernel, Variant *variant, const char *key)
{
    return wrap_variant(kernel, variant, variant->bounds, key);
}

/* The arrays still give the sizes that have become constants. A call gets here only when it has
 * passed the kernel's own checks, and so would pass these. */
static Specialisation *specialisation_create(TegelKernel *kernel, Variant *variant, const char *key)
{
    Bounds *checked = COPY_ARRAY(kernel->arena, Bounds,
                                 variant_interface(kernel->arena, variant, variant->bounds), 1);
    checked->argument_checks = (EntryChecks){0};
    Specialisation *special = wrap_variant(kernel, variant, checked, key);
    TegelSignature *signature = &special->signature.runtime;
    for (int i = 0; i < signature->count; i++)
        ((TegelParameter *)signature->parameters)[i].sizes =
            kernel->signature.runtime.parameters[i].sizes;
    map_put_name(&kernel->specialisations, key, special);
    return special;
}

static const Source *choose_script(TegelKernel *kernel, const Bucket *buckets, const Bounds *bounds)
{
    Text key = {.arena = kernel->arena};
    text_format(&key, "%sschedule for", kernel->key);
    for (int i = 0; i < kernel->classifier.uses.count; i++)
        text_format(&key, " %" PRId64 ":%" PRId64 ":%" PRId64, buckets[i].least, buckets[i].most,
                    buckets[i].estimate);
    const Code *known = api_recall(kernel->root, text_string(&key));
    if (known)
        return source_from_text(kernel->arena, known->symbol, known->bytes, known->length);
    const Source *script = compiler_choose(
        kernel->compiler, bounds, class_hints(kernel->arena, &kernel->classifier, buckets));
    api_remember(kernel->root, text_string(&key),
                 (Code){script->path, script->text, script->length});
    return script;
}

/* Windows get what the whole arrays would, since that decides how float reductions are ordered. */
static bool choose_for_class(TegelKernel *kernel, CallClass *class)
{
    Compiler *compiler = kernel->compiler;
    Assumptions assumptions = class_assumptions(kernel->arena, &kernel->classifier, class->buckets);
    const Bounds *whole =
        kernel->script ? NULL : compiler_specialise(compiler, kernel->whole, assumptions);
    class->script = whole ? choose_script(kernel, class->buckets, whole) : kernel->script;
    const char *key = specialisation_key(kernel->arena, assumptions, whole ? class->script : NULL);
    if ((class->specialisation = map_get_name(&kernel->specialisations, key)))
        return true;

    Variant *variant = NULL;
    if (whole)
        variant = compiler_schedule(compiler, whole, class->script);
    else if (kernel->whole == kernel->bounds)
        variant = variant_specialise(compiler, kernel->variant, assumptions);
    else if ((variant = compiler_schedule(compiler, kernel->whole, kernel->script)))
        variant = variant_specialise(compiler, variant, assumptions);
    if (!variant && kernel->root != kernel) { /* it may need more than is held */
        compiler->diagnostics->list.count = 0;
        variant = api_variant(kernel);
    }
    if (variant && kernel->whole != kernel->bounds)
        variant = compiler_schedule(compiler,
                                    variant->bounds->original
                                        ? compiler_specialise(compiler, kernel->bounds, assumptions)
                                        : kernel->bounds,
                                    class->script);
    class->specialisation = variant ? specialisation_create(kernel, variant, key) : NULL;
    return variant;
}

/* The table */

static size_t class_bytes(const TegelKernel *kernel)
{
    return sizeof(Bucket) * (size_t)kernel->classifier.uses.count;
}

static int class_row(const TegelKernel *kernel, const Bucket *buckets)
{
    uint64_t hash = 0;
    for (int i = 0; i < kernel->classifier.uses.count; i++)
        hash = (hash + (uint64_t)buckets[i].estimate) * 0x9e3779b97f4a7c15;
    return (int)((hash >> 32) % CLASS_ROWS);
}

static const CallClass *class_find(const TegelKernel *kernel, const Bucket *buckets)
{
    const CallClass *class = kernel->classes[class_row(kernel, buckets)];
    while (class && memcmp(class->buckets, buckets, class_bytes(kernel)) != 0)
        class = class->next;
    return class;
}

static bool class_add(TegelKernel *kernel, void *buckets)
{
    if (class_find(kernel, buckets))
        return true;
    CallClass *class = arena_alloc(kernel->arena, sizeof *class + class_bytes(kernel));
    memcpy(class->buckets, buckets, class_bytes(kernel));
    if (!choose_for_class(kernel, class))
        return false;
    class->next = kernel->classes[class_row(kernel, buckets)];
    kernel->classes[class_row(kernel, buckets)] = class;
    return true;
}

Specialisation *api_specialise(TegelKernel *kernel, void *const *values, const Source **script)
{
    Bucket *buckets = class_of_call(kernel->arena, &kernel->classifier, values);
    if (!class_add(kernel, buckets))
        return NULL;
    const CallClass *class = class_find(kernel, buckets);
    if (script && kernel->script)
        *script = kernel->script;
    else if (script)
        *script = script_for_any_call(
            kernel->compiler, kernel->whole,
            class_assumptions(kernel->arena, &kernel->classifier, buckets), class->script);
    return class->specialisation;
}

typedef struct {
    const Bounds *bounds;
    void *const *values;
    bool passes;
} ReadQuery;

static void check_reads(void *context)
{
    ReadQuery *query = context;
    const Bounds *bounds = query->bounds;
    Environment environment = {bounds->algorithm, query->values};
    query->passes = evaluate_form(&environment, bounds->work) <= 0 ||
                    evaluate_checks(&environment, bounds->read_checks, api_message());
}

static int read_status(const Bounds *bounds, void *const *values)
{
    ReadQuery query = {bounds, values, true};
    Mishap mishap = bounds->read_checks.count
                        ? bug_catch(check_reads, &query, api_message(), TEGEL_MESSAGE_SIZE)
                        : 0;
    if (mishap)
        return api_status_of(mishap);
    return query.passes ? TEGEL_OK : TEGEL_FAILED;
}

typedef struct {
    const TegelKernel *kernel;
    void *const *values;
    Bucket *buckets;
} ClassQuery;

static void classify(void *context)
{
    ClassQuery *query = context;
    classify_call(&query->kernel->classifier, query->values, query->buckets);
}

static int find_in_class(TegelKernel *kernel, Bucket *buckets, Specialisation **special)
{
    const CallClass *class = class_find(kernel, buckets);
    int status = class ? TEGEL_OK : api_work(kernel, class_add, buckets);
    if (!status)
        *special = (class ? class : class_find(kernel, buckets))->specialisation;
    return status;
}

/* The analysis of specialised code may find that it needs less of an array, or more. A call fails
 * just where the source's says so. */
int api_find_specialisation(TegelKernel *kernel, void *const *values, bool checks_reads,
                            Specialisation **special)
{
    Bucket buckets[kernel->classifier.uses.count + 1];
    Mishap mishap = bug_catch(classify, &(ClassQuery){kernel, values, buckets}, api_message(),
                              TEGEL_MESSAGE_SIZE);
    int status = mishap ? api_status_of(mishap) : TEGEL_OK;
    if (!status && checks_reads)
        status = read_status(kernel->root->bounds, values);
    if (!status)
        status = find_in_class(kernel, buckets, special);
    if (status || !checks_reads || !read_status((*special)->variant->bounds, values))
        return status;
    for (int i = 0; i < kernel->classifier.uses.count; i++)
        buckets[i] = (Bucket){1, 0, buckets[i].estimate};
    return find_in_class(kernel, buckets, special);
}
