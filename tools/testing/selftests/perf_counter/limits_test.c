// SPDX-License-Identifier: GPL-2.0
/* Resource limits, quotas and memory accounting, and their release on close. */
#include <sys/resource.h>

#include "pmu.h"

#define MEGABYTE (1 << 20)

static void set_limit(int resource, rlim_t limit)
{
	check_syscall(setrlimit(resource, &(struct rlimit){ limit, limit }));
}

/* Each test uses its own uid, because the kernel may uncharge after the test has ended. */
static void switch_to_limited_user(int id)
{
	set_paranoid(1);
	set_limit(RLIMIT_NOFILE, 4096);
	switch_user(id);
}

/* Opens sets on a task until an open fails, and returns the number opened. */
static long open_sets_until_error(pid_t tid, int expected_error, int *last)
{
	long sets = 0;
	int fd;

	while ((fd = try_open(.id = tid, EVENTS(FAULTS))) >= 0) {
		*last = fd;
		sets++;
	}
	EXPECT_EQ(-expected_error, fd);
	return sets;
}

static long open_own_sets_until_error(long unused)
{
	return open_sets_until_error(0, ENOSPC, &(int){ 0 });
}

TEST_F(counter, sets_per_task_limit)
{
	struct worker *user = spawn_child(), *thread;
	int last = -1;

	set_paranoid(2);
	call_in_worker(user, switch_user, 60001);
	thread = spawn_worker(user, create_thread);
	EXPECT_EQ(56, call_in_worker(thread, open_own_sets_until_error, 0));
	EXPECT_EQ(8, open_sets_until_error(thread->tid, ENOSPC, &last));
	EXPECT_EQ(10, count_worker_faults(last, thread, 10));

	/* One thread at its limit fails an open on its process, and no thread keeps the set. */
	EXPECT_EQ(-ENOSPC, try_open(.target = PERF_COUNTER_TARGET_PROCESS, .id = user->pid,
				    EVENTS(FAULTS)));
	close(last);
	EXPECT_EQ(1, open_sets_until_error(thread->tid, ENOSPC, &last));
	EXPECT_EQ(64, open_sets_until_error(user->tid, ENOSPC, &last));
}

/* Opens 32 sets on each of 32 new tasks. */
static int open_1024_sets(void)
{
	struct worker *tasks[32] = { spawn_on_cpu(0) };
	int fd = -1;

	pin_to_cpu(0);
	for (int i = 1; i < 32; i++)
		tasks[i] = spawn_worker(tasks[0], create_thread);
	for (int i = 0; i < 1024; i++)
		fd = open_set(.id = tasks[i % 32]->tid, EVENTS(FAULTS));
	return fd;
}

TEST_F(counter, sets_per_user_quota)
{
	struct worker *other = spawn_child();
	int last;

	call_in_worker(other, switch_user, 60003);
	switch_to_limited_user(60002);
	last = open_1024_sets();
	EXPECT_EQ(-EDQUOT, try_open(EVENTS(FAULTS)));
	EXPECT_EQ(56, call_in_worker(other, open_own_sets_until_error, 0));
	close(last);
	EXPECT_EQ(1, open_sets_until_error(0, EDQUOT, &last));
}

TEST_F(counter, root_has_no_limit_on_sets)
{
	set_limit(RLIMIT_NOFILE, 4096);
	open_1024_sets();
	EXPECT_LE(0, try_open(EVENTS(FAULTS)));
}

/* Returns a descriptor or -errno.  Raw events have as few as 10 bits, so the filters vary too. */
static long open_64_hw_events(long batch)
{
	struct perf_counter_event events[64];

	for (int i = 0; i < 64; i++) {
		events[i] = make_raw_event((64 * batch + i) / 3);
		events[i].flags = (64 * batch + i) % 3;
	}
	return try_open(.flags = PERF_COUNTER_DISABLED, EVENT_ARRAY(events, 64));
}

TEST_F(counter, hw_events_per_user_quota)
{
	int fd = -1;

	skip_unless_pmu();
	/* Wait for the delayed release of hardware events that an earlier program opened. */
	sleep(2);
	switch_to_limited_user(60004);
	for (int batch = 0; batch < 4; batch++) {
		fd = open_64_hw_events(batch);
		ASSERT_LE(0, fd);
	}
	EXPECT_EQ(-EDQUOT, try_open(EVENTS(make_raw_event(700))));
	/* An existing hardware event is not charged again, and a closed one is uncharged. */
	EXPECT_LE(0, open_64_hw_events(0));
	close(fd);
	EXPECT_LE(0, open_64_hw_events(4));
}

TEST_F(counter, hw_events_are_reserved_for_root)
{
	struct worker *user = nullptr;
	int batch;

	skip_unless_pmu();
	/* perf_event interrupts a CPU for each counter that it frees. */
	skip_unless(scale_count(2) == 2 || !has_perf_event(), "full scale");
	set_paranoid(1);
	for (batch = 0; batch <= 1536 / 64; batch++) {
		if (batch % 4 == 0) {
			user = spawn_child();
			call_in_worker(user, switch_user, 60010 + batch);
		}
		if (batch < 1536 / 64)
			ASSERT_LE(0, call_in_worker(user, open_64_hw_events, batch));
	}
	EXPECT_EQ(-EDQUOT, call_in_worker(user, open_64_hw_events, batch));
	for (; batch <= 2048 / 64; batch++)
		EXPECT_LE(0, open_64_hw_events(batch));
	EXPECT_EQ(-EDQUOT, open_64_hw_events(batch));
	/* Generic events are few, so they are exempt from the quota. */
	switch_user(60009);
	EXPECT_LE(0, try_open(EVENTS(CYCLES)));
}

static int try_open_ring(__u32 size)
{
	return try_open(.ring_size = size, EVENTS(FAULTS));
}

TEST_F(counter, rings_are_locked_memory)
{
	struct perf_counter_ring *ring;
	int fd;

	set_limit(RLIMIT_MEMLOCK, MEGABYTE);
	EXPECT_LE(0, try_open_ring(2 * MEGABYTE));
	switch_to_limited_user(60005);
	EXPECT_EQ(-EAGAIN, try_open_ring(2 * MEGABYTE));

	/* With their header pages, two of these exceed RLIMIT_MEMLOCK. */
	fd = try_open_ring(MEGABYTE / 2);
	ASSERT_LE(0, fd);
	EXPECT_EQ(-EAGAIN, try_open_ring(MEGABYTE / 2));
	ring = ring_map(fd, MEGABYTE / 2);
	close(fd);
	EXPECT_EQ(-EAGAIN, try_open_ring(MEGABYTE / 2));
	ring_unmap(ring);
	EXPECT_LE(0, try_open_ring(MEGABYTE / 2));
}

static long get_cgroup_kernel_bytes(void)
{
	return read_field(TEST_CGROUP "/memory.stat", "\nkernel ");
}

static void enter_memory_cgroup(void)
{
	enable_controller("memory");
	check_errno(cgroup_move(open_test_cgroup(), 0));
}

TEST_F(counter, memory_is_charged_to_the_cgroup)
{
	struct perf_counter_event events[64];
	long before;
	int fd;

	enter_memory_cgroup();
	before = get_cgroup_kernel_bytes();
	fd = open_set(.ring_size = 8 * MEGABYTE, EVENTS(FAULTS));
	EXPECT_TRUE(wait_until(get_cgroup_kernel_bytes() > before + 7 * MEGABYTE));
	close(fd);
	EXPECT_TRUE(wait_until(get_cgroup_kernel_bytes() < before + MEGABYTE));

	for (int i = 0; i < 64; i++)
		events[i] = FAULTS;
	before = get_cgroup_kernel_bytes();
	for (int i = 0; i < 64; i++)
		open_set(.flags = PERF_COUNTER_DISABLED, EVENT_ARRAY(events, 64));
	EXPECT_TRUE(wait_until(get_cgroup_kernel_bytes() > before + 64 * 64 * 8));
}

TEST_F(counter, ring_allocation_failure)
{
	enter_memory_cgroup();
	/* Make the charge fail without invoking the OOM killer. */
	set_sysctl("/proc/self/oom_score_adj", -1000);
	set_sysctl(TEST_CGROUP "/memory.max", 4 * MEGABYTE);
	EXPECT_EQ(-ENOMEM, try_open_ring(16 * MEGABYTE));
	EXPECT_TRUE(wait_until(get_cgroup_kernel_bytes() < MEGABYTE));
	EXPECT_LE(0, try_open_ring(getpagesize()));
}

/* This includes memory that is not charged to any cgroup. */
static long get_slab_and_percpu_kib(void)
{
	return read_field("/proc/meminfo", "SUnreclaim:") + read_field("/proc/meminfo", "Percpu:");
}

TEST_F(counter, repeated_opens_do_not_leak)
{
	/* The count is scaled twice, because a slow debug kernel detects even a single leak. */
	const long opens = scale_count(1000) * scale_count(1000);
	struct worker *worker = spawn_on_cpu(0);
	int kept_fd = open_set(.id = worker->tid, EVENTS(FAULTS));
	struct perf_counter_event event = has_pmu() ? CYCLES : FAULTS;
	long charged, total = get_slab_and_percpu_kib();

	pin_to_cpu(0);
	enter_memory_cgroup();
	charged = get_cgroup_kernel_bytes();
	for (long i = 0; i < opens; i++)
		close(open_set(.id = worker->tid, .flags = i % 16 ? 0 : PERF_COUNTER_PER_TASK,
			       EVENTS(event)));

	/* The task has not run since, so freeing must not depend on its running. */
	EXPECT_TRUE(wait_until(get_cgroup_kernel_bytes() < charged + MEGABYTE / 8));
	/* Debug kernels, which need scaling, keep freed memory in quarantine. */
	if (opens == 1000000)
		EXPECT_TRUE(wait_until(get_slab_and_percpu_kib() < total + 4096));
	EXPECT_EQ(10, count_worker_faults(kept_fd, worker, 10));
}

TEST_F(counter, closing_a_set_of_ten_thousand_tasks)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS] = { SNAPSHOT(LIVE_TASKS) };
	const int capacity = has_pmu() ? probe_pmu_capacity() : 0;
	struct worker *root = spawn_on_cpu(0), *busy;
	const long thread_count = scale_count(10000);
	__u64 start_time;
	int fd;

	set_sysctl(PID_MAX, MAX(read_number(PID_MAX), 32768));
	fill_raw_events(events + 1, capacity, 0);
	fd = open_set(.id = root->tid, .flags = PERF_COUNTER_INHERIT,
		      EVENT_ARRAY(events, capacity + 1));
	call_in_worker(root, create_idle_threads, thread_count);
	busy = spawn_worker(root, create_thread);
	start_call(busy, execute_instructions, LONG_MAX);
	EXPECT_EQ(thread_count + 2, read_value(fd));

	start_time = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	close(fd);
	/* The limit is too few instructions for close() to iterate over the tasks. */
	if (has_icount())
		EXPECT_BETWEEN(0, read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_time, 50000);

	/* A member is still running, and its counters are free for another set. */
	if (capacity) {
		fill_raw_events(events, capacity, capacity);
		fd = open_set(.id = busy->tid, EVENT_ARRAY(events, capacity));
		EXPECT_TRUE(wait_until(read_set(fd).values[0].time_enabled > 20 * NSEC_PER_MSEC));
		expect_not_multiplexed(fd, capacity);
	}
	kill_child(root);
}

TEST_HARNESS_MAIN
