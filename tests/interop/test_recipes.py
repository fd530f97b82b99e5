"""The commands and options of docs/guides/moving-states.md do what it says."""

import re
import shlex
from pathlib import Path

import pytest
from tenet import models
from tenet.network import MPS, dmrg_, measure_mpo
from tenpy.models import FermiHubbardChain, TFIChain
from tenpy.networks.mps import MPS as TenpyMPS
from tenpy.networks.site import SpinHalfSite
from tenpy.tools import hdf5_io

from tests.interop.libraries import Ariadnetor, Tenpy
from tests.interop.physics import Hubbard, Spins, exact_ground_state, heisenberg
from tests.support.paths import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")

PAGE = (ROOT / "docs/guides/moving-states.md").read_text()


def options_of(case):
    [options] = re.findall(rf"^\|[^|]*{re.escape(case)}[^|]*\| `(-o .*)` \|$", PAGE, re.M)
    return options.split()


def test_the_page_runs(tnio, root, build, capsys):
    Path("tests").symlink_to(root / "tests")
    model = heisenberg(7, 3)
    exact = exact_ground_state(model)
    assert f"{exact.energy:.6f}".replace("-", "\N{MINUS SIGN}") in PAGE
    printed, scripts = "", 0
    for language, text in re.findall(r"^```(sh|python)\n(.*?)^```", PAGE, re.M | re.S):
        if language == "sh":
            printed += "".join(tnio(*shlex.split(line)[1:]) for line in text.splitlines())
        else:
            exec(text, names := {})
            measured = float(capsys.readouterr().out.split()[0])
            assert [measured, names["energy"]] == pytest.approx([exact.energy] * 2)
            scripts += 1
    assert scripts == 2
    assert [float(x) for x in re.findall(r"fidelity +(\S+)", printed)] == pytest.approx([1, 1])
    found = Ariadnetor(build).optimise(model, "start.mps")
    assert (found.energy, found.charge) == (pytest.approx(exact.energy), [3])


def test_ising_parity(tnio):
    built = TFIChain({"L": 5, "g": 0.7, "conserve": "parity", "bc_MPS": "finite"})
    psi = TenpyMPS.from_lat_product_state(built.lat, [["up"]])
    Tenpy().sweep(psi, built)
    hdf5_io.save({"psi": psi}, "in.h5")
    energy = built.H_MPO.expectation_value(psi)
    hamiltonian = models.transverse_field_ising(5, g=0.7)

    tnio("convert", "in.h5", "plain", "--to", "tenet")
    plain = MPS.load("plain")
    assert measure_mpo(plain, hamiltonian, plain) > energy + 1

    tnio("convert", "in.h5", "moved", "--to", "tenet", *options_of("TFIChain"))
    moved = MPS.load("moved")
    assert measure_mpo(moved, hamiltonian, moved) == pytest.approx(energy)
    dmrg_(moved, hamiltonian, chi=16).psi.save("swept")
    tnio("convert", "swept", "back.h5", "--to", "tenpy", *options_of("TFIChain"))
    assert built.H_MPO.expectation_value(hdf5_io.load("back.h5")["psi"]) == pytest.approx(energy)


def reduced_state(tnio, model, case):
    Tenpy().ground_state(model, "in.h5")
    tnio("convert", "in.h5", "out.h5", "--to", "tenpy", *options_of(case))
    return hdf5_io.load("out.h5")["psi"]


def test_spins_lose_their_charge(tnio):
    model = Spins((0.3, -0.2, 0.5), ("up", "down", "up"))
    psi = reduced_state(tnio, model, "without charges")
    psi.sites = [SpinHalfSite(None)] * 3
    assert psi.expectation_value("Sz") == pytest.approx(exact_ground_state(model).densities)


def test_electrons_keep_only_their_number(tnio):
    model = Hubbard((0.0,) * 4, ("up", "down", "empty", "up"))
    psi = reduced_state(tnio, model, "N alone")
    built = FermiHubbardChain({"L": 4, "U": model.u, "cons_Sz": None, "bc_MPS": "finite"})
    psi.sites = built.lat.mps_sites()
    exact = exact_ground_state(model)
    assert built.H_MPO.expectation_value(psi) == pytest.approx(exact.energy)
    assert psi.expectation_value("Nu") == pytest.approx(exact.densities[:4])
