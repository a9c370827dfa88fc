// SPDX-License-Identifier: GPL-2.0
/* perf_counter: the global and per-CPU variables that all layers share. */

#include "state.h"

DEFINE_MUTEX(pctr_mutex);
HLIST_HEAD(pctr_cpu_sets);
bool pctr_suspended;

DEFINE_PER_CPU_ALIGNED(struct pctr_cpu, pctr_cpus);
DEFINE_PER_CPU(struct perf_counter_faults, perf_counter_faults[PERF_COUNTER_NR_FAULTS]);
DEFINE_STATIC_KEY_ARRAY_FALSE(perf_counter_keys, PERF_COUNTER_NR_KEYS);
