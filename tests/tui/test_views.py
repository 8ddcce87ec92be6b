"""Every view of the real program, in tmux."""

import re
import time
import unicodedata

import pytest
from harness import line_of

JOB = """
    def load_model():
        return [simnpu.empty(GiB - 32) for _ in range(20)]

    def grow_cache(count):
        return [simnpu.empty(512 * MiB - 32) for _ in range(count)]

    def attention():
        workspace = simnpu.empty(64 * MiB - 32)
        simnpu.atb.execute(workspace, [[(0, 3 * MiB)]])

    def serve():
        return grow_cache(8)

    simnpu.hide(GiB)
    weights = load_model()
    group = simnpu.hccl.Group([0, 1])
    other = simnpu.empty(7 * GiB - 32, 1)
    attention()
    cache = serve()
    print("\\033[32mready\\033[0m")
    step("grow")
    cache += grow_cache(4)
    step("fail")
    try:
        scores = simnpu.empty(50 * GiB - 32)
    except simnpu.OutOfMemoryError:
        del cache
    step("end")
"""

SIZES = [(80, 24, "C.UTF-8"), (80, 24, "C"), (200, 50, "C.UTF-8")]


@pytest.fixture(params=SIZES, ids=lambda size: "{}x{}-{}".format(*size))
def screen(request, open_terminal):
    columns, rows, locale = request.param
    terminal = open_terminal(columns, rows)
    terminal.watch(JOB, "--atb", before=f"LC_ALL={locale}")
    terminal.sees_line(r"PTA used +24\.0 GiB")
    yield terminal
    assert terminal.text().isascii() == (locale == "C")


def place(terminal, text):
    return f"job.py:{line_of(terminal.memtop.directory / 'job.py', text)}"


def test_the_overview_has_meters_curves_the_ledger_and_the_sites(screen):
    screen.sees("job.py", "running", "64G", "used", "reserved", "driver", "npu:1", "host")
    screen.sees_line(r"HCCL +400 MiB")
    screen.sees_line(r"unexplained +1\.0 GiB")
    screen.sees_line(r"20\.0 GiB .* 20 .*pta +" + place(screen, "range(20)"))
    screen.press("Tab")
    screen.sees_line(r"PTA used +7\.0 GiB")
    screen.press("g")
    screen.loses("Where it is")
    screen.sees("npu:0 24.", "npu:1  7.4 GiB", "host")
    screen.press("Left", "Enter")
    screen.sees_line(r"PTA used +24\.0 GiB")
    screen.press(*"+" * 8)
    screen.sees("last 1s")
    screen.press("0")
    screen.loses("last 1s")


def test_enter_leads_from_a_site_to_its_blocks_and_escape_comes_back(screen):
    site = place(screen, "range(count)")
    screen.press("Down", "Enter")
    screen.sees("Stacks  npu:0", site, "4.0 GiB in 8 blocks")
    screen.press("Enter")
    frames = screen.sees("OUTERMOST FIRST", "for _ in range(count)]", "def grow_cache")
    order = [place(screen, "cache = serve()"), " serve", "_tensor.py", "npu_caching_malloc"]
    assert sorted(order, key=frames.index) == order
    screen.press("c")
    assert "_tensor.py" in screen.loses("npu_caching_malloc")
    screen.press("c")
    screen.until(lambda text: "npu_caching_malloc" in text and "_tensor.py" not in text, "C only")
    screen.press("f", "Home")
    screen.loses(" folded")
    screen.sees("_start")
    screen.press("Enter")
    blocks = screen.sees("ADDRESS", "THREAD", "AGE")
    assert len(set(re.findall(r"512 MiB +536,870,912 .* (0x[0-9a-f]+)", blocks))) == 8
    for title in ("OUTERMOST FIRST", "Stacks  npu:0", "Where it is"):
        screen.press("Escape")
        screen.sees(title)


def test_the_stacks_view_filters_narrows_and_takes_four_forms(screen):
    screen.press("2", "/")
    screen.type("serve")
    screen.sees("filter: serve", "4.0 GiB in 8 blocks")
    screen.press("Escape")
    screen.sees("24.4 GiB in")
    screen.press("o", "o")
    screen.sees("24.0 GiB in 28 blocks")
    screen.press("BTab")
    screen.sees("all devices", "DEVICE", "7.0 GiB")
    screen.press("Tab", "v")
    screen.sees_line(r"20\.0 GiB .*" + place(screen, "weights = load_model()"))
    screen.press("Left")
    screen.loses(place(screen, "range(20)"))
    screen.press("v")
    screen.sees("Callers")
    screen.sees_line(r"24\.0 GiB +24\.0 GiB")
    screen.press("v")
    screen.sees("Flame graph")
    screen.press("Home", "Down")
    screen.sees_line(r"20\.0 GiB +82\.0% +" + place(screen, "weights = load_model()"))
    screen.press("Right", "Right")
    screen.sees_line(r"4\.0 GiB +16\.4% +" + place(screen, "cache = serve()"))
    screen.press("+")
    screen.loses("load_model")
    screen.press("Enter")
    screen.sees("4.0 GiB in 8 blocks")


def test_every_row_of_the_pools_leads_to_its_stacks_or_says_why_not(screen):
    screen.press("3")
    screen.sees_line(r"HCCL, huge pages +400 MiB +400 MiB")
    screen.sees_line(r"ATB used +0 B +3\.0 MiB")
    screen.press("Down", "Enter")
    screen.sees(place(screen, "hccl.Group"), "400 MiB in 2 blocks")
    screen.press("Escape")
    screen.mouse("ATB used")
    screen.sees_line(r"^[▸>].*ATB used")
    screen.press("Enter")
    screen.sees(place(screen, "atb.execute"))
    screen.press("Escape")
    screen.sees("OVER TIME")
    screen.mouse("unexplained")
    screen.press("Enter")
    screen.sees('No stack is behind "unexplained"')


def test_an_oom_raises_the_panel_and_its_moment_can_be_explored(screen):
    screen.press("b", "8")
    screen.sees("ready")
    screen.allow("grow")
    screen.allow("fail")
    screen.sees("OUT OF MEMORY", "Asked for 50.0 GiB with 36.", place(screen, "scores ="))
    screen.sees("halMemAlloc", "DRV_ERROR_OUT_OF_MEMORY", "running", "scores = simnpu.empty")
    screen.sees_line(r"PTA used +26\.0 GiB +26\.0 GiB")
    screen.press("w")
    (name,) = re.findall(r"Saved (\S+)", screen.sees("Saved"))
    assert "Asked for 50.0 GiB" in (screen.memtop.directory / name).read_text()
    screen.press("Enter")
    screen.sees("at OOM 1", "+2.0 GiB", place(screen, "range(count)"))
    screen.press("3")
    screen.sees_line(r"PTA used +26\.0 GiB")
    screen.press("Escape")
    screen.sees("FAILED", "1 failed, 0 cured")
    screen.press("3")
    screen.sees_line(r"PTA used +20\.0 GiB")


def test_the_help_names_the_keys_of_every_view(screen):
    screen.press("?")
    screen.sees("Keys", "Everywhere", "zoom in and out in time")
    screen.press("End")
    screen.sees("search, from the newest line up")
    screen.press("Escape")
    screen.sees("Where it is")
    screen.press("?", "3")
    screen.sees("RUN PEAK")


def test_a_ledger_that_does_not_fit_says_so(open_terminal):
    terminal = open_terminal(80, 16)
    terminal.watch(JOB, "--atb")
    terminal.sees_line(r"\d more in Pools")


def test_the_last_line_of_a_failed_job_is_shown_whole(terminal):
    terminal.watch('raise ValueError("word " * 60 + "the" + "reason")')
    terminal.sees("exited with 1", "The last line", "thereason")


def test_the_log_follows_scrolls_and_searches(terminal):
    terminal.watch("""
        for i in range(200):
            print(f"\\033[1;33mline\\033[0m {i}.")
        for i in range(101):
            sys.stderr.write(f"\\rloading {i}%")
        print("\\033]0;new title\\a")
        step("more")
        print("the end", "." * 300, "reason")
        step("end")
    """)
    terminal.sees("Overview")
    terminal.press("8")
    log = terminal.sees("line 199.", "loading 100%", "following")
    assert "loading 99%" not in log and "[0m" not in log and "title" not in log
    terminal.press("/")
    terminal.type("LINE 42.\n")
    terminal.sees("▸line 42.", "scrolled")
    terminal.allow("more")
    terminal.mouse("line 42.", 64)
    terminal.press("Home")
    assert "the end" not in terminal.sees("line 0.")
    terminal.press("End")
    terminal.sees("the end", "following")
    terminal.press("/", "C-u")
    terminal.type("reason\n")
    terminal.sees("... reason")


def test_the_mouse_picks_tabs_devices_rows_and_columns(terminal):
    terminal.watch(JOB)
    terminal.sees_line(r"PTA used +24\.0 GiB")
    terminal.mouse("npu:1")
    terminal.sees("▸npu:1")
    terminal.mouse("npu:0")
    terminal.mouse("2 Stacks")
    terminal.mouse("LIVE")
    terminal.sees("▲LIVE", "▸  400 MiB")
    terminal.mouse("400 MiB", 65)
    terminal.sees("▸ 20.0 GiB")
    terminal.mouse("4.0 GiB  ")
    terminal.sees("▸  4.0 GiB")
    terminal.mouse("4.0 GiB  ")
    terminal.sees("4.0 GiB in 8 blocks")


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_chinese_names_line_up_and_control_bytes_stay_text(terminal, locale):
    source = """
        file = "\\033]0;owned\\a\\033[2J.py"
        exec(compile("def 加载(): return simnpu.empty(GiB - 32)", file, "exec"))
        weights = 加载()
        more = simnpu.empty(2 * GiB - 32)  # 缓存
        step("fail")
        simnpu.empty(99 * GiB)
    """
    terminal.watch(source, name="推理.py", before=f"LC_ALL={locale} PYTHONUTF8=1")
    terminal.sees(
        "\\x1b]0;owned\\x07\\x1b[2J.py:1", "推理.py" if locale != "C" else "\\u63a8\\u7406"
    )
    terminal.allow("fail")
    panel = terminal.sees("OUT OF MEMORY", "exited with 1").splitlines()[2:-1]
    framed = [line for line in panel if line[:1] in ("┃", "|") and "OUT OF" not in line]
    assert len(framed) > 10
    for line in framed:
        assert sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line) == 100
    terminal.press("q")
    terminal.sees("status=1")
    assert "owned" not in terminal.ask("pane_title")


@pytest.mark.parametrize(
    ("setting", "has_colour"), [("NO_COLOR=1", False), ("TERM=vt100", False), ("TERM=xterm", True)]
)
def test_plainer_terminals_get_a_plainer_screen(terminal, setting, has_colour):
    terminal.watch(JOB, "--atb", before=setting)
    terminal.sees_line(r"PTA used +24\.0 GiB")
    codes = set(re.findall(r"\x1b\[([0-9;]*)m", terminal.text("-e")))
    assert not any("38;5" in code for code in codes)
    assert any(re.fullmatch("3[0-7]", code) for code in codes) == has_colour
    assert has_colour or any("7" in code.split(";") for code in codes)


def test_a_redraw_sends_only_what_changed(open_terminal, memtop):
    terminal = open_terminal(200, 50)
    terminal.watch(JOB)
    terminal.sees_line(r"PTA used +24\.0 GiB")
    terminal.press("2", "Space")
    terminal.sees("FROZEN")
    sent = memtop.directory / "sent"
    terminal.tmux("pipe-pane", f"cat > '{sent}'")

    def bytes_for(key, text):
        before = sent.stat().st_size if sent.exists() else 0
        terminal.press(key)
        terminal.sees(text)
        terminal.until(lambda _: sent.exists() and sent.stat().st_size > before, "some output")
        time.sleep(0.5)
        return sent.stat().st_size - before

    terminal.press("1")
    terminal.sees("Where it is")
    time.sleep(0.5)
    assert bytes_for("Down", "▸  4.0 GiB") * 4 < bytes_for("C-l", "Where it is")
