// SPDX-License-Identifier: GPL-2.0
/* From mock raw counts to the text of each format. */
#include "tests/unit/fixture.h"

static char printed[4096];

/* Replaces the state of the first row in the runs of command A and of command B. */
static enum { UNCHANGED, MARK_INCOMPLETE, MARK_NOT_COUNTED } overrides[2];

/* Every scope counts @counts in one second. Each later run counts a tenth more. */
static void add_run(struct series *series, const struct topology *topology, const struct ids *cpus,
		    const struct perfcounter_count *counts, int run, int command_index)
{
	const struct event_list *events = fixture_describe_events();
	size_t nr_scopes = cpus->nr ?: 1, nr_counts = nr_scopes * events->nr;
	struct perfcounter_raw_count *raw __auto_free = xcalloc(nr_counts, sizeof(*raw));
	struct perfcounter_scope *scopes __auto_free = xcalloc(nr_scopes, sizeof(*scopes));
	struct delta_state delta __cleanup(delta_state_free) = { events };
	struct report report __cleanup(report_free) = {};

	for (size_t i = 0; i < nr_counts; i++) {
		raw[i] = (struct perfcounter_raw_count){ counts[i % events->nr], true };
		raw[i].count.value += raw[i].count.value / 10 * run;
	}
	for (size_t i = 0; i < nr_scopes; i++)
		scopes[i] = (struct perfcounter_scope){ i, cpus->nr ? cpus->id[i] : 42, "a,b" };
	delta_compute_interval(&delta, &(struct perfcounter_raw_counts){
		scopes, nr_scopes, events->nr, raw, NSEC_PER_SEC
	});
	aggregate_counts(&report, delta_compute_total(&delta), events, topology);
	report.rows->incomplete = overrides[command_index] == MARK_INCOMPLETE;
	if (overrides[command_index] == MARK_NOT_COUNTED)
		report.rows->state = COUNT_NOT_COUNTED;
	series_add_run(series, &report, &(struct run_times){ NSEC_PER_SEC + run * 2000000, 7000 });
}

static void print_series(struct output *output, const struct session_options *options,
			 struct series series[2])
{
	const struct event_list *events = fixture_describe_events();
	struct metric_formula *formulas __auto_free = metrics_create_formulas(events);
	struct totals totals = series_get_totals(series);
	struct metric_columns columns = metric_columns_create(events,
							      options->report.line_per_cgroup);

	metrics_compute(&series->mean, formulas);
	if (options->workload.compare_command.nr) {
		struct comparison comparison = series_compare(series);

		print_comparison(output, &comparison, events);
		free(comparison.rows);
	} else if (options->timing.interval) {
		print_interval(output, &series->mean, &columns, 1000000007);
	} else {
		print_totals(output, &totals, &columns);
	}
	metric_columns_free(&columns);
}

static const char *render_report(const char *line, const struct perfcounter_count *counts)
{
	const struct session_options *options = &fixture_parse_options(line)->session;
	struct topology topology = { &options->aggr, fixture_get_sysfs(), true };
	const struct ids *cpus = &options->target.cpus;
	struct series series[2] = {};
	struct output output;

	CHECK(!topology_add_cpus(&topology, cpus->id, cpus->nr));
	for (u64 run = 0; run < options->workload.nr_runs; run++) {
		add_run(&series[0], &topology, cpus, counts, run, 0);
		add_run(&series[1], &topology, cpus, counts, run + 20, 1);
	}
	CHECK(!output_open(&output, &options->output, &options->report));
	output.file = fmemopen(printed, sizeof(printed), "w");
	output.group_digits = options->output.digit_grouping == GROUPING_ON;
	print_series(&output, options, series);
	fclose(output.file);
	CHECK(!output_close(&output));
	series_free(&series[0]);
	series_free(&series[1]);
	topology_free(&topology);
	return printed;
}

static const struct perfcounter_count default_counts[] = {
	{ 500000000, 500, 500 }, { 750000000, 500, 250 }, { 3000000000, 500, 500 }, { 0, 500, 0 },
	{ 1234, 500, 500 },
};

#define DEFAULT_EVENTS "-e task-clock,cycles,instructions,branches,faults "

TEST(print_table)
{
	CHECK_STR(render_report(DEFAULT_EVENTS "-B make all", default_counts),
		  "\n Performance counter stats for 'make all':\n\n"
		  "            500.00 msec task-clock                       #    0.500 CPUs utilized\n"
		  "     1,500,000,000      cycles                           #    3.000 GHz                         (50.00%)\n"
		  "     3,000,000,000      instructions                     #    2.00  insn per cycle\n"
		  "     <not counted>      branches                                                                (0.00%)\n"
		  "             1,234      faults                           #    2.468 K/sec\n"
		  "\n       1.000000000 seconds time elapsed\n"
		  "\n       0.000007000 seconds user\n       0.000000000 seconds sys\n\n\n");
	CHECK_CONTAINS(render_report(DEFAULT_EVENTS "-r 2 true", default_counts),
		       "CPUs utilized               ( +-  4.76% )\n");
	CHECK_CONTAINS(printed, "  1.00100 +- 0.00100 seconds time elapsed  ( +-  0.10% )\n");
}

TEST(print_csv)
{
	CHECK_STR(render_report(DEFAULT_EVENTS "-x, true", default_counts),
		  "500.00,msec,task-clock,500,100.00,0.500,CPUs utilized\n"
		  "1500000000,,cycles,250,50.00,3.000,GHz\n"
		  "3000000000,,instructions,500,100.00,2.00,insn per cycle\n"
		  "<not counted>,,branches,0,0.00,,\n"
		  "1234,,faults,500,100.00,2.468,K/sec\n");
	CHECK_STR(render_report("-x, -e cs -I 1 -C 0-1 --per-socket -G web -r 2 true",
				default_counts + 4),
		  "1.000000007,S0,2,2591,,cs,web,1000,100.00,,\n");
	CHECK_STR(render_report("-x, -e cs -G web -C 0 -r 2 --summary true", default_counts + 4),
		  "summary,1296,,cs,web,4.75%,500,100.00,,\n");
	CHECK_STR(render_report("-x, -e cs --per-thread true",
				&(struct perfcounter_count){ -1, 1000000, 999999 }),
		  "\"a,b-42\",18446744073709551615,,cs,999999,99.99,,\n");
}

TEST(print_json)
{
	CHECK_STR(render_report("-j -e cs -C 0 --per-core -G web -r 2 true", default_counts + 4),
		  "{\"core\" : \"S0-D0-C2\", \"aggregate-number\" : 1, \"counter-value\" : \"1295.500000\", \"unit\" : \"\", \"event\" : \"cs\", \"cgroup\" : \"web\", \"variance\" : 4.75, \"event-runtime\" : 500, \"pcnt-running\" : 100.00, \"metric-value\" : \"0.000000\", \"metric-unit\" : \"\"}\n");
	CHECK_CONTAINS(render_report("-j -e cs -C 3 -A -I 1", default_counts),
		       "{\"interval\" : 1.000000007, \"cpu\" : \"3\", ");
}

TEST(print_comparison_of_two_commands)
{
	CHECK_CONTAINS(render_report("-x, -e cs --vs b -r 5 a",
				     &(struct perfcounter_count){ 1000, 1, 1 }),
		       "cs,,,1200.000000,158.113883,3200.000000,158.113883,166.67,147.45,185.88,more\n");
	CHECK_CONTAINS(render_report("-j -e cs --vs b a", &(struct perfcounter_count){ 0, 1, 1 }),
		       "\"pcnt-change\" : null, \"pcnt-low\" : null, \"pcnt-high\" : null, \"verdict\" : \"noise\"}");
	CHECK_CONTAINS(render_report("-e cs --vs b a", default_counts + 3),
		       " incomplete\n elapsed (msec)");
}

TEST(print_table_columns_match_perf_stat)
{
	const struct perfcounter_count counts[] = { { 100, 1, 1 }, { 200, 2, 1 }, { 50, 1, 1 } };

	CHECK_CONTAINS(render_report("-e faults true", default_counts + 4),
		       "\n              1234      faults\n");
	CHECK_STR(render_report("-e faults -I 1 --per-thread true", default_counts + 4),
		  "#           time             comm-pid                 counts unit events\n"
		  "     1.000000007              a,b-42                    1234      faults\n");
	CHECK_CONTAINS(render_report("-e faults -a -C 0 true", default_counts + 4),
		       "for 'system wide':");
	CHECK_CONTAINS(render_report("-e cycles,instructions,stalled-cycles-backend true", counts),
		       "4.00  insn per cycle\n"
		       "                                                  #    0.12  stalled cycles per insn     (50.00%)\n");
}

TEST(print_table_of_runs)
{
	CHECK_CONTAINS(render_report("-n -r 2 --table true", default_counts),
		       "(2 runs):\n\n"
		       "           # Table of individual measurements:\n"
		       "           1.00000 (-0.00100) #\n"
		       "           1.00200 (+0.00100) #\n\n"
		       "           # Final result:\n"
		       "           1.00100 +- 0.00100 seconds time elapsed  ( +-  0.10% )\n\n");
}

TEST(print_metric_only)
{
	struct perfcounter_count counts[2 * ARRAY_SIZE(default_counts)];

	memcpy(counts, default_counts, sizeof(default_counts));
	counts[5] = default_counts[4];
	CHECK_CONTAINS(render_report(DEFAULT_EVENTS "--metric-only true", default_counts),
		       "'true':\n\n"
		       "                  GHz       insn per cycle ");
	CHECK_CONTAINS(printed, "\n               3.000                2.00  ");
	CHECK_STR(render_report(DEFAULT_EVENTS "-e branch-misses --metric-only -x, true", counts),
		  "GHz,insn per cycle,branch-misses of all branches,\n3.000,2.00,,\n");
	CHECK_STR(render_report(DEFAULT_EVENTS "--metric-only -x, -I 1 -C 0,4 --per-socket",
				default_counts),
		  "time,socket,cpus,GHz,insn per cycle,\n"
		  "1.000000007,S0,1,3.000,2.00,\n1.000000007,S1,1,3.000,2.00,\n");
	memcpy(counts + 5, default_counts, sizeof(default_counts));
	counts[6] = default_counts[0];
	CHECK_STR(render_report(DEFAULT_EVENTS "--metric-only -x, -C 0 --for-each-cgroup a,=b",
				counts),
		  "cgroup,GHz,insn per cycle,\na,3.000,2.00,\n'=b,1.000,6.00,\n");
	CHECK_STR(render_report(DEFAULT_EVENTS "--metric-only -j -A -C 3", default_counts),
		  "{\"cpu\" : \"3\", \"GHz\" : \"3.000\", \"insn per cycle\" : \"2.00\"}\n");
	CHECK_STR(render_report("-e faults --metric-only -j true", default_counts),
		  "{\"metric-value\" : \"none\"}\n");
}

TEST(print_metric_only_escapes_json_keys)
{
	const struct perfcounter_count counts[] = { { 100, 1, 1 }, { 50, 1, 1 } };

	CHECK_CONTAINS(render_report("--metric-only -j -e 'branches,branch-misses/name=a\"b/' true",
				     counts), "{\"a\\\"b of all branches\" : \"50.00\"}");
}

TEST(print_marks_incomplete_rows)
{
	overrides[0] = MARK_INCOMPLETE;
	CHECK_CONTAINS(render_report("-e task-clock true", default_counts),
		       "500.00 msec task-clock  ");
	CHECK_CONTAINS(printed, "    (incomplete)\n");
	CHECK(!strchr(printed, '#'));
	CHECK_STR(render_report("-x, -e task-clock true", default_counts),
		  "500.00,msec,task-clock,500,100.00,,incomplete\n");
	CHECK_CONTAINS(render_report("-j -e task-clock true", default_counts),
		       "\"metric-value\" : \"0.000000\", \"metric-unit\" : \"\", \"incomplete\" : true}\n");
	overrides[0] = UNCHANGED;
}

TEST(print_comparison_needs_complete_counts_of_both_commands)
{
	const struct perfcounter_count count = { 1000, 1, 1 };

	for (int command_index = 0; command_index < 2; command_index++) {
		overrides[command_index] = MARK_INCOMPLETE;
		CHECK_CONTAINS(render_report("-x, -e cs --vs b -r 5 a", &count),
			       "cs,,,1200.000000,158.113883,3200.000000,158.113883,,,,incomplete\n");
		overrides[command_index] = MARK_NOT_COUNTED;
		CHECK_CONTAINS(render_report("-x, -e cs --vs b -r 5 a", &count),
			       command_index ?
			       "cs,,,1200.000000,158.113883,<not counted>,,,,,incomplete\n" :
			       "cs,,,<not counted>,,3200.000000,158.113883,,,,incomplete\n");
		CHECK_CONTAINS(render_report("-j -e cs --vs b -r 5 a", &count),
			       command_index ? "\"b-mean\" : null" : "\"b-mean\" : 3200.000000");
		CHECK_CONTAINS(printed, "\"pcnt-high\" : null, \"verdict\" : \"incomplete\"}");
		CHECK_CONTAINS(render_report("-e cs --vs b -r 5 a", &count),
			       command_index ? " 1200 +-" : " 3200");
		CHECK_CONTAINS(printed, "<not counted>");
		overrides[command_index] = UNCHANGED;
	}
}

/* Returns the label and the number of CPUs of each row. */
static const char *render_aggr_ids(const char *option)
{
	char *line = xasprintf("-x: -e cs -C 0-7 %s", option), *to = printed;

	render_report(line, default_counts);
	free(line);
	for (const char *row = printed, *next; *row; row = next) {
		size_t length = strchr(strchr(row, ':') + 1, ':') - row;

		next = strchr(row, '\n') + 1;
		to = memmove(to, row, length) + length;
		*to++ = ' ';
	}
	*to = '\0';
	return printed;
}

TEST(percore_events_are_summed_over_each_core)
{
	const struct perfcounter_count *counts = default_counts + 4;

	CHECK_STR(render_report("-x, -A -C 0-2 -e cs/percore/", counts),
		  "S0-D0-C2,2468,,cs/percore/,1000,100.00,,\nS0-D0-C10,1234,,cs/percore/,500,100.00,,\n");
	CHECK_STR(render_report("-x, -A -C 0-1 --percore-show-thread -e cs/percore/", counts),
		  "CPU0,2468,,cs/percore/,1000,100.00,,\nCPU1,2468,,cs/percore/,1000,100.00,,\n");
	CHECK_CONTAINS(render_report("-j -A -C 0-1 -e cs/percore/", counts),
		       "{\"core\" : \"S0-D0-C2\", \"counter-value\" : \"2468.");
}

TEST(aggregation_follows_the_topology)
{
	CHECK_STR(render_aggr_ids("--per-socket"), "S0:4 S1:4 ");
	CHECK_STR(render_aggr_ids("--per-die"), "S0-D0:4 S1-D0:4 ");
	CHECK_STR(render_aggr_ids("--per-core"), "S0-D0-C2:2 S0-D0-C10:2 S1-D0-C2:2 S1-D0-C10:2 ");
	CHECK_STR(render_aggr_ids("--per-cluster"),
		  "S0-D0-CLS0:2 S0-D0-CLS1:2 S1-D0-CLS2:2 S1-D0-CLS3:2 ");
	CHECK_STR(render_aggr_ids("--per-cache"), "S0-D0-L3-ID0:4 S1-D0-L3-ID1:4 ");
	CHECK_CONTAINS(render_aggr_ids("--per-cache=l2"),
		       "S0-D0-L2-ID0:2 S0-D0-L2-ID2:2 S1-D0-L2-ID4:2 ");
	CHECK_STR(render_aggr_ids("--per-node"), "N0:6 N1:2 ");
}

static const struct perfcounter_count operand_counts[] = {
	{ 100, 1, 1 }, { 200, 1, 1 }, { 50, 1, 1 }, { 25, 1, 1 }
};

TEST(metrics_need_matching_operands)
{
	const struct perfcounter_count *counts = operand_counts;

	CHECK_CONTAINS(render_report("-x, -e cycles:u,instructions:k true", counts),
		       ":k,1,100.00,,");
	CHECK_CONTAINS(render_report("-x, -e cycles,instructions -G a,b -C0", counts),
		       ",b,1,100.00,,");
	CHECK_CONTAINS(render_report("-x, -e cycles,'{instructions,cycles}' true", counts),
		       "4.00,insn per");
	CHECK_CONTAINS(render_report("-x, -e cycles,instructions,stalled-cycles-backend true",
				     counts),
		       "2.00,insn per cycle\n,,,,,0.25,stalled cycles per insn\n");
	CHECK_CONTAINS(printed, "50.00,backend cycles idle");
	CHECK_CONTAINS(render_report("-x, -e cs,LLC-loads,LLC-load-misses true", counts),
		       "25.00,of all LL-cache accesses");
	CHECK_CONTAINS(render_report("-x, -e task-clock,width true", counts),
		       "50.00,MiB,width,1,100.00,,\n");
}

TEST(metrics_never_use_an_incomplete_operand)
{
	const struct perfcounter_count *counts = operand_counts;

	overrides[0] = MARK_INCOMPLETE;
	CHECK_CONTAINS(render_report("-x, -e cycles,instructions true", counts),
		       "200,,instructions,1,100.00,,\n");
	CHECK_CONTAINS(render_report("-x, -e task-clock,faults true", counts),
		       "200,,faults,1,100.00,,\n");
	CHECK_STR(render_report("-x, --metric-only -e cycles,instructions true", counts),
		  "insn per cycle,\n,\n");
	render_report("-x, -e stalled-cycles-frontend,instructions,stalled-cycles-backend true",
		      counts);
	CHECK(!strstr(printed, "stalled cycles per insn"));
	render_report("-x, --cputype atom --topdown true", counts);
	CHECK(strstr(printed, "topdown-be-bound") && !strstr(printed, "of slots"));
	overrides[0] = UNCHANGED;
	CHECK_CONTAINS(render_report("-x, --cputype atom --topdown true", counts), "of slots");
}

TEST(offline_cpu_keeps_its_label_when_another_comes_online)
{
	static const char socket_file[] = "devices/system/cpu/cpu4/topology/physical_package_id";
	const struct aggr_options options = { AGGR_SOCKET };
	struct topology topology __cleanup(topology_free) = { &options, fixture_get_sysfs() };

	CHECK(!topology_add_cpus(&topology, (int[]){ 4 }, 1));
	fixture_set_file(socket_file, nullptr);
	CHECK(!topology_add_cpus(&topology, (int[]){ 0, 4 }, 2));
	fixture_set_file(socket_file, "1");
	CHECK_STR(topology.aggr_ids[topology_get_aggr_index(&topology, 0)].label, "S0");
	CHECK_STR(topology.aggr_ids[topology_get_aggr_index(&topology, 4)].label, "S1");
}
