/* Random programs' gradients, held to central differences. `make fuzz-grad` tries more. */
#include "tools/check/compare.h"
#include "tools/check/data.h"
#include "tools/grad/differences.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    Random random;
    int arrays; /* t0 up to this one are defined; each can be read at any point */
    int depth;
    const char *step; /* the innermost variable of a `for` */
} Generator;

#define PICK(generator, ...)                                           \
    ((const char *[]){__VA_ARGS__})[random_below(&(generator)->random, \
                                                 COUNT_OF(((const char *[]){__VA_ARGS__})))]

static const char *expand_function(Generator *g)
{
    return PICK(g, "exp(sin($E))", "exp2(cos($E))", "expm1(tanh($E))", "log1p(sigmoid($E))",
                "log2(1 + abs($E))", "log10(cosh(atan($E)))", "sqrt(2 + erf($E))",
                "rsqrt(2 + sin($E))", "pow(1.5 + sin($E), cos($E))", "pow($E, 3)", "hypot($E, $E)",
                "atan2($E, 1.5 + sin($E))", "tan(sin($E))", "asin(sin($E) / 2)",
                "acos(cos($E) / 2)", "sinh(sin($E))", "copysign($E, $R - 0.5)", "fma($E, $E, $E)");
}

static const char *expand_mark(Generator *g, char mark)
{
    switch (mark) {
    case 'V': /* a variable */
        return PICK(g, "x", "y", g->step);
    case 'S': /* a subscript with bounds */
        return PICK(g, "$V", "$V", "$V + $K", "x + $W - $K", "y - $W", "2 * $V + $K", "$V // 2",
                    "($V + $K) // 3", "$V >> 1", "W - 1 - x", "$K", "$V % 3", "(x + $K) % W",
                    "clamp(y + $W, 0, H - 1)", "x + y", "$V + n", "n * x + $W", "3 * x - $W",
                    "clamp(index(ids[y]), 0, 4)", "x + index(ids[x] & 1)", "min(x, 2)",
                    "clamp(index(floor(3 * a[y, x])), -1, 3)", "index(f32(x) * 0.7)",
                    "(3 * y + 1) // 4", "index(floor(f32(y) * 1.4 - 1)) + $W", "x // n");
    case 'F':
        return expand_function(g);
    case 'P':
        return PICK(g, "edge", "0", "wrap", "reflect", "symmetric", "gain");
    case 'N': /* the array being defined */
        return arena_format(g->arena, "t%d", g->arrays + 1);
    case 'L': /* a maximum that may cancel */
        return "log(sum(exp(t0[y, x + r] - $Nm[y, x]) for r in 0..3)) + $K * $Nm[y, x]";
    case 'W':
        return g->step;
    case 'K':
        return PICK(g, "0", "1", "2");
    case 'T':
        return arena_format(g->arena, "t%d", random_below(&g->random, g->arrays + 1));
    case 'R': /* a read */
        return PICK(g, "$T[y, x]", "$T[y, x]", "$T[y + $K, x - $W]", "$T[$S, $S]", "$T[y, $S]",
                    "$T[x, y]", "a[$S, $S]", "b[$S]", "b[y * W + x]", "b[2 * x + $W]",
                    "b[3 * y + $W]", "gain", "a[x // 2, x % 2]", "[0.5, -1, gain][$V % 3]",
                    "f32(f64(b[x]))", "0.75");
    case 'C':
        return PICK(g, "$R < $R", "x < y", "x + $W != 1", "$R > 0.4 and y > 0", "flag",
                    "ids[x] > 0 or $R < 0.5");
    case 'G': /* a range */
        return PICK(g, "0..2", "-1..=1", "reverse(0..3)", "0..W", "0..=x", "x - 1..x + 2", "-n..n",
                    "0..ids[y] & 3", "0..3 where $C");
    default:
        return ++g->depth > 7
                   ? "$R"
                   : PICK(g, "$R", "$R", "($E + $E)", "($E - $E * $E)", "$E * $E", "(-$E)",
                          "$E / (1.5 + abs($E))", "max($E, $E)", "clamp($E, 0.2, $E)",
                          "(if $C then $E else $E)", "$F", "$F", "[$E, $E][$V & 1]",
                          "{ let v = $E; v * v + min(v, $E) }", "sum($E for k in 0..=y & 3)",
                          "{ let v = $E; if v > 0.1 then log(v) else 0 }", "floor(4 * $E)",
                          "max($R * $R for k in 0..2, l in 0..2)");
    }
}

/* `$X` stands for one of its choices, and `@` starts the scope of the step `r`. */
static const char *expand(Generator *generator, const char *pattern)
{
    Text text = {.arena = generator->arena};
    for (const char *at = pattern; *at; at++) {
        if (*at == '@' || *at == '\n')
            generator->step = *at == '@' ? "r" : "1";
        if (*at == '\n')
            generator->depth = 0;
        if (*at != '$') {
            text_append(&text, at, *at != '@');
            continue;
        }
        generator->step = *++at == 'G' ? "1" : generator->step;
        text_add(&text, expand(generator, expand_mark(generator, *at)));
    }
    return text_string(&text);
}

static const char *generate(Arena *arena, uint64_t seed)
{
    Generator generator = {arena, {seed}, .step = "1"}, *g = &generator;
    Text text = {.arena = arena};
    text_add(&text, expand(g, "input a: f32[H, W] pad $P\ninput b: f32[N] pad $P\n"));
    const char *inputs = arena_format(arena, "%s", text_string(&text));
    text.length = 0;
    text_format(&text,
                "param gain: f32 = 0.6\nparam n: i32 = 2\nparam flag: bool = true\n%s"
                "input ids: i8[H] pad 1\noutput out: f32[H, W]\nrequire 0 <= n <= 3\n"
                "t0[y, x] = a[y, x]\n",
                inputs);
    for (int count = 1 + random_below(&g->random, 3); g->arrays < count; g->arrays++) {
        bool is_declared = !random_below(&g->random, 3);
        if (is_declared)
            text_add(&text, expand(g, "array $N: f32[H, W] pad $P\n"));
        const char *first =
            PICK(g, "$N[y, x] = f32($E)\n", "$N[y, x] = f32($E)\n",
                 "$N[y, x] = sum(@f32($E) for r in $G)\n",
                 "$N[y, x] = $T[y, x] * sum(@f32($E) for r in $G)\n",
                 "$N[y, x] = min(@f32($E) + f32(r) / 9 for r in 0..3)\n",
                 "$Nk[y, x], $N[y, x] = argmax(@(b[x + r], f32($E)) for r in 0..3)\n",
                 "$Nm[y, x] = max(@$T[y, x + r] for r in 0..3)\n$N[y, x] = $L\n");
        text_add(&text, expand(g, first));
        if (strstr(first, "argmax") || random_below(&g->random, 2))
            continue;
        text_add(&text, expand(g, PICK(g, "$N[y, x] = sin($N[y, x]) * $E\n", "$N[y, x] max= $E\n",
                                       "$N[y, x] -= @$E for r in $G\n", "$N[y, x] *= $E where $C\n",
                                       "$N[y, 0] = $N[y, 1] * b[y]\n",
                                       "$N[y, index(ids[x]) % W] += $E for x in 0..W\n")));
    }
    g->arrays--;
    text_add(&text, expand(g, "out[y, x] = $N[y, x] + $N[$S, $S] * $E\n"));
    return text_string(&text);
}

static const Bounds *derive(Compiler *compiler, const Bounds *bounds, GradOptions options)
{
    const Source *source = gradient_derive(compiler->arena, bounds, options, compiler->diagnostics);
    return source ? compiler_read(compiler, source) : NULL;
}

/* Runs an algorithm on the arrays and values of other calls, wherever it has their names. */
static Call *run_on(const Bounds *bounds, const Call *first, const Call *second)
{
    Diagnostics diagnostics = {first->arena};
    Call *call = call_create(first->arena, bounds);
    EACH (binding, call->bindings) {
        const CallBinding *same = call_find(first, binding->name);
        same = same ? same : call_find(second, binding->name);
        if (!same || binding_is(binding, ARRAY_OUTPUT))
            continue;
        binding_set_value(binding, same->value, "the test");
        binding->buffer = same->buffer;
        binding->buffer.mapping = NULL;
    }
    bool has_run = call_resolve(call, &diagnostics) &&
                   call_allocate(call, 1, GUARD_NONE, &diagnostics) &&
                   !runner_call(&(Runner){bounds}, call);
    return has_run ? call : NULL;
}

static bool outputs_match(const Call *call, const Call *other)
{
    bool match = other;
    EACH (binding, call->bindings)
        if (match && binding_is(binding, ARRAY_OUTPUT))
            match = !buffer_compare(&call_find(other, binding->name)->buffer, &binding->buffer,
                                    (Tolerance){.exact = true})
                         .wrong;
    return match;
}

/* The printed forward algorithm has the original's bits, and saving changes none of the gradient's.
 */
static const char *check_saving(Compiler *compiler, const Bounds *bounds, Call *given)
{
    const Bounds *forward =
        derive(compiler, bounds, (GradOptions){.saved = "auto", .forward = true});
    const Bounds *plain = derive(compiler, bounds, (GradOptions){0});
    const Bounds *saving = derive(compiler, bounds, (GradOptions){.saved = "auto"});
    if (!forward || !plain || !saving)
        return "it was refused";
    Call *calls[4] = {run_on(bounds, given, given)};
    const char *fault = NULL;
    if (calls[0]) {
        calls[1] = run_on(forward, calls[0], given);
        calls[2] = run_on(plain, calls[0], given);
        calls[3] = calls[1] && calls[2] ? run_on(saving, calls[1], calls[2]) : NULL;
        fault = !outputs_match(calls[0], calls[1])                ? "--forward differs"
                : !calls[2] || !outputs_match(calls[2], calls[3]) ? "--saved differs"
                                                                  : NULL;
    }
    for (int i = 0; i < 4; i++)
        if (calls[i])
            call_release(calls[i]);
    return fault;
}

/* Returns how many elements were compared. */
static int try_program(uint64_t seed)
{
    Arena *arena = arena_create();
    Diagnostics diagnostics = {arena};
    Compiler *compiler =
        compiler_create(arena, target_find(arena, "host", &diagnostics), &diagnostics);
    const char *text = generate(arena, seed), *fault = NULL;
    const Bounds *bounds =
        compiler_read(compiler, source_from_text(arena, "random.alg", text, strlen(text)));
    int compared = 0;
    Call *given = bounds ? call_create(arena, bounds) : NULL;
    Random random = {seed};
    for (int i = 0; given && i < 4; i++) {
        const char *name = (const char *[]){"H", "W", "N", "flag"}[i];
        binding_set_value(call_find(given, name),
                          (Scalar){.i = i < 3 ? 2 + random_below(&random, 4) : (int64_t)(seed & 1)},
                          "the test");
    }
    if (given) {
        GradVerdicts verdicts =
            gradient_check(compiler, bounds, (GradOptions){"a,b,gain"}, given, seed, -1);
        fault = verdicts.count ? check_saving(compiler, bounds, given) : "it was refused";
        EACH (verdict, verdicts) {
            compared += verdict.compared;
            fault = verdict.failure ? verdict.failure : fault;
        }
    }
    Text errors = {.arena = arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_expect(!fault, "seed %d: %s\n%.600s%s", (int)seed, fault, text_string(&errors), text);
    compiler_release(compiler);
    arena_destroy(arena);
    return compared;
}

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

Test(random_gradients, agree_with_central_differences)
{
    long first = setting("GRAD_FIRST", 0), count = setting("GRAD_SEEDS", 60), compared = 0;
    for (long seed = first; seed < first + count; seed++)
        compared += try_program((uint64_t)seed);
    cr_expect_geq(compared, 10 * count, "only %ld elements were compared", compared);
}
