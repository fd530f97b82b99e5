"""Starts programs under mpiexec."""

import json
import os
import subprocess

from tests.support.paths import BUILD

SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    # One machine needs no network and no remote shell, and no grace before a failed job is ended.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_plm_rsh_agent": "false",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # MPI libraries leak, from components that they have unloaded by the time of the report.
    "ASAN_OPTIONS": "detect_leaks=0",
}


def launch(ranks, program, *args, timeout=120):
    """A deadlock ends in the timeout."""
    clean = {k: v for k, v in os.environ.items() if not k.startswith("TNIO_")}
    command = [os.environ.get("TNIO_MPIEXEC", "mpiexec"), "-n", ranks, BUILD / program, *args]
    return subprocess.run(
        list(map(str, command)),
        env=clean | SETTINGS,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def succeed(ranks, program, *args, **options):
    done = launch(ranks, program, *args, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def costs(ranks, step, path, sites, mib):
    lines = succeed(
        ranks, "tests/bin/mpi_large", step, path, sites, mib, timeout=120 + mib // 10
    ).splitlines()
    assert len(lines) == ranks
    return [json.loads(line) for line in lines]
