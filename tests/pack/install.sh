# shellcheck shell=bash
# What the tests of the completions and the workflow need. Sourced after scripts/common.sh.
# shellcheck disable=SC2154

install_shells() {
	install_missing "zsh zsh zsh" \
		"file:/usr/share/bash-completion/bash_completion bash-completion bash-completion"
}

install_actionlint() {
	prepare actionlint 1.7.12 conda_create "$cache/actionlint" actionlint=1.7.12
	export MEMTOP_TEST_ACTIONLINT=$cache/actionlint/bin/actionlint
}
