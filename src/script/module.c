/* Reads a script and what it imports, and checks what needs no running. So a misspelt transform is
 * found even in a branch that this target never takes, and all of them are reported at once. */
#include "base/embedded.h"
#include "base/import.h"
#include "script/interpreter.h"
#include "syntax/parse.h"

#include <errno.h>
#include <string.h>

#define LIBRARY "schedules/lib/"

typedef struct {
    Script *script;
    VEC(const Statement *) uses; /* every command and call */
    int depth;                   /* of imports */
} ModuleReader;

/* Where a statement stands. */
typedef struct {
    bool in_sequence;
    bool atop_import; /* in an imported file, outside its sequences */
} KnobSetting;

static Module *read_module(ModuleReader *reader, const Source *source);

/* One name for a file, however it was reached. */
static const char *true_path(Arena *arena, const Source *source)
{
    return source_is_built_in(source) ? source->path
                                      : import_true_path(arena, source, source->path);
}

static void report_missing_file(Script *script, const Syntax *name, const char *path, int cause)
{
    Diagnostic *error =
        script_error(script, name->span, "cannot read %s: %s", path, source_problem(cause));
    Text library = {.arena = script->arena};
    for (const Source *file = embedded_files; file->path; file++)
        if (strncmp(file->path, LIBRARY, strlen(LIBRARY)) == 0)
            text_format(&library, "%s%s", library.length ? ", " : "", file->path + strlen(LIBRARY));
    diagnostic_help(error, "an import is relative to this file, or one of the built-in %s",
                    text_string(&library));
}

static const Source *find_import(Script *script, const Syntax *name)
{
    const Source *importer = name->span.source;
    const char *slash = name->text[0] == '/' ? NULL : strrchr(importer->path, '/');
    const char *path =
        arena_format(script->arena, "%.*s%s", slash ? (int)(slash + 1 - importer->path) : 0,
                     importer->path, name->text);
    errno = ENOENT;
    const Source *source =
        source_is_built_in(importer) ? NULL : import_read(script->arena, importer, path);
    int cause = errno;
    const Source *built_in = embedded_find(arena_format(script->arena, LIBRARY "%s", name->text));
    /* A file may have the name of the library that it imports. */
    bool itself =
        source && strcmp(true_path(script->arena, source), true_path(script->arena, importer)) == 0;
    if (built_in && (itself || (!source && cause == ENOENT)))
        return built_in;
    if (!source)
        report_missing_file(script, name, path, cause);
    return source;
}

static void read_import(ModuleReader *reader, const Statement *statement)
{
    Script *script = reader->script;
    const Source *source = find_import(script, statement->name);
    if (!source)
        return;
    Module *module = map_get_name(&script->interpreter->modules, true_path(script->arena, source));
    if (module && module->reading) {
        script_error(script, statement->name->span, "%s ends up importing itself", source->path);
    } else if (!module && reader->depth == MAX_CALL_DEPTH) {
        script_error(script, statement->name->span, "imports nest more than %d deep",
                     MAX_CALL_DEPTH);
    } else if (!module) {
        reader->depth++;
        module = read_module(reader, source);
        reader->depth--;
    }
    map_put(&script->interpreter->imports, statement, module);
}

static void read_sequence(Script *script, const Statement *statement)
{
    VEC_PUSH(script->arena, script->interpreter->sequence_names, statement->name->text);
    Map seen = {.arena = script->arena};
    EACH (parameter, statement->parameters) {
        if (map_get_name(&seen, parameter->text))
            script_error(script, parameter->span, "two parameters are called %s", parameter->text);
        map_put_name(&seen, parameter->text, parameter);
    }
}

static void read_statements(ModuleReader *reader, Statements statements, KnobSetting setting)
{
    Script *script = reader->script;
    EACH (statement, statements) {
        StatementKind kind = statement->kind;
        bool defines = kind == STATEMENT_SEQUENCE || kind == STATEMENT_IMPORT ||
                       kind == STATEMENT_LET || kind == STATEMENT_PARAM;
        if (setting.atop_import && !defines) {
            diagnostic_help(
                script_error(script, statement->span,
                             "an imported file holds only sequences, imports, lets and params"),
                "put this in a sequence, and call that");
            continue;
        }
        if (kind == STATEMENT_COMMAND && syntax_is_word(statement->name, "yield") &&
            !setting.in_sequence)
            script_error(script, statement->name->span, "yield is only for the end of a sequence");
        if (kind == STATEMENT_COMMAND || kind == STATEMENT_CALL)
            VEC_PUSH(script->arena, reader->uses, statement);
        if (kind == STATEMENT_IMPORT)
            read_import(reader, statement);
        if (kind == STATEMENT_PARAM)
            defines_claim(script->interpreter->defines, statement->name->text);
        if (kind == STATEMENT_SEQUENCE)
            read_sequence(script, statement);

        KnobSetting inside = {.in_sequence = setting.in_sequence || kind == STATEMENT_SEQUENCE};
        read_statements(reader, statement->body, inside);
        read_statements(reader, statement->otherwise, inside);
    }
}

static Module *read_module(ModuleReader *reader, const Source *source)
{
    Script *script = reader->script;
    Module *module = NEW(script->arena, Module);
    map_put_name(&script->interpreter->modules, true_path(script->arena, source), module);
    VEC_PUSH(script->arena, script->interpreter->report.sources, source);
    module->reading = true;
    if (parse_schedule(script->arena, source, script->diagnostics, &module->statements))
        read_statements(reader, module->statements,
                        (KnobSetting){.atop_import = reader->depth > 0});
    module->reading = false;
    return module;
}

const Module *module_read(Script *script, const Source *source)
{
    int errors = diagnostics_error_count(script->diagnostics);
    ModuleReader reader = {.script = script};
    const Module *module = read_module(&reader, source);
    if (diagnostics_error_count(script->diagnostics) > errors)
        return NULL;

    Map sequences = {.arena = script->arena};
    EACH (name, script->interpreter->sequence_names)
        map_put_name(&sequences, name, name);
    EACH (use, reader.uses)
        if (use->kind == STATEMENT_CALL ? !map_get_name(&sequences, use->name->text)
                                        : !command_exists(use->name->text))
            report_unknown_command(script, use);
    return diagnostics_error_count(script->diagnostics) > errors ? NULL : module;
}
