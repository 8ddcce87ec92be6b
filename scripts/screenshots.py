#!/usr/bin/env python3
"""Makes the pictures in docs/images from the real program, running simulated jobs in tmux.

Usage: scripts/screenshots.py BUILD/memtop
Needs tmux, the DejaVu fonts, and pyte and pillow from PyPI. The pictures of waste need
PyTorch, in python3 or in the interpreter that MEMTOP_TEST_TORCH_PYTHON names.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

CELL_WIDTH, CELL_HEIGHT, MARGIN, FONT_SIZE = 12, 23, 12, 20
DARK = ("#d8d8d8", "#14161b")
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))

# Eight ranks, of which one keeps its outputs.
TRAIN = """\
import os, subprocess, sys, time
from simnpu import GiB, MiB, acl, empty, mstx, pinned, set_device

def load_model(device):
    return [empty(2 * GiB, device) for _ in range(9)]

def phase(name, work, count):
    current = mstx.range_start(name)
    for _ in range(count):
        work()
        time.sleep(0.08)
    mstx.range_end(current)

def train(rank):
    acl.init()
    set_device(rank)
    weights, staging, activations, outputs = load_model(rank), pinned(32 * MiB), [], []
    time.sleep(2)
    mstx.mark("loaded")
    for number in range(1, 100):
        step = mstx.range_start("step start")
        phase("forward", lambda: activations.append(empty(GiB, rank)), 22)
        phase("backward", activations.pop, 22)
        if rank == 5:
            outputs.append(empty(3 * GiB, rank))
        mstx.range_end(step)
        if number == 3:
            mstx.mark("checkpoint")

if "RANK" in os.environ:
    train(int(os.environ["RANK"]))
else:
    command = ["python3", "train.py"]
    ranks = [subprocess.Popen(command, env={**os.environ, "RANK": str(n)}) for n in range(8)]
    sys.exit(max(rank.wait() for rank in ranks))
"""


WASTEFUL = """\
import memtop, torch
from torch import nn

layers = [nn.TransformerEncoderLayer(128, 4, 512, batch_first=True) for _ in range(3)]
model = nn.Sequential(nn.Embedding(2000, 128), *layers, nn.Linear(128, 2000))
optimizer = torch.optim.AdamW(model.parameters())

def train(length):
    tokens = torch.randint(0, 2000, (8, length))
    stats = torch.zeros(1024, 1024)
    logits = model(tokens)
    debug = logits.softmax(-1)
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return (stats + loss.detach()).sum()

for length in 64, 64, 64, 96, 64:
    memtop.step()
    train(length)
"""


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


def with_few_colours(image: Image.Image) -> Image.Image:
    """Keeps the commonest as they are. Pillow's own choice would tint the background."""
    data = image.tobytes()
    counts = Counter(zip(data[0::3], data[1::3], data[2::3]))
    palette = Image.new("P", (1, 1))
    palette.putpalette([part for rgb, _ in counts.most_common(256) for part in rgb])
    return image.quantize(palette=palette, dither=Image.Dither.NONE)


class Terminal:
    """A private tmux with one window."""

    def __init__(self, directory: str, columns: int, rows: int, command: list[str]) -> None:
        self.socket, self.columns, self.rows = f"{directory}/tmux", columns, rows
        self.captures: dict[Path, str] = {}
        size = ("-x", str(columns), "-y", str(rows))
        variables = (f"MEMTOP_DIR={directory}", "TERM=tmux-256color", "LC_ALL=C.UTF-8")
        words = ("env", "-u", "NO_COLOR", *variables, *command)
        self.tmux("new-session", "-d", "-c", directory, *size, *words)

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
        self.captures[path] = self.tmux("capture-pane", "-p", "-e", "-N")

    def close(self) -> None:
        """The pictures are drawn only now, since the job would not wait for that."""
        subprocess.run(["tmux", "-S", self.socket, "kill-server"], capture_output=True, check=False)
        for path, ansi in self.captures.items():
            with_few_colours(render(ansi, self.columns, self.rows)).save(path, optimize=True)
            print(path)


def picture_the_demo(memtop: Path, directory: str, images: Path) -> None:
    terminal = Terminal(directory, 120, 32, [str(memtop), "demo"])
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
        terminal.close()


def picture_the_map(memtop: Path, directory: str, images: Path) -> None:
    terminal = Terminal(directory, 120, 32, [str(memtop), "demo", "ragged-batches"])
    try:
        terminal.wait_for("exited with 1")
        terminal.tmux("send-keys", "m")
        terminal.wait_for("pinned by")
        terminal.save(images / "map.png", "PageDown", *["Down"] * 22)
    finally:
        terminal.close()


def picture_steps(memtop: Path, directory: str, images: Path) -> None:
    terminal = Terminal(directory, 120, 32, [str(memtop), "demo", "loss-history"])
    try:
        terminal.wait_for("exited with 1")
        terminal.save(images / "steps.png", "5")
    finally:
        terminal.close()


def picture_ranks(memtop: Path, directory: str, images: Path) -> None:
    simulator = memtop.parent / "lib/memtop/sim"
    Path(directory, "train.py").write_text(TRAIN)
    variables = [f"ASCEND_HOME_PATH={simulator}", f"PYTHONPATH={simulator}/site-packages"]
    terminal = Terminal(directory, 120, 32, [*variables, str(memtop), "--", "python3", "train.py"])
    try:
        terminal.wait_for("step 5")
        terminal.save(images / "processes.png", "7", *["Down"] * 5)
        terminal.tmux("send-keys", "Enter", "a", "9", "t", "step:3", "Enter")
        terminal.save(images / "timeline.png")
        terminal.tmux("send-keys", "q", "s", "y")
        time.sleep(1)
    finally:
        terminal.close()


def picture_waste(memtop: Path, directory: str, images: Path) -> None:
    Path(directory, "train.py").write_text(WASTEFUL)
    python = os.environ.get("MEMTOP_TEST_TORCH_PYTHON", "python3")
    terminal = Terminal(directory, 120, 32, [str(memtop), "--ops", "--", python, "train.py"])
    try:
        terminal.wait_for("exited with 0")
        terminal.save(images / "step-against-step.png", "5", "End", "Up", "o", "o", *["Down"] * 4)
        terminal.save(images / "waste.png", "W", *["Down"] * 4)
    finally:
        terminal.close()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    images = Path(__file__).resolve().parents[1] / "docs/images"
    images.mkdir(exist_ok=True)
    for picture in (picture_the_demo, picture_the_map, picture_steps, picture_ranks, picture_waste):
        with tempfile.TemporaryDirectory(prefix="memtop") as directory:
            # From a copy, so that no picture has the path of someone's checkout.
            built = Path(sys.argv[1]).resolve()
            shutil.copytree(built.parent / "lib/memtop", f"{directory}/lib/memtop")
            picture(Path(shutil.copy(built, directory)), directory, images)


if __name__ == "__main__":
    main()
