// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes the ABI with mutations of valid arguments.  Each call must succeed or fail
 * with a documented errno, and must not write beyond the size that it reports.
 */
#include <poll.h>
#include <sys/wait.h>

#include "../kselftest.h"
#include "ring.h"
#include "stress/random.h"
#include "workload.h"

#define NR_SETS		8
#define ARENA_PAGES	8
#define CANARY		0xa5

thread_local __u64 random_state;

static struct set {
	struct perf_counter_attr attr;
	int fd;
} sets[NR_SETS];

static long page_size, accepted, rejected;
static int cgroup_root;

/* Buffers for arguments, each between a read-only page and an inaccessible page. */
static char *attr_arena, *event_arena, *data_arena;

static char *make_arena(void)
{
	char *map = map_pages(ARENA_PAGES + 2);

	check_syscall(mprotect(map, page_size, PROT_READ));
	check_syscall(mprotect(map + (ARENA_PAGES + 1) * page_size, page_size, PROT_NONE));
	return map + page_size;
}

static char *get_arena_end(char *arena)
{
	return arena + ARENA_PAGES * page_size;
}

/* Never returns a pointer to the fuzzer's own state. */
static void *make_boundary_pointer(char *arena)
{
	void *pointers[] = {
		nullptr,     (void *)-page_size,
		(void *)-1L, arena - get_random_below(page_size),
		arena + 1,   get_arena_end(arena) - get_random_below(128),
	};

	return pick_random(pointers);
}

static __u64 make_boundary_number(__u64 old)
{
	__u64 power = 1ULL << get_random_below(is_one_in(2) ? 16 : 64);
	__u64 numbers[] = {
		0,
		-1,
		old + 1,
		old - 1,
		old ^ power,
		power,
		power - 1,
		get_random_below(70),
		get_random_u64(),
	};

	return pick_random(numbers);
}

static void mutate_word(void *structure, size_t size)
{
	__u32 *word = (__u32 *)structure + get_random_below(size / sizeof(*word));

	*word = make_boundary_number(*word);
}

/* Takes the result of a call, and the errnos that are documented for it. */
#define check_outcome(result, ...) check_outcome_errno(result, (const int[]){ __VA_ARGS__, 0 }, __func__)

static long check_outcome_errno(long result, const int *errnos, const char *caller)
{
	if (result != -1) {
		accepted++;
		return result;
	}
	while (*errnos && *errnos != errno)
		errnos++;
	if (!*errnos)
		err(1, "%s: undocumented error", caller);
	rejected++;
	return -1;
}

static bool is_invalid(const struct perf_counter_attr *attr)
{
	return attr->target > PERF_COUNTER_TARGET_CPUS || attr->id < 0 ||
	       attr->flags >= PERF_COUNTER_COMMAND_LINE << 1 ||
	       (attr->flags & PERF_COUNTER_TASK_USAGE && !(attr->flags & PERF_COUNTER_PER_TASK)) ||
	       (attr->flags & PERF_COUNTER_COMMAND_LINE && !attr->ring_size) ||
	       attr->nr_events - 1 >= PERF_COUNTER_MAX_EVENTS ||
	       attr->ring_size & (attr->ring_size - 1) || attr->ring_wakeup > attr->ring_size / 2;
}

static void mutate_attr(struct perf_counter_attr *attr, struct perf_counter_event *events)
{
	struct perf_counter_attr valid = *attr;

	for (int n = get_random_below(3); n--;) {
		if (is_one_in(2))
			mutate_word(attr, sizeof(*attr));
		else
			mutate_word(events, valid.nr_events * sizeof(*events));
	}
	if (attr->events != valid.events)
		attr->events = (uintptr_t)make_boundary_pointer(event_arena);
	if (attr->cpus != valid.cpus)
		attr->cpus = (uintptr_t)make_boundary_pointer(data_arena);
	/* Such a ring would be allocated for root, and zeroing it would dominate the run. */
	if (!geteuid() && attr->ring_size > 1 << 22 && attr->ring_size <= 1 << 30)
		attr->ring_size = 1 << 22;
}

static void fuzz_open(struct set *set)
{
	struct perf_counter_attr *attr = (void *)get_arena_end(attr_arena) - sizeof(*attr) -
					 get_random_below(2) * page_size;
	size_t size = is_one_in(16) ? make_boundary_number(sizeof(*attr)) : sizeof(*attr);
	__u32 flags = is_one_in(32) ? make_boundary_number(0) : 0;
	void *address = is_one_in(32) ? make_boundary_pointer(attr_arena) : attr;
	int fd;

	*attr = (struct perf_counter_attr){ .target = is_one_in(2) ? get_random_below(2) :
								     get_random_below(4) };
	make_random_attr(attr, (void *)event_arena);
	if (attr->target == PERF_COUNTER_TARGET_CGROUP)
		attr->id = cgroup_root;
	if (attr->target > PERF_COUNTER_TARGET_PROCESS && is_one_in(2)) {
		memset(data_arena, 0, page_size);
		data_arena[is_one_in(4) ? get_random_below(16) : 0] = 1 << get_random_below(3);
		attr->cpus = (uintptr_t)data_arena;
		attr->cpus_size = 1 + get_random_below(32);
	}
	mutate_attr(attr, (void *)event_arena);

	fd = check_outcome(syscall(get_syscall_number(), address, size, flags), EINVAL, E2BIG,
			   EFAULT, ENOENT, EOPNOTSUPP, ENODEV, EACCES, EPERM, ESRCH, EBADF, ENOSPC,
			   EDQUOT, EAGAIN);
	if (fd < 0)
		return;
	if (flags || size < sizeof(*attr) || is_invalid(attr))
		errx(1, "an invalid set was opened");
	if (geteuid() && attr->target > PERF_COUNTER_TARGET_PROCESS && read_number(PARANOID) > 0)
		errx(1, "an unprivileged user opened target %u", attr->target);
	if (set->fd)
		close(set->fd);
	*set = (struct set){ *attr, fd };
}

static size_t get_values_size(const struct set *set)
{
	return set->attr.nr_events * sizeof(struct perf_counter_value);
}

static void check_canary(size_t written)
{
	for (char *byte = data_arena + written; byte < get_arena_end(data_arena); byte++)
		if (*byte != (char)CANARY)
			errx(1, "the kernel wrote offset %td, beyond the %zu bytes it reported",
			     byte - data_arena, written);
}

static void fuzz_read(struct set *set)
{
	size_t size = is_one_in(2) ? make_boundary_number(get_values_size(set)) :
				     get_random_below(2 * get_values_size(set));
	char *buffer = is_one_in(8) ? make_boundary_pointer(data_arena) : data_arena;
	long result;

	memset(data_arena, CANARY, ARENA_PAGES * page_size);
	result = check_outcome(read(set->fd, buffer, size), ENOSPC, EFAULT, EINVAL);
	if (buffer != data_arena || size > ARENA_PAGES * page_size)
		return;
	if (result != (size < get_values_size(set) ? -1 : (long)get_values_size(set)))
		errx(1, "read(%zu) of %u events returned %ld", size, set->attr.nr_events, result);
	check_canary(MAX(result, 0));
}

static void fuzz_rows(struct set *set)
{
	bool cpus = is_one_in(2);
	size_t row_size = cpus ? sizeof(struct perf_counter_cpu) + get_values_size(set) :
				 get_record_size(&set->attr, PERF_COUNTER_RECORD_LIVE);
	struct perf_counter_rows rows = {
		.rows = (uintptr_t)(is_one_in(4) ? make_boundary_pointer(data_arena) : data_arena),
		.nr_rows = is_one_in(4) ? make_boundary_number(1) : get_random_below(6),
		.reserved = is_one_in(16),
	}, requested = rows;

	memset(data_arena, CANARY, ARENA_PAGES * page_size);
	check_outcome(ioctl(set->fd,
			    cpus ? PERF_COUNTER_IOC_READ_CPUS : PERF_COUNTER_IOC_READ_TASKS, &rows),
		      EINVAL, EFAULT, ENOSPC);
	if (requested.rows == (uintptr_t)data_arena)
		check_canary(MIN(requested.nr_rows, rows.nr_rows) * row_size);
}

static void fuzz_status(struct set *set)
{
	void *buffer = is_one_in(4) ? make_boundary_pointer(data_arena) : data_arena;

	memset(data_arena, CANARY, ARENA_PAGES * page_size);
	check_outcome(ioctl(set->fd, PERF_COUNTER_IOC_READ_STATUS, buffer), EFAULT);
	if (buffer == data_arena)
		check_canary(sizeof(struct perf_counter_status));
}

static void fuzz_attach(struct set *set)
{
	unsigned long id = is_one_in(2) ? getpid() : make_boundary_number(getpid());

	if (check_outcome(ioctl(set->fd, PERF_COUNTER_IOC_ATTACH, id), EINVAL, ESRCH, EACCES, EPERM,
			  ENOSPC) < 0)
		return;
	if (set->attr.target > PERF_COUNTER_TARGET_PROCESS || id > INT_MAX)
		errx(1, "id %#lx was attached to a set with target %u", id, set->attr.target);
}

/* The VFS handles other ioctl types, so they never reach the subsystem. */
static void fuzz_ioctl(struct set *set)
{
	unsigned int request = _IO('$', is_one_in(8) ? get_random_below(256) :
						       0x80 + get_random_below(7));

	if (is_one_in(4))
		request |= is_one_in(2) ? _IOWR(0, 0, struct perf_counter_rows) :
					  get_random_u64() << 16;
	memset(data_arena, 0, ARENA_PAGES * page_size);
	check_outcome(ioctl(set->fd, request,
			    is_one_in(4) ? make_boundary_pointer(data_arena) : nullptr),
		      ENOTTY, EINVAL, EFAULT, ENOSPC, ESRCH, EACCES, EPERM);
}

static pid_t generate_records(void)
{
	pid_t child = check_syscall(fork());

	if (!child)
		_exit(0);
	return check_syscall(waitpid(child, nullptr, 0));
}

static void fuzz_mmap(struct set *set)
{
	static const int advice[] = { MADV_DONTNEED, MADV_POPULATE_WRITE, MADV_DOFORK, MADV_REMOVE };
	size_t valid_size = page_size + set->attr.ring_size;
	size_t size = is_one_in(4) ? make_boundary_number(valid_size) : valid_size;
	off_t offset = is_one_in(8) ? make_boundary_number(0) * page_size : 0;
	int flags = is_one_in(8) ? MAP_PRIVATE : MAP_SHARED;
	char *map = (char *)check_outcome((long)mmap(nullptr, size, get_random_below(8), flags,
						     set->fd, offset),
					  EINVAL, ENODEV, ENOMEM, EOVERFLOW, EPERM, EACCES);
	char *part, *grown;

	if (map == MAP_FAILED)
		return;
	if (!set->attr.ring_size || roundup(size, page_size) != valid_size || offset ||
	    flags != MAP_SHARED)
		errx(1, "mapped %zu bytes at %ld of a ring of %u", size, offset, set->attr.ring_size);

	part = map + get_random_below(valid_size / page_size) * page_size;
	mprotect(part, page_size, get_random_below(8));
	madvise(part, page_size, pick_random(advice));
	grown = mremap(part, page_size, valid_size * 2, MREMAP_MAYMOVE);
	if (grown != MAP_FAILED)
		errx(1, "a mapping grew past the ring");
	if (is_one_in(2))
		munmap(part, page_size);
	if (is_one_in(4))
		generate_records();
	munmap(map, valid_size);
}

static bool has_fork_record(struct perf_counter_ring *ring, pid_t child)
{
	union record record;

	while (ring_read_record(ring, &record))
		if (record.header.type == PERF_COUNTER_RECORD_FORK && record.task.pid == child)
			return true;
	return false;
}

/*
 * The kernel keeps its own copy of the ring header, so the ring works again once that
 * is restored.
 */
static void fuzz_ring(struct set *unused)
{
	size_t size = page_size << get_random_below(2);
	int fd = open_set(EVENTS(SOFTWARE(TASK_CLOCK)), .ring_size = size,
			  .flags = PERF_COUNTER_INHERIT |
				   get_random_below(2) * PERF_COUNTER_PER_TASK);
	struct perf_counter_ring *ring = ring_map(fd, size), valid_header = *ring;

	for (int n = 1 + get_random_below(4); n--;) {
		for (__u64 *word = (void *)ring; word < (__u64 *)(ring + 1); word++)
			*word = make_boundary_number(*word);
		/* A valid head is even, so the low bit shows whether the kernel has stored one. */
		ring->head |= 1;
		ring->tail = make_boundary_number(valid_header.head - get_random_below(2) * size);
		generate_records();
		check_syscall(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0));
		if (!(ring->head & 1))
			valid_header.head = ring->head;
	}
	valid_header.tail = valid_header.head;
	*ring = valid_header;
	if (!has_fork_record(ring, generate_records()))
		errx(1, "the ring did not recover");
	ring_unmap(ring);
	close(fd);
}

static int run_fuzzer(uid_t user, __u64 end)
{
	static void (*const operations[])(struct set *) = {
		fuzz_open, fuzz_open, fuzz_open, fuzz_read, fuzz_rows, fuzz_ioctl, fuzz_mmap,
		fuzz_status, fuzz_attach,
	};

	random_state = get_seed() + user;
	if (user)
		switch_user(user);
	while (get_time_ns() < end || accepted < 100 || rejected < 100) {
		struct set *set = &pick_random(sets);

		(is_one_in(100) ? fuzz_ring : set->fd ? pick_random(operations) : fuzz_open)(set);
	}
	ksft_print_msg("user %u: %ld calls succeeded, %ld were rejected\n", user, accepted,
		       rejected);
	return 0;
}

int main(void)
{
	const uid_t users[] = { 0, NOBODY };
	pid_t pids[ARRAY_SIZE(users)];
	int status;

	ksft_print_header();
	if (geteuid())
		ksft_exit_skip("needs root\n");
	ksft_set_plan(ARRAY_SIZE(users));
	ksft_print_msg("PERF_COUNTER_SEED=%llu\n", get_seed());

	page_size = getpagesize();
	attr_arena = make_arena();
	event_arena = make_arena();
	data_arena = make_arena();
	cgroup_root = check_syscall(open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY));

	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		pids[i] = check_syscall(fork());
		if (!pids[i])
			exit(run_fuzzer(users[i], get_time_ns() + get_run_duration()));
	}
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		check_syscall(waitpid(pids[i], &status, 0));
		ksft_test_result(!status, "fuzzing as user %u\n", users[i]);
	}
	ksft_finished();
}
