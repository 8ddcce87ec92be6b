# shellcheck shell=bash
# What a portable build is made with. Sourced after scripts/common.sh.
#
# The compiler and the C library are conda-forge's. The other libraries are Debian's static ones:
# unlike a shared library, an archive names no version of glibc, so it links against an old one.
# shellcheck disable=SC2154

oldest_glibc=2.28
declare -A debian_name=([x86_64]=amd64 [aarch64]=arm64)
# The oldest compiler that memtop supports, and a new one.
declare -A compiler_package=(
	[x86_64]=gcc_impl_linux-64=7.5 [aarch64]=gcc_impl_linux-aarch64=14.3)
declare -A sysroot_package=([x86_64]=sysroot_linux-64 [aarch64]=sysroot_linux-aarch64)

# What goes into the tarball: a package with the archives, then the one with their copyright file.
bundled_packages=(
	libbz2-dev:libbz2-1.0
	libdw-dev:libdw-dev
	libelf-dev:libelf-dev
	libevent-dev:libevent-dev
	libjansson-dev:libjansson-dev
	liblzma-dev:liblzma-dev
	libncurses-dev:libtinfo6
	libsqlite3-dev:libsqlite3-dev
	libunwind-dev:libunwind-dev
	libzstd-dev:libzstd-dev
	zlib1g-dev:zlib1g-dev
)
unlinked_packages=(ncurses-base ncurses-term libcmocka-dev libcmocka0)

own_libunwind=memtop-libunwind.so # src/hook/capture/libunwind_loader.c looks for it
# Segments are aligned for 64 KiB pages, which openEuler and Kylin use on aarch64.
portable_link_flags=-Wl,-z,relro,-z,max-page-size=65536,--as-needed

# own_apt ARCHITECTURE ARGUMENT...: apt-get with package lists of its own in the current folder, so
# that it needs no root, and the machine learns of no other architecture.
own_apt() {
	mkdir -p lists/partial && : >status &&
		apt-get -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status" \
			-o "Dir::Cache=$PWD" -o "APT::Architecture=$1" -o "APT::Architectures::=$1" \
			-o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

# unpack_debian ARCHITECTURE DIRECTORY PACKAGE...: also lists their sources in DIRECTORY/sources.
unpack_debian() (
	local deb

	mkdir -p "$2/apt" && cd "$2/apt" || exit
	own_apt "$1" update || true # one source may fail, and the packages be in another
	own_apt "$1" download "${@:3}" || exit
	for deb in *.deb; do
		dpkg-deb --extract "$deb" "$2" || exit
		# shellcheck disable=SC2016
		dpkg-deb --show --showformat '${Package} ${source:Package} ${source:Version}\n' "$deb"
	done >"$2/sources"
	rm -r "$2/apt"
)

# unpack_debian_source DIRECTORY PACKAGE: into DIRECTORY/PACKAGE, from this machine's mirrors.
unpack_debian_source() (
	local options=(-o "Dir::Etc::SourceList=$1/apt/sources.list" -o Dir::Etc::SourceParts=-)
	local keys=/usr/share/keyrings/debian-archive-keyring.gpg

	mkdir -p "$1/apt" && cd "$1/apt" || exit
	own_apt amd64 update || true
	own_apt amd64 indextargets --format "deb-src [signed-by=$keys] \$(REPO_URI) \$(RELEASE) main" \
		'Created-By: Packages' 'Origin: Debian' 'Component: main' >sources.list &&
		own_apt amd64 "${options[@]}" update &&
		own_apt amd64 "${options[@]}" source --download-only "$2" &&
		dpkg-source --extract ./*.dsc "$1/$2" && rm -r "$1/apt"
)

# make_unwinder MACHINE DIRECTORY: the one library that the hook loads into a job. It has a name
# that nothing else asks for, needs only glibc, and exports only the remote interface. Debian's
# archive cannot go into a shared library, so this one is built from Debian's source.
make_unwinder() (
	PATH=$2/bin:$PATH
	unpack_debian_source "$2" libunwind && cd "$2/libunwind" && autoreconf --install --force &&
		./configure --host="$1-conda-linux-gnu" --with-pic --disable-shared \
			--disable-{coredump,ptrace,setjmp,tests,documentation} \
			--disable-{minidebuginfo,zlibdebuginfo,dependency-tracking} \
			CFLAGS="-O2 -Wno-incompatible-pointer-types" &&
		make -j"$jobs" -C src || exit
	echo "{ global: _U$1_*; local: *; };" >exports.map
	"$1-conda-linux-gnu-gcc" -shared -pthread -s -o "$2/$own_libunwind" -Lsrc/.libs \
		"$portable_link_flags" -Wl,--build-id,-z,defs,-z,now,-Bsymbolic,--version-script=exports.map \
		-Wl,-soname,"$own_libunwind",--whole-archive "-lunwind-$1" \
		-Wl,--no-whole-archive -lunwind && rm -r "$2/libunwind"
)

# make_toolchain MACHINE DIRECTORY
make_toolchain() {
	CONDA_OVERRIDE_GLIBC=$oldest_glibc conda_create "$2" "${compiler_package[$1]}" \
		"${sysroot_package[$1]}=$oldest_glibc" &&
		unpack_debian "${debian_name[$1]}" "$2/debian" "${bundled_packages[@]%:*}" \
			"${bundled_packages[@]#*:}" "${unlinked_packages[@]}" || return
	# Or every program would search this folder for its libraries, wherever it runs.
	sed -i "s|-rpath $2/lib||" "$2"/lib/gcc/*/*/specs || return
	# So that the linker can only take the archives.
	find "$2/debian/usr/lib" -name '*.so*' ! -name 'libcmocka.*' -delete && make_unwinder "$@"
}

# prepare_toolchain MACHINE: fills $cache/toolchain-MACHINE.
prepare_toolchain() {
	local recipe

	if [[ $(uname -m) != x86_64 ]] || ! grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
		die "portable builds are made on Debian 12 for x86-64, whose libraries they take." \
			"A container of it will do."
	fi
	install_missing "dpkg-source dpkg-dev dpkg-dev" "libtoolize libtool libtool"
	recipe=$({
		declare -f make_toolchain make_unwinder
		echo "${compiler_package[$1]} $oldest_glibc $portable_link_flags"
		echo "${bundled_packages[*]} ${unlinked_packages[*]}"
	} | cksum)
	prepare "toolchain-$1" "$recipe" make_toolchain "$1" "$cache/toolchain-$1"
}
