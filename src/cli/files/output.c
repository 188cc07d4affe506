#include "cli/files/output.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int interrupts[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
static volatile sig_atomic_t held_interrupt;

static void hold_interrupt(int number)
{
    held_interrupt = number;
}

/* Without SA_RESTART, so that a write to a pipe that nobody reads can be interrupted. A signal that
 * is ignored, as under nohup, stays so. */
static void handle_interrupts(void (*handler)(int))
{
    struct sigaction before;
    for (int i = 0; i < COUNT_OF(interrupts); i++)
        if (sigaction(interrupts[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(interrupts[i], &(struct sigaction){.sa_handler = handler}, NULL);
}

void interrupts_hold(void)
{
    handle_interrupts(hold_interrupt);
}

void interrupts_release(void)
{
    handle_interrupts(SIG_DFL);
    if (held_interrupt)
        raise(held_interrupt);
}

/* Where an output really goes. */
typedef struct {
    const char *folder, *path; /* with links followed, so that a link stays one */
    mode_t mode;               /* of the file that is there, or that a new one should have */
    char *draft;               /* the file under its other name, once there is one */
} Destination;

static const char *folder_of(Arena *arena, const char *path)
{
    return dirname(arena_format(arena, "%s", path));
}

static const char *find_destination(Arena *arena, const char *path, Destination *destination)
{
    char real[PATH_MAX];
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode) || access(path, W_OK) != 0)
            return strerror(S_ISDIR(status.st_mode) ? EISDIR : errno);
        destination->mode = status.st_mode;
        destination->path = arena_format(arena, "%s", realpath(path, real) ? real : path);
    } else if (errno == ENOENT && realpath(folder_of(arena, path), real)) {
        mode_t mask = umask(0);
        umask(mask);
        destination->mode = S_IFREG | (DEFFILEMODE & ~mask);
        destination->path =
            arena_format(arena, "%s/%s", real, basename(arena_format(arena, "%s", path)));
    } else {
        return errno == ENOENT ? "its folder does not exist" : strerror(errno);
    }
    destination->folder = folder_of(arena, destination->path);
    if (S_ISREG(destination->mode) && access(destination->folder, W_OK) != 0)
        return strerror(errno);
    return NULL;
}

static bool refuse(const Output *output, const char *problem, Diagnostics *diagnostics)
{
    diagnostic_error(diagnostics, (Span){0}, "cannot write %s: %s", output->path, problem);
    return false;
}

/* NULL after an error. */
static Destination *find_destinations(Outputs outputs, Diagnostics *diagnostics)
{
    Destination *destinations = NEW_ARRAY(diagnostics->arena, Destination, outputs.count);
    for (int i = 0; i < outputs.count; i++) {
        const char *problem =
            find_destination(diagnostics->arena, outputs.items[i].path, &destinations[i]);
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
    char *draft = arena_format(arena, "%s/.tegel-XXXXXX", destination->folder);
    int descriptor = mkstemp(draft);
    if (descriptor < 0)
        return NULL;
    destination->draft = draft;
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

bool outputs_write(Outputs outputs, Diagnostics *diagnostics)
{
    Destination *destinations = find_destinations(outputs, diagnostics);
    if (!destinations)
        return false;

    interrupts_hold();
    bool sound = true;
    for (int i = 0; i < outputs.count; i++)
        sound = sound && write_draft(&outputs.items[i], &destinations[i], diagnostics) &&
                !held_interrupt;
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
    return fputs(output->contents, file) < 0 ? strerror(errno) : NULL;
}

bool output_write_text(const char *path, const char *text, Diagnostics *diagnostics)
{
    return outputs_write((Outputs){&(Output){path, write_text, text}, 1}, diagnostics);
}
