// SPDX-License-Identifier: GPL-2.0
/* The table of options, which both the parser and --help use. */
#include <limits.h>

#include "cli/options.h"

/* The @value of an option whose first argument must not be overridden by a second. */
constexpr int SINGLE_USE = 1;

static int report_invalid_argument(const struct parsed_option *option, const char *expected)
{
	return print_error("--%s needs %s, not '%s'", option->spec->name, expected,
			   option->argument);
}

/* As in perf stat the last value is used, unless that would discard an output or an input. */
static int check_repetition(const struct parsed_option *option, bool changed)
{
	char *warning __auto_free = nullptr;

	if (!option->previous_argument || !changed)
		return 0;
	if (option->spec->value == SINGLE_USE)
		return print_error("--%s was given as both '%s' and '%s'; give only one",
				   option->spec->name, option->previous_argument, option->argument);
	warning = xasprintf("--%s '%s' overrides '%s'", option->spec->name, option->argument,
			    option->previous_argument);
	exit_if_enomem(strings_add(&option->options->warnings, warning));
	return 0;
}

static int store_number(const struct parsed_option *option, u64 number)
{
	bool changed = *(u64 *)option->field != number;

	*(u64 *)option->field = number;
	return check_repetition(option, changed);
}

/* For options that only tune perf's -M metrics, which leave the built-in ones unchanged. */
static int ignore_option(const struct parsed_option *option)
{
	return 0;
}

static int set_flag(const struct parsed_option *option)
{
	*(bool *)option->field = option->spec->value;
	return 0;
}

static int set_enum(const struct parsed_option *option)
{
	*(uint8_t *)option->field = option->spec->value;
	return 0;
}

static int increment_number(const struct parsed_option *option)
{
	++*(u64 *)option->field;
	return 0;
}

static int set_text(const struct parsed_option *option)
{
	if (!*option->argument)
		return report_invalid_argument(option, option->spec->argument_name);
	*(const char **)option->field = option->argument;
	return check_repetition(option, strcmp(option->argument, option->previous_argument ?: ""));
}

static int set_number(const struct parsed_option *option)
{
	u64 number;

	if (!parse_u64(option->argument, &number) || number > INT_MAX)
		return report_invalid_argument(option, "a whole number from 0 to 2147483647");
	return store_number(option, number);
}

static int set_duration(const struct parsed_option *option)
{
	const char *text = option->argument + strspn(option->argument, " \t");
	u64 number;

	if (option->spec->short_name == 'D' && *text == '-' && parse_u64(text + 1, &number) &&
	    number)
		number = START_DISABLED;
	else if (!parse_duration(option->argument, &number))
		return report_invalid_argument(option, "a time such as 500, 500ms or 0.5s");
	return store_number(option, number);
}

/* Appends to a comma-separated list. */
static int append_to_list(const struct parsed_option *option)
{
	char **list = option->field, *old = *list;

	if (!*option->argument)
		return report_invalid_argument(option, option->spec->argument_name);
	*list = old ? xasprintf("%s,%s", old, option->argument) : xstrdup(option->argument);
	free(old);
	return 0;
}

static int append_string(const struct parsed_option *option)
{
	if (!*option->argument)
		return report_invalid_argument(option, option->spec->argument_name);
	exit_if_enomem(strings_add(option->field, option->argument));
	return 0;
}

static int add_ids(const struct parsed_option *option)
{
	char *copy = xstrdup(option->argument), *rest = copy, *item;
	bool valid = false;
	u64 id;

	while ((item = get_next_token(&rest, ", \t\n"))) {
		valid = parse_u64(item, &id) && id && id <= INT_MAX;
		if (!valid)
			break;
		exit_if_enomem(ids_add(option->field, id));
	}
	free(copy);
	return valid ? 0 : report_invalid_argument(option, "ids such as 12,345");
}

static int add_event_argument(const struct parsed_option *option, event_argument_fn *apply)
{
	struct event_options *events = &option->options->events;

	*xarray_append(&events->arguments, &events->nr_arguments) = (struct event_argument){
		apply, option->argument
	};
	return check_library_result(apply(option->events, option->argument));
}

static int add_events(const struct parsed_option *option)
{
	return add_event_argument(option, perfcounter_events_parse);
}

static int add_filter(const struct parsed_option *option)
{
	return add_event_argument(option, perfcounter_events_add_filter);
}

/* An empty name is kept: the event at its index is counted in no cgroup. */
static int add_cgroups(const struct parsed_option *option)
{
	char *copy __auto_free = xstrdup(option->argument);

	for (char *rest = copy; rest;)
		exit_if_enomem(strings_add(option->field, trim_spaces(strsep(&rest, ","))));
	return 0;
}

/* Unlike the other lists, this one cannot be negated. */
static int add_timeline(const struct parsed_option *option)
{
	return append_string(option);
}

static int set_compare_command(const struct parsed_option *option)
{
	struct strings *argv = option->field;

	if (argv->nr)
		return print_error("--vs compares two commands, so give it once");
	return argv_split(argv, option->argument);
}

static int add_aggr_mode(const struct parsed_option *option)
{
	u64 *level = &option->options->session.aggr.cache_level, old_level = *level;
	const char *text = option->argument;

	option->options->aggr_mode_mask |= BIT(option->spec->value);
	if (!text)
		return 0;
	if (!parse_u64(text + strspn(text, "Ll"), level) || !*level || *level > 9)
		return report_invalid_argument(option, "a level such as L2");
	return check_repetition(option, *level != old_level);
}

int negate_option(struct options *options, const struct option_spec *spec)
{
	void *field = (char *)options + spec->offset;

	if (spec->set == set_flag) {
		*(bool *)field = !spec->value;
	} else if (spec->set == add_aggr_mode) {
		options->aggr_mode_mask &= ~BIT(spec->value);
	} else if (spec->set == increment_number || spec->set == set_number ||
		   spec->set == set_duration) {
		*(u64 *)field = field == &options->session.output.log_fd ? NOT_GIVEN : 0;
	} else if (spec->set == set_text) {
		*(const char **)field = nullptr;
	} else if (spec->set == append_to_list) {
		free(*(char **)field);
		*(char **)field = nullptr;
	} else if (spec->set == add_ids) {
		ids_free(field);
	} else if (spec->set == append_string) {
		strings_free(field);
	} else if (spec->set && spec->set != ignore_option) {
		return print_error("--%s cannot be negated", spec->name);
	}
	return 0;
}

#define FIELD(field)	offsetof(struct options, field)
#define EVENTS(field)	FIELD(events.field)
#define SESSION(field)	FIELD(session.field)
#define NEEDS_BPF	"it needs to load BPF programs"

const struct option_spec option_specs[] = {
	{ 'e', "event", "LIST", "events: cycles:u,faults,{a,b},pmu/term=1/,sched:*",
	  add_events },
	{ 0, "filter", "EXPR", "filter the preceding tracepoint event", add_filter },
	{ 'd', "detailed", nullptr, "add cache events; more with -dd and -ddd",
	  increment_number, EVENTS(detail_level) },
	{ 'n', "null", nullptr, "no events, only times", set_flag, EVENTS(no_events), true },
	{ 0, "all-user", nullptr, "count user mode only; also --all-kernel",
	  set_flag, EVENTS(all_user), true },
	{ 0, "all-kernel", nullptr, nullptr, set_flag, EVENTS(all_kernel), true },
	{ 0, "no-scale", nullptr, "do not make up for multiplexing",
	  set_flag, SESSION(aggr.no_scale), true },
	{ 0, "scale", nullptr, nullptr, set_flag, SESSION(aggr.no_scale), false },
	{ 'g', "group", nullptr, "count all events as one group",
	  set_flag, EVENTS(group_all), true },
	{ 0, "cputype", "TYPE", "use one core type's PMU; also --hybrid-merge",
	  set_text, EVENTS(cpu_type) },
	{ 0, "hybrid-merge", nullptr, nullptr, set_flag, EVENTS(hybrid_merge), true },
	{ 0, "topdown", nullptr, "top-down events; also --td-level N, -T, --smi-cost",
	  set_flag, EVENTS(topdown), true },
	{ 0, "td-level", "N", nullptr, set_number, EVENTS(topdown_level) },
	{ 'T', "transaction", nullptr, nullptr, set_flag, EVENTS(transaction), true },
	{ 0, "smi-cost", nullptr, nullptr, set_flag, EVENTS(smi_cost), true },
	{ 0, "backend", "NAME", "use only perf_counter, or only perf_event",
	  set_text, SESSION(target.backend) },

	{ 'p', "pid", "LIST", "count running processes", add_ids, SESSION(target.pids) },
	{ 0, "descendants", nullptr, "with -p, also their existing descendants",
	  set_flag, SESSION(target.descendants), true },
	{ 't', "tid", "LIST", "count running threads", add_ids, SESSION(target.tids) },
	{ 'i', "no-inherit", nullptr, "leave out children",
	  set_flag, SESSION(target.no_inherit), true },
	{ 0, "inherit", nullptr, nullptr, set_flag, SESSION(target.no_inherit), false },
	{ 'a', "all-cpus", nullptr, "count all CPUs (the default without a command)",
	  set_flag, SESSION(target.all_cpus), true },
	{ 'C', "cpu", "LIST", "count some CPUs: 0,2-3", append_to_list, FIELD(cpu_list) },
	{ 'G', "cgroup", "LIST", "a cgroup for each event, or one for all",
	  add_cgroups, EVENTS(cgroups) },
	{ 0, "for-each-cgroup", "LIST", "every event in each of these cgroups",
	  append_to_list, EVENTS(cgroup_patterns) },

	{ 'I', "interval-print", "TIME", "print every TIME: 100 (ms), 0.5s",
	  set_duration, SESSION(timing.interval) },
	{ 0, "interval-count", "N", "stop after N intervals; also --interval-clear",
	  set_number, SESSION(timing.interval_count) },
	{ 0, "interval-clear", nullptr, nullptr, set_flag, SESSION(report.interval_clear), true },
	{ 0, "summary", nullptr, "totals after the intervals; also --no-csv-summary",
	  set_flag, SESSION(report.summary), true },
	{ 0, "no-csv-summary", nullptr, nullptr, set_flag, SESSION(report.no_csv_summary), true },
	{ 'D', "delay", "TIME", "start counting late; -1 waits for --control",
	  set_duration, SESSION(timing.delay) },
	{ 0, "timeout", "TIME", "stop counting, and end the command",
	  set_duration, SESSION(timing.timeout) },
	{ 0, "control", "fifo:CTL,ACK", "obey 'enable' and 'disable'; also fd:CTL,ACK",
	  set_text, SESSION(timing.control), SINGLE_USE },
	{ 'r', "repeat", "N", "run N times, and print the means",
	  set_number, SESSION(workload.nr_runs) },
	{ 0, "table", nullptr, "with -r, print each run's elapsed time",
	  set_flag, SESSION(report.show_run_times), true },
	{ 0, "warmup", "N", "first run N times for nothing",
	  set_number, SESSION(workload.nr_warmup_runs) },
	{ 0, "vs", "'COMMAND'", "compare with a second command",
	  set_compare_command, SESSION(workload.compare_command) },
	{ 0, "pre", "'COMMAND'", "run before each run; also --post",
	  append_string, FIELD(pre_scripts) },
	{ 0, "post", "'COMMAND'", nullptr, append_string, FIELD(post_scripts) },
	{ 'S', "sync", nullptr, "call sync(2) before each run",
	  set_flag, SESSION(workload.sync), true },

	{ 0, "tree", nullptr, "which process used what", set_flag, SESSION(profile.tree), true },
	{ 0, "timeline", "FILE", "when each process ran, as FILE.svg or FILE.json",
	  add_timeline, SESSION(profile.timeline_paths) },
	{ 0, "per-thread", nullptr, "rows for each thread", add_aggr_mode, 0, AGGR_THREAD },
	{ 'A', "no-aggr", nullptr, "rows for each CPU; also --percore-show-thread",
	  add_aggr_mode, 0, AGGR_CPU },
	{ 0, "per-core", nullptr, "also --per-{cache,cluster,die,socket,node}",
	  add_aggr_mode, 0, AGGR_CORE },
	{ 0, "per-cache", "[LEVEL]", nullptr, add_aggr_mode, 0, AGGR_CACHE },
	{ 0, "per-cluster", nullptr, nullptr, add_aggr_mode, 0, AGGR_CLUSTER },
	{ 0, "per-die", nullptr, nullptr, add_aggr_mode, 0, AGGR_DIE },
	{ 0, "per-socket", nullptr, nullptr, add_aggr_mode, 0, AGGR_SOCKET },
	{ 0, "per-node", nullptr, nullptr, add_aggr_mode, 0, AGGR_NODE },
	{ 0, "percore-show-thread", nullptr, nullptr,
	  set_flag, SESSION(aggr.percore_show_thread), true },
	{ 0, "no-merge", nullptr, "rows for each of several like PMUs",
	  set_flag, EVENTS(no_merge), true },

	{ 'x', "field-separator", "SEP", "print CSV", set_text, SESSION(output.separator) },
	{ 'j', "json-output", nullptr, "print JSON, an object a line",
	  set_flag, SESSION(output.json), true },
	{ 'o', "output", "FILE", "not to stderr; also --append, --log-fd N",
	  set_text, SESSION(output.path), SINGLE_USE },
	{ 0, "append", nullptr, nullptr, set_flag, SESSION(output.append), true },
	{ 0, "log-fd", "N", nullptr, set_number, SESSION(output.log_fd), SINGLE_USE },
	{ 'B', "big-num", nullptr, "separate thousands; also --no-big-num",
	  set_enum, SESSION(output.digit_grouping), GROUPING_ON },
	{ 0, "no-big-num", nullptr, nullptr,
	  set_enum, SESSION(output.digit_grouping), GROUPING_OFF },
	{ 0, "metric-only", nullptr, "print the metrics without the counts",
	  set_flag, SESSION(report.metric_only), true },
	{ 0, "metric-no-group", nullptr, nullptr, ignore_option },
	{ 0, "metric-no-merge", nullptr, nullptr, ignore_option },
	{ 0, "metric-no-threshold", nullptr, nullptr, ignore_option },
	{ 0, "quiet", nullptr, "print no counts", set_flag, SESSION(output.quiet), true },
	{ 'v', "verbose", nullptr, "say how each event is counted",
	  increment_number, SESSION(report.verbose) },
	{ 0, "list", nullptr, "show the events that this machine can count",
	  set_enum, FIELD(action), ACTION_LIST },
	{ 'h', "help", nullptr, "show this; also --version", set_enum, FIELD(action), ACTION_HELP },
	{ 0, "version", nullptr, nullptr, set_enum, FIELD(action), ACTION_VERSION },

	{ 'M', "metrics", .unsupported_reason = "it needs perf's per-CPU-model metric tables" },
	{ 0, "iostat", .unsupported_reason = "it needs perf's map of Intel PCIe root ports" },
	{ 0, "pfm-events", .unsupported_reason = "it needs libpfm4; use -e pmu/term=N/" },
	{ 0, "record-tpebs", .unsupported_reason = "it needs sampling" },
	{ 'b', "bpf-prog", .unsupported_reason = NEEDS_BPF },
	{ 0, "bpf-attr-map", .unsupported_reason = NEEDS_BPF },
	{ 0, "bpf-counters", .unsupported_reason = NEEDS_BPF },
};

const size_t nr_option_specs = ARRAY_SIZE(option_specs);

void print_help(FILE *out)
{
	fputs("Examples:\n"
	      "  perfstat make -j8                      count a command and its children\n"
	      "  perfstat -I 1000 -e cycles,faults cmd  chosen events, every second\n"
	      "  perfstat -a -A sleep 5                 each CPU, for five seconds\n"
	      "  perfstat --tree make                   which process used what\n"
	      "  perfstat -r 20 --vs ./new ./old        is one faster than the other?\n"
	      "\nUsage: perfstat [OPTION]... [--] [COMMAND [ARG]...]\n\n", out);
	for_each(spec, option_specs, nr_option_specs) {
		int width;

		if (!spec->help)
			continue;
		width = spec->short_name ? fprintf(out, "  -%c, ", spec->short_name) :
				       fprintf(out, "      ");
		width += fprintf(out, "--%s %s", spec->name, spec->argument_name ?: "");
		fprintf(out, "%*s%s\n", 29 - width, "", spec->help);
	}
	fputs("\nThe exit status is the command's. See perfstat(1).\n", out);
}
