/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opening and reading counter sets, for the selftests and the benchmark.
 *
 * A helper that cannot return an error exits with status 1, which the harness reports
 * as a failure.
 */
#ifndef PERF_COUNTER_COMMON_H
#define PERF_COUNTER_COMMON_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_counter.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define SYSFS		"/sys/kernel/perf_counter/"
#define NSEC_PER_MSEC		1000000ULL
#define NSEC_PER_SEC		1000000000ULL
#define USER_ONLY	PERF_COUNTER_EVENT_EXCLUDE_KERNEL
#define KERNEL_ONLY	PERF_COUNTER_EVENT_EXCLUDE_USER

/* Returns the result of a call that sets errno, or exits if it is -1. */
#define check_syscall(call) check_syscall_result((long)(call), __FILE__, __LINE__, #call)

static inline long check_syscall_result(long result, const char *file, int line, const char *call)
{
	if (result == -1)
		err(1, "%s:%d: %s", file, line, call);
	return result;
}

/* Converts libc's -1 and errno into the kernel's -errno. */
static inline long get_result_or_errno(long result)
{
	return result == -1 ? -errno : result;
}

/* Converts a result of -errno into libc's -1 and errno. */
static inline long set_errno_from_result(long result)
{
	errno = result < 0 ? -result : 0;
	return MAX(result, -1);
}

/* Like check_syscall(), for a call that returns -errno. */
#define check_errno(call) \
	check_syscall_result(set_errno_from_result(call), __FILE__, __LINE__, #call)

/* Returns the start of a file without the final newline, in a thread-local buffer. */
static inline const char *read_text(const char *path)
{
	static thread_local char text[8192];
	int fd = open(path, O_RDONLY);
	ssize_t size;

	if (fd < 0)
		err(1, "%s", path);
	size = check_syscall(read(fd, text, sizeof(text) - 1));
	close(fd);
	text[size - (size && text[size - 1] == '\n')] = 0;
	return text;
}

static inline long read_number(const char *path)
{
	return atol(read_text(path));
}

/* Returns 0 or -errno. */
static inline int write_number(const char *path, long number)
{
	int fd = open(path, O_WRONLY), error;

	if (fd < 0)
		return -errno;
	error = dprintf(fd, "%ld\n", number) < 0 ? -errno : 0;
	close(fd);
	return error;
}

static inline __u64 read_clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static inline __u64 get_time_ns(void)
{
	return read_clock_ns(CLOCK_MONOTONIC);
}

/* Whether QEMU runs with -icount, where one instruction takes one nanosecond. */
static inline bool has_icount(void)
{
	return getenv("PERF_COUNTER_EXACT");
}

/* Divides @count by PERF_COUNTER_SCALE, which slow machines set. */
static inline long scale_count(long count)
{
	const char *scale = getenv("PERF_COUNTER_SCALE");

	return MAX(count / MAX(scale ? atol(scale) : 1, 1), 1);
}

#define EVENT(type_name, number, ...) \
	((struct perf_counter_event){ \
		.type = PERF_COUNTER_TYPE_##type_name, .config = (number), __VA_ARGS__ })
#define HARDWARE(name, ...)	EVENT(HARDWARE, PERF_COUNTER_HW_##name, __VA_ARGS__)
#define SOFTWARE(name, ...)	EVENT(SOFTWARE, PERF_COUNTER_SW_##name, __VA_ARGS__)
#define SNAPSHOT(name, ...)	EVENT(SNAPSHOT, PERF_COUNTER_SNAPSHOT_##name, __VA_ARGS__)

/* Initializers of the event fields of a struct perf_counter_attr. */
#define EVENT_ARRAY(array, count) \
	.events = (uintptr_t)(array), .nr_events = (count), \
	.event_size = sizeof(struct perf_counter_event)
#define EVENTS(...) \
	EVENT_ARRAY(((struct perf_counter_event[]){ __VA_ARGS__ }), \
		    sizeof((struct perf_counter_event[]){ __VA_ARGS__ }) / \
		    sizeof(struct perf_counter_event))

static inline long get_syscall_number(void)
{
	static long number;

	if (!number)
		number = read_number(SYSFS "syscall");
	return number;
}

/* Returns a descriptor or -errno. */
static inline int counter_open(const struct perf_counter_attr *attr)
{
	return get_result_or_errno(syscall(get_syscall_number(), attr, sizeof(*attr), 0));
}

/* Both take the attribute's fields: open_set(.id = pid, EVENTS(HARDWARE(CYCLES))). */
#define try_open(...) counter_open(&(struct perf_counter_attr){ __VA_ARGS__ })
#define open_set(...) \
	check_syscall_result(set_errno_from_result(try_open(__VA_ARGS__)), __FILE__, __LINE__, "open_set")

/* Values beyond the set's events are 0. */
struct counts {
	struct perf_counter_value values[PERF_COUNTER_MAX_EVENTS];
};

static inline struct counts read_set(int fd)
{
	struct counts counts = {};

	check_syscall(read(fd, &counts, sizeof(counts)));
	return counts;
}

/* The value of the first event. */
static inline __u64 read_value(int fd)
{
	return read_set(fd).values[0].value;
}

/* Calls one of the ioctls that read a table.  Returns the rows, or -errno. */
static inline long read_rows(int fd, unsigned long request, void *buffer, __u32 capacity)
{
	struct perf_counter_rows rows = { .rows = (uintptr_t)buffer, .nr_rows = capacity };

	return ioctl(fd, request, &rows) ? -errno : (long)rows.nr_rows;
}

static inline struct perf_counter_status read_status(int fd)
{
	struct perf_counter_status status;

	memset(&status, 0xff, sizeof(status));
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_READ_STATUS, &status));
	return status;
}

/* Returns 0 or -errno. */
static inline long attach_target(int fd, long id)
{
	return get_result_or_errno(ioctl(fd, PERF_COUNTER_IOC_ATTACH, id));
}

#endif
