"""What programs rely on, beside the functions of the C libraries."""

import inspect
import json
import re
import subprocess
import tempfile
from pathlib import Path

import tnio

LIBRARIES = ["tnio", "tnio_check", "tnio_mpi", "tnio_mps", "tnio_plot", "tnio_run"]
HERE = Path(__file__).resolve().parent
BENCHED = ["--format", "cbor", "--format", "npy"]


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def keys_of(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys_of(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from () if key in ("attributes", "columns") else keys_of(item, f"{path}.{key}")


def flag_names(binary):
    for command in re.findall(r"'(.*) '\*\) flags=", output(binary, "completion")):
        usage = output(binary, *command.split(), "--help").partition("\nOptions:")[2]
        for flags in re.findall(r"^ +((?:-\w, )?--[\w-]+)", usage, flags=re.M):
            yield from (f"flag {command} {flag}" for flag in flags.split(", "))


def choices(binary, *arguments):
    """Those that the refusal of an unknown name lists."""
    refusal = subprocess.run([binary, *arguments], capture_output=True, text=True).stderr
    return re.search(r"the choices are: (\w+(?:, \w+)*)", refusal)[1].split(", ")


def setting_names(binary, files, scratch):
    unknown, source = "z" * 30, files / "all.tnio"
    yield from (f"option open {x}" for x in choices(binary, "info", "-i", f"{unknown}=1", source))
    saving = choices(binary, "convert", "-o", f"{unknown}=1", source, scratch / "out")
    yield from (f"option save {x}" for x in saving)
    for kind, text in ("key", f"{unknown}: 1"), ("limit", f"limits: {{{unknown}: 1}}"):
        (scratch / "tnio.yaml").write_text(text)
        names = choices(binary, "plugins", "--config", scratch / "tnio.yaml")
        yield from (f"configuration {kind} {x}" for x in names)
    for name, lines in re.findall(r"^  (\w+) .*\n((?: {6}.*\n)+)", output(binary, "plugins"), re.M):
        yield from (f"option {name} {x}" for x in re.findall(r"^ +-[io] (\w+)=", lines, re.M))
    for plugin in tnio.plugins()["plugins"]:
        entries = (x for x in plugin["provides"] if "private" not in x["interface"])
        yield from (f"provides {x['interface']} {x['id']}" for x in entries)


def json_names(binary, files, scratch):
    results = HERE / "0.2/files/results.tnio"
    for command, *arguments in [
        ("bench", "--rounds", "1", "--dir", scratch, *BENCHED, files / "shared-checkpoint"),
        ("info", files / "all.tnio"),
        ("info", files / "run"),
        ("info", files / "../../../data/ariadnetor/u1z2_f64_bothorders_partial.mps"),
        ("info", results),
        ("info", results, files / "all.tnio"),
        ("verify", "--physics", files / "run", results),
        ("dump", results, "--object", "twice/0"),
        ("dump", results, "--object", "psi", "--site", "0"),
        ("dump", results, "--object", "ring", "--node", "A"),
        ("dump", results, "--object", "psi", "--entropy", "--schmidt"),
        ("overlap", files / "run", files / "run"),
        ("plugins",),
        ("plugins check", binary.parent / "../lib/tnio/fz2.so"),
        ("run latest", files / "run"),
        ("run list", files / "run"),
        ("run rows", files / "run"),
    ]:
        report = json.loads(output(binary, *command.split(), "--json", *arguments))
        # Not every system can drop its cache, or tell the peak of memory.
        yield from (
            x for x in keys_of(report, f"json {command} ") if not re.search("cold_load|memory", x)
        )


def function_names(name, value):
    yield f"python {name}"
    if inspect.isfunction(value):
        for place, parameter in enumerate(inspect.signature(value).parameters.values()):
            yield f"python {name} {parameter.name}"
            if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
                yield f"python {name} {parameter.name} at {place}"
            if parameter.default is not parameter.empty:
                yield f"python {name} {parameter.name} = {parameter.default!r}"


def class_names(name, value):
    for place, field in enumerate(value._fields if issubclass(value, tuple) else ()):
        yield f"python {name}.{field} at {place}"
    for base in value.__mro__:
        if issubclass(base, BaseException):
            yield f"python {name} is {base.__name__}"
        for key, member in vars(base).items() if base.__module__.startswith("tnio") else ():
            function = getattr(member, "__func__", member)
            is_special = key.endswith("__") and inspect.isfunction(member) and key != "__del__"
            if is_special or not key.startswith("_"):
                yield from function_names(f"{name}.{key}", function)


def python_names():
    for name in tnio.__all__:
        value = getattr(tnio, name)
        yield from function_names(name, value)
        yield from class_names(name, value) if inspect.isclass(value) else ()


def julia_names():
    text = (HERE / "../../julia/src/public.jl").read_text()
    return (f"julia {name}" for name in re.findall(r"^ +:(\w+),$", text, flags=re.M))


def public_names(binary):
    with tempfile.TemporaryDirectory() as scratch:
        place = binary, HERE / "0.1/files", Path(scratch)
        of_command = *flag_names(binary), *setting_names(*place), *json_names(*place)
        return {*of_command, *python_names(), *julia_names()}


def declarations(include):
    text = "".join(path.read_text() for path in sorted(Path(include).glob("tnio/*.h")))
    return re.sub(r"/\*.*?\*/|\\\n", " ", text, flags=re.S)


def struct_members(include):
    text = declarations(include)
    bodies = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", text, flags=re.S))
    bodies["head"] = re.search(r"#define TNIO_VTABLE_HEAD(.*)", text)[1] + ";"
    return {name: re.findall(r"[^;]+;", "".join(body.split())) for name, body in bodies.items()}


def constants(include, scratch):
    """The value of each enumerator and each macro that is text, as the compiler sees it."""
    text = declarations(include)
    numbers = re.findall(r"TNIO_\w+", " ".join(re.findall(r"enum \{.*?\}", text, flags=re.S)))
    lines = [f'printf("{name} %d\\n", {name});' for name in numbers]
    texts = re.findall(r'#define (TNIO_(?!VERSION)\w+) "', text)
    lines += [f'printf("{name} %s\\n", {name});' for name in texts]
    headers = [f'#include "{path}"' for path in Path(include).glob("tnio/*.h")]
    source = "\n".join(["#include <stdio.h>", *headers, "int main(void) {", *lines, "}"])
    output("mpicc", f"-I{include}", "-xc", "-", "-o", scratch / "constants", input=source)
    return set(output(scratch / "constants").splitlines())


def conflicts(old_include, include):
    """What the compiler says when the old functions and callbacks are declared after today's."""
    pattern = r"^(?:TNIO_API|typedef [^{;]*\(\*)[^;{]*;"
    old = re.findall(pattern, declarations(old_include), flags=re.M)
    headers = [f'#include "{path}"' for path in Path(include).glob("tnio/*.h")]
    command = ["mpicc", f"-I{include}", "-fsyntax-only", "-xc", "/dev/stdin"]
    source = "\n".join([*headers, *old])
    return subprocess.run(command, input=source, capture_output=True, text=True).stderr
