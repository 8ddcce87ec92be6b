#!/usr/bin/env python3
"""Makes the pictures in docs/images from the real program, running its demo in tmux.

Usage: scripts/screenshots.py MEMTOP
Needs tmux, the DejaVu fonts, and pyte and pillow from PyPI.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

CELL_WIDTH, CELL_HEIGHT, MARGIN, FONT_SIZE = 12, 23, 12, 20
DARK = ("#d8d8d8", "#14161b")
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def colour(name: str, default: str) -> str:
    """pyte gives a name or six hex digits."""
    if name == "default":
        return default
    if all(digit in "0123456789abcdef" for digit in name):
        return f"#{name}"
    return {"brown": "goldenrod", "blue": "royalblue"}.get(name, name.replace("bright", ""))


def draw_graphic(pen: ImageDraw.ImageDraw, x: int, y: int, character: str, ink: str) -> bool:
    """Braille and blocks, which a terminal draws to fill the cell and a font does not."""
    code = ord(character[0])
    if 0x2800 <= code <= 0x28FF:
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if code >> bit & 1:
                left, top = x + 1 + column * 6, y + 1 + round(row * CELL_HEIGHT / 4)
                pen.rounded_rectangle((left, top, left + 3, top + 3), 1, ink)
    elif 0x2581 <= code <= 0x2588:
        top = y + CELL_HEIGHT - CELL_HEIGHT * (code - 0x2580) // 8
        pen.rectangle((x, top, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), ink)
    else:
        return False
    return True


def render(ansi: str, columns: int, rows: int, theme: tuple[str, str] = DARK) -> Image.Image:
    """A picture of what `tmux capture-pane -e` printed."""
    screen = pyte.Screen(columns, rows)
    pyte.Stream(screen).feed("\r\n".join(ansi.split("\n")[:rows]))
    fonts = [ImageFont.truetype(f"DejaVuSansMono{w}.ttf", FONT_SIZE) for w in ("", "-Bold")]
    size = (columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, theme[1])
    pen = ImageDraw.Draw(image)
    for row in range(rows):
        for column in range(columns):
            cell = screen.buffer[row][column]
            x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            ink, paper = colour(cell.fg, theme[0]), colour(cell.bg, theme[1])
            if cell.reverse:
                ink, paper = paper, ink
            pen.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), paper)
            if cell.data.strip() and not draw_graphic(pen, x, y, cell.data, ink):
                pen.text((x, y), cell.data, ink, fonts[cell.bold and cell.data < "\u2500"])
    return image


class Terminal:
    """A private tmux with one window."""

    def __init__(self, directory: str, columns: int, rows: int, command: list[str]) -> None:
        self.socket, self.columns, self.rows = f"{directory}/tmux", columns, rows
        size = ("-x", str(columns), "-y", str(rows))
        variables = (f"MEMTOP_DIR={directory}", "TERM=tmux-256color", "LC_ALL=C.UTF-8")
        self.tmux("new-session", "-d", *size, "env", "-u", "NO_COLOR", *variables, *command)

    def tmux(self, *words: str) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *words]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + 90
        while text not in self.tmux("capture-pane", "-p"):
            if time.monotonic() > deadline:
                sys.exit(f"the screen never showed {text!r}")
            time.sleep(0.05)

    def save(self, path: Path, *keys: str) -> None:
        if keys:
            self.tmux("send-keys", *keys)
        time.sleep(0.4)
        image = render(self.tmux("capture-pane", "-p", "-e", "-N"), self.columns, self.rows)
        image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
            path, optimize=True
        )
        print(path)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    images = Path(__file__).resolve().parents[1] / "docs/images"
    images.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="memtop") as directory:
        terminal = Terminal(directory, 120, 32, [sys.argv[1], "demo"])
        try:
            terminal.wait_for("00:00:31")
            terminal.save(images / "overview.png")
            terminal.save(images / "pools.png", "3", "Down", "Down", "Down", "Down", "Down", "Down")
            terminal.save(images / "flame.png", "2", "V")
            terminal.tmux("send-keys", "v", "1")
            terminal.wait_for("OUT OF MEMORY")
            time.sleep(3.5)  # until it has stopped flashing
            terminal.save(images / "oom.png")
            terminal.save(images / "stack.png", "Enter", "Enter", "Enter")
        finally:
            terminal.tmux("kill-server")


if __name__ == "__main__":
    main()
