# SPDX-License-Identifier: GPL-2.0

obj-y := mock.o pmu_test.o
