/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing the command line into the options of each layer. */
#ifndef PERFSTAT_OPTIONS_H
#define PERFSTAT_OPTIONS_H

#include "run/session.h"

enum action : uint8_t { ACTION_COUNT, ACTION_HELP, ACTION_LIST, ACTION_VERSION };

typedef int event_argument_fn(struct perfcounter_events *events, const char *text);

/* An argument of -e or --filter. */
struct event_argument {
	event_argument_fn *apply;
	const char *text;
};

/* The options that select events, or modify them. */
struct event_options {
	struct event_argument *arguments;	/* in order */
	size_t nr_arguments;
	u64 detail_level, topdown_level;
	bool no_events, topdown, transaction, smi_cost;
	bool all_user, all_kernel, group_all, no_merge, hybrid_merge;
	const char *cpu_type;
	struct strings cgroups;
	char *cgroup_patterns;
};

/* The command line. It does not change after options_parse(). */
struct options {
	enum action action;
	struct session_options session;
	struct event_options events;

	/* The arguments from which options_resolve() derives fields of @session */
	char *cpu_list;
	unsigned int aggr_mode_mask;	/* a BIT() for each mode that was requested */
	struct strings pre_scripts, post_scripts;

	/* Printed only if the whole command line is valid, and not with --quiet. */
	struct strings warnings;
};

/* Also creates *@events. The caller frees both, even if this fails. */
[[nodiscard]] int options_parse(struct options *options, struct perfcounter_events **events,
				int argc, char **argv);
void options_free(struct options *options);
void print_help(FILE *out);

/* The second half of options_parse(): rejects conflicts, and applies the defaults. */
[[nodiscard]] int options_resolve(struct options *options, struct perfcounter_events *events);

/* The table of options */

struct option_spec;

/* One occurrence of an option, and the field of @options that it sets. */
struct parsed_option {
	struct options *options;
	struct perfcounter_events *events;
	const struct option_spec *spec;
	void *field;
	const char *argument;
	const char *previous_argument;	/* of its previous occurrence, or nullptr */
};

struct option_spec {
	char short_name;
	const char *name;
	const char *argument_name;	/* the argument is optional if this begins with '[' */
	const char *help;		/* nullptr if the help of another option covers it */
	int (*set)(const struct parsed_option *option);	/* nullptr if it is not supported */
	size_t offset;			/* in struct options */
	int value;
	const char *unsupported_reason;
};

extern const struct option_spec option_specs[];
extern const size_t nr_option_specs;

/* Applies --no-NAME, which discards the earlier occurrences of --NAME. */
[[nodiscard]] int negate_option(struct options *options, const struct option_spec *spec);

/* Arguments */

/* Parses "250", "250ms" or "0.25 s". The default unit is milliseconds. */
bool parse_duration(const char *text, u64 *ns);

/*
 * Splits @command at white space, with a shell's quotes and backslashes, into
 * the empty @argv. Fails if there is no word, or if running it would need a shell.
 */
[[nodiscard]] int argv_split(struct strings *argv, const char *command);

/* The caller frees the result of both. */
[[nodiscard]] char *argv_join(char *const *argv);
[[nodiscard]] char *quote_for_shell(const char *word);

#endif
