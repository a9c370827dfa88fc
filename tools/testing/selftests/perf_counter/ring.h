/* SPDX-License-Identifier: GPL-2.0 */
/* A ring buffer reader that exits if a record is malformed. */
#ifndef PERF_COUNTER_RING_H
#define PERF_COUNTER_RING_H

#include <sys/mman.h>

#include "common.h"

/* Holds any record, except for the strings of a command line. */
union record {
	struct perf_counter_header header;
	struct perf_counter_lost lost;
	struct perf_counter_task task;
	char bytes[sizeof(struct perf_counter_task) + sizeof(struct counts) +
		   sizeof(struct perf_counter_usage) + sizeof(struct perf_counter_command_line)];
};

static inline struct perf_counter_ring *ring_map(int fd, size_t ring_size)
{
	return (void *)check_syscall(mmap(nullptr, getpagesize() + ring_size,
					  PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
}

static inline void ring_unmap(struct perf_counter_ring *ring)
{
	check_syscall(munmap(ring, ring->data_offset + ring->data_size));
}

/*
 * Consumes the next record that is not padding, and copies it to @buffer.  Only an exec
 * record may exceed @capacity, and is then truncated.  Returns false if there is none.
 */
static inline bool ring_copy_record(struct perf_counter_ring *ring, void *buffer, size_t capacity)
{
	while (ring->tail != __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE)) {
		size_t offset = ring->tail % ring->data_size;
		struct perf_counter_header *next = (void *)ring + ring->data_offset + offset;
		struct perf_counter_header header = *next;
		bool is_padding = header.type == PERF_COUNTER_RECORD_PAD;

		if (!header.size || header.size % 8 || header.size > ring->data_size - offset ||
		    (header.size > capacity && !is_padding && header.type != PERF_COUNTER_RECORD_EXEC))
			errx(1, "record of type %u at offset %zu has invalid size %u", header.type,
			     offset, header.size);
		memcpy(buffer, next, MIN(header.size, capacity));
		__atomic_store_n(&ring->tail, ring->tail + header.size, __ATOMIC_RELEASE);
		if (!is_padding)
			return true;
	}
	return false;
}

static inline bool ring_read_record(struct perf_counter_ring *ring, union record *record)
{
	return ring_copy_record(ring, record, sizeof(*record));
}

/* Returns the size of a task record of @type without its command line. */
static inline size_t get_record_size(const struct perf_counter_attr *attr, __u32 type)
{
	bool has_usage = attr->flags & PERF_COUNTER_TASK_USAGE;
	bool has_values = attr->flags & PERF_COUNTER_PER_TASK && type != PERF_COUNTER_RECORD_FORK &&
			  type != PERF_COUNTER_RECORD_LEADER &&
			  (type != PERF_COUNTER_RECORD_EXEC || has_usage);

	return sizeof(struct perf_counter_task) +
	       has_values * (attr->nr_events * sizeof(struct perf_counter_value) +
			     has_usage * sizeof(struct perf_counter_usage));
}

#endif
