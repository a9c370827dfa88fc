# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Paths, logging and utility functions that all scripts share.

set -euo pipefail
shopt -s inherit_errexit nullglob
umask 022

# Inherited make flags and kbuild variables would change the builds.
unset MAKEFLAGS MFLAGS MAKELEVEL ARCH CROSS_COMPILE KBUILD_OUTPUT KCONFIG_CONFIG O CDPATH

top=$(realpath "${BASH_SOURCE[0]%/*}/../..")
cache=$(realpath -m "${PERF_COUNTER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perf_counter}")
export PERF_COUNTER_CACHE=$cache
host_arch=${HOSTTYPE/aarch64/arm64}
hooks=$top/scripts/hooks.patch
selftests=tools/testing/selftests/perf_counter

# The parts of the checkout that go into a Linux tree, at the same paths.
kernel_paths=(kernel include)
tree_paths=("${kernel_paths[@]}" tools Documentation)

log_info() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Status 125 means that the script itself failed, as for env(1) and timeout(1).
die() {
	log_info "$@"
	exit 125
}

# Prints the comment at the top of the script.
print_usage() {
	sed -n '4,/^$/s/^# \?//p' "$0"
}

# Usage: select_from_arguments ARRAY [NAME...]
# Replaces the elements of ARRAY with the NAMEs, if any. Each NAME must be an element.
select_from_arguments() {
	local -n list=$1
	local name

	shift
	for name; do
		[[ $name != -h && $name != --help ]] || { print_usage; exit; }
		[[ " ${list[*]} " == *" $name "* ]] || die "'$name' is not one of: ${list[*]}"
	done
	(($# == 0)) || list=("$@")
}

# Runs a command in the background without ignoring SIGINT, as the shell would by default.
run_in_background() {
	(
		trap 'exit 130' INT
		"$@"
	) &
}

# Runs CHECK with each NAME, and fails at the end if any of them did.
run_checks() {
	local check=$1 name failed=()

	shift
	for name; do
		log_info "$name"
		# In the foreground, "||" would switch errexit off inside the check.
		run_in_background "$check" "$name"
		wait $! || failed+=("$name")
	done
	((${#failed[@]} == 0)) || { log_info "failed: ${failed[*]}"; exit 1; }
	log_info "all checks passed"
}

compute_digest() {
	sha256sum | cut -c -16
}

# Lists the source files under the given paths of the checkout, except backups and objects.
list_project_files() {
	(cd "$top" && find "$@" -type f ! -name '*~' ! -name '.*.sw?' ! -name '#*' ! -name '*.o' \
		! -name '*.orig' ! -name '*.rej' | LC_ALL=C sort)
}

# Lists the files of Linux that the hooks change.
list_hooked_files() {
	sed -n 's|^+++ b/\([^\t]*\).*|\1|p' "$hooks"
}

# Holds the lock FILE on descriptor 9 until the calling (sub)shell ends.
acquire_lock() {
	mkdir -p "${1%/*}"
	exec 9>"$1"
	flock -n 9 || {
		log_info "waiting for another build ($1)"
		flock 9
	}
}

# Copies by content: an unchanged file keeps its mtime, so make does not rebuild from it.
sync_files() {
	rsync --recursive --links --perms --checksum "$@"
}

# Fails unless DIR is a Linux 6.12 source tree.
check_linux_tree() {
	local version

	[[ -f $1/Makefile && -f $1/kernel/fork.c ]] || die "$1 is not a Linux source tree"
	version=$(sed -n 's/^\(VERSION\|PATCHLEVEL\) = //p' "$1/Makefile" | paste -sd.)
	[[ $version == 6.12 ]] || die "$1 is Linux $version, and the hooks are for 6.12"
}
