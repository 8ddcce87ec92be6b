"""A real sshd on loopback with keys of its own, and a config in which every host leads to it."""

from __future__ import annotations

import getpass
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, Memtop, wait_for

PASSPHRASE = "open sesame"
PASSED_ON = ("MEMTOP_TMPDIR", "MEMTOP_DIR", "ASAN_OPTIONS", "UBSAN_OPTIONS")


def bound_socket() -> socket.socket:
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


class Sshd:
    def __init__(self, directory: Path) -> None:
        program = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")
        if not program:
            pytest.skip("sshd is not installed; scripts/test installs it")
        self.directory = directory
        for name, phrase in (("host", ""), ("user", ""), ("locked", PASSPHRASE)):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", phrase, "-f", name]
            subprocess.run(keygen, cwd=directory, check=True)
        keys = (directory / "user.pub").read_text() + (directory / "locked.pub").read_text()
        (directory / "authorized_keys").write_text(keys)
        (directory / "known_hosts").write_text("node " + (directory / "host.pub").read_text())
        # Logins are not always quiet.
        (directory / ".bashrc").write_text("echo Welcome to the cluster; echo No mail >&2\n")
        self.refusing = bound_socket()  # nothing listens there, and nothing else can
        with bound_socket() as free:
            self.port = free.getsockname()[1]
        (directory / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\n"
            f'HostKey "{directory}/host"\n'
            f'AuthorizedKeysFile "{directory}/authorized_keys"\n'
            f'SetEnv "HOME={directory}" "PATH={BUILD}:/usr/bin:/bin"\n'
            f"AcceptEnv {' '.join(PASSED_ON)}\n"
            f"PermitOpen 127.0.0.1:{self.port}\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            "AuthenticationMethods publickey\nPermitRootLogin prohibit-password\n"
        )
        if os.geteuid() == 0:  # the service would have made it
            os.makedirs("/run/sshd", 0o755, exist_ok=True)
        log = directory / "log"
        log.touch()
        self.process = subprocess.Popen([program, "-D", "-f", directory / "sshd_config", "-E", log])
        wait_for(lambda: "listening" in log.read_text() or self.process.poll() is not None, "sshd")
        assert self.process.poll() is None, log.read_text()

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()
        self.refusing.close()


class Hosts:
    """Machines for one test. Each has jobs of its own, which the viewer reaches only by ssh."""

    def __init__(self, sshd: Sshd, viewer: Memtop) -> None:
        self.sshd, self.viewer = sshd, viewer
        self.machines: dict[str, Memtop] = {}
        self.options: dict[str, tuple[str, ...]] = {}
        self.config = viewer.directory / "ssh_config"
        viewer.env["MEMTOP_SSH"] = f"ssh -F '{self.config}'"
        for name in ("SSH_AUTH_SOCK", "SSH_ASKPASS", "DISPLAY"):
            viewer.env.pop(name, None)
        self._write()

    def add(self, name: str, *options: str) -> Memtop:
        directory = self.viewer.directory / f"host{len(self.machines)}"
        directory.mkdir()
        self.machines[name] = Memtop(directory)
        self.configure(name, *options)
        return self.machines[name]

    def configure(self, name: str, *options: str) -> None:
        self.options[name] = options
        self._write()

    def switch_off(self, name: str) -> None:
        """New connections are refused."""
        self.configure(name, f"Port {self.sshd.refusing.getsockname()[1]}")

    def links(self, name: str) -> list[int]:
        """The viewer's ssh processes to that host."""
        found = []
        for pid in self.viewer.processes("ssh"):
            try:
                if name.encode() in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                    found.append(pid)
            except OSError:
                continue
        return found

    def _write(self) -> None:
        keys = self.sshd.directory
        lines = []
        for name, machine in self.machines.items():
            variables = " ".join(f'"{each}={machine.env[each]}"' for each in PASSED_ON)
            lines += [f"Host {name}", *self.options[name], f"SetEnv {variables}"]
            if not any("IdentityFile" in option for option in self.options[name]):
                lines.append(f'IdentityFile "{keys}/user"')
        lines += [
            "Host *",
            "HostName 127.0.0.1",
            f"Port {self.sshd.port}",
            f"User {getpass.getuser()}",
            "IdentitiesOnly yes",
            "IdentityAgent none",
            f'IdentityFile "{keys}/none"',
            "HostKeyAlias node",
            f'UserKnownHostsFile "{keys}/known_hosts"',
            "GlobalKnownHostsFile none",
            "KexAlgorithms curve25519-sha256",
        ]
        draft = self.config.with_suffix(".new")
        draft.write_text("\n".join(lines) + "\n")
        draft.replace(self.config)

    def close(self) -> None:
        for machine in self.machines.values():
            machine.close()
