/* Random expressions, most of them from tables of patterns with holes:
 *
 *   $e  a value of the same type    $b  a bool         $i  any integer    $a  any value
 *   $t  the type's name             $k  1 to 8         $n  -3 to 3        $c  a literal
 *   $v  a variable                  $p  a pure one     $r  a step         $s  a size
 *   $x  an index of variables       $h  an integer of half the width      $w  twice the width
 *   $l  an index that may be near a limit of 64 bits                      $m  the last $l again */
#include "fuzz/differential/algorithm_generator.h"

#include <inttypes.h>
#include <string.h>

/* clang-format off */
static const char *const number_patterns[] = {
    "($e + $e)", "($e + $e)", "($e + $e)", "($e - $e)", "($e + $e + $e)", "($e * $e)",
    "($e * $k + $e)", "($e * $k + $e * $k + $e)", "($e - $e * $e)", "(-$e)", "abs($e)",
    "min($e, $e)", "max($e, $e)", "clamp($e, $c, $e)", "(if $b then $e else $e)",
    "(if $b then $e else $c)", "$t($a)", "($e + $t($x))", "mix($e, $e)", "[$e, $e, $c][$x % 3]",
    "($e * taps[$x % 5])", "[$e, $e][u8($b)]", "{ let d = $e; d * d + $e }",
    "($e + $t(index($v) * far))", "($e * grid[$x % 2, $x % 3])", "($k * $e + $k * $e - $k * $e)"};
static const char *const integer_patterns[] = {
    "($e ^ $e)", "($e ^ $e)", "($e & $e)", "($e | $e)", "(~$e)", "($e // $k)", "($e % $k)",
    "($e // $e)", "($e % $e)", "($e >> $k)", "($e << $k)", "($e >> $i)", "($e << ($x % 70))",
    "clz($e)", "ctz($e)", "sign($e)",
    "popcount($e)", "saturate($t, $i)", "$t(($w($e) + $w($e) + 1) >> 1)", "($e // $t(shift))",
    "$t(($w($e) + $w($e)) // 2)", "saturate($t, $w($e) + $w($e))", "saturate($t, $w($e) - $w($e))",
    "$t(($w($e) * $w($e)) >> 16)", "($t($h) * $t($h))", "$t(($w($e) * $k + $w($e)) // 9)",
    "$t(clamp($w($e) * $k, 0, 127))", "($e + $t(bitcast(u32, number(f32($a)))))",
    "$t((i32(u8($e)) * $k - i32(i8($e))) // $k)", "$t(max(abs(i32(u8($e)) - i32(u8($e))), $k) >> 1)",
    "$t(i64(i16($e)) * i64(u8($e)) % 1000)", "$t((if i32(u8($e)) + $k < 2 * i32(i8($e)) then 3 else 70000) << 1)",
    "{ let w = i32(u8($e)); $t((i32(u8($e)) * w + (255 - w) * i32(u8($e)) + 127) // 255) }"};
static const char *const float_patterns[] = {
    "($e / $e)", "($e * 0.25)", "sqrt(abs($e))", "floor($e)", "ceil($e)", "round($e * 3)",
    "trunc($e)", "fma($e, $e, $e)", "($e * $e + $e)", "($e * $t(gain))", "($e / $t($s))",
    "$t($i)", "$t(bitcast(f32, u32($i)))", "sign($e)", "copysign($e, $t($i))"};
static const char *const maths_patterns[] = {
    "exp($e)", "exp2($e)", "log($e)", "log2($e)", "tanh($e)", "erf($e)", "sin($e)", "cos($e)",
    "pow($e, $e)", "atan2($e, $e)", "pow($e, 2)", "pow($e, 3)", "pow($e, -2)", "pow($e, 0)",
    "expm1($e)", "log1p($e)", "log10($e)", "tan($e)", "asin($e)", "acos($e)", "atan($e)",
    "sinh($e)", "sin($t($v) * 0.5)", "($e * exp($t($r) - $t($v) / 4))", "pow($t(u8($i)) / 255, 2.2)",
    "cosh($e)", "hypot($e, $e)", "rsqrt($e)", "sigmoid($e)"};
static const char *const comparison_patterns[] = {
    "($e < $e)", "($e <= $e)", "($e > $c)", "($e >= $e)", "($e != $e)", "($c <= $e < $e)",
    "bool($e)", "($e == $c)"};
static const char *const bool_patterns[] = {
    "($x < $k)", "($x >= $x)", "($x % 2 == 0)", "($k <= $v < $s - $k)", "($v == $v)", "($x > $n)",
    "($v != $k)", "($x < $s)", "($b and $b)", "($b or $b)", "(not $b)", "($b != $b)", "($s > $k)",
    "isnan(f32($a))", "(if $b then $b else $b)", "($v + far > $k)", "($i < $v)",
    "isinf(f16($a))"};
/* Each has a range that can be proved, so it may subscript any array. */
static const char *const index_patterns[] = {
    "$p", "$p", "$p", "($p + $n)", "($p + $n)", "($p + $n)", "($p + $n)", "($p + $r)", "($p + $r)",
    "($p + $r)", "$r", "$r", "($p - $r)", "(2 * $p + $n)", "(2 * $p + $r)", "($p // 2)",
    "(($p + $n) // 2)", "($p // $k + $n)", "(3 * $p + $n)", "($k - $p)", "($s - 1 - $p)", "$n",
    "($p + $v)", "($p % $k)", "min($p, $k)", "max($p + $n, 0)", "clamp($p + $n, 0, $s - 1)",
    "($p + shift)", "($p >> 1)", "($p & 7)", "abs($p - $k)", "($p // 2 + $p % 2 * 2 - 1)",
    "(3 * $p // 2)", "($p * shift)", "(if $p < $k then $p else $p + $n)", "($p // 4 * 4 + $r)",
    "index(floor(f32($p) * 0.75))", "($p + index(u8($i) % 3))", "index(u8($i) >> 5)",
    "clamp(index($i), -2, $k)", "($p % max($s, 1))", "($p * $s + $v)", "($p * $v)",
    "($s // 2 - $p // $k)", "($p // shift)", "min($p + $r, $s)", "[0, 2, 5][$p % 3]", "($p ^ 1)",
    "index(i32(f32($p) * gain))", "index(u8($p + 250))", "($k * $p % 7)",
    "(index(floor(f32($p) * gain)) + $n)", "($p // 2 // $k)",
    "index(round(f32($k) - f32($p) * f32($n) / 2))"};
static const char *const tidy_index_patterns[] = {
    "$p", "$p", "$p", "($p + $n)", "($p + $n)", "($p + $r)", "($p + $r)", "$r", "$r", "$v",
    "(2 * $p + $n)", "(2 * $p + $r)", "($p // 2)", "(($p + $n) // 2)", "(3 * $p + $n)", "$n"};
static const char *const tidy_range_patterns[] = {"0..$k", "0..3", "-1..=1", "0..$s", "0..$s"};
static const char *const range_patterns[] = {
    "0..$k", "0..3", "0..2", "-1..=1", "-1..=1", "-2..=2", "0..$s", "0..$s", "0..$s", "1..$s",
    "$n..$k", "reverse(0..$k)", "reverse(0..$s)", "0..=$v", "$v..$s", "$v..$v + $k", "0..shift",
    "0..$v % $k", "0..index(u8($i) % 5)", "index(u8($i) % 3)..index(u8($i) % 7)", "0..$s // 2"};
/* For programs that use the limits of 64 bits. No range has more than a few steps. */
static const char *const limit_patterns[] = {
    "edge", "edge", "edge", "index(brink)", "index(brink)", "index(i64($a))", "index(u64($a))",
    "($l + $v)", "($v - $l)", "($l + $n)", "($l - $l)", "(-$l)", "abs($l)", "($l * $n)", "($v * $l)",
    "min($l, $v)", "max($l, $v + $n)", "min($l, $l)", "max($l, $l)", "($l // $k)", "($l // -$k)",
    "($l // ($v - $k))", "($l % ($v - $k))", "($l % $s)", "(($v + $n) % $l)", "(($v + $n) // $l)",
    "(if $b then $v else $l)", "($l >> $k)", "($v << 60)", "index(f32($v) * gain * 1e18)",
    "(index(f32($a) * 1e18) + $n)", "($v + index(f64($a)))",
    "(index(far) * far * $v)", "saturate(index, $i)"};
static const char *const limit_bool_patterns[] = {
    "($x < $l)", "($x <= $l)", "($x > $l)", "($x >= $l)", "($x == $l)", "($x != $l)", "($l < $l)",
    "($l <= $l)", "($l == $l)", "($l <= $v < $l)", "($v // 1000 < $l)", "(max(min($v, $l), $n) * 3000 > $v)", "($v * $s + $v <= $l)"};
static const char *const limit_index_patterns[] = {
    "clamp($l, -2, $k)", "clamp($l, 0, $s)", "($p + $l % $k)", "max(min($p + $n, $l), 0)",
    "min(max($p, $l), $s)", "(if $p < $l then $p else $n)", "($l & 7)"};
static const char *const limit_range_patterns[] = {
    "max($l, 0)..min($l, $s)", "max($l, 0)..=min($l, $s)", "0..min($l, $k)", "max($l, $n)..$k",
    "reverse(max($l, $v)..min($l, $s))", "$l..$m + $k", "$l..=$m + $k", "$l - 2..=$m",
    "reverse($l - $k..=$m)", "max($l, 0)..min($m + $k, $s)", "$l..$m", "$l..=$m"};
/* clang-format on */

static int below(AlgorithmGenerator *generator, int count)
{
    return random_below(generator->random, count);
}

/* Mostly one that the generator favours. Programs that lean on a few patterns combine those in ways
 * that an even mixture would hardly ever reach. */
static const char *favourite(AlgorithmGenerator *generator, const char *const *patterns, int count)
{
    int at = below(generator, count);
    for (int tries = 0; tries < 8 && random_next(&(Random){generator->taste + at * count}) % 4;
         tries++)
        at = below(generator, count);
    return patterns[at];
}

#define FAVOURITE(generator, patterns) favourite(generator, patterns, COUNT_OF(patterns))

static bool wants_limit(AlgorithmGenerator *generator, int percent)
{
    return generator->has_limits && chance(generator->random, percent);
}

const char *length_text(AlgorithmGenerator *generator, Length length)
{
    if (!length.size)
        return arena_format(generator->arena, "%d", length.plus);
    return length.plus ? arena_format(generator->arena, "(%s + %d)", length.size, length.plus)
                       : length.size;
}

ScalarType invent_type(AlgorithmGenerator *generator)
{
    ScalarType type = chance(generator->random, 85) ? CHOOSE(generator->random, generator->types)
                                                    : (ScalarType)below(generator, TYPE_INDEX);
    /* Sums in the narrow floats are not exact for long. */
    return generator->any_order && (type == TYPE_F16 || type == TYPE_BF16) ? TYPE_F32 : type;
}

static ScalarType integer_type(AlgorithmGenerator *generator)
{
    ScalarType type = invent_type(generator);
    return scalar_type_is_integer(type) ? type : (ScalarType)(TYPE_I8 + below(generator, 8));
}

/* The next integer type up or down that has the same sign, if there is one. */
static ScalarType resized(ScalarType type, int step)
{
    int bytes = scalar_type_bytes(type);
    return (step > 0 && bytes == 8) || (step < 0 && bytes == 1) || type == TYPE_INDEX
               ? type
               : (ScalarType)((int)type + step);
}

static const char *literal(AlgorithmGenerator *generator, ScalarType type)
{
    static const char *const floats[] = {"0", "1", "0.5", "-1.5", "3", "0.1", "-0.0", "100.25"};
    if (type == TYPE_BOOL)
        return below(generator, 2) ? "true" : "false";
    const char *digits;
    if (scalar_type_is_float(type))
        digits = CHOOSE(generator->random, floats);
    else if (chance(generator->random, 15))
        digits = scalar_format(generator->arena, type,
                               below(generator, 2) ? scalar_lowest(type) : scalar_highest(type));
    else
        digits = arena_format(generator->arena, "%d",
                              below(generator, 100) - (scalar_type_is_signed(type) ? 30 : 0));
    return arena_format(generator->arena, "%s(%s)", scalar_type_name(type), digits);
}

/* Subscripts */

/* A variable of the kind, if there is one. The last pure one goes with the last subscript. */
static const char *variable(AlgorithmGenerator *generator, bool step, int from_last)
{
    const char *names[MOST_LOCALS];
    int count = 0;
    if (generator->repeat_depth && chance(generator->random, step ? 20 : 4))
        return arena_format(generator->arena, "t%d", below(generator, generator->repeat_depth));
    for (int i = 0; i < generator->local_count; i++)
        if (generator->locals[i].is_step == step)
            names[count++] = generator->locals[i].name;
    if (!count)
        return generator->local_count ? variable(generator, !step, from_last) : "index(1)";
    bool aligned = from_last >= 0 && from_last < count && chance(generator->random, 85);
    return names[aligned ? count - 1 - from_last : below(generator, count)];
}

static const char *fill(AlgorithmGenerator *generator, const char *pattern, ScalarType type,
                        int depth, int from_last);

static const char *any_index(AlgorithmGenerator *generator, int depth, int from_last)
{
    const char *pattern = generator->is_tidy ? FAVOURITE(generator, tidy_index_patterns)
                                             : FAVOURITE(generator, index_patterns);
    if (depth >= 0 && wants_limit(generator, 15))
        pattern = FAVOURITE(generator, limit_index_patterns);
    if (depth < 0 && strstr(pattern, "$i"))
        pattern = "$p";
    return fill(generator, pattern, TYPE_INDEX, depth < 0 ? depth : 0, from_last);
}

/* A subscript that is in range by the ranges of its variables alone; NULL if there is none. */
static const char *subscript_that_fits(AlgorithmGenerator *generator, Length length)
{
    int first = below(generator, MOST_LOCALS);
    for (int i = 0; i < MOST_LOCALS; i++) {
        int at = (first + i) % MOST_LOCALS;
        const Local *local = &generator->locals[at];
        int slack = length.plus - local->length.plus;
        if (at >= generator->local_count || !local->within || local->length.size != length.size ||
            slack < 0)
            continue;
        if (chance(generator->random, 8))
            return arena_format(generator->arena, "%s - 1 - %s", length_text(generator, length),
                                local->name);
        if (chance(generator->random, 8))
            return arena_format(generator->arena, "%s // 2", local->name);
        int offset = below(generator, slack + 1);
        return offset ? arena_format(generator->arena, "%s + %d", local->name, offset)
                      : local->name;
    }
    return NULL;
}

const char *invent_subscript(AlgorithmGenerator *generator, const ReadableArray *array,
                             int dimension, int depth)
{
    Length length = array->lengths[dimension];
    const char *fitting = array->fenced ? subscript_that_fits(generator, length) : NULL;
    if (fitting && chance(generator->random, 85))
        return fitting;
    if (array->declared && !generator->is_tidy && depth >= 0 && chance(generator->random, 4)) {
        const char *data = invent_value(generator, integer_type(generator), 0);
        return array->fenced && below(generator, 3)
                   ? arena_format(generator->arena, "index(%s) %% %s", data,
                                  length_text(generator, length))
                   : data;
    }
    const char *index = any_index(generator, depth, array->rank - 1 - dimension);
    if (array->declared && !generator->is_tidy && chance(generator->random, 3))
        index = arena_format(generator->arena,
                             below(generator, 2) ? "(%s + far)" : "(index(%s) * far)", index);
    if (array->declared && depth >= 0 && wants_limit(generator, 15))
        index = invent_from(generator, "$l", TYPE_INDEX, 0);
    if (!array->fenced || chance(generator->random, 2))
        return index;
    return arena_format(generator->arena, below(generator, 4) ? "clamp(%s, 0, %s - 1)" : "%s %% %s",
                        index, length_text(generator, length));
}

/* Reads */

/* Prefers what nothing has read yet, so that little of the program is dead. */
static ReadableArray *choose_array(AlgorithmGenerator *generator)
{
    for (int i = generator->arrays.count - 1; i >= 0; i--)
        if (!generator->arrays.items[i].is_read && chance(generator->random, 80))
            return &generator->arrays.items[i];
    int back = below(generator, 1 + below(generator, generator->arrays.count));
    return &generator->arrays.items[generator->arrays.count - 1 - back];
}

static const char *invent_read(AlgorithmGenerator *generator, ScalarType type, int depth)
{
    ReadableArray *array = choose_array(generator);
    array->is_read = true;
    int guarded = array->fenced && array->rank && chance(generator->random, 12)
                      ? below(generator, array->rank)
                      : -1;
    Text text = {.arena = generator->arena};
    const char *loose = NULL;
    text_format(&text, "%s[", array->name);
    for (int d = 0; d < array->rank; d++) {
        if (d == guarded)
            loose = any_index(generator, -1, array->rank - 1 - d);
        text_format(&text, "%s%s", d ? ", " : "",
                    d == guarded ? loose : invent_subscript(generator, array, d, depth));
    }
    text_add(&text, "]");
    const char *read = text_string(&text);
    if (array->type != type)
        read = arena_format(generator->arena, "%s(%s)", scalar_type_name(type), read);
    if (!loose)
        return read;
    return arena_format(generator->arena, "(if 0 <= %s < %s then %s else %s)", loose,
                        length_text(generator, array->lengths[guarded]), read,
                        literal(generator, type));
}

/* Reductions */

const char *invent_steps(AlgorithmGenerator *generator)
{
    Text text = {.arena = generator->arena};
    for (int count = chance(generator->random, 30) ? 2 : 1; count > 0; count--) {
        Local step = {arena_format(generator->arena, "r%d", generator->name_count++),
                      .is_step = true};
        const char *range;
        const ReadableArray *array = &CHOOSE_ITEM(generator->random, generator->arrays);
        if (array->rank && chance(generator->random, 35)) {
            step.within = true;
            step.length = array->lengths[below(generator, array->rank)];
            range = arena_format(generator->arena, below(generator, 6) ? "0..%s" : "reverse(0..%s)",
                                 length_text(generator, step.length));
        } else if (wants_limit(generator, 50)) {
            range = fill(generator, FAVOURITE(generator, limit_range_patterns), TYPE_INDEX, 0, -1);
        } else {
            range = fill(generator,
                         generator->is_tidy || generator->has_limits
                             ? FAVOURITE(generator, tidy_range_patterns)
                             : FAVOURITE(generator, range_patterns),
                         TYPE_INDEX, 0, -1);
        }
        text_format(&text, "%s%s in %s", text.length ? ", " : "", step.name, range);
        generator->locals[generator->local_count++] = step;
    }
    return text_string(&text);
}

const char *invent_filter(AlgorithmGenerator *generator)
{
    return chance(generator->random, 20) ? invent_from(generator, " where $b", TYPE_BOOL, 2) : "";
}

const char *invent_term(AlgorithmGenerator *generator, ScalarType type, int depth)
{
    if (type == TYPE_I32 && chance(generator->random, 30))
        return invent_from(generator, "i32(u8($a)) * i32(i8($a))", type, 1);
    if (type == TYPE_I32 && chance(generator->random, 30)) /* a sum that fits fewer bits */
        return invent_from(generator, "i32(u8($a)) * $k", type, 1);
    /* Never -0, whose sign the dot-product units need not keep. */
    if (type == TYPE_F32 && generator->any_order && chance(generator->random, 30))
        return invent_from(generator, "f32(bf16(whole($a) | 1)) * f32(bf16(whole($a) | 1))", type,
                           1);
    if (!generator->any_order || !scalar_type_is_float(type))
        return type != TYPE_BOOL && chance(generator->random, 40)
                   ? invent_from(generator, "$e * $e", type, depth)
                   : invent_value(generator, type, depth);
    return invent_from(generator,
                       below(generator, 2) ? "$t(whole($a))" : "$t(whole($a)) * $t(whole($a))",
                       type, depth);
}

const char *invent_tuple_reduction(AlgorithmGenerator *generator, ScalarType first,
                                   ScalarType second)
{
    static const char *const names[] = {"argmin", "argmax", "argmin", "sum", "sum", "min", "prod"};
    bool has_float = scalar_type_is_float(first) || scalar_type_is_float(second);
    int choices = second == TYPE_BOOL ? 3 : generator->any_order && has_float ? 5 : COUNT_OF(names);
    const char *name = names[below(generator, choices)];
    if (first == TYPE_BOOL)
        name = "any";
    int outside = generator->local_count;
    generator->reduction_depth++;
    const char *steps = invent_steps(generator), *terms[2];
    terms[0] = invent_term(generator, first, 1);
    terms[1] = invent_term(generator, second, 1);
    const char *filter = invent_filter(generator);
    generator->reduction_depth--;
    generator->local_count = outside;
    return arena_format(generator->arena, "%s((%s, %s) for %s%s)", name, terms[0], terms[1], steps,
                        filter);
}

/* Both elements of a reduction of a tuple, or just the second. */
static const char *invent_tuple_use(AlgorithmGenerator *generator, ScalarType type)
{
    bool both = below(generator, 2);
    const char *tuple = invent_tuple_reduction(generator, both ? type : TYPE_U8, type);
    return arena_format(generator->arena, "{ let (one, other) = %s; %s }", tuple,
                        both ? "max(one, other)" : "other");
}

const char *invent_reduction(AlgorithmGenerator *generator, ScalarType type, int depth)
{
    if (type != TYPE_BOOL && type != TYPE_INDEX && chance(generator->random, 12))
        return invent_tuple_use(generator, type);
    static const char *const names[] = {"sum", "sum", "sum", "sum", "min", "max", "prod"};
    const char *name = CHOOSE(generator->random, names);
    if (generator->any_order && scalar_type_is_float(type))
        name = "sum";
    if (type == TYPE_BOOL)
        name = below(generator, 2) ? "any" : "all";
    bool is_contest = type == TYPE_INDEX;
    if (is_contest) {
        name = below(generator, 2) ? "argmin" : "argmax";
        type = invent_type(generator);
        type = type == TYPE_BOOL ? TYPE_U8 : type;
    }

    int outside = generator->local_count;
    generator->reduction_depth++;
    const char *steps = invent_steps(generator);
    while (is_contest && generator->local_count > outside + 1) {
        generator->local_count = outside;
        steps = invent_steps(generator);
    }
    const char *term = invent_term(generator, type, depth), *filter = invent_filter(generator);
    generator->reduction_depth--;
    generator->local_count = outside;
    return arena_format(generator->arena, "%s(%s for %s%s)", name, term, steps, filter);
}

/* Values */

static const char *choose_pattern(AlgorithmGenerator *generator, ScalarType type)
{
    Random *random = generator->random;
    if (type == TYPE_BOOL)
        return wants_limit(generator, 60) ? FAVOURITE(generator, limit_bool_patterns)
                                          : FAVOURITE(generator, bool_patterns);
    if (wants_limit(generator, 30))
        return below(generator, 2) ? "($e + $t($l))" : "(if $b then $e else $t($v))";
    if (chance(random, 65))
        return FAVOURITE(generator, number_patterns);
    if (scalar_type_is_integer(type))
        return FAVOURITE(generator, integer_patterns);
    return chance(random, 15) ? FAVOURITE(generator, maths_patterns)
                              : FAVOURITE(generator, float_patterns);
}

const char *invent_value(AlgorithmGenerator *generator, ScalarType type, int depth)
{
    if (type == TYPE_BOOL && depth >= 0 && chance(generator->random, 35)) {
        ScalarType compared = invent_type(generator);
        return fill(generator, CHOOSE(generator->random, comparison_patterns),
                    compared == TYPE_BOOL ? TYPE_U8 : compared, depth, -1);
    }
    if (type == TYPE_BOOL && depth == 0 && chance(generator->random, 80))
        return fill(generator, choose_pattern(generator, type), type, 0, -1);
    if (depth <= 0 || chance(generator->random, 15))
        return chance(generator->random, 5) ? literal(generator, type)
                                            : invent_read(generator, type, depth);
    if (generator->reduction_depth < 2 && chance(generator->random, 5))
        return arena_format(
            generator->arena, "%s(%s)", scalar_type_name(type),
            invent_reduction(generator, below(generator, 5) ? type : TYPE_INDEX, 1));
    return fill(generator, choose_pattern(generator, type), type, depth, -1);
}

static const char *invent_limit(AlgorithmGenerator *generator, int depth)
{
    if (depth < -2 || chance(generator->random, 25))
        return below(generator, 3) ? arena_format(generator->arena, "index(%" PRId64 ")",
                                                  random_limit(generator->random))
                                   : "edge";
    return fill(generator, CHOOSE(generator->random, limit_patterns), TYPE_INDEX, depth - 1, -1);
}

static const char *fill_hole(AlgorithmGenerator *generator, char hole, ScalarType type, int depth,
                             int from_last)
{
    switch (hole) {
    case 'e':
        return invent_value(generator, type, depth - 1);
    case 'b':
        return invent_value(generator, TYPE_BOOL, depth - 1);
    case 'i':
        return invent_value(generator, integer_type(generator), depth - 1);
    case 'a':
        return invent_value(generator, invent_type(generator), depth - 1);
    case 'h':
        return invent_value(generator, resized(type, -1), depth - 1);
    case 'l':
        return invent_limit(generator, depth < 0 ? depth : 0);
    case 't':
        return scalar_type_name(type);
    case 'w':
        return scalar_type_name(resized(type, 1));
    case 'k':
        return arena_format(generator->arena, "%d", 1 + below(generator, 8));
    case 'n':
        return arena_format(generator->arena, "%d", below(generator, 7) - 3);
    case 'c':
        return literal(generator, type);
    case 's':
        return below(generator, 2) ? "H" : "W";
    case 'x':
        return arena_format(generator->arena, "index(%s)", any_index(generator, -1, -1));
    default:
        return variable(generator, hole == 'r' || (hole == 'v' && below(generator, 2)),
                        hole == 'p' ? from_last : -1);
    }
}

static const char *fill(AlgorithmGenerator *generator, const char *pattern, ScalarType type,
                        int depth, int from_last)
{
    Text text = {.arena = generator->arena};
    const char *limit = NULL;
    for (const char *at = pattern; *at; at++) {
        if (*at != '$') {
            text_append(&text, at, 1);
            continue;
        }
        const char *part = *++at == 'm' ? limit : fill_hole(generator, *at, type, depth, from_last);
        limit = *at == 'l' ? part : limit;
        text_add(&text, part);
    }
    return text_string(&text);
}

const char *invent_from(AlgorithmGenerator *generator, const char *pattern, ScalarType type,
                        int depth)
{
    return fill(generator, pattern, type, depth, -1);
}
