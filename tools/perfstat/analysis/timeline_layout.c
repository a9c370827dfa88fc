// SPDX-License-Identifier: GPL-2.0
/*
 * The bars of a timeline. Each subtree is a rectangle of time and lanes, called its
 * band. The bands of siblings are packed first-fit below their parent's lane, from the
 * leaves up. This takes O(n log n) time, and does not recurse over the process tree.
 */
#include "analysis/lane_allocator.h"
#include "analysis/tasks.h"

/* A process is listed as slow only with this fraction of the self time of the slowest. */
constexpr double MIN_SLOW_FRACTION = 0.1;

/* There is one for each process, at the same index. */
struct band {
	u64 start, end;		/* of the whole subtree */
	u32 process, parent;
	u32 nr_lanes, nr_bars;
	u32 lane_offset;	/* from the first lane below the parent's own */
	u32 bar_offset;		/* from the first bar after the parent's own */
	u32 bar;
};

/* These three compare pointers to bands. In a tie, a parent precedes its children. */
static int compare_durations_descending(const void *left, const void *right)
{
	const struct band *a = *(struct band **)left, *b = *(struct band **)right;

	return compare_u64(b->end - b->start, a->end - a->start) ?:
	       compare_u64(a->process, b->process);
}

/* The roots come first, because NO_INDEX + 1 is 0. */
static int compare_parents_and_starts(const void *left, const void *right)
{
	const struct band *a = *(struct band **)left, *b = *(struct band **)right;

	return compare_u64(a->parent + 1, b->parent + 1) ?: compare_u64(a->start, b->start) ?:
	       compare_u64(a->process, b->process);
}

static int compare_ends(const void *left, const void *right)
{
	return compare_u64((*(struct band **)left)->end, (*(struct band **)right)->end);
}

static struct band *create_bands(const struct profile *profile)
{
	struct band *bands = xcalloc(profile->nr_attributed, sizeof(*bands));

	/* No band is empty, so each is placed before the sweep in pack_siblings() releases it. */
	for (size_t i = 0; i < profile->nr_attributed; i++) {
		const struct process *process = &profile->process[i];

		bands[i] = (struct band){
			process->start, MAX(process->end, process->start + 1), i, process->parent,
			.nr_lanes = 1, .nr_bars = 1,
		};
	}
	for (size_t i = profile->nr_attributed; i--;) {
		if (bands[i].parent == NO_INDEX)
			continue;
		bands[bands[i].parent].start = MIN(bands[bands[i].parent].start, bands[i].start);
		bands[bands[i].parent].end = MAX(bands[bands[i].parent].end, bands[i].end);
	}
	return bands;
}

/* Sets the offsets of @siblings, which are in order of start. Returns their number of lanes. */
static u32 pack_siblings(struct lane_allocator *allocator, struct band *const *siblings, size_t nr)
{
	struct band **by_end __auto_free = xcalloc(nr, sizeof(*by_end));
	u32 nr_lanes = 0, max_lanes = 0, nr_bars = 0;
	size_t nr_released = 0;

	for (size_t i = 0; i < nr; i++) {
		by_end[i] = siblings[i];
		siblings[i]->bar_offset = nr_bars;
		nr_bars += siblings[i]->nr_bars;
		max_lanes += siblings[i]->nr_lanes;
	}
	qsort(by_end, nr, sizeof(*by_end), compare_ends);
	lane_allocator_reset(allocator, max_lanes);
	for (size_t i = 0; i < nr; i++) {
		struct band *band = siblings[i];

		for (; by_end[nr_released]->end <= band->start; nr_released++)
			lane_allocator_release(allocator, by_end[nr_released]->lane_offset,
					       by_end[nr_released]->nr_lanes);
		band->lane_offset = lane_allocator_acquire(allocator, band->nr_lanes);
		nr_lanes = MAX(nr_lanes, band->lane_offset + band->nr_lanes);
	}
	return nr_lanes;
}

/* A parent has a lower index than its children, so it is packed after them. */
static void pack_bands(struct timeline_layout *layout, struct band *bands,
		       struct band *const *sorted)
{
	struct lane_allocator allocator = {};

	for (size_t end = layout->nr_bars, first = end; end; end = first) {
		u32 parent = sorted[end - 1]->parent, nr_lanes;

		while (first && sorted[first - 1]->parent == parent)
			first--;
		nr_lanes = pack_siblings(&allocator, sorted + first, end - first);
		if (parent == NO_INDEX) {
			layout->nr_lanes = nr_lanes;
			break;
		}
		bands[parent].nr_lanes += nr_lanes;
		bands[parent].nr_bars += sorted[end - 1]->bar_offset + sorted[end - 1]->nr_bars;
	}
	lane_allocator_free(&allocator);
}

static void create_bars(struct timeline_layout *layout, const struct band *bands,
			struct band *const *sorted)
{
	layout->bars = xcalloc(layout->nr_bars, sizeof(struct bar));
	for (size_t i = 0; i < layout->nr_bars; i++) {
		struct band *band = sorted[i];
		const struct process *process = &layout->profile->process[band->process];
		struct bar bar = {
			process->start, process->end, band->process, NO_INDEX,
			.lane = band->lane_offset,
		};

		band->bar = band->bar_offset;
		if (band->parent != NO_INDEX) {
			bar.parent = bands[band->parent].bar;
			bar.depth = layout->bars[bar.parent].depth + 1;
			bar.lane += layout->bars[bar.parent].lane + 1;
			band->bar += bar.parent + 1;
		}
		layout->bars[band->bar] = bar;
	}
}

static void lay_out_bars(struct timeline_layout *layout, size_t max_bars)
{
	size_t nr = layout->profile->nr_attributed;
	struct band *bands __auto_free = create_bands(layout->profile);
	struct band **sorted __auto_free = xcalloc(nr, sizeof(*sorted));

	for (size_t i = 0; i < nr; i++)
		sorted[i] = &bands[i];

	/* A band is as long as any below it, so the longest ones include their ancestors. */
	layout->nr_bars = MIN(nr, max_bars);
	if (nr > max_bars)
		qsort(sorted, nr, sizeof(*sorted), compare_durations_descending);
	qsort(sorted, layout->nr_bars, sizeof(*sorted), compare_parents_and_starts);
	pack_bands(layout, bands, sorted);
	create_bars(layout, bands, sorted);
}

static struct top_list find_slowest_processes(const struct profile *profile)
{
	struct top_list slowest = { .max = NR_SLOWEST_PROCESSES };

	for_each(process, profile->process, profile->nr_attributed) {
		u64 running_time = MIN(process->cpu_time, process->end - process->start);

		if (process->state != TASK_LOST)
			top_list_insert(&slowest, process - profile->process,
					MAX(process->exclusive_time, running_time));
	}
	while (slowest.nr && slowest.weight[slowest.nr - 1] < MIN_SLOW_FRACTION * *slowest.weight)
		slowest.nr--;
	return slowest;
}

void timeline_layout_build(struct timeline_layout *layout, const struct profile *profile,
			   const struct task_table *table, size_t max_bars)
{
	size_t sort_column = profile_get_sort_column(profile, false);

	*layout = (struct timeline_layout){
		.profile = profile,
		.sort_column = sort_column,
		.top_programs = profile_get_top_programs(profile, sort_column,
							 NR_COLOURED_PROGRAMS),
		.slowest_processes = find_slowest_processes(profile),
	};
	lay_out_bars(layout, max_bars);
	timeline_series_build(layout->series, profile, table);
}

void timeline_layout_free(struct timeline_layout *layout)
{
	free(layout->bars);
	for (size_t i = 0; i < NR_SERIES; i++)
		free(layout->series[i].points);
}
