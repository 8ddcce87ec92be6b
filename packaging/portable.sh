# shellcheck shell=bash
# The tarball that runs from any folder on any Linux with glibc 2.28. Sourced after toolchain.sh.
# shellcheck disable=SC2154

packages=$root/build-packages

# Beside those of ncurses-base.
extra_terminals=(alacritty gnome-256color iTerm2.app konsole konsole-256color mintty
	ms-terminal nsterm putty putty-256color st-256color vte-256color xterm-16color xterm-direct)

# tool MACHINE NAME ARGUMENT...
tool() {
	"$cache/toolchain-$1/bin/$1-conda-linux-gnu-$2" "${@:3}"
}

# build_portable MACHINE: in $packages/MACHINE.
build_portable() {
	local toolchain=$cache/toolchain-$1 directory=$packages/$1 host=$1-conda-linux-gnu
	local libraries=$toolchain/debian/usr/lib/$1-linux-gnu compiler=$toolchain/bin/$host-gcc

	prepare_toolchain "$1"
	! have ccache || compiler="ccache $compiler"
	mkdir -p "$directory"
	tool "$1" gcc -O2 -fPIC -c "$root/packaging/arc4random.c" -o "$directory/arc4random.o"
	tool "$1" ar rcs "$directory/libarc4random.a" "$directory/arc4random.o"
	# The build id is asked for in CC, since LDFLAGS would overrule the tests that choose one.
	build "$directory" --host="$host" --prefix=/ --enable-werror \
		CC="$compiler -Wl,--build-id" \
		AR="$toolchain/bin/$host-ar" RANLIB="$toolchain/bin/$host-ranlib" \
		CFLAGS="-g -O2 -fstack-protector-strong" \
		LDFLAGS="-L. -L$libraries $portable_link_flags" \
		LIBS=-larc4random PKG_CONFIG="pkg-config --static" PKG_CONFIG_PATH= \
		PKG_CONFIG_LIBDIR="$libraries/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$toolchain/debian"
	cp "$toolchain/$own_libunwind" "$directory/lib/memtop"
}

# add_terminfo DEBIAN DIRECTORY
add_terminfo() {
	local name

	cp -RL "$1/lib/terminfo" "$2"
	for name in "${extra_terminals[@]}"; do
		install -D -m 644 "$1/usr/share/terminfo/${name:0:1}/$name" "$2/${name:0:1}/$name"
	done
}

# add_licences DEBIAN DIRECTORY: each library's copyright file, and the texts that those refer to.
add_licences() {
	local package source release text

	mkdir -p "$2"
	cp "$root/packaging/third-party.txt" "$2/README"
	for package in "${bundled_packages[@]#*:}"; do
		read -r _ source release < <(grep "^$package " "$1/sources")
		cp "$1/usr/share/doc/$package/copyright" "$2/$source.copyright"
		printf '  %-12s %s\n' "$source" "$release"
	done | sort >>"$2/README"
	while read -r text; do
		cp "/usr/share/$text" "$2"
	done < <(grep -ohE 'common-licenses/[A-Za-z]+(-[0-9](\.[0-9])?)?' "$2"/*.copyright | sort -u)
}

# package_portable MACHINE
package_portable() {
	local name=memtop-$version-linux-$1 debian=$cache/toolchain-$1/debian
	local tree=$packages/$1/$name

	build_portable "$1"
	rm -rf "$tree"
	quietly make -C "$packages/$1" install DESTDIR="$tree"
	cp "$cache/toolchain-$1/$own_libunwind" "$tree/lib/memtop"
	# The simulator keeps its line numbers, which the demo shows.
	tool "$1" strip --strip-debug "$tree/bin/memtop" "$tree"/lib/memtop/*.so
	add_terminfo "$debian" "$tree/lib/memtop/terminfo"
	add_licences "$debian" "$tree/share/doc/memtop/third-party"
	cp -R "$root"/{LICENSE,README.md,docs} "$tree/share/doc/memtop"
	tar --create --gzip --file "$packages/$name.tar.gz" --directory "$packages/$1" --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX --mtime="@$made_at" "$name"
	rm -r "$tree"
	echo "$packages/$name.tar.gz"
}
