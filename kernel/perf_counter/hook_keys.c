// SPDX-License-Identifier: GPL-2.0
/* perf_counter: reference counts for the static keys that enable the hooks. */

#include <linux/perf_counter.h>

#include "sched.h"
#include "set.h"

static unsigned int key_users[PERF_COUNTER_NR_KEYS];

void pctr_hook_keys_get(unsigned long keys)
{
	bool was_off = !static_key_enabled(&perf_counter_keys[PERF_COUNTER_KEY_SWITCH]);
	unsigned int key;

	lockdep_assert_held(&pctr_mutex);

	for_each_set_bit(key, &keys, PERF_COUNTER_NR_KEYS) {
		if (!key_users[key]++)
			static_branch_enable_cpuslocked(&perf_counter_keys[key]);
	}

	/* Each CPU still caches the context that it had when the hook was disabled. */
	if (was_off)
		pctr_reschedule_cpus(cpu_online_mask);
}

/* Returns whether any key became unused. */
bool pctr_hook_keys_put(unsigned long keys)
{
	bool any_unused = false;
	unsigned int key;

	lockdep_assert_held(&pctr_mutex);

	for_each_set_bit(key, &keys, PERF_COUNTER_NR_KEYS)
		any_unused |= !--key_users[key];
	return any_unused;
}

void pctr_hook_keys_disable_unused(void)
{
	lockdep_assert_held(&pctr_mutex);

	for (int key = 0; key < PERF_COUNTER_NR_KEYS; key++) {
		if (!key_users[key])
			static_branch_disable_cpuslocked(&perf_counter_keys[key]);
	}
}
