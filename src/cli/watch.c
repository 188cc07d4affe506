/* Looks at the files' times a few times a second. That works on any file system, and whether an
 * editor writes a file in place or renames another over it. */
#include "cli/watch.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { POLL_NANOSECONDS = 100 * 1000 * 1000 };

/* All zeros for a file that is missing, or is not a plain one. */
typedef struct {
    int64_t inode, bytes, seconds, nanoseconds;
} FileStamp;

typedef struct {
    const char *path;
    FileStamp stamp;
} WatchedFile;

typedef struct {
    Arena *arena;
    VEC(WatchedFile) files;
} Watcher;

static FileStamp stamp_take(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (FileStamp){0};
    return (FileStamp){(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec};
}

static void watch_add(Watcher *watch, const char *path)
{
    EACH (file, watch->files)
        if (strcmp(file.path, path) == 0)
            return;
    VEC_PUSH(watch->arena, watch->files,
             (WatchedFile){arena_string(watch->arena, path, strlen(path)), stamp_take(path)});
}

static void watch_add_sources(Watcher *watch, Sources sources)
{
    EACH (source, sources)
        if (source->on_disk)
            watch_add(watch, source->path);
}

/* An import with an error in it is known only by that error. */
static void watch_add_imports(Watcher *watch, const Job *job)
{
    watch_add_sources(watch, job->blamed);
    if (job->bounds)
        watch_add_sources(watch, job->bounds->algorithm->imports);
    EACH (variant, job->variants)
        watch_add_sources(watch, variant->report.sources);
}

/* Waits a moment. Returns a file that has changed since the last look, or NULL. */
static const char *watch_poll(Watcher *watch)
{
    nanosleep(&(struct timespec){0, POLL_NANOSECONDS}, NULL);
    const char *changed = NULL;
    for (WatchedFile *file = watch->files.items; file < watch->files.items + watch->files.count;
         file++) {
        FileStamp now = stamp_take(file->path);
        if (memcmp(&now, &file->stamp, sizeof now) != 0)
            changed = file->path;
        file->stamp = now;
    }
    return changed;
}

Status job_watch(const Job *model)
{
    Watcher watch = {model->arena};
    watch_add(&watch, model->options.algorithm);
    EACH (path, model->options.schedules)
        watch_add(&watch, path);
    for (;;) {
        Arena *arena = arena_create();
        Job job = {arena, model->command, model->options, {arena}};
        Defines *defines = &job.options.defines; /* a run marks those that it uses */
        defines->items =
            COPY_ARRAY(arena, Define, defines->items, defines->capacity = defines->count);
        Status status = job_perform(&job);
        watch_add_imports(&watch, &job);
        arena_destroy(arena);
        if (status == STATUS_USAGE || fflush(stdout) != 0 || ferror(stdout))
            return status;

        fputs("Watching for a save. Ctrl-C stops.\n", stderr);
        const char *changed = NULL;
        while (!changed)
            changed = watch_poll(&watch);
        while (watch_poll(&watch)) /* until the editor has finished */
            continue;
        fprintf(stderr, "\n%s has changed.\n", changed);
    }
}
