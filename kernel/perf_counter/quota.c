// SPDX-License-Identifier: GPL-2.0
/* perf_counter: per-user accounting of sets, hardware events and ring pages. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "state.h"

/* Exists while any resource is charged to @uid. */
struct pctr_quota {
	struct hlist_node node;
	kuid_t uid;
	unsigned long usage[PCTR_NR_RESOURCES];
};

static DEFINE_HASHTABLE(quotas, 6);

static int check_limit(enum pctr_resource resource, unsigned long total)
{
	unsigned long limit;

	if (resource == PCTR_RING_PAGES) {
		limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
		return total <= limit || capable(CAP_IPC_LOCK) ? 0 : -EAGAIN;
	}
	limit = resource == PCTR_SETS ? PCTR_MAX_USER_SETS : PCTR_MAX_USER_HW_EVENTS;
	return total <= limit || perfmon_capable() ? 0 : -EDQUOT;
}

static struct pctr_quota *find_quota(kuid_t uid)
{
	struct pctr_quota *quota;

	hash_for_each_possible(quotas, quota, node, __kuid_val(uid)) {
		if (uid_eq(quota->uid, uid))
			return quota;
	}
	return NULL;
}

/* Charges the caller's real user.  Returns the quota to uncharge, or an error pointer. */
struct pctr_quota *pctr_quota_charge(enum pctr_resource resource, unsigned long amount)
{
	struct pctr_quota *quota = find_quota(current_uid());
	int err;

	lockdep_assert_held(&pctr_mutex);

	err = check_limit(resource, amount + (quota ? quota->usage[resource] : 0));
	if (err)
		return ERR_PTR(err);

	if (!quota) {
		quota = kzalloc(sizeof(*quota), GFP_KERNEL);
		if (!quota)
			return ERR_PTR(-ENOMEM);
		quota->uid = current_uid();
		hash_add(quotas, &quota->node, __kuid_val(quota->uid));
	}
	quota->usage[resource] += amount;
	return quota;
}

void pctr_quota_uncharge(struct pctr_quota *quota, enum pctr_resource resource,
			 unsigned long amount)
{
	lockdep_assert_held(&pctr_mutex);

	quota->usage[resource] -= amount;
	if (memchr_inv(quota->usage, 0, sizeof(quota->usage)))
		return;
	hash_del(&quota->node);
	kfree(quota);
}
