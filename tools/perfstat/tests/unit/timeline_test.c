// SPDX-License-Identifier: GPL-2.0
/* The layout of a timeline, and its SVG and Trace Event formats. */
#include "analysis/lane_allocator.h"
#include "output/output.h"
#include "tests/unit/task_fixture.h"
#include "tests/unit/unit.h"

static size_t count_occurrences(const char *text, const char *part)
{
	size_t nr = 0, length = strlen(part);

	for (; *text; text++)
		nr += *text == *part && !strncmp(text, part, length);
	return nr;
}

static u32 find_free_lanes(const bool *is_used, u32 nr)
{
	u32 first = 0;

	for (u32 lane = 0; lane < first + nr; lane++)
		if (is_used[lane])
			first = lane + 1;
	return first;
}

TEST(lane_allocator_agrees_with_a_linear_search)
{
	constexpr u32 MAX_SIZE = 9;
	constexpr u32 NR_REQUESTS = 300;
	struct lane_allocator allocator = {};

	for (unsigned long round = 0; round < unit_get_round_count(20); round++) {
		struct { u32 first, nr; } ranges[16] = {};
		bool is_used[MAX_SIZE * NR_REQUESTS] = {};

		lane_allocator_reset(&allocator, ARRAY_SIZE(is_used));
		for (u32 i = 0; i < NR_REQUESTS; i++) {
			auto range = &ranges[unit_get_random() % ARRAY_SIZE(ranges)];

			lane_allocator_release(&allocator, range->first, range->nr);
			memset(is_used + range->first, false, range->nr);
			range->nr = 1 + unit_get_random() % MAX_SIZE;
			range->first = lane_allocator_acquire(&allocator, range->nr);
			CHECK_EQ(range->first, find_free_lanes(is_used, range->nr));
			memset(is_used + range->first, true, range->nr);
		}
	}
	lane_allocator_free(&allocator);
}

/* Any live process forks or exits next, so many children outlive their parents. */
static void add_random_tree(struct task_fixture *run, u32 nr_processes)
{
	u32 live_pids[32] = { 100 }, nr_live = 1, next_pid = 101;

	while (nr_live) {
		u32 *pid = &live_pids[unit_get_random() % nr_live];

		/* The fixture's next record then has the same time as its last. */
		if (run->now && unit_get_random() % 4 == 0)
			run->now -= NSEC_PER_MSEC;
		if (next_pid < 100 + nr_processes && nr_live < ARRAY_SIZE(live_pids) &&
		    (nr_live == 1 || unit_get_random() % 2)) {
			add_fork(run, *pid, next_pid, "sh");
			live_pids[nr_live++] = next_pid++;
		} else {
			add_exit(run, *pid, "sh", 1000);
			*pid = live_pids[--nr_live];
		}
	}
	finish_run(run, nullptr, 0);
}

static void check_bar_is_nested(const struct timeline_layout *layout, size_t index)
{
	const struct bar *bars = layout->bars, *bar = &bars[index];
	u32 ancestor = index - 1;

	CHECK(bar->lane < layout->nr_lanes);
	for_each(other, bars, index)
		CHECK(other->lane != bar->lane || other->end <= bar->start ||
		      bar->end <= other->start);
	if (bar->parent == NO_INDEX) {
		CHECK_EQ(layout->profile->process[bar->process].parent, NO_INDEX);
		return;
	}
	CHECK_EQ(bars[bar->parent].process, layout->profile->process[bar->process].parent);
	CHECK_EQ(bar->depth, bars[bar->parent].depth + 1);
	CHECK(bar->lane > bars[bar->parent].lane);

	/* In preorder, the parent is the previous bar or one of its ancestors. */
	while (ancestor != NO_INDEX && ancestor != bar->parent)
		ancestor = bars[ancestor].parent;
	CHECK_EQ(ancestor, bar->parent);

	/* No unrelated bar is between a bar and its parent while both are alive. */
	for_each(other, bars, bar->parent)
		CHECK(other->lane < bars[bar->parent].lane || other->lane > bar->lane ||
		      other->end <= bar->start || bar->end <= other->start);
}

TEST(timeline_nests_random_trees_without_overlap)
{
	for (unsigned long round = 0; round < unit_get_round_count(20); round++) {
		size_t max_bars = round % 2 ? 50 : 200;
		struct timeline_layout layout;
		struct task_fixture run;

		task_fixture_init(&run);
		add_random_tree(&run, 200);
		timeline_layout_build(&layout, &run.profile, &run.table, max_bars);
		CHECK_EQ(layout.nr_bars, max_bars);
		for (size_t i = 0; i < layout.nr_bars; i++)
			check_bar_is_nested(&layout, i);
		timeline_layout_free(&layout);
		task_fixture_free(&run);
	}
}

struct slice {
	u32 tid;
	double start, end;
};

/* Reads the slices of a Trace Event file into @slices, and returns their number. */
static size_t parse_slices(const char *text, struct slice *slices, size_t max)
{
	size_t nr = 0;

	for (; nr < max && (text = strstr(text + 1, "\"ph\":\"X\"")); nr++) {
		slices[nr].tid = atoi(strchr(strstr(text, "\"tid\""), ':') + 1);
		slices[nr].start = atof(strchr(strstr(text, "\"ts\""), ':') + 1);
		slices[nr].end = slices[nr].start + atof(strchr(strstr(text, "\"dur\""), ':') + 1);
	}
	return nr;
}

TEST(trace_slices_of_a_track_nest_or_are_disjoint)
{
	size_t nr_nested = 0;

	for (unsigned long round = 0; round < unit_get_round_count(10); round++) {
		struct slice slices[200];
		struct task_fixture run;

		task_fixture_init(&run);
		add_random_tree(&run, ARRAY_SIZE(slices));
		render_view(&run, VIEW_TRACE);
		CHECK_EQ(parse_slices(run.text, slices, ARRAY_SIZE(slices)), ARRAY_SIZE(slices));
		for_each(slice, slices, ARRAY_SIZE(slices)) {
			for_each(outer, slices, slice - slices) {
				if (outer->tid != slice->tid || outer->end <= slice->start ||
				    slice->end <= outer->start)
					continue;
				CHECK(outer->start <= slice->start && slice->end <= outer->end);
				nr_nested++;
			}
		}
		task_fixture_free(&run);
	}
	CHECK(nr_nested > 0);
}

TEST(timeline_of_a_build_reuses_lanes)
{
	struct timeline_layout layout;
	const struct time_series *live_tasks = &layout.series[SERIES_LIVE_TASKS];
	struct task_fixture run;

	task_fixture_init(&run);
	add_build_records(&run, 400);
	finish_run(&run, nullptr, 0);
	timeline_layout_build(&layout, &run.profile, &run.table, SIZE_MAX);
	CHECK_EQ(layout.nr_bars, 402);
	CHECK_EQ(layout.nr_lanes, 5);
	CHECK_EQ(live_tasks->max_value, 5);
	CHECK_EQ(live_tasks->points[live_tasks->nr_points - 1].value, 0);
	timeline_layout_free(&layout);

	CHECK_EQ(count_occurrences(render_view(&run, VIEW_SVG), "<rect"), 402);
	CHECK_CONTAINS(run.text, "<title>make\ncommand line unknown\ncwd: unknown\npid 101, ");
	CHECK_CONTAINS(run.text, "\ntask-clock (msec): 5.00, subtree 105.00\n");
	CHECK_CONTAINS(run.text, ">cc1 x 100: 76.2%<");
	CHECK_CONTAINS(run.text, ">Memory (rss): unknown<");
	CHECK_EQ(count_occurrences(render_view(&run, VIEW_TRACE), "\"ph\":\"X\""), 402);
	CHECK_CONTAINS(run.text, "\"tid\":1,\"name\":\"cc1\",\"ts\":4000.000,\"dur\":1000.000,");
	task_fixture_free(&run);
}

TEST(svg_shows_utilisation_and_the_slowest_process)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	add_fork(&run, 100, 102, "sh");
	add_fork(&run, 100, 103, "sh");
	run.now += NSEC_PER_SEC;
	add_exit(&run, 101, "cc1", NSEC_PER_SEC);
	add_exit(&run, 102, "as", 1000);
	run.now += NSEC_PER_SEC;
	add_exit(&run, 103, "sleep", 1000);
	add_exit(&run, 100, "sh", 1000);
	finish_run(&run, nullptr, 0);
	for (size_t i = 0; i < run.table.nr_processes; i++) {
		run.table.process[i].has_cpu_time = run.table.process[i].pid != 102;
		run.table.process[i].cpu_time = run.table.process[i].pid == 101 ? NSEC_PER_SEC : 0;
	}
	CHECK_CONTAINS(render_view(&run, VIEW_SVG), "data-bar=\"3\">sleep (2.00 s)<");
	CHECK_EQ(count_occurrences(run.text, "<tspan"), 3);
	CHECK_EQ(count_occurrences(run.text, "<rect class=\"c0 u4 slowest\""), 1);
	CHECK_EQ(count_occurrences(run.text, "<rect class=\"unknown slowest\""), 1);
	CHECK_EQ(count_occurrences(run.text, " u0 slowest\" x="), 1);
	CHECK_EQ(count_occurrences(run.text, ", CPU time unknown\n"), 1);
	task_fixture_free(&run);
}

/* Neither the recursion depth nor a quadratic cost may limit these. */
TEST(timeline_of_a_deep_chain_and_of_many_concurrent_siblings)
{
	constexpr u32 NR_PROCESSES = 50000;

	for (int is_chain = 0; is_chain < 2; is_chain++) {
		struct timeline_layout layout;
		struct task_fixture run;

		task_fixture_init(&run);
		for (u32 pid = 101; pid < 100 + NR_PROCESSES; pid++)
			add_fork(&run, is_chain ? pid - 1 : 100, pid, "sh");
		for (u32 pid = 99 + NR_PROCESSES; pid >= 100; pid--)
			add_exit(&run, pid, "sh", 1000);
		finish_run(&run, nullptr, 0);
		timeline_layout_build(&layout, &run.profile, &run.table, SIZE_MAX);
		CHECK_EQ(layout.nr_lanes, NR_PROCESSES);
		CHECK_EQ(layout.bars[NR_PROCESSES - 1].depth, is_chain ? NR_PROCESSES - 1 : 1);
		timeline_layout_free(&layout);
		render_view(&run, VIEW_SVG);
		CHECK(atoi(strstr(run.text, "height=") + strlen("height='")) < 1300);
		task_fixture_free(&run);
	}
}

TEST(timeline_of_many_processes_keeps_the_longest_bars)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_build_records(&run, 24000);
	finish_run(&run, nullptr, 0);
	CHECK_EQ(count_occurrences(render_view(&run, VIEW_SVG), "<rect"), 20000);
	CHECK_CONTAINS(run.text, ">24,002 processes in 48.00 s, ");
	CHECK_CONTAINS(run.text, ">Only the 20,000 longest are drawn.<");
	CHECK_CONTAINS(run.text, "\npid 101, parent 100");
	task_fixture_free(&run);
}

TEST(task_names_are_escaped_in_every_view)
{
	static const char *const expected[NR_VIEWS] = {
		[VIEW_TREE] = " </a>&\",\\x0a\\x1b[2J\\xff%s ",
		[VIEW_CSV] = ",\"</a>&\"\",\\x0a\\x1b[2J\\xff%s\",",
		[VIEW_JSON] = " \"</a>&\\\",\\u000a\\u001b[2J\\\\xff%s\",",
		[VIEW_SVG] = ">&#60;/a&#62;&#38;\",\\x0a\\x1b[2J\\xff%s\n",
		[VIEW_TRACE] = ":\"</a>&\\\",\\u000a\\u001b[2J\\\\xff%s\",",
	};
	struct task_fixture run;

	task_fixture_init(&run);
	add_exit(&run, 100, "</a>&\",\n\033[2J\xff%s", 1);
	finish_run(&run, nullptr, 0);
	for (enum view view = 0; view < NR_VIEWS; view++) {
		CHECK_CONTAINS(render_view(&run, view), expected[view]);
		CHECK(!strpbrk(run.text, "\033\xff"));
	}
	CHECK_CONTAINS(render_view(&run, VIEW_SVG), ">a &#60;b&#62; &#38; \"c\"<");
	task_fixture_free(&run);
}

TEST(timeline_rejects_an_invalid_path_before_the_run)
{
	struct timeline timeline;

	CHECK(timeline_open(&timeline, "chart.png"));
	CHECK_CONTAINS(unit_read_stderr(), "'chart.png' must end in .svg or .json");
	CHECK(timeline_open(&timeline, "/proc/none/chart.SVG"));
	CHECK_CONTAINS(unit_read_stderr(), "cannot write to /proc/none/chart.SVG: No such file");
}
