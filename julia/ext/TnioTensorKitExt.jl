"""
TensorKit's tensor maps as tnio's tensors. The codomain's legs are out and the domain's in, and a
pair of fusion trees is one block with the same numbers.
"""
module TnioTensorKitExt

using LinearAlgebra: isdiag
using TensorKit:
    TensorKit, AbstractTensorMap, DiagonalTensorMap, ProductSector, Sector, TensorMap, Trivial
using TensorKit:
    CartesianSpace, ComplexSpace, FermionParity, ProductSpace, SU2Irrep, U1Irrep, Vect, ZNIrrep
using TensorKit: codomain, dim, domain, dual, fusiontrees, isdual, sectors, sectortype, spacetype
using Tnio: Tnio, C, Document, Leg, Lent, Settings, Symmetry, Tensor, Unsupported, fail

# TensorKit's conventions, as the sector plugins spell them.
const GAUGES = Dict(
    SU2Irrep => "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep",
    FermionParity => "f=1;r=fermionic;fs=+1;twist=(-1)^p;perm=koszul",
)

factors(::Type{Trivial}) = ()
factors(::Type{ProductSector{T}}) where {T} = fieldtypes(T)
factors(type::Type{<:Sector}) = (type,)

parts(::Trivial) = ()
parts(sector::ProductSector) = sector.sectors
parts(sector::Sector) = (sector,)

kind_name(::Type{U1Irrep}) = "U1"
kind_name(::Type{ZNIrrep{N}}) where {N} = "Z$N"
kind_name(::Type{SU2Irrep}) = "SU2"
kind_name(::Type{FermionParity}) = "fZ2"
function kind_name(type::Type)
    fail(
        Unsupported,
        "of TensorKit's sectors tnio takes U₁, ℤₙ, SU₂, fℤ₂ and their products, and not $type",
    )
end

"A label is made of integers, so `scale` is 2 for a charge that has halves."
number(sector::U1Irrep, scale::Int)::Int = scale * sector.charge
number(sector::ZNIrrep, ::Int)::Int = sector.n
number(sector::SU2Irrep, ::Int)::Int = 2 * sector.j
number(sector::FermionParity, ::Int)::Int = sector.isodd

new_part(::Type{U1Irrep}, number::Int, scale::Int) = U1Irrep(number // scale)
new_part(::Type{SU2Irrep}, number::Int, ::Int) = SU2Irrep(number // 2)
new_part(::Type{FermionParity}, number::Int, ::Int) = FermionParity(isodd(number))
new_part(type::Type{<:ZNIrrep}, number::Int, ::Int) = type(number)

"How the sectors of one object, of the type `I`, are labelled."
struct Labelling{I<:Sector}
    symmetry::Symmetry
    scales::Vector{Int}
end

label(self::Labelling, sector::Sector)::Vector{Int} =
    Int[number(part, scale) for (part, scale) in zip(parts(sector), self.scales)]

function new_sector(self::Labelling{I}, label::AbstractVector{Int})::I where {I}
    own = Tuple(new_part(type, label[i], self.scales[i]) for (i, type) in enumerate(factors(I)))
    return I <: ProductSector ? I(own) : I === Trivial ? Trivial() : only(own)
end

is_half(part::Sector)::Bool = part isa U1Irrep && !isinteger(part.charge)

"""
A charge with halves is the spin, unless another sector is, or its halves are not those of fermions.
"""
function is_spin(type::Type, all_sectors::Set, scales::Vector{Int})::Bool
    follows_parity(own::Tuple) =
        all(part.isodd == any(is_half, own) for part in own if part isa FermionParity)
    return SU2Irrep ∉ factors(type) &&
           count(==(2), scales) == 1 &&
           all(follows_parity ∘ parts, all_sectors)
end

spaces_of(map::AbstractTensorMap) = (codomain(map)..., domain(map)...)

function Labelling(maps::Vector{<:AbstractTensorMap})
    I = sectortype(first(maps))
    names = String[kind_name(type) for type in factors(I)]
    all_sectors =
        Set{I}(sector for map in maps for space in spaces_of(map) for sector in sectors(space))
    scales =
        Int[1 + any(sector -> is_half(parts(sector)[i]), all_sectors) for i in eachindex(names)]
    doubled = is_spin(I, all_sectors, scales) ? "2*Sz" : "2*Q"
    symmetry = Symmetry(
        isempty(names) ? "trivial" : join(names, " x ");
        gauges = [get(GAUGES, type, nothing) for type in factors(I)],
        charge_names = [scale == 2 ? doubled : nothing for scale in scales],
    )
    return Labelling{I}(symmetry, scales)
end

"""
Calls `visit` with each subblock of `map`, and the number of the tensor's block. `axes` has the
tensor's axis for each of the map's.
"""
function each_block(
    visit,
    self::Labelling{I},
    map::AbstractTensorMap,
    tensor::Tensor,
    axes::Vector{Int},
)::Nothing where {I}
    # A tree has the dual of a dual leg's label.
    indices = Base.map(tensor.legs[axes]) do leg
        own = (new_sector(self, label) for label in eachcol(Tnio.label_matrix(leg)))
        return Dict{I,Int}(
            (leg.dual ? dual(sector) : sector) => i - 1 for (i, sector) in enumerate(own)
        )
    end
    has_trees = !self.symmetry.is_abelian
    for (out, into) in fusiontrees(map)
        key = zeros(Int, length(axes))
        for (i, sector) in enumerate((out.uncoupled..., into.uncoupled...))
            key[axes[i]] = indices[i][sector]
        end
        if has_trees
            append!(key, label(self, out.coupled))
            for tree in (out, into)
                foreach(sector -> append!(key, label(self, sector)), tree.innerlines)
                append!(key, zeros(Int, max(0, length(tree.uncoupled) - 1)))
            end
        end
        visit(map[out, into], Tnio.find_block(tensor, key))
    end
    return nothing
end

# ---- From TensorKit ------------------------------------------------------------------------------

function new_leg(self::Labelling, space, direction::Int)::Leg
    own = collect(sectors(space))
    labels = Int[
        number for sector in own for number in label(self, isdual(space) ? dual(sector) : sector)
    ]
    dims = Int[dim(space, sector) for sector in own]
    return Tnio.new_leg(
        self.symmetry,
        direction + isdual(space) * C.DUAL,
        reshape(labels, length(self.scales), length(own)),
        dims,
    )
end

function new_tensor(self::Labelling, map::AbstractTensorMap, lent::Lent)::Tensor
    if !(spacetype(map) <: Union{TensorKit.GradedSpace,ComplexSpace,CartesianSpace})
        fail(Unsupported, "tnio cannot hold a tensor map over a $(nameof(spacetype(map)))")
    elseif !(map isa Union{TensorMap,DiagonalTensorMap,TensorKit.AdjointTensorMap})
        fail(Unsupported, "tnio cannot hold a $(nameof(typeof(map))); convert it to a TensorMap")
    end
    plain = map isa TensorMap ? map : convert(TensorMap, map)
    legs = Leg[
        new_leg(self, space, i <= length(codomain(map)) ? C.OUT : C.IN) for
        (i, space) in enumerate(spaces_of(map))
    ]
    type = TensorKit.scalartype(map)
    tensor = Tnio.new_tensor(self.symmetry, type, legs)
    # A block is a strided window of its sector's matrix, so it cannot be lent.
    numbers = zeros(type, C.tensor_size(tensor) ÷ sizeof(type))
    length(numbers) == length(plain.data) ||
        fail(Unsupported, "TensorKit has other blocks for these spaces than tnio")
    each_block(self, plain, tensor, collect(eachindex(legs))) do subblock, block
        copyto!(view(numbers, Tnio.block_range(tensor, block, type)), vec(Array(subblock)))
    end
    return Tnio.lend!(lent, tensor, numbers)
end

function mark(name::String, map::AbstractTensorMap)::Vector{Any}
    return Any[
        name;
        fill("cartesian", spacetype(map) === CartesianSpace);
        fill("diagonal", map isa DiagonalTensorMap)
    ]
end

function Tnio.take_apart(map::AbstractTensorMap, lent::Lent)
    new_tensor(Labelling([map]), map, lent), mark("TensorMap", map)
end

function Tnio.simplify(vector::TensorKit.SectorVector)
    Dict(sector => collect(part) for (sector, part) in pairs(vector))
end

function Tnio.take_apart(sector::Sector, ::Lent)
    return Any[
        Any[kind_name(typeof(part)), number(part, 2)/(part isa Union{U1Irrep,SU2Irrep} ? 2 : 1)] for
        part in parts(sector)
    ],
    Any["Sector"]
end

# ---- To TensorKit --------------------------------------------------------------------------------

function kind_type(name::String)::Type
    if startswith(name, "Z")
        type = TensorKit.Irrep[TensorKit.ℤ{parse(Int, name[2:end])}]
        return type <: ZNIrrep ? type : fail(Unsupported, "$name is too large for a ZNIrrep")
    end
    return Dict("U1" => U1Irrep, "SU2" => SU2Irrep, "fZ2" => FermionParity)[name]
end

product_type(types::Vector)::Type =
    isempty(types) ? Trivial : length(types) == 1 ? only(types) : ProductSector{Tuple{types...}}

function revive_sector(_, entries::Vector)::Sector
    types = [kind_type(name) for (name, _) in entries]
    label = Int[
        value * (type <: Union{U1Irrep,SU2Irrep} ? 2 : 1) for
        (type, (_, value)) in zip(types, entries)
    ]
    return new_sector(Labelling{product_type(types)}(Symmetry(), fill(2, length(types))), label)
end

# With the legs of an MPS, the graded gauge gives the same numbers.
function Labelling(symmetry::Symmetry, physical::Vector{Leg} = Leg[]; may_be_graded::Bool = false)
    for (id, gauge) in zip(symmetry.ids, symmetry.gauges)
        if !isnothing(gauge) &&
           (gauge ∉ Tnio.known_gauges(id) || (gauge == C.GRADED_GAUGE && !may_be_graded))
            fail(
                Tnio.Gauge,
                "its numbers are in the gauge \"$(Tnio.brief(gauge))\", which is not TensorKit's",
            )
        end
    end
    types = [kind_type(C.symmetry_name(kind)) for kind in Tnio.kinds(symmetry)]
    counts_twice_sz(leg::Leg, kind::Int) =
        !isnothing(leg.basis) &&
        C.leg_charge_counts(leg, C.leg_basis(leg), kind - 1) == C.COUNTS_TWICE_SZ
    is_doubled(kind::Int, name) =
        startswith(something(name, ""), "2*") || any(leg -> counts_twice_sz(leg, kind), physical)
    scales = Int[1 + is_doubled(kind, name) for (kind, name) in enumerate(symmetry.charge_names)]
    return Labelling{product_type(types)}(symmetry, scales)
end

const HOLDS =
    C.HOLDS_NON_ABELIAN | C.HOLDS_FERMIONIC | C.HOLDS_DUAL_LEGS | C.HOLDS_PATHS |
    C.HOLDS_CHARGE_NAMES
const NEEDS = C.NEEDS_NO_FLUX | C.NEEDS_WHOLE_DENSE | C.NEEDS_ALL_BLOCKS
const SCALARS = ["f64", "c128", "f32", "c64", "i64"]
const KINDS = ["tnio.u1", "tnio.zn", "tnio.su2", "tnio.fz2"]

"""
Calls `work` with an object that is reshaped for TensorKit. `reorder` may give the option `basis`
for it.
"""
function with_fitted(
    work,
    document::Document,
    index::Int,
    given::Settings;
    holds::Int,
    needs::Int = 0,
    reorder = Returns(nothing),
)
    fit(source::Document, own::Settings, more::Int) = Tnio.fit_to(
        source,
        own;
        holds = HOLDS | holds,
        needs = NEEDS | needs | more,
        scalars = SCALARS,
        kinds = KINDS,
    )
    stages = [Tnio.alone(document, index)]
    try
        push!(stages, fit(last(stages), given, 0))
        basis = reorder(Tnio.object_at(last(stages), 0))
        # Blocks are found by their labels, so sectors may have any order but must not repeat.
        repeats =
            !all(
                allunique(leg.labels) for tensor in Tnio.tensors(last(stages)) for
                leg in tensor.legs
            )
        if repeats || !isnothing(basis)
            again = Tnio.settings(Tnio.only_keys(given, "strict"), (; basis))
            push!(stages, fit(last(stages), again, C.NEEDS_SORTED_SECTORS))
        end
        return work(Tnio.object_at(last(stages), 0))
    finally
        foreach(Tnio.discard, stages)
    end
end

function space_type(::Labelling{I}, mark::Vector) where {I}
    I !== Trivial ? Vect[I] : "cartesian" in mark ? CartesianSpace : ComplexSpace
end

function new_space(self::Labelling, S::Type, leg::Leg)
    S <: TensorKit.GradedSpace || return leg.dual ? dual(S(leg.dim)) : S(leg.dim)
    dims = [
        new_sector(self, label) => dim for
        (label, dim) in zip(eachcol(Tnio.label_matrix(leg)), leg.dims)
    ]
    return S(dims; dual = leg.dual)
end

out_legs_first(tensor::Tensor)::Vector{Int} =
    sortperm([leg.direction === :in for leg in tensor.legs])

function new_map(self::Labelling, tensor::Tensor, mark::Vector)::TensorMap
    S, axes, type = space_type(self, mark), out_legs_first(tensor), eltype(tensor)
    spaces = S[new_space(self, S, leg) for leg in tensor.legs[axes]]
    num_out = count(leg -> leg.direction !== :in, tensor.legs)
    product(own::Vector) = ProductSpace{S,length(own)}(Tuple(own))
    map = zeros(type, product(spaces[1:num_out]), product(spaces[(num_out+1):end]))
    numbers = Tnio.read_packed(tensor, type)
    length(numbers) == length(map.data) ||
        fail(Unsupported, "TensorKit has other blocks for these spaces than tnio")
    each_block(self, map, tensor, axes) do subblock, block
        stored =
            reshape(numbers[Tnio.block_range(tensor, block, type)], Tnio.block_size(tensor, block))
        subblock .= issorted(axes) ? stored : permutedims(stored, axes)
    end
    return map
end

function export_map(document::Document, index::Int, given::Settings, mark::Vector = [])
    C.document_kind(document, index) == C.TENSOR || Tnio.refuse_kind(document, index, "a TensorMap")
    return with_fitted(document, index, given; holds = C.HOLDS_TENSORS) do tensor
        axes = out_legs_first(tensor)
        if !issorted(axes)
            C.symmetry_is_fermionic(tensor.symmetry) == 0 || fail(
                Unsupported,
                "a fermionic tensor becomes a TensorMap only if its out legs come first",
            )
            Tnio.report(
                ["the out legs come first in a TensorMap, so its axes are the old $(Tuple(axes))"],
                given,
            )
        end
        map = new_map(Labelling(tensor.symmetry), tensor, mark)
        return "diagonal" in mark && isdiag(map) ? DiagonalTensorMap(map) : map
    end
end

function Tnio.export_object(::Type{TensorMap}, document::Document, index::Int, given::Settings)
    export_map(document, index, given)
end

TensorKit.TensorMap(tensor::Tensor; options...) = Tnio.export_object(TensorMap, tensor, options)

Tnio.kind_for(::Type{TensorMap})::Int = C.TENSOR

function __init__()
    Tnio.REVIVERS["TensorMap"] =
        (mark, document, index, given) -> export_map(document, index, given, mark)
    Tnio.REVIVERS["Sector"] = revive_sector
end

end
