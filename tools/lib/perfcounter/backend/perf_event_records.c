// SPDX-License-Identifier: GPL-2.0
/* The task records of the perf_event backend, assembled from side-band and READ records. */
#include <search.h>
#include <stdio.h>
#include <unistd.h>

#include "backend/perf_event_tasks.h"

/* Less time than this before an exec is not worth a read of /proc. */
constexpr u64 MIN_TIME_BEFORE_EXEC_NS = NSEC_PER_MSEC;

/* The id in an older FORK record may belong to another task by now. */
constexpr u64 MAX_LATE_OPEN_DELAY_NS = NSEC_PER_SEC;

struct provider_task {
	u32 tid;		/* the key */
	u32 pid, parent_pid, parent_tid;
	char comm[PERFCOUNTER_COMM_SIZE];
	u64 start_time, exit_time;	/* the second is 0 before its EXIT record */
	struct origin *origin;
	struct late_events *late_events;	/* or nullptr */
	bool is_origin;
	bool in_exec;		/* it has an exec record, and no mapping since */
	bool has_called_exec;
	size_t nr_reads;
	struct perfcounter_count counts[];	/* for each member, from the READ records */
};

static struct provider_task *find_task(const struct task_provider *provider, u32 tid)
{
	struct provider_task **found = tfind(&tid, &provider->tasks, compare_u32_keys);

	return found ? *found : nullptr;
}

static void remove_task(struct task_provider *provider, struct provider_task *task)
{
	tdelete(task, &provider->tasks, compare_u32_keys);
	close_late_events(task->origin->set, task->late_events);
	free(task);
}

/* Removes a task whose records were lost. Its counts stay in the remainder of its origin. */
static void abandon_task(struct task_provider *provider, struct provider_task *task)
{
	task->origin->ambiguous = ~0ULL;
	provider->sink->nr_lost = provider->sink->nr_lost ?: 1;
	remove_task(provider, task);
}

static struct provider_task *add_task(struct task_provider *provider, struct origin *origin,
				      u32 pid, u32 tid)
{
	struct provider_task *task = find_task(provider, tid);

	if (task)
		abandon_task(provider, task);
	task = calloc(1, sizeof(*task) + origin->set->nr_members * sizeof(*task->counts));
	if (!task)
		return nullptr;
	*task = (struct provider_task){ .tid = tid, .pid = pid, .origin = origin };
	if (!tsearch(task, &provider->tasks, compare_u32_keys)) {
		free(task);
		return nullptr;
	}
	origin->nr_unreported++;
	return task;
}

static int register_origin(struct task_provider *provider, struct origin *origin)
{
	const struct target *target = origin->set->target;
	int pid = target->kind == TARGET_PROCESS ? target->id : read_process_id(origin->tid);
	struct provider_task *task = add_task(provider, origin, pid > 0 ? pid : origin->tid,
					      origin->tid);
	struct proc_stat stat;

	if (!task)
		return -ENOMEM;
	origin->is_registered = true;
	task->is_origin = true;
	task->start_time = target->stable_time;
	if (read_thread_stat(&stat, origin->tid)) {
		snprintf(task->comm, sizeof(task->comm), "%.15s", stat.comm);
		task->parent_pid = stat.parent_pid;
		task->parent_tid = stat.parent_pid;
	}
	return 0;
}

static struct task_record make_record(const struct provider_task *task,
				      enum perfcounter_record_type type, u64 time)
{
	struct task_record record = {
		{ type, time, task->pid, task->tid, task->parent_pid, task->parent_tid,
		  .status_unknown = true, .cpu_time = UNKNOWN_COUNT }
	};

	if (type != PERFCOUNTER_RECORD_DETACH)
		memcpy(record.public.comm, task->comm, sizeof(task->comm));
	return record;
}

static int deliver_record(struct task_provider *provider, const struct provider_task *task,
			  struct task_record record)
{
	return provider->sink->deliver(provider->sink, task->origin->set, &record);
}

static struct perfcounter_count make_time_count(u64 time)
{
	return (struct perfcounter_count){ time, time, time };
}

static struct perfcounter_count read_own_count(int fd)
{
	struct perfcounter_count count;

	return fd >= 0 && read(fd, &count, sizeof(count)) > 0 ? count : UNKNOWN_COUNT;
}

static bool is_unknown(const struct perfcounter_count *count)
{
	return count->time_enabled && !count->time_running;
}

/* Returns what the total of @origin has beyond its reported tasks and @other. */
static struct perfcounter_count read_remainder(const struct origin *origin, size_t member,
					       struct perfcounter_count other)
{
	struct perfcounter_count total;

	count_add(&other, &origin->reported[member]);
	if (origin->ambiguous >> member & 1 || read_origin_total(origin, member, &total) ||
	    total.value < other.value)
		return UNKNOWN_COUNT;
	return (struct perfcounter_count){
		total.value - other.value,
		total.time_enabled - MIN(total.time_enabled, other.time_enabled),
		total.time_running - MIN(total.time_running, other.time_running),
	};
}

/* A task that writes no READ record has the remainder, if no other task shares that. */
static void read_unreported_counts(const struct task_provider *provider, struct provider_task *task,
				   struct task_record *record)
{
	const struct origin *origin = task->origin;
	const struct provider_task *first = find_task(provider, origin->tid);
	bool shared_with_origin = origin->nr_unreported == 2 && first && first->is_origin;

	for (size_t i = 0; i < origin->set->nr_members; i++) {
		int own_fd = origin->own_fds[i];

		if (origin->nr_unreported == 1)
			task->counts[i] = read_remainder(origin, i, (struct perfcounter_count){});
		else if (!task->is_origin && shared_with_origin && own_fd >= 0)
			task->counts[i] = read_remainder(origin, i, read_own_count(own_fd));
		else
			task->counts[i] = UNKNOWN_COUNT;
		if (task->is_origin && is_unknown(&task->counts[i]))
			task->counts[i] = read_own_count(own_fd);
	}
	record->public.counts = task->counts;
	if (task->is_origin)
		record->public.cpu_time =
			make_time_count(read_own_count(origin->clock_fd).time_running);
}

/* Each event is enabled for as long as its task is on a CPU. */
static struct perfcounter_count get_cpu_time(const struct provider_task *task)
{
	struct perfcounter_count time = UNKNOWN_COUNT;

	for_each(count, task->counts, task->origin->set->nr_members)
		if (!is_unknown(count) && (is_unknown(&time) || count->time_enabled > time.value))
			time = make_time_count(count->time_enabled);
	return time;
}

/* Replaces each unknown count of @record by the lower bound from the late events of @task. */
static void read_late_counts(struct provider_task *task, struct perfcounter_record *record)
{
	const struct late_events *events = task->late_events;
	const struct backend_set *set = task->origin->set;
	struct perfcounter_count cpu_time;

	if (!events)
		return;
	cpu_time = make_time_count(events->earlier_cpu_time +
				   read_own_count(events->clock_fd).time_running);
	for (size_t i = 0; i < set->nr_members; i++) {
		if (!is_unknown(&task->counts[i]))
			continue;
		task->counts[i] = is_clock_event(get_member_event(set, i)) ? cpu_time :
				  read_own_count(events->fds[i]);
		record->lower_bounds |= 1ULL << i;
	}
	if (is_unknown(&record->cpu_time)) {
		record->cpu_time = cpu_time;
		record->cpu_time_is_lower_bound = true;
	}
}

static void read_counts_without_records(struct provider_task *task,
					struct perfcounter_record *record)
{
	for_each(count, task->counts, task->origin->set->nr_members)
		*count = UNKNOWN_COUNT;
	read_late_counts(task, record);
	task->origin->ambiguous = ~0ULL;
}

static int finish_task(struct task_provider *provider, struct provider_task *task)
{
	struct origin *origin = task->origin;
	struct task_record record = make_record(task, task->in_exec ? PERFCOUNTER_RECORD_DETACH :
						PERFCOUNTER_RECORD_EXIT, task->exit_time);
	int err;

	record.public.counts = task->counts;
	if (task->is_origin)
		read_unreported_counts(provider, task, &record);
	else if (provider->lacks_read_records)
		read_counts_without_records(task, &record.public);
	else
		record.public.cpu_time = get_cpu_time(task);
	for (size_t i = 0; i < origin->set->nr_members; i++) {
		if (task->is_origin && is_unknown(&task->counts[i]))
			origin->ambiguous |= 1ULL << i;
		else
			count_add(&origin->reported[i], &task->counts[i]);
	}
	origin->nr_unreported--;
	if (task->in_exec)
		lower_coverage(&origin->set->coverage, origin->set->target, task->pid);
	err = deliver_record(provider, task, record);
	remove_task(provider, task);
	return err;
}

static int process_fork(struct task_provider *provider, const struct side_band_record *fork)
{
	const struct provider_task *parent = find_task(provider, fork->parent_tid);
	const struct target *target = parent ? parent->origin->set->target : nullptr;
	struct provider_task *task;

	if (!parent || fork->time < target->stable_time ||
	    (!target->inherit && (target->kind == TARGET_THREAD || fork->pid != parent->pid)))
		return 0;
	task = add_task(provider, parent->origin, fork->pid, fork->tid);
	if (!task)
		return -ENOMEM;
	task->parent_pid = fork->parent_pid;
	task->parent_tid = fork->parent_tid;
	task->start_time = fork->time;
	if (provider->lacks_read_records && get_time_ns() - fork->time < MAX_LATE_OPEN_DELAY_NS)
		task->late_events = open_late_events(task->origin->set, task->tid);
	memcpy(task->comm, parent->comm, sizeof(task->comm));
	return deliver_record(provider, task,
			      make_record(task, PERFCOUNTER_RECORD_FORK, fork->time));
}

struct thread_search {
	u32 pid;
	struct provider_task *found;
};

static void match_process(const void *node, VISIT visit, void *context)
{
	struct provider_task *task = *(struct provider_task *const *)node;
	struct thread_search *search = context;

	if (task->pid == search->pid && !task->exit_time)
		search->found = task;
}

/* A thread that calls exec takes the id of its process, once all other threads have exited. */
static int promote_thread(struct task_provider *provider, const struct side_band_record *exec)
{
	struct thread_search search = { exec->pid };
	struct task_record record;

	twalk_r(provider->tasks, match_process, &search);
	if (!search.found)
		return 0;
	record = make_record(search.found, PERFCOUNTER_RECORD_LEADER, exec->time);
	record.public.old_tid = search.found->tid;
	record.public.tid = exec->tid;
	tdelete(search.found, &provider->tasks, compare_u32_keys);
	search.found->tid = exec->tid;
	if (!tsearch(search.found, &provider->tasks, compare_u32_keys)) {
		close_late_events(search.found->origin->set, search.found->late_events);
		free(search.found);
		return -ENOMEM;
	}
	return deliver_record(provider, search.found, record);
}

/*
 * No record has the counts at an exec. But the task cannot have run for longer
 * than the time that has passed since, which bounds its CPU time before.
 */
static u64 bound_time_before_exec(const struct provider_task *task, u64 exec_time)
{
	u64 cpu_time, elapsed;

	if (exec_time - task->start_time < MIN_TIME_BEFORE_EXEC_NS)
		return 0;
	cpu_time = task->is_origin ? read_own_count(task->origin->clock_fd).time_running :
		   (u64)read_number(0, "/proc/%u/task/%u/schedstat", task->pid, task->tid);
	elapsed = get_time_ns() - exec_time;
	return cpu_time - MIN(cpu_time, elapsed);
}

static int process_exec(struct task_provider *provider, struct provider_task *task, u64 time)
{
	struct task_record record = make_record(task, PERFCOUNTER_RECORD_EXEC, time);
	struct perfcounter_count counts[PERFCOUNTER_MAX_TASK_EVENTS];
	const struct backend_set *set = task->origin->set;
	bool starts_counting = task->is_origin && set->target->enable_on_exec &&
			       !task->has_called_exec;

	task->in_exec = true;
	task->has_called_exec = true;
	record.public.counts = counts;
	record.public.cpu_time = make_time_count(starts_counting ? 0 :
						 bound_time_before_exec(task, time));
	record.public.cpu_time_is_lower_bound = !starts_counting;
	for (size_t i = 0; i < set->nr_members; i++) {
		bool is_clock = is_clock_event(get_member_event(set, i));

		counts[i] = is_clock || starts_counting ? record.public.cpu_time : UNKNOWN_COUNT;
		record.public.lower_bounds |= (u64)(is_clock && !starts_counting) << i;
	}
	return deliver_record(provider, task, record);
}

/* The first mapping after an exec is that of the program. */
static int process_mapping(struct task_provider *provider, struct provider_task *task,
			   const struct side_band_record *mapping)
{
	struct task_record record = make_record(task, PERFCOUNTER_RECORD_COMMAND_LINE,
						mapping->time);
	bool is_first = task->in_exec;

	task->in_exec = false;
	record.public.executable = mapping->name;
	return is_first && provider->sink->command_lines ? deliver_record(provider, task, record) :
							   0;
}

static int process_task_record(struct task_provider *provider, struct provider_task *task,
			       const struct side_band_record *record)
{
	switch (record->type) {
	case PERF_RECORD_COMM:
		memcpy(task->comm, record->name, sizeof(task->comm));
		return record->is_exec ? process_exec(provider, task, record->time) : 0;
	case PERF_RECORD_MMAP:
		return process_mapping(provider, task, record);
	case PERF_RECORD_EXIT:
		task->exit_time = record->time;
		break;
	case PERF_RECORD_READ:
		if (record->owner != task->origin)
			return 0;
		if (!task->nr_reads++)
			memset(task->counts, 0,
			       task->origin->set->nr_members * sizeof(*task->counts));
		add_cpu_count(&task->counts[record->member], &record->count,
			      get_member_event(task->origin->set, record->member));
		break;
	}
	if (task->exit_time && (task->is_origin || provider->lacks_read_records ||
				task->nr_reads == task->origin->nr_open_rings))
		return finish_task(provider, task);
	return 0;
}

static void clear_in_exec(const void *node, VISIT visit, void *context)
{
	(*(struct provider_task *const *)node)->in_exec = false;
}

static int process_record(void *context, const struct side_band_record *record)
{
	struct task_provider *provider = context;
	struct provider_task *task;
	int err = 0;

	if (record->type == PERF_RECORD_LOST) {
		provider->sink->nr_lost += record->count.value;
		twalk_r(provider->tasks, clear_in_exec, nullptr);
		return 0;
	}
	if (record->type == PERF_RECORD_FORK)
		return process_fork(provider, record);
	if (record->is_exec && !find_task(provider, record->tid))
		err = promote_thread(provider, record);
	task = find_task(provider, record->tid);
	/* The counts of a task whose FORK record was lost stay in the remainder. */
	if (!task && record->type == PERF_RECORD_READ && record->count.value)
		((struct origin *)record->owner)->ambiguous |= 1ULL << record->member;
	return err || !task ? err : process_task_record(provider, task, record);
}

int drain_provider(struct backend_set *const *sets, size_t nr, struct record_sink *sink)
{
	struct task_provider *provider = sink->state;
	int result = 0;

	if (!provider)
		return 0;
	for_each(set, sets, nr) {
		const struct task_backend_state *state = (*set)->state;

		for_each(origin, state->origins, state->nr_origins)
			if (!(*origin)->is_registered)
				result = result ?: register_origin(provider, *origin);
		repeat_enable(*set);
	}
	result = result ?: side_band_drain(&provider->side_band, process_record, provider);
	return MIN(result, 0);
}

struct task_list {
	struct provider_task **tasks;
	size_t nr;
	bool failed;
};

static void append_task(const void *node, VISIT visit, void *context)
{
	struct task_list *list = context;
	struct provider_task **slot;

	if (visit != postorder && visit != leaf)
		return;
	slot = array_append(&list->tasks, &list->nr);
	list->failed |= !slot;
	if (slot)
		*slot = *(struct provider_task *const *)node;
}

static int compare_start_times(const void *left, const void *right)
{
	const struct provider_task *const *a = left, *const *b = right;

	return (*a)->start_time != (*b)->start_time ?
		       ((*a)->start_time < (*b)->start_time ? -1 : 1) :
		       compare_u32_keys(*a, *b);
}

static int deliver_live_task(struct task_provider *provider, struct provider_task *task)
{
	struct task_record record = make_record(task, PERFCOUNTER_RECORD_LIVE, task->start_time);
	struct perfcounter_count counts[PERFCOUNTER_MAX_TASK_EVENTS];
	struct proc_stat stat;

	/* After a loss, a task that is gone from /proc will get no more records. */
	if (provider->sink->nr_lost && !read_thread_stat(&stat, task->tid)) {
		abandon_task(provider, task);
		return 0;
	}
	if (task->nr_reads) {
		for_each(count, counts, task->origin->set->nr_members)
			*count = UNKNOWN_COUNT;
		record.public.counts = counts;
	} else {
		read_unreported_counts(provider, task, &record);
		if (!task->is_origin)
			record.public.cpu_time = get_cpu_time(task);
	}
	/* A task that was created during the read has a part of the remainder. */
	if (side_band_has_records(&provider->side_band) && !task->nr_reads)
		for (size_t i = 0; i < task->origin->set->nr_members; i++)
			task->counts[i] = task->is_origin ?
						  read_own_count(task->origin->own_fds[i]) :
						  UNKNOWN_COUNT;
	read_late_counts(task, &record.public);
	return deliver_record(provider, task, record);
}

int scan_provider(struct backend_set *const *sets, size_t nr, struct record_sink *sink)
{
	struct task_provider *provider = sink->state;
	struct task_list list = {};
	int err;

	err = drain_provider(sets, nr, sink) ?:
	      sink->deliver(sink, nullptr, &(struct task_record){ { PERFCOUNTER_RECORD_SCAN } });
	if (err || !provider)
		return err;
	sink->nr_lost += !sink->nr_lost && provider->side_band.has_overflowed;
	twalk_r(provider->tasks, append_task, &list);
	err = list.failed ? -ENOMEM : 0;
	/* A parent comes before its children. */
	if (list.nr)
		qsort(list.tasks, list.nr, sizeof(*list.tasks), compare_start_times);
	for_each(task, list.tasks, list.nr)
		err = err ?: deliver_live_task(provider, *task);
	free(list.tasks);
	return err;
}

/* The sets have closed the descriptors. */
static void free_task(void *task)
{
	free(((struct provider_task *)task)->late_events);
	free(task);
}

void close_provider(struct record_sink *sink)
{
	struct task_provider *provider = sink->state;

	if (!provider)
		return;
	side_band_close(&provider->side_band);
	tdestroy(provider->tasks, free_task);
	free(provider);
	sink->state = nullptr;
}
