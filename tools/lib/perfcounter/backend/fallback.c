// SPDX-License-Identifier: GPL-2.0
/* Opening a backend set: the fallback for each error, or else its message. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "backend/backend.h"

static bool is_denied(int err)
{
	return err == -EACCES || err == -EPERM;
}

static bool is_unsupported(int err)
{
	return err == -ENOENT || err == -EOPNOTSUPP || err == -EINVAL || err == -ENODEV ||
	       err == -ENXIO;
}

/* Lists the paranoid settings that are above @level. perf_event's applies to both backends. */
static void format_paranoid_settings(char *text, size_t size, const struct backend_set *set,
				     int level)
{
	static const char *const names[] = { "perf_counter_paranoid", "perf_event_paranoid" };

	*text = '\0';
	for (size_t i = set->backend != &perf_counter_backend; i < ARRAY_SIZE(names); i++)
		if (read_number(level, "/proc/sys/kernel/%s", names[i]) > level)
			snprintf(text + strlen(text), size - strlen(text), " kernel.%s=%d",
				 names[i], level);
}

static int report_denial(const struct backend_set *set, const struct event *event,
			 bool kernel_mode)
{
	char subject[256] = "whole CPUs", settings[128];
	int id = set->target->id;

	if (!set->cpus.nr && kill(id, 0) && errno == EPERM)
		return set_error(EACCES, "may not count task %d: it is another user's; use sudo",
				 id);
	if (!set->cpus.nr)
		snprintf(subject, sizeof(subject), "'%.200s'%s", event->name,
			 kernel_mode ? " in kernel mode" : "");
	format_paranoid_settings(settings, sizeof(settings), set,
				 set->cpus.nr ? 0 : kernel_mode ? 1 : 2);
	if (*settings && geteuid())
		return set_error(EACCES, "may not count %s: use sudo, or allow it with sysctl%s",
				 subject, settings);
	return set_error(EACCES, "may not count %s with %s: %s; %s", subject, set->backend->name,
			 "seccomp or a security module forbids it, or the task cannot be traced",
			 "try with CAP_PERFMON and CAP_SYS_PTRACE");
}

static int report_open_error(const struct backend_set *set, const struct event *event, int err)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	if (err == -ESRCH)
		return set_error(ESRCH, "cannot open event '%s' on task %d: %s", event->name,
				 set->target->id, strerror(ESRCH));
	if (err == -EMFILE)
		return set_error(EMFILE, "%s needs more than %llu descriptors; raise ulimit -Hn",
				 set->backend->name, (unsigned long long)files.rlim_cur);
	if (err == -EDQUOT)
		return set_error(EDQUOT, "perf_counter_open: uid %u exceeds its quota of %s",
				 getuid(),
				 "sets or hardware events; close other sets, or use CAP_PERFMON");
	if (err == -ENOSPC && set->backend == &perf_counter_backend)
		return set_error(ENOSPC,
				 "perf_counter_open: task %d has the maximum number of sets",
				 set->target->id);
	if (err == -EAGAIN && set->nr_rings)
		return set_error(EAGAIN, "the rings of task records exceed %s",
				 "RLIMIT_MEMLOCK; raise ulimit -l");
	/* The backend has stored a message of its own. */
	if (err == -ECANCELED)
		return err;
	return set_error(-err, "%s cannot open '%s': %s", set->backend->name, event->name,
			 strerror(-err));
}

/* perf_event accepts kernel threads, and has no quotas. */
static bool fall_back_to_perf_event(struct backend_set *set)
{
	if (set->backend != &perf_counter_backend || set->kernel->only_backend || set->nr_rings ||
	    access("/proc/sys/kernel/perf_event_paranoid", F_OK))
		return false;
	for (size_t i = 0; i < set->nr_members; i++)
		if (!perf_event_backend.supports_event(get_member_event(set, i)))
			return false;
	set->backend = &perf_event_backend;
	for (size_t i = 0; !set->target->optional && i < set->nr_members; i++)
		get_member_event(set, i)->backend = set->backend->name;
	return true;
}

/* For some targets perf_event returns the errors of an unsupported event, whatever the event. */
static int check_target(const struct backend_set *set)
{
	static const struct event dummy = {
		.type = PERF_TYPE_SOFTWARE,
		.config = { PERF_COUNT_SW_DUMMY },
	};
	const char *cgroup = get_member_event(set, 0)->cgroup;

	if (set->backend != &perf_event_backend)
		return 0;
	/* Linux enables this implicit controller only along with another. */
	if (cgroup && probe_event(set, dummy) == -ENOENT)
		return set_error(ENOENT, "perf_event is not active in '%s'; %s", cgroup,
				 "write +pids to the root's cgroup.subtree_control");
	if (set->target->kind == TARGET_PROCESS && !set->target->inherit &&
	    probe_event(set, dummy) == -EINVAL)
		return set_error(ENOSYS, "counting process %d without its children needs %s",
				 set->target->id, "Linux 5.13 or later");
	return 0;
}

/* Changes @set or the event so that the next open can succeed, or reports the error. */
static int handle_event_error(struct backend_set *set, size_t member)
{
	struct event *event = get_member_event(set, member);
	int err = set->members[member].error;

	if (is_denied(err)) {
		if (set->cpus.nr || event->modifiers & MODIFIER_MODES)
			return report_denial(set, event, event_counts_mode(event, MODIFIER_KERNEL));
		return event_deny_kernel_mode(event);
	}
	if (!is_unsupported(err))
		return report_open_error(set, event, err);
	/* Its PMU cannot exclude the kernel, so the denial is the cause. */
	if (event->kernel_denied && !event_is_on_core_pmu(event))
		return report_denial(set, event, true);

	/* Without perf_event, this open is the first to find a generic event unsupported. */
	if (!is_in_group(set, member) ||
	    (set->events->group_all && event_is_generic(event) && err != -EINVAL)) {
		event->unsupported = true;
	} else if (event->modifiers & MODIFIER_WEAK) {
		for_each(other, set->members, set->nr_members)
			other->grouped = false;
	} else {
		return set_error(-err, "'%s' is not supported%s; %s", event->name,
				 err == -EINVAL ? " together with the rest" : "",
				 "take it out of its group, or add :W to that");
	}
	return 0;
}

/* An exec can end every listed thread of a process. The caller then attaches again. */
static bool has_thread_list_changed(const struct backend_set *set)
{
	return set->backend->attaches_per_thread && set->target->kind == TARGET_PROCESS &&
	       !target_has_same_threads(set->target);
}

static bool can_skip_target(const struct backend_set *set, int err)
{
	if (err == -ESRCH)
		return set->target->optional || has_thread_list_changed(set);
	return is_denied(err) &&
	       (set->target->is_descendant || (set->target->optional && !geteuid()));
}

static int handle_member_errors(struct backend_set *set, int open_error)
{
	size_t nr_failed = 0, nr_kept = 0;
	int err = 0;

	for (size_t i = 0; !err && i < set->nr_members; i++) {
		if (set->members[i].error) {
			err = handle_event_error(set, i);
			nr_failed++;
		}
	}
	if (!nr_failed && is_denied(open_error))
		return report_denial(set, get_member_event(set, 0), false);
	if (!nr_failed)
		return report_open_error(set, get_member_event(set, 0), open_error);

	for (size_t i = 0; i < set->nr_members; i++)
		if (!get_member_event(set, i)->unsupported)
			set->members[nr_kept++] = set->members[i];
	set->nr_members = nr_kept;
	return err;
}

static int handle_open_error(struct backend_set *set, int err)
{
	if (err == -EMFILE && raise_file_limit(true))
		return 0;
	if ((err == -EPERM || err == -EDQUOT || err == -ENOSPC) && fall_back_to_perf_event(set))
		return 0;
	if (can_skip_target(set, err)) {
		if (is_denied(err) && set->target->is_descendant)
			set->coverage = PERFCOUNTER_COVERAGE_PARTIAL;
		set->nr_members = 0;
		return 0;
	}
	return (is_unsupported(err) ? check_target(set) : 0) ?: handle_member_errors(set, err);
}

int backend_set_open(struct backend_set *set)
{
	/* A context switch or a migration has no mode, so both backends ignore one. */
	for (size_t i = 0; i < set->nr_members; i++) {
		struct event *event = get_member_event(set, i);

		if (event_is_kernel_only(event) && !event->kernel_denied)
			event->modifiers &= ~MODIFIER_MODES;
	}
	while (set->nr_members) {
		int err;

		for_each(member, set->members, set->nr_members)
			member->error = 0;
		err = set->backend->open(set);
		if (!err)
			break;
		set->backend->close(set);
		err = handle_open_error(set, err);
		if (err)
			return err;
	}
	set->counts = calloc(get_nr_rows(set) * set->nr_members ?: 1, sizeof(*set->counts));
	return set->counts ? 0 : -ENOMEM;
}
