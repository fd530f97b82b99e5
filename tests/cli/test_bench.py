"""What `tnio bench` reports and refuses. No test here depends on how long anything takes."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

SMALL = ("--scale", "0.002", "--rounds", "1")
FLOORS = {"plain floor", "tuned floor", "threaded floor"}
STEPS = {"save", "durable_save", "load", "site_load", "map"}

# A format from a third party: cbor behind a magic of its own. It may spoil its Nth save.
WRAPPER = r"""
#include <stdlib.h>
#include <string.h>
#include <tnio/format.h>
static tnio_status save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    static int saves;
    tnio_output *memory = NULL;
    int64_t size = 0;
    const void *numbers = NULL;
    tnio_tensor_view_block(tnio_document_tensor_at(document, 0), 0, 0, &numbers, err);
    char mask = ++saves == atoi(getenv("SPOILED_SAVE"));
    *(char *)numbers ^= mask;
    tnio_output_to_memory(&memory, err);
    tnio_save_to(document, memory, NULL, err);
    *(char *)numbers ^= mask;
    const void *data = tnio_output_data(memory, &size);
    tnio_output_write(output, "wrapper!", 8, err);
    tnio_output_write(output, data, size, err);
    tnio_output_free(memory);
    return tnio_error_status(*err);
}
static tnio_status open_(tnio_job *job, tnio_input *input, tnio_document *document,
                         tnio_error **err) {
    const void *data = NULL;
    tnio_input *inner = NULL;
    tnio_document *loaded = NULL;
    tnio_input_map(input, 8, tnio_input_size(input) - 8, &data, err);
    tnio_input_from_memory(data, tnio_input_size(input) - 8, "inner", &inner, err);
    tnio_open_from(tnio_job_context(job), inner, NULL, &loaded, err);
    tnio_document_load(loaded, NULL, err);
    tnio_document_add_tensor(document, "/", tnio_document_tensor_at(loaded, 0), err);
    tnio_document_free(loaded);
    tnio_input_free(inner);
    return tnio_error_status(*err);
}
static const tnio_format format = {
    .struct_size = sizeof format, .interface = TNIO_FORMAT_INTERFACE, .id = "wrapper",
    .signatures = (const char *const[]){"0:7772617070657221", NULL}, .open = open_, .save = save};
TNIO_LINKED_PLUGIN(wrapper, "1", &format)
"""

PEER = """#!{python}
import json, sys
print({greeting!r}, flush=True)
answers = iter({answers!r})
for line in sys.stdin:
    request = json.loads(line)
    if request["step"] == "durable_save":
        open(request["directory"] + "/state", "w").write("12345")
    print(next(answers) if request["step"] == "load" else '{{"seconds": null}}', flush=True)
"""


def report(tnio, *args, status=0, **options):
    """Works in memory unless `args` name a directory, since each trial syncs its file system."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        done = tnio.run("bench", "--json", "--dir", directory, *args, **options)
        assert done.returncode == status, done.stderr.decode()
        assert os.listdir(directory) == []
    return json.loads(done.stdout)


def traced(tnio, calls, arguments, prepare=None):
    """The report, and the trace of those system calls."""
    command = ["strace", "-f", "-o", "trace", "-e", f"trace={calls}", tnio.binary, "bench"]
    command += ["--json", "--dir", "/dev/shm", *arguments]
    # LeakSanitizer cannot work under a tracer.
    env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    done = subprocess.check_output(command, env=env, preexec_fn=prepare)
    return json.loads(done), Path("trace").read_text()


def by_name(workload):
    return {entry["name"]: entry for entry in workload["contenders"]}


def make_peer(answers, greeting='{"contenders": [{"name": "<&mock>"}]}'):
    Path("peer").write_text(PEER.format(python=sys.executable, greeting=greeting, answers=answers))
    Path("peer").chmod(0o755)
    return ("--workload", "tiny", "--scale", "0.001", "--format", "cbor", "--peer", "./peer")


def test_every_installed_format_takes_part(tnio):
    plugins = json.loads(tnio("plugins", "--json"))["plugins"]
    installed = {
        vtable["id"]
        for plugin in plugins
        for vtable in plugin["provides"]
        if vtable["interface"].startswith("tnio.format")
    }
    large, mps, tiny = report(tnio, *SMALL)["workloads"]
    assert [work["name"] for work in (large, mps, tiny)] == ["large", "mps", "tiny"]
    assert set(by_name(mps)) == installed | FLOORS
    assert {name for name, entry in by_name(mps).items() if "steps" not in entry} == {
        "npy",
        "h5plain",
    }
    assert "skipped" in by_name(large)["ariadnetor"]
    assert set(by_name(mps)["cbor"]["steps"]) == STEPS
    assert set(by_name(tiny)["cbor"]["steps"]) == STEPS - {"site_load"}
    assert "save" not in by_name(mps)["checkpoint"]["steps"]
    for work in large, mps, tiny:
        assert by_name(work)["plain floor"]["size"] == work["bytes"] < by_name(work)["cbor"]["size"]


def test_the_tiny_workload_is_as_documented(tnio, root):
    [work] = report(tnio, "--workload", "TINY", "--format", "npy", "--rounds", "1")["workloads"]
    assert f"{work['blocks']:,} blocks" in (root / "docs/reference/benchmarks.md").read_text()
    assert 64 <= work["bytes"] / work["blocks"] <= 512


def test_a_users_file_in_their_directory(tnio, data):
    source = next((data / "ariadnetor").glob("*heisenberg*.mps"))
    [described] = tnio.info(source)["objects"]
    os.mkdir("scratch")
    choices = ("--format", "npz", "--format", "npz,layout=packed")
    [work] = report(tnio, source, "--dir", "scratch", "--rounds", "3", *choices)["workloads"]
    assert (work["tensors"], work["blocks"]) == (described["sites"], described["num_blocks"])
    assert os.listdir("scratch") == []
    entries = by_name(work)
    assert entries["npz"]["size"] > entries["npz,layout=packed"]["size"]
    for step, figures in entries["npz"]["steps"].items():
        samples = figures["samples"]
        assert len(samples) == 3 and figures["median"] == statistics.median(samples)
        assert (figures["min"], figures["max"]) == (min(samples), max(samples))
        floor = entries["plain floor"]["steps"][step]["median"]
        assert figures["over_floor"] == pytest.approx(figures["median"] / floor)
        tuned = entries["tuned floor"]["steps"][step]["median"]
        assert figures["over_tuned_floor"] == pytest.approx(figures["median"] / tuned)


@pytest.mark.parametrize("most_cores", [1, 2])
def test_the_threaded_floor_has_the_cores_that_the_process_may_use(tnio, most_cores):
    cores = sorted(os.sched_getaffinity(0))[:most_cores]
    arguments = ("--workload", "mps", "--scale", "0.1", "--rounds", "1", "--format", "npy")
    done, trace = traced(tnio, "clone,clone3", arguments, lambda: os.sched_setaffinity(0, cores))
    # Both saves and the load. One site is too small to share.
    assert trace.count("CLONE_THREAD") == 3 * (len(cores) - 1)
    [work] = done["workloads"]
    floor = by_name(work)["threaded floor"]
    assert done["cores"] == len(cores) and floor["size"] == work["bytes"] > 16 << 20
    assert set(floor["steps"]) == STEPS - {"map"}


@pytest.mark.parametrize(
    "steps", [["load"], ["save"], ["durable_save", "SITE_LOAD"], ["save", "map"]]
)
def test_only_the_chosen_steps_are_reported(tnio, steps):
    choices = ["--format=cbor", "--format=checkpoint", *(f"--step={step}" for step in steps)]
    entries = by_name(report(tnio, "--workload", "mps", *choices, *SMALL)["workloads"][0])
    chosen = {step.lower() for step in steps}
    assert set(entries["cbor"]["steps"]) == set(entries["plain floor"]["steps"]) == chosen
    assert set(entries["checkpoint"]["steps"]) == chosen - {"save"}


def test_a_budget_ends_a_slow_peers_rounds(tnio):
    arguments = (*make_peer(['{"seconds": 400}'] * 5), "--rounds", "5", "--budget", "1000")
    done = report(tnio, *arguments)
    entries = by_name(done["workloads"][0])
    rounds = {name: len(entry["steps"]["load"]["samples"]) for name, entry in entries.items()}
    assert rounds == {**dict.fromkeys(FLOORS, 5), "cbor": 5, "<&mock>": 3}
    assert done["budget"] == 1000


def test_steps_past_the_budget_are_not_repeated_with_the_disk(tnio):
    arguments = ("--workload", "tiny", "--scale", "0.001", "--format", "cbor", "--rounds", "2")
    entries = by_name(report(tnio, *arguments, "--budget", "1e-9")["workloads"][0])
    for name, steps, rounds in [
        ("cbor", ["save", "load", "map"], 1),
        ("tuned floor", ["save", "durable_save", "load", "map"], 2),
    ]:
        taken = {step: len(x["samples"]) for step, x in entries[name]["steps"].items()}
        assert taken == dict.fromkeys(steps, rounds)


@pytest.mark.parametrize(("choice", "helpers"), [("hdf5", 1), ("hdf5,isolate=false", 0)])
def test_isolate_reaches_the_loads(tnio, choice, helpers):
    arguments = ("--format", choice, "--workload", "tiny", "--step", "load", *SMALL)
    _, trace = traced(tnio, "execve", arguments)
    assert trace.count("/tnio-helper") == helpers


def test_a_file_system_in_memory_has_no_cold_loads(tnio):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        done = tnio.run(
            "bench", "--workload", "tiny", "--format", "npz", "--dir", directory, *SMALL
        )
    assert b"cold loads are missing" in done.stderr
    assert b"durable save" in done.stdout and b"cold load" not in done.stdout


@pytest.mark.parametrize("spoiled", [0, 1, 5])
def test_a_third_partys_format_is_timed_and_checked(tnio, root, build, spoiled):
    os.mkdir("plugins")
    command = ["cc", "-shared", "-fPIC", f"-I{root}/include", "-xc", "-", "-xnone"]
    command += [f"-L{build}/lib", "-ltnio", "-o", "plugins/wrapper.so"]
    subprocess.run(command, input=WRAPPER, text=True, check=True)
    env = {"TNIO_PLUGIN_PATH": os.path.abspath("plugins"), "SPOILED_SAVE": str(spoiled)}
    arguments = ("--workload", "tiny", "--scale", "0.0001", "--rounds", "2")
    [work] = report(tnio, *arguments, env=env, status=int(spoiled > 0))["workloads"]
    entry = by_name(work)["wrapper"]
    assert ("error" in entry, "steps" in entry) == (spoiled > 0, spoiled == 0)
    assert len(by_name(work)["cbor"]["steps"]["load"]["samples"]) == 2


def test_a_peer_in_the_report_the_table_and_the_chart(tnio):
    answers = [json.dumps({"seconds": s, "memory": m}) for s, m in [(4, 7), (1, 9), (2, 8), (8, 1)]]
    arguments = (*make_peer(answers), "--rounds", "4")
    entry = by_name(report(tnio, *arguments)["workloads"][0])["<&mock>"]
    assert (entry["kind"], entry["size"], list(entry["steps"])) == ("peer", 5, ["load"])
    figures = entry["steps"]["load"]
    assert [figures[key] for key in ("median", "min", "max", "memory")] == [3, 1, 8, 9]
    table = tnio("bench", *arguments, "--svg", "chart.svg")
    assert ["<&mock>", "3000", "1000", "-", "8000"] in [x.split()[:5] for x in table.splitlines()]
    assert {"<&mock>", "3000 ms", "cbor"} <= set(
        ElementTree.parse("chart.svg").getroot().itertext()
    )


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (['{"error": "it broke"}'], "it broke"),
        (['{"seconds": -1}'], "above 0"),
        (["no JSON"], "answer"),
        ([], "ended without an answer"),
    ],
)
def test_a_failing_peer_costs_only_its_own_row(tnio, answers, cause):
    entries = by_name(report(tnio, *make_peer(answers), status=1)["workloads"][0])
    assert cause in entries["<&mock>"]["error"] and "steps" in entries["cbor"]


def test_a_peer_that_does_not_start(tnio):
    assert "contenders" in tnio.refuses("bench", *make_peer([], greeting="{}"))
    arguments = make_peer([])
    os.remove("peer")
    assert "./peer: cannot start it" in tnio.refuses("bench", *arguments)
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--rounds", "0"], 2, "--rounds"),
        (["--budget", "0"], 2, "--budget"),
        (["--budget", "5s"], 2, "--budget"),
        (["--step", "lode"], 2, "lode"),
        (["--format", "cbor,threads=some", *SMALL], 2, "threads"),
        (["--scale", "nan"], 2, "--scale"),
        (["--scale", "2", "file"], 2, "built-in"),
        (["--workload", "huge"], 2, "huge"),
        (["--format", "cbr"], 2, "cbor"),
        (["--format", "npz,layout"], 2, "KEY=VALUE"),
        (["--format", "npz,layot=packed", *SMALL], 2, "layout"),
        (["--svg", "-"], 2, "--svg"),
        (["--dir", "missing"], 1, "missing"),
        (["missing.tnio"], 1, "missing.tnio"),
    ],
)
def test_refusals(tnio, arguments, status, cause):
    assert cause in tnio.refuses("bench", *arguments, status=status)
    assert os.listdir() == []


def test_an_interrupt_leaves_nothing(tnio):
    command = [tnio.binary, "bench", "--workload", "tiny", "--scale", "0.01", "--rounds", "1000"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any("trial" in x[1] for x in os.walk(".")):
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert os.listdir() == []
