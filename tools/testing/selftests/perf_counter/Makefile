# SPDX-License-Identifier: GPL-2.0

CFLAGS += $(C23_CFLAGS) -Wall -O2 -pthread $(KHDR_INCLUDES)
LOCAL_HDRS += $(wildcard *.h)

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_GEN_PROGS_EXTENDED := example

include ../lib.mk
include ../../../scripts/Makefile.c23

# lib.mk sets CC, so this test has to follow it.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
TEST_GEN_PROGS_EXTENDED += $(OUTPUT)/compat32
all: $(OUTPUT)/compat32
endif

$(OUTPUT)/fuzz_test $(OUTPUT)/stress_test: LOCAL_HDRS += $(wildcard stress/*.h)
$(OUTPUT)/fuzz_test: stress/random.h
$(OUTPUT)/stress_test: $(wildcard stress/*.[ch])

# The first C code block of the page, unmodified.
$(OUTPUT)/example: ../../../../Documentation/perf_counter/abi.rst
	$(call msg,CC,,$@)
	$(Q)sed -n '/^.. code-block:: c$$/,/^[^.[:space:]]/{ /^[^.[:space:]]/q; s/^    //p; }' $< | \
		$(CC) $(C23_CFLAGS) -Wall -Wextra -Werror -O2 $(KHDR_INCLUDES) $(LDFLAGS) \
			-x c - -o $@

# The kernel's x86 headers serve both word sizes, but -m32 stops looking where Debian keeps them.
$(OUTPUT)/compat32: compat32.c
	$(call msg,CC,,$@)
	$(Q)$(CC) -m32 -ffreestanding -nostdlib -static -fno-pie -fno-stack-protector -Wall -O2 \
		$(C23_CFLAGS) $(KHDR_INCLUDES) -idirafter /usr/include/x86_64-linux-gnu $< -o $@
