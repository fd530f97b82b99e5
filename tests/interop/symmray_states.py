"""States of symmray's, and their contraction by symmray itself."""

import itertools

import numpy as np
import quimb.tensor as qtn
import symmray as sr

CHARGES = {
    "Z2": [1, 0, 1, 1, 0, 1],
    "Z4": [1, 0, 3, 2, 0, 1],
    "U1": [1, 0, 1, 1, 0, 1],
    "Z2Z2": [(0, 1), (1, 1), (1, 0), (0, 1), (0, 0), (1, 0)],
    "U1U1": [(0, 1), (1, 1), (1, 0), (0, 1), (0, 0), (1, 0)],
}


def in_layout(value, layout):
    """Packs it once the work on it is done."""
    if isinstance(value, qtn.TensorNetwork):
        for tensor in value:
            tensor.modify(data=in_layout(tensor.data, layout))
        return value
    return value.to_packed() if layout == "packed" else value


def random_peps(symmetry, fermionic=True, shape=(2, 3), seed=1, **settings):
    """Most sites are odd, and their labels are not in the order of the tensors."""
    sites = itertools.product(*map(range, shape))
    charges = dict(zip(sites, itertools.cycle(CHARGES[symmetry])))
    has_pairs = isinstance(CHARGES[symmetry][0], tuple)
    physical = dict.fromkeys(range(4), 1) if symmetry == "Z4" else 4 if has_pairs else 2
    settings = {"bond_dim": 4, "phys_dim": physical, "duals": "random", **settings}
    peps = sr.PEPS_abelian_rand(
        symmetry, *shape, fermionic=fermionic, site_charge=charges.get, seed=seed, **settings
    )
    tids = list(peps.tensor_map)
    for place in np.random.default_rng(seed).permutation(len(tids)):
        peps.add_tensor(peps.pop_tensor(tids[place]), virtual=True)
    return peps


def sparse(array):
    return array.to_blocksparse() if hasattr(array, "to_blocksparse") else array


def unpacked(value):
    """An array or network without the packed layout, whose operations take long to compile."""
    if not isinstance(value, qtn.TensorNetwork):
        return value.to_blocksparse() if "Packed" in type(value).__name__ else value
    value = value.copy()
    for tensor in value:
        tensor.modify(data=unpacked(tensor.data))
    return value


def stir(state, seed=2):
    """Transposes each tensor, which leaves signs pending and blocks strided."""
    rng = np.random.default_rng(seed)
    for tensor in state:
        tensor.transpose_(*(tensor.inds[axis] for axis in rng.permutation(tensor.ndim)))
    return state


def contract(network, outputs, seed=None):
    """To one array of symmray's. With a seed, in a random order."""
    tensors = list(unpacked(network))
    if seed is None:
        whole = qtn.tensor_contract(*tensors, output_inds=outputs, optimize="greedy")
    else:
        # symmray's flat arrays get outer products wrong.
        tensors = [qtn.Tensor(sparse(tensor.data), tensor.inds) for tensor in tensors]
        tensors = [tensors[i] for i in np.random.default_rng(seed).permutation(len(tensors))]
        whole = tensors[0]
        for tensor in tensors[1:]:
            whole = qtn.tensor_contract(whole, tensor, preserve_tensor=True)
        whole = whole.transpose(*outputs)
    return whole.data * 10.0**network.exponent


def full_array(array, legs):
    """With the sectors of these legs of tnio's, since symmray drops those that do not occur."""
    array = sparse(array)
    array = array.phase_sync() if array.fermionic else array
    whole = np.zeros([leg.dim for leg in legs], complex)
    width = 2 if isinstance(array.charge, tuple) else 1
    places = [
        {
            np.atleast_1d(label)[:width].tobytes(): slice(*leg.offsets[i : i + 2])
            for i, label in enumerate(leg.labels)
        }
        for leg in legs
    ]
    for key, block in array.blocks.items():
        at = (own[np.atleast_1d(charge).tobytes()] for own, charge in zip(places, key, strict=True))
        whole[tuple(at)] = block
    return whole


def output_legs(stored):
    ends = (stored.edges[name][0] for name in stored.outputs)
    return [stored[end.node].legs[end.axis] for end in ends]
