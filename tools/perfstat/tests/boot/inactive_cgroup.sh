#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A cgroup hierarchy in which no controller has been enabled yet. This must run first in a guest.
# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/../cli/lib"

inactive_cgroup_is_named_as_the_cause()
{
	skip_unless_guest
	skip_unless_backend perf_event
	mkdir /sys/fs/cgroup/inactive
	trap 'rmdir /sys/fs/cgroup/inactive' EXIT
	for event in faults instructions; do
		assert_usage_error "perf_event is not active in 'inactive'" \
			--backend perf_event -e $event -G inactive true
	done
}

run_test inactive_cgroup_is_named_as_the_cause
finish_tests
