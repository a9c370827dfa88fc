#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Adding the subsystem to a Linux tree and removing it. $PRISTINE is an unpatched tree.

. "$(dirname "$0")/harness"

apply=$top/scripts/apply

# Copies the files of Linux that scripts/apply reads.
create_minimal_tree() {
	{ echo Makefile && list_hooked_files; } | sync_files --files-from=- "$PRISTINE" "$1"
}

test_undo_restores_the_tree() {
	create_minimal_tree linux
	create_minimal_tree before
	"$apply" linux
	grep -q perf_counter linux/kernel/fork.c
	diff -r "$top/kernel/perf_counter" linux/kernel/perf_counter
	"$apply" --undo linux
	diff -r before linux
}

test_second_apply_modifies_no_file() {
	create_minimal_tree linux
	"$apply" linux
	find linux -type f -exec touch -d yesterday {} +
	"$apply" linux
	assert_equal "$(find linux -type f -mmin -60 ! -path '*/.perf_counter/*')" ""
}

test_conflicting_hooks_leave_the_tree_unchanged() {
	create_minimal_tree linux
	echo >linux/mm/memory.c
	cp -r linux before
	assert_failure 125 'do not apply' "$apply" linux
	diff -r before linux
}

test_unsupported_trees_are_rejected() {
	assert_failure 125 'not a Linux source tree' "$apply" .
	create_minimal_tree linux
	sed -i 's/^PATCHLEVEL = .*/PATCHLEVEL = 6/' linux/Makefile
	assert_failure 125 'is Linux 6.6' "$apply" linux
}

test_git_am_gives_the_same_tree() {
	export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@localhost}
	create_minimal_tree mailed
	git -C mailed init --quiet
	git -C mailed add .
	git -C mailed commit --quiet --message=Linux
	"$top/scripts/format-patch" | git -C mailed am
	create_minimal_tree applied
	"$apply" applied
	diff -r --exclude=.git --exclude=.perf_counter applied mailed
	assert_failure 125 'without scripts/apply' "$apply" mailed
}

run_tests
