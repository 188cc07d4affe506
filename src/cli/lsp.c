/* tegel lsp: hands over to the language server, which is in the Python package. */
#include "cli/command.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static const char START[] =
    "import sys\n"
    "try:\n"
    "    from tegel.lsp import serve\n"
    "except ImportError as error:\n"
    "    sys.exit(f'tegel: error: {sys.executable} cannot run the language server: {error}\\n'\n"
    "             'help: install the Python package there: pip install . in a checkout')\n"
    "serve()\n";

/* A Python beside this program is that of the environment which pip put it in. With -P it imports
 * nothing from the current folder, which is whatever the editor has open. */
static Status lsp_run(Arena *arena, int count, char *const *words)
{
    if (count > 1 || (count && strcmp(words[0], "--stdio") != 0))
        return command_misused(&lsp_command, "lsp takes no arguments");
    char own[PATH_MAX] = "";
    const char *slash =
        readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    const char *beside = arena_format(arena, "%.*s/python3", slash ? (int)(slash - own) : 0, own);
    const char *python = slash && access(beside, X_OK) == 0 ? beside : "python3";
    execlp(python, python, "-P", "-c", START, (char *)NULL);
    Diagnostics diagnostics = {.arena = arena};
    diagnostic_error(&diagnostics, (Span){0}, "cannot run %s: %s", python, strerror(errno));
    return command_report(&diagnostics);
}

const Command lsp_command = {
    .name = "lsp",
    .usage = "[--stdio]",
    .summary = "Serves an editor, by the Language Server Protocol",
    .details =
        "It talks on standard input and output, and needs tegel's Python package. It gives\n"
        "errors, hover, definitions, completion, and for a schedule advice and quick fixes.\n",
    .run = lsp_run,
};
