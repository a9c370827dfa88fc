// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded fuzzing of the option parser. A command line of random options and values
 * must be accepted with valid events, or rejected with a one-line message.
 * For a long run: SEED=N ROUNDS=100 perfstat-unit fuzz
 */
#include "tests/unit/fixture.h"

static const char *const event_pieces[] = {
	"cycles", "cs,", "faults,", "task-clock,", "L1-dcache", "-load", "-misses", "r1a8", "r0x",
	"width,", "duration_time,", "reads,", "mem-loads,", "imc/writes/,", "{reads,cs,writes}",
};

static const char *const option_words[] = {
	"-a", "-A", "-C", "-p", "-t", "-G", "-I", "-D", "-r", "-x", "-j", "-n", "-ddd", "-i", "-o",
	"--", "--vs", "--warmup", "--timeout", "--interval-count", "--per-cache=", "--per-core",
	"--per-thread", "--no-merge", "--all-user", "--tree", "--log-fd", "--for-each-cgroup=a,b",
	"--per", "-M", "true",
};

static const char *const value_pieces[] = {
	"0", "1", "2", "-", "-1", ",", ".", "5", "s", "ms", "L", "a", " ", "'", "\"", "\\", "0x",
	"4294967296", "99999999999999999999", "\\t",
};

static void generate_text(char *text, size_t size, const char *const *pieces, size_t nr,
			  int max_pieces)
{
	*text = '\0';
	for (int n = 1 + unit_get_random() % max_pieces; n; n--)
		strncat(text, pieces[unit_get_random() % nr], size - strlen(text) - 1);
	while (unit_get_random() % 8 == 0 && *text)
		text[unit_get_random() % strlen(text)] = unit_get_random();
}

static void append_random_option(struct strings *argv)
{
	bool is_event = unit_get_random() % 6 == 0;
	const char *option = option_words[unit_get_random() % ARRAY_SIZE(option_words)];
	char value[128], *word;

	if (is_event)
		generate_text(value, sizeof(value), event_pieces, ARRAY_SIZE(event_pieces), 3);
	else
		generate_text(value, sizeof(value), value_pieces, ARRAY_SIZE(value_pieces), 3);
	word = xasprintf("%s%s", is_event ? "-e" : option,
			 is_event || unit_get_random() % 4 == 0 ? value : "");
	CHECK(!strings_add(argv, word));
	free(word);
	if (unit_get_random() % 2)
		CHECK(!strings_add(argv, value));
}

static void check_events(const struct perfcounter_events *events)
{
	for (size_t i = 0; i < perfcounter_events_get_count(events); i++) {
		struct perfcounter_event_info event = perfcounter_events_describe(events, i);

		CHECK(event.name && *event.name && event.scale > 0);
		CHECK(i || !event.grouped);
		CHECK(event.merge_offset <= i &&
		      !perfcounter_events_describe(events, i - event.merge_offset).merge_offset);
	}
}

/* Returns whether @argv was accepted. */
static bool check_command_line(const struct strings *argv)
{
	struct perfcounter_events *events;
	struct options options;
	int err = options_parse(&options, &events, argv->nr, argv->items);
	const char *messages = unit_read_stderr();

	if (err) {
		CHECK(!strncmp(messages, "perfstat: ", 10));
		CHECK_STR(strchr(messages, '\n'), "\n");
	} else {
		if (options.warnings.nr && !options.session.output.quiet)
			CHECK_CONTAINS(messages, "perfstat: -");
		else
			CHECK_STR(messages, "");
		check_events(events);
	}
	perfcounter_events_free(events);
	options_free(&options);
	return !err;
}

TEST(fuzz_options)
{
	unsigned long nr_rounds = unit_get_round_count(5000), nr_accepted = 0;

	fixture_get_sysfs();
	for (unsigned long i = 0; i < nr_rounds; i++) {
		struct strings argv __cleanup(strings_free) = {};

		CHECK(!strings_add(&argv, "perfstat"));
		for (int nr = unit_get_random() % 5; nr; nr--)
			append_random_option(&argv);
		nr_accepted += check_command_line(&argv);
	}
	CHECK(nr_accepted > nr_rounds / 10);
}
