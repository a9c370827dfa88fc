#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A count covers all of its target's work in the measured time, or is marked incomplete.
# shellcheck source=tools/perfstat/tests/cli/lib
# shellcheck disable=SC2016
. "$(dirname "$0")/lib"

run_perfstat_as_user()
{
	# shellcheck disable=SC2086
	assert_exit_status 0 $as_user perfstat --backend "$backend" "$@"
}

create_unreadable_program()
{
	cp "$(command -v perfstat-load)" unreadable
	chmod 111 unreadable
}

unreadable_command_is_not_counted()
{
	prepare_ordinary_user
	create_unreadable_program
	run_perfstat_as_user -x, -e faults,task-clock,duration_time ./unreadable faults 2000
	assert_line_count 2 '^<not counted>,'
	assert_match '^[1-9][0-9]*,ns,duration_time'
	assert_match 'set-id or unreadable program'
	run_perfstat_as_user -j -e faults -I 1000s --summary sh -c 'exec ./unreadable faults 2000'
	assert_line_count 2 '"counter-value" : "<not counted>"'
	run_perfstat_as_user -x, -r 2 -e faults --vs './unreadable faults 2000' \
		perfstat-load faults 2000
	assert_no_match '^faults.*(-100|,less$)'
	assert_match '^faults.*<not counted>'
}

unreadable_descendant_marks_counts_incomplete()
{
	prepare_ordinary_user
	create_unreadable_program
	script='./unreadable faults 2000; perfstat-load faults 1000; :'
	run_perfstat_as_user -x, -e faults sh -c "$script"
	assert_in_range 1000 "$(sum_counts faults)" 1900
	assert_match ',faults.*,incomplete$'
	run_perfstat_as_user -j -e faults sh -c "$script"
	assert_match '"incomplete" : true'
	run_perfstat_as_user -r 2 -e faults sh -c "$script"
	assert_match 'faults.*\(incomplete\)'
	# Enough records to wrap every ring of the perf_event backend.
	run_perfstat_as_user -x, -e faults \
		sh -c 'for i in $(seq 300); do perfstat-load faults 0; done'
	assert_no_match 'incomplete|set-id'
}

unreadable_child_of_a_running_process()
{
	skip_unless_root
	prepare_ordinary_user
	create_unreadable_program
	start_workload nobody 0 perfstat-load spawn 0 ./unreadable faults 2000
	run_perfstat_as_user -x, -e faults -p "$workload_pid" sh -c "$trigger_command"
	assert_match ',faults.*,incomplete$'
}

set_id_command_as_root()
{
	skip_unless_root
	cp "$(command -v perfstat-load)" set-id
	chgrp 65534 set-id
	chmod 2755 set-id
	run_perfstat -x, -e faults ./set-id faults 2000
	if [ "$backend" = perf_counter ]; then
		assert_in_range 2000 "$(sum_counts faults)" 2200
		assert_no_match 'incomplete|set-id'
	else
		assert_match '^<not counted>,'
	fi
}

ordinary_user_gets_context_switches()
{
	prepare_ordinary_user
	run_perfstat_as_user -x, -e cs,migrations perfstat-load sleeps 0 500
	assert_in_range 450 "$(sum_counts cs)" 5000
	[ "$backend" = perf_counter ] || assert_match '^<not counted>,,migrations'
	run_perfstat_as_user -x, -I 10 --summary -e cs:u perfstat-load sleeps 0 500
	assert_in_range 450 "$(sum_counts cs:u ^summary)" 5000
	[ "$backend" = perf_event ] || return 0
	assert_no_match '^[0-9.]+,0,'
	# The resource usage of a command covers its children, and all of its run time.
	for option in -i -D1; do
		run_perfstat_as_user -x, "$option" -e cs perfstat-load sleeps 0 50
		assert_match '^<not counted>,,cs'
	done
}

context_switches_ignore_mode_modifiers()
{
	run_perfstat -x, --all-user -e cs perfstat-load sleeps 0 500
	assert_in_range 450 "$(sum_counts cs)" 5000
}

user_time_excludes_older_children()
{
	start_workload reap 0 1000
	run_perfstat -x, -e user_time -p "$workload_pid" sh -c "$trigger_command"
	assert_in_range 0 "$(sum_counts user_time)" 3e8
}

user_time_includes_running_children()
{
	run_perfstat -x, -I 100 -e user_time sh -c 'perfstat-load spin 0 1000; :'
	# No interval gets the whole of the child's time when the child is reaped.
	assert_in_range 0 "$(cut -d, -f2 out | sort -n | tail -n 1)" 7e8
	assert_in_range 7e8 "$(sum_counts user_time)" 3e9
}

user_time_of_a_process_that_exits()
{
	mkfifo start
	sh -c 'read -r _ <start; exec perfstat-load spin 0 1000' &
	run_perfstat -x, -e user_time -p $! sh -c "echo >start; while kill -0 $! 2>/dev/null &&
		! grep -q ') Z' /proc/$!/stat; do sleep 0.1; done"
	assert_in_range 6e8 "$(sum_counts user_time)" 3e9
}

snapshot_totals_are_peaks()
{
	pages=$((32 * 256))
	for mode in '' '-r 2' '-I 1000s --summary --no-csv-summary'; do
		# shellcheck disable=SC2086
		run_perfstat -x, $mode -e rss,live-tasks perfstat-load faults "$pages"
		assert_in_range 32 "$(sum_counts rss '^[0-9.]+,MiB')" 40
		assert_equal "$(sum_counts live-tasks '^[0-9]+,,live')" 1
	done
	run_perfstat -x, -e rss,live-tasks perfstat-load children "$pages" 3 2 500
	assert_in_range 96 "$(sum_counts rss)" 110
	assert_equal "$(sum_counts live-tasks)" 4
	run_perfstat -x, -r 3 -e rss --vs "perfstat-load faults $pages" perfstat-load faults 0
	assert_match '^rss,MiB,,[0-9.]+,[0-9.]+,3[2-9]\.'
}

threads_share_one_address_space()
{
	skip_unless_backend perf_counter
	start_workload waiting 2048 a b c d
	tids=$(grep -lx '[a-d]' /proc/"$workload_pid"/task/*/comm | cut -d/ -f5 | tr '\n' ,)
	run_perfstat -x, -e rss -t "$tids" sh -c "$trigger_command"
	assert_in_range 32 "$(sum_counts rss)" 40
}

command_row_has_its_name()
{
	skip_unless_root
	cp "$(command -v perfstat-load)" renamed
	run_perfstat -x, -a --per-thread -e faults sh -c 'exec ./renamed faults 5000'
	assert_in_range 5000 "$(sum_counts faults ^renamed-)" 5500
}

many_pids_as_an_ordinary_user()
{
	prepare_ordinary_user
	# shellcheck disable=SC2086
	$as_user perfstat-load idle 0 1106 >pids &
	trap 'kill $!' EXIT
	until [ "$(wc -l <pids)" = 1 ]; do sleep 0.1; done
	run_perfstat_as_user -x, -e faults -p "$(cat pids)" true
	assert_in_range 0 "$(sum_counts faults)" 100000
}

tree_of_many_pids_loses_no_record()
{
	skip_unless_backend perf_counter
	start_workload spawn 0 perfstat-load storm 0 4000
	perfstat-load idle 0 49 >pids &
	trap 'kill $! $workload_pid' EXIT
	until [ "$(wc -l <pids)" = 1 ]; do sleep 0.1; done
	# perfstat is stopped during the forks, so the ring must hold all their records.
	run_perfstat -x, --tree -e faults -p "$workload_pid,$(cat pids)" \
		sh -c "kill -STOP \$PPID; $trigger_command; kill -CONT \$PPID"
	assert_no_match lost
	assert_line_count 4051 '^process,'
}

seccomp_refusal_falls_back()
{
	skip_unless_backend perf_counter
	skip_unless_backend perf_event
	for errno in 1 13 38; do
		set -- perfstat-load deny-syscall 0 \
			"$(cat /sys/kernel/perf_counter/syscall)" "$errno"
		assert_exit_status 0 "$@" perfstat -v -x, -e faults perfstat-load faults 1000
		assert_in_range 1000 "$(sum_counts faults)" 1200
		assert_match 'counted by perf_event'
		"$@" perfstat --list page-faults >out
		assert_match '^page-faults .* perf_event'
	done
}

oversized_group_is_refused()
{
	skip_unless_guest
	[ "$(uname -m)" = aarch64 ] || skip_test 'needs an Arm PMU'
	assert_perfstat_status 125 -e '{r8,r8:u,r8:k,r11,r11:u,r11:k,r0,r0:u,r0:k}' touch ran
	assert_match "is not supported together with the rest"
	[ ! -e ran ]
	run_perfstat -x, -e '{cycles,r11:u,r11:k}' true
	assert_in_range 1 "$(sum_counts cycles)" 1e12
}

for test in unreadable_command_is_not_counted \
	unreadable_descendant_marks_counts_incomplete unreadable_child_of_a_running_process \
	set_id_command_as_root ordinary_user_gets_context_switches \
	context_switches_ignore_mode_modifiers command_row_has_its_name \
	many_pids_as_an_ordinary_user oversized_group_is_refused; do
	run_test_per_backend "$test"
done
for test in user_time_excludes_older_children user_time_includes_running_children \
	user_time_of_a_process_that_exits snapshot_totals_are_peaks \
	threads_share_one_address_space tree_of_many_pids_loses_no_record \
	seccomp_refusal_falls_back; do
	run_test "$test"
done
finish_tests
