#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What a run does after a failed write or with a full output queue, and the order of its output.
# shellcheck source=tools/perfstat/tests/cli/lib
# shellcheck disable=SC2016
. "$(dirname "$0")/lib"

# Starts perfstat with a reader that exits after one line, and waits until a write has failed.
# The exit status of perfstat goes to the file "status".
start_with_exiting_reader()
{
	(timeout -s KILL 120 perfstat -I 10 -e faults --log-fd 1 "$@" 2>out || echo "$?" >status) |
		head -n 1 &
	wait_for_match 'cannot write to' out
}

timeout_works_after_a_failed_write()
{
	start_with_exiting_reader --timeout 3s sleep 1000
	wait_for_match . status
	assert_equal "$(cat status)" 125
	assert_line_count 1
}

control_works_after_a_failed_write()
{
	mkfifo control ack
	exec 3<>control 4<>ack
	start_with_exiting_reader --control fifo:control,ack \
		sh -c 'until [ -e finished ]; do sleep 0.05; done'
	echo disable >&3
	timeout 30 head -n 1 <&4 >reply || :
	: >finished
	wait
	assert_match ack reply
	assert_equal "$(cat status)" 125
}

# An interval has more than 2 MiB, so fewer than 32 fill the queue.
start_with_stalled_reader()
{
	mkfifo pipe
	perfstat -o pipe -x "$(printf '%020000d' 0 | tr 0 ,)" \
		-e "$(yes faults | head -n 20 | tr '\n' ,)" "$@" 2>out &
	perfstat_pid=$!
	trap 'kill -KILL "$perfstat_pid" 2>/dev/null || :' EXIT
	exec 3<pipe
	wait_for_match '^RssAnon:.* (6[6-9][0-9]{3}|[7-9][0-9]{4}|[0-9]{6,}) kB' \
		"/proc/$perfstat_pid/status"
}

# Reads the pipe to its end, and expects that perfstat succeeds.
read_stalled_output()
{
	tr -s , <&3 >rows
	wait "$perfstat_pid" || fail_test "exit status $?"
	assert_line_count 0
}

full_queue_merges_intervals()
{
	start_workload waiting 1000 worker
	start_with_stalled_reader -I 1 --interval-count 40 -p "$workload_pid"
	sleep 1
	sh -c "$trigger_command"
	read_stalled_output
	kill "$workload_pid"
	# No interval is dropped, and the faults during the stall are in one of them.
	assert_equal "$(grep -c ,faults rows)" 800
	assert_in_range 1000 "$(awk -F, '/,faults/ { sum += $2 } END { print sum / 20 }' rows)" 1100
}

full_queue_delays_the_next_run()
{
	start_with_stalled_reader -I 1000000 -r 40 sh -c 'echo >>runs'
	sleep 1
	assert_in_range 1 "$(grep -c '' runs)" 39
	read_stalled_output
	assert_equal "$(grep -c ,faults rows)" 800
}

warnings_precede_the_table()
{
	script='sleep 1000 >/dev/null 2>&1 & echo $! >>pids'
	trap 'xargs kill <pids' EXIT
	for run_count in 1 2; do
		perfstat -r "$run_count" -e faults sh -c "$script" 2>&1 | grep . >out
		head -n 1 out >first
		tail -n 1 out >last
		assert_match "^perfstat: $run_count process.* still running" first
		assert_match ' seconds (sys|time elapsed)' last
	done
}

set_id_warning_precedes_the_table()
{
	skip_unless_backend perf_event
	skip_unless_root
	cp "$(command -v perfstat-load)" set-id
	chgrp 65534 set-id
	chmod 2755 set-id
	perfstat --backend perf_event -e faults ./set-id faults 0 2>&1 | grep . >out
	head -n 1 out >first
	tail -n 1 out >last
	assert_match '^perfstat: a task ran a set-id' first
	assert_match ' seconds sys' last
}

for test in timeout_works_after_a_failed_write control_works_after_a_failed_write \
	full_queue_merges_intervals full_queue_delays_the_next_run warnings_precede_the_table \
	set_id_warning_precedes_the_table; do
	run_test "$test"
done
finish_tests
