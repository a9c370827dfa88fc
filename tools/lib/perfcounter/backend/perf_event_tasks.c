// SPDX-License-Identifier: GPL-2.0
/* The perf_event backend for sets with task records: opening, enabling and reading. */
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/perf_event_tasks.h"

/*
 * The locked memory for each of the two kinds of ring. Together with the allowance
 * of perf_event_mlock_kb, both fit the usual RLIMIT_MEMLOCK of 8 MiB.
 */
constexpr size_t MAX_RING_BUDGET = 2 << 20;
constexpr size_t MIN_SIDE_BAND_SIZE = 128 << 10;

/* Each of these holds 290 exits. The first origin has the whole budget, and the others this. */
constexpr size_t MIN_COUNT_RING_SIZE = 16 << 10;

/* A fork copies the state of an event before an ioctl can see the child's copy. */
constexpr u64 ENABLE_REPEAT_NS = 20 * NSEC_PER_MSEC;

static size_t round_down_to_power_of_two(size_t size)
{
	return (size_t)1 << (63 - __builtin_clzll(size | 1));
}

/* Under a low limit, the first rings must not take the locked memory that the others need. */
static size_t get_ring_budget(void)
{
	u64 allowance = read_number(0, "/proc/sys/kernel/perf_event_mlock_kb") << 10;
	struct rlimit limit;

	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return MAX_RING_BUDGET;
	return MIN(MAX_RING_BUDGET,
		   (limit.rlim_cur + allowance * sysconf(_SC_NPROCESSORS_ONLN)) / 4);
}

static int open_provider(struct backend_set *set)
{
	struct task_provider *provider = set->sink->state;
	size_t size = round_down_to_power_of_two(get_ring_budget() / sysconf(_SC_NPROCESSORS_ONLN));
	int err;

	if (provider)
		return 0;
	provider = calloc(1, sizeof(*provider));
	set->sink->state = provider;
	if (!provider)
		return -ENOMEM;
	provider->sink = set->sink;
	err = side_band_open(&provider->side_band, set->events->sysfs,
			     MAX(size, MIN_SIDE_BAND_SIZE), false);
	if (err)
		close_provider(set->sink);
	else
		provider->lacks_read_records = !probe_read_records(*provider->side_band.cpus.id);
	return err;
}

static struct side_band *get_side_band(const struct backend_set *set)
{
	return &((struct task_provider *)set->sink->state)->side_band;
}

/* Without kernel mode such an event counts 0, and would only make each fork more expensive. */
static bool is_pointless(const struct event *event)
{
	return event->kernel_denied && event_is_kernel_only(event);
}

static u64 find_core_pmu_type(const struct core_pmus *pmus, int cpu)
{
	for_each(pmu, pmus->pmu, pmus->nr)
		if (pmus->nr > 1 && ids_contain(&pmu->cpus, cpu))
			return pmu->type;
	return 0;
}

static int open_event(const struct backend_set *set, size_t member, struct perf_event_attr *attr,
		      int tid, int cpu, int leader_fd)
{
	int fd = syscall(SYS_perf_event_open, attr, tid, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
	int err = fd < 0 ? -errno : apply_filter(fd, get_member_event(set, member));

	if (!err)
		return fd;
	if (fd >= 0)
		close(fd);
	set->members[member].error = err;
	return err;
}

static int open_on_cpu(struct origin *origin, size_t cpu_index)
{
	const struct backend_set *set = origin->set;
	const struct ids *cpus = &get_side_band(set)->cpus;
	int cpu = cpus->id[cpu_index], leader_fd = -1;

	for (size_t i = 0; i < set->nr_members; i++) {
		const struct event *event = get_member_event(set, i);
		struct record_ring *ring = &origin->rings[i * cpus->nr + cpu_index];
		union extended_attr encoded;
		int fd;

		if (!set->members[i].grouped)
			leader_fd = -1;
		if (is_pointless(event) || (event->cpus.nr && !ids_contain(&event->cpus, cpu)))
			continue;
		encoded = encode_perf_event(set, event, leader_fd < 0);
		encoded.attr.disabled = leader_fd < 0;
		encoded.attr.inherit_stat = true;
		set_record_format(&encoded.attr);
		if (needs_each_core_pmu(event))
			encoded.attr.config |= find_core_pmu_type(&set->events->core_pmus, cpu)
					       << PERF_PMU_TYPE_SHIFT;
		fd = open_event(set, i, &encoded.attr, origin->tid, cpu, leader_fd);
		if (fd < 0)
			return fd;
		*ring = (struct record_ring){ .fd = fd, .owner = origin, .member = i };
		origin->nr_open_rings++;
		leader_fd = leader_fd < 0 ? fd : leader_fd;
	}
	return 0;
}

bool can_duplicate_member(const struct backend_set *set, size_t member)
{
	const struct event *event = get_member_event(set, member);

	return !event_is_on_core_pmu(event) && event->type != PERF_TYPE_BREAKPOINT &&
	       !is_pointless(event);
}

int open_thread_event(const struct backend_set *set, size_t member, int tid, bool enabled)
{
	static const struct event dummy = {
		.type = PERF_TYPE_SOFTWARE,
		.config = { PERF_COUNT_SW_DUMMY },
		.modifiers = MODIFIER_USER,
	};
	const struct event *event = member < set->nr_members ? get_member_event(set, member) :
							       &dummy;
	union extended_attr encoded = encode_perf_event(set, event, true);
	int fd, err;

	encoded.attr.disabled = !enabled;
	encoded.attr.enable_on_exec &= tid == set->target->id;
	encoded.attr.inherit = false;
	encoded.attr.inherit_thread = false;
	fd = syscall(SYS_perf_event_open, &encoded.attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	err = fd < 0 ? -errno : apply_filter(fd, event);
	if (err && fd >= 0)
		close(fd);
	return err ?: fd;
}

/*
 * These also keep the origin's context from being swapped with a child's. In such
 * a swap the kernel pairs events by their position, and exchanges the wrong counts.
 */
static int open_own_events(struct origin *origin)
{
	const struct backend_set *set = origin->set;

	for (size_t i = 0; i < set->nr_members; i++) {
		if (!can_duplicate_member(set, i))
			continue;
		origin->own_fds[i] = open_thread_event(set, i, origin->tid, false);
		if (origin->own_fds[i] < 0) {
			set->members[i].error = origin->own_fds[i];
			return origin->own_fds[i];
		}
	}
	origin->clock_fd = open_thread_event(set, set->nr_members, origin->tid, false);
	return MIN(origin->clock_fd, 0);
}

static int map_rings(struct origin *origin)
{
	struct side_band *side_band = get_side_band(origin->set);
	size_t size = MIN_COUNT_RING_SIZE;

	if (!side_band->nr_more_rings)
		size = MAX(size, round_down_to_power_of_two(get_ring_budget() /
							    (origin->nr_open_rings ?: 1)));
	for_each(ring, origin->rings, origin->nr_rings) {
		struct record_ring **slot;
		int err;

		if (ring->fd < 0)
			continue;
		err = record_ring_map(ring, size);
		slot = err ? nullptr :
			     array_append(&side_band->more_rings, &side_band->nr_more_rings);
		if (!slot)
			return err ?: -ENOMEM;
		*slot = ring;
	}
	return 0;
}

static void close_origin(struct origin *origin)
{
	struct side_band *side_band = get_side_band(origin->set);
	size_t nr_kept = 0;

	/* Origins are closed in the opposite order to that of their opens. */
	while (side_band->nr_more_rings &&
	       side_band->more_rings[side_band->nr_more_rings - 1]->owner == origin)
		side_band->nr_more_rings--;
	for_each(record, side_band->records, side_band->nr_records)
		if (record->owner != origin)
			side_band->records[nr_kept++] = *record;
	side_band->nr_records = nr_kept;

	for_each(ring, origin->rings, origin->nr_rings) {
		record_ring_unmap(ring);
		if (ring->fd >= 0)
			close(ring->fd);
	}
	for_each(fd, origin->own_fds, ARRAY_SIZE(origin->own_fds))
		if (*fd >= 0)
			close(*fd);
	for_each(fd, origin->side_band_fds.id, origin->side_band_fds.nr)
		close(*fd);
	if (origin->clock_fd >= 0)
		close(origin->clock_fd);
	ids_free(&origin->side_band_fds);
	free(origin->rings);
	free(origin);
}

static int open_origin(struct backend_set *set, struct origin *origin, int tid)
{
	struct side_band *side_band = get_side_band(set);
	size_t nr_rings = set->nr_members * side_band->cpus.nr;
	int err = 0;

	*origin = (struct origin){ .set = set, .tid = tid, .clock_fd = -1 };
	memset(origin->own_fds, -1, sizeof(origin->own_fds));
	origin->rings = calloc(nr_rings, sizeof(*origin->rings));
	if (!origin->rings)
		return -ENOMEM;
	while (origin->nr_rings < nr_rings)
		origin->rings[origin->nr_rings++].fd = -1;
	for (size_t i = 0; !err && i < side_band->cpus.nr; i++)
		err = open_on_cpu(origin, i);
	return err ?: open_own_events(origin) ?: map_rings(origin) ?:
	       side_band_add_thread(side_band, set->target, tid, &origin->side_band_fds);
}

static int add_origin(struct backend_set *set, int tid)
{
	struct origin *origin =
		calloc(1, sizeof(*origin) + set->nr_members * sizeof(*origin->reported));
	struct task_backend_state *state = set->state;
	struct origin **slot;
	int err;

	if (!origin)
		return -ENOMEM;
	err = open_origin(set, origin, tid);
	slot = err ? nullptr : array_append(&state->origins, &state->nr_origins);
	if (!slot) {
		close_origin(origin);
		return err ?: -ENOMEM;
	}
	*slot = origin;
	return 0;
}

static int open_set(struct backend_set *set)
{
	const struct target *target = set->target;
	struct task_backend_state *state = calloc(1, sizeof(*state));
	int err = state ? open_provider(set) : -ENOMEM;

	set->state = state;
	if (err)
		return err;
	state->enabled = target->enable_on_exec;
	if (target->kind == TARGET_THREAD)
		return add_origin(set, target->id);
	for_each(tid, target->threads.id, target->threads.nr) {
		err = add_origin(set, *tid);
		/* A thread may have just exited. */
		if (err && err != -ESRCH)
			return err;
	}
	return state->nr_origins ? 0 : -ESRCH;
}

static void close_set(struct backend_set *set)
{
	struct task_backend_state *state = set->state;

	if (!state)
		return;
	while (state->nr_origins)
		close_origin(state->origins[--state->nr_origins]);
	for_each(fd, state->late_fds.id, state->late_fds.nr)
		close(*fd);
	ids_free(&state->late_fds);
	free(state->origins);
	free(state);
	set->state = nullptr;
}

static int send_enable(const struct task_backend_state *state)
{
	unsigned long request = state->enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
	bool failed = false;

	for_each(fd, state->late_fds.id, state->late_fds.nr)
		failed |= ioctl(*fd, request, 0);
	for_each(each, state->origins, state->nr_origins) {
		const struct origin *origin = *each;

		failed |= ioctl(origin->clock_fd, request, 0);
		for_each(fd, origin->own_fds, origin->set->nr_members)
			failed |= *fd >= 0 && ioctl(*fd, request, 0);
		for_each(ring, origin->rings, origin->nr_rings)
			failed |= ring->fd >= 0 && ioctl(ring->fd, request, 0);
	}
	return failed ? -errno : 0;
}

static int enable_set(struct backend_set *set, bool enable)
{
	struct task_backend_state *state = set->state;

	state->enabled = enable;
	state->enable_deadline = get_time_ns() + ENABLE_REPEAT_NS;
	return send_enable(state);
}

void repeat_enable(struct backend_set *set)
{
	struct task_backend_state *state = set->state;

	if (state->enable_deadline && get_time_ns() > state->enable_deadline) {
		state->enable_deadline = 0;
		send_enable(state);
	}
}

void add_cpu_count(struct perfcounter_count *sum, const struct perfcounter_count *part,
		   const struct event *event)
{
	count_add_core_type(sum, part);
	/* A software event always runs, and the kernel takes its two times at different moments. */
	if (sum->time_running > sum->time_enabled || !event_is_on_core_pmu(event))
		sum->time_enabled = sum->time_running;
}

int read_origin_total(const struct origin *origin, size_t member, struct perfcounter_count *total)
{
	size_t nr_cpus = origin->nr_rings / origin->set->nr_members;

	*total = (struct perfcounter_count){};
	for_each(ring, origin->rings + member * nr_cpus, nr_cpus) {
		struct perfcounter_count part;
		ssize_t size;

		if (ring->fd < 0)
			continue;
		size = read(ring->fd, &part, sizeof(part));
		if (size <= 0)
			return size ? -errno : -EBUSY;
		add_cpu_count(total, &part, get_member_event(origin->set, member));
	}
	return 0;
}

static int read_set(struct backend_set *set)
{
	const struct task_backend_state *state = set->state;

	for_each(origin, state->origins, state->nr_origins) {
		for (size_t i = 0; i < set->nr_members; i++) {
			struct perfcounter_count total;
			int err = read_origin_total(*origin, i, &total);

			if (err)
				return err;
			count_add(&set->counts[i], &total);
		}
	}
	return 0;
}

static bool supports_event(const struct event *event)
{
	return is_perf_event(event) && !event_is_uncore(event);
}

const struct backend perf_event_task_backend = {
	.name = "perf_event",
	.max_members = PERFCOUNTER_MAX_TASK_EVENTS,
	.attaches_per_thread = true,
	.supports_event = supports_event,
	.open = open_set,
	.close = close_set,
	.enable = enable_set,
	.read = read_set,
	.close_sink = close_provider,
	.drain_records = drain_provider,
	.scan_tasks = scan_provider,
};
