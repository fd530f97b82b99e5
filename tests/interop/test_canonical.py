"""The canonical form of reduced blocks, judged by tenet."""

import numpy as np
import pytest
import tenet
from tenet import models
from tenet.network import MPS, dmrg_
from tenet.symmetry import SU2

import tnio as package
from tests.support.paths import DATA
from tnio._c import c

CORPUS = DATA / "tenet-expanded"
STATES = sorted(path.name for path in CORPUS.glob("mps_*") if path.is_dir())


def disturbed(name):
    """A state of the corpus, changed until it is neither canonical nor normalised."""
    rng = np.random.default_rng(0)
    sites = [
        package.Tensor(
            site.legs, {key: x + 0.1 * rng.normal(size=x.shape) for key, x in site.blocks.items()}
        )
        for site in package.load(CORPUS / name)
    ]
    return package.Chain(sites)


def in_tenet(chain, path):
    package.save(path, chain, format="tenet")
    return MPS.load(path)


def canonical(chain):
    return package.Chain._taking(c.mps_canonicalize(chain, None))


@pytest.mark.parametrize("name", STATES)
def test_tenet_finds_the_same_state_with_its_center(tnio, name):
    chain = disturbed(name)
    before, after = in_tenet(chain, "before"), in_tenet(canonical(chain), "after")
    assert after.center == 0
    assert float(before.norm()) == pytest.approx(chain.norm())
    assert float(tenet.norm(after.sites[0])) == pytest.approx(chain.norm())
    assert np.asarray(after.to_dense()) == pytest.approx(np.asarray(before.to_dense()), abs=1e-11)
    for site in after.sites[1:]:
        matrix = np.asarray(site.to_dense())
        matrix = matrix.reshape(len(matrix), -1)
        assert matrix @ matrix.conj().T == pytest.approx(np.eye(len(matrix)), abs=1e-11)


def test_dmrg_continues_from_the_canonical_form(tnio):
    psi = in_tenet(canonical(disturbed("mps_su2_heisenberg_l10")), "psi")
    energy = dmrg_(psi, models.heisenberg(10, symmetry=SU2), chi=64).energy
    assert energy == pytest.approx(-4.258035207283, abs=1e-9)
