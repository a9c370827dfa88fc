// SPDX-License-Identifier: GPL-2.0
/* perf_counter: a mock PMU driver, which also checks how the core calls it. */

#include <linux/slab.h>
#include <linux/smp.h>

#include "../state.h"
#include "mock.h"

/**
 * struct mock_counter - one event on one CPU
 * @counter: the part that the core uses.
 * @event: the raw event number.
 * @cpu: the CPU on which it counts.
 * @node: in that CPU's list while it is started.
 * @raw: the 64-bit count since it was started.
 * @time: when @raw was last updated.
 * @pending_inactive_ns: nanoseconds for which it is still to be displaced.
 */
struct mock_counter {
	struct pctr_counter counter;
	unsigned int event;
	unsigned int cpu;
	struct hlist_node node;
	struct pctr_raw_count raw;
	u64 time;
	u64 pending_inactive_ns;
};

/* Written only by its own CPU, with interrupts disabled. */
struct mock_cpu {
	struct hlist_head started;
	bool uncommitted;
};

static DEFINE_PER_CPU(struct mock_cpu, mock_cpus);

struct mock pctr_mock;

static void check_rule(bool rule)
{
	if (!rule)
		atomic_inc(&pctr_mock.violations);
}

/* Checks that the call is on the counter's CPU, and that its state matches @started. */
static struct mock_counter *check_local_counter(struct pctr_counter *counter, bool started)
{
	struct mock_counter *c = container_of(counter, struct mock_counter, counter);

	check_rule(irqs_disabled() && c->cpu == raw_smp_processor_id());
	check_rule(hlist_unhashed(&c->node) != started);
	return c;
}

/* The core's own time, so that counts and times agree to the nanosecond. */
static u64 get_time(void)
{
	return pctr_get_time(this_cpu_ptr(&pctr_cpus));
}

static struct pctr_counter *mock_create(const struct perf_counter_event *event, unsigned int cpu)
{
	unsigned int kind = cpu == mock_get_big_cpu() ? MOCK_BIG : MOCK_LITTLE;
	struct mock_counter *c;

	check_rule(cpu_online(cpu) && !(event->flags & PERF_COUNTER_EVENT_GROUPED));
	if (event->type != PERF_COUNTER_TYPE_RAW || event->config >= MOCK_NR_EVENTS ||
	    (event->pmu && event->pmu != kind))
		return ERR_PTR(-ENOENT);
	if (kind == MOCK_LITTLE && event->config == MOCK_BIG_ONLY)
		return ERR_PTR(-ENOENT);
	if (kind == MOCK_LITTLE && pctr_mock.create_errors[event->config])
		return ERR_PTR(pctr_mock.create_errors[event->config]);

	c = kzalloc(sizeof(*c), GFP_KERNEL);
	if (!c)
		return ERR_PTR(-ENOMEM);
	c->counter.mask = pctr_mock.mask;
	c->event = event->config;
	c->cpu = cpu;
	atomic_inc(&pctr_mock.nr_counters);
	return &c->counter;
}

static void mock_destroy(struct pctr_counter *counter)
{
	struct mock_counter *c = container_of(counter, struct mock_counter, counter);

	check_rule(hlist_unhashed(&c->node));
	atomic_dec(&pctr_mock.nr_counters);
	kfree(c);
}

static int mock_start(struct pctr_counter *counter, bool force)
{
	struct mock_cpu *cpu = this_cpu_ptr(&mock_cpus);
	struct mock_counter *c = check_local_counter(counter, false);
	int err = READ_ONCE(pctr_mock.start_errors[c->event]);

	if (err)
		return err;
	if (hlist_count_nodes(&cpu->started) == pctr_mock.capacity ||
	    (READ_ONCE(pctr_mock.occupied) && !force))
		return -EBUSY;

	c->raw = (struct pctr_raw_count){};
	c->time = get_time();
	hlist_add_head(&c->node, &cpu->started);
	cpu->uncommitted = true;
	atomic_inc(&pctr_mock.nr_started);
	atomic_inc(&pctr_mock.starts[c->event]);
	return 0;
}

static void mock_stop(struct pctr_counter *counter)
{
	hlist_del_init(&check_local_counter(counter, true)->node);
	__this_cpu_write(mock_cpus.uncommitted, true);
	atomic_dec(&pctr_mock.nr_started);
}

static void mock_commit(void)
{
	__this_cpu_write(mock_cpus.uncommitted, false);
	atomic_inc(&pctr_mock.commits);
}

static struct pctr_raw_count mock_read(struct pctr_counter *counter)
{
	struct mock_counter *c = check_local_counter(counter, true);
	u64 elapsed = get_time() - c->time, inactive = min(elapsed, c->pending_inactive_ns);

	check_rule(!__this_cpu_read(mock_cpus.uncommitted));
	c->time = get_time();
	c->pending_inactive_ns -= inactive;
	c->raw.time_inactive += inactive;
	if (pctr_mock.count_time)
		c->raw.count += (elapsed - inactive) * c->event;
	atomic_inc(&pctr_mock.reads);
	return (struct pctr_raw_count){ c->raw.count & counter->mask, c->raw.time_inactive };
}

static bool mock_task_is_starved(void)
{
	return READ_ONCE(pctr_mock.starved);
}

const struct pctr_pmu pctr_mock_pmu = {
	.name		= "mock",
	.create		= mock_create,
	.destroy	= mock_destroy,
	.start		= mock_start,
	.stop		= mock_stop,
	.commit		= mock_commit,
	.read		= mock_read,
	.task_is_starved	= mock_task_is_starved,
};

struct work {
	u64 units;
	unsigned int displaced_event;
	u64 pending_inactive_ns;
};

static void add_local_work(void *data)
{
	const struct work *work = data;
	struct mock_counter *c;

	hlist_for_each_entry(c, &this_cpu_ptr(&mock_cpus)->started, node) {
		c->raw.count += work->units * c->event;
		if (c->event == work->displaced_event)
			c->pending_inactive_ns += work->pending_inactive_ns;
	}
}

/* Adds @units of work and, in the same accounting interval, displaces @event for @ns. */
void pctr_mock_add_work_and_displace(unsigned int cpu, u64 units, unsigned int event, u64 ns)
{
	smp_call_function_single(cpu, add_local_work, &(struct work){ units, event, ns }, true);
}

void pctr_mock_add_work(unsigned int cpu, u64 units)
{
	pctr_mock_add_work_and_displace(cpu, units, 0, 0);
}
