# SPDX-License-Identifier: GPL-2.0
#
# Recipes name files relative to this directory, whose path may contain spaces.

PREFIX ?= /usr/local
VERSION := 0.1

# Each is MODE:FILE:DESTINATION, the last below PREFIX.
installed := 755:build/perfstat:bin/perfstat \
	644:include/uapi/linux/perf_counter.h:include/linux/perf_counter.h \
	644:Documentation/man/perfstat.1:share/man/man1/perfstat.1 \
	644:Documentation/man/perf_counter_open.2:share/man/man2/perf_counter_open.2 \
	644:tools/perfstat/perfstat.bash:share/bash-completion/completions/perfstat
get_field = $(word $1,$(subst :, ,$2))
# Only some shells expand the tilde in PREFIX=~/.local.
get_destination = "$(patsubst ~/%,$(HOME)/%,$(DESTDIR)$(PREFIX))/$(call get_field,3,$1)"

define newline


endef

all: ## build build/perfstat for this machine
	@$(MAKE) --no-print-directory -s -C tools/perfstat O=../../build

run: ## boot a patched Linux and count a forking program's cycles and instructions
	@scripts/demo

test: ## run all tests, on the host and in guests; SUITES="..." selects suites
	@scripts/test $(SUITES)

bench: ## measure the cost compared with perf_event and perf stat
	@scripts/bench $(SUITES)

soak: ## stress and fuzz the debug kernels for MINUTES (20) each
	@scripts/soak $(SUITES)

coverage: ## report which lines of the subsystem the tests run
	@scripts/coverage

lint: ## run checkpatch, shellcheck, the layer check, -Werror builds and sparse
	@scripts/lint

compile_commands.json: ## write the compilation database, for clangd and clang-tidy
	@scripts/compile-commands

check-configs: ## compile with other kernel configurations
	@scripts/check-configs

patch: ## write build/perf_counter.patch, for git am in a Linux 6.12 tree
	@mkdir -p build
	scripts/format-patch >build/perf_counter.patch

install: all ## install the tool, header, man pages and completion below DESTDIR and PREFIX
	$(foreach f,$(installed),install -D -m $(call get_field,1,$f) $(call get_field,2,$f) \
		$(call get_destination,$f)$(newline))

uninstall: ## remove the installed files
	$(foreach f,$(installed),rm -f $(call get_destination,$f)$(newline))

dist: ## write the last commit to build/perf_counter-VERSION.tar.gz
	@mkdir -p build
	git archive --prefix=perf_counter-$(VERSION)/ -o build/perf_counter-$(VERSION).tar.gz HEAD

clean: ## remove build/
	rm -rf build

clean-cache: ## remove the unpacked Linux and the built kernels
	@bash -c '. scripts/lib/common.sh && rm -rf "$$cache"/{linux-*,busybox-*,locales*,runs}'

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z_.-]+:.*## / { printf "  %-22s %s\n", $$1, $$2 }' Makefile
	@echo 'LINUX=DIR uses your own Linux 6.12 source, and leaves it unaltered.'

.PHONY: all run test bench soak coverage lint check-configs patch install uninstall dist clean \
	clean-cache help compile_commands.json
