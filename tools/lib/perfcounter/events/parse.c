// SPDX-License-Identifier: GPL-2.0
/*
 * The grammar of a list of events:
 *
 *	list  = item, ...
 *	item  = event | {event, ...}[:modifiers]
 *	event = name[:modifiers] | system:tracepoint[:modifiers] | name/terms/[modifiers] |
 *		mem:address[/length][:rwx][/terms/][:modifiers]
 *
 * The parser of each form of event splits its @text in place, appends the
 * events, and points *@modifiers at the part of @text that it has not parsed.
 */
#include <ctype.h>
#include <linux/hw_breakpoint.h>

#include "events/internal.h"

#define SEPARATORS ", \t\r\n"
#define BREAKPOINT_PREFIX "mem:"

/* Returns the first character of @text that is not a modifier, or 0. @text may be nullptr. */
static char parse_modifiers(const char *text, unsigned int *modifiers)
{
	for (; text && *text; text++) {
		unsigned char c = *text;
		/* Only h and H, and p and P, differ by their case alone. */
		const char *letter = strchr(MODIFIER_LETTERS, c) ?:
				     strchr(MODIFIER_LETTERS, islower(c) ? toupper(c) : tolower(c));

		if (letter)
			*modifiers |= BIT(letter - MODIFIER_LETTERS);
		else if (c != ':')
			return c;
	}
	return 0;
}

/* Applies @text, the end of the event or group @typed, to the events from @first on. */
static int apply_modifiers(struct perfcounter_events *events, size_t first, const char *text,
			   const char *typed)
{
	unsigned int modifiers = 0;
	char invalid = parse_modifiers(text, &modifiers);

	if (invalid)
		return set_error(EINVAL, "the modifier '%c' in '%s' %s", invalid, typed,
				 invalid == 'b' ? "needs BPF, which is not supported" :
						  "is not supported; use u k h G H I D W e p P S");
	for (size_t i = first; i < events->nr; i++) {
		events->event[i].modifiers |= modifiers;
		/* A retirement latency is computed from samples. */
		if (modifiers & MODIFIER_RETIRE_LATENCY)
			events->event[i].unsupported = true;
	}
	return 0;
}

int events_visit_names(const char *sysfs, visit_name_fn visit, void *context)
{
	return visit_builtin_names(visit, context) ?: visit_sysfs_names(sysfs, visit, context) ?:
	       visit_tracepoint_names(sysfs, visit, context);
}

/* "msr/tsc/" gives two candidates: the PMU "msr" and the alias "tsc". */
static int add_suggestion_candidates(void *suggestion, const char *name, const char *kind)
{
	char copy[PATH_MAX], *rest = copy, *part;

	snprintf(copy, sizeof(copy), "%s", name);
	while ((part = get_next_token(&rest, "/")))
		suggestion_add_candidate(suggestion, part);
	return 0;
}

static int set_unknown_name_error(const char *category, const char *name, const char *sysfs)
{
	struct suggestion suggestion = { .typed = name };

	if (events_visit_names(sysfs, add_suggestion_candidates, &suggestion))
		return -ENOMEM;
	if (*suggestion.best)
		return set_error(ENOENT, "unknown %s '%s'; did you mean '%s'?", category, name,
				 suggestion.best);
	return set_error(ENOENT, "unknown %s '%s'; perfstat --list shows the events", category,
			 name);
}

/* Appends the built-in event, perf_counter event or PMU aliases called @name, perhaps none. */
static int append_by_name(struct perfcounter_events *events, const char *name, const char *terms)
{
	size_t first = events->nr;
	struct event builtin;
	int err;

	if (parse_builtin_event(&builtin, name))
		err = events_append(events, &builtin) ? 0 : -ENOMEM;
	else
		err = append_perf_counter_event(events, name);
	if (err)
		return err;
	if (events->nr == first)
		return append_by_alias(events, name, terms);
	return *terms ? apply_terms(&events->event[first], terms, nullptr) : 0;
}

static int parse_event_with_terms(struct perfcounter_events *events, char *text, char **modifiers)
{
	const char *name = strsep(&text, "/"), *terms = strsep(&text, "/");
	size_t first = events->nr;
	int err;

	*modifiers = text;
	if (!text)
		return set_error(EINVAL, "'%s/%s' lacks its closing '/'", name, terms);
	err = append_by_pmu(events, name, terms);
	if (!err && events->nr == first)
		err = append_by_name(events, name, terms);
	if (!err && events->nr == first)
		err = set_unknown_name_error("PMU", name, events->sysfs);
	return err;
}

/* A match of a pattern keeps its name and gets @modifiers. Any other is named as typed, later. */
static int rename_tracepoints(struct perfcounter_events *events, size_t first, const char *pattern,
			      const char *modifiers)
{
	for (size_t i = first; i < events->nr; i++) {
		char **name = &events->event[i].name;

		if (!strpbrk(pattern, "*?[")) {
			free(*name);
			*name = nullptr;
		} else if (modifiers &&
			   replace_string(name, format_string("%s:%s", *name, modifiers))) {
			return -ENOMEM;
		}
	}
	return 0;
}

/* *@modifiers is what followed "@system:", or nullptr. */
static int parse_tracepoint(struct perfcounter_events *events, const char *system, char **modifiers)
{
	bool may_be_modifiers = !parse_modifiers(*modifiers, &(unsigned int){ 0 });
	char *name = strsep(modifiers, ":");
	size_t first = events->nr;
	int err = name ? append_tracepoints(events, system, name) : -ENOENT;

	if (err == -ENOMEM)
		return err;
	if (events->nr == first && may_be_modifiers)
		return set_unknown_name_error("event", system, events->sysfs);
	if (err)
		return set_error(ENOENT, "'%s:%s' needs tracefs: be root, and %s %s/kernel/tracing",
				 system, name, "mount -t tracefs none", events->sysfs);
	/* This turns @system back into "system:name". */
	name[-1] = ':';
	if (events->nr == first)
		return set_unknown_name_error("tracepoint", system, events->sysfs);
	return rename_tracepoints(events, first, system, *modifiers);
}

static int parse_plain_event(struct perfcounter_events *events, char *text, char **modifiers)
{
	const char *name = strsep(&text, ":");
	size_t first = events->nr;
	int err = append_by_name(events, name, "");

	*modifiers = text;
	return err || events->nr > first ? err : parse_tracepoint(events, name, modifiers);
}

/* Parses the number at *@text, and advances *@text past it. */
static bool parse_breakpoint_number(char **text, u64 *value)
{
	char *end = *text + strcspn(*text, "/:"), separator = *end;
	bool valid;

	*end = '\0';
	valid = parse_u64(*text, value);
	*end = separator;
	*text = end;
	return valid;
}

/* Returns the HW_BREAKPOINT_* bits of a leading ":rwx" and advances *@text, or returns 0. */
static u32 parse_access_type(char **text)
{
	u32 type = 0;

	if (**text != ':' || !strspn(*text + 1, "rwxRWX"))
		return 0;
	for (++*text; **text && strchr("rwxRWX", **text); ++*text)
		type |= tolower(**text) == 'r' ? HW_BREAKPOINT_R :
			tolower(**text) == 'w' ? HW_BREAKPOINT_W : HW_BREAKPOINT_X;
	return type;
}

static int parse_breakpoint(struct perfcounter_events *events, char *text, char **modifiers,
			    const char *typed)
{
	struct event *event = events_append(events, nullptr);
	const char *terms;
	u64 length = 0;

	if (!event)
		return -ENOMEM;
	event->type = PERF_TYPE_BREAKPOINT;
	if (!parse_breakpoint_number(&text, &event->config[1]))
		return set_error(EINVAL,
				 "the breakpoint '%s' needs an address, as in mem:0x1000/8:w",
				 typed);
	if (*text == '/' && isdigit((unsigned char)text[1])) {
		text++;
		if (!parse_breakpoint_number(&text, &length) || !length ||
		    length > HW_BREAKPOINT_LEN_8)
			return set_error(EINVAL,
					 "the length of the breakpoint '%s' must be from 1 to 8",
					 typed);
	}
	event->breakpoint_type = parse_access_type(&text) ?: HW_BREAKPOINT_RW;
	if (!length && event->breakpoint_type == HW_BREAKPOINT_X)
		length = sizeof(long);
	event->config[2] = length ?: HW_BREAKPOINT_LEN_4;
	*modifiers = text;
	if (*text != '/')
		return 0;
	++*modifiers;
	terms = strsep(modifiers, "/");
	if (!*modifiers)
		return set_error(EINVAL, "'%s' lacks its closing '/'", typed);
	return apply_terms(event, terms, nullptr);
}

static bool is_breakpoint(const char *text)
{
	return !strncasecmp(text, BREAKPOINT_PREFIX, strlen(BREAKPOINT_PREFIX));
}

/* Returns the length of the event at the start of @list. */
static size_t get_event_length(const char *list)
{
	bool in_terms = false, breakpoint = is_breakpoint(list);
	size_t i;

	for (i = 0; list[i] && (in_terms || !strchr(SEPARATORS "{}", list[i])); i++)
		if (list[i] == '/' && !(breakpoint && isdigit((unsigned char)list[i + 1])))
			in_terms = !in_terms;
	return i;
}

/* Appends the events that the single event @typed stands for. */
static int append_typed_event(struct perfcounter_events *events, const char *typed)
{
	char *text __auto_free = strdup(typed);
	char *modifiers = nullptr;
	size_t first = events->nr;
	int err;

	if (!text)
		return -ENOMEM;
	if (is_breakpoint(text))
		err = parse_breakpoint(events, text + strlen(BREAKPOINT_PREFIX), &modifiers, typed);
	else if (strchr(text, '/'))
		err = parse_event_with_terms(events, text, &modifiers);
	else
		err = parse_plain_event(events, text, &modifiers);
	err = err ?: apply_modifiers(events, first, modifiers, typed);
	for (size_t i = first; !err && i < events->nr; i++) {
		if (!events->event[i].name)
			err = replace_string(&events->event[i].name, strdup(typed));
		detect_topdown_encoding(&events->event[i], events->sysfs);
	}
	if (!err && events->nr > PERFCOUNTER_MAX_EVENTS)
		return set_error(E2BIG, "more than %zu events", PERFCOUNTER_MAX_EVENTS);
	return err;
}

/* Parses the event at *@list, and advances *@list past it. */
static int parse_event(struct perfcounter_events *events, const char **list)
{
	char *typed __auto_free = nullptr;
	size_t length = get_event_length(*list);

	if (**list == ':' && events->nr)
		return set_error(EINVAL, "a stray ':' in the events, at '%s' after '%s'", *list,
				 events->event[events->nr - 1].name);
	if (!length || **list == ':')
		return set_error(EINVAL, "a stray '%c' in the events, at '%s'", **list, *list);
	typed = strndup(*list, length);
	*list += length;
	return typed ? append_typed_event(events, typed) : -ENOMEM;
}

static int parse_group(struct perfcounter_events *events, const char **list)
{
	char *typed __auto_free = nullptr;
	const char *start = (*list)++, *modifiers;
	size_t first = events->nr;

	while (*(*list += strspn(*list, SEPARATORS)) != '}') {
		int err = **list ? parse_event(events, list) :
				   set_error(EINVAL, "the group '%s' lacks its closing '}'", start);

		if (err)
			return err;
	}
	if (events->nr == first)
		return set_error(EINVAL, "a group is empty, at '%s'", start);
	for (size_t i = first + 1; i < events->nr; i++)
		events->event[i].grouped = true;

	modifiers = ++*list;
	if (*modifiers == ':')
		*list += strcspn(modifiers, SEPARATORS);
	typed = strndup(start, *list - start);
	return typed ? apply_modifiers(events, first, typed + (modifiers - start), typed) : -ENOMEM;
}

int perfcounter_events_parse(struct perfcounter_events *events, const char *list)
{
	size_t first = events->nr;
	int err = 0;

	events->last_list_index = first;
	while (!err && *(list += strspn(list, SEPARATORS)))
		err = *list == '{' ? parse_group(events, &list) : parse_event(events, &list);
	if (!err && events->nr == first)
		err = set_error(EINVAL, "the list of events is empty");
	if (err)
		events_truncate(events, first);
	return err;
}
