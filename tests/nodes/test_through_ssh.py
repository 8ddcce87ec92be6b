"""HOST:JOB in the commands that print, against a real sshd."""

import json
import os
import shlex
import signal

import pytest
from cluster_jobs import ACTIVATIONS, EXTRA, WEIGHTS, await_node, signal_node, start_node
from harness import BUILD, device

slow = pytest.mark.slow


def one_node(hosts, *args, host="a", options=(), name="train"):
    machine = hosts.add(host, *options)
    job = start_node(machine, 0, *args, name=name, FAT=1)
    await_node(machine, 0)
    return machine, job


def used(report, name="npu:1"):
    return device(report, name)["pools"]["pta"]["used"]


def program(memtop, name, source):
    path = memtop.directory / name
    path.write_text("#!/bin/sh\n" + source + "\n")
    path.chmod(0o755)
    return path


def test_two_hosts_are_one_job_and_one_that_is_down_is_marked(memtop, hosts):
    for node, name in enumerate("ab"):
        start_node(hosts.add(name), node, FAT=2)
    hosts.add("c")
    hosts.switch_off("c")
    for node, name in enumerate("ab"):
        await_node(hosts.machines[name], node)
    assert memtop.jobs() == []
    result = memtop.run("report", "--json", "a:train", "c:train", "b:")
    report = json.loads(result.stdout)
    assert result.returncode == 1
    assert result.stderr.startswith("memtop: c: ssh: connect") and "refused" in result.stderr
    rows = [(row["node"], row["rank"], row["used"]) for row in report["ranks"]]
    assert rows == [
        ("b", 2, WEIGHTS + EXTRA),
        ("a", 0, WEIGHTS),
        ("a", 1, WEIGHTS),
        ("b", 3, WEIGHTS),
    ]
    assert report["nodes"][2]["node"] == "c" and "refused" in report["nodes"][2]["error"]


@pytest.mark.parametrize(
    "source",
    [
        "-oProxyCommand=touch ran:job",
        "-V:job",
        "me@-V:job",
        "[-V]:job",
        "a;touch ran:job",
        "$(touch ran):job",
        "`touch ran`@a:job",
        "a\nb:job",
    ],
)
def test_a_host_that_could_be_an_option_or_code_never_reaches_ssh(memtop, source):
    ssh = program(memtop, "ssh", "touch ran")
    result = memtop.run("report", "--", source, env={"MEMTOP_SSH": ssh})
    assert result.returncode == 1 and "a host " in result.stderr
    assert not (memtop.directory / "ran").exists()


def test_ssh_gets_the_host_after_its_options_and_nothing_else_that_was_typed(memtop):
    ssh = program(memtop, "ssh", 'printf "%s\\n" "$@" > words')
    env = {"MEMTOP_SSH": ssh, "MEMTOP_REMOTE": "/opt/remote path"}
    memtop.run("report", "me@[::1]:the job", env=env)
    words = (memtop.directory / "words").read_text()
    assert words.splitlines()[-3:-1] == ["--", "me@::1"]
    assert "the job" not in words and "remote path" not in words


def test_a_colon_in_a_name_of_this_machine_is_no_host(memtop):
    memtop.env["MEMTOP_SSH"] = str(program(memtop, "ssh", "touch ran"))
    memtop.start("pause()", "--name", "a:b", "-o", "12:30.memtop").hear()
    assert memtop.report("a:b")["job"]["name"] == "a:b"
    assert memtop.report("12:30.memtop")["job"]["name"] == "a:b"
    for slip in ("job@step:x", "a.memtop@stpe:3"):
        assert memtop.run("report", slip).returncode == 1
    assert not (memtop.directory / "ran").exists()


@slow
def test_a_job_with_any_name_is_found_and_the_name_is_never_run(memtop, hosts):
    mark = hosts.sshd.directory / "ran"  # in the home
    name = "-x'; cd; touch ran; \"$(cd; touch ran)`cd; touch ran` *"
    one_node(hosts, name=name)
    assert memtop.report(f"a:{name}")["job"]["name"] == name
    assert "Paused" in memtop.output("ctl", f"a:{name}", "pause")
    assert not mark.exists()


@slow
def test_every_instant_is_as_the_node_itself_reports_it(memtop, hosts):
    machine, job = one_node(hosts, "-o", "run.memtop")
    assert used(memtop.report("a:train")) == WEIGHTS + EXTRA
    assert used(memtop.report("a:train@peak:npu:1")) == WEIGHTS + EXTRA + ACTIVATIONS
    for when in ("step:4", "mark:trained"):
        far, near = memtop.report("a:train", "--at", when), machine.report("train", "--at", when)
        assert [far[key] for key in ("at_s", "devices", "stacks")] == [
            near[key] for key in ("at_s", "devices", "stacks")
        ]
    refusal = memtop.run("report", "a:train", "--at", "step:99")
    assert refusal.returncode == 1 and "there is no step 99" in refusal.stderr
    signal_node(machine, "end")
    assert job.finish() == 0
    path = machine.directory / "run.memtop"
    for words in ((), ("--at", "step:4")):
        assert memtop.report(f"a:{path}", *words) == machine.report(path, *words)


@slow
def test_the_other_commands_take_it_too(memtop, hosts):
    machine, _ = one_node(hosts)
    assert "a:train " in memtop.output("ls", "a:")
    (listed,) = json.loads(memtop.output("ls", "--json", "a:"))["jobs"]
    assert (listed["host"], listed["name"]) == ("a", "train")
    assert "mark:--odd" in memtop.output("ctl", "--", "a:", "snapshot", "--odd")
    assert "--odd" in [mark["name"] for mark in machine.report("train")["marks"]]
    memtop.output("ctl", "a:train", "pause")
    assert machine.jobs()[0]["paused"]
    assert memtop.run("check", "--max-peak", "15G", "a:train").returncode == 1
    assert memtop.run("check", "--max-peak", "17G", "a:train").returncode == 0
    steps = ("train@step:2", "@step:9")
    assert memtop.output("diff", "a:" + steps[0], steps[1]).replace("a:", "").split() == (
        machine.output("diff", *steps).split()
    )
    far, near = memtop.run("doctor", "--json", "a:train"), machine.run("doctor", "--json", "train")
    assert (json.loads(far.stdout)["job"], far.returncode) == ("train", near.returncode)


@slow
def test_save_and_export_bring_the_recording_here(memtop, hosts):
    machine, _ = one_node(hosts)
    memtop.output("ctl", "a:train", "save", "copy.memtop")
    at = ("--at", "step:4")
    assert memtop.report("copy.memtop", *at)["devices"] == machine.report("train", *at)["devices"]
    again = memtop.run("ctl", "a:train", "save", "copy.memtop")
    assert again.returncode == 1 and "exists, and is left as it is" in again.stderr
    lost = memtop.run("ctl", "a:other", "save", "other.memtop")
    assert lost.returncode == 1 and not (memtop.directory / "other.memtop").exists()
    assert memtop.run("export", "--format", "perfetto", "-o", "trace", "a:train").returncode == 0
    assert b"step 12" in (memtop.directory / "trace").read_bytes()
    assert not [*machine.kept.glob(".*"), *memtop.kept.glob(".*")]


@slow
def test_the_users_config_holds_but_not_what_it_has_for_logins(memtop, hosts):
    hosts.add("gate")
    login = ("ProxyJump gate", "RequestTTY force", "RemoteCommand echo a shell")
    one_node(hosts, options=login)
    assert used(memtop.report("a:train")) == WEIGHTS + EXTRA
    hosts.switch_off("gate")
    result = memtop.run("report", "a:train")
    assert result.returncode == 1 and "Connection refused" in result.stderr


@slow
def test_a_memtop_that_is_missing_or_of_another_version_is_named_as_the_cause(memtop, hosts):
    one_node(hosts)
    old = "echo \"memtop: '$1' is not a command.\" >&2; exit 2"
    for source, message in (
        (None, "a: there is no program /no/memtop there, which MEMTOP_REMOTE names"),
        (old, "a: the memtop there is too old"),
        ("echo memtop-relay 99 2 7.0.1; cat", "a: memtop 7.0.1 there cannot talk to memtop 0."),
        ("echo 'libfoo.so: cannot open' >&2; exit 127", "libfoo.so: cannot open"),
    ):
        path = program(memtop, "other memtop", source) if source else "/no/memtop"
        result = memtop.run("report", "a:train", env={"MEMTOP_REMOTE": path})
        assert (result.returncode, result.stdout) == (1, "") and message in result.stderr
    wrapper = program(memtop, "it's $here", f'exec {shlex.quote(str(BUILD / "memtop"))} "$@"')
    assert memtop.run("report", "a:train", env={"MEMTOP_REMOTE": wrapper}).returncode == 0
    result = memtop.run("report", "a:train", env={"MEMTOP_SSH": "/no/ssh"})
    assert result.returncode == 1 and "ssh must be installed here" in result.stderr


@slow
def test_what_is_wrong_on_the_node_is_said_with_its_name(memtop, hosts):
    machine = hosts.add("a")
    assert memtop.run("report", "a:").stderr == "memtop: a: no job of yours is running there.\n"
    assert "a: there is no running job or recording 'x'" in memtop.run("report", "a:x").stderr
    for name in ("one", "two"):
        machine.start("pause()", "--name", name).hear()
    assert "Name one after the colon: one, two" in memtop.run("ctl", "a:", "pause").stderr
    for pid in machine.processes("memtop-collector"):
        os.kill(pid, signal.SIGKILL)
    assert memtop.run("report", "a:one").returncode == 1


def test_any_program_that_runs_a_command_elsewhere_can_stand_for_ssh(memtop, hosts):
    machine, _ = one_node(hosts)
    enter = f"env MEMTOP_TMPDIR={machine.tmpdir}"  # as `kubectl exec` does in docs/recipes.md
    script = f'while [ "$1" != -- ]; do shift; done\nexec {enter} sh -c "$3"'
    memtop.env["MEMTOP_SSH"] = str(program(memtop, "enter", script))
    assert used(memtop.report("pod:train")) == WEIGHTS + EXTRA
