// SPDX-License-Identifier: GPL-2.0
/*
 * The timeline in the Trace Event format.
 *
 * A track for each pid would give thousands of nearly empty tracks, and put the
 * processes of a reused pid on one. The run is therefore one "process" whose
 * "threads" are lanes.
 */
#include "output/format.h"

/* Viewers limit the depth of a track's stack of slices. */
constexpr u32 MAX_SLICE_DEPTH = 64;

static void write_microseconds(FILE *out, const char *key, u64 ns)
{
	char buf[NUMBER_SIZE];

	fprintf(out, ",\"%s\":%s", key, format_fixed_point(buf, ns, 3));
}

/*
 * The slices of a track must nest or be disjoint. The bars of one lane are disjoint, so
 * a bar can join the track of a parent that contains it and is in the lane above.
 */
static u32 get_track(const struct timeline_layout *layout, const u32 *tracks, const struct bar *bar)
{
	const struct bar *parent;

	if (bar->parent == NO_INDEX)
		return bar->lane;
	parent = &layout->bars[bar->parent];
	if (bar->lane != parent->lane + 1 || bar->start < parent->start || bar->end > parent->end ||
	    bar->lane - tracks[bar->parent] >= MAX_SLICE_DEPTH)
		return bar->lane;
	return tracks[bar->parent];
}

static void write_track_metadata(FILE *out, u32 tid)
{
	fprintf(out, ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"name\":\"thread_name\",", tid);
	fputs("\"args\":{\"name\":\"lane\"}}", out);
	fprintf(out, ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"name\":\"thread_sort_index\",", tid);
	fprintf(out, "\"args\":{\"sort_index\":%u}}", tid);
}

static void write_slice(FILE *out, const struct profile *profile, const struct bar *bar, u32 tid)
{
	struct field_writer arguments = { out };

	fprintf(out, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%u,\"name\":", tid);
	write_json_string(out, profile->process[bar->process].label);
	write_microseconds(out, "ts", bar->start);
	write_microseconds(out, "dur", bar->end - bar->start);
	fputs(",\"args\":", out);
	write_process_fields(&arguments, profile, bar->process);
	end_fields(&arguments);
	fputc('}', out);
}

static void write_slices(FILE *out, const struct timeline_layout *layout)
{
	bool *has_metadata __auto_free = xcalloc(layout->nr_lanes, sizeof(bool));
	u32 *tracks __auto_free = xcalloc(layout->nr_bars, sizeof(u32));

	for (size_t i = 0; i < layout->nr_bars; i++) {
		u32 track = get_track(layout, tracks, &layout->bars[i]);

		if (!has_metadata[track])
			write_track_metadata(out, track + 1);
		has_metadata[track] = true;
		tracks[i] = track;
		write_slice(out, layout->profile, &layout->bars[i], track + 1);
	}
}

static void write_counter_track(FILE *out, const struct time_series *series, enum series_index index)
{
	static const struct {
		const char *name, *key;
		int decimals;
	} counters[NR_SERIES] = {
		[SERIES_BUSY_CPUS] = { "busy", "CPUs", 3 },
		[SERIES_RSS] = { "rss", "bytes" },
		[SERIES_LIVE_TASKS] = { "live", "tasks" },
	};
	char buf[NUMBER_SIZE];

	for_each(point, series->points, series->nr_points) {
		fprintf(out, ",\n{\"ph\":\"C\",\"pid\":1,\"name\":\"%s\"", counters[index].name);
		write_microseconds(out, "ts", point->time);
		fprintf(out, ",\"args\":{\"%s\":%s}}", counters[index].key,
			format_number(buf, point->value, counters[index].decimals, false));
	}
}

static void write_trace_events(FILE *out, const struct timeline_layout *layout, const char *title)
{
	fputs("{\"traceEvents\":[\n", out);
	fputs("{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":", out);
	write_json_string(out, title);
	fputs("}}", out);
	write_slices(out, layout);
	for (size_t i = 0; i < NR_SERIES; i++)
		write_counter_track(out, &layout->series[i], i);
	fprintf(out, "\n],\"otherData\":{\"lost\":%" PRIu64 "}}\n",
		layout->profile->nr_lost_records);
}

const struct timeline_format trace_event_format = { ".json", SIZE_MAX, write_trace_events };
