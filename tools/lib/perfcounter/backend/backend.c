// SPDX-License-Identifier: GPL-2.0
/* Choosing a backend, and the operations that are the same for all of them. */
#include <linux/perf_counter.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/backend.h"

/* In order of preference. */
static const struct backend *const backends[] = { &perf_counter_backend, &perf_event_backend };

/*
 * Returns EFAULT, since the address of the events is null; EINVAL if the kernel
 * lacks a flag; EACCES if it is closed to this user; or a seccomp filter's error.
 */
static int probe_syscall(long number)
{
	struct perf_counter_attr attr = {
		.flags = PERF_COUNTER_PER_TASK | PERF_COUNTER_TASK_USAGE,
		.nr_events = 1,
		.event_size = sizeof(struct perf_counter_event),
	};

	return syscall(number, &attr, sizeof(attr), 0) < 0 ? errno : 0;
}

/* Unlike the call above, this one fails with EINVAL before any permission is checked. */
static bool is_syscall_filtered(long number)
{
	return syscall(number, nullptr, 0, 0) < 0 && errno != EINVAL;
}

static void probe_perf_counter(struct perf_counter_probe *probe, const char *sysfs)
{
	long number = read_number(-1, PERF_COUNTER_DIRECTORY "/syscall", sysfs);
	int result = number < 0 ? EINVAL : probe_syscall(number);
	bool is_filtered = result != EFAULT && result != EINVAL && is_syscall_filtered(number);

	*probe = (struct perf_counter_probe){
		.done = true,
		.syscall = is_filtered ? -1 : number,
		.seccomp_error = is_filtered ? result : 0,
		.has_task_usage = !is_filtered && result != EINVAL,
	};
}

int probe_kernel_features(struct kernel_features *kernel, struct perfcounter_events *events,
			  const char *backend_name)
{
	struct perf_counter_probe *probe = &events->perf_counter_probe;

	if (!probe->done)
		probe_perf_counter(probe, events->sysfs);
	*kernel = (struct kernel_features){ probe->syscall, probe->has_task_usage };
	if (!backend_name)
		return 0;
	for_each(backend, backends, ARRAY_SIZE(backends))
		if (is_same_name(backend_name, (*backend)->name))
			kernel->only_backend = *backend;
	if (!kernel->only_backend)
		return set_error(EINVAL, "the backend must be perf_counter or perf_event, not '%s'",
				 backend_name);
	if (kernel->only_backend != &perf_counter_backend)
		return 0;
	if (probe->seccomp_error)
		return set_error(probe->seccomp_error, "seccomp denies perf_counter_open: %s",
				 strerror(probe->seccomp_error));
	if (probe->syscall < 0)
		return set_error(ENOSYS, "the perf_counter backend " NEEDS_PATCHED_KERNEL);
	return 0;
}

bool is_derived_event(const struct kernel_features *kernel, const struct event *event)
{
	if (event->name_space == PERFCOUNTER_NAMESPACE_PERF_COUNTER)
		return usage_backend.supports_event(event) &&
		       (kernel->perf_counter_syscall < 0 ||
			kernel->only_backend == &perf_event_backend);
	return event_is_time(event) || event_is_usage(event);
}

const struct backend *select_backend(const struct kernel_features *kernel,
				     const struct event *group, size_t nr)
{
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		const struct backend *backend = backends[i];
		bool usable = (!kernel->only_backend || kernel->only_backend == backend) &&
			      (backend != &perf_counter_backend ||
			       kernel->perf_counter_syscall >= 0) &&
			      nr <= backend->max_members;

		for_each(event, group, nr)
			usable &= backend->supports_event(event) || is_derived_event(kernel, event);
		if (usable)
			return backend;
	}
	return nullptr;
}

int probe_event(const struct backend_set *model, struct event event)
{
	struct perfcounter_events events = *model->events;
	struct backend_set set = *model;
	int err;

	event.modifiers = MODIFIER_USER;
	events.event = &event;
	events.nr = 1;
	set.events = &events;
	set.members = &(struct member){};
	set.nr_members = 1;
	set.nr_rings = 0;
	set.state = nullptr;
	err = set.backend->open(&set);
	set.backend->close(&set);
	return err;
}

int backend_set_read(struct backend_set *set)
{
	if (set->frozen || !set->nr_members)
		return 0;
	memset(set->counts, 0, get_nr_rows(set) * set->nr_members * sizeof(*set->counts));
	return set->backend->read(set);
}

static void release_descriptors(struct backend_set *set)
{
	set->backend->close(set);
	if (set->cgroup_fd >= 0)
		close(set->cgroup_fd);
	set->cgroup_fd = -1;
}

void backend_set_freeze(struct backend_set *set)
{
	if (backend_set_read(set))
		set->coverage = PERFCOUNTER_COVERAGE_NONE;
	set->frozen = true;
	release_descriptors(set);
}

void backend_set_free(struct backend_set *set)
{
	release_descriptors(set);
	ids_free(&set->cpus);
	free(set->members);
	free(set->counts);
	free(set);
}

/* A listing of /proc can skip a thread when another exits, so the link count must agree. */
bool target_has_same_threads(const struct target *target)
{
	struct ids threads __cleanup(ids_free) = {};
	struct stat directory;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", target->id);
	if (read_thread_ids(&threads, target->id))
		return false;
	return stat(path, &directory) ||
	       (directory.st_nlink == threads.nr + 2 && ids_are_equal(&threads, &target->threads));
}

bool raise_file_limit(bool raise_hard_limit)
{
	struct rlimit limit;
	rlim_t maximum;

	getrlimit(RLIMIT_NOFILE, &limit);
	maximum = raise_hard_limit ? (rlim_t)read_number(0, "/proc/sys/fs/nr_open") :
				     limit.rlim_max;
	return maximum > limit.rlim_cur &&
	       !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ maximum, maximum });
}
