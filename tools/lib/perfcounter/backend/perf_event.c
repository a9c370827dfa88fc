// SPDX-License-Identifier: GPL-2.0
/* The perf_event backend: which events share a group, and opening and enabling them. */
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/perf_event.h"

bool is_perf_event(const struct event *event)
{
	return event->name_space == PERFCOUNTER_NAMESPACE_PERF_EVENT;
}

/* Software events always run, so grouping them changes no count. */
static bool can_group_implicitly(const struct event *event)
{
	return event->type == PERF_TYPE_SOFTWARE &&
	       !(event->modifiers & (MODIFIER_PINNED | MODIFIER_EXCLUSIVE));
}

/*
 * Each read interrupts the CPU on which the event counts, so software events are
 * read as one group. The only task for which that is safe is a command that has
 * yet to call exec: a fork between two opens would split the group permanently.
 */
static bool can_read_as_group(const struct backend_set *set)
{
	bool possible = set->cpus.nr ||
			(set->target->enable_on_exec && set->target->frequent_reads);

	for (size_t i = 0; possible && i < set->nr_members; i++)
		possible = can_group_implicitly(get_member_event(set, i));
	return possible;
}

static bool can_share_set(const struct backend_set *set, const struct event *event)
{
	return can_group_implicitly(event) && can_read_as_group(set);
}

static bool is_leader(const struct backend_set *set, size_t member)
{
	const struct perf_event_state *state = set->state;

	if (state->group_read)
		return !member && state->dummy_leader_fd < 0;
	return !member || !set->members[member].grouped;
}

static size_t count_core_pmus(const struct backend_set *set)
{
	for (size_t i = 0; i < set->nr_members; i++)
		if (needs_each_core_pmu(get_member_event(set, i)))
			return set->events->core_pmus.nr ?: 1;
	return 1;
}

union extended_attr encode_perf_event(const struct backend_set *set, const struct event *event,
				      bool leader)
{
	const struct target *target = set->target;
	unsigned int guest_or_host = event->modifiers & (MODIFIER_GUEST | MODIFIER_HOST);
	bool on_task = !set->cpus.nr, on_process = on_task && target->kind == TARGET_PROCESS;
	union extended_attr encoded = { .words = { [CONFIG3_INDEX] = event->config[3] } };
	struct perf_event_attr *attr = &encoded.attr;

	/* A PMU that cannot filter rejects even this default. */
	if (!guest_or_host && event_is_on_core_pmu(event))
		guest_or_host = MODIFIER_HOST;
	attr->size = event->config[3] ? sizeof(encoded.words) : PERF_ATTR_SIZE_VER7;
	attr->type = event->type;
	attr->config = event->config[0];
	attr->config1 = event->config[1];
	attr->config2 = event->config[2];
	attr->bp_type = event->breakpoint_type;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->disabled = leader && (!on_task || target->enable_on_exec);
	attr->enable_on_exec = leader && on_task && target->enable_on_exec;
	attr->pinned = leader && event->modifiers & MODIFIER_PINNED;
	attr->exclusive = leader && event->modifiers & MODIFIER_EXCLUSIVE;
	attr->inherit = on_process || (on_task && target->inherit);
	attr->inherit_thread = on_process && !target->inherit;
	attr->exclude_user = !event_counts_mode(event, MODIFIER_USER);
	attr->exclude_kernel = !event_counts_mode(event, MODIFIER_KERNEL);
	attr->exclude_hv = !event_counts_mode(event, MODIFIER_HYPERVISOR);
	attr->exclude_idle = !!(event->modifiers & MODIFIER_NOT_IDLE);
	attr->exclude_guest = guest_or_host == MODIFIER_HOST;
	attr->exclude_host = guest_or_host == MODIFIER_GUEST;
	return encoded;
}

static int open_event(const struct backend_set *set, size_t cpu_or_thread,
		      struct perf_event_attr *attr, int leader_fd)
{
	const struct target *target = set->target;
	int cpu = set->cpus.nr ? set->cpus.id[cpu_or_thread] : -1;
	int pid = set->cpus.nr ? set->cgroup_fd :
		  target->kind == TARGET_PROCESS ? target->threads.id[cpu_or_thread] : target->id;

	return syscall(SYS_perf_event_open, attr, pid, cpu, leader_fd,
		       PERF_FLAG_FD_CLOEXEC | (set->cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP));
}

int apply_filter(int fd, const struct event *event)
{
	if (!event->filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return 0;
	return set_error(ECANCELED, "cannot apply the filter '%s' to '%s': %m", event->filter,
			 event->name);
}

static int open_dummy_leader(struct backend_set *set)
{
	static const struct event dummy = {
		.type = PERF_TYPE_SOFTWARE,
		.config = { PERF_COUNT_SW_DUMMY },
		.modifiers = MODIFIER_USER,
	};
	union extended_attr encoded = encode_perf_event(set, &dummy, true);
	struct perf_event_state *state = set->state;

	encoded.attr.read_format |= PERF_FORMAT_GROUP;
	state->dummy_leader_fd = open_event(set, 0, &encoded.attr, -1);
	return state->dummy_leader_fd < 0 ? -errno : 0;
}

static int open_members(struct backend_set *set, size_t cpu_or_thread, size_t core_pmu)
{
	const struct perf_event_state *state = set->state;
	u64 pmu_type = state->nr_core_pmus > 1 ? set->events->core_pmus.pmu[core_pmu].type : 0;
	int *fds = get_member_fds(set, cpu_or_thread, core_pmu);
	int leader_fd = state->dummy_leader_fd, err = 0;

	for (size_t i = 0; !err && i < set->nr_members; i++) {
		const struct event *event = get_member_event(set, i);
		union extended_attr encoded = encode_perf_event(set, event, is_leader(set, i));

		/* A set that fell back from perf_counter can mix events that need no group. */
		if (core_pmu && !set->cpus.nr && !needs_each_core_pmu(event) &&
		    !is_in_group(set, i))
			continue;
		if (is_leader(set, i) && state->group_read)
			encoded.attr.read_format |= PERF_FORMAT_GROUP;
		if (needs_each_core_pmu(event))
			encoded.attr.config |= pmu_type << PERF_PMU_TYPE_SHIFT;
		if (is_leader(set, i))
			leader_fd = -1;
		fds[i] = open_event(set, cpu_or_thread, &encoded.attr, leader_fd);
		if (leader_fd < 0)
			leader_fd = fds[i];
		err = fds[i] < 0 ? -errno : apply_filter(fds[i], event);
		if (err)
			set->members[i].error = err;
	}
	return err;
}

static int allocate_state(struct backend_set *set)
{
	const struct target *target = set->target;
	struct perf_event_state *state;
	size_t nr_fds;

	state = calloc(1, sizeof(*state) + set->nr_members * sizeof(*state->soft_enable));
	set->state = state;
	if (!state)
		return -ENOMEM;
	state->nr_cpus_or_threads = set->cpus.nr ?:
				    target->kind == TARGET_PROCESS ? target->threads.nr : 1;
	state->nr_core_pmus = count_core_pmus(set);
	state->group_read = set->nr_members > 1 && can_read_as_group(set);
	state->dummy_leader_fd = -1;
	for (size_t i = 0; i < set->nr_members; i++)
		state->soft_enable[i].enabled = target->enable_on_exec;

	nr_fds = state->nr_cpus_or_threads * state->nr_core_pmus * set->nr_members;
	state->fds = calloc(nr_fds ?: 1, sizeof(*state->fds));
	if (!state->fds)
		return -ENOMEM;
	while (state->nr_fds < nr_fds)
		state->fds[state->nr_fds++] = -1;
	return 0;
}

static int open_set(struct backend_set *set)
{
	const struct core_pmu *pmus = set->events->core_pmus.pmu;
	const struct perf_event_state *state;
	int err = allocate_state(set);
	bool opened = false;

	state = set->state;
	if (!err && state->group_read && !set->cpus.nr)
		err = open_dummy_leader(set);
	if (err)
		return err;

	err = -ESRCH;
	for (size_t i = 0; i < state->nr_cpus_or_threads * state->nr_core_pmus; i++) {
		size_t cpu_or_thread = i / state->nr_core_pmus, pmu = i % state->nr_core_pmus;
		bool hybrid = state->nr_core_pmus > 1;

		if (hybrid && set->cpus.nr &&
		    !ids_contain(&pmus[pmu].cpus, set->cpus.id[cpu_or_thread]))
			continue;
		err = open_members(set, cpu_or_thread, pmu);
		opened |= !err;
		/* A thread may be gone, a CPU may be offline, and a core type may lack the event. */
		if (err && err != (set->cpus.nr ? -ENODEV : -ESRCH) &&
		    !(err == -ENOENT && hybrid && set->nr_members == 1))
			return err;
	}
	return opened ? 0 : err;
}

static void close_set(struct backend_set *set)
{
	struct perf_event_state *state = set->state;

	if (!state)
		return;
	while (state->nr_fds--)
		if (state->fds[state->nr_fds] >= 0)
			close(state->fds[state->nr_fds]);
	if (state->dummy_leader_fd >= 0)
		close(state->dummy_leader_fd);
	free(state->fds);
	free(state);
	set->state = nullptr;
}

static int enable_set(struct backend_set *set, bool enable)
{
	struct perf_event_state *state = set->state;

	if (!set->cpus.nr) {
		int err = backend_set_read(set);

		for (size_t i = 0; i < set->nr_members; i++)
			state->soft_enable[i].enabled = enable;
		return err;
	}
	for (size_t i = 0; i < state->nr_fds; i++)
		if (state->fds[i] >= 0 && is_leader(set, i % set->nr_members) &&
		    ioctl(state->fds[i], enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			  0))
			return -errno;
	return 0;
}

const struct backend perf_event_backend = {
	.name = "perf_event",
	.max_members = 512,
	.attaches_per_thread = true,
	.supports_event = is_perf_event,
	.can_share_set = can_share_set,
	.open = open_set,
	.close = close_set,
	.enable = enable_set,
	.read = read_perf_events,
};
