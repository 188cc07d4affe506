/* A container's CPU quota. Threads beyond it only use up each period early, and then all wait. */
#include "runtime/runtime.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The file's first or second number; 0 for "max", or if there is none. */
static long long read_number(const char *folder, const char *name, bool second)
{
    char line[64] = "", *rest = line;
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    long long first = fgets(line, sizeof line, file) ? strtoll(line, &rest, 10) : 0;
    fclose(file);
    return second ? strtoll(rest, NULL, 10) : first;
}

/* Version 2 of control groups has one file, and version 1 has two. */
static int limit_by_group(const char *folder, bool is_v2, int cores)
{
    long long quota = read_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", false);
    long long period = read_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_period_us", is_v2);
    bool binds = quota > 0 && period > 0 && (quota - 1) / period < cores;
    return binds ? (int)((quota - 1) / period) + 1 : cores;
}

static bool names_cpu(const char *list)
{
    for (const char *at = list; (at = strstr(at, "cpu")); at++)
        if ((at == list || at[-1] == ',') && strchr(",:\n", at[3]))
            return true;
    return false;
}

/* A line of mountinfo has "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS", where ROOT is
 * the group that appears at POINT. Each group from the process's own up to that one may bind. */
static int limit_by_mount(char *mount, const char *group, bool is_v2, int cores)
{
    const char *type = strstr(mount, is_v2 ? " - cgroup2 " : " - cgroup ");
    if (!type || (!is_v2 && !names_cpu(strrchr(type, ' ') + 1)))
        return cores;
    const char *fields[5];
    for (int i = 0; i < 5; i++)
        if (!(fields[i] = strsep(&mount, " ")))
            return cores;
    const char *root = fields[3], *point = fields[4];
    size_t hidden = root[1] ? strlen(root) : 0;
    char folder[PATH_MAX];
    if (strncmp(group, root, hidden) != 0 || !strchr("/", group[hidden]) ||
        snprintf(folder, sizeof folder, "%s%s", point, group + hidden) >= PATH_MAX)
        return cores;
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder + strlen(point), '/')) {
        *end = '\0';
        cores = limit_by_group(folder, is_v2, cores);
    }
    return cores;
}

/* A line of the file `cgroup` is "ID:CONTROLLERS:GROUP", with no controllers for version 2. */
int tegel_cpu_quota(const char *process)
{
    int cores = TEGEL_MAX_THREADS;
    FILE *groups = open_in(process, "cgroup"), *mounts = open_in(process, "mountinfo");
    char line[PATH_MAX], mount[PATH_MAX];
    while (groups && mounts && fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !names_cpu(controllers)) || fseek(mounts, 0, SEEK_SET))
            continue;
        while (fgets(mount, sizeof mount, mounts))
            cores = limit_by_mount(mount, group, !*controllers, cores);
    }
    if (groups)
        fclose(groups);
    if (mounts)
        fclose(mounts);
    return cores;
}
