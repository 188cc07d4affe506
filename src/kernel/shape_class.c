#include "kernel/shape_class.h"

#include "analysis/evaluate.h"
#include "analysis/strict.h"
#include "plan/prepare.h"

#include <math.h>
#include <string.h>

#define VALUE(n) ((uint64_t)1 << ((n) - 1))
#define UP_TO(n) (2 * VALUE(n) - 1)

/* Each value here is one more compile for an argument that counts upwards. */
static const uint64_t SHORT_EXTENTS = UP_TO(4), CHANNELS = UP_TO(8) | VALUE(16),
                      TAPS = UP_TO(9) | VALUE(11) | VALUE(16),
                      FACTORS = UP_TO(8) | VALUE(16) | VALUE(32) | VALUE(64);

enum {
    TINY_ELEMENTS = 256, /* in all its arrays; the call then costs more than the work */
    TINY_ESTIMATE = 16,
    LONG_ESTIMATE = 256,
    PLANES_RANK = 3,
    SHORTEST = 6,     /* extents up to this share a bucket */
    WIDEST_TILE = 64, /* of bytes; a tile that a shorter row cannot fill is compiled as masked */
    FEW_TAPS = 48,    /* so that a filter's sum of bytes fits 16 bits, and of their products 32 */
    WIDEST_SIGMA = 256,
    SHORT_SUM = 512, /* so that a sum over this and a few taps is not long */
    SHORT_SIDE =
        1 << 14,       /* so that a product of two fits 32 bits, and a sum over one is not long */
    ROW_MULTIPLE = 16, /* so that rows of any type start on a thread's widest access */
    LONGEST_HELD_ROW = 1 << 14,
    MODEST = 1 << 24 /* so that no arithmetic on a few such values wraps */
};

/* Finding the uses */

typedef struct {
    Arena *arena;
    Map uses;  /* by variable */
    Map steps; /* by variable */
    bool has_long_sum;
    bool sums_to_variable; /* as in `0..=i`, so that any extent may bound a float sum */
} UseFinder;

static Exprs parts_of(const UseFinder *finder, const Expr *expr)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = finder->arena}, &parts);
    return parts;
}

static void note_use(UseFinder *finder, const Expr *expr, ArgumentUse more)
{
    Exprs parts = parts_of(finder, expr);
    EACH (part, parts) {
        if (part->kind != EXPR_VARIABLE || !part->invariant ||
            (scalar_type_is_float(part->type) && !more.is_taps))
            continue;
        ArgumentUse *use = map_get(&finder->uses, part->variable);
        if (!use)
            map_put(&finder->uses, part->variable, use = NEW(finder->arena, ArgumentUse));
        use->constants |= more.constants;
        use->is_extent |= more.is_extent;
        use->is_summed |= more.is_summed;
        use->is_taps |= more.is_taps;
        use->is_table |= more.is_table;
        use->is_width |= more.is_width;
        use->is_in_output |= more.is_in_output && part->variable->kind == VARIABLE_SIZE;
        use->is_row |= more.is_row && part->variable->kind == VARIABLE_SIZE;
    }
}

static void note_step(UseFinder *finder, Step step, bool is_float_sum)
{
    map_put(&finder->steps, step.variable, COPY_ARRAY(finder->arena, Step, &step, 1));
    ArgumentUse use = {.is_extent = true, .is_summed = is_float_sum};
    finder->has_long_sum |=
        is_float_sum && step.start->kind == EXPR_CONSTANT && step.end->kind == EXPR_VARIABLE;
    finder->sums_to_variable |= is_float_sum && !step.end->invariant && !step.end->has_read;
    if (!step.start->has_read)
        note_use(finder, step.start, use);
    if (!step.end->has_read)
        note_use(finder, step.end, use);
}

static bool is_division(const Expr *expr)
{
    return scalar_type_is_integer(expr->type) &&
           (expr_is_operation(expr, OPERATION_FLOORDIV) || expr_is_operation(expr, OPERATION_MOD));
}

/* Of an operation between something invariant and something that varies. */
static void note_factor(UseFinder *finder, const Expr *expr)
{
    for (int i = 0; !expr->invariant && i < expr->count; i++)
        if (expr->operands[i]->invariant)
            note_use(finder, expr->operands[i], (ArgumentUse){.constants = FACTORS});
}

/* A step that moves a subscript together with a pure variable goes over a filter's taps. */
static void note_subscript(UseFinder *finder, const Expr *subscript)
{
    Exprs parts = parts_of(finder, subscript);
    bool slides = false;
    note_use(finder, subscript, (ArgumentUse){0});
    if (subscript->has_read)
        return;
    EACH (part, parts) {
        slides |= part->kind == EXPR_VARIABLE && part->variable->kind == VARIABLE_PURE;
        if (scalar_type_is_integer(part->type) &&
            (expr_is_operation(part, OPERATION_MUL) || expr_is_operation(part, OPERATION_SHL) ||
             expr_is_operation(part, OPERATION_SHR)))
            note_factor(finder, part);
    }
    EACH (part, parts) {
        const Step *step =
            slides && part->kind == EXPR_VARIABLE ? map_get(&finder->steps, part->variable) : NULL;
        if (step && step->start->invariant && step->end->invariant) {
            note_use(finder, step->start, (ArgumentUse){.constants = TAPS, .is_taps = true});
            note_use(finder, step->end, (ArgumentUse){.constants = TAPS, .is_taps = true});
        }
    }
}

static void note_tables(UseFinder *finder, const Array *array, const Expr *const *subscripts)
{
    for (int axis = 0; array->shape && axis < array->rank; axis++)
        if (subscripts[axis]->has_read)
            note_use(finder, array->shape[axis], (ArgumentUse){.is_table = true});
}

static void note_definition(UseFinder *finder, const Definition *definition)
{
    Exprs parts = definition_parts(finder->arena, definition);
    EACH (step, definition->steps)
        note_step(finder, step, definition->is_float_sum);
    EACH (part, parts)
        for (int i = 0; part->kind == EXPR_REDUCE && i < part->reduction->steps.count; i++)
            note_step(finder, reduction_step(part, i),
                      part->reduction->combine == COMBINE_SUM && scalar_type_is_float(part->type));
    for (int i = 0; i < definition->group->arrays.items[0]->rank; i++)
        note_subscript(finder, definition->subscripts[i]);
    note_tables(finder, definition->group->arrays.items[0], definition->subscripts);
    Map seen = {.arena = finder->arena};
    EACH (part, parts) {
        if (part->kind == EXPR_READ)
            note_tables(finder, part->array, part->operands);
        if (is_division(part))
            note_factor(finder, part);
        if (part->kind == EXPR_VARIABLE && part->type == TYPE_BOOL)
            note_use(finder, part, (ArgumentUse){0});
        for (int i = 0; part->kind == EXPR_READ && i < part->count; i++)
            if (!map_get(&seen, part->operands[i])) {
                map_put(&seen, part->operands[i], part);
                note_subscript(finder, part->operands[i]);
            }
    }
}

static int find_other_side(const Algorithm *algorithm, const Variable *size)
{
    EACH (array, algorithm->arrays)
        for (int i = 1; array->shape && array->rank >= PLANES_RANK && i <= 2; i++) {
            const Expr *own = array->shape[array->rank - i],
                       *other = array->shape[array->rank - 3 + i];
            EACH (argument, algorithm->arguments)
                if (own->kind == EXPR_VARIABLE && own->variable == size && other != own &&
                    other->kind == EXPR_VARIABLE && other->variable == argument.variable)
                    return argument_at + 1;
        }
    return 0;
}

Classifier classifier_create(Arena *arena, const Algorithm *algorithm, const Target *target)
{
    Arena *scratch = arena_create();
    UseFinder finder = {scratch, {.arena = scratch}, {.arena = scratch}};
    bool is_wide = !target->gpu && target->vector_bytes == WIDEST_TILE;
    EACH (array, algorithm->arrays)
        for (int axis = 0; array->shape && axis < array->rank; axis++) {
            const Expr *extent = array->shape[axis];
            bool is_row = axis && axis == array->rank - 1;
            uint64_t constants = is_row ? CHANNELS : SHORT_EXTENTS;
            note_use(&finder, extent,
                     (ArgumentUse){.constants = extent->kind == EXPR_VARIABLE ? constants : 0,
                                   .is_extent = true,
                                   .is_in_output = array->kind == ARRAY_OUTPUT && !target->gpu,
                                   .is_row = is_row && target->gpu,
                                   .is_width = axis && array->kind == ARRAY_OUTPUT && is_wide});
        }
    EACH (group, algorithm->groups)
        EACH (definition, group->definitions)
            note_definition(&finder, definition);

    EACH (repeat, algorithm->repeats)
        note_step(&finder, repeat->step, false);

    Classifier classifier = {algorithm};
    EACH (argument, algorithm->arguments) {
        ArgumentUse *use = argument.variable ? map_get(&finder.uses, argument.variable) : NULL;
        if (use) {
            use->argument = argument_at;
            use->other_side = find_other_side(algorithm, argument.variable);
            use->is_for_gpu = target->gpu;
            use->is_width &= finder.has_long_sum;
            use->is_summed |= finder.sums_to_variable && use->is_extent;
            VEC_PUSH(arena, classifier.uses, *use);
        }
    }
    arena_destroy(scratch);
    return classifier;
}

/* Classing a call */

static const Variable *use_variable(const Classifier *classifier, ArgumentUse use)
{
    return classifier->algorithm->arguments.items[use.argument].variable;
}

static Wide use_value(const Classifier *classifier, ArgumentUse use, void *const *arguments)
{
    ScalarType type = use_variable(classifier, use)->type;
    Scalar value = scalar_load(type, arguments[use.argument]);
    if (!scalar_type_is_float(type))
        return scalar_wide(type, value);
    return value.f >= 0 && value.f <= WIDEST_SIGMA ? (Wide)ceil(value.f) : -1;
}

static double count_elements(const Algorithm *algorithm, const Array *array, void *const *arguments)
{
    double elements = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        Scalar extent;
        evaluate_expr(&(Environment){algorithm, arguments}, array->shape[axis], &extent);
        elements *= (double)extent.i;
    }
    return elements;
}

static bool is_tiny(const Classifier *classifier, void *const *arguments)
{
    EACH (use, classifier->uses)
        if (use.is_extent && use_value(classifier, use, arguments) > TINY_ELEMENTS)
            return false;
    double total = 0;
    EACH (argument, classifier->algorithm->arguments) {
        if (argument.array)
            total += count_elements(classifier->algorithm, argument.array, arguments);
        if (total > TINY_ELEMENTS)
            return false;
    }
    return true;
}

/* Buckets are narrow where a vector's width is at stake, and wide where only the caches are. */
static int64_t estimate_extent(Wide value)
{
    static const struct {
        int64_t most, estimate;
    } buckets[] = {{SHORTEST, 4}, {16, 16},           {31, 24},          {32, 32},
                   {63, 48},      {128, 64},          {512, 256},        {2048, 1024},
                   {16384, 4096}, {1 << 18, 1 << 16}, {1 << 22, 1 << 20}};
    for (int i = 0; i < COUNT_OF(buckets); i++)
        if (value <= buckets[i].most)
            return buckets[i].estimate;
    return MODEST;
}

/* A product's tile is four vectors wide, unless three or five would leave fewer of them idle. */
static int64_t estimate_width(Wide value)
{
    static const int64_t by_vectors[] = {
        [5] = 80, [6] = 96, [9] = 144, [10] = 160, [13] = 240, [14] = 240, [15] = 240};
    Wide vectors = (value + 15) / 16;
    return vectors < COUNT_OF(by_vectors) && by_vectors[vectors] ? by_vectors[vectors]
                                                                 : estimate_extent(value);
}

/* A table of a few registers is looked up there, and a byte needs no check against 256 entries. */
static bool is_worth_a_constant(ArgumentUse use, Wide value)
{
    return (value >= 1 && value <= 64 && use.constants & VALUE((int)value)) ||
           (use.is_row && value == 128) ||
           ((use.is_table || use.is_row) &&
            (value == 16 || value == 32 || value == 64 || value == 256));
}

/* How many blocks there are matters to a factor of two. A block keeps a row in its registers, given
 * a bound on its length; and a row's estimate is as well aligned as the row. */
static void refine_for_gpu(Bucket *bucket, ArgumentUse use, int64_t value)
{
    if (value <= LONGEST_HELD_ROW)
        bucket->estimate = int_round_to_power(value);
    if (!use.is_row)
        return;
    int64_t unit = int_min(value & -value, ROW_MULTIPLE);
    bucket->most = int_min(bucket->most, value <= LONGEST_HELD_ROW ? bucket->estimate : MODEST);
    bucket->multiple = unit >= 4 ? unit : 0;
    bucket->estimate -= unit == ROW_MULTIPLE ? 0 : int_max(bucket->multiple, 1);
}

/* A float that says how far a filter reaches, as a Gaussian's sigma does. */
static Bucket choose_float_bucket(Wide value)
{
    int64_t estimate = value <= 2 ? (int64_t)value : value <= 5 ? 4 : value <= 16 ? 8 : 32;
    return value < 0 ? (Bucket){1, 0} : (Bucket){0, WIDEST_SIGMA, estimate};
}

/* Its bounds are coarser than its estimate, so that classes often come to the same code. */
static Bucket choose_bucket(ArgumentUse use, const Variable *variable, Wide value, bool tiny)
{
    if (scalar_type_is_float(variable->type))
        return choose_float_bucket(value);
    if (!tiny && (variable->type == TYPE_BOOL || is_worth_a_constant(use, value)))
        return (Bucket){(int64_t)value, (int64_t)value, (int64_t)value};
    if (variable->type == TYPE_BOOL)
        return (Bucket){1, 0};
    Bucket bucket = {-MODEST, MODEST};
    if (use.is_extent && value >= 0) {
        bucket.least = variable->kind == VARIABLE_SIZE && value > 0 && !tiny;
        bucket.estimate = tiny           ? TINY_ESTIMATE
                          : use.is_width ? estimate_width(value)
                                         : estimate_extent(value);
        bucket.most = use.is_taps && value <= FEW_TAPS      ? FEW_TAPS
                      : use.is_summed && value <= SHORT_SUM ? SHORT_SUM
                      : value <= SHORT_SIDE                 ? SHORT_SIDE
                                                            : MODEST;
    }
    if (bucket.least > 0 && value > SHORTEST && value < WIDEST_TILE && !use.is_for_gpu)
        bucket.most = int_min(bucket.most,
                              int_max(int_round_to_power((int64_t)value + 1), TINY_ESTIMATE) - 1);
    if (bucket.least > 0 && value >= WIDEST_TILE && !use.is_for_gpu)
        bucket.least = WIDEST_TILE;
    if (value < bucket.least || value > bucket.most)
        return (Bucket){1, 0, bucket.estimate};
    if (use.is_for_gpu && bucket.least > 0)
        refine_for_gpu(&bucket, use, (int64_t)value);
    Range range =
        range_intersect((Range){bucket.least, bucket.most}, range_of_type(variable->type));
    return (Bucket){(int64_t)range.least, (int64_t)range.most,
                    (int64_t)wide_min(bucket.estimate, range.most), bucket.multiple};
}

/* The planes of a network's layers are small and square, and each layer has many. A length that
 * grows from call to call is equal to its neighbour only once. */
static bool is_side_of_plane(const Classifier *classifier, ArgumentUse use, void *const *arguments)
{
    if (!use.other_side)
        return false;
    Wide value = use_value(classifier, use, arguments);
    return value > 0 && value <= WIDEST_TILE &&
           value == use_value(classifier, (ArgumentUse){.argument = use.other_side - 1}, arguments);
}

static double output_bytes(const Algorithm *algorithm, void *const *arguments)
{
    double total = 0;
    EACH (argument, algorithm->arguments)
        if (argument.array && argument.array->kind == ARRAY_OUTPUT)
            total += count_elements(algorithm, argument.array, arguments) *
                     scalar_type_bytes(argument.array->type);
    return total;
}

/* The long size whose estimate is furthest too small, or else too large; or -1. */
static int find_worst_estimate(const Classifier *classifier, void *const *arguments,
                               const Bucket *buckets, bool too_small)
{
    int worst = -1;
    double greatest = 1;
    EACH (use, classifier->uses) {
        Bucket bucket = buckets[use_at];
        if (!use.is_in_output || bucket.estimate < LONG_ESTIMATE)
            continue;
        double error = (double)use_value(classifier, use, arguments) / (double)bucket.estimate;
        error = too_small ? error : 1 / error;
        if (error > greatest && (!too_small || 2 * bucket.estimate <= bucket.most)) {
            greatest = error;
            worst = use_at;
        }
    }
    return worst;
}

/* The errors of several estimates multiply, and streaming is dear when it is not needed. So they
 * are doubled or halved until the outputs are as large as they are in that respect. */
static void correct_estimates(const Classifier *classifier, void *const *arguments, Bucket *buckets)
{
    bool has_long = false;
    EACH (use, classifier->uses)
        has_long |= use.is_in_output && buckets[use_at].estimate >= LONG_ESTIMATE;
    if (!has_long)
        return;
    const Algorithm *algorithm = classifier->algorithm;
    void *estimates[algorithm->arguments.count + 1];
    memcpy(estimates, arguments, sizeof *estimates * (size_t)algorithm->arguments.count);
    EACH (use, classifier->uses)
        if (use.is_in_output && buckets[use_at].estimate)
            estimates[use.argument] = &buckets[use_at].estimate;
    bool is_large = output_bytes(algorithm, arguments) >= WORTH_STREAMING;
    while (is_large != (output_bytes(algorithm, estimates) >= WORTH_STREAMING)) {
        int worst = find_worst_estimate(classifier, arguments, buckets, is_large);
        if (worst < 0)
            break;
        buckets[worst].estimate =
            is_large ? 2 * buckets[worst].estimate : buckets[worst].estimate / 2;
    }
}

void classify_call(const Classifier *classifier, void *const *arguments, Bucket *buckets)
{
    bool tiny = classifier->uses.count && is_tiny(classifier, arguments);
    const Preparation *preparation = classifier->algorithm->preparation;
    EACH (use, classifier->uses) {
        Wide value = use_value(classifier, use, arguments);
        const Variable *variable = use_variable(classifier, use);
        bool is_held = preparation && preparation->is_prepared[use.argument] &&
                       !scalar_type_is_float(variable->type);
        buckets[use_at] = is_held || (!tiny && is_side_of_plane(classifier, use, arguments))
                              ? (Bucket){(int64_t)value, (int64_t)value, (int64_t)value}
                              : choose_bucket(use, variable, value, tiny);
    }
    correct_estimates(classifier, arguments, buckets);
}

Bucket *class_of_call(Arena *arena, const Classifier *classifier, void *const *arguments)
{
    Bucket *buckets = NEW_ARRAY(arena, Bucket, classifier->uses.count + 1);
    classify_call(classifier, arguments, buckets);
    return buckets;
}

Assumptions class_assumptions(Arena *arena, const Classifier *classifier, const Bucket *buckets)
{
    Assumptions assumptions = {0};
    EACH (use, classifier->uses)
        if (buckets[use_at].least <= buckets[use_at].most)
            VEC_PUSH(arena, assumptions,
                     (Assumption){use.argument, buckets[use_at].least, buckets[use_at].most,
                                  buckets[use_at].multiple});
    return assumptions;
}

Hints class_hints(Arena *arena, const Classifier *classifier, const Bucket *buckets)
{
    Hints hints = {0};
    EACH (use, classifier->uses) {
        const Variable *variable = use_variable(classifier, use);
        if (buckets[use_at].estimate || buckets[use_at].least == buckets[use_at].most)
            VEC_PUSH(arena, hints,
                     (Hint){variable, scalar_from_int(variable->type, buckets[use_at].estimate)});
    }
    return hints;
}

Assumptions classifier_keep_constants(Arena *arena, const Classifier *classifier,
                                      Assumptions values)
{
    Assumptions constants = {0};
    EACH (value, values)
        EACH (use, classifier->uses) {
            Bucket bucket = choose_bucket(use, use_variable(classifier, use), value.least, false);
            if (use.argument == value.argument && bucket.least == bucket.most)
                VEC_PUSH(arena, constants, value);
        }
    return constants;
}

/* Scripts that rest on a class */

/* Without `has_knobs`, `param A = 8 in [4, 8]` becomes `let A = 8`. */
static void write_block(Text *text, const Source *script, bool has_knobs)
{
    for (const char *at = script->text; *at; at += *at == '\n') {
        const char *line = arena_string(text->arena, at, strcspn(at, "\n")),
                   *choices = strstr(line, " in [");
        at += strlen(line);
        if (!has_knobs && choices && strncmp(line, "param ", strlen("param ")) == 0) {
            line += strlen("param ");
            text_format(text, "  let %.*s\n", (int)(choices - line), line);
        } else {
            text_format(text, "%s%s\n", *line ? "  " : "", line);
        }
    }
}

const Source *script_for_any_call(Compiler *compiler, const Bounds *bounds, Assumptions assumptions,
                                  const Source *script)
{
    Arena *arena = compiler->arena;
    int reported = compiler->diagnostics->list.count;
    bool is_general = !assumptions.count || compiler_schedule(compiler, bounds, script);
    compiler->diagnostics->list.count = reported;
    if (is_general)
        return script;
    Text text = {.arena = arena};
    EACH (assumption, assumptions) {
        const Variable *variable = bounds->algorithm->arguments.items[assumption.argument].variable;
        const char *most =
            scalar_format(arena, variable->type, scalar_from_int(variable->type, assumption.most));
        text_add(&text, assumption_at ? " and " : "if ");
        if (assumption.least == assumption.most)
            text_format(&text, "%s == %s", variable->name, most);
        else
            text_format(&text, "%lld <= %s <= %s", (long long)assumption.least, variable->name,
                        most);
    }
    text_add(&text, " {\n");
    write_block(&text, script, true);
    text_add(&text, "} else {\n");
    write_block(&text, compiler_choose(compiler, bounds, (Hints){0}), false);
    text_add(&text, "}\n");
    return source_from_text(arena, script->path, text_string(&text), text.length);
}

const Source *choose_for_any_call(Compiler *compiler, const Bounds *bounds, Assumptions assumptions,
                                  Hints hints)
{
    const Bounds *special = compiler_specialise(compiler, bounds, assumptions);
    return script_for_any_call(compiler, bounds, assumptions,
                               compiler_choose(compiler, special, hints));
}
