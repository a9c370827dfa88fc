// SPDX-License-Identifier: GPL-2.0
/*
 * perf_event removes a task's events when it executes a set-id or unreadable
 * program, and read() does not report that. The side-band records do: an exec
 * record is normally followed by the mapping of the program's text, and here
 * by an exit record.
 */
#include <sys/resource.h>
#include <unistd.h>

#include "backend/perf_event.h"
#include "backend/side_band.h"

/* About 100 execs of dynamically linked programs. */
constexpr size_t RING_SIZE = 64 << 10;

/* Above this many events, only the first thread of each process is monitored. */
constexpr size_t MAX_DUMMY_EVENTS = 16384;

struct exec_monitor {
	struct side_band side_band;
	struct target *const *targets;
	u64 *first_event_ids;	/* of each target; the kernel's ids only grow */
	size_t nr_targets;
	struct ids fds;
	struct ids in_exec;	/* processes with an exec record and no mapping since */
};

static int monitor_thread(struct exec_monitor *monitor, size_t target_index, int tid)
{
	size_t first = monitor->fds.nr;
	int err = side_band_add_thread(&monitor->side_band, monitor->targets[target_index], tid,
				       &monitor->fds);

	if (monitor->fds.nr > first && !monitor->first_event_ids[target_index])
		monitor->first_event_ids[target_index] = monitor->side_band.first_event_id;
	return err == -ENOMEM ? err : 0;
}

/* Half of the free descriptors are left to the caller. Those below the newest are in use. */
static size_t get_max_threads(const struct side_band *side_band)
{
	struct rlimit limit;
	u64 nr_free;

	getrlimit(RLIMIT_NOFILE, &limit);
	nr_free = limit.rlim_cur - side_band->cpu_rings[side_band->cpus.nr - 1].fd;
	return MIN(MAX_DUMMY_EVENTS, nr_free / 2) / side_band->cpus.nr ?: 1;
}

static int monitor_targets(struct exec_monitor *monitor)
{
	size_t nr_threads = 0, max_threads = get_max_threads(&monitor->side_band);
	int err = 0;

	for_each(target, monitor->targets, monitor->nr_targets)
		nr_threads += (*target)->kind == TARGET_PROCESS ? (*target)->threads.nr : 1;
	for (size_t i = 0; !err && i < MIN(monitor->nr_targets, max_threads); i++) {
		const struct target *target = monitor->targets[i];

		if (target->kind != TARGET_PROCESS || nr_threads > max_threads)
			err = monitor_thread(monitor, i, target->id);
		else
			for_each(tid, target->threads.id, target->threads.nr)
				err = err ?: monitor_thread(monitor, i, *tid);
	}
	return err;
}

int exec_monitor_open(struct exec_monitor **result, struct target *const *targets,
		      size_t nr_targets, const char *sysfs)
{
	struct exec_monitor *monitor = calloc(1, sizeof(*monitor));
	int err;

	*result = nullptr;
	if (!monitor)
		return -ENOMEM;
	monitor->targets = targets;
	monitor->nr_targets = nr_targets;
	monitor->first_event_ids = calloc(nr_targets, sizeof(*monitor->first_event_ids));
	err = side_band_open(&monitor->side_band, sysfs, RING_SIZE, true);
	err = monitor->first_event_ids ? err ?: monitor_targets(monitor) : -ENOMEM;

	if (err || !monitor->fds.nr)
		exec_monitor_close(monitor);
	else
		*result = monitor;
	return err == -ENOMEM ? err : 0;
}

void exec_monitor_close(struct exec_monitor *monitor)
{
	if (!monitor)
		return;
	for_each(fd, monitor->fds.id, monitor->fds.nr)
		close(*fd);
	side_band_close(&monitor->side_band);
	ids_free(&monitor->fds);
	ids_free(&monitor->in_exec);
	free(monitor->first_event_ids);
	free(monitor);
}

int exec_monitor_get_fd(const struct exec_monitor *monitor)
{
	return monitor->side_band.epoll_fd;
}

static void mark_detached(struct exec_monitor *monitor, const struct side_band_record *record)
{
	for (size_t i = monitor->nr_targets; i--;) {
		if (monitor->first_event_ids[i] &&
		    monitor->first_event_ids[i] <= record->event_id) {
			lower_coverage(&monitor->targets[i]->coverage, monitor->targets[i],
				       record->pid);
			return;
		}
	}
}

static int process_record(void *context, const struct side_band_record *record)
{
	struct exec_monitor *monitor = context;

	if (record->is_exec)
		return ids_add(&monitor->in_exec, record->pid);
	if (record->type == PERF_RECORD_LOST)
		ids_free(&monitor->in_exec);
	else if (record->type == PERF_RECORD_MMAP)
		ids_remove(&monitor->in_exec, record->pid);
	else if (record->type == PERF_RECORD_EXIT && ids_remove(&monitor->in_exec, record->pid))
		mark_detached(monitor, record);
	return 0;
}

int exec_monitor_drain(struct exec_monitor *monitor)
{
	return side_band_drain(&monitor->side_band, process_record, monitor);
}
