// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: starting and stopping perf events in batches.
 *
 * perf_event_enable() sleeps, and reschedules the whole PMU for each event.
 * The driver in perf.c starts and stops several events inside a context switch,
 * so these functions add them to the PMU and delete them directly.  They call
 * static functions of kernel/events/core.c, which therefore includes this file.
 */

#include "perf_batch.h"

bool perf_is_core_pmu_type(u32 type)
{
	struct pmu *pmu;

	guard(mutex)(&pmus_lock);
	pmu = idr_find(&pmu_idr, type);
	return pmu && perf_is_core_pmu(pmu);
}

static noinline void perf_batch_begin(struct perf_batch *batch, struct perf_event *event)
{
	struct perf_cpu_context *cpuctx = this_cpu_ptr(&perf_cpu_context);

	batch->pmu = event->pmu_ctx->pmu;
	batch->task_ctx = cpuctx->task_ctx;
	batch->added = false;
	batch->need_resched_ctx = false;

	perf_ctx_lock(cpuctx, batch->task_ctx);
	/* Freeze the context times, so that no event loses running time to the batch. */
	ctx_time_freeze(cpuctx, &cpuctx->ctx);
	if (batch->task_ctx)
		ctx_time_freeze(cpuctx, batch->task_ctx);
	perf_pmu_disable(batch->pmu);
}

/*
 * x86 assigns a counter to an added event only when the PMU is enabled.
 * Deleting the event earlier would stop whichever event now uses its previous
 * counter.
 */
static void perf_batch_flush(struct perf_batch *batch)
{
	if (!batch->added)
		return;
	perf_pmu_enable(batch->pmu);
	perf_pmu_disable(batch->pmu);
	batch->added = false;
}

void perf_batch_commit(struct perf_batch *batch)
{
	struct perf_cpu_context *cpuctx = this_cpu_ptr(&perf_cpu_context);

	if (!batch->pmu)
		return;
	if (batch->need_resched_ctx) {
		perf_batch_flush(batch);
		ctx_resched(cpuctx, batch->task_ctx, batch->pmu, EVENT_FLEXIBLE | EVENT_CPU);
	}
	perf_pmu_enable(batch->pmu);
	perf_ctx_unlock(cpuctx, batch->task_ctx);
	batch->pmu = NULL;
}

static struct perf_cpu_pmu_context *perf_batch_get_cpc(struct perf_event *event)
{
	return container_of(event->pmu_ctx, struct perf_cpu_pmu_context, epc);
}

/*
 * The subset of event_sched_in() for an event with no group, cgroup, period or
 * exclusive bit, while the batch has the PMU disabled and the time frozen.
 */
static __always_inline bool perf_batch_sched_in(struct perf_batch *batch, struct perf_event *event)
{
	struct perf_cpu_pmu_context *cpc = perf_batch_get_cpc(event);

	if (cpc->exclusive)
		return false;

	WRITE_ONCE(event->oncpu, event->cpu);
	WRITE_ONCE(event->state, PERF_EVENT_STATE_ACTIVE);
	if (event->pmu->add(event, PERF_EF_START)) {
		WRITE_ONCE(event->state, PERF_EVENT_STATE_INACTIVE);
		WRITE_ONCE(event->oncpu, -1);
		return false;
	}
	batch->added = true;
	cpc->active_oncpu++;
	list_add_tail(&event->active_list, &cpc->epc.flexible_active);
	return true;
}

/* Whether another user has flexible CPU-bound events on the PMU. */
static bool perf_has_other_flexible_events(struct perf_event *event)
{
	struct perf_event *other;

	list_for_each_entry(other, &event->pmu_ctx->flexible_active, active_list) {
		if (other->overflow_handler != event->overflow_handler)
			return true;
	}
	return false;
}

/* Applies the priority of a flexible CPU-bound event when the PMU is full. */
static noinline bool perf_batch_preempt_flexible(struct perf_batch *batch, struct perf_event *event)
{
	/* It has priority over the task's flexible events. */
	if (batch->task_ctx) {
		task_ctx_sched_out(batch->task_ctx, batch->pmu, EVENT_FLEXIBLE);
		batch->need_resched_ctx = true;
		if (perf_batch_sched_in(batch, event))
			return true;
	}

	/* It is rotated with the other flexible CPU-bound events. */
	if (!perf_has_other_flexible_events(event))
		return false;
	batch->need_resched_ctx = true;
	return true;
}

/* On success the event's count and times start from zero. */
int perf_batch_add_event(struct perf_batch *batch, struct perf_event *event, bool force)
{
	if (!batch->pmu)
		perf_batch_begin(batch, event);

	/* A reboot detaches all events, with no hotplug callback. */
	if (!(event->attach_state & PERF_ATTACH_CONTEXT) || event->state != PERF_EVENT_STATE_OFF)
		return -ENODEV;

	WRITE_ONCE(event->state, PERF_EVENT_STATE_INACTIVE);
	event->tstamp = perf_event_time(event);
	local64_set(&event->count, 0);
	event->total_time_enabled = 0;
	event->total_time_running = 0;

	if (perf_batch_sched_in(batch, event) ||
	    (force && perf_batch_preempt_flexible(batch, event)))
		return 0;
	WRITE_ONCE(event->state, PERF_EVENT_STATE_OFF);
	return -EBUSY;
}

void perf_batch_del_event(struct perf_batch *batch, struct perf_event *event)
{
	if (!batch->pmu)
		perf_batch_begin(batch, event);

	if (event->state == PERF_EVENT_STATE_ACTIVE) {
		perf_batch_flush(batch);
		list_del_init(&event->active_list);
		event->pmu->del(event, 0);
		WRITE_ONCE(event->oncpu, -1);
		perf_batch_get_cpc(event)->active_oncpu--;
	}
	WRITE_ONCE(event->state, PERF_EVENT_STATE_OFF);
	/* perf_event does not give a freed counter to a waiting event until it reschedules. */
	if (batch->task_ctx || event->pmu_ctx->rotate_necessary)
		batch->need_resched_ctx = true;
}

/* Whether the current task has events waiting for a core PMU, and none on it. */
bool perf_task_is_starved(void)
{
	struct perf_event_context *ctx = this_cpu_ptr(&perf_cpu_context)->task_ctx;
	struct perf_event_pmu_context *epc;

	if (!ctx)
		return false;

	guard(raw_spinlock)(&ctx->lock);
	list_for_each_entry(epc, &ctx->pmu_ctx_list, pmu_ctx_entry) {
		if (perf_is_core_pmu(epc->pmu) && epc->rotate_necessary &&
		    list_empty(&epc->flexible_active))
			return true;
	}
	return false;
}
