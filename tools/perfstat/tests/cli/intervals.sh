#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# -I, and when counting starts and stops.
# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/lib"

intervals_sum_to_the_total()
{
	run_perfstat -x, -I 5 --summary -e faults,duration_time perfstat-load children 1000 3 2 30
	assert_equal "$(sum_counts faults '^[0-9]')" "$(sum_counts faults ^summary)"
	assert_equal "$(sum_counts duration_time '^[0-9]')" "$(sum_counts duration_time ^summary)"
	assert_in_range 3000 "$(sum_counts faults ^summary)" 3500
	run_perfstat -x, -I 1s --summary --no-csv-summary -e faults true
	assert_match '^[0-9]+,,faults'
}

# At every read some child is being created or is exiting.
short_intervals_during_forks_and_exits()
{
	run_perfstat -x, -I 1 --summary -e faults,task-clock,minor-faults sh -c \
		'for i in 1 2 3 4; do perfstat-load children 100 100 2 0 & done; wait'
	assert_no_match '<not|[0-9]{13}'
	assert_in_range 40000 "$(sum_counts faults ^summary)" 52000
	assert_in_range 40000 "$(sum_counts minor-faults ^summary)" 52000
}

idle_target_counts_zero()
{
	start_workload waiting 0
	run_perfstat -x, -I 20 --interval-count 3 -e task-clock,faults -p "$workload_pid"
	assert_line_count 6
	assert_match '^[0-9]+\.[0-9]{9},0,,faults(:u)?,0,100\.00,,$'
	assert_no_match 'not counted'
}

last_interval_has_its_own_length()
{
	run_perfstat -x, -I 1000s -e task-clock perfstat-load faults 2000
	assert_in_range 0.98 "$(awk -F, '{ print ($7 + 0.0005) * $1 * 1e9 / $5 }' out)" 1.5
}

# Buffered rows would be lost if perfstat were killed. The command exits once it has seen six
# different hundredths digits in the last timestamp, which needs a flush after each interval.
file_is_flushed_after_each_interval()
{
	cat >script <<-'END'
		: >digits
		until [ "$(sort -u digits | wc -l)" -eq 6 ]; do
			sed -n '$s/^[0-9]*\.[0-9]\([0-9]\).*,cs.*/\1/p' result >>digits
		done
	END
	run_perfstat -x, -I 10 -o result -e cs timeout 60 sh script
}

exit_before_the_delay_is_not_counted()
{
	run_perfstat -x, -D 1000s -e faults true
	assert_match '^<not counted>,'
}

control_enables_and_disables_counting()
{
	mkfifo control ack
	cat >script <<-'END'
		send_command() { echo "$1" >control; read -r _ <ack; }
		perfstat-load faults 4000
		send_command enable
		perfstat-load faults 1000
		send_command ping
		send_command disable
		perfstat-load faults 4000
	END
	run_perfstat -x, -D -1 --control fifo:control,ack -e faults sh script
	assert_in_range 1000 "$(sum_counts faults)" 2000
	run_perfstat -x, -D -1 --control fd:5,6 -e faults sh script 5<>control 6<>ack
	assert_in_range 1000 "$(sum_counts faults)" 2000
}

time_events()
{
	run_perfstat -x, -e '{duration_time,task-clock},user_time,system_time' \
		perfstat-load faults 5000
	assert_line_count 3 '^[0-9]+,ns,'
	assert_in_range 100000 "$(($(sum_counts user_time) + $(sum_counts system_time)))" 1e11
	assert_in_range "$(awk -F, '/task-clock/ { print $4 * 0.9 }' out)" \
		"$(sum_counts duration_time)" 1e11
}

snapshot_events_of_a_process_tree()
{
	run_perfstat -x, -I 50 --summary -e live-tasks,rss perfstat-load children 2048 3 2 500
	assert_no_match '<not'
	assert_equal \
		"$(awk -F, '$4 == "live-tasks" && $2 > max { max = $2 } END { print max }' out)" 4
	assert_in_range 24 \
		"$(awk -F, '$3 == "MiB" && $2 > max { max = $2 } END { print max }' out)" 32
	# A delta would be 0 while the value is constant.
	assert_in_range 2 "$(grep -c ',4,,live-tasks,' out)" 10000
	assert_match '^summary,4,,live-tasks,'
}

for test in intervals_sum_to_the_total short_intervals_during_forks_and_exits \
	idle_target_counts_zero last_interval_has_its_own_length \
	exit_before_the_delay_is_not_counted control_enables_and_disables_counting; do
	run_test_per_backend "$test"
done
run_test file_is_flushed_after_each_interval
run_test time_events
run_test_per_backend snapshot_events_of_a_process_tree
finish_tests
