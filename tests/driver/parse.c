/* Reads the text of a module: its variables, its entries, and their registers and instructions. */
#include "base/map.h"
#include "driver/machine.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

typedef struct Scope {
    Map names; /* of a Symbol; `%r<9>` is kept as `%r<` */
    struct Scope *outer;
} Scope;

typedef struct {
    enum { SYMBOL_REGISTER, SYMBOL_ADDRESS, SYMBOL_LABEL } kind;
    int64_t value; /* a register has no number, -1, until it is used */
} Symbol;

typedef struct {
    int instruction;
    const char *label;
    const Scope *scope;
} Jump;

typedef struct {
    Module *module;
    Arena *arena;
    const char *rest, *error;
    char token[256];
    int line;
    jmp_buf failed;
    Scope *scope;
    Function *function;
    Map constants, mnemonics;
    VEC(Jump) jumps;
} Parser;

PRINTF(2, 3) static _Noreturn void refuse(Parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *reason = arena_vformat(parser->arena, format, arguments);
    va_end(arguments);
    parser->error = arena_format(parser->arena, "line %d of the PTX: %s", parser->line, reason);
    longjmp(parser->failed, 1);
}

/* Tokens */

static void advance(Parser *parser)
{
    const char *at = parser->rest;
    while (isspace(*at) || (at[0] == '/' && at[1] == '/')) {
        parser->line += *at == '\n';
        at += *at == '/' ? strcspn(at, "\n") : 1;
    }
    const char *end = at;
    while (isalnum(*end) || (*end && strchr("_$%.", *end)) || (end[0] == ':' && end[1] == ':'))
        end += *end == ':' ? 2 : 1;
    end += end == at && *at;
    if (end - at >= (int)sizeof parser->token)
        refuse(parser, "a word is too long");
    *(char *)mempcpy(parser->token, at, (size_t)(end - at)) = '\0';
    parser->rest = end;
}

static bool accept(Parser *parser, const char *token)
{
    bool found = strcmp(parser->token, token) == 0;
    if (found)
        advance(parser);
    return found;
}

static void expect(Parser *parser, const char *token)
{
    if (!accept(parser, token))
        refuse(parser, "expected `%s`, not `%s`", token, parser->token);
}

static const char *take_word(Parser *parser)
{
    const char *word = arena_string(parser->arena, parser->token, strlen(parser->token));
    advance(parser);
    return word;
}

/* A float is written as its bits, after 0f or 0d. */
static int64_t take_number(Parser *parser)
{
    bool is_negative = accept(parser, "-");
    char *text = parser->token, *end = NULL;
    bool is_float = text[0] == '0' && text[1] && strchr("fFdD", text[1]);
    uint64_t value = is_float ? strtoull(text + 2, &end, 16) : strtoull(text, &end, 0);
    if (end == text || end[*end == 'U'])
        refuse(parser, "expected a number, not `%s`", text);
    advance(parser);
    return (int64_t)(is_negative ? -value : value);
}

/* Names */

static void open_scope(Parser *parser)
{
    Scope scope = {{.arena = parser->arena}, parser->scope};
    parser->scope = COPY_ARRAY(parser->arena, Scope, &scope, 1);
}

static Symbol *declare(Parser *parser, Scope *scope, const char *name, Symbol symbol)
{
    Symbol *kept = COPY_ARRAY(parser->arena, Symbol, &symbol, 1);
    map_put_name(&scope->names, name, kept);
    return kept;
}

static Symbol *look_up(Parser *parser, const char *name)
{
    size_t stem = strlen(name);
    while (stem && isdigit(name[stem - 1]))
        stem--;
    for (Scope *scope = parser->scope; scope; scope = scope->outer) {
        Symbol *symbol = map_get_name(&scope->names, name);
        if (symbol)
            return symbol;
        if (map_get_name(&scope->names, arena_format(parser->arena, "%.*s<", (int)stem, name)))
            return declare(parser, scope, name, (Symbol){SYMBOL_REGISTER, -1});
    }
    refuse(parser, "`%s` is not declared", name);
}

static Slot constant_slot(Parser *parser, uint64_t value)
{
    Slot **slot = (Slot **)map_slot(&parser->constants, &value, sizeof value);
    if (!*slot) {
        uint64_t *row = NEW_ARRAY(parser->arena, uint64_t, LANES);
        for (int lane = 0; lane < LANES; lane++)
            row[lane] = value;
        *slot = COPY_ARRAY(parser->arena, Slot, &(Slot){~parser->function->constants.count}, 1);
        VEC_PUSH(parser->arena, parser->function->constants, row);
    }
    return **slot;
}

/* Instructions */

static Slot parse_slot(Parser *parser)
{
    if (isdigit(parser->token[0]) || parser->token[0] == '-')
        return constant_slot(parser, (uint64_t)take_number(parser));
    Symbol *symbol = look_up(parser, parser->token);
    advance(parser);
    if (symbol->kind != SYMBOL_REGISTER)
        return constant_slot(parser, (uint64_t)symbol->value);
    if (symbol->value < 0)
        symbol->value = parser->function->register_count++;
    return (Slot)symbol->value;
}

static void parse_items(Parser *parser, Operand *operand)
{
    bool is_vector = accept(parser, "{");
    do
        VEC_PUSH(parser->arena, operand->items, parse_slot(parser));
    while (accept(parser, is_vector ? "," : "|"));
    if (is_vector)
        expect(parser, "}");
}

static Operand parse_operand(Parser *parser)
{
    Operand operand = {.is_address = accept(parser, "[")};
    if (!operand.is_address) {
        parse_items(parser, &operand);
        return operand;
    }
    operand.base = parse_slot(parser);
    if (accept(parser, "+"))
        operand.offset = take_number(parser);
    if (accept(parser, ","))
        parse_items(parser, &operand);
    expect(parser, "]");
    return operand;
}

static Instruction decode(Parser *parser, const char *mnemonic)
{
    Instruction *known = map_get_name(&parser->mnemonics, mnemonic);
    if (known)
        return *known;
    known = COPY_ARRAY(parser->arena, Instruction, &(Instruction){.mnemonic = mnemonic}, 1);
    if (!instruction_decode(known))
        refuse(parser, "the tests' driver does not know the instruction `%s`", mnemonic);
    if (known->opcode->traits & SM_90A && strcmp(parser->module->target, "sm_90a") != 0)
        refuse(parser, "%s has no `%s`", parser->module->target, mnemonic);
    map_put_name(&parser->mnemonics, mnemonic, known);
    return *known;
}

/* Or a label. */
static void parse_instruction(Parser *parser)
{
    Function *function = parser->function;
    int line = parser->line;
    bool is_guarded = accept(parser, "@"), is_negated = is_guarded && accept(parser, "!");
    Slot guard = is_guarded ? parse_slot(parser) : 0;
    const char *word = take_word(parser);
    if (accept(parser, ":")) {
        declare(parser, parser->scope, word, (Symbol){SYMBOL_LABEL, function->instructions.count});
        return;
    }
    Instruction instruction = decode(parser, word);
    instruction.line = line;
    instruction.is_guarded = is_guarded;
    instruction.guard_is_negated = is_negated;
    instruction.guard = guard;
    Operand operands[MOST_OPERANDS];
    if (instruction.opcode->traits & JUMPS)
        VEC_PUSH(parser->arena, parser->jumps,
                 (Jump){function->instructions.count, take_word(parser), parser->scope});
    else if (parser->token[0] != ';')
        do
            operands[instruction.operand_count++] = parse_operand(parser);
        while (instruction.operand_count < MOST_OPERANDS && accept(parser, ","));
    expect(parser, ";");
    instruction.operands = COPY_ARRAY(parser->arena, Operand, operands, instruction.operand_count);
    VEC_PUSH(parser->arena, function->instructions, instruction);
}

/* Declarations */

typedef struct {
    const char *name;
    int alignment, element_bytes, bytes;
} Variable;

static Type parse_type(Parser *parser)
{
    Type type;
    if (!type_decode(parser->token + 1, strlen(parser->token + 1), &type))
        refuse(parser, "expected a type, not `%s`", parser->token);
    advance(parser);
    return type;
}

/* What follows its state space. */
static Variable parse_variable(Parser *parser)
{
    int alignment = accept(parser, ".align") ? (int)take_number(parser) : 0;
    int bytes = type_bits(parse_type(parser)) / 8;
    if (accept(parser, ".ptr")) { /* these describe what it points to */
        accept(parser, ".global");
        if (accept(parser, ".align"))
            take_number(parser);
    }
    Variable variable = {take_word(parser), alignment ? alignment : bytes, bytes, bytes};
    if (accept(parser, "[")) {
        variable.bytes *= parser->token[0] == ']' ? 0 : (int)take_number(parser);
        expect(parser, "]");
    }
    return variable;
}

/* In a space that is `*used` bytes long so far. */
static int place_variable(Parser *parser, Variable variable, int *used)
{
    int offset = (*used + variable.alignment - 1) / variable.alignment * variable.alignment;
    *used = offset + variable.bytes;
    declare(parser, parser->scope, variable.name, (Symbol){SYMBOL_ADDRESS, offset});
    return offset;
}

static void parse_table(Parser *parser)
{
    Variable variable = parse_variable(parser);
    uint8_t *table = global_allocate((size_t)variable.bytes, -1);
    VEC_PUSH(parser->arena, parser->module->tables, table);
    memset(table, 0, (size_t)variable.bytes);
    declare(parser, parser->scope, variable.name, (Symbol){SYMBOL_ADDRESS, (intptr_t)table});
    if (accept(parser, "=")) {
        bool is_list = accept(parser, "{");
        int at = 0;
        do
            memcpy(table + at, &(int64_t){take_number(parser)}, (size_t)variable.element_bytes);
        while ((at += variable.element_bytes) < variable.bytes && accept(parser, ","));
        if (is_list)
            expect(parser, "}");
    }
    expect(parser, ";");
}

static void parse_registers(Parser *parser)
{
    parse_type(parser);
    do {
        const char *name = take_word(parser);
        if (accept(parser, "<")) {
            take_number(parser);
            expect(parser, ">");
            name = arena_format(parser->arena, "%s<", name);
        }
        declare(parser, parser->scope, name, (Symbol){SYMBOL_REGISTER, -1});
    } while (accept(parser, ","));
    expect(parser, ";");
}

/* After its brace. */
static void parse_block(Parser *parser)
{
    open_scope(parser);
    while (!accept(parser, "}")) {
        if (accept(parser, "{")) {
            parse_block(parser);
        } else if (accept(parser, ".reg")) {
            parse_registers(parser);
        } else if (accept(parser, ".local")) {
            place_variable(parser, parse_variable(parser), &parser->function->local_bytes);
            expect(parser, ";");
        } else if (accept(parser, ".pragma")) {
            parser->rest += strcspn(parser->rest, ";");
            advance(parser);
            expect(parser, ";");
        } else {
            parse_instruction(parser);
        }
    }
    parser->scope = parser->scope->outer;
}

/* All but the most threads are advice to the assembler. */
static void parse_tuning(Parser *parser)
{
    while (!accept(parser, "{"))
        if (accept(parser, ".maxntid") || accept(parser, ".reqntid")) {
            parser->function->most_threads = (int)take_number(parser);
            while (accept(parser, ","))
                parser->function->most_threads *= (int)take_number(parser);
        } else if (accept(parser, ".minnctapersm") || accept(parser, ".maxnreg")) {
            take_number(parser);
        } else {
            refuse(parser, "the tests' driver does not know the directive `%s`", parser->token);
        }
}

static void resolve_jumps(Parser *parser)
{
    EACH (jump, parser->jumps) {
        Instruction *instruction = &parser->function->instructions.items[jump.instruction];
        const Symbol *label = NULL;
        for (const Scope *scope = jump.scope; scope && !label; scope = scope->outer)
            label = map_get_name(&scope->names, jump.label);
        if (!label || label->kind != SYMBOL_LABEL) {
            parser->line = instruction->line;
            refuse(parser, "there is no label `%s`", jump.label);
        }
        instruction->target = (int)label->value;
    }
    parser->jumps.count = 0;
}

static void parse_entry(Parser *parser)
{
    Function *function = parser->function = NEW(parser->arena, Function);
    *function = (Function){take_word(parser), .register_count = SPECIAL_REGISTERS,
                           .most_threads = MOST_WARPS * LANES, .most_shared_bytes = 48 << 10};
    parser->constants = (Map){.arena = parser->arena};
    open_scope(parser);
    expect(parser, "(");
    while (accept(parser, ".param")) {
        Variable variable = parse_variable(parser);
        int offset = place_variable(parser, variable, &function->parameter_bytes);
        VEC_PUSH(parser->arena, function->parameters, (Parameter){offset, variable.bytes});
        accept(parser, ",");
    }
    expect(parser, ")");
    parse_tuning(parser);
    parse_block(parser);
    VEC_PUSH(parser->arena, function->instructions, decode(parser, "ret"));
    resolve_jumps(parser);
    parser->scope = parser->scope->outer;
    function_find_depths(parser->arena, function);
    VEC_PUSH(parser->arena, parser->module->functions, function);
}

static void parse_module(Parser *parser)
{
    static const char *const specials[SPECIAL_REGISTERS] = {
        "%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x", "%laneid", "CC.CF", "_"};
    open_scope(parser);
    for (int i = 0; i < SPECIAL_REGISTERS; i++)
        declare(parser, parser->scope, specials[i], (Symbol){SYMBOL_REGISTER, i});
    advance(parser);
    expect(parser, ".version");
    advance(parser);
    expect(parser, ".target");
    parser->module->target = take_word(parser);
    expect(parser, ".address_size");
    expect(parser, "64");
    while (parser->token[0]) {
        accept(parser, ".visible");
        if (accept(parser, ".global")) {
            parse_table(parser);
        } else if (accept(parser, ".extern")) {
            expect(parser, ".shared");
            place_variable(parser, parse_variable(parser), &(int){SHARED_START});
            expect(parser, ";");
        } else {
            expect(parser, ".entry");
            parse_entry(parser);
        }
    }
}

const char *module_parse(Module *module, const char *text)
{
    Parser *parser = NEW(module->arena, Parser);
    *parser = (Parser){module, module->arena, text, .line = 1, .mnemonics.arena = module->arena};
    if (!setjmp(parser->failed))
        parse_module(parser);
    return parser->error;
}
