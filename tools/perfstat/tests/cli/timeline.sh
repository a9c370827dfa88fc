#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The contents of the files of --timeline. tests/browser/timeline.sh tests the SVG in a browser.
# shellcheck disable=SC2016 # the commands under test are scripts themselves

# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/lib"

# The path keeps busybox's sh from running sleep as a builtin. Under emulation, a shell can take
# long enough before its exec to appear in the label, so the tests accept a prefix.
SLEEP=/bin/sleep

# get_bar_attribute NAME LABEL_REGEX: prints an attribute of a bar of t.svg
get_bar_attribute()
{
	sed -n "s/^<rect.* $1=\"\([^\"]*\)\".*<title>.*$2\$/\1/p" t.svg
}

# get_slice_field KEY LABEL_REGEX: prints a number of a slice of t.json
get_slice_field()
{
	grep "^{\"ph\":\"X\",[^{]*\"name\":\"[^\"]*$2\"," t.json |
		sed "s/^[^{]*{[^{]*\"$1\":\([0-9.]*\).*/\1/"
}

# The subshell is a child of the command, and "sleep 2" is its child.
record_nested_sleeps()
{
	echo "$SLEEP 1 & ($SLEEP 2; :); wait" >script
	run_perfstat --timeline t.svg --timeline t.json sh script
}

svg_nests_and_labels_bars()
{
	record_nested_sleeps
	assert_equal "$(grep -c '^<rect' t.svg)" 4
	assert_equal "$(sed -n 's/^<rect.*<title>.* //p' t.svg | xargs)" 'script 1 script 2'
	[ "$(get_bar_attribute y 'sleep 2')" -gt "$(get_bar_attribute y 'sleep 1')" ]
	assert_match '^<text[^<]*sleep 2  [0-9.]+ s</text>' t.svg
	assert_match "^cwd: $(pwd -P)\$" t.svg
	assert_match '>4 processes in [0-9.]+ s, average parallelism [0-9.]+ CPUs<' t.svg
	assert_match '>Slowest: <tspan[^<]*sleep 2 \([0-9.]+ s\)<' t.svg
	assert_equal "$(grep -c '^pid .*on the critical path' t.svg)" 3
	assert_match '>Busy CPUs, peak [0-9.]+<' t.svg
	assert_match '>Memory \(rss\), peak [0-9.]+ MiB<' t.svg
	assert_match '>Live tasks, peak 4<' t.svg
}

svg_tells_running_from_waiting()
{
	echo "$SLEEP 4 & timeout 2 /bin/sh loop; wait" >script
	echo 'while :; do :; done' >loop
	run_perfstat -e faults --timeline t.svg sh script
	get_bar_attribute class 'sleep 4' >waiting
	get_bar_attribute class 'sh loop' >running
	assert_match ' u0' waiting
	assert_match ' u[1-4]' running
}

trace_has_nested_slices_and_counters()
{
	record_nested_sleeps
	assert_equal "$(grep -c '"ph":"X"' t.json)" 4
	# The first child shares the track of the command. The second overlaps it, and so cannot.
	assert_equal "$(get_slice_field tid 'sleep 1') $(get_slice_field tid 'sleep 2')" '1 3'
	assert_in_range 2000000 "$(get_slice_field dur 'sleep 2')" 60000000
	assert_match '"ph":"C".*"name":"busy".*"CPUs":[0-9.]+' t.json
	assert_match '"ph":"C".*"name":"rss".*"bytes":[1-9][0-9]{4}' t.json
	assert_match '"ph":"C".*"name":"live".*"tasks":4' t.json
}

arguments_are_escaped()
{
	echo 'sleep 1; :' >script
	run_perfstat --timeline t.svg --timeline t.json sh script '</script>]]>&"' \
		"$(printf '\377\033[2J')"
	assert_match '^sh script &#60;/script&#62;]]&#62;&#38;" \\xff\\x1b\[2J$' t.svg
	assert_equal "$(grep -c '</script>' t.svg)" 1
	assert_no_match "$(printf '\033|\377')" t.svg
	assert_no_match "$(printf '\033|\377')" t.json
}

repeated_arguments_are_stored_once()
{
	echo 'sleep 1; :' >script
	echo 'for i in $(seq 20); do sh script "$@" $i & done; wait' >start_jobs
	# shellcheck disable=SC2046 # each number is an argument
	run_perfstat -e faults --timeline t.svg sh start_jobs $(seq 100000 102000)
	# Each of at least 21 command lines has 14,000 bytes.
	assert_in_range 290000 "$(sed -n 's/.*"dataSize" : \([0-9]*\).*/\1/p' t.svg)" 900000
	assert_in_range 0 "$(wc -c <t.svg)" 70000
}

for test in svg_nests_and_labels_bars svg_tells_running_from_waiting \
	trace_has_nested_slices_and_counters arguments_are_escaped \
	repeated_arguments_are_stored_once; do
	run_test_per_backend $test
done
finish_tests
