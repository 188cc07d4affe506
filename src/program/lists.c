/* Lists exist only while checking: a subscript is resolved if it is a constant, and otherwise
 * becomes a pick among the elements. */
#include "program/checker.h"

#include "base/bug.h"

const CheckedValue *value_collection(Checker *checker, CheckedKind kind, Span span,
                                     CheckedValues items)
{
    CheckedValue model = {.kind = kind, .span = span, .nesting = 1};
    EACH (item, items) {
        model.items_vary |= value_varies(item);
        model.items_may_fail |= value_may_fail(item);
        if (item->nesting >= model.nesting)
            model.nesting = item->nesting + 1;
    }
    if (model.nesting > MAX_RANK) {
        checker_error(checker, span, "lists nest at most %d deep", MAX_RANK);
        return NULL;
    }
    model.items = arena_copy(checker->arena, &items, sizeof items);
    return checker_spend(checker, span, items.count / 4) ? value_make(checker, model) : NULL;
}

static void collect_leaves(Checker *checker, const CheckedValue *value, CheckedValues *leaves)
{
    if (!checker_spend(checker, value->span, 1))
        return;
    if (value->kind != VALUE_LIST) {
        VEC_PUSH(checker->arena, *leaves, value);
        return;
    }
    EACH (item, *value->items)
        collect_leaves(checker, item, leaves);
}

/* Gives every element the type; if there is none, makes floats of its integers. */
static const CheckedValue *unify(Checker *checker, const CheckedValue *value, ScalarType type)
{
    if (value->kind == VALUE_LIST) {
        CheckedValues items = {0};
        EACH (item, *value->items) {
            VEC_PUSH(checker->arena, items, unify(checker, item, type));
            if (!VEC_LAST(items))
                return NULL;
        }
        return value_collection(checker, VALUE_LIST, value->span, items);
    }
    if (type != SCALAR_TYPE_COUNT)
        return value_typed(checker, value->span, value_settle(checker, value, type));
    return value->kind == VALUE_INTEGER
               ? constant_real(checker, value->span, constant_as_real(value))
               : value;
}

const CheckedValue *list_make(Checker *checker, Span span, CheckedValues items)
{
    if (!items.count) {
        checker_error(checker, span, "a list needs at least one element");
        return NULL;
    }
    EACH (item, items) {
        if (item->kind != VALUE_LIST && !value_single(checker, item))
            return NULL;
        if (item->nesting != items.items[0]->nesting) {
            checker_error(checker, item->span, "a list's elements must all be nested equally deep");
            return NULL;
        }
        items.items[item_at] = value_named(checker, item);
    }
    const CheckedValue *list = value_collection(checker, VALUE_LIST, span, items);
    CheckedValues leaves = {0};
    ScalarType type;
    if (list)
        collect_leaves(checker, list, &leaves);
    if (!list || checker->gave_up ||
        !values_common_type(checker, span, leaves.items, leaves.count, &type))
        return NULL;
    bool has_float = values_default_type(leaves.items, leaves.count) == TYPE_F32;
    return type != SCALAR_TYPE_COUNT || has_float ? unify(checker, list, type) : list;
}

static const CheckedValue *pick(Checker *checker, const Span *site, const CheckedValue *index,
                                CheckedValues choices)
{
    ASSERT(choices.count > 0);
    const CheckedValue *first = choices.items[0];
    if (first->kind != VALUE_LIST) {
        Form form = {
            .model = {.kind = EXPR_PICK, .site = site}, .open = 1, .open_end = choices.count + 1};
        VEC_PUSH(checker->arena, form.parts, index);
        EACH (choice, choices)
            VEC_PUSH(checker->arena, form.parts, choice);
        return value_combine(checker, *site, form);
    }
    /* A pick among rows is a row of picks. */
    CheckedValues row = {0};
    for (int i = 0; i < first->items->count; i++) {
        CheckedValues column = {0};
        EACH (choice, choices) {
            if (choice->items->count != first->items->count) {
                checker_error(checker, *site,
                              "rows of different lengths need a constant subscript");
                return NULL;
            }
            VEC_PUSH(checker->arena, column, choice->items->items[i]);
        }
        VEC_PUSH(checker->arena, row, pick(checker, site, index, column));
        if (!VEC_LAST(row))
            return NULL;
    }
    return value_collection(checker, VALUE_LIST, *site, row);
}

static const CheckedValue *element_at(Checker *checker, Span span, const CheckedValue *list,
                                      int64_t at)
{
    CheckedValues items = *list->items;
    if (at >= 0 && at < items.count)
        return items.items[at];
    if (checker->unused)
        return items.items[0];
    diagnostic_help(checker_error(checker, span, "subscript %lld is outside a list of %d element%s",
                                  (long long)at, items.count, plural(items.count)),
                    "its subscripts are 0 to %d", items.count - 1);
    return NULL;
}

const CheckedValue *list_subscript(Checker *checker, const Span *site, const CheckedValue *list,
                                   const CheckedValue *const *subscripts, int count)
{
    if (!list || !count)
        return list;
    const Expr *index = value_settle_index(checker, subscripts[0], "a subscript");
    if (!index || !checker_spend(checker, *site, 1))
        return NULL;
    if (index->kind == EXPR_CONSTANT) {
        const CheckedValue *element =
            element_at(checker, subscripts[0]->span, list, index->constant.i);
        const CheckedValue *result =
            list_subscript(checker, site, element, subscripts + 1, count - 1);
        return value_after(checker, (CheckedValues){&list, 1, 1}, result);
    }
    CheckedValues choices = {0};
    EACH (item, *list->items) {
        VEC_PUSH(checker->arena, choices,
                 list_subscript(checker, site, item, subscripts + 1, count - 1));
        if (!VEC_LAST(choices))
            return NULL;
    }
    return pick(checker, site, value_typed(checker, *site, index), choices);
}
