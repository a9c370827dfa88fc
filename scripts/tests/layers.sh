#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The include check of "make lint", with the real table on a mock source tree.

. "$(dirname "$0")/harness"

library=tools/lib/perfcounter
tool=tools/perfstat
kernel=kernel/perf_counter

# Runs the check on a tree in which FILE has the line "#include OPERAND".
check_include() {
	local file files=("$library"/{perfcounter,backend,util/text}.h "$kernel"/{pmu/pmu,state,set}.h
			  "$tool"/{common/log,output/csv,analysis/tree,run/loop,cli/options}.h)

	for file in "${files[@]}" "$1"; do
		install -D /dev/null "$file"
	done
	echo "#include $2" >"$1"
	awk -f "$top/scripts/lib/check_layers.awk" "$top/scripts/layers" "${files[@]}" "$1"
}

test_same_and_lower_layers_are_allowed() {
	check_include $tool/cli/main.c '"run/loop.h"'
	check_include $tool/run/run.c '"run/loop.h"'
	check_include $tool/analysis/tree.c '"output/csv.h"'
	check_include $tool/output/csv.c '"common/log.h"'
	check_include $tool/common/log.c '<stdio.h>'
	check_include $kernel/set.c '"pmu/pmu.h"'
	check_include $kernel/tests/mock.c '"../set.h"'
}

test_higher_layers_are_rejected() {
	assert_failure 1 "^$tool/run/run.c:1: includes $tool/cli/options.h, which is in a higher layer" \
		check_include $tool/run/run.c '"cli/options.h"'
	assert_failure 1 'higher layer' check_include $tool/analysis/tree.c '"run/loop.h"'
	assert_failure 1 'higher layer' check_include $tool/output/csv.c '"../analysis/tree.h"'
	assert_failure 1 'higher layer' check_include $tool/common/log.c '<output/csv.h>'
	assert_failure 1 'higher layer' check_include $library/set.c '"../../perfstat/common/log.h"'
	assert_failure 1 'higher layer' check_include $kernel/pmu/perf.c '"../state.h"'
	assert_failure 1 'higher layer' check_include $kernel/sched.c '"set.h"'
}

test_only_public_library_headers_are_exported() {
	check_include $tool/run/run.c '<perfcounter.h>'
	check_include $tool/run/run.c '"util/text.h"'
	check_include $library/set.c '"backend.h"'
	check_include $tool/tests/unit/backend_test.c '"backend.h"'
	assert_failure 1 'private' check_include $tool/run/run.c '"backend.h"'
	assert_failure 1 'private' check_include $tool/main.c '"../lib/perfcounter/backend.h"'
}

run_tests
