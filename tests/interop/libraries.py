"""What a user of each library does with a state, with the library's own sites and models.

Each class has `ground_state(model, path)`, which runs DMRG from a product state and saves;
`measure(model, path)`; `optimise(model, path)`, which continues DMRG and then measures; and
`overlap(path, other)`, in absolute value.
"""

import numpy as np
from tenet import GradedSpace, models
from tenet.network import MPO, MPS, dmrg_, expectation_profile, local_op, measure_mpo, overlap
from tenet.symmetry import U1, ProductProvider, ProductSector, U1Sector
from tenpy.algorithms import dmrg
from tenpy.models import FermiHubbardChain, SpinChain
from tenpy.networks import mps as tenpy_mps
from tenpy.tools import hdf5_io

from tests.interop.ariadnetor_peer import SECTORS, Peer, mpo
from tests.interop.physics import Measured, density_terms, matrix_in, total_charge


class Tenpy:
    suffix = ".h5"

    def model(self, model):
        chain = {"L": len(model.start), "bc_MPS": "finite"}
        fields = -np.array(model.fields)
        if model.kind == "hubbard":
            return FermiHubbardChain(chain | {"t": 1.0, "U": model.u, "mu": fields})
        xy = 2 * model.hop.real
        couplings = {"Jx": xy, "Jy": xy, "Jz": model.jz, "muJ": -2 * model.hop.imag, "hz": fields}
        return SpinChain(chain | couplings | {"conserve": "Sz"})

    def sweep(self, psi, built):
        options = {"mixer": False, "max_E_err": 1e-13, "trunc_params": {"chi_max": 64}}
        dmrg.run(psi, built, options)

    def ground_state(self, model, path):
        built = self.model(model)
        psi = tenpy_mps.MPS.from_lat_product_state(built.lat, [[state] for state in model.start])
        self.sweep(psi, built)
        hdf5_io.save({"psi": psi}, path)

    def observe(self, model, built, psi):
        psi.test_sanity()
        # Local values come from the stored form and Schmidt values, which TeNPy believes.
        assert psi.norm_test().max() < 1e-8
        sites = built.lat.mps_sites()
        densities = [
            psi.expectation_value([site.get_op(name) for site in sites]) for name in model.densities
        ]
        charge = psi.get_total_charge(only_physical_legs=True).tolist()
        energy = built.H_MPO.expectation_value(psi)
        return Measured(energy, np.concatenate(densities), charge, psi.norm)

    def measure(self, model, path):
        return self.observe(model, self.model(model), hdf5_io.load(path)["psi"])

    def optimise(self, model, path):
        built, psi = self.model(model), hdf5_io.load(path)["psi"]
        self.sweep(psi, built)
        return self.observe(model, built, psi)

    def overlap(self, path, other):
        return abs(hdf5_io.load(other)["psi"].overlap(hdf5_io.load(path)["psi"]))


class Tenet:
    """Its built-in electron is graded by fZ2, so the Hubbard site is declared here, as U1 x U1."""

    suffix = ""

    def sector(self, charge):
        parts = tuple(U1Sector(int(q)) for q in charge)
        return parts[0] if len(parts) == 1 else ProductSector(parts)

    def site(self, model):
        """The physical space, the operators for terms, and the matrices."""
        if model.kind == "spins":
            site = models.spin_half()
            return site.phys, site.ops, site.matrices
        basis = sorted(model.charges, key=model.charges.get)
        charges = np.array([model.charges[state] for state in basis])
        phys = GradedSpace.new(ProductProvider((U1, U1)), {self.sector(q): 1 for q in charges})
        matrices = {name: matrix_in(model, name, basis) for name in model.matrices}
        operators = {}
        for name, matrix in matrices.items():
            bra, ket = np.argwhere(matrix)[0]
            emitted = self.sector(charges[ket] - charges[bra])
            operators[name] = local_op(matrix, phys=phys, charge=emitted)
        return phys, operators, matrices

    def hamiltonian(self, model):
        operators = self.site(model)[1]
        terms = [(c, [(operators[name], i) for i, name in at.items()]) for c, at in model.terms()]
        return MPO.from_terms(len(model.start), terms)

    def product_state(self, model):
        sectors = [self.sector(model.charges[state]) for state in model.start]
        return MPS.product(self.site(model)[0], sectors)

    def ground_state(self, model, path):
        dmrg_(self.product_state(model), self.hamiltonian(model), chi=64, ncv=12).psi.save(path)

    def edge_charge(self, leg):
        [sector] = leg.space
        parts = getattr(sector, "components", [sector])
        return np.array([-part.charge if leg.dual else part.charge for part in parts])

    def observe(self, model, hamiltonian, psi):
        phys, _, matrices = self.site(model)
        densities = [
            expectation_profile(psi, local_op(matrices[name], phys=phys))
            for name in model.densities
        ]
        charge = self.edge_charge(psi[-1].legs[2]) - self.edge_charge(psi[0].legs[0])
        energy = measure_mpo(psi, hamiltonian, psi)
        return Measured(energy, np.concatenate(densities), charge.tolist(), psi.norm())

    def measure(self, model, path):
        return self.observe(model, self.hamiltonian(model), MPS.load(path))

    def optimise(self, model, path):
        hamiltonian = self.hamiltonian(model)
        psi = dmrg_(MPS.load(path), hamiltonian, chi=64, ncv=12).psi
        return self.observe(model, hamiltonian, psi)

    def overlap(self, path, other):
        # tenet returns only the real part, so a second overlap, with i psi, gives the rest.
        bra, psi = MPS.load(other), MPS.load(path)
        return np.hypot(overlap(bra, psi), overlap(bra, MPS([psi[0] * 1j, *psi.sites[1:]])))


class Ariadnetor:
    suffix = ".mps"

    def __init__(self, build):
        self.peer = Peer(build)

    def ground_state(self, model, path):
        """The product state has each site's charge as its flux."""
        sectors = SECTORS[model.kind]
        physical = [(label, 1) for label in sectors.values()]
        edge = [([0] * len(total_charge(model)), 1)]
        legs = [("Out", edge), ("Out", physical), ("In", edge)]
        common = {
            "order": "ColumnMajor",
            "shape": [1, len(sectors), 1],
            "legs": [{"direction": direction, "sectors": space} for direction, space in legs],
        }
        sites = [
            common | {"flux": sectors[state], "array": np.array([s == state for s in sectors]) + 0j}
            for state in model.start
        ]
        types = ("U1", "C64") if model.kind == "spins" else ({"Pair": ["U1", "U1"]}, "F64")
        self.peer.save(path, *types, sites)
        self.peer("dmrg", path, path, 20, given=[mpo(model, model.terms())])

    def observe(self, model, path, *command):
        operators = [mpo(model, terms) for terms in [model.terms(), *density_terms(model)]]
        found = self.peer(*command, given=operators)
        sites = self.peer.load(path)["sites"]
        left, right = sites[0]["legs"][0]["sectors"][0][0], sites[-1]["legs"][2]["sectors"][0][0]
        charge = np.sum([site["flux"] for site in sites], axis=0) + right - np.array(left)
        if model.kind == "spins":
            charge = len(sites) - 2 * charge
        return Measured(found["values"][0], found["values"][1:], charge.tolist(), found["norm"])

    def measure(self, model, path):
        return self.observe(model, path, "measure", path)

    def optimise(self, model, path):
        return self.observe(model, "optimised.mps", "dmrg", path, "optimised.mps", 20)

    def overlap(self, path, other):
        return self.peer("overlap", path, other, given=[])["overlap"]
