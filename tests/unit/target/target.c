#include "target/target.h"

#include <criterion/criterion.h>
#include <string.h>

Test(target, the_host_runs_here_and_another_architecture_does_not)
{
    Diagnostics diagnostics = {.arena = arena_create()};
    const Target *host = target_find(diagnostics.arena, "host", &diagnostics);
    bool is_x86 = host->architecture == ARCHITECTURE_X86_64;
    cr_assert(target_runs_here(host));
    cr_assert_eq(target_runs_here(target_find(diagnostics.arena, "x86-64-v3", &diagnostics)),
                 is_x86);
    cr_assert_neq(target_runs_here(target_find(diagnostics.arena, "aarch64", &diagnostics)),
                  is_x86);
    cr_assert(host->l1_bytes >= 8 << 10 && host->l2_bytes > host->l1_bytes);
#if defined(__x86_64__)
    cr_assert_eq(host->vector_bytes, __builtin_cpu_supports("avx512bw") ? 64 : 32);
#endif
    arena_destroy(diagnostics.arena);
}

Test(target, only_the_later_machines_have_dot_products)
{
    Diagnostics diagnostics = {.arena = arena_create()};
    const Target *plain = target_find(diagnostics.arena, "x86-64-v4", &diagnostics);
    const Target *later = target_find(diagnostics.arena, "sapphirerapids", &diagnostics);
    cr_assert_eq(later->features,
                 plain->features | FEATURE_DOT_I8 | FEATURE_DOT_BF16 | FEATURE_BYTE_PERMUTE);
    cr_assert(!target_has(plain, FEATURE_DOT_I8) && !target_has(plain, FEATURE_DOT_BF16));
    arena_destroy(diagnostics.arena);
}

Test(target, an_unknown_name_is_answered_with_the_known_ones)
{
    Diagnostics diagnostics = {.arena = arena_create()};
    cr_assert_null(target_find(diagnostics.arena, "avx2", &diagnostics));
    Text errors = {.arena = diagnostics.arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_assert(strstr(errors.bytes, "avx2") && strstr(errors.bytes, "host, x86-64-v3"));
    arena_destroy(diagnostics.arena);
}
