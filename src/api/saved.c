/* Machine code that outlives its process. It is kept as fields, each a length and then its bytes:
 * the fingerprint, a key, a name and the bytes of each object or chosen script, and a checksum. The
 * fingerprint holds the sources themselves, so no collision of hashes can pass one kernel off as
 * another. */
#include "api/kernel.h"

#include <link.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
} SavedField;

static void put_field(Text *text, const void *bytes, size_t length)
{
    text_append(text, (const char *)&length, sizeof length);
    text_append(text, bytes, length);
}

static void put_string(Text *text, const char *string)
{
    put_field(text, string, strlen(string));
}

/* Empty if there is no whole field left. */
static SavedField take_field(SavedField *rest)
{
    size_t length = 0;
    if (rest->length >= sizeof length)
        memcpy(&length, rest->bytes, sizeof length);
    if (rest->length < sizeof length || length > rest->length - sizeof length)
        return (SavedField){"", 0};
    SavedField field = {rest->bytes + sizeof length, length};
    *rest = (SavedField){field.bytes + length, rest->length - sizeof length - length};
    return field;
}

/* FNV-1a */
static uint64_t checksum(const char *bytes, size_t length)
{
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ (unsigned char)bytes[i]) * 0x100000001b3;
    return sum;
}

static int find_own_file(struct dl_phdr_info *file, size_t size, void *own)
{
    (void)size;
    for (const ElfW(Phdr) *at = file->dlpi_phdr; at < file->dlpi_phdr + file->dlpi_phnum; at++)
        if (at->p_type == PT_LOAD &&
            (uintptr_t)find_own_file - (file->dlpi_addr + at->p_vaddr) < at->p_memsz) {
            *(struct dl_phdr_info *)own = *file;
            return true;
        }
    return false;
}

/* The notes of the file that this code is in, one of which is the linker's hash of it. */
static void put_build(Text *text)
{
    struct dl_phdr_info own = {0};
    dl_iterate_phdr(find_own_file, &own);
    for (int i = 0; i < own.dlpi_phnum; i++) {
        const ElfW(Phdr) *at = &own.dlpi_phdr[i];
        if (at->p_type == PT_NOTE) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            put_field(text, (const void *)(own.dlpi_addr + at->p_vaddr), at->p_memsz);
    }
}

/* Messages in the code name the files, so their paths count too. */
static void put_source(Text *text, const Source *source)
{
    put_string(text, source->path);
    put_field(text, source->text, source->length);
}

static void take_fingerprint(TegelKernel *kernel)
{
    const Compiler *compiler = kernel->compiler;
    const Target *target = compiler->target;
    Text *text = &kernel->fingerprint;
    text->arena = kernel->arena;
    put_build(text);
    put_string(text,
               arena_format(kernel->arena, "%s %s %s %s %s %x %d %d %d %d %d %d %d",
                            llvm_version(kernel->arena), target->name, target->triple, target->cpu,
                            target->attributes, target->features, target->l1_bytes,
                            target->l2_bytes, target->shared_bytes, compiler->exact,
                            compiler->windowed, kernel->script != NULL, compiler->defines.count));
    EACH (define, compiler->defines) {
        put_string(text, define.name);
        put_string(text, define.value);
    }
    Sources sources = variant_sources(kernel->arena, kernel->bounds, kernel->variant);
    EACH (source, sources)
        put_source(text, source);
}

void api_restore(TegelKernel *kernel, const TegelRequest *request)
{
    take_fingerprint(kernel);
    uint64_t sum;
    if (!request->saved || request->saved_bytes < sizeof sum)
        return;
    SavedField rest = {request->saved, request->saved_bytes - sizeof sum};
    memcpy(&sum, rest.bytes + rest.length, sizeof sum);
    if (sum != checksum(rest.bytes, rest.length))
        return;
    SavedField fingerprint = take_field(&rest);
    if (fingerprint.length != kernel->fingerprint.length ||
        memcmp(fingerprint.bytes, kernel->fingerprint.bytes, fingerprint.length) != 0)
        return;
    for (SavedField key = take_field(&rest); key.length; key = take_field(&rest)) {
        SavedField symbol = take_field(&rest), object = take_field(&rest);
        Code code = {arena_string(kernel->arena, symbol.bytes, symbol.length),
                     arena_string(kernel->arena, object.bytes, object.length), object.length};
        api_remember(kernel, arena_string(kernel->arena, key.bytes, key.length), code);
    }
    kernel->has_new_code = false;
}

const Code *api_recall(const TegelKernel *kernel, const char *key)
{
    return map_get_name(&kernel->remembered, key);
}

void api_remember(TegelKernel *kernel, const char *key, Code code)
{
    code.symbol = arena_format(kernel->arena, "%s", code.symbol);
    code.bytes = arena_string(kernel->arena, code.bytes, code.length);
    map_put_name(&kernel->remembered, key, COPY_ARRAY(kernel->arena, Code, &code, 1));
    VEC_PUSH(kernel->arena, kernel->keys, key);
    kernel->has_new_code = true;
}

static bool save(TegelKernel *kernel, void *context)
{
    if (kernel->has_new_code) {
        Text fresh = {.arena = kernel->arena};
        put_field(&fresh, kernel->fingerprint.bytes, kernel->fingerprint.length);
        EACH (key, kernel->keys) {
            const Code *code = api_recall(kernel, key);
            put_string(&fresh, key);
            put_string(&fresh, code->symbol);
            put_field(&fresh, code->bytes, code->length);
        }
        uint64_t sum = checksum(fresh.bytes, fresh.length);
        text_append(&fresh, (const char *)&sum, sizeof sum);
        kernel->saved = fresh;
        kernel->has_new_code = false;
    }
    *(Text *)context = kernel->saved;
    return true;
}

int tegel_kernel_save(TegelKernel *kernel, const void **saved, size_t *bytes)
{
    if (!saved || !bytes)
        return api_fail(TEGEL_WRONG_VALUE, "tegel_kernel_save was given a null pointer");
    Text text = {0};
    int status = api_check(kernel);
    if (!status)
        status = api_work(kernel->root, save, &text);
    *saved = text.bytes;
    *bytes = text.length;
    return status;
}
