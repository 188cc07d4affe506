/* What `tegel compile` builds beyond the dense entry point, used as a C program would. */
#include "support/suite.h"

SHELL_SUITE(generated);

static void write_sources(void)
{
    shell_write(&shell, "rows.alg",
                "import \"the gain.alg\"\n"
                "input img: f32[H, W]\n"
                "param options: f32\n"
                "output out: f32[H, W - 1]\n"
                "big[y, x] = img[y, x] * GAIN\n"
                "out[y, x] = big[y, x] + big[y, x + 1] + options\n");
    shell_write(&shell, "the gain.alg", "const GAIN = 2\n");
    shell_write(&shell, "rows.sched",
                "%y = tile out [y = 2]\nfuse big into %y\n"
                "vectorize big, out [x = target.vector_bytes // 4]\nparallel %y\n");
}

/* It is both C and C++. Linking wraps the allocators, so that it can count their calls. */
static const char user_text[] =
    "#include \"rows.h\"\n"
    "#include <stdio.h>\n"
    "#include <string.h>\n"
    "static float a[6][40], b[40][40];\n"
    "static char scratch[1 << 16];\n"
    "static int allocations, tasks;\n"
    "#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
    "void *__real_aligned_alloc(size_t, size_t);\n"
    "int __real_posix_memalign(void **, size_t, size_t);\n"
    "void *__wrap_aligned_alloc(size_t x, size_t y)\n"
    "{ allocations++; return __real_aligned_alloc(x, y); }\n"
    "int __wrap_posix_memalign(void **p, size_t x, size_t y)\n"
    "{ allocations++; return __real_posix_memalign(p, x, y); }\n"
    "#ifdef __cplusplus\n}\n#endif\n"
    "static void each(void *c, void (*task)(void *, int64_t), void *closure, int64_t n)\n"
    "{ for (*(int *)c += (int)n; n--;) task(closure, n); }\n"
    "static TegelTensor matrix(float *data, int64_t *shape, int64_t *strides) {\n"
    "    TegelTensor t; int32_t cpu = 1;\n"
    "    memset(&t, 0, sizeof t); memcpy(&t.device.device_type, &cpu, sizeof cpu);\n"
    "    t.data = data; t.ndim = 2; t.shape = shape; t.strides = strides;\n"
    "    t.dtype.code = 2; t.dtype.bits = 32; t.dtype.lanes = 1;\n"
    "    return t;\n"
    "}\n"
    "int main(void) {\n"
    "    for (int i = 0; i < 240; i++) a[i / 40][i % 40] = (float)i;\n"
    "    int64_t from[] = {6, 30}, to[] = {6, 29}, crop[] = {40, 1}, turn[] = {1, 40};\n"
    "    TegelTensor in = matrix(a[0] + 1, from, crop), out = matrix(b[0], to, turn);\n"
    "    TegelOptions o;\n"
    "    memset(&o, 0, sizeof o);\n"
    "    o.size = sizeof o; o.threads = 2; o.parallel_for = each; o.parallel_context = &tasks;\n"
    "    o.scratch_bytes = rows_scratch_bytes(&in, 0.5f, &out, &o);\n"
    "    o.scratch = scratch + 3;\n"
    "    if ((uint64_t)o.scratch_bytes > 60000 || rows_dlpack(&in, 0.5f, &out, &o))\n"
    "        return puts(rows_error()) < 0;\n"
    "    printf(\"%g %g %g, %d tasks, %d allocations\\n\", b[0][0], b[28][5], b[29][5], tasks,\n"
    "           allocations);\n"
    "    if (rows_dlpack(&in, 1, &out, NULL) || !allocations) return 1;\n"
    "    o.scratch_bytes -= 200;\n"
    "    if (rows_dlpack(&in, 1, &out, &o) == TEGEL_WRONG_VALUE) puts(\"too small\");\n"
    "    if (rows_scratch_bytes(&in, 1, &in, NULL) < 0) puts(rows_error());\n"
    "    return rows(a[0], 0, b[0], 6, 40) || b[0][1] != 6;\n"
    "}\n";
static const char user_flags[] = "-Wall -Wextra -pedantic -Werror -pthread "
                                 "-Wl,--wrap=aligned_alloc,--wrap=posix_memalign";
static const char user_output[] =
    "6.5 918.5 0, 2 tasks, 0 allocations\n"
    "too small\n"
    "rows.alg:4:8: error: out has the shape [6, 30], but must have [6, 29]\n"
    "    4 | output out: f32[H, W - 1]\n      |        ^^^\n\n";

Test(generated, tensors_with_the_callers_scratch_and_threads)
{
    write_sources();
    shell_write(&shell, "user.c", user_text);
    shell_expect(&shell, "tegel compile rows.alg rows.sched -o rows.a");
    static const char *const compilers[] = {"cc -std=c99 -include dlpack/dlpack.h",
                                            "cc -std=c11 -DTEGEL_WITHOUT_DLPACK", "c++ -x c++"};
    for (int i = 0; i < COUNT_OF(compilers); i++)
        cr_expect_str_eq(shell_expect(&shell, "%s user.c -x none rows.a %s && ./a.out",
                                      compilers[i], user_flags),
                         user_output);
}

/* Another version's runtime differs, so it must not be able to stand in for this one's. */
Test(generated, shares_only_symbols_that_name_the_runtimes_version)
{
    write_sources();
    static const char *const settings[] = {"CC=", "CC=cc"};
    for (int i = 0; i < COUNT_OF(settings); i++)
        cr_expect_str_eq(shell_expect(&shell,
                                      "%s tegel compile rows.alg -o rows.so && "
                                      "nm -D --defined-only rows.so | grep -vE '_[0-9]{4,}$' | "
                                      "cut -d ' ' -f 3 | xargs",
                                      settings[i]),
                         "rows rows_dlpack rows_error rows_scratch_bytes\n");
}

Test(generated, needs_no_other_program_and_archives_as_ar_does)
{
    write_sources();
    shell_expect(&shell, "tegel=$(command -v tegel) && for kind in so o a; do "
                         "env -i PATH= $tegel compile rows.alg -o rows.$kind || exit; done && "
                         "mv rows.a own.a && AR=ar tegel compile rows.alg -o rows.a && "
                         "cmp own.a rows.a && ! AR=false tegel compile rows.alg -o rows.a");
}

Test(generated, a_kernel_is_divided_into_functions_that_any_number_of_threads_compile)
{
    shell_write(&shell, "k.alg",
                "input a: f32[H, W]\noutput out: f32[H, W]\nb[y, x] = sin(a[y, x]) * exp(a[y, x])\n"
                "c[y, x] = log(2 + b[H - 1 - y, x]) * cos(b[y, x])\n"
                "out[y, x] = tanh(c[H - 1 - y, x]) + sin(c[y, x])\n");
    shell_write(&shell, "k.sched", "vectorize b, c, out [x = 16]\n");
    const char *text = shell_expect(&shell, "tegel compile k.alg k.sched --emit llvm");
    cr_expect_geq(count_of_text(text, "define internal void @k.part"), 3);
    for (int threads = 1; threads <= 8; threads *= 2) {
        EXPECT_IN(shell_expect(&shell, "TEGEL_THREADS=%d tegel check k.alg k.sched", threads),
                  "exact");
        shell_expect(&shell, "TEGEL_THREADS=%d tegel compile k.alg k.sched -o %d.o && cmp 1.o %d.o",
                     threads, threads, threads);
    }
}

/* More often than a process has keys for threads' own data. */
Test(generated, a_library_that_is_closed_can_be_replaced_and_leaves_nothing)
{
    shell_write(&shell, "k.alg",
                "const GAIN = 1\ninput a: f32[N]\noutput o: f32[N]\n"
                "t[i] = a[i] + GAIN\no[i] = t[i]\n");
    shell_write(&shell, "k.sched", "%i = tile o [i = 64]\nparallel %i\n");
    shell_write(&shell, "user.c",
                "#include <dlfcn.h>\n#include <malloc.h>\n#include <stdio.h>\n#include <unistd.h>\n"
                "static float a[9999], o[9999];\n"
                "int main(void) {\n"
                "    for (int round = 0; round < 1100; round++) {\n"
                "        unlink(\"k.so\");\n"
                "        if (link(round % 2 ? \"1.so\" : \"0.so\", \"k.so\")) return 1;\n"
                "        void *library = dlopen(\"./k.so\", RTLD_NOW);\n"
                "        int (*k)(float *, float *, long) = dlsym(library, \"k\");\n"
                "        if (k(a, o, 9999) || o[9998] != round % 2 || dlclose(library)) return 2;\n"
                "    }\n"
                "    return mallinfo2().uordblks > 1 << 20 ? 3 : 0;\n"
                "}\n");
    shell_expect(&shell,
                 "for n in 0 1; do tegel compile k.alg k.sched -D GAIN=$n -o $n.so; done && "
                 "cc user.c && TEGEL_THREADS=3 ./a.out");
}

Test(generated, any_name_may_be_a_macro)
{
    shell_write(&shell, "INT32_MAX.alg",
                "input st_mtime: f32[B0]\nparam M_PI: f32\nparam defined: f32\n"
                "output mine: f32[B0]\nmine[i] = st_mtime[i] * M_PI + defined\n");
    shell_write(&shell, "user.c",
                "#include <math.h>\n#include <sys/stat.h>\n#include <termios.h>\n"
                "#define mine 7\n#include \"k.h\"\nint after[mine + B0 + INT32_MAX % 2];\n");
    shell_expect(&shell, "tegel compile INT32_MAX.alg -o k.o && cc -Wall -Werror -c user.c &&"
                         "c++ -Wall -Werror -c -x c++ user.c");
}

Test(generated, cross_compiles_to_aarch64)
{
    write_sources();
    shell_write(&shell, "user.c", user_text);
    cr_expect_str_eq(
        shell_expect(&shell,
                     "CC= tegel compile rows.alg rows.sched -o rows.a --target aarch64 && "
                     "aarch64-linux-gnu-gcc -static user.c rows.a %s && qemu-aarch64 a.out",
                     user_flags),
        user_output);
}

#ifdef __x86_64__
/* The emulator has AVX2 and no AVX-512, or neither. */
Test(generated, chooses_a_target_at_run_time)
{
    write_sources();
    shell_write(&shell, "user.c", user_text);
    shell_expect(&shell,
                 "tegel compile rows.alg rows.sched -o rows.o --target x86-64-v3,x86-64-v4 && "
                 "objdump -d rows.o | grep -q zmm && cc user.c rows.o %s",
                 user_flags);
    cr_expect_str_eq(shell_expect(&shell, "./a.out"), user_output);
    cr_expect_str_eq(shell_expect(&shell, "qemu-x86_64 -cpu Haswell a.out 2>/dev/null"),
                     user_output);
    EXPECT_IN(shell_expect(&shell, "qemu-x86_64 -cpu Nehalem a.out"),
              "lacks instructions that the kernel needs: it was built for x86-64-v4 or x86-64-v3");
}

Test(generated, each_target_gets_its_own_automatic_schedule)
{
    write_sources();
    shell_expect(&shell, "tegel compile rows.alg -o rows.o -MD --target x86-64-v3,x86-64-v4 && "
                         "objdump -d rows.o | grep -q zmm");
    EXPECT_IN(shell_read(&shell, "rows.d"), ": rows.alg the\\ gain.alg\n");
}
#endif

Test(generated, refuses_targets_that_cannot_share_a_library)
{
    static const char *const cases[][2] = {{"x86-64-v3,aarch64 -o r.so", "one architecture"},
                                           {"x86-64-v3,x86-64-v3 -o r.so", "name only one"},
                                           {"x86-64-v3, -o r.so", "unknown target"},
                                           {"x86-64-v3,x86-64-v4 --emit asm", "one target"}};
    write_sources();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = shell_run(&shell, "tegel compile rows.alg --target %s", cases[i][0]);
        cr_expect_eq(outcome.status, 2);
        EXPECT_IN(outcome.output, cases[i][1]);
    }
}

Test(generated, tells_make_and_debuggers_about_its_sources)
{
    write_sources();
    shell_write(&shell, "Makefile",
                "rows.so:\n\t@tegel compile rows.alg rows.sched -MD -o $@\n-include rows.d\n");
    shell_expect(&shell, "unset MAKEFLAGS; make && make -q && touch -d tomorrow the*.alg && "
                         "! make -q 2>/dev/null");
    cr_expect_str_eq(shell_read(&shell, "rows.d"),
                     "rows.so rows.h: rows.alg the\\ gain.alg rows.sched\n"
                     "rows.alg:\nthe\\ gain.alg:\nrows.sched:\n");
    const char *lines =
        shell_expect(&shell, "objdump --dwarf=decodedline rows.so | awk '{print $1 \":\" $2}'");
    EXPECT_IN(lines, "rows.alg:5\n");
    EXPECT_IN(lines, "rows.alg:6\n");
}

Test(generated, a_gpu_call_with_scratch_neither_allocates_nor_waits)
{
    write_sources();
    shell_write(&shell, "gpu.sched",
                "%y, %x = tile big [y = 4, x = 32]\nvectorize big\nparallel %y, %x\n"
                "%v, %u = tile out [y = 4, x = 32]\nvectorize out\nparallel %v, %u\n");
    shell_write(&shell, "user.c",
                "#include \"rows.h\"\n#include <stdio.h>\n"
                "static _Alignas(16) float a[999], b[999], scratch[1 << 16];\n"
                "int main(void) {\n"
                "    TegelTensor in = {a, {2, 0}, 2, {2, 32, 1}, (int64_t[]){6, 30}},\n"
                "                out = {b, {2, 0}, 2, {2, 32, 1}, (int64_t[]){6, 29}};\n"
                "    TegelOptions o = {sizeof o, .scratch = scratch};\n"
                "    in.strides = (int64_t[]){40, 1};\n"
                "    o.scratch_bytes = rows_scratch_bytes(&in, 1, &out, &o);\n"
                "    if (o.scratch_bytes < 6 * 30 * 4 || rows_dlpack(&in, 1, &out, &o)) return 1;\n"
                "    in.strides[1] = 2;\n"
                "    out.data = b + 1;\n"
                "    o.scratch_bytes = rows_scratch_bytes(&in, 1, &out, &o);\n"
                "    if (rows_dlpack(&in, 1, &out, &o)) return 2;\n"
                "    in.device.device_type = 1;\n"
                "    if (rows_dlpack(&in, 1, &out, &o)) puts(rows_error());\n"
                "}\n");
    const char *said = shell_expect(
        &shell, WITH_DRIVER "tegel compile rows.alg gpu.sched -o rows.so --target cuda:sm_80 && "
                            "cc user.c \"$TMP/rows.so\" && DRIVER_HOST_MEMORY=1 ./a.out");
    EXPECT_IN(said, "img is on the CPU, but the kernel runs on a CUDA device");
    cr_expect_str_eq(
        shell_expect(&shell, "grep -oE 'launch_.|copy|Alloc|Synchronize' calls | xargs"),
        "launch_0 launch_1 copy launch_0 launch_1 copy\n");
}

Test(generated, values_that_are_given_get_code_of_their_own)
{
    shell_write(&shell, "mix.alg",
                "input a: i32[N, C]\nparam d: i32\noutput b: i32[N]\n"
                "b[i] = sum(a[i, c] for c in 0..C) // d + (if d == 7 then a[i, 3] else 0)\n");
    shell_write(&shell, "user.c",
                "#include \"mix.h\"\n#include <stdio.h>\n"
                "int main(void) {\n"
                "    int32_t a[] = {10, 20, 30, 40, 50, 60, 70, 80}, b[2];\n"
                "    for (int c = 3; c <= 4; c++)\n"
                "        for (int d = 5; d <= 7; d += 2)\n"
                "            if (mix(a, d, b, 2, c)) printf(\"fails, \");\n"
                "            else printf(\"%d %d, \", b[0], b[1]);\n"
                "}\n");
    static const char *const given[] = {"C=3 d=5", "d=7", "C=3 d=7", "/dev/null C=4 N=2"};
    for (int i = 0; i < COUNT_OF(given); i++)
        cr_expect_str_eq(shell_expect(&shell,
                                      "tegel compile mix.alg %s -o mix.a && "
                                      "cc user.c mix.a -pthread && ./a.out",
                                      given[i]),
                         "12 30, fails, 20 52, 54 117, ");
    const char *count = "--emit tile | grep -c tile.store";
    cr_expect_str_eq(shell_expect(&shell, "tegel compile mix.alg /dev/null %s", count), "1\n");
    cr_expect_str_eq(shell_expect(&shell, "tegel compile mix.alg /dev/null C=3 %s", count), "2\n");
}
