// SPDX-License-Identifier: GPL-2.0
/* From a command line to rows of counts, on the fixture's hybrid machine and the mock kernel. */
#include <sys/resource.h>
#include <unistd.h>

#include "tests/unit/fixture.h"
#include "tests/unit/mock_kernel.h"

#define CORE_PMU "bus/event_source/devices/cpu_core/"
#define ATOM_PMU "bus/event_source/devices/cpu_atom/"

/* "name=value" for each row of the last count_events(), with its metric. */
static char report_text[2048];

static void format_report(struct report *report)
{
	struct metric_formula *formulas __auto_free = metrics_create_formulas(report->events);
	FILE *out = fmemopen(report_text, sizeof(report_text), "w");

	metrics_compute(report, formulas);
	for (size_t i = 0; i < report->nr_events; i++) {
		const struct row *row = &report->rows[i];

		if (row->state == COUNT_ABSENT)
			continue;
		fprintf(out, "%s%s=", ftell(out) ? " " : "", report->events->event[i].name);
		if (row->state == COUNT_VALID)
			fprintf(out, "%.0Lf", row->value);
		if (row->metrics->unit)
			fprintf(out, "(%.2f %s)", row->metrics->value, row->metrics->unit);
	}
	fclose(out);
}

/* Aggregates @raw as an interval of 100 ns, and returns the first event's row. */
static struct row build_report(struct perfcounter_raw_counts raw)
{
	struct delta_state delta __cleanup(delta_state_free) = { fixture_describe_events() };
	const struct topology topology = { &(struct aggr_options){ AGGR_GLOBAL } };
	struct report report __cleanup(report_free) = {};

	raw.time_enabled = 100;
	aggregate_counts(&report, delta_compute_interval(&delta, &raw), delta.events, &topology);
	format_report(&report);
	return *report.rows;
}

/* Opens and reads the events of the command @line, and returns the first event's row. */
static struct row count_events(const char *line)
{
	const struct target_options *target = &fixture_parse_options(line)->session.target;
	const struct perfcounter_set_options options = {
		.target = target->type,
		.command_pid = getpid(),
		.cpus = target->cpus.id,
		.nr_cpus = target->cpus.nr,
		.backend = "perf_event",
		.inherit = true,
	};
	const struct perfcounter_raw_counts *raw;
	struct perfcounter_set *set;
	struct row row = {};
	int err;

	mock_kernel.nr_opens = 0;
	*report_text = '\0';
	err = perfcounter_set_open(&set, fixture_get_events(), &options) ?:
	      perfcounter_set_read(set, &raw);
	if (err)
		CHECK_STR(perfcounter_strerror(err), "");
	else
		row = build_report(*raw);
	CHECK_STR(unit_read_stderr(), "");
	perfcounter_set_close(set);
	return row;
}

static const char *count_rows(const char *line)
{
	count_events(line);
	return report_text;
}

/* Lists the events of the command @line, with each group of several in braces. */
static const char *format_groups(const char *line)
{
	static char text[2048];
	FILE *out = fmemopen(text, sizeof(text), "w");
	const struct event_list *events;

	fixture_parse_options(line);
	events = fixture_describe_events();
	for (size_t i = 0; i < events->nr; i++) {
		bool next_is_grouped = i + 1 < events->nr && events->event[i + 1].grouped;

		if (events->event[i].grouped)
			fprintf(out, ",%s%s", events->event[i].name, next_is_grouped ? "" : "}");
		else
			fprintf(out, "%s%s%s", i ? " " : "", next_is_grouped ? "{" : "",
				events->event[i].name);
	}
	fclose(out);
	return text;
}

TEST(hybrid_cpus_give_one_total)
{
	struct row row = count_events("-e cycles true");

	CHECK_EQ(row.value, 800);
	CHECK_EQ(row.time_running, row.time_enabled);
	CHECK_EQ(count_events("-e '{instructions,cycles}' true").value, 800);
	CHECK_EQ(count_events("-e mem-loads true").value, 800);
	CHECK_EQ(count_events("-e cycles -C 127-129").value, 600 + 200 + 200);
	CHECK_EQ(count_events("-e mem-loads -C 127-129").value, 600 + 200 + 200);
}

TEST(hybrid_event_of_one_core_type_is_named_for_its_pmu)
{
	CHECK_STR(count_rows("-e L1-icache-loads:u,L1-icache-load-misses:u -C 127-128"),
		  "cpu_atom/L1-icache-loads/u=200 L1-icache-load-misses:u=800");
	CHECK_STR(count_rows("-e slots -C 126-128"), "cpu_core/slots/=1200");
	CHECK_STR(count_rows("-e 'cpu_*/L1-icache-loads/' -C 127-128"),
		  "cpu_atom/L1-icache-loads/=200");
	CHECK_STR(count_rows("-e L1-icache-stores true"), "L1-icache-stores=");
	CHECK_STR(format_groups("-e slots/period=1/k,slots/name=a/,cpu_core/slots,name=b/ true"),
		  "cpu_core/slots,period=1/k cpu_core/a/ b");
}

TEST(hybrid_task_count_is_not_scaled_by_time_on_other_core_types)
{
	CHECK_STR(count_rows("-e cpu_core/cycles/,L1-icache-loads,slots true"),
		  "cpu_core/cycles/=600 cpu_atom/L1-icache-loads/=200 cpu_core/slots/=600");
	CHECK_STR(count_rows("--no-merge -e mem-loads true"),
		  "mem-loads [cpu_atom]=200 mem-loads [cpu_core]=600");
}

TEST(hybrid_cpu_list_of_one_core_type_needs_no_other_pmu)
{
	CHECK_STR(count_rows("-e mem-loads,L1-icache-loads -C 0"),
		  "mem-loads=600 L1-icache-loads=");
}

TEST(hybrid_raw_event_counts_on_every_core_type)
{
	CHECK_STR(count_rows("-e r11 true"), "r11=800");
}

TEST(hybrid_metrics_need_operands_of_the_same_pmus)
{
	CHECK_STR(count_rows("-e 'cpu_atom/cycles/,cpu_*/instructions/,cpu-clock' -C 127-128"),
		  "cpu_atom/cycles/=200 cpu_*/instructions/=800 cpu-clock=1200(12.00 CPUs utilized)");
	CHECK_CONTAINS(count_rows("-e cpu_atom/cycles/,cpu_atom/instructions/ true"),
		       "(1.00 insn per");
	CHECK(!strstr(count_rows("-e cpu_atom/cycles/,task-clock true"), "GHz"));
}

TEST(hybrid_groups_have_one_pmu_each)
{
	CHECK_STR(count_rows("-e '{cpu_core/slots/,instructions}' -C 127-128"),
		  "cpu_core/slots/=600 instructions=800");
	CHECK_STR(count_rows("-e '{slots,topdown-retiring}' -C 127-128"),
		  "cpu_core/slots/=600 topdown-retiring=800");
	CHECK_CONTAINS(count_rows("-e '{cpu_atom/cycles/,cs,cpu_core/cycles/}' -C 127-128"),
		       " cs=1200 ");
	CHECK_STR(format_groups("-e '{cs,mem-loads,cycles,faults}' true"),
		  "{cs,faults} {mem-loads,cycles} {mem-loads,cycles}");
	CHECK_STR(format_groups("-e '{cs,cycles}' true"), "{cs,cycles}");
}

TEST(topdown_events_are_grouped_under_slots)
{
	CHECK_STR(count_rows("-e slots,topdown-retiring -C 0"),
		  "slots=600 topdown-retiring=600(100.00 of slots)");
	CHECK_STR(format_groups("-e r8000 -e cs -e cpu_core/umask=4/,cpu_core/umask=0x81/ -C 0"),
		  "{cpu_core/umask=4/,r8000,cpu_core/umask=0x81/} cs");
	CHECK_STR(format_groups("-e topdown-fe-bound:u,topdown-fe-bound:k -C 0"),
		  "{slots:u,topdown-fe-bound:u} {slots:k,topdown-fe-bound:k}");
	CHECK_STR(format_groups("-e '{cycles,r8000,slots}',r8000,r8000 -C 0"),
		  "{slots,cycles,r8000} {slots,r8000} {slots,r8000}");
	CHECK_STR(format_groups("-e r8400 true"), "{cpu_core/slots/,cpu_core/r8400/}");
	CHECK_STR(format_groups("-e cpu_atom/config=0x8000/ true"), "cpu_atom/config=0x8000/");
}

TEST(generic_events_count_without_extended_type)
{
	mock_kernel.rejects_extended_type = true;
	fixture_set_file(CORE_PMU "events/cpu_cycles", "event=0x11");
	fixture_set_file(ATOM_PMU "events/cpu_cycles", "event=0x11");
	fixture_set_file(CORE_PMU "events/inst_retired", "event=0x8");
	fixture_set_file(ATOM_PMU "events/inst_retired", "event=0x8");
	CHECK_STR(count_rows("-e cycles,instructions true"),
		  "cycles=800 instructions=800(1.00 insn per cycle)");
	CHECK_STR(count_rows("-e cpu_atom/cycles/ -a"), "cpu_atom/cycles/=25600");
	CHECK_STR(count_rows("-e cpu_atom/bus-cycles/,bus-cycles true"),
		  "cpu_atom/bus-cycles/= bus-cycles=");

	/* With one core PMU, the type is not needed. */
	fixture_set_file(ATOM_PMU "cpus", nullptr);
	CHECK_STR(count_rows("-e cpu_core/branches/ -C 0"), "cpu_core/branches/=600");
	mock_kernel.nr_opens = 0;
	fixture_parse_options("-ddd true");
	CHECK_EQ(mock_kernel.nr_opens, 0);

	fixture_set_file(ATOM_PMU "cpus", "128-255");
	fixture_set_file(CORE_PMU "events/cpu_cycles", nullptr);
	fixture_set_file(ATOM_PMU "events/cpu_cycles", nullptr);
	fixture_set_file(CORE_PMU "events/inst_retired", nullptr);
	fixture_set_file(ATOM_PMU "events/inst_retired", nullptr);
	mock_kernel.rejects_extended_type = false;
}

TEST(cputype_selects_one_pmu)
{
	CHECK_STR(format_groups("--cputype Atom -e cycles,mem-loads,cs,cpu_core/cycles/ true"),
		  "cpu_atom/cycles/ cpu_atom/mem-loads/ cs cpu_core/cycles/");
	CHECK_STR(count_rows("--cputype cpu_core -e cycles -C 127-128"), "cpu_core/cycles/=600");
	CHECK_CONTAINS(fixture_get_usage_error("--cputype big true"), "--cputype 'big'");
}

TEST(hybrid_merge_overrides_no_merge)
{
	CHECK_STR(format_groups("--no-merge -e mem-loads true"),
		  "mem-loads [cpu_atom] mem-loads [cpu_core]");
	CHECK_STR(count_rows("--no-merge --hybrid-merge -e mem-loads true"), "mem-loads=800");
}

TEST(group_option_groups_all_supported_events)
{
	CHECK_STR(format_groups("-g -e cs,L1-icache-stores -e cycles,faults true"),
		  "{cs,cycles,faults} L1-icache-stores");
}

TEST(topdown_option_adds_the_events_of_each_pmu)
{
	const char *rows = count_rows("--topdown -C 127-128");

	CHECK_CONTAINS(rows, "cpu_atom/topdown-retiring/=200(25.00 of slots)");
	CHECK_CONTAINS(rows, "cpu_core/slots/=600 cpu_core/topdown-retiring/=600(100.00 of slots)");
	CHECK(!strstr(rows, "heavy-ops") && !strstr(rows, "clock"));
	CHECK(!strstr(count_rows("--topdown -C 0"), "cpu_atom"));
	CHECK_CONTAINS(count_rows("--topdown --td-level 2 true"), "cpu_core/topdown-mem-bound/=");
	CHECK_CONTAINS(fixture_get_usage_error("--topdown --td-level 2 --cputype atom true"),
		       "topdown-heavy-ops");
	CHECK_CONTAINS(fixture_get_usage_error("--topdown --td-level 3 true"), "--td-level");
}

TEST(transaction_and_smi_options_need_their_events)
{
	CHECK_CONTAINS(fixture_get_usage_error("-T true"), "'cycles-t'");
	CHECK_CONTAINS(fixture_get_usage_error("--smi-cost true"), "'aperf'");
	fixture_set_file(CORE_PMU "events/cycles-t", "event=0x3c");
	fixture_set_file(CORE_PMU "events/tx-start", "event=0xc9");
	fixture_set_file(CORE_PMU "events/cycles-ct", "event=0x3d");
	CHECK_STR(format_groups("-T -C 0"),
		  "task-clock instructions cycles cpu_core/cycles-t/ cpu_core/tx-start/ cpu_core/cycles-ct/");
	fixture_set_file(CORE_PMU "events/cycles-t", nullptr);
	fixture_set_file(CORE_PMU "events/tx-start", nullptr);
	fixture_set_file(CORE_PMU "events/cycles-ct", nullptr);
}

static const char *get_cpu_label(const struct topology *topology, int cpu)
{
	return topology->aggr_ids[topology_get_aggr_index(topology, cpu)].label;
}

TEST(core_ids_that_repeat_in_each_cluster_are_distinct_cores)
{
	const struct session_options *options =
		&fixture_parse_options("--per-core -C 0-3")->session;
	struct topology topology = { &options->aggr, fixture_get_sysfs() };

	fixture_set_file("devices/system/cpu/cpu2/topology/core_id", "2");
	CHECK(!topology_add_cpus(&topology, options->target.cpus.id, options->target.cpus.nr));
	if (CHECK_EQ(topology.nr_aggr_ids, 3)) {
		CHECK_STR(get_cpu_label(&topology, 1), "S0-D0-CLS0-C2");
		CHECK_STR(get_cpu_label(&topology, 2), "S0-D0-CLS1-C2");
		CHECK_STR(get_cpu_label(&topology, 3), "S0-D0-C10");
	}
	topology_free(&topology);
	fixture_set_file("devices/system/cpu/cpu2/topology/core_id", "10");
}

TEST(uncore_events_count_on_their_cpumask)
{
	CHECK_EQ(count_events("-e reads -a").value, 2 * 2 * 600);
	CHECK_EQ(count_events("-e reads,cs true").value, 2 * 2 * 600);
	CHECK_EQ(count_events("-e energy-pkg -C 0-7").value, 2 * 600);
}

/* A dummy leader would only make each fork more expensive. */
TEST(infrequent_reads_open_no_dummy_leader)
{
	CHECK_EQ(count_events("-I 1000 -e faults,cs true").value, 600);
	CHECK_EQ(mock_kernel.nr_opens, 2);
}

TEST(many_cpus_raise_the_descriptor_limit)
{
	struct rlimit saved_limit;

	getrlimit(RLIMIT_NOFILE, &saved_limit);
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, saved_limit.rlim_max }));
	CHECK_EQ(count_events("-a").value, 256 * 600);
	CHECK(mock_kernel.nr_opens >= 256 * 8);
	setrlimit(RLIMIT_NOFILE, &saved_limit);
}
