/* The arguments are variables of small constant ranges, as in twiddle factors, or one byte of data,
 * as in a gamma curve. Such a part of a definition becomes a pick among its results, which lowering
 * makes a constant table. With a param in it, the table is an array that each call fills. */
#include "analysis/tables.h"

#include "analysis/analysis.h"
#include "analysis/cost.h"
#include "analysis/strict.h"
#include "base/bug.h"
#include "program/maths.h"

enum {
    MOST_KEYS = 4,
    MOST_ENTRIES = 1 << 12,     /* in one table */
    MOST_TABULATED = 1 << 16,   /* in all of an algorithm's */
    LOOKUP_BY_DATA_WEIGHT = 32, /* it must beat a gather */
};

/* What an expression varies with, if that is only a few small things. */
typedef struct {
    const Expr *keys[MOST_KEYS]; /* variables, or one read */
    int count;
    int64_t entries;
    bool has_call;
} TableKeys;

typedef struct {
    Analysis *analysis;
    Map keys; /* by expression */
    Map visited, tables;
} Tabulator;

static Range key_range(const Tabulator *tabulator, const Expr *key)
{
    return key->kind == EXPR_READ ? range_of_type(key->type)
                                  : translate(tabulator->analysis->bounds->translator, key)->range;
}

static bool add_key(const Tabulator *tabulator, TableKeys *keys, const Expr *key)
{
    for (int i = 0; i < keys->count; i++)
        if (keys->keys[i] == key)
            return true;
    Range range = key_range(tabulator, key);
    Wide length = range.most - range.least + 1;
    bool mixes = keys->count && (key->has_read || keys->keys[0]->has_read);
    if (mixes || keys->count == MOST_KEYS || length < 1 || length > MOST_ENTRIES / keys->entries)
        return false;
    keys->keys[keys->count++] = key;
    keys->entries *= (int64_t)length;
    return true;
}

/* Its operands have been seen. */
static bool find_keys(const Tabulator *tabulator, const Expr *expr, TableKeys *keys)
{
    *keys = (TableKeys){.entries = 1, .has_call = expr->kind == EXPR_CALL};
    if (expr->kind == EXPR_VARIABLE)
        return !expr->invariant && add_key(tabulator, keys, expr);
    if (expr->kind == EXPR_READ)
        return (expr->type == TYPE_U8 || expr->type == TYPE_I8) && add_key(tabulator, keys, expr);
    if (expr->kind != EXPR_OPERATION && expr->kind != EXPR_CALL)
        return expr->kind == EXPR_CONSTANT;
    for (int i = 0; i < expr->count; i++) {
        const TableKeys *own = map_get(&tabulator->keys, expr->operands[i]);
        if (!own)
            return false;
        keys->has_call |= own->has_call;
        for (int j = 0; j < own->count; j++)
            if (!add_key(tabulator, keys, own->keys[j]))
                return false;
    }
    return true;
}

/* Lanes mostly run along the last pure variable, so that varies fastest. */
static bool varies_slower(const Expr *a, const Expr *b)
{
    return a->variable->kind != b->variable->kind ? a->variable->kind == VARIABLE_STEP
                                                  : a->variable->id < b->variable->id;
}

static void sort_keys(TableKeys *keys)
{
    for (int i = 1; i < keys->count; i++)
        for (int j = i; j > 0 && varies_slower(keys->keys[j], keys->keys[j - 1]); j--) {
            const Expr *slower = keys->keys[j];
            keys->keys[j] = keys->keys[j - 1];
            keys->keys[j - 1] = slower;
        }
}

static const MathsFunction *function_of_keys(ExprPool *pool, const Expr *expr,
                                             const TableKeys *keys)
{
    Map renamed = {.arena = pool->arena};
    Exprs parameters = {0};
    for (int i = 0; i < keys->count; i++) {
        const Expr *key = keys->keys[i];
        const Variable *stand_in =
            variable_create(pool, VARIABLE_STEP, "key", key->type, (Span){0});
        VEC_PUSH(pool->arena, parameters, expr_variable(pool, stand_in));
        map_put(&renamed, key, VEC_LAST(parameters));
    }
    return maths_function_create(pool->arena, "table", parameters,
                                 expr_instantiate(pool, expr, &renamed, expr_bool(pool, true)),
                                 false);
}

static const Expr *make_table(const Tabulator *tabulator, const MathsFunction *function,
                              const TableKeys *keys)
{
    ASSERT(keys->count > 0 && keys->count <= MOST_KEYS);
    ExprPool *pool = tabulator->analysis->pool;
    int64_t firsts[MOST_KEYS], lengths[MOST_KEYS];
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, 1 + keys->entries);
    for (int i = 0; i < keys->count; i++) {
        Range range = key_range(tabulator, keys->keys[i]);
        firsts[i] = (int64_t)range.least;
        lengths[i] = (int64_t)(range.most - range.least + 1);
        const Expr *at = expr_convert(pool, OPERATION_CONVERT, TYPE_INDEX, keys->keys[i]);
        at = expr_binary(pool, OPERATION_SUB, at, expr_index(pool, firsts[i]));
        if (i > 0)
            at = expr_binary(
                pool, OPERATION_ADD, at,
                expr_binary(pool, OPERATION_MUL, operands[0], expr_index(pool, lengths[i])));
        operands[0] = at;
    }
    for (int64_t entry = 0; entry < keys->entries; entry++) {
        Scalar arguments[MOST_KEYS];
        int64_t rest = entry;
        for (int i = keys->count - 1; i >= 0; rest /= lengths[i--])
            arguments[i].i = firsts[i] + rest % lengths[i];
        operands[1 + entry] =
            expr_constant(pool, function->body->type, maths_apply(function, arguments));
    }
    return expr_make(pool, (Expr){.kind = EXPR_PICK,
                                  .type = function->body->type,
                                  .count = 1 + (int)keys->entries,
                                  .operands = operands});
}

static void tabulate(Tabulator *tabulator, const Expr *expr, TableKeys keys)
{
    sort_keys(&keys);
    const MathsFunction *function = function_of_keys(tabulator->analysis->pool, expr, &keys);
    double weight = 0;
    EACH (part, function->usual)
        weight += operation_weight(part);
    if (tabulator->analysis->tabulated + keys.entries > MOST_TABULATED ||
        (expr->has_read && weight < LOOKUP_BY_DATA_WEIGHT))
        return;
    tabulator->analysis->tabulated += keys.entries;
    map_put(&tabulator->tables, expr, make_table(tabulator, function, &keys));
}

/* Takes the largest parts that will do. */
static void find_tables(Tabulator *tabulator, const Expr *expr)
{
    if (map_get(&tabulator->visited, expr))
        return;
    map_put(&tabulator->visited, expr, expr);
    const TableKeys *keys = map_get(&tabulator->keys, expr);
    if (!keys || expr->type == TYPE_BOOL || expr->type == TYPE_INDEX)
        for (int i = 0; i < expr->count; i++)
            find_tables(tabulator, expr->operands[i]);
    else if (keys->has_call)
        tabulate(tabulator, expr, *keys);
}

const Definition *definition_tabulate(Analysis *analysis, const Definition *definition)
{
    Arena *arena = analysis->arena;
    Exprs parts = definition_parts(arena, definition);
    bool has_call = false;
    EACH (part, parts)
        has_call |= part->kind == EXPR_CALL && !part->invariant;
    if (!has_call)
        return definition;

    Map empty = {.arena = arena};
    Tabulator tabulator = {analysis, empty, empty, empty};
    EACH (part, parts) {
        TableKeys keys;
        if (find_keys(&tabulator, part, &keys))
            map_put(&tabulator.keys, part, COPY_ARRAY(arena, TableKeys, &keys, 1));
    }
    for (int i = 0; i < definition->group->arrays.count; i++)
        find_tables(&tabulator, definition->values[i]);
    for (int i = 0; i < definition->group->arrays.items[0]->rank; i++)
        find_tables(&tabulator, definition->subscripts[i]);
    find_tables(&tabulator, definition->filter);
    return definition_replace(analysis->pool, definition, &tabulator.tables);
}

/* The one read of a byte that each part varies with; the part itself if there is more to it. */
static Map find_bytes(Arena *arena, Exprs parts)
{
    Map bytes = {.arena = arena};
    EACH (part, parts) {
        if (part->invariant)
            continue;
        bool looks_up = part->kind == EXPR_READ && part->count == 1 && part->array->rank == 1 &&
                        part->operands[0]->has_read && scalar_type_bytes(part->type) > 1;
        const Expr *byte =
            part->kind == EXPR_OPERATION || part->kind == EXPR_CALL || looks_up ? NULL : part;
        for (int i = 0; i < part->count && byte != part; i++) {
            const Expr *own = map_get(&bytes, part->operands[i]);
            byte = !own || own == byte ? byte : byte ? part : own;
        }
        map_put(&bytes, part, byte);
    }
    return bytes;
}

static double varying_weight(Arena *arena, const Expr *expr)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = arena}, &parts);
    double weight = 0;
    EACH (part, parts)
        if (!part->invariant && part->kind == EXPR_CALL)
            weight += operation_weight(part);
        else if (!part->invariant && part->type != TYPE_INDEX &&
                 scalar_type_bytes(part->type) == 8 &&
                 (expr_is_operation(part, OPERATION_FLOORDIV) ||
                  expr_is_operation(part, OPERATION_MOD)))
            weight += LOOKUP_BY_DATA_WEIGHT; /* no machine has lanes for it */
    return weight;
}

Extraction definition_extract_table(const Bounds *bounds, const Definition *definition,
                                    const char *name)
{
    ExprPool *pool = bounds->algorithm->pool;
    Exprs parts = definition_parts(pool->arena, definition);
    Map bytes = find_bytes(pool->arena, parts), replaced = {.arena = pool->arena};
    const Expr *byte = NULL, *curve = NULL;
    for (int i = parts.count - 1; i >= 0 && !curve; i--) {
        const Expr *part = parts.items[i];
        byte = map_get(&bytes, part);
        if (byte && byte->kind == EXPR_READ && (byte->type == TYPE_U8 || byte->type == TYPE_I8) &&
            part->type != TYPE_BOOL && part->type != TYPE_INDEX && !part->has_pick &&
            varying_weight(pool->arena, part) - varying_weight(pool->arena, byte) >=
                LOOKUP_BY_DATA_WEIGHT)
            curve = part;
    }
    if (!curve)
        return (Extraction){0};

    Range range = range_of_type(byte->type);
    Step step = {variable_create(pool, VARIABLE_STEP, "byte", TYPE_INDEX, definition->span)};
    step.start = expr_index(pool, (int64_t)range.least);
    step.end = expr_index(pool, (int64_t)range.most + 1);
    const Expr *at = expr_variable(pool, step.variable), *mask = read_mask(pool, byte);
    map_put(&replaced, byte, expr_convert(pool, OPERATION_CONVERT, byte->type, at));
    NestedReduction entry = {expr_instantiate(pool, curve, &replaced, expr_bool(pool, true))};
    VEC_PUSH(pool->arena, entry.elements, entry.expr);
    VEC_PUSH(pool->arena, entry.around, step);
    Extraction table = definition_extract(bounds, definition, &entry, name, definition->span);
    if (!table.group || !group_is_safe_everywhere(bounds, table.group))
        return (Extraction){0};
    const Expr *subscript = expr_convert(pool, OPERATION_CONVERT, TYPE_INDEX, byte);
    replaced = (Map){.arena = pool->arena};
    map_put(&replaced, curve, read_make(pool, table.read->array, &subscript, mask, 0));
    table.reader = definition_replace(pool, definition, &replaced);
    return table;
}
