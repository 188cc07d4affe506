/* The built-in libraries, in library/. Each has a scope of its own, and offers its importers the
 * fns whose names do not start with `_`. */
#include "program/checker.h"

#include "base/embedded.h"
#include "base/import.h"
#include "syntax/parse.h"

#include <errno.h>
#include <string.h>

#define FOLDER "library/"

static const char *library_name(const Source *file)
{
    return strncmp(file->path, FOLDER, strlen(FOLDER)) ? NULL : file->path + strlen(FOLDER);
}

const char *library_names(Arena *arena)
{
    Text names = {.arena = arena};
    for (const Source *file = embedded_files; file->path; file++)
        if (library_name(file))
            text_format(&names, "%s%s", names.length ? ", " : "", library_name(file));
    return text_string(&names);
}

const char *library_offering(Arena *arena, const char *fn)
{
    for (const Source *file = embedded_files; file->path; file++)
        if (library_name(file) && *fn != '_' &&
            strstr(file->text, arena_format(arena, "\nfn %s(", fn)))
            return library_name(file);
    return NULL;
}

static const Scope *library_read(Checker *user, const Source *source)
{
    Scope *scope = map_get(&user->libraries, source);
    if (scope)
        return scope;
    scope = scope_create(user->arena);
    scope->maths = user->scope->maths;
    map_put(&user->libraries, source, scope);
    ScopeFrame frame = {.scope = scope};
    Checker checker = checker_create(user->arena, user->pool, user->diagnostics, &frame);
    checker.scope = scope;
    Statements statements;
    if (parse_algorithm(checker.arena, source, checker.diagnostics, &statements))
        check_statements(&checker, statements);
    return scope;
}

/* A file beside the importer comes first, unless it is the importer. */
static bool has_own_file(Arena *arena, const Source *importer, const char *path)
{
    if (source_is_built_in(importer) || !strcmp(import_true_path(arena, importer, path),
                                                import_true_path(arena, importer, importer->path)))
        return false;
    return import_read(arena, importer, path) || errno != ENOENT;
}

bool library_import(Checker *checker, const Syntax *name, const char *path)
{
    const Source *source = embedded_find(arena_format(checker->arena, FOLDER "%s", name->text));
    if (!source || has_own_file(checker->arena, name->span.source, path))
        return false;
    EACH (binding, library_read(checker, source)->bindings)
        if (binding->kind == BINDING_FN && *binding->name != '_') {
            map_put_name(&checker->scope->offered, binding->name, binding);
            VEC_PUSH(checker->arena, checker->scope->offers, binding);
        }
    return true;
}
