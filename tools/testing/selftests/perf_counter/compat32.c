// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit caller that uses every structure of the ABI.  It has no C library,
 * so that a 64-bit toolchain can build it.  The argument is the number of the
 * system call, and the exit status is 0 or the line of the check that failed.
 */
#include <linux/perf_counter.h>

#define PAGE 4096

enum { NR_EXIT = 1, NR_FORK = 2, NR_READ = 3, NR_WAITPID = 7, NR_IOCTL = 54, NR_OLD_MMAP = 90 };

#define CHECK(condition) ((condition) ? 0 : invoke_syscall(NR_EXIT, __LINE__, 0, 0))

static long invoke_syscall(long number, long first, long second, long third)
{
	asm volatile("int $0x80" : "+a" (number) : "b" (first), "c" (second), "d" (third)
		     : "memory");
	return number;
}

static struct perf_counter_event events[] = {
	{ .type = PERF_COUNTER_TYPE_SOFTWARE, .config = PERF_COUNTER_SW_PAGE_FAULTS },
	{ .type = PERF_COUNTER_TYPE_SNAPSHOT, .config = 1ULL << 32 },
};

static struct perf_counter_attr attr = {
	.flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK | PERF_COUNTER_DISABLED,
	.nr_events = 2,
	.event_size = sizeof(events[0]),
	.ring_size = PAGE,
};

static struct perf_counter_value values[2];
static alignas(PAGE) char pages[10][PAGE];
static __u64 table[1 << 15];

static void check_tables(long fd)
{
	struct perf_counter_rows rows = { .rows = (unsigned long)table, .nr_rows = 4096 };
	struct perf_counter_task *task = (void *)table;
	struct perf_counter_cpu *cpu = (void *)table;

	CHECK(!invoke_syscall(NR_IOCTL, fd, PERF_COUNTER_IOC_READ_CPUS, (long)&rows));
	CHECK(rows.nr_rows && cpu->cpu == 0 && cpu->online == 1);
	rows.nr_rows = 1;
	CHECK(!invoke_syscall(NR_IOCTL, fd, PERF_COUNTER_IOC_READ_TASKS, (long)&rows));
	CHECK(task->header.type == PERF_COUNTER_RECORD_LIVE);
	CHECK(task->values[0].value == values[0].value);
}

static void check_status_and_attach(long fd)
{
	static struct perf_counter_status status;

	CHECK(!invoke_syscall(NR_IOCTL, fd, PERF_COUNTER_IOC_ATTACH, 0));
	CHECK(!invoke_syscall(NR_IOCTL, fd, PERF_COUNTER_IOC_READ_STATUS, (long)&status));
	CHECK(!status.flags && status.peak_live_tasks == 1);
}

static void check_ring(long fd)
{
	long arguments[] = { 0, 2 * PAGE, 3 /* read and write */, 1 /* shared */, fd, 0 };
	struct perf_counter_ring *ring = (void *)invoke_syscall(NR_OLD_MMAP, (long)arguments, 0, 0);
	struct perf_counter_task *record = (void *)ring + PAGE;
	long child;

	CHECK((long)ring % PAGE == 0 && ring->data_size == PAGE);
	child = invoke_syscall(NR_FORK, 0, 0, 0);
	if (!child)
		invoke_syscall(NR_EXIT, 5, 0, 0);
	CHECK(invoke_syscall(NR_WAITPID, child, 0, 0) == child);
	CHECK(record->header.type == PERF_COUNTER_RECORD_FORK && record->pid == child);
	record++;
	CHECK(record->header.type == PERF_COUNTER_RECORD_EXIT && record->status == 5 << 8);
	CHECK(ring->head == 2 * sizeof(*record) + sizeof(values));
}

void run_checks(int argc, const char *name, const char *digits)
{
	long number = 0, fd;

	while (*digits)
		number = 10 * number + *digits++ - '0';
	attr.events = (unsigned long)events;
	CHECK(invoke_syscall(number, (long)&attr, sizeof(attr), 0) < 0 && events[1].error);
	events[1].config = PERF_COUNTER_SNAPSHOT_LIVE_TASKS;
	fd = invoke_syscall(number, (long)&attr, sizeof(attr), 0);
	CHECK(fd >= 0);

	CHECK(!invoke_syscall(NR_IOCTL, fd, PERF_COUNTER_IOC_ENABLE, 0));
	for (int i = 0; i < 10; i++)
		__atomic_store_n(pages[i], 1, __ATOMIC_RELAXED);
	CHECK(!invoke_syscall(NR_IOCTL, fd, PERF_COUNTER_IOC_DISABLE, 0));
	CHECK(invoke_syscall(NR_READ, fd, (long)values, sizeof(values)) == sizeof(values));
	CHECK(values[0].value == 10 && values[0].time_running && values[1].value == 1);

	check_tables(fd);
	check_status_and_attach(fd);
	check_ring(fd);
	invoke_syscall(NR_EXIT, 0, 0, 0);
}

/* The stack holds argc and the arguments, just where a callee looks for its own. */
asm(".globl _start; _start: call run_checks");
