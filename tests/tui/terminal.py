"""A private tmux with a shell in it, in which tests type as a user would."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys

from harness import Memtop, wait_for

PROMPT = "ready$"
PATIENCE = 30


class Terminal:
    def __init__(self, memtop: Memtop, columns: int, rows: int) -> None:
        self.memtop = memtop
        self.socket = memtop.tmpdir / f"tmux{columns}x{rows}"
        unset = ("NO_COLOR", "COLORFGBG", "TMUX", "LINES", "COLUMNS", "PROMPT_COMMAND")
        self.env = {name: value for name, value in memtop.env.items() if name not in unset}
        self.env.update(LC_ALL="C.UTF-8", HISTFILE=os.devnull)
        shell = ("env", f"PS1={PROMPT} ", "TERM=screen-256color", "bash", "--norc", "--noprofile")
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", memtop.directory, *shell)
        self.sees(PROMPT)

    def tmux(self, *words: object) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *words]
        result = subprocess.run(
            list(map(str, command)), env=self.env, check=True, capture_output=True, encoding="utf-8"
        )
        return result.stdout

    def ask(self, variable: str) -> str:
        return self.tmux("display", "-p", f"#{{{variable}}}").strip()

    def text(self, *options: str) -> str:
        return self.tmux("capture-pane", "-p", *options)

    def until(self, condition, what: str) -> str:
        """The screen, once the condition holds for it."""
        seen = [""]

        def holds() -> bool:
            # Twice running, since the first look may have caught a redraw half done.
            for _ in range(2):
                seen[0] = self.text()
                if not condition(seen[0]):
                    return False
            return True

        try:
            wait_for(holds, what, patience=PATIENCE)
        except BaseException:
            print(seen[0])
            raise
        return seen[0]

    def sees(self, *texts: str) -> str:
        return self.until(lambda screen: all(text in screen for text in texts), repr(texts))

    def sees_line(self, pattern: str) -> str:
        return self.until(lambda screen: re.search(pattern, screen, re.MULTILINE), pattern)

    def loses(self, text: str) -> str:
        return self.until(lambda screen: text not in screen, f"{text!r} to go")

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def mouse(self, text: str, button: int = 0) -> None:
        """Clicks on the text, or with 64 and 65 turns the wheel there."""
        lines = self.sees(text).splitlines()
        y = next(number for number, line in enumerate(lines) if text in line)
        x = lines[y].index(text)
        if self.ask("mouse_sgr_flag") == "1":
            self.type(
                f"\x1b[<{button};{x + 1};{y + 1}M" + f"\x1b[<0;{x + 1};{y + 1}m" * (not button)
            )
        else:
            for code in (button,) if button else (0, 3):
                report = (27, ord("["), ord("M"), 32 + code, 33 + x, 33 + y)
                self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in report))

    def run(self, *args: object, before: str = "") -> None:
        """Types a memtop command. Its exit status is printed after it."""
        words = shlex.join(map(str, (self.memtop.binary, *args)))
        self.type(f'clear; {before} {words}; echo "status=$?"\n')

    def watch(self, source: str, *args: object, name: str = "job.py", before: str = "") -> None:
        """`memtop ARGS -- python SCRIPT`. In the script, step("a") waits for self.allow("a")."""
        steps = "def step(name):\n    while not os.path.exists(name):\n        time.sleep(0.01)\n\n"
        script = self.memtop.script(source, name)
        script.write_text(
            script.read_text("utf-8").replace("def tell", steps + "def tell"), "utf-8"
        )
        self.run(*args, "--", sys.executable, script, before=before)

    def allow(self, name: str) -> None:
        (self.memtop.directory / name).touch()

    def assert_restored(self) -> None:
        modes = ("alternate_on", "cursor_flag", "mouse_any_flag", "keypad_cursor_flag")
        assert [self.ask(mode) for mode in modes] == ["0", "1", "0", "0"]
        self.type("clear; stty -a | grep -ow -e '-*echo' -e '-*icanon' | xargs echo modes:\n")
        self.sees("modes: icanon echo")

    def close(self) -> None:
        subprocess.run(["tmux", "-S", self.socket, "kill-server"], capture_output=True, check=False)
