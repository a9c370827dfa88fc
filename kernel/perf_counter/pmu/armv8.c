// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: the native Arm PMUv3 driver, for a kernel without perf_event.
 *
 * A slot is a pair of type and count registers.  start() and stop() only
 * allocate and free slots, and commit() writes the registers that changed.  A
 * read is therefore one register access, and replacing an event is two.
 *
 * The driver uses no interrupt, so it needs no firmware description.  While no
 * slot is in use the PMU is disabled, and its registers may hold any value.
 */

#include <linux/bitfield.h>
#include <linux/cpu_pm.h>
#include <linux/cpuhotplug.h>
#include <linux/perf/arm_pmuv3.h>
#include <linux/perf_counter.h>
#include <linux/slab.h>
#include <asm/virt.h>

#include "pmu.h"

/**
 * struct armv8_events - the events that one CPU supports
 * @common: a bit for each implemented event from 0x0000.
 * @extended: a bit for each implemented event from 0x4000.
 * @max: the highest event number that the type registers can hold.
 */
struct armv8_events {
	u64 common;
	u64 extended;
	u16 max;
};

#define EVENT(name)		ARMV8_PMUV3_PERFCTR_##name
#define FIRST_EXTENDED		0x4000

#define HARDWARE(name)		.type = PERF_COUNTER_TYPE_HARDWARE, PERF_COUNTER_HW_##name
#define LOADS(cache)		.type = PERF_COUNTER_TYPE_CACHE, (cache)
#define LOAD_MISSES(cache)	.type = PERF_COUNTER_TYPE_CACHE, (cache) | 1 << 16

enum { L1_DATA, L1_INSTRUCTION, LAST_LEVEL, DATA_TLB, INSTRUCTION_TLB, PREDICTOR };

/*
 * Generic events map only to the architecture's common events, which each CPU
 * lists in its ID registers, so no table of cores is needed.
 *
 * The first entry that the CPU supports is used.  The mappings match
 * perf_event's, so level 1 loads include stores.
 */
static const struct mapping {
	u32 type;
	u32 config;
	u16 number;
} mappings[] = {
	{ HARDWARE(CYCLES),		EVENT(CPU_CYCLES) },
	{ HARDWARE(INSTRUCTIONS),	EVENT(INST_RETIRED) },
	{ HARDWARE(CACHE_REFERENCES),	EVENT(L1D_CACHE) },
	{ HARDWARE(CACHE_MISSES),	EVENT(L1D_CACHE_REFILL) },
	{ HARDWARE(BRANCHES),		EVENT(BR_RETIRED) },
	{ HARDWARE(BRANCHES),		EVENT(PC_WRITE_RETIRED) },
	{ HARDWARE(BRANCH_MISSES),	EVENT(BR_MIS_PRED) },
	{ HARDWARE(BUS_CYCLES),		EVENT(BUS_CYCLES) },
	{ HARDWARE(STALLED_FRONTEND),	EVENT(STALL_FRONTEND) },
	{ HARDWARE(STALLED_BACKEND),	EVENT(STALL_BACKEND) },
	{ LOADS(L1_DATA),		EVENT(L1D_CACHE) },
	{ LOAD_MISSES(L1_DATA),		EVENT(L1D_CACHE_REFILL) },
	{ LOADS(L1_INSTRUCTION),	EVENT(L1I_CACHE) },
	{ LOAD_MISSES(L1_INSTRUCTION),	EVENT(L1I_CACHE_REFILL) },
	{ LOADS(LAST_LEVEL),		EVENT(LL_CACHE_RD) },
	{ LOAD_MISSES(LAST_LEVEL),	EVENT(LL_CACHE_MISS_RD) },
	{ LOADS(DATA_TLB),		EVENT(L1D_TLB) },
	{ LOAD_MISSES(DATA_TLB),	EVENT(L1D_TLB_REFILL) },
	{ LOADS(INSTRUCTION_TLB),	EVENT(L1I_TLB) },
	{ LOAD_MISSES(INSTRUCTION_TLB),	EVENT(L1I_TLB_REFILL) },
	{ LOADS(PREDICTOR),		EVENT(BR_PRED) },
	{ LOAD_MISSES(PREDICTOR),	EVENT(BR_MIS_PRED) },
};

/* Reads the events that the local CPU supports.  It must have a PMUv3. */
static void probe_events(struct armv8_events *events)
{
	u64 low = read_pmceid0(), high = read_pmceid1();

	events->common = high << 32 | lower_32_bits(low);
	events->extended = (high & GENMASK_ULL(63, 32)) | upper_32_bits(low);
	events->max = read_pmuver() >= ID_AA64DFR0_EL1_PMUVer_V3P1 ? U16_MAX : GENMASK(9, 0);

	/* The cycle counter is always implemented. */
	events->common |= BIT_ULL(EVENT(CPU_CYCLES));
	/* CHAIN counts overflows of the adjacent counter, which may be another user's. */
	events->common &= ~BIT_ULL(EVENT(CHAIN));
}

/* Only the common and extended ranges have ID registers; other numbers are assumed valid. */
static bool may_support_event(const struct armv8_events *events, u64 number)
{
	if (number < 64)
		return events->common >> number & 1;
	if (in_range(number, FIRST_EXTENDED, 64))
		return events->extended >> (number - FIRST_EXTENDED) & 1;
	return number <= events->max;
}

/* Returns -ENOENT if the CPU lacks the event. */
static int get_event_number(const struct armv8_events *events,
			    const struct perf_counter_event *event)
{
	/* PMU type numbers exist only with perf_event. */
	if (event->pmu || event->config1 || event->config2)
		return -ENOENT;
	if (event->type == PERF_COUNTER_TYPE_RAW)
		return may_support_event(events, event->config) ? event->config : -ENOENT;

	for (const struct mapping *m = mappings; m < mappings + ARRAY_SIZE(mappings); m++) {
		if (m->type == event->type && m->config == event->config &&
		    may_support_event(events, m->number))
			return m->number;
	}
	return -ENOENT;
}

#define CYCLE_SLOT	ARMV8_PMU_CYCLE_IDX
#define NR_SLOTS	(CYCLE_SLOT + 1)

/**
 * struct armv8_counter - one event on one CPU
 * @counter: the part that the core uses.
 * @read: reads the count register of @slot.
 * @count: the value that the next commit writes to that register.
 * @type: the value of the type register: the event number and the filters.
 * @slots: the mask of slots that can count the event.
 * @slot: the allocated slot, while the counter is started.
 */
struct armv8_counter {
	struct pctr_counter counter;
	struct pctr_raw_count (*read)(void);
	u64 count;
	u32 type;
	u32 slots;
	unsigned int slot;
};

/**
 * struct armv8_cpu - written only by its own CPU, with interrupts disabled
 * @slots: the mask of implemented slots; 0 without a PMUv3.
 * @wide: the slots with a 64-bit count.
 * @used: the slots that have a started counter.
 * @stale: the slots allocated since the last commit.
 * @enabled: the slots that are enabled in hardware.
 * @pmcr: the value of the control register while any slot is enabled.
 * @counters: the counter in each slot of @used.
 * @events: the supported events.
 */
struct armv8_cpu {
	u32 slots;
	u32 wide;
	u32 used;
	u32 stale;
	u32 enabled;
	u32 pmcr;
	struct armv8_counter *counters[NR_SLOTS];
	struct armv8_events events;
};

static DEFINE_PER_CPU(struct armv8_cpu, armv8_cpus);

/*
 * A register's name is encoded in the instruction, and indirect selection needs
 * a write and a barrier.  Each slot therefore has its own read function.
 */
#define READER(n)								\
	static struct pctr_raw_count read_##n(void)				\
	{									\
		return (struct pctr_raw_count){ read_sysreg(pmevcntr##n##_el0) };	\
	}

READER(0) READER(1) READER(2) READER(3) READER(4) READER(5) READER(6) READER(7)
READER(8) READER(9) READER(10) READER(11) READER(12) READER(13) READER(14) READER(15)
READER(16) READER(17) READER(18) READER(19) READER(20) READER(21) READER(22) READER(23)
READER(24) READER(25) READER(26) READER(27) READER(28) READER(29) READER(30)

static struct pctr_raw_count read_cycles(void)
{
	return (struct pctr_raw_count){ read_pmccntr() };
}

static struct pctr_raw_count (*const readers[NR_SLOTS])(void) = {
	read_0, read_1, read_2, read_3, read_4, read_5, read_6, read_7,
	read_8, read_9, read_10, read_11, read_12, read_13, read_14, read_15,
	read_16, read_17, read_18, read_19, read_20, read_21, read_22, read_23,
	read_24, read_25, read_26, read_27, read_28, read_29, read_30, read_cycles,
};

static struct armv8_counter *to_armv8(struct pctr_counter *counter)
{
	return container_of(counter, struct armv8_counter, counter);
}

static u32 get_filter_bits(u32 flags)
{
	u32 bits = flags & PERF_COUNTER_EVENT_EXCLUDE_USER ? ARMV8_PMU_EXCLUDE_EL0 : 0;

	if (flags & PERF_COUNTER_EVENT_EXCLUDE_KERNEL)
		return bits | ARMV8_PMU_EXCLUDE_EL1;
	/* With VHE, only guests run at EL1. */
	return bits | ARMV8_PMU_INCLUDE_EL2 | (is_kernel_in_hyp_mode() ? ARMV8_PMU_EXCLUDE_EL1 : 0);
}

static struct pctr_counter *armv8_create(const struct perf_counter_event *event, unsigned int nr)
{
	const struct armv8_cpu *cpu = per_cpu_ptr(&armv8_cpus, nr);
	int number = get_event_number(&cpu->events, event);
	struct armv8_counter *c;
	u32 slots = cpu->slots;

	if (number != ARMV8_PMUV3_PERFCTR_CPU_CYCLES)
		slots &= ~BIT(CYCLE_SLOT);
	if (number < 0 || !slots)
		return ERR_PTR(-ENOENT);

	c = kzalloc_node(sizeof(*c), GFP_KERNEL, cpu_to_node(nr));
	if (!c)
		return ERR_PTR(-ENOMEM);
	c->type = number | get_filter_bits(event->flags);
	c->slots = slots;
	return &c->counter;
}

static void armv8_destroy(struct pctr_counter *counter)
{
	kfree(to_armv8(counter));
}

static void assign_slot(struct armv8_cpu *cpu, struct armv8_counter *c, unsigned int slot)
{
	cpu->used |= BIT(slot);
	cpu->stale |= BIT(slot);
	cpu->counters[slot] = c;
	c->slot = slot;
	c->read = readers[slot];
}

static void armv8_stop(struct pctr_counter *counter)
{
	this_cpu_ptr(&armv8_cpus)->used &= ~BIT(to_armv8(counter)->slot);
}

/*
 * A cycles event uses a general slot if the cycle slot was busy when it
 * started.  Moves it to the cycle slot if that is now free, and returns the
 * mask of the freed slot.
 */
static u32 move_to_cycle_slot(struct armv8_cpu *cpu)
{
	if (cpu->used & BIT(CYCLE_SLOT))
		return 0;

	pctr_for_each_bit(slot, cpu->used) {
		struct armv8_counter *c = cpu->counters[slot];

		if (!(c->slots & BIT(CYCLE_SLOT)))
			continue;
		if (!(cpu->stale & BIT(slot)))
			c->count = c->read().count;
		armv8_stop(&c->counter);
		assign_slot(cpu, c, CYCLE_SLOT);
		return BIT(slot);
	}
	return 0;
}

static int armv8_start(struct pctr_counter *counter, bool force)
{
	struct armv8_cpu *cpu = this_cpu_ptr(&armv8_cpus);
	struct armv8_counter *c = to_armv8(counter);
	u32 free = c->slots & ~cpu->used ?: move_to_cycle_slot(cpu);
	unsigned int slot;

	if (!free)
		return -EBUSY;

	/* Take the highest slot, so that a cycles event gets the dedicated one. */
	slot = __fls(free);
	counter->mask = cpu->wide & BIT(slot) ? U64_MAX : U32_MAX;
	c->count = 0;
	assign_slot(cpu, c, slot);
	return 0;
}

static void enable_pmu(const struct armv8_cpu *cpu)
{
	/* The registers include other users' counts, so deny access from user space. */
	write_pmuserenr(0);
	write_pmintenclr(U32_MAX);
	write_pmcntenclr(U32_MAX);
	write_pmcr(cpu->pmcr);
}

static void disable_pmu(struct armv8_cpu *cpu)
{
	write_pmcr(0);
	cpu->enabled = 0;
}

/* A slot that is reassigned to another event stays enabled. */
static void enable_used_slots(struct armv8_cpu *cpu)
{
	if (!cpu->used) {
		disable_pmu(cpu);
		return;
	}
	if (!cpu->enabled)
		enable_pmu(cpu);
	if (cpu->enabled & ~cpu->used)
		write_pmcntenclr(cpu->enabled & ~cpu->used);
	if (cpu->used & ~cpu->enabled)
		write_pmcntenset(cpu->used & ~cpu->enabled);
	cpu->enabled = cpu->used;
}

static void armv8_commit(void)
{
	struct armv8_cpu *cpu = this_cpu_ptr(&armv8_cpus);
	u32 stale = cpu->stale & cpu->used;

	cpu->stale = 0;
	if (cpu->enabled != cpu->used)
		enable_used_slots(cpu);
	if (!stale)
		return;

	pctr_for_each_bit(slot, stale) {
		if (slot == CYCLE_SLOT)
			write_pmccfiltr(cpu->counters[slot]->type & ~ARMV8_PMU_EVTYPE_EVENT);
		else
			write_pmevtypern(slot, cpu->counters[slot]->type);
	}
	/* Until this barrier, a slot may still count its previous event. */
	isb();
	pctr_for_each_bit(slot, stale) {
		if (slot == CYCLE_SLOT)
			write_pmccntr(cpu->counters[slot]->count);
		else
			write_pmevcntrn(slot, cpu->counters[slot]->count);
	}
}

static struct pctr_raw_count armv8_read(struct pctr_counter *counter)
{
	return to_armv8(counter)->read();
}

static const struct pctr_pmu armv8_pmu = {
	.name		= "armv8",
	.create		= armv8_create,
	.destroy	= armv8_destroy,
	.start		= armv8_start,
	.stop		= armv8_stop,
	.commit		= armv8_commit,
	.read		= armv8_read,
};

/*
 * Without perf_event, KVM gives guests no PMU and leaves the host's running.
 * The filters cannot distinguish a guest's EL0 from the host's, so all counters
 * are paused.
 */
void perf_counter_switch_guest(bool entering)
{
	const struct armv8_cpu *cpu = this_cpu_ptr(&armv8_cpus);

	if (cpu->enabled)
		write_pmcr(entering ? 0 : cpu->pmcr);
}

/* A CPU that powers down, to idle or to suspend, loses its registers. */
static int armv8_cpu_pm_notify(struct notifier_block *block, unsigned long action, void *unused)
{
	struct armv8_cpu *cpu = this_cpu_ptr(&armv8_cpus);

	if (!cpu->used)
		return NOTIFY_DONE;

	switch (action) {
	case CPU_PM_ENTER:
		pctr_for_each_bit(slot, cpu->used)
			cpu->counters[slot]->count = readers[slot]().count;
		cpu->stale = cpu->used;
		disable_pmu(cpu);
		return NOTIFY_OK;
	case CPU_PM_ENTER_FAILED:
	case CPU_PM_EXIT:
		armv8_commit();
		return NOTIFY_OK;
	default:
		return NOTIFY_DONE;
	}
}

static struct notifier_block cpu_pm_notifier = {
	.notifier_call = armv8_cpu_pm_notify,
};

/* CPUs can differ, so each is probed.  The core stops all counters before a CPU goes offline. */
static int armv8_probe_cpu(unsigned int nr)
{
	struct armv8_cpu *cpu = this_cpu_ptr(&armv8_cpus);
	u32 version = read_pmuver();

	if (!pmuv3_implemented(version))
		return 0;

	cpu->slots = BIT(CYCLE_SLOT) | (BIT(FIELD_GET(ARMV8_PMU_PMCR_N, read_pmcr())) - 1);
	cpu->wide = BIT(CYCLE_SLOT);
	cpu->pmcr = ARMV8_PMU_PMCR_E | ARMV8_PMU_PMCR_LC;
	if (is_pmuv3p5(version)) {
		cpu->wide = cpu->slots;
		cpu->pmcr |= ARMV8_PMU_PMCR_LP;
	}
	probe_events(&cpu->events);
	return 0;
}

static bool __init any_cpu_has_pmu(void)
{
	unsigned int nr;

	for_each_possible_cpu(nr) {
		if (per_cpu(armv8_cpus, nr).slots)
			return true;
	}
	return false;
}

static int __init armv8_init(void)
{
	/* Reuse the hotplug state of perf_event's driver, which is never built with this one. */
	int err = cpuhp_setup_state(CPUHP_AP_PERF_ARM_STARTING, "perf_counter/armv8:starting",
				    armv8_probe_cpu, NULL);

	if (err || !any_cpu_has_pmu())
		return err;
	return cpu_pm_register_notifier(&cpu_pm_notifier) ?: pctr_pmu_register(&armv8_pmu);
}
device_initcall(armv8_init);
