// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/side_band.h"

/* The fields of set_record_format(), which end every record. */
struct record_trailer {
	u64 time, event_id;
};

/* That of a READ, FORK or EXIT record. */
constexpr size_t MIN_RECORD_SIZE = 56;

/* The start of each record that is requested. */
struct kernel_record {
	struct perf_event_header header;
	union {
		struct { u32 pid, parent_pid, tid, parent_tid; } task;
		struct { u32 pid, tid; char comm[PERFCOUNTER_COMM_SIZE]; } comm;
		struct { u32 pid, tid; u64 address, size, offset; char path[PATH_MAX]; } mmap;
		struct { u32 pid, tid; struct perfcounter_count count; } read;
		struct { u64 event_id, nr; } lost;
	};
	struct record_trailer longest_trailer;
};

void set_record_format(struct perf_event_attr *attr)
{
	attr->sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
	attr->sample_id_all = true;
	attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
}

static int open_dummy_event(struct perf_event_attr attr, int tid, int cpu)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = true;
	attr.exclude_hv = true;
	set_record_format(&attr);
	return syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int record_ring_map(struct record_ring *ring, size_t size)
{
	size_t page_size = getpagesize();

	for (ring->size = MAX(size, page_size); ring->size >= page_size; ring->size /= 2) {
		void *page = mmap(nullptr, page_size + ring->size, PROT_READ | PROT_WRITE,
				  MAP_SHARED, ring->fd, 0);

		if (page != MAP_FAILED) {
			ring->page = page;
			return 0;
		}
	}
	return errno == EPERM ? -EAGAIN : -errno;
}

void record_ring_unmap(struct record_ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->size);
	ring->page = nullptr;
}

/* The ring belongs to an event of the caller's own, so it outlives any monitored thread. */
static int open_cpu_ring(struct side_band *side_band, size_t index, size_t size)
{
	struct perf_event_attr attr = { .disabled = true,
					.watermark = true,
					.wakeup_watermark = size / 4 };
	struct record_ring *ring = &side_band->cpu_rings[index];
	int err;

	ring->fd = open_dummy_event(attr, 0, side_band->cpus.id[index]);
	if (ring->fd < 0)
		return -errno;
	err = record_ring_map(ring, size);
	if (err)
		close(ring->fd);
	else if (side_band->epoll_fd >= 0)
		epoll_ctl(side_band->epoll_fd, EPOLL_CTL_ADD, ring->fd,
			  &(struct epoll_event){ EPOLLIN });
	return err;
}

int side_band_open(struct side_band *side_band, const char *sysfs, size_t ring_size, bool pollable)
{
	int err;

	*side_band = (struct side_band){ .epoll_fd = pollable ? epoll_create1(EPOLL_CLOEXEC) : -1 };
	err = read_cpu_list(&side_band->cpus, sysfs, "online");
	if (err || !side_band->cpus.nr)
		return err ?: -ENODEV;
	side_band->cpu_rings = calloc(side_band->cpus.nr, sizeof(*side_band->cpu_rings));
	if (!side_band->cpu_rings)
		return -ENOMEM;
	for (size_t i = 0; !err && i < side_band->cpus.nr; i++)
		err = open_cpu_ring(side_band, i, ring_size);
	return err;
}

void side_band_close(struct side_band *side_band)
{
	for_each(ring, side_band->cpu_rings, side_band->cpus.nr) {
		if (ring->page)
			close(ring->fd);
		record_ring_unmap(ring);
	}
	if (side_band->epoll_fd >= 0)
		close(side_band->epoll_fd);
	ids_free(&side_band->cpus);
	free(side_band->cpu_rings);
	free(side_band->more_rings);
	free(side_band->records);
}

int side_band_add_thread(struct side_band *side_band, const struct target *target, int tid,
			 struct ids *fds)
{
	struct perf_event_attr attr = {
		.inherit = target->inherit || target->kind == TARGET_PROCESS,
		.inherit_thread = !target->inherit && target->kind == TARGET_PROCESS,
		.comm = true,
		.mmap = true,
	};

	for (size_t i = 0; i < side_band->cpus.nr; i++) {
		int fd = open_dummy_event(attr, tid, side_band->cpus.id[i]);

		if (fd < 0)
			return -errno;
		if (ids_add(fds, fd)) {
			close(fd);
			return -ENOMEM;
		}
		if ((!i && ioctl(fd, PERF_EVENT_IOC_ID, &side_band->first_event_id)) ||
		    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, side_band->cpu_rings[i].fd))
			return -errno;
	}
	return 0;
}

static void copy_from_ring(void *to, const struct record_ring *ring, u64 position, size_t size)
{
	const char *data = (const char *)ring->page + getpagesize();
	size_t offset = position & (ring->size - 1), first_part = MIN(size, ring->size - offset);

	memcpy(to, data + offset, first_part);
	memcpy(to + first_part, data, size - first_part);
}

static void decode_record(struct side_band_record *record, const struct kernel_record *raw)
{
	const char *slash;

	record->type = raw->header.type;
	record->pid = raw->comm.pid;
	record->tid = raw->comm.tid;
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->tid = raw->task.tid;
		record->parent_pid = raw->task.parent_pid;
		record->parent_tid = raw->task.parent_tid;
		break;
	case PERF_RECORD_COMM:
		record->is_exec = raw->header.misc & PERF_RECORD_MISC_COMM_EXEC;
		memccpy(record->name, raw->comm.comm, '\0', sizeof(raw->comm.comm) - 1);
		break;
	case PERF_RECORD_MMAP:
		slash = strrchr(raw->mmap.path, '/');
		memccpy(record->name, slash ? slash + 1 : raw->mmap.path, '\0',
			sizeof(record->name) - 1);
		break;
	case PERF_RECORD_READ:
		record->count = raw->read.count;
		break;
	case PERF_RECORD_LOST:
		record->count.value = raw->lost.nr;
		break;
	}
}

static int read_ring(struct side_band *side_band, const struct record_ring *ring)
{
	u64 head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	u64 tail = ring->page->data_tail;

	if (tail == head)
		return 0;
	side_band->has_overflowed |= ring->size - (head - tail) <= MIN_RECORD_SIZE;
	while (tail < head) {
		struct side_band_record *record = array_append(&side_band->records,
							       &side_band->nr_records);
		struct record_trailer trailer;
		struct kernel_record raw;

		if (!record)
			return -ENOMEM;
		copy_from_ring(&raw, ring, tail, sizeof(raw.header));
		copy_from_ring(&raw, ring, tail, MIN(raw.header.size, sizeof(raw)));
		tail += raw.header.size;
		copy_from_ring(&trailer, ring, tail - sizeof(trailer), sizeof(trailer));
		decode_record(record, &raw);
		record->time = trailer.time;
		record->event_id = trailer.event_id;
		record->owner = ring->owner;
		record->member = ring->member;
	}
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
	return 0;
}

static int read_rings(struct side_band *side_band)
{
	for_each(ring, side_band->cpu_rings, side_band->cpus.nr)
		if (read_ring(side_band, ring))
			return -ENOMEM;
	for_each(ring, side_band->more_rings, side_band->nr_more_rings)
		if (read_ring(side_band, *ring))
			return -ENOMEM;
	return 0;
}

bool side_band_has_records(const struct side_band *side_band)
{
	for_each(ring, side_band->cpu_rings, side_band->cpus.nr)
		if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) !=
		    ring->page->data_tail)
			return true;
	return side_band->nr_records;
}

/* On a coarse clock, the records of one task can have the same time. */
static int get_sequence_number(const struct side_band_record *record)
{
	static const char sequence[] = {
		[PERF_RECORD_FORK] = 1, [PERF_RECORD_COMM] = 2, [PERF_RECORD_MMAP] = 3,
		[PERF_RECORD_EXIT] = 4, [PERF_RECORD_READ] = 5,
	};

	return record->type < ARRAY_SIZE(sequence) ? sequence[record->type] : 0;
}

static int compare_times(const void *left, const void *right)
{
	const struct side_band_record *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return get_sequence_number(a) - get_sequence_number(b);
}

int side_band_drain(struct side_band *side_band, process_record_fn process, void *context)
{
	int err = read_rings(side_band);
	size_t nr_processed = 0;
	u64 latest = 0;

	if (err || !side_band->nr_records)
		return err;
	for_each(record, side_band->records, side_band->nr_records)
		latest = MAX(latest, record->time);
	/* A task may have migrated. A second pass finds all that it wrote before @latest. */
	err = read_rings(side_band);

	qsort(side_band->records, side_band->nr_records, sizeof(*side_band->records),
	      compare_times);
	while (!err && nr_processed < side_band->nr_records &&
	       side_band->records[nr_processed].time <= latest)
		err = process(context, &side_band->records[nr_processed++]);
	side_band->nr_records -= nr_processed;
	memmove(side_band->records, side_band->records + nr_processed,
		side_band->nr_records * sizeof(*side_band->records));
	return err ?: (int)nr_processed;
}
