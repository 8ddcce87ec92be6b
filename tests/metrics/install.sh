# shellcheck shell=bash
# Debian's Prometheus and promtool, unpacked and not installed: that would start a server.
# Sourced after scripts/common.sh.
# shellcheck disable=SC2154

unpack_prometheus() (
	local package

	mkdir -p "$1" && cd "$1" && apt-get download prometheus || exit
	apt-get download promtool || true # a package of its own from Debian 13 on
	for package in *.deb; do
		dpkg-deb --extract "$package" . && rm "$package" || exit
	done
)

install_prometheus() {
	if have prometheus && have promtool; then
		MEMTOP_TEST_PROMETHEUS=$(dirname "$(command -v promtool)")
	else
		have apt-get || die "the full run needs prometheus and promtool on PATH."
		[[ -d $cache/prometheus/usr ]] || update_package_lists
		prepare prometheus debian unpack_prometheus "$cache/prometheus"
		MEMTOP_TEST_PROMETHEUS=$cache/prometheus/usr/bin
	fi
	export MEMTOP_TEST_PROMETHEUS
}
