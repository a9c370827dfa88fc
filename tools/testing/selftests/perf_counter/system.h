/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for the rest of the system: the PMU, perf_event, credentials, CPUs and cgroups. */
#ifndef PERF_COUNTER_SYSTEM_H
#define PERF_COUNTER_SYSTEM_H

#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "common.h"

#define PARANOID	"/proc/sys/kernel/perf_counter_paranoid"
#define PERF_PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define CGROUP_ROOT	"/sys/fs/cgroup/"
#define NOBODY		65534
#define OTHER_USER	(NOBODY - 1)

static inline bool has_pmu(void)
{
	return !access(SYSFS "events/cycles", F_OK);
}

static inline bool has_perf_event(void)
{
	return !access(PERF_PARANOID, F_OK);
}

/* Opens the same event with perf_event_open(2).  Returns a descriptor or -errno. */
static inline int perf_open(struct perf_counter_event event, struct perf_event_attr attr,
			    pid_t pid, int cpu, int group)
{
	attr.size = sizeof(attr);
	attr.type = event.type;
	attr.config = event.config;
	attr.config1 = event.config1;
	attr.exclude_user = !!(event.flags & PERF_COUNTER_EVENT_EXCLUDE_USER);
	attr.exclude_kernel = !!(event.flags & PERF_COUNTER_EVENT_EXCLUDE_KERNEL);
	attr.exclude_hv = attr.exclude_kernel;
	attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return get_result_or_errno(syscall(__NR_perf_event_open, &attr, pid, cpu, group, 0));
}

static inline struct perf_counter_value perf_read(int fd)
{
	struct perf_counter_value value;

	if (check_syscall(read(fd, &value, sizeof(value))) != sizeof(value))
		errx(1, "a perf_event is in the error state");
	return value;
}

/* Drops root privileges permanently, and stays traceable by the new user. */
static inline long switch_user(long id)
{
	check_syscall(setgroups(0, nullptr));
	check_syscall(setresgid(id, id, id));
	check_syscall(setresuid(id, id, id));
	return check_syscall(prctl(PR_SET_DUMPABLE, 1));
}

/* Drops every capability except @capability, or all of them if it is negative. */
static inline long set_only_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {};

	if (capability >= 0) {
		sets[CAP_TO_INDEX(capability)].permitted = CAP_TO_MASK(capability);
		sets[CAP_TO_INDEX(capability)].effective = CAP_TO_MASK(capability);
	}
	return check_syscall(syscall(__NR_capset, &header, sets));
}

/* Returns a descriptor, at least @min_fd, of an unlinked copy that OTHER_USER owns. */
static inline int copy_own_program(mode_t mode, int min_fd)
{
	int source = check_syscall(open("/proc/self/exe", O_RDONLY));
	int writable = check_syscall(open("/tmp", O_TMPFILE | O_WRONLY, 0)), readable, fd;
	char path[64];

	while (check_syscall(sendfile(writable, source, nullptr, 1 << 20)))
		;
	check_syscall(fchown(writable, OTHER_USER, OTHER_USER));
	check_syscall(fchmod(writable, mode));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", writable);
	readable = check_syscall(open(path, O_RDONLY));
	fd = check_syscall(fcntl(readable, F_DUPFD, min_fd));
	close(readable);
	close(writable);
	close(source);
	return fd;
}

/* Returns 0 or -errno. */
static inline int set_cpu_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	return write_number(path, online);
}

static inline void enable_controller(const char *name)
{
	int fd = check_syscall(open(CGROUP_ROOT "cgroup.subtree_control", O_WRONLY));

	check_syscall(dprintf(fd, "+%s", name));
	close(fd);
}

/* Opens the cgroup @name in the directory @parent, and creates it if necessary. */
static inline int cgroup_create(int parent, const char *name)
{
	if (mkdirat(parent, name, 0755) && errno != EEXIST)
		err(1, "cgroup %s", name);
	return check_syscall(openat(parent, name, O_RDONLY | O_DIRECTORY));
}

/* Moves a process, or the caller's if @pid is 0.  Returns 0 or -errno. */
static inline int cgroup_move(int cgroup, pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d/cgroup.procs", cgroup);
	return write_number(path, pid);
}

#endif
