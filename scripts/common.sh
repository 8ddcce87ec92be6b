# shellcheck shell=bash
# What the scripts share. Sourced, not run.

root=$(cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/memtop-test
jobs=$(nproc)

# A row is what is needed, then its Debian package, then its RPM. The first is a command, a module
# of pkg-config (pc:), a library (lib:), a file (file:) or a module of Python (py:, or system-py: for
# the system's), so that one installed by other means counts.
# shellcheck disable=SC2034
build_needs=(
	"cc gcc gcc"
	"make make make"
	"autoreconf autoconf autoconf"
	"automake automake automake"
	"pkg-config pkg-config pkgconf"
	"pc:ncursesw libncurses-dev ncurses-devel"
	"pc:libevent_core libevent-dev libevent-devel"
	"pc:libunwind libunwind-dev libunwind-devel"
	"pc:libdw libdw-dev elfutils-devel"
	"pc:libzstd libzstd-dev libzstd-devel"
	"pc:jansson libjansson-dev jansson-devel"
	"pc:sqlite3 libsqlite3-dev sqlite-devel"
	"py:ctypes python3 python3"
)

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

have() {
	case $1 in
	file:*) [[ -e ${1#file:} ]] ;;
	pc:*) pkg-config --exists "${1#pc:}" ;;
	lib:*) [[ $(cc -print-file-name="${1#lib:}") == /* ]] ;;
	system-py:*) /usr/bin/python3 -c "import ${1#system-py:}" ;;
	py:*) python3 -c "import ${1#py:}" ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1
}

# Runs a command and shows its output only if it fails.
quietly() {
	local log status=0

	log=$(mktemp)
	"$@" >"$log" 2>&1 </dev/null || status=$?
	if ((status)); then
		cat "$log" >&2
		say "failed with status $status: $*"
	fi
	rm -f "$log"
	return "$status"
}

# One unreachable source fails the update, yet the packages may all be in the others.
update_package_lists() {
	local as_root=()

	((!EUID)) || as_root=(sudo)
	quietly "${as_root[@]}" apt-get update || true
}

# Installs the package of each row whose need is not met.
install_missing() {
	local row need deb rpm needs=() debs=() rpms=() as_root=() install

	for row; do
		read -r need deb rpm <<<"$row"
		have "$need" || { needs+=("${need#*:}") debs+=("$deb") rpms+=("$rpm"); }
	done
	((${#needs[@]})) || return 0

	if have apt-get; then
		install=(apt-get install -y "${debs[@]}")
	elif have dnf; then
		install=(dnf install -y "${rpms[@]}")
	else
		die "missing: ${needs[*]}. There is no apt or dnf here, so install them by hand" \
			"(Debian calls them ${debs[*]})."
	fi
	if ((EUID)); then
		have sudo || die "packages are missing and there is no sudo. As root: ${install[*]}"
		as_root=(sudo)
	fi
	say "installing missing packages with: ${as_root[*]:+sudo }${install[*]}"
	! have apt-get || update_package_lists
	quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive "${install[@]}"
}

# configure_in DIRECTORY [CONFIGURE-ARGUMENT...]: unless that has been done.
configure_in() (
	local directory=$1

	shift
	if [[ ! -x $root/configure || ! -f $root/Makefile.in ]]; then
		quietly autoreconf --install "$root" || exit
	fi
	[[ ! -f $root/config.status ]] ||
		die "$root was configured in place. Run 'make distclean' there first."
	mkdir -p "$directory" && cd "$directory" || exit
	if [[ ! -f Makefile ]]; then
		# By a relative path, since configure refuses one that has a space in it.
		quietly "$(realpath --relative-to=. "$root")/configure" "$@" || exit
	fi
)

# build DIRECTORY [CONFIGURE-ARGUMENT...]
build() {
	configure_in "$@" && quietly make -C "$1" -j"$jobs"
}

# prepare NAME RECIPE COMMAND...: fills $cache/NAME by running COMMAND, unless that was already done
# to the end with the same recipe. A Python environment cannot be moved, so it is made in place.
prepare() (
	local directory=$cache/$1 recipe=$2

	shift 2
	mkdir -p "$cache" && exec 9>"$directory.lock" && flock 9 || exit
	# An environment whose interpreter has been removed is left with a link to nothing.
	if [[ $(cat "$directory/.recipe" 2>/dev/null) == "$recipe" ]] &&
		[[ -e $directory/bin/python || ! -L $directory/bin/python ]]; then
		exit 0
	fi
	say "installing $directory"
	rm -rf "$directory"
	quietly "$@" && printf '%s\n' "$recipe" >"$directory/.recipe"
)

# conda_create DIRECTORY PACKAGE...
conda_create() {
	local conda

	for conda in micromamba mamba conda; do
		if have "$conda"; then
			"$conda" create -y -p "$1" --override-channels -c conda-forge "${@:2}"
			return
		fi
	done
	die "this takes ${*:2} from conda-forge, and needs micromamba, mamba or conda on PATH." \
		"Install one (micromamba is a single file, and Miniforge has the other two)." \
		"'scripts/test --quick' needs none."
}

# make_venv PYTHON DIRECTORY REQUIREMENTS
make_venv() {
	"$1" -m venv "$2" && "$2/bin/python" -m pip install --no-cache-dir --requirement "$3"
}

# prepare_venv NAME PYTHON REQUIREMENTS
prepare_venv() {
	prepare "$1" "$(grep -v '^#' "$3")" make_venv "$2" "$cache/$1" "$3"
}

# pytest_whole PYTEST-COMMAND...: fails if a test is skipped that this machine could have run.
pytest_whole() {
	local results=$root/build-packages/pytest-$$.xml status=0

	"$@" --junitxml="$results" || status=$?
	if grep -so '<skipped [^>]*' "$results" | grep -v 'message="this machine '; then
		say "no test may be skipped."
		status=1
	fi
	rm -f "$results"
	return "$status"
}

# All that the linters and the quick tests need. Python's tools are then in $cache/tools/bin.
install_test_tools() {
	install_missing "${build_needs[@]}" \
		"pc:cmocka libcmocka-dev libcmocka-devel" \
		"g++ g++ gcc-c++" \
		"clang clang clang" \
		"clang-format clang-format clang-tools-extra" \
		"clang-tidy clang-tidy clang-tools-extra" \
		"shellcheck shellcheck ShellCheck" \
		"mandoc mandoc mandoc" \
		"tmux tmux tmux" \
		"git git git" \
		"lib:libjemalloc.so.2 libjemalloc2 jemalloc" \
		"lib:libtcmalloc_minimal.so.4 libtcmalloc-minimal4 gperftools-libs" \
		"lib:libmimalloc.so.2 libmimalloc2.0 mimalloc" \
		"valgrind valgrind valgrind" \
		"ps procps procps-ng" \
		"python3-config python3-dev python3-devel" \
		"py:ensurepip python3-venv python3"
	prepare_venv tools python3 "$root/tests/requirements.txt"
}
