"""report and check over one recording, or one job, for each node."""

import json
import re
import socket

import pytest
from cluster_jobs import ACTIVATIONS, EXTRA, LEAK, WEIGHTS, await_node, signal_node, start_node
from harness import GiB, Memtop, line_of, wait_for

FILES = ["n0.memtop", "n1.memtop", "n2.memtop"]


def record_job(memtop, **env):
    jobs = []
    for node in range(3):
        output = ("-o", "n{node_rank}.memtop")
        jobs.append(start_node(memtop, node, *output, name=f"part{node}", **env))
        await_node(memtop, node)
    if "DOOMED" in env:
        signal_node(memtop, "oom")
        victim = jobs[env["DOOMED"] // 2]
        wait_for(lambda: "OutOfMemoryError" in victim.stderr and "OUT OF" in victim.stderr.upper())
    signal_node(memtop, "end")
    return [job.finish() for job in jobs]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Rank 3 holds more, and rank 4 leaks."""
    memtop = Memtop(tmp_path_factory.mktemp("trained"))
    assert record_job(memtop, FAT=3, LEAKY=4) == [0, 0, 0]
    yield memtop
    memtop.close()


def by_rank(report):
    return {row["rank"]: row for row in report["ranks"]}


def test_the_leak_comes_first_and_then_the_fullest_each_at_its_own_peak(trained):
    report = trained.report(*FILES)
    assert [row["rank"] for row in report["ranks"]] == [4, 3, 0, 1, 2, 5]
    assert [node["node"] for node in report["nodes"]] == ["n2", "n1", "n0"]
    assert {node["hostname"] for node in report["nodes"]} == {socket.gethostname()}
    usual = WEIGHTS + ACTIVATIONS
    expected = {0: usual, 1: usual, 2: usual, 3: usual + EXTRA, 4: usual + 12 * LEAK, 5: usual}
    assert {rank: row["used"] for rank, row in by_rank(report).items()} == expected
    assert by_rank(report)[3]["over_median_percent"] == round(100 * EXTRA / usual)
    assert (by_rank(report)[3]["node"], by_rank(report)[3]["device"]) == ("n1", "npu:1")
    (leak,) = report["leaks"]
    assert (leak["node"], leak["bytes_per_step"]) == ("n2", LEAK)
    assert leak["site"]["line"] == line_of(trained.directory / "train2.py", "# leak")


def test_every_list_is_the_nodes_own_rows_on_one_clock(trained):
    merged = trained.report(*FILES, "--at", "step:5", "--top", 0)
    alone = {file[:2]: trained.report(file, "--at", "step:5", "--top", 0) for file in FILES}
    assert set(alone["n0"]) <= set(merged)
    start = min(each["job"]["started_unix_s"] for each in alone.values())
    for node in merged["nodes"]:
        name, own = node["node"], alone[node["node"]]
        offset = pytest.approx(own["job"]["started_unix_s"] - start, abs=1e-4)
        assert (node["job"], node["started_s"]) == (own["job"], offset)
        assert node["at_s"] - own["at_s"] == offset
        for key in ("devices", "stacks"):
            rows = [row for row in merged[key] if row["node"] == name]
            assert rows == [{**row, "node": name} for row in own[key]]
        steps = [row for row in merged["steps"] if row["node"] == name]
        assert steps[4]["start_s"] - own["steps"][4]["start_s"] == offset
    sizes = [row["live"] for row in merged["stacks"]]
    assert sizes == sorted(sizes, reverse=True)
    assert merged["job"]["events"] == sum(each["job"]["events"] for each in alone.values())
    assert (merged["job"]["exit_code"], merged["job"]["complete"]) == (0, True)
    assert len(trained.report(*FILES, "--top", 2)["stacks"]) == 2


def test_a_time_is_one_instant_and_a_node_that_had_not_started_is_left_out(trained):
    starts = {node["node"]: node["started_s"] for node in trained.report(*FILES)["nodes"]}
    when = (starts["n1"] + starts["n2"]) / 2
    report = trained.report(*FILES, "--at", f"{when:.6f}s")
    nodes = {node["node"]: node for node in report["nodes"]}
    assert [nodes[name]["at_s"] for name in ("n0", "n1")] == [pytest.approx(when, abs=1e-5)] * 2
    assert nodes["n2"]["at_s"] is None and "started only at" in nodes["n2"]["error"]
    assert {row["node"] for key in ("ranks", "devices") for row in report[key]} == {"n0", "n1"}
    assert by_rank(report)[0]["used"] == WEIGHTS
    assert any("n2 has no figures of that instant" in note for note in report["notes"])


def test_the_text_names_the_worst_rank_and_gives_its_node_in_full(trained):
    text = trained.output("report", *FILES)
    assert text.startswith("part2 on 3 nodes\n") and "at each device's peak" in text
    rows = re.findall(r"^ +(\d) +(n\d) +\d+ +npu:\d +\S+ +(\S+ GiB).*GiB *(.*)$", text, re.M)
    assert rows[:3] == [
        ("4", "n2", "10.4 GiB", "LEAK? +32.0 MiB/step"),
        ("3", "n1", "16.0 GiB", "60% over median"),
        ("0", "n0", "10.0 GiB", ""),
    ]
    assert trained.output("report", "n2.memtop") in text and "== n1" not in text
    assert trained.output("report", *FILES, "--top", 0).count("\n== n") == 3


def test_process_finds_the_node_that_has_it(trained):
    pid = by_rank(trained.report(*FILES))[3]["pid"]
    assert trained.report(*FILES, "--process", pid) == trained.report(FILES[1], "--process", pid)


def test_check_fails_if_any_node_does_and_names_it_first(trained):
    result = trained.run("check", "--max-peak", "12G", *FILES)
    assert result.returncode == 1 and result.stdout.startswith("== n1\n")
    assert result.stdout.endswith("FAIL on 1 of 3 nodes.\n")
    assert trained.output("check", "--max-peak", "17G", *FILES).endswith("ok on all 3 nodes.\n")
    missing = trained.run("check", "--no-oom", *FILES, "n3.memtop")
    assert missing.returncode == 1 and "== n3\nFAIL" in missing.stdout


def test_a_missing_or_cut_recording_is_marked_and_the_rest_is_reported(trained):
    whole = (trained.directory / FILES[0]).read_bytes()
    (trained.directory / "cut.memtop").write_bytes(whole[: len(whole) // 4])
    result = trained.run("report", "--json", FILES[1], "gone.memtop", FILES[2])
    report = json.loads(result.stdout)
    assert result.returncode == 1 and "gone.memtop" in result.stderr
    assert (report["job"]["complete"], report["job"]["exit_code"]) == (False, None)
    assert [(node["node"], bool(node["error"])) for node in report["nodes"]][-1] == ("gone", True)
    assert sorted(by_rank(report)) == [2, 3, 4, 5]
    cut = trained.run("check", "--no-oom", FILES[1], "cut.memtop")
    assert cut.returncode == 1 and cut.stdout.startswith("== cut\nFAIL  recording")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*FILES, "./n1.memtop"], "n1.memtop and ./n1.memtop are the same node"),
        ([*FILES, "--at", "step:99"], "no node has that instant. On n0: there is no step 99"),
        ([*FILES, "--at", "oom"], "no node has that instant"),
        ([*FILES, "--process", 1], "no node has a process 1"),
        (FILES[:1] * 257, "merges up to 256"),
    ],
)
def test_what_makes_no_sense_is_refused(trained, words, message):
    result = trained.run("report", *words)
    assert (result.returncode, result.stdout) == (1, "") and message in result.stderr


@pytest.mark.slow
def test_after_an_oom_the_other_nodes_are_shown_as_they_were_then(memtop):
    assert record_job(memtop, FAT=0, DOOMED=3) == [0, 1, 0]
    report = memtop.report(*FILES)
    (oom,) = report["ooms"]
    assert (oom["node"], oom["device"]) == ("n1", "npu:1")
    assert [row["rank"] for row in report["ranks"]][:2] == [3, 0]
    assert [node["at_s"] for node in report["nodes"]] == [
        pytest.approx(oom["time_s"], abs=1e-4)
    ] * 3
    assert by_rank(report)[0]["used"] == WEIGHTS + EXTRA
    assert (report["job"]["exit_code"], report["job"]["failed_ooms"]) == (1, 1)


@pytest.mark.slow
def test_an_ended_node_rests_on_its_peak_beside_one_that_runs(memtop):
    first = start_node(memtop, 0, "-o", "done.memtop", name="done", WAITS="")
    start_node(memtop, 1, name="running")
    await_node(memtop, 1)
    assert first.finish() == 0
    used = {
        rank: row["used"] for rank, row in by_rank(memtop.report("done.memtop", "running")).items()
    }
    assert used == {0: WEIGHTS + ACTIVATIONS, 1: WEIGHTS + ACTIVATIONS, 2: WEIGHTS, 3: WEIGHTS}


@pytest.mark.slow
def test_runs_of_different_times_each_count_from_their_own_start(memtop):
    script = "held = empty(int(sys.argv[1]) * GiB - 32)\ntime.sleep(float(sys.argv[2]))\n"
    command = memtop.command(script)
    first = memtop.record([*command, 1, 0])
    # However slow the machine, the gap between the starts must outlast both runs.
    memtop.record([*command, 1, 1 + 2 * first.report()["job"]["duration_s"]])
    second = memtop.record([*command, 2, 0])
    report = memtop.report(first.path, second.path)
    assert [row["used"] for row in report["ranks"]] == [2 * GiB, GiB]
    assert [node["started_s"] for node in report["nodes"]] == [0, 0]
    assert any("did not run at the same time" in note for note in report["notes"])
