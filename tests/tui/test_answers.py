"""An OOM's cause, the map, steps and owners, in the real program."""

import pytest

JOB = """
    import memtop

    def remember():
        return empty(22 * MiB)

    with memtop.span("load"), memtop.label("weights"):
        weights = empty(12 * GiB - 32)
    kept, history = [], []
    for number in range(5):
        history.append(empty(256 * MiB - 32))
        memtop.step()
    batch = [empty(GiB) for _ in range(50)]
    for index in range(50):
        batch[index] = None
        kept.append(remember())
        batch[index] = empty(GiB - 24 * MiB)
    del batch
    scores = empty(6 * GiB)
"""


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_a_job_that_died_of_fragmentation_can_be_followed_to_its_cause(open_terminal, locale):
    terminal = open_terminal(80, 24)
    terminal.watch(JOB, before=f"LC_ALL={locale}")
    terminal.sees("exited with 1", "OUT OF MEMORY", "Fragmentation", "expandable_segments")
    terminal.press("d")
    terminal.sees("LARGEST BLOCKS", "12.0 GiB")
    terminal.press("m")
    screen = terminal.sees_line(r"pinned by 50 blocks +job\.py:\d+ remember")
    assert screen.isascii() == (locale == "C")
    terminal.press("3", "End")
    terminal.sees_line(r"weights +12\.0 GiB")
    terminal.press("5", "Home", "c", "Down", "Down", "c")
    terminal.sees("since step 1", "the end of step 3")
    terminal.sees_line(r" \+512 MiB npu:0 +pta +job\.py")
    terminal.press("B", "5", "v")
    terminal.sees_line(r"load +1 .* \+12\.0 GiB")
