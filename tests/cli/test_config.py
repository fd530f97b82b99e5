"""Configuration files, as people type them."""

from pathlib import Path

import pytest

from tests.support.cbor_reference import read
from tests.support.paths import STATE


def config(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.yaml", "# small\nformat: cbor\noptions:\n  chunk_size: 128  # bytes\n  sync: no\n"),
        ("c.yml", "\ufeff---\r\nformat: CBOR\r\noptions:\r\n  chunk_size: '128'\r\nlimits:\r\n"),
        ("c.JSON", '\ufeff{\r\n\t"options": {"chunk_size": 128, "sync": false}\r\n}'),
        ("tniorc", '{"options": {"chunk_size": 128}}'),
    ],
)
def test_spellings(tnio, name, text):
    tnio("convert", STATE, "out", "--config", config(name, text))
    assert read(Path("out").read_bytes())[0]["chunk_size"] == 128


def test_what_chooses_the_format(tnio):
    def written(target, *args):
        tnio("convert", STATE, target, *args, env={"TNIO_CONFIG": "env.yaml"})
        return tnio.info(target)["format"]

    config("env.yaml", "format: ariadnetor")
    assert written("out") == "ariadnetor"
    assert written("out", "--config", config("empty.yaml", "")) == "cbor"
    assert written("out.tnio") == "cbor"
    assert written("out.tnio", "--to", "ariadnetor", "--overwrite") == "ariadnetor"


def test_the_command_line_overrides_an_option(tnio):
    config("c.yaml", "options: {chunk_size: 128}")
    tnio("convert", STATE, "out", "--config", "c.yaml", "-o", "chunk_size=256")
    assert read(Path("out").read_bytes())[0]["chunk_size"] == 256


def test_limits_apply(tnio):
    config("c.yaml", "limits:\n  max_rank: 2\n")
    assert "max_rank" in tnio.refuses("info", STATE, "--config", "c.yaml")


def test_plugin_directories_are_relative_to_the_file(tnio):
    Path("etc/mine").mkdir(parents=True)
    listing = tnio("plugins", "--config", config("etc/c.yaml", "plugin_dirs: [mine]"))
    assert f"Directories searched\n  {Path.cwd()}/etc/mine\n" in listing


@pytest.mark.parametrize(
    ("suffix", "text", "line", "column", "cause"),
    [
        ("yaml", "\nformt: cbor", 2, 1, 'unknown key "formt"; did you mean "format"?'),
        ("yaml", "format: cbr", 1, 1, 'did you mean "cbor"?'),
        ("yaml", "format:", 1, 1, '"format" must be text, not nothing'),
        ("yaml", "format:cbor", 1, 1, "with the space"),
        ("yaml", "format: cbor\nformat: cbor", 2, 1, '"format" is repeated'),
        ("yaml", "options:\n\tsync: no", 2, 1, "tab"),
        ("yaml", "options:\nsync: no", 2, 1, '"sync" belongs inside "options"'),
        ("yaml", "chunk_size: 128", 1, 1, '"chunk_size" belongs inside "options"'),
        ("yaml", "limits:\nmax_rank: 3", 2, 1, '"max_rank" belongs inside "limits"'),
        ("yaml", "options:\n  sync: no\n   order: row", 2, 9, "check the indentation"),
        ("yaml", "options:\n  sync: maybe", 2, 3, 'takes true or false, not "maybe"'),
        ("yaml", "options:\n  chunk_size: 64k", 2, 3, 'takes 64..1048576, not "64k"'),
        ("yaml", "limits:\n  max_block: many", 2, 3, 'did you mean "max_blocks"?'),
        ("yaml", "limits:\n  max_blocks: 1e6", 2, 3, "must be an integer, not a float"),
        ("yaml", "limits:\n  max_rank: 0", 2, 3, "must be from 1 to"),
        ("yaml", "plugin_dirs: [absent]", 1, 15, "absent: cannot open"),
        ("yaml", "plugin_dirs:\n- ~/plugins", 2, 3, "not expanded"),
        ("yaml", "plugin_dirs:\n- $HOME/plugins", 2, 3, "not expanded"),
        ("yaml", "#\nformat:\u00a0cbor", 2, 1, "line 2 has a no-break space"),
        ("yaml", "format: \u201ccbor\u201d", 1, 1, "line 1 has a typographic quote"),
        ("yaml", "format: cbor".encode("utf-16"), 1, 1, "save the file as UTF-8"),
        ("json", '{"format": "cbor",}', 1, 18, "trailing comma"),
        ("json", '{\r\n"format": "cbor",\r\n\r\n  x: 1}', 4, 3, "double quotes"),
        ("yaml", "format: cbor\r\n\r\nx: 1\r\n", 3, 1, 'unknown key "x"'),
        ("json", '// mine\n{"format": "cbor"}', 1, 1, "no comments"),
        ("json", '{\n  format: "cbor"}', 2, 3, "double quotes"),
        ("json", '{"options": {"sync": True}}', 1, 22, "true, false and null"),
        ("json", '{"format": "cbor"\n', 2, 1, "closing bracket is missing"),
    ],
)
def test_mistakes(tnio, suffix, text, line, column, cause):
    name = config(f"c.{suffix}", text)
    message = tnio.refuses("convert", STATE, "out", "--config", name)
    assert message.startswith(f"tnio: {name}: line {line}, column {column}: ")
    assert cause in message
    assert not Path("out").exists()


def test_compact_json_costs_little_memory(tnio):
    config("c.json", '{"x":[{"y":[' + "1," * 200_000 + "1]}]}")
    assert 'unknown key "x"' in tnio.refuses("plugins", "--config", "c.json", capped=True)


@pytest.mark.parametrize("start", ["", "\ufeff", "\r\n\n"])
def test_positions_on_and_after_a_long_line(tnio, start):
    long = '{"x": [' + r'"a,\",\\", "ψ", 1,' * 500 + "1], "
    line = start.count("\n") + 1
    for gap, place in (("", f"{line}, column {len(long) + 1}"), ("\n", f"{line + 1}, column 1")):
        message = tnio.refuses("plugins", "--config", config("c.json", start + long + gap + "y}"))
        assert f"line {place}: this is not JSON" in message


def test_a_file_from_the_environment_is_named_as_such(tnio):
    message = tnio.refuses("info", STATE, env={"TNIO_CONFIG": "absent.yaml"})
    assert message.startswith("tnio: TNIO_CONFIG: absent.yaml: cannot open")
