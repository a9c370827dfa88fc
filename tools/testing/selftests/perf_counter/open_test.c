// SPDX-License-Identifier: GPL-2.0
/* Argument validation in the system call and its file operations: the errno of each case. */
#include <sys/resource.h>

#include "test.h"

#define CLOCK		SOFTWARE(TASK_CLOCK)
#define ALL_CPUS	.target = PERF_COUNTER_TARGET_CPUS

static long open_with_size(const void *attr, size_t size, __u32 flags)
{
	return get_result_or_errno(syscall(get_syscall_number(), attr, size, flags));
}

TEST_F(counter, descriptor_properties)
{
	int fd = open_set(EVENTS(CLOCK));
	char path[64], name[64] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	check_syscall(readlink(path, name, sizeof(name) - 1));
	EXPECT_STREQ("anon_inode:[perf_counter]", name);
	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	EXPECT_EQ(-1, write(fd, name, sizeof(name)));
}

TEST_F(counter, attribute_size)
{
	struct perf_counter_attr *attr = (void *)map_pages(2);

	*attr = (struct perf_counter_attr){ EVENTS(CLOCK) };
	EXPECT_EQ(-EINVAL, open_with_size(attr, sizeof(*attr), 1));
	EXPECT_EQ(-EINVAL, open_with_size(attr, 0, 0));
	EXPECT_EQ(-EINVAL, open_with_size(attr, sizeof(*attr) - 1, 0));
	EXPECT_LE(0, open_with_size(attr, getpagesize(), 0));
	EXPECT_EQ(-E2BIG, open_with_size(attr, getpagesize() + 1, 0));
	attr[1].target = 1;
	EXPECT_EQ(-E2BIG, open_with_size(attr, 2 * sizeof(*attr), 0));
}

TEST_F(counter, event_size)
{
	struct perf_counter_event *events = (void *)map_pages(4);
	struct perf_counter_attr attr = { EVENT_ARRAY(events, 2) };
	int fd;

	events[0] = CLOCK;
	events[2] = SNAPSHOT(LIVE_TASKS);
	attr.event_size = 2 * sizeof(*events);
	fd = counter_open(&attr);
	ASSERT_LE(0, fd);
	EXPECT_EQ(1, read_set(fd).values[1].value);

	events[3].type = 1;
	EXPECT_EQ(-E2BIG, counter_open(&attr));
	attr.event_size = getpagesize() + 8;
	EXPECT_EQ(-E2BIG, counter_open(&attr));
	attr.event_size = sizeof(*events) - 1;
	EXPECT_EQ(-EINVAL, counter_open(&attr));
}

TEST_F(counter, number_of_events)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS + 1];
	struct worker *worker = spawn_child();
	struct counts counts;
	int fd;

	for (int i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = FAULTS;
	EXPECT_EQ(-EINVAL, try_open(EVENT_ARRAY(events, 0)));
	EXPECT_EQ(-E2BIG, try_open(EVENT_ARRAY(events, ARRAY_SIZE(events))));
	EXPECT_EQ(-E2BIG, try_open(EVENT_ARRAY(events, -1)));

	prefault_worker(worker);
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, PERF_COUNTER_MAX_EVENTS));
	call_in_worker(worker, touch_pages, 10);
	counts = read_set(fd);
	for (int i = 0; i < PERF_COUNTER_MAX_EVENTS; i++)
		EXPECT_EQ(10, counts.values[i].value);
}

TEST_F(counter, bad_pointers)
{
	EXPECT_EQ(-EFAULT, counter_open(nullptr));
	EXPECT_EQ(-EFAULT, try_open(EVENT_ARRAY(8, 1)));
	EXPECT_EQ(-EFAULT, try_open(ALL_CPUS, .cpus = 8, .cpus_size = 8, EVENTS(CLOCK)));
}

TEST_F(counter, invalid_attributes)
{
	const __u64 first_cpu = 1, no_cpu = 0;
	const __u32 page = getpagesize();
	const int cgroup = open_test_cgroup();
	struct perf_counter_attr invalid[] = {
		{ .target = PERF_COUNTER_TARGET_CPUS + 1 },
		{ .flags = PERF_COUNTER_COMMAND_LINE << 1 },
		{ .flags = PERF_COUNTER_TASK_USAGE, .ring_size = page },
		{ .flags = PERF_COUNTER_COMMAND_LINE | PERF_COUNTER_PER_TASK },
		{ .flags = 1U << 31 },
		{ .id = -1 },
		{ .target = PERF_COUNTER_TARGET_PROCESS, .id = -1 },
		{ .cpus = (uintptr_t)&first_cpu, .cpus_size = 8 },
		{ .ring_size = page / 2 },
		{ .ring_size = 3 * page },
		{ .ring_size = 1U << 31 },
		{ .ring_size = page, .ring_wakeup = page / 2 + 1 },
		{ .ring_wakeup = 1 },
		{ ALL_CPUS, .id = 1 },
		{ ALL_CPUS, .flags = PERF_COUNTER_INHERIT },
		{ ALL_CPUS, .flags = PERF_COUNTER_ENABLE_ON_EXEC },
		{ ALL_CPUS, .flags = PERF_COUNTER_PER_TASK },
		{ ALL_CPUS, .flags = PERF_COUNTER_PER_TASK | PERF_COUNTER_TASK_USAGE },
		{ ALL_CPUS, .flags = PERF_COUNTER_COMMAND_LINE, .ring_size = page },
		{ ALL_CPUS, .ring_size = page },
		{ ALL_CPUS, .cpus = (uintptr_t)&first_cpu },
		{ ALL_CPUS, .cpus_size = 8 },
		{ ALL_CPUS, .cpus = (uintptr_t)&no_cpu, .cpus_size = 8 },
		{ .target = PERF_COUNTER_TARGET_CGROUP, .id = -1 },
		{ .target = PERF_COUNTER_TARGET_CGROUP, .id = cgroup, .ring_size = page },
		{ .target = PERF_COUNTER_TARGET_CGROUP, .id = cgroup,
		  .flags = PERF_COUNTER_INHERIT },
	};
	struct perf_counter_event event = CLOCK;

	for (int i = 0; i < ARRAY_SIZE(invalid); i++) {
		invalid[i].events = (uintptr_t)&event;
		invalid[i].event_size = sizeof(event);
		invalid[i].nr_events = 1;
		EXPECT_EQ(-EINVAL, counter_open(&invalid[i]))
			TH_LOG("row %d", i);
	}
}

TEST_F(counter, bad_events)
{
	const struct {
		int error;
		struct perf_counter_event event;
	} bad[] = {
		{ EINVAL, { .type = 2 } },
		{ EINVAL, { .type = PERF_COUNTER_TYPE_SNAPSHOT + 1 } },
		{ EINVAL, SOFTWARE(TASK_CLOCK, .flags = PERF_COUNTER_EVENT_GROUPED << 1) },
		{ EINVAL, SOFTWARE(PAGE_FAULTS, .flags = USER_ONLY | KERNEL_ONLY) },
		{ EINVAL, HARDWARE(CYCLES, .flags = USER_ONLY | KERNEL_ONLY) },
		{ EINVAL, SOFTWARE(TASK_CLOCK, .config1 = 1) },
		{ EINVAL, SOFTWARE(TASK_CLOCK, .config2 = 1) },
		{ EINVAL, SOFTWARE(TASK_CLOCK, .pmu = 1) },
		{ EINVAL, SNAPSHOT(RSS, .pmu = 1) },
		{ EINVAL, HARDWARE(CYCLES, .config1 = 1) },
		{ EINVAL, EVENT(CACHE, 0, .config2 = 1) },
		{ ENOENT, EVENT(SOFTWARE, PERF_COUNTER_SW_MAJOR_FAULTS + 1) },
		{ ENOENT, EVENT(SOFTWARE, 1ULL << 32) },
		{ ENOENT, EVENT(SNAPSHOT, PERF_COUNTER_SNAPSHOT_RSS + 1) },
		{ ENOENT, EVENT(HARDWARE, PERF_COUNTER_HW_REF_CYCLES + 1) },
		{ ENOENT, EVENT(HARDWARE, 1ULL << 32) },
		{ ENOENT, EVENT(CACHE, 7) },
		{ ENOENT, EVENT(CACHE, 3 << 8) },
		{ ENOENT, EVENT(CACHE, 2 << 16) },
		{ ENOENT, EVENT(CACHE, 1 << 24) },
		{ ENOENT, EVENT(RAW, 1, .pmu = PERF_TYPE_SOFTWARE) },
		{ ENOENT, EVENT(RAW, 1, .pmu = PERF_TYPE_TRACEPOINT) },
		{ ENOENT, EVENT(RAW, 1, .pmu = PERF_TYPE_BREAKPOINT) },
		{ ENOENT, HARDWARE(CYCLES, .pmu = 123456) },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		struct perf_counter_event events[] = { CLOCK, bad[i].event, CLOCK };

		events[0].error = 99;
		EXPECT_EQ(-bad[i].error, try_open(EVENT_ARRAY(events, 3)))
			TH_LOG("row %d", i);
		EXPECT_EQ(0, events[0].error);
		EXPECT_EQ(bad[i].error, events[1].error);
		EXPECT_EQ(0, events[2].error);
	}
	EXPECT_EQ(-EINVAL,
		  try_open(EVENTS(SOFTWARE(TASK_CLOCK, .flags = PERF_COUNTER_EVENT_GROUPED))));
	EXPECT_EQ(-EOPNOTSUPP, try_open(ALL_CPUS, EVENTS(SNAPSHOT(LIVE_TASKS))));
	EXPECT_LE(0, try_open(EVENTS(SOFTWARE(TASK_CLOCK, .error = 99))));
}

TEST_F(counter, every_invalid_event_gets_an_error)
{
	struct perf_counter_event events[] = {
		SNAPSHOT(RSS), CLOCK, { .type = 2 }, SOFTWARE(TASK_CLOCK, .config1 = 1),
	};
	struct perf_counter_event missing[] = {
		HARDWARE(CYCLES, .pmu = 123456), CLOCK, EVENT(RAW, 1, .pmu = 123456),
	};

	EXPECT_EQ(-EINVAL, try_open(EVENT_ARRAY(events, 4)));
	EXPECT_EQ(0, events[0].error);
	EXPECT_EQ(EINVAL, events[2].error);
	EXPECT_EQ(EINVAL, events[3].error);

	EXPECT_EQ(-ENOENT, try_open(EVENT_ARRAY(missing, 3)));
	EXPECT_EQ(ENOENT, missing[0].error);
	EXPECT_EQ(0, missing[1].error);
	EXPECT_EQ(ENOENT, missing[2].error);
}

TEST_F(counter, cpu_bitmap)
{
	char *bitmap = map_pages(2);
	struct perf_counter_attr attr = { ALL_CPUS, .cpus = (uintptr_t)bitmap, EVENTS(CLOCK) };
	int first_invalid_cpu = get_nprocs_conf();

	bitmap[0] = 1;
	attr.cpus_size = 1;
	EXPECT_LE(0, counter_open(&attr));
	attr.cpus_size = getpagesize() + 1;
	EXPECT_EQ(-E2BIG, counter_open(&attr));
	attr.cpus_size = getpagesize();
	EXPECT_LE(0, counter_open(&attr));

	setbit(bitmap, 8 * getpagesize() - 1);
	EXPECT_EQ(-ENODEV, counter_open(&attr));
	clrbit(bitmap, 8 * getpagesize() - 1);
	setbit(bitmap, first_invalid_cpu);
	EXPECT_EQ(-ENODEV, counter_open(&attr));
}

TEST_F(counter, bad_tasks)
{
	struct worker *process = spawn_child(), *thread = spawn_worker(process, create_thread);
	struct worker *zombie = spawn_child();
	const pid_t kthreadd = 2;

	stop_worker(zombie, 0);
	for (int target = 0; target <= PERF_COUNTER_TARGET_PROCESS; target++) {
		EXPECT_EQ(-ESRCH, try_open(.target = target, .id = INT_MAX, EVENTS(CLOCK)));
		EXPECT_EQ(-ESRCH, try_open(.target = target, .id = zombie->pid, EVENTS(CLOCK)));
		EXPECT_EQ(-EPERM, try_open(.target = target, .id = kthreadd, EVENTS(CLOCK)));
	}
	EXPECT_EQ(-ESRCH, try_open(.target = PERF_COUNTER_TARGET_PROCESS, .id = thread->tid,
				   EVENTS(CLOCK)));
}

TEST_F(counter, bad_cgroups)
{
	const int bad[] = {
		999,
		check_syscall(open("/", O_RDONLY)),
		check_syscall(openat(open_test_cgroup(), "cgroup.procs", 0)),
		cgroup_create(open_test_cgroup(), "removed"),
	};

	check_syscall(rmdir(TEST_CGROUP "/removed"));
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EBADF, try_open(.target = PERF_COUNTER_TARGET_CGROUP, .id = bad[i],
					   EVENTS(CLOCK)));
}

/* There are more failures than the per-task limit of sets, so a leaked attachment is detected. */
TEST_F(counter, out_of_descriptors)
{
	struct rlimit limit, none;

	check_syscall(getrlimit(RLIMIT_NOFILE, &limit));
	none = (struct rlimit){ 0, limit.rlim_max };
	check_syscall(setrlimit(RLIMIT_NOFILE, &none));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(-EMFILE, try_open(EVENTS(CLOCK)));
	check_syscall(setrlimit(RLIMIT_NOFILE, &limit));
	EXPECT_LE(0, try_open(EVENTS(CLOCK)));
}

TEST_F(counter, read_errors)
{
	const long size = 2 * sizeof(struct perf_counter_value);
	int fd = open_set(EVENTS(CLOCK, FAULTS));
	char *buffer = map_pages(1);

	EXPECT_EQ(-ENOSPC, get_result_or_errno(read(fd, buffer, size - 1)));
	EXPECT_EQ(size, read(fd, buffer, size));
	buffer[size] = 'x';
	EXPECT_EQ(size, read(fd, buffer, getpagesize()));
	EXPECT_EQ('x', buffer[size]);
	EXPECT_EQ(-ESPIPE, get_result_or_errno(pread(fd, buffer, size, 0)));
	check_syscall(mprotect(buffer, 1, PROT_READ));
	EXPECT_EQ(-EFAULT, get_result_or_errno(read(fd, buffer, size)));
}

TEST_F(counter, ioctl_errors)
{
	const unsigned long tables[] = { PERF_COUNTER_IOC_READ_CPUS, PERF_COUNTER_IOC_READ_TASKS };
	int fd = open_set(.flags = PERF_COUNTER_PER_TASK, EVENTS(CLOCK));

	EXPECT_EQ(-ENOTTY, get_result_or_errno(ioctl(fd, _IO('$', 0x8f), 0)));
	EXPECT_EQ(-ENOTTY, get_result_or_errno(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)));
	EXPECT_EQ(-EINVAL, get_result_or_errno(ioctl(fd, PERF_COUNTER_IOC_ENABLE, 1)));
	EXPECT_EQ(-EINVAL, get_result_or_errno(ioctl(fd, PERF_COUNTER_IOC_DISABLE, 1)));
	EXPECT_EQ(-EINVAL, get_result_or_errno(ioctl(fd, PERF_COUNTER_IOC_RESET, 1)));
	EXPECT_EQ(-EINVAL, read_rows(open_set(EVENTS(CLOCK)), tables[1], map_pages(1), 1));

	for (int i = 0; i < ARRAY_SIZE(tables); i++) {
		struct perf_counter_rows rows = { .reserved = 1 };

		EXPECT_EQ(-EFAULT, get_result_or_errno(ioctl(fd, tables[i], nullptr)));
		EXPECT_EQ(-EINVAL, get_result_or_errno(ioctl(fd, tables[i], &rows)));
		rows.reserved = 0;
		EXPECT_EQ(-ENOSPC, get_result_or_errno(ioctl(fd, tables[i], &rows)));
		EXPECT_EQ(i ? 1 : get_nprocs_conf(), rows.nr_rows);
		EXPECT_EQ(-EFAULT, read_rows(fd, tables[i], nullptr, rows.nr_rows));
	}
}

static long try_map(int fd, long pages, int flags, long first_page)
{
	return get_result_or_errno((long)mmap(nullptr, pages * getpagesize(),
					      PROT_READ | PROT_WRITE, flags, fd,
					      first_page * getpagesize()));
}

TEST_F(counter, mmap_errors)
{
	int fd = open_set(.ring_size = 2 * getpagesize(), EVENTS(CLOCK));

	EXPECT_EQ(-ENODEV, try_map(open_set(EVENTS(CLOCK)), 1, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(fd, 2, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(fd, 4, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(fd, 3, MAP_SHARED, 1));
	EXPECT_EQ(-EINVAL, try_map(fd, 3, MAP_PRIVATE, 0));
	EXPECT_LT(0, try_map(fd, 3, MAP_SHARED, 0));
}

TEST_HARNESS_MAIN
