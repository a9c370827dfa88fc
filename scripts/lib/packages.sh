# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Toolchain selection, and installation of the Debian packages that the host needs.

debian_tarball=/usr/src/linux-source-6.12.tar.xz

declare -A triplet=([arm64]=aarch64-linux-gnu [x86_64]=x86_64-linux-gnu)
declare -A debian_arch=([arm64]=arm64 [x86_64]=amd64)
declare -A qemu_package=([arm64]=qemu-system-arm [x86_64]=qemu-system-x86)

# Prints the prefix of the compiler and binutils for ARCH.
get_cross_prefix() {
	[[ $1 == "$host_arch" ]] || echo "${triplet[$1]}-"
}

# Prints the command that compiles user-space code for ARCH: GCC 16 or later, or else Clang 22.
get_c23_compiler() {
	local compiler version

	for compiler in "$(get_cross_prefix "$1")"gcc{,-16}; do
		version=$("$compiler" -dumpversion 2>/dev/null) || continue
		((${version%%.*} < 16)) || { echo "$compiler"; return; }
	done
	echo "clang-22 --target=${triplet[$1]}"
}

# Each argument is PACKAGE=PROBE, where PROBE is a command or a file that the package installs.
install_missing_packages() {
	local item probe missing=() sudo=() command

	for item; do
		probe=${item#*=}
		[[ $probe == /* && -e $probe ]] || command -v "$probe" >/dev/null ||
			[[ " ${missing[*]} " == *" ${item%%=*} "* ]] || missing+=("${item%%=*}")
	done
	((${#missing[@]})) || return 0

	command -v apt-get >/dev/null ||
		die "install your distribution's equivalents of Debian's ${missing[*]}"
	command="apt-get update && apt-get install --no-install-recommends ${missing[*]}"
	if ((EUID)); then
		sudo=(sudo)
		[[ -t 2 ]] || sudo+=(--non-interactive)
		command -v sudo >/dev/null ||
			die "packages are missing. As root, run:"$'\n\t'"$command"
	fi

	log_info "installing ${missing[*]}"
	# One unreachable repository fails the update, and need not fail the install.
	"${sudo[@]}" sh -c 'apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qy \
		-o DPkg::Lock::Timeout=600 install --no-install-recommends "$@"' \
		sh "${missing[@]}" </dev/null >&2 ||
		die "could not install the missing packages. As root, run:"$'\n\t'"$command"
}

# Installs the packages that are needed to build and boot a guest of each ARCH.
install_guest_dependencies() {
	local arch required=(
		gcc=gcc make=make libc6-dev=/usr/include/stdio.h libelf-dev=/usr/include/gelf.h
		bc=bc bison=bison flex=flex perl=pod2man patch=patch rsync=rsync cpio=cpio xz-utils=xz
	)

	[[ ${LINUX-} ]] || required+=("linux-source-6.12=$debian_tarball")
	for arch; do
		[[ $(get_c23_compiler "$arch") != clang* ]] || required+=(clang-22=clang-22)
		required+=("${qemu_package[$arch]}=qemu-system-${triplet[$arch]%%-*}")
		[[ $arch == "$host_arch" ]] || required+=(
			"gcc-${triplet[$arch]/_/-}=${triplet[$arch]}-gcc"
			"libc6-dev-${debian_arch[$arch]}-cross=/usr/${triplet[$arch]}/include/stdio.h"
		)
	done
	install_missing_packages "${required[@]}"
}

# Exports CC for programs that run on the host, and installs that compiler with its sanitizers.
select_host_compiler() {
	CC=$(get_c23_compiler "$host_arch")
	export CC
	[[ $CC != clang* ]] ||
		install_missing_packages clang-22=clang-22 libclang-rt-22-dev=/usr/lib/llvm-22/lib/clang/22/lib/linux
}

# Usage: unpack_packages ARCH DIR PACKAGE...
# Unpacks ARCH's PACKAGEs and their dependencies into the root directory DIR. It uses private
# package lists, so the host's dpkg state is unchanged.
unpack_packages() (
	local arch=${debian_arch[$1]} root=$2 dir=$2.apt packages=("${@:3}") deb

	log_info "downloading ${packages[*]} for $arch"
	rm -rf "$dir"
	mkdir -p "$dir"/{lists/partial,archives/partial,root/bin,root/usr/lib{,64}}
	cd "$dir" || exit
	set -- -qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" \
		-o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir" -o Acquire::Languages=none \
		-o Dir::State::status=/dev/null -o Debug::NoLocking=true
	apt-get "$@" update >log 2>&1 || true
	apt-get "$@" install --download-only --no-install-recommends "${packages[@]}" >>log 2>&1 ||
		die "could not download ${packages[*]} for $arch:"$'\n'"$(<log)"

	ln -s ../bin root/usr/bin
	ln -s usr/lib{,64} root
	for deb in archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar --extract --directory=root --keep-directory-symlink --exclude=./usr/share
	done
	mv root "$root"
	rm -rf "$dir"
)

# Fetches ARCH's static busybox into FILE.
fetch_busybox() (
	local file=$2

	acquire_lock "$file.lock"
	[[ ! -e $file ]] || return 0
	command -v apt-get >/dev/null || die "put a static busybox for $1 at $file"

	rm -rf "$file.root"
	unpack_packages "$1" "$file.root" busybox-static
	mv "$file.root/bin/busybox" "$file"
	rm -rf "$file.root"
)
