// SPDX-License-Identifier: GPL-2.0
/* Reading every backend set, and arranging the counts by scope and event. */
#include <stdio.h>

#include "backend/perf_event.h"
#include "set/set.h"

static struct perfcounter_scope *add_scope(struct perfcounter_set *set, size_t index, int id)
{
	struct perfcounter_scope *scope = array_append(&set->raw.scopes, &set->raw.nr_scopes);

	if (scope)
		*scope = (struct perfcounter_scope){ index, id };
	return scope;
}

static void read_comm(struct perfcounter_scope *scope)
{
	struct proc_stat stat;

	if (read_thread_stat(&stat, scope->id))
		snprintf(scope->comm, sizeof(scope->comm), "%.15s", stat.comm);
}

int init_scopes(struct perfcounter_set *set)
{
	if (targets_cpus(set))
		return 0;
	if (!has_thread_targets(set))
		return add_scope(set, 0, set->options.command_pid) ? 0 : -ENOMEM;
	for (size_t i = 0; i < set->nr_targets; i++) {
		struct perfcounter_scope *scope = add_scope(set, i, set->targets[i]->id);

		if (!scope)
			return -ENOMEM;
		scope->skip_zero = set->options.target == PERFCOUNTER_TARGET_ALL_THREADS;
		read_comm(scope);
	}
	return 0;
}

void perfcounter_set_read_command_name(struct perfcounter_set *set)
{
	for (size_t i = 0; has_thread_targets(set) && i < set->nr_targets; i++)
		if (set->targets[i]->is_command)
			read_comm(&set->raw.scopes[i]);
	/* The resource usage includes the children, so without them the zombie is the last source. */
	for_each(each, set->sets, set->nr_sets)
		if ((*each)->backend == &time_backend && (*each)->target->is_command &&
		    !(*each)->target->inherit)
			(void)!backend_set_read(*each);
	tracker_read_zombie(&set->records.tracker);
}

void perfcounter_set_store_command_usage(struct perfcounter_set *set, const struct rusage *usage,
					 bool has_orphans)
{
	set->records.tracker.has_orphans = has_orphans;
	for_each(target, set->targets, set->nr_targets) {
		if ((*target)->is_command) {
			(*target)->usage = *usage;
			(*target)->reaped = true;
		}
	}
}

static enum perfcounter_coverage get_coverage(const struct backend_set *backend_set)
{
	enum perfcounter_coverage coverage = backend_set->coverage;

	if (backend_set->backend == &usage_backend)
		return coverage;
	if (backend_set->backend->attaches_per_thread && !backend_set->cpus.nr)
		coverage = MAX(coverage, backend_set->target->coverage);
	/* What a running process counted before its exec is still a result. */
	if (coverage ? !backend_set->target->is_command : backend_set->missed_start)
		return PERFCOUNTER_COVERAGE_PARTIAL;
	return coverage;
}

bool perfcounter_set_has_detached_tasks(const struct perfcounter_set *set)
{
	for_each(each, set->sets, set->nr_sets)
		if (!(*each)->cpus.nr && (*each)->backend != &usage_backend &&
		    !(*each)->target->has_pending_clone && get_coverage(*each))
			return true;
	return false;
}

/* The resource usage of a command has its context switches, but only for its whole run. */
static void replace_kernel_only_count(const struct perfcounter_set *set,
				      const struct target *target, const struct event *event,
				      struct perfcounter_raw_count *raw)
{
	raw->coverage = PERFCOUNTER_COVERAGE_NONE;
	raw->has_total = event->type == PERF_TYPE_SOFTWARE &&
			 event->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES && target->reaped &&
			 target->inherit && !set->interrupted;
	if (raw->has_total)
		raw->total = target->usage.ru_nvcsw + target->usage.ru_nivcsw;
}

static void store_count(struct perfcounter_set *set, const struct backend_set *backend_set,
			size_t scope_index, size_t member, const struct perfcounter_count *count)
{
	const struct event *event = get_member_event(backend_set, member);
	enum perfcounter_coverage coverage = MAX(get_coverage(backend_set), set->skipped_coverage);
	struct perfcounter_raw_count *raw =
		&set->raw.counts[scope_index * set->raw.nr_events +
				 backend_set->members[member].event_index];

	/* A task's time on all core types makes up one count, which is scaled once. */
	if (event->core && !targets_cpus(set)) {
		raw -= event->merge_offset;
		count_add_core_type(&raw->count, count);
	} else {
		count_add(&raw->count, count);
	}
	raw->present = true;
	raw->coverage = MAX(raw->coverage, coverage);

	if (event->name_space == PERFCOUNTER_NAMESPACE_PERF_COUNTER && event->snapshot &&
	    event->config[0] < ARRAY_SIZE(backend_set->peaks) &&
	    coverage != PERFCOUNTER_COVERAGE_NONE) {
		raw->has_total = true;
		raw->total = MAX(MAX(raw->total, raw->count.value),
				 backend_set->peaks[event->config[0]]);
	} else if (backend_set->backend == &usage_backend &&
		   coverage == PERFCOUNTER_COVERAGE_FULL) {
		/* Earlier reads may have had only a lower bound. */
		raw->has_total = true;
		raw->total = raw->count.value;
	} else if (event->kernel_denied && event_is_kernel_only(event)) {
		replace_kernel_only_count(set, backend_set->target, event, raw);
	}
}

/* Returns the scope of a @row of @backend_set, or -1 for a CPU that has never been online. */
static ssize_t find_scope(const struct perfcounter_set *set, const struct backend_set *backend_set,
			  size_t row)
{
	if (!targets_cpus(set))
		return has_thread_targets(set) ? backend_set->target_index : 0;
	if (backend_set->summed)
		return ids_find_index(&set->cpus, set->first_cpu);
	if (!ids_contain(&set->cpus, backend_set->cpus.id[row]))
		return -1;
	return ids_find_index(&set->cpus, backend_set->cpus.id[row]);
}

int read_backend_set(struct backend_set *backend_set)
{
	int err = backend_set_read(backend_set);

	if (err == -EBUSY)
		return set_error(EBUSY, "'%s' is pinned and lost its counter; leave out :D",
				 get_member_event(backend_set, 0)->name);
	if (err)
		return set_error(-err, "cannot read '%s': %s",
				 get_member_event(backend_set, 0)->name, strerror(-err));
	return 0;
}

static void store_counts(struct perfcounter_set *set, struct backend_set *backend_set)
{
	const struct perfcounter_count *counts = backend_set->counts;

	if (backend_set->events != set->events)
		return;
	for (size_t row = 0; backend_set->nr_members && row < get_nr_rows(backend_set); row++) {
		ssize_t scope_index = find_scope(set, backend_set, row);

		for (size_t i = 0; scope_index >= 0 && i < backend_set->nr_members; i++)
			store_count(set, backend_set, scope_index, i, &counts[i]);
		counts += backend_set->nr_members;
	}
	backend_set->missed_start = false;
}

/* Gives the raw counts a scope for each CPU so far and a column for each event, all empty. */
static int clear_raw_counts(struct perfcounter_set *set)
{
	struct perfcounter_raw_counts *raw = &set->raw;
	size_t nr;

	if (targets_cpus(set) && raw->nr_scopes != set->cpus.nr) {
		raw->nr_scopes = 0;
		for_each(cpu, set->cpus.id, set->cpus.nr)
			if (!add_scope(set, *cpu, *cpu))
				return -ENOMEM;
	}
	raw->nr_events = set->events->nr;
	nr = raw->nr_scopes * raw->nr_events;
	if (nr > set->raw_capacity) {
		free(raw->counts);
		raw->counts = calloc(nr, sizeof(*raw->counts));
		set->raw_capacity = raw->counts ? nr : 0;
		if (!raw->counts)
			return -ENOMEM;
	}
	for (size_t i = 0; i < nr; i++)
		raw->counts[i] = (struct perfcounter_raw_count){
			.present = set->events->event[i % raw->nr_events].unsupported,
		};
	return 0;
}

int perfcounter_set_read(struct perfcounter_set *set, const struct perfcounter_raw_counts **counts)
{
	int err;

	*counts = &set->raw;
	update_time_enabled(set);
	err = clear_raw_counts(set) ?: update_tracker(set);
	for_each(each, set->sets, set->nr_sets)
		err = err ?: read_backend_set(*each);
	if (!err && set->exec_monitor && exec_monitor_drain(set->exec_monitor) < 0)
		err = -ENOMEM;
	for (size_t i = 0; !err && i < set->nr_sets; i++)
		store_counts(set, set->sets[i]);
	return err;
}
