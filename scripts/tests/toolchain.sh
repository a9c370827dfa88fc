#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Compiler selection, the Makefiles' version check, and the dialects that the UAPI header supports.

. "$(dirname "$0")/harness"
. "$top/scripts/lib/packages.sh"

# Creates bin/NAME, a mock GCC that has the given major VERSION.
create_mock_gcc() {
	mkdir -p bin
	cat >"bin/$1" <<-EOF
		#!/bin/sh
		case \$1 in
		-dumpversion) echo $2 ;;
		--version) echo "mock GCC $2" ;;
		*) exec $(command -v gcc) -U__GNUC__ -D__GNUC__=$2 "\$@" ;;
		esac
	EOF
	chmod +x "bin/$1"
}

test_make_rejects_old_compiler() {
	create_mock_gcc old-gcc 15
	PATH=$PWD/bin:$PATH assert_failure 2 'GCC 16 or later is required, but CC=old-gcc is mock GCC 15' \
		make -C "$top" CC=old-gcc
}

test_make_reports_missing_compiler() {
	assert_failure 2 'CC=no-such-compiler is not installed' make -C "$top" CC=no-such-compiler
}

test_gcc_16_is_preferred_to_clang() {
	local host_arch=x86_64

	create_mock_gcc aarch64-linux-gnu-gcc 12
	assert_equal "$(PATH=$PWD/bin get_c23_compiler arm64)" "clang-22 --target=aarch64-linux-gnu"
	create_mock_gcc aarch64-linux-gnu-gcc-16 16
	assert_equal "$(PATH=$PWD/bin get_c23_compiler arm64)" aarch64-linux-gnu-gcc-16
	create_mock_gcc gcc 12
	assert_equal "$(PATH=$PWD/bin get_c23_compiler x86_64)" "clang-22 --target=x86_64-linux-gnu"
	create_mock_gcc gcc 17.1.0
	assert_equal "$(PATH=$PWD/bin get_c23_compiler x86_64)" gcc
}

test_uapi_header_compiles_in_every_c_dialect() {
	local dialect

	# Like Linux's other UAPI headers, it has flexible array members, which are an extension in C89.
	for dialect in c89 {c99,c11,c17,c23}' -pedantic-errors'; do
		# shellcheck disable=SC2086
		${CC:-gcc} -std=$dialect -Wall -Wextra -Werror -fsyntax-only \
			-I "$top/include/uapi" -x c - <<<'#include <linux/perf_counter.h>'
	done
}

run_tests
