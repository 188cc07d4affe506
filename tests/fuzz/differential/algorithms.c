/* Random algorithms: a few inputs, a pipeline of definitions and updates, and an output or two.
 * They are well typed by construction, and nearly always in range. */
#include "fuzz/differential/algorithm_generator.h"

#include <string.h>

static const char preamble[] = "param shift: i32\n"
                               "param far: i32\n"
                               "param edge: index\n"
                               "param brink: i64\n"
                               "param gain: f32\n"
                               "const grid = [[1, 2, 7], [0, 5, 3]]\n"
                               "const taps = [1, 4, 6, 3, 2]\n"
                               "fn mix(a, b) = a + (b - a) * 3\n"
                               "fn number(a) = if isnan(a) then 0 else a\n"
                               "fn whole(a) = i32(a) % 8 - 3\n";

static const char *const variable_names[MOST_DIMENSIONS] = {"c", "y", "x"};

static const char *variable_name(const ReadableArray *array, int dimension)
{
    return variable_names[MOST_DIMENSIONS - array->rank + dimension];
}

static ReadableArray invent_array(AlgorithmGenerator *generator, const char *prefix)
{
    static const int ranks[] = {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 3, 3, 3, 0};
    static const char *const sizes[MOST_DIMENSIONS] = {NULL, "H", "W"};
    static const int constants[] = {1, 2, 3, 3, 4, 5, 8, 16, 19};
    Random *random = generator->random;
    ReadableArray array = {arena_format(generator->arena, "%s%d", prefix, generator->name_count++)};
    array.type = invent_type(generator);
    if (generator->channels && chance(random, 80))
        return (ReadableArray){
            array.name, array.type, 3, {{"H"}, {"W"}, {NULL, generator->channels}}};
    array.rank = CHOOSE(random, ranks);
    bool interleaved = array.rank == 3 && chance(random, 40);
    for (int d = 0; d < array.rank; d++) {
        const char *size = sizes[(MOST_DIMENSIONS - array.rank + d + interleaved) % 3];
        if (size && chance(random, 12))
            size = CHOOSE(random, sizes);
        array.lengths[d].size = size;
        if (!size)
            array.lengths[d].plus = constants[random_below(random, array.rank == 3 ? 5 : 9)];
        else if (chance(random, *prefix == 'o' ? 8 : 35))
            array.lengths[d].plus = 1 + random_below(random, 4);
    }
    return array;
}

static void declare(AlgorithmGenerator *generator, const char *keyword, ReadableArray *array,
                    int percent_padded)
{
    static const char *const pads[] = {"edge", "edge",      "edge", "reflect",
                                       "wrap", "symmetric", "0",    "7"};
    text_format(&generator->text, "%s %s: %s[", keyword, array->name,
                scalar_type_name(array->type));
    for (int d = 0; d < array->rank; d++)
        text_format(&generator->text, "%s%s", d ? ", " : "",
                    length_text(generator, array->lengths[d]));
    text_add(&generator->text, "]");
    array->declared = true;
    array->fenced = !array->rank || !chance(generator->random, percent_padded);
    if (!array->fenced) {
        const char *pad = CHOOSE(generator->random, pads);
        text_format(&generator->text, " pad %s",
                    array->type == TYPE_BOOL && !pad[1] ? "true" : pad);
    }
    text_add(&generator->text, "\n");
}

/* Arrays defined together. */
typedef struct {
    ReadableArray members[2];
    int count;
} ArrayGroup;

static void enter_pure(AlgorithmGenerator *generator, const ReadableArray *array, int dimension)
{
    generator->locals[generator->local_count++] =
        (Local){variable_name(array, dimension), .within = array->fenced || array->declared,
                .length = array->lengths[dimension]};
}

static const char *element(AlgorithmGenerator *generator, const ReadableArray *array,
                           const char *const *subscripts)
{
    Text text = {.arena = generator->arena};
    text_format(&text, "%s[", array->name);
    for (int d = 0; d < array->rank; d++)
        text_format(&text, "%s%s", d ? ", " : "", subscripts[d]);
    text_add(&text, "]");
    return text_string(&text);
}

static void write_statement(AlgorithmGenerator *generator, const ArrayGroup *group,
                            const char *const *subscripts, const char *assignment,
                            const char *const *values)
{
    for (int i = 0; i < group->count; i++)
        text_format(&generator->text, "%s%s", i ? ", " : "",
                    element(generator, &group->members[i], subscripts));
    if (group->count == 1 || !values[1])
        text_format(&generator->text, " %s %s", assignment, values[0]);
    else
        text_format(&generator->text, " %s (%s, %s)", assignment, values[0], values[1]);
}

/* Whether the array's sums must stay whole numbers, to be exact in any order. */
static bool stays_whole(const AlgorithmGenerator *generator, const ArrayGroup *group)
{
    return generator->any_order && (scalar_type_is_float(group->members[0].type) ||
                                    scalar_type_is_float(group->members[group->count - 1].type));
}

static void write_definition(AlgorithmGenerator *generator, const ArrayGroup *group,
                             bool is_updated)
{
    Random *random = generator->random;
    const ReadableArray *first = &group->members[0];
    const char *subscripts[MOST_DIMENSIONS] = {0}, *values[2] = {0};
    generator->local_count = 0;
    for (int d = 0; d < first->rank; d++) {
        subscripts[d] = variable_name(first, d);
        enter_pure(generator, first, d);
    }
    ScalarType last = group->members[group->count - 1].type;
    bool together = group->count == 2 && first->type != TYPE_INDEX && last != TYPE_INDEX &&
                    (first->type != TYPE_BOOL || last == TYPE_BOOL) &&
                    !(is_updated && stays_whole(generator, group)) && chance(random, 50);
    if (together)
        values[0] = invent_tuple_reduction(generator, first->type, last);
    for (int i = 0; i < group->count && !together; i++) {
        ScalarType type = group->members[i].type;
        int depth = 1 + random_below(random, 2);
        if (is_updated && chance(random, 40))
            values[i] = invent_from(generator, "$t(0)", type, 0);
        else if (type == TYPE_INDEX || chance(random, group->count == 1 ? 30 : 5))
            values[i] = invent_reduction(generator, type, 1);
        else if (is_updated && stays_whole(generator, group))
            values[i] = invent_term(generator, type, depth);
        else
            values[i] = invent_value(generator, type, depth);
    }
    write_statement(generator, group, subscripts, "=", values);
    text_add(&generator->text, "\n");
}

/* A scatter, a scan or a plain accumulation, as the dice fall. */
static void write_update(AlgorithmGenerator *generator, const ArrayGroup *group)
{
    static const char *const assignments[] = {"+=", "+=",   "+=",   "-=", "=",
                                              "=",  "min=", "max=", "*="};
    static const char *const bitwise[] = {"|=", "&=", "^="};
    Random *random = generator->random;
    ReadableArray written = group->members[0];
    written.fenced |= written.declared;
    const char *subscripts[MOST_DIMENSIONS] = {0}, *others[MOST_DIMENSIONS] = {0}, *values[2] = {0};
    generator->local_count = 0;
    for (int d = 0; d < written.rank; d++)
        if (chance(random, 65)) {
            subscripts[d] = others[d] = variable_name(&written, d);
            if (generator->local_count && chance(random, 5)) /* a diagonal */
                subscripts[d] = others[d] = generator->locals[0].name;
            else
                enter_pure(generator, &written, d);
        }
    int pure_count = generator->local_count;
    const char *steps = chance(random, 85) ? invent_steps(generator) : NULL;

    /* The other subscripts mostly use no pure variable, as in real scatters. */
    AlgorithmGenerator inner = *generator;
    if (chance(random, 90)) {
        inner.local_count -= pure_count;
        for (int i = 0; i < inner.local_count; i++)
            inner.locals[i] = generator->locals[pure_count + i];
    }
    for (int d = 0; d < written.rank; d++)
        if (!subscripts[d]) {
            subscripts[d] =
                arena_format(generator->arena, "%s + 0", invent_subscript(&inner, &written, d, 0));
            others[d] = invent_subscript(&inner, &written, d, 0);
        }
    generator->name_count = inner.name_count;

    bool whole = stays_whole(generator, group), has_bool = false, has_float = false;
    for (int i = 0; i < group->count; i++) {
        const ReadableArray *member = &group->members[i];
        has_bool |= member->type == TYPE_BOOL;
        has_float |= scalar_type_is_float(member->type);
        values[i] = invent_term(generator, member->type, 1);
        if (!whole && chance(random, 35))
            values[i] =
                arena_format(generator->arena, "(%s %s (%s))", element(generator, member, others),
                             member->type == TYPE_BOOL ? "!=" : "-", values[i]);
    }
    const char *assignment = assignments[random_below(random, whole ? 6 : COUNT_OF(assignments))];
    if (has_bool)
        assignment = "=";
    if (!has_float && (!has_bool || group->count == 1) && chance(random, has_bool ? 60 : 20))
        assignment = CHOOSE(random, bitwise);
    write_statement(generator, group, subscripts, assignment, values);
    if (steps)
        text_format(&generator->text, " for %s", steps);
    text_format(&generator->text, "%s\n", steps ? invent_filter(generator) : "");
}

/* How a recurrence joins an earlier element to a term. Floats that may be added in any order keep
 * to the first three, which are then exact. */
static const char *recurrence_value(AlgorithmGenerator *generator, const ArrayGroup *group,
                                    const char *prior, const char *own)
{
    Arena *arena = generator->arena;
    ScalarType type = group->members[0].type;
    const char *term = invent_term(generator, type, 1);
    if (type == TYPE_BOOL)
        return arena_format(arena, "%s %s (%s)", prior, chance(generator->random, 50) ? "|" : "^",
                            term);
    int forms = stays_whole(generator, group) ? 3 : scalar_type_is_float(type) ? 7 : 9;
    switch (random_below(generator->random, forms)) {
    case 0:
        return arena_format(arena, "%s + (%s)", prior, term);
    case 1:
        return arena_format(arena, "max(%s, %s)", prior, term);
    case 2:
        return arena_format(arena, "min(%s, %s, %s)", prior, own, term);
    case 3:
        return arena_format(arena, "%s - %s * (%s)", own, prior, term);
    case 4:
        return arena_format(arena, "%s + 3 * ((%s) - %s)", prior, term, prior);
    case 5:
        return arena_format(arena, "(%s) * %s", term, prior);
    case 6:
        return arena_format(arena, "%s * %s + (%s)", prior, prior,
                            invent_reduction(generator, type, 1));
    case 7:
        return arena_format(arena, "%s ^ %s ^ (%s)", own, prior, term);
    default:
        return arena_format(arena, "(%s) & %s", term, prior);
    }
}

/* An update that runs along one dimension, and reads back what it wrote. */
static void write_recurrence(AlgorithmGenerator *generator, const ArrayGroup *group)
{
    Arena *arena = generator->arena;
    Random *random = generator->random;
    const ReadableArray *array = &group->members[0];
    const char *subscripts[MOST_DIMENSIONS] = {0}, *earlier[MOST_DIMENSIONS] = {0};
    int along = random_below(random, array->rank);
    int distance = chance(random, 70) ? 1 : 2 + random_below(random, 2);
    bool reverse = chance(random, 25), reads_pad = array->declared && !array->fenced;
    generator->local_count = 0;
    for (int d = 0; d < array->rank; d++) {
        subscripts[d] = earlier[d] = variable_name(array, d);
        enter_pure(generator, array, d);
    }
    const char *step = subscripts[along], *length = length_text(generator, array->lengths[along]);
    generator->locals[along].is_step = true;
    const char *behind = arena_format(arena, "%s + %d", step, distance);
    int first = 0, spare = reads_pad ? 0 : distance;
    if (reverse) {
        earlier[along] = behind;
    } else if (chance(random, 25)) {
        subscripts[along] = behind;
        spare = distance;
    } else {
        earlier[along] = arena_format(arena, "%s - %d", step, distance);
        first = spare;
        spare = 0;
    }
    /* A second step, across the first, may read its neighbours in the earlier row or in its own. */
    int across = array->rank - 1 - (along == array->rank - 1);
    const char *second = "";
    if (across >= 0 && array->declared && chance(random, 45)) {
        generator->locals[across].is_step = true;
        int shift = random_below(random, 7) - 3;
        const char *range = arena_format(arena, "%d..%s - %d", reads_pad || shift > 0 ? 0 : -shift,
                                         length_text(generator, array->lengths[across]),
                                         reads_pad || shift < 0 ? 0 : shift);
        second = arena_format(arena, chance(random, 35) ? ", %s in reverse(%s)" : ", %s in %s",
                              subscripts[across], range);
        earlier[across] = arena_format(arena, "%s + %d", subscripts[across], shift);
        if (chance(random, 35))
            earlier[along] = subscripts[along];
    }
    const char *prior = element(generator, array, earlier);
    const char *value =
        recurrence_value(generator, group, prior, element(generator, array, subscripts));
    bool adds = array->type != TYPE_BOOL && chance(random, 20);
    write_statement(generator, group, subscripts, adds ? "+=" : "=", adds ? &prior : &value);
    text_format(&generator->text, " for %s in %s%d..%s - %d%s%s\n", step, reverse ? "reverse(" : "",
                first, length, spare, reverse ? ")" : "", second);
}

/* An update that is repeated for as long as its filter lets an element through. */
static void write_iteration(AlgorithmGenerator *generator, const ArrayGroup *group)
{
    const ReadableArray *array = &group->members[0];
    const char *subscripts[MOST_DIMENSIONS] = {0};
    generator->local_count = 0;
    for (int d = 0; d < array->rank; d++) {
        subscripts[d] = variable_name(array, d);
        enter_pure(generator, array, d);
    }
    const char *own = element(generator, array, subscripts);
    text_format(&generator->text, "%s = %s - 1 - %s(turn %% 2) for turn in 0..20 where %s > 2%s\n",
                own, own, scalar_type_name(array->type), own,
                chance(generator->random, 30) ? " and turn != 3" : "");
}

/* A family of arrays, each from the one before it, as in a pyramid or a repeated blur. */
static void write_family(AlgorithmGenerator *generator)
{
    ReadableArray member = invent_array(generator, "f");
    const char *stem = member.name, *subscripts[MOST_DIMENSIONS] = {0};
    for (int d = 0; d < member.rank; d++)
        subscripts[d] = variable_name(&member, d);
    member.name = arena_format(generator->arena, "%s@0", stem);
    write_definition(generator, &(ArrayGroup){{member}, 1}, false);

    AlgorithmGenerator inner = *generator;
    inner.arrays.count = inner.arrays.capacity = 0;
    member.name = arena_format(generator->arena, "%s@(level - 1)", stem);
    VEC_PUSH(generator->arena, inner.arrays, member);
    const char *value = invent_value(&inner, member.type, 1);
    generator->name_count = inner.name_count;
    member.name = arena_format(generator->arena, "%s@level", stem);
    text_format(&generator->text, "for level in 1..=2 { %s = %s }\n",
                element(generator, &member, subscripts), value);
    member.name = arena_format(generator->arena, "%s@2", stem);
    VEC_PUSH(generator->arena, generator->arrays, member);
}

const char *matrix_element(AlgorithmGenerator *generator, const char *outer, const char *step)
{
    ReadableArray *matrix = &generator->arrays.items[0];
    for (int i = 0; i < generator->arrays.count; i++)
        if (generator->arrays.items[i].rank == 2 && chance(generator->random, 60))
            matrix = &generator->arrays.items[i];
    matrix->is_read = true;
    const char *subscripts[] = {outer, step};
    bool transposed = chance(generator->random, 50);
    const char *places[MOST_DIMENSIONS] = {subscripts[transposed], subscripts[!transposed]};
    for (int d = 0; d < 2 && matrix->fenced; d++)
        if (*places[d] != "yx"[d] || !matrix->lengths[d].size ||
            *matrix->lengths[d].size != "HW"[d])
            places[d] = arena_format(generator->arena, "min(%s, %s - 1)", places[d],
                                     length_text(generator, matrix->lengths[d]));
    return element(generator, matrix, places);
}

static const char *narrow_factor(AlgorithmGenerator *generator, const char *type,
                                 const char *element)
{
    static const char *const narrow[] = {"u8", "u8", "i8", "i8", "i16"};
    static const char *const tails[] = {"", "", "", "", "", "", " - 3", " & 15", " * 2"};
    const char *tail = CHOOSE(generator->random, tails);
    return arena_format(generator->arena, "(%s(%s(%s))%s)", type, CHOOSE(generator->random, narrow),
                        element, tail);
}

static const char *integer_term(AlgorithmGenerator *generator, const char *type, const char *a,
                                const char *b)
{
    const char *inner = chance(generator->random, 80)   ? type
                        : chance(generator->random, 50) ? "i32"
                                                        : "i16";
    a = narrow_factor(generator, inner, a);
    b = narrow_factor(generator, inner, b);
    return chance(generator->random, 80)
               ? arena_format(generator->arena, "%s(%s * %s)", type, a, b)
               : arena_format(generator->arena, "%s(abs(%s - %s))", type, a, b);
}

/* A product of matrices, in the types that matrix and dot-product units take. */
static void write_product(AlgorithmGenerator *generator, bool gpu)
{
    static const struct {
        ScalarType type;
        const char *factor;
    } kinds[] = {{TYPE_I32}, {TYPE_F32, "bf16"}, {TYPE_F32, "f16"}};
    /* A CPU's units take the first two, and a GPU's the last two. Floats need ANY_ORDER. */
    int kind = chance(generator->random, 10)
                   ? random_below(generator->random, COUNT_OF(kinds))
                   : gpu + (generator->any_order && chance(generator->random, 60));
    ReadableArray product = {arena_format(generator->arena, "out%d", generator->name_count++),
                             kinds[kind].type,
                             2,
                             {{"H"}, {"W"}}};
    static const ScalarType integers[] = {TYPE_I32, TYPE_I32, TYPE_I32,
                                          TYPE_U32, TYPE_I64, TYPE_U64};
    product.type = kind ? product.type : CHOOSE(generator->random, integers);
    const char *type = scalar_type_name(product.type),
               *whole = kind && generator->any_order ? "whole" : "";
    const char *a = matrix_element(generator, "y", "k"), *b = matrix_element(generator, "x", "k");
    declare(generator, "output", &product, 0);
    const char *term =
        kind ? arena_format(generator->arena, "%s(%s(%s(%s))) * %s(%s(%s(%s)))", type,
                            kinds[kind].factor, whole, a, type, kinds[kind].factor, whole, b)
             : integer_term(generator, type, a, b);
    static const char *const masks[] = {" where k <= y", " where k > x and k % 4 != 1"};
    const char *mask = gpu && chance(generator->random, 25) ? CHOOSE(generator->random, masks) : "";
    text_format(&generator->text, "%s[y, x] = sum(%s for k in 0..%s%s)\n", product.name, term,
                chance(generator->random, 50) ? "H" : "W", mask);
}

static void write_updates(AlgorithmGenerator *generator, const ArrayGroup *group)
{
    Random *random = generator->random;
    const ReadableArray *first = &group->members[0];
    for (int count = 1 + chance(random, 30); count > 0; count--)
        if (group->count == 1 && first->rank && chance(random, 35))
            write_recurrence(generator, group);
        else if (group->count == 1 && first->type != TYPE_BOOL && chance(random, 10))
            write_iteration(generator, group);
        else
            write_update(generator, group);
}

static void write_stage(AlgorithmGenerator *generator, bool is_output)
{
    Random *random = generator->random;
    ArrayGroup group = {{invent_array(generator, is_output ? "out" : "f")},
                        chance(random, 10) ? 2 : 1};
    ReadableArray *first = &group.members[0];
    bool declared = is_output || chance(random, 35), is_updated = chance(random, 32);
    first->fenced = chance(random, 35);
    if (!declared && group.count == 1 && chance(random, 7))
        first->type = TYPE_INDEX, is_updated = false;
    group.members[1] = *first;
    group.members[1].name = arena_format(generator->arena, "%sb", first->name);
    group.members[1].type = invent_type(generator);
    for (int i = 0; declared && i < group.count; i++)
        declare(generator, is_output ? "output" : "array", &group.members[i], is_output ? 20 : 65);

    /* Without sight of the latest array, the pipeline branches. */
    int hidden = generator->arrays.count > 1 && chance(random, is_output ? 5 : 35);
    generator->arrays.count -= hidden;
    write_definition(generator, &group, is_updated);
    if (is_updated)
        write_updates(generator, &group);
    generator->arrays.count += hidden;
    for (int i = 0; i < group.count; i++)
        VEC_PUSH(generator->arena, generator->arrays, group.members[i]);
}

/* An update of all but a border. */
static void write_interior(AlgorithmGenerator *generator, const ArrayGroup *next)
{
    const ReadableArray *array = next->members;
    const char *subscripts[MOST_DIMENSIONS] = {0};
    Text ranges = {.arena = generator->arena};
    generator->local_count = 0;
    for (int d = 0; d < array->rank; d++) {
        subscripts[d] = variable_name(array, d);
        enter_pure(generator, array, d);
        if (chance(generator->random, 70))
            text_format(&ranges, "%s%s in %d..%s - %d", ranges.length ? ", " : " for ",
                        subscripts[d], random_below(generator->random, 3),
                        length_text(generator, array->lengths[d]),
                        random_below(generator->random, 3));
    }
    const char *value = invent_value(generator, array->type, 1);
    bool adds = array->type != TYPE_BOOL && !generator->any_order && chance(generator->random, 30);
    write_statement(generator, next, subscripts, adds ? "+=" : "=", &value);
    text_format(&generator->text, "%s\n", text_string(&ranges));
}

/* Half of them advance each element from itself, so that they may be stored in place. */
static void write_next(AlgorithmGenerator *generator, ReadableArray state)
{
    Random *random = generator->random;
    ArrayGroup next = {{state}, 1};
    next.members[0].name = arena_format(generator->arena, "%s.next", state.name);
    bool is_updated = chance(random, 30);
    VEC_PUSH(generator->arena, generator->arrays, state);
    if (!is_updated && chance(random, 25)) {
        write_interior(generator, &next);
    } else if (is_updated && stays_whole(generator, &next)) {
        write_definition(generator, &next, true);
    } else if (chance(random, 50)) {
        if (!is_updated || chance(random, 30))
            write_definition(generator, &next, is_updated);
    } else {
        const char *subscripts[MOST_DIMENSIONS] = {0};
        generator->local_count = 0;
        for (int d = 0; d < state.rank; d++) {
            subscripts[d] = variable_name(&state, d);
            enter_pure(generator, &state, d);
        }
        generator->arrays.count -= chance(random, 70);
        const char *term = invent_term(generator, state.type, 1);
        const char *own = element(generator, &state, subscripts);
        const char *minus = state.type == TYPE_BOOL ? "!=" : "-";
        const char *value = arena_format(generator->arena, "%s %s (%s)", own, minus, term);
        if (state.rank && generator->repeat_depth &&
            chance(random, 30)) /* as an elimination does */
            value = arena_format(generator->arena, "if %s %s t%d then %s else %s",
                                 subscripts[random_below(random, state.rank)],
                                 chance(random, 60) ? ">" : "<=", generator->repeat_depth - 1,
                                 value, own);
        write_statement(generator, &next, subscripts, "=", &value);
        text_add(&generator->text, "\n");
    }
    if (is_updated)
        write_updates(generator, &next);
    VEC_PUSH(generator->arena, generator->arrays, next.members[0]);
}

static void write_copy(AlgorithmGenerator *generator, ReadableArray copy,
                       const ReadableArray *source)
{
    const char *subscripts[MOST_DIMENSIONS] = {0};
    for (int d = 0; d < copy.rank; d++)
        subscripts[d] = variable_name(&copy, d);
    const char *value = element(generator, source, subscripts);
    write_statement(generator, &(ArrayGroup){{copy}, 1}, subscripts, "=", &value);
    text_add(&generator->text, "\n");
}

/* It has the model's type and shape, if there is one. */
static ReadableArray write_start(AlgorithmGenerator *generator, bool is_output,
                                 const ReadableArray *model)
{
    ArrayGroup start = {{invent_array(generator, is_output ? "out" : "f")}, 1};
    const char *name = start.members[0].name;
    const ReadableArray input = generator->arrays.items[0];
    bool copies = !model && chance(generator->random, 25);
    start.members[0] = model ? *model : copies ? input : start.members[0];
    start.members[0].name = name;
    if (!generator->repeat_depth && chance(generator->random, 20)) {
        declare(generator, "inout", start.members, 50);
    } else {
        declare(generator, is_output ? "output" : "array", start.members, 65);
        if (copies)
            write_copy(generator, start.members[0], &input);
        else
            write_definition(generator, &start, false);
    }
    VEC_PUSH(generator->arena, generator->arrays, start.members[0]);
    return start.members[0];
}

static void write_repeat(AlgorithmGenerator *generator, bool is_output)
{
    static const char *const ranges[] = {
        "0..$k",          "0..3",   "0..shift + 2",      "0..shift + 4",   "$n..shift",
        "0..min($s, $k)", "0..=$k", "reverse(0..shift)", "reverse(1..$k)", "0..index(u8($i) % 4)"};
    Random *random = generator->random;
    ReadableArray states[3];
    int count = 1 + chance(random, 40) + chance(random, 15);
    bool are_alike = chance(random, 60);
    for (int i = 0; i < count; i++)
        states[i] = write_start(generator, is_output && (!i || chance(random, 50)),
                                i && are_alike ? states : NULL);
    generator->local_count = 0;
    int outside = generator->arrays.count;
    const char *range = invent_from(generator, CHOOSE(random, ranges), TYPE_INDEX, 0);
    text_format(&generator->text, "repeat t%d in %s", generator->repeat_depth++, range);
    if (chance(random, 25))
        text_format(&generator->text, " while %s", invent_value(generator, TYPE_BOOL, 1));
    text_add(&generator->text, " {\n");
    for (int i = 0; i < count; i++) {
        if (generator->repeat_depth == 1 && chance(random, 12))
            write_repeat(generator, false);
        else if (chance(random, 35))
            write_stage(generator, false);
        ReadableArray next = states[i];
        next.name = arena_format(generator->arena, "%s.next", next.name);
        if (i && are_alike && chance(random, 50)) /* as a wave's two levels do */
            write_copy(generator, next, &states[random_below(random, i)]);
        else
            write_next(generator, states[i]);
    }
    text_add(&generator->text, "}\n");
    generator->repeat_depth--;
    generator->arrays.count = outside;
}

static void write_inout(AlgorithmGenerator *generator)
{
    ReadableArray array = invent_array(generator, "io");
    declare(generator, "inout", &array, 30);
    VEC_PUSH(generator->arena, generator->arrays, array);
    if (chance(generator->random, 40))
        write_stage(generator, chance(generator->random, 30));
    write_next(generator, array);
}

/* The statements from `start` on become the body of a fn, whose results are their outputs. */
static const char *wrap_in_function(const AlgorithmGenerator *generator, size_t start)
{
    Arena *arena = generator->arena;
    const char *all = text_string(&generator->text), *body = all + start;
    Text text = {.arena = arena}, names = {.arena = arena};
    text_format(&text, "%.*sfn stages(in0: T[_0, _1%s]) {\n%s}\n", (int)start, all,
                generator->channels ? ", _2" : "", body);
    for (const char *at = body; (at = strstr(at, "output ")); at++) {
        const char *name = at + strlen("output ");
        text_format(&text, "%.*s\n", (int)strcspn(at, "\n"), at);
        text_format(&names, "%s%.*s", names.length ? ", " : "", (int)strcspn(name, ":"), name);
    }
    text_format(&text, "%s = stages(in0)\n", text_string(&names));
    return text_string(&text);
}

const char *algorithm_invent(Arena *arena, Random *random, bool gpu)
{
    static const ScalarType usual[] = {TYPE_U8,  TYPE_U8,  TYPE_U16, TYPE_I16, TYPE_I32, TYPE_I32,
                                       TYPE_F32, TYPE_F32, TYPE_F32, TYPE_U32, TYPE_F64, TYPE_I64,
                                       TYPE_I8,  TYPE_U64, TYPE_F16, TYPE_BF16};
    static const char *const requirements[] = {"W % 4 == 0",      "W >= 8", "H >= 1 and W >= 1",
                                               "0 <= shift <= 2", "H <= W", "W <= 32"};
    bool softens = chance(random, 8), regroups = !softens && chance(random, 9);
    bool multiplies = softens || regroups || chance(random, gpu ? 35 : 9);
    int stepping = chance(random, 25) ? 30 : 0;
    AlgorithmGenerator generator = {arena, random, {.arena = arena}};
    generator.any_order = softens || regroups || chance(random, !multiplies ? 35 : gpu ? 90 : 55);
    for (int i = 0; i < COUNT_OF(generator.types); i++)
        generator.types[i] = CHOOSE(random, usual);
    generator.is_tidy = chance(random, 45);
    generator.has_limits = !generator.is_tidy && chance(random, 35);
    if (generator.has_limits)
        generator.types[0] = TYPE_I64;
    generator.channels = !multiplies && chance(random, 15) ? 2 + random_below(random, 3) : 0;
    generator.taste = random_next(random);
    text_format(&generator.text, "%s%s", generator.any_order ? ANY_ORDER : "", preamble);
    for (const char *size = "HW"; *size; size++)
        if (chance(random, 10))
            text_format(&generator.text, "const %c = %d\n", *size, 1 + random_below(random, 24));

    ReadableArray first = {"in0",
                           invent_type(&generator),
                           generator.channels ? 3 : 2,
                           {{"H"}, {"W"}, {NULL, generator.channels}}};
    declare(&generator, "input", &first, 65);
    VEC_PUSH(arena, generator.arrays, first);
    generator.name_count = 1;
    for (int count = random_below(random, 3); count > 0; count--) {
        ReadableArray input = invent_array(&generator, "in");
        declare(&generator, "input", &input, 45);
        VEC_PUSH(arena, generator.arrays, input);
    }
    if (chance(random, 12))
        text_format(&generator.text, "require %s\n", CHOOSE(random, requirements));
    size_t stages = generator.text.length;
    for (int count = chance(random, multiplies ? 50 : 10) ? 0 : 1 + random_below(random, 3);
         count > 0; count--)
        if (chance(random, 5))
            write_family(&generator);
        else if (chance(random, stepping))
            chance(random, 25) ? write_inout(&generator) : write_repeat(&generator, false);
        else
            write_stage(&generator, chance(random, 8));
    if (softens)
        write_softmax(&generator);
    else if (regroups)
        write_regroupable(&generator);
    else if (multiplies)
        write_product(&generator, gpu);
    else if (chance(random, 2 * stepping))
        write_repeat(&generator, true);
    else
        write_stage(&generator, true);
    bool wraps = generator.taste % 10 == 0 &&
                 !strstr(text_string(&generator.text) + stages, "input ") &&
                 !strstr(text_string(&generator.text) + stages, "inout ");
    return wraps ? wrap_in_function(&generator, stages) : text_string(&generator.text);
}
