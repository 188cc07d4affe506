/* The named machines. Each is a baseline and some extensions, and so is the host. */
#include "target/target.h"

#include "runtime/cuda.h"
#include "target/host.h"

#include <ctype.h>
#include <string.h>

enum {
    CPU_FEATURES = FEATURE_SIMD | FEATURE_CACHE_CONTROL | FEATURE_STACK,
    AVX2_FEATURES = FEATURE_GATHER | FEATURE_WIDE_MASKS,
    AVX512_FEATURES = AVX2_FEATURES | FEATURE_SCATTER | FEATURE_NARROW_MASKS,
    V3 = EXTENSION_X86_64_V3,
    V4 = V3 | EXTENSION_X86_64_V4,
    AVX512_DOTS = EXTENSION_AVX512_VNNI | EXTENSION_AVX512_BF16 | EXTENSION_AVX512_VBMI
};

/* Without fast-gather, LLVM turns each of AVX2's gathers into a branch for every lane. */
static const Target avx2 = {
    .architecture = ARCHITECTURE_X86_64,
    .triple = "x86_64-unknown-linux-gnu",
    .cpu = "x86-64-v3",
    .attributes = "+fast-gather",
    .features = AVX2_FEATURES | FEATURE_DOT_I16,
    .vector_bytes = 32,
    .vector_registers = 16,
};

static const Target avx512 = {
    .architecture = ARCHITECTURE_X86_64,
    .triple = "x86_64-unknown-linux-gnu",
    .cpu = "x86-64-v4",
    .attributes = "+fast-gather",
    .features = AVX512_FEATURES | FEATURE_DOT_I16,
    .vector_bytes = 64,
    .vector_registers = 32,
};

static const Target neon = {
    .architecture = ARCHITECTURE_AARCH64,
    .triple = "aarch64-unknown-linux-gnu",
    .cpu = "generic",
    .attributes = "+neon",
    .vector_bytes = 16,
    .vector_registers = 32,
};

static const struct {
    Extension extension;
    const char *attribute;
    unsigned features;
} additions[] = {
    {EXTENSION_AVX_VNNI, "+avxvnni", FEATURE_DOT_I8},
    {EXTENSION_AVX512_VNNI, "+avx512vnni", FEATURE_DOT_I8},
    {EXTENSION_AVX512_BF16, "+avx512bf16", FEATURE_DOT_BF16},
    {EXTENSION_AVX512_VBMI, "+avx512vbmi", FEATURE_BYTE_PERMUTE},
    {EXTENSION_NEON_DOT, "+dotprod", FEATURE_DOT_ALIKE},
};

typedef struct {
    const char *name;
    unsigned extensions;
    int l1_kilobytes, l2_kilobytes;
    unsigned features; /* that no extension implies */
} Machine;

static const Machine machines[] = {
    {"x86-64-v3", V3, 32, 512},
    {"x86-64-v4", V4, 32, 1024},
    {"alderlake", V3 | EXTENSION_AVX_VNNI, 48, 1280},
    {"sapphirerapids", V4 | AVX512_DOTS | EXTENSION_AVX_VNNI, 48, 2048},
    {"znver4", V4 | AVX512_DOTS, 32, 1024},
    {"aarch64", EXTENSION_NEON, 64, 1024},
    {"neoverse-n1", EXTENSION_NEON | EXTENSION_NEON_DOT, 64, 1024},
};

/* A thread moves at most 16 bytes at once, and any access may have a condition. */
static const Target ampere = {
    .architecture = ARCHITECTURE_NVPTX,
    .triple = "nvptx64-nvidia-cuda",
    .cpu = "sm_80",
    .attributes = "+ptx80",
    .features = AVX512_FEATURES,
    .gpu = true,
    .vector_bytes = 16,
    .vector_registers = 64,
    .cache_line_bytes = 128,
};

typedef struct {
    const char *name;
    int capability, shared_kilobytes, l1_kilobytes, l2_megabytes;
} Card;

/* sm_90a's code runs on nothing else. All other cards get sm_80's. */
static const Card cards[] = {
    {"sm_80", 80, 163, 192, 40},  {"sm_86", 86, 99, 128, 6},      {"sm_89", 89, 99, 128, 48},
    {"sm_90a", 90, 227, 256, 50}, {"sm_100", 100, 227, 256, 126}, {"sm_120", 120, 99, 128, 64},
};

static Target *target_create(Arena *arena, const Machine *machine)
{
    unsigned extensions = machine->extensions;
    const Target *baseline = extensions & EXTENSION_NEON        ? &neon
                             : extensions & EXTENSION_X86_64_V4 ? &avx512
                                                                : &avx2;
    Target *target = COPY_ARRAY(arena, Target, baseline, 1);
    target->name = machine->name;
    target->extensions = extensions;
    target->features |= CPU_FEATURES | machine->features;
    target->l1_bytes = machine->l1_kilobytes * 1024;
    target->l2_bytes = machine->l2_kilobytes * 1024;
    target->cache_line_bytes = 64;
    for (int i = 0; i < COUNT_OF(additions); i++)
        if (extensions & additions[i].extension) {
            target->attributes =
                arena_format(arena, "%s,%s", target->attributes, additions[i].attribute);
            target->features |= additions[i].features;
        }
    return target;
}

static const Target *find_host(Arena *arena, Diagnostics *diagnostics)
{
    Machine host = {"host", tegel_extensions(), host_cache_bytes(1) / 1024,
                    host_cache_bytes(2) / 1024};
    /* Of AMD's, all but Zen 4, which alone has AVX-512 without AVX-VNNI. */
    if (host_is_amd() &&
        (host.extensions & (EXTENSION_X86_64_V4 | EXTENSION_AVX_VNNI)) != EXTENSION_X86_64_V4)
        host.features = FEATURE_STREAMS_PARTS;
    if (!host.extensions) {
        Diagnostic *error = diagnostic_error(diagnostics, (Span){0},
                                             "this processor has neither AVX2 with FMA, nor NEON");
        diagnostic_help(error, "compile for another machine, such as --target x86-64-v3");
        return NULL;
    }
    host.l1_kilobytes = host.l1_kilobytes ? host.l1_kilobytes : machines[0].l1_kilobytes;
    host.l2_kilobytes = host.l2_kilobytes ? host.l2_kilobytes : machines[0].l2_kilobytes;
    return target_create(arena, &host);
}

static Target *card_create(Arena *arena, const Card *card, const char *name)
{
    Target *target = COPY_ARRAY(arena, Target, &ampere, 1);
    target->name = name;
    target->card = card->name;
    target->host = target_find(
        arena, host_architecture() == ARCHITECTURE_X86_64 ? "x86-64-v3" : "aarch64", NULL);
    target->simulated = strncmp(name, "sim", strlen("sim")) == 0;
    target->capability = card->capability;
    target->shared_bytes = card->shared_kilobytes << 10;
    target->l1_bytes = card->l1_kilobytes << 10;
    target->l2_bytes = card->l2_megabytes << 20;
    if (card->capability == 90) {
        target->cpu = card->name;
        target->features |= FEATURE_WARP_GROUPS;
    }
    return target;
}

/* For one that is not in the table, an sm_80 under its own name. */
static Card card_with(Arena *arena, int capability)
{
    for (int i = 0; i < COUNT_OF(cards); i++)
        if (cards[i].capability == capability)
            return cards[i];
    Card card = cards[0];
    card.name = arena_format(arena, "sm_%d", capability);
    return card;
}

static const Target *find_card(Arena *arena, Diagnostics *diagnostics)
{
    TegelCall call = {.message = arena_alloc(arena, TEGEL_MESSAGE_SIZE)};
    int shared_bytes = 0;
    int capability = tegel_cuda_capability(&call, &shared_bytes);
    if (capability >= 80) {
        Card card = card_with(arena, capability);
        card.shared_kilobytes = shared_bytes >> 10;
        return card_create(arena, &card, "cuda");
    }
    Diagnostic *error =
        capability
            ? diagnostic_error(diagnostics, (Span){0},
                               "this card is an sm_%d, and tegel needs sm_80 or later", capability)
            : diagnostic_error(diagnostics, (Span){0}, "%s", call.message);
    diagnostic_help(error, "--target sim runs GPU code without a card, and `tegel compile` can "
                           "build for cuda:sm_80 or cuda:sm_90a");
    return NULL;
}

const Target *target_find(Arena *arena, const char *name, Diagnostics *diagnostics)
{
    if (strcmp(name, "host") == 0)
        return find_host(arena, diagnostics);
    if (strcmp(name, "cuda") == 0)
        return find_card(arena, diagnostics);
    Text names = {.arena = arena};
    for (int i = 0; i < COUNT_OF(machines); i++) {
        if (strcmp(name, machines[i].name) == 0)
            return target_create(arena, &machines[i]);
        text_format(&names, ", %s", machines[i].name);
    }
    if (strcmp(name, "sim") == 0) {
        Card card = card_with(arena, 90);
        return card_create(arena, &card, "sim");
    }
    text_add(&names, ", cuda");
    for (int i = 0; i < COUNT_OF(cards); i++) {
        const char *real = arena_format(arena, "cuda:%s", cards[i].name);
        const char *simulated = arena_format(arena, "sim:%s", cards[i].name);
        if (strcmp(name, real) == 0 || strcmp(name, simulated) == 0)
            return card_create(arena, &cards[i], strcmp(name, real) == 0 ? real : simulated);
        text_format(&names, ", %s", real);
    }
    text_add(&names, ", and sim in place of cuda");
    Diagnostic *error = diagnostic_error(diagnostics, (Span){0}, "unknown target '%s'", name);
    if (strncmp(name, "cuda:", strlen("cuda:")) == 0 &&
        isdigit((unsigned char)name[strlen("cuda:")]))
        diagnostic_help(error, "say only cuda: a call runs on the card that its arrays are on, and "
                               "a command on the first in CUDA_VISIBLE_DEVICES");
    else
        diagnostic_help(error, "the targets are host%s", text_string(&names));
    return NULL;
}

bool target_runs_here(const Target *target)
{
    if (target->gpu)
        return !target->simulated && target_runs_here(target->host);
    return (tegel_extensions() & target->extensions) == target->extensions;
}
