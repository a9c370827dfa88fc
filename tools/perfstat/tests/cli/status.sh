#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Exit statuses, signals, and the command's life cycle.
# shellcheck source=tools/perfstat/tests/cli/lib
# shellcheck disable=SC2016
. "$(dirname "$0")/lib"

exit_status_is_propagated()
{
	for mode in '-x,' '-I 100' '-r 2' -n; do
		# shellcheck disable=SC2086
		assert_perfstat_status 3 $mode sh -c 'exit 3'
	done
	assert_perfstat_status 137 -I 100 -x, -e faults sh -c 'kill -9 $$'
	assert_in_range 1 "$(sum_counts faults)" 10000
}

exec_failure_is_reported()
{
	assert_perfstat_status 127 no-such-command
	assert_match "cannot run 'no-such-command': No such file"
	assert_line_count 1
	assert_perfstat_status 126 -r 3 /dev/null
	assert_match "cannot run '/dev/null'"
}

timeout_advances_while_stopped()
{
	assert_perfstat_status 124 --timeout 2s -x, -e duration_time \
		sh -c "sleep 0.1; kill -STOP \$PPID; sleep 2; kill -CONT \$PPID; exec sleep 1000"
	assert_in_range 2e9 "$(sum_counts duration_time)" 3.5e9
}

timeout_terminates_the_command()
{
	assert_perfstat_status 124 --timeout 0.1s -x, -e faults sleep 1000
	assert_in_range 0 "$(sum_counts faults)" 10000
}

failed_run_stops_the_series()
{
	assert_perfstat_status 5 -r 9 -e faults \
		sh -c 'echo >>runs; [ "$(wc -l <runs)" -lt 3 ] || exit 5'
	assert_equal "$(wc -l <runs)" 3
	assert_match '\(2 runs\)'
	assert_match 'stopped in run 3, with status 5'
	assert_perfstat_status 1 -r 2 -e faults --vs false true
	assert_match 'stopped in run 1 of B \(--vs\),'
	assert_perfstat_status 1 -r 2 -e faults --vs true false
	assert_match 'stopped in run 1 of A,'
}

sigint_stops_the_series()
{
	assert_perfstat_status 130 -r 9 -e faults sh -c \
		'echo >>runs; [ "$(wc -l <runs)" -lt 3 ] || { trap "" INT; kill -INT $PPID; }'
	assert_equal "$(wc -l <runs)" 3
	assert_match '\(2 runs\)'
}

sigterm_is_forwarded()
{
	assert_perfstat_status 143 -x, -e faults sh -c 'echo $$ >pid; kill $PPID; exec sleep 1000'
	assert_in_range 1 "$(sum_counts faults)" 10000
	[ ! -e "/proc/$(cat pid)" ]
}

# assert_terminated_by SIGNAL_NUMBER ARG...: unlike a shell, xargs reports death by a signal
assert_terminated_by()
{
	signal_number=$1
	shift
	assert_exit_status 125 xargs perfstat --backend "$backend" -x, -e faults "$@"
	assert_match "terminated by signal $signal_number"
	assert_match ',faults'
}

terminates_by_the_signal_it_received()
{
	for number in 1 2 3 15; do
		# The command may have inherited SIG_IGN, so the second run does not depend on it.
		assert_terminated_by "$number" -r 3 sh -c \
			"[ ! -e ran$number ] || { trap '' $number; kill -$number \$PPID; }; : >ran$number"
	done
	for mode in -i '-I 100' '-r 2'; do
		# shellcheck disable=SC2086
		assert_terminated_by 15 $mode sh -c 'kill $PPID; exec sleep 1000'
	done
}

terminates_by_signal_without_a_command()
{
	sh -c 'echo $$ >pid; exec sleep 1000' &
	wait_for_match . pid
	trap 'kill "$(cat pid)"' EXIT
	# The signal is sent once an interval has been printed.
	(wait_for_match faults out && kill "$(cat perfstat_pid)") &
	assert_terminated_by 15 -I 10 -p "$(cat pid)" --pre 'echo $PPID >perfstat_pid'
}

handled_signal_keeps_the_status()
{
	for status in 0 3 143; do
		script="trap 'exit $status' TERM; kill \$PPID; while :; do sleep 0.05; done"
		assert_perfstat_status "$status" -e faults sh -c "$script"
	done
	assert_exit_status 123 xargs perfstat -e faults sh -c "$script"
}

every_run_reads_the_same_file_input()
{
	printf '%s\n' 1 2 3 >input
	{
		read -r _
		run_perfstat -e faults -r 2 --warmup 1 --pre 'cat >/dev/null' --vs cat cat
	} <input >actual
	assert_equal "$(tr -d '\n' <actual)" 232323232323
	cp input copy
	run_perfstat -e faults -r 2 sh -c 'cat <&3; cat <&4' 3<input 4<>copy >actual
	assert_equal "$(tr -d '\n' <actual)" 123123123123
}

read_write_outputs_are_not_rewound()
{
	run_perfstat -e faults -r 3 sh -c 'echo x; echo y >&3' 1<>first 3<>second
	assert_equal "$(cat first second | tr -d '\n')" xxxyyy
}

consumed_pipe_is_refused()
{
	echo data | assert_perfstat_status 125 -e faults -r 3 cat >actual
	assert_match 'cannot repeat the command: it read from a pipe on descriptor 0'
	assert_equal "$(cat actual)" data
	yes | assert_perfstat_status 125 -e faults --warmup 1 head -n 100000 >/dev/null
	{ wait_for_match . started; echo late; } |
		assert_perfstat_status 125 -e faults -r 2 sh -c 'echo 1 >started; cat'
	echo data | assert_perfstat_status 125 -e faults -r 2 sh -c 'cat <&3' 3<&0 </dev/null
	assert_match 'pipe on descriptor 3'
	echo data | run_perfstat -e faults cat
}

unread_pipe_is_not_consumed()
{
	yes | run_perfstat -e faults -r 3 true
	{ wait_for_match . finished; } | { run_perfstat -e faults -r 3 true; echo 1 >finished; }
	seq 3 | while read -r line; do
		run_perfstat -e faults -r 2 true
		echo "$line"
	done >actual
	assert_equal "$(tr -d '\n' <actual)" 123
	seq 3 | run_perfstat -e faults -r 3 --pre 'read -r _' true
	: | run_perfstat -e faults -r 3 cat
	# A two-way channel, as make's jobserver is.
	mkfifo tokens
	run_perfstat -e faults -r 3 sh -c 'echo >&3; read -r _ <&3' 3<>tokens
}

# Sets $read_count to perfstat's read calls, without those of its children, in $1 runs.
count_reads_with_daemons()
{
	run_perfstat -e faults -r "$1" sh -c \
		'sleep 1000 & echo $! >>pids; grep syscr /proc/$PPID/task/$PPID/io >io'
	xargs kill <pids
	rm pids
	assert_match "^perfstat: $1 processes were still running"
	read_count=$(sed 's/.* //' io)
}

daemon_scan_cost_is_linear()
{
	[ -e /proc/self/io ] || skip_test 'needs /proc/PID/io'
	count_reads_with_daemons 10
	limit=$((12 * read_count))
	count_reads_with_daemons 100
	assert_in_range 1 "$read_count" "$limit"
}

daemon_is_reported_once()
{
	# The second run orphans a grandchild that the first run left.
	run_perfstat -e faults -r 2 sh -c 'if [ -e parent ]; then
			kill "$(cat parent)"
			while [ -e "/proc/$(cat parent)" ]; do sleep 0.05; done
		else
			sh -c "sleep 1000 & echo \$! >child; wait" &
			echo $! >parent
			until [ -s child ]; do sleep 0.05; done
		fi'
	kill "$(cat child)"
	assert_match '2 processes were still running'
}

children_left_running()
{
	run_perfstat -e faults sh -c 'for i in 1 2 3; do sleep 1000 & echo $! >>pids; done'
	xargs kill <pids
	assert_match '3 processes were still running'
	run_perfstat -e faults sh -c 'true & wait'
	assert_no_match running
}

preexisting_children_are_not_reported()
{
	assert_exit_status 0 sh -c 'sleep 1000 & echo $! >pid; exec perfstat -e faults true'
	kill "$(cat pid)"
	assert_no_match running
}

command_inherits_signal_state_and_rlimits()
{
	print_state='grep -E "^Sig(Blk|Ign)|open files" /proc/self/status /proc/self/limits'
	events=cs,cs,cs,cs,cs,cs,cs,cs
	sh -c "ulimit -Sn 20; trap '' HUP; exec $print_state" >expected
	assert_exit_status 0 sh -c "ulimit -Sn 20; trap '' HUP
		exec perfstat --backend $backend -r 2 -x, \
			-e $events,$events,$events $print_state" >actual
	assert_line_count 24 '^[0-9]+,,cs'
	cat expected expected | cmp - actual
}

hooks_and_warmup()
{
	run_perfstat -x, -e faults --warmup 1 -r 2 --pre 'printf "("' \
		--post 'printf ")"' printf x >order
	assert_equal "$(cat order)" '(x)(x)(x)'
	assert_perfstat_status 4 --pre 'exit 4' touch ran
	[ ! -e ran ]
	# Only the first run is costly.
	run_perfstat -x, -e faults --warmup 1 -r 2 \
		sh -c '[ -e warm ] || perfstat-load faults 4000; : >warm'
	assert_in_range 1 "$(sum_counts faults)" 1000
}

vs_compares_two_commands()
{
	run_perfstat -x, -e faults -r 4 --vs 'perfstat-load faults 2000' perfstat-load faults 1000
	assert_match \
		'^faults(:u)?,,,10[0-9.]+,[0-9.]+,20[0-9.]+,[0-9.]+,9[0-9.]+,[0-9.]+,[0-9.]+,more$'
	assert_match '^elapsed,msec,'
	run_perfstat -e major-faults -r 2 --warmup 1 --vs "printf 'B'" printf A >order
	assert_equal "$(cat order)" ABBAAB
	assert_match '^ major-faults.* noise$'
	run_perfstat -j -e faults -r 5 --vs 'perfstat-load faults 500' perfstat-load faults 500
	assert_match '"event" : "faults.*"verdict" : "noise"'
}

for test in exit_status_is_propagated timeout_terminates_the_command sigterm_is_forwarded \
	terminates_by_the_signal_it_received terminates_by_signal_without_a_command \
	command_inherits_signal_state_and_rlimits; do
	run_test_per_backend "$test"
done
for test in exec_failure_is_reported failed_run_stops_the_series sigint_stops_the_series \
	children_left_running preexisting_children_are_not_reported hooks_and_warmup \
	vs_compares_two_commands; do
	run_test "$test"
done
for test in handled_signal_keeps_the_status every_run_reads_the_same_file_input \
	read_write_outputs_are_not_rewound consumed_pipe_is_refused unread_pipe_is_not_consumed \
	daemon_scan_cost_is_linear daemon_is_reported_once; do
	run_test "$test"
done
run_test timeout_advances_while_stopped
finish_tests
