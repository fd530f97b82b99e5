"""A state from elsewhere as quimb's MPS of symmray's arrays, on the sites of its operators."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np
import quimb.tensor as qtn
import symmray as sr

from tnio._c import c, flags
from tnio._chain import Chain
from tnio._context import Options
from tnio._errors import UnsupportedError
from tnio._holder import BareDocument
from tnio._network import Network
from tnio._symmetry import Basis
from tnio._tensor import Tensor
from tnio.adapters._quimb_bases import basis_tag
from tnio.adapters._quimb_names import split_prefactor
from tnio.adapters._symmray_charges import Charges, Site

_NAMES = {"U1": "U1", "Z2": "Z2", "U1 x U1": "U1U1"}
_FERMIONS = ("fermion", "electron", "tj")
# Of tnio/format.h: every kind of chain, with all its names, bases and factors.
_HOLDS = flags(
    "HOLDS",
    "MPS MPO INFINITE PATHS ATTRIBUTES LEG_NAMES DISPLAY_NAMES CHARGE_NAMES FERMION_COUNTS BASES "
    "SCALED_PREFACTOR",
)
_NEEDS = flags("NEEDS", "SORTED_SECTORS SITE_AXES SITE_DIRECTIONS NO_WEIGHTS PAIRED_BONDS")


class _Capabilities(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint32) for name in ("struct_size", "holds", "needs", "prefers")),
        ("lists_and_orders", ctypes.c_void_p * 5),
    ]


def _shaped(value: Chain | Network, options: Mapping[str, Any]) -> Chain:
    capabilities, alone = (
        _Capabilities(ctypes.sizeof(_Capabilities), _HOLDS, _NEEDS),
        value._alone(),
    )
    with Options(options) as settings:
        fitted = BareDocument._taking(
            c.document_fit(alone, ctypes.byref(capabilities), settings), alone
        )
    chain = fitted._get(Chain)
    if (chain.kind, chain.boundary) != ("mps", "finite") or not len(chain):
        raise UnsupportedError("of chains from elsewhere, only a finite state is given to symmray")
    if (chain[0].shape[0], chain[len(chain) - 1].shape[-1]) != (1, 1):
        raise UnsupportedError("quimb's open chains have no edges wider than 1")
    return chain


def _place_states(site: Site, basis: Basis) -> list[tuple[Any, int]]:
    """For each state of the basis, its charge and its place among those of that charge."""
    places = [(charge, i) for charge, dim in site.sectors.items() for i in range(dim)]
    return [places[site.basis.states.index(state)] for state in basis.states]


class _Sweep:
    """Each bond's charge is that of the sites on its left, whatever the old labels count."""

    def __init__(self, charges: Charges) -> None:
        self._charges, self._symmetry = charges, sr.get_symmetry(charges.name)
        self._left: dict[int, Any] = {0: self._symmetry.combine()}

    def site(self, tensor: Tensor, basis: Basis, label: int) -> Any:
        site = self._charges.site_for(basis)
        places, offsets = _place_states(site, basis), tensor.legs[1].offsets
        is_reversed, parity = site.basis.kind.startswith("reversed"), self._symmetry.parity
        left, right, blocks = self._left, dict[int, Any](), {}
        for (before, sector, after), block in tensor.load().blocks.items():
            for index in range(block.shape[1] if before in left else 0):
                charge, place = places[offsets[sector] + index]
                total = self._symmetry.combine(left[before], charge)
                if right.setdefault(after, total) != total:
                    raise self._misfit(basis)
                key, shape = (left[before], charge, total), list(block.shape)
                if key not in blocks:
                    shape[1] = site.sectors[charge]
                    blocks[key] = np.zeros(shape, block.dtype)
                is_pair = len(places) == 4 and basis.states[offsets[sector] + index] == "full"
                is_negated = is_reversed and (is_pair or parity(charge) and parity(left[before]))
                blocks[key][:, place] = -block[:, index] if is_negated else block[:, index]
        if len(set(right.values())) != len(right) or not right:
            raise self._misfit(basis)
        self._left = right
        bonds = [
            sr.BlockIndex({charge: leg.dims[i] for i, charge in own.items()}, dual=own is right)
            for own, leg in ((left, tensor.legs[0]), (right, tensor.legs[2]))
        ]
        kind = sr.utils.get_array_cls(self._symmetry, self._charges.is_fermionic)
        indices = bonds[0], sr.BlockIndex(site.sectors), bonds[1]
        return kind(indices, self._symmetry.combine(), blocks, label=label)

    def _misfit(self, basis: Basis) -> UnsupportedError:
        return UnsupportedError(
            f"the state is zero, or its charges are not those that symmray's {self._charges.name} "
            f"counts on a {basis.kind} site; the option symmetry gives it others"
        )


def _without_edge(array: Any, axis: int) -> Any:
    """The edge's charge becomes the array's. Only the last can be odd, so it passes no other."""
    kept = [i for i in range(array.ndim) if i != axis]
    blocks = {tuple(key[i] for i in kept): x.squeeze(axis) for key, x in array.blocks.items()}
    (charge,) = array.indices[axis].chargemap
    return type(array)([array.indices[i] for i in kept], charge, blocks, label=array.label)


def export_chain(value: Chain | Network, options: Mapping[str, Any]) -> Any:
    chain = _shaped(value, options)
    bases = [basis for basis in chain.bases if basis]
    if len(bases) < len(chain) or chain.symmetry.name not in _NAMES:
        raise UnsupportedError(
            "symmray needs sites that are known and the symmetry U1, Z2 or U1 x U1, and this state "
            f"has {chain.symmetry.name}; see the options symmetry and site_kinds"
        )
    sweep = _Sweep(Charges(_NAMES[chain.symmetry.name], bases[0].kind in _FERMIONS))
    arrays = list(map(sweep.site, chain, bases, range(len(chain))))
    arrays[0] = _without_edge(arrays[0], 0)
    arrays[-1] = _without_edge(arrays[-1], arrays[-1].ndim - 1)
    rest, exponent = split_prefactor(chain)
    arrays[0] *= rest if rest.imag else rest.real
    mps = qtn.MatrixProductState(arrays, shape="lpr")
    mps.exponent = exponent
    # Its charges alone do not tell a spin from a boson.
    for tensor, basis in zip(mps, bases, strict=True):
        tensor.add_tag(basis_tag(basis.kind, len(basis.states)))
    return mps
