"""`--metrics`, against the simulator's own counters, promtool and a real Prometheus."""

import json
import re
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import PATIENCE, ROOT, GiB, MiB, line_of, needed, wait_for

CARD = {"SIMNPU_CAPACITY": "8G", "SIMNPU_HIDDEN": "100M"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SAMPLE = re.compile(r"memtop_(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
ODD_NAME = 'a"b\\c{d}=é,'

# Two ranks that each hold something. The second has an OOM, and the first leaks at a hostile site.
JOB = r"""
    import subprocess
    if len(sys.argv) > 1:
        held = empty(GiB, 1)
        try:
            empty(99 * GiB, 1)
        except OutOfMemoryError:
            pause(counters())
        sys.exit()
    import memtop
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    other = subprocess.Popen(["env", "RANK=1", sys.executable, __file__, "1"], **pipes)
    theirs = json.loads(other.stdout.readline())
    os.environ["RANK"] = "0"
    weights, group, kept = empty(2 * GiB), hccl.Group([0]), []
    empty(GiB)
    keep = eval(compile("lambda: empty(MiB)", 'x"\\\n\udcff{y}.py', "eval"))
    started = time.monotonic()
    for step in range(60):
        kept.append(keep())
        kept.append(empty(3 * MiB))
        memtop.step()
        time.sleep(0.03)
    pause({"seconds": time.monotonic() - started, "ours": counters(), "theirs": theirs})
"""


def get(url):
    with DIRECT.open(url, timeout=PATIENCE) as response:
        return response.read().decode()


def url_of(job):
    return wait_for(lambda: re.search(r"the metrics are at (\S+)", job.stderr))[1]


class Scrape:
    def __init__(self, url):
        self.text = get(url)
        lines = (SAMPLE.fullmatch(line) for line in self.text.splitlines() if line[0] != "#")
        self.samples = [(m[1], dict(LABEL.findall(m[2] or "")), float(m[3])) for m in lines]

    def all(self, metric, **labels):
        return [
            (own, value)
            for name, own, value in self.samples
            if name == metric and labels.items() <= own.items()
        ]

    def one(self, metric, **labels):
        ((_, value),) = self.all(metric, **labels)
        return value


def start(memtop):
    """The job, its URL, its own figures, and a scrape that has all that it did."""
    job = memtop.start(JOB, "--metrics", 0, "--name", ODD_NAME, env=CARD)
    url, told = url_of(job), job.hear()

    def whole():
        scrape = Scrape(url)
        return scrape.all("last_oom_time_seconds") and scrape.one("step") == 60 and scrape

    return url, told, wait_for(whole)


def test_the_figures_are_the_simulators_own(memtop):
    _, told, scrape = start(memtop)
    for rank, books in ("0", told["ours"]), ("1", told["theirs"]):
        here = {"device": f"npu:{rank}", "rank": rank}
        pool, driver = books["pool"][rank], books["driver"][rank]
        assert scrape.one("pool_used_bytes", pool="pta", **here) == pool["used"]
        assert scrape.one("pool_reserved_bytes", pool="pta", **here) == pool["reserved"]
        assert scrape.one("driver_bytes", **here) == driver["live"]
        assert scrape.one("allocations_total", device=f"npu:{rank}", source="pta") == pool["allocs"]
        assert scrape.one("rss_bytes", rank=rank) > MiB

    pool, driver = told["ours"]["pool"]["0"], told["ours"]["driver"]["0"]
    parts = {labels["part"]: value for labels, value in scrape.all("device_bytes", device="npu:0")}
    assert sum(parts.values()) == scrape.one("device_capacity_bytes", device="npu:0") == 8 * GiB
    assert (parts["used"], parts["cached"]) == (pool["used"], pool["reserved"] - pool["used"])
    assert (parts["free"], parts["unexplained"]) == (driver["free"], 100 * MiB)
    assert "contexts" not in parts
    outside = scrape.one("outside_pools_bytes", module="HCCL")
    assert outside == parts["outside_pools"] == driver["live"] - pool["reserved"] > 0
    assert scrape.one("peak_bytes", device="npu:0") == pool["peak_used"] + outside

    assert (scrape.one("processes"), scrape.one("lost_events_total")) == (2, 0)
    assert scrape.one("ooms_total", verdict="failed") == 1
    oom = scrape.one("last_oom_time_seconds", device="npu:1", rank="1", cause="huge_request")
    assert 0 < oom - scrape.one("start_time_seconds") < PATIENCE

    site = f"job.py:{line_of(memtop.directory / 'job.py', 'empty(3 * MiB)')} <module>"
    rate = 60 * MiB / told["seconds"]
    assert scrape.one("leak_site_bytes_per_second", site=site) == pytest.approx(3 * rate, rel=0.5)
    assert scrape.one("leak_bytes_per_second", device="npu:0") == pytest.approx(4 * rate, rel=0.5)
    assert scrape.one("leak_bytes_per_second", device="npu:1") == 0
    assert [labels for labels, _ in scrape.all("full_in_seconds")] == [{"device": "npu:0"}]

    documented = set(re.findall(r"`memtop_(\w+)`", (ROOT / "docs/metrics.md").read_text()))
    assert {name for name, _, _ in scrape.samples} == documented
    assert (
        set(re.findall(r"memtop_(\w+)", (ROOT / "monitoring/alerts.yml").read_text())) < documented
    )


def tool(name):
    return Path(needed("MEMTOP_TEST_PROMETHEUS"), name)


@pytest.mark.slow
def test_promtool_accepts_them_and_prometheus_reads_them_back(memtop):
    url, told, scrape = start(memtop)
    lint = subprocess.run(
        [tool("promtool"), "check", "metrics"], input=scrape.text, text=True, capture_output=True
    )
    assert (lint.returncode, lint.stdout + lint.stderr) == (0, "")

    target = {"targets": [urllib.parse.urlsplit(url).netloc]}
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ROOT / "monitoring/alerts.yml")],
        "scrape_configs": [{"job_name": "memtop", "static_configs": [target]}],
    }
    (memtop.directory / "prometheus.yml").write_text(json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def query(text):
        try:
            answer = get(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': text})}")
        except OSError:
            return None
        return json.loads(answer)["data"]["result"]

    words = [tool("prometheus"), f"--web.listen-address={address}", "--log.level=error"]
    words += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen(words, cwd=memtop.directory) as server:
        try:
            (alert,) = wait_for(lambda: query('ALERTS{alertstate="firing"}'))
            (used,) = query('memtop_pool_used_bytes{rank="0", pool="pta"}')
            (info,) = query("memtop_info")
            sites = [each["metric"]["site"] for each in query("memtop_leak_site_bytes_per_second")]
        finally:
            server.terminate()
    assert (alert["metric"]["alertname"], alert["metric"]["rank"]) == ("MemtopOutOfMemory", "1")
    assert int(used["value"][1]) == told["ours"]["pool"]["0"]["used"]
    assert info["metric"]["name"] == ODD_NAME
    assert 'x"\\\n\ufffd{y}.py:1 <lambda>' in sites


@pytest.mark.slow
def test_each_alert_fires_when_it_should_and_no_sooner():
    rules = subprocess.run(
        [tool("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yml")],
        text=True,
        capture_output=True,
    )
    assert rules.returncode == 0, rules.stdout + rules.stderr


def test_leaks_past_ten_are_summed_and_not_named(memtop):
    script = """
        import memtop
        sites = [eval(compile("lambda: empty(MiB)", f"site{n}.py", "eval")) for n in range(25)]
        kept = []
        for step in range(40):
            kept += [site() for site in sites]
            memtop.step()
            time.sleep(0.04)
        pause()
    """
    job = memtop.start(script, "--metrics", "localhost:0")
    job.hear()
    url = url_of(job)
    scrape = wait_for(lambda: (each := Scrape(url)).one("step") == 40 and each)
    named = [value for _, value in scrape.all("leak_site_bytes_per_second")]
    assert len(named) == 10
    total = scrape.one("leak_bytes_per_second", device="npu:0")
    assert total == pytest.approx(2.5 * sum(named), rel=0.1)


def test_silent_and_confused_clients_hold_nothing_up(memtop):
    job = memtop.start("held = empty(GiB)\npause()\n", "--metrics", "http://127.0.0.1:0/metrics")
    job.hear()
    url = url_of(job)
    address = "127.0.0.1", urllib.parse.urlsplit(url).port
    silent = [socket.create_connection(address) for _ in range(80)]
    silent[0].sendall(b"GET /met")
    silent[1].sendall(b"\x16\x03\x01 no HTTP\r\n\r\n")
    assert Scrape(url).one("processes") == 1
    with pytest.raises(urllib.error.HTTPError, match="404") as elsewhere:
        get(url.replace("metrics", "other"))
    assert b"/metrics" in elsewhere.value.read()
    assert job.finish() == 0

    # The port is free for the next job at once, and the job itself never had it.
    again = memtop.run("run", "-q", "--metrics", address[1], "--", "ls", "-l", "/proc/self/fd")
    assert (again.returncode, again.stderr) == (0, "") and "socket" not in again.stdout
    for each in silent:
        each.close()


def test_a_port_that_is_taken_stops_the_launch_and_spares_the_recording(memtop):
    recording = memtop.record(["true"]).path
    before = recording.read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = memtop.run("run", "--metrics", f":{port}", "-o", recording, "--", "touch", "ran")
    assert result.returncode == 1 and f"port {port} of 127.0.0.1" in result.stderr
    assert "Choose another port" in result.stderr
    assert recording.read_bytes() == before and not (memtop.directory / "ran").exists()
    assert memtop.jobs() == []


@pytest.mark.parametrize("value", ["", "65536", "-1", "localhost", "::1:9400", "9400/x", "python"])
def test_what_is_no_address_is_refused_with_examples(memtop, value):
    result = memtop.run("run", "--metrics", value, "--", "true")
    assert result.returncode == 2 and "[::1]:9400" in result.stderr
