/* SPDX-License-Identifier: GPL-2.0 */
/* The per-process counts that analysis/ produces, and their layout as a tree. */
#ifndef PERFSTAT_PROFILE_H
#define PERFSTAT_PROFILE_H

#include "output/report.h"

constexpr u32 NO_INDEX = UINT32_MAX;

/* The state of a process is the maximum of the states of its threads. */
enum task_state : uint8_t {
	TASK_EXITED,
	TASK_LOST,		/* it has exited, and its EXIT record was lost */
	TASK_DETACHED,
	TASK_RUNNING,
	TASK_UNATTRIBUTED,	/* a placeholder for the counts that no task accounts for */
};

/* Equal command lines share one of these, and equal strings share their memory. */
struct command_line {
	const char *program;	/* its full name */
	const char *arguments;	/* each ends with a NUL; nullptr if they are unknown */
	const char *cwd;	/* nullptr if it is unknown */
	u32 arguments_size;
	bool truncated;		/* there were more arguments */
	bool renamed;		/* a child took another name without an exec */
	const char *label;	/* @program and the arguments that identify its work */
};

#define for_each_argument(argument, line)						\
	for (const char *argument = (line)->arguments;					\
	     argument && argument < (line)->arguments + (line)->arguments_size;	\
	     argument += strlen(argument) + 1)

/* One program in one process: from the fork or an exec, to the next exec or the exit. */
struct process_image {
	const struct command_line *command_line;
	u64 start;
	u64 cpu_time;		/* valid if the process has_cpu_time */
	u32 next;		/* the index of the image that replaced it, or NO_INDEX */
	u32 parent;		/* the image of which fork made it a copy, or NO_INDEX */
	bool significant;	/* it is the last, or it did more than prepare an exec */
};

struct process {
	u32 pid, parent_pid;
	u32 parent;		/* the index of its creator, which is lower; or NO_INDEX */
	u32 nr_threads;
	u32 first_image, last_image;
	u32 status;		/* as wait(2) encodes it */
	bool status_unknown;
	bool has_leader;
	char name[PERFCOUNTER_COMM_SIZE];	/* padded with zeros */

	/* Set by task_table_finish(). The times are nanoseconds since the start of the run. */
	enum task_state state;
	u64 start, end;
	const struct command_line *command_line;	/* of its last image; never nullptr */
	const char *label;	/* "cc1 parser.c", or with significant images "sh -> sleep 1" */
	u64 cpu_time;		/* of its own threads; a lower bound unless @has_cpu_time */
	u64 exclusive_time;	/* the part of its life in which it had no child */
	u64 critical_time;	/* its part of the critical path, without that of its children */
	bool has_cpu_time;
	bool critical;
};

static inline u64 get_process_duration(const struct process *process)
{
	return process->end - process->start;
}

#define for_each_image(image, images, process)						\
	for (typeof(&*(images)) image = &(images)[(process)->first_image]; image;	\
	     image = image->next == NO_INDEX ? nullptr : &(images)[image->next])

/* It is packed because a profile has several for each event of each process. */
struct scaled_value {
	u64 value;
	bool partial;		/* @value is a lower bound, or missing if it is 0 */
} __attribute((packed));

/* The interval that ends at @time, and begins at the previous sample or at 0. */
struct load_sample {
	u64 time;
	double busy_cpus;	/* the mean over the interval */
	u64 rss;		/* of all processes at @time, in bytes */
};

/* A time in which at most one CPU was busy. */
struct serial_stretch {
	u64 start, end;
	double busy_cpus;
	u32 process;		/* the one that ran or was waited for the longest; or NO_INDEX */
};

constexpr size_t MAX_SERIAL_STRETCHES = 5;

/* A per-task event. Each array of scaled values has an element for each column. */
struct profile_column {
	const struct perfcounter_event_info *event;
	u64 total;		/* scaled */
	bool estimated;		/* the values of the processes were scaled */
	bool incomplete;	/* @total is a lower bound */
};

/*
 * The images that have the same program name. A count that cannot be divided at
 * an exec belongs to a program with a name such as "sh -> sleep".
 */
struct program {
	const char *name;
	size_t nr_processes;
	u32 last_process;	/* the last that @nr_processes includes */
	struct scaled_value *own;
};

/* The counts of each process and each program. They add up to the totals of the run. */
struct profile {
	const struct process *process;	/* the TASK_UNATTRIBUTED one, if any, is last */
	size_t nr_processes;
	size_t nr_attributed;		/* without that one */
	u64 duration, nr_lost_records;
	u64 cpu_time;			/* of all processes */

	struct profile_column column[PERFCOUNTER_MAX_TASK_EVENTS];
	size_t nr_columns;
	struct scaled_value *own, *subtree;	/* [process][column] */

	const struct process_image *image;
	struct scaled_value *image_values;	/* [image][column] */

	struct program *program;
	size_t nr_programs;
	u32 *program_index;		/* of the last image of each attributed process */
	struct command_pool *sequence_names;	/* owns names such as "sh -> sleep" */

	struct load_sample *sample;	/* in order of time; the last is at @duration */
	size_t nr_samples;
	struct serial_stretch stretch[MAX_SERIAL_STRETCHES];	/* the longest is first */
	size_t nr_stretches;
};

static inline struct scaled_value *profile_get_own(const struct profile *profile, size_t process)
{
	return &profile->own[process * profile->nr_columns];
}

static inline struct scaled_value *profile_get_subtree(const struct profile *profile,
						       size_t process)
{
	return &profile->subtree[process * profile->nr_columns];
}

static inline struct scaled_value *profile_get_image_values(const struct profile *profile,
							    const struct process_image *image)
{
	return &profile->image_values[(image - profile->image) * profile->nr_columns];
}

/* Returns the mean number of busy CPUs. */
static inline double profile_get_parallelism(const struct profile *profile)
{
	return profile->duration ? (double)profile->cpu_time / profile->duration : 0;
}

/* Returns @value as a fraction, from 0 to 1, of the total of @column. */
static inline double profile_get_fraction(const struct profile *profile, u64 value, size_t column)
{
	u64 total = profile->column[column].total;

	return total ? (double)MIN(value, total) / total : 0;
}

static inline bool is_value_missing(struct scaled_value value)
{
	return value.partial && !value.value;
}

static inline bool is_lower_bound(struct scaled_value value)
{
	return value.partial && value.value;
}

static inline void add_value(struct scaled_value *sum, struct scaled_value term,
			     const struct perfcounter_event_info *event)
{
	sum->value = event->maximum ? MAX(sum->value, term.value) : sum->value + term.value;
	sum->partial |= term.partial;
}

static inline void add_values(const struct profile *profile, struct scaled_value *sums,
			      const struct scaled_value *terms)
{
	for (size_t i = 0; i < profile->nr_columns; i++)
		add_value(&sums[i], terms[i], profile->column[i].event);
}

constexpr size_t TOP_LIST_CAPACITY = 40;

/* The @max indexes with the largest weights, in descending order. Ties keep their order. */
struct top_list {
	size_t max, nr;
	u32 index[TOP_LIST_CAPACITY + 1];
	double weight[TOP_LIST_CAPACITY + 1];
};

/* Returns the rank of @index, or @top->nr if it is not in the list. */
static inline size_t top_list_find_rank(const struct top_list *top, u32 index)
{
	size_t rank = 0;

	while (rank < top->nr && top->index[rank] != index)
		rank++;
	return rank;
}

/* --tree */

/* One or more processes or programs. Each of the profile is in exactly one row. */
struct tree_row {
	const char *label;
	size_t nr_processes, nr_running;
	u32 first;		/* the index of the oldest process */
	u64 start, max_duration, critical_time;
	struct scaled_value own[PERFCOUNTER_MAX_TASK_EVENTS];

	/* The descendants of this row follow it, and end before the row at @subtree_end. */
	size_t depth, subtree_end;
};

struct tree_rows {
	struct tree_row *row;
	size_t nr;
};

/* The columns of the profile that are printed. */
struct tree_columns {
	size_t index[PERFCOUNTER_MAX_TASK_EVENTS];
	size_t nr, sort_column;
};

struct process_tree {
	const struct profile *profile;
	struct tree_columns columns;
	struct tree_rows processes, programs;

	/* Those with the most critical time, in order of start; and with the most CPU time. */
	struct top_list critical, slowest;
};

#endif
