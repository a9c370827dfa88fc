#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Linux's own tests of perf stat's output, unchanged, from the tree at $LINUX.
# shellcheck source=tools/perfstat/tests/cli/lib
. "$(dirname "$0")/lib"

# They also pass if nothing is printed, so the shim saves all output for further assertions.
run_linux_test()
{
	script=${LINUX:-}/tools/perf/tests/shell/stat+$1.sh
	[ -f "$script" ] || skip_test 'needs LINUX=DIR, a Linux tree'
	command -v bash || skip_test 'needs bash'
	skip_unless_root
	cat >perf <<-END
		#!/bin/sh
		shift
		perfstat --backend $backend "\$@" 2>"$PWD/last" || exit
		cat "$PWD/last" >&2
		while [ \$# -gt 0 ] && [ "\$1" != -o ]; do shift; done
		cat "\${2:-$PWD/last}" >>"$PWD/out"
	END
	chmod +x perf
	PATH=$PWD:$PATH "$(sed -n '1s/^#!//p' "$script")" "$script"
}

csv_output()
{
	run_linux_test csv_output
	assert_match '^[0-9.]+@msec@task-clock@'
	for label in 'CPU0' 'S0@[0-9]+' 'N0@[0-9]+' 'S0-D0@[0-9]+' 'S0-D0-C[0-9]+@[0-9]+' \
		'S0-D0-CLS[0-9]+@[0-9]+' 'S0-D0-L[0-9]-ID0@[0-9]+'; do
		assert_match "^$label@[0-9.]+@msec@cpu-clock@[1-9]"
	done
}

json_output()
{
	command -v python3 || skip_test 'needs python3'
	run_linux_test json_output
	for key in interval thread cpu core socket die node cluster cache; do
		assert_match "^\{\"$key\" : .*\"counter-value\" : \"[0-9.]+\", \"unit\" : \"msec\""
	done
}

std_output()
{
	run_linux_test std_output
	assert_line_count 10 'Performance counter stats for'
	for label in ' ' CPU0 S0 N0 S0-D0 'S0-D0-C[0-9]+'; do
		assert_match "^$label +[0-9. ]+ msec cpu-clock +# +[0-9.]+ CPUs utilized$"
	done
}

csv_summary()
{
	run_linux_test csv_summary
	assert_line_count 1 '^summary .* cycles '
	assert_line_count 4 ' cycles '
}

shadow_stat()
{
	run_linux_test shadow_stat
	assert_match '^CPU0 .* instructions'
}

for test in csv_output json_output std_output csv_summary shadow_stat; do
	run_test "$test"
done
finish_tests
