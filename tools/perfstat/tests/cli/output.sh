#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Output files, failed writes, and readers that stall or exit.
# shellcheck source=tools/perfstat/tests/cli/lib
# shellcheck disable=SC2016
. "$(dirname "$0")/lib"

# Creates the FIFO "pipe", open as descriptor 3, which nothing reads.
open_stalled_pipe()
{
	mkfifo pipe
	exec 3<>pipe
}

# Writes to the FIFO until the writer blocks.
fill_pipe()
{
	dd if=/dev/zero bs=65536 >&3 &
	wait_for_match '\(dd\) S' "/proc/$!/stat"
	kill -KILL $!
	wait $! || :
}

# Prints an event list of $1 events.
repeat_event()
{
	yes faults | head -n "$1" | tr '\n' ,
}

output_file()
{
	seq 1000 >result
	run_perfstat -x, -o result -e faults true
	assert_perfstat_status 125 -o result -p 2147483647
	assert_perfstat_status 127 -o result no-such-command
	run_perfstat -x, -o result --append -e cs true
	assert_line_count 0
	assert_equal \
		"$(sed -E 's/^(# started on) .*/\1/; s/^[0-9]+,,([a-z]+).*/\1/' result | tr '\n' '|')" \
		'# started on||faults|# started on||cs|'
	run_perfstat -x, --log-fd 3 -e faults true 3>result
	assert_match ',faults' result
	assert_no_match started result
	run_perfstat -x, -o /dev/stderr -e faults sh -c 'echo message >&2'
	assert_line_count 2 '^message$|,faults'
}

old_contents_are_kept_until_a_result()
{
	echo old >result
	for file in result new; do
		assert_perfstat_status 1 -o "$file" --warmup 1 false
		assert_perfstat_status 1 -o "$file" -r 2 --vs false true
		assert_perfstat_status 1 -o "$file" --pre false true
		assert_perfstat_status 137 -o "$file" -r 100 \
			sh -c '[ ! -e ran ] || kill -KILL $PPID; : >ran'
		rm ran
	done
	assert_equal "$(cat result)" old
	[ ! -e new ]
	run_perfstat -o result -r 3 cat result >actual
	assert_equal "$(uniq actual)" old
	assert_match '\(3 runs\)' result
	run_perfstat -o result -n -x, true
	assert_no_match runs result
}

old_contents_survive_a_failed_write()
{
	echo old >result
	assert_exit_status 125 \
		sh -c "ulimit -f 1; exec perfstat -o result -e $(repeat_event 30) true"
	assert_match 'cannot write to result: File too large'
	assert_equal "$(cat result)" old
}

old_contents_survive_a_full_disk()
{
	skip_unless_guest
	mkdir disk
	mount -t tmpfs -o size=64k none disk
	trap 'umount disk' EXIT
	echo old >disk/result
	cat /dev/zero >disk/padding || :
	for file in result new; do
		assert_perfstat_status 125 -o "disk/$file" -e "$(repeat_event 200)" true
		assert_match 'No space left'
	done
	assert_equal "$(cat disk/result)" old
	[ ! -e disk/new ]
}

links_are_preserved()
{
	ln -s target symlink
	run_perfstat -x, -o symlink -e faults true
	ln target hardlink
	run_perfstat -x, -o symlink -e cs true
	[ -L symlink ]
	assert_match ',cs' hardlink
	assert_no_match faults hardlink
}

bad_path_fails_before_the_run()
{
	ln -s missing/result symlink
	for path in missing/result symlink missing/ .; do
		assert_perfstat_status 125 -o "$path" touch ran
		assert_match 'cannot write to'
	done
	[ ! -e ran ]
}

closed_standard_descriptors()
{
	for fd in 0 1 2; do
		echo old >result
		sh -c "exec perfstat -x, -e faults -o result test ! -e /proc/self/fd/$fd $fd>&-"
		assert_no_match old result
		assert_match ',faults' result
	done
	perfstat -v -x, -e faults -o result true <&- >&- 2>&-
	assert_no_match 'counted by' result
	assert_exit_status 125 sh -c 'exec perfstat --log-fd 1 touch ran >&-'
	assert_exit_status 125 sh -c 'exec perfstat --control fd:0 touch ran <&-'
	mkfifo control
	assert_perfstat_status 125 --control fifo:control --log-fd 3 touch ran 3>&-
	[ ! -e ran ]
}

failed_writes()
{
	assert_perfstat_status 125 -o /dev/full true
	assert_match 'cannot write to /dev/full: No space left'
	assert_perfstat_status 125 -j -o /dev/full true
	assert_line_count 1 'No space left'
	assert_perfstat_status 125 --log-fd 9 true
	assert_match 'Bad file descriptor'
}

quiet_prints_only_errors()
{
	echo old >result
	assert_perfstat_status 3 --quiet -r 2 -o result sh -c 'exit 3'
	assert_line_count 0
	assert_equal "$(cat result)" old
	run_perfstat --quiet --sync -I 10 sleep 0.1
	assert_line_count 0
	assert_perfstat_status 127 --quiet no-such-command
	assert_match 'cannot run'
}

command_finishes_after_the_reader_exits()
{
	script='until [ -e closed ]; do sleep 0.05; done; sleep 0.5; : >finished'
	(perfstat -I 10 -e faults sh -c "$script" 2>&1 || echo "$?" >status) |
		{ head -n 1; exec <&-; : >closed; }
	assert_equal "$(cat status)" 125
	[ -e finished ]
}

reader_exit_ends_a_run_without_command()
{
	(perfstat -I 10 -e faults -p $$ 2>&1 || echo "$?" >status) | head -n 1
	assert_equal "$(cat status)" 125
}

# The reader starts only after perfstat has exited, and gets every interval.
timeout_with_a_stalled_reader()
{
	{
		yes '' | head -c 60000
		status=0
		timeout -s KILL 60 perfstat --backend "$backend" -x, -I 10 --summary --timeout 2s \
			-e "$(repeat_event 20)duration_time" sleep 1000 2>&1 || status=$?
		echo "$status" >status
	} | { wait_for_match . status; grep . >out; }
	assert_equal "$(cat status)" 124
	assert_equal "$(sum_counts duration_time '^ *[0-9]')" "$(sum_counts duration_time summary)"
	assert_equal "$(grep -c faults out)" $((20 * $(grep -c duration_time out)))
}

messages_with_a_stalled_reader()
{
	open_stalled_pipe
	fill_pipe
	timeout -s KILL 60 sh -c 'exec perfstat -v -x, -e faults -o result true 2>pipe'
	assert_match ',faults' result
}

# Starts perfstat as $pid, with more output than an unprivileged process can fit in a pipe.
start_large_output()
{
	user=
	[ "$(id -u)" != 0 ] || user='perfstat-load nobody 0'
	separator=$(printf '%020000d' 0 | tr 0 ,)
	# shellcheck disable=SC2086
	$user perfstat --log-fd 3 -x "$separator" -e "$(repeat_event 20)" true 2>out &
	pid=$!
	trap 'kill -KILL "$pid" 2>/dev/null || :' EXIT
	wait_for_match '^Threads:.2' "/proc/$pid/status"
}

signal_ends_the_wait_for_a_reader()
{
	open_stalled_pipe
	for signal in HUP:129 INT:130 TERM:143; do
		start_large_output
		kill -s "${signal%:*}" "$pid"
		status=0
		wait "$pid" || status=$?
		assert_equal "$status" "${signal#*:}"
		assert_match 'discarding [0-9]+ bytes'
	done
}

slow_reader_loses_nothing()
{
	open_stalled_pipe
	start_large_output
	sleep 1
	assert_equal "$(timeout 60 head -n 20 <&3 | grep -c faults)" 20
	wait "$pid"
}

acknowledgements_with_a_stalled_reader()
{
	open_stalled_pipe
	fill_pipe
	mkfifo control
	exec 4<>control
	echo ping >&4
	assert_exit_status 124 timeout -s KILL 60 perfstat --control fd:4,3 --timeout 0.5s \
		-e faults sleep 1000
}

several_timelines()
{
	assert_exit_status 0 perfstat --timeline a.svg --timeline a.json --timeline b.svg true
	assert_match '</svg>' a.svg
	cmp a.svg b.svg
	assert_match traceEvents a.json
	assert_exit_status 127 perfstat --timeline a.svg --timeline new.json no-such-command
	cmp a.svg b.svg
	[ ! -e new.json ]
}

one_file_for_two_options()
{
	assert_usage_error 'same file' --timeline a.svg --timeline ./a.svg true
	assert_usage_error 'same file' --timeline a.json -o a.json true
	[ ! -e a.svg ]
	[ ! -e a.json ]
	echo old >a.svg
	ln a.svg a.json
	assert_usage_error 'same file' --timeline a.svg --timeline a.json true
	assert_usage_error 'same file' --timeline a.svg --log-fd 3 true 3>>a.json
	assert_equal "$(cat a.svg)" old
}

run_test_per_backend timeout_with_a_stalled_reader
for test in output_file old_contents_are_kept_until_a_result \
	old_contents_survive_a_failed_write old_contents_survive_a_full_disk links_are_preserved \
	bad_path_fails_before_the_run closed_standard_descriptors failed_writes \
	quiet_prints_only_errors command_finishes_after_the_reader_exits \
	reader_exit_ends_a_run_without_command messages_with_a_stalled_reader \
	signal_ends_the_wait_for_a_reader slow_reader_loses_nothing \
	acknowledgements_with_a_stalled_reader several_timelines one_file_for_two_options; do
	run_test "$test"
done
finish_tests
