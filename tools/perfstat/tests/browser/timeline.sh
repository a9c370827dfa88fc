#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The SVG timeline in headless Chromium. Set CHROMIUM if the browser is not "chromium" on PATH.
# One run of the browser executes all tests of timeline_test.js, on local files.
# shellcheck disable=SC2016 # the commands under test are scripts themselves

# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/../cli/lib"

source_directory=$(realpath "$(dirname "$0")")
page_directory=$work_directory/page

write_workloads()
{
	echo 'sleep "$1"; :' >job.sh
	cat >small.sh <<-'END'
		set -- '</script><script>window.injected=1</script>' ']]>' \
			'<image onerror="window.injected=1" href="x"/>' "'&amp;\"" "$CONTROLS" 'é漢😀`'
		sh job.sh 0.5 "$@" "$@"
		sh job.sh 0.6 --marker=alpha $PADDING c++needle $PADDING
		sh job.sh 1.5
		:
	END
	echo 'sleep 0.4 & sleep 0.4 & sleep 0.4 & sleep 0.4 & sleep 0.4 & sleep 0.4 & wait' >six.sh
	cat >large.sh <<-'END'
		for job in $JOBS; do
			sh six.sh "job-$job" &
		done
		wait
		sleep 2
		:
	END
}

# record_chart NAME: on a busy machine, a process can exit before its command line is read
record_chart()
{
	for _ in 1 2 3 4 5; do
		run_perfstat -e faults --timeline "$1.svg" sh "$1.sh"
		grep -q '^command line unknown' "$1.svg" || return 0
	done
	fail_test "each of 5 runs of $1.sh had an unknown command line"
}

browser_loads_the_charts()
{
	mkdir "$page_directory"
	cd "$page_directory"
	cp "$source_directory/timeline.html" "$source_directory/timeline_test.js" .
	write_workloads
	CONTROLS=$(printf '\377\033[2J\t\n.') PADDING=$(seq -f -DPADDING%g 100) JOBS=$(seq 30)
	export CONTROLS PADDING JOBS
	record_chart small
	record_chart large

	# Chromium refuses to start as root with its sandbox.
	[ "$(id -u)" != 0 ] || set -- --no-sandbox
	timeout 300 "${CHROMIUM:-chromium}" "$@" --headless --disable-gpu --disable-quic \
		--no-first-run --disable-background-networking --disable-component-update \
		--disable-sync --user-data-dir="$PWD/profile" --allow-file-access-from-files \
		--dump-dom "file://$PWD/timeline.html" >results
	assert_match 'id="results"' results
}

# The name of the test is in $page_test.
check_page_result()
{
	grep "^$page_test: " "$page_directory/results" >out
	assert_equal "$(cat out)" "$page_test: passed"
}

run_test browser_loads_the_charts
# shellcheck disable=SC2013 # the names have no spaces
for page_test in $(sed -n 's/^\t\([a-z]*_[a-z_]*\)(.*) {$/\1/p' \
	"$source_directory/timeline_test.js"); do
	eval "$page_test() { check_page_result; }"
	run_test "$page_test"
done
finish_tests
