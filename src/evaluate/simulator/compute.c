/* The ops that make values from values. A result is undefined if it depends on what is. */
#include "dialects/arith/arith.h"
#include "evaluate/simulator/machine.h"

#include <string.h>

static const Cell undefined = {.undefined = true};

/* The place in `part` of the element that is repeated at this place in `whole`. */
static int64_t place_repeated(const Type *part, const Type *whole, int64_t at)
{
    if (part->rank <= 1)
        return part->rank && part->shape[0] > 1 ? at : 0;
    int64_t own = 0;
    int64_t stride = 1;
    for (int axis = part->rank - 1; axis >= 0; axis--) {
        if (part->shape[axis] > 1)
            own += at % whole->shape[axis] * stride;
        stride *= part->shape[axis];
        at /= whole->shape[axis];
    }
    return own;
}

Cell cell_repeated(const SimulatedThread *thread, const Value *value, const Type *whole, int64_t at)
{
    return value_cells(thread, value)[place_repeated(value->type, whole, at)];
}

/* Whether this one operand of an `and` or an `or` settles the result. */
static bool settles(Operation operation, ScalarType type, Cell cell)
{
    if (cell.undefined || (operation != OPERATION_AND && operation != OPERATION_OR))
        return false;
    if (operation == OPERATION_AND)
        return cell.scalar.u == 0;
    return cell.scalar.u == (type == TYPE_BOOL ? 1 : scalar_from_int(type, -1).u);
}

/* The result when some operand is undefined. */
static Cell partly_defined(Operation operation, ScalarType type, const Cell *operands)
{
    if (operation == OPERATION_SELECT) {
        if (!operands[0].undefined)
            return operands[operands[0].scalar.i ? 1 : 2];
        bool same = !operands[2].undefined && operands[1].scalar.u == operands[2].scalar.u;
        return same ? operands[1] : undefined;
    }
    for (int i = 0; i < 2; i++)
        if (settles(operation, type, operands[i]))
            return operands[i];
    return undefined;
}

/* One element of each of an op's operands. */
typedef struct {
    Cell cells[MAX_ARITY];
    Scalar scalars[MAX_ARITY];
    ScalarType types[MAX_ARITY];
    bool any_undefined;
} OperandCells;

static void lane_read(const SimulatedThread *thread, const Op *op, int64_t at, OperandCells *lane)
{
    lane->any_undefined = false;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *value = op->operands[i];
        const Cell *cell =
            value_cells(thread, value) + place_repeated(value->type, op->results[0]->type, at);
        lane->scalars[i] = lane->cells[i].scalar = cell->scalar;
        lane->cells[i].undefined = cell->undefined;
        lane->cells[i].due = cell->due;
        lane->types[i] = value->type->element;
        lane->any_undefined |= cell->undefined;
    }
}

/* Passes assume that arithmetic on `index` never wraps. */
static bool index_wraps(Operation operation, const Scalar *operands)
{
    int64_t result = 0;
    if (operation == OPERATION_ADD)
        return __builtin_add_overflow(operands[0].i, operands[1].i, &result);
    if (operation == OPERATION_SUB)
        return __builtin_sub_overflow(operands[0].i, operands[1].i, &result);
    return operation == OPERATION_MUL &&
           __builtin_mul_overflow(operands[0].i, operands[1].i, &result);
}

bool step_arithmetic(SimulatedThread *thread, DecodedOp *step)
{
    const Value *result = step->op->results[0];
    ScalarType type = result->type->element;
    Cell *cells = value_cells(thread, result);
    OperandCells lane = {0};
    for (int64_t at = 0, count = type_element_count(result->type); at < count; at++) {
        lane_read(thread, step->op, at, &lane);
        if (lane.any_undefined)
            cells[at] = partly_defined(step->operation, type, lane.cells);
        else
            cells[at] = (Cell){operation_apply(step->operation, type, lane.types, lane.scalars),
                               type == TYPE_INDEX && index_wraps(step->operation, lane.scalars)};
    }
    return true;
}

bool step_machine_arithmetic(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    ScalarType type = op->results[0]->type->element;
    Operation like;
    arith_operation(op->def, &like);
    Cell *cells = value_cells(thread, op->results[0]);
    OperandCells lane = {0};
    for (int64_t at = 0, count = type_element_count(op->results[0]->type); at < count; at++) {
        lane_read(thread, op, at, &lane);
        if (lane.any_undefined) {
            cells[at] = partly_defined(like, type, lane.cells);
            continue;
        }
        cells[at].undefined =
            !arith_evaluate(op->def, type, lane.types, lane.scalars, &cells[at].scalar);
        if (cells[at].undefined && op->def == ARITH(quot))
            return thread_fault(thread, op, "divides by zero, or overflows");
    }
    return true;
}

/* Factor `i` of the group that goes to one element of a dot product. A group lies side by side, or
 * along an extra, first axis. */
static Cell factor_at(const SimulatedThread *thread, const Value *factors, const Type *sum,
                      int64_t at, int64_t i, int64_t group)
{
    const Type *type = factors->type;
    const Cell *cells = value_cells(thread, factors);
    if (type->rank == sum->rank) {
        int64_t shape[MAX_TYPE_RANK];
        for (int axis = 0; axis < type->rank; axis++)
            shape[axis] = type->shape[axis] / (axis == type->rank - 1 ? group : 1);
        Type groups = {type->def, type->element, type->rank, shape};
        return cells[place_repeated(&groups, sum, at) * group + i];
    }
    Type slice = {type->def, type->element, sum->rank, type->shape + 1};
    return cells[i * type_element_count(&slice) + place_repeated(&slice, sum, at)];
}

bool step_dot(SimulatedThread *thread, DecodedOp *step)
{
    enum { MAX_GROUP = 4 };
    const Op *op = step->op;
    const Type *type = op->results[0]->type;
    ScalarType factor = op->operands[1]->type->element;
    int group = scalar_type_bytes(type->element) / scalar_type_bytes(factor);
    for (int64_t at = 0, count = type_element_count(type); at < count; at++) {
        Cell sum = cell_repeated(thread, op->operands[0], type, at);
        Scalar factors[2][MAX_GROUP];
        for (int side = 0; side < 2; side++) {
            for (int i = 0; i < group; i++) {
                Cell cell = factor_at(thread, op->operands[1 + side], type, at, i, group);
                factors[side][i] = cell.scalar;
                sum.undefined |= cell.undefined;
            }
        }
        sum.scalar = arith_evaluate_dot(factor, sum.scalar, factors[0], factors[1]);
        if (type->element == TYPE_U32)
            sum.scalar = scalar_from_int(TYPE_U32, sum.scalar.i);
        value_cells(thread, op->results[0])[at] = sum;
    }
    return true;
}

bool step_constant(SimulatedThread *thread, DecodedOp *step)
{
    const Value *result = step->op->results[0];
    const Attribute *value = step->op->attributes[0].value;
    Cell *cells = value_cells(thread, result);
    for (int64_t at = 0, count = type_element_count(result->type); at < count; at++)
        cells[at] = (Cell){.scalar = (value->count ? value->items[at] : value)->scalar};
    return true;
}

bool step_repeat(SimulatedThread *thread, DecodedOp *step)
{
    const Value *result = step->op->results[0];
    Cell *cells = value_cells(thread, result);
    for (int64_t at = 0, count = type_element_count(result->type); at < count; at++)
        cells[at] = cell_repeated(thread, step->op->operands[0], result->type, at);
    return true;
}

bool step_iota(SimulatedThread *thread, DecodedOp *step)
{
    const Value *result = step->op->results[0];
    Cell *cells = value_cells(thread, result);
    for (int64_t at = 0, count = type_element_count(result->type); at < count; at++)
        cells[at] = (Cell){.scalar.i = at};
    return true;
}

bool step_mask(SimulatedThread *thread, DecodedOp *step)
{
    const Value *result = step->op->results[0];
    Cell count = *value_cells(thread, step->op->operands[0]);
    for (int64_t lane = 0; lane < result->type->shape[0]; lane++)
        value_cells(thread, result)[lane] = (Cell){{.i = lane < count.scalar.i}, count.undefined};
    return true;
}

bool step_bits(SimulatedThread *thread, DecodedOp *step)
{
    const Value *mask = step->op->operands[0];
    Cell bits = {0};
    for (int64_t lane = 0; lane < mask->type->shape[0]; lane++) {
        Cell cell = value_cells(thread, mask)[lane];
        bits.scalar.u |= (uint64_t)(cell.scalar.u != 0) << lane;
        bits.undefined = bits.undefined ? bits.undefined : cell.undefined;
    }
    *value_cells(thread, step->op->results[0]) = bits;
    return true;
}

bool step_shuffle(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const Attribute *lanes = op_attribute(op, "lanes");
    int64_t width = op->operands[0]->type->shape[0];
    for (int lane = 0; lane < lanes->count; lane++) {
        int64_t from = lanes->items[lane]->scalar.i;
        value_cells(thread, op->results[0])[lane] =
            from < 0 ? undefined : value_cells(thread, op->operands[from / width])[from % width];
    }
    return true;
}

/* A lane is undefined only if all of it is, since a mask or a shift may yet drop the rest. */
bool step_regroup(SimulatedThread *thread, DecodedOp *step)
{
    const Type *from = step->op->operands[0]->type, *to = step->op->results[0]->type;
    const Cell *source = value_cells(thread, step->op->operands[0]);
    int64_t old_bytes = scalar_type_bytes(from->element),
            new_bytes = scalar_type_bytes(to->element);
    for (int64_t lane = 0; lane < to->shape[0]; lane++) {
        Cell cell = undefined;
        uint64_t bits = 0;
        for (int64_t i = 0; i < new_bytes; i++) {
            int64_t at = lane * new_bytes + i;
            bits |= (source[at / old_bytes].scalar.u >> 8 * (at % old_bytes) & UINT8_MAX) << 8 * i;
            cell.undefined &= source[at / old_bytes].undefined;
        }
        cell.scalar = scalar_from_int(to->element, (int64_t)bits);
        value_cells(thread, step->op->results[0])[lane] = cell;
    }
    return true;
}

bool step_extract(SimulatedThread *thread, DecodedOp *step)
{
    const Value *vector = step->op->operands[0];
    Cell lane = *value_cells(thread, step->op->operands[1]);
    bool there = !lane.undefined && lane.scalar.u < (uint64_t)vector->type->shape[0];
    *value_cells(thread, step->op->results[0]) =
        there ? value_cells(thread, vector)[lane.scalar.i] : undefined;
    return true;
}

bool step_slice(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const Type *whole = op->operands[0]->type, *part = op->results[0]->type;
    int64_t width = whole->shape[whole->rank - 1];
    int64_t taken = part->rank ? part->shape[part->rank - 1] : 1;
    for (int64_t at = 0, count = type_element_count(part); at < count; at++) {
        int64_t lane = op_int(op, "from", 0) + at % taken;
        value_cells(thread, op->results[0])[at] =
            value_cells(thread, op->operands[lane / width])[at / taken * width + lane % width];
    }
    return true;
}

bool step_freeze(SimulatedThread *thread, DecodedOp *step)
{
    const Value *result = step->op->results[0];
    const Cell *source = value_cells(thread, step->op->operands[0]);
    for (int64_t at = 0, count = type_element_count(result->type); at < count; at++)
        value_cells(thread, result)[at] = source[at].undefined ? (Cell){0} : source[at];
    return true;
}

Cell cell_combine(Combine combine, ScalarType type, Cell old, Cell next)
{
    Operation operation = combine_operation(combine);
    if (old.undefined || next.undefined)
        return partly_defined(operation, type, (Cell[]){old, next, undefined});
    return (Cell){.scalar = operation_apply(operation, type, (ScalarType[]){type, type},
                                            (Scalar[]){old.scalar, next.scalar})};
}

/* Joins the upper half of an axis to the lower until one element is left, and packs those that are
 * left together. The cells are `outer` x `extent` x `inner`. */
static void reduce_axis(Combine combine, ScalarType type, Cell *cells, int64_t outer,
                        int64_t extent, int64_t inner)
{
    int64_t widest = 1;
    while (widest * 2 < extent)
        widest *= 2;
    for (int64_t row = 0; row < outer; row++) {
        Cell *first = cells + row * extent * inner;
        for (int64_t half = widest, left = extent; half > 0; left = half, half /= 2)
            for (int64_t at = 0; at < (left - half) * inner; at++)
                first[at] = cell_combine(combine, type, first[at], first[at + half * inner]);
        memmove(cells + row * inner, first, sizeof(Cell) * (size_t)inner);
    }
}

bool step_reduce(SimulatedThread *thread, DecodedOp *step)
{
    const Value *source = step->op->operands[0];
    const Value *result = step->op->results[0];
    int64_t inner = type_element_count(source->type);
    int64_t outer = 1;
    memcpy(thread->spare, value_cells(thread, source), sizeof(Cell) * (size_t)inner);
    for (int axis = 0; axis < source->type->rank; axis++) {
        int64_t extent = source->type->shape[axis];
        inner /= extent;
        if (result->type->rank && result->type->shape[axis] == extent)
            outer *= extent;
        else
            reduce_axis(step->combine, source->type->element, thread->spare, outer, extent, inner);
    }
    memcpy(value_cells(thread, result), thread->spare, sizeof(Cell) * (size_t)outer);
    return true;
}
