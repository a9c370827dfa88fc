#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Commands, running tasks, CPUs and cgroups, and the permissions for them.
# shellcheck source=tools/perfstat/tests/cli/lib
# shellcheck disable=SC2016
. "$(dirname "$0")/lib"

children_are_counted()
{
	run_perfstat -x, -e faults perfstat-load children 1000 2 2 0
	assert_in_range 2000 "$(sum_counts faults)" 2300
	run_perfstat -x, -i -e faults perfstat-load children 1000 2 2 0
	assert_in_range 1 "$(sum_counts faults)" 200
}

backends_agree()
{
	skip_unless_backend perf_counter
	skip_unless_backend perf_event
	for backend in perf_counter perf_event; do
		run_perfstat -x, -e faults:u,minor-faults:k perfstat-load threads 1000 a b
		echo "$(sum_counts faults:u) $(sum_counts minor-faults:k)" >>counts
	done
	{ read -r user kernel && read -r other_user other_kernel; } <counts
	assert_in_range 2000 "$user" 2200
	assert_in_range "$((user - 5))" "$other_user" "$((user + 5))"
	assert_in_range "$((kernel - 2))" "$other_kernel" "$((kernel + 2))"
}

short_lived_threads_are_counted_once()
{
	start_workload churn 1000 4
	run_perfstat -x, -e faults,minor-faults -p "$workload_pid" sh -c "$trigger_command"
	assert_in_range 4000 "$(sum_counts faults)" 4800
	assert_in_range 4000 "$(sum_counts minor-faults)" 4800
}

thread_in_pending_clone_is_counted()
{
	skip_unless_guest
	[ "$(nproc)" -gt 1 ] || skip_test 'needs two CPUs'
	start_workload preempted-clone 1000 300
	run_perfstat -x, -e faults -p "$workload_pid" sh -c "$trigger_command"
	assert_in_range 1000 "$(sum_counts faults)" 1200
}

exec_while_attaching()
{
	skip_unless_guest
	skip_unless_backend perf_event
	start_workload exec-when-traced 0 perfstat-load waiting 1000 a
	assert_exit_status 0 timeout -s KILL 60 perfstat --backend perf_event -x, -e faults \
		-p "$workload_pid" \
		sh -c "read -r _ <&4; $trigger_command"
	assert_in_range 1000 "$(sum_counts faults)" 1300
}

run_ends_when_the_target_exits()
{
	for option in -p -t; do
		start_workload waiting 0
		perfstat --backend "$backend" -x, -I 10 -e faults "$option" "$workload_pid" 2>out &
		wait_for_match faults out
		kill "$workload_pid"
		wait "$!"
		rm out
	done
	assert_usage_error 'no process or thread 2147483647' -p 2147483647
}

threads_of_a_process()
{
	start_workload waiting 500 one two
	run_perfstat -x, -e faults --per-thread -p "$workload_pid" sh -c "$trigger_command"
	assert_in_range 500 "$(sum_counts faults ^one-)" 550
	assert_in_range 500 "$(sum_counts faults ^two-)" 550
	assert_in_range 0 "$(sum_counts faults "^perfstat-load-$workload_pid,")" 50
}

one_thread()
{
	start_workload waiting 500 one two
	tid=$(grep -l two /proc/"$workload_pid"/task/*/comm | cut -d/ -f5)
	run_perfstat -x, -e faults -t "$tid" sh -c "$trigger_command"
	assert_in_range 500 "$(sum_counts faults)" 550
}

threads_of_a_command()
{
	skip_unless_exact_task_counts
	run_perfstat -x, -I 10 --summary -e faults --per-thread perfstat-load threads 500 one two
	assert_in_range 500 "$(sum_counts faults ^summary,one-)" 550
	assert_in_range 500 "$(sum_counts faults ^summary,two-)" 550
	assert_equal "$(sum_counts faults '^[0-9]')" "$(sum_counts faults ^summary)"
}

system_wide_per_thread()
{
	skip_unless_root
	start_workload waiting 500 unique-name
	run_perfstat -x, -e faults -a --per-thread sh -c "$trigger_command"
	assert_in_range 500 "$(sum_counts faults ^unique-name-)" 550
}

kernel_thread()
{
	skip_unless_guest
	skip_unless_backend perf_event
	assert_exit_status 0 perfstat -v -e cs -p 2 true
	assert_match 'Counted by perf_event'
}

# Before Linux 5.13, perf_event_open() fails with EINVAL for the inherit_thread attribute.
no_inherit_names_the_oldest_kernel()
{
	skip_unless_backend perf_event
	syscall_number=241
	[ "$(uname -m)" != x86_64 ] || syscall_number=298
	assert_exit_status 125 perfstat-load deny-syscall 0 "$syscall_number" 22 \
		perfstat --backend perf_event -i -e faults -p $$ true
	assert_match 'Linux 5\.13 or later'
}

cpu_targets()
{
	skip_unless_root
	cpu_count=$(grep -c '^cpu[0-9]' /proc/stat)
	run_perfstat -x, -a -A -e cpu-clock,faults perfstat-load faults 2000
	assert_line_count "$cpu_count" '^CPU[0-9]+,[0-9.]+,msec,cpu-clock,'
	assert_in_range 2000 "$(sum_counts faults)" 1e9
	run_perfstat -x, -C 0 -A -e cs true
	assert_line_count 1 '^CPU0,'
	run_perfstat -x, --timeout 20
	assert_match '^[0-9.]+,msec,cpu-clock,'
	run_perfstat -x, -a --per-node -e cs true
	assert_match "^N0,[0-9]+,[0-9]+,,cs,"
}

cgroup_targets()
{
	skip_unless_guest
	parent=perfstat-$$-$backend
	# Enabling any controller also activates the implicit perf_event controller.
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "/sys/fs/cgroup/$parent/a" "/sys/fs/cgroup/$parent/b"
	trap 'rmdir "/sys/fs/cgroup/$parent"/[ab] "/sys/fs/cgroup/$parent"' EXIT
	script="echo 0 >/sys/fs/cgroup/$parent/a/cgroup.procs; exec perfstat-load faults 1000"
	run_perfstat -x, -e faults --for-each-cgroup "$parent,$parent/[ab]" sh -c "$script"
	assert_in_range 1000 "$(sum_counts faults ",$parent,")" 1300
	assert_in_range 1000 "$(sum_counts faults ",$parent/a,")" 1300
	assert_equal "$(sum_counts faults ",$parent/b,")" 0
	run_perfstat -x, -a -e faults,minor-faults,cs -G "$parent/b,$parent/a" sh -c "$script"
	assert_equal "$(sum_counts faults)" 0
	assert_in_range 1000 "$(sum_counts minor-faults)" 1300
	assert_match ',cs,,[0-9]+,'
	assert_usage_error "cannot open the cgroup 'absent'" -G absent true
}

ordinary_user()
{
	skip_unless_root
	[ "$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo 2)" = 2 ] ||
		skip_test 'needs perf_event_paranoid=2'
	# The build directory may be inaccessible to other users.
	chmod 755 "$work_directory" .
	cp "$(command -v perfstat)" .
	set -- perfstat-load nobody 0 ./perfstat --backend "$backend"
	assert_exit_status 0 "$@" -x, -e faults /bin/sh -c :
	if [ "$backend" = perf_event ]; then assert_match '^[1-9][0-9]*,,faults:u,'; else \
		assert_match ',faults,'; fi
	assert_exit_status 125 "$@" -a /bin/sh -c :
	assert_match \
		"may not count whole CPUs: use sudo, or allow it with sysctl kernel.${backend}_paranoid=0"
	assert_line_count 1
	assert_exit_status 125 "$@" -e cycles:k /bin/sh -c :
	assert_match "'cycles:k' in kernel mode.*kernel.${backend}_paranoid=1"
	assert_exit_status 125 "$@" -p $$
	assert_match "task $$: it is another user's"
}

for test in children_are_counted short_lived_threads_are_counted_once \
	thread_in_pending_clone_is_counted run_ends_when_the_target_exits threads_of_a_process \
	one_thread system_wide_per_thread cpu_targets cgroup_targets ordinary_user; do
	run_test_per_backend "$test"
done
run_test backends_agree
run_test exec_while_attaching
run_test_per_backend threads_of_a_command
run_test kernel_thread
run_test no_inherit_names_the_oldest_kernel
finish_tests
