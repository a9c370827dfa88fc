# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# QEMU's command line, built up in the array $qemu from the options of scripts/vm.

# /dev/kvm can exist on an x86 CPU that cannot run guests, and they then hang.
is_kvm_usable() {
	[[ $1 == "$host_arch" && -w /dev/kvm ]] &&
		{ [[ $1 != x86_64 ]] || grep -qwE 'vmx|svm' /proc/cpuinfo; }
}

add_qemu_machine() {
	local machine model console gic_version=3

	qemu=("qemu-system-${triplet[$arch]%%-*}" -nodefaults -no-user-config -display none
	      -no-reboot -smp "$cpus" -m "$memory")
	case $arch in
	arm64)
		model=cortex-a57 console=ttyAMA0 bus=device
		[[ ! $vhe ]] || model=max,sve=off,pauth=off
		;;
	x86_64)
		# Timers that a busy host delays must not fail the guest's timer checks.
		model=qemu64 console="ttyS0 no_timer_check tsc=reliable" bus=pci,ioeventfd=off
		;;
	esac

	if [[ $exact ]]; then
		# Skipping idle time makes runs repeat, but the clock would jump at each 9p request.
		qemu+=(-icount "shift=0,sleep=$([[ $isolated ]] && echo off || echo on)")
	elif [[ ! $qemu_cpu$vhe ]] && is_kvm_usable "$arch"; then
		qemu+=(-accel kvm)
		# KVM can give a guest only the version of the interrupt controller that the host has.
		model=host gic_version=host
	elif [[ ! $parallel && " ${qemu_extra[*]} " != *" -accel "* ]]; then
		# With a thread for each CPU, QEMU 7.2 can keep executing code that another CPU has
		# patched. A static key update is then missed: counts are lost, or the kernel crashes.
		qemu+=(-accel "tcg,thread=single")
	fi

	case $arch in
	arm64) machine=virt,gic-version=$gic_version${vhe:+,virtualization=on} ;;
	x86_64) machine=q35,sata=off,smbus=off ;;
	esac

	qemu+=(-machine "$machine" -cpu "${qemu_cpu:-$model}"
	       -kernel "$run/kernel" -initrd "$run/initramfs"
	       -serial "file:$run/log"
	       -append "console=$console panic=-1 oops=panic rcupdate.rcu_cpu_stall_timeout=60 \
watchdog_thresh=30 $append")
}

# Adds a copy of the machine's device tree in which the PMU has no overflow interrupt.
remove_pmu_interrupt() {
	local device_tree=$run/device-tree.dtb output

	output=$("${qemu[@]}" "${qemu_extra[@]}" -machine "dumpdtb=$device_tree" </dev/null 2>&1 &&
		 fdtput --delete "$device_tree" /pmu interrupts 2>&1) ||
		die "cannot delete /pmu/interrupts from QEMU's device tree: $output"
	qemu+=(-dtb "$device_tree")
}

# Output goes to files: with a pipe, QEMU can exit before it has written its buffered data.
add_qemu_ports() {
	local number=2 name

	qemu+=(-device "virtio-serial-$bus,max_ports=5")
	if [[ $interactive ]]; then
		qemu+=(-chardev "stdio,id=stdin,signal=off" -device "virtconsole,chardev=stdin")
	else
		qemu+=(-chardev "stdio,id=stdin" -device "virtserialport,chardev=stdin,nr=1")
	fi
	for name in stdout stderr status; do
		: >"$run/$name"
		qemu+=(-chardev "file,id=$name,path=$run/$name"
		       -device "virtserialport,chardev=$name,nr=$((number++))")
	done
}

# Exports the host's DIR to the guest as TAG.
add_qemu_share() {
	qemu+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}"
	       -device "virtio-9p-$bus,fsdev=$1,mount_tag=$1")
}
