/* Expressions are compared as text. A constant shows its type unless that is index or bool. */
#include "program/maths.h"
#include "program/query.h"
#include "support/suite.h"
#include "syntax/parse.h"

SHELL_SUITE(algorithm_read);

static const char *head(const Expr *expr)
{
    static const char *const kinds[] = {[EXPR_PICK] = "pick",
                                        [EXPR_IF] = "if",
                                        [EXPR_SEQUENCE] = "after",
                                        [EXPR_PRODUCT] = "product"};
    if (expr->kind == EXPR_READ)
        return expr->array->name;
    if (expr->kind == EXPR_CALL)
        return expr->function->name;
    if (expr->kind == EXPR_REDUCE)
        return combine_name(expr->reduction->combine);
    if (expr_is_operation(expr, OPERATION_CONVERT))
        return scalar_type_name(expr->type);
    return expr->kind == EXPR_OPERATION ? operation_info(expr->operation)->name : kinds[expr->kind];
}

static const char *shown(const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return expr->variable->name;
    Text out = {.arena = shell.arena};
    if (expr->kind == EXPR_CONSTANT) {
        if (scalar_type_is_float(expr->type))
            text_format(&out, "%.9g", expr->constant.f);
        else
            text_add(&out, scalar_format(shell.arena, expr->type, expr->constant));
        if (expr->type != TYPE_INDEX && expr->type != TYPE_BOOL)
            text_format(&out, ":%s", scalar_type_name(expr->type));
        return text_string(&out);
    }
    text_format(&out, "%s(", head(expr));
    for (int i = 0; i < expr->count; i++)
        text_format(&out, "%s%s", i ? ", " : "", shown(expr->operands[i]));
    text_add(&out, ")");
    return text_string(&out);
}

static const Source *source_of(const char *text)
{
    return source_from_text(shell.arena, shell_path(&shell, "my.kernel.alg"), text, strlen(text));
}

static const Algorithm *read_with(const char *text, Defines *defines)
{
    Diagnostics diagnostics = {.arena = shell.arena};
    const Algorithm *algorithm =
        algorithm_read(shell.arena, source_of(text), defines, &diagnostics);
    Text errors = {.arena = shell.arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_assert(algorithm, "%s", text_string(&errors));
    return algorithm;
}

static const char *const PRELUDE =
    "input A: f32[N]; input B: u8[N]; output done: bool[]; done[] = true\n"
    "param a: f32; param b: f32; param c: f32; param h: f16; param d: f64\n"
    "param u: u8; param n: i32; param t: bool; const taps = [1, 4]\n"
    "fn id(x) = x; fn times(x, y) = x * y; fn first(x, y) = x\n";

static const Definition *last_definition(const char *statements)
{
    const Algorithm *algorithm =
        read_with(arena_format(shell.arena, "%s%s", PRELUDE, statements), NULL);
    return VEC_LAST(VEC_LAST(algorithm->groups)->definitions);
}

static const Expr *value_of(const char *expression)
{
    return last_definition(arena_format(shell.arena, "f[i] = %s", expression))->values[0];
}

#define EXPECT_VALUES(...)                                                      \
    do {                                                                        \
        static const char *const cases[][2] = {__VA_ARGS__};                    \
        for (int i = 0; i < COUNT_OF(cases); i++) {                             \
            const char *text = shown(value_of(cases[i][0]));                    \
            cr_expect_str_eq(text, cases[i][1], "%s is %s", cases[i][0], text); \
        }                                                                       \
    } while (0)

Test(algorithm_read, constants_fold_exactly_or_in_f64)
{
    EXPECT_VALUES({"(1 << 100) + 7 - (1 << 100)", "7:i32"},
                  {"u64((1 << 64) - 1)", "18446744073709551615:u64"},
                  {"i64(-0x8000000000000000)", "-9223372036854775808:i64"},
                  {"-7 // 2 * 10 + -7 % 2", "-39:i32"}, {"7 % -2 + 7 // 0 + 7 % 0", "-1:i32"},
                  {"(-5 >> -1) + (5 << -1) + (5 >> 500)", "-1:i32"},
                  {"f64(1 / 3)", "0.333333333:f64"}, {"1 / 3", "0.333333343:f32"},
                  {"f64(0.1)", "0.1:f64"}, {"i32(2.5) + i32(-2.9)", "0:i32"},
                  {"u8(300.0)", "255:u8"}, {"max(1, 2.5, 2)", "2.5:f32"},
                  {"f64(sqrt(2) + exp(1))", "4.13249539:f64"}, {"pow(2, 10)", "1024:f32"},
                  {"saturate(i8, 1 << 40)", "127:i8"}, {"bitcast(f32, 0xbf800000)", "-1:f32"},
                  {"i8(popcount(-1)) + popcount(7)", "11:i8"}, {"(1 << 70) + 1 > 1 << 70", "true"},
                  {"bool(0.5) and not isnan(inf) and isnan(nan)", "true"},
                  {"f32((1 << 60) + (1 << 36) + 1)", "1.15292164e+18:f32"});
}

Test(algorithm_read, maths_functions_stay_calls_and_small_powers_multiply)
{
    EXPECT_VALUES({"exp(a)", "exp(a)"}, {"hypot(h, 2)", "f16(hypot(f32(h), 2:f32))"},
                  {"pow(a, 2) + b", "add(mul(a, a), b)"}, {"pow(d, 3.0)", "mul(mul(d, d), d)"},
                  {"pow(a, 4)", "mul(mul(a, a), mul(a, a))"},
                  {"pow(a, -2)", "div(1:f32, mul(a, a))"}, {"pow(A[i], 0)", "after(A(i), 1:f32)"},
                  {"pow(a, 5)", "pow(a, 5:f32)"}, {"pow(a, f32(2))", "pow(a, 2:f32)"},
                  {"log10(1000) + log10(f32(100))", "5:f32"});
}

Test(algorithm_read, exact_functions_give_exact_values)
{
    EXPECT_VALUES(
        {"sign(-7) * 10 + sign(0)", "-10:i32"}, {"sign(u8(200))", "1:u8"}, {"sign(-0.0)", "-0:f32"},
        {"sign(f16(-0.25))", "-1:f16"}, {"isnan(sign(nan))", "true"},
        {"copysign(2, -0.0)", "-2:f32"}, {"copysign(bf16(-3), 1)", "3:bf16"},
        {"isinf(-inf) and not isinf(nan) and not isinf(1e300)", "true"}, {"clz(1)", "31:i32"},
        {"u8(clz(1))", "7:u8"}, {"clz(i16(-1))", "0:i16"}, {"clz(u64(0))", "64:u64"},
        {"ctz(40)", "3:i32"}, {"ctz(i8(0))", "8:i8"}, {"ctz(i16(-32768))", "15:i16"});
}

Test(algorithm_read, a_users_names_hide_the_built_ins)
{
    const Definition *own = last_definition("fn sign(x) = x + 1; tan[i] = a; let hypot = b\n"
                                            "f[i] = sign(tan[i]) * hypot");
    cr_expect_str_eq(shown(own->values[0]), "mul(add(tan(i), 1:f32), b)");
}

Test(algorithm_read, subtracting_adds_the_negative)
{
    const Definition *fused = last_definition("f[i] = a; f[i] -= b * A[k] for k in 0..N");
    cr_expect(fused->combine == COMBINE_SUM && fused->is_float_sum);
    cr_expect_str_eq(shown(fused->values[0]), "product(neg(b), A(k))");
    cr_expect_str_eq(shown(last_definition("f[i] = u; f[i] -= 1")->values[0]), "255:u8");
}

Test(algorithm_read, statements_are_chosen_by_consts)
{
    const Definition *chosen = last_definition(
        "const width@0 = 3; for l in 1..3 { const width@l = 2 * width@(l - 1) }\n"
        "if width@2 < 12 { f[i] = unknown } else if width@2 == 12 { g[i] = width@1 }\n"
        "else { f[i] = 2 }\nif false { g[i] += 1 }");
    cr_expect_str_eq(chosen->group->arrays.items[0]->name, "g");
    cr_expect_str_eq(shown(chosen->values[0]), "6:i32");
}

Test(algorithm_read, a_type_is_pushed_down_to_untyped_leaves)
{
    EXPECT_VALUES({"taps[i]", "pick(i, 1:i32, 4:i32)"},
                  {"taps[i] / 16", "div(pick(i, 1:f32, 4:f32), 16:f32)"},
                  {"d * (taps[i] / 16)", "mul(d, div(pick(i, 1:f64, 4:f64), 16:f64))"},
                  {"u + (if t then 1 else 2)", "add(u, if(t, 1:u8, 2:u8))"},
                  {"h * id({ let w = if t then 1 else 2; w })", "mul(h, if(t, 1:f16, 2:f16))"},
                  {"u + sum(1 for k in 0..=i)", "add(u, sum(1:u8, true, 0, add(i, 1)))"},
                  {"A[taps[i]]", "A(pick(i, 1, 4))"},
                  {"taps[i] > 0.5", "lt(0.5:f32, pick(i, 1:f32, 4:f32))"},
                  {"f64(taps[i] // 2)", "f64(floordiv(pick(i, 1:i32, 4:i32), 2:i32))"},
                  {"i16(taps[i] / 2)", "i16(div(pick(i, 1:f32, 4:f32), 2:f32))"},
                  {"[1, 0.5][0]", "1:f32"}, {"[u, 1][1]", "1:u8"});
}

Test(algorithm_read, integers_become_index_and_shifts_keep_their_left_type)
{
    EXPECT_VALUES({"u + 1 + i", "add(index(add(u, 1:u8)), i)"},
                  {"A[u + 1]", "A(index(add(u, 1:u8)))"}, {"n < N", "lt(index(n), N)"},
                  {"u << n", "shl(u, n)"}, {"u >> 300", "shr(u, 64:u8)"},
                  {"1 << u", "shl(1:u8, u)"}, {"(1 << u) - 1", "sub(shl(1:u8, u), 1:u8)"},
                  {"n & 1 << u", "and(n, shl(1:i32, u))"}, {"f32(1 << u)", "f32(shl(1:u8, u))"});
}

Test(algorithm_read, a_product_is_fused_only_when_it_is_directly_an_operand)
{
    EXPECT_VALUES(
        {"a * b + c", "fma(a, b, c)"}, {"c + (a * b)", "fma(a, b, c)"},
        {"a * b - c", "fma(a, b, neg(c))"}, {"c - a * b", "fma(neg(a), b, c)"},
        {"a * a + b * c", "fma(b, c, mul(a, a))"}, {"c + { let e = a; e * b }", "fma(a, b, c)"},
        {"c + taps[i] * 0.5", "fma(pick(i, 1:f32, 4:f32), 0.5:f32, c)"},
        {"c + f32(2) * f32(3)", "fma(2:f32, 3:f32, c)"}, {"c + 2 * 3", "add(c, 6:f32)"},
        {"{ let p = a * b; p + c }", "add(mul(a, b), c)"},
        {"{ let (p, q) = (a * b, c); p + q }", "add(mul(a, b), c)"},
        {"-(a * b) + c", "add(neg(mul(a, b)), c)"}, {"f32(a * b) + c", "add(mul(a, b), c)"},
        {"(if true then a * b else a) + c", "add(mul(a, b), c)"},
        {"[a * b][0] + c", "add(mul(a, b), c)"}, {"id(a * b) + c", "add(mul(a, b), c)"},
        {"times(a, b) + c", "add(mul(a, b), c)"}, {"h * h + h", "add(mul(h, h), h)"},
        {"n * n + n", "add(mul(n, n), n)"}, {"sum(a * b for k in 0..2)", "product(a, b)"},
        {"sum(h * h for k in 0..2)", "f32(mul(h, h))"}, {"max(a * b for k in 0..2)", "mul(a, b)"},
        {"-sum(a * b for k in 0..2)", "neg(sum(product(a, b), true, 0, 2))"});
    const Definition *update = last_definition("p[i], q[i] = (a, b); p[i], q[i] += (a * b, c)");
    cr_expect_str_eq(shown(update->values[0]), "product(a, b)");
    cr_expect_str_eq(shown(update->values[1]), "c");
}

Test(algorithm_read, what_counts_as_read)
{
    EXPECT_VALUES(
        {"t and n > 0", "and(t, lt(0:i32, n))"},
        {"t and A[i] > 0", "if(t, lt(0:f32, A(i)), false)"},
        {"t or taps[i] > 0", "if(t, true, lt(0:i32, pick(i, 1:i32, 4:i32)))"},
        {"0 <= B[i] < u", "and(le(0:u8, B(i)), lt(B(i), u))"},
        {"0 <= u < B[i]", "if(le(0:u8, u), lt(u, B(i)), false)"},
        {"{ let v = A[i]; if t then v else 0 }", "after(A(i), if(t, A(i), 0:f32))"},
        {"{ let v = A[i]; v + v }", "add(A(i), A(i))"}, {"first(a, A[i])", "after(A(i), a)"},
        {"u + first(1, A[i])", "add(u, after(A(i), 1:u8))"}, {"[a, A[i]][0]", "after(A(i), a)"},
        {"sum({ let v = A[k]; a * b } for k in 0..N)", "product(after(A(k), a), b)"},
        {"if false then taps[9] else 2", "2:i32"});
}

Test(algorithm_read, built_ins_and_nested_lists)
{
    EXPECT_VALUES({"clamp(a, 0, b)", "min(max(a, 0:f32), b)"}, {"isnan(a)", "ne(a, a)"},
                  {"bool(u)", "ne(u, 0:u8)"}, {"a >= b", "le(b, a)"},
                  {"[[1, 2], [3, 4]][i, n]",
                   "pick(i, pick(index(n), 1:i32, 2:i32), pick(index(n), 3:i32, 4:i32))"},
                  {"[[1, 2], [3, 4]][i, 1]", "pick(i, 2:i32, 4:i32)"},
                  {"[[1], [3, 4]][1][i]", "pick(i, 3:i32, 4:i32)"});
    const Expr *half = value_of("exp(h)");
    cr_expect(expr_is_operation(half, OPERATION_CONVERT) && half->type == TYPE_F16);
    cr_expect_str_eq(shown(half->operands[0]), shown(value_of("exp(f32(h))")));
}

Test(algorithm_read, names_hide_as_specified)
{
    EXPECT_VALUES({"{ let a = b; let a = a + c; a }", "add(b, c)"}, {"sum(A for A in 0..2)", "A"});
    cr_expect_str_eq(
        shown(last_definition("sum[i] = a; f[i] = sum(sum[k] for k in 0..2)")->values[0]),
        "sum(k)");
    cr_expect_str_eq(
        shown(last_definition("fn g(x) = x + a; f[i] = { let a = b; g(a) }")->values[0]),
        "add(b, a)");
    cr_expect_str_eq(shown(last_definition("fn at(g, x) = g[x]; f[i] = at(A, i)")->values[0]),
                     "A(i)");
    cr_expect_str_eq(shown(last_definition("fn abs(x) = -abs(x); f[i] = abs(a)")->values[0]),
                     "neg(abs(a))");
}

Test(algorithm_read, reductions_fold_outside_definitions)
{
    cr_expect_str_eq(
        shown(last_definition("const T = sum(taps[k] for k in 0..2); f[i] = u + T")->values[0]),
        "add(u, 5:u8)");
    cr_expect_str_eq(
        shown(last_definition("let s = sum(a * f32(k) for k in 1..4 where k != 2); f[i] = s")
                  ->values[0]),
        "fma(a, 3:f32, fma(a, 1:f32, 0:f32))");
    cr_expect_str_eq(
        shown(last_definition("const T = max(-taps[k] for k in 0..2); f[i] = T")->values[0]),
        "-1:i32");
}

Test(algorithm_read, a_whole_reduction_gives_its_definition_steps)
{
    const Definition *search =
        last_definition("f[i] = argmax(A[k] for k in reverse(i..=n) where t)");
    cr_assert_eq(search->steps.count, 1);
    cr_expect(search->combine == COMBINE_ARGMAX && search->steps.items[0].variable->reverse);
    cr_expect_eq(search->group->arrays.items[0]->type, TYPE_INDEX);
    cr_expect_str_eq(shown(search->steps.items[0].end), "add(index(n), 1)");
    cr_expect_str_eq(shown(search->filter), "t");
    cr_expect_str_eq(shown(search->values[0]), "A(k)");
    cr_expect_eq(value_of("-argmax(A[k] for k in 0..N)")->type, TYPE_INDEX);
}

Test(algorithm_read, an_updates_unbound_names_are_pure)
{
    const Definition *update =
        last_definition("f[v, w, x, y, z] = 0; f[i, i, n, k, A] min= 1 for k in 0..i where t");
    cr_assert_eq(update->pure.count, 2);
    cr_expect_str_eq(update->pure.items[1]->name, "A");
    cr_expect_eq(update->subscripts[0], update->subscripts[1]);
    cr_expect_str_eq(shown(update->subscripts[2]), "index(n)");
    cr_expect(update->number == 1 && update->combine == COMBINE_MIN && update->steps.count == 1);
}

Test(algorithm_read, the_kernels_interface)
{
    const Algorithm *algorithm = read_with("output o: f32[M, 2 * M] pad -inf\n"
                                           "param p: u8 = 3; input a: f32[N, M] pad wrap\n"
                                           "require N > 0; require 1 < 2\n"
                                           "o[i, j], extra[i, j] = (0, 0); early[] = a[0, 0]\n"
                                           "o[i, j], extra[i, j] += (early[], 1)",
                                           NULL);
    Text names = {.arena = shell.arena};
    EACH (argument, algorithm->arguments)
        text_format(&names, "%s ", argument.array ? argument.array->name : argument.variable->name);
    cr_expect_str_eq(text_string(&names), "o p a M N ");
    cr_expect_str_eq(algorithm->name, "my.kernel");
    cr_expect_str_eq(shown(algorithm->arguments.items[1].variable->default_value), "3:u8");
    cr_expect_str_eq(shown(algorithm->arrays.items[0]->pad_value), "-inf:f32");
    cr_expect_eq(algorithm->arrays.items[1]->pad, PAD_WRAP);
    cr_expect_eq(algorithm->requirements.count, 1);
    cr_assert_eq(algorithm->groups.count, 2);
    cr_expect_str_eq(algorithm->groups.items[0]->arrays.items[0]->name, "early");
    cr_expect_str_eq(shown(algorithm->groups.items[1]->arrays.items[1]->shape[1]), "mul(2, M)");
}

Test(algorithm_read, families_imports_and_defines)
{
    shell_expect(&shell, "mkdir lib");
    shell_write(&shell, "lib/a.alg", "import \"b.alg\"\nfn scaled(x) = x * GAIN[1]");
    shell_write(&shell, "lib/b.alg", "import \"a.alg\"\nconst GAIN = [1, 2]");
    Define items[] = {{"GAIN", "[0, -3]", false},
                      {"LEVELS", "2", false},
                      {"SHIFTER_F32", "1", false},
                      {"o", "1", false}};
    const Algorithm *algorithm =
        read_with("import \"lib/a.alg\"; import \"lib/../lib/b.alg\"\n"
                  "const LEVELS = 9; output o: f32[]; g@LEVELS[] = exp(f32(0))\n"
                  "for l in reverse(0..LEVELS) { g@l[] = scaled(g@(l + 1)[]) }\n"
                  "o[] = g@0[]",
                  &(Defines){items, 4, 4});
    cr_assert_eq(algorithm->groups.count, 4);
    cr_expect_str_eq(shown(algorithm->groups.items[0]->definitions.items[0]->values[0]), "1:f32");
    cr_expect_str_eq(shown(algorithm->groups.items[2]->definitions.items[0]->values[0]),
                     "mul(g@1(), -3:f32)");
    cr_expect(items[0].used && items[1].used && !items[2].used && !items[3].used);
}

Test(algorithm_read, nested_fns_and_lets_share_their_parts)
{
    Text text = {.arena = shell.arena};
    text_add(&text, "input a: f32[N]; output o: f32[N]; fn f0(x) = x; fn g0(x) = [1, 2][x]\n");
    for (int i = 0; i < 100; i++)
        text_format(&text,
                    "fn f%d(x) = f%d(x) + f%d(x); fn g%d(x) = { let v = g%d(x); v * v - v }\n",
                    i + 1, i, i, i + 1, i);
    text_add(&text, "o[i] = f100(a[i]) + g100(i)");
    cr_expect_lt(read_with(text_string(&text), NULL)->pool->expr_count, 2000);
}

static Lookup look_up(void *context, const char *name, Span span, Answer *answer)
{
    (void)span;
    *answer = (Answer){.kind = ANSWER_INTEGER, .integer = *(int *)context};
    return !strcmp(name, "target.lanes") || !strcmp(name, "x") ? LOOKUP_FOUND : LOOKUP_MISSING;
}

static const Syntax *syntax_of(const char *text)
{
    return parse_expression(shell.arena, source_of(text), &(Diagnostics){.arena = shell.arena});
}

Test(algorithm_read, a_schedules_queries)
{
    int lanes = 8;
    Diagnostics diagnostics = {.arena = shell.arena};
    Query query = {.arena = shell.arena,
                   .algorithm = read_with(PRELUDE, NULL),
                   .diagnostics = &diagnostics,
                   .lookup = look_up,
                   .context = &lanes};
    Answer answer;
    cr_assert(query_evaluate(&query, syntax_of("times(target.lanes, taps[1]) + { let x = 1; x }"),
                             &answer));
    cr_expect(answer.kind == ANSWER_INTEGER && answer.integer == 33);
    cr_assert(query_evaluate(&query, syntax_of("N < x"), &answer));
    cr_expect_str_eq(shown(answer.expr), "lt(N, 8)");
    cr_assert(query_range(&query, syntax_of("reverse(1..=x)"), &answer));
    cr_expect(answer.items.count == 8 && answer.items.items[0].integer == 8);
    cr_expect_str_eq(query_name(&query, syntax_of("g@(x - 1)")), "g@7");
    cr_expect_eq(algorithm_name_kind(query.algorithm, "taps"), NAME_CONST);
    cr_expect_eq(diagnostics.list.count, 0);
    cr_expect_not(query_range(&query, syntax_of("reverse(0..N)"), &answer));
    cr_expect_not(query_evaluate(&query, syntax_of("A[0]"), &answer));
    cr_expect_eq(diagnostics.list.count, 2);
}
