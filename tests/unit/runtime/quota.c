/* The CPU quota, read from a made-up /proc and control groups. */
#include "runtime/runtime.h"
#include "support/suite.h"

SHELL_SUITE(quota);

static int quota_of(const char *groups, const char *root, const char *type)
{
    shell_write(&shell, "cgroup", groups);
    shell_write(&shell, "mountinfo",
                arena_format(shell.arena,
                             "20 1 0:5 / /proc rw - proc proc rw\n"
                             "31 20 0:9 %s %s/fs rw shared:4 - %s\n",
                             root, shell.folder, type));
    return tegel_cpu_quota(shell.folder);
}

Test(quota, the_tightest_group_on_the_way_up_decides)
{
    const char *v2 = "cgroup2 cgroup2 rw";
    cr_expect_eq(tegel_cpu_quota(shell.folder), TEGEL_MAX_THREADS);
    shell_expect(&shell, "mkdir -p fs/pod/job fs/other && echo max 100000 > fs/pod/job/cpu.max");
    cr_expect_eq(quota_of("0::/pod/job\n", "/", v2), TEGEL_MAX_THREADS);
    shell_write(&shell, "fs/pod/cpu.max", "250000 100000\n");
    cr_expect_eq(quota_of("0::/pod/job\n", "/", v2), 3);
    shell_write(&shell, "fs/cpu.max", "400000 50000\n");
    cr_expect_eq(quota_of("0::/pod/job\n", "/", v2), 3);
    cr_expect_eq(quota_of("0::/other\n", "/", v2), 8);
    cr_expect_eq(quota_of("0::/\n", "/", v2), 8);
    shell_write(&shell, "fs/pod/job/cpu.max", "1000 100000\n");
    cr_expect_eq(quota_of("0::/pod/job\n", "/", v2), 1);
}

Test(quota, version_1_in_a_container_that_sees_only_its_own_group)
{
    const char *v1 = "cgroup cgroup rw,cpu,cpuacct";
    const char *groups = "5:cpuset:/\n4:cpu,cpuacct:/docker/1f/job\n0::/\n";
    shell_expect(&shell, "mkdir -p fs/job && cd fs && echo -1 > job/cpu.cfs_quota_us && "
                         "echo 400000 > cpu.cfs_quota_us && "
                         "echo 100000 | tee cpu.cfs_period_us job/cpu.cfs_period_us");
    cr_expect_eq(quota_of(groups, "/docker/1f", v1), 4);
    shell_write(&shell, "fs/job/cpu.cfs_quota_us", "200000\n");
    cr_expect_eq(quota_of(groups, "/docker/1f", v1), 2);
    cr_expect_eq(quota_of(groups, "/docker/1", v1), TEGEL_MAX_THREADS);
    cr_expect_eq(quota_of(groups, "/docker/1f", "cgroup cgroup rw,cpuset"), TEGEL_MAX_THREADS);
}
