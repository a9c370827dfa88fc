# SPDX-License-Identifier: GPL-2.0

# kernel/events/core.c includes pmu/perf_batch.c.
obj-y := pmu/core.o
obj-$(CONFIG_PERF_COUNTERS_PERF_EVENTS) += pmu/perf.o
obj-$(CONFIG_PERF_COUNTERS_ARM_PMUV3) += pmu/armv8.o

obj-y += state.o quota.o
obj-y += task_counts.o account.o sched.o cpu.o
obj-y += permission.o hw_event.o event.o
obj-y += hook_keys.o usage.o command_line.o ring.o context.o
obj-y += snapshot.o set.o read.o attach.o
obj-y += hotplug.o syscall.o sysfs.o task_hooks.o

obj-$(CONFIG_PERF_COUNTERS_KUNIT_TEST) += tests/
