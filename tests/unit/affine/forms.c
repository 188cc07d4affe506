/* Holds forms, proofs, the simplifier, hulls and solving to direct evaluation. Each random form is
 * built beside a table of its value at every point of a small grid. */
#include "affine/hull.h"
#include "kernel/random.h"

#include <criterion/criterion.h>

enum { SYMBOLS = 3, SIDE = 9, POINTS = SIDE * SIDE * SIDE, ROUNDS = 1500 };

/* The last symbol has no range as far as the forms know. */
static const int64_t corners[SYMBOLS] = {0, -4, -3};

typedef struct {
    const Index *form;
    int64_t values[POINTS];
} Sample;

typedef struct {
    Affine *affine;
    Random random;
    const Index *symbols[SYMBOLS];
    const Facts *facts;
    bool allowed[POINTS]; /* by the facts */
} World;

static int64_t coordinate(int point, int symbol)
{
    for (int i = 0; i < symbol; i++)
        point /= SIDE;
    return corners[symbol] + point % SIDE;
}

/* Calls stand for this, which falls all the way. */
static int64_t falling(int64_t argument)
{
    return -int_div(3 * argument, 4);
}

static int64_t atom_value(void *context, const Atom *atom, int64_t argument)
{
    return atom->kind == ATOM_CALL ? falling(argument)
                                   : coordinate(*(int *)context, atom->name[0] - 'a');
}

static int64_t value_at(const Index *form, int point)
{
    return index_evaluate(form, atom_value, &point);
}

/* Written afresh, so as not to lean on int_div. */
static int64_t floor_divide(int64_t a, int64_t b)
{
    return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0;
}

typedef enum { ADD, SUB, MIN, MAX, MUL, DIV, MOD, CALL, FOLD, KINDS } Kind;

static int64_t apply_directly(Kind kind, int64_t a, int64_t b)
{
    int64_t rest = b ? a - b * floor_divide(a, b) : 0;
    const int64_t results[KINDS] = {a + b,         a - b,      a < b ? a : b,
                                    a > b ? a : b, a * b,      floor_divide(a, b),
                                    rest,          falling(a), rest < b - rest ? rest : b - rest};
    return results[kind];
}

static const Index *apply_to_forms(Affine *affine, Kind kind, const Index *a, const Index *b)
{
    static const Index *(*const makers[])(Affine *, const Index *, const Index *) = {
        index_add, index_sub, index_min, index_max, index_mul, index_div, index_mod};
    if (kind == CALL)
        return index_call(affine, "falling", RANGE_ALL, corners, -1, a);
    if (kind != FOLD)
        return makers[kind](affine, a, b);
    const Index *rest = index_mod(affine, a, b);
    return index_min(affine, rest, index_sub(affine, b, rest));
}

static Sample *sample_create(World *world, int depth)
{
    Sample *sample = NEW(world->affine->arena, Sample);
    int choice = random_below(&world->random, depth > 0 ? 12 : depth == 0 ? 4 : 1);
    if (choice < 4) {
        int64_t constant = random_below(&world->random, 12) - 3;
        sample->form =
            choice ? world->symbols[choice - 1] : index_constant(world->affine, constant);
        for (int point = 0; point < POINTS; point++)
            sample->values[point] = choice ? coordinate(point, choice - 1) : constant;
        return sample;
    }
    Kind kind = random_below(&world->random, KINDS);
    bool by_constant = kind >= MUL && random_below(&world->random, 3);
    const Sample *a = sample_create(world, depth - 1);
    const Sample *b = sample_create(world, by_constant ? -1 : depth - 1);
    sample->form = apply_to_forms(world->affine, kind, a->form, b->form);
    for (int point = 0; point < POINTS; point++)
        sample->values[point] = apply_directly(kind, a->values[point], b->values[point]);
    return sample;
}

static World world_create(int seed, int fact_count)
{
    World world = {affine_create(arena_create()), {seed}};
    static const char *const names[SYMBOLS] = {"a", "b", "c"};
    for (int i = 0; i < SYMBOLS; i++) {
        Range range = i < SYMBOLS - 1 ? (Range){corners[i], corners[i] + SIDE - 1} : RANGE_ALL;
        world.symbols[i] = index_symbol(world.affine, names[i], range, NULL);
    }
    for (int point = 0; point < POINTS; point++)
        world.allowed[point] = true;
    for (int i = 0; i < fact_count; i++) {
        const Sample *less = sample_create(&world, 2), *more = sample_create(&world, 1);
        world.facts = facts_assume(world.affine, world.facts, less->form, more->form);
        for (int point = 0; point < POINTS; point++)
            world.allowed[point] &= less->values[point] <= more->values[point];
    }
    return world;
}

/* Criterion's assertions are too slow to make at every point. */
#define EVERYWHERE(world, form, condition)                                                       \
    for (int point = 0; point < POINTS; point++)                                                 \
        if ((world).allowed[point] && !(condition))                                              \
    cr_assert_fail("round %d, point %d, %s: %s", round, point, index_text((world).affine, form), \
                   #condition)

Test(affine, forms_have_their_values_and_ranges)
{
    for (int round = 0; round < ROUNDS; round++) {
        World world = world_create(round, 0);
        const Sample *sample = sample_create(&world, 4);
        const Index *form = sample->form;
        EVERYWHERE(world, form, value_at(form, point) == sample->values[point]);
        EVERYWHERE(world, form, range_within(range_point(sample->values[point]), form->range));
        arena_destroy(world.affine->arena);
    }
}

Test(affine, equal_sums_are_one_form)
{
    for (int round = 0; round < ROUNDS; round++) {
        World world = world_create(round, 0);
        Affine *affine = world.affine;
        const Index *a = sample_create(&world, 3)->form, *b = sample_create(&world, 3)->form;
        cr_assert_eq(index_add(affine, a, b), index_add(affine, b, a));
        cr_assert_eq(index_sub(affine, index_add(affine, a, b), b), a);
        cr_assert_eq(index_div(affine, index_scale(affine, a, 6), index_constant(affine, 3)),
                     index_add(affine, a, a));
        arena_destroy(affine->arena);
    }
}

Test(affine, a_stride_comes_out_of_a_product_again)
{
    World world = world_create(0, 0);
    Affine *affine = world.affine;
    const Index *a = world.symbols[0], *b = world.symbols[1], *c = world.symbols[2];
    const Index *row = index_offset(affine, index_scale(affine, b, 16), 32);
    const Index *plane = index_mul(affine, index_offset(affine, a, 5), row);
    const Index *steps = index_offset(affine, index_scale(affine, c, -3), 2);
    cr_expect_eq(index_quotient(affine, index_mul(affine, steps, row), row), steps);
    const Index *planes = index_mul(affine, steps, plane);
    const Index *offset = index_add(affine, planes, index_mul(affine, c, row));
    cr_expect_eq(index_quotient(affine, offset, plane), steps);
    const Index *zero = index_constant(affine, 0);
    cr_expect_eq(index_quotient(affine, index_mul(affine, b, c), row), zero);
    arena_destroy(affine->arena);
}

Test(affine, substitution_keeps_values)
{
    for (int round = 0; round < ROUNDS; round++) {
        World world = world_create(round, 0);
        const Sample *sample = sample_create(&world, 3);
        /* c = a - 3 stays on the grid. */
        const Index *form = index_substitute(world.affine, sample->form, world.symbols[2],
                                             index_offset(world.affine, world.symbols[0], -3));
        cr_assert_not(index_uses(form, world.symbols[2]));
        EVERYWHERE(world, form,
                   value_at(form, point) ==
                       sample->values[point % (SIDE * SIDE) + point % SIDE * SIDE * SIDE]);
        arena_destroy(world.affine->arena);
    }
}

Test(affine, what_is_proved_is_true)
{
    int proofs = 0, improvements = 0;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        World world = world_create(round, round % 4);
        const Sample *a = sample_create(&world, 3), *b = sample_create(&world, 2);
        Wide least = facts_least(world.affine, world.facts, a->form);
        Wide most = facts_most(world.affine, world.facts, a->form);
        bool proved = facts_prove(world.affine, world.facts, a->form, b->form);
        EVERYWHERE(world, a->form, least <= a->values[point] && a->values[point] <= most);
        EVERYWHERE(world, a->form, !proved || a->values[point] <= b->values[point]);
        proofs += proved && index_sub(world.affine, b->form, a->form)->range.least < 0;
        improvements += least > a->form->range.least || most < a->form->range.most;
        arena_destroy(world.affine->arena);
    }
    cr_expect_gt(proofs, ROUNDS / 20, "only %d proofs went beyond ranges", proofs);
    cr_expect_gt(improvements, ROUNDS / 5, "only %d bounds went beyond ranges", improvements);
}

Test(affine, simplifying_keeps_values)
{
    int changes = 0;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        World world = world_create(round, round % 4);
        const Sample *sample = sample_create(&world, 4);
        const Index *simple = facts_simplify(world.affine, world.facts, sample->form);
        EVERYWHERE(world, sample->form, value_at(simple, point) == sample->values[point]);
        changes += simple != sample->form;
        arena_destroy(world.affine->arena);
    }
    cr_expect_gt(changes, ROUNDS / 20, "only %d forms were simplified", changes);
}

static bool hull_holds(Hull hull, int point, int64_t value)
{
    return (!hull.least || value_at(hull.least, point) <= value) &&
           (!hull.most || value <= value_at(hull.most, point));
}

/* An interval for c, in terms of a and b. */
static Hull random_interval(World *world)
{
    const Index *start =
        index_offset(world->affine, world->symbols[1], random_below(&world->random, 3));
    const Index *length = random_below(&world->random, 2)
                              ? world->symbols[0]
                              : index_constant(world->affine, random_below(&world->random, 5));
    return (Hull){start, index_add(world->affine, start, length)};
}

Test(affine, hulls_hold_every_value)
{
    int bounded = 0;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        World world = world_create(round, 0);
        const Index *c = world.symbols[2];
        const Sample *sample = sample_create(&world, 3);
        Hull over = random_interval(&world);
        Hull hull = index_hull_over(world.affine, NULL, sample->form, c, over);
        cr_assert_not((hull.least && index_uses(hull.least, c)) ||
                      (hull.most && index_uses(hull.most, c)));
        EVERYWHERE(world, sample->form,
                   !hull_holds(over, point, coordinate(point, 2)) ||
                       hull_holds(hull, point, sample->values[point]));
        bounded += hull.least && hull.most;
        arena_destroy(world.affine->arena);
    }
    cr_expect_eq(bounded, 2 * ROUNDS);
}

Test(affine, solving_keeps_every_solution)
{
    int solved = 0;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        World world = world_create(round, 0);
        const Sample *condition = sample_create(&world, 3);
        Hull before = random_interval(&world), after = before;
        bool exact = index_solve(world.affine, NULL, condition->form, world.symbols[2], &after);
        for (int point = 0; point < POINTS; point++)
            world.allowed[point] = hull_holds(before, point, coordinate(point, 2));
        EVERYWHERE(world, condition->form,
                   hull_holds(after, point, coordinate(point, 2))
                       ? !exact || condition->values[point] >= 0
                       : condition->values[point] < 0);
        solved += exact && (after.least != before.least || after.most != before.most);
        arena_destroy(world.affine->arena);
    }
    cr_expect_gt(solved, ROUNDS / 20, "only %d conditions were solved", solved);
}

Test(affine, what_never_falls_does_not)
{
    int rising = 0;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        World world = world_create(round, 0);
        const Sample *sample = sample_create(&world, 3);
        bool claimed = index_never_falls(world.affine, NULL, sample->form, world.symbols[2]);
        EVERYWHERE(world, sample->form,
                   !claimed || point < SIDE * SIDE ||
                       sample->values[point - SIDE * SIDE] <= sample->values[point]);
        rising += claimed && index_uses(sample->form, world.symbols[2]);
        arena_destroy(world.affine->arena);
    }
    cr_expect_gt(rising, ROUNDS / 5, "only %d forms were seen to rise", rising);
}
