"""Each mistake gets one clear line, the right status, and harms nothing."""

import os
import shutil
import signal
import socket

import pytest
from harness import BUILD, is_running, wait_for


def check_refusal(result, status, *parts):
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("memtop: ") and result.stderr.count("\n") == 1
    for part in parts:
        assert part in result.stderr


@pytest.mark.parametrize(
    ("line", "status", "reason"),
    [
        ("run", 2, "no command to run"),
        ("--", 2, "no command to run"),
        ("python infer.py", 2, "memtop -- python"),
        ("infer.py --fast", 2, "memtop -- python infer.py ..."),
        ("4102", 2, "memtop attach 4102"),
        ("reprot x", 2, "Did you mean 'report'?"),
        ("atach", 2, "Did you mean 'attach'?"),
        ("docter", 2, "Did you mean 'doctor'?"),
        ("demos", 2, "Did you mean 'demo'?"),
        ("ln -s a b", 2, "memtop -- ln ..."),
        ("run -o - -- touch ran", 2, "-o takes a file"),
        ("run -- RANK=0 touch ran", 127, "put 'env' before them"),
        ("run -- HOME=/a/b touch ran", 127, "put 'env' before them"),
        ("ctl empty.memtop pause", 1, "is a recording, and not a running job"),
        ("attach ./empty.memtop", 1, "memtop replay ./empty.memtop"),
        ("report a.memtop@peak b.memtop@exit", 2, "at one WHEN"),
        ("run --bogus -- true", 2, "unknown option --bogus"),
        ("run -z -- true", 2, "unknown option -z"),
        ("run -o", 2, "-o needs a value"),
        ("run --depth 0 -- true", 2, "--depth takes a number"),
        ("run --stacks all -- true", 2, "--stacks takes"),
        ("run --oom some -- true", 2, "--oom takes"),
        ("run --name= -- true", 2, "not empty"),
        ("run --devices tpu:0 -- true", 2, "--devices takes a list"),
        ("run --devices npu:3-1 -- true", 2, "--devices takes a list"),
        ("run --devices npu:1024 -- true", 2, "numbers below 1024"),
        ("run --devices , -- true", 2, "--devices takes a list"),
        ("run --steps 5-2 -- true", 2, "--steps takes"),
        ("run --steps -3 -- true", 2, "--steps takes"),
        ("run --steps 99999999999 -- true", 2, "--steps takes"),
        (f"run --steps {','.join(map(str, range(1, 131, 2)))} -- true", 2, "up to 64"),
        ("run --keep lots -- true", 2, "--keep takes a size"),
        ("run --keep -1G -- true", 2, "--keep takes a size"),
        ("run --keep 256 -- true", 2, "--keep takes from 1M"),
        ("run --keep 1G -o a.memtop -- true", 2, "Use one"),
        ("run --atb --no-pools -- true", 2, "cannot go with --atb"),
        ("ctl", 2, "a job and then an order"),
        ("ctl pause job", 2, "a job and then an order"),
        ("ctl job stop", 2, "no order 'stop'"),
        ("ctl job save", 2, "save takes one file"),
        ("ctl job pause now", 2, "pause takes no argument"),
        (f"ctl job snapshot {'n' * 201}", 2, "up to 200 bytes"),
        ("ctl nobody pause", 1, "no running job 'nobody'"),
        ("ctl missing.sock pause", 1, "no job is listening on missing.sock"),
        ("demo nothing", 2, "no scenario 'nothing'"),
        ("ls --dir ran", 1, "cannot list"),
        ("ls now", 2, "no argument"),
        ("report", 2, "one recording or running job"),
        ("report --at noon x", 2, "--at takes"),
        ("report --top -1 x", 2, "--top takes"),
        ("report --process me x", 2, "--process takes"),
        ("run -- no-such-command", 127, "no-such-command: command not found"),
        ("run -- ./orphan.sh", 127, "its interpreter is missing"),
        ("run -- ./notes.txt", 126, "Permission denied"),
        ("run -- ./folder", 126, "Is a directory"),
        ("run -o missing/a.memtop -- touch ran", 1, "cannot record to missing/a.memtop"),
        ("run -o folder -- touch ran", 1, "Is a directory"),
        ("run -o notes.txt -- touch ran", 1, "is not a recording"),
        ("run --dir notes.txt -- touch ran", 1, "is not a directory"),
        ("run --socket notes.txt -- touch ran", 1, "notes.txt"),
        (f"run --socket {'s' * 120} -- touch ran", 1, "shorter"),
        ("report notes.txt", 1, "notes.txt is not a memtop recording"),
        ("report empty.memtop", 1, "empty.memtop is not a memtop recording"),
        ("report missing.memtop", 1, "cannot open missing.memtop"),
        ("report folder", 1, "Is a directory"),
        ("report nobody", 1, "no running job or recording 'nobody'"),
        ("report missing.sock", 1, "no job is listening on missing.sock"),
        (f"report {os.getpid()}", 1, "is not in a job that you started under memtop"),
    ],
    ids=lambda value: value[:30].rstrip("0123456789") if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line(memtop, line, status, reason):
    here = memtop.directory
    (here / "folder").mkdir()
    (here / "empty.memtop").touch()
    (here / "notes.txt").write_text("These notes are precious.\n")
    (here / "orphan.sh").write_text("#!/no/such/shell\n")
    (here / "orphan.sh").chmod(0o755)
    args = line.replace("--socket notes.txt", f"--socket {memtop.tmpdir}/notes.txt").split()
    (memtop.tmpdir / "notes.txt").symlink_to(here / "notes.txt")
    check_refusal(memtop.run(*args), status, reason)
    assert (here / "notes.txt").read_text() == "These notes are precious.\n"
    assert not (here / "ran").exists()


@pytest.mark.parametrize("line", ["python3 infer.py", "python3 src/infer.py --fast"])
def test_a_command_in_quotes(memtop, line):
    check_refusal(memtop.run("run", "--", line), 127, "without quotes")


def test_the_name_of_a_job_that_failed_leads_to_its_recording(memtop):
    memtop.run("run", "--name", "job.py-2", "--", "false")
    check_refusal(memtop.run("attach", "job.py"), 1, "there is no running job 'job.py'")
    for name in ("job.py", "my server"):
        said = memtop.run("run", "--name", name, "--", *memtop.command("sys.exit(3)")).stderr
        path = said.split()[-1]
        assert path.endswith(".kept.memtop")
        for command in (["report", name], ["attach", name], ["ctl", name, "pause"]):
            check_refusal(memtop.run(*command), 1, f"left the recording {path}")


def test_a_recording_that_cannot_be_read_back_is_not_offered(memtop):
    said = memtop.run("run", "-o", os.devnull, "--", "true").stderr
    assert "exited with 0" in said and "memtop report" not in said


def test_a_directory_is_made_with_its_parents(memtop):
    assert memtop.run("run", "--dir", "runs/today", "--", "false").returncode == 1
    assert len([*memtop.directory.glob("runs/today/*.kept.memtop")]) == 1


def test_a_launcher_whose_collector_is_gone_is_not_told_to_run_memtop_under_memtop(memtop):
    job = memtop.start("pause()")
    job.hear()
    (collector,) = memtop.processes("memtop-collector")
    os.kill(collector, signal.SIGKILL)
    wait_for(lambda: not is_running(collector))
    check_refusal(memtop.run("report", job.process.pid), 1, "is memtop itself")


def test_a_socket_that_nobody_listens_on(memtop):
    path = memtop.tmpdir / "dead.sock"
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(path))
    check_refusal(memtop.run("report", path), 1, f"no job is listening on {path}")
    assert memtop.run("run", "--socket", path, "--", "true").returncode == 0


def test_a_running_jobs_recording_and_socket_are_not_taken(memtop):
    path = memtop.tmpdir / "job.sock"
    job = memtop.start("pause()", "-o", "job.memtop", "--socket", path)
    job.hear()
    check_refusal(memtop.run("run", "-o", "job.memtop", "--", "true"), 1, "is recording to it")
    check_refusal(memtop.run("run", "--socket", path, "--", "true"), 1, "a running job")
    assert memtop.report(path)["job"]["name"] == "job.py"
    assert job.finish() == 0 and memtop.report("job.memtop")["job"]["complete"]


def test_a_socket_directory_that_others_can_enter(memtop):
    directory = memtop.tmpdir / f"memtop-{os.geteuid()}"
    directory.mkdir()
    directory.chmod(0o755)
    check_refusal(memtop.run("run", "--", "true"), 1, "must be yours alone")


def test_a_static_program_runs_with_a_warning(memtop):
    result = memtop.run("run", "-q", "--", BUILD / "tests/e2e/static_job")
    check_refusal(result, 3, "static_job is statically linked")


def test_a_setuid_program_runs_with_a_warning(memtop):
    if os.geteuid() != 0 or os.statvfs(memtop.directory).f_flag & os.ST_NOSUID:
        pytest.skip("making a setuid program needs root, and a file system that honours it")
    program = shutil.copy("/bin/true", memtop.directory / "guarded")
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    check_refusal(memtop.run("run", "-q", "--", program), 0, "guarded is setuid")


def test_help_and_version(memtop):
    assert "memtop run [OPTIONS] -- CMD" in memtop.output("--help")
    assert memtop.output("report", "--help") == memtop.output("run", "-h") == memtop.output("help")
    assert memtop.output("--version").startswith("memtop ")
