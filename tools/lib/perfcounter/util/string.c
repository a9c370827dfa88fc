// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/string.h"

char *trim_spaces(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *get_next_token(char **list, const char *separators)
{
	while (*list) {
		char *token = trim_spaces(strsep(list, separators));

		if (*token)
			return token;
	}
	return nullptr;
}

static int fold_case(unsigned char c)
{
	return c == '_' ? '-' : tolower(c);
}

bool is_same_name(const char *a, const char *b)
{
	while (*a && fold_case(*a) == fold_case(*b)) {
		a++;
		b++;
	}
	return !*a && !*b;
}

bool parse_u64(const char *text, u64 *value)
{
	char *end;

	text += strspn(text, " \t");
	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !end[strspn(end, " \t\r\n")];
}

char *format_string(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return length < 0 ? nullptr : text;
}

void suggestion_add_candidate(struct suggestion *suggestion, const char *name)
{
	int typed_length = strlen(suggestion->typed), length = strlen(name);
	int row[sizeof(suggestion->best)], max_distance = 1 + typed_length / 4;

	if (length >= (int)ARRAY_SIZE(row) || abs(length - typed_length) > max_distance)
		return;

	/* Levenshtein distance, computed one row at a time. */
	for (int j = 0; j <= length; j++)
		row[j] = j;
	for (int i = 0; i < typed_length; i++) {
		int diagonal = row[0]++;

		for (int j = 0; j < length; j++) {
			int replaced = diagonal +
				       (fold_case(suggestion->typed[i]) != fold_case(name[j]));

			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
		}
	}
	if (row[length] <= max_distance &&
	    (!*suggestion->best || row[length] < suggestion->distance)) {
		suggestion->distance = row[length];
		memcpy(suggestion->best, name, length + 1);
	}
}

int strings_add(struct strings *strings, const char *text)
{
	size_t nr_with_terminator = strings->nr + 1;
	char *copy = strdup(text);

	if (!copy || !array_append(&strings->items, &nr_with_terminator)) {
		free(copy);
		return -ENOMEM;
	}
	strings->items[strings->nr++] = copy;
	return 0;
}

void strings_free(struct strings *strings)
{
	for_each(item, strings->items, strings->nr)
		free(*item);
	free(strings->items);
	*strings = (struct strings){};
}
