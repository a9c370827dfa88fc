// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_counter.h>
#include <linux/perf_event.h>
#include <perfcounter.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/unit/mock_kernel.h"
#include "tests/unit/unit.h"

constexpr u32 ATOM_TYPE = 8;
constexpr int FIRST_ATOM_CPU = 128;

struct mock_kernel mock_kernel;

/* The attributes of each open descriptor, to validate groups. */
static struct perf_event_attr attr_of_fd[4096];

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* Returns the type of the core PMU that counts @attr, or 0. */
static u32 get_core_pmu_type(const struct perf_event_attr *attr)
{
	if (is_generic(attr))
		return attr->config >> PERF_PMU_TYPE_SHIFT ?: PERF_TYPE_RAW;
	return attr->type == PERF_TYPE_RAW || attr->type == ATOM_TYPE ? attr->type : 0;
}

/* Returns the negative errno with which Linux rejects @attr in the group of @leader, or 0. */
static int validate_event(const struct perf_event_attr *attr, int cpu,
			  const struct perf_event_attr *leader)
{
	u32 pmu = get_core_pmu_type(attr), leader_pmu = leader ? get_core_pmu_type(leader) : 0;

	if (attr->inherit_thread && mock_kernel.rejects_inherit_thread)
		return -EINVAL;
	if (is_generic(attr) && mock_kernel.rejects_extended_type &&
	    attr->config >> PERF_PMU_TYPE_SHIFT)
		return -ENOENT;
	/* Only cpu_atom has L1-icache-loads, and no PMU has L1-icache-stores. */
	if (attr->type == PERF_TYPE_HW_CACHE &&
	    ((u32)attr->config == 0x101 || ((u32)attr->config == 1 && pmu != ATOM_TYPE)))
		return -ENOENT;
	if (pmu && leader_pmu && pmu != leader_pmu)
		return -EINVAL;
	/* A top-down metric event needs slots as its leader. */
	if (attr->type == PERF_TYPE_RAW && (attr->config & ~0x700) == 0x8000 &&
	    (!leader || leader->config != 0x400))
		return -EINVAL;
	if (pmu && cpu >= 0 && (pmu == ATOM_TYPE) != (cpu >= FIRST_ATOM_CPU))
		return -ENOENT;
	/* The exec monitor's events need a ring buffer, which the mock does not have. */
	return attr->sample_id_all ? -ENOENT : 0;
}

/* Returns a descriptor from which the @size bytes at @data can be read. */
static int create_event_file(const void *data, size_t size)
{
	int fd = memfd_create("event", MFD_CLOEXEC);

	if (fd >= 0)
		mock_kernel.nr_opens += pwrite(fd, data, size, 0) > 0;
	return fd;
}

static int open_event(const struct perf_event_attr *attr, int cpu)
{
	/* Three reads of a dummy leader and two members. The second lacks an exiting child. */
	static const u64 dummy_group[][6] = {
		{ 3, 10, 10, 0, 50, 7 }, { 3, 20, 20, 0, 40, 8 }, { 3, 30, 30, 0, 70, 9 },
	};
	static const u64 group[] = { 4, 100, 100, 600, 600, 600, 600 };
	static const u64 dissolved_group[] = { 1, 100, 100, 500 };
	u32 pmu = get_core_pmu_type(attr);
	struct perfcounter_count count = { pmu == ATOM_TYPE ? 200 : 600, 100, 100 };

	if (!pmu && attr->config == PERF_COUNT_SW_DUMMY)
		return create_event_file(dummy_group, sizeof(dummy_group));
	if (attr->read_format & PERF_FORMAT_GROUP && mock_kernel.dissolves_groups)
		return create_event_file(dissolved_group, sizeof(dissolved_group));
	if (attr->read_format & PERF_FORMAT_GROUP)
		return create_event_file(group, sizeof(group));
	if (pmu && cpu < 0)
		count.time_running = pmu == ATOM_TYPE ? 40 : 60;
	return create_event_file(&count, sizeof(count));
}

long syscall(long number, ...)
{
	const struct perf_event_attr *attr, *leader = nullptr;
	int cpu, leader_fd, fd;
	va_list args;

	va_start(args, number);
	attr = va_arg(args, const struct perf_event_attr *);
	va_arg(args, int);
	cpu = va_arg(args, int);
	leader_fd = number == SYS_perf_event_open ? va_arg(args, int) : -1;
	va_end(args);
	/* The only other call is the probe for perf_counter_open, which passes no events. */
	if (number != SYS_perf_event_open) {
		CHECK(!((const struct perf_counter_attr *)attr)->events);
		errno = EFAULT;
		return -1;
	}

	if (leader_fd >= 0)
		leader = &attr_of_fd[leader_fd % ARRAY_SIZE(attr_of_fd)];
	errno = -validate_event(attr, cpu, leader);
	fd = errno ? -1 : open_event(attr, cpu);
	if (fd >= 0)
		attr_of_fd[fd % ARRAY_SIZE(attr_of_fd)] = *attr;
	return fd;
}
