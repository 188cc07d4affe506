/* Functions that C, NumPy, PyTorch, Halide or GLSL have and this language lacks, and how to write
 * each. */
#include "program/checker.h"

#include <string.h>

#define LOG1P "(x) = { let u = 1 + x; if u == 1 or x == inf then x else log(u) * (x / (u - 1)) }"

/* Each keeps its accuracy near 0, where the textbook formula may not. */
static const struct {
    const char *names, *definition;
    bool uses_log1p;
} definitions[] = {
    {"tan", "(x) = sin(x) / cos(x)"},
    {"cot", "(x) = cos(x) / sin(x)"},
    {"sec", "(x) = 1 / cos(x)"},
    {"csc", "(x) = 1 / sin(x)"},
    {"asin arcsin", "(x) = atan2(x, sqrt((1 - x) * (1 + x)))"},
    {"acos arccos", "(x) = atan2(sqrt((1 - x) * (1 + x)), x)"},
    {"atan arctan", "(x) = atan2(x, 1)"},
    {"sinh", "(x) = tanh(x) * (exp(x) + exp(-x)) / 2"},
    {"cosh", "(x) = (exp(x) + exp(-x)) / 2"},
    {"asinh arcsinh",
     "(x) = { let a = abs(x); let r = if a > 1 then log(a) + log(1 + sqrt(1 + 1 / (a * a))) "
     "else log1p(a + a * a / (1 + sqrt(1 + a * a))); if x < 0 then -r else r }",
     true},
    {"acosh arccosh", "(x) = log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1))", true},
    {"atanh arctanh", "(x) = (log1p(x) - log1p(-x)) / 2", true},
    {"degrees rad2deg", "(x) = x * (180 / pi)"},
    {"radians deg2rad", "(x) = x * (pi / 180)"},
    {"expm1", "(x) = tanh(x / 2) * (exp(x) + 1)"},
    {"exp10", "(x) = pow(10, x)"},
    {"log1p", LOG1P},
    {"log10", "(x) = log(x) / log(10)"},
    {"logaddexp", "(a, b) = if a == b then a + log(2) else max(a, b) + log1p(exp(-abs(a - b)))",
     true},
    {"rsqrt inversesqrt", "(x) = 1 / sqrt(x)"},
    {"cbrt", "(x) = { let r = pow(abs(x), 1 / 3); if x < 0 then -r else r }"},
    {"square sqr", "(x) = x * x"},
    {"reciprocal rcp", "(x) = 1 / x"},
    {"hypot",
     "(x, y) = { let m = max(abs(x), abs(y)); if m == 0 or m == inf then abs(x) + abs(y) else "
     "m * sqrt((x / m) * (x / m) + (y / m) * (y / m)) }"},
    {"sign sgn signum", "(x) = if x > 0 then 1 else if x < 0 then -1 else x"},
    {"signbit", "(x) = x < 0 or 1 / x < 0"},
    {"copysign", "(x, y) = if y < 0 or 1 / y < 0 then -abs(x) else abs(x)"},
    {"isinf", "(x) = abs(x) == inf"},
    {"isfinite", "(x) = abs(x) < inf"},
    {"fmin", "(a, b) = if isnan(a) then b else min(a, b)"},
    {"fmax", "(a, b) = if isnan(a) then b else max(a, b)"},
    {"fdim", "(a, b) = max(a - b, 0)"},
    {"fract", "(x) = x - floor(x)"},
    {"roundf", "(x) = if abs(x - trunc(x)) == 0.5 then x + (x - trunc(x)) else round(x)"},
    {"absd absdiff", "(a, b) = max(a, b) - min(a, b)"},
    {"lerp mix", "(a, b, t) = a + (b - a) * t"},
    {"step", "(edge, x) = if x < edge then 0 else 1"},
    {"smoothstep", "(a, b, x) = { let t = clamp((x - a) / (b - a), 0, 1); t * t * (3 - 2 * t) }"},
    {"relu", "(x) = max(x, 0)"},
    {"sigmoid expit", "(x) = 1 / (1 + exp(-x))"},
    {"logit", "(x) = log(x / (1 - x))"},
    {"silu swish", "(x) = x / (1 + exp(-x))"},
    {"gelu", "(x) = x / 2 * (1 + erf(x / sqrt(2)))"},
    {"softplus", "(x) = max(x, 0) + log1p(exp(-abs(x)))", true},
};

static const struct {
    const char *names, *help;
} idioms[] = {
    {"select where", "write `if c then a else b`"},
    {"range arange", "a range is written `0..K`, and belongs after `in`"},
    {"reverse", "`reverse(a..b)` belongs after `in`"},
    {"len", "a declaration names an array's sizes: `input a: f32[N]`"},
    {"cast float", "a conversion is named after its type: `f32(x)`"},
    {"double", "a conversion is named after its type: `f64(x)`"},
    {"int", "a conversion is named after its type: `i32(x)`"},
    {"saturating_cast", "write `saturate(u8, x)`"},
    {"reinterpret", "write `bitcast(u32, x)`"},
    {"clip", "write `clamp(x, lo, hi)`"},
    {"fabs absolute", "write `abs(x)`"},
    {"ln", "write `log(x)`"},
    {"sqroot squareroot", "write `sqrt(x)`"},
    {"power", "write `pow(x, y)`"},
    {"arctan2", "write `atan2(y, x)`"},
    {"rint nearbyint", "write `round(x)`"},
    {"ceiling", "write `ceil(x)`"},
    {"is_nan", "write `isnan(x)`"},
    {"popcnt bit_count", "write `popcount(x)`"},
    {"erfc", "write `1 - erf(x)`, in f64 if small results matter: it cancels as x grows"},
    {"mod", "write `a % b` for integers, or `a - b * floor(a / b)` for floats"},
    {"fmod", "write `fma(-trunc(a / b), b, a)`, which holds while a / b is well within the "
             "type's precision"},
    {"minimum amin", "write `min(a, b)`, or `min(a[k] for k in 0..K)`"},
    {"maximum amax", "write `max(a, b)`, or `max(a[k] for k in 0..K)`"},
    {"nanmin", "write `min(a[k] for k in 0..K)`, which passes over NaNs"},
    {"nanmax", "write `max(a[k] for k in 0..K)`, which passes over NaNs"},
    {"nansum", "write `sum(a[k] for k in 0..K where not isnan(a[k]))`"},
    {"product", "write `prod(a[k] for k in 0..K)`"},
    {"mean average", "write `sum(a[k] for k in 0..K) / f32(K)`"},
    {"dot", "write `sum(a[k] * b[k] for k in 0..K)`"},
    {"norm", "write `sqrt(sum(a[k] * a[k] for k in 0..K))`"},
    {"cumsum", "write `s[i] = a[i]`, and then `s[i] += s[i - 1] for i in 1..N`"},
    {"cumprod", "write `s[i] = a[i]`, and then `s[i] *= s[i - 1] for i in 1..N`"},
};

static bool is_among(Arena *arena, const char *name, const char *names)
{
    return strstr(arena_format(arena, " %s ", names), arena_format(arena, " %s ", name));
}

/* `name` is looked up, and `called` is what the user wrote. */
static const char *find_help(Arena *arena, const char *name, const char *called)
{
    for (int i = 0; i < COUNT_OF(definitions); i++)
        if (is_among(arena, name, definitions[i].names))
            return arena_format(arena, "define it first: `%sfn %s%s`",
                                definitions[i].uses_log1p ? "fn log1p" LOG1P "; " : "", called,
                                definitions[i].definition);
    for (int i = 0; i < COUNT_OF(idioms); i++)
        if (is_among(arena, name, idioms[i].names))
            return idioms[i].help;
    return NULL;
}

const char *missing_function_help(Arena *arena, const char *name)
{
    const char *help = find_help(arena, name, name);
    size_t last = strlen(name) - 1;
    if (help || name[last] != 'f')
        return help;
    const char *stem = arena_string(arena, name, last); /* C's sinf is sin of a float */
    return builtin_exists(stem) ? arena_format(arena, "write %s, which takes any float", stem)
                                : find_help(arena, stem, name);
}
