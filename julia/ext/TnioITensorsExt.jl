"""
ITensors as tnio's tensors. The ids, tags, site types and fermion signs of a converted object come
from the C library, by the same rules as for ITensor's files.
"""
module TnioITensorsExt

using ITensors: ITensors, ITensor, Index, QN, hasqns, inds
using ITensors.NDTensors:
    NDTensors, Block, BlockOffsets, BlockSparse, Dense, Diag, DiagBlockSparse, EmptyStorage
using Tnio: Tnio, C, Document, Leg, Lent, Map, Settings, Symmetry, Tensor, Unsupported, fail

"A name and a modulus, which is negative if the charge counts fermions."
const Charge = Tuple{String,Int}

function qn_entries(qn::QN)
    Any[
        Any[String(ITensors.name(entry)), entry.val, entry.modulus] for
        entry in qn if entry.modulus != 0
    ]
end
new_qn(entries::Vector)::QN = isempty(entries) ? QN() : QN(map(Tuple, entries)...)

function identity_of(index::Index)::Map
    tags = ITensors.TagSets.tagstring(ITensors.tags(index))
    return Map("id" => ITensors.id(index), "tags" => tags, "plev" => ITensors.plev(index))
end

function new_index(identity::Map, space, direction::Integer)::Index
    arrow = ITensors.Arrow(direction)
    return Index(
        UInt64(identity["id"]),
        space,
        arrow,
        ITensors.TagSet(identity["tags"]),
        Int(identity["plev"]),
    )
end

# ---- From ITensors -------------------------------------------------------------------------------

"How the QNs of one object become labels."
struct Labelling
    charges::Vector{Charge}
    "Whether a label ends with its parity, as a kind that gives the exchange of odd legs a sign."
    is_graded::Bool
    symmetry::Symmetry
    labels::Dict{QN,Vector{Int}}
end

is_odd(charges::Vector{Charge}, values)::Bool =
    isodd(sum(value for ((_, modulus), value) in zip(charges, values) if modulus < 0; init = 0))

function list_charges(indices::Vector{Index})::Vector{Charge}
    any(hasqns, indices) || return Charge[]
    all(hasqns, indices) || fail(Unsupported, "it has both QN indices and plain ones")
    # Equal QNs may differ in the names that they list.
    entries = Set(
        entry for index in indices for (qn, _) in ITensors.space(index)::Vector{Pair{QN,Int}}
        for entry in qn.data
    )
    charges = sort!(
        unique(
            Charge[(String(entry.name), entry.modulus) for entry in entries if entry.modulus != 0],
        ),
    )
    allunique(map(first, charges)) || fail(Unsupported, "one of its charges has two moduli")
    # Without any charge its sectors would merge.
    return isempty(charges) ? [("", 1)] : charges
end

function Labelling(indices::Vector{Index}; may_grade::Bool = false)
    charges = list_charges(indices)
    is_graded =
        may_grade &&
        any(hasqns, indices) &&
        any(ITensors.fparity(qn) == 1 for index in indices for (qn, _) in ITensors.space(index))
    names = [
        [abs(modulus) == 1 ? "U1" : "Z$(abs(modulus))" for (_, modulus) in charges];
        fill("fZ2", is_graded)
    ]
    symmetry = Symmetry(
        isempty(names) ? "trivial" : join(names, " x ");
        charge_names = [
            [isempty(name) ? nothing : name for (name, _) in charges];
            fill(nothing, is_graded)
        ],
        counts_fermions = [
            [modulus < 0 ? true : nothing for (_, modulus) in charges];
            fill(nothing, is_graded)
        ],
        gauges = [fill(nothing, length(charges)); fill(C.GRADED_GAUGE, is_graded)],
    )
    return Labelling(charges, is_graded, symmetry, Dict{QN,Vector{Int}}())
end

function label(self::Labelling, qn::QN)::Vector{Int}
    return get!(self.labels, qn) do
        given = Dict(name => value for (name, value, _) in qn_entries(qn))
        values = Int[get(given, name, 0) for (name, _) in self.charges]
        return self.is_graded ? [values; is_odd(self.charges, values)] : values
    end
end

function new_leg(self::Labelling, index::Index)::Leg
    identity = identity_of(index)
    if hasqns(index)
        ITensors.dir(index) == ITensors.Neither &&
            fail(Unsupported, "one of its QN indices has no direction")
        space = ITensors.space(index)
        labels = zeros(Int, Tnio.width(self.symmetry), length(space))
        foreach((column, (qn, _)) -> column .= label(self, qn), eachcol(labels), space)
        leg = Tnio.new_leg(
            self.symmetry,
            ITensors.dir(index) == ITensors.Out ? C.OUT : C.IN,
            labels,
            map(last, space),
        )
    else
        leg = only(Tnio.dense_legs(self.symmetry, (ITensors.dim(index),)))
        identity["dir"] = Int(ITensors.dir(index))
    end
    Tnio.write_value(C.leg_attributes(leg), Map("itensor" => identity))
    return leg
end

function key_matrix(offsets::BlockOffsets{N})::Matrix{Int} where {N}
    return reshape(
        Int[Int(number) - 1 for block in keys(offsets) for number in block],
        N,
        length(offsets),
    )
end

host_vector(data::AbstractArray{T}) where {T} = data isa Vector ? data : vec(Array(data))

function lend_blocks!(
    tensor::Tensor,
    keys::Matrix{Int},
    starts::Vector{Int},
    numbers::Vector{T},
)::Nothing where {T}
    for (key, start) in zip(eachcol(keys), starts)
        block = Tnio.find_block(tensor, collect(key))
        count = length(Tnio.block_range(tensor, block, T))
        checkbounds(numbers, (start+1):(start+count))
        C.tensor_set_block(tensor, block, pointer(numbers, start + 1), count * sizeof(T))
    end
    return nothing
end

"Where a block's diagonal lies among the packed numbers."
function diagonal_range(tensor::Tensor, block::Int, type::Type)::StepRange{Int,Int}
    shape = Tnio.block_size(tensor, block)
    step = max(1, sum(Base.size_to_strides(1, shape...); init = 0))
    return range(
        first(Tnio.block_range(tensor, block, type));
        step,
        length = isempty(shape) ? 1 : minimum(shape),
    )
end

"The model has no diagonal tensors, so one is stored with its zeros."
function expand_diagonal(
    tensor::Tensor,
    keys::Matrix{Int},
    starts::Vector{Int},
    data,
    type::Type,
)::Vector
    limit = C.context_limit(Tnio.context(), "max_expanded_bytes")
    if C.tensor_size(tensor) > limit
        fail(
            Tnio.Limit,
            "with its zeros, this diagonal tensor passes the limit max_expanded_bytes = $limit",
        )
    end
    numbers = zeros(type, C.tensor_size(tensor) ÷ sizeof(type))
    for (key, start) in zip(eachcol(keys), starts)
        places = diagonal_range(tensor, Tnio.find_block(tensor, collect(key)), type)
        numbers[places] .= data isa Number ? data : view(data, (start+1):(start+length(places)))
    end
    return numbers
end

function new_tensor(self::Labelling, value::ITensor, lent::Lent)::Tensor
    storage = ITensors.storage(value)
    legs = Leg[new_leg(self, index) for index in inds(value)]
    if storage isa EmptyStorage
        type = eltype(value) === NDTensors.EmptyNumber ? Float64 : eltype(value)
        return Tnio.lend!(
            lent,
            Tnio.new_tensor(self.symmetry, type, legs, zeros(Int, length(legs), 0)),
            type[],
        )
    elseif !(storage isa Union{Dense,Diag,BlockSparse,DiagBlockSparse})
        fail(Unsupported, "tnio cannot hold an ITensor with the storage $(nameof(typeof(storage)))")
    end
    type, data = eltype(value), NDTensors.data(storage)
    if storage isa Union{Dense,Diag}
        any(hasqns, inds(value)) &&
            fail(Unsupported, "it has QN indices, and its storage has no blocks")
        tensor = Tnio.new_tensor(self.symmetry, type, legs)
        keys = Tnio.key_matrix(tensor)
        starts = zeros(Int, size(keys, 2))
    else
        offsets = storage isa BlockSparse ? storage.blockoffsets : storage.diagblockoffsets
        keys, starts = key_matrix(offsets), collect(offsets)
        flux =
            isempty(starts) || isempty(legs) ? QN() :
            ITensors.flux(value, first(Base.keys(offsets)))
        tensor = Tnio.new_tensor(self.symmetry, type, legs, keys, label(self, flux))
    end
    data = data isa Number ? data : host_vector(data)
    if storage isa Union{Diag,DiagBlockSparse} || isempty(starts)
        return Tnio.lend!(lent, tensor, expand_diagonal(tensor, keys, starts, data, type))
    end
    push!(lent, data)
    lend_blocks!(tensor, keys, starts, data)
    return tensor
end

signs()::Settings =
    Settings("fermion_signs" => ITensors.using_auto_fermion() ? "automatic" : "plain")

"The library completes the object. `details` are what the model has no field for."
function imported(object::Tnio.Object, details::Map = Map())::Tnio.Object
    given = Tnio.alone(object)
    Tnio.write_value(C.document_attributes(given), details)
    result = Tnio.with_options(options -> C.document_import(given, "itensor", options), signs())
    return Tnio.object_at(Document(result, false), 0)
end

function storage_mark(storage)::Vector{Any}
    storage isa EmptyStorage &&
        return Any["ITensor", eltype(storage) === NDTensors.EmptyNumber ? "untyped" : "empty"]
    storage isa Union{Diag,DiagBlockSparse} || return Any["ITensor"]
    return Any["ITensor", NDTensors.data(storage) isa Number ? "uniform" : "diagonal"]
end

function Tnio.take_apart(value::ITensor, lent::Lent)
    # With automatic signs a lone tensor has no plain form, so its symmetry says what it is.
    labelling = Labelling(Index[inds(value)...]; may_grade = ITensors.using_auto_fermion())
    tensor = new_tensor(labelling, value, lent)
    return labelling.is_graded ? tensor : imported(tensor), storage_mark(ITensors.storage(value))
end

Tnio.take_apart(qn::QN, ::Lent) = qn_entries(qn), Any["QN"]

function Tnio.take_apart(index::Index, ::Lent)
    space =
        hasqns(index) ? Any[Any[qn_entries(qn), dim] for (qn, dim) in ITensors.space(index)] :
        ITensors.dim(index)
    return push!(identity_of(index), "dir" => Int(ITensors.dir(index)), "space" => space),
    Any["Index"]
end

# ---- To ITensors ---------------------------------------------------------------------------------

"""
The QNs of labels. Each of `charges` has its "name", "modulus" and "kind", its place in a label.
"""
struct Naming
    charges::Vector{Any}
    qns::Dict{Vector{Int},QN}
end

Naming(charges::Vector) = Naming(charges, Dict{Vector{Int},QN}())

function qn_of(self::Naming, label::Vector{Int})::QN
    return get!(self.qns, label) do
        entries = [(own["name"], label[own["kind"]+1], own["modulus"]) for own in self.charges]
        return new_qn(entries == [("", 0, 1)] ? [] : entries)
    end
end

function new_index(self::Naming, identity::Map, leg::Leg)::Index
    isempty(self.charges) && return new_index(identity, Int(leg.dim), identity["dir"])
    labels = eachcol(Tnio.label_matrix(leg))
    space = Pair{QN,Int}[
        qn_of(self, collect(label)) => dim for (label, dim) in zip(labels, Tnio.sector_dims(leg))
    ]
    return new_index(identity, space, leg.direction === :out ? 1 : -1)
end

function block_offsets(keys::Matrix{Int}, starts::Vector{Int}, ::Val{N})::BlockOffsets{N} where {N}
    blocks =
        Block{N}[Block{N}(ntuple(axis -> UInt(keys[axis, i] + 1), Val(N))) for i in axes(keys, 2)]
    return BlockOffsets{N}(blocks, starts)
end

"`nothing` if the numbers are no longer diagonal."
function diagonal_storage(tensor::Tensor, numbers::Vector, is_sparse::Bool, is_uniform::Bool)
    keys = Tnio.key_matrix(tensor)
    parts = [numbers[diagonal_range(tensor, block - 1, eltype(numbers))] for block in axes(keys, 2)]
    diagonal = reduce(append!, parts; init = empty(numbers))
    count(!iszero, diagonal) == count(!iszero, numbers) || return nothing
    data = is_uniform && !isempty(diagonal) && allequal(diagonal) ? first(diagonal) : diagonal
    lengths = Int[length(part) for part in parts]
    return is_sparse ?
           DiagBlockSparse(
        data,
        block_offsets(keys, cumsum(lengths) - lengths, Val(ndims(tensor))),
    ) : Diag(data)
end

function new_itensor(self::Naming, tensor::Tensor, identities::Vector, form = nothing)::ITensor
    indices =
        Tuple(new_index(self, identity, leg) for (identity, leg) in zip(identities, tensor.legs))
    type, is_sparse = eltype(tensor), !isempty(self.charges)
    numbers = Tnio.read_packed(tensor, type)
    if form in ("empty", "untyped") && all(iszero, numbers)
        return form == "empty" ? ITensor(type, indices...) : ITensor(indices...)
    end
    storage =
        form in ("diagonal", "uniform") ?
        diagonal_storage(tensor, numbers, is_sparse, form == "uniform") : nothing
    if isnothing(storage) && is_sparse
        keys = Tnio.key_matrix(tensor)
        starts =
            Int[first(Tnio.block_range(tensor, block - 1, type)) - 1 for block in axes(keys, 2)]
        storage = BlockSparse(numbers, block_offsets(keys, starts, Val(length(indices))))
    end
    return ITensors.itensor(NDTensors.tensor(@something(storage, Dense(numbers)), indices))
end

"""
Calls `work` with the object as ITensor holds it, the `Naming` of its labels, and the other details.
"""
function with_exported(work, document::Document, index::Int, given::Settings)
    export_with(options) = C.document_export(document, index, "itensor", options)
    exported = Document(Tnio.with_options(export_with, merge(given, signs())), false)
    try
        details = Tnio.attributes(exported)
        return work(Tnio.object_at(exported, 0), Naming(details["charges"]), details)
    finally
        Tnio.discard(exported)
    end
end

function was_graded(tensor::Tensor)::Bool
    symmetry = tensor.symmetry
    return Tnio.came_from_itensor(tensor) &&
           length(symmetry.ids) > 1 &&
           last(symmetry.gauges) == C.GRADED_GAUGE &&
           all(in(("tnio.u1", "tnio.zn")), symmetry.ids[1:(end-1)])
end

function from_graded(tensor::Tensor, form)::ITensor
    ITensors.using_auto_fermion() ||
        fail(Unsupported, "its numbers need ITensors.enable_auto_fermion()")
    symmetry = tensor.symmetry
    charges = map(enumerate(Tnio.kinds(symmetry)[1:(end-1)])) do (i, kind)
        modulus = Tnio.order_of(kind) * (symmetry.counts_fermions[i] ? -1 : 1)
        return Map(
            "name" => something(symmetry.charge_names[i], ""),
            "modulus" => modulus,
            "kind" => i - 1,
        )
    end
    return new_itensor(
        Naming(charges),
        tensor,
        [Tnio.attributes(leg)["itensor"] for leg in tensor.legs],
        form,
    )
end

function export_tensor(document::Document, index::Int, given::Settings, form = nothing)::ITensor
    tensor = Tnio.object_at(document, index)
    tensor isa Tensor || Tnio.refuse_kind(document, index, "an ITensor")
    keys(given) ⊆ ("strict",) && was_graded(tensor) && return from_graded(tensor, form)
    return with_exported(document, index, given) do exported, naming, details
        new_itensor(naming, exported, only(details["indices"]), form)
    end
end

function Tnio.export_object(::Type{ITensor}, document::Document, index::Int, given::Settings)
    export_tensor(document, index, given)
end

ITensors.ITensor(tensor::Tensor; options...) = Tnio.export_object(ITensor, tensor, options)

Tnio.kind_for(::Type{ITensor})::Int = C.TENSOR

function revive_index(_, value::Map)::Index
    space =
        value["space"] isa Int ? value["space"] :
        Pair{QN,Int}[new_qn(qn) => dim for (qn, dim) in value["space"]]
    return new_index(value, space, value["dir"])
end

function __init__()
    Tnio.HAS_AUTOMATIC_SIGNS[] = ITensors.using_auto_fermion
    Tnio.REVIVERS["ITensor"] =
        (mark, document, index, given) ->
            export_tensor(document, index, given, get(mark, 2, nothing))
    Tnio.REVIVERS["Index"] = revive_index
    Tnio.REVIVERS["QN"] = (_, entries) -> new_qn(entries)
end

end
