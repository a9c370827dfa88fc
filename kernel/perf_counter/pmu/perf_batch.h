/* SPDX-License-Identifier: GPL-2.0 */
/* perf_counter: starting and stopping perf events in batches. */
#ifndef _PERF_COUNTER_PERF_BATCH_H
#define _PERF_COUNTER_PERF_BATCH_H

#include <linux/perf_event.h>

/**
 * struct perf_batch - a batch of starts and stops on the local CPU
 * @pmu: the PMU, disabled and with its contexts locked; NULL between batches.
 * @task_ctx: the locked task context, or NULL.
 * @added: an event was added since the PMU was last enabled.
 * @need_resched_ctx: other users' events must be rescheduled at the commit.
 */
struct perf_batch {
	struct pmu *pmu;
	struct perf_event_context *task_ctx;
	bool added;
	bool need_resched_ctx;
};

bool perf_is_core_pmu_type(u32 type);

/* Call these with interrupts disabled, for CPU-bound events of the local CPU. */
int perf_batch_add_event(struct perf_batch *batch, struct perf_event *event, bool force);
void perf_batch_del_event(struct perf_batch *batch, struct perf_event *event);
void perf_batch_commit(struct perf_batch *batch);
bool perf_task_is_starved(void);

static inline bool perf_is_core_pmu(const struct pmu *pmu)
{
	return pmu->type == PERF_TYPE_RAW || pmu->capabilities & PERF_PMU_CAP_EXTENDED_HW_TYPE;
}

#endif /* _PERF_COUNTER_PMU_LEND_H */
