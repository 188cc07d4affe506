/* Writes arrays and definitions as source text that reads back as the same expressions, with each
 * multiply-add fused or not as it was. */
#include "tools/grad/deriver.h"

#include "base/budget.h"
#include "base/bug.h"
#include "program/maths.h"

#include <math.h>
#include <string.h>

typedef enum {
    LEVEL_IF,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_TEST,
    LEVEL_BIT_OR,
    LEVEL_BIT_XOR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_UNARY,
    LEVEL_PRIMARY
} Precedence;

typedef struct {
    const char *text;
    Precedence level;
    bool is_untyped; /* it takes the type of what it meets */
    bool is_product; /* a sum would fuse with it */
} Printed;

typedef struct Name {
    const Expr *expr;
    const char *text;
    const struct Name *outer;
} Name;

typedef struct {
    Deriver *deriver;
    Arena *arena;
    bool in_f64;
    Map *tables;       /* the names of long lists of constants, by their text */
    Text *consts;      /* their definitions */
    const Name *names; /* of the variables and lets that are in scope */
} Printer;

static const struct {
    const char *symbol;
    Precedence level;
} operators[OPERATION_COUNT] = {
    [OPERATION_ADD] = {"+", LEVEL_SUM},           [OPERATION_SUB] = {"-", LEVEL_SUM},
    [OPERATION_MUL] = {"*", LEVEL_PRODUCT},       [OPERATION_DIV] = {"/", LEVEL_PRODUCT},
    [OPERATION_FLOORDIV] = {"//", LEVEL_PRODUCT}, [OPERATION_MOD] = {"%", LEVEL_PRODUCT},
    [OPERATION_AND] = {"&", LEVEL_BIT_AND},       [OPERATION_OR] = {"|", LEVEL_BIT_OR},
    [OPERATION_XOR] = {"^", LEVEL_BIT_XOR},       [OPERATION_SHL] = {"<<", LEVEL_SHIFT},
    [OPERATION_SHR] = {">>", LEVEL_SHIFT},        [OPERATION_EQ] = {"==", LEVEL_TEST},
    [OPERATION_NE] = {"!=", LEVEL_TEST},          [OPERATION_LT] = {"<", LEVEL_TEST},
    [OPERATION_LE] = {"<=", LEVEL_TEST},
};

#define PRINTED(printer, level, ...) ((Printed){arena_format((printer)->arena, __VA_ARGS__), level})

static const char *type_name(const Printer *printer, ScalarType type)
{
    return scalar_type_name(printer->in_f64 && scalar_type_is_float(type) ? TYPE_F64 : type);
}

static const char *name_find(const Printer *printer, const Expr *expr)
{
    for (const Name *name = printer->names; name; name = name->outer)
        if (name->expr == expr)
            return name->text;
    return NULL;
}

/* `first` is the number that the first such name ends in, or 0 for none. */
static const char *name_bind(Printer *printer, const Expr *expr, const char *stem, int first)
{
    for (int n = first;; n += n ? 1 : 2) {
        const char *text = n ? arena_format(printer->arena, "%s%d", stem, n) : stem;
        const Name *name = printer->names;
        while (name && strcmp(name->text, text) != 0)
            name = name->outer;
        if (!name && !map_get_name(&printer->deriver->names, text)) {
            printer->names =
                arena_copy(printer->arena, &(Name){expr, text, printer->names}, sizeof(Name));
            return text;
        }
    }
}

static const char *variable_name(Printer *printer, const Variable *variable)
{
    return name_bind(printer, expr_variable(printer->deriver->pool, variable), variable->name, 0);
}

static const char *at_level(const Printer *printer, Printed printed, Precedence level)
{
    return printed.level < level ? arena_format(printer->arena, "(%s)", printed.text)
                                 : printed.text;
}

static Printed as_type(const Printer *printer, Printed printed, ScalarType type)
{
    return PRINTED(printer, LEVEL_PRIMARY, "%s(%s)", type_name(printer, type), printed.text);
}

static Printed with_type(const Printer *printer, Printed printed, ScalarType type)
{
    return printed.is_untyped ? as_type(printer, printed, type) : printed;
}

static Printed unfused(const Printer *printer, Printed printed, ScalarType type)
{
    return printed.is_product && (type == TYPE_F32 || type == TYPE_F64)
               ? as_type(printer, printed, type)
               : printed;
}

static Printed print(Printer *printer, const Expr *expr);
static Printed print_block(Printer *printer, Exprs values, const char *separator);

static Printed print_typed(Printer *printer, const Expr *expr)
{
    return with_type(printer, print(printer, expr), expr->type);
}

/* For what is evaluated only sometimes. */
static Printed print_lazy(Printer *printer, const Expr *expr)
{
    return print_block(printer, (Exprs){&expr, 1}, "; ");
}

static const char *join(const Printer *printer, const char *list, const char *item)
{
    return arena_format(printer->arena, "%s%s%s", list, *list ? ", " : "", item);
}

static Printed print_list(Printer *printer, const Expr *const *items, int count)
{
    Text text = {.arena = printer->arena};
    bool is_untyped = true;
    for (int i = 0; i < count; i++) {
        Printed item = print(printer, items[i]);
        text_format(&text, "%s%s", i ? ", " : "", item.text);
        is_untyped &= item.is_untyped;
    }
    return (Printed){text_string(&text), LEVEL_IF, is_untyped};
}

static Printed print_constant(const Printer *printer, const Expr *expr)
{
    bool is_float = scalar_type_is_float(expr->type);
    const char *text = scalar_format(
        printer->arena, is_float && printer->in_f64 ? TYPE_F64 : expr->type, expr->constant);
    if (is_float && expr->constant.f == 0 && signbit(expr->constant.f))
        text = "-0.0";
    return (Printed){text, *text == '-' ? LEVEL_UNARY : LEVEL_PRIMARY, expr->type != TYPE_BOOL};
}

static Printed print_infix(Printer *printer, Operation operation, Printed a, Printed b,
                           ScalarType type)
{
    Precedence level = operators[operation].level;
    if (a.is_untyped && (b.is_untyped || level == LEVEL_SHIFT))
        a = as_type(printer, a, type);
    const char *left = at_level(printer, a, level + (level == LEVEL_TEST));
    Printed printed = PRINTED(printer, level, "%s %s %s", left, operators[operation].symbol,
                              at_level(printer, b, level + 1));
    printed.is_product = operation == OPERATION_MUL;
    return printed;
}

static Printed print_product(Printer *printer, const Expr *a, const Expr *b)
{
    Printed left = print(printer, a);
    return print_infix(printer, OPERATION_MUL, left, print(printer, b), a->type);
}

static bool is_negation(const Printer *printer, const Expr *expr)
{
    return expr_is_operation(expr, OPERATION_NEG) && !name_find(printer, expr);
}

static Printed print_fused(Printer *printer, const Expr *const *x, ScalarType type)
{
    bool subtracts = is_negation(printer, x[0]);
    if (!subtracts && is_negation(printer, x[2])) {
        Printed product = print_product(printer, x[0], x[1]);
        return print_infix(printer, OPERATION_SUB, product,
                           unfused(printer, print(printer, x[2]->operands[0]), type), type);
    }
    Printed term = print(printer, x[2]);
    return print_infix(printer, subtracts ? OPERATION_SUB : OPERATION_ADD, term,
                       print_product(printer, subtracts ? x[0]->operands[0] : x[0], x[1]), type);
}

static Printed print_logic(Printer *printer, bool is_and, const Expr *a, const Expr *b)
{
    Precedence level = is_and ? LEVEL_AND : LEVEL_OR;
    const char *left = at_level(printer, print(printer, a), level);
    return PRINTED(printer, level, "%s %s %s", left, is_and ? "and" : "or",
                   at_level(printer, print_lazy(printer, b), level));
}

static bool is_logic(const Expr *expr)
{
    return expr->type == TYPE_BOOL &&
           (expr_is_operation(expr, OPERATION_AND) || expr_is_operation(expr, OPERATION_OR));
}

static bool is_choice(const Expr *expr)
{
    return expr->kind == EXPR_IF || expr_is_operation(expr, OPERATION_SELECT);
}

static Printed print_choice(Printer *printer, const Expr *const *x)
{
    ExprPool *pool = printer->deriver->pool;
    if (x[2] == expr_bool(pool, false) || expr_is_true(x[1]))
        return print_logic(printer, !expr_is_true(x[1]), x[0], x[expr_is_true(x[1]) ? 2 : 1]);
    const char *condition = at_level(printer, print(printer, x[0]), LEVEL_OR);
    Printed then = print_lazy(printer, x[1]), otherwise = print_lazy(printer, x[2]);
    Printed printed = PRINTED(printer, LEVEL_IF, "if %s then %s else %s", condition,
                              at_level(printer, then, LEVEL_OR), otherwise.text);
    printed.is_untyped = then.is_untyped && otherwise.is_untyped;
    return printed;
}

static Printed print_conversion(Printer *printer, const Expr *expr)
{
    const Expr *operand = expr->operands[0];
    Printed printed = print_typed(printer, operand);
    /* A sum of integers that is converted at once would run in 64 bits. */
    if (operand->kind == EXPR_REDUCE && scalar_type_is_integer(operand->type))
        printed = as_type(printer, printed, operand->type);
    if (expr->operation == OPERATION_CONVERT)
        return as_type(printer, printed, expr->type);
    if (printer->in_f64)
        printed = PRINTED(printer, LEVEL_PRIMARY, "%s(%s)", scalar_type_name(operand->type),
                          printed.text);
    printed = PRINTED(printer, LEVEL_PRIMARY, "%s(%s, %s)", operation_info(expr->operation)->name,
                      scalar_type_name(expr->type), printed.text);
    return printer->in_f64 ? as_type(printer, printed, expr->type) : printed;
}

static Printed print_call(Printer *printer, const char *name, const Expr *const *x, int count)
{
    Printed list = print_list(printer, x, count - 1), last = print(printer, x[count - 1]);
    /* `pow` of an untyped whole number would be multiplications. */
    if (list.is_untyped || !strcmp(name, "pow"))
        last = with_type(printer, last, x[0]->type);
    return PRINTED(printer, LEVEL_PRIMARY, "%s(%s)", name, join(printer, list.text, last.text));
}

static Printed print_operation(Printer *printer, const Expr *expr)
{
    Operation operation = expr->operation;
    const Expr *const *x = expr->operands;
    if (operation_info(operation)->shape == SHAPE_CONVERT)
        return print_conversion(printer, expr);
    if (is_logic(expr))
        return print_logic(printer, operation == OPERATION_AND, x[0], x[1]);
    if (operation == OPERATION_NOT && expr->type == TYPE_BOOL)
        return PRINTED(printer, LEVEL_NOT, "not %s",
                       at_level(printer, print(printer, x[0]), LEVEL_NOT));
    if (operation == OPERATION_NOT || operation == OPERATION_NEG)
        return PRINTED(printer, LEVEL_UNARY, "%c%s", operation == OPERATION_NEG ? '-' : '~',
                       at_level(printer, print_typed(printer, x[0]), LEVEL_PRIMARY));
    if (operation == OPERATION_FMA && sum_type(expr->type) == expr->type)
        return print_fused(printer, x, expr->type);
    if (operation == OPERATION_MIN && expr_is_operation(x[0], OPERATION_MAX) &&
        !name_find(printer, x[0]))
        return print_call(printer, "clamp",
                          (const Expr *[]){x[0]->operands[0], x[0]->operands[1], x[1]}, 3);
    if (!operators[operation].symbol)
        return print_call(printer, operation_info(operation)->name, x, expr->count);
    Printed a = print(printer, x[0]), b = print(printer, x[1]);
    if (operators[operation].level == LEVEL_SUM) {
        a = unfused(printer, a, expr->type);
        b = unfused(printer, b, expr->type);
    } else if (operators[operation].level == LEVEL_SHIFT && x[1]->kind != EXPR_CONSTANT) {
        b = with_type(printer, b, x[1]->type);
    }
    return print_infix(printer, operation, a, b, x[0]->type);
}

/* " for ... where ...". It leaves their variables in scope. */
static const char *print_steps(Printer *printer, StepList steps, const Expr *filter)
{
    Text text = {.arena = printer->arena};
    EACH (step, steps) {
        bool through = step.variable->inclusive && expr_is_operation(step.end, OPERATION_ADD) &&
                       step.end->operands[1] == expr_index(printer->deriver->pool, 1);
        const char *start = at_level(printer, print_lazy(printer, step.start), LEVEL_SUM);
        const char *end = at_level(
            printer, print_lazy(printer, through ? step.end->operands[0] : step.end), LEVEL_SUM);
        bool reverse = step.variable->reverse;
        text_format(&text, "%s%s in %s%s..%s%s%s", step_at ? ", " : " for ",
                    variable_name(printer, step.variable), reverse ? "reverse(" : "", start,
                    through ? "=" : "", end, reverse ? ")" : "");
    }
    if (!expr_is_true(filter))
        text_format(&text, " where %s", print_lazy(printer, filter).text);
    return text_string(&text);
}

/* Only an EXPR_PRODUCT is fused into a sum. */
static Exprs terms_of(const Printer *printer, Combine combine, const Expr *const *values, int count)
{
    Exprs terms = {0};
    for (int i = 0; i < count; i++) {
        const Expr *term = values[i];
        if (combine == COMBINE_SUM && expr_is_operation(term, OPERATION_MUL) &&
            scalar_type_is_float(term->type))
            term = expr_make(printer->deriver->pool,
                             (Expr){EXPR_SEQUENCE, term->type, .count = 1, .operands = &values[i]});
        VEC_PUSH(printer->arena, terms, term);
    }
    return terms;
}

static Printed print_reduction(Printer *printer, const Expr *expr)
{
    Printer inner = *printer;
    Combine combine = expr->reduction->combine;
    const char *steps =
        print_steps(&inner, reduction_steps(printer->arena, expr), expr->operands[REDUCE_FILTER]);
    const Expr *value = expr->operands[REDUCE_VALUE];
    bool is_pair = combine_is_search(combine) && expr->reduction->of_tuple;
    Exprs terms = !is_pair                     ? terms_of(printer, combine, &value, 1)
                  : value->kind == EXPR_RANKED ? terms_of(printer, combine, value->operands, 2)
                                               : (Exprs){(const Expr *[]){value, value}, 2};
    Printed term = with_type(printer, print_block(&inner, terms, "; "), value->type);
    Printed whole =
        PRINTED(printer, LEVEL_PRIMARY, "%s(%s%s)", combine_name(combine), term.text, steps);
    if (!is_pair)
        return whole;
    inner = *printer;
    const char *key = name_bind(&inner, NULL, "best", 0), *other = name_bind(&inner, NULL, "at", 0);
    return PRINTED(printer, LEVEL_PRIMARY, "{ let (%s, %s) = %s; %s }", key, other, whole.text,
                   other);
}

static Printed print_pick(Printer *printer, const Expr *pick)
{
    enum { LONGEST_IN_PLACE = 24 };
    Printed list = print_list(printer, pick->operands + 1, pick->count - 1);
    const char *text = arena_format(printer->arena, "[%s]", list.text);
    bool is_table = strlen(text) > LONGEST_IN_PLACE && !pick->invariant;
    for (int i = 1; i < pick->count; i++)
        is_table &= pick->operands[i]->kind == EXPR_CONSTANT;
    if (is_table && !map_get_name(printer->tables, text)) {
        const char *name = deriver_name(printer->deriver, "table", "");
        map_put_name(printer->tables, text, name);
        text_format(printer->consts, "const %s = %s\n", name, text);
    }
    Printed printed = PRINTED(printer, LEVEL_PRIMARY, "%s[%s]",
                              is_table ? (const char *)map_get_name(printer->tables, text) : text,
                              print(printer, pick->operands[0]).text);
    printed.is_untyped = list.is_untyped;
    return printed;
}

static Printed print(Printer *printer, const Expr *expr)
{
    const char *name = name_find(printer, expr);
    const Expr *const *x = expr->operands;
    budget_spend(1);
    if (name || expr->kind == EXPR_VARIABLE)
        return (Printed){name ? name : expr->variable->name, LEVEL_PRIMARY};
    if (is_choice(expr))
        return print_choice(printer, x);
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return print_constant(printer, expr);
    case EXPR_OPERATION:
        return print_operation(printer, expr);
    case EXPR_CALL:
        return print_call(printer, expr->function->name, x, expr->count);
    case EXPR_READ:
        return PRINTED(printer, LEVEL_PRIMARY, "%s[%s]", expr->array->name,
                       print_list(printer, x, expr->count).text);
    case EXPR_PICK:
        return print_pick(printer, expr);
    case EXPR_SEQUENCE:
        return unfused(printer, print(printer, x[expr->count - 1]), expr->type);
    case EXPR_PRODUCT:
        return print_product(printer, x[0], x[1]);
    default:
        ASSERT(expr->kind == EXPR_REDUCE);
        return print_reduction(printer, expr);
    }
}

/* Lets. One is evaluated whether or not it is used, so it can hold only reads that are certain. */

typedef struct {
    const Printer *printer;
    Map uses;    /* seen once, or more */
    Map certain; /* what is evaluated whenever the block is */
    Exprs parts; /* operands first */
} BlockParts;

static void count_uses(BlockParts *block, const Expr *expr)
{
    bool is_seen = map_get(&block->uses, expr);
    map_put(&block->uses, expr, is_seen ? (const void *)block : expr);
    if (is_seen || name_find(block->printer, expr))
        return;
    for (int i = 0; i < expr->count; i++)
        count_uses(block, expr->operands[i]);
    VEC_PUSH(block->printer->arena, block->parts, expr);
}

static const Expr *first_operand(const Expr *expr)
{
    return expr->count && expr->kind != EXPR_REDUCE ? expr->operands[0] : NULL;
}

static void find_certain(const Printer *printer, const Expr *expr, Map *certain)
{
    if (map_get(certain, expr) || name_find(printer, expr))
        return;
    map_put(certain, expr, expr);
    int eager = expr->kind == EXPR_REDUCE ? 0 : is_choice(expr) || is_logic(expr) ? 1 : expr->count;
    for (int i = 0; i < eager; i++)
        find_certain(printer, expr->operands[i], certain);
    if (!is_choice(expr))
        return;
    /* What both arms start from is certain too. */
    for (const Expr *a = expr->operands[1]; a; a = first_operand(a))
        for (const Expr *b = expr->operands[2]; b; b = first_operand(b))
            if (a == b)
                find_certain(printer, a, certain);
}

static bool is_worth_a_name(const Expr *expr)
{
    if (expr->kind == EXPR_PRODUCT || expr->kind == EXPR_RANKED || expr->kind == EXPR_SEQUENCE)
        return false;
    bool is_short = expr->kind == EXPR_READ || (expr->type == TYPE_INDEX && !expr->has_read) ||
                    expr_is_operation(expr, OPERATION_CONVERT) ||
                    expr_is_operation(expr, OPERATION_NEG);
    return expr->count && expr->height > (is_short ? 4 : 2);
}

/* One value, or a tuple of them. */
static Printed print_block(Printer *printer, Exprs values, const char *separator)
{
    Printer inner = *printer;
    BlockParts block = {printer, {printer->arena}, {printer->arena}};
    EACH (value, values) {
        count_uses(&block, value);
        find_certain(printer, value, &block.certain);
    }
    Text lets = {.arena = printer->arena};
    EACH (part, block.parts) {
        bool is_safe = part->kind != EXPR_READ && part->kind != EXPR_PICK &&
                       part->kind != EXPR_REDUCE && (part->count || part->invariant);
        for (int i = 0; i < part->count; i++)
            is_safe &=
                map_get(&block.certain, part->operands[i]) || name_find(printer, part->operands[i]);
        if (is_safe)
            map_put(&block.certain, part, part);
        if (map_get(&block.uses, part) == &block && map_get(&block.certain, part) &&
            is_worth_a_name(part)) {
            const char *text = print_typed(&inner, part).text;
            text_format(&lets, "let %s = %s%s", name_bind(&inner, part, "v", 1), text, separator);
        }
    }
    Printed last = values.count == 1 ? print(&inner, values.items[0]) : (Printed){""};
    for (int i = 0; values.count > 1 && i < values.count; i++)
        last.text = join(printer, last.text, print_typed(&inner, values.items[i]).text);
    if (values.count > 1)
        last = PRINTED(printer, LEVEL_PRIMARY, "(%s)", last.text);
    if (!lets.length)
        return last;
    bool has_lines = *separator == '\n';
    last.text = arena_format(printer->arena, "{%s%s%s%s}", has_lines ? separator : " ",
                             text_string(&lets), last.text, has_lines ? "\n" : " ");
    last.level = LEVEL_PRIMARY;
    return last;
}

/* Statements */

static void indent(const Repeat *loop, Text *out)
{
    for (; loop; loop = loop->outer)
        text_add(out, "  ");
}

static void print_definition(Printer printer, const Definition *definition, Text *out)
{
    static const char *const updates[COMBINE_COUNT] = {
        [COMBINE_NONE] = "",   [COMBINE_SUM] = "+", [COMBINE_PROD] = "*", [COMBINE_MIN] = "min",
        [COMBINE_MAX] = "max", [COMBINE_ANY] = "|", [COMBINE_ALL] = "&",  [COMBINE_OR] = "|",
        [COMBINE_AND] = "&",   [COMBINE_XOR] = "^"};
    Arrays arrays = definition->group->arrays;
    indent(definition->group->repeat, out);
    EACH (variable, definition->pure)
        variable_name(&printer, variable);
    const char *steps = print_steps(
        &printer, (StepList){definition->steps.items, definition->steps.count}, definition->filter);
    const char *subscripts = "";
    for (int d = 0; d < arrays.items[0]->rank; d++)
        subscripts =
            join(&printer, subscripts, print_lazy(&printer, definition->subscripts[d]).text);
    const Expr **values = COPY_ARRAY(printer.arena, const Expr *, definition->values, arrays.count);
    EACH (array, arrays) {
        text_format(out, "%s%s[%s]", array_at ? ", " : "", array->name, subscripts);
        /* The terms of a sum of 16-bit floats were widened, and will be again. */
        const Expr *value = values[array_at];
        if (definition->is_float_sum && value->type != array->type)
            values[array_at] = value->count ? value->operands[0]
                                            : expr_as(printer.deriver->pool, array->type, value);
    }
    bool reduces = !definition->number && definition->combine;
    Printed value =
        print_block(&printer, terms_of(&printer, definition->combine, values, arrays.count),
                    reduces ? "; " : "\n  ");
    if (!arrays.items[0]->shape || reduces)
        value = with_type(&printer, value, values[0]->type);
    if (reduces)
        text_format(out, " = %s(%s%s)\n", combine_name(definition->combine), value.text, steps);
    else
        text_format(out, " %s= %s%s\n", updates[definition->combine], value.text, steps);
}

static void print_declaration(Printer *printer, const Array *array, int width, Text *out)
{
    static const char *const kinds[] = {
        [ARRAY_INPUT] = "input", [ARRAY_OUTPUT] = "output", [ARRAY_INTERMEDIATE] = "array"};
    static const char *const pads[] = {[PAD_EDGE] = "edge",
                                       [PAD_REFLECT] = "reflect",
                                       [PAD_SYMMETRIC] = "symmetric",
                                       [PAD_WRAP] = "wrap"};
    indent(array->group ? array->group->repeat : NULL, out);
    text_format(out, "%-6s %s:%*s%s[%s]", kinds[array->kind], array->name,
                width + 1 - (int)strlen(array->name), "", type_name(printer, array->type),
                print_list(printer, array->shape, array->rank).text);
    if (array->pad)
        text_format(out, " pad %s",
                    array->pad == PAD_CONSTANT ? print(printer, array->pad_value).text
                                               : pads[array->pad]);
    text_add(out, "\n");
}

/* Closes and opens step loops, to get from the open one to another. */
static void print_loops(Printer *printer, const Repeat **open, const Repeat *wanted, Text *out)
{
    for (; *open && !repeat_holds(*open, wanted); *open = (*open)->outer) {
        printer->names = printer->names->outer;
        indent((*open)->outer, out);
        text_add(out, "}\n");
    }
    if (!wanted || *open == wanted)
        return;
    print_loops(printer, open, wanted->outer, out);
    const char *header = print_steps(printer, (StepList){(Step[]){wanted->step}, 1},
                                     expr_bool(printer->deriver->pool, true));
    const Expr *condition = ((const LoopCopy *)wanted)->condition;
    indent(wanted->outer, out);
    text_format(out, "repeat %s%s%s {\n", header + strlen(" for "), condition ? " while " : "",
                condition ? print(printer, condition).text : "");
    *open = wanted;
}

void listing_print(Deriver *deriver, Listing listing, bool in_f64, Text *whole)
{
    Text *out = &(Text){deriver->arena};
    Printer printer = {deriver, deriver->arena, in_f64, &(Map){deriver->arena}, whole};
    listing.arguments.capacity = listing.arguments.count;
    EACH (group, listing.groups)
        EACH (array, group->arrays)
            if (array->kind == ARRAY_INTERMEDIATE && array->shape && !group->repeat)
                VEC_PUSH(deriver->arena, listing.arguments, (Argument){array});
    int width = 0;
    EACH (argument, listing.arguments)
        width = int_max(
            width, (int)strlen(argument.array ? argument.array->name : argument.variable->name));
    EACH (argument, listing.arguments) {
        const Variable *param = argument.variable;
        if (!param) {
            print_declaration(&printer, argument.array, width, out);
            continue;
        }
        text_format(out, "param  %s:%*s%s", param->name, width + 1 - (int)strlen(param->name), "",
                    type_name(&printer, param->type));
        if (param->default_value)
            text_format(out, " = %s", print(&printer, param->default_value).text);
        text_add(out, "\n");
    }
    EACH (requirement, deriver->bounds->algorithm->requirements)
        text_format(out, "require %s\n", print(&printer, requirement.condition).text);
    const Repeat *loop = NULL;
    EACH (group, listing.groups) {
        print_loops(&printer, &loop, group->repeat, out);
        EACH (array, group->arrays)
            if (array->shape && group->repeat)
                print_declaration(&printer, array, (int)strlen(array->name), out);
        if (!group_at || group_at == listing.forward_count)
            text_add(out, "\n");
        EACH (definition, group->definitions)
            print_definition(printer, definition, out);
    }
    print_loops(&printer, &loop, NULL, out);
    text_add(whole, text_string(out));
}
