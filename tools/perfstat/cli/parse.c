// SPDX-License-Identifier: GPL-2.0
/* Matching the words of the command line to options, abbreviations and negations. */
#include <getopt.h>
#include <limits.h>

#include "cli/options.h"

constexpr size_t OPTION_NAME_SIZE = 64;

/* Returns the value that getopt_long() returns for @spec. */
static int get_getopt_code(const struct option_spec *spec)
{
	return spec->short_name ?: UCHAR_MAX + 1 + (spec - option_specs);
}

static const struct option_spec *find_spec(int code)
{
	for_each(spec, option_specs, nr_option_specs)
		if (get_getopt_code(spec) == code)
			return spec;
	return nullptr;
}

/* Returns the text that negates @spec: NAME for no-NAME if @bare, else no-NAME for NAME. */
static const char *format_negation(char buf[OPTION_NAME_SIZE], const struct option_spec *spec,
				   bool bare)
{
	if (bare)
		return strncmp(spec->name, "no-", 3) ? "" : spec->name + 3;
	snprintf(buf, OPTION_NAME_SIZE, "no-%s", spec->name);
	return buf;
}

/*
 * Finds the options whose negation starts with @name, and returns their number,
 * at most two. An exact match is the only match.
 */
static int find_negations(const struct option_spec *matches[2], const char *name)
{
	bool bare = strncmp(name, "no-", 3);
	char buf[OPTION_NAME_SIZE];
	int nr = 0;

	for_each(spec, option_specs, *name ? nr_option_specs : 0) {
		const char *negation = format_negation(buf, spec, bare);

		if (!strcmp(negation, name)) {
			matches[0] = spec;
			return 1;
		}
		if (nr < 2 && !strncmp(negation, name, strlen(name)))
			matches[nr++] = spec;
	}
	return nr;
}

static int report_invalid_option(const char *word, const char *name)
{
	const struct option_spec *spec = find_spec(optopt);
	struct suggestion suggestion = { .typed = name };

	if (spec && spec->argument_name)
		return print_error("%s needs %s after it", word, spec->argument_name);
	if (spec)
		return print_error("--%s takes no value", spec->name);
	if (optopt)
		return print_error("unknown option -%c; see perfstat --help", optopt);

	for_each(known, option_specs, nr_option_specs)
		suggestion_add_candidate(&suggestion, known->name);
	if (*suggestion.best)
		return print_error("unknown option --%s; did you mean --%s?", name,
				   suggestion.best);
	return print_error("unknown option --%s; see perfstat --help", name);
}

static int check_ambiguity(const char *name)
{
	const struct option_spec *first = nullptr;

	for_each(spec, option_specs, nr_option_specs) {
		if (strncmp(spec->name, name, strlen(name)))
			continue;
		if (first)
			return print_error("--%s could be --%s or --%s", name, first->name,
					   spec->name);
		first = spec;
	}
	return 0;
}

/*
 * Handles a @word that getopt_long() rejected. Negations are looked up only
 * here, so they never make the abbreviation of another option ambiguous.
 */
static int apply_negation(struct options *options, const char *word, const char **arguments)
{
	const struct option_spec *matches[2];
	char name[OPTION_NAME_SIZE];
	int nr_matches;

	if (optopt)
		return report_invalid_option(word, nullptr);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	if (check_ambiguity(name))
		return -1;
	nr_matches = find_negations(matches, name);
	if (!nr_matches)
		return report_invalid_option(word, name);
	if (nr_matches > 1)
		return print_error("--%s could be --no-%s or --no-%s", name, matches[0]->name,
				   matches[1]->name);
	if (strchr(word, '='))
		return print_error("--%s takes no value", name);
	arguments[matches[0] - option_specs] = nullptr;
	return negate_option(options, matches[0]);
}

/* @arguments has the latest argument of each element of option_specs[]. */
static int apply_option(struct options *options, struct perfcounter_events *events,
			const struct option_spec *spec, const char **arguments)
{
	const char **latest = &arguments[spec - option_specs];
	const struct parsed_option option = {
		options, events, spec, (char *)options + spec->offset, optarg, *latest
	};

	*latest = optarg ?: *latest;
	if (spec->set)
		return spec->set(&option);
	if (spec->short_name)
		return print_error("perf stat's -%c (--%s) is not supported: %s", spec->short_name,
				   spec->name, spec->unsupported_reason);
	return print_error("perf stat's --%s is not supported: %s", spec->name,
			   spec->unsupported_reason);
}

static int get_argument_requirement(const struct option_spec *spec)
{
	if (!spec->set || (spec->argument_name && *spec->argument_name == '['))
		return optional_argument;
	return spec->argument_name ? required_argument : no_argument;
}

static void fill_getopt_tables(char *short_options, struct option *long_options)
{
	*short_options++ = '+';
	for_each(spec, option_specs, nr_option_specs) {
		*long_options++ = (struct option){
			spec->name, get_argument_requirement(spec), nullptr, get_getopt_code(spec)
		};
		if (spec->short_name)
			*short_options++ = spec->short_name;
		if (spec->short_name && spec->argument_name)
			*short_options++ = ':';
	}
}

static int apply_options(struct options *options, struct perfcounter_events *events, int argc,
			 char **argv)
{
	struct option *long_options __auto_free = xcalloc(nr_option_specs + 1,
							  sizeof(struct option));
	const char **arguments __auto_free = xcalloc(nr_option_specs, sizeof(*arguments));
	char *short_options __auto_free = xcalloc(nr_option_specs + 1, 2);
	int code, ret = 0;

	fill_getopt_tables(short_options, long_options);
	optind = 0;
	opterr = 0;
	while (!ret && (code = getopt_long(argc, argv, short_options, long_options, nullptr)) != -1)
		ret = code == '?' ? apply_negation(options, argv[optind - 1], arguments) :
				    apply_option(options, events, find_spec(code), arguments);
	if (optind < argc)
		options->session.workload.command = argv + optind;
	return ret;
}

int options_parse(struct options *options, struct perfcounter_events **events, int argc,
		  char **argv)
{
	*options = (struct options){
		.session.target.sysfs = getenv("SYSFS_PATH") ?: "/sys",
		.session.workload.nr_runs = NOT_GIVEN,
		.session.output.log_fd = NOT_GIVEN,
	};
	*events = exit_if_null(perfcounter_events_new(options->session.target.sysfs));
	if (apply_options(options, *events, argc, argv) ||
	    (options->action == ACTION_COUNT && options_resolve(options, *events)))
		return -1;
	for (size_t i = 0; i < options->warnings.nr && !options->session.output.quiet; i++)
		print_warning("%s", options->warnings.items[i]);
	return 0;
}

void options_free(struct options *options)
{
	struct session_options *session = &options->session;

	ids_free(&session->target.cpus);
	ids_free(&session->target.pids);
	ids_free(&session->target.tids);
	strings_free(&session->workload.compare_command);
	free(session->workload.pre_hook);
	free(session->workload.post_hook);
	strings_free(&session->profile.timeline_paths);
	perfcounter_events_free(session->profile.cgroup_task_events);
	free(options->events.arguments);
	free(session->report.title);
	free(session->report.compared_commands[0]);
	free(session->report.compared_commands[1]);
	strings_free(&options->events.cgroups);
	free(options->events.cgroup_patterns);
	free(options->cpu_list);
	strings_free(&options->pre_scripts);
	strings_free(&options->post_scripts);
	strings_free(&options->warnings);
}
