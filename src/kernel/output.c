#include "kernel/output.h"

#include "kernel/interrupts.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where an output really goes. */
typedef struct {
    const char *path;     /* with links followed, so that a link stays one */
    mode_t mode;          /* of the file that is there, or that a new one should have */
    char *volatile draft; /* the file under its other name, once there is one */
} Destination;

static const char *folder_of(Arena *arena, const char *path)
{
    return dirname(arena_format(arena, "%s", path));
}

/* Unlike realpath, this follows a link to a file that is not there yet. */
static const char *follow_links(Arena *arena, const char *path)
{
    char target[PATH_MAX];
    if (realpath(path, target))
        return arena_format(arena, "%s", target);
    int length = errno == ENOENT ? (int)readlink(path, target, sizeof target) : -1;
    const char *folder = folder_of(arena, path);
    if (length > 0)
        return follow_links(
            arena, arena_format(arena, "%s/%.*s", *target == '/' ? "" : folder, length, target));
    if (!realpath(folder, target))
        return path;
    return arena_format(arena, "%s/%s", target, basename(arena_format(arena, "%s", path)));
}

const char *output_folder(Arena *arena, const char *path)
{
    return folder_of(arena, follow_links(arena, path));
}

static bool file_matches(Arena *arena, const char *path, const char *pattern)
{
    const Source *source = source_read(arena, path);
    regex_t regex;
    if (!source || regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&regex, source->text, 0, NULL, 0) == 0;
    regfree(&regex);
    return matches;
}

static const char *find_destination(Arena *arena, const Output *output, Destination *destination)
{
    const char *path = output->path;
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode) || access(path, W_OK) != 0)
            return strerror(S_ISDIR(status.st_mode) ? EISDIR : errno);
        if (output->own_pattern &&
            !(S_ISREG(status.st_mode) && file_matches(arena, path, output->own_pattern)))
            return "it is there already, and tegel did not make it; move it, or give -o another "
                   "name";
    } else if (errno == ENOENT) {
        mode_t mask = umask(0);
        umask(mask);
        status.st_mode = S_IFREG | ((output->executable ? ACCESSPERMS : DEFFILEMODE) & ~mask);
    } else {
        return strerror(errno);
    }
    destination->mode = status.st_mode;
    destination->path = S_ISREG(status.st_mode) ? follow_links(arena, path) : path;
    if (S_ISREG(status.st_mode) && access(folder_of(arena, destination->path), W_OK) != 0)
        return errno == ENOENT ? "its folder does not exist" : strerror(errno);
    return NULL;
}

static bool refuse(const Output *output, const char *problem, Diagnostics *diagnostics)
{
    diagnostic_error(diagnostics, (Span){0}, "cannot write %s: %s", output->path, problem);
    return false;
}

/* Ended by one with no path. NULL after an error. */
static Destination *find_destinations(Outputs outputs, Diagnostics *diagnostics)
{
    Destination *destinations = NEW_ARRAY(diagnostics->arena, Destination, outputs.count + 1);
    for (int i = 0; i < outputs.count; i++) {
        const char *problem =
            find_destination(diagnostics->arena, &outputs.items[i], &destinations[i]);
        for (int earlier = 0; !problem && earlier < i; earlier++)
            if (strcmp(destinations[earlier].path, destinations[i].path) == 0)
                problem = "two outputs would go there; give each a file of its own";
        if (problem) {
            refuse(&outputs.items[i], problem, diagnostics);
            return NULL;
        }
    }
    return destinations;
}

bool outputs_check(Outputs outputs, Diagnostics *diagnostics)
{
    return find_destinations(outputs, diagnostics);
}

/* A device or a pipe cannot be replaced, so it is written directly. */
static FILE *open_draft(Arena *arena, Destination *destination)
{
    if (!S_ISREG(destination->mode))
        return fopen(destination->path, "wb");
    destination->draft =
        arena_format(arena, "%s/.tegel-XXXXXX", folder_of(arena, destination->path));
    int descriptor = mkstemp(destination->draft);
    if (descriptor < 0) {
        destination->draft = NULL;
        return NULL;
    }
    fchmod(descriptor, destination->mode & ACCESSPERMS);
    return fdopen(descriptor, "wb");
}

static bool write_draft(const Output *output, Destination *destination, Diagnostics *diagnostics)
{
    FILE *file = open_draft(diagnostics->arena, destination);
    if (!file)
        return refuse(output, strerror(errno), diagnostics);
    const char *problem = output->write(diagnostics->arena, output, file);
    if (fclose(file) != 0 && !problem)
        problem = strerror(errno);
    return !problem || refuse(output, problem, diagnostics);
}

static void abandon_drafts(void *destinations)
{
    for (const Destination *destination = destinations; destination->path; destination++)
        if (destination->draft)
            unlink(destination->draft);
    interrupts_release();
}

bool outputs_write(Outputs outputs, Diagnostics *diagnostics)
{
    Destination *destinations = find_destinations(outputs, diagnostics);
    if (!destinations)
        return false;

    interrupts_hold(abandon_drafts, destinations);
    bool sound = true;
    for (int i = 0; sound && i < outputs.count; i++)
        sound = write_draft(&outputs.items[i], &destinations[i], diagnostics);
    interrupts_hold(NULL, NULL); /* once one is renamed, they all are */
    for (int i = 0; i < outputs.count; i++) {
        const char *draft = destinations[i].draft;
        if (draft && sound && rename(draft, destinations[i].path) != 0)
            sound = refuse(&outputs.items[i], strerror(errno), diagnostics);
        if (draft && !sound)
            unlink(draft);
    }
    interrupts_release();
    return sound;
}

bool output_check(const char *path, Diagnostics *diagnostics)
{
    return outputs_check((Outputs){&(Output){path}, 1}, diagnostics);
}

static const char *write_text(Arena *arena, const Output *output, FILE *file)
{
    (void)arena;
    const Text *text = output->contents;
    return fwrite(text_string(text), 1, text->length, file) < text->length ? strerror(errno) : NULL;
}

Output output_of_text(const char *path, const Text *text)
{
    return (Output){path, write_text, text};
}

bool output_write_text(const char *path, const char *text, Diagnostics *diagnostics)
{
    Text contents = {.arena = diagnostics->arena};
    text_add(&contents, text);
    Output output = output_of_text(path, &contents);
    return outputs_write((Outputs){&output, 1}, diagnostics);
}
