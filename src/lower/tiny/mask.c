/* Masks, and the comparisons of indexes that most of them are made of. In one row such a comparison
 * is nearly always decided, a scalar, or a limit on the lane. */
#include "lower/tiny/splitter.h"

/* `difference` is at least 0; or, for an equality, it is 0 or it is not. */
typedef struct {
    Operation operation; /* LE, EQ or NE */
    const Index *difference;
} IndexComparison;

static bool comparison_at(Splitter *splitter, const Op *op, const Site *site,
                          IndexComparison *comparison)
{
    Operation operation;
    if (!op || !op_operation(op, &operation) || operation_info(operation)->shape != SHAPE_TEST ||
        op->operands[0]->type->element != TYPE_INDEX)
        return false;
    const Index *left = forms_index(splitter->forms, op->operands[0]);
    const Index *difference =
        index_sub(splitter->affine, forms_index(splitter->forms, op->operands[1]), left);
    if (operation == OPERATION_LT) {
        operation = OPERATION_LE;
        difference = index_offset(splitter->affine, difference, -1);
    }
    *comparison = (IndexComparison){operation, form_at(splitter, difference, site)};
    /* Data may be so large that its difference overflows. */
    difference = comparison->difference;
    return difference &&
           (!(form_uses(splitter, difference) & USES_VECTOR) ||
            form_within(splitter, form_parts(splitter, difference).varying, INT32_MAX - 1));
}

/* At least 0 just where the form is not. */
static const Index *opposite(Splitter *splitter, const Index *form)
{
    return index_offset(splitter->affine, index_scale(splitter->affine, form, -1), -1);
}

static Value *build_not(Splitter *splitter, Value *condition)
{
    return build_apply(splitter, OPERATION_NOT, TYPE_BOOL, (Value *[MAX_ARITY]){condition});
}

/* The constant that the facts make of a test against 0, or NULL. */
static Value *test_decided(Splitter *splitter, const Index *form)
{
    if (form_at_least(splitter, form, 0))
        return tiny_bool(splitter->builder, true);
    if (form_at_least(splitter, opposite(splitter, form), 0))
        return tiny_bool(splitter->builder, false);
    return NULL;
}

Value *mask_test(Splitter *splitter, const Index *form)
{
    Value *decided = test_decided(splitter, form);
    if (decided)
        return build_both(splitter, NULL, decided);
    /* Rows differ in the constant, and share the rest. */
    Value *terms = form_scalar(splitter, index_offset(splitter->affine, form, -form->constant));
    Value *least = tiny_index(splitter->builder, -form->constant);
    return build_binary(splitter, OPERATION_LE, least, terms);
}

static Value *mask_below(Splitter *splitter, const Index *count, int lanes)
{
    const Type *type = piece_type(splitter, TYPE_BOOL, lanes);
    if (form_at_least(splitter, count, lanes))
        return tiny_constant(splitter->builder, type, (Scalar){.i = 1});
    if (form_at_least(splitter, index_scale(splitter->affine, count, -1), 0))
        return build_zero(splitter, type);
    Value *limit = form_scalar(splitter, count);
    if (lanes == 1)
        return build_binary(splitter, OPERATION_LT, tiny_index(splitter->builder, 0), limit);
    return builder_op(splitter->builder, TINY(mask), type, OPERANDS(limit), NO_ATTRIBUTES);
}

Value *mask_between(Splitter *splitter, const Index *from, const Index *to, int lanes)
{
    Value *after = from ? build_not(splitter, mask_below(splitter, from, lanes)) : NULL;
    Value *before = to ? mask_below(splitter, to, lanes) : NULL;
    return build_both(splitter, after, before);
}

RowMask mask_of_form(Splitter *splitter, const Index *form, const Site *site)
{
    Affine *affine = splitter->affine;
    if (!(form_uses(splitter, form) & VARIES) || test_decided(splitter, form))
        return (RowMask){.scalar = mask_test(splitter, form)};
    FormParts parts = form_parts(splitter, form);
    int64_t slope = parts.varying->terms[0].coefficient, channels = site_channels(site);
    const Index *position =
        index_div(affine, form_lane(splitter, site), index_constant(affine, channels));
    if (parts.varying != index_scale(affine, position, slope))
        return (RowMask){.irregular = true};
    if (slope > 0) {
        const Index *first = index_ceil_div(affine, index_scale(affine, parts.scalar, -1), slope);
        return (RowMask){.from = index_scale(affine, first, channels)};
    }
    const Index *last = index_div(affine, parts.scalar, index_constant(affine, -slope));
    return (RowMask){.to = index_scale(affine, index_offset(affine, last, 1), channels)};
}

/* Compares what varies along the lanes with a scalar. */
static Value *compare_lanes(Splitter *splitter, IndexComparison comparison, const Site *site)
{
    FormParts parts = form_parts(splitter, comparison.difference);
    Value *scalar = form_scalar(splitter, index_scale(splitter->affine, parts.scalar, -1));
    Value *vector = form_piece(splitter, parts.varying, site, TYPE_INDEX);
    return build_binary(splitter, comparison.operation, scalar, vector);
}

Value *mask_nonnegative(Splitter *splitter, const Index *form, const Site *site)
{
    RowMask row = mask_of_form(splitter, form, site);
    if (row.irregular)
        return compare_lanes(splitter, (IndexComparison){OPERATION_LE, form}, site);
    if (!row.from && !row.to)
        return row.scalar ? row.scalar : tiny_bool(splitter->builder, true);
    const Index *limit =
        index_offset(splitter->affine, row.from ? row.from : row.to, -site_start(site));
    Value *below = mask_below(splitter, limit, site->lanes);
    return row.from ? build_not(splitter, below) : below;
}

Value *mask_comparison(Splitter *splitter, const Op *op, const Site *site)
{
    IndexComparison comparison;
    if (!comparison_at(splitter, op, site, &comparison))
        return NULL;
    const Index *difference = comparison.difference;
    bool varies = form_uses(splitter, difference) & VARIES;
    if (comparison.operation == OPERATION_LE)
        return varies ? mask_nonnegative(splitter, difference, site)
                      : test_decided(splitter, difference);
    if (form_at_least(splitter, difference, 1) ||
        form_at_least(splitter, opposite(splitter, difference), 0))
        return tiny_bool(splitter->builder, comparison.operation == OPERATION_NE);
    return varies ? compare_lanes(splitter, comparison, site) : NULL;
}

static RowMask row_both(Splitter *splitter, RowMask a, RowMask b)
{
    RowMask both = {build_both(splitter, a.scalar, b.scalar), a.from ? a.from : b.from,
                    a.to ? a.to : b.to, a.irregular || b.irregular};
    if (a.from && b.from)
        both.from = index_max(splitter->affine, a.from, b.from);
    if (a.to && b.to)
        both.to = index_min(splitter->affine, a.to, b.to);
    return both;
}

static RowMask row_where(Splitter *splitter, const Value *mask, bool holds, const Site *site);

/* Looks through conjunctions; anything else is a scalar or irregular. */
static RowMask row_make(Splitter *splitter, const Value *mask, bool holds, const Site *site)
{
    const Op *op = splitter->plans[mask->id].eager ? NULL : mask->op;
    Operation operation;
    IndexComparison comparison;
    if (tile_repeats(op))
        return row_where(splitter, op->operands[0], holds, site);
    if (op && op->def == TILE(elementwise) && op_operation(op, &operation)) {
        if (operation == OPERATION_NOT)
            return row_where(splitter, op->operands[0], !holds, site);
        if (operation == (holds ? OPERATION_AND : OPERATION_OR)) {
            RowMask first = row_where(splitter, op->operands[0], holds, site);
            return row_both(splitter, first, row_where(splitter, op->operands[1], holds, site));
        }
    }
    const Type *type = mask->type;
    bool across =
        site->axis < type->rank - 1 && (type_width(type) > 1 || type->shape[site->axis] > 1);
    if (comparison_at(splitter, op, site, &comparison) && comparison.operation == OPERATION_LE) {
        const Index *form =
            holds ? comparison.difference : opposite(splitter, comparison.difference);
        if (across || form_uses(splitter, form) & VARIES || test_decided(splitter, form))
            return mask_of_form(splitter, form, site);
    }
    if (across)
        return (RowMask){.irregular = true};
    Value *piece = piece_get(splitter, mask, site);
    if (piece->type->rank)
        return (RowMask){.irregular = true};
    return (RowMask){.scalar =
                         build_both(splitter, NULL, holds ? piece : build_not(splitter, piece))};
}

static RowMask row_where(Splitter *splitter, const Value *mask, bool holds, const Site *site)
{
    Site row = site_within(site, mask->type);
    row.at[site->axis] = 0;
    /* An interleaved row has as many lanes as the whole tile gives it. */
    MemoKey key = {MEMO_MASK,
                   {mask, splitter->facts, site->interleaved ? site->type : NULL},
                   {site_number(&row), site->axis, holds}};
    RowMask *known = split_recall(splitter, &key);
    if (!known) {
        known = NEW(splitter->arena, RowMask);
        *known = row_make(splitter, mask, holds, site);
        split_remember(splitter, &key, known);
    }
    return *known;
}

RowMask mask_of_row(Splitter *splitter, const Value *mask, const Site *site)
{
    return row_where(splitter, mask, true, site);
}
