#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Event names, on this machine's PMUs and on mock PMUs.
# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/lib"

event_names_ignore_case_and_spaces()
{
	run_perfstat -x, -I 0.5s -e 'FAULTS:U, cs,' -e '{Page_Faults, task-clock}:u' true
	assert_line_count 4 ',(FAULTS:U|cs(:u)?|Page_Faults|task-clock),'
	assert_usage_error "unknown event 'task-clok'; did you mean 'task-clock'\?" \
		-e task-clok true
}

sampling_modifiers_keep_the_count()
{
	run_perfstat -x, -e 'faults:u,faults:upp,faults:uP,{faults,cs}:uS,faults:ue' \
		perfstat-load faults 500
	assert_in_range 500 "$(sum_counts faults:ue)" 2000
	for event in faults:upp faults:uP; do
		assert_equal "$(sum_counts $event)" "$(sum_counts faults:ue)"
	done
	assert_usage_error "'b' in 'faults:b' needs BPF" -e faults:b true
}

group_option()
{
	run_perfstat -x, -g perfstat-load faults 500
	assert_in_range 500 "$(sum_counts page-faults)" 2000
}

presets_name_the_missing_event()
{
	export SYSFS_PATH="$PWD"
	assert_usage_error "--topdown needs .*'topdown-retiring'" --topdown true
	assert_usage_error "--transaction. needs the event 'cycles-t'" -T true
	assert_usage_error "--smi-cost needs the event 'aperf'" --smi-cost true
	assert_usage_error "--cputype 'atom' is not a core PMU" --cputype atom true
}

unsupported_member()
{
	# No PMU counts stores to the instruction cache.
	assert_perfstat_status 125 -e '{faults,L1-icache-stores}' touch ran
	assert_match "'L1-icache-stores(:u)?' is not supported"
	[ ! -e ran ]
	run_perfstat -x, -e faults,L1-icache-stores true
	assert_match '^<not supported>,,L1-icache-stores'
	assert_in_range 1 "$(sum_counts faults)" 1000
}

weak_group()
{
	skip_unless_backend perf_event
	assert_exit_status 0 perfstat -x, -e '{faults,L1-icache-stores}:W' true
	assert_match '^<not supported>,,L1-icache-stores'
	assert_in_range 1 "$(sum_counts faults)" 1000
}

many_events()
{
	events=$(awk 'BEGIN { for (i = 0; i < 50; i++) printf "{faults,minor-faults,cs}," }')
	run_perfstat -x, -e "$events" perfstat-load faults 100
	assert_line_count 150
	assert_equal "$(grep ,faults out | cut -d, -f1 | sort -u | wc -l)" 1
}

both_backends_in_one_run()
{
	skip_unless_backend perf_counter
	skip_unless_backend perf_event
	assert_exit_status 0 perfstat -v -e faults,alignment-faults true
	assert_match 'Counted by perf_counter and perf_event'
	assert_usage_error "perf_counter cannot count 'dummy'" --backend perf_counter -e dummy true
}

stock_kernel_rejects_only_the_perf_counter_backend()
{
	skip_unless_backend perf_event
	mkdir -p devices/system/cpu
	cat /sys/devices/system/cpu/online >devices/system/cpu/online
	export SYSFS_PATH="$PWD"
	assert_usage_error 'needs a kernel with perf_counter; scripts/vm' --backend=perf_counter true
	for option in --tree --timeline=t.svg --per-thread -erss; do
		assert_exit_status 0 perfstat -e faults "$option" true
		assert_match '[0-9] +faults'
	done
}

real_pmu()
{
	skip_unless_root
	skip_unless_backend perf_event
	for pmu in /sys/bus/event_source/devices/*; do
		case $pmu in
		*/msr) alias=tsc ;;
		*/armv8*) alias=cpu_cycles ;;
		*) continue ;;
		esac
		assert_exit_status 0 perfstat -x, \
			-e "$alias,${pmu##*/}/$(cat "$pmu/events/$alias"),name=by_terms/" true
		assert_in_range 1000 "$(sum_counts "$alias")" 1e12
		assert_in_range 1000 "$(sum_counts by_terms)" 1e12
		return
	done
	skip_test 'no known PMU'
}

tracepoint_pattern()
{
	[ -r /sys/kernel/tracing/events/sched ] || skip_test 'needs tracefs'
	skip_unless_backend perf_event
	assert_exit_status 0 perfstat -x, -e 'faults,sched:sched_process_f*' \
		perfstat-load children 0 3 2 0
	assert_equal "$(sum_counts sched:sched_process_fork)" 3
}

# write_sysfs_file PATH TEXT
write_sysfs_file()
{
	mkdir -p "$SYSFS_PATH/${1%/*}"
	echo "$2" >"$SYSFS_PATH/$1"
}

# Creates two identical uncore PMUs whose events map to perf_event's software events.
create_mock_pmus()
{
	skip_unless_backend perf_event
	export SYSFS_PATH="$PWD/sys"
	for pmu in bus/event_source/devices/uncore_box_0 bus/event_source/devices/uncore_box_1; do
		write_sysfs_file $pmu/type 1
		write_sysfs_file $pmu/format/event config:0-7
		write_sysfs_file $pmu/events/touched event=2
		write_sysfs_file $pmu/events/touched.scale 0.5
		write_sysfs_file $pmu/events/touched.unit pairs
		write_sysfs_file $pmu/events/snapshot event=2
		write_sysfs_file $pmu/events/snapshot.snapshot 1
		write_sysfs_file $pmu/events/clock event=0
		write_sysfs_file $pmu/events/clock.per-pkg 1
	done
}

scale_and_unit()
{
	create_mock_pmus
	assert_exit_status 0 perfstat -x, -e box/touched/,faults perfstat-load faults 1000
	assert_match "^$(sum_counts faults)\.00,pairs,box/touched/"
	assert_exit_status 0 perfstat -x, --no-merge -e box/touched/ true
	assert_line_count 2 ',pairs,uncore_box_[01]/touched/'
}

smi_cost_adds_its_events()
{
	skip_unless_backend perf_event
	export SYSFS_PATH="$PWD/sys"
	write_sysfs_file bus/event_source/devices/msr/type 1
	write_sysfs_file bus/event_source/devices/msr/events/aperf config=2
	write_sysfs_file bus/event_source/devices/msr/events/smi config=5
	assert_exit_status 0 perfstat -x, --all-user --smi-cost perfstat-load faults 500
	assert_in_range 500 "$(sum_counts msr/aperf/)" 2000
	assert_line_count 3 ',(msr/aperf/|msr/smi/|cycles),'
}

snapshot_is_not_subtracted()
{
	create_mock_pmus
	assert_exit_status 0 perfstat -x, -I 10 --summary \
		-e uncore_box_0/snapshot,name=snapshot/,faults \
		perfstat-load children 500 1 2 100
	assert_equal "$(sum_counts snapshot ^summary)" "$(sum_counts faults ^summary)"
	assert_equal "$(grep -v ^summary out | grep ,snapshot | tail -n 1 | cut -d, -f2)" \
		"$(sum_counts snapshot ^summary)"
}

per_package_event_is_counted_once()
{
	skip_unless_root
	create_mock_pmus
	write_sysfs_file devices/system/cpu/online "$(cat /sys/devices/system/cpu/online)"
	assert_exit_status 0 perfstat -x, -a -A -e uncore_box_0/clock/ true
	assert_line_count 1 '^CPU0,[1-9]'
	assert_line_count 1
	# With a cpumask it counts its CPU, even beside a command's own events.
	write_sysfs_file bus/event_source/devices/uncore_box_0/cpumask 0
	assert_exit_status 0 perfstat -x, -e uncore_box_0/clock/,faults sleep 0.1
	assert_in_range 1e8 "$(sum_counts uncore_box_0/clock/)" 1e11
}

for test in event_names_ignore_case_and_spaces unsupported_member many_events \
	sampling_modifiers_keep_the_count group_option; do
	run_test_per_backend "$test"
done
for test in weak_group both_backends_in_one_run stock_kernel_rejects_only_the_perf_counter_backend \
	real_pmu tracepoint_pattern scale_and_unit snapshot_is_not_subtracted \
	per_package_event_is_counted_once presets_name_the_missing_event \
	smi_cost_adds_its_events; do
	run_test "$test"
done
finish_tests
