# shellcheck shell=bash
# Installs ssh and sshd, for tests that start one on loopback. Sourced after scripts/common.sh.

install_ssh() {
	local flag=/etc/ssh/sshd_not_to_be_run as_root=()

	install_missing "ssh openssh-client openssh-clients"
	have file:/usr/sbin/sshd && return
	# Debian's package would otherwise start a server for the whole network.
	if have apt-get; then
		((EUID)) && as_root=(sudo)
		say "creating $flag, so that the system's own sshd stays off"
		"${as_root[@]}" touch "$flag" || return
	fi
	install_missing "file:/usr/sbin/sshd openssh-server openssh-server"
}
