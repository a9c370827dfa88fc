/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * perf_counter: the user-space ABI.
 *
 * Every structure has one layout for 32-bit and 64-bit callers.  Reserved
 * fields and unknown bits must be zero.  A member of a set is a task that the
 * set counts.
 */
#ifndef _UAPI_LINUX_PERF_COUNTER_H
#define _UAPI_LINUX_PERF_COUNTER_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The most events that one descriptor counts. */
#define PERF_COUNTER_MAX_EVENTS		64

/**
 * enum perf_counter_type - the type of an event
 * @PERF_COUNTER_TYPE_HARDWARE: config is a &enum perf_counter_hardware.
 * @PERF_COUNTER_TYPE_SOFTWARE: config is a &enum perf_counter_software.
 * @PERF_COUNTER_TYPE_CACHE: config is ``cache | op << 8 | result << 16``, where
 *	cache is 0 to 6 (L1 data, L1 instruction, last level, data TLB,
 *	instruction TLB, branch predictor, node), op is 0 to 2 (load, store,
 *	prefetch) and result is 0 (access) or 1 (miss).
 * @PERF_COUNTER_TYPE_RAW: the config words are in the PMU's raw encoding.
 * @PERF_COUNTER_TYPE_SNAPSHOT: config is a &enum perf_counter_snapshot.
 *
 * Types and events that perf_event_open(2) also has use the same numbers.
 */
enum perf_counter_type {
	PERF_COUNTER_TYPE_HARDWARE	= 0,
	PERF_COUNTER_TYPE_SOFTWARE	= 1,
	PERF_COUNTER_TYPE_CACHE		= 3,
	PERF_COUNTER_TYPE_RAW		= 4,
	PERF_COUNTER_TYPE_SNAPSHOT	= 256,
};

/**
 * enum perf_counter_hardware - generic events, which each PMU maps to a raw one
 * @PERF_COUNTER_HW_CYCLES: core clock cycles.
 * @PERF_COUNTER_HW_INSTRUCTIONS: instructions retired.
 * @PERF_COUNTER_HW_CACHE_REFERENCES: accesses to a cache of the PMU's choice.
 * @PERF_COUNTER_HW_CACHE_MISSES: misses in that cache.
 * @PERF_COUNTER_HW_BRANCHES: branches retired.
 * @PERF_COUNTER_HW_BRANCH_MISSES: branches mispredicted.
 * @PERF_COUNTER_HW_BUS_CYCLES: bus clock cycles.
 * @PERF_COUNTER_HW_STALLED_FRONTEND: cycles with nothing to issue.
 * @PERF_COUNTER_HW_STALLED_BACKEND: cycles in which nothing could be issued.
 * @PERF_COUNTER_HW_REF_CYCLES: cycles at a fixed frequency.
 */
enum perf_counter_hardware {
	PERF_COUNTER_HW_CYCLES			= 0,
	PERF_COUNTER_HW_INSTRUCTIONS		= 1,
	PERF_COUNTER_HW_CACHE_REFERENCES	= 2,
	PERF_COUNTER_HW_CACHE_MISSES		= 3,
	PERF_COUNTER_HW_BRANCHES		= 4,
	PERF_COUNTER_HW_BRANCH_MISSES		= 5,
	PERF_COUNTER_HW_BUS_CYCLES		= 6,
	PERF_COUNTER_HW_STALLED_FRONTEND	= 7,
	PERF_COUNTER_HW_STALLED_BACKEND		= 8,
	PERF_COUNTER_HW_REF_CYCLES		= 9,
};

/**
 * enum perf_counter_software - events that the kernel counts itself
 * @PERF_COUNTER_SW_CPU_CLOCK: nanoseconds for which the target was on a CPU.
 * @PERF_COUNTER_SW_TASK_CLOCK: the same, under the name used for tasks.
 * @PERF_COUNTER_SW_PAGE_FAULTS: faults taken, those on bad addresses too.
 * @PERF_COUNTER_SW_CONTEXT_SWITCHES: switches away from the target.
 * @PERF_COUNTER_SW_CPU_MIGRATIONS: arrivals of a task from another CPU.
 * @PERF_COUNTER_SW_MINOR_FAULTS: faults resolved without waiting for I/O.
 * @PERF_COUNTER_SW_MAJOR_FAULTS: faults resolved after waiting for I/O.
 *
 * The user and kernel filters apply to the three kinds of fault.  The other
 * events ignore them.
 */
enum perf_counter_software {
	PERF_COUNTER_SW_CPU_CLOCK		= 0,
	PERF_COUNTER_SW_TASK_CLOCK		= 1,
	PERF_COUNTER_SW_PAGE_FAULTS		= 2,
	PERF_COUNTER_SW_CONTEXT_SWITCHES	= 3,
	PERF_COUNTER_SW_CPU_MIGRATIONS		= 4,
	PERF_COUNTER_SW_MINOR_FAULTS		= 5,
	PERF_COUNTER_SW_MAJOR_FAULTS		= 6,
};

/**
 * enum perf_counter_snapshot - values at the time of the read, not totals
 * @PERF_COUNTER_SNAPSHOT_LIVE_TASKS: threads of the target that have not exited.
 * @PERF_COUNTER_SNAPSHOT_RSS: their resident bytes, each address space once.
 *
 * A snapshot is valid regardless of its times, and even while the set is
 * disabled.  It describes the whole target, so it is 0 in per-CPU and per-task
 * values.  A CPU target has no snapshot events.
 */
enum perf_counter_snapshot {
	PERF_COUNTER_SNAPSHOT_LIVE_TASKS	= 0,
	PERF_COUNTER_SNAPSHOT_RSS		= 1,
};

/**
 * DOC: event flags
 *
 * - %PERF_COUNTER_EVENT_EXCLUDE_USER: do not count in user mode.
 * - %PERF_COUNTER_EVENT_EXCLUDE_KERNEL: do not count in the kernel or the
 *   hypervisor.
 * - %PERF_COUNTER_EVENT_GROUPED: join the group of the previous event.  A group
 *   counts only during the time in which all its events run.
 */
#define PERF_COUNTER_EVENT_EXCLUDE_USER		(1U << 0)
#define PERF_COUNTER_EVENT_EXCLUDE_KERNEL	(1U << 1)
#define PERF_COUNTER_EVENT_GROUPED		(1U << 2)

/**
 * struct perf_counter_event - the configuration of one event
 * @type: a &enum perf_counter_type.
 * @flags: ``PERF_COUNTER_EVENT_*``.
 * @config: which event of that type.
 * @config1: second word of a raw event, else 0.
 * @config2: third word of a raw event, else 0.
 * @pmu: 0 for the PMU of each CPU, or the number in
 *	/sys/bus/event_source/devices/NAME/type of one core PMU.
 * @error: ignored on entry.  When the call fails because of its events, each
 *	event that caused the failure gets its positive errno here, and the
 *	others get 0.
 */
struct perf_counter_event {
	__u32 type;
	__u32 flags;
	__aligned_u64 config;
	__aligned_u64 config1;
	__aligned_u64 config2;
	__u32 pmu;
	__u32 error;
};

/**
 * enum perf_counter_target - the kind of target that a set counts
 * @PERF_COUNTER_TARGET_THREAD: the thread whose id is given; 0 is the caller.
 * @PERF_COUNTER_TARGET_PROCESS: every thread, present or future, of the process
 *	whose id is given; 0 is the caller's.
 * @PERF_COUNTER_TARGET_CGROUP: the tasks in and below the version 2 cgroup
 *	whose directory is open as the descriptor given.
 * @PERF_COUNTER_TARGET_CPUS: everything that runs on the given CPUs; the id is 0.
 */
enum perf_counter_target {
	PERF_COUNTER_TARGET_THREAD	= 0,
	PERF_COUNTER_TARGET_PROCESS	= 1,
	PERF_COUNTER_TARGET_CGROUP	= 2,
	PERF_COUNTER_TARGET_CPUS	= 3,
};

/**
 * DOC: set flags
 *
 * - %PERF_COUNTER_DISABLED: start disabled.
 * - %PERF_COUNTER_INHERIT: count the threads and processes that members create
 *   from now on, and their descendants.
 * - %PERF_COUNTER_ENABLE_ON_EXEC: count each member from its next exec, and
 *   whatever it creates after that.  %PERF_COUNTER_DISABLED is implied.  The
 *   first enable or disable ioctl overrides this for all members.
 * - %PERF_COUNTER_PER_TASK: keep each member's own counts as well.
 * - %PERF_COUNTER_TASK_USAGE: give exec records @values too, and follow the
 *   values of every record and row with a &struct perf_counter_usage.  It needs
 *   %PERF_COUNTER_PER_TASK.
 * - %PERF_COUNTER_COMMAND_LINE: end each exec record with a
 *   &struct perf_counter_command_line.  It needs a ring.
 *
 * All but the first need a thread or a process as the target.
 */
#define PERF_COUNTER_DISABLED		(1U << 0)
#define PERF_COUNTER_INHERIT		(1U << 1)
#define PERF_COUNTER_ENABLE_ON_EXEC	(1U << 2)
#define PERF_COUNTER_PER_TASK		(1U << 3)
#define PERF_COUNTER_TASK_USAGE		(1U << 4)
#define PERF_COUNTER_COMMAND_LINE	(1U << 5)

/**
 * struct perf_counter_attr - the argument of perf_counter_open()
 * @target: a &enum perf_counter_target.
 * @id: the thread id, process id or cgroup descriptor.
 * @flags: the set flags.
 * @nr_events: 1 to %PERF_COUNTER_MAX_EVENTS.
 * @events: address of an array of &struct perf_counter_event.
 * @event_size: the size of one element of that array.
 * @cpus_size: the size of @cpus in bytes.
 * @cpus: address of a bitmap in which CPU n is bit ``n % 8`` of byte ``n / 8``,
 *	or 0 for all CPUs.  Only for CPU and cgroup targets.  A CPU that is
 *	offline counts from when it comes online.
 * @ring_size: bytes of records that the ring holds: a power of two from one
 *	page to 1 GiB, or 0 for no ring.  Only for thread and process targets.
 * @ring_wakeup: poll() reports data once this many bytes are unread, or any
 *	are and the last member has exited.  At most half of @ring_size.
 */
struct perf_counter_attr {
	__u32 target;
	__s32 id;
	__u32 flags;
	__u32 nr_events;
	__aligned_u64 events;
	__u32 event_size;
	__u32 cpus_size;
	__aligned_u64 cpus;
	__u32 ring_size;
	__u32 ring_wakeup;
};

/**
 * struct perf_counter_value - the count of one event
 * @value: the count, not scaled.
 * @time_enabled: nanoseconds for which the target was on a CPU with the set
 *	enabled, summed over CPUs.
 * @time_running: the part of @time_enabled in which this event was counted.
 *
 * read() returns one for each event, in the order in which they were given.
 */
struct perf_counter_value {
	__aligned_u64 value;
	__aligned_u64 time_enabled;
	__aligned_u64 time_running;
};

/**
 * struct perf_counter_cpu - a row of %PERF_COUNTER_IOC_READ_CPUS
 * @cpu: the CPU's number.
 * @online: 1 if it is online, else 0.
 * @values: what each event counted on it.
 */
struct perf_counter_cpu {
	__u32 cpu;
	__u32 online;
	struct perf_counter_value values[];
};

/**
 * enum perf_counter_record_type - the type of a record
 * @PERF_COUNTER_RECORD_PAD: padding at the end of the ring, so that no record
 *	wraps.  It may consist of only a header.
 * @PERF_COUNTER_RECORD_LOST: a &struct perf_counter_lost.
 * @PERF_COUNTER_RECORD_FORK: a member was created.
 * @PERF_COUNTER_RECORD_EXEC: a member began to run another program.
 * @PERF_COUNTER_RECORD_EXIT: a member exited.
 * @PERF_COUNTER_RECORD_DETACH: a member left the set, by running a set-id or
 *	unreadable program that the opener may not count.  It replaces the exit
 *	record, and its comm is empty.
 * @PERF_COUNTER_RECORD_LEADER: a thread that is calling exec took over the id
 *	of its process's first thread, whose exit record came before.
 * @PERF_COUNTER_RECORD_LIVE: a row of %PERF_COUNTER_IOC_READ_TASKS; never in the
 *	ring.
 *
 * Those from %PERF_COUNTER_RECORD_FORK on are a &struct perf_counter_task.  Skip
 * a type that you do not know.  Records are written whether or not the set is
 * enabled.
 */
enum perf_counter_record_type {
	PERF_COUNTER_RECORD_PAD		= 0,
	PERF_COUNTER_RECORD_LOST	= 1,
	PERF_COUNTER_RECORD_FORK	= 2,
	PERF_COUNTER_RECORD_EXEC	= 3,
	PERF_COUNTER_RECORD_EXIT	= 4,
	PERF_COUNTER_RECORD_DETACH	= 5,
	PERF_COUNTER_RECORD_LEADER	= 6,
	PERF_COUNTER_RECORD_LIVE	= 7,
};

/**
 * struct perf_counter_header - the start of every record
 * @type: a &enum perf_counter_record_type.
 * @size: bytes to the next record, a multiple of 8.
 */
struct perf_counter_header {
	__u32 type;
	__u32 size;
};

/**
 * struct perf_counter_lost - records that a full ring dropped
 * @header: type and size.
 * @time: ``CLOCK_MONOTONIC`` nanoseconds when this record was written.
 * @count: how many were dropped since the last record of this type.
 *
 * It is written once space is available: before the next record, or by poll().
 */
struct perf_counter_lost {
	struct perf_counter_header header;
	__aligned_u64 time;
	__aligned_u64 count;
};

/**
 * struct perf_counter_task - a record that describes a member
 * @header: type and size.
 * @time: ``CLOCK_MONOTONIC`` nanoseconds; it never decreases from one record to the
 *	next.  In a live row, when the task was created.
 * @pid: the task's process.
 * @tid: the task.
 * @parent_pid: in a fork record the creator's process, else the parent process.
 * @parent_tid: in a fork record the creator, else the parent thread.
 * @old_tid: in a leader record the id that the task had before, else 0.
 * @status: in an exit record the status as wait(2) encodes it, else 0.
 * @comm: the task's name, padded with zeros.
 * @values: with %PERF_COUNTER_PER_TASK, in exit, detach and live records, what
 *	each event counted for this task alone.
 *
 * Ids and times are those of the opener's pid and time namespaces.  A task that
 * the opener cannot see has id 0.
 */
struct perf_counter_task {
	struct perf_counter_header header;
	__aligned_u64 time;
	__u32 pid;
	__u32 tid;
	__u32 parent_pid;
	__u32 parent_tid;
	__u32 old_tid;
	__u32 status;
	char comm[16];
	struct perf_counter_value values[];
};

/*
 * In &perf_counter_usage: the kernel's configuration does not account for this,
 * or the opener may not read it.
 */
#define PERF_COUNTER_USAGE_UNKNOWN	(~0ULL)

/**
 * struct perf_counter_usage - what the kernel has accounted to a task since its creation
 * @user_time: nanoseconds in user mode, as getrusage(2) reports for the thread.
 * @system_time: nanoseconds in kernel mode, likewise.
 * @runqueue_time: nanoseconds for which it was runnable and waiting for a CPU.
 * @read_bytes: bytes that read(2) and similar calls have returned to it.
 * @write_bytes: bytes that it has passed to write(2) and similar calls.
 * @peak_rss: the high-water mark of its address space, in bytes.  In an exec
 *	record, that of the old address space.  It is 0 for the address space that
 *	a vfork child shares with its parent.
 */
struct perf_counter_usage {
	__aligned_u64 user_time;
	__aligned_u64 system_time;
	__aligned_u64 runqueue_time;
	__aligned_u64 read_bytes;
	__aligned_u64 write_bytes;
	__aligned_u64 peak_rss;
};

/* The most bytes of arguments in a record.  A quarter of the ring is a limit too. */
#define PERF_COUNTER_MAX_ARGUMENTS_SIZE		32768

/* In &perf_counter_command_line.flags: the arguments were longer than the limit. */
#define PERF_COUNTER_ARGUMENTS_TRUNCATED	(1U << 0)

/**
 * struct perf_counter_command_line - the arguments and working directory at an exec
 * @arguments_size: bytes of arguments at the start of @data, each ended by a NUL.
 *	0 if they could not be read, or if the opener may not read them.  The
 *	environment is never included.
 * @cwd_size: bytes of the path that follows them, with its NUL; or 0 if it is unknown.
 * @flags: %PERF_COUNTER_ARGUMENTS_TRUNCATED.
 * @reserved: 0.
 * @data: the strings, padded with zeros to the end of the record.
 */
struct perf_counter_command_line {
	__u32 arguments_size;
	__u32 cwd_size;
	__u32 flags;
	__u32 reserved;
	char data[];
};

/**
 * struct perf_counter_ring - the first page of the mapping
 * @head: total bytes written.  Load it with acquire semantics.
 * @lost: total records dropped, including those not yet in a lost record.
 * @data_offset: where the records start in the mapping.
 * @data_size: &perf_counter_attr.ring_size.
 * @reserved: keeps the reader's field on a cache line of its own.
 * @tail: total bytes consumed.  The reader stores it, with release semantics.
 *
 * Map one page plus the ring's size, shared and writable, at offset 0.  The next
 * record is at ``data_offset + tail % data_size``.
 */
struct perf_counter_ring {
	__aligned_u64 head;
	__aligned_u64 lost;
	__u32 data_offset;
	__u32 data_size;
	__aligned_u64 reserved[13];
	__aligned_u64 tail;
};

/**
 * struct perf_counter_rows - the argument of the ioctls that read a table
 * @rows: address of the buffer.
 * @nr_rows: on entry, the capacity of the buffer in rows; on return, the number
 *	of rows.  If that exceeds the capacity, the call fails with ``ENOSPC``.
 * @reserved: 0.
 */
struct perf_counter_rows {
	__aligned_u64 rows;
	__u32 nr_rows;
	__u32 reserved;
};

/* In &perf_counter_status.flags: the target given to perf_counter_open() was detached. */
#define PERF_COUNTER_STATUS_TARGET_DETACHED	(1U << 0)

/**
 * struct perf_counter_status - the result of %PERF_COUNTER_IOC_READ_STATUS
 * @flags: ``PERF_COUNTER_STATUS_*``.
 * @nr_detached: tasks that left the set by running a set-id or unreadable
 *	program.  Unless this is 0, the counts lack their later work.
 * @peak_live_tasks: the highest value of %PERF_COUNTER_SNAPSHOT_LIVE_TASKS, or 0
 *	if the set does not have that event.
 * @peak_rss: the highest value seen of %PERF_COUNTER_SNAPSHOT_RSS, or 0 if the set
 *	does not have that event.  It is at least every value that read() has
 *	returned, and the high-water mark that any process reached in the set.
 * @reserved: 0.
 */
struct perf_counter_status {
	__u32 flags;
	__u32 nr_detached;
	__aligned_u64 peak_live_tasks;
	__aligned_u64 peak_rss;
	__aligned_u64 reserved[5];
};

/**
 * DOC: ioctls
 *
 * - %PERF_COUNTER_IOC_ENABLE, %PERF_COUNTER_IOC_DISABLE: start and stop counting,
 *   for all members.
 * - %PERF_COUNTER_IOC_RESET: zero all values and times, those of exited members
 *   and per-task values too, and the peaks.
 * - %PERF_COUNTER_IOC_READ_CPUS: a &struct perf_counter_cpu for each CPU of the
 *   set, in ascending order.  Unless the set names its CPUs, those are all that
 *   can ever be online.
 * - %PERF_COUNTER_IOC_READ_TASKS: a &struct perf_counter_task, with values, for
 *   each member that is alive.  It needs %PERF_COUNTER_PER_TASK.  While the set
 *   is disabled or no member runs, these rows and the exit and detach records
 *   since the last reset add up to what read() returns.  A task that is just
 *   exiting may be in both, with the same values.
 * - %PERF_COUNTER_IOC_READ_STATUS: fill in a &struct perf_counter_status.
 * - %PERF_COUNTER_IOC_ATTACH: add a target to a set of threads or processes.  The
 *   argument is an id, as in &perf_counter_attr.id.  A task that is already in
 *   the set stays in it once.  The caller must have the opener's credentials.
 *
 * The first three take 0 as their argument.
 */
#define PERF_COUNTER_IOC_ENABLE		_IO('$', 0x80)
#define PERF_COUNTER_IOC_DISABLE	_IO('$', 0x81)
#define PERF_COUNTER_IOC_RESET		_IO('$', 0x82)
#define PERF_COUNTER_IOC_READ_CPUS	_IOWR('$', 0x83, struct perf_counter_rows)
#define PERF_COUNTER_IOC_READ_TASKS	_IOWR('$', 0x84, struct perf_counter_rows)
#define PERF_COUNTER_IOC_READ_STATUS	_IOR('$', 0x85, struct perf_counter_status)
#define PERF_COUNTER_IOC_ATTACH		_IO('$', 0x86)

#endif /* _UAPI_LINUX_PERF_COUNTER_H */
