// SPDX-License-Identifier: GPL-2.0
/* Parsing the command line. */
#include "tests/unit/fixture.h"

static const struct session_options *parse_session(const char *line)
{
	return &fixture_parse_options(line)->session;
}

static const struct event_list *parse_events(const char *line)
{
	fixture_parse_options(line);
	return fixture_describe_events();
}

TEST(options_take_times_with_units)
{
	CHECK_EQ(parse_session("-I 250")->timing.interval, 250000000);
	CHECK_EQ(parse_session("-I '2 Seconds'")->timing.interval, 2000000000);
	CHECK_EQ(parse_session("-D ' -1 '")->timing.delay, START_DISABLED);
	CHECK_EQ(parse_session("-I1s")->timing.interval, 1000000000);
	CHECK_EQ(parse_session("-I ' 0.5 S'")->timing.interval, 500000000);
	CHECK_EQ(parse_session("--timeout=2min")->timing.timeout, 120000000000);
	CHECK_EQ(parse_session("-D -1")->timing.delay, START_DISABLED);
}

TEST(options_end_at_the_command)
{
	const struct session_options *options = parse_session("--json -dd ls -a -x");

	CHECK(options->output.json && !options->target.all_cpus && !options->output.separator);
	CHECK_STR(options->workload.command[2], "-x");
	CHECK_EQ(fixture_describe_events()->nr, 18);
	CHECK_STR(fixture_describe_events()->event->name, "task-clock");
}

TEST(options_imply_a_target)
{
	CHECK_STR(parse_events("")->event->name, "cpu-clock");
	CHECK_EQ(parse_session("-e cs")->target.cpus.nr, 256);
	CHECK_EQ(parse_session("-C '7, 0-2,1' true")->target.cpus.nr, 4);
	CHECK_EQ(parse_session("-e reads,duration_time true")->target.cpus.nr, 256);
	CHECK_EQ(parse_session("-p '5,3 5'")->target.pids.nr, 2);
	CHECK(!parse_session("-i --inherit true")->target.no_inherit);
	CHECK_EQ(parse_events("-n true")->nr, 0);
}

TEST(options_all_user_replaces_only_the_mode)
{
	unsigned int expected = parse_events("-e cs:uH true")->event->filters;

	CHECK_EQ(parse_events("--all-user -e cs:kH true")->event->filters, expected);
	CHECK(parse_events("-e cs:kH true")->event->filters != expected);
	CHECK(parse_events("-e cs:u true")->event->filters != expected);
}

TEST(options_assign_cgroups_to_events)
{
	const struct perfcounter_event_info *event;

	event = parse_events("-e cs,reads,faults,cycles -G a,b,")->event;
	CHECK_STR(event[0].cgroup, "a");
	CHECK_STR(event[2].cgroup, "b");
	CHECK(!event[3].cgroup && !event[4].cgroup);
	CHECK_STR(parse_events("-e cs,faults -G a")->event[1].cgroup, "a");
	event = parse_events("-e cs,faults --for-each-cgroup a,b")->event;
	CHECK_STR(event[2].name, "cs");
	CHECK_STR(event[2].cgroup, "b");
}

TEST(commands_are_split_as_by_a_shell)
{
	struct strings argv __cleanup(strings_free) = {};
	char *joined __auto_free = nullptr;

	CHECK(!argv_split(&argv, "  a\\ b 'c \"d' \"e\\\"f\"g '' '|'"));
	joined = argv_join(argv.items);
	CHECK_STR(joined, "a b c \"d e\"fg  |");
	CHECK_STR(argv.items[1], "c \"d");
}

TEST(options_aggregation_precedence_matches_perf_stat)
{
	CHECK_EQ(parse_session("-a -A --per-core")->aggr.mode, AGGR_CPU);
	CHECK_EQ(parse_session("-a --per-thread -A")->aggr.mode, AGGR_CPU);
	CHECK_EQ(parse_session("-a --per-core --per-thread")->aggr.mode, AGGR_THREAD);
	CHECK_EQ(parse_session("--per-core --per-socket")->aggr.mode, AGGR_CORE);
	CHECK_EQ(parse_session("--per-node --per-die")->aggr.mode, AGGR_DIE);
	CHECK_EQ(parse_session("-A --per-core --aggr")->aggr.mode, AGGR_CORE);
	CHECK_EQ(parse_session("--per-thread -r 2 -p 1 true")->workload.nr_runs, 2);
}

TEST(options_task_targets_override_cpu_targets)
{
	const struct options *options = fixture_parse_options("-a -C 0 -p 1");
	const struct target_options *target = &options->session.target;

	CHECK(!target->all_cpus && !options->cpu_list && !target->cpus.nr);
	CHECK_CONTAINS(unit_read_stderr(), "ignoring -a and -C");
}

TEST(options_can_be_negated)
{
	CHECK(!parse_session("-a --no-all-cpus true")->target.all_cpus);
	CHECK(!parse_session("-S --no-sy true")->workload.sync);
	CHECK(!fixture_parse_options("--no-merge --merge true")->events.no_merge);
	CHECK(!parse_session("--no-csv-summary --csv-summary true")->report.no_csv_summary);
	CHECK(!parse_session("-i --no-no-inherit true")->target.no_inherit);
	CHECK(!parse_session("-x, --no-field-separator true")->output.separator);
	CHECK(!parse_session("-C 0 --no-cpu true")->target.cpus.nr);
	CHECK(!parse_session("-p 1 --no-pid true")->target.pids.nr);
	CHECK(!parse_session("--pre a --no-pre true")->workload.pre_hook);
	CHECK(!parse_session("-I 5 --no-interval-print true")->timing.interval);
	CHECK(!parse_session("-vv --no-verbose true")->report.verbose);
	CHECK_EQ(parse_session("--log-fd 3 --no-log-fd true")->output.log_fd, NOT_GIVEN);
	CHECK_STR(parse_session("-o a --no-output -o b true")->output.path, "b");
}

TEST(options_abbreviations_take_precedence_over_negations)
{
	CHECK(parse_session("--no-s true")->aggr.no_scale);
	CHECK(parse_session("--no-c true")->report.no_csv_summary);
	CHECK(fixture_parse_options("--no-me true")->events.no_merge);
	CHECK_EQ(parse_session("--no-a")->aggr.mode, AGGR_CPU);
}

TEST(options_lists_accumulate)
{
	CHECK_EQ(parse_session("-C 0 -C 2-3")->target.cpus.nr, 3);
	CHECK_EQ(parse_events("-e cs --for-each-cgroup a --for-each-cgroup b")->nr, 2);
	CHECK_EQ(parse_session("--timeline a.svg --timeline a.json true")->profile.timeline_paths.nr,
		 2);
}

TEST(options_report_a_replaced_value)
{
	unit_read_stderr();
	CHECK_EQ(parse_session("-r 2 -r 3 true")->workload.nr_runs, 3);
	CHECK_CONTAINS(unit_read_stderr(), "--repeat '3' overrides '2'");
	CHECK_EQ(parse_session("-I 5 -I 7")->timing.interval, 7 * NSEC_PER_MSEC);
	CHECK_CONTAINS(unit_read_stderr(), "--interval-print '7' overrides '5'");
	CHECK_EQ(parse_session("--per-cache=L2 --per-cache=L3")->aggr.cache_level, 3);
	CHECK_CONTAINS(unit_read_stderr(), "--per-cache 'L3' overrides 'L2'");
	fixture_parse_options("-I 1000 -I 1s -o a -o a -x, -x,");
	fixture_parse_options("-I 5 -I 7 --quiet");
	CHECK_STR(unit_read_stderr(), "");
}

TEST(options_errors_name_the_argument)
{
	static const char *const cases[][2] = {
		{ "-I fast", "not 'fast'" }, { "-I -5", "not '-5'" }, { "-I 1e999", "not '1e999'" },
		{ "-I 0,5s", "not '0,5s'" }, { "-I 10us", "at least 1 ms" },
		{ "-r 1x true", "not '1x'" }, { "-p 0", "not '0'" }, { "-C 3-1", "'3-1'" },
		{ "-C 300", "CPU 300 is not online; these are: 0-255" },
		{ "-e", "-e needs LIST" }, { "--tree=1", "--tree takes no value" },
		{ "-Z", "unknown option -Z" }, { "--sumary", "did you mean --summary?" },
		{ "--per", "could be --per-thread or --per-core" },
		{ "-M ipc", "-M (--metrics) is not supported" },
		{ "-e cs --filter a", "tracepoint" },
		{ "--bpf-counters", "BPF" }, { "--pfm-events x", "libpfm4" },
		{ "--table true", "--table needs -r" }, { "--metric-only -r2 true", "without -r" },
		{ "-o a -o b", "'a' and 'b'" }, { "--log-fd 3 --log-fd 4", "'3' and '4'" },
		{ "--control fd:3 --control fd:4", "'fd:3' and 'fd:4'" },
		{ "--no-event", "--event cannot be negated" }, { "--no-sync=1", "takes no value" },
		{ "--no-per", "could be --no-per-thread or --no-per-core" },
		{ "-A true", "need -a or -C" },
		{ "-j -x,", "not both" }, { "--interval-count 2", "needs -I" },
		{ "-I 100 --interval-count 1 --timeout 300 true", "--timeout ends it" },
		{ "--per-cache=big", "such as L2" }, { "-e cs -G a,b", "more cgroups" },
		{ "-e '{cs,faults}' -G a,b", "same cgroup" }, { "--tree -r2 true", "one run" },
		{ "--vs 'a | b' true", "'|' needs a shell" }, { "--vs \"'a\" true", "closing '" },
		{ "--vs b -r1 a", "-r 2 or more" }, { "--vs ' ' a", "empty" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		CHECK_CONTAINS(fixture_get_usage_error(cases[i][0]), cases[i][1]);
}
