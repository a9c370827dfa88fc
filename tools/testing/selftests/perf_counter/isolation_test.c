// SPDX-License-Identifier: GPL-2.0
/* Isolation: a hardware counter's raw value includes other users' work, and must not leak. */
#include "pmu.h"

/* No CPU counts more cycles or instructions than this in a nanosecond. */
#define MAX_COUNTS_PER_NS 16

/* Leaves hardware events running on CPU 0, with large raw values. */
static struct worker *run_privileged_task(void)
{
	struct worker *privileged = spawn_on_cpu(0);

	skip_unless_pmu();
	set_paranoid(2);
	open_set(.id = privileged->tid,
		 EVENTS(get_workload_event(), CYCLES, HARDWARE(CYCLES), FAULTS));
	call_in_worker(privileged, consume_cpu_time,
		       has_icount() ? NSEC_PER_SEC : 300 * NSEC_PER_MSEC);
	call_in_worker(privileged, touch_pages, 500);
	return privileged;
}

static void expect_only_own_work(const struct perf_counter_value *values)
{
	EXPECT_BETWEEN(0, values[0].value, MAX_COUNTS_PER_NS * values[0].time_running);
	EXPECT_BETWEEN(0, values[1].value, 499);
}

TEST_F(counter, syscall_interface_exposes_only_own_counts)
{
	struct perf_counter_ring *ring;
	struct worker *own;
	char *rows = map_pages(16);
	int fd;

	run_privileged_task();
	pin_to_cpu(0);
	switch_user(NOBODY);
	own = spawn_child();
	fd = open_set(.id = own->tid, .flags = PERF_COUNTER_PER_TASK, .ring_size = getpagesize(),
		      EVENTS(CYCLES, FAULTS));
	ring = ring_map(fd, getpagesize());
	EXPECT_EQ(0, read_value(fd));

	prefault_worker(own);
	expect_only_own_work(read_set(fd).values);
	ASSERT_LE(1, read_rows(fd, PERF_COUNTER_IOC_READ_CPUS, rows, get_nprocs_conf()));
	expect_only_own_work(((struct perf_counter_cpu *)rows)->values);
	ASSERT_EQ(1, read_rows(fd, PERF_COUNTER_IOC_READ_TASKS, rows, 1));
	expect_only_own_work(((struct perf_counter_task *)rows)->values);
	stop_worker(own, 0);
	*(union record *)rows = read_next_record(ring, PERF_COUNTER_RECORD_EXIT);
	expect_only_own_work(((struct perf_counter_task *)rows)->values);
}

#ifdef __aarch64__

#define read_register(name) ({ \
	__u64 value; \
	asm volatile("mrs %0, " name : "=r" (value)); \
	value; \
})

TEST_F_SIGNAL(counter, pmu_register_read_traps, SIGILL)
{
	open_set(EVENTS(has_pmu() ? CYCLES : FAULTS));
	read_register("pmccntr_el0");
}

/* A perf_event with user access enabled lets its task read every counter register. */
static long enable_user_access(long unused)
{
	struct perf_counter_event event = make_raw_event(100);

	event.config1 = 1 << 1;
	return check_errno(perf_open(event, (struct perf_event_attr){}, 0, -1, -1));
}

/* perf_event starts a counter from minus its period, which leaves the low 31 bits to count. */
static long read_counters(long unused)
{
	const __u64 values[] = {
		read_register("pmccntr_el0"),
		read_register("pmevcntr0_el0"), read_register("pmevcntr1_el0"),
		read_register("pmevcntr2_el0"), read_register("pmevcntr3_el0"),
		read_register("pmevcntr4_el0"), read_register("pmevcntr5_el0"),
	};
	__u64 own = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) * (has_icount() ? 1 : MAX_COUNTS_PER_NS);

	for (int i = 0; i < ARRAY_SIZE(values); i++)
		EXPECT_BETWEEN(0, values[i] & INT_MAX, own);
	return 0;
}

static long enable_access_and_read(long unused)
{
	return read_counters(enable_user_access(0));
}

static struct worker *spawn_reader(void)
{
	struct worker *reader = spawn_on_cpu(0);

	skip_unless(!write_number(USER_ACCESS, 1), "perf_event");
	call_in_worker(reader, switch_user, NOBODY);
	return reader;
}

TEST_F(counter, user_access_enabled_while_running)
{
	struct worker *reader = spawn_reader();

	run_privileged_task();
	call_in_worker(reader, enable_access_and_read, 0);
}

TEST_F(counter, user_access_enabled_by_context_switch)
{
	struct worker *reader = spawn_reader();

	set_paranoid(2);
	call_in_worker(reader, enable_user_access, 0);
	run_privileged_task();
	call_in_worker(reader, read_counters, 0);
}

/* The reader shares hardware events with the privileged task, and its count must be correct. */
TEST_F(counter, user_access_by_counted_task)
{
	const long length = scale_instructions(50000000);
	struct worker *reader = spawn_reader(), *privileged = run_privileged_task();
	int fd = open_set(.id = reader->tid, EVENTS(get_workload_event(), CYCLES));

	call_in_worker(reader, enable_access_and_read, 0);
	for (int round = 0; round < 2; round++) {
		call_in_worker(privileged, execute_instructions, 4 * length);
		call_in_worker(reader, read_counters, 0);
		call_in_worker(reader, execute_instructions, length);
	}
	EXPECT_INSTRUCTIONS(2 * length, read_value(fd), 1000);
}

/* The two tasks share a context, so a switch between them takes the fast path. */
TEST_F(counter, user_access_within_one_context)
{
	struct worker *privileged, *reader;

	skip_unless(!write_number(USER_ACCESS, 1), "perf_event");
	skip_unless_pmu();
	set_paranoid(2);
	pin_to_cpu(0);
	open_set(.flags = PERF_COUNTER_INHERIT, EVENTS(get_workload_event(), CYCLES));
	privileged = spawn_child();
	reader = spawn_reader();
	call_in_worker(reader, enable_user_access, 0);
	call_in_worker(privileged, consume_cpu_time,
		       has_icount() ? NSEC_PER_SEC : 300 * NSEC_PER_MSEC);
	call_in_worker(reader, read_counters, 0);
}

#endif

TEST_HARNESS_MAIN
