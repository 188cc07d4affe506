/* Holds the maths library to the C library at a higher precision, and vectorized code to the
 * reference interpreter's bits. With $MATHS_SWEEP set, the tests of native code take every f32 and
 * many more samples, and print the worst errors: see `make maths-sweep`. */
#include "evaluate/reference/reference.h"
#include "kernel/runner.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 4096 };

typedef struct {
    const char *name;
    double bound;
    long double (*unary)(long double);
    double (*quick)(double); /* precise enough for f32 */
    int parity;              /* f(-x) / f(x), or 0 if that varies */
    long double (*binary)(long double, long double);
} Function;

static long double rsqrt_exact(long double x)
{
    return 1 / sqrtl(x);
}

static double rsqrt_quick(double x)
{
    return 1 / sqrt(x);
}

static long double sigmoid_exact(long double x)
{
    return 1 / (1 + expl(-x));
}

static double sigmoid_quick(double x)
{
    return 1 / (1 + exp(-x));
}

static const Function FUNCTIONS[] = {
    {"exp", 2, expl, exp, 0, NULL},
    {"exp2", 2, exp2l, exp2, 0, NULL},
    {"log", 2, logl, log, 0, NULL},
    {"log2", 2, log2l, log2, 0, NULL},
    {"sin", 2, sinl, sin, -1, NULL},
    {"cos", 2, cosl, cos, 1, NULL},
    {"tanh", 2, tanhl, tanh, -1, NULL},
    {"erf", 4, erfl, erf, -1, NULL},
    {"pow", 4, NULL, NULL, 0, powl},
    {"atan2", 4, NULL, NULL, 0, atan2l},
    {"expm1", 2, expm1l, expm1, 0, NULL},
    {"log1p", 2, log1pl, log1p, 0, NULL},
    {"log10", 2, log10l, log10, 0, NULL},
    {"tan", 4, tanl, tan, -1, NULL},
    {"asin", 4, asinl, asin, -1, NULL},
    {"acos", 2, acosl, acos, 0, NULL},
    {"atan", 4, atanl, atan, -1, NULL},
    {"sinh", 4, sinhl, sinh, -1, NULL},
    {"cosh", 2, coshl, cosh, 1, NULL},
    {"hypot", 2, NULL, NULL, 0, hypotl},
    {"rsqrt", 2, rsqrt_exact, rsqrt_quick, 0, NULL},
    {"sigmoid", 4, sigmoid_exact, sigmoid_quick, 0, NULL},
};

typedef struct {
    ScalarType type;
    int digits, top; /* bits of precision, and the exponent that overflows */
} Format;

static const Format FORMATS[] = {
    {TYPE_F32, 24, 128}, {TYPE_F64, 53, 1024}, {TYPE_F16, 11, 16}, {TYPE_BF16, 8, 128}};

/* Each is also tried negated, and with its neighbours. */
static const double SPECIAL[] = {
    /* The special cases of pow and atan2 */
    0, 0.5, 1, 1.5, 2, 3, 0x1p23 + 1, 0x1p24, 0x1p52 + 1, 0x1p53, INFINITY, NAN,
    /* The ends of the types */
    0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023, 0x1p-149, 0x1p-126, 0x1.fffffep127,
    /* Where results overflow, turn subnormal and vanish */
    88.722839, 87.336545, 103.972077, 126, 128, 150, 709.782712893384, 708.3964185322641,
    745.1332191019411, 1022, 1024, 1075, 89.415986, 710.4758600739439,
    /* Where one method gives way to another */
    0.75, 0.78, M_SQRT1_2, M_SQRT2, 4, 6, 10, 20, 40, 0x1p17, 0x1p33, 0x1p60, 0x1p-60, 0x1p102,
    0x1p480, 0x1p-480,
    /* Very near a multiple of pi / 2 */
    M_PI_2, M_PI, 0x1.f37c8ap95, 0x1.6c6cbc45dc8dep5, 0x1.6ac5b262ca1ffp849};

/* One function at one type, and the worst that it has done. */
typedef struct {
    const Function *function;
    const Format *format;
    Compiler *compiler;
    const Bounds *bounds;
    TegelEntry *entry;
    Random random;
    double worst, worst_x, worst_y;
} Trial;

/* Arguments and results as a kernel sees them. */
typedef struct {
    int64_t count;
    uint64_t x[BATCH], y[BATCH], out[BATCH];
} Batch;

typedef struct {
    int function, format;
} Choice;

static bool is_sweep(void)
{
    return getenv("MATHS_SWEEP");
}

/* A sweep takes just the function that $ONLY names, if that is set. */
static bool is_wanted(const Function *function)
{
    const char *only = is_sweep() ? getenv("ONLY") : NULL;
    return !only || strcmp(only, function->name) == 0;
}

/* Compiling and running */

static void expect_made(const Trial *trial, const void *thing)
{
    Text errors = {.arena = trial->compiler->arena};
    diagnostics_render(trial->compiler->diagnostics, &errors, false);
    cr_assert(thing, "%s", text_string(&errors));
}

static Trial trial_open(Choice choice)
{
    Arena *arena = arena_create();
    Diagnostics *diagnostics = NEW(arena, Diagnostics);
    diagnostics->arena = arena;
    Trial trial = {
        .function = &FUNCTIONS[choice.function],
        .format = &FORMATS[choice.format],
        .compiler = compiler_create(arena, target_find(arena, "host", diagnostics), diagnostics)};
    const char *type = scalar_type_name(trial.format->type);
    const char *text = arena_format(
        arena, "input x: %s[N]\ninput y: %s[N]\noutput out: %s[N]\nout[i] = %s(x[i]%s)\n", type,
        type, type, trial.function->name, trial.function->binary ? ", y[i]" : "");
    trial.bounds =
        compiler_read(trial.compiler, source_from_text(arena, "f.alg", text, strlen(text)));
    expect_made(&trial, trial.bounds);
    return trial;
}

static void trial_vectorize(Trial *trial)
{
    const char *text = "vectorize out [i = 16]\n";
    Source *script = source_from_text(trial->compiler->arena, "f.sched", text, strlen(text));
    Variant *variant = compiler_schedule(trial->compiler, trial->bounds, script);
    trial->entry = variant ? variant_entry(trial->compiler, variant) : NULL;
    expect_made(trial, trial->entry ? trial : NULL);
}

static void trial_close(Trial *trial)
{
    const char *name = trial->function->name, *type = scalar_type_name(trial->format->type);
    if (is_sweep())
        printf("%-5s %-4s %.3f ulp at %a, %a\n", name, type, trial->worst, trial->worst_x,
               trial->worst_y);
    cr_expect_leq(trial->worst, trial->function->bound, "%s of %s is %g ulp out at %a, %a", name,
                  type, trial->worst, trial->worst_x, trial->worst_y);
    compiler_release(trial->compiler);
    arena_destroy(trial->compiler->arena);
}

static void batch_run(const Trial *trial, Batch *batch, bool native)
{
    void *arguments[] = {batch->x, batch->y, batch->out, &batch->count};
    char message[TEGEL_MESSAGE_SIZE];
    Text error = {.arena = trial->compiler->arena};
    if (native ? tegel_run(trial->entry, arguments, 1, message) != 0
               : !reference_run(trial->bounds, arguments, &error))
        cr_assert_fail("%s", native ? message : text_string(&error));
}

static double element(const Trial *trial, const uint64_t *array, int i)
{
    ScalarType type = trial->format->type;
    return scalar_load(type, (const char *)array + i * scalar_type_bytes(type)).f;
}

static void batch_add(const Trial *trial, Batch *batch, double x, double y)
{
    ScalarType type = trial->format->type;
    int64_t offset = batch->count++ * scalar_type_bytes(type);
    scalar_store(type, (char *)batch->x + offset, scalar_from_double(type, x));
    scalar_store(type, (char *)batch->y + offset, scalar_from_double(type, y));
}

/* Judging */

/* In units of the exact value's last place. Signs, NaN, and an exact 0, 1 or infinity must be
 * right; otherwise an infinity counts as the power of two that overflows. */
static double ulp_error(const Format *format, double found, long double exact)
{
    if (isnan(found) || isnan(exact))
        return isnan(found) && isnan(exact) ? 0 : INFINITY;
    if (!signbit(found) != !signbit(exact))
        return INFINITY;
    if (exact == 0 || fabsl(exact) == 1 || isinf(exact))
        return found == exact ? 0 : INFINITY;
    int exponent = ilogbl(exact);
    if (exponent >= format->top && isinf(found))
        return 0;
    long double magnitude = isinf(found) ? ldexpl(1, format->top) : fabs(found);
    exponent = exponent < 2 - format->top ? 2 - format->top : exponent;
    return (double)ldexpl(fabsl(magnitude - fabsl(exact)), format->digits - 1 - exponent);
}

static void judge(Trial *trial, double x, double y, double found, long double exact)
{
    double error = ulp_error(trial->format, found, exact);
    if (error > trial->worst) {
        trial->worst = error;
        trial->worst_x = x;
        trial->worst_y = y;
    }
}

static void batch_judge(Trial *trial, const Batch *batch)
{
    const Function *function = trial->function;
    for (int i = 0; i < batch->count; i++) {
        double x = element(trial, batch->x, i), y = element(trial, batch->y, i);
        judge(trial, x, y, element(trial, batch->out, i),
              function->binary ? function->binary(x, y) : function->unary(x));
    }
}

/* Interprets and judges the batch, holds native code to the same bits, and empties it. */
static void batch_check(Trial *trial, Batch *batch)
{
    batch_run(trial, batch, false);
    batch_judge(trial, batch);
    Batch native = *batch;
    memset(native.out, 0x55, sizeof native.out);
    batch_run(trial, &native, true);
    for (int i = 0; i < batch->count; i++) {
        Scalar wanted = {.f = element(trial, batch->out, i)};
        Scalar found = {.f = element(trial, native.out, i)};
        if (found.u != wanted.u && !(isnan(found.f) && isnan(wanted.f)))
            cr_assert_fail("native %s of %s gives %a, not %a, at %a, %a", trial->function->name,
                           scalar_type_name(trial->format->type), found.f, wanted.f,
                           element(trial, batch->x, i), element(trial, batch->y, i));
    }
    batch->count = 0;
}

/* Choosing arguments */

static double special_value(const Trial *trial, int number)
{
    ScalarType type = trial->format->type;
    uint64_t bits = 0;
    scalar_store(type, &bits, scalar_from_double(type, SPECIAL[number / 6]));
    bits += (uint64_t)(number / 2 % 3 - 1);
    return scalar_load(type, &bits).f * (number % 2 ? -1 : 1);
}

static double uniform(Trial *trial, double limit)
{
    return random_value(&trial->random, TYPE_F64, (ValueRange){{.f = -limit}, {.f = limit}}).f;
}

static double random_argument(Trial *trial)
{
    Random *random = &trial->random;
    double value;
    switch (random_below(random, 5)) {
    case 0:
        return scalar_load(trial->format->type, &(uint64_t){random_next(random)}).f;
    case 1:
        value = 1 + uniform(trial, ldexp(1, -random_below(random, trial->format->digits)));
        break;
    case 2:
        value = M_PI_2 * round(uniform(trial, ldexp(1, random_below(random, 40))));
        break;
    default:
        value = uniform(trial, ldexp(1.1, random_below(random, 12) - 1));
    }
    return scalar_from_double(trial->format->type, value).f;
}

static void batch_fill(Trial *trial, Batch *batch)
{
    while (batch->count < BATCH) {
        double x = random_argument(trial), y = random_argument(trial);
        /* Most random powers overflow or vanish, so aim half of them at the type's range. */
        if (trial->function->binary == powl && batch->count % 2) {
            y = uniform(trial, trial->format->top + trial->format->digits) / log2(fabs(x));
            y = x < 0 ? round(y) : y;
        }
        batch_add(trial, batch, x, y);
    }
}

/* The tests */

ParameterizedTestParameters(maths, special_values_and_samples)
{
    static Choice choices[COUNT_OF(FUNCTIONS) * COUNT_OF(FORMATS)];
    int count = 0;
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        for (int j = 0; is_wanted(&FUNCTIONS[i]) && j < COUNT_OF(FORMATS); j++)
            choices[count++] = (Choice){i, j};
    return cr_make_param_array(Choice, choices, count);
}

ParameterizedTest(Choice *choice, maths, special_values_and_samples)
{
    Trial trial = trial_open(*choice);
    trial_vectorize(&trial);
    Batch batch = {0};
    int specials = 6 * COUNT_OF(SPECIAL);
    for (int j = 0; j < (trial.function->binary ? specials : 1); j++) {
        for (int i = 0; i < specials; i++)
            batch_add(&trial, &batch, special_value(&trial, i), special_value(&trial, j));
        batch_check(&trial, &batch);
    }
    for (int i = 0; i < 4; i++) {
        batch_fill(&trial, &batch);
        batch_check(&trial, &batch);
    }
    for (int i = 0; i < (is_sweep() ? 1024 : 32); i++, batch.count = 0) {
        batch_fill(&trial, &batch);
        batch_run(&trial, &batch, true);
        batch_judge(&trial, &batch);
    }
    trial_close(&trial);
}

ParameterizedTestParameters(maths, across_all_of_f32)
{
    static Choice choices[COUNT_OF(FUNCTIONS)];
    int count = 0;
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (FUNCTIONS[i].unary && is_wanted(&FUNCTIONS[i]))
            choices[count++] = (Choice){i, 0};
    return cr_make_param_array(Choice, choices, count);
}

/* There are billions of these, so one that is correctly rounded is let through at once. */
static void judge_f32(Trial *trial, float x, float found, double exact)
{
    Scalar rounded = {.f = (float)exact}, wide = {.f = found};
    if (rounded.u != wide.u && !(isnan(found) && isnan(exact)))
        judge(trial, x, 0, found, exact);
}

ParameterizedTest(Choice *choice, maths, across_all_of_f32)
{
    Trial trial = trial_open(*choice);
    trial_vectorize(&trial);
    const Function *function = trial.function;
    uint32_t stride = is_sweep() ? 1 : 4099;
    Batch batch = {.count = BATCH};
    float x[BATCH], out[BATCH];
    for (uint32_t bits = 0; bits <= INT32_MAX;) {
        for (int i = 0; i < BATCH; i += 2, bits += stride) {
            memcpy(&x[i], &bits, sizeof bits);
            x[i + 1] = -x[i];
        }
        memcpy(batch.x, x, sizeof x);
        batch_run(&trial, &batch, true);
        memcpy(out, batch.out, sizeof out);
        for (int i = 0; i < BATCH; i += 2) {
            double exact = function->quick(x[i]);
            judge_f32(&trial, x[i], out[i], exact);
            judge_f32(&trial, x[i + 1], out[i + 1],
                      function->parity ? function->parity * exact : function->quick(x[i + 1]));
        }
    }
    trial_close(&trial);
}
