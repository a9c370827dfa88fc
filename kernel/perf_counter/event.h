/* SPDX-License-Identifier: GPL-2.0 */
/* perf_counter: the event layer: permissions, hardware events and binding. */
#ifndef _PERF_COUNTER_EVENT_H
#define _PERF_COUNTER_EVENT_H

#include "state.h"

/* The number of valid values of each field of a cache event. */
#define PCTR_NR_CACHES		7
#define PCTR_NR_CACHE_OPS	3
#define PCTR_NR_CACHE_RESULTS	2

/* permission.c: all but the last check the caller's credentials. */
int pctr_check_permission(enum pctr_permission permission);
int pctr_check_event_permission(const struct perf_counter_event *event);
int pctr_check_task_permission(struct task_struct *task);
int pctr_check_opener_cred(const struct cred *opener);
bool pctr_may_count_any_task(void);
bool pctr_may_inspect_task(const struct cred *opener, struct task_struct *task);

/* hw_event.c: callers hold the CPU hotplug lock and pctr_mutex, except for the last. */
struct pctr_hw_event *pctr_hw_event_get(const struct perf_counter_event *event);
bool pctr_hw_event_put(struct pctr_hw_event *hw_event);
bool pctr_hw_events_free_one(void);
void pctr_hw_events_add_cpu(unsigned int cpu);
void pctr_hw_events_remove_cpu(unsigned int cpu);
int pctr_replace_pmu(const struct pctr_pmu *pmu);

/* event.c */
int pctr_events_check(struct perf_counter_event *events, unsigned int n, u32 target);
unsigned long pctr_events_get_keys(const struct perf_counter_event *events, unsigned int n);
int pctr_events_bind(struct pctr_set *set, struct perf_counter_event *events);
bool pctr_events_unbind(struct pctr_set *set);

#endif /* _PERF_COUNTER_EVENT_H */
