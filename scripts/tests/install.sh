#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# make install and make uninstall.

. "$(dirname "$0")/harness"

test_install_and_uninstall() {
	local prefix="$PWD/stage/opt/my tools"

	make -C "$top" install DESTDIR="$PWD/stage" PREFIX="/opt/my tools"
	"$prefix/bin/perfstat" --help | grep -q perfstat
	gcc -fsyntax-only -Wall -Werror -I "$prefix/include" -x c - <<<'#include <linux/perf_counter.h>'
	assert_equal "$(find stage -type f | wc -l)" 5
	make -C "$top" uninstall DESTDIR="$PWD/stage" PREFIX="/opt/my tools"
	assert_equal "$(find stage -type f)" ""
}

run_tests
