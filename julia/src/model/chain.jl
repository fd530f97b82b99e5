const CHAIN_KINDS = (:mps, :mpo)
const BOUNDARIES = (:finite, :infinite)
const ROLES = (:left, :physical, :physical_in, :right, :extra)

"""
    Chain(sites; kind = :mps, boundary = :finite, axes, basis, attributes)

An MPS or MPO of tensors or arrays, whose axes are (left, physical, [input,] right) unless `axes`
gives another order, such as `"plr"`. The sites at the ends may lack their outer bond. `basis` is as
for a `Leg`, and only for arrays. `chain[i]` is site i, from 1.

The properties are `symmetry`, `kind`, `boundary`, `roles`, `bond_dims`, `bases`, `total_charge`,
`prefactor` and `weights`. The last has an entry for the bond before each site: `nothing`, or the
`tensor` and the `power` of it that the sites do not hold yet.
"""
struct Chain <: Object
    handle::Handle
    is_loaded::Bool
end

"Each site's `roles` are C's, or `nothing` for the usual ones."
function new_chain(
    symmetry::Symmetry,
    kind::Int,
    boundary::Int,
    sites::Vector{Tensor},
    roles,
)::Chain
    self = Chain(C.chain_new(symmetry, kind, boundary), all(is_loaded, sites))
    foreach((site, own) -> C.chain_add_site(self, site, own), sites, roles)
    return self
end

function Chain(
    sites::AbstractVector;
    kind::Symbol = :mps,
    boundary::Symbol = :finite,
    axes::AbstractString = kind === :mps ? "lpr" : "loir",
    basis::Union{AbstractString,Pair,Nothing} = nothing,
    attributes::Union{AbstractDict,NamedTuple} = (;),
)
    if !isnothing(basis) && any(site -> site isa Tensor, sites)
        throw(ArgumentError("a Tensor gets its basis from its Leg"))
    end
    codes = (choose("kind", kind, CHAIN_KINDS, C.MPS), choose("boundary", boundary, BOUNDARIES))
    tensors = Tensor[Tensor(site) for site in sites]
    roles = zeros(Int32, C.MAX_PLAIN_AXES, length(tensors))
    C.chain_find_roles(codes..., length(tensors), Handles(tensors), axes, roles)
    symmetry = isempty(tensors) ? Symmetry() : first(tensors).symmetry
    self = new_chain(symmetry, codes..., tensors, map(collect, eachcol(roles)))
    for i in eachindex(tensors), role in (C.PHYSICAL, C.PHYSICAL_IN)
        isnothing(basis) ||
            unless_null(leg -> set_basis(Leg(leg), basis), C.chain_leg(self, i - 1, role))
    end
    write_value(C.chain_attributes(self), attributes)
    return self
end

Base.length(self::Chain) = Int(C.chain_num_sites(self))
Base.eltype(::Type{Chain}) = Tensor
Base.firstindex(::Chain) = 1
Base.lastindex(self::Chain) = length(self)
Base.keys(self::Chain) = Base.OneTo(length(self))
Base.iterate(self::Chain, i::Int = 1) = i <= length(self) ? (self[i], i + 1) : nothing

function Base.getindex(self::Chain, i::Integer)::Tensor
    1 <= i <= length(self) || throw(BoundsError(self, i))
    return Tensor(C.chain_site(self, i - 1), is_loaded(self))
end

"A `ComplexF64`, or a `Complex{BigFloat}` if it fits none."
function read_prefactor(get, self::Object)::Complex
    real, imaginary, exponent = Ref(0.0), Ref(0.0), Ref(0)
    get(self, real, imaginary, exponent)
    mantissa = complex(real[], imaginary[])
    return exponent[] == 0 ? mantissa : mantissa * ldexp(big(1.0), exponent[])
end

function total_charge(self::Chain)
    label = zeros(Int, width(self.symmetry))
    C.chain_total_charge(self, label)
    return as_label(label)
end

function site_roles(self::Chain, i::Int)::Vector{Symbol}
    return Symbol[
        ROLES[code+1] for code in integers(C.chain_roles(self, i - 1), ndims(self[i]), Int32)
    ]
end

function bond_weights(self::Chain, i::Int)::Union{NamedTuple,Nothing}
    return unless_null(C.chain_weights(self, i - 1)) do weights
        (tensor = Tensor(weights, is_loaded(self)), power = C.chain_missing_exponent(self, i - 1))
    end
end

function bond_dims(self::Chain)::Vector{Int}
    bonds = (C.chain_leg(self, i - 1, C.RIGHT) for i in 1:(length(self)-(self.boundary===:finite)))
    return Int[isnull(leg) ? 1 : C.leg_dim(leg) for leg in bonds]
end

function site_basis(self::Chain, i::Int)
    return unless_null(read_basis, C.leg_basis(C.chain_leg(self, i - 1, C.PHYSICAL)))
end

const CHAIN_GETTERS = (
    symmetry = self -> Symmetry(C.chain_symmetry(self)),
    kind = self -> Symbol(C.kind_name(C.chain_kind(self))),
    boundary = self -> BOUNDARIES[C.chain_boundary(self)+1],
    roles = self -> [site_roles(self, i) for i in eachindex(self)],
    bond_dims = bond_dims,
    bases = self -> [site_basis(self, i) for i in eachindex(self)],
    total_charge = total_charge,
    prefactor = self -> read_prefactor(C.chain_scaled_prefactor, self),
    weights = self -> [bond_weights(self, i) for i in eachindex(self)],
)
getters(::Chain) = CHAIN_GETTERS

attributes(self::Chain)::Map = as_map(read_value(C.chain_attributes(self)))

function Base.show(io::IO, self::Chain)
    print(
        io,
        "Tnio.Chain: ",
        self.boundary,
        " ",
        uppercase(String(self.kind)),
        " of ",
        length(self),
    )
    print(
        io,
        " sites, ",
        self.symmetry.name,
        ", bond dimension up to ",
        maximum(self.bond_dims; init = 1),
    )
end

function LinearAlgebra.norm(self::Chain)::Float64
    norm = Ref(0.0)
    with_options(options -> C.mps_norm(self, options, norm))
    return norm[]
end

"For each inner bond of a state, its normalised Schmidt values, descending."
function schmidt_values(self::Chain; options...)::Vector{Vector{Float64}}
    return read_value(with_options(given -> C.mps_schmidt_values(self, given), settings(options)))
end

"For each inner bond of a state, its entanglement entropy, in nats."
function entropy(self::Chain; options...)::Vector{Float64}
    bonds = read_value(with_options(given -> C.mps_entanglement(self, given), settings(options)))
    return [bond["entropy"] for bond in bonds]
end
