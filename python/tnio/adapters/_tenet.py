"""tenet's tensors and states, by the rules of its files (docs/formats/tenet.md) but without one."""

import ctypes
import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import autoray  # type: ignore[import-not-found]
import numpy as np
import tenet
from tenet.network import MPS
from tenet.serialize import _GAUGES, _LEGACY_GAUGES
from tenet.symmetry.base import TrivialProvider
from tenet.symmetry.fz2 import FZ2Provider
from tenet.symmetry.product import ProductProvider, ProductSector
from tenet.symmetry.su2 import SU2Provider
from tenet.symmetry.sun import SUNProvider, SUNSector
from tenet.symmetry.u1 import U1Provider
from tenet.symmetry.z2 import Z2Provider

from tnio._c import Handle, c, integers, read_integers
from tnio._chain import Chain, Form
from tnio._context import Options, context
from tnio._errors import GaugeError, UnsupportedError
from tnio._network import Network, Stored
from tnio._symmetry import _GAUGE, Leg, Symmetry
from tnio._tensor import Key, Tensor

_DISPLAY_NAME = 0
_MOST_LEGS = 128
# By our id: tenet's class, and its word for the kind, which is also the default name.
_PROVIDERS = {
    None: (TrivialProvider, "Trivial"),
    "tnio.u1": (U1Provider, "U1"),
    "tnio.zn": (Z2Provider, "Z2"),
    "tnio.fz2": (FZ2Provider, "fZ2"),
    "tnio.su2": (SU2Provider, "SU2"),
    "tnio.sun": (SUNProvider, "SUN"),
}
_IDS = {provider: id for id, (provider, _) in _PROVIDERS.items()}


def _label(sector: Any) -> list[int]:
    if isinstance(sector, ProductSector):
        return [number for part in sector.components for number in _label(part)]
    if isinstance(sector, SUNSector):
        return list(sector.dynkin)
    return [getattr(sector, field.name) for field in dataclasses.fields(sector)]


def _keys(structure: Any, is_abelian: bool) -> Iterator[Key]:
    """Our key for each of tenet's blocks, in its order. Both sort a leg's sectors alike."""
    indices = [{sector: i for i, sector in enumerate(leg.space)} for leg in structure.legs]
    for trees in structure.block_order:
        key = [at[a] for at, a in zip(indices, structure.axis_sectors(trees), strict=True)]
        if not is_abelian:
            key += _label(trees.coupled)
            for tree in trees.output_tree, trees.input_tree:
                key += itertools.chain(*map(_label, tree.inner), tree.multiplicities)
        yield tuple(key)


def _pack_provider(provider: Any) -> Symmetry:
    if type(provider) is ProductProvider:
        factors = [_pack_provider(factor) for factor in provider.factors]
        handles = (ctypes.c_void_p * len(factors))(*(part._as_parameter_ for part in factors))
        return Symmetry._taking(c.symmetry_new_product(len(factors), handles))
    if type(provider) not in _IDS:
        raise UnsupportedError(f"tnio has no symmetry for the provider {type(provider).__name__}")
    id = _IDS[type(provider)]
    kind = _PROVIDERS[id][1]
    parameters = [provider.n] if kind == "SUN" else [2] if kind == "Z2" else []
    symmetry = Symmetry._taking(
        c.symmetry_new(context(), id, len(parameters), integers(parameters))
    )
    if provider.name != kind:
        c.symmetry_set_property(symmetry, _DISPLAY_NAME, provider.name)
    if kind in _GAUGES:
        c.symmetry_set_property(symmetry, _GAUGE, _GAUGES[kind])
    return symmetry


def _pack_symmetry(tensors: list[Any]) -> Symmetry:
    providers = {leg.provider for tensor in tensors for leg in tensor.legs}
    if len(providers) > 1:
        names = ", ".join(sorted(provider.name for provider in providers))
        raise UnsupportedError(f"all legs must have one provider, and these have {names}")
    return _pack_provider(providers.pop()) if providers else Symmetry()


def _pack_leg(leg: Any, symmetry: Symmetry) -> Leg:
    if not isinstance(leg.name, str | int | None):
        raise UnsupportedError(f"a leg's name must be None, a str or an int, unlike {leg.name!r}")
    name = int(leg.name) if isinstance(leg.name, bool) else leg.name
    sectors = [(_label(sector), dim) for sector, dim in leg.space.sectors]
    return Leg(symmetry, sectors, leg.side.value, dual=leg.dual, name=name)


def _pack_tensor(value: Any, symmetry: Symmetry) -> Tensor:
    legs = [_pack_leg(leg, symmetry) for leg in value.legs]
    arrays = [autoray.to_numpy(block) for block in value.blocks]
    # The largest block sets the memory order, so that it needs no reordering.
    by_columns = arrays and max(arrays, key=np.size).flags.fnc
    arrays = [np.asarray(array, order="F" if by_columns else "C") for array in arrays]
    keys = _keys(value.structure, symmetry.is_abelian)
    return Tensor(legs, dict(zip(keys, arrays, strict=True)))


def _pack_chain(value: Any) -> Chain:
    sites, center = list(value), value.center
    symmetry = _pack_symmetry(sites)
    # tenet allows these faults for a while, but such a state would not come back.
    for index, (before, after) in enumerate(itertools.pairwise(sites)):
        right, left = before.legs[-1], after.legs[0]
        if (right.space, right.dual) != (left.space, left.dual):
            raise UnsupportedError(
                f"the bond between sites {index} and {index + 1} differs at its two ends"
            )
    if center is not None and center not in range(len(sites)):
        raise UnsupportedError(f"the center {center} is not one of the {len(sites)} sites")
    form = Form() if center is None else Form("mixed", center)
    return Chain([_pack_tensor(site, symmetry) for site in sites], form=form, symmetry=symmetry)


def pack(value: Any) -> tuple[Tensor | Chain, None]:
    """The model holds all of such an object, so there are no details."""
    if isinstance(value, MPS):
        return _pack_chain(value), None
    if isinstance(value, tenet.SymmetricTensor):
        return _pack_tensor(value, _pack_symmetry([value])), None
    raise UnsupportedError(
        f"of tenet's objects tnio takes SymmetricTensor and MPS, not {type(value).__name__}"
    )


def unpack(content: Stored, details: Any) -> Any:
    return content if isinstance(content, Network) else export(content, {})


class _Job(Handle):
    _type = "job"


def _note(text: str, options: Mapping[str, Any]) -> None:
    """Through the library, which knows what `strict` makes of it."""
    with Options(options) as settings:
        c.job_note(_Job._taking(c.job_new(context(), settings, 0)), text)


def _check_gauges(symmetry: Symmetry, options: Mapping[str, Any]) -> None:
    """tenet checks gauges only when it loads a file."""
    found: dict[str, str] = {}
    for factor, gauge in zip(symmetry._kinds(), symmetry.gauges, strict=True):
        kind, gauge = _PROVIDERS[c.symmetry_id(factor)][1], gauge or ""
        if kind in _GAUGES and found.setdefault(kind, gauge) != gauge:
            raise GaugeError(
                f'two {kind} factors have the gauges "{found[kind]}" and "{gauge}", '
                "but tenet records one"
            )
    for kind, own in _GAUGES.items():
        gauge = found.get(kind, own)
        if not gauge:
            _note(f"no {kind} gauge was recorded, so tenet will assume its own", options)
        elif gauge != own and gauge not in _LEGACY_GAUGES.get(kind, ()):
            raise GaugeError(
                f'its {kind} numbers are in the gauge "{gauge}", which tenet refuses: '
                f'it uses "{own}"'
            )


def _export_provider(symmetry: Symmetry | int) -> Any:
    if count := c.symmetry_num_factors(symmetry):
        factors = (c.symmetry_factor(symmetry, index) for index in range(count))
        return ProductProvider(tuple(map(_export_provider, factors)))
    provider, kind = _PROVIDERS[c.symmetry_id(symmetry)]
    name = c.symmetry_property(symmetry, _DISPLAY_NAME)
    parameters = read_integers(c.symmetry_params(symmetry), 1) if kind == "SUN" else []
    return provider(*parameters, name=kind if name is None else name)


def _sector(unit: Any, label: Iterator[int]) -> Any:
    """A sector of the same type as `unit`, from the next integers of `label`."""
    if isinstance(unit, ProductSector):
        return ProductSector(tuple(_sector(part, label) for part in unit.components))
    numbers = [next(label) for _ in _label(unit)]
    return SUNSector(tuple(numbers)) if isinstance(unit, SUNSector) else type(unit)(*numbers)


def _export_leg(leg: Leg, provider: Any) -> Any:
    labels = ([label] if isinstance(label, int) else label for label in leg.labels)
    unit = provider.unit
    sectors = [_sector(unit, iter(label)) for label in labels]
    space = tenet.GradedSpace.new(provider, zip(sectors, leg.dims, strict=True))
    return tenet.Leg(space, tenet.IN if leg.direction == "in" else tenet.OUT, leg.dual, leg.name)


def _export_tensor(value: Tensor, provider: Any) -> Any:
    legs = value.legs
    if not 1 <= len(legs) <= _MOST_LEGS:
        raise UnsupportedError(
            f"tenet cannot hold a tensor of rank {len(legs)}: it needs 1 to {_MOST_LEGS} legs"
        )
    structure = tenet.TensorStructure(tuple(_export_leg(leg, provider) for leg in legs))
    blocks = value.load().blocks
    if len(blocks) != structure.num_blocks:
        raise UnsupportedError(
            f"the legs allow {len(blocks)} blocks, but tenet counts {structure.num_blocks}"
        )
    # tenet copies these views into matrices of its own, so the result shares no memory.
    views = [blocks[key] for key in _keys(structure, value.symmetry.is_abelian)]
    return tenet.SymmetricTensor(structure, views)


def _center(chain: Chain, options: Mapping[str, Any]) -> int | None:
    """tenet records a form only as the one site that is no isometry."""
    name, site, _ = chain.form
    if name == "mixed" and site >= len(chain):
        _note(f"the center {site} is dropped: it is not one of the sites", options)
        return None
    return {"mixed": site, "left": len(chain) - 1, "right": 0}.get(name) if len(chain) else None


def export(value: Stored, options: Mapping[str, Any]) -> Any:
    document = value._alone()._fit(format="tenet", **options)
    fitted = document._get(Tensor) if isinstance(value, Tensor) else document._get(Chain)
    symmetry = fitted.symmetry
    _check_gauges(symmetry, options)
    provider = _export_provider(symmetry)
    if isinstance(fitted, Tensor):
        return _export_tensor(fitted, provider)
    center = _center(fitted, options)
    if len(fitted) == 0 and symmetry._kinds():
        _note(f"the symmetry {symmetry.name} is lost: tenet keeps it in the sites", options)
    return MPS([_export_tensor(site, provider) for site in fitted], center)
