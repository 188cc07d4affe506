/* Widening or narrowing a vector moves its lanes across the register, at the cost of a permute.
 * Where lanes are shuffled as well, as the channels of pixels are, one permute of bytes does both.
 */
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/arith/machine.h"
#include "lower/passes.h"

enum { REGISTER_BYTES = 64, MOST_SOURCES = 8, MOST_REGISTERS = 8 };

/* One of the registers that hold a vector. */
typedef struct {
    const Value *vector;
    int64_t number;
} Register;

/* Where some lanes of a vector of narrow integers come from. */
typedef struct {
    ScalarType type;
    int lanes, count;
    Register sources[MOST_SOURCES];
    int source[REGISTER_BYTES];      /* by lane; -1 for none */
    int64_t element[REGISTER_BYTES]; /* in it, counted in the narrow type */
    bool narrows;                    /* on the way */
} Origins;

static int bytes_of(const Value *value)
{
    return scalar_type_bytes(value->type->element);
}

static bool is_integers(const Value *value)
{
    return value->type->def == &tiny_vector_type && scalar_type_is_integer(value->type->element);
}

static int64_t registers_of(const Value *value)
{
    int64_t bytes = value->type->def ? value->type->shape[0] * bytes_of(value) : 0;
    return bytes & (bytes - 1) ? 0 : bytes / REGISTER_BYTES;
}

static bool is_truncation(const Op *op)
{
    return op->def == ARITH(convert) && is_integers(op->operands[0]) &&
           is_integers(op->results[0]) && bytes_of(op->operands[0]) >= bytes_of(op->results[0]);
}

/* Back through shuffles and truncations. NULL if the lane may be anything. */
static const Value *follow_lane(const Value *value, int64_t *lane)
{
    for (const Op *op = value->op; op && (op->def == TINY(shuffle) || is_truncation(op));
         op = value->op) {
        int64_t width = op->operands[0]->type->shape[0];
        int64_t from =
            op->def == TINY(shuffle) ? op_attribute(op, "lanes")->items[*lane]->scalar.i : *lane;
        if (from < 0)
            return NULL;
        value = op->operands[from / width];
        *lane = from % width;
    }
    return value;
}

static bool find_origins(const Value *value, int64_t first, int lanes, Origins *origins)
{
    *origins = (Origins){value->type->element, lanes};
    for (int i = 0; i < lanes; i++) {
        int64_t lane = first + i;
        const Value *vector = follow_lane(value, &lane);
        origins->source[i] = -1;
        if (!vector)
            continue;
        int64_t byte = lane * bytes_of(vector);
        int at = 0;
        while (at < origins->count && (origins->sources[at].vector != vector ||
                                       origins->sources[at].number != byte / REGISTER_BYTES))
            at++;
        if (at == MOST_SOURCES || !registers_of(vector))
            return false;
        origins->sources[at] = (Register){vector, byte / REGISTER_BYTES};
        origins->count += at == origins->count;
        origins->narrows |= bytes_of(vector) > bytes_of(value);
        origins->source[i] = at;
        origins->element[i] = byte % REGISTER_BYTES / bytes_of(value);
    }
    return origins->count > 0;
}

static Value *regrouped(Builder *builder, Value *value, ScalarType element)
{
    int64_t lanes = value->type->shape[0] * bytes_of(value) / scalar_type_bytes(element);
    const Type *type = type_vector(builder->context, element, lanes);
    if (lanes == value->type->shape[0])
        return machine_cast(builder, element, value);
    if (value->type->element == TYPE_INDEX)
        value = machine_cast(builder, TYPE_I64, value);
    return builder_op(builder, TINY(regroup), type, OPERANDS(value), NO_ATTRIBUTES);
}

static Value *source_register(Rewriter *rewriter, const Origins *origins, int at)
{
    Register source = origins->sources[int_min(at, origins->count - 1)];
    Value *vector = rewriter_value(rewriter, source.vector);
    int lanes = REGISTER_BYTES / bytes_of(vector);
    return regrouped(rewriter->builder,
                     tiny_slice(rewriter->builder, vector, vector, source.number * lanes, lanes),
                     origins->type);
}

/* A register in which each lane is repeated to fill it. A permute takes two sources, and blends
 * join the permutes. */
static Value *gather_lanes(Rewriter *rewriter, const Origins *origins)
{
    Builder *builder = rewriter->builder;
    int count = REGISTER_BYTES / scalar_type_bytes(origins->type), repeats = count / origins->lanes;
    Value *all = NULL;
    for (int first = 0; first < origins->count; first += 2) {
        int64_t picks[REGISTER_BYTES], blend[REGISTER_BYTES];
        for (int i = 0; i < count; i++) {
            int64_t side = origins->source[i / repeats] - first;
            bool is_here = side == 0 || side == 1;
            picks[i] = is_here ? side * count + origins->element[i / repeats] : -1;
            blend[i] = is_here ? count + i : i;
        }
        Value *low = source_register(rewriter, origins, first);
        Value *high = source_register(rewriter, origins, first + 1);
        const Attribute *lanes = attribute_ints(builder->context, picks, count);
        Value *some = builder_op(
            builder, TINY(shuffle), low->type, OPERANDS(low, high),
            ATTRIBUTES({"lanes", lanes}, {"permute", attribute_int(builder->context, 1)}));
        all = all ? tiny_shuffle(builder, all, some, blend, count) : some;
    }
    return all;
}

static Value *join_registers(Builder *builder, Value **registers, int64_t count)
{
    if (count == 1)
        return registers[0];
    Value *low = join_registers(builder, registers, count / 2);
    Value *high = join_registers(builder, registers + count / 2, count / 2);
    return tiny_slice(builder, low, high, 0, 2 * (int)low->type->shape[0]);
}

static bool is_run(const Origins *origins)
{
    bool is = origins->count == 1;
    for (int i = 0; i < origins->lanes; i++)
        is &= origins->source[i] < 0 || origins->element[i] == origins->element[0] + i;
    return is;
}

/* A plain run of lanes is widened as well without. */
static Value *permute_widening(Rewriter *rewriter, const Value *narrow, const Value *wide)
{
    Builder *builder = rewriter->builder;
    int64_t count = registers_of(wide);
    int lanes = REGISTER_BYTES / bytes_of(wide);
    if (!count || count > MOST_REGISTERS || !is_integers(narrow) || bytes_of(wide) > 4 ||
        bytes_of(wide) <= bytes_of(narrow))
        return NULL;
    Value *parts[MOST_REGISTERS] = {0};
    for (int64_t i = 0; i < count; i++) {
        Origins origins;
        if (!find_origins(narrow, i * lanes, lanes, &origins) || origins.count > 2 ||
            is_run(&origins))
            return NULL;
        Value *repeated = regrouped(builder, gather_lanes(rewriter, &origins),
                                    bytes_of(wide) == 2 ? TYPE_I16 : TYPE_I32);
        parts[i] =
            scalar_type_is_signed(origins.type)
                ? machine_with(builder, ARITH(shr), repeated,
                               8L * (bytes_of(wide) - bytes_of(narrow)))
                : machine_with(builder, ARITH(and), repeated, range_of_type(origins.type).most);
    }
    return machine_cast(builder, wide->type->element, join_registers(builder, parts, count));
}

static Value *permute_narrowing(Rewriter *rewriter, const Value *narrow)
{
    int64_t count = registers_of(narrow);
    int lanes = REGISTER_BYTES / bytes_of(narrow);
    if (!count || count > MOST_REGISTERS || !is_integers(narrow) || bytes_of(narrow) > 2)
        return NULL;
    Value *parts[MOST_REGISTERS] = {0};
    for (int64_t i = 0; i < count; i++) {
        Origins origins;
        if (!find_origins(narrow, i * lanes, lanes, &origins) || !origins.narrows)
            return NULL;
        parts[i] = gather_lanes(rewriter, &origins);
    }
    return join_registers(rewriter->builder, parts, count);
}

static bool permute_hook(Rewriter *rewriter, const Op *op)
{
    const bool *is_result = rewriter->pass;
    Value *value = NULL;
    if (op->def == TINY(shuffle) || is_truncation(op))
        value = is_result[op->results[0]->id] ? permute_narrowing(rewriter, op->results[0]) : NULL;
    else if (op->def == ARITH(convert))
        value = permute_widening(rewriter, op->operands[0], op->results[0]);
    if (value)
        rewriter_map(rewriter, op->results[0], value);
    return value != NULL;
}

/* Marks the values that do more than pass their lanes on. Returns whether any are narrow vectors.
 */
static bool find_results(const Region *region, bool *is_result)
{
    bool found = false;
    EACH (op, region->ops) {
        for (int i = 0; i < op->operand_count && op->def != TINY(shuffle) && !is_truncation(op);
             i++) {
            is_result[op->operands[i]->id] = true;
            found |= is_integers(op->operands[i]) && bytes_of(op->operands[i]) <= 2;
        }
        for (int i = 0; i < op->def->regions; i++)
            found |= find_results(op->regions[i], is_result);
    }
    return found;
}

Kernel *pass_permute(const Kernel *kernel, const Target *target)
{
    bool *is_result = NEW_ARRAY(context_arena(kernel->context), bool, kernel->value_count);
    return target_has(target, FEATURE_BYTE_PERMUTE) && target->vector_bytes == REGISTER_BYTES &&
                   find_results(kernel->body, is_result)
               ? rewriter_run(rewriter_create(kernel, permute_hook, is_result))
               : (Kernel *)kernel;
}
