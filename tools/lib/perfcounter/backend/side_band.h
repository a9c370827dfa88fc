/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf_event's records of forks, execs and exits, merged from many rings in order
 * of time. An inherited event can have a ring only if it is bound to a CPU, so
 * each monitored thread needs a dummy event on each CPU.
 */
#ifndef PERFCOUNTER_SIDE_BAND_H
#define PERFCOUNTER_SIDE_BAND_H

#include "backend/backend.h"

struct record_ring {
	int fd;
	struct perf_event_mmap_page *page;	/* or nullptr */
	size_t size;
	void *owner;		/* copied into each of its records */
	size_t member;		/* likewise */
};

struct side_band_record {
	u64 time;
	u64 event_id;
	u32 type;		/* PERF_RECORD_* */
	bool is_exec;		/* a COMM record that an exec wrote */
	u32 pid, tid;
	u32 parent_pid, parent_tid;		/* in FORK and EXIT */
	void *owner;
	size_t member;
	union {
		struct perfcounter_count count;	/* in READ; in LOST, the value is their number */
		char name[64];			/* in COMM; in MMAP, the file's last component */
	};
};

struct side_band {
	struct ids cpus;
	struct record_ring *cpu_rings;	/* one for each of @cpus */
	int epoll_fd;			/* or -1 */
	bool has_overflowed;		/* a LOST record comes only with the next record */
	u64 first_event_id;		/* of the thread that was added last */

	struct record_ring **more_rings;	/* the caller's */
	size_t nr_more_rings;
	struct side_band_record *records;	/* read, and not yet processed */
	size_t nr_records;
};

/* Call side_band_close() even if this fails. With @pollable it has an @epoll_fd. */
[[nodiscard]] int side_band_open(struct side_band *side_band, const char *sysfs, size_t ring_size,
				 bool pollable);
void side_band_close(struct side_band *side_band);

/* Monitors @tid and what inherits from it, until the descriptors added to @fds are closed. */
[[nodiscard]] int side_band_add_thread(struct side_band *side_band, const struct target *target,
				       int tid, struct ids *fds);

/* Gives the records of an event the trailer and the clock that side_band_drain() expects. */
void set_record_format(struct perf_event_attr *attr);

/* Maps @ring->fd with @size bytes, or fewer if locked memory is short. */
[[nodiscard]] int record_ring_map(struct record_ring *ring, size_t size);
void record_ring_unmap(struct record_ring *ring);

/* Returns the number of records that it has passed to @process, or a negative errno. */
typedef int process_record_fn(void *context, const struct side_band_record *record);
[[nodiscard]] int side_band_drain(struct side_band *side_band, process_record_fn process,
				  void *context);

/* Whether a thread has forked, called exec or exited since the last drain. */
bool side_band_has_records(const struct side_band *side_band);

/* Records that the process @pid of @target was detached at an exec. */
static inline void lower_coverage(enum perfcounter_coverage *coverage, const struct target *target,
				  int pid)
{
	if (target->id == pid)
		*coverage = PERFCOUNTER_COVERAGE_NONE;
	else if (*coverage == PERFCOUNTER_COVERAGE_FULL)
		*coverage = PERFCOUNTER_COVERAGE_PARTIAL;
}

#endif
