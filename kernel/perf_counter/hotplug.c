// SPDX-License-Identifier: GPL-2.0
/* perf_counter: CPU hotplug and system suspend. */

#include <linux/cpuhotplug.h>
#include <linux/init.h>
#include <linux/suspend.h>

#include "event.h"
#include "sched.h"

static int pctr_online_cpu(unsigned int cpu)
{
	guard(mutex)(&pctr_mutex);

	pctr_hw_events_add_cpu(cpu);
	pctr_mark_cpu_online(true);
	return 0;
}

/* A PMU loses its state when its CPU goes offline, so the counters are destroyed. */
static int pctr_offline_cpu(unsigned int cpu)
{
	guard(mutex)(&pctr_mutex);

	pctr_mark_cpu_online(false);
	pctr_hw_events_remove_cpu(cpu);
	return 0;
}

/* During suspend the boot CPU's PMU also loses its state, without a hotplug callback. */
static int pctr_pm_notify(struct notifier_block *block, unsigned long event, void *unused)
{
	guard(pctr_global)();

	pctr_mark_suspended(event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			   event == PM_RESTORE_PREPARE);
	return NOTIFY_OK;
}

static struct notifier_block pm_notifier = { .notifier_call = pctr_pm_notify };

static int __init pctr_hotplug_init(void)
{
	int err;

	err = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf_counter:online", pctr_online_cpu,
				pctr_offline_cpu);
	if (err < 0)
		return err;
	register_pm_notifier(&pm_notifier);
	return 0;
}
late_initcall(pctr_hotplug_init);
