/* Builds a kernel from its syntax tree. An op that is at fault is reported and left out, and so,
 * silently, are those that use its results. */
#include "ir/builder.h"
#include "ir/reader.h"
#include "ir/verify.h"

#include "ir_parser.h"

#include <string.h>

typedef struct {
    Value *value; /* NULL if its op was left out */
    Span span;
    bool in_sight;
} ScopedValue;

typedef struct {
    Arena *arena; /* for what the kernel does not keep */
    Builder *builder;
    Diagnostics *diagnostics;
    Map names;
    VEC(ScopedValue *) bindings; /* those in sight, latest last */
    int faults;
} IrReader;

static Diagnostic *read_error(IrReader *reader, Span span, const char *format, ...) PRINTF(3, 4);

static Diagnostic *read_error(IrReader *reader, Span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = diagnostic_verror(reader->diagnostics, span, format, arguments);
    va_end(arguments);
    reader->faults++;
    return error;
}

/* Reports a name that is no op's or no type's, with the one that was most likely meant. */
static void refuse_name(IrReader *reader, Span span, const char *name, bool of_op)
{
    int count = 0;
    const Dialect *const *dialects = context_dialects(reader->builder->context, &count);
    VEC(const char *) names = {0};
    for (int i = 0; i < count; i++)
        for (int j = 0; j < (of_op ? dialects[i]->op_count : dialects[i]->type_count); j++)
            VEC_PUSH(reader->arena, names,
                     of_op ? dialects[i]->ops[j].name : dialects[i]->types[j]->name);
    Diagnostic *error = read_error(reader, span, "no %s is called %s", of_op ? "op" : "type", name);
    const char *meant = spelling_suggest(name, names.items, names.count);
    if (meant)
        diagnostic_help(error, "did you mean %s?", meant);
    else
        diagnostic_help(error, "`tegel opt --list-ops` shows them all");
}

static bool read_element(IrReader *reader, Span span, const char *name, ScalarType *element)
{
    if (scalar_type_parse(name, element))
        return true;
    read_error(reader, span, "`%s` is not an element type, such as f32, u8, bool or index", name);
    return false;
}

/* What is between a type's angle brackets: extents, each followed by x, and then the element. */
static const Type *read_shaped(IrReader *reader, Span span, const TypeDef *def, char *text)
{
    int64_t shape[MAX_TYPE_RANK];
    int rank = 0;
    for (size_t length; (length = *text == '?' ? 1 : strspn(text, "0123456789"));) {
        Scalar extent = {.i = DYNAMIC};
        bool separated = text[length] == 'x';
        text[length] = '\0';
        if (!separated || (*text != '?' && !scalar_parse(TYPE_INDEX, text, &extent))) {
            read_error(reader, span, "expected extents and then an element, as in <4x8xf32>");
            return NULL;
        }
        if (rank == MAX_TYPE_RANK) {
            read_error(reader, span, "a type has at most %d extents", MAX_TYPE_RANK);
            return NULL;
        }
        shape[rank++] = extent.i;
        text += length + 1;
    }
    char *layout = def->read_layout ? strchr(text, ',') : NULL;
    if (layout)
        *layout++ = '\0';
    ScalarType element;
    if (!read_element(reader, span, text, &element))
        return NULL;
    const Type *type = type_get(reader->builder->context, def, element, rank, shape);
    const char *fault = def->verify ? def->verify(type) : NULL;
    if (layout && !fault)
        type = type_with_layout(reader->builder->context, type,
                                def->read_layout(reader->builder->context, type, layout, &fault));
    if (fault)
        read_error(reader, span, "%s", fault);
    return fault ? NULL : type;
}

static const Type *read_type(IrReader *reader, IrWord word)
{
    Context *context = reader->builder->context;
    const char *bracket = strchr(word.text, '<');
    ScalarType element;
    if (!bracket)
        return read_element(reader, word.span, word.text, &element) ? type_scalar(context, element)
                                                                    : NULL;
    const char *name = arena_string(reader->arena, word.text, (size_t)(bracket - word.text));
    const TypeDef *def = context_find_type(context, name);
    if (!def) {
        refuse_name(reader, word.span, name, false);
        return NULL;
    }
    return read_shaped(reader, word.span, def,
                       arena_string(reader->arena, bracket + 1, strlen(bracket) - 2));
}

static const Attribute *read_literal(IrReader *reader, const IrLiteral *literal, ScalarType bare)
{
    Context *context = reader->builder->context;
    if (literal->kind == IR_LITERAL_STRING)
        return attribute_string(context, literal->word.text);
    if (literal->kind == IR_LITERAL_LIST) {
        const Attribute **items = NEW_ARRAY(reader->arena, const Attribute *, literal->items.count);
        EACH (item, literal->items)
            if (!(items[item_at] = read_literal(reader, item, bare)))
                return NULL;
        return attribute_list(context, items, literal->items.count);
    }

    const char *text = literal->word.text;
    ScalarType type = strcmp(text, "true") == 0 || strcmp(text, "false") == 0 ? TYPE_BOOL : bare;
    if (literal->kind == IR_LITERAL_TYPED &&
        !read_element(reader, literal->type.span, literal->type.text, &type))
        return NULL;
    Scalar value;
    if (scalar_parse(type, text, &value))
        return attribute_scalar(context, type, value);
    read_error(reader, literal->word.span, "%s is not a value of type %s", text,
               scalar_type_name(type));
    return NULL;
}

static const char *keep(const IrReader *reader, const char *text)
{
    return arena_string(reader->builder->arena, text, strlen(text));
}

static void bind(IrReader *reader, IrWord name, Value *value)
{
    const ScopedValue *earlier = map_get_name(&reader->names, name.text);
    if (earlier && earlier->in_sight) {
        diagnostic_note(read_error(reader, name.span, "%%%s is defined twice", name.text),
                        earlier->span, "this is the first time");
        return;
    }
    ScopedValue *binding = NEW(reader->arena, ScopedValue);
    *binding = (ScopedValue){value, name.span, true};
    map_put_name(&reader->names, name.text, binding);
    VEC_PUSH(reader->arena, reader->bindings, binding);
    if (value && name.text[strspn(name.text, "0123456789")])
        value->name = keep(reader, name.text);
}

static Value *read_use(IrReader *reader, IrWord name)
{
    const ScopedValue *binding = map_get_name(&reader->names, name.text);
    if (binding && binding->in_sight)
        return binding->value;
    Diagnostic *error = read_error(reader, name.span, "%%%s is not defined here", name.text);
    if (binding) {
        diagnostic_note(error, binding->span, "this one is inside a region that has ended");
        diagnostic_help(error, "yield it, and use the result of the region's op");
    }
    return NULL;
}

static void read_op(IrReader *reader, const IrOp *syntax);

/* Reads into the current region. */
static void read_contents(IrReader *reader, const IrRegion *syntax)
{
    int outer_bindings = reader->bindings.count;
    EACH (name, syntax->names) {
        const Type *type = read_type(reader, syntax->types.items[name_at]);
        bind(reader, name, type ? builder_argument(reader->builder, type, NULL) : NULL);
    }
    EACH (op, syntax->ops)
        if (reader->faults < MAX_IR_FAULTS)
            read_op(reader, op);
    while (reader->bindings.count > outer_bindings)
        reader->bindings.items[--reader->bindings.count]->in_sight = false;
}

/* Puts back the regions and terminators that say nothing, and so were left out. */
static Region **read_regions(IrReader *reader, const OpDef *def, const IrOp *syntax)
{
    Builder *builder = reader->builder;
    Region **regions = NEW_ARRAY(reader->arena, Region *, def->regions);
    for (int i = 0; i < def->regions; i++) {
        IrRegion empty = {.end = syntax->name.span};
        const IrRegion *written = i < syntax->regions.count ? syntax->regions.items[i] : &empty;
        Region *region = builder_enter(builder);
        read_contents(reader, written);
        builder->span = written->end;
        if (!region->ops.count || !(region_terminator(region)->def->traits & TERMINATOR))
            builder_op(builder, context_terminator(builder->context, def), NULL, NO_OPERANDS,
                       NO_ATTRIBUTES);
        regions[i] = builder_leave(builder);
    }
    return regions;
}

/* The op's row, if there is one and the op is written with the parts that it needs. */
static const OpDef *read_def(IrReader *reader, const IrOp *syntax)
{
    IrWord name = syntax->name;
    const OpDef *def = context_find_op(reader->builder->context, name.text);
    int regions = syntax->regions.count;
    if (!def)
        refuse_name(reader, name.span, name.text, true);
    else if (syntax->results.count != syntax->types.count)
        read_error(reader, name.span, "%s needs, after a `:`, a type for each result: %d, not %d",
                   name.text, syntax->results.count, syntax->types.count);
    else if (regions > def->regions || (def->regions && !regions))
        read_error(reader, name.span, "%s has %d region%s, not %d", name.text, def->regions,
                   def->regions == 1 ? "" : "s", regions);
    else
        return def;
    return NULL;
}

/* NULL if the op is left out. */
static Value **read_results(IrReader *reader, const OpDef *def, const IrOp *syntax)
{
    Arena *arena = reader->arena;
    Value **operands = NEW_ARRAY(arena, Value *, syntax->operands.count);
    const Type **types = NEW_ARRAY(arena, const Type *, syntax->types.count);
    NamedAttribute *attributes = NEW_ARRAY(arena, NamedAttribute, syntax->attributes.count);
    bool whole = true;
    EACH (operand, syntax->operands)
        whole &= (operands[operand_at] = read_use(reader, operand)) != NULL;
    EACH (type, syntax->types)
        whole &= (types[type_at] = read_type(reader, type)) != NULL;
    EACH (literal, syntax->attributes) {
        if (!whole)
            break;
        const char *name = keep(reader, literal->name.text);
        ScalarType bare = attribute_bare_type(name, syntax->types.count ? types[0] : NULL);
        attributes[literal_at] = (NamedAttribute){name, read_literal(reader, literal, bare)};
        whole = attributes[literal_at].value != NULL;
    }
    Region **regions = read_regions(reader, def, syntax);
    if (!whole)
        return NULL;
    reader->builder->span = syntax->name.span;
    return builder_build(reader->builder,
                         (OpSpec){def, syntax->operands.count, operands, syntax->types.count, types,
                                  syntax->attributes.count, attributes, regions});
}

static void read_op(IrReader *reader, const IrOp *syntax)
{
    const OpDef *def = read_def(reader, syntax);
    Value **results = def ? read_results(reader, def, syntax) : NULL;
    EACH (name, syntax->results)
        bind(reader, name, results ? results[name_at] : NULL);
}

static Kernel *read_kernel(Context *context, const IrParser *parser)
{
    IrReader reader = {.arena = parser->arena,
                       .builder = builder_create(context, NULL),
                       .diagnostics = parser->diagnostics,
                       .names = {.arena = parser->arena}};
    Kernel *kernel = reader.builder->kernel;
    kernel->name = keep(&reader, parser->name.text);
    kernel->span = parser->name.span;
    reader.builder->folds = reader.builder->shares = false;
    read_contents(&reader, parser->body);
    return !reader.faults && kernel_verify(kernel, parser->diagnostics) ? kernel : NULL;
}

Kernel *kernel_read_span(Context *context, Span text, Diagnostics *diagnostics)
{
    IrParser parser = {.arena = arena_create(),
                       .diagnostics = diagnostics,
                       .source = text.source,
                       .cursor = text.source->text + text.start,
                       .limit = text.source->text + text.end};
    Kernel *kernel = ir_parse(&parser) == 0 ? read_kernel(context, &parser) : NULL;
    arena_destroy(parser.arena);
    return kernel;
}

Kernel *kernel_read(Context *context, const Source *source, Diagnostics *diagnostics)
{
    return kernel_read_span(context, (Span){source, 0, (uint32_t)source->length}, diagnostics);
}
