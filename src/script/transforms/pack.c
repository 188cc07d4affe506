/* pack: the order of an intermediate array's elements in memory. */
#include "script/transform.h"

/* The largest number such that the dimension's digits fix a position's remainder by it. Given the
 * remainder by a multiple of its divisor, a digit extends that by its modulus. */
static int64_t known_period(const Placement *placement, int dimension)
{
    int64_t period = 1;
    for (int round = 0; round < placement->digits.count; round++)
        EACH (digit, placement->digits) {
            if (digit.dimension != dimension || !digit.modulus || period % digit.divisor ||
                period > MAX_SIZE)
                continue;
            int64_t reach = digit.divisor * digit.modulus;
            period *= reach / int_gcd(reach, period);
        }
    return period;
}

/* Positions that share a leading digit are closer than its divisor, so a period that long tells
 * them apart. */
static bool check_one_to_one(Script *script, Subject subject, const Variable *variable,
                             int dimension)
{
    int64_t period = known_period(subject.placement, dimension), leading = 0;
    EACH (digit, subject.placement->digits)
        if (digit.dimension == dimension && !digit.modulus && (!leading || digit.divisor < leading))
            leading = digit.divisor;
    if (leading && leading <= period)
        return true;

    const char *name = variable->name;
    Diagnostic *error =
        script_refuse(script, script->line, "elements of %s at different %s would share a place",
                      subject.name, name);
    if (leading)
        diagnostic_help(error, "add the level %s %% %lld", name, (long long)leading);
    else if (period > 1)
        diagnostic_help(error, "add the level %s // %lld", name, (long long)period);
    else
        diagnostic_help(error, "add the level %s", name);
    return false;
}

static bool pack_one(Script *script, const TransformCall *call, Subject subject)
{
    Placement *placement = subject.placement;
    if (placement->pack.source) {
        Diagnostic *error =
            script_refuse(script, subject.span, "%s is already packed", subject.name);
        note_earlier(script, error, placement->pack, "it was packed here");
        return false;
    }
    for (int i = 0; i < subject.array->leading; i++)
        VEC_PUSH(script->arena, placement->digits, (Digit){i, 1, 0});
    EACH (level, call->levels) {
        if (!script_check_dimension(script, subject, level.dimension))
            return false;
        int dimension = placement_dimension(placement, level.dimension.text);
        if (dimension < 0) {
            script_refuse(script, level.dimension.span, "%s is not one of the subscripts of %s",
                          level.dimension.text, subject.name);
            return false;
        }
        VEC_PUSH(script->arena, placement->digits,
                 (Digit){dimension, level.divisor, level.modulus});
    }
    if (!script_check_intermediate(script, subject, "packed"))
        return false;
    EACH (variable, placement->group->definitions.items[0]->pure)
        if (!check_one_to_one(script, subject, variable, variable_at))
            return false;
    placement->pack = script->line;
    return true;
}

static bool apply_pack(Script *script, TransformCall *call)
{
    bool constrained = false;
    EACH (subject, call->arrays) {
        if (!pack_one(script, call, subject))
            return false;
        constrained =
            constrained || subject.placement->slide.source || subject.placement->store.source;
    }
    return !constrained || script_demand(script);
}

const Transform transform_pack = {
    .help = {"pack", "pack P, Q [x, y]\npack Bp [j // 64, k, j % 64]",
             "Sets the order of intermediate arrays in memory",
             "Each level, outermost first, is a dimension, perhaps with // and % by constants,\n"
             "counted from the corner of the array's box. No two elements may get the same place.\n"
             "Inputs and outputs keep the caller's layout: pack a `copy` of one instead."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}, {NULL, OPERAND_LEVELS, 0}},
    .claims = true,
    .apply = apply_pack,
};
