/* Feature bits rather than the processor's name: a virtual machine may hide what the name implies,
 * and a new processor's name means nothing to an old LLVM. */
#include "runtime/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>

typedef struct {
    unsigned eax, ebx, ecx, edx;
} CpuidLeaf;

static CpuidLeaf leaf_read(unsigned number, unsigned part)
{
    CpuidLeaf leaf = {0};
    __get_cpuid_count(number, part, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* Which registers the operating system saves when it switches threads. */
static unsigned saved_state(void)
{
    unsigned low;
    unsigned high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static unsigned read_extensions(void)
{
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6, AVX_VNNI = 1 << 4, AVX512_BF16 = 1 << 5 };
    CpuidLeaf basic = leaf_read(1, 0);
    CpuidLeaf more = leaf_read(7, 0);
    CpuidLeaf latest = more.eax >= 1 ? leaf_read(7, 1) : (CpuidLeaf){0};
    if (!has_all(basic.ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_POPCNT) ||
        !has_all(more.ebx, bit_AVX2 | bit_BMI | bit_BMI2) ||
        !has_all(leaf_read(0x80000001, 0).ecx, bit_LZCNT) || !has_all(saved_state(), SAVES_YMM))
        return 0;
    unsigned found = EXTENSION_X86_64_V3 | (latest.eax & AVX_VNNI ? EXTENSION_AVX_VNNI : 0);
    if (!has_all(more.ebx,
                 bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL) ||
        !has_all(saved_state(), SAVES_ZMM))
        return found;
    return found | EXTENSION_X86_64_V4 | (more.ecx & bit_AVX512VNNI ? EXTENSION_AVX512_VNNI : 0) |
           (more.ecx & bit_AVX512VBMI ? EXTENSION_AVX512_VBMI : 0) |
           (latest.eax & AVX512_BF16 ? EXTENSION_AVX512_BF16 : 0);
}
#else
#include <sys/auxv.h>

static unsigned read_extensions(void)
{
    unsigned long found = getauxval(AT_HWCAP);
    return (found & HWCAP_ASIMD ? EXTENSION_NEON : 0) |
           (found & HWCAP_ASIMDDP ? EXTENSION_NEON_DOT : 0);
}
#endif

/* Asking takes microseconds in a virtual machine, and every call of a library asks. */
unsigned tegel_extensions(void)
{
    static atomic_uint known;
    unsigned extensions = atomic_load_explicit(&known, memory_order_relaxed);
    if (!extensions)
        known = extensions = read_extensions();
    return extensions;
}
