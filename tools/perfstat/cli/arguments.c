// SPDX-License-Identifier: GPL-2.0
/* Parsing durations, and splitting, joining and quoting command lines. */
#include <ctype.h>

#include "cli/options.h"

bool parse_duration(const char *text, u64 *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "", 1e6 }, { "ms", 1e6 }, { "msec", 1e6 }, { "millisecond", 1e6 },
		{ "us", 1e3 }, { "usec", 1e3 }, { "microsecond", 1e3 },
		{ "s", 1e9 }, { "sec", 1e9 }, { "second", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "minute", 60e9 },
		{ "h", 3600e9 }, { "hour", 3600e9 },
	};
	char *end, unit[32];
	double number;
	size_t length;

	text += strspn(text, " \t");
	number = strtod(text, &end);
	if (end == text || end != text + strspn(text, "0123456789.") ||
	    snprintf(unit, sizeof(unit), "%s", end) >= (int)sizeof(unit))
		return false;
	end = trim_spaces(unit);
	length = strlen(end);
	if (length > strlen("ms") + 1 && tolower((unsigned char)end[length - 1]) == 's')
		end[length - 1] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		/* The limit prevents overflow when a few durations are added to the clock. */
		if (is_same_name(end, units[i].name) && number * units[i].ns < 1e18) {
			*ns = number * units[i].ns + 0.5;
			return true;
		}
	}
	return false;
}

/* Copies one word without its quoting. Returns its end, or nullptr after an error. */
static const char *copy_unquoted_word(char *word, const char *from)
{
	char quote = 0;

	for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
		if (*from == quote) {
			quote = 0;
		} else if (quote == '\'') {
			*word++ = *from;
		} else if (*from == '\\' && from[1] && (!quote || strchr("\"\\$`", from[1]))) {
			*word++ = *++from;
		} else if (!quote && strchr("'\"", *from)) {
			quote = *from;
		} else if (!strchr(quote ? "$`" : "$`|&;<>()*?", *from)) {
			*word++ = *from;
		} else {
			print_error("'%c' needs a shell; give both commands as sh -c '...'", *from);
			return nullptr;
		}
	}
	*word = '\0';
	if (quote)
		print_error("the command lacks a closing %c", quote);
	return quote ? nullptr : from;
}

int argv_split(struct strings *argv, const char *command)
{
	char *word __auto_free = xstrdup(command);

	while (*command) {
		if (isspace((unsigned char)*command)) {
			command++;
			continue;
		}
		command = copy_unquoted_word(word, command);
		if (!command)
			return -1;
		exit_if_enomem(strings_add(argv, word));
	}
	return argv->nr ? 0 : print_error("the command is empty");
}

char *argv_join(char *const *argv)
{
	size_t size = 1;
	char *text, *end;

	for (char *const *word = argv; *word; word++)
		size += strlen(*word) + 1;
	text = xcalloc(size, 1);
	for (end = text; *argv; argv++)
		end = stpcpy(stpcpy(end, *argv), argv[1] ? " " : "");
	return text;
}

char *quote_for_shell(const char *word)
{
	static const char escaped_quote[] = "'\\''";
	char *quoted = xcalloc(strlen(word) + 1, sizeof(escaped_quote)), *end = quoted;

	*end++ = '\'';
	for (; *word; word++) {
		if (*word == '\'')
			end = stpcpy(end, escaped_quote);
		else
			*end++ = *word;
	}
	*end = '\'';
	return quoted;
}
