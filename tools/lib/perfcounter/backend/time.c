// SPDX-License-Identifier: GPL-2.0
/* The backend of duration_time, user_time and system_time. Each set has one event. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "backend/backend.h"

constexpr u64 UNKNOWN_TIME = UINT64_MAX;

/* A child that the target had when the set was opened. It is not counted. */
struct older_child {
	int pid;
	bool reaped;
	u64 ticks;
};

struct time_state {
	bool enabled;
	bool user_mode;
	u64 prev_value, prev_time;	/* at the last update */
	struct perfcounter_count total;

	/* In clock ticks: of all reaped children, and of the older ones among them. */
	u64 reaped_ticks, excluded_ticks;
	size_t nr_older_children;
	struct older_child older_children[];
};

static u64 read_cpu_ticks(const struct ids *cpus, bool user_mode)
{
	FILE *file = fopen("/proc/stat", "re");
	u64 ticks = 0, user, nice, system;
	char line[256];
	int cpu;

	if (!file)
		return UNKNOWN_TIME;
	/* The first line is the sum over all CPUs. */
	for (bool first = true; fgets(line, sizeof(line), file); first = false) {
		if (first)
			continue;
		if (sscanf(line, "cpu%d %" SCNu64 " %" SCNu64 " %" SCNu64, &cpu, &user, &nice,
			   &system) != 4)
			break;
		if (ids_contain(cpus, cpu))
			ticks += user_mode ? user + nice : system;
	}
	fclose(file);
	return ticks;
}

static u64 get_own_ticks(const struct proc_stat *stat, bool user_mode)
{
	return user_mode ? stat->user_time : stat->system_time;
}

static u64 get_reaped_ticks(const struct proc_stat *stat, bool user_mode)
{
	return user_mode ? stat->child_user_time : stat->child_system_time;
}

static u64 read_tree_ticks(int pid, bool user_mode);

/* Sums the subtrees of the children of @pid, except the @nr_excluded at @excluded. */
static u64 read_children_ticks(int pid, bool user_mode, const struct older_child *excluded,
			       size_t nr_excluded)
{
	struct ids children __cleanup(ids_free) = {};
	u64 sum = 0;

	if (read_child_ids(&children, pid))
		return 0;
	for_each(child, excluded, nr_excluded)
		if (!child->reaped)
			ids_remove(&children, child->pid);
	for_each(child, children.id, children.nr) {
		u64 ticks = read_tree_ticks(*child, user_mode);

		sum += ticks == UNKNOWN_TIME ? 0 : ticks;
	}
	return sum;
}

/* A parent is read before its children, so a child that is reaped meanwhile is not added twice. */
static u64 read_tree_ticks(int pid, bool user_mode)
{
	struct proc_stat stat;

	if (!read_process_stat(&stat, pid))
		return UNKNOWN_TIME;
	return get_own_ticks(&stat, user_mode) + get_reaped_ticks(&stat, user_mode) +
	       read_children_ticks(pid, user_mode, nullptr, 0);
}

/* Returns the ticks of the older children that have been reaped since the last call. */
static u64 update_older_children(struct time_state *state)
{
	u64 reaped = 0;

	for_each(child, state->older_children, state->nr_older_children) {
		u64 ticks;

		if (child->reaped)
			continue;
		ticks = read_tree_ticks(child->pid, state->user_mode);
		child->reaped = ticks == UNKNOWN_TIME;
		if (child->reaped)
			reaped += child->ticks;
		else
			child->ticks = MAX(child->ticks, ticks);
	}
	return reaped;
}

/*
 * Returns the ticks of a process and of the children that it has created since
 * the open. Reaping an older child adds that child's whole life to the parent's
 * figures, so that part is subtracted.
 */
static u64 read_process_ticks(struct time_state *state, int pid)
{
	u64 older_ticks = update_older_children(state), more, reaped_ticks;
	struct proc_stat stat;

	do {
		if (!read_process_stat(&stat, pid))
			return UNKNOWN_TIME;
		more = update_older_children(state);
		older_ticks += more;
	} while (more);
	reaped_ticks = get_reaped_ticks(&stat, state->user_mode);
	/* A parent that ignores SIGCHLD is not given its children's times. */
	state->excluded_ticks += MIN(older_ticks, reaped_ticks - state->reaped_ticks);
	state->reaped_ticks = reaped_ticks;

	return get_own_ticks(&stat, state->user_mode) + reaped_ticks - state->excluded_ticks +
	       read_children_ticks(pid, state->user_mode, state->older_children,
				   state->nr_older_children);
}

/* Returns nanoseconds, or UNKNOWN_TIME once another process has reaped the target. */
static u64 read_cpu_time(const struct backend_set *set)
{
	const struct target *target = set->target;
	struct time_state *state = set->state;
	u64 ticks = UNKNOWN_TIME;
	struct proc_stat stat;

	if (target->reaped && !target->inherit && target->kind != TARGET_CPUS)
		return state->prev_value;
	if (target->reaped)
		return timeval_to_nsec(state->user_mode ? target->usage.ru_utime :
							  target->usage.ru_stime);
	if (!target->id)
		ticks = read_cpu_ticks(&set->cpus, state->user_mode);
	else if (target->inherit && target->kind != TARGET_THREAD)
		ticks = read_process_ticks(state, target->id);
	else if ((target->kind == TARGET_THREAD ? read_thread_stat :
						  read_process_stat)(&stat, target->id))
		ticks = get_own_ticks(&stat, state->user_mode);
	return ticks == UNKNOWN_TIME ? ticks : ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

static bool is_elapsed_time(const struct backend_set *set)
{
	return get_member_event(set, 0)->config[0] == PERFCOUNTER_TIME_ELAPSED;
}

static struct time_state *update_total(struct backend_set *set)
{
	u64 now = get_time_ns(), value = is_elapsed_time(set) ? now : read_cpu_time(set);
	struct time_state *state = set->state;
	struct perfcounter_count delta = { .time_enabled = now - state->prev_time };

	if (value != UNKNOWN_TIME) {
		delta.time_running = delta.time_enabled;
		delta.value = value - MIN(value, state->prev_value);
	}
	if (state->enabled)
		count_add(&state->total, &delta);
	state->prev_value += delta.value;
	state->prev_time = now;
	return state;
}

static int open_set(struct backend_set *set)
{
	struct ids children __cleanup(ids_free) = {};
	struct time_state *state;

	if (!is_elapsed_time(set) && set->cgroup_fd >= 0) {
		set->members->error = -EOPNOTSUPP;
		return -EOPNOTSUPP;
	}
	if (!is_elapsed_time(set) && set->target->kind == TARGET_PROCESS &&
	    read_child_ids(&children, set->target->id))
		return -ENOMEM;

	state = calloc(1, sizeof(*state) + children.nr * sizeof(*state->older_children));
	set->state = state;
	if (!state)
		return -ENOMEM;
	state->user_mode = get_member_event(set, 0)->config[0] == PERFCOUNTER_TIME_USER;
	for_each(pid, children.id, children.nr)
		state->older_children[state->nr_older_children++].pid = *pid;
	return 0;
}

static void close_set(struct backend_set *set)
{
	free(set->state);
	set->state = nullptr;
}

static int enable_set(struct backend_set *set, bool enable)
{
	update_total(set)->enabled = enable;
	return 0;
}

static int read_set(struct backend_set *set)
{
	*set->counts = update_total(set)->total;
	return 0;
}

const struct backend time_backend = {
	.name = "the clock",
	.max_members = 1,
	.follows_cpu_hotplug = true,
	.supports_event = event_is_time,
	.open = open_set,
	.close = close_set,
	.enable = enable_set,
	.read = read_set,
};
