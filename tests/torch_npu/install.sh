# shellcheck shell=bash
# Installs releases of torch_npu from PyPI, each with its torch. Sourced after scripts/common.sh.
# shellcheck disable=SC2154

# The newest, and one of the line that reports its pools in the mstx domain `msleaks`.
torch_npu_releases=(2.14.0 2.6.0)

# make_torch_npu RELEASE DIRECTORY
make_torch_npu() {
	local version=3.12 python pip=("$2/bin/python" -m pip install --no-cache-dir --no-compile)

	[[ $1 != 2.[1-8].* ]] || version=3.11
	python=$cache/py$version/bin/python
	have "$python" || python=python$version
	have "$python" || die "torch_npu $1 needs $python on PATH. scripts/test also installs one."
	"$python" -m venv "$2" &&
		"${pip[@]}" --requirement "$root/tests/torch_npu/requirements.txt" &&
		"${pip[@]}" --no-deps "torch_npu==$1" "torch==${1%.post*}" &&
		"$python" "$root/tests/torch_npu/stand_ins.py" cuda "$2/lib/python$version/site-packages"
}

# prepare_torch_npu RELEASE: fills $cache/torch-npu-RELEASE.
prepare_torch_npu() {
	local recipe

	recipe=$(cat "$root"/tests/torch_npu/{requirements.txt,stand_ins.py} | cksum)
	prepare "torch-npu-$1" "$recipe" make_torch_npu "$1" "$cache/torch-npu-$1"
}

install_torch_npu() {
	local release

	for release in "${torch_npu_releases[@]}"; do
		prepare_torch_npu "$release"
	done
	export MEMTOP_TEST_TORCH_NPU=${torch_npu_releases[*]}
}
