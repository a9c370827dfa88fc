// SPDX-License-Identifier: GPL-2.0
/* perf_counter: driver registration, and the drivers' notifications to the core. */

#include <linux/cache.h>
#include <linux/errno.h>
#include <linux/init.h>

#include "pmu.h"

const struct pctr_pmu *pctr_pmu __read_mostly;

/* Set before any counter can be started, and so before the first notification. */
static const struct pctr_pmu_callbacks *core_callbacks __ro_after_init;

int __init pctr_pmu_register(const struct pctr_pmu *pmu)
{
	if (pctr_pmu)
		return -EBUSY;
	WRITE_ONCE(pctr_pmu, pmu);
	return 0;
}

void __init pctr_pmu_set_callbacks(const struct pctr_pmu_callbacks *callbacks)
{
	core_callbacks = callbacks;
}

void pctr_pmu_notify_contention(void)
{
	core_callbacks->notify_contention();
}

void pctr_pmu_update_counts(void)
{
	core_callbacks->update_counts();
}
