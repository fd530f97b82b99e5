"""How bench/targets.py runs tnio, and what it makes of a figure."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

# For each contender, the figures of each step.
Steps = dict[str, dict[str, Any]]


class Result(NamedTuple):
    what: str
    measured: float
    relation: str = ""  # none for a figure that is only stated
    bound: float = 0

    def holds(self) -> bool:
        measured, bound = self.measured, self.bound
        verdicts = {"": True, "<": measured < bound, "≤": measured <= bound, "≥": measured >= bound}
        return verdicts[self.relation]

    def row(self) -> str:
        target = f"{self.relation} {self.bound:.3g}" if self.relation else ""
        return (
            f"| {self.what} | {self.measured:.3g} | {target} | {'' if self.holds() else 'missed'} |"
        )


def steps_of(workload: dict[str, Any]) -> Steps:
    return {entry["name"]: entry.get("steps", {}) for entry in workload["contenders"]}


@dataclass(frozen=True)
class Build:
    """A build of tnio, and how to run it. Files go into the working directory."""

    directory: Path
    rounds: int
    scale: float
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def tnio(self) -> Path:
        return self.directory / "bin/tnio"

    def bench(
        self, sources: Sequence[str], formats: Sequence[str], steps: Sequence[str], **options: Any
    ) -> list[Steps]:
        command = [str(self.tnio), "bench", "--json", f"--rounds={self.rounds}", *sources]
        command += [f"--format={name}" for name in formats] + [f"--step={name}" for name in steps]
        report = subprocess.check_output(command, env=os.environ | self.environment, **options)
        return [steps_of(workload) for workload in json.loads(report)["workloads"]]

    def workload(self, name: str, size: float = 1) -> list[str]:
        """The arguments that make `tnio bench` build it."""
        return [f"--workload={name}", f"--scale={size * self.scale}"]

    def save_workload(self, name: str, size: float, path: str) -> str:
        program = self.directory / "bin/bench-workload"
        subprocess.check_call([program, name, str(size * self.scale), path])
        return path

    def run(self, *command: Any) -> tuple[float, int]:
        """Its seconds, and its peak of resident memory."""
        environment = os.environ | self.environment
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{' '.join(map(str, command))} failed")
        return time.perf_counter() - start, 1024 * usage.ru_maxrss

    def brief_seconds(self, *arguments: str) -> float:
        """For a command of tnio that is over in milliseconds."""
        return statistics.median(self.run(self.tnio, *arguments)[0] for _ in range(5 * self.rounds))
