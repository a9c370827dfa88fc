// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <search.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/tracker.h"

constexpr unsigned int TIME_EVENTS = BIT(PERFCOUNTER_USAGE_USER_TIME) |
				     BIT(PERFCOUNTER_USAGE_SYSTEM_TIME);
constexpr unsigned int IO_EVENTS = BIT(PERFCOUNTER_USAGE_READ_BYTES) |
				   BIT(PERFCOUNTER_USAGE_WRITE_BYTES);

struct tracked_task *tracker_find_task(const struct task_tracker *tracker, u32 tid)
{
	struct tracked_task **found = tfind(&tid, &tracker->tasks, compare_u32_keys);

	return found ? *found : nullptr;
}

static void free_task(void *task)
{
	command_line_free(&((struct tracked_task *)task)->command_line);
	free(task);
}

void tracker_remove_task(struct task_tracker *tracker, struct tracked_task *task)
{
	tdelete(task, &tracker->tasks, compare_u32_keys);
	tracker->nr_tasks--;
	free_task(task);
}

/* Inserts a copy of @model, in place of a task with the same id whose exit record was lost. */
static struct tracked_task *insert_task(struct task_tracker *tracker, struct tracked_task model)
{
	struct tracked_task *task = tracker_find_task(tracker, model.tid);

	if (task)
		tracker_remove_task(tracker, task);
	task = malloc(sizeof(*task));
	if (!task)
		return nullptr;
	*task = model;
	if (!tsearch(task, &tracker->tasks, compare_u32_keys)) {
		free(task);
		return nullptr;
	}
	tracker->nr_tasks++;
	if (tracker->enabled)
		tracker->peak_nr_tasks = MAX(tracker->peak_nr_tasks, tracker->nr_tasks);
	return task;
}

static void update_usage(struct task_tracker *tracker, struct task_usage *usage, const u64 *values)
{
	for (size_t i = 0; i < PERFCOUNTER_NR_USAGE_EVENTS; i++) {
		u64 delta = values[i] - MIN(values[i], usage->prev[i]);

		if (values[i] == UNKNOWN_USAGE)
			continue;
		if (i == PERFCOUNTER_USAGE_PEAK_RSS && tracker->enabled) {
			usage->total[i] = MAX(usage->total[i], values[i]);
			tracker->totals[i] = MAX(tracker->totals[i], values[i]);
		} else if (tracker->enabled && (usage->has_baseline || usage->known & BIT(i))) {
			usage->total[i] += delta;
			tracker->totals[i] += delta;
		}
		usage->prev[i] += delta;
		usage->known |= BIT(i);
	}
}

static void parse_io(const char *text, u64 *values)
{
	u64 nr_read, nr_written;

	if (text &&
	    sscanf(text, "rchar: %" SCNu64 " wchar: %" SCNu64, &nr_read, &nr_written) == 2) {
		values[PERFCOUNTER_USAGE_READ_BYTES] = nr_read;
		values[PERFCOUNTER_USAGE_WRITE_BYTES] = nr_written;
	}
}

/* Between vfork and exec, a child has its parent's address space. */
static bool shares_address_space(const struct tracked_task *task)
{
	return task->creator_tid && !syscall(SYS_kcmp, task->tid, task->creator_tid, KCMP_VM, 0, 0);
}

static void read_usage(struct task_tracker *tracker, struct tracked_task *task)
{
	u64 values[PERFCOUNTER_NR_USAGE_EVENTS], tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	char directory[48], text[TEXT_SIZE];
	struct proc_stat stat;
	long kib;

	memset(values, 0xff, sizeof(values));
	snprintf(directory, sizeof(directory), "/proc/%u/task/%u", task->pid, task->tid);
	if (tracker->requested & TIME_EVENTS && read_thread_stat(&stat, task->tid)) {
		values[PERFCOUNTER_USAGE_USER_TIME] = stat.user_time * tick;
		values[PERFCOUNTER_USAGE_SYSTEM_TIME] = stat.system_time * tick;
	}
	if (tracker->requested & BIT(PERFCOUNTER_USAGE_RUNQUEUE_TIME) &&
	    read_text(text, "%s/schedstat", directory) && strchr(text, ' '))
		values[PERFCOUNTER_USAGE_RUNQUEUE_TIME] = strtoull(strchr(text, ' '), nullptr, 10);
	if (tracker->requested & IO_EVENTS)
		parse_io(read_text(text, "%s/io", directory), values);
	if (tracker->requested & BIT(PERFCOUNTER_USAGE_PEAK_RSS) && !shares_address_space(task)) {
		kib = read_field(-1, "VmHWM", "%s/status", directory);
		values[PERFCOUNTER_USAGE_PEAK_RSS] = kib < 0 ? UNKNOWN_USAGE : (u64)kib << 10;
	}
	update_usage(tracker, &task->usage, values);
}

static struct tracked_task *find_or_add_task(struct task_tracker *tracker,
					     const struct perfcounter_record *record)
{
	struct tracked_task *task = tracker_find_task(tracker, record->tid), *old;
	struct tracked_task model = { record->tid, record->pid };

	if (record->type == PERFCOUNTER_RECORD_FORK) {
		model.creator_tid = record->tid == record->pid ? record->parent_tid : 0;
		model.usage.has_baseline = true;
		return insert_task(tracker, model);
	}
	if (record->type == PERFCOUNTER_RECORD_LEADER) {
		old = tracker_find_task(tracker, record->old_tid);
		if (old) {
			model.usage = old->usage;
			tracker_remove_task(tracker, old);
		}
		return insert_task(tracker, model);
	}
	if (task)
		return task;
	if (record->type == PERFCOUNTER_RECORD_LIVE && record->tid == record->pid &&
	    !(tracker->command && tracker->command->enable_on_exec) &&
	    ids_add(&tracker->without_command_line, record->pid))
		return nullptr;
	return insert_task(tracker, model);
}

/* The usage of a command starts at its first exec. Until then it is a copy of the caller. */
static bool is_before_first_exec(const struct task_tracker *tracker,
				 const struct tracked_task *task)
{
	return tracker->command && tracker->command->enable_on_exec &&
	       !tracker->command_has_started && task->pid == (u32)tracker->command->id;
}

static void apply_record_usage(struct task_tracker *tracker, struct tracked_task *task,
			       const struct task_record *record)
{
	bool enabled = tracker->enabled;

	tracker->enabled &= !is_before_first_exec(tracker, task);
	if (record->usage) {
		for (size_t i = 0; i < PERFCOUNTER_NR_USAGE_EVENTS; i++)
			tracker->unavailable |= record->usage[i] == UNKNOWN_USAGE ? BIT(i) : 0;
		update_usage(tracker, &task->usage, record->usage);
	} else if (tracker->requested && record->public.type == PERFCOUNTER_RECORD_LIVE) {
		read_usage(tracker, task);
	}
	tracker->enabled = enabled;
}

int tracker_process_record(struct task_tracker *tracker, const struct task_record *record,
			   struct tracked_task **task)
{
	enum perfcounter_record_type type = record->public.type;

	*task = nullptr;
	if (type == PERFCOUNTER_RECORD_SCAN) {
		ids_free(&tracker->exited_during_scan);
		tracker->in_scan = true;
		return 0;
	}
	if (type == PERFCOUNTER_RECORD_COMMAND_LINE ||
	    (type == PERFCOUNTER_RECORD_LIVE &&
	     ids_contain(&tracker->exited_during_scan, record->public.tid)))
		return 0;
	if (tracker->in_scan && record->public.counts && type != PERFCOUNTER_RECORD_LIVE &&
	    type != PERFCOUNTER_RECORD_EXEC &&
	    ids_add(&tracker->exited_during_scan, record->public.tid))
		return -ENOMEM;

	*task = find_or_add_task(tracker, &record->public);
	if (!*task)
		return -ENOMEM;
	if (record->public.counts)
		apply_record_usage(tracker, *task, record);
	if (type == PERFCOUNTER_RECORD_EXEC) {
		(*task)->creator_tid = 0;
		tracker->command_has_started = true;
	}
	return 0;
}

void tracker_enable(struct task_tracker *tracker, bool enable)
{
	u64 now = get_time_ns();

	if (tracker->enabled)
		tracker->time_enabled += now - tracker->enable_time;
	tracker->enable_time = now;
	tracker->enabled = enable;
	if (enable)
		tracker->peak_nr_tasks = MAX(tracker->peak_nr_tasks, tracker->nr_tasks);
}

struct sample {
	struct task_tracker *tracker;
	struct ids processes;	/* whose resident memory is in @nr_pages */
	u64 nr_pages;
};

static void sample_task(const void *node, VISIT visit, void *context)
{
	struct tracked_task *task = *(struct tracked_task *const *)node;
	struct sample *sample = context;
	struct task_tracker *tracker = sample->tracker;
	char text[TEXT_SIZE];

	if ((visit != postorder && visit != leaf) || is_before_first_exec(tracker, task))
		return;
	if (tracker->requested && !tracker->records_have_usage)
		read_usage(tracker, task);
	if (tracker->needs_rss && !ids_contain(&sample->processes, task->pid) &&
	    !shares_address_space(task) &&
	    read_text(text, "/proc/%u/task/%u/statm", task->pid, task->tid) && strchr(text, ' ') &&
	    !ids_add(&sample->processes, task->pid))
		sample->nr_pages += strtoull(strchr(text, ' '), nullptr, 10);
}

void tracker_sample(struct task_tracker *tracker)
{
	struct sample sample = { tracker };

	twalk_r(tracker->tasks, sample_task, &sample);
	ids_free(&sample.processes);
	tracker->rss = sample.nr_pages * getpagesize();
	if (tracker->enabled)
		tracker->peak_rss = MAX(tracker->peak_rss, tracker->rss);
}

static bool covers_whole_command(const struct task_tracker *tracker)
{
	return tracker->command && tracker->command->inherit && !tracker->interrupted;
}

static void set_exact_total(struct task_tracker *tracker, enum perfcounter_usage_event event,
			    u64 value)
{
	tracker->totals[event] = MAX(tracker->totals[event], value);
	tracker->exact |= BIT(event);
}

void tracker_open_command_io(struct task_tracker *tracker)
{
	char path[32], text[TEXT_SIZE] = "";

	snprintf(path, sizeof(path), "/proc/%d/io", tracker->command->id);
	tracker->command_io_fd = tracker->requested & IO_EVENTS ? open(path, O_RDONLY | O_CLOEXEC) :
								  -1;
	if (tracker->command_io_fd >= 0 && read(tracker->command_io_fd, text, sizeof(text) - 1) > 0)
		parse_io(text, tracker->command_io_baseline);
}

/* The I/O of a process includes that of the children that it has reaped. */
void tracker_read_zombie(struct task_tracker *tracker)
{
	u64 values[PERFCOUNTER_NR_USAGE_EVENTS] = {};
	char text[TEXT_SIZE] = "";
	struct proc_stat stat;

	if (tracker->records_have_usage || !covers_whole_command(tracker) ||
	    tracker->command_io_fd < 0 || !read_process_stat(&stat, tracker->command->id) ||
	    stat.state != 'Z' || pread(tracker->command_io_fd, text, sizeof(text) - 1, 0) <= 0)
		return;
	parse_io(text, values);
	for (size_t i = PERFCOUNTER_USAGE_READ_BYTES; i <= PERFCOUNTER_USAGE_WRITE_BYTES; i++)
		set_exact_total(tracker, i, values[i] - tracker->command_io_baseline[i]);
}

void tracker_apply_command_usage(struct task_tracker *tracker)
{
	const struct rusage *usage = &tracker->command->usage;

	if (tracker->records_have_usage || !covers_whole_command(tracker))
		return;
	/* The I/O of the zombie lacks that of the orphans. */
	if (tracker->has_orphans)
		tracker->exact &= ~IO_EVENTS;
	set_exact_total(tracker, PERFCOUNTER_USAGE_USER_TIME, timeval_to_nsec(usage->ru_utime));
	set_exact_total(tracker, PERFCOUNTER_USAGE_SYSTEM_TIME, timeval_to_nsec(usage->ru_stime));
	set_exact_total(tracker, PERFCOUNTER_USAGE_PEAK_RSS, (u64)usage->ru_maxrss << 10);
	tracker->peak_rss = MAX(tracker->peak_rss, (u64)usage->ru_maxrss << 10);
}

void tracker_free(struct task_tracker *tracker)
{
	if (tracker->command_io_fd >= 0)
		close(tracker->command_io_fd);
	tdestroy(tracker->tasks, free_task);
	ids_free(&tracker->without_command_line);
	ids_free(&tracker->with_pending_command_line);
	ids_free(&tracker->exited_during_scan);
}

int read_command_line(struct command_line *line, int pid)
{
	char path[32], text[PERFCOUNTER_MAX_ARGUMENTS_SIZE + 1];
	ssize_t size = -1;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		size = read(fd, text, sizeof(text));
		close(fd);
	}
	if (size <= 0)
		return 0;
	line->truncated = size == sizeof(text);
	line->arguments_size = size - line->truncated;
	line->arguments = malloc(line->arguments_size);
	if (!line->arguments)
		return -ENOMEM;
	memcpy(line->arguments, text, line->arguments_size - 1);
	line->arguments[line->arguments_size - 1] = '\0';

	snprintf(path, sizeof(path), "/proc/%d/cwd", pid);
	size = readlink(path, text, PATH_MAX);
	line->cwd = size > 0 ? strndup(text, size) : nullptr;
	line->read_time = get_time_ns();
	return size > 0 && !line->cwd ? -ENOMEM : 0;
}

void command_line_free(struct command_line *line)
{
	free(line->arguments);
	free(line->cwd);
	*line = (struct command_line){};
}
