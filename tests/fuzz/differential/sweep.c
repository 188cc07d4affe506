/* Every operation, conversion and reduction on special values, as a target's own code, against the
 * reference. Operands are data, uniform, or constants on either side, since a code generator picks
 * other instructions for those. */
#include "fuzz/differential/fuzz.h"
#include "tools/check/compare.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { SPECIALS = 40, ROWS = SPECIALS * SPECIALS, OUTPUTS = 96 /* of one kernel */ };

/* Each is used with both signs. */
/* clang-format off */
static const double special_floats[SPECIALS / 2] = {
    0, 1, 0.5, 2.5, 127.5, 255.5, 32768, 65504, 65520, 0x1p31, 0x1p32, 0x1p63, 0x1p-24, 0x1p-133,
    0x1p-1074, 0x1.0100000001p0, FLT_MAX, DBL_MAX, INFINITY, NAN};
static const uint64_t special_integers[SPECIALS / 2] = {
    0, 1, 2, 7, 8, 16, 31, 32, 63, 64, 127, 128, 255, 32767, 32768, 0x7fffffff, 0x80000000,
    0x4000004000000001, 0x7fffffffffffffff, 0x8000000000000000};
/* clang-format on */

enum { FLOATS = 1, INTEGERS = 2, BOOLS = 4, NUMBERS = FLOATS | INTEGERS };

/* A, B and C are operands, T is their type, and U is each type in turn. */
static const struct {
    unsigned takes;
    const char *text;
} forms[] = {
    {NUMBERS, "A + B"},
    {NUMBERS, "A - B"},
    {NUMBERS, "A * B"},
    {NUMBERS, "A * B + C"},
    {NUMBERS, "C - A * B"},
    {NUMBERS, "min(A, B)"},
    {NUMBERS, "max(A, B)"},
    {NUMBERS, "clamp(C, A, B)"},
    {NUMBERS, "max(min(A, B), 0)"},
    {NUMBERS, "T(A < B)"},
    {NUMBERS, "T(A >= B)"},
    {NUMBERS, "T(A != B)"},
    {NUMBERS, "if A < B then A else B"},
    {NUMBERS, "if A < B then B else A"},
    {NUMBERS, "if A <= B then A else B"},
    {NUMBERS, "if not A >= B then B else A"},
    {NUMBERS, "if A == B then A else B"},
    {NUMBERS, "if A < 0 then B else A"},
    {NUMBERS, "if A < 0 then -A else A"},
    {NUMBERS, "if A <= 0 then 0 - A else A"},
    {NUMBERS, "-A"},
    {NUMBERS, "abs(A)"},
    {NUMBERS, "sum([A, B][k] for k in 0..2)"},
    {NUMBERS, "prod([A, B][k] for k in 0..2)"},
    {NUMBERS, "min([A, B][k] for k in 0..2)"},
    {NUMBERS, "max([A, B][k] for k in 0..2)"},
    {NUMBERS, "min(A for k in 0..1)"},
    {NUMBERS, "max(A for k in 0..1)"},
    {NUMBERS, "T(argmin([A, B][k] for k in 0..2))"},
    {NUMBERS, "T(argmax([A, B][k] for k in 0..2))"},
    {FLOATS, "A / B"},
    {FLOATS, "fma(A, B, C)"},
    {FLOATS, "fma(C, A, B)"},
    {FLOATS, "-(A - B)"},
    {FLOATS, "pow(A, B)"},
    {FLOATS, "atan2(A, B)"},
    {FLOATS, "sqrt(A)"},
    {FLOATS, "1 / sqrt(A)"},
    {FLOATS, "floor(A)"},
    {FLOATS, "ceil(A)"},
    {FLOATS, "round(A)"},
    {FLOATS, "trunc(A)"},
    {FLOATS, "T(isnan(A))"},
    {FLOATS, "exp(A)"},
    {FLOATS, "exp2(A)"},
    {FLOATS, "log(A)"},
    {FLOATS, "log2(A)"},
    {FLOATS, "sin(A)"},
    {FLOATS, "cos(A)"},
    {FLOATS, "tanh(A)"},
    {FLOATS, "erf(A)"},
    {INTEGERS, "A // B"},
    {INTEGERS, "A % B"},
    {INTEGERS, "A << B"},
    {INTEGERS, "A >> B"},
    {INTEGERS, "~A"},
    {INTEGERS, "popcount(A)"},
    {INTEGERS, "saturate(U, A)"},
    {INTEGERS, "saturate(T, i64(A) + i64(B))"},
    {INTEGERS, "saturate(T, i64(A) - i64(B))"},
    {INTEGERS, "T((i64(A) + i64(B) + 1) >> 1)"},
    {INTEGERS | BOOLS, "A & B"},
    {INTEGERS | BOOLS, "A | B"},
    {INTEGERS | BOOLS, "A ^ B"},
    {BOOLS, "A == B"},
    {BOOLS, "not A"},
    {BOOLS, "any([A, B][k] for k in 0..2)"},
    {BOOLS, "all([A, B][k] for k in 0..2)"},
    {NUMBERS | BOOLS, "U(A)"},
    {NUMBERS, "T(U(A))"},
    {NUMBERS, "bitcast(U, if A == A then A else 1)"},
};

typedef struct {
    const char *text;
    ScalarType type;
} Formula;

typedef VEC(Formula) Formulas;

static unsigned kind_of(ScalarType type)
{
    return type == TYPE_BOOL ? BOOLS : scalar_type_is_float(type) ? FLOATS : INTEGERS;
}

static Scalar special(ScalarType type, int which)
{
    if (type == TYPE_BOOL)
        return (Scalar){.i = which % 2};
    if (scalar_type_is_float(type))
        return scalar_from_double(type, special_floats[which / 2] * (which % 2 ? -1 : 1));
    uint64_t size = special_integers[which / 2];
    return scalar_from_int(type, (int64_t)(which % 2 ? -size : size));
}

/* The most telling come first. */
static const char *constant(Arena *arena, ScalarType type, int which)
{
    static const char *const floats[] = {"0.0",  "-0.0", "1", "-1",  "inf",
                                         "-inf", "nan",  "3", "6e-8"};
    const char *text;
    if (scalar_type_is_float(type)) {
        text = which < COUNT_OF(floats) ? floats[which] : NULL;
    } else if (type == TYPE_BOOL) {
        text = which < 2 ? which ? "true" : "false" : NULL;
    } else {
        int bits = 8 * scalar_type_bytes(type);
        int64_t values[] = {
            scalar_lowest(type).i, scalar_highest(type).i, 1, -1, 0, 7, bits - 1, bits};
        text = which < COUNT_OF(values)
                   ? scalar_format(arena, type, scalar_from_int(type, values[which]))
                   : NULL;
    }
    return text ? arena_format(arena, "%s(%s)", scalar_type_name(type), text) : NULL;
}

static const char *fill(Arena *arena, const char *form, const char *a, const char *b,
                        ScalarType type, ScalarType other)
{
    static const char letters[] = "ABCTU";
    const char *words[] = {a, b, "c[i]", scalar_type_name(type), scalar_type_name(other)};
    Text text = {.arena = arena};
    for (; *form; form++)
        if (strchr(letters, *form))
            text_add(&text, words[strchr(letters, *form) - letters]);
        else
            text_append(&text, form, 1);
    return text_string(&text);
}

static void add_formulas(Arena *arena, Formulas *formulas, const char *form, ScalarType type,
                         int constants)
{
    for (ScalarType other = 0; other < SCALAR_TYPE_COUNT; other++) {
        bool suits = !strstr(form, "saturate(U") || scalar_type_is_integer(other);
        if (strstr(form, "bitcast"))
            suits = other != TYPE_BOOL && scalar_type_bytes(other) == scalar_type_bytes(type);
        if (strchr(form, 'U') ? !suits : other != type)
            continue;
        Formula formula = {fill(arena, form, "a[i]", "b[i]", type, other),
                           *form == 'T' ? type : other};
        VEC_PUSH(arena, *formulas, formula);
    }
    for (int i = 0; strchr(form, 'B') && i < constants && constant(arena, type, i); i++) {
        const char *fixed = constant(arena, type, i);
        VEC_PUSH(arena, *formulas, (Formula){fill(arena, form, "a[i]", fixed, type, type), type});
        VEC_PUSH(arena, *formulas, (Formula){fill(arena, form, fixed, "b[i]", type, type), type});
        /* Data that is the same in every lane: the specials from either end, in turn. */
        const char *uniform =
            arena_format(arena, "a[%d]", i % 2 ? SPECIALS - 1 - i / 2 : i / 2 * 3);
        VEC_PUSH(arena, *formulas, (Formula){fill(arena, form, "a[i]", uniform, type, type), type});
    }
}

/* One statement defines all the outputs, so that they share a loop. Each starts at another
 * row of the data, since a comparison that is shared is compiled differently. */
static const char *algorithm_of(Arena *arena, ScalarType type, Formulas formulas)
{
    Text text = {.arena = arena};
    for (const char *name = "abc"; *name; name++)
        text_format(&text, "input %c: %s[%d]\n", *name, scalar_type_name(type), ROWS + OUTPUTS);
    EACH (formula, formulas)
        text_format(&text, "output o%d: %s[%d]\n", formula_at, scalar_type_name(formula.type),
                    ROWS);
    for (int i = 0; i < formulas.count; i++)
        text_format(&text, "%so%d[row]", i ? ", " : "", i);
    EACH (formula, formulas)
        text_format(&text, "%s{ let i = row + %d; %s }", formula_at ? ",\n" : " = (", formula_at,
                    formula.text);
    text_add(&text, ")\n");
    return text_string(&text);
}

/* Every pair of special values is in a and b. Their negative NaN is a signalling one. */
static Call *call_on_specials(const Compiler *compiler, const Bounds *bounds)
{
    Call *call = call_create(compiler->arena, bounds);
    if (!call_resolve(call, compiler->diagnostics) ||
        !call_allocate(call, 0, GUARD_END, compiler->diagnostics))
        bug_out_of_memory();
    EACH (binding, call->bindings)
        for (int row = 0; binding_is(binding, ARRAY_INPUT) && row < binding->buffer.count; row++) {
            int picks[] = {row, row / SPECIALS, row * 7 + row / SPECIALS * 3};
            int which = picks[*binding->name - 'a'] % SPECIALS;
            bool signals = scalar_type_is_float(binding->type) && which == SPECIALS - 1;
            buffer_set(&binding->buffer, row, special(binding->type, signals ? which - 2 : which));
            binding->buffer.data[(size_t)row * scalar_type_bytes(binding->type)] |= (char)signals;
        }
    return call;
}

/* NULL, or else why it failed. */
static const char *run_code(Compiler *compiler, Variant *variant, Call *call)
{
    Runner runner;
    if (target_runs_here(compiler->target) || !emulator_suits(compiler->target))
        return runner_prepare(compiler, variant, 1, &runner) ? runner_call(&runner, call)
                                                             : compiler_take_errors(compiler);
    const Code *object = variant_code(compiler, variant, CODE_OBJECT);
    const char **failures =
        object ? emulator_run(object, (Calls){&call, 1, 1}, compiler->diagnostics) : NULL;
    return failures ? *failures : compiler_take_errors(compiler);
}

static int count_differences(const Call *call, const Call *expected, Formulas formulas, int lanes)
{
    int count = 0;
    for (int i = 0; i < formulas.count; i++) {
        const Buffer *got = &call->bindings.items[3 + i]->buffer;
        const Buffer *right = &expected->bindings.items[3 + i]->buffer;
        Comparison comparison = buffer_compare(got, right, (Tolerance){.exact = true});
        if (!comparison.wrong)
            continue;
        const Buffer *shown[] = {got, right, &call->bindings.items[0]->buffer,
                                 &call->bindings.items[1]->buffer};
        const char *values[COUNT_OF(shown)];
        for (int j = 0; j < COUNT_OF(shown); j++)
            values[j] =
                scalar_format(call->arena, shown[j]->type,
                              buffer_get(shown[j], comparison.first_wrong + (j < 2 ? 0 : i)));
        printf("FAULT: %s is %s, not %s, at a = %s and b = %s, in %d lanes of %s\n",
               formulas.items[i].text, values[0], values[1], values[2], values[3], lanes,
               scalar_type_name(shown[2]->type));
        count++;
    }
    return count;
}

/* Returns how many faults it found. */
static int sweep_kernel(const char *target, ScalarType type, Formulas formulas)
{
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    Compiler *compiler =
        compiler_create(arena, target_find(arena, target, &diagnostics), &diagnostics);
    const Bounds *bounds = compiler_read(
        compiler, source_named(arena, "sweep.alg", algorithm_of(arena, type, formulas)));
    if (!bounds)
        BUG("the sweep's algorithm was refused: %s", compiler_take_errors(compiler));
    Call *expected = call_on_specials(compiler, bounds);
    int faults = runner_call(&(Runner){.bounds = bounds}, expected) != NULL;
    int widths[] = {1, compiler->target->vector_bytes / 4};
    for (int i = 0; i < COUNT_OF(widths); i++) {
        const char *script = compiler->target->gpu
                                 ? arena_format(arena, "%%b = tile o0 [row = %d]\nparallel %%b\n%s",
                                                16 * widths[i], "vectorize o0 threads [row = 16]")
                             : i ? arena_format(arena, "vectorize o0 [row = %d]", widths[i])
                                 : "";
        Variant *variant =
            compiler_schedule(compiler, bounds, source_named(arena, "sweep.sched", script));
        Call *call = call_on_specials(compiler, bounds);
        const char *failure =
            variant ? run_code(compiler, variant, call) : compiler_take_errors(compiler);
        if (failure)
            printf("FAULT: %s\n", failure);
        faults += failure ? 1 : count_differences(call, expected, formulas, widths[i]);
        call_release(call);
    }
    call_release(expected);
    compiler_release(compiler);
    arena_destroy(arena);
    return faults;
}

bool sweep_run(const char *target, const char *types, int constants)
{
    Arena *arena = arena_create();
    int faults = 0, tried = 0;
    for (ScalarType type = 0; type < SCALAR_TYPE_COUNT; type++) {
        if (strcmp(types, "all") != 0 && strcmp(types, scalar_type_name(type)) != 0)
            continue;
        Formulas formulas = {0};
        for (int i = 0; i < COUNT_OF(forms); i++)
            if (forms[i].takes & kind_of(type))
                add_formulas(arena, &formulas, forms[i].text, type, constants);
        for (int first = 0; first < formulas.count; first += OUTPUTS) {
            int count = (int)int_min(OUTPUTS, formulas.count - first);
            faults += sweep_kernel(target, type, (Formulas){formulas.items + first, count, count});
        }
        tried += formulas.count;
    }
    printf("%d formulas, %d faults\n", tried, faults);
    arena_destroy(arena);
    return tried && !faults;
}
