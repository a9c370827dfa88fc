/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing and comparing the names that people type, and vectors of strings. */
#ifndef PERFCOUNTER_UTIL_STRING_H
#define PERFCOUNTER_UTIL_STRING_H

#include "util/base.h"

/* Removes white space from both ends, in place. */
char *trim_spaces(char *text);

/* Like strsep(), but trims each token and skips empty ones. */
char *get_next_token(char **list, const char *separators);

/* Compares without regard to letter case, or to '-' against '_'. */
bool is_same_name(const char *a, const char *b);

/* Parses a decimal number, or a hexadecimal one after 0x. */
bool parse_u64(const char *text, u64 *value);

/* Returns an allocated string, or nullptr. */
[[nodiscard]] __printf(1, 2) char *format_string(const char *format, ...);

/* Finds the known name that is closest to a misspelt one. Set @typed, and zero the rest. */
struct suggestion {
	const char *typed;
	char best[128];		/* empty while no name is close */
	int distance;
};

void suggestion_add_candidate(struct suggestion *suggestion, const char *name);

/* A vector of allocated strings. A zeroed one is empty; @items otherwise ends with nullptr. */
struct strings {
	char **items;
	size_t nr;
};

/* Appends a copy of @text. Returns 0 or -ENOMEM. */
[[nodiscard]] int strings_add(struct strings *strings, const char *text);
void strings_free(struct strings *strings);

#endif
