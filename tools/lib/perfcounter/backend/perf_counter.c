// SPDX-License-Identifier: GPL-2.0
/* The perf_counter backend, which has one descriptor for a whole set. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "backend/perf_counter.h"

/* Long enough for several rotations of the events on a PMU. */
constexpr u64 GROUP_PROBE_TIMEOUT_NS = 30 * NSEC_PER_MSEC;

static bool supports_event(const struct event *event)
{
	constexpr unsigned int unsupported = MODIFIER_GUEST | MODIFIER_NOT_IDLE | MODIFIER_PINNED |
					     MODIFIER_WEAK;

	/* Guests are never counted, and the hypervisor is counted with the kernel. */
	if (event->modifiers & unsupported ||
	    (event->modifiers & (MODIFIER_KERNEL | MODIFIER_HYPERVISOR)) == MODIFIER_HYPERVISOR)
		return false;
	if (event->name_space != PERFCOUNTER_NAMESPACE_PERF_EVENT)
		return event->name_space == PERFCOUNTER_NAMESPACE_PERF_COUNTER;
	if (event->type == PERF_TYPE_SOFTWARE)
		return event->config[0] <= PERF_COUNTER_SW_MAJOR_FAULTS;
	return !event->topdown && !(event->modifiers & MODIFIER_EXCLUSIVE) && !event->config[3] &&
	       event_is_on_core_pmu(event);
}

static struct perf_counter_event encode_event(const struct event *event, bool grouped)
{
	struct perf_counter_event encoded = {
		.type = event->type,
		.flags = grouped ? PERF_COUNTER_EVENT_GROUPED : 0,
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
	};

	if (event_is_generic(event)) {
		encoded.pmu = encoded.config >> PERF_PMU_TYPE_SHIFT;
		encoded.config &= PERF_HW_EVENT_MASK;
	} else if (event->core) {
		encoded.pmu = encoded.type;
		encoded.type = PERF_COUNTER_TYPE_RAW;
	}
	if (!event_counts_mode(event, MODIFIER_USER))
		encoded.flags |= PERF_COUNTER_EVENT_EXCLUDE_USER;
	if (!event_counts_mode(event, MODIFIER_KERNEL))
		encoded.flags |= PERF_COUNTER_EVENT_EXCLUDE_KERNEL;
	return encoded;
}

static struct perf_counter_attr make_attr(struct perf_counter_event *events, size_t nr)
{
	return (struct perf_counter_attr){
		.nr_events = nr,
		.events = (uintptr_t)events,
		.event_size = sizeof(*events),
	};
}

static void set_attr_target(struct perf_counter_attr *attr, const struct backend_set *set,
			    unsigned char bitmap[MAX_CPUS / 8])
{
	const struct target *target = set->target;

	if (target->kind != TARGET_CPUS) {
		attr->target = target->kind == TARGET_THREAD ? PERF_COUNTER_TARGET_THREAD :
							       PERF_COUNTER_TARGET_PROCESS;
		attr->id = target->id;
		attr->flags |= (target->inherit ? PERF_COUNTER_INHERIT : 0) |
			       (target->enable_on_exec ? PERF_COUNTER_ENABLE_ON_EXEC : 0);
		return;
	}
	attr->target = set->cgroup_fd < 0 ? PERF_COUNTER_TARGET_CPUS : PERF_COUNTER_TARGET_CGROUP;
	attr->id = MAX(set->cgroup_fd, 0);
	attr->cpus = (uintptr_t)bitmap;
	attr->cpus_size = set->cpus.id[set->cpus.nr - 1] / 8 + 1;
	memset(bitmap, 0, attr->cpus_size);
	for_each(cpu, set->cpus.id, set->cpus.nr)
		bitmap[*cpu / 8] |= BIT(*cpu % 8);
}

static int open_descriptor(const struct backend_set *set, struct perf_counter_attr *attr)
{
	return syscall(set->kernel->perf_counter_syscall, attr, sizeof(*attr), 0);
}

/* Whether the @nr events at @group fail to get counters for the calling thread. */
static bool is_starved(const struct backend_set *set, struct perf_counter_event *group, size_t nr)
{
	struct perf_counter_value values[PERF_COUNTER_MAX_EVENTS] = {};
	struct perf_counter_attr attr = make_attr(group, nr);
	int fd = open_descriptor(set, &attr);

	if (fd < 0)
		return false;
	while (!values->time_running && values->time_enabled < GROUP_PROBE_TIMEOUT_NS &&
	       read(fd, values, sizeof(values)) > 0)
		;
	close(fd);
	return values->time_enabled && !values->time_running;
}

/* The kernel accepts a group that can never be scheduled, where perf_event returns EINVAL. */
static int check_groups(struct backend_set *set, struct perf_counter_event *events)
{
	for (size_t first = 0, end = 0; first < set->nr_members; first = end) {
		size_t nr_hardware = 0, last = first;

		do {
			if (event_is_on_core_pmu(get_member_event(set, end))) {
				nr_hardware++;
				last = end;
			}
		} while (++end < set->nr_members && set->members[end].grouped);
		if (nr_hardware < 2 || !is_starved(set, &events[first], end - first))
			continue;

		/* If one event starves too, the PMU is busy, or is that of another core type. */
		events[last].flags &= ~PERF_COUNTER_EVENT_GROUPED;
		if (!is_starved(set, &events[last], 1)) {
			set->members[last].error = -EINVAL;
			return -EINVAL;
		}
	}
	return 0;
}

static size_t get_cpu_row_size(const struct backend_set *set)
{
	return sizeof(struct perf_counter_cpu) + set->nr_members * sizeof(*set->counts);
}

static int open_set(struct backend_set *set)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	struct perf_counter_attr attr = make_attr(events, set->nr_members);
	struct perf_counter_state *state = calloc(1, sizeof(*state));
	unsigned char bitmap[MAX_CPUS / 8];

	set->state = state;
	if (!state)
		return -ENOMEM;
	for (size_t i = 0; i < set->nr_members; i++)
		events[i] = encode_event(get_member_event(set, i), set->members[i].grouped);
	attr.flags = PERF_COUNTER_DISABLED;
	set_attr_target(&attr, set, bitmap);
	if (set->nr_rings)
		request_ring(&attr, set);
	do {
		state->fd = open_descriptor(set, &attr);
	} while (state->fd < 0 && errno == EAGAIN && shrink_ring(&attr));
	if (state->fd < 0) {
		for (size_t i = 0; i < set->nr_members; i++)
			set->members[i].error = -events[i].error;
		return -errno;
	}

	if (get_nr_rows(set) > 1) {
		state->rows = calloc(set->cpus.nr, get_cpu_row_size(set));
		if (!state->rows)
			return -ENOMEM;
	}
	return (set->nr_rings ? map_ring(state, attr.ring_size) : 0) ?:
	       set->target_index ? 0 : check_groups(set, events);
}

static void close_set(struct backend_set *set)
{
	struct perf_counter_state *state = set->state;

	if (!state)
		return;
	unmap_ring(state);
	if (state->fd >= 0)
		close(state->fd);
	free(state->rows);
	free(state);
	set->state = nullptr;
}

static int get_descriptor(const struct backend_set *set)
{
	return ((const struct perf_counter_state *)set->state)->fd;
}

static int attach_target(struct backend_set *set, const struct target *target)
{
	return ioctl(get_descriptor(set), PERF_COUNTER_IOC_ATTACH, target->id) ? -errno : 0;
}

static int enable_set(struct backend_set *set, bool enable)
{
	struct perf_counter_state *state = set->state;

	/* The peaks also rise while a set is disabled. */
	if (enable && !state->was_enabled && !set->target->enable_on_exec)
		ioctl(state->fd, PERF_COUNTER_IOC_RESET, 0);
	state->was_enabled |= enable;
	if (ioctl(state->fd, enable ? PERF_COUNTER_IOC_ENABLE : PERF_COUNTER_IOC_DISABLE, 0))
		return -errno;
	return 0;
}

static void read_status(struct backend_set *set)
{
	struct perf_counter_status status = {};

	ioctl(get_descriptor(set), PERF_COUNTER_IOC_READ_STATUS, &status);
	set->peaks[PERF_COUNTER_SNAPSHOT_LIVE_TASKS] = status.peak_live_tasks;
	set->peaks[PERF_COUNTER_SNAPSHOT_RSS] = status.peak_rss;
	if (status.flags & PERF_COUNTER_STATUS_TARGET_DETACHED)
		set->coverage = PERFCOUNTER_COVERAGE_NONE;
	else if (status.nr_detached)
		set->coverage = PERFCOUNTER_COVERAGE_PARTIAL;
}

static int read_cpu_rows(struct backend_set *set)
{
	struct perf_counter_state *state = set->state;
	struct perf_counter_rows table = { (uintptr_t)state->rows, set->cpus.nr };

	if (ioctl(state->fd, PERF_COUNTER_IOC_READ_CPUS, &table))
		return -errno;
	for (size_t i = 0; i < set->cpus.nr; i++) {
		const struct perf_counter_cpu *row = (void *)state->rows +
						     i * get_cpu_row_size(set);

		memcpy(set->counts + i * set->nr_members, row->values,
		       set->nr_members * sizeof(*set->counts));
	}
	return 0;
}

static int read_set(struct backend_set *set)
{
	if (get_nr_rows(set) > 1)
		return read_cpu_rows(set);
	if (read(get_descriptor(set), set->counts, set->nr_members * sizeof(*set->counts)) < 0)
		return -errno;
	read_status(set);
	return 0;
}

const struct backend perf_counter_backend = {
	.name = "perf_counter",
	.max_members = PERF_COUNTER_MAX_EVENTS,
	.has_usage = true,
	.follows_cpu_hotplug = true,
	.supports_event = supports_event,
	.open = open_set,
	.close = close_set,
	.enable = enable_set,
	.read = read_set,
	.attach = attach_target,
	.get_record_fd = get_descriptor,
	.drain_records = drain_rings,
	.scan_tasks = scan_live_tasks,
};
