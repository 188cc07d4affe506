/* A library's header, and in LLVM's IR the functions that it declares. Users' names and text reach
 * them only as identifiers that C and C++ both accept, as escaped strings, or as comments that they
 * cannot end. */
#include "kernel/interface.h"

#include "base/bug.h"
#include "base/embedded.h"
#include "kernel/signature.h"
#include "runtime/builds.h"

#include <ctype.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>

static const char *const c_types[SCALAR_TYPE_COUNT] = {
    [TYPE_BOOL] = "bool",    [TYPE_I8] = "int8_t",     [TYPE_I16] = "int16_t",
    [TYPE_I32] = "int32_t",  [TYPE_I64] = "int64_t",   [TYPE_U8] = "uint8_t",
    [TYPE_U16] = "uint16_t", [TYPE_U32] = "uint32_t",  [TYPE_U64] = "uint64_t",
    [TYPE_F16] = "uint16_t", [TYPE_BF16] = "uint16_t", [TYPE_F32] = "float",
    [TYPE_F64] = "double",   [TYPE_INDEX] = "int64_t",
};

/* The keywords of both languages, and the names of their libraries that are no symbol in libc. */
static const char reserved_words[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float"
    " for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator"
    " or or_eq private protected public register reinterpret_cast requires restrict return short"
    " signed sizeof static static_assert static_cast struct switch template this thread_local throw"
    " true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void"
    " volatile while xor xor_eq"
    " DIR EOF FILE I INFINITY MAX MIN NAN NULL SIZE_MAX alloca assert complex defined errno"
    " fpclassify howmany isfinite isgreater isless isnormal linux main major makedev minor noreturn"
    " offsetof roundup signbit std stderr stdin stdout uint ulong unix unreachable ushort ";

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool is_reserved(Arena *arena, const char *word)
{
    size_t length = strlen(word);
    return strstr(reserved_words, arena_format(arena, " %s ", word)) ||
           (length > 2 && strcmp(word + length - 2, "_t") == 0);
}

/* A kernel called `free` would take the place of the real one in the whole program. */
static bool is_in_c_library(const char *name)
{
    void *library = dlopen(LIBM_SO, RTLD_LAZY); /* the search goes on into libc */
    bool found = library && dlsym(library, name);
    if (library)
        dlclose(library);
    return found;
}

/* Each run of other characters becomes an underscore, and an awkward start gets a prefix. */
static const char *make_identifier(Arena *arena, const char *text, const char *prefix)
{
    Text word = {.arena = arena};
    for (const char *at = text; *at; at++)
        if (is_word_character(*at) || at == text || is_word_character(at[-1]))
            text_append(&word, is_word_character(*at) ? at : "_", 1);
    const char *name = text_string(&word);
    if (!*name || *name == '_')
        return arena_format(arena, "%s%s", prefix, name);
    if (is_digit(*name) || strncasecmp(name, "tegel", strlen("tegel")) == 0)
        return arena_format(arena, "%s_%s", prefix, name);
    return name;
}

const char *interface_name(const Algorithm *algorithm, const char *wanted, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const char *name = make_identifier(arena, wanted ? wanted : algorithm->name, "kernel");
    bool taken = is_reserved(arena, name) || is_in_c_library(name);
    const char *usable = taken ? arena_format(arena, "%s_kernel", name) : name;
    if (wanted && strcmp(wanted, usable) != 0) {
        Diagnostic *error = diagnostic_error(
            diagnostics, (Span){0}, "a C function cannot be called `%s`: %s", wanted,
            taken ? "C, C++ or their library uses that name"
                  : "its name is letters, digits and underscores, and starts with "
                    "a letter but not with `tegel`");
        diagnostic_help(error, "try --name %s", usable);
        return NULL;
    }
    if (taken) {
        Diagnostic *warning = diagnostic_warning(
            diagnostics, (Span){0}, "C, C++ or their library uses `%s`, so the function is `%s`",
            name, usable);
        diagnostic_help(warning, "choose another with --name");
    }
    return usable;
}

static const char *argument_name(Argument argument)
{
    return argument.array ? argument.array->name : argument.variable->name;
}

typedef enum { STYLE_DENSE, STYLE_TENSORS } EntryStyle;

/* Whether the entry point has the argument. Tensors bring the sizes that are their extents. */
static bool is_passed(const TegelSignature *signature, EntryStyle style, int at)
{
    if (style == STYLE_DENSE || signature->parameters[at].role != TEGEL_ROLE_SIZE)
        return true;
    for (int i = 0; i < signature->count; i++)
        for (int axis = 0; axis < signature->parameters[i].rank; axis++)
            if (signature->parameters[i].sizes[axis] == at)
                return false;
    return true;
}

typedef VEC(const char *) Names;

/* The header's parameters keep the user's names where they can. */
static Names header_names(Arena *arena, const Algorithm *algorithm)
{
    Names names = {0};
    Map taken = {.arena = arena};
    map_put_name(&taken, "options", "");
    map_put_name(&taken, "prepared", "");
    EACH (argument, algorithm->arguments) {
        const char *name = make_identifier(arena, argument_name(argument), "argument");
        while (is_reserved(arena, name) || map_get_name(&taken, name))
            name = arena_format(arena, "%s_", name);
        map_put_name(&taken, name, name);
        VEC_PUSH(arena, names, name);
    }
    return names;
}

static const char *llvm_type(Arena *arena, const TegelParameter *parameter)
{
    if (tegel_is_array(parameter))
        return "ptr";
    if (parameter->code == TEGEL_CODE_FLOAT && parameter->bits >= 32)
        return parameter->bits == 32 ? "float" : "double";
    return arena_format(arena, "i%d", parameter->bits);
}

/* In C; or with no names, in LLVM's IR. */
static const char *parameter_list(Arena *arena, const Algorithm *algorithm,
                                  const TegelSignature *signature, EntryStyle style,
                                  const Names *names)
{
    Text list = {.arena = arena};
    EACH (argument, algorithm->arguments) {
        if (argument_at >= signature->count || !is_passed(signature, style, argument_at))
            continue;
        const Array *array = argument.array;
        const char *name = names ? names->items[argument_at] : NULL;
        text_add(&list, list.length ? ", " : "");
        if (!names)
            text_format(&list, "%s %%given.%d",
                        llvm_type(arena, &signature->parameters[argument_at]), argument_at);
        else if (!array)
            text_format(&list, "%s %s", c_types[argument.variable->type], name);
        else if (style == STYLE_TENSORS)
            text_format(&list, "const TegelTensor *%s", name);
        else
            text_format(&list, "%s%s *%s", array->kind == ARRAY_INPUT ? "const " : "",
                        c_types[array->type], name);
    }
    return text_string(&list);
}

/* On one line, with nothing that would open or close a comment, or join lines. */
static const char *as_comment(Arena *arena, const char *text, size_t length)
{
    Text safe = {.arena = arena};
    for (size_t i = 0; i < length; i++) {
        bool blank = (unsigned char)text[i] <= ' ' || text[i] == '\\';
        const char *last = safe.length ? &safe.bytes[safe.length - 1] : " ";
        bool joins = (*last == '*' && text[i] == '/') || (*last == '/' && text[i] == '*') ||
                     (*last == '?' && text[i] == '?');
        if (blank ? *last != ' ' : joins)
            text_add(&safe, " ");
        if (!blank)
            text_append(&safe, &text[i], 1);
    }
    if (safe.length && safe.bytes[safe.length - 1] == ' ')
        safe.bytes[--safe.length] = '\0';
    return text_string(&safe);
}

/* What follows the name in a declaration, such as `u8[H, W] pad edge`, and its comment. */
static const char *declared_as(Arena *arena, Span name)
{
    const char *start = name.source->text + name.end;
    start += strcspn(start, ":\n");
    start += *start == ':';
    const char *end = start;
    for (int depth = 0; *end && (depth > 0 || !strchr("\n;}#", *end)); end++)
        depth += (*end == '[' || *end == '(') - (*end == ']' || *end == ')');
    if (*end == '#')
        end += strcspn(end, "\n");
    return as_comment(arena, start, (size_t)(end - start));
}

static const char *describe_arguments(Arena *arena, const Algorithm *algorithm)
{
    Text lines = {.arena = arena};
    EACH (argument, algorithm->arguments) {
        const Array *array = argument.array;
        const char *name = argument_name(argument);
        if (!array && argument.variable->kind == VARIABLE_SIZE)
            text_format(&lines, " *   size    %s\n", name);
        else
            text_format(&lines, " *   %-7s %s: %s\n",
                        !array                       ? "param"
                        : array->kind == ARRAY_INPUT ? "input"
                        : array->kind == ARRAY_INOUT ? "inout"
                                                     : "output",
                        name, declared_as(arena, array ? array->span : argument.variable->span));
    }
    EACH (requirement, algorithm->requirements) {
        const char *condition =
            requirement.fault ? requirement.fault : span_text(arena, requirement.span);
        text_format(&lines, " *   require %s\n", as_comment(arena, condition, strlen(condition)));
    }
    return text_string(&lines);
}

typedef struct {
    const char *key, *value;
} Substitution;

/* The template with each $key$ filled in. The list ends with a NULL key. */
static const char *fill(Arena *arena, const char *path, const Substitution *substitutions)
{
    Text filled = {.arena = arena};
    const char *at = embedded_find(path)->text;
    for (const char *mark; (mark = strchr(at, '$'));) {
        text_append(&filled, at, (size_t)(mark - at));
        const char *key = arena_string(arena, mark + 1, strcspn(mark + 1, "$"));
        const Substitution *blank = substitutions;
        while (blank->key && strcmp(blank->key, key) != 0)
            blank++;
        ASSERT(blank->key);
        text_add(&filled, blank->value);
        at = mark + strlen(key) + 2;
    }
    text_add(&filled, at);
    return text_string(&filled);
}

static const char *list_targets(Arena *arena, Builds builds)
{
    Text names = {.arena = arena};
    EACH (build, builds)
        text_format(&names, "%s%s", build_at ? " or " : "", build.target->name);
    return text_string(&names);
}

/* Instructions that fill in %all, which has room for `count` addresses. */
static const char *list_addresses(Arena *arena, const TegelSignature *signature, EntryStyle style,
                                  int count)
{
    Text code = {.arena = arena};
    text_format(&code, "%%all = alloca ptr, i32 %d\n", count);
    for (int i = 0; i < signature->count; i++) {
        const TegelParameter *parameter = &signature->parameters[i];
        const char *address = arena_format(arena, "%%given.%d", i);
        if (!is_passed(signature, style, i)) {
            address = "null";
        } else if (!tegel_is_array(parameter)) {
            text_format(&code, "%%copy.%d = alloca i64, align 8\nstore %s %s, ptr %%copy.%d\n", i,
                        llvm_type(arena, parameter), address, i);
            address = arena_format(arena, "%%copy.%d", i);
        }
        text_format(&code, "%%at.%d = getelementptr ptr, ptr %%all, i32 %d\n", i, i);
        text_format(&code, "store ptr %s, ptr %%at.%d\n", address, i);
    }
    return text_string(&code);
}

/* Defines a constant in the module, and returns its address as an operand. */
static const char *add_bytes(Text *module, const void *bytes, size_t length)
{
    size_t number = module->length;
    text_format(module, "@tegel.%zu = private constant [%zu x i8] c\"", number, length);
    for (size_t i = 0; i < length; i++)
        text_format(module, "\\%02x", ((const unsigned char *)bytes)[i]);
    text_add(module, "\", align 4\n");
    return arena_format(module->arena, "ptr @tegel.%zu", number);
}

static const char *add_string(Text *module, const char *string)
{
    return add_bytes(module, string, strlen(string) + 1);
}

_Static_assert(sizeof(TegelParameter) == 48 && sizeof(TegelBuild) == 40 &&
                   sizeof(TegelBuilds) == 64,
               "entry.ll.in has the same types");

static const char *tabulate_signature(Text *module, const TegelSignature *signature)
{
    Text rows = {.arena = module->arena};
    for (int i = 0; i < signature->count; i++) {
        const TegelParameter *row = &signature->parameters[i];
        text_format(&rows, "%s%%TegelParameter {%s, i32 %d, i8 %d, i8 %d, i32 %d, i32 %d",
                    i ? ", " : "", add_string(module, row->name), row->role, row->code, row->bits,
                    row->rank, row->free_axes);
        text_format(&rows, ", %s", add_bytes(module, row->sizes, sizeof(int) * (size_t)row->rank));
        text_format(&rows, ", %s", add_string(module, row->place));
        text_format(&rows, ", %s}", add_string(module, row->excerpt));
    }
    return text_string(&rows);
}

/* What the names of the runtime's functions end in. */
static const char *runtime_version(Arena *arena)
{
    const char *version = strrchr(embedded_find("runtime-names.h")->text, '_');
    return arena_string(arena, version, strcspn(version, "\n"));
}

static const char *decimal(Arena *arena, int number)
{
    return arena_format(arena, "%d", number);
}

static const char *const kinds[ENTRY_COUNT] = {"", "prepare_", "run_"};

/* Each list of parameters follows the prepared object. */
static const char *fill_prepared(Arena *arena, const EntryPoint *entries, const char *name,
                                 bool is_header)
{
    if (!entries[ENTRY_PREPARE].algorithm || !entries[ENTRY_RUN].algorithm)
        return "";
    VEC(Substitution) blanks = {0};
    Text camel = {.arena = arena};
    for (const char *at = name; *at; at++)
        if (*at != '_')
            text_format(&camel, "%c", at == name || at[-1] == '_' ? toupper(*at) : *at);
    VEC_PUSH(arena, blanks, (Substitution){"name", name});
    VEC_PUSH(arena, blanks, (Substitution){"Name", text_string(&camel)});
    VEC_PUSH(arena, blanks, (Substitution){"version", runtime_version(arena)});
    VEC_PUSH(
        arena, blanks,
        (Substitution){"run_count", decimal(arena, entries[ENTRY_RUN].algorithm->arguments.count)});
    for (int kind = ENTRY_PREPARE; kind < ENTRY_COUNT; kind++) {
        const Algorithm *algorithm = entries[kind].algorithm;
        TegelSignature signature = signature_of(arena, algorithm, NULL);
        signature.count = entries[kind].given;
        Names names = header_names(arena, algorithm);
        for (EntryStyle style = STYLE_DENSE; style <= STYLE_TENSORS; style++) {
            const char *list =
                parameter_list(arena, algorithm, &signature, style, is_header ? &names : NULL);
            Substitution pair[] = {
                {arena_format(arena, "%s%s", kinds[kind], style ? "tensors" : "parameters"),
                 arena_format(arena, "%s%s", *list ? ", " : "", list)},
                {arena_format(arena, "%s%saddresses", kinds[kind], style ? "tensor_" : ""),
                 list_addresses(arena, &signature, style, algorithm->arguments.count)}};
            VEC_PUSH(arena, blanks, pair[0]);
            VEC_PUSH(arena, blanks, pair[1]);
        }
    }
    VEC_PUSH(arena, blanks, (Substitution){0});
    return fill(arena,
                is_header ? "src/kernel/templates/prepared.h.in"
                          : "src/kernel/templates/prepared.ll.in",
                blanks.items);
}

static void add_tables(Text *module, EntryPoint entry, const char *kind)
{
    Arena *arena = module->arena;
    Text rows = {.arena = arena};
    EACH (build, entry.builds) {
        text_format(&rows, "%s%%TegelBuild {i32 %u, [4 x ptr] [", build_at ? ", " : "",
                    target_processor(build.target)->extensions);
        for (int part = 0; part < TEGEL_PART_COUNT; part++) {
            if (part == 0 || build.parts[part] != build.parts[0])
                text_format(module, "declare hidden void @%s(ptr, ptr)\n", build.parts[part]);
            text_format(&rows, "%sptr @%s", part ? ", " : "", build.parts[part]);
        }
        text_add(&rows, "]}");
    }
    TegelSignature signature = signature_of(arena, entry.algorithm, entry.builds.items[0].target);
    const char *parameters = tabulate_signature(module, &signature);
    const char *targets = add_string(module, list_targets(arena, entry.builds));
    text_add(module, fill(arena, "src/kernel/templates/tables.ll.in",
                          (Substitution[]){{"kind", kind},
                                           {"version", runtime_version(arena)},
                                           {"builds", text_string(&rows)},
                                           {"build_count", decimal(arena, entry.builds.count)},
                                           {"targets", targets},
                                           {"parameters", parameters},
                                           {"count", decimal(arena, signature.count)},
                                           {"machine", decimal(arena, signature.machine)},
                                           {"axis_count", decimal(arena, signature.axis_count)},
                                           {0}}));
}

const char *interface_entry(Arena *arena, const EntryPoint *entries, const char *name)
{
    const Algorithm *algorithm = entries->algorithm;
    TegelSignature signature = signature_of(arena, algorithm, entries->builds.items[0].target);
    Substitution blanks[] = {
        {"name", name},
        {"version", runtime_version(arena)},
        {"message_size", decimal(arena, TEGEL_MESSAGE_SIZE)},
        {"parameters", parameter_list(arena, algorithm, &signature, STYLE_DENSE, NULL)},
        {"addresses", list_addresses(arena, &signature, STYLE_DENSE, signature.count)},
        {"tensors", parameter_list(arena, algorithm, &signature, STYLE_TENSORS, NULL)},
        {"tensor_addresses", list_addresses(arena, &signature, STYLE_TENSORS, signature.count)},
        {0}};
    Text module = {.arena = arena};
    text_add(&module, fill(arena, "src/kernel/templates/entry.ll.in", blanks));
    text_add(&module, fill_prepared(arena, entries, name, false));
    if (signature.machine == TEGEL_ON_GPU)
        text_add(&module, fill(arena, "src/kernel/templates/cuda.ll.in", blanks));
    for (int kind = 0; kind < (entries[ENTRY_RUN].algorithm ? ENTRY_COUNT : 1); kind++)
        add_tables(&module, entries[kind], kinds[kind]);
    return text_string(&module);
}

const char *interface_header(Arena *arena, const EntryPoint *entries, const char *name)
{
    const Algorithm *algorithm = entries->algorithm;
    Builds builds = entries->builds;
    const char *file = basename(algorithm->source->path);
    TegelSignature signature = signature_of(arena, algorithm, builds.items[0].target);
    const char *advice = signature.machine == TEGEL_ON_GPU ? "src/kernel/templates/gpu.txt"
                                                           : "src/kernel/templates/cpu.txt";
    Names names = header_names(arena, algorithm);
    VEC_PUSH(arena, names, name);
    if (entries[ENTRY_RUN].algorithm)
        VEC_PUSH(arena, names, "prepared");
    Text hide = {.arena = arena}, restore = {.arena = arena};
    EACH (word, names) {
        text_format(&hide, "#pragma push_macro(\"%s\")\n#undef %s\n", word, word);
        text_format(&restore, "#pragma pop_macro(\"%s\")\n", word);
    }
    return fill(
        arena, "src/kernel/templates/header.h.in",
        (Substitution[]){
            {"name", name},
            {"prepared", fill_prepared(arena, entries, name, true)},
            {"hide_macros", text_string(&hide)},
            {"restore_macros", text_string(&restore)},
            {"source", as_comment(arena, file, strlen(file))},
            {"targets", list_targets(arena, builds)},
            {"advice", embedded_find(advice)->text},
            {"types", embedded_find("src/runtime/public.h")->text},
            {"declarations", describe_arguments(arena, algorithm)},
            {"parameters", parameter_list(arena, algorithm, &signature, STYLE_DENSE, &names)},
            {"tensors", parameter_list(arena, algorithm, &signature, STYLE_TENSORS, &names)},
            {0}});
}
