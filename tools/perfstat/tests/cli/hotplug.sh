#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# CPUs and cgroups that are added and removed during a run.
# shellcheck source=tools/perfstat/tests/cli/lib
# shellcheck disable=SC2016
. "$(dirname "$0")/lib"

# Writes the script "functions". Its sync_perfstat returns once perfstat has handled what
# happened before the call.
prepare_control()
{
	mkfifo control ack
	cat >functions <<-END
		sync_perfstat() { echo ping >control; read -r _ <ack; }
		fault_in_cgroup() { sh -c \
			"echo 0 >/sys/fs/cgroup/\$1/cgroup.procs; exec perfstat-load faults \$2"; }
	END
}

# run_perfstat_on_script SCRIPT ARG...
run_perfstat_on_script()
{
	script=$1
	shift
	run_perfstat -x, --control fifo:control,ack "$@" sh -c ". ./functions; set -e; $script"
}

prepare_cgroups()
{
	skip_unless_guest
	prepare_control
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	parent=hotplug-$$-$tests_run
	mkdir -p "/sys/fs/cgroup/$parent/web"
	trap 'find "/sys/fs/cgroup/$parent" -depth -type d -exec rmdir {} +' EXIT
}

prepare_cpu()
{
	skip_unless_guest
	prepare_control
	online=/sys/devices/system/cpu/cpu1/online
	[ -e $online ] || skip_test 'needs two CPUs'
	trap 'echo 1 >$online' EXIT
}

recreated_cgroup_is_counted()
{
	prepare_cgroups
	path=/sys/fs/cgroup/$parent
	run_perfstat_on_script "fault_in_cgroup $parent/web 1000
		rmdir $path/web; mkdir $path/web; sync_perfstat; fault_in_cgroup $parent/web 2000
		rmdir $path/web $path; mkdir \
			-p $path/web; sync_perfstat; fault_in_cgroup $parent/web 4000" \
		-I 50 --summary -e faults -G "$parent/web"
	assert_in_range 7000 "$(sum_counts faults ^summary)" 7900
	assert_equal "$(sum_counts faults '^[0-9]')" "$(sum_counts faults ^summary)"
	assert_no_match incomplete
}

new_cgroup_gets_rows()
{
	prepare_cgroups
	path=/sys/fs/cgroup/$parent
	run_perfstat_on_script \
		"fault_in_cgroup $parent/web 1000; mkdir -p $path/web2/nested $path/other
		sync_perfstat
		fault_in_cgroup $parent/web2/nested 2000; fault_in_cgroup $parent/other 500" \
		-I 50 --summary -e faults,task-clock --for-each-cgroup "$parent/web.*"
	assert_in_range 1000 "$(sum_counts faults "^summary.*/web,")" 1300
	assert_in_range 2000 "$(sum_counts faults "^summary.*/web2,")" 2300
	assert_in_range 2000 "$(sum_counts faults "^summary.*/web2/nested,")" 2300
	assert_match "^summary,[0-9]+,,faults,$parent/web2,.*/sec$"
	assert_no_match other
}

cgroup_opened_late_is_incomplete()
{
	prepare_cgroups
	run_perfstat_on_script \
		"kill -STOP \$PPID; mkdir /sys/fs/cgroup/$parent/web2
		fault_in_cgroup $parent/web2 1000
		kill -CONT \$PPID; sync_perfstat; fault_in_cgroup $parent/web2 1000" \
		-e faults --for-each-cgroup "$parent/web.*"
	assert_match '/web2,.*,incomplete$'
	assert_no_match '/web,.*,incomplete$'
}

cpu_that_comes_online_is_counted()
{
	prepare_cpu
	script="echo 1 >$online; sync_perfstat; taskset 2 perfstat-load faults 5000"
	for mode in -a '-a -A' '-a --per-core' '-G /'; do
		echo 0 >$online
		# shellcheck disable=SC2086
		run_perfstat_on_script "$script" -e faults,cs $mode
		assert_in_range 5000 "$(sum_counts faults)" 7000
		# perf_event misses what the CPU does before its events are opened.
		if [ "$backend" = perf_event ]; then
			assert_match incomplete
		else
			assert_no_match incomplete
		fi
	done
	echo 0 >$online
	run_perfstat_on_script "$script" -e faults -a -A
	assert_in_range 5000 "$(sum_counts faults ^CPU1,)" 7000
}

cpu_is_counted_after_offline_and_online()
{
	prepare_cpu
	pinned='taskset 2 perfstat-load faults 2000'
	for mode in -a '-C 1' '-a -r 2'; do
		# shellcheck disable=SC2086
		run_perfstat_on_script \
			"echo 1 >$online; sync_perfstat; $pinned; echo 0 >$online; echo 1 >$online
			sync_perfstat; $pinned; echo 0 >$online" -e cs,faults,minor-faults $mode
		assert_in_range 4000 "$(sum_counts faults)" 6000
		assert_in_range 4000 "$(sum_counts minor-faults)" 6000
		echo 1 >$online
	done
}

for test in recreated_cgroup_is_counted new_cgroup_gets_rows \
	cgroup_opened_late_is_incomplete cpu_that_comes_online_is_counted \
	cpu_is_counted_after_offline_and_online; do
	run_test_per_backend "$test"
done
finish_tests
