/* Rows that a remainder cuts into a few regular parts: one that starts again part of the way
 * along, as in `a[(x + s) % W]`, and one whose lanes take turns, as in `a[x % 2, x // 2]`. */
#include "lower/tiny/memory.h"

enum { MOST_TURNS = 4 };

/* The first quotient or remainder, by a scalar, of something that varies. */
static const Atom *find_division(Splitter *splitter, const Index *form)
{
    for (int i = 0; i < form->count; i++) {
        const Atom *atom = form->terms[i].atom, *found = NULL;
        if (atom->kind == ATOM_MUL) {
            found = find_division(splitter, atom->a);
            found = found ? found : find_division(splitter, atom->b);
        } else if ((atom->kind == ATOM_DIV || atom->kind == ATOM_MOD) &&
                   form_uses(splitter, atom->a) & VARIES &&
                   !(form_uses(splitter, atom->b) & VARIES) &&
                   (!index_is_constant(atom->b) || atom->b->constant > MAX_CHANNELS)) {
            found = atom;
        }
        if (found)
            return found;
    }
    return NULL;
}

/* The form where the division's quotient is known. */
static const Index *with_quotient(Affine *affine, const Index *form, const Atom *division,
                                  const Index *quotient)
{
    const Index *result = index_constant(affine, form->constant);
    for (int i = 0; i < form->count; i++) {
        const Atom *atom = form->terms[i].atom;
        bool is_same = atom->a == division->a && atom->b == division->b;
        const Index *value = index_of_atom(affine, atom);
        if (is_same && atom->kind == ATOM_DIV) {
            value = quotient;
        } else if (is_same && atom->kind == ATOM_MOD) {
            value = index_sub(affine, atom->a, index_mul(affine, quotient, atom->b));
        } else if (atom->kind == ATOM_MUL) {
            const Index *a = with_quotient(affine, atom->a, division, quotient);
            value = index_mul(affine, a, with_quotient(affine, atom->b, division, quotient));
        }
        result = index_add_scaled(affine, result, form->terms[i].coefficient, value);
    }
    return result;
}

static Row row_part(Splitter *splitter, Row row, const Index *offset, RowMask mask)
{
    row.mask = mask;
    row.slack = 0;
    row_move(splitter, &row, form_simplify(splitter, offset));
    return row;
}

static Value *load_part(Splitter *splitter, Row part)
{
    return index_is_constant(part.varying) ? load_row(splitter, &part)
                                           : load_pattern(splitter, &part);
}

/* Whether sums of a few such forms cannot wrap. The limit is too large for a proof to carry. */
static bool has_room(Splitter *splitter, const Index *form)
{
    static const Wide FURTHEST = (Wide)SMALL_BUFFER * SMALL_BUFFER;
    return facts_most(splitter->affine, splitter->facts, form) <= FURTHEST &&
           facts_least(splitter->affine, splitter->facts, form) >= -FURTHEST;
}

/* The row before it starts again, and after. Returns the lane where it does, or NULL. */
static const Index *find_wrap(Splitter *splitter, const Row *row, Row *parts)
{
    Affine *affine = splitter->affine;
    const Site *site = &row->site;
    const Atom *division = row->mask.irregular || row->mask.from || site->lanes == 1 ||
                                   !target_has(splitter->target, FEATURE_SIMD)
                               ? NULL
                               : find_division(splitter, row->varying);
    if (!division)
        return NULL;
    int64_t channels = site_channels(site);
    const Index *lane = form_lane(splitter, site);
    FormParts dividend = form_parts(splitter, division->a);
    if (dividend.varying != index_div(affine, lane, index_constant(affine, channels)) ||
        !form_at_least(splitter, division->b, site_extent(site) / channels) ||
        !has_room(splitter, dividend.scalar) || !has_room(splitter, division->b))
        return NULL;
    const Index *quotient = index_div(affine, dividend.scalar, division->b);
    const Index *left =
        index_sub(affine, division->b, index_mod(affine, dividend.scalar, division->b));
    const Index *turn = index_scale(affine, left, channels), *to = row_to(splitter, row);
    const Index *offset = index_add(affine, row->base, row->varying);
    RowMask masks[] = {{row->mask.scalar, NULL, index_min(affine, turn, to)},
                       {row->mask.scalar, turn, row->mask.to}};
    for (int i = 0; i < 2; i++)
        parts[i] = row_part(
            splitter, *row,
            with_quotient(affine, offset, division, index_offset(affine, quotient, i)), masks[i]);
    return turn;
}

Value *load_wrapped(Splitter *splitter, const Row *row)
{
    const Site *site = &row->site;
    Row parts[2];
    const Index *turn = find_wrap(splitter, row, parts);
    Value *first = turn ? load_part(splitter, parts[0]) : NULL;
    Value *second = first ? load_part(splitter, parts[1]) : NULL;
    if (!second)
        return NULL;
    Value *is_first = mask_between(
        splitter, NULL, index_offset(splitter->affine, turn, -site_start(site)), site->lanes);
    return build_spread(splitter, build_select(splitter, is_first, first, second), site->lanes);
}

bool store_wrapped(Splitter *splitter, const Row *row, Value *value)
{
    Row parts[2];
    if (!find_wrap(splitter, row, parts) || !row_is_dense(&parts[0]) || !row_is_dense(&parts[1]))
        return false;
    store_row(splitter, &parts[0], value);
    store_row(splitter, &parts[1], value);
    return true;
}

/* A subscript that goes round a few values, along a stride that is not a constant; or -1. Gives the
 * part of it that does so, and the first lane with each value. */
static int find_turns(Splitter *splitter, const Row *row, const Index **turn, int64_t *firsts,
                      int *count)
{
    EACH (subscript, row->transfer->subscripts) {
        const Index *form = form_at(splitter, subscript, &row->site);
        FormParts parts = form ? form_parts(splitter, form) : (FormParts){0};
        if (!form || index_is_constant(parts.varying) || !index_is_constant(parts.mixed))
            continue;
        *count = 0;
        for (int64_t lane = 0; lane < site_extent(&row->site) && *count <= MOST_TURNS; lane++) {
            int same = 0;
            while (same < *count &&
                   form_evaluate(parts.pattern, firsts[same]) != form_evaluate(parts.pattern, lane))
                same++;
            if (same == *count)
                firsts[(*count)++] = lane;
        }
        *turn = parts.pattern;
        if (*count <= MOST_TURNS && !index_is_constant(row->transfer->strides[subscript_at]))
            return subscript_at;
    }
    return -1;
}

/* Each lane reads under every value of that subscript, since each subscript is in range on its own.
 */
Value *load_by_turns(Splitter *splitter, const Row *row)
{
    Affine *affine = splitter->affine;
    const Site *site = &row->site;
    const Index *turn;
    int64_t firsts[MOST_TURNS + 1];
    int count;
    int dimension = row->pattern || row->mask.irregular || row->mask.from ||
                            site->axis != site->type->rank - 1 ||
                            !target_has(splitter->target, FEATURE_SIMD)
                        ? -1
                        : find_turns(splitter, row, &turn, firsts, &count);
    Value *piece = NULL;
    for (int i = 0; dimension >= 0 && i < count; i++) {
        int64_t value = form_evaluate(turn, firsts[i]);
        const Index *away = index_mul(affine, index_offset(affine, turn, -value),
                                      row->transfer->strides[dimension]);
        RowMask mask = row->mask;
        const Index *later = index_offset(affine, row_to(splitter, row), -firsts[i] - 1);
        mask.scalar = build_both(splitter, mask.scalar, mask_test(splitter, later));
        const Index *offset = index_add(affine, row->base, row->varying);
        Value *part =
            load_part(splitter, row_part(splitter, *row, index_sub(affine, offset, away), mask));
        if (!part)
            return NULL;
        Scalar is_own[MAX_LANES];
        for (int lane = 0; lane < site->lanes; lane++)
            is_own[lane].i = form_evaluate(turn, site_start(site) + lane) == value;
        Value *own =
            tiny_constants(splitter->builder, piece_type(splitter, TYPE_BOOL, site->lanes), is_own);
        piece = piece ? build_select(splitter, own, part, piece) : part;
    }
    return piece ? build_spread(splitter, piece, site->lanes) : NULL;
}
