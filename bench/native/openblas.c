/* OpenBLAS behind matmul's arguments: A, B, C, M, K, N. SciPy's build prefixes its symbols. */

#include <cblas.h>
#include <stdint.h>

static blasint size_at(void **arguments, int place)
{
    return (blasint)(*(int64_t *)arguments[place]);
}

int matmul_gemm(void **arguments)
{
    blasint m = size_at(arguments, 3), k = size_at(arguments, 4), n = size_at(arguments, 5);
    scipy_cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, arguments[0], k,
                      arguments[1], n, 0, arguments[2], n);
    return 0;
}

/* Only for M = 1. */
int matmul_gemv(void **arguments)
{
    blasint k = size_at(arguments, 4), n = size_at(arguments, 5);
    scipy_cblas_sgemv(CblasRowMajor, CblasTrans, k, n, 1, arguments[1], n, arguments[0], 1, 0,
                      arguments[2], 1);
    return 0;
}
