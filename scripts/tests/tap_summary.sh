#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Counting TAP results: no malfunction of a test program and no unexpected skip counts as a pass.

. "$(dirname "$0")/harness"

# Runs the shell code SCRIPT as a test program, and checks the totals PASSED, FAILED and SKIPPED.
# Further arguments are passed to tap_summary.awk.
assert_totals() {
	printf '#!/bin/sh\n%s\n' "$1" >program
	chmod +x program
	assert_equal "$("$top/scripts/guest/run-tests" ./program | summarize_results "${@:5}")" \
		"$2 passed, $3 failed, $4 skipped"
}

summarize_results() {
	awk -f "$top/scripts/lib/tap_summary.awk" "$@"
}

test_each_kind_of_result() {
	assert_totals 'printf "1..3\nok 1 a\nnot ok 2 b\nok 3 c # SKIP why\n"; exit 1' 1 1 1
}

test_plan_at_the_end() { assert_totals 'printf "ok 1\n1..1"' 1 0 0; }
test_all_skipped() { assert_totals 'echo "1..0 # SKIP why"; exit 4' 0 0 1; }
test_no_output() { assert_totals true 0 1 0; }
test_too_few_results() { assert_totals 'printf "1..2\nok 1\n"' 1 1 0; }
test_crash_after_the_results() { assert_totals 'printf "1..1\nok 1\n"; kill -SEGV $$' 1 1 0; }
test_timeout() { TEST_TIMEOUT=2 assert_totals 'printf "1..1\nok 1\n"; sleep 60' 1 1 0; }

test_truncated_output() {
	assert_equal "$(printf '=== begin a\n1..1\nok 1\n' | summarize_results)" "1 passed, 1 failed, 0 skipped"
}

test_no_test_at_all() { assert_failure 1 '0 passed' summarize_results </dev/null; }

one_skip='printf "1..2\nok 1 a\nok 2 b[0] (x) # SKIP needs a PMU\n"'

test_listed_skip_is_accepted() {
	local line

	for line in 'program b[0] (x) # needs a PMU' '* # needs a PMU' 'pro* b* # needs *'; do
		printf '# A comment.\n\n%s\n' "$line" >list
		assert_totals "$one_skip" 1 0 1 skip_list=list
	done
}

test_unlisted_skip_fails() {
	local line

	for line in '' '* # needs root' 'other * # needs a PMU' 'program a # *' '* # needs a' '# *'; do
		echo "$line" >list
		assert_totals "$one_skip" 1 1 0 skip_list=list
	done
	assert_totals "$one_skip" 1 1 0 skip_list=missing
}

test_unlisted_skip_of_a_whole_program_fails() {
	assert_totals 'echo "1..0 # SKIP why"; exit 4' 0 1 0 skip_list=missing
	echo 'program (all) # why' >list
	assert_totals 'echo "1..0 # SKIP why"; exit 4' 0 0 1 skip_list=list
}

test_failure_message_has_the_line_to_add() {
	assert_totals "$one_skip" 1 1 0 skip_list=list
	"$top/scripts/guest/run-tests" ./program >log
	assert_failure 1 'unexpected skip' summarize_results show_failures=1 skip_list=list log >output
	sed -n '/add this line to list:$/{n;p}' output >list
	assert_totals "$one_skip" 1 0 1 skip_list=list
}

# shellcheck disable=SC2034,SC2317
test_each_suite_uses_its_own_list() {
	local suites=(first second) skip_lists=$PWD

	. "$top/scripts/lib/suites.sh"
	logs=$PWD/logs
	execute_suite() { echo '=== begin program' && eval "$one_skip" && echo '=== end 0'; }
	echo '* # needs a PMU' >first
	assert_failure 1 '^2 passed, 1 failed, 1 skipped$' run_suites
	cp first second
	run_suites
}

run_tests
