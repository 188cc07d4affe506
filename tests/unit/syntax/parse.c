/* Trees are compared as text, with every node in parentheses. */
#include "syntax/parse.h"

#include <criterion/criterion.h>
#include <string.h>

static Arena *arena;

static void setup(void)
{
    arena = arena_create();
}

static void teardown(void)
{
    arena_destroy(arena);
}

TestSuite(syntax_parse, .init = setup, .fini = teardown);

static void show(Text *out, const Syntax *syntax)
{
    static const char *const heads[] = {
        [SYNTAX_MEMBER] = "@",    [SYNTAX_FIELD] = ".",   [SYNTAX_DEFINITION] = ":",
        [SYNTAX_CHAIN] = "chain", [SYNTAX_IF] = "if",     [SYNTAX_INDEX] = "[]",
        [SYNTAX_LIST] = "list",   [SYNTAX_SETTING] = "=", [SYNTAX_TUPLE] = "tuple",
        [SYNTAX_BLOCK] = "block", [SYNTAX_LET] = "let",   [SYNTAX_STEPS] = "for",
        [SYNTAX_PARAMETER] = "",
    };
    if (!syntax->parts.count && syntax->text) {
        text_add(out, syntax->text);
        return;
    }
    text_format(out, "(%s%s%s", syntax->text ? syntax->text : "",
                heads[syntax->kind] ? heads[syntax->kind] : "", operator_text(syntax->op));
    EACH (part, syntax->parts) {
        text_add(out, " ");
        show(out, part);
    }
    text_add(out, ")");
}

static const Source *source_of(const char *text)
{
    return source_from_text(arena, "test", text, strlen(text));
}

static const char *shown(const Syntax *syntax)
{
    Text out = {.arena = arena};
    cr_assert(syntax);
    show(&out, syntax);
    return text_string(&out);
}

static const Syntax *expression(const char *text)
{
    return parse_expression(arena, source_of(text), &(Diagnostics){.arena = arena});
}

static Statements parsed(bool is_schedule, const char *text)
{
    Diagnostics diagnostics = {.arena = arena};
    Statements statements;
    bool whole = (is_schedule ? parse_schedule : parse_algorithm)(arena, source_of(text),
                                                                  &diagnostics, &statements);
    Text errors = {.arena = arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_assert(whole, "%s", text_string(&errors));
    return statements;
}

/* The one command, with `|` between its phrases. */
static const char *command(const char *text)
{
    Statements statements = parsed(true, text);
    cr_assert_eq(statements.count, 1);
    const Statement *statement = statements.items[0];
    cr_assert_eq(statement->kind, STATEMENT_COMMAND);
    Text out = {.arena = arena};
    EACH (result, statement->results)
        text_format(&out, "%s = ", shown(result));
    text_add(&out, statement->name->text);
    EACH (phrase, statement->phrases)
        EACH (operand, phrase)
            text_format(&out, "%s%s", operand_at ? ", " : " | ", shown(operand));
    return text_string(&out);
}

static const char *error_lines(const char *text)
{
    Diagnostics diagnostics = {.arena = arena};
    Statements statements;
    cr_assert_not(parse_algorithm(arena, source_of(text), &diagnostics, &statements));
    Text out = {.arena = arena};
    EACH (error, diagnostics.list)
        text_format(&out, "%d ", span_position(error->remarks.items[0].span).line);
    return text_string(&out);
}

Test(syntax_parse, precedence_is_pythons)
{
    static const char *const cases[][2] = {
        {"a or b and not c < d", "(or a (and b (not (< c d))))"},
        {"a == b | c ^ d & e << f + g * -h", "(== a (| b (^ c (& d (<< e (+ f (* g (- h))))))))"},
        {"a - b - c // d % e", "(- (- a b) (% (// c d) e))"},
        {"-a[i] * ~b", "(* (- ([] a i)) (~ b))"},
        {"0 <= i < N", "(chain (<= 0 i) (< i N))"},
        {"(0 <= i) < N", "(< (<= 0 i) N)"},
        {"if a then b else if c then d else e + 1", "(if a b (if c d (+ e 1)))"},
        {"g@(l - 1)[y] + g@l[y] - g@2[]", "(- (+ ([] (g@ (- l 1)) y) ([] (g@ l) y)) ([] (g@ 2)))"},
        {"sum(k for k in -2..=N - 1, s in reverse(0..k) where s > 0)",
         "(sum k (for (k (..= (- 2) (- N 1))) (s (reverse (.. 0 k))) (> s 0)))"},
        {"{ let (a, b) = p; a %b }", "(block (let (tuple a b) p) (% a b))"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(shown(expression(cases[i][0])), cases[i][1]);
}

Test(syntax_parse, numbers)
{
    cr_expect_eq(expression("0xFFffFFffFFffFFff")->integer, UINT64_MAX);
    cr_expect_eq(expression("0x1e5")->integer, 0x1e5);
    cr_expect_eq(expression("010")->integer, 10);
    cr_expect_eq(expression("1e-5")->real, 1e-5);
    cr_expect_eq(expression("2.5E+2")->real, 250);
    cr_expect_null(expression("0x10000000000000000"));
    cr_expect_null(expression(""));
    cr_expect_null(expression("1; 2"));
}

Test(syntax_parse, where_statements_end)
{
    cr_expect_eq(parsed(false, "").count, 0);
    cr_expect_eq(parsed(false, ";;\n\nlet a = 1; let b = 2;\n").count, 2);
    cr_expect_eq(parsed(false, "let a =\n 1 +\n\n # why\n 2").count, 1);
    cr_expect_eq(parsed(false, "let a = (1\n + 2)\nlet b = [1\n, 2,\n]").count, 2);
    cr_expect_eq(parsed(false, "let a = if b\n then\n 1\n # why\n else\n 2").count, 1);
    cr_expect_eq(parsed(false, "let a = f({\n let b = 1\n b\n }, 2)").count, 1);
    cr_expect_eq(parsed(false, "f[x] min=\n 1 for r in 0..2,\n s in 0..2").count, 1);
    cr_expect_eq(parsed(false, "for l in 0..2 { let a@l = l }").items[0]->body.count, 1);
}

Test(syntax_parse, files_as_editors_save_them)
{
    Statements statements =
        parsed(false, "\xef\xbb\xbflet\ta = 1 +\r\n2 # \xe6\xb3\xa8 \xe9\r\nlet b = 2 # end");
    cr_assert_eq(statements.count, 2);
    cr_expect_str_eq(span_text(arena, statements.items[1]->span), "let b = 2");
}

Test(syntax_parse, updates)
{
    Statements statements =
        parsed(false, "f[x] max= 1; a[x], b[x] *= (1, 2) where x > 0; sum[x] = 0");
    cr_expect_eq(statements.items[0]->op, OPERATOR_MAX);
    cr_expect_eq(statements.items[1]->op, OPERATOR_MULTIPLY);
    cr_expect_eq(statements.items[1]->results.count, 2);
    cr_expect_str_eq(shown(statements.items[1]->steps), "(for (> x 0))");
    cr_expect_eq(statements.items[2]->op, OPERATOR_NONE);
}

Test(syntax_parse, commands_are_phrases)
{
    static const char *const cases[][2] = {
        {"print", "print"},
        {"_, %j = tile f:1 [i = 6, j = 4 * V]",
         "_ = %j = tile | (: f 1) | (list (i= 6) (j= (* 4 V)))"},
        {"tile out[x = 8]", "tile | out | (list (x= 8))"},
        {"tile g@(l - 1):0 sizes", "tile | (: (g@ (- l 1)) 0) | sizes"},
        {"fuse P,\n Q into %in", "fuse | P, Q | into | %in"},
        {"parallel%a,%b", "parallel | %a, %b"},
        {"unroll %k by V % 3 + V%W", "unroll | %k | by | (+ (% V 3) (% V W))"},
        {"unroll %k by min(2, n[1])", "unroll | %k | by | (min 2 ([] n 1))"},
        {"unroll %k by n[1]", "unroll | %k | by | ([] n 1)"},
        {"prefetch A at %i ahead -1", "prefetch | A | at | %i | ahead | (- 1)"},
        {"Bp [k, j] = copy B for C, D", "([] Bp k j) = copy | B | for | C, D"},
        {"pack P, t[j // V, j %V]", "pack | P, t | (list (// j V) (% j V))"},
        {"store P in shared", "store | P | in | shared"},
        {"%all = match \"blur*\"", "%all = match | blur*"},
        {"vectorize D [j = 8] threads [y = 8] vector (V)",
         "vectorize | D | (list (j= 8)) | threads | (list (y= 8)) | vector | V"},
        {"inline sequence, alternatives, into", "inline | sequence, alternatives, into"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(command(cases[i][0]), cases[i][1]);
}

Test(syntax_parse, scripting)
{
    Statements statements = parsed(true, "param T = 6 in [4, 6]\n"
                                         "let V = target.vector_bytes %T\n"
                                         "sequence s(f, n) { %a = tile f n; yield %a }\n"
                                         "%a = s(C, [i = 8])\n"
                                         "for f in %all { inline f }\n"
                                         "alternatives { } or { print }\nor { print; print }\n"
                                         "if M %T == 0 { print }\nelse if N { } else { print }");
    const Statement *const *all = statements.items;
    cr_assert_eq(statements.count, 7);
    cr_expect_str_eq(shown(all[0]->choices), "(list 4 6)");
    cr_expect_str_eq(shown(all[1]->value), "(% (vector_bytes. target) T)");
    cr_expect(all[2]->kind == STATEMENT_SEQUENCE && all[2]->parameters.count == 2 &&
              all[2]->body.count == 2);
    cr_expect(all[3]->kind == STATEMENT_CALL && all[3]->parameters.count == 2 &&
              all[3]->results.count == 1);
    cr_expect_eq(all[4]->value->kind, SYNTAX_HANDLE);
    cr_expect(all[5]->body.count == 3 && all[5]->body.items[2]->body.count == 2);
    cr_expect_str_eq(shown(all[6]->value), "(== (% M T) 0)");
    cr_expect_eq(all[6]->otherwise.items[0]->otherwise.count, 1);
}

Test(syntax_parse, each_fault_is_reported_once)
{
    cr_expect_str_eq(error_lines("let a = (1 + 2\nlet b = 2\nlet c = * 3"), "1 3 ");
    cr_expect_str_eq(error_lines("let a = f(1 1,\n 2,\n 3)\nlet b = ?"), "1 4 ");
    cr_expect_str_eq(error_lines("fn f(1) = {\n let a = 1\n a\n}\nlet"), "1 5 ");
    cr_expect_str_eq(error_lines("for l in 0..2 {\n let = 1\n let a = 1\n let b\n}\n}"), "2 4 6 ");
    cr_expect_str_eq(error_lines("let a = {\n let b = 1 1\n { b }\n}\nlet c = 1 1"), "2 5 ");
}

Test(syntax_parse, height_is_limited)
{
    Text text = {.arena = arena};
    text_add(&text, "1");
    for (int i = 1; i < MAX_SYNTAX_HEIGHT; i++)
        text_add(&text, "+1");
    cr_expect_eq(expression(text_string(&text))->height, MAX_SYNTAX_HEIGHT);
    text_add(&text, "+1");
    cr_expect_null(expression(text_string(&text)));
}
