# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Building the programs for a guest's initramfs.
#
# Each add_NAME builds one of them in the current directory, which is its own
# directory in the cache, and copies it below DIR. $compiler is the guest's C23 compiler, and
# $cross is the prefix of its binutils and of its kernel's compiler.

# Building from a copy hides the checkout's path, which may have spaces, from make. make does
# not notice a deleted source or a different compiler, so either causes a full rebuild.
# The arguments are paths to copy in addition to include/ and tools/.
copy_sources() {
	local changes compiler_id

	compiler_id=$($compiler --version | compute_digest)
	changes=$(sync_files --delete --relative --itemize-changes "$top"/./{include,tools} \
		--exclude=/tools/testing/selftests/'*'.{mk,h} "${@/#/$top/./}" .)
	! grep -q '^\*deleting.*\.c$' <<<"$changes" || rm -rf out
	is_stamp_current out/compiler.id "$compiler_id" || rm -rf out
	mkdir -p out
	echo "$compiler_id" >out/compiler.id
}

run_make() {
	make -s -j "$(nproc)" "$@" </dev/null >/dev/null || die "$name did not build for $arch"
}

add_perfstat() {
	copy_sources
	run_make -C tools/perfstat O="$PWD/out" CC="$compiler" LDFLAGS=-static
	cp out/perfstat "$1/bin"
}

# Of Linux, the selftests need only the harness.
add_tests() {
	copy_sources Documentation
	sync_files "$pristine/${selftests%/*}"/{lib.mk,kselftest.h,kselftest_harness.h} \
		"${selftests%/*}"
	mkdir "$1/perfstat"
	run_make -C "$selftests" OUTPUT="$PWD/out" CC="$compiler" ARCH="$arch" \
		KHDR_INCLUDES="-I$PWD/include/uapi" USERLDFLAGS="-static -s"
	run_make -C tools/perfstat O="$PWD/out" CC="$compiler" LDFLAGS="-static -s" helpers
	cp -r out/. "$1/tests"
	cp -r tools/perfstat/tests "$1/perfstat"
	install "$top"/scripts/guest/{run-tests,test-counter-wrap} "$1/bin"
}

add_bench() {
	copy_sources
	run_make -C tools/perf_counter_bench O="$PWD/out" CC="$compiler"
	cp out/perf_counter_bench "$1/bin"
	mkdir "$1/source"
	# The "build" row compiles these with the guest's gcc, which is too old for our C23 sources.
	cp "$pristine"/scripts/{dtc/libfdt/*.[ch],include/*.h,kconfig/*.h} "$1/source"
	cp "$pristine"/scripts/kconfig/{conf,confdata,expr,menu,preprocess,symbol,util}.c "$1/source"
}

add_demo() {
	$compiler -std=gnu23 -O2 -Wall -static -o "$1/bin/demo" "$top/scripts/guest/demo.c"
}

# Debian's gcc and make are dynamically linked, so they go in the guest's root directory.
add_gcc() {
	[[ -d root ]] || unpack_packages "$arch" "$PWD/root" gcc make libc6-dev
	cp -alf root/. "$1/../.."
	ln -s gcc "$1/../../bin/cc"
}

# Linux's perf, the benchmark's baseline. perf stat needs none of the optional libraries.
add_perf() {
	is_stamp_current source.id "$source_id" || {
		log_info "building perf for $arch, once"
		run_make -C "$pristine/tools/perf" O="$PWD" ARCH="$arch" CROSS_COMPILE="$cross" \
			CC="${cross}gcc" LDFLAGS=-static WERROR=0 DEBUG=0 \
			NO_{JEVENTS,AUXTRACE,SHELLCHECK,SLANG,ZLIB,LZMA}=1 \
			NO_LIB{ELF,TRACEEVENT,PYTHON,PERL,UNWIND,BPF,CRYPTO,NUMA,AUDIT,CAP,ZSTD,PFM4}=1 \
			perf
		"${cross}strip" perf
		echo "$source_id" >source.id
	}
	cp perf "$1/bin"
}

# Puts the program NAME, built for ARCH, below DIR.
add_program() (
	local name=$1 arch=$2 dir=$trees/programs/$2-$1 cross compiler

	compiler=$(get_c23_compiler "$arch")
	cross=$(get_cross_prefix "$arch")
	acquire_lock "$dir.lock"
	mkdir -p "$dir"
	cd "$dir" || exit
	"add_$name" "$3"
)
