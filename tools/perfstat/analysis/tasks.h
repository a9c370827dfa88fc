/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From task records to the counts of threads and processes:
 *
 *	records -> task table -> thread counts
 *			      -> profile -> process tree
 *					 -> timeline layout
 */
#ifndef PERFSTAT_TASKS_H
#define PERFSTAT_TASKS_H

#include "output/timeline.h"

/* Up to four numbers. */
struct map_key {
	u32 word[4];
};

#define MAP_KEY(...) ((struct map_key){ { __VA_ARGS__ } })

/* A hash table from keys to array indexes. A zeroed one is empty. */
struct index_map {
	struct map_slot *slot;
	size_t nr, capacity;
	u64 seed;
};

/* Returns NO_INDEX for a key that was never set. */
u32 index_map_get(const struct index_map *map, struct map_key key);
void index_map_set(struct index_map *map, struct map_key key, u32 index);

/* Leaves @map empty. */
void index_map_free(struct index_map *map);

/* Stores each distinct string and command line once. A zeroed one is empty. */
struct command_pool {
	struct index_map string_indexes, line_indexes;
	char **string;
	size_t nr_strings;
	struct command_line **line;
	size_t nr_lines;
};

/* The results are valid until command_pool_free(), and equal if their contents are. */
const char *command_pool_add_bytes(struct command_pool *pool, const char *bytes, size_t size);
const char *command_pool_add_string(struct command_pool *pool, const char *text);

/* The strings of @line must be in @pool. Its label is ignored. */
const struct command_line *command_pool_add_line(struct command_pool *pool,
						 struct command_line line);
void command_pool_free(struct command_pool *pool);

#define POINTER_KEY(pointer) MAP_KEY((uintptr_t)(pointer), (u64)(uintptr_t)(pointer) >> 32)

/* Sets the label of each command line, after the last one has been added. */
void command_pool_assign_labels(struct command_pool *pool);

/*
 * Returns the argument that names the program @comm, or nullptr. That is the first,
 * or for a script the one after the interpreter. @comm may have been cut to 15 bytes.
 */
const char *find_program_argument(const struct command_line *line, const char *comm);

/* Whether the kernel's name for a task that runs @program is @comm. */
static inline bool matches_comm(const char *program, const char *comm)
{
	return !strncmp(program, comm, PERFCOUNTER_COMM_SIZE - 1);
}

static inline u64 subtract_saturating(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

/* Whether @count is unknown, or its event never had a counter. */
static inline bool is_count_missing(const struct perfcounter_count *count)
{
	return count->time_enabled && !count->time_running;
}

struct thread {
	u64 start, end;
	u64 cpu_time;
	u64 unknown, lower_bounds;	/* a bit for each event, as of its last record */
	u32 tid;
	u32 process;
	u32 image;			/* its last */
	u32 tid_assigned_seq, last_seen_seq;	/* values of the table's scan_seq */
	enum task_state state;
	bool has_cpu_time;
	char name[PERFCOUNTER_COMM_SIZE];	/* padded with zeros */
};

/* What the thread that called exec had counted by then. */
struct exec_counts {
	u32 image;			/* the one that the exec ended */
	bool is_cpu_time_exact;
	u64 cpu_time;
	u64 unknown, lower_bounds;	/* a bit for each event */
	u64 value[];
};

/* The SAMPLE records of a run. A long run keeps fewer for each second. */
struct sample_log {
	struct raw_sample {
		u64 time, cpu_time, rss;
	} *sample;
	size_t nr;
	u64 min_interval;
};

void sample_log_add(struct sample_log *log, const struct perfcounter_record *record);

/*
 * Every thread and process of a run. Ids are reused, so each is identified by its
 * index, which only task_table_finish() changes.
 * Set the first three fields, and zero the rest.
 */
struct task_table {
	size_t nr_events;	/* the per-task ones */
	u64 maximum_events;	/* a bit for each of them that has @maximum */
	u32 command_pid;	/* a copy of perfstat until its first exec, which resets this; or 0 */
	u64 nr_lost_records;	/* the caller sets it before task_table_finish() */

	struct thread *thread;
	struct perfcounter_count *counts;	/* [thread][event] */
	size_t nr_threads;
	struct process *process;
	size_t nr_processes;
	struct index_map tids, pids;	/* the latest task with each id */

	struct process_image *image;
	size_t nr_images;
	void *execs;			/* an array of struct exec_counts */
	size_t nr_execs;
	struct command_pool pool;
	struct sample_log samples;

	u32 scan_seq;		/* the number of SCAN records so far */
	u64 start, duration;	/* set by task_table_finish() */
};

static inline struct perfcounter_count *task_table_get_counts(const struct task_table *table,
							      size_t thread)
{
	return &table->counts[thread * table->nr_events];
}

static inline size_t task_table_get_exec_size(const struct task_table *table)
{
	return sizeof(struct exec_counts) + table->nr_events * sizeof(u64);
}

static inline struct exec_counts *task_table_get_exec(const struct task_table *table, size_t index)
{
	return table->execs + index * task_table_get_exec_size(table);
}

void task_table_process_record(struct task_table *table, const struct perfcounter_record *record);

/*
 * Call this immediately after a scan. Times are then nanoseconds since @start,
 * limited to the run. The last process is TASK_UNATTRIBUTED, and has a thread if
 * records were lost or the threads do not add up to @totals.
 */
void task_table_finish(struct task_table *table, const struct perfcounter_count *totals, u64 start,
		       u64 end);
void task_table_free(struct task_table *table);

/* The parts of the task table. @process is an index, and @comm the kernel's name for it. */
void images_add_first(struct task_table *table, u32 process, const char *comm, u64 time,
		      bool forked);
void images_process_exec(struct task_table *table, u32 process,
			 const struct perfcounter_record *record);
void images_store_command_line(struct task_table *table, u32 process,
			       const struct perfcounter_record *record);
void images_rename_last(struct task_table *table, u32 process, const char *comm);
void images_finish(struct task_table *table);
void sort_parents_first(struct task_table *table);
void find_critical_path(struct task_table *table);

/* Returns the exec that ended each image, or nullptr. The caller frees the array. */
[[nodiscard]] const struct exec_counts **images_index_execs(const struct task_table *table);

/* The raw counts of a set with task records, as a scope for each thread. Starts zeroed. */
struct thread_counts {
	struct perfcounter_raw_counts raw;
	size_t capacity;	/* of raw.counts */
	size_t nr_threads_seen;
};

/* Call both for each read. The first copies the single scope of @totals. */
void thread_counts_begin_read(struct thread_counts *threads,
			      const struct perfcounter_raw_counts *totals);
void thread_counts_end_read(struct thread_counts *threads, const struct task_table *table,
			    const struct event_list *events);
void thread_counts_free(struct thread_counts *threads);

/* A per-task event and its total over a run. */
struct event_total {
	const struct perfcounter_event_info *event;
	struct perfcounter_count raw;
	u64 scaled_value;	/* as it is printed */
	bool incomplete;
};

/* @table is finished and must outlive @profile. @totals has an element for each of its events. */
void profile_build(struct profile *profile, const struct task_table *table,
		   const struct event_total *totals);
void profile_free(struct profile *profile);

/* The parts of profile_build() that follow the values of the processes. */
void profile_build_programs(struct profile *profile, const struct task_table *table);
void profile_build_load(struct profile *profile, const struct task_table *table);

/* Returns the column of instructions, or with @events_selected the first nonzero column. */
size_t profile_get_sort_column(const struct profile *profile, bool events_selected);

/* Returns the @max programs that are largest in @column. */
struct top_list profile_get_top_programs(const struct profile *profile, size_t column, size_t max);
void top_list_insert(struct top_list *top, u32 index, double weight);

static inline bool is_perf_event(const struct perfcounter_event_info *event, u32 type, u64 config)
{
	return event->name_space == PERFCOUNTER_NAMESPACE_PERF_EVENT && event->type == type &&
	       event->config[0] == config;
}

/* Unless the user has selected the events, the tree has at most two columns. */
void process_tree_build(struct process_tree *tree, const struct profile *profile,
			bool events_selected);
void process_tree_free(struct process_tree *tree);

/* Of more than @max_bars processes, only the longest get a bar. */
void timeline_layout_build(struct timeline_layout *layout, const struct profile *profile,
			   const struct task_table *table, size_t max_bars);
void timeline_layout_free(struct timeline_layout *layout);

/* A part of timeline_layout_build(). @series starts zeroed. */
void timeline_series_build(struct time_series series[NR_SERIES], const struct profile *profile,
			   const struct task_table *table);

static inline int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

#endif
