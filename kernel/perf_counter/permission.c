// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: permission checks.
 *
 * Each open is checked against the opener's credentials, even if another user
 * has already created the same hardware event.
 */

#include <linux/capability.h>
#include <linux/ptrace.h>
#include <linux/sched/coredump.h>
#include <linux/security.h>
#include <linux/sysctl.h>

#include "event.h"

static int paranoid __read_mostly = 2;

int pctr_check_permission(enum pctr_permission permission)
{
	const struct pctr_pmu *pmu = READ_ONCE(pctr_pmu);

	if (READ_ONCE(paranoid) > pctr_get_paranoid_limit(permission) && !perfmon_capable())
		return -EACCES;
	return pmu && pmu->check_permission ? pmu->check_permission(permission) : 0;
}

/* Only hardware events are checked: software events reveal no more than /proc does. */
int pctr_check_event_permission(const struct perf_counter_event *event)
{
	const struct pctr_pmu *pmu = READ_ONCE(pctr_pmu);
	int err = 0, permission = PCTR_PERM_OPEN;

	if (pmu && pmu->get_required_permission)
		permission = pmu->get_required_permission(event);
	if (permission < 0)
		return permission;
	if (permission != PCTR_PERM_OPEN)
		err = pctr_check_permission(permission);
	if (!err && !(event->flags & PERF_COUNTER_EVENT_EXCLUDE_KERNEL))
		err = pctr_check_permission(PCTR_PERM_KERNEL);
	return err;
}

/* The result is valid while the caller holds the task's exec_update_lock. */
int pctr_check_task_permission(struct task_struct *task)
{
	/* The children of a kernel thread include usermode helpers, which run as root. */
	if (task->flags & PF_KTHREAD)
		return -EPERM;
	if (perfmon_capable() || ptrace_may_access(task, PTRACE_MODE_READ_REALCREDS))
		return 0;
	return -EACCES;
}

/*
 * Whether the caller could attach to a set-id program just after its exec, in
 * which case detaching it at the exec would hide nothing.
 */
bool pctr_may_count_any_task(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/*
 * A less privileged caller must not use the opener's permissions, and a more
 * privileged one must not give the opener a task that it may not count.
 */
int pctr_check_opener_cred(const struct cred *opener)
{
	const struct cred *caller = current_cred();
	u32 opener_secid, caller_secid;

	if (caller == opener)
		return 0;
	security_cred_getsecid(opener, &opener_secid);
	security_cred_getsecid(caller, &caller_secid);
	if (caller->user_ns == opener->user_ns && caller_secid == opener_secid &&
	    uid_eq(caller->uid, opener->uid) && uid_eq(caller->euid, opener->euid) &&
	    gid_eq(caller->gid, opener->gid) && gid_eq(caller->egid, opener->egid) &&
	    cap_isidentical(caller->cap_effective, opener->cap_effective))
		return 0;
	return -EACCES;
}

static bool has_ptrace_capability(const struct cred *cred, struct user_namespace *ns)
{
	return !security_capable(cred, ns, CAP_SYS_PTRACE, CAP_OPT_NOAUDIT);
}

static bool owns_all_ids(const struct cred *opener, const struct cred *target)
{
	kuid_t uid = opener->fsuid;
	kgid_t gid = opener->fsgid;

	return uid_eq(target->uid, uid) && uid_eq(target->euid, uid) && uid_eq(target->suid, uid) &&
	       gid_eq(target->gid, gid) && gid_eq(target->egid, gid) && gid_eq(target->sgid, gid);
}

/**
 * pctr_may_inspect_task() - apply the rule of /proc/PID/cwd and /proc/PID/io
 * @opener: the credentials to check.
 * @task: has an address space, and is the caller or is locked with task_lock().
 *
 * Permission to count a task does not imply this one, because CAP_PERFMON grants
 * only the former, and a member can change its credentials.  ptrace_may_access()
 * cannot be used, since it always succeeds if @task is the caller.
 *
 * Return: whether @opener has ptrace read access to @task.
 */
bool pctr_may_inspect_task(const struct cred *opener, struct task_struct *task)
{
	const struct cred *target, *saved;
	int err;

	guard(rcu)();
	target = __task_cred(task);
	if (!owns_all_ids(opener, target) && !has_ptrace_capability(opener, target->user_ns))
		return false;
	/* Pairs with commit_creds(), which clears dumpability before it changes the ids. */
	smp_rmb();
	if (get_dumpable(task->mm) != SUID_DUMP_USER &&
	    !has_ptrace_capability(opener, task->mm->user_ns))
		return false;

	saved = override_creds(opener);
	err = security_ptrace_access_check(task, PTRACE_MODE_READ_FSCREDS | PTRACE_MODE_NOAUDIT);
	revert_creds(saved);
	return !err;
}

#ifdef CONFIG_SYSCTL
static struct ctl_table pctr_sysctls[] = {
	{
		.procname	= "perf_counter_paranoid",
		.data		= &paranoid,
		.maxlen		= sizeof(paranoid),
		.mode		= 0644,
		.proc_handler	= proc_dointvec,
	},
};

static int __init pctr_sysctl_init(void)
{
	register_sysctl_init("kernel", pctr_sysctls);
	return 0;
}
late_initcall(pctr_sysctl_init);
#endif
