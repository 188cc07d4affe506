/* The rules that hold for every op: operands in sight, types that fit the row's letters, and
 * regions that end as their owner needs. The op's own hook has the last word. */
#include "ir/verify.h"

#include "ir/text.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const Kernel *kernel;
    Diagnostics *diagnostics;
    const Value **in_sight; /* by id */
    bool *doubtful;         /* by id: of an op that is at fault, or made from such a value */
    int faults;
} Verifier;

bool op_error(const Op *op, Diagnostics *diagnostics, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(diagnostics->arena, format, arguments);
    va_end(arguments);
    diagnostic_error(diagnostics, op->span, "%s %s", op->def->name, message);
    return false;
}

bool verify_type(const Op *op, Diagnostics *diagnostics, const char *role, const Type *found,
                 const Type *expected)
{
    return found == expected ||
           op_error(op, diagnostics, "needs its %s to be %s, not %s", role,
                    type_text(diagnostics->arena, expected), type_text(diagnostics->arena, found));
}

bool verify_indices(const Op *op, Diagnostics *diagnostics, int first)
{
    for (int i = first; i < op->operand_count; i++)
        if (!type_is_scalar(op->operands[i]->type, TYPE_INDEX))
            return op_error(op, diagnostics, "needs operand %d to be an index, not %s", i + 1,
                            type_text(diagnostics->arena, op->operands[i]->type));
    return true;
}

static bool is_int(const Attribute *attribute, int64_t least, int64_t greatest)
{
    return attribute && attribute->kind == ATTRIBUTE_SCALAR &&
           !scalar_type_is_float(attribute->type) && attribute->scalar.i >= least &&
           attribute->scalar.i <= greatest;
}

bool verify_int(const Op *op, Diagnostics *diagnostics, const char *name, int64_t least,
                int64_t greatest)
{
    return is_int(op_attribute(op, name), least, greatest) ||
           op_error(op, diagnostics, "needs `%s` to be an integer from %" PRId64 " to %" PRId64,
                    name, least, greatest);
}

bool verify_optional_int(const Op *op, Diagnostics *diagnostics, const char *name, int64_t least,
                         int64_t greatest)
{
    return !op_attribute(op, name) || verify_int(op, diagnostics, name, least, greatest);
}

bool verify_ints(const Op *op, Diagnostics *diagnostics, const char *name, int64_t count,
                 int64_t least, int64_t greatest)
{
    const Attribute *list = op_attribute(op, name);
    bool fits = list && list->kind == ATTRIBUTE_LIST && list->count == count;
    for (int i = 0; fits && i < list->count; i++)
        fits = is_int(list->items[i], least, greatest);
    return fits || op_error(op, diagnostics,
                            "needs `%s` to be a list of length %" PRId64
                            ", of integers from %" PRId64 " to %" PRId64,
                            name, count, least, greatest);
}

bool verify_elements_listed(const Op *op, Diagnostics *diagnostics, const char *name, int64_t count)
{
    ScalarType element = op->results[0]->type->element;
    const Attribute *list = op_attribute(op, name);
    bool fits = list && list->kind == ATTRIBUTE_LIST;
    for (int i = 0; fits && i < list->count; i++)
        fits = list->items[i]->kind == ATTRIBUTE_SCALAR && list->items[i]->type == element;
    if (!fits)
        return op_error(op, diagnostics, "needs `%s` to be a list of %s", name,
                        scalar_type_name(element));
    return count == DYNAMIC || list->count == count ||
           op_error(op, diagnostics, "needs `%s` to have length %" PRId64 ", not %d", name, count,
                    list->count);
}

static bool fits_letter(const Type *type, char letter)
{
    switch (letter) {
    case 'i':
        return type_is_scalar(type, TYPE_INDEX);
    case 'b':
        return type_is_scalar(type, TYPE_BOOL);
    case 's':
        return !type->def;
    case 'v':
        return !type->def || type->def->holds_elements;
    default:
        return type->def && type->def->letter == letter;
    }
}

static const char *letter_meaning(const Verifier *verifier, char letter)
{
    int count = 0;
    const Dialect *const *dialects = context_dialects(verifier->kernel->context, &count);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < dialects[i]->type_count; j++)
            if (dialects[i]->types[j]->letter == letter)
                return arena_format(verifier->diagnostics->arena, "a !%s",
                                    dialects[i]->types[j]->name);
    if (letter == 'v')
        return "one or more elements";
    if (letter == 's')
        return "a scalar";
    return letter == 'i' ? "an index" : "a bool";
}

static bool verify_letters(const Verifier *verifier, const Op *op, const char *noun,
                           const char *letters, int count, Value *const *values)
{
    Diagnostics *diagnostics = verifier->diagnostics;
    int fixed = (int)strcspn(letters, "*");
    bool open = letters[fixed] == '*';
    if (count < fixed || (count > fixed && !open))
        return op_error(op, diagnostics, "needs %s%d %s%s, not %d", open ? "at least " : "", fixed,
                        noun, fixed == 1 ? "" : "s", count);
    for (int i = 0; i < fixed; i++)
        if (!fits_letter(values[i]->type, letters[i]))
            return op_error(op, diagnostics, "needs %s %d to be %s, not %s", noun, i + 1,
                            letter_meaning(verifier, letters[i]),
                            type_text(diagnostics->arena, values[i]->type));
    return true;
}

static bool is_in_sight(const Verifier *verifier, const Value *value)
{
    return value->id < verifier->kernel->value_count && verifier->in_sight[value->id] == value;
}

static bool verify_in_sight(const Verifier *verifier, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (!is_in_sight(verifier, op->operands[i]))
            return op_error(op, verifier->diagnostics,
                            "uses, as operand %d, a value that is not defined before it", i + 1);
    return true;
}

/* A row declares its attributes by naming them, in backquotes, in its summary. */
static bool declares_attribute(const OpDef *def, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = def->summary; (at = strchr(at, '`')); at++)
        if (strncmp(at + 1, name, length) == 0 && at[1 + length] == '`')
            return true;
    return false;
}

static bool verify_attribute_names(const Op *op, Diagnostics *diagnostics)
{
    for (int i = 0; i < op->attribute_count; i++) {
        const char *name = op->attributes[i].name;
        if (!declares_attribute(op->def, name))
            return op_error(op, diagnostics, "has no attribute called `%s`", name);
        for (int j = 0; j < i; j++)
            if (strcmp(name, op->attributes[j].name) == 0)
                return op_error(op, diagnostics, "is given `%s` twice", name);
    }
    return true;
}

static void verify_types(Verifier *verifier, Span span, int count, Value *const *values)
{
    for (int i = 0; i < count; i++) {
        const Type *type = values[i]->type;
        const char *fault = type->def && type->def->verify ? type->def->verify(type) : NULL;
        if (fault) {
            diagnostic_error(verifier->diagnostics, span, "%s is not a type: %s",
                             type_text(verifier->diagnostics->arena, type), fault);
            verifier->faults++;
        }
    }
}

static bool verify_ending(const Verifier *verifier, const Op *op, const Region *region)
{
    Diagnostics *diagnostics = verifier->diagnostics;
    const OpDef *terminator = context_terminator(verifier->kernel->context, op->def);
    if (region->owner != op || region->outer != op->parent)
        return op_error(op, diagnostics, "has a region that was built somewhere else");
    if (!region->ops.count || region_terminator(region)->def != terminator)
        return op_error(op, diagnostics, "needs each region to end in %s", terminator->name);

    const Op *end = region_terminator(region);
    if (end->operand_count != op->result_count)
        return op_error(end, diagnostics, "needs an operand for each result of its %s: %d, not %d",
                        op->def->name, op->result_count, end->operand_count);
    for (int i = 0; i < op->result_count; i++)
        if (end->operands[i]->type != op->results[i]->type)
            return verify_type(end, diagnostics,
                               arena_format(diagnostics->arena, "operand %d", i + 1),
                               end->operands[i]->type, op->results[i]->type);
    return true;
}

static bool verify_op(const Verifier *verifier, const Op *op)
{
    const OpDef *def = op->def;
    if (def->traits & TERMINATOR && (!op->parent->outer || op != region_terminator(op->parent)))
        return op_error(op, verifier->diagnostics, "can only be the last in an op's region");
    if (!verify_in_sight(verifier, op) || !verify_attribute_names(op, verifier->diagnostics) ||
        !verify_letters(verifier, op, "operand", def->operands, op->operand_count, op->operands) ||
        !verify_letters(verifier, op, "result", def->results, op->result_count, op->results))
        return false;
    if (def->verify && !def->verify(op, verifier->diagnostics))
        return false;
    for (int i = 0; i < def->regions; i++)
        if (!verify_ending(verifier, op, op->regions[i]))
            return false;
    return true;
}

/* Hooks may look at the ops that made their operands, and must be able to trust them. */
static void judge_op(Verifier *verifier, const Op *op)
{
    bool doubtful = false;
    for (int i = 0; i < op->operand_count; i++)
        doubtful |=
            is_in_sight(verifier, op->operands[i]) && verifier->doubtful[op->operands[i]->id];
    if (!doubtful && !verify_op(verifier, op)) {
        verifier->faults++;
        doubtful = true;
    }
    for (int i = 0; i < op->result_count; i++)
        verifier->doubtful[op->results[i]->id] = doubtful;
    for (int i = 0; i < op->def->regions; i++)
        EACH (argument, op->regions[i]->arguments)
            verifier->doubtful[argument->id] = doubtful;
}

static void set_in_sight(Verifier *verifier, int count, Value *const *values, bool in_sight)
{
    for (int i = 0; i < count; i++)
        verifier->in_sight[values[i]->id] = in_sight ? values[i] : NULL;
}

static void verify_region(Verifier *verifier, const Region *region, Span span)
{
    verify_types(verifier, span, region->arguments.count, region->arguments.items);
    set_in_sight(verifier, region->arguments.count, region->arguments.items, true);
    EACH (op, region->ops) {
        if (verifier->faults >= MAX_IR_FAULTS)
            break;
        verify_types(verifier, op->span, op->result_count, op->results);
        judge_op(verifier, op);
        for (int i = 0; i < op->def->regions; i++)
            verify_region(verifier, op->regions[i], op->span);
        set_in_sight(verifier, op->result_count, op->results, true);
    }
    set_in_sight(verifier, region->arguments.count, region->arguments.items, false);
    EACH (op, region->ops)
        set_in_sight(verifier, op->result_count, op->results, false);
}

bool kernel_verify(const Kernel *kernel, Diagnostics *diagnostics)
{
    Arena *arena = arena_create();
    Verifier verifier = {.kernel = kernel,
                         .diagnostics = diagnostics,
                         .in_sight = NEW_ARRAY(arena, const Value *, kernel->value_count),
                         .doubtful = NEW_ARRAY(arena, bool, kernel->value_count)};
    EACH (argument, kernel->body->arguments) {
        if (argument->type->def && !argument->type->def->is_address) {
            diagnostic_error(diagnostics, kernel->span,
                             "a kernel's arguments are scalars and pointers, not %s",
                             type_text(arena, argument->type));
            verifier.doubtful[argument->id] = true;
            verifier.faults++;
        }
    }
    verify_region(&verifier, kernel->body, kernel->span);
    arena_destroy(arena);
    return verifier.faults == 0;
}
