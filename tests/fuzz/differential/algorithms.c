/* Random algorithms: a few inputs, a pipeline of definitions and updates, and an output or two.
 * They are well typed by construction, and nearly always in range. */
#include "fuzz/differential/author.h"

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

static const char *variable_name(const Known *array, int dimension)
{
    return variable_names[MOST_DIMENSIONS - array->rank + dimension];
}

static Known invent_array(Author *author, const char *prefix)
{
    static const int ranks[] = {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 3, 3, 3, 0};
    static const char *const sizes[MOST_DIMENSIONS] = {NULL, "H", "W"};
    static const int constants[] = {1, 2, 3, 3, 4, 5, 8, 16, 19};
    Random *random = author->random;
    Known array = {arena_format(author->arena, "%s%d", prefix, author->name_count++)};
    array.type = invent_type(author);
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

static void declare(Author *author, const char *keyword, Known *array, int percent_padded)
{
    static const char *const pads[] = {"edge", "edge",      "edge", "reflect",
                                       "wrap", "symmetric", "0",    "7"};
    text_format(&author->text, "%s %s: %s[", keyword, array->name, scalar_type_name(array->type));
    for (int d = 0; d < array->rank; d++)
        text_format(&author->text, "%s%s", d ? ", " : "", length_text(author, array->lengths[d]));
    text_add(&author->text, "]");
    array->declared = true;
    array->fenced = !array->rank || !chance(author->random, percent_padded);
    if (!array->fenced) {
        const char *pad = CHOOSE(author->random, pads);
        text_format(&author->text, " pad %s", array->type == TYPE_BOOL && !pad[1] ? "true" : pad);
    }
    text_add(&author->text, "\n");
}

/* Arrays defined together. */
typedef struct {
    Known members[2];
    int count;
} Team;

static void enter_pure(Author *author, const Known *array, int dimension)
{
    author->locals[author->local_count++] =
        (Local){variable_name(array, dimension), .within = array->fenced || array->declared,
                .length = array->lengths[dimension]};
}

static const char *element(Author *author, const Known *array, const char *const *subscripts)
{
    Text text = {.arena = author->arena};
    text_format(&text, "%s[", array->name);
    for (int d = 0; d < array->rank; d++)
        text_format(&text, "%s%s", d ? ", " : "", subscripts[d]);
    text_add(&text, "]");
    return text_string(&text);
}

static void write_statement(Author *author, const Team *team, const char *const *subscripts,
                            const char *assignment, const char *const *values)
{
    for (int i = 0; i < team->count; i++)
        text_format(&author->text, "%s%s", i ? ", " : "",
                    element(author, &team->members[i], subscripts));
    if (team->count == 1)
        text_format(&author->text, " %s %s", assignment, values[0]);
    else
        text_format(&author->text, " %s (%s, %s)", assignment, values[0], values[1]);
}

/* Whether the array's sums must stay whole numbers, to be exact in any order. */
static bool stays_whole(const Author *author, const Team *team)
{
    return author->any_order && (scalar_type_is_float(team->members[0].type) ||
                                 scalar_type_is_float(team->members[team->count - 1].type));
}

static void write_definition(Author *author, const Team *team, bool is_updated)
{
    Random *random = author->random;
    const Known *first = &team->members[0];
    const char *subscripts[MOST_DIMENSIONS] = {0}, *values[2] = {0};
    author->local_count = 0;
    for (int d = 0; d < first->rank; d++) {
        subscripts[d] = variable_name(first, d);
        enter_pure(author, first, d);
    }
    for (int i = 0; i < team->count; i++) {
        ScalarType type = team->members[i].type;
        int depth = 1 + random_below(random, 2);
        if (is_updated && chance(random, 40))
            values[i] = invent_from(author, "$t(0)", type, 0);
        else if (type == TYPE_INDEX || chance(random, team->count == 1 ? 30 : 5))
            values[i] = invent_reduction(author, type, 1);
        else if (is_updated && stays_whole(author, team))
            values[i] = invent_term(author, type, depth);
        else
            values[i] = invent_value(author, type, depth);
    }
    write_statement(author, team, subscripts, "=", values);
    text_add(&author->text, "\n");
}

/* A scatter, a scan or a plain accumulation, as the dice fall. */
static void write_update(Author *author, const Team *team)
{
    static const char *const assignments[] = {"+=", "+=",   "+=",   "+=", "=",
                                              "=",  "min=", "max=", "*="};
    Random *random = author->random;
    Known written = team->members[0];
    written.fenced |= written.declared;
    const char *subscripts[MOST_DIMENSIONS] = {0}, *others[MOST_DIMENSIONS] = {0}, *values[2] = {0};
    author->local_count = 0;
    for (int d = 0; d < written.rank; d++)
        if (chance(random, 65)) {
            subscripts[d] = others[d] = variable_name(&written, d);
            if (author->local_count && chance(random, 5)) /* a diagonal */
                subscripts[d] = others[d] = author->locals[0].name;
            else
                enter_pure(author, &written, d);
        }
    int pure_count = author->local_count;
    const char *steps = chance(random, 85) ? invent_steps(author) : NULL;

    /* The other subscripts mostly use no pure variable, as in real scatters. */
    Author inner = *author;
    if (chance(random, 90)) {
        inner.local_count -= pure_count;
        for (int i = 0; i < inner.local_count; i++)
            inner.locals[i] = author->locals[pure_count + i];
    }
    for (int d = 0; d < written.rank; d++)
        if (!subscripts[d]) {
            subscripts[d] =
                arena_format(author->arena, "%s + 0", invent_subscript(&inner, &written, d, 0));
            others[d] = invent_subscript(&inner, &written, d, 0);
        }
    author->name_count = inner.name_count;

    bool whole = stays_whole(author, team), has_bool = false;
    for (int i = 0; i < team->count; i++) {
        const Known *member = &team->members[i];
        has_bool |= member->type == TYPE_BOOL;
        values[i] = invent_term(author, member->type, 1);
        if (!whole && chance(random, 35))
            values[i] = arena_format(author->arena, "(%s %s (%s))", element(author, member, others),
                                     member->type == TYPE_BOOL ? "!=" : "-", values[i]);
    }
    const char *assignment = assignments[random_below(random, whole ? 6 : COUNT_OF(assignments))];
    write_statement(author, team, subscripts, has_bool ? "=" : assignment, values);
    if (steps)
        text_format(&author->text, " for %s", steps);
    text_format(&author->text, "%s\n", steps ? invent_filter(author) : "");
}

/* A family of arrays, each from the one before it, as in a pyramid or a repeated blur. */
static void write_family(Author *author)
{
    Known member = invent_array(author, "f");
    const char *stem = member.name, *subscripts[MOST_DIMENSIONS] = {0};
    for (int d = 0; d < member.rank; d++)
        subscripts[d] = variable_name(&member, d);
    member.name = arena_format(author->arena, "%s@0", stem);
    write_definition(author, &(Team){{member}, 1}, false);

    Author inner = *author;
    inner.arrays.count = inner.arrays.capacity = 0;
    member.name = arena_format(author->arena, "%s@(level - 1)", stem);
    VEC_PUSH(author->arena, inner.arrays, member);
    const char *value = invent_value(&inner, member.type, 1);
    author->name_count = inner.name_count;
    member.name = arena_format(author->arena, "%s@level", stem);
    text_format(&author->text, "for level in 1..=2 { %s = %s }\n",
                element(author, &member, subscripts), value);
    member.name = arena_format(author->arena, "%s@2", stem);
    VEC_PUSH(author->arena, author->arrays, member);
}

/* A matrix that something else defines, read by these subscripts in either order. */
static const char *matrix_element(Author *author, const char *outer, const char *step)
{
    Known *matrix = &author->arrays.items[0];
    for (int i = 0; i < author->arrays.count; i++)
        if (author->arrays.items[i].rank == 2 && chance(author->random, 60))
            matrix = &author->arrays.items[i];
    matrix->is_read = true;
    const char *subscripts[] = {outer, step};
    bool transposed = chance(author->random, 50);
    const char *places[MOST_DIMENSIONS] = {subscripts[transposed], subscripts[!transposed]};
    for (int d = 0; d < 2 && matrix->fenced; d++)
        if (*places[d] != "yx"[d] || !matrix->lengths[d].size ||
            *matrix->lengths[d].size != "HW"[d])
            places[d] = arena_format(author->arena, "min(%s, %s - 1)", places[d],
                                     length_text(author, matrix->lengths[d]));
    return element(author, matrix, places);
}

/* A product of matrices, in the types that matrix and dot-product units take. */
static void write_product(Author *author, bool gpu)
{
    static const struct {
        ScalarType type;
        const char *first, *second;
    } kinds[] = {{TYPE_I32, "u8", "i8"}, {TYPE_F32, "bf16", "bf16"}, {TYPE_F32, "f16", "f16"}};
    /* A CPU's units take the first two, and a GPU's the last two. Floats need ANY_ORDER. */
    int kind = chance(author->random, 10) ? random_below(author->random, COUNT_OF(kinds))
                                          : gpu + (author->any_order && chance(author->random, 60));
    Known product = {arena_format(author->arena, "out%d", author->name_count++),
                     kinds[kind].type,
                     2,
                     {{"H"}, {"W"}}};
    const char *type = scalar_type_name(product.type),
               *whole = kind && author->any_order ? "whole" : "";
    const char *a = matrix_element(author, "y", "k"), *b = matrix_element(author, "x", "k");
    declare(author, "output", &product, 0);
    text_format(&author->text, "%s[y, x] = sum(%s(%s(%s(%s))) * %s(%s(%s(%s))) for k in 0..%s)\n",
                product.name, type, kinds[kind].first, whole, a, type, kinds[kind].second, whole, b,
                chance(author->random, 50) ? "H" : "W");
}

static void write_stage(Author *author, bool is_output)
{
    Random *random = author->random;
    Team team = {{invent_array(author, is_output ? "out" : "f")}, chance(random, 10) ? 2 : 1};
    Known *first = &team.members[0];
    bool declared = is_output || chance(random, 35), is_updated = chance(random, 25);
    first->fenced = chance(random, 35);
    if (!declared && team.count == 1 && chance(random, 7))
        first->type = TYPE_INDEX, is_updated = false;
    team.members[1] = *first;
    team.members[1].name = arena_format(author->arena, "%sb", first->name);
    team.members[1].type = invent_type(author);
    for (int i = 0; declared && i < team.count; i++)
        declare(author, is_output ? "output" : "array", &team.members[i], is_output ? 20 : 65);

    /* Without sight of the latest array, the pipeline branches. */
    int hidden = author->arrays.count > 1 && chance(random, is_output ? 5 : 35);
    author->arrays.count -= hidden;
    write_definition(author, &team, is_updated);
    for (int count = is_updated ? 1 + chance(random, 30) : 0; count > 0; count--)
        write_update(author, &team);
    author->arrays.count += hidden;
    for (int i = 0; i < team.count; i++)
        VEC_PUSH(author->arena, author->arrays, team.members[i]);
}

const char *algorithm_invent(Arena *arena, Random *random, bool gpu)
{
    static const ScalarType usual[] = {TYPE_U8,  TYPE_U8,  TYPE_U16, TYPE_I16, TYPE_I32, TYPE_I32,
                                       TYPE_F32, TYPE_F32, TYPE_F32, TYPE_U32, TYPE_F64, TYPE_I64,
                                       TYPE_I8,  TYPE_U64, TYPE_F16, TYPE_BF16};
    static const char *const requirements[] = {"W % 4 == 0",      "W >= 8", "H >= 1 and W >= 1",
                                               "0 <= shift <= 2", "H <= W", "W <= 32"};
    bool multiplies = chance(random, gpu ? 35 : 7);
    Author author = {arena, random, {.arena = arena}};
    author.any_order = chance(random, !multiplies ? 35 : gpu ? 90 : 55);
    for (int i = 0; i < COUNT_OF(author.types); i++)
        author.types[i] = CHOOSE(random, usual);
    author.is_tidy = chance(random, 45);
    author.has_limits = !author.is_tidy && chance(random, 35);
    if (author.has_limits)
        author.types[0] = TYPE_I64;
    author.taste = random_next(random);
    text_format(&author.text, "%s%s", author.any_order ? ANY_ORDER : "", preamble);
    for (const char *size = "HW"; *size; size++)
        if (chance(random, 10))
            text_format(&author.text, "const %c = %d\n", *size, 1 + random_below(random, 24));

    Known first = {"in0", invent_type(&author), 2, {{"H"}, {"W"}}};
    declare(&author, "input", &first, 65);
    VEC_PUSH(arena, author.arrays, first);
    author.name_count = 1;
    for (int count = random_below(random, 3); count > 0; count--) {
        Known input = invent_array(&author, "in");
        declare(&author, "input", &input, 45);
        VEC_PUSH(arena, author.arrays, input);
    }
    if (chance(random, 12))
        text_format(&author.text, "require %s\n", CHOOSE(random, requirements));
    for (int count = chance(random, multiplies ? 50 : 10) ? 0 : 1 + random_below(random, 3);
         count > 0; count--)
        if (chance(random, 5))
            write_family(&author);
        else
            write_stage(&author, chance(random, 8));
    if (multiplies)
        write_product(&author, gpu);
    else
        write_stage(&author, true);
    return text_string(&author.text);
}
