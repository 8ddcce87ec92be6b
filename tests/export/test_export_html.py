"""The page, in Chromium."""

import io

import pytest
from exporting import AS_PRINTED, exported
from harness import MiB, line_of
from PIL import Image

pytestmark = pytest.mark.slow

SHOWN = "[...document.querySelectorAll('[open] .bars button')].filter(e => e.offsetWidth)"


def show(memtop, browser, *args, **options):
    browser.open(exported(memtop, "html", *args).as_uri(), **options)
    assert not browser.told("Runtime.exceptionThrown") and not browser.told("Log.entryAdded")
    assert len(browser.told("Network.requestWillBeSent")) == 1


def cells(browser, table):
    return browser.each(f"[open] {table} tr", "[...e.cells].map(cell => cell.innerText.trim())")


@pytest.mark.parametrize("script", [True, False])
def test_it_has_the_verdict_the_ledger_the_curves_and_the_flames(memtop, browser, training, script):
    show(memtop, browser, training.path, script=script)
    pool = training.told[1]["pool"]["0"]
    (verdict,) = browser.each(".verdict", "e.innerText")
    assert "Out of memory on npu:0" in verdict and "empty(2**40 - 32)" in verdict
    assert training.report()["ooms"][0]["explanation"].split(". ")[0] in verdict
    assert f"job.py:{line_of(training.script, '# TOO MUCH')}" in verdict
    assert browser.each(".device", "[e.querySelector('h2').innerText, e.open]") == [
        ["npu:0", True],
        ["npu:1", False],
        ["host", False],
    ]
    ledger = {row[0]: row[1] for row in cells(browser, ".ledger")}
    assert (ledger["PTA used"], ledger["HCCL"]) == (f"{pool['used'] // MiB} MiB", "200 MiB")
    assert cells(browser, ".holders")[1][:3] == ["384 MiB", "4", "pta"]
    (highs,) = browser.each("[open] .legend .used", "e.dataset.highs")
    assert max(map(int, highs.split())) == pool["peak_used"]
    widths = dict(browser.value(f"{SHOWN}.map(e => [e.innerText, e.offsetWidth])"))
    whole = widths[f"all {pool['used'] // MiB + 200} MiB"]
    buffer = widths[f"<module> (job.py:{line_of(training.script, '# BUFFER')})"]
    assert buffer / whole == pytest.approx(200 * MiB / (pool["used"] + 200 * MiB), abs=0.005)


def test_flames_zoom_and_are_searched_and_curves_are_read_off(memtop, browser, training):
    show(memtop, browser, training.path)
    widths = f"{SHOWN}.map(e => e.offsetWidth)"
    before, buffer = browser.value(widths), f"[open] .bars [data-bytes='{200 * MiB}']"
    browser.point(buffer, click=True)
    assert set(browser.value(widths)) == {before[0]}
    assert "200 MiB" in browser.each("[open] .detail")[0]
    browser.point("[open] .bars button", click=True)
    assert browser.value(widths) == pytest.approx(before, abs=1)
    browser.point("[open] input", click=True)
    browser.call("Input.insertText", text="LOAD_weights")
    assert browser.each("[open] .detail")[0].startswith("384 MiB")
    at_rest = browser.each("[open] .chart .legend b")
    browser.point("[open] .plot", share=0.001)
    assert browser.each("[open] .chart .legend b") == ["0 B"] * 3 != at_rest
    browser.point("h1")
    assert browser.each("[open] .chart .legend b") == at_rest


@pytest.mark.parametrize("width", [360, 1600])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_any_width_in_either_scheme(memtop, browser, training, awkward, width, scheme):
    show(memtop, browser, awkward.path, training.path, width=width, scheme=scheme)
    browser.each("details", "e.open = true")
    assert browser.value("document.documentElement.scrollWidth") == width
    picture = Image.open(io.BytesIO(browser.picture())).convert("RGB")
    colours = sorted(picture.getcolors(1 << 24), reverse=True)
    assert (sum(colours[0][1]) < 200) == (scheme == "dark")
    assert sum(count for count, (r, g, b) in colours if g > max(r + 80, b + 40)) > 100  # "used"
    first = browser.each("article .verdict h2")[0]
    assert first.startswith("Out of memory") and len(browser.each("article")) == 2


def test_names_stay_text(memtop, browser, awkward):
    show(memtop, browser, awkward.path)
    assert browser.value("[document.title, document.images.length, document.scripts.length]") == [
        "job.py - memtop",
        0,
        1,
    ]
    assert set(AS_PRINTED) <= set(browser.each(".ledger td"))
    for place in ".bars button", ".holders b", "pre":
        text = " ".join(browser.each(place))
        assert all(name in text for name in AS_PRINTED[:3])


@pytest.mark.parametrize(
    "steps, kept, verdict",
    [(40, 99, "Suspected leaks"), (40, 1, "No OOM and no leak"), (1, 1, "No OOM")],
)
def test_the_verdict_on_a_job_with_no_oom(memtop, browser, steps, kept, verdict):
    run = memtop.record(f"""
        import memtop
        kept = []
        for _ in range({steps}):
            memtop.step()
            kept = [empty(8 * MiB), *kept][:{kept}]
    """)
    show(memtop, browser, run.path)
    assert browser.each(".verdict h2") == [verdict]
