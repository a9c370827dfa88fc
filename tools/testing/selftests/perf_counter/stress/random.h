/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pseudorandom inputs for the stress test and the fuzzer.  PERF_COUNTER_SEED
 * reproduces the inputs of a run, but not its timing.  PERF_COUNTER_SECONDS sets its
 * duration.
 */
#ifndef PERF_COUNTER_RANDOM_H
#define PERF_COUNTER_RANDOM_H

#include "../system.h"

/* The program defines it, and each task seeds its own. */
extern thread_local __u64 random_state;

static inline __u64 get_env_number(const char *name, __u64 default_value)
{
	const char *text = getenv(name);
	char *end;
	__u64 number = text ? strtoull(text, &end, 0) : default_value;

	if (text && (end == text || *end))
		errx(1, "%s is '%s', not a number", name, text);
	return number;
}

static inline __u64 get_seed(void)
{
	return get_env_number("PERF_COUNTER_SEED", 1);
}

/* Returns nanoseconds of guest time.  Under icount, a guest second takes many host seconds. */
static inline __u64 scale_seconds(__u64 seconds)
{
	return seconds * NSEC_PER_SEC / (has_icount() ? 25 : 1);
}

static inline __u64 get_run_duration(void)
{
	return scale_seconds(get_env_number("PERF_COUNTER_SECONDS", 10));
}

/* A counter hashed with multiply and xorshift, so that adjacent seeds give unrelated sequences. */
static inline __u64 get_random_u64(void)
{
	__u64 bits = random_state += 0x9e3779b97f4a7c15;

	for (int i = 0; i < 2; i++)
		bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
	return bits ^ bits >> 32;
}

static inline unsigned int get_random_below(unsigned int limit)
{
	return get_random_u64() % limit;
}

static inline bool is_one_in(unsigned int odds)
{
	return !get_random_below(odds);
}

#define pick_random(array) ((array)[get_random_below(sizeof(array) / sizeof((array)[0]))])

/* Returns a permitted event.  There are more raw events than counters, to cause multiplexing. */
static inline struct perf_counter_event make_random_event(bool is_task_target)
{
	static const __u32 modes[] = { 0, USER_ONLY, KERNEL_ONLY };
	__u32 mode = geteuid() ? USER_ONLY : pick_random(modes);

	if (is_task_target && is_one_in(8))
		return EVENT(SNAPSHOT, get_random_below(PERF_COUNTER_SNAPSHOT_RSS + 1));
	if (is_one_in(2) || !has_pmu())
		return EVENT(SOFTWARE, get_random_below(PERF_COUNTER_SW_MAJOR_FAULTS + 1),
			     .flags = pick_random(modes));
	if (is_one_in(2))
		return HARDWARE(CYCLES, .flags = mode);
	return EVENT(RAW, 0x100 + get_random_below(12), .flags = mode);
}

/* Adds each flag that extends the records with a probability of 1/2, if @attr permits it. */
static inline void add_random_record_flags(struct perf_counter_attr *attr)
{
	if (attr->flags & PERF_COUNTER_PER_TASK && is_one_in(2))
		attr->flags |= PERF_COUNTER_TASK_USAGE;
	if (attr->ring_size && is_one_in(2))
		attr->flags |= PERF_COUNTER_COMMAND_LINE;
}

/* Completes @attr, whose target is set.  @events must have PERF_COUNTER_MAX_EVENTS elements. */
static inline void make_random_attr(struct perf_counter_attr *attr,
				    struct perf_counter_event *events)
{
	bool tasks = attr->target <= PERF_COUNTER_TARGET_PROCESS;

	attr->flags = get_random_below(tasks ? PERF_COUNTER_PER_TASK << 1 : 2);
	attr->nr_events = 1 + get_random_below(is_one_in(8) ? PERF_COUNTER_MAX_EVENTS : 8);
	attr->events = (uintptr_t)events;
	attr->event_size = sizeof(*events);
	for (__u32 i = 0; i < attr->nr_events; i++) {
		events[i] = make_random_event(attr->target != PERF_COUNTER_TARGET_CPUS);
		if (i && is_one_in(4))
			events[i].flags |= PERF_COUNTER_EVENT_GROUPED;
	}
	if (tasks && is_one_in(2)) {
		attr->ring_size = getpagesize() << get_random_below(4);
		attr->ring_wakeup = get_random_below(attr->ring_size / 2);
	}
	add_random_record_flags(attr);
}

#endif
