"""An interactive bash or zsh on a terminal of its own, with memtop's completion loaded."""

import os
import pty
import select
import shlex
import subprocess

import pytest
from harness import PATIENCE, ROOT

TAB, ALL_MATCHES, SHOW_LINE = "\t", "\x01", "\x02"

BASH = f"""
    source {shlex.quote(str(ROOT / "completions/memtop"))}
    show() {{ printf '\\3%s\\3' "$READLINE_LINE"; READLINE_LINE= READLINE_POINT=0; }}
    bind '"\\C-a": insert-completions'
    bind -x '"\\C-b": show'
"""
ZSH = f"""
    fpath=({shlex.quote(str(ROOT / "completions"))} $fpath)
    autoload compinit && compinit -u -D
    show() {{ printf '\\3%s\\3' $BUFFER; BUFFER= }}
    zle -N show
    zle -C all-matches complete-word _generic
    zstyle ':completion:all-matches::::' completer _all_matches _complete
    zstyle ':completion:all-matches:*' insert true
    bindkey -e
    bindkey '^A' all-matches '^B' show
"""
SHELLS = {
    "bash": ("bash --noprofile --rcfile .rc", ".rc", BASH),
    "bash-completion": (
        "bash --noprofile --rcfile .rc",
        ".rc",
        "source /usr/share/bash-completion/bash_completion" + BASH,
    ),
    "zsh": ("zsh --no-globalrcs", ".zshrc", ZSH),
}


class Shell:
    def __init__(self, memtop, kind):
        command, start_file, text = SHELLS[kind]
        (memtop.directory / start_file).write_text(f"{text}\nPS1='ready> '\n")
        tools = memtop.tmpdir / f"bin-{kind}"
        tools.mkdir()
        (tools / "memtop").symlink_to(memtop.binary)
        env = {**memtop.env, "PATH": f"{tools}:{memtop.env['PATH']}", "TERM": "xterm"}
        env.update(HOME=memtop.directory, ZDOTDIR=memtop.directory, INPUTRC=os.devnull)
        self.terminal, other_end = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command.split()], cwd=memtop.directory, env=env, **streams
        )
        os.close(other_end)
        self._read_until(b"ready> ", 1)

    def _read_until(self, mark, count):
        seen = b""
        while seen.count(mark) < count:
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                pytest.fail(f"the shell stopped after {seen!r}")
            seen += os.read(self.terminal, 65536)
        return seen

    def _line_after(self, keys):
        os.write(self.terminal, (keys + SHOW_LINE).encode())
        before, line, _ = self._read_until(b"\3", 2).decode().split("\3")
        assert "_memtop" not in before and "bash:" not in before, before
        return line

    def tab(self, line):
        """The line once Tab has been pressed at its end."""
        return self._line_after(line + TAB)

    def offers(self, line):
        """Every word that the last one could become."""
        completed = self._line_after(line + ALL_MATCHES)
        kept = len(shlex.split(line + "x")) - 1
        return (
            set() if completed == line else {w.rstrip("/") for w in shlex.split(completed)[kept:]}
        )

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)
