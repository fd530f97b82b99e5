"""What programs rely on, beside the functions of the C libraries."""

import inspect
import json
import re
import subprocess
from pathlib import Path

import tnio

LIBRARIES = ["tnio", "tnio_mpi", "tnio_mps", "tnio_plot", "tnio_run"]


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def keys_of(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys_of(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from () if key == "attributes" else keys_of(item, f"{path}.{key}")


def command_names(binary, files):
    for command, flags in re.findall(r"'(.*) '\*\) flags='([^']*)'", output(binary, "completion")):
        yield from (f"flag {command} {flag}" for flag in flags.split())
    for plugin in json.loads(output(binary, "plugins", "--json"))["plugins"]:
        for entry in plugin["provides"]:
            yield f"provides {entry['interface']} {entry['id']}"
            yield from (f"option {entry['id']} {x['name']}" for x in entry.get("options", []))
    for command, *arguments in [
        ("info", files / "all.tnio"),
        ("overlap", files / "run", files / "run"),
        ("plugins",),
        ("run list", files / "run"),
        ("run latest", files / "run"),
    ]:
        report = json.loads(output(binary, *command.split(), "--json", *arguments))
        yield from keys_of(report, f"json {command} ")


def function_names(name, value):
    yield f"python {name}"
    if inspect.isfunction(value):
        for place, parameter in enumerate(inspect.signature(value).parameters.values()):
            is_placed = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            yield f"python {name} {parameter.name}" + (f" at {place}" if is_placed else "")


def python_names():
    for name in tnio.__all__:
        value = getattr(tnio, name)
        yield from function_names(name, value)
        bases = value.__mro__ if inspect.isclass(value) else []
        for base in (base for base in bases if base.__module__.startswith("tnio")):
            for key, member in vars(base).items():
                if not key.startswith("_") or (key.endswith("__") and inspect.isfunction(member)):
                    yield from function_names(f"{name}.{key}", member)


def public_names(binary, files):
    return {*command_names(binary, files), *python_names()}


def declarations(include):
    text = "".join(path.read_text() for path in sorted(Path(include).glob("tnio/*.h")))
    return re.sub(r"/\*.*?\*/|\\\n", " ", text, flags=re.S)


def struct_members(include):
    text = declarations(include)
    bodies = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", text, flags=re.S))
    bodies["head"] = re.search(r"#define TNIO_VTABLE_HEAD(.*)", text)[1] + ";"
    return {name: re.findall(r"[^;]+;", "".join(body.split())) for name, body in bodies.items()}


def constants(include, scratch):
    """The value of each enumerator and each interface's name, as the compiler sees it."""
    text = declarations(include)
    numbers = re.findall(r"TNIO_\w+", " ".join(re.findall(r"enum \{.*?\}", text, flags=re.S)))
    lines = [f'printf("{name} %d\\n", {name});' for name in numbers]
    lines += [f"puts({name});" for name in re.findall(r"#define (TNIO_\w+_INTERFACE)", text)]
    headers = [f'#include "{path}"' for path in Path(include).glob("tnio/*.h")]
    source = "\n".join(["#include <stdio.h>", *headers, "int main(void) {", *lines, "}"])
    output("mpicc", f"-I{include}", "-xc", "-", "-o", scratch / "constants", input=source)
    return set(output(scratch / "constants").splitlines())
