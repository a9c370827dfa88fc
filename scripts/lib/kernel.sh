# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Configuring and building guest kernels.
#
# A kernel's name is its architecture and its variants, as in arm64-standalone-debug; each
# word is a fragment in scripts/config. An image's file name includes a digest of all its
# inputs, so a lookup needs no lock and no make, and never returns a stale image.

declare -A kbuild_target=([arm64]=Image [x86_64]=vmlinux)
declare -A kbuild_image=([arm64]=arch/arm64/boot/Image [x86_64]=vmlinux)

# Prints the options of the kernel NAME. A later fragment overrides an earlier one.
get_kernel_options() {
	local word

	for word in common ${1//-/ }; do
		case $word in debug | kcsan | gcov) cat "$top/scripts/config/testing.config" ;; esac
		cat "$top/scripts/config/$word.config"
	done | keep_last_settings
}

# Keeps the last setting of each option.
keep_last_settings() {
	tac | awk -F= '/^CONFIG_/ && !seen[$1]++'
}

get_kernel_id() {
	{
		echo "$source_id"
		get_kernel_options "$1"
		"$(get_cross_prefix "${1%%-*}")gcc" --version
		list_project_files "${kernel_paths[@]}" scripts/hooks.patch |
			(cd "$top" && xargs -d '\n' sha256sum)
	} | compute_digest
}

# Runs make in the tree of the kernel NAME. With obj/ inside the tree, kbuild uses relative
# paths, and the cache can be moved or copied.
run_kbuild() {
	local name=$1 arch=${1%%-*} flags=()

	shift
	[[ $name != *-kcsan* ]] || flags=(KCSAN_SANITIZE=n)
	env "${flags[@]}" make --no-print-directory -C "$trees/$name" O=obj -j "$(nproc)" \
		ARCH="$arch" CROSS_COMPILE="$(get_cross_prefix "$arch")" \
		KBUILD_BUILD_USER=perf_counter KBUILD_BUILD_HOST=vm "$@" </dev/null
}

# Brings the tree of the kernel NAME up to date with the checkout. The caller holds its lock.
patch_tree() {
	local overlay=$trees/$1.overlay

	make_overlay "$overlay"
	case $1 in
	*-kcsan*) echo 'KCSAN_SANITIZE := y' >>"$overlay/kernel/perf_counter/Makefile" ;;&
	*-gcov*)
		echo 'GCOV_PROFILE := y' >>"$overlay/kernel/perf_counter/Makefile"
		# One of our files is compiled as a part of perf's core.
		{ cat "$pristine/kernel/events/Makefile" && echo 'GCOV_PROFILE_core.o := y'; } \
			>"$overlay/kernel/events/Makefile" ;;
	esac
	install_overlay "$trees/$1" "$overlay"
}

# Configures the tree NAME with OPTIONS, one a line, and fails if Kconfig drops any.
configure_kernel() {
	local name=$1 options=$2 obj=$trees/$1/obj id dropped

	id=$({
		echo "$source_id $options"
		find "$trees/$name.overlay" -name 'Kconfig*' -exec cat {} +
	} | sort | compute_digest)
	is_stamp_current "$obj/config.id" "$id" && return

	rm -f "$obj/config.id"
	echo "$options" >"$obj/requested.config"
	run_kbuild "$name" -s KCONFIG_ALLCONFIG=requested.config allnoconfig >&2
	dropped=$(grep -v '=n$' <<<"$options" | grep -vxFf "$obj/.config" || true
		  sed -n 's/=n$/=y/p' <<<"$options" | grep -xFf "$obj/.config" | sed 's/y$/n/' || true)
	[[ ! $dropped ]] || die "$name: Kconfig dropped the options ${dropped//$'\n'/ }"
	echo "$id" >"$obj/config.id"
}

# Reduces kbuild's output to a count of compiled files, and forwards warnings and errors.
show_progress() {
	local line files=0

	while IFS= read -r line; do
		if [[ ! $line =~ ^\ \ [A-Z][A-Z0-9_]+\ + ]]; then
			printf '%s\n' "$line"
		elif [[ $line != '  CC '* ]]; then
			continue
		elif ((++files)) && [[ -t 1 ]]; then
			printf '\e[K  %4d  %.60s\r' "$files" "${line##* }"
		elif ((files % 100 == 0)); then
			echo "  $files files compiled, now in $(dirname "${line##* }")"
		fi
	done
	[[ ! -t 1 ]] || printf '\e[K'
}

build_kernel() (
	local name=$1 arch=${1%%-*} obj=$trees/$1/obj images=$trees/images id

	acquire_lock "$trees/$name.lock"
	id=$(get_kernel_id "$name")
	[[ ! -e $images/$name.$id ]] || return 0

	if [[ -e $obj/.version ]]; then
		log_info "updating the $name kernel"
	else
		log_info "building the $name kernel: about 1000 files, a few minutes, once"
	fi
	patch_tree "$name"
	# A file was edited while it was being copied: get_kernel() retries.
	[[ $id == "$(get_kernel_id "$name")" ]] || return 0
	configure_kernel "$name" "$(get_kernel_options "$name")"

	# make would consider the truncated output of an interrupted build up to date.
	find "$obj" -name '*.o' -empty -delete
	rm -f "$obj/vmlinux"
	run_kbuild "$name" "${kbuild_target[$arch]}" 2>&1 | show_progress >&2 ||
		die "the $name kernel did not build"

	mkdir -p "$images"
	find "$images" -name "$name.*" -mmin +10 -delete
	cp "$obj/${kbuild_image[$arch]}" "$images/$name.new"
	mv "$images/$name.new" "$images/$name.$id"
)

# Copies an up-to-date image of the kernel NAME to FILE.
get_kernel() {
	local image

	until image=$trees/images/$1.$(get_kernel_id "$1") && [[ -e $image ]]; do
		build_kernel "$1"
	done
	cp "$image" "$2"
}

# Prepares a tree that is compiled in parts and never booted: NAME, configured as the kernel
# BASE but for each OPTION=VALUE. Holds the tree's lock until the calling (sub)shell ends.
prepare_compile_only_tree() {
	local name=$1 base=$2

	shift 2
	acquire_lock "$trees/$name.lock"
	patch_tree "$name"
	configure_kernel "$name" "$({ get_kernel_options "$base" && printf '%s\n' "${@/#/CONFIG_}"; } | keep_last_settings)"
	run_kbuild "$name" -s prepare
}
