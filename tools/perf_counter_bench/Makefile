# SPDX-License-Identifier: GPL-2.0
#
#   make [O=DIR]  builds DIR/perf_counter_bench

include ../scripts/Makefile.c23

O ?= .
CFLAGS ?= -O2 -Wall
KHDR_INCLUDES ?= -I../../include/uapi

# The benchmark shares the selftests' helpers for opening sets and for workloads.
selftests := ../testing/selftests/perf_counter

# It is linked statically, so that a fork does not copy a dynamic loader's mappings.
$(O)/perf_counter_bench: $(wildcard *.[ch] $(selftests)/*.h)
	$(CC) $(C23_CFLAGS) $(CFLAGS) $(KHDR_INCLUDES) -iquote $(selftests) -D_GNU_SOURCE -static \
		-o $@ $(filter %.c,$^) -lm
