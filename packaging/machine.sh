# shellcheck shell=bash
# A stand-in for an old server, to run a portable build on: glibc 2.28, gcc's two libraries,
# BusyBox and a CPython, with no terminfo, no network and no root. Sourced after toolchain.sh.
# shellcheck disable=SC2154

machine_python=3.11
declare -A conda_platform=([x86_64]=linux-64 [aarch64]=linux-aarch64)

# make_machine MACHINE DIRECTORY
make_machine() (
	local toolchain=$cache/toolchain-$1 applet run=()
	local sysroot=$toolchain/$1-conda-linux-gnu/sysroot

	CONDA_SUBDIR=${conda_platform[$1]} CONDA_OVERRIDE_GLIBC=$oldest_glibc \
		conda_create "$2/python" "python=$machine_python" libstdcxx || exit
	"$cache/tools/bin/python" -m pip install --no-cache-dir --only-binary :all: \
		--platform "manylinux_2_28_$1" --platform "manylinux2014_$1" \
		--python-version "$machine_python" --constraint "$root/tests/requirements.txt" \
		--target "$2/python/lib/python$machine_python/site-packages" \
		greenlet pyte pytest pytest-timeout pytest-xdist || exit
	unpack_debian "${debian_name[$1]}" "$2/debian" busybox-static || exit
	if [[ $1 != "$(uname -m)" ]]; then
		# A static one, or the emulator itself would be given the job's LD_PRELOAD.
		unpack_debian amd64 "$2/debian" qemu-user-static &&
			mv "$2/debian/usr/bin/qemu-$1-static" "$2/qemu" || exit
		run=("$2/qemu")
	fi
	mkdir "$2/bin" "$2/lib64" && mv "$2/debian/bin/busybox" "$2/bin" && rm -r "$2/debian" || exit
	for applet in $("${run[@]}" "$2/bin/busybox" --list); do
		[[ $applet == busybox ]] || ln -s busybox "$2/bin/$applet" || exit
	done
	mkdir "$2/locale" && cp -R "$sysroot/usr/lib64/locale/C.utf8" "$2/locale" || exit
	cd "$sysroot/lib64" &&
		cp -P ld-* lib{c,dl,m,nss_files,pthread,rt,util}{-*.so,.so.?} "$2/lib64" &&
		cp "$2"/python/lib/{libgcc_s.so.1,libstdc++.so.6} "$2/lib64" &&
		cp "$toolchain/debian/usr/lib/$1-linux-gnu/libcmocka.so.0" "$2/lib64"
)

# prepare_machine MACHINE: fills $cache/machine-MACHINE.
prepare_machine() {
	install_missing "bwrap bubblewrap bubblewrap"
	prepare_toolchain "$1"
	prepare "machine-$1" "$(declare -f make_machine | cksum) $machine_python $oldest_glibc" \
		make_machine "$1" "$cache/machine-$1"
}
