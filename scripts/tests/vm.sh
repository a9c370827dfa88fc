#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# scripts/vm: I/O between the caller and a guest, failure detection, and QEMU's command line.

. "$(dirname "$0")/harness"

run_vm() {
	"$top/scripts/vm" --cpus 1 --timeout 120 "$@"
}

# shellcheck disable=SC2016,SC2094
check_io_passthrough() {
	local status=0 words=('a  b' '' "it's" '"$HOME" `id` * \n' $'two\nlines' -- é)

	run_vm --arch "$1" --build
	head -c 300000 /dev/urandom >input
	run_vm --arch "$1" -- sh -c 'cat; printf "[%s]" "$@" >/dev/stderr; cp input copy; sleep 999 & exit 7' \
		sh "${words[@]}" <input >stdout 2>stderr || status=$?
	assert_equal $status 7
	assert_equal "$(<stderr)" "$(printf '[%s]' "${words[@]}")"
	cmp input stdout
	cmp input copy
}

test_arm64_io_passthrough() { check_io_passthrough arm64; }
test_x86_64_io_passthrough() { check_io_passthrough x86_64; }

test_host_programs_run_on_a_read_only_root() {
	assert_equal "$(run_vm -- gcc --version)" "$(gcc --version)"
	run_vm -- grep -q '^root / 9p ro,' /proc/mounts
}

# shellcheck disable=SC2016
test_guest_with_gcc_can_build() {
	echo 'int main(void) { return 7; }' >seven.c
	assert_equal "$(run_vm --arch arm64 --with gcc -- sh -c 'make -s seven && ./seven; echo $?')" 7
}

test_missing_command() { assert_failure 127 'no-such-program.*not found' run_vm --isolated -- no-such-program; }
test_timeout() { assert_failure 124 'still running' run_vm --isolated --timeout 2 -- sleep 999; }
test_missing_exit_status() { assert_failure 125 'without reporting an exit status' run_vm --isolated -- poweroff -f; }
test_panic() { assert_failure 125 'Kernel panic' run_vm --isolated -- sh -c 'echo c >/proc/sysrq-trigger'; }
test_warning() { assert_failure 125 'BUG: injected' run_vm --isolated -- sh -c 'echo BUG: injected >/dev/kmsg'; }

test_no_pmu_interrupt_removes_the_device_tree_property() {
	local command=(ls /sys/firmware/devicetree/base/pmu)

	run_vm --arch arm64 --isolated -- "${command[@]}" >with
	run_vm --no-pmu-interrupt --isolated -- "${command[@]}" >without
	assert_equal "$(comm -3 with without)" interrupts
}

# Prints QEMU's command line for an arm64 guest. KVM_STATUS is 0 if the host has KVM.
# shellcheck disable=SC2034,SC2317
print_arm64_command_line() {
	local kvm_status=$1 arch=arm64 cpus=1 memory=1G run=. exact=${2-} isolated='' vhe=''
	local qemu_cpu='' parallel='' append='' qemu_extra=()

	. "$top/scripts/lib/packages.sh"
	. "$top/scripts/lib/qemu.sh"
	is_kvm_usable() { return "$kvm_status"; }
	add_qemu_machine
	echo "${qemu[*]}"
}

test_kvm_uses_the_gic_version_of_the_host() {
	assert_match "$(print_arm64_command_line 0)" '-accel kvm .*virt,gic-version=host -cpu host '
}

test_emulation_uses_gic_version_3() {
	assert_match "$(print_arm64_command_line 1)" '-accel tcg.*virt,gic-version=3 '
	assert_match "$(print_arm64_command_line 0 exact)" '-icount .*virt,gic-version=3 '
}

test_bad_options() {
	assert_failure 125 'no-pmu-interrupt is for arm64 only' run_vm --arch x86_64 --no-pmu-interrupt
	assert_failure 125 'unknown option --exct' run_vm --exct
	assert_failure 125 '1 to 64' run_vm --cpus 65
	assert_failure 125 'arm64 only' run_vm --arch x86_64 --standalone
	assert_failure 125 'parallel is for arm64 only' run_vm --arch x86_64 --parallel
	assert_failure 125 'drop --exact or --parallel' run_vm --exact --parallel
	PERF_COUNTER_CACHE=$PWD assert_failure 125 'set PERF_COUNTER_CACHE' run_vm
}

run_tests
