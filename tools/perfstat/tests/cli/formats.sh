#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The layouts that scripts written for perf stat rely on.
# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/lib"

source_directory=$(cd "$(dirname "$0")/../.." && pwd)
user_suffix='(:u)?'
timestamp='[0-9]+\.[0-9]{9}'

table_format()
{
	run_perfstat true
	assert_match "^ Performance counter stats for 'true':$"
	assert_match \
		"^ +[0-9]+\.[0-9]{2} msec task-clock$user_suffix +# +[0-9]+\.[0-9]{3} CPUs utilized$"
	assert_match "^ +[1-9][0-9]* +page-faults$user_suffix +# +[0-9.]+ [KM]?/sec$"
	assert_equal "$(sed -En '4,11s/^.{24}([a-z-]+).*/\1/p' out | tr '\n' ' ')" \
		'task-clock context-switches cpu-migrations page-faults cycles instructions branches branch-misses '
	assert_line_count 3 "^ +$timestamp seconds (time elapsed|user|sys)$"
	run_perfstat -e faults true
	assert_match "^ +[0-9]+ {6}faults$user_suffix$"
}

footer_ends_with_the_times()
{
	run_perfstat -r 3 true
	tail -n 2 out >footer
	assert_match 'seconds time elapsed' footer
	run_perfstat -r 2 --vs true true
	assert_no_match 'Counted by'
	run_perfstat -v true
	assert_match "^ Counted by $backend\.$"
}

terminal_output()
{
	script -qec true /dev/null >/dev/null 2>&1 ||
		skip_test 'needs script(1) and a pseudoterminal'
	escape=$(printf '\033')
	script -qec "perfstat --backend $backend -e faults true" /dev/null >out
	assert_match "^ Counted by $backend\."
	script -qec 'perfstat -e faults -o result true' /dev/null >out
	assert_no_match 'Counted by' result
	script -qec 'perfstat -e faults -I 10 --interval-count 3 --interval-clear -p $$' \
		/dev/null >out
	assert_line_count 3 "$escape\[H$escape\[2J"
	run_perfstat -e faults -I 10 --interval-count 3 --interval-clear -p $$
	assert_line_count 3 '^# +time'
	assert_no_match "$escape"
}

# Prints the table in the file "out" without its numbers and trailing spaces.
normalize_table()
{
	sed -E 's/ +$//; s/[0-9.]/ /g; s/#+$/#/; s/\([-+] +\)/()/' out
}

table_matches_perf_stat()
{
	perf stat -e faults true >/dev/null 2>&1 || skip_test 'needs perf'
	for options in '-e faults' '-e faults,minor-faults' -n; do
		# shellcheck disable=SC2086
		perf stat $options true 2>out
		normalize_table >expected
		# shellcheck disable=SC2086
		run_perfstat $options true
		normalize_table | diff expected -
	done
}

perf_stat_options_are_accepted()
{
	run_perfstat -r 2 --table -e faults true
	assert_line_count 2 '^ +[0-9.]+ \([-+][0-9.]+\) #+$'
	run_perfstat --metric-only -x, true
	assert_match '^GHz,insn per cycle,'
	assert_line_count 2
	run_perfstat -x, -e faults --sync --percore-show-thread --metric-no-group \
		--metric-no-merge \
		--metric-no-threshold --no-append --no-null true
	assert_match ",faults$user_suffix,"
	run_perfstat -x, -e faults --per-thread -r 2 -p $$ true
	assert_match "^[^,]+-$$,[0-9]+,,faults$user_suffix,[0-9.]+%,"
}

repeated_hooks_run_in_order()
{
	run_perfstat -n --pre "echo 'a' >>log # comment" --pre 'echo b >>log; exit 0' \
		--pre 'echo c >>log' \
		--post 'echo e >>log' --post 'echo f >>log' sh -c 'echo d >>log'
	assert_equal "$(xargs <log)" 'a b c d e f'
	assert_perfstat_status 3 -n --pre 'exit 3' --pre 'touch second' true
	[ ! -e second ]
}

perf_subcommands()
{
	tool=$(command -v perfstat)
	mkdir bin
	for subcommand in record report list stat top; do
		assert_exit_status 127 env PATH="$PWD/bin" "$tool" "$subcommand"
		assert_match "'$subcommand' is a perf subcommand"
	done
	assert_exit_status 127 env PATH="$PWD/bin" "$tool" list
	assert_match 'perfstat --list'
	printf '#!/bin/sh\nexit 7\n' >bin/record
	chmod +x bin/record
	assert_exit_status 7 env PATH="$PWD/bin" "$tool" record
	assert_no_match subcommand
}

csv_names_are_not_formulas()
{
	start_workload waiting 0 '=1+1' '@SUM(A1)' ' -2'
	run_perfstat --per-thread -p "$workload_pid" -e faults -x, true
	assert_line_count 3 "^'(=1\+1|@SUM\(A1\)| -2)-[0-9]+,"
	run_perfstat --per-thread -p "$workload_pid" -e faults -x, -I 100000 true
	assert_match "^$timestamp,'=1\+1-[0-9]+,"
}

csv_format()
{
	run_perfstat -x, -ddd true
	assert_line_count 20
	assert_line_count 20 '^[^,]+,[^,]*,[^,]+,[0-9]+,[0-9]+\.[0-9]{2},[^,]*,[^,]*$'
	assert_match \
		"^[0-9]+\.[0-9]{2},msec,task-clock$user_suffix,[1-9][0-9]*,100\.00,[0-9.]+,CPUs utilized$"
	run_perfstat -x '\t' -r 2 -e faults true
	assert_match "^[0-9]+		faults$user_suffix	[0-9.]+%	[0-9]+	100\.00		$"
}

json_format()
{
	run_perfstat --json -o result -I 100000 -e faults true
	assert_equal "$(sed -E 's/[0-9]+(\.[0-9]+)?/N/g; s/:u//' result)" \
		'{"interval" : N, "counter-value" : "N", "unit" : "", "event" : "faults", "event-runtime" : N, "pcnt-running" : N, "metric-value" : "N", "metric-unit" : ""}'
}

message_is_one_write_call()
{
	[ -e /proc/self/io ] || skip_test 'needs /proc/PID/io'
	# shellcheck disable=SC2016
	run_perfstat -v -e faults,cs sh -c 'cat /proc/$PPID/io' >io
	assert_line_count 2 '^perfstat: .* counted by'
	assert_in_range 2 "$(sed -n 's/^syscw: //p' io)" 3
}

no_descriptor_leaks()
{
	mkfifo control
	ls /proc/self/fd >expected
	run_perfstat -o result -I 1000 --control fifo:control ls /proc/self/fd >actual
	cmp expected actual
	run_perfstat --log-fd 7 ls /proc/self/fd >actual 7>result
	cmp expected actual
}

output_is_locale_independent()
{
	[ "$(LC_ALL=de_DE.UTF-8 locale decimal_point 2>/dev/null)" = , ] ||
		skip_test 'needs the locale de_DE.UTF-8'
	export LC_ALL=de_DE.UTF-8
	run_perfstat -x ';' -e task-clock,duration_time env >environment
	assert_no_match ,
	assert_match '^LC_ALL=de_DE.UTF-8$' environment
	run_perfstat -e duration_time true
	assert_match '[0-9],[0-9]{3} ns'
	run_perfstat --no-big-num -e duration_time true
	assert_no_match ,
}

special_characters_in_names_are_escaped()
{
	start_workload waiting 0 'a,b' 'say "hi"' "$(printf 'x\ny\033[2J')" "$(printf 'bad\377')"
	run_perfstat --per-thread -p "$workload_pid" -e faults -x, true
	assert_line_count 5
	assert_match '^"a,b-[0-9]+",'
	assert_match '^"say ""hi""-[0-9]+",'
	assert_match '^x\\x0ay\\x1b\[2J-[0-9]+,'
	run_perfstat --per-thread -p "$workload_pid" -e faults -j true
	assert_match '"say \\"hi\\"-[0-9]+"'
	assert_match '"x\\u000ay\\u001b\[2J-'
	assert_match '"bad\\\\xff-'
	run_perfstat --per-thread -p "$workload_pid" -e faults true
	assert_no_match '[^ -~]'
}

help_and_list()
{
	perfstat --help >out
	assert_equal "$(head -n 1 out)" Examples:
	assert_in_range 20 "$(wc -l <out)" 60
	assert_no_match '.{81}'
	perfstat --backend "$backend" --list faults cycles >out
	assert_match "^page-faults +software +$backend$"
	listed_count=$(grep -c '^cycles ' out) || :
	run_perfstat -x, -e cycles true
	assert_line_count "$listed_count" '^[0-9]'
}

bash_completion()
{
	[ -f "$source_directory/perfstat.bash" ] || skip_test 'needs the source tree'
	command -v bash || skip_test 'needs bash'
	cat >script <<-'END'
		. "$1/perfstat.bash"
		for COMP_LINE in 'perfstat -e cs,task-' 'perfstat -I 5 --per-s' \
			'perfstat -a ls --su' \
			'perfstat --td-level 2 --metric-no-t' 'perfstat --cputype atom --tab'; do
			COMP_POINT=${#COMP_LINE}
			_perfstat perfstat
			printf '%s|' "${COMPREPLY[*]}"
		done
	END
	assert_equal "$(bash script "$source_directory")" \
		'cs,task-clock|--per-socket||--metric-no-threshold|--table|'
}

verbose_output()
{
	run_perfstat -v -e faults true
	assert_match "^perfstat: faults$user_suffix: counted by $backend \(type 1, config 0x2"
}

for test in table_format footer_ends_with_the_times csv_format \
	special_characters_in_names_are_escaped csv_names_are_not_formulas no_descriptor_leaks \
	perf_stat_options_are_accepted help_and_list verbose_output; do
	run_test_per_backend "$test"
done
for test in json_format terminal_output table_matches_perf_stat \
	repeated_hooks_run_in_order perf_subcommands message_is_one_write_call \
	output_is_locale_independent bash_completion; do
	run_test "$test"
done
finish_tests
