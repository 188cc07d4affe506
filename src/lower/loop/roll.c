/* Writes a tile whose last rows may be missing as a loop over the rows that it has. Such rows
 * repeat the last, so their addresses have nothing in common, and side by side they would share no
 * load. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/passes.h"

enum { FEWEST_ROWS = 3 };

typedef struct {
    Rewriter *rewriter;
    const Target *target;
    const Op *write;
    const Op *test; /* `iota < count` */
    int axis;
    Value *row;
    Map done; /* by source value: what stands for it in one row; at first, whether it can */
} RowRoller;

/* The part of a mask that leaves out the last rows, or NULL. */
static const Op *find_test(const Value *mask)
{
    Operation operation;
    const Op *op = value_op(value_unrepeated(mask), TILE(elementwise));
    if (!op || !op_operation(op, &operation))
        return NULL;
    if (operation == OPERATION_AND) {
        const Op *first = find_test(op->operands[0]);
        return first ? first : find_test(op->operands[1]);
    }
    const Op *iota = value_op(op->operands[0], TILE(iota));
    if (operation != OPERATION_LT || !iota || op->operands[1]->type->rank)
        return NULL;
    const Type *type = iota->results[0]->type;
    bool is_rows = op_int(iota, "axis", 0) < type->rank - 1;
    return is_rows && type_element_count(type) >= FEWEST_ROWS ? op : NULL;
}

static bool varies(const RowRoller *roller, const Value *value)
{
    return type_is_tile(value->type) && value->type->shape[roller->axis] > 1;
}

/* Whether neighbours in memory lie in different rows, which shuffles of whole tiles do best. */
static bool is_transposed(const RowRoller *roller, const Access *access)
{
    int last = access->buffer->type->rank - 1;
    return last >= 0 && (access->axes ? access->axes->items[last]->scalar.i == roller->axis
                                      : varies(roller, access->subscripts[last]));
}

/* An allocation, a table or an argument; NULL if that cannot be told. */
static const Value *memory_of(const Value *buffer)
{
    const Op *view = value_op(buffer, TILE(view));
    if (!view)
        return value_op(buffer, TILE(alloc)) || value_op(buffer, TILE(table)) ? buffer : NULL;
    return view->operands[0]->op || view->operands[0]->region->depth ? NULL : view->operands[0];
}

/* Each row's reads will follow the writes of the rows before. */
static bool can_read_by_rows(const RowRoller *roller, const Op *op, const Access *access)
{
    const Value *read = memory_of(access->buffer), *written = memory_of(roller->write->operands[1]);
    bool gathers_well = !access->axes && scalar_type_bytes(access->type->element) >= 4 &&
                        target_has(roller->target, FEATURE_GATHER);
    return op->parent == roller->write->parent && read && written && read != written &&
           (gathers_well || !is_transposed(roller, access));
}

static bool can_go_by_rows(RowRoller *roller, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++) {
        const Value *value = op->operands[i];
        if (!varies(roller, value) || map_get(&roller->done, value))
            continue;
        map_put(&roller->done, value, value);
        const Op *source = value->op;
        Access access;
        bool can = source && (tile_access(source, &access)
                                  ? can_read_by_rows(roller, source, &access)
                                  : source->def == TILE(elementwise) || source->def == TILE(iota) ||
                                        tile_repeats(source));
        if (!can || !can_go_by_rows(roller, source))
            return false;
    }
    return true;
}

static const Type *row_type(const RowRoller *roller, const Type *type)
{
    int64_t shape[MAX_TYPE_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        shape[axis] = axis == roller->axis ? 1 : type->shape[axis];
    return type_get(roller->rewriter->builder->context, type->def, type->element, type->rank,
                    shape);
}

static Value *row_of(RowRoller *roller, const Value *value);

static Value **row_operands(RowRoller *roller, const Op *op)
{
    Value **operands = NEW_ARRAY(roller->done.arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = row_of(roller, op->operands[i]);
    return operands;
}

static Value *access_row(RowRoller *roller, const Op *op, const Access *access)
{
    Builder *builder = roller->rewriter->builder;
    Value **operands = row_operands(roller, op);
    int rank = access->buffer->type->rank;
    Value **subscripts = operands + op->operand_count - rank;
    int64_t axes[MAX_TYPE_RANK];
    for (int i = 0; access->axes && i < rank; i++) {
        axes[i] = access->axes->items[i]->scalar.i;
        if (axes[i] == roller->axis) {
            subscripts[i] = tiny_binary(builder, OPERATION_ADD, subscripts[i], roller->row);
            axes[i] = -1;
        }
    }
    const Type *type = row_type(roller, access->type);
    if (access->value)
        operands[0] = tile_expand(builder, operands[0], type);
    builder->span = op->span;
    return builder_op(
        builder, op->def, access->value ? NULL : type, op->operand_count, operands,
        ATTRIBUTES({"axes", access->axes ? attribute_ints(builder->context, axes, rank) : NULL},
                   {"stream", op_attribute(op, "stream")}));
}

static Value *build_row(RowRoller *roller, const Op *op)
{
    Builder *builder = roller->rewriter->builder;
    Access access;
    Operation operation;
    if (op == roller->test)
        return tiny_bool(builder, true);
    if (op->def == TILE(iota))
        return roller->row;
    if (tile_access(op, &access))
        return access_row(roller, op, &access);
    Value **operands = row_operands(roller, op);
    builder->span = op->span;
    return op_operation(op, &operation)
               ? tile_apply(builder, operation, op->results[0]->type->element, operands)
               : operands[0];
}

static Value *row_of(RowRoller *roller, const Value *value)
{
    if (!varies(roller, value))
        return rewriter_value(roller->rewriter, value);
    Value *row = map_get(&roller->done, value);
    if (!row)
        map_put(&roller->done, value, row = build_row(roller, value->op));
    return row;
}

static bool is_only_effect(const Op *write)
{
    EACH (op, write->parent->ops)
        if (op != write && op->def->traits & (EFFECT | HAS_BODY))
            return false;
    return true;
}

static bool roll_hook(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    Access access;
    const Op *test =
        op->def == TILE(store) && tile_access(op, &access) ? find_test(access.mask) : NULL;
    if (!test || !is_only_effect(op))
        return false;
    Map empty = {.arena = builder->arena};
    int axis = (int)op_int(test->operands[0]->op, "axis", 0);
    RowRoller roller = {rewriter, rewriter->pass, op, test, axis, .done = empty};
    if (is_transposed(&roller, &access) || !can_go_by_rows(&roller, op))
        return false;

    Value *most = tiny_index(builder, access.type->shape[axis]);
    Value *count =
        tiny_binary(builder, OPERATION_MIN, rewriter_value(rewriter, test->operands[1]), most);
    OpenLoop rows = loop_open(builder, "row", tiny_index(builder, 0), count, 0, NULL);
    roller.row = rows.index;
    roller.done = empty;
    access_row(&roller, op, &access);
    loop_close(builder, &rows, NULL);
    return true;
}

Kernel *pass_roll(const Kernel *kernel, const Target *target)
{
    return rewriter_run(rewriter_create(kernel, roll_hook, (void *)target));
}
