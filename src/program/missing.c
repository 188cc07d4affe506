/* Functions that C, NumPy, PyTorch, Halide or GLSL have and this language lacks, and how to write
 * each. */
#include "program/checker.h"

#include <string.h>

/* Each keeps its accuracy near 0, where the textbook formula may not. */
static const struct {
    const char *names, *definition;
} definitions[] = {
    {"cot", "(x) = 1 / tan(x)"},
    {"sec", "(x) = 1 / cos(x)"},
    {"csc", "(x) = 1 / sin(x)"},
    {"asinh arcsinh",
     "(x) = { let a = abs(x); let r = if a > 1 then log(a) + log(1 + sqrt(1 + 1 / (a * a))) "
     "else log1p(a + a * a / (1 + sqrt(1 + a * a))); if x < 0 then -r else r }"},
    {"acosh arccosh", "(x) = log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1))"},
    {"atanh arctanh", "(x) = (log1p(x) - log1p(-x)) / 2"},
    {"degrees rad2deg", "(x) = x * (180 / pi)"},
    {"radians deg2rad", "(x) = x * (pi / 180)"},
    {"exp10", "(x) = pow(10, x)"},
    {"logaddexp", "(a, b) = if a == b then a + log(2) else max(a, b) + log1p(exp(-abs(a - b)))"},
    {"cbrt", "(x) = { let r = pow(abs(x), 1 / 3); if x < 0 then -r else r }"},
    {"square sqr", "(x) = x * x"},
    {"reciprocal rcp", "(x) = 1 / x"},
    {"signbit", "(x) = copysign(1, x) < 0"},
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
    {"logit", "(x) = log(x / (1 - x))"},
    {"silu swish", "(x) = x * sigmoid(x)"},
    {"gelu", "(x) = x / 2 * (1 + erf(x / sqrt(2)))"},
    {"softplus", "(x) = max(x, 0) + log1p(exp(-abs(x)))"},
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
    {"arcsin", "write `asin(x)`"},
    {"arccos", "write `acos(x)`"},
    {"arctan", "write `atan(x)`"},
    {"inversesqrt", "write `rsqrt(x)`"},
    {"sgn signum", "write `sign(x)`"},
    {"expit logistic", "write `sigmoid(x)`"},
    {"is_inf", "write `isinf(x)`"},
    {"lzcnt leading_zeros countl_zero count_leading_zeros", "write `clz(x)`"},
    {"tzcnt trailing_zeros countr_zero count_trailing_zeros", "write `ctz(x)`"},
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
            return arena_format(arena, "define it first: `fn %s%s`", called,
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
