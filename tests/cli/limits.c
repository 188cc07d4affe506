/* Input that asks for too much is refused at a line, by a message that names the limit, in little
 * time and memory. Input that is merely large compiles. */
#include "base/sanitizer.h"
#include "support/cases.h"
#include "support/suite.h"

#define HEAD "input a: f32[N] pad edge\noutput out: f32[N]\n"
#define PAIR HEAD "t[i] = a[i] * 2\nout[i] = t[i] + t[i + 1]\n"
#define CHAIN(length, value)                                                          \
    HEAD "s@0[i] = a[i]\nfn stage(p, i, l) = " value "\nfor l in 1..=" #length " {\n" \
         "s@l[i] = stage(s@(l - 1), i, l)\n}\nout[i] = s@" #length "[i]\n"
#define INLINE_ALL "%all = match \"s@*\"\ninline %all\n"
#define KERNEL                                         \
    "kernel @k(%out: !tiny.ptr<index>, %n: index) {\n" \
    "%v0 = tiny.mul %n, %n : index\n"
#define LOOP_BY(factor) "loop.accumulate %n, %v0 {unroll = " #factor "} (%i{0}: index) {\n"
#define WORK "the limit of 60000000 steps of work"

/* In a text, `{*100:...*}` is 100 copies, in which {0} and {1} count from 0 and from 1. */
typedef struct {
    const char *name;
    const char *refusal;         /* NULL if it must compile */
    const char *source, *script; /* IR if there is no script */
} Trial;

static const Trial trials[] = {
    {"list", WORK, "const c = [{*12000000:1,*} 1]\n", ""},
    {"fn", "2000000",
     HEAD "fn f0(i) = a[i]\n{*60:fn f{1}(i) = f{0}(2 * i) + f{0}(2 * i + 1)\n*}out[i] = f60(i)\n",
     ""},
    {"for", "2000000", "for a in 0..99999 { for b in 0..99999 { require a + b >= 0 } }\n", ""},
    {"shared_subscripts", NULL,
     HEAD "out[i] = {\nlet v0 = i\n{*60:let v{1} = v{0} * v{0} + v{0} + N\n*}a[v60]\n}\n", ""},
    {"tangled_subscripts", WORK,
     HEAD "out[i] = {\nlet v0 = i\n{*300:let v{1} = min(v{0} + {1}, N) + max(v{0}, {1}) // 3\n*}"
          "a[v300]\n}\n",
     "vectorize out [i = 8]\n"},
    {"long_pipeline", NULL, CHAIN(300, "p[i] + p[i + 1]"), ""},
    {"many_updates", "400000 operations",
     HEAD "out[i] = 0\nfor k in 0..3000 { out[i] += sin(a[i] + k) * cos(a[i] - k) }\n", ""},
    {"inline_wide", "100000 operations", CHAIN(40, "p[2 * i] + p[2 * i + 1]"), INLINE_ALL},
    {"inline_tall", "nested 4000 deep", CHAIN(9, "p[i]{*900: / a[i]*}"), INLINE_ALL},
    {"inline_long", WORK, CHAIN(3900, "p[i] / 3"), INLINE_ALL},
    {"loop_depth", "200 deep", PAIR, "tile out [{*200:i = 1{1}, *} i = 1]\n"},
    {"largest_tiles", NULL, PAIR,
     "%i = tile out [i = 1 << 30]\nfuse t into %i\npack t [i // (1 << 30), i % (1 << 30)]\n"},
    {"tile_size", "1073741824", PAIR, "tile out [i = (1 << 30) + 1]\n"},
    {"pack_digit", "1073741824", PAIR, "pack t [i // (1 << 40), i % (1 << 40)]\n"},
    {"register_tile", "the limit is 4096", PAIR, "vectorize out [i = 1 << 19]\n"},
    {"stack", "the limit is 262144", PAIR,
     "%i = tile out [i = 1 << 19]\nfuse t into %i\nstore t in stack\n"},
    {"unroll", "4096 copies", PAIR,
     "%a, %b = tile out [i = 1000, i = 1]\nunroll %a by 256\nunroll %b by 256\n"},
    {"kernel_size", "200000 operations",
     "input a: i32[N]\noutput out: i32[N]\nout[i] = a[i]{*200: // a[i]*}\n",
     "vectorize out [i = 2048]\n"},
    {"ir_unroll", "4096", KERNEL "{*1:" LOOP_BY(1000000000) "*}loop.yield\n}\n}\n"},
    {"ir_unroll_nest", WORK,
     KERNEL "{*4:" LOOP_BY(4096) "*}tiny.store %i3, %out, %i0\n{*4:loop.yield\n}\n*}}\n"},
    {"ir_tile", "1048576", KERNEL "%t = tile.splat %n : !tile.tile<65536x65536xindex>\n}\n"},
};

static void write_copy(FILE *file, const char *text, const char *end, long number)
{
    for (; text < end; text++) {
        if (text[0] == '{' && strchr("01", text[1]) && text[2] == '}') {
            fprintf(file, "%ld", number + text[1] - '0');
            text += 2;
        } else {
            fputc_unlocked(*text, file);
        }
    }
}

static void write_expanded(Shell *shell, const char *path, const char *text)
{
    FILE *file = shell_create(shell, path);
    for (const char *open; (open = strstr(text, "{*"));) {
        fwrite(text, 1, open - text, file);
        char *colon;
        long copies = strtol(open + 2, &colon, 10);
        const char *close = strstr(colon, "*}");
        for (long i = 0; i < copies; i++)
            write_copy(file, colon + 1, close, i);
        text = close + 2;
    }
    fputs(text, file);
    cr_assert_eq(fclose(file), 0);
}

ParameterizedTestParameters(limits, hold)
{
    Arena *arena = arena_create();
    Paths names = {0};
    for (int i = 0; i < COUNT_OF(trials); i++)
        VEC_PUSH(arena, names, trials[i].name);
    struct criterion_test_params cases = cases_from_paths(names);
    arena_destroy(arena);
    return cases;
}

/* The bound on processor time only keeps a hang from stopping the suite. */
ParameterizedTest(Case *test, limits, hold)
{
    const Trial *trial = trials;
    while (strcmp(trial->name, test->path) != 0)
        trial++;
    if (SANITIZED && trial->refusal && strcmp(trial->refusal, WORK) == 0)
        cr_skip_test("a sanitizer takes gigabytes to watch this much work");

    Shell shell = shell_open();
    write_expanded(&shell, "big.source", trial->source);
    write_expanded(&shell, "big.sched", trial->script ? trial->script : "");
    Outcome outcome =
        shell_run(&shell, "ulimit -t 60; %s tegel %s --target x86-64-v3 --emit llvm >/dev/null",
                  SANITIZED ? "" : "ulimit -v 2000000;",
                  trial->script ? "compile big.source big.sched" : "opt big.source");
    cr_expect_eq(outcome.status, trial->refusal != NULL, "%s gave status %d:\n%.900s", trial->name,
                 outcome.status, outcome.output);
    if (trial->refusal)
        cr_expect(strncmp(outcome.output, "big.s", strlen("big.s")) == 0 &&
                      strstr(outcome.output, trial->refusal),
                  "%s is not refused at a line with `%s`:\n%.900s", trial->name, trial->refusal,
                  outcome.output);
    shell_close(&shell);
}

Test(limits, a_file_without_end_is_refused)
{
    Shell shell = shell_open();
    Outcome outcome = shell_run(&shell, "yes '# more' | tegel opt");
    cr_expect_eq(outcome.status, 1);
    EXPECT_IN(outcome.output, "64 MB");
    shell_close(&shell);
}

Test(limits, lack_of_memory_is_an_error_and_no_crash, .disabled = SANITIZED)
{
    Shell shell = shell_open();
    write_expanded(&shell, "big.alg", trials[0].source);
    Outcome outcome = shell_run(&shell, "ulimit -v 600000; tegel compile big.alg -o big.so");
    cr_expect_eq(outcome.status, 1);
    cr_expect_str_eq(outcome.output, "tegel: error: out of memory\n");
    cr_expect_str_eq(shell_expect(&shell, "ls -A"), "big.alg\n");
    shell_close(&shell);
}
