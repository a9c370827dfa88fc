# SPDX-License-Identifier: GPL-2.0
#
#   make [O=DIR]          builds DIR/perfstat
#   make [O=DIR] check    runs the unit, property and fuzz tests under sanitizers
#   make [O=DIR] helpers  builds the programs that tests/cli and bench need on PATH
#   make [O=DIR] scale    times --tree on up to a million processes

include ../scripts/Makefile.c23

O ?= .
CFLAGS ?= -O2
# Loading shared libraries would be most of the cost of a short run.
LDFLAGS ?= -static-pie

library_dir := ../lib/perfcounter
library := $(O)/libperfcounter.a

# In a Linux tree, include/uapi must not hide the headers that libc was built for.
flags := $(C23_CFLAGS) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -iquote . -I$(library_dir) \
	 -idirafter ../../include/uapi -Wall -Wextra -Wno-unused-parameter \
	 -Wno-missing-field-initializers -Wshadow -Wmissing-prototypes $(CPPFLAGS)
sanitize := -g -Og -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

# A source file below lib/ is one of libperfcounter's, whose archive does not export util/.
sources := $(filter-out cli/main.c,$(wildcard $(addsuffix /*.c,cli run analysis output common)))
utilities := $(addprefix lib/util/,file.c ids.c string.c)
library_sources := $(patsubst $(library_dir)/%,lib/%,$(wildcard $(library_dir)/*.c $(library_dir)/*/*.c))
scale_sources := tests/unit/tree_benchmark.c tests/unit/task_fixture.c
test_sources := $(filter-out tests/unit/tree_benchmark.c,$(wildcard tests/unit/*.c))

objects := $(patsubst %.c,$(O)/obj/%.o,$(sources) $(utilities))
main_object := $(O)/obj/cli/main.o
scale_objects := $(scale_sources:%.c=$(O)/obj/%.o)
unit_objects := $(patsubst %.c,$(O)/obj-unit/%.o,$(test_sources) $(sources) $(library_sources))

$(O)/perfstat: $(main_object)
$(O)/perfstat-scale: $(scale_objects)
$(O)/perfstat $(O)/perfstat-scale: $(objects) $(library)
	@echo '  LD      $(@F)'
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) $(library) -lm

# tests/unit/set_test.c makes each call of these functions fail in turn.
allocators := malloc calloc reallocarray strdup strndup vasprintf

$(O)/perfstat-unit: $(unit_objects)
	@echo '  LD      $(@F)'
	@$(CC) $(sanitize) -pthread $(allocators:%=-Wl,--wrap=%) -o $@ $^ -lm

$(O)/perfstat-%: tests/cli/%.c Makefile
	@mkdir -p $(@D)
	@echo '  CC      $(@F)'
	@$(CC) $(flags) -fPIE $(CFLAGS) $(LDFLAGS) -o $@ $<

$(library): FORCE
	@$(MAKE) -s --no-print-directory -C $(library_dir) O=$(abspath $(O)) CC='$(CC)' \
		CFLAGS='$(CFLAGS)' CPPFLAGS='$(CPPFLAGS)'

define compile
	@mkdir -p $(@D)
	@$(CC) $(flags) $(1) -MMD -MP -c -o $@ $<
endef

$(O)/obj/%.o: %.c Makefile
	$(call compile,-fPIE $(CFLAGS))

$(O)/obj/lib/%.o: $(library_dir)/%.c Makefile
	$(call compile,-fPIE $(CFLAGS))

$(O)/obj-unit/%.o: %.c Makefile
	$(call compile,$(sanitize))

$(O)/obj-unit/lib/%.o: $(library_dir)/%.c Makefile
	$(call compile,$(sanitize))

-include $(patsubst %.o,%.d,$(main_object) $(objects) $(scale_objects) $(unit_objects))

helpers: $(O)/perfstat-load $(O)/perfstat-bare

check: $(O)/perfstat-unit
	@$<

scale: $(O)/perfstat-scale
	@$<

clean:
	rm -f $(addprefix $(O)/,perfstat perfstat-load perfstat-bare perfstat-unit perfstat-scale)
	rm -rf $(O)/obj $(O)/obj-unit
	$(MAKE) -C $(library_dir) O=$(abspath $(O)) clean

.PHONY: helpers check scale clean FORCE
