/* An update runs independently for each value of a pure variable, so it may read only the elements
 * of its own arrays that have that value. One that reads others is either a recurrence, which wants
 * their new values, or a stencil, which wants the old. The help tells the two apart, since a range
 * turns a stencil into another program that also compiles. */
#include "program/checker.h"

enum { SIDE_SAME = 1, SIDE_BEFORE = 2, SIDE_AFTER = 4, SIDE_UNKNOWN = 8 };

/* Where the reads lie along one axis, seen from the element that is written. */
typedef struct {
    unsigned sides;
    int64_t distance; /* the greatest */
    bool guarded;     /* by a clamp or a condition on the axis's variable */
    bool by_step;     /* as in `u[i + k]`: the steps are a stencil's taps, not passes over it */
} ReadOffsets;

typedef struct {
    Checker *checker;
    const Statement *statement;
    const Definition *definition;
    const Array *array;
    ReadOffsets axes[MAX_RANK];
    bool reads_own_row; /* some read differs from the left only where the variables are pure */
    bool sums_taps;     /* it accumulates, over steps that are only taps */
} Update;

static const Expr *last_operand(const Expr *expr)
{
    while (expr->kind == EXPR_SEQUENCE)
        expr = expr->operands[expr->count - 1];
    return expr;
}

/* NULL if that subscript on the left is not one. */
static const Variable *pure_at(const Definition *definition, int axis)
{
    const Expr *written = definition->subscripts[axis];
    bool is_pure = written->kind == EXPR_VARIABLE && written->variable->kind == VARIABLE_PURE;
    return is_pure ? written->variable : NULL;
}

/* The first axis on which the read breaks the rule, or -1. */
static int stray_axis(const Definition *definition, const Expr *read)
{
    if (read->kind != EXPR_READ || read->array->group != definition->group)
        return -1;
    for (int axis = 0; axis < read->count; axis++)
        if (pure_at(definition, axis) &&
            last_operand(read->operands[axis]) != definition->subscripts[axis])
            return axis;
    return -1;
}

static void add_subscript(Arena *arena, ReadOffsets *offsets, const Expr *own, const Expr *read)
{
    read = last_operand(read);
    bool is_same = read == own;
    while (expr_is_operation(read, OPERATION_MIN) || expr_is_operation(read, OPERATION_MAX)) {
        read = last_operand(read->operands[!expr_uses(arena, read->operands[0], own->variable)]);
        offsets->guarded = true;
    }
    bool adds = expr_is_operation(read, OPERATION_ADD);
    const Expr *offset = NULL;
    if ((adds || expr_is_operation(read, OPERATION_SUB)) && read->operands[0] == own)
        offset = read->operands[1];
    else if (adds && read->operands[1] == own)
        offset = read->operands[0];
    offsets->by_step |=
        offset && offset->kind == EXPR_VARIABLE && offset->variable->kind == VARIABLE_STEP;
    if (!offset || !offset->invariant) {
        offsets->sides |= is_same ? SIDE_SAME : SIDE_UNKNOWN;
        return;
    }
    int64_t constant = offset->kind == EXPR_CONSTANT ? offset->constant.i : 0;
    offsets->sides |= adds == (constant >= 0) ? SIDE_AFTER : SIDE_BEFORE;
    int64_t distance = constant < 0 && constant > INT64_MIN ? -constant : constant;
    offsets->distance = distance > offsets->distance ? distance : offsets->distance;
}

static void find_offsets(Update *update, Exprs parts)
{
    Arena *arena = update->checker->arena;
    const Definition *definition = update->definition;
    EACH (part, parts) {
        bool strays = stray_axis(definition, part) >= 0, in_own_row = strays;
        for (int axis = 0; axis < update->array->rank; axis++) {
            const Expr *own = definition->subscripts[axis];
            const Variable *pure = pure_at(definition, axis);
            const Expr *condition = part->kind == EXPR_IF        ? part->operands[0]
                                    : part == definition->filter ? part
                                                                 : NULL;
            if (pure && condition && expr_uses(arena, condition, pure))
                update->axes[axis].guarded = true;
            if (strays && pure)
                add_subscript(arena, &update->axes[axis], own, part->operands[axis]);
            else if (strays && last_operand(part->operands[axis]) != own)
                in_own_row = false;
        }
        update->reads_own_row |= in_own_row;
    }
    int taps = 0;
    for (int axis = 0; axis < update->array->rank; axis++)
        taps += update->axes[axis].by_step;
    update->sums_taps = definition->combine && taps > 0 && taps == definition->steps.count;
}

/* The extent as it is declared, or else that of an array which is read along this axis. */
static const char *extent_text(Checker *checker, const Array *array, int axis)
{
    for (;;) {
        const Binding *binding = map_get_name(&checker->scope->values, array->name);
        if (binding->declared)
            return span_text(checker->arena, binding->declared->parts.items[axis + 1]->span);
        const Array *reader = array;
        int along = axis;
        EACH (definition, reader->group->definitions) {
            Exprs parts = {0};
            expr_collect(definition->values[0], &(Map){.arena = checker->arena}, &parts);
            EACH (part, parts)
                for (int at = 0; part->kind == EXPR_READ && at < part->count; at++)
                    if (array == reader && part->array->group != reader->group &&
                        part->operands[at] == definition->subscripts[along])
                        array = part->array, axis = at;
        }
        if (array == reader)
            return "EXTENT";
    }
}

/* A range for each pure variable that needs one, inside the statement's own steps unless those are
 * taps. The axis `leading` goes first, and leaves out the `skipped` elements that it would start
 * with. */
static const char *steps_text(const Update *update, int leading, int64_t skipped)
{
    Arena *arena = update->checker->arena;
    Text given = {.arena = arena}, text = {.arena = arena};
    const char *filter = NULL;
    Syntaxes steps = update->statement->steps ? update->statement->steps->parts : (Syntaxes){0};
    EACH (step, steps) {
        if (step->kind == SYNTAX_STEP)
            text_format(&given, ", %s in %s", step->text,
                        span_text(arena, step->parts.items[0]->span));
        else
            filter = span_text(arena, step->span);
    }
    text_add(&text, update->sums_taps ? "" : text_string(&given));
    Map ranged = {.arena = arena};
    for (int turn = -1; turn < update->array->rank; turn++) {
        int axis = turn < 0 ? leading : turn;
        const Variable *pure = axis < 0 ? NULL : pure_at(update->definition, axis);
        if (!pure || map_get(&ranged, pure) || update->axes[axis].sides == SIDE_SAME)
            continue;
        map_put(&ranged, pure, pure);
        const char *name = pure->name;
        const char *extent = extent_text(update->checker, update->array, axis);
        long long skip = turn < 0 ? skipped : 0;
        if (!update->reads_own_row || (update->axes[axis].sides & ~SIDE_SAME) != SIDE_AFTER)
            text_format(&text, ", %s in %lld..%s", name, skip, extent);
        else
            text_format(&text, ", %s in reverse(0..%s%s)", name, extent,
                        skip ? arena_format(arena, " - %lld", skip) : "");
    }
    text_add(&text, update->sums_taps ? text_string(&given) : "");
    return arena_format(arena, "for%s%s%s", text_string(&text) + 1, filter ? " where " : "",
                        filter ? filter : "");
}

/* The axis on which every read lies to one side, as the rows of a recurrence do; or -1. */
static int leading_axis(const Update *update)
{
    for (int axis = 0; axis < update->array->rank; axis++)
        if (update->axes[axis].sides == SIDE_BEFORE || update->axes[axis].sides == SIDE_AFTER)
            return axis;
    return -1;
}

static void advise_new_values(const Update *update, Diagnostic *error, bool comes_first)
{
    const Array *array = update->array;
    int leading = leading_axis(update);
    ReadOffsets along = leading < 0 ? (ReadOffsets){0} : update->axes[leading];
    bool pads_with_zero = array->pad == PAD_CONSTANT && array->pad_value->kind == EXPR_CONSTANT &&
                          !array->pad_value->constant.u;
    /* The first elements have nothing before them. They are left alone only if they were given
     * values of their own, and nothing says what they should read. */
    bool has_values = array->group->definitions.count > 2 ||
                      !array->group->definitions.items[0]->values[0]->invariant;
    int64_t skipped = has_values && !along.guarded && !pads_with_zero ? along.distance : 0;
    diagnostic_help(error, "%sto build on the new values, go through them in order: `%s`%s",
                    comes_first ? "" : "or, ", steps_text(update, leading, skipped),
                    skipped ? ", which leaves the start as it is" : "");
    if (!skipped && !along.guarded && array->pad == PAD_NONE && comes_first)
        diagnostic_help(error, "where a read would fall outside %s, guard it with `if`",
                        array->name);
}

/* What the element becomes, as one expression. */
static const char *new_value_text(const Update *update)
{
    Arena *arena = update->checker->arena;
    const Statement *statement = update->statement;
    const char *old = span_text(arena, statement->results.items[0]->span);
    const char *value = span_text(arena, statement->value->span);
    if (update->sums_taps)
        value = arena_format(arena, "%s(%s %s)", combine_name(update->definition->combine), value,
                             span_text(arena, statement->steps->span));
    if (statement->op == OPERATOR_MIN || statement->op == OPERATOR_MAX)
        value = arena_format(arena, "%s(%s, %s)", operator_text(statement->op), old, value);
    else if (statement->op != OPERATOR_NONE)
        value = arena_format(arena, "%s %s (%s)", old, operator_text(statement->op), value);
    const Syntax *last = statement->steps ? VEC_LAST(statement->steps->parts) : NULL;
    if (!last || last->kind == SYNTAX_STEP || update->sums_taps)
        return value;
    return arena_format(arena, "if %s then %s else %s", span_text(arena, last->span), value, old);
}

static void advise_old_values(const Update *update, Diagnostic *error, bool comes_first)
{
    Arena *arena = update->checker->arena;
    const Definition *definition = update->definition;
    const char *name = update->array->name;
    const char *opening = comes_first ? "to use" : "or, to use";
    const Syntax *target = update->statement->results.items[0];
    Span subscripts = {target->span.source, target->parts.items[0]->span.end, target->span.end};
    int passes = update->sums_taps ? 0 : definition->steps.count;
    if (update->statement->results.count > 1 || definition->pure.count < update->array->rank ||
        passes > 1) {
        diagnostic_help(error,
                        "%s only the old values, read them from another array, or take the steps "
                        "in a `repeat`",
                        opening);
    } else if (!passes) {
        diagnostic_help(error,
                        "%s only the old values, define a new array, which takes the place of %s "
                        "from here on: `next%s = %s`",
                        opening, name, span_text(arena, subscripts), new_value_text(update));
    } else {
        const Syntax *step = update->statement->steps->parts.items[0];
        diagnostic_help(
            error,
            "%s only the values of the step before, give %s a declared shape and a loop: "
            "`repeat %s in %s { %s.next%s = %s }`",
            opening, name, step->text, span_text(arena, step->parts.items[0]->span), name,
            span_text(arena, subscripts), new_value_text(update));
    }
}

static void advise(const Update *update, Diagnostic *error)
{
    if (!update->reads_own_row) {
        diagnostic_help(error, "it reads only other rows, so go through the whole of each: `%s`",
                        steps_text(update, -1, 0));
        if (update->definition->steps.count)
            diagnostic_help(error,
                            "if the rows are steps in time, drop that axis and write "
                            "`repeat %s in ... { %s.next[...] = ... }`, which is faster",
                            update->definition->steps.items[0].variable->name, update->array->name);
        return;
    }
    unsigned sides = 0;
    bool surrounds = false;
    for (int axis = 0; axis < update->array->rank; axis++) {
        unsigned own = update->axes[axis].sides;
        surrounds |= own & SIDE_BEFORE && own & SIDE_AFTER;
        sides |= own;
    }
    bool is_ordered = leading_axis(update) >= 0 || !(surrounds || sides & SIDE_UNKNOWN);
    bool is_recurrence = is_ordered && !update->definition->steps.count;
    if (is_recurrence)
        advise_new_values(update, error, true);
    advise_old_values(update, error, !is_recurrence);
    if (!is_recurrence && (is_ordered || !surrounds))
        advise_new_values(update, error, false);
}

void check_own_reads(Checker *checker, const Statement *statement, const Definition *definition,
                     Exprs parts)
{
    EACH (read, parts) {
        int axis = stray_axis(definition, read);
        if (axis < 0)
            continue;
        const Variable *variable = pure_at(definition, axis);
        Diagnostic *error = checker_error(checker, *read->site,
                                          "subscript %d of this read must be %s, as on the left",
                                          axis + 1, variable->name);
        diagnostic_note(error, variable->span, "the update is done for each %s independently",
                        variable->name);
        Update update = {checker, statement, definition, definition->group->arrays.items[0]};
        find_offsets(&update, parts);
        advise(&update, error);
        return;
    }
}
