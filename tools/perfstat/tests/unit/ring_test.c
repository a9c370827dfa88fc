// SPDX-License-Identifier: GPL-2.0
/* The perf_counter backend's ring of task records, on a mock ring in memory. */
#include <unistd.h>

#include "backend/perf_counter.h"
#include "common/text.h"
#include "tests/unit/task_fixture.h"
#include "tests/unit/unit.h"
#include "util/count.h"

constexpr size_t MOCK_RING_SIZE = 4096;
constexpr size_t EXIT_RECORD_SIZE = sizeof(struct perf_counter_task) +
				    NR_FIXTURE_EVENTS * sizeof(struct perf_counter_value) +
				    sizeof(struct perf_counter_usage);

struct mock_ring {
	struct record_sink sink;	/* first, so that its address is the ring's */
	struct perf_counter_ring page;
	char data[MOCK_RING_SIZE];
	struct perf_counter_state state;
	struct backend_set set;

	struct task_fixture run;	/* receives the records */
	u64 pid_digits;			/* the pids so far, as decimal digits */
};

static int deliver_to_task_table(struct record_sink *sink, const struct backend_set *set,
				 struct task_record *record)
{
	struct mock_ring *ring = (struct mock_ring *)sink;

	ring->pid_digits = ring->pid_digits * 10 + record->public.pid;
	task_table_process_record(&ring->run.table, &record->public);
	return 0;
}

static void init_ring(struct mock_ring *ring)
{
	*ring = (struct mock_ring){
		.sink.deliver = deliver_to_task_table,
		.page.data_offset = ring->data - (char *)&ring->page,
		.state = { .ring = &ring->page, .ring_size = MOCK_RING_SIZE },
		.set = { .nr_members = NR_FIXTURE_EVENTS, .sink = &ring->sink, .state = &ring->state },
	};
	task_fixture_init(&ring->run);
}

static int drain_ring(struct mock_ring *ring)
{
	return drain_rings((struct backend_set *[]){ &ring->set }, 1, &ring->sink);
}

static void *reserve_record(struct mock_ring *ring, u32 type, u32 size)
{
	struct perf_counter_header *header = (void *)ring->data + ring->page.head % MOCK_RING_SIZE;

	*header = (struct perf_counter_header){ type, size };
	ring->page.head += size;
	return header;
}

/* Appends a record whose other fields are zero. The ring must have space for it. */
static struct perf_counter_task *append_task(struct mock_ring *ring, u32 type, u32 pid)
{
	bool has_values = type == PERF_COUNTER_RECORD_EXIT || type == PERF_COUNTER_RECORD_DETACH ||
			  type == PERF_COUNTER_RECORD_EXEC;
	size_t size = has_values ? EXIT_RECORD_SIZE : sizeof(struct perf_counter_task);
	size_t size_to_end = MOCK_RING_SIZE - ring->page.head % MOCK_RING_SIZE;
	struct perf_counter_task *task;

	if (size_to_end < size)
		reserve_record(ring, PERF_COUNTER_RECORD_PAD, size_to_end);
	task = reserve_record(ring, type, size);
	ring->run.now += NSEC_PER_MSEC;
	*task = (struct perf_counter_task){ task->header, ring->run.now, pid, pid };
	memset(task->values, 0, size - sizeof(*task));
	return task;
}

TEST(rings_fit_the_default_memlock_limit)
{
	for (size_t nr_sets = 1; nr_sets <= 32; nr_sets++) {
		struct perf_counter_attr attr = {};

		request_ring(&attr, &(struct backend_set){
			.nr_rings = nr_sets, .sink = &(struct record_sink){}
		});
		CHECK(nr_sets * (attr.ring_size + getpagesize()) < 8 << 20);
		while (shrink_ring(&attr))
			CHECK(attr.ring_wakeup && attr.ring_wakeup <= attr.ring_size / 2);
		CHECK_EQ(attr.ring_size, getpagesize());
	}
}

TEST(rings_are_merged_by_time_and_unknown_types_skipped)
{
	struct mock_ring a, b;

	init_ring(&a);
	init_ring(&b);
	b.set.sink = &a.sink;
	b.run.now = NSEC_PER_MSEC / 2;
	append_task(&a, PERF_COUNTER_RECORD_FORK, 1);
	append_task(&b, PERF_COUNTER_RECORD_FORK, 2);
	append_task(&a, 99, 9);
	append_task(&b, PERF_COUNTER_RECORD_FORK, 3);
	append_task(&a, PERF_COUNTER_RECORD_FORK, 4);
	a.page.lost = 5;
	b.page.lost = 6;
	CHECK(!drain_rings((struct backend_set *[]){ &a.set, &b.set }, 2, &a.sink));
	CHECK_EQ(a.pid_digits, 1234);
	CHECK_EQ(a.page.tail, a.page.head);
	CHECK_EQ(a.sink.nr_lost, 11);
	task_fixture_free(&a.run);
	task_fixture_free(&b.run);
}

TEST(ring_record_with_an_invalid_size_is_rejected)
{
	static const u32 sizes[] = { 0, 8, 60, 56, 112, MOCK_RING_SIZE + 8, -8 };

	for_each(size, sizes, ARRAY_SIZE(sizes)) {
		struct mock_ring ring;

		init_ring(&ring);
		append_task(&ring, PERF_COUNTER_RECORD_EXIT, 100)->header.size = *size;
		CHECK_EQ(drain_ring(&ring), -EPROTO);
		CHECK_CONTAINS(perfcounter_strerror(-EPROTO), "corrupt at byte 0");
		task_fixture_free(&ring.run);
	}
}

/* Most values are in a small range, so that ids collide. */
static u64 generate_number(void)
{
	if (unit_get_random() % 16)
		return 98 + unit_get_random() % 8;
	return unit_get_random() >> unit_get_random() % 64;
}

static void append_random_task(struct mock_ring *ring)
{
	struct perf_counter_task *task = append_task(ring, unit_get_random() % 9,
						     generate_number());

	task->tid = generate_number();
	task->parent_pid = generate_number();
	task->parent_tid = generate_number();
	task->old_tid = generate_number();
	task->status = generate_number();
	for_each(byte, task->comm, sizeof(task->comm))
		*byte = unit_get_random() % 8 ? unit_get_random() : 0;
	for (size_t i = 0; task->header.size == EXIT_RECORD_SIZE && i < NR_FIXTURE_EVENTS; i++) {
		struct perfcounter_count count = {
			generate_number(), generate_number(), generate_number()
		};

		memcpy(&task->values[i], &count, sizeof(count));
		if (task->header.type != PERF_COUNTER_RECORD_EXEC)
			count_add(&ring->run.totals[i], &count);
	}
	if (unit_get_random() % 16 == 0) {
		ring->page.head -= task->header.size;
		ring->page.lost++;
	}
}

/* Appends well-formed records with random fields, and sometimes corrupts the ring. */
static void write_random_records(struct mock_ring *ring)
{
	for (int nr = unit_get_random() % 16; nr; nr--)
		append_random_task(ring);
	for (int nr = unit_get_random() % 4 ? 0 : 1 + unit_get_random() % 32; nr; nr--)
		ring->data[unit_get_random() % MOCK_RING_SIZE] =
			unit_get_random() % 2 ? unit_get_random() : 0;
	if (unit_get_random() % 32 == 0)
		ring->page.head += generate_number();
}

static bool is_printable_text(const char *text)
{
	while (*text == '\n' || get_printable_length(text))
		text += get_printable_length(text) ?: 1;
	return !*text;
}

static void check_finished_run(struct task_fixture *run)
{
	for (size_t i = 0; i < run->profile.nr_attributed; i++) {
		const struct process *process = &run->profile.process[i];

		CHECK(process->parent == NO_INDEX || process->parent < i);
		CHECK(process->start <= process->end && process->end <= run->now);
	}
	for (enum view view = 0; view < NR_VIEWS; view++)
		CHECK(is_printable_text(render_view(run, view)));
}

TEST(fuzz_ring)
{
	unsigned long nr_rejected = 0, nr_rounds = unit_get_round_count(1000);

	for (unsigned long round = 0; round < nr_rounds; round++) {
		struct mock_ring ring;
		int err = 0;

		init_ring(&ring);
		for (int nr = unit_get_random() % 12; nr && !err; nr--) {
			write_random_records(&ring);
			err = drain_ring(&ring);
			if (err)
				CHECK_CONTAINS(perfcounter_strerror(err), "corrupt");
			else
				CHECK_EQ(ring.page.tail, ring.page.head);
		}
		nr_rejected += !!err;
		ring.run.table.nr_lost_records = ring.sink.nr_lost;
		finish_run(&ring.run, nullptr, 0);
		check_finished_run(&ring.run);
		task_fixture_free(&ring.run);
	}
	/* Both outcomes of the decoder occurred. */
	CHECK(nr_rejected && nr_rejected < nr_rounds);
}
