"""Talks to the program in qslib/, and makes sample records for it.

`python -m tests.interop.qslib_peer BUILD DIRECTORY` has the crate write the files of
tests/data/qslib.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.interop.libtnio_run import RefusedError

U64_MAX = 2**64 - 1


def to_text(record):
    return json.dumps(record, ensure_ascii=False)


def bits(floats):
    return np.ravel(np.asarray(floats, np.float64)).view(np.uint64).tolist()


def part_bits(part):
    return {"step": part["step"], "time": bits(part["time"]), "energy": bits(part["energy"])}


def identity(term):
    name = term["name"] or ""
    return (
        "bond:{first},{second};image:{image_x},{image_y};source:{source};"
        "direction:{direction_x},{direction_y};".format(**term)
        + f"channel:{len(term['channel'].encode())}:{term['channel']};"
        + f"name:{len(name.encode())}:{name}"
    )


def resolve(model):
    """Fills in all that a model repeats of its terms."""
    bonds, terms = model["interactions"], model["interactions"] + model["onsite_terms"]
    for bond in bonds:
        bond["identity"] = identity(bond)
    model["resolved_term_ids"] = [term["identity"] for term in terms]
    model["resolved_coefficients"] = [term["coefficient"] for term in terms]
    model["disorder"]["identity_mapping"] = [bond["identity"] for bond in bonds]
    model["disorder"]["coefficients"] = [bond["coefficient"] for bond in bonds]


def sample_config(couplings=(1e16, -1e-7), count=U64_MAX, run_id="chain-β"):
    sites = len(couplings) + 1
    bonds = [
        {"first": i, "second": i + 1, "source": i, "coefficient": coupling, "multiplicity": count}
        | {"channel": "generic:ξ" if i % 2 else "ising_zz", "name": "J′" if i % 2 else None}
        | {"image_x": -i, "image_y": 0, "direction_x": 1, "direction_y": -1}
        for i, coupling in enumerate(couplings)
    ]
    scheme = {"seed_scheme": "qslib-seed-v1", "rng_algorithm": "chacha20"}
    model = {
        "kind": "tfim",
        "num_sites": sites,
        "basis": "z",
        "geometry": {"kind": "chain", "dimensions": [sites], "boundaries": ["open"]}
        | {"site_order": "row_major", "coordinates": [[i / 2] for i in range(sites)]},
        "interactions": bonds,
        "onsite_terms": [
            {"identity": f"h{i}", "site": i, "role": "field", "coefficient": 0.25} for i in (0, 1)
        ],
        "physical_constant": -0.0,
        "disorder": scheme
        | {"seed": [255] * 32, "distribution": "box", "realization_index": count},
    }
    resolve(model)
    return {
        "schema_version": "qslib-config-v1",
        "run_id": run_id,
        "conventions": {"schema": "qslib-conventions-v1", "site_order": "row_major"}
        | {"byte_order": "little_endian", "basis": "z"},
        "model": model,
        "solver": scheme
        | {"backend": "tdvp", "dtype": "f64", "master_seed": list(range(32))}
        | {"tolerances": {"residual": 1e-12, "Step": 1e-5, "é": 0.0}}
        | {"qslib_version": "0.2.1", "software_revision": "test"},
    }


def sample_progress(step=40, blocks=U64_MAX):
    evolution = {"method": "Heun", "error_metric": "Qgt", "adaptive": True, "step_tolerance": 1e-6}
    evolution |= {"dt_min": 1e-8, "dt_max": 1e16, "safety_factor": 0.9, "seed": U64_MAX}
    return {
        "step": step,
        "rng": {"algorithm": "chacha20", "seed": [7] * 32, "position_blocks": blocks},
        "controls": {"physical_time": 0.4, "next_step": 0.01, "rejected_steps": 2}
        | {"parameter_layout_fingerprint": "rbm-2x3"}
        | {"evolution": evolution | {"seed_algorithm_version": 1}},
    }


def accepted_state(progress, arrays):
    return (
        progress["controls"]
        | {"schema_version": "qslib-accepted-state-v1", "accepted_steps": progress["step"]}
        | {"parameter_shape": list(arrays["parameters"].shape), "dtype": "f64", "order": "C"}
    )


def rng_state(progress):
    return progress["rng"] | {"schema_version": "qslib-rng-state-v1"}


class Crate:
    def __init__(self, build):
        binary = build / "interop" / "debug" / "qslib-peer"
        self.process = subprocess.Popen([binary], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def close(self):
        self.process.communicate(timeout=60)

    def __call__(self, call, path="", config=None, **request):
        request |= {"call": call, "path": str(path), "config": to_text(config)}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise RefusedError(answer["error"])
        return answer["ok"]

    def reprint(self, record, syntax, schema=None):
        """The syntax picks the crate's parser. Only that for YAML reads every float exactly."""
        schema = schema or record["schema_version"]
        return self("reprint", text=to_text(record), syntax=syntax, schema=schema)

    def save_checkpoint(self, path, config, progress, arrays):
        listed = [{"name": k, "shape": v.shape, "values": bits(v)} for k, v in arrays.items()]
        state, rng = to_text(accepted_state(progress, arrays)), to_text(rng_state(progress))
        self("write_checkpoint", path, config, accepted_state=state, rng_state=rng, arrays=listed)

    def write_parts(self, path, config, parts, complete=True):
        self("write_dataset", path, config, parts=list(map(part_bits, parts)), complete=complete)


def write_fixtures(crate, directory):
    config = sample_config()
    printed = crate.reprint(config, "yaml")
    (directory / "artifacts" / "logs").mkdir(parents=True)
    (directory / "config.json").write_bytes(printed["json"].encode())
    (directory / "config.yaml").write_bytes(printed["yaml"].encode())
    (directory / "artifacts" / "logs" / "energy.txt").write_bytes(b"-1.25\n")
    crate("write_manifest", directory / "artifacts", config, files=["logs/energy.txt"])
    arrays = {"parameters": np.arange(6).reshape(2, 3) / 4, "bias": np.array([-0.0, 5e-324])}
    crate.save_checkpoint(directory / "checkpoint", config, sample_progress(), arrays)
    parts = [
        {"step": [0, 1], "time": [0, 0.5], "energy": [-1, -1.25]},
        {"step": [U64_MAX], "time": [1], "energy": [-1.5]},
    ]
    crate.write_parts(directory / "dataset", config, parts)


if __name__ == "__main__":
    write_fixtures(Crate(Path(sys.argv[1])), Path(sys.argv[2]))
