# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Linux's source in the cache: one pristine copy, and a patched tree for each kernel.
#
# The patched trees are hard links to the pristine one, so each takes little space, and
# two kernels can be built concurrently. Nothing may write to a
# source file in place.

# Sets $trees, the directory for this Linux, and $pristine and $source_id, its unpatched copy.
get_source() {
	[[ $cache != *[[:space:]:,%\#\$]* ]] ||
		die "Linux cannot be built under '$cache': set PERF_COUNTER_CACHE to a path" \
			"without spaces or any of :,%#\$"

	if [[ ${LINUX-} ]]; then
		# Only some shells expand the tilde in "make LINUX=~/linux".
		LINUX=${LINUX/#\~\//$HOME/}
		check_linux_tree "$LINUX"
		LINUX=$(realpath "$LINUX")
		trees=$cache/linux-$(compute_digest <<<"$LINUX")
		source_id=$(find "$LINUX" -name .git -prune -o ! -type d -printf '%P %s %T@\n' | compute_digest)
	else
		trees=$cache/linux-debian
		source_id=$(stat -Lc '%s %Y' "$debian_tarball" | compute_digest)
	fi
	pristine=$trees/pristine

	is_stamp_current "$trees/source.id" "$source_id" || (
		acquire_lock "$trees.lock"
		is_stamp_current "$trees/source.id" "$source_id" && exit
		rm -f "$trees/source.id"
		if [[ ${LINUX-} ]]; then copy_user_tree; else unpack_debian_tree; fi
		echo "$source_id" >"$trees/source.id"
	)
}

# A stamp is written last, so an interrupted step is repeated.
is_stamp_current() {
	[[ -f $1 && $(<"$1") == "$2" ]]
}

unpack_debian_tree() {
	log_info "unpacking $debian_tarball into $cache"
	rm -rf "$trees"
	mkdir -p "$pristine"
	tar -xf "$debian_tarball" -C "$pristine" --strip-components=1 --no-same-owner
}

# The user's tree may have been built in, or have the subsystem applied.
copy_user_tree() {
	log_info "copying $LINUX into $cache"
	mkdir -p "$pristine"
	sync_files --chmod=u+w --delete --exclude={.git,'*.o','*.ko','*.a','.*.cmd'} \
		"$LINUX/" "$pristine"
	make -s -C "$pristine" mrproper >&2
	"$top/scripts/apply" --undo "$pristine" >/dev/null
}

# Fills DIR with the files in which a patched tree differs from the pristine one.
make_overlay() {
	rm -rf "$1"
	mkdir -p "$1"
	{ echo Makefile && list_hooked_files; } | sync_files --files-from=- "$pristine" "$1"
	"$top/scripts/apply" "$1" >/dev/null
}

# Makes TREE the pristine source with OVERLAY on top, touching only what has to change.
install_overlay() {
	local tree=$1 overlay=$2 file

	mkdir -p "$tree/obj"
	touch "$tree/obj/overlaid"
	find "$overlay" -type f -printf '/%P\n' | sort >"$tree/obj/overlaid.new"
	sort -u -o "$tree/obj/overlaid" "$tree/obj/overlaid"{,.new}

	if ! is_stamp_current "$tree/obj/source.id" "$source_id"; then
		rsync --archive --delete --link-dest="$pristine" --exclude=/obj \
			--exclude-from="$tree/obj/overlaid" "$pristine/" "$tree" >/dev/null
		echo "$source_id" >"$tree/obj/source.id"
	fi

	comm -23 "$tree/obj/overlaid"{,.new} | while read -r file; do
		rm -f "$tree$file"
		[[ ! -e $pristine$file ]] || cp "$pristine$file" "$tree$file"
	done
	sync_files "$overlay/" "$tree"
	mv "$tree/obj/overlaid"{.new,}
}
