// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: the PMU driver that is built on perf_event's drivers.
 *
 * Each counter is one CPU-bound perf_event, so every vendor's event tables and
 * errata workarounds apply, and the PMU keeps a single owner.  The events are
 * never pinned, because a pinned event would put those of KVM and the watchdog
 * into the error state.
 */

#include <linux/cred.h>
#include <linux/init_task.h>
#include <linux/perf_counter.h>
#include <linux/security.h>
#include <linux/slab.h>

#ifdef CONFIG_ARM_PMUV3
#include <linux/perf/arm_pmu.h>
#include <linux/perf/arm_pmuv3.h>
#endif

#include "perf_batch.h"
#include "pmu.h"

struct perf_pmu_counter {
	struct pctr_counter counter;
	struct perf_event *event;
	struct hlist_node node;		/* in the CPU's started list */
};

/* Written only by its own CPU, with interrupts disabled. */
struct perf_pmu_cpu {
	struct perf_batch batch;
	struct hlist_head started;
};

static DEFINE_PER_CPU(struct perf_pmu_cpu, perf_pmu_cpus);

static struct perf_pmu_counter *to_perf_counter(struct pctr_counter *counter)
{
	return container_of(counter, struct perf_pmu_counter, counter);
}

/* Never called, since the events do not sample.  Its address identifies our events. */
static void handle_overflow(struct perf_event *event, struct perf_sample_data *data,
			    struct pt_regs *regs)
{
}

static struct perf_event *create_event(const struct perf_counter_event *requested, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = requested->type,
		.config = requested->config,
		.config1 = requested->config1,
		.config2 = requested->config2,
		.disabled = true,
		.exclude_user = !!(requested->flags & PERF_COUNTER_EVENT_EXCLUDE_USER),
		.exclude_kernel = !!(requested->flags & PERF_COUNTER_EVENT_EXCLUDE_KERNEL),
		.exclude_hv = !!requested->flags,
		.exclude_guest = true,
	};
	const struct cred *opener;
	struct perf_event *event;

	/* Other PMUs rely on capability checks that override_creds() bypasses below. */
	if (requested->pmu && !perf_is_core_pmu_type(requested->pmu))
		return ERR_PTR(-ENOENT);
	if (requested->type == PERF_COUNTER_TYPE_RAW)
		attr.type = requested->pmu ?: PERF_TYPE_RAW;
	else
		attr.config |= (u64)requested->pmu << PERF_PMU_TYPE_SHIFT;

	/* The opener has been checked, but may lack permission for CPU-bound events. */
	opener = override_creds(&init_cred);
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, handle_overflow, NULL);
	revert_creds(opener);

	if (!IS_ERR(event) && !perf_is_core_pmu(event->pmu)) {
		perf_event_release_kernel(event);
		return ERR_PTR(-ENOENT);
	}
	/* Drivers report an unsupported event with several different errors. */
	if (event == ERR_PTR(-EINVAL) || event == ERR_PTR(-EOPNOTSUPP) || event == ERR_PTR(-ENODEV))
		return ERR_PTR(-ENOENT);
	return event;
}

/*
 * perf_event extends a counter to 64 bits in its overflow interrupt.  Where that
 * may never arrive, only the low 32 bits are trusted, so the core polls them.
 * Arm firmware can omit or misdescribe the interrupt without the driver saying so.
 */
static u64 get_count_mask(const struct perf_event *event)
{
	if (event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT ||
	    (IS_ENABLED(CONFIG_ARM_PMU) && !event->hw.flags))
		return U32_MAX;
	return U64_MAX;
}

static struct pctr_counter *perf_driver_create(const struct perf_counter_event *requested,
					       unsigned int cpu)
{
	struct perf_pmu_counter *entry __free(kfree) = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return ERR_PTR(-ENOMEM);
	entry->event = create_event(requested, cpu);
	if (IS_ERR(entry->event))
		return ERR_CAST(entry->event);
	entry->counter.mask = get_count_mask(entry->event);
	return &no_free_ptr(entry)->counter;
}

static void perf_driver_destroy(struct pctr_counter *counter)
{
	perf_event_release_kernel(to_perf_counter(counter)->event);
	kfree(to_perf_counter(counter));
}

/* The register is loaded from the remaining period, which would reveal the count. */
static void reset_period(struct perf_event *event)
{
	local64_set(&event->hw.period_left, event->hw.sample_period);
}

static bool has_inactive_events(struct perf_pmu_cpu *cpu)
{
	struct perf_pmu_counter *entry;

	hlist_for_each_entry(entry, &cpu->started, node) {
		if (entry->event->state != PERF_EVENT_STATE_ACTIVE)
			return true;
	}
	return false;
}

static int perf_driver_start(struct pctr_counter *counter, bool force)
{
	struct perf_pmu_cpu *cpu = this_cpu_ptr(&perf_pmu_cpus);
	struct perf_pmu_counter *entry = to_perf_counter(counter);
	int err;

	reset_period(entry->event);
	/* Queue at most one event, or one user could flood perf_event's rotation. */
	err = perf_batch_add_event(&cpu->batch, entry->event, force && !has_inactive_events(cpu));
	if (!err)
		hlist_add_head(&entry->node, &cpu->started);
	return err;
}

static void perf_driver_stop(struct pctr_counter *counter)
{
	struct perf_pmu_counter *entry = to_perf_counter(counter);

	hlist_del(&entry->node);
	perf_batch_del_event(&this_cpu_ptr(&perf_pmu_cpus)->batch, entry->event);
}

static void perf_driver_commit(void)
{
	perf_batch_commit(&this_cpu_ptr(&perf_pmu_cpus)->batch);
}

static u64 get_time_inactive(const struct perf_event *event)
{
	return event->total_time_enabled - event->total_time_running;
}

static noinline struct pctr_raw_count read_through_perf(struct perf_event *event)
{
	u64 count = local64_read(&event->count), enabled, running;

	if (event->state == PERF_EVENT_STATE_ACTIVE) {
		/* Time enabled and time running grow equally, so the clock is not needed. */
		event->pmu->read(event);
		count = local64_read(&event->count);
	} else if (!perf_event_read_local(event, &count, &enabled, &running)) {
		/* Another user has displaced the event, so its inactive time is growing. */
		return (struct pctr_raw_count){ count, enabled - running };
	}
	return (struct pctr_raw_count){ count, get_time_inactive(event) };
}

static struct pctr_raw_count perf_driver_read(struct pctr_counter *counter)
{
	struct perf_event *event = to_perf_counter(counter)->event;

#ifdef CONFIG_ARM_PMUV3
	/*
	 * Read a plain 32-bit counter directly, at a quarter of the cost of
	 * pmu->read().  The overflow interrupt can be an NMI, so check that it did
	 * not change the count.
	 */
	if (likely(event->state == PERF_EVENT_STATE_ACTIVE && !event->hw.flags &&
		   (u32)event->hw.idx <= ARMV8_PMU_CYCLE_IDX)) {
		u64 count = local64_read(&event->count);
		u32 now = event->hw.idx == ARMV8_PMU_CYCLE_IDX ? read_pmccntr() :
								 read_pmevcntrn(event->hw.idx);

		now -= local64_read(&event->hw.prev_count);
		if (likely(count == local64_read(&event->count)))
			return (struct pctr_raw_count){ count + now, get_time_inactive(event) };
	}
#endif
	return read_through_perf(event);
}

/* perf_event could not schedule an event, ours or another's, on this CPU. */
void perf_counter_notify_pmu_full(void)
{
	struct perf_pmu_cpu *cpu = this_cpu_ptr(&perf_pmu_cpus);

	/* Ignore failures in our own batch, or handling them would loop forever. */
	if (!cpu->batch.pmu && !hlist_empty(&cpu->started))
		pctr_pmu_notify_contention();
}

/* perf_event is about to rotate, and holds none of its locks yet. */
void perf_counter_notify_rotation(void)
{
	if (!hlist_empty(&this_cpu_ptr(&perf_pmu_cpus)->started))
		pctr_pmu_update_counts();
}

/* Reloads the counter registers, which include other users' counts.  No count is lost. */
static void reload_counters(void)
{
	struct hlist_head *started = &this_cpu_ptr(&perf_pmu_cpus)->started;
	struct perf_pmu_counter *entry;
	struct pmu *pmu;

	if (hlist_empty(started))
		return;
	pmu = hlist_entry(started->first, struct perf_pmu_counter, node)->event->pmu;

	/* arm64 calls this from pmu_enable(), where the PMU is already disabled. */
	if (IS_ENABLED(CONFIG_X86))
		perf_pmu_disable(pmu);
	hlist_for_each_entry(entry, started, node) {
		bool loaded = entry->event->state == PERF_EVENT_STATE_ACTIVE &&
			      !(entry->event->hw.state & PERF_HES_STOPPED);

		if (loaded)
			pmu->stop(entry->event, PERF_EF_UPDATE);
		reset_period(entry->event);
		if (loaded)
			pmu->start(entry->event, PERF_EF_RELOAD);
	}
	if (IS_ENABLED(CONFIG_X86))
		perf_pmu_enable(pmu);
}

/* The current task is about to be able to read every counter register. */
void perf_counter_notify_user_access(void)
{
	if (IS_ENABLED(CONFIG_X86) && !pctr_is_rdpmc_enabled())
		return;
	reload_counters();
	/* An idle event may count what this task has no permission for, so stop it. */
	perf_counter_notify_pmu_full();
}

static bool perf_driver_task_uses_pmu(void)
{
	struct perf_event_context *ctx = READ_ONCE(current->perf_event_ctxp);

	if (pctr_is_rdpmc_enabled()) {
		reload_counters();
		return true;
	}
	/* A task keeps its context after its last event is closed. */
	return ctx && data_race(ctx->nr_events);
}

/* Intel's driver makes these checks itself, but against the overridden credentials. */
static int perf_driver_get_required_permission(const struct perf_counter_event *event)
{
#ifdef CONFIG_X86
	u64 code = event->config & INTEL_ARCH_EVENT_MASK;

	if (event->type != PERF_COUNTER_TYPE_RAW || boot_cpu_data.x86_vendor != X86_VENDOR_INTEL)
		return PCTR_PERM_OPEN;
	/* On the Pentium 4, and with AnyThread, a count includes the sibling's work. */
	if (boot_cpu_data.x86 == 0xf || event->config & ARCH_PERFMON_EVENTSEL_ANY)
		return PCTR_PERM_CPU;
	/* Topdown events exist only as a perf_event group. */
	if (code == INTEL_TD_SLOTS ||
	    (!(code & ARCH_PERFMON_EVENTSEL_EVENT) && code >= INTEL_TD_METRIC_RETIRING))
		return -EOPNOTSUPP;
#endif
	return PCTR_PERM_OPEN;
}

/* The LSM hook lost its first argument in the course of 6.12.y. */
static inline int call_with_type(int (*hook)(int), int type)
{
	return hook(type);
}

static inline int call_with_attr(int (*hook)(struct perf_event_attr *, int), int type)
{
	struct perf_event_attr attr = {};

	return hook(&attr, type);
}

#define call_lsm_hook(hook, type) \
	_Generic(&(hook), int (*)(int) : call_with_type, default : call_with_attr)(hook, type)

/* The policy that restricts perf_event also restricts perf_counter. */
static int perf_driver_check_permission(enum pctr_permission permission)
{
	static const int lsm_types[] = {
		[PCTR_PERM_OPEN] = PERF_SECURITY_OPEN,
		[PCTR_PERM_KERNEL] = PERF_SECURITY_KERNEL,
		[PCTR_PERM_CPU] = PERF_SECURITY_CPU,
	};

	if (READ_ONCE(sysctl_perf_event_paranoid) > pctr_get_paranoid_limit(permission) &&
	    !(permission == PCTR_PERM_OPEN ? capable(CAP_SYS_ADMIN) : perfmon_capable()))
		return -EACCES;
	return call_lsm_hook(security_perf_event_open, lsm_types[permission]);
}

static const struct pctr_pmu perf_driver = {
	.name		= "borrowed",
	.create		= perf_driver_create,
	.destroy	= perf_driver_destroy,
	.start		= perf_driver_start,
	.stop		= perf_driver_stop,
	.commit		= perf_driver_commit,
	.read		= perf_driver_read,
	.get_required_permission		= perf_driver_get_required_permission,
	.check_permission		= perf_driver_check_permission,
	.task_uses_pmu	= perf_driver_task_uses_pmu,
	.task_is_starved	= perf_task_is_starved,
};

static int __init perf_driver_init(void)
{
	return pctr_pmu_register(&perf_driver);
}
device_initcall(perf_driver_init);
