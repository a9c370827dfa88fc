// SPDX-License-Identifier: GPL-2.0
/* Opening, enabling and closing a set. */
#include <unistd.h>

#include "backend/perf_event.h"
#include "set/set.h"

static bool have_same_events(const struct backend_set *a, const struct backend_set *b)
{
	bool same = a->backend == b->backend && a->events == b->events &&
		    a->nr_members == b->nr_members;

	for (size_t i = 0; same && i < a->nr_members; i++)
		same = a->members[i].event_index == b->members[i].event_index;
	return same;
}

/* Whether @candidate may serve several targets, whose counts are then one sum. */
static bool is_attachable(const struct perfcounter_set *set, const struct backend_set *candidate)
{
	return candidate->backend->attach && candidate->nr_members && !candidate->cpus.nr &&
	       (!has_thread_targets(set) || candidate->events != set->events);
}

/* One set for all targets needs one ring, and counts a shared address space once. */
static bool attach_to_open_set(struct perfcounter_set *set, const struct backend_set *planned)
{
	for (size_t i = set->nr_attachable_sets; i--;) {
		struct backend_set *shared = set->attachable_sets[i];

		if (shared->target->kind == planned->target->kind &&
		    have_same_events(shared, planned))
			return !shared->backend->attach(shared, planned->target);
	}
	return false;
}

static int open_planned_set(struct perfcounter_set *set, struct backend_set *planned)
{
	struct backend_set **slot;
	int err;

	if (is_attachable(set, planned) && attach_to_open_set(set, planned)) {
		planned->nr_members = 0;
		return 0;
	}
	if (planned->backend == set->record_backend && planned->events == set->records.events)
		planned->nr_rings = 1 + (set->options.nr_pids && set->options.nr_tids);
	err = backend_set_open(planned);
	if (!planned->nr_members)
		set->skipped_coverage = MAX(set->skipped_coverage, planned->coverage);
	if (!err && planned->nr_rings)
		err = add_record_source(set, planned);
	if (err || !is_attachable(set, planned))
		return err;

	slot = array_append(&set->attachable_sets, &set->nr_attachable_sets);
	if (!slot)
		return -ENOMEM;
	*slot = planned;
	return 0;
}

static int open_range(struct perfcounter_set *set, size_t target_index, struct plan_range range)
{
	size_t index = set->nr_sets;
	int err = plan_sets(set, target_index, range);

	while (!err && index < set->nr_sets)
		err = open_planned_set(set, set->sets[index++]);
	return err;
}

static int enable_backend_set(struct backend_set *backend_set, bool enable)
{
	int err;

	if (!backend_set->nr_members || backend_set->frozen)
		return 0;
	err = backend_set->backend->enable(backend_set, enable);
	if (!err)
		return 0;
	return set_error(-err, "cannot %s '%s': %s", enable ? "enable" : "disable",
			 get_member_event(backend_set, 0)->name, strerror(-err));
}

int open_target(struct perfcounter_set *set, size_t target_index)
{
	return open_range(set, target_index, (struct plan_range){ 0, set->events->nr, -1 });
}

int enable_new_sets(struct perfcounter_set *set, size_t first)
{
	int err = 0;

	while (!err && set->enabled && first < set->nr_sets)
		err = enable_backend_set(set->sets[first++], true);
	return err;
}

int add_sets(struct perfcounter_set *set, struct plan_range range)
{
	size_t first = set->nr_sets;

	return open_range(set, 0, range) ?: enable_new_sets(set, first);
}

void mark_sets_partial(struct perfcounter_set *set, size_t first)
{
	while (first < set->nr_sets)
		set->sets[first++]->missed_start = true;
}

/* Removes @closed from the end of @sets, if it is there. */
static void remove_if_last(struct backend_set *const *sets, size_t *nr,
			   const struct backend_set *closed)
{
	*nr -= *nr && sets[*nr - 1] == closed;
}

void close_targets(struct perfcounter_set *set, size_t first)
{
	while (set->nr_sets && set->sets[set->nr_sets - 1]->target_index >= first) {
		struct backend_set *closed = set->sets[--set->nr_sets];

		remove_if_last(set->attachable_sets, &set->nr_attachable_sets, closed);
		remove_if_last(set->records.sets, &set->records.nr_sets, closed);
		backend_set_free(closed);
	}
	while (set->nr_targets > first) {
		ids_free(&set->targets[--set->nr_targets]->threads);
		free(set->targets[set->nr_targets]);
	}
}

static int open_exec_monitor(struct perfcounter_set *set)
{
	for_each(each, set->sets, set->nr_sets)
		if ((*each)->backend == &perf_event_backend && (*each)->nr_members &&
		    !(*each)->cpus.nr)
			return exec_monitor_open(&set->exec_monitor, set->targets, set->nr_targets,
						 set->events->sysfs);
	return 0;
}

int perfcounter_set_open(struct perfcounter_set **result, struct perfcounter_events *events,
			 const struct perfcounter_set_options *options)
{
	struct perfcounter_set *set = malloc(sizeof(*set));
	int err;

	*result = nullptr;
	if (!set)
		return -ENOMEM;
	*set = (struct perfcounter_set){
		.options = *options,
		.events = events,
		.uevent_fd = -1,
		.cgroup_watch.inotify_fd = -1,
		.cgroup_tasks.inotify_fd = -1,
		.records.tracker.command_io_fd = -1,
		.epoll_fd = -1,
		.interrupted = options->delayed_start,
	};
	set->options.per_thread |= options->target == PERFCOUNTER_TARGET_ALL_THREADS;
	set->options.descendants |= options->target == PERFCOUNTER_TARGET_CGROUP_TASKS;
	raise_file_limit(false);

	err = probe_kernel_features(&set->kernel, events, options->backend) ?:
	      select_record_backend(set);
	if (!err && targets_cpus(set))
		err = watch_cpus(set) ?: watch_cgroups(set);
	err = err ?: open_targets(set) ?: assign_count_indexes(set) ?: open_exec_monitor(set) ?:
	      init_scopes(set) ?: init_wakeups(set);
	set->is_open = true;
	if (err)
		perfcounter_set_close(set);
	else
		*result = set;
	return err;
}

void perfcounter_set_close(struct perfcounter_set *set)
{
	if (!set)
		return;
	if (set->epoll_fd >= 0)
		close(set->epoll_fd);
	if (set->uevent_fd >= 0)
		close(set->uevent_fd);
	exec_monitor_close(set->exec_monitor);
	cgroup_watch_free(&set->cgroup_watch);
	cgroup_tasks_free(&set->cgroup_tasks);
	close_targets(set, 0);
	if (set->record_backend && set->record_backend->close_sink)
		set->record_backend->close_sink(&set->records.sink);
	tracker_free(&set->records.tracker);

	ids_free(&set->pids);
	ids_free(&set->opened_pids);
	ids_free(&set->cpus);
	ids_free(&set->online_cpus);
	free(set->targets);
	free(set->sets);
	free(set->attachable_sets);
	free(set->records.sets);
	free(set->raw.scopes);
	free(set->raw.counts);
	free(set);
}

void update_time_enabled(struct perfcounter_set *set)
{
	u64 now = get_time_ns();

	if (set->enabled)
		set->raw.time_enabled += now - set->raw.timestamp;
	set->raw.timestamp = now;
}

static int enable_backend_sets(struct perfcounter_set *set, bool enable)
{
	int err = add_cgroup_arrivals(set) ?: update_tracker(set);

	if (err)
		return err;
	tracker_enable(&set->records.tracker, enable);
	for_each(each, set->sets, set->nr_sets) {
		bool awaits_exec = !set->started && (*each)->target->enable_on_exec &&
				   !(*each)->cpus.nr && (*each)->backend != &time_backend;

		err = awaits_exec ? 0 : enable_backend_set(*each, enable);
		if (err)
			return err;
	}
	update_time_enabled(set);
	set->enabled = enable;
	set->started = true;
	return 0;
}

int perfcounter_set_enable(struct perfcounter_set *set, bool enable)
{
	set->interrupted |= !enable;
	set->records.tracker.interrupted = set->interrupted;
	return enable_backend_sets(set, enable);
}

int perfcounter_set_stop(struct perfcounter_set *set)
{
	if (targets_cpus(set))
		return handle_uevents(set) ?: handle_cgroup_changes(set) ?: find_missed_cpus(set) ?:
		       find_missed_cgroups(set);
	/* The counts of tasks that are still running would exceed the total. */
	return set->delivers_records ? enable_backend_sets(set, false) : 0;
}
