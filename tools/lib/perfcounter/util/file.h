/* SPDX-License-Identifier: GPL-2.0 */
/* Reading sysfs and procfs. A path is a printf format, and an int result is 0 or -errno. */
#ifndef PERFCOUNTER_UTIL_FILE_H
#define PERFCOUNTER_UTIL_FILE_H

#include "util/ids.h"
#include "util/string.h"

constexpr size_t TEXT_SIZE = 4096;

/* Returns the file's text in @buffer without its last newline, or nullptr with errno set. */
__printf(2, 3) char *read_text(char buffer[TEXT_SIZE], const char *format, ...);

/* Returns the decimal number in a file, or @default_value. */
__printf(2, 3) long read_number(long default_value, const char *format, ...);

/* Adds the entries that are not hidden, in natural order. An unreadable directory is empty. */
[[nodiscard]] __printf(2, 3) int read_directory(struct strings *names, const char *format, ...);

/* Adds the CPUs of the list @name in sysfs, such as "online". */
[[nodiscard]] int read_cpu_list(struct ids *cpus, const char *sysfs, const char *name);

/* These add no id for a process that has been reaped. */
[[nodiscard]] int read_process_ids(struct ids *pids);
[[nodiscard]] int read_thread_ids(struct ids *tids, int pid);
[[nodiscard]] int read_child_ids(struct ids *pids, int pid);

/* Returns the number after "@key:" in a file such as /proc/PID/status, or @default_value. */
__printf(3, 4) long read_field(long default_value, const char *key, const char *format, ...);

/* Returns the process of the thread @tid, or -ESRCH. */
static inline int read_process_id(int tid)
{
	return read_field(-ESRCH, "Tgid", "/proc/%d/status", tid);
}

/* Some fields of /proc/PID/stat. The times are in clock ticks. */
struct proc_stat {
	char comm[64];
	char state;
	int parent_pid;
	u64 user_time, system_time;
	u64 child_user_time, child_system_time;	/* of the children that it has reaped */
};

/* These return false if the task has been reaped. */
bool read_process_stat(struct proc_stat *stat, int pid);
bool read_thread_stat(struct proc_stat *stat, int tid);

#endif
