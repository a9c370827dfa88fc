# SPDX-License-Identifier: GPL-2.0
#
#   make [O=DIR]    builds DIR/libperfcounter.a

include ../../scripts/Makefile.c23

O ?= .
CFLAGS ?= -O2
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# In a Linux tree, include/uapi must not hide the headers that libc was built for.
flags := $(C23_CFLAGS) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -idirafter ../../../include/uapi \
	 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wshadow \
	 -Wmissing-prototypes -fPIE $(CPPFLAGS)
objects := $(patsubst %.c,$(O)/obj-libperfcounter/%.o,$(wildcard *.c */*.c))
combined := $(O)/obj-libperfcounter/libperfcounter.o

# The objects are linked into one, so that all but the public symbols can be made local.
$(O)/libperfcounter.a: $(objects)
	@echo '  AR      libperfcounter.a'
	@$(CC) -r -nostdlib -o $(combined) $(objects)
	@$(OBJCOPY) --wildcard --keep-global-symbol='perfcounter_*' $(combined)
	@rm -f $@
	@$(AR) rcs $@ $(combined)

$(O)/obj-libperfcounter/%.o: %.c Makefile
	@mkdir -p $(@D)
	@$(CC) $(flags) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(objects:.o=.d)

clean:
	rm -rf $(O)/libperfcounter.a $(O)/obj-libperfcounter

.PHONY: clean
