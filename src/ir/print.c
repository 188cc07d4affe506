/* Prints IR. A value takes its hint as its name, with a suffix if that name is in sight already;
 * one with no hint takes the next number. */
#include "ir/text.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    bool taken;
    int suffixes; /* how many are in use after this name */
} Name;

/* What a name was before the current region took it or gave it a suffix. */
typedef struct {
    Name *name;
    Name before;
} NameChange;

typedef struct {
    Arena *arena;
    Context *context;
    Text *out;
    const char **value_names; /* by id */
    Map names;
    VEC(NameChange) changes;
    int next_number;
    Ops *lines; /* may be NULL */
} Printer;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c)
{
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The hint as the reader would take it, and unlike any number. */
static const char *sanitise(Arena *arena, const char *hint)
{
    hint += strspn(hint, "%");
    char *name = arena_format(arena, "%s%s", is_digit(*hint) || !*hint ? "_" : "", hint);
    for (char *c = name; *c; c++)
        if (!is_word_character(*c) && (*c != '.' || c == name))
            *c = '_';
    return name;
}

/* The name's record, to be put back as it is now when the region ends. */
static Name *borrow_name(Printer *printer, const char *text)
{
    void **slot = map_slot(&printer->names, text, strlen(text));
    if (!*slot)
        *slot = NEW(printer->arena, Name);
    Name *name = *slot;
    VEC_PUSH(printer->arena, printer->changes, (NameChange){name, *name});
    return name;
}

static const char *choose_name(Printer *printer, const char *hint)
{
    if (!hint)
        return arena_format(printer->arena, "%d", printer->next_number++);
    const char *stem = sanitise(printer->arena, hint);
    const char *text = stem;
    Name *first = borrow_name(printer, stem);
    Name *name = first;
    while (name->taken) {
        text = arena_format(printer->arena, "%s.%d", stem, ++first->suffixes);
        name = borrow_name(printer, text);
    }
    name->taken = true;
    return text;
}

static void print_use(Printer *printer, const Value *value)
{
    /* IR that does not verify is printed too, by whoever is looking for the reason. */
    const char *name = printer->value_names[value->id];
    text_add(printer->out, "%");
    text_add(printer->out, name ? name : "<undefined>");
}

static void print_definition(Printer *printer, const Value *value)
{
    printer->value_names[value->id] = choose_name(printer, value->name);
    print_use(printer, value);
}

static void print_type(Text *out, const Type *type)
{
    if (type->def)
        text_format(out, "!%s<", type->def->name);
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->shape[axis] == DYNAMIC)
            text_add(out, "?x");
        else
            text_format(out, "%" PRId64 "x", type->shape[axis]);
    }
    text_add(out, scalar_type_name(type->element));
    if (type->def && type->layout) {
        text_add(out, ", ");
        type->def->print_layout(type, out);
    }
    if (type->def)
        text_add(out, ">");
}

const char *type_text(Arena *arena, const Type *type)
{
    Text text = {.arena = arena};
    print_type(&text, type);
    return text_string(&text);
}

static void print_string(Text *out, const char *string)
{
    text_add(out, "\"");
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_format(out, "\\%c", *c);
        else if (*c == '\n')
            text_add(out, "\\n");
        else if ((unsigned char)*c < ' ' || *c == 0x7f)
            text_format(out, "\\x%02x", *c);
        else
            text_append(out, c, 1);
    }
    text_add(out, "\"");
}

ScalarType attribute_bare_type(const char *name, const Type *result)
{
    bool of_elements = strcmp(name, "value") == 0 || strcmp(name, "values") == 0;
    return result && of_elements ? result->element : TYPE_INDEX;
}

static void print_attribute(Printer *printer, const Attribute *attribute, ScalarType bare)
{
    Text *out = printer->out;
    if (attribute->kind == ATTRIBUTE_STRING) {
        print_string(out, attribute->string);
    } else if (attribute->kind == ATTRIBUTE_LIST) {
        text_add(out, "[");
        for (int i = 0; i < attribute->count; i++) {
            text_add(out, i ? ", " : "");
            print_attribute(printer, attribute->items[i], bare);
        }
        text_add(out, "]");
    } else if (attribute->type == TYPE_BOOL) {
        text_add(out, attribute->scalar.i ? "true" : "false");
    } else {
        const char *number = scalar_format(printer->arena, attribute->type, attribute->scalar);
        if (attribute->type == bare)
            text_add(out, number);
        else
            text_format(out, "%s(%s)", scalar_type_name(attribute->type), number);
    }
}

static void print_attributes(Printer *printer, const Op *op)
{
    const Type *result = op->result_count ? op->results[0]->type : NULL;
    for (int i = 0; i < op->attribute_count; i++) {
        NamedAttribute attribute = op->attributes[i];
        text_format(printer->out, "%s%s = ", i ? ", " : " {", attribute.name);
        print_attribute(printer, attribute.value, attribute_bare_type(attribute.name, result));
    }
    text_add(printer->out, op->attribute_count ? "}" : "");
}

/* A terminator that says nothing is left out, and the reader puts it back. */
static bool is_implied(const Printer *printer, const Op *op)
{
    const Op *owner = op->parent->owner;
    return op->def->traits & TERMINATOR && !op->operand_count && !op->attribute_count && owner &&
           op->def == context_terminator(printer->context, owner->def);
}

/* So are an op's later regions, if they say nothing. */
static int regions_shown(const Printer *printer, const Op *op)
{
    int count = op->def->regions;
    for (; count > 1; count--) {
        const Region *last = op->regions[count - 1];
        if (last->arguments.count || last->ops.count != 1 ||
            !is_implied(printer, region_terminator(last)))
            break;
    }
    return count;
}

static void print_region(Printer *printer, const Region *region);

static void end_line(Printer *printer, const Op *op)
{
    text_add(printer->out, "\n");
    if (printer->lines)
        VEC_PUSH(printer->out->arena, *printer->lines, op);
}

static void print_op(Printer *printer, const Op *op)
{
    Text *out = printer->out;
    text_format(out, "%*s", 2 * (op->parent->depth + 1), "");
    for (int i = 0; i < op->result_count; i++) {
        print_definition(printer, op->results[i]);
        text_add(out, i + 1 < op->result_count ? ", " : " = ");
    }
    text_add(out, op->def->name);
    for (int i = 0; i < op->operand_count; i++) {
        text_add(out, i ? ", " : " ");
        print_use(printer, op->operands[i]);
    }
    print_attributes(printer, op);
    for (int i = 0; i < op->result_count; i++) {
        text_add(out, i ? ", " : " : ");
        print_type(out, op->results[i]->type);
    }
    for (int i = 0, shown = regions_shown(printer, op); i < shown; i++) {
        text_add(out, i ? " else " : " ");
        print_region(printer, op->regions[i]);
    }
    end_line(printer, op);
}

static void print_region(Printer *printer, const Region *region)
{
    Text *out = printer->out;
    int changes_before = printer->changes.count;
    bool has_list = region->arguments.count || !region->outer;
    text_add(out, has_list ? "(" : "");
    EACH (argument, region->arguments) {
        text_add(out, argument_at ? ", " : "");
        print_definition(printer, argument);
        text_add(out, ": ");
        print_type(out, argument->type);
    }
    text_add(out, has_list ? ") {" : "{");
    end_line(printer, region->owner);
    EACH (op, region->ops)
        if (!is_implied(printer, op))
            print_op(printer, op);
    text_format(out, "%*s}", 2 * region->depth, "");

    while (printer->changes.count > changes_before) {
        NameChange change = printer->changes.items[--printer->changes.count];
        *change.name = change.before;
    }
}

static bool is_word(const char *text)
{
    const char *end = text;
    while (is_word_character(*end))
        end++;
    return !*end && end > text && !is_digit(*text);
}

void kernel_print_lines(const Kernel *kernel, Text *out, Ops *lines)
{
    Arena *arena = arena_create();
    Printer printer = {.arena = arena,
                       .context = kernel->context,
                       .out = out,
                       .value_names = NEW_ARRAY(arena, const char *, kernel->value_count),
                       .names = {.arena = arena},
                       .lines = lines};
    text_add(out, "kernel @");
    if (is_word(kernel->name))
        text_add(out, kernel->name);
    else
        print_string(out, kernel->name);
    print_region(&printer, kernel->body);
    end_line(&printer, NULL);
    arena_destroy(arena);
}

void kernel_print(const Kernel *kernel, Text *out)
{
    kernel_print_lines(kernel, out, NULL);
}
