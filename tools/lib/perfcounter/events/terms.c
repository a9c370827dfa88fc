// SPDX-License-Identifier: GPL-2.0
/* The terms of pmu/term=N,alias,name=X/, and the events/ and format/ directories of sysfs. */
#include <inttypes.h>

#include "events/internal.h"

static bool is_alias_file(const char *file)
{
	static const char *const suffixes[] = { ".unit", ".scale", ".snapshot", ".per-pkg" };

	for_each(suffix, suffixes, ARRAY_SIZE(suffixes))
		if (!strcmp(strrchr(file, '.') ?: "", *suffix))
			return false;
	return true;
}

int visit_aliases(const char *directory, const char *pmu, const char *kind, visit_name_fn visit,
		  void *context)
{
	struct strings files __cleanup(strings_free) = {};
	int err = read_directory(&files, "%s/events", directory);
	char name[2 * NAME_MAX + sizeof("//")];

	for_each(file, files.items, files.nr) {
		if (err || !is_alias_file(*file))
			continue;
		if (pmu)
			snprintf(name, sizeof(name), "%s/%s/", pmu, *file);
		err = visit(context, pmu ? name : *file, kind);
	}
	return err;
}

int find_alias(char alias[NAME_MAX + 1], const char *directory, const char *name)
{
	struct strings files __cleanup(strings_free) = {};
	int err = read_directory(&files, "%s/events", directory);

	*alias = '\0';
	for_each(file, files.items, files.nr)
		if (!*alias && is_alias_file(*file) && is_same_name(*file, name))
			snprintf(alias, NAME_MAX + 1, "%s", *file);
	return err;
}

static bool read_alias_flag(const char *directory, const char *alias, const char *flag)
{
	char text[TEXT_SIZE];

	return read_text(text, "%s/events/%s.%s", directory, alias, flag) &&
	       strcmp(trim_spaces(text), "0");
}

int read_alias_properties(struct event *event, const char *directory, const char *alias)
{
	char text[TEXT_SIZE], *end;

	event->snapshot = read_alias_flag(directory, alias, "snapshot");
	event->per_package = read_alias_flag(directory, alias, "per-pkg");
	if (read_text(text, "%s/events/%s.unit", directory, alias))
		snprintf(event->unit, sizeof(event->unit), "%.31s", trim_spaces(text));
	if (!read_text(text, "%s/events/%s.scale", directory, alias))
		return 0;
	event->scale = strtod(text, &end);
	if (*trim_spaces(end) || !(event->scale > 0 && event->scale < 1e18))
		return set_error(EINVAL, "%s/events/%s.scale holds '%s', not a scale", directory,
				 alias, text);
	return 0;
}

static enum perfcounter_topdown_role get_topdown_role(const char *alias)
{
	static const char *const level1[] = { "retiring", "bad-spec", "fe-bound", "be-bound" };

	if (!strcmp(alias, "slots") || !strcmp(alias, "topdown-total-slots"))
		return PERFCOUNTER_TOPDOWN_SLOTS;
	if (strncmp(alias, "topdown-", 8))
		return PERFCOUNTER_TOPDOWN_NONE;
	for_each(name, level1, ARRAY_SIZE(level1))
		if (!strcmp(alias + 8, *name))
			return PERFCOUNTER_TOPDOWN_LEVEL1;
	return PERFCOUNTER_TOPDOWN_OTHER;
}

static u64 *find_config_word(struct event *event, const char *name)
{
	static const char *const names[] = { "config", "config1", "config2", "config3" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (is_same_name(name, names[i]))
			return &event->config[i];
	return nullptr;
}

/* Stores @value in the bits that a @format such as "config1:0-7,32" names. */
static int set_config_field(struct event *event, const char *term, char *format, u64 value)
{
	u64 *word = find_config_word(event, strsep(&format, ":"));
	struct ids bits __cleanup(ids_free) = {};
	int err = word && format ? ids_parse_ranges(&bits, format) : -EINVAL;

	if (err == -ENOMEM)
		return err;
	if (err || !bits.nr || bits.id[bits.nr - 1] >= 64)
		return set_error(EINVAL, "the term '%s' of %s is not one that can be counted", term,
				 event->pmu);
	if (bits.nr < 64 && value >> bits.nr)
		return set_error(ERANGE, "%s=%#" PRIx64 " is too large: the most is %#llx", term,
				 value, (1ULL << bits.nr) - 1);
	for (size_t i = 0; i < bits.nr; i++)
		*word = (*word & ~(1ULL << bits.id[i])) | (value >> i & 1) << bits.id[i];
	return 0;
}

static int add_suggestion_candidate(void *suggestion, const char *name, const char *kind)
{
	suggestion_add_candidate(suggestion, name);
	return 0;
}

static int apply_format_term(struct event *event, const char *term, u64 value,
			     const char *directory)
{
	struct strings files __cleanup(strings_free) = {};
	int err = read_directory(&files, "%s/format", directory);
	struct suggestion suggestion = { .typed = term };
	char format[TEXT_SIZE];

	for_each(file, files.items, err ? 0 : files.nr) {
		if (!is_same_name(*file, term))
			suggestion_add_candidate(&suggestion, *file);
		else if (read_text(format, "%s/format/%s", directory, *file))
			return set_config_field(event, term, format, value);
	}
	err = err ?: visit_aliases(directory, nullptr, nullptr, add_suggestion_candidate,
				   &suggestion);
	if (err)
		return err;
	if (*suggestion.best)
		return set_error(ENOENT, "%s has no '%s'; did you mean '%s'?", event->pmu, term,
				 suggestion.best);
	return set_error(ENOENT, "%s has no event or term '%s'; see %s/{events,format}", event->pmu,
			 term, directory);
}

static int apply_name_term(struct event *event, const char *name)
{
	name += *name == '\'';
	if (!strcspn(name, "'"))
		return set_error(EINVAL, "name= needs a name");
	return replace_string(&event->name, strndup(name, strcspn(name, "'")));
}

/* @text is what follows "@term=", or nullptr. */
static int apply_term(struct event *event, const char *term, const char *text,
		      const char *directory)
{
	u64 value = 1, *word = find_config_word(event, term);

	if (text && is_same_name(term, "name"))
		return apply_name_term(event, text);
	/* It labels an operand of a metric, and does not affect the count. */
	if (text && is_same_name(term, "metric-id"))
		return 0;
	if (text && !parse_u64(text, &value))
		return set_error(EINVAL, "the term '%s' needs a number, not '%s'", term, text);
	/* A period affects only sampling, but vendors' event strings have one. */
	if (is_same_name(term, "period"))
		return 0;
	if (is_same_name(term, "percore"))
		event->per_core = value;
	else if (word)
		*word = value;
	else if (!directory)
		return set_error(EINVAL, "the term '%s' needs a PMU, as in cpu/%s=1/", term, term);
	else if (text || !parse_raw_config(term, &event->config[0]))
		return apply_format_term(event, term, value, directory);
	return 0;
}

/* Splits "term=value" in place, and returns the value or nullptr. */
static char *split_term(char *term)
{
	char *value = term;

	trim_spaces(strsep(&value, "="));
	return value ? trim_spaces(value) : nullptr;
}

/* If the alias has a parameter, written "term=?", then @typed_terms must set it. */
static int apply_alias(struct event *event, const char *alias, const char *typed_terms,
		       const char *directory)
{
	char text[TEXT_SIZE], *rest = read_text(text, "%s/events/%s", directory, alias), *term;
	int err = rest ? read_alias_properties(event, directory, alias) :
			 set_error(errno, "cannot read %s/events/%s: %m", directory, alias);

	event->topdown_role = get_topdown_role(alias);
	while (!err && (term = get_next_token(&rest, ","))) {
		const char *value = split_term(term);

		if (!value || strcmp(value, "?"))
			err = apply_term(event, term, value, directory);
		else if (!strcasestr(typed_terms, term))
			err = set_error(EINVAL, "'%s' needs a value: %s/%s,%s=N/", alias,
					event->pmu, alias, term);
	}
	return err;
}

int apply_terms(struct event *event, const char *terms, const char *directory)
{
	char *copy __auto_free = strdup(terms);
	int err = copy ? 0 : -ENOMEM;
	char *rest = copy, *term;

	while (!err && (term = get_next_token(&rest, ","))) {
		const char *value = split_term(term);
		char alias[NAME_MAX + 1] = "";

		if (directory && !value)
			err = find_alias(alias, directory, term);
		if (!err)
			err = *alias ? apply_alias(event, alias, terms, directory) :
				       apply_term(event, term, value, directory);
	}
	return err;
}
