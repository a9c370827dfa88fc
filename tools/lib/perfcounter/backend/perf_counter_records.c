// SPDX-License-Identifier: GPL-2.0
/* The task records of the perf_counter backend: its ring, and its table of live tasks. */
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/perf_counter.h"

/*
 * With eight events this holds 6,000 processes, which is a tenth of a second at
 * the highest fork rate. It leaves half of the usual RLIMIT_MEMLOCK to other runs.
 */
constexpr u32 RING_SIZE = 4 << 20;

/* An early wakeup leaves nearly all of the ring for the time in which the reader waits for a CPU. */
constexpr u32 WAKEUP_DIVISOR = 32;

static void set_ring_size(struct perf_counter_attr *attr, u32 size)
{
	attr->ring_size = size;
	attr->ring_wakeup = size / WAKEUP_DIVISOR;
}

bool shrink_ring(struct perf_counter_attr *attr)
{
	if (attr->ring_size <= (u32)getpagesize())
		return false;
	set_ring_size(attr, attr->ring_size / 2);
	return true;
}

void request_ring(struct perf_counter_attr *attr, const struct backend_set *set)
{
	attr->flags |= PERF_COUNTER_PER_TASK | PERF_COUNTER_TASK_USAGE |
		       (set->sink->command_lines ? PERF_COUNTER_COMMAND_LINE : 0);
	set_ring_size(attr, RING_SIZE);
	while (attr->ring_size > RING_SIZE / set->nr_rings && shrink_ring(attr))
		;
}

int map_ring(struct perf_counter_state *state, size_t size)
{
	void *ring = mmap(nullptr, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  state->fd, 0);

	if (ring == MAP_FAILED)
		return set_error(ECANCELED, "cannot map the ring of task records: %m");
	state->ring = ring;
	state->ring_size = size;
	return 0;
}

void unmap_ring(struct perf_counter_state *state)
{
	if (state->ring)
		munmap(state->ring, getpagesize() + state->ring_size);
}

static size_t get_task_size(size_t nr_values)
{
	return sizeof(struct perf_counter_task) + nr_values * sizeof(struct perf_counter_value) +
	       (nr_values ? sizeof(struct perf_counter_usage) : 0);
}

static const struct record_format {
	bool is_task;
	bool has_values;
	enum perfcounter_record_type type;
} formats[] = {
	[PERF_COUNTER_RECORD_FORK] = { true, false, PERFCOUNTER_RECORD_FORK },
	[PERF_COUNTER_RECORD_EXEC] = { true, true, PERFCOUNTER_RECORD_EXEC },
	[PERF_COUNTER_RECORD_EXIT] = { true, true, PERFCOUNTER_RECORD_EXIT },
	[PERF_COUNTER_RECORD_DETACH] = { true, true, PERFCOUNTER_RECORD_DETACH },
	[PERF_COUNTER_RECORD_LEADER] = { true, false, PERFCOUNTER_RECORD_LEADER },
	[PERF_COUNTER_RECORD_LIVE] = { true, true, PERFCOUNTER_RECORD_LIVE },
};

static struct record_format get_format(u32 type)
{
	return type < ARRAY_SIZE(formats) ? formats[type] : (struct record_format){};
}

static int deliver_command_line(const struct backend_set *set, const struct perf_counter_task *task)
{
	size_t offset = get_task_size(set->nr_members) + sizeof(struct perf_counter_command_line);
	const struct perf_counter_command_line *line = (void *)task +
						       get_task_size(set->nr_members);
	struct task_record record = {
		{ PERFCOUNTER_RECORD_COMMAND_LINE, task->time, task->pid, task->tid }
	};

	if (task->header.size < offset ||
	    task->header.size - offset < (u64)line->arguments_size + line->cwd_size)
		return set_error(EPROTO, "the exec record of pid %u is truncated", task->pid);
	record.public.arguments = line->arguments_size ? line->data : nullptr;
	record.public.arguments_size = line->arguments_size;
	record.public.arguments_truncated = line->flags & PERF_COUNTER_ARGUMENTS_TRUNCATED;
	record.public.cwd = line->cwd_size ? line->data + line->arguments_size : nullptr;
	return set->sink->deliver(set->sink, set, &record);
}

static int deliver_task(const struct backend_set *set, const struct perf_counter_task *task)
{
	struct record_format format = get_format(task->header.type);
	struct task_record record = {
		.public = {
			.type = format.type,
			.time = task->time,
			.pid = task->pid,
			.tid = task->tid,
			.parent_pid = task->parent_pid,
			.parent_tid = task->parent_tid,
			.old_tid = task->old_tid,
			.status = task->status,
		},
	};
	int err;

	memcpy(record.public.comm, task->comm, sizeof(record.public.comm) - 1);
	if (format.has_values) {
		u64 cpu_time = task->values->time_enabled;

		record.public.counts = (const void *)task->values;
		record.public.cpu_time = (struct perfcounter_count){ cpu_time, cpu_time, cpu_time };
		record.usage = (const void *)&task->values[set->nr_members];
	}
	err = set->sink->deliver(set->sink, set, &record);
	if (!err && format.type == PERFCOUNTER_RECORD_EXEC && set->sink->command_lines)
		err = deliver_command_line(set, task);
	return err;
}

static void consume_bytes(struct perf_counter_state *state, size_t size)
{
	state->tail += size;
	__atomic_store_n(&state->ring->tail, state->tail, __ATOMIC_RELEASE);
}

/* Sets @task to the next task record of @set, or to nullptr at the head. */
static int peek_task(const struct backend_set *set, const struct perf_counter_task **task)
{
	struct perf_counter_state *state = set->state;
	const char *data = (char *)state->ring + state->ring->data_offset;

	for (*task = nullptr; state->tail != state->head;) {
		size_t offset = state->tail & (state->ring_size - 1);
		const struct perf_counter_header *header = (const void *)(data + offset);
		struct record_format format = get_format(header->type);
		size_t min_size = !format.is_task ? sizeof(*header) :
				  get_task_size(format.has_values ? set->nr_members : 0);
		u64 unread = state->head - state->tail;

		if (header->size % 8 || header->size < min_size || header->size > unread ||
		    header->size > state->ring_size - offset || unread > state->ring_size)
			return set_error(EPROTO,
					 "the ring of task records is corrupt at byte %" PRIu64,
					 state->tail);
		if (format.is_task) {
			*task = (const void *)header;
			break;
		}
		consume_bytes(state, header->size);
	}
	return 0;
}

/* Fixes how far the rings are drained, and returns how many records they ever dropped. */
static u64 load_heads(struct backend_set *const *sets, size_t nr)
{
	u64 nr_lost = 0;

	for_each(set, sets, nr) {
		struct perf_counter_state *state = (*set)->state;

		state->head = __atomic_load_n(&state->ring->head, __ATOMIC_ACQUIRE);
		/* Unlike a LOST record, this is up to date while the ring is still full. */
		nr_lost += __atomic_load_n(&state->ring->lost, __ATOMIC_RELAXED);
	}
	return nr_lost;
}

int drain_rings(struct backend_set *const *sets, size_t nr, struct record_sink *sink)
{
	sink->nr_lost = load_heads(sets, nr);
	for (;;) {
		const struct perf_counter_task *oldest = nullptr, *task;
		const struct backend_set *source = nullptr;
		int err;

		/* An id that is freed in one set can be reused in another. */
		for_each(set, sets, nr) {
			err = peek_task(*set, &task);
			if (err)
				return err;
			if (task && (!oldest || task->time < oldest->time)) {
				oldest = task;
				source = *set;
			}
		}
		if (!oldest)
			return 0;
		err = deliver_task(source, oldest);
		if (err)
			return err;
		consume_bytes(source->state, oldest->header.size);
	}
}

static int read_live_rows(const struct backend_set *set)
{
	struct perf_counter_state *state = set->state;
	struct perf_counter_rows table = { .nr_rows = 1 };

	do {
		/* There can be more tasks by the next call. */
		if (table.nr_rows > state->max_rows) {
			free(state->rows);
			state->rows = calloc(2 * table.nr_rows, get_task_size(set->nr_members));
			state->max_rows = state->rows ? 2 * table.nr_rows : 0;
			if (!state->rows)
				return -ENOMEM;
		}
		table = (struct perf_counter_rows){ (uintptr_t)state->rows, state->max_rows };
		if (!ioctl(state->fd, PERF_COUNTER_IOC_READ_TASKS, &table)) {
			state->nr_rows = table.nr_rows;
			return 0;
		}
	} while (errno == ENOSPC);
	return set_error(errno, "cannot read the counts of live tasks: %m");
}

int scan_live_tasks(struct backend_set *const *sets, size_t nr, struct record_sink *sink)
{
	int err = drain_rings(sets, nr, sink);

	err = err   ?:
		      sink->deliver(sink, nullptr,
				    &(struct task_record){ { PERFCOUNTER_RECORD_SCAN } });
	for (size_t i = 0; !err && i < nr; i++)
		err = read_live_rows(sets[i]);
	err = err ?: drain_rings(sets, nr, sink);
	for (size_t i = 0; !err && i < nr; i++) {
		const struct perf_counter_state *state = sets[i]->state;
		size_t size = get_task_size(sets[i]->nr_members);

		for (size_t row = 0; !err && row < state->nr_rows; row++)
			err = deliver_task(sets[i], (void *)state->rows + row * size);
	}
	return err;
}
