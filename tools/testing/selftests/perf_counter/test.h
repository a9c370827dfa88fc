/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture and the checks that the functional tests share. */
#ifndef PERF_COUNTER_TEST_H
#define PERF_COUNTER_TEST_H

#include <ftw.h>
#include <poll.h>

#include "../kselftest_harness.h"
#include "system.h"
#include "ring.h"
#include "worker.h"

/* An emulated debug kernel is a hundred times slower than real hardware. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

/* After its longjmp(), the harness can mistake the test for the parent that runs the teardown. */
#define __bail(fatal, ...) ((fatal) ? _exit(KSFT_FAIL), 0 : 0)

#define TEST_CGROUP	CGROUP_ROOT "perf_counter_test"
#define USER_ACCESS	"/proc/sys/kernel/perf_user_access"
#define RT_RUNTIME	"/proc/sys/kernel/sched_rt_runtime_us"
#define PID_MAX		"/proc/sys/kernel/pid_max"

#define FAULTS		SOFTWARE(PAGE_FAULTS, .flags = USER_ONLY)
#define CYCLES		HARDWARE(CYCLES, .flags = USER_ONLY)
#define INSTRUCTIONS	HARDWARE(INSTRUCTIONS, .flags = USER_ONLY)

#define EXPECT_BETWEEN(low, actual, high) \
	expect_between(low, actual, high, #actual, __FILE__, __LINE__)
/* The tolerance is @expected / @divisor. */
#define EXPECT_NEAR(expected, actual, divisor) \
	EXPECT_BETWEEN((expected) - (expected) / (divisor), actual, (expected) + (expected) / (divisor))

/* The running test, so that helpers and workers can use the harness's checks too. */
static struct __test_metadata *_metadata;

static inline void expect_between(long low, long actual, long high, const char *description,
				  const char *file, int line)
{
	if (actual >= low && actual <= high)
		return;
	fprintf(TH_LOG_STREAM, "# %s:%d:%s:Expected %s (%ld) from %ld to %ld\n",
		file, line, _metadata->name, description, actual, low, high);
	_metadata->exit_code = KSFT_FAIL;
}

/* Skips the rest of the test, unless it has failed already. */
static inline void skip_unless(bool condition, const char *description)
{
	if (condition)
		return;
	if (_metadata->exit_code)
		_exit(_metadata->exit_code);
	SKIP(_exit(KSFT_SKIP), "needs %s", description);
}

static inline void skip_unless_pmu(void)
{
	skip_unless(has_pmu(), "a PMU");
}

static inline void skip_unless_perf_event(void)
{
	skip_unless(has_perf_event(), "perf_event");
}

static inline void skip_unless_smp(void)
{
	skip_unless(get_nprocs() > 1, "two CPUs");
}

static inline bool has_exact_instructions(void)
{
	return has_icount() && has_pmu();
}

static inline void skip_unless_icount(void)
{
	skip_unless(has_icount(), "exact time");
}

static inline void set_sysctl(const char *path, long value)
{
	check_errno(write_number(path, value));
}

/* Sets the paranoid level of both subsystems, because the stricter one applies. */
static inline void set_paranoid(int level)
{
	set_sysctl(PARANOID, level);
	if (has_perf_event())
		set_sysctl(PERF_PARANOID, level);
}

/* Opens a cgroup that the fixture's teardown removes, with its descendants. */
static inline int open_test_cgroup(void)
{
	return cgroup_create(AT_FDCWD, TEST_CGROUP);
}

/* The number after @key in a file such as /proc/meminfo. */
static inline long read_field(const char *path, const char *key)
{
	const char *field = strstr(read_text(path), key);

	if (!field)
		errx(1, "%s has no %s", path, key);
	return atol(field + strlen(key));
}

/* Returns a descriptor for exec_self() that a new worker process keeps open. */
static inline int copy_worker_program(mode_t mode)
{
	return copy_own_program(mode, POOL_FD + 1);
}

/* Faults in the worker's code and stack, which are unmapped after a fork or an exec. */
static inline void prefault_worker(struct worker *worker)
{
	call_in_worker(worker, touch_pages, 1);
}

/* Returns the increase of the set's first event while @worker causes @pages page faults. */
static inline long count_worker_faults(int fd, struct worker *worker, long pages)
{
	__u64 before;

	prefault_worker(worker);
	before = read_value(fd);
	call_in_worker(worker, touch_pages, pages);
	return read_value(fd) - before;
}

static inline short poll_set(int fd, int milliseconds)
{
	struct pollfd request = { .fd = fd, .events = POLLIN };

	check_syscall(poll(&request, 1, milliseconds));
	return request.revents;
}

/* Returns the next record, which must exist and have the given @type. */
static inline union record read_next_record(struct perf_counter_ring *ring, __u32 type)
{
	union record record = {};

	if (!ring_read_record(ring, &record))
		errx(1, "expected a record of type %u, but the ring is empty", type);
	if (record.header.type != type)
		errx(1, "the record has type %u, expected %u", record.header.type, type);
	return record;
}

static inline bool ring_is_empty(struct perf_counter_ring *ring)
{
	union record record;

	return !ring_read_record(ring, &record);
}

static const char * const saved_sysctls[] = {
	PARANOID, PERF_PARANOID, USER_ACCESS, RT_RUNTIME, PID_MAX,
};

FIXTURE(counter)
{
	long sysctls[ARRAY_SIZE(saved_sysctls)];
	int cpus;
};

static inline void begin_test(struct __test_metadata *test)
{
	_metadata = test;
	/* A kernel without the subsystem fails here, before anything can skip. */
	get_syscall_number();
	skip_unless(!geteuid(), "root");
}

FIXTURE_SETUP(counter)
{
	begin_test(_metadata);
	for (int i = 0; i < ARRAY_SIZE(saved_sysctls); i++)
		if (!access(saved_sysctls[i], F_OK))
			self->sysctls[i] = read_number(saved_sysctls[i]);
	self->cpus = get_nprocs();
}

static int remove_cgroup(const char *path, const struct stat *stat, int type, struct FTW *walk)
{
	return type == FTW_DP && !wait_until(!rmdir(path));
}

/* The parent is still root, and runs however the test ended. */
FIXTURE_TEARDOWN_PARENT(counter)
{
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM);
	for (int i = 0; i < ARRAY_SIZE(saved_sysctls); i++)
		write_number(saved_sysctls[i], self->sysctls[i]);
	if (get_nprocs() < self->cpus)
		set_cpu_online(1, true);
	nftw(TEST_CGROUP, remove_cgroup, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
