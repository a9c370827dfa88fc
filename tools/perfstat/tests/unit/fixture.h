/* SPDX-License-Identifier: GPL-2.0 */
/* A mock sysfs, and command lines that are parsed against it. */
#ifndef PERFSTAT_FIXTURE_H
#define PERFSTAT_FIXTURE_H

#include "cli/options.h"
#include "tests/unit/unit.h"

/*
 * The sysfs has perf_counter; two core types, cpu_core (type 4, CPUs 0-127) and
 * cpu_atom (type 8, CPUs 128-255); two memory controllers; a power PMU; and
 * three tracepoints. The first eight CPUs have a topology: two sockets of two
 * cores of two threads. As on Alder Lake, both types have the level 1 top-down
 * events, and only cpu_core has slots and the level 2 events.
 */
const char *fixture_get_sysfs(void);

/* Creates the file @name below the sysfs, or removes it if @text is nullptr. */
void fixture_set_file(const char *name, const char *text);

/* Parses @line, split as by a shell. This and its events are valid until the next parse. */
const struct options *fixture_parse_options(const char *line);

/* Parses @line, and returns the error message, or nullptr if it is valid. */
const char *fixture_get_usage_error(const char *line);

/* The events of the last parse, and their current properties. */
struct perfcounter_events *fixture_get_events(void);
const struct event_list *fixture_describe_events(void);

#endif
