/* The built-in sequences of schedules/lib, on kernels whose names differ from their parameters'. */
#include "support/outline.h"

#include <criterion/criterion.h>

static const char product[] = "input L: f32[M, K]; input R: f32[K, N]; output P: f32[M, N]\n"
                              "P[m, n] = sum(L[m, t] * R[t, n] for t in 0..K)\n";

static const char stencil[] = "input a: f32[H, W] pad edge; output c: f32[H, W]\n"
                              "b[v, u] = a[v - 1, u] + a[v + 1, u]\n"
                              "c[v, u] = b[v - 1, u] + b[v + 1, u + 1]\n";

static const char rows[] = "input a: f32[M, N]; output total: f32[M]\n"
                           "total[m] = sum(a[m, n] for n in 0..N)\n";

Test(library, tiling)
{
    EXPECT_OUTLINE(product, "import \"tiling.sched\"; tile_twice(P, [m = 64, t = 32], [m = 8])",
                   "m64 { t32 { m8 { P } } }");
    EXPECT_OUTLINE(stencil,
                   "import \"tiling.sched\"; %l2, _ = tile_for_caches(c, v, u, 8); fuse b into %l2",
                   "parallel v128 { parallel u128 { b v32 { u32 { c } } } }");
}

Test(library, gemm)
{
    EXPECT_OUTLINE(product, "import \"gemm.sched\"; gemm_packed(P, R, panels, m, n, t, 4)",
                   "parallel n64 { parallel m192 { t256 { t1 { n16 { panels* } } "
                   "m6 { n16 { unroll t1 { P* } } } } } }");
}

Test(library, stencil)
{
    EXPECT_OUTLINE(stencil, "import \"stencil.sched\"; sliding_stencil(c, [b], v, u, 32, 8)",
                   "parallel v32 { v1 { v1 { u8 { b* } } v1 { u8 { c* } } } }");
    EXPECT_OUTLINE(stencil, "import \"stencil.sched\"; tiled_stencil(c, b, v, u, 16, 64, 8)",
                   "parallel v16 { parallel u64 { v1 { u8 { b* } } v1 { u8 { c* } } } }");
}

Test(library, reduction)
{
    EXPECT_OUTLINE(rows, "import \"reduction.sched\"; reduce_rows(total, m, n, 4)",
                   "parallel m16 { m1 { m1 { n32 { total* } } } }");
    EXPECT_OUTLINE(rows, "import \"reduction.sched\"; reduce_in_parts(total, n, 4096, 4)",
                   "parallel split n4096 { m1 { n32 { total* } } }");
}
