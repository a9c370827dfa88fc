// SPDX-License-Identifier: GPL-2.0
/* Divides the events of one target into as few backend sets as the backends allow. */
#include <fcntl.h>
#include <unistd.h>

#include "set/set.h"

/* A longer search would make planning quadratic in the number of cgroups. */
constexpr size_t MAX_SETS_SEARCHED = 256;

/* A group of events, and the backend set that it needs. */
struct planned_group {
	size_t first, nr;
	struct event *events;
	struct backend_set model;
};

static void planned_group_free(struct planned_group *group)
{
	ids_free(&group->model.cpus);
	if (group->model.cgroup_fd >= 0)
		close(group->model.cgroup_fd);
}

static int read_package_key(const char *sysfs, int cpu)
{
	const char *directory = "devices/system/cpu";
	long package = read_number(0, "%s/%s/cpu%d/topology/physical_package_id", sysfs, directory,
				   cpu);
	long die = read_number(0, "%s/%s/cpu%d/topology/die_id", sysfs, directory, cpu);

	return (package & 0x7fff) << 16 | (die & 0xffff);
}

/* An uncore event counts on its own CPUs, even if the target is a task. */
static int select_cpus(struct planned_group *group, const struct ids *candidates)
{
	struct ids packages __cleanup(ids_free) = {};

	for_each(event, group->events, group->nr)
		if (!candidates->nr && event_is_uncore(event))
			candidates = &event->cpus;
	for_each(cpu, candidates->id, candidates->nr) {
		size_t nr_packages = packages.nr;
		bool selected = true;

		for_each(event, group->events, group->nr)
			selected &= !event->cpus.nr || ids_contain(&event->cpus, *cpu);
		if (selected && group->events->per_package) {
			if (ids_add(&packages, read_package_key(group->model.events->sysfs, *cpu)))
				return -ENOMEM;
			selected = packages.nr > nr_packages;
		}
		if (selected && ids_add(&group->model.cpus, *cpu))
			return -ENOMEM;
	}
	return 0;
}

static int get_candidate_cpus(struct ids *candidates, const struct perfcounter_set *set,
			      const struct backend *backend, int new_cpu)
{
	if (new_cpu >= 0)
		return ids_add(candidates, new_cpu);
	for_each(cpu, set->cpus.id, set->cpus.nr)
		if ((backend->follows_cpu_hotplug || ids_contain(&set->online_cpus, *cpu)) &&
		    ids_add(candidates, *cpu))
			return -ENOMEM;
	if (targets_cpus(set) && !set->options.nr_cpus && backend->follows_cpu_hotplug &&
	    read_cpu_list(candidates, set->events->sysfs, "possible") == -ENOMEM)
		return -ENOMEM;
	return 0;
}

/* Whether the sets of @group that are open count @cpu, which has just come online. */
static bool covers_new_cpu(const struct perfcounter_set *set, const struct planned_group *group,
			   int cpu)
{
	if (group->events->per_package || event_is_uncore(group->events))
		return true;
	if (!group->model.backend->follows_cpu_hotplug)
		return false;
	if (!group->events->cpus.nr)
		return true;
	for_each(each, set->sets, set->nr_sets)
		for_each(member, (*each)->members, (*each)->nr_members)
			if (member->event_index == group->first && !(*each)->frozen &&
			    ids_contain(&(*each)->cpus, cpu))
				return true;
	return false;
}

static bool can_add_group(const struct backend_set *candidate, const struct planned_group *group)
{
	const struct backend_set *model = &group->model;
	const struct backend *backend = model->backend;
	bool possible = !candidate->counts && candidate->backend == backend &&
			candidate->events == model->events && candidate->nr_members &&
			candidate->nr_members + group->nr <= backend->max_members &&
			!strcmp(get_member_event(candidate, 0)->cgroup ?: "",
				group->events->cgroup ?: "") &&
			candidate->summed == model->summed &&
			ids_are_equal(&candidate->cpus, &model->cpus);

	for (size_t i = 0; possible && backend->can_share_set && i < group->nr; i++)
		possible = backend->can_share_set(candidate, &group->events[i]);
	return possible;
}

/* Returns a set that can take @group, or a new one that takes over its CPUs and its cgroup. */
static struct backend_set *find_or_add_set(struct perfcounter_set *set, struct planned_group *group)
{
	struct backend_set *added, **slot;

	for (size_t i = set->nr_sets; i-- && set->nr_sets - i <= MAX_SETS_SEARCHED;) {
		if (set->sets[i]->target != group->model.target)
			break;
		if (can_add_group(set->sets[i], group))
			return set->sets[i];
	}
	added = malloc(sizeof(*added));
	slot = added ? array_append(&set->sets, &set->nr_sets) : nullptr;
	if (!slot) {
		free(added);
		return nullptr;
	}
	*added = group->model;
	*slot = added;
	group->model.cpus = (struct ids){};
	group->model.cgroup_fd = -1;
	return added;
}

static int report_missing_backend(const struct perfcounter_set *set,
				  const struct planned_group *group)
{
	const struct backend *only = set->kernel.only_backend;

	for_each(event, group->events, group->nr)
		if (only && !only->supports_event(event))
			return set_error(EINVAL, "%s cannot count '%s'; use the default backend",
					 only->name, event->name);
	return set_error(EINVAL, "no backend supports all %zu events of the group '%s'; split it",
			 group->nr, group->events->name);
}

static int add_members(struct perfcounter_set *set, struct planned_group *group)
{
	const struct backend *backend = group->model.backend;
	struct backend_set *chosen = nullptr;

	for (size_t i = 0; i < group->nr; i++) {
		bool grouped = chosen;
		struct member *member;

		if (!backend->supports_event(&group->events[i]))
			continue;
		group->events[i].backend = backend->name;
		chosen = chosen ?: find_or_add_set(set, group);
		member = chosen ? array_append(&chosen->members, &chosen->nr_members) : nullptr;
		if (!member)
			return -ENOMEM;
		*member = (struct member){ group->first + i, grouped };
	}
	return chosen ? 0 : report_missing_backend(set, group);
}

static int open_cgroup(const struct perfcounter_set *set, struct planned_group *group)
{
	char *path __auto_free = nullptr;
	const char *name = group->events->cgroup;
	const char *root;
	bool is_v2;

	root = cgroup_get_root(&is_v2);
	if (!root)
		return -ENOENT;
	path = cgroup_get_path(root, name);
	if (!path)
		return -ENOMEM;
	if (!is_v2 && !set->kernel.only_backend && group->model.backend == &perf_counter_backend)
		group->model.backend = &perf_event_backend;
	group->model.cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* One that is removed during a run is opened again when it reappears. */
	if (group->model.cgroup_fd < 0 && !set->is_open)
		return set_error(errno, "cannot open the cgroup '%s' at %s: %m", name, path);
	return 0;
}

static int plan_group(struct perfcounter_set *set, struct planned_group requested, int new_cpu)
{
	struct planned_group group __cleanup(planned_group_free) = requested;
	struct ids candidates __cleanup(ids_free) = {};
	const struct event *leader = group.events;
	int err = leader->cgroup ? open_cgroup(set, &group) : 0;

	if (err || (leader->cgroup && group.model.cgroup_fd < 0) ||
	    (new_cpu >= 0 && covers_new_cpu(set, &group, new_cpu)))
		return err;
	err = get_candidate_cpus(&candidates, set, group.model.backend, new_cpu) ?:
	      select_cpus(&group, &candidates);
	if (err)
		return err;
	if (targets_cpus(set) && !group.model.cpus.nr)
		return set->is_open ? 0 : set_error(ENODEV, "'%s' counts on none of these CPUs; %s",
						    leader->name, "count all CPUs instead");

	/* A snapshot event belongs to a whole cgroup, not to its CPUs. */
	group.model.summed = !targets_cpus(set) ||
			     leader->name_space != PERFCOUNTER_NAMESPACE_PERF_EVENT;
	return add_members(set, &group);
}

bool is_tracker_event(const struct perfcounter_set *set, const struct event *event)
{
	if (!event_is_time(event))
		return is_derived_event(&set->kernel, event);
	/* perf_counter's records have exact times, where /proc has clock ticks and no orphans. */
	return get_usage_index(event) >= 0 && !targets_cpus(set) && !has_thread_targets(set) &&
	       (set->delivers_records || set->record_backend == &perf_counter_backend);
}

/* Each derived event has a set of its own, even if it was typed in a group. */
static int plan_derived_events(struct perfcounter_set *set, const struct planned_group *group)
{
	int err = 0;

	for (size_t i = 0; !err && i < group->nr; i++) {
		struct planned_group single = { group->first + i, 1, &group->events[i],
						group->model };
		bool is_tracked = is_tracker_event(set, single.events);

		single.events->is_tracked = is_tracked;
		single.model.backend = is_tracked ? &usage_backend : &time_backend;
		/* Only user and system time from /proc are read for each target. */
		if (is_derived_event(&set->kernel, single.events) &&
		    (!group->model.target_index ||
		     (!is_tracked && get_usage_index(single.events) >= 0)))
			err = plan_group(set, single, -1);
	}
	return err;
}

static bool has_only_derived_events(const struct perfcounter_set *set,
				    const struct planned_group *group)
{
	for_each(event, group->events, group->nr)
		if (!is_derived_event(&set->kernel, event))
			return false;
	return true;
}

static const struct backend *select_group_backend(const struct perfcounter_set *set,
						  const struct planned_group *group)
{
	const struct backend *backend = select_backend(&set->kernel, group->events, group->nr);

	if (backend && set->record_backend == &perf_event_task_backend &&
	    set->records.events == set->events && can_record_group(set, group->events, group->nr))
		return &perf_event_task_backend;
	return backend;
}

int plan_sets(struct perfcounter_set *set, size_t target_index, struct plan_range range)
{
	struct planned_group group = {
		.model = {
			.kernel = &set->kernel,
			.events = set->events,
			.target = set->targets[target_index],
			.target_index = target_index,
			.cgroup_fd = -1,
			.sink = &set->records.sink,
		},
	};
	int err = 0;

	for (group.first = range.first_event; !err && group.first < range.end_event;
	     group.first += group.nr) {
		group.events = &set->events->event[group.first];
		group.nr = events_find_group_end(set->events, group.first) - group.first;
		err = range.skip_time_events ? 0 : plan_derived_events(set, &group);
		if (err || has_only_derived_events(set, &group) || group.events->unsupported ||
		    (target_index && event_is_uncore(group.events)))
			continue;
		group.model.backend = select_group_backend(set, &group);
		err = group.model.backend ? plan_group(set, group, range.cpu) :
					    report_missing_backend(set, &group);
	}
	if (err || !set->record_backend || set->records.events == set->events)
		return err;

	group.model.backend = set->record_backend;
	group.model.events = set->records.events;
	return plan_group(set, (struct planned_group){ 0, 1, &set->records.clock, group.model },
			  -1);
}
