"""`tnio plugins check` passes sound plugins, and names the fault of each broken one."""

import json
import os
import re

import numpy as np
import pytest

BUNDLED = ["u1", "zn", "fz2", "su2", "sun", "ieee", "half", "integer", "cbor", "npz", "lapack"]
BUNDLED += ["hdf5"]
EMIT = "emit(sink, &(int64_t){TAU}, 1);"
DUAL = "*out = *label;"
READ = "return tnio_input_read(start->input, start->offset + offset, data, size, err);"
HEADERS = "#include <stdio.h>\n#include <stdlib.h>\n"


@pytest.fixture
def check(tnio, make_plugin, root, build, tmp_path):
    """Check an example plugin after `edits`, and give the failed checks with their details."""

    def check(name, edits, *arguments):
        source, flags = None, [f"-I{root}/include", "-lm"]
        if name == "s3":
            source = (root / "tests/core/plugins/s3.c").read_text()
        elif name != "torus":
            source = HEADERS + (root / f"examples/plugins/{name}/{name}.c").read_text()
        if name == "flat":
            flags += [f"-L{build}/lib", "-ltnio"]
        make_plugin("plugin.so", edits, flags, source=source)
        (tmp_path / "scratch").mkdir(exist_ok=True)
        # The sanitizer would take a crash over, and report it as an exit.
        env = {"TMPDIR": str(tmp_path / "scratch")}
        env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":handle_segv=0"
        done = tnio.run("plugins", "check", "--json", "plugin.so", *arguments, env=env)
        assert os.listdir("scratch") == []
        report = json.loads(done.stdout)
        checks = [x for entry in report["provides"] for x in entry["checks"]]
        failed = {x["name"]: x["detail"] for x in checks if x["result"] == "failed"}
        assert (done.returncode, report["ok"]) == (int(bool(failed)), not failed)
        return failed

    return check


@pytest.mark.parametrize("name", BUNDLED)
def test_the_bundled_plugins_pass(tnio, build, name):
    assert "FAILED" not in tnio("plugins", "check", build / f"lib/tnio/{name}.so")


@pytest.mark.parametrize("name", ["torus", "fibonacci", "q15", "flat", "s3"])
def test_the_examples_pass(check, name):
    assert check(name, {}) == {}


def test_the_checked_plugin_wins_over_an_older_build_on_the_path(tnio, make_plugin):
    make_plugin("older/torus.so", {"(a[i] + b[i]) %": "(a[i] + 2 * b[i]) %"}, manifest=True)
    path = {"TNIO_PLUGIN_PATH": os.path.abspath("older")}
    assert "FAILED" not in tnio("plugins", "check", make_plugin("torus.so"), env=path)


@pytest.mark.parametrize(
    ("name", "edits", "failing", "words"),
    [
        ("torus", {"(a[i] + b[i]) % sides[i]": "a[i] + b[i]"}, "duals", "`validate` refuses"),
        ("torus", {"(sides[i] - k[i]) % sides[i]": "k[i]"}, "duals", "holds the unit 0 times"),
        ("torus", {"(a[i] + b[i]) %": "(a[i] + 2 * b[i]) %"}, "reciprocity", "other way round"),
        ("torus", {"k[0] >= 0 && ": "", "k[1] >= 0 && ": ""}, "extreme labels", "-92233720368"),
        ("torus", {"sides[i] < 1": "sides[i] < 9"}, "unit", "--params"),
        (
            "torus",
            {"(a[i] + b[i]) %": "(a[i] + b[i] + (a[i] == 1 && b[i] == 1)) %"},
            "associativity",
            r"\(\[0,1\] x \[0,1\]\) x",
        ),
        ("fibonacci", {"*a == TAU || *b == TAU": "*a == TAU"}, "unit", "has no outcome"),
        ("fibonacci", {"1.618033988749895": "1.62"}, "dimensions and parities", "add up to 2.62"),
        (
            "fibonacci",
            {".dual = dual,": ".dual = dual, .parity = odd,"}
            | {"static double": "static int odd(const long *p, const long *a) {return *a;} double"},
            "dimensions and parities",
            "parities 1 and 1",
        ),
        (
            "fibonacci",
            {".dual = dual,": ".dual = dual, .compare = less,"}
            | {"static double": "int less(const long *p, const long *a, const long *b)"
               "{return *a < *b;} double"},
            "order",
            "change its sign",
        ),
        ("fibonacci", {"== 0 ? TAU : VACUUM": "== 0 ? VACUUM : TAU"}, "print and parse", '"1"'),
        ("fibonacci", {"strcmp(text, names[*out]) == 0": "1"}, "print and parse", "`parse` takes"),
        ("fibonacci", {"(size_t)capacity": "capacity > 1 ? 9 : 1"}, "print and parse", "snprintf"),
        ("fibonacci", {EMIT: "*(volatile int *)0 = 0;"}, "unit", r"crashed.*fusing \[0\] and"),
        ("fibonacci", {DUAL: "exit(0);"}, "duals", "ended the program on taking the dual"),
        ("fibonacci", {DUAL: DUAL + 'puts("hello");'}, "duals", 'printed "hello"'),
        ("q15", {".precision = 15": ".precision = 9"}, "claims what it holds", "`precision`"),
        ("q15", {".max_exponent = 0": ".max_exponent = 1"}, "holds what it claims", "out of range"),
        ("q15", {"nearbyint(": "trunc("}, "rounding and range", "the nearest"),
        ("q15", {"outside += !fits;": ""}, "rounding and range", "must count"),
        ("q15", {"steps / one": "(steps + 1) / one"}, "zero", "must mean 0"),
        ("q15", {"pairs[2 * i + 1] = 0;": ""}, "zero", "two doubles"),
        ("q15", {".size = 2": ".size = 1", "unit = 2": "unit = 1"}, "zero", "more than the 1"),
        ("q15", {".size = 2,": '.size = 2, .alias = "i2",'}, "round trips", "`alias`"),
        ("flat", {"0:464c4154": "0:464c4155"}, "recognition", "`signatures`"),
        ("flat", {'"0:464c4154",': '"0:464c4154", "0:00",'}, "other files", "zeros"),
        ("flat", {"start->offset + offset": "start->offset"}, "single blocks", "heed `offset`"),
        ("flat", {"_EXACT, &description": ", &description"}, "round trips", "several objects"),
        (
            "flat",
            {"HEAD_SIZE, err);\n        tnio": "HEAD_SIZE - 1, err); head[15] += rand() % 9;"
             "tnio_output_write(output, head + 15, 1, err); tnio"},
            "the same bytes twice",
            "different bytes",
        ),
        (
            "flat",
            {"if (size > tnio_input_size(end->input) - end->offset)": "if (0)"}
            | {"tnio_input_expect_size(input, end.offset, err);": ""}
            | {READ: READ.replace("return", "").replace("err", "NULL") + "return 0;"},
            "truncated input",
            "with no error",
        ),
        ("flat", {"WRITES_IN_ORDER": "HAS_CHECKSUMS"}, "changed bytes", "HAS_CHECKSUMS"),
        (
            "flat",
            {'return tnio_error_set(err, TNIO_ERR_TRUNCATED, "it': 'abort(); (void)("it'},
            "truncated input",
            "crashed.*cut at byte",
        ),
    ],
)  # fmt: skip
def test_a_broken_plugin_is_told_its_fault(check, name, edits, failing, words):
    assert re.search(words, check(name, edits)[failing])


GIVE = "emit(sink, &item);"
PHASE = "if (*a && *b) { item.imaginary = 0.8 * item.real; item.real *= 0.6; }"
COMPLEX = {".gauges = served,": ".gauges = served, .flags = TNIO_COUPLING_COMPLEX,"}


@pytest.mark.parametrize(
    ("edits", "failing", "words"),
    [
        ({'.alias = "test.s3"': '.alias = "test.s4"'}, "gauges and charges", "`alias` must be"),
        ({'.alias = "test.s3"': '.alias = "S3"'}, "gauges and charges", 'and not "S3"'),
        ({'[] = {"cyclic"': '[] = {"cyclical"'}, "gauges and charges", 'lacks.*"cyclic"'),
        ({".gauges = served,": ""}, "gauges and charges", 'lacks.*"cyclic"'),
        ({'[] = {"cyclic"': '[] = {"", "cyclic"'}, "gauges and charges", "empty"),
        ({'"Z3"': '"SU2"'}, "gauges and charges", "not one Abelian"),
        ({"DOUBLET ? 2 : 1;": "DOUBLET ? 2.5 : 1;"}, "members", "dimension 2.5"),
        ({"out[1] = 2": "out[1] = -1"}, "members", "a weight of S3"),
        ({"(*a == SIGN ||": "(*a <= SIGN ||"}, "coupling to the unit", r"\[2\] in \[0\] x \[2\]"),
        ({"|| *b == SIGN": "|| *b <= SIGN"}, "coupling to the unit", r"\[2\] in \[2\] x \[0\]"),
        ({" || *c == SIGN": ""}, "orthogonality", r"\[0\] in \[2\] x \[2\]"),
        ({"0.7071067811865476": "0.707107"}, "orthogonality", "off by .*e-0[67]"),
        ({"? *a == *b ||": "? (*a == *b && !c) ||"}, "completeness", "members [01] and [01]"),
        ({"k, k, 1 - k": "k, k, k"}, "weights add up", "members 0 and 0 give member 0"),
        ({"out[1] = 2": "out[1] = 1"}, "weights of duals", "has the negative 0 times"),
        ({"sign * root": "sign * (k ? 0.6 : 0.8)"}, "dual legs", "unitary"),
        ({'"Z3"': '"Z3", .counts_fermions = 1'}, "fermion parity", "member 0 the parity 1"),
        ({"k, k, 1 - k": "k, k, 2 - k"}, "orthogonality", "beyond a sector's dimension"),
        ({GIVE: PHASE + GIVE}, "orthogonality", "TNIO_COUPLING_COMPLEX"),
        ({GIVE: "*(volatile int *)0 = 0;"}, "recoupling", r"crashed.*coefficients of \[0\] in"),
    ],
)
def test_broken_coupling_data_is_told_its_fault(check, edits, failing, words):
    assert re.search(words, check("s3", edits)[failing])


@pytest.mark.parametrize("edits", [{"*a == SIGN || ": ""}, {" || *b == SIGN": ""}])
def test_only_recoupling_sees_one_wrong_sign(check, edits):
    assert list(check("s3", edits)) == ["recoupling"]


def test_a_phase_of_a_whole_coupling_is_a_choice(check):
    assert check("s3", {GIVE: PHASE + GIVE} | COMPLEX) == {}


def test_coupling_data_needs_no_subgroup(check):
    assert check("s3", {".charge = charge,": "", ".weights = weights,": ""}) == {}


def test_coupling_data_has_its_own_heading(tnio):
    assert re.search(
        r"^Coupling data\n(  .*\n)*  tnio.su2.coupling tnio.su2 ", tnio("plugins"), re.M
    )


def test_only_a_format_that_declares_networks_is_tried_on_one(check):
    describe = "tnio_document_describe("
    blind = {describe: f"if (tnio_document_kind(document, 0) > 3) return TNIO_ERR_IO; {describe}"}
    assert "a U1 network" in check("flat", blind)["saving"]
    assert check("flat", blind | {" | TNIO_FORMAT_HOLDS_NETWORKS": ""}) == {}


def test_a_hang_is_a_finding(check):
    failed = check("fibonacci", {"return snprintf": "while (capacity == 3) {} return snprintf"})
    assert failed == {"print and parse": "it did not return from printing and parsing [1]"}


def test_parameters_are_the_users(check):
    assert check("torus", {"sides[i] < 1": "sides[i] < 9"}, "--params", "9,12") == {}


def test_a_format_that_only_reads_is_tried_on_samples(tnio, check, data):
    check("flat", {})
    source = data / "ariadnetor/u1_f64_heisenberg_l10.mps"
    tnio("convert", source, "sample.flat", env={"TNIO_PLUGIN_PATH": os.getcwd()})
    broken = {".save = save,": "", "start->offset + offset": "start->offset"}
    assert check("flat", broken) == {}
    assert "name some as SAMPLE" in tnio("plugins", "check", "plugin.so")
    assert "sample.flat" in check("flat", broken, "sample.flat")["single blocks"]


def test_a_library_that_does_not_load(tnio, make_plugin):
    assert "missing.so" in tnio.refuses("plugins", "check", "missing.so")
    make_plugin("plugin.so", manifest=True)
    make_plugin("plugin.so", {"acme.torus": "acme.other"})
    assert "manifest is stale" in tnio.refuses("plugins", "check", "plugin.so")
    make_plugin("other.so", {".dual = dual,": ""})
    assert 'lacks the required callback "dual"' in tnio.refuses("plugins", "check", "other.so")


def test_a_format_may_have_the_suffix_of_another_tools_files(check, tnio, tmp_path):
    assert check("flat", {'".flat"': '".mat"'}) == {}
    np.save("in.npy", np.eye(2))
    tnio("convert", "in.npy", "out.mat", env={"TNIO_PLUGIN_PATH": str(tmp_path)})
    assert (tmp_path / "out.mat").read_bytes().startswith(b"FLAT")
