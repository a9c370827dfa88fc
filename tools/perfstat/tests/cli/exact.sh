#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Exact counts, in the guest where QEMU counts instructions and each takes 1 ns.
# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/lib"

skip_unless_icount()
{
	[ -n "${PERF_COUNTER_EXACT:-}" ] || skip_test 'needs scripts/vm --arch arm64 --exact'
}

# Four children run 150,000,000 instructions each, and none exits before the end.
live_children_are_counted_in_every_interval()
{
	skip_unless_icount
	run_perfstat -x, -I 100 -e instructions:u perfstat-load children 0 4 150000000 0
	assert_in_range 600000000 "$(sum_counts instructions:u)" 600060000
	assert_in_range 6 "$(wc -l <out)" 8
	# The children have nearly all of the CPU in every interval but the last.
	sed '$d' out | awk -F, '{ print $2 / ($1 - previous) / 1e9; previous = $1 }' >utilizations
	while read -r utilization; do
		assert_in_range 0.95 "$utilization" 1.001
	done <utilizations
}

interval_timer_does_not_drift()
{
	skip_unless_icount
	run_perfstat -x, -I 10 --interval-count 500 -a -e cs
	assert_line_count 500
	assert_in_range 5 "$(tail -n 1 out | cut -d, -f1)" 5.005
}

delay_excludes_the_start()
{
	skip_unless_icount
	run_perfstat -x, -D 100 -e instructions:u perfstat-load children 0 1 300000000 0
	assert_in_range 185000000 "$(sum_counts instructions:u)" 215000000
}

derived_metrics()
{
	skip_unless_icount
	run_perfstat -e task-clock,cycles:u,instructions:u,instructions:k \
		perfstat-load children 0 1 200000000 0
	assert_match 'cycles:u +# +(0\.9|1\.0)[0-9]+ GHz$'
	assert_match 'instructions:u +# +1\.00  insn per cycle$'
	assert_match 'instructions:k$'
}

# The PMU has six counters besides that for cycles.
multiplexed_counts_are_scaled()
{
	skip_unless_icount
	run_perfstat -x, -e instructions:u,r8:u,cycles:u,r11:u,r8:k,r11:k,r8,r11,r0,r0:u,r0:k \
		perfstat-load children 0 1 600000000 0
	assert_no_match ',r8:u,[0-9]+,100\.00'
	assert_in_range 588000000 "$(sum_counts instructions:u)" 612000000
}

# measure_perfstat ARG...: sets $instruction_count to the cost of perfstat without its command
measure_perfstat()
{
	run_perfstat -i -x, -e instructions perfstat -x, -o result "$@"
	instruction_count=$(sum_counts instructions)
	assert_in_range 1 "$instruction_count" 1e12
}

# Ten times the threads also take ten times the intervals.
per_thread_interval_cost_is_linear()
{
	skip_unless_icount
	measure_perfstat --per-thread -I 10 -e faults perfstat-load short-threads 1 500
	limit=$((12 * instruction_count))
	measure_perfstat --per-thread -I 10 -e faults perfstat-load short-threads 1 5000
	assert_in_range 1 "$instruction_count" "$limit"
	assert_equal "$(grep -o ',short-[0-9]*,' result | sort -u | wc -l)" 5000
}

# measure_cgroup_snapshots COUNT: reads COUNT cgroups, beside 5 * COUNT unrelated threads
measure_cgroup_snapshots()
{
	parent=/sys/fs/cgroup/snapshot-cost
	seq -s ' ' "$1" | sed "s|[0-9][0-9]*|$parent/&|g" | xargs mkdir -p
	start_workload idle-threads 0 $((5 * $1))
	trap 'kill "$workload_pid"; rmdir "$parent"/[0-9]* "$parent"' EXIT
	measure_perfstat -e rss,live-tasks --for-each-cgroup 'snapshot-cost/.*' true
	assert_equal "$(grep -c '^0,,live-tasks,' result)" "$1"
}

cgroup_snapshot_cost_is_linear()
{
	skip_unless_icount
	measure_cgroup_snapshots 100
	limit=$((12 * instruction_count))
	kill "$workload_pid"
	measure_cgroup_snapshots 1000
	assert_in_range 1 "$instruction_count" "$limit"
}

for test in live_children_are_counted_in_every_interval delay_excludes_the_start \
	derived_metrics multiplexed_counts_are_scaled; do
	run_test_per_backend "$test"
done
for test in interval_timer_does_not_drift per_thread_interval_cost_is_linear \
	cgroup_snapshot_cost_is_linear; do
	run_test "$test"
done
finish_tests
