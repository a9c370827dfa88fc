/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of a timeline, and the files of --timeline. */
#ifndef PERFSTAT_TIMELINE_H
#define PERFSTAT_TIMELINE_H

#include "common/io.h"
#include "output/profile.h"

/*
 * The lifetime of a process. Its band is its own lane and the lanes of its descendants,
 * which follow. The bands of siblings share lanes only if they do not overlap in time.
 */
struct bar {
	u64 start, end;
	u32 process;
	u32 parent;		/* the index of a bar, or NO_INDEX */
	u32 depth, lane;
};

/* A series has @value from @time until its next point. */
struct series_point {
	u64 time;
	double value;
};

struct time_series {
	struct series_point *points;
	size_t nr_points;	/* 0 if the values are unknown */
	double max_value;
};

enum series_index : uint8_t { SERIES_BUSY_CPUS, SERIES_RSS, SERIES_LIVE_TASKS, NR_SERIES };

/* This many of the largest programs have a colour of their own in timeline.css. */
constexpr size_t NR_COLOURED_PROGRAMS = 8;
constexpr size_t NR_SLOWEST_PROCESSES = 5;

struct timeline_layout {
	const struct profile *profile;
	size_t sort_column;
	struct top_list top_programs;

	/*
	 * The weight of a process is its self time in nanoseconds: the time in which it had
	 * no child, or its CPU time if that is greater, and at most its duration.
	 */
	struct top_list slowest_processes;

	struct bar *bars;	/* in preorder, with siblings in order of start */
	size_t nr_bars, nr_lanes;
	struct time_series series[NR_SERIES];
};

struct timeline_format {
	const char *suffix;
	size_t max_bars;
	void (*write)(FILE *out, const struct timeline_layout *layout, const char *title);
};

extern const struct timeline_format svg_format, trace_event_format;

/* A file of --timeline. It must not move once it is open. */
struct timeline {
	const char *path;
	const struct timeline_format *format;
	struct result_file file;
	bool has_failed;
};

/* Call this before the run, so that an invalid @path fails early. */
[[nodiscard]] int timeline_open(struct timeline *timeline, const char *path);
[[nodiscard]] int timeline_write(struct timeline *timeline, const struct timeline_layout *layout,
				 const char *title);
[[nodiscard]] int timeline_close(struct timeline *timeline);

#endif
