const DIRECTIONS = (:none, :out, :in)

"""
    Leg(symmetry, [label => dim, ...], direction; dual = false, name, basis, attributes)
    Leg(dim; name, basis, attributes)

`direction` is `:out` or `:in`. Sectors keep their order, and may repeat. `basis` is a kind of site
such as `"spin"`, whose states are then in the standard order, or `"spin" => ["down", "up"]`.

The properties are `symmetry`, `direction`, `dual`, `sign`, `labels`, `dims`, `dim`, `name`,
`basis`, and `ranges`, the indices that each sector has in the full array.
"""
struct Leg <: Wrapper
    handle::Handle
end

"`labels` has a column for each sector."
function new_leg(symmetry::Symmetry, direction::Int, labels::Matrix{Int}, dims::Vector{Int})::Leg
    size(labels) == (width(symmetry), length(dims)) || throw(ArgumentError("the labels do not fit"))
    return Leg(C.leg_new(symmetry, direction, length(dims), labels, dims))
end

function set_basis(leg::Leg, basis::Union{AbstractString,Pair})::Nothing
    kind, states = basis isa Pair ? (basis.first, Texts(basis.second)) : (basis, nothing)
    C.leg_set_basis(
        leg,
        C.basis_new(kind, isnothing(states) ? leg.dim : length(states.items), states),
    )
    return nothing
end

function Leg(
    symmetry::Union{Symmetry,AbstractString},
    sectors::AbstractVector,
    direction::Symbol;
    dual::Bool = false,
    name::Union{AbstractString,Integer,Nothing} = nothing,
    basis::Union{AbstractString,Pair,Nothing} = nothing,
    attributes::Union{AbstractDict,NamedTuple} = (;),
)
    group = Symmetry(symmetry)
    labels = Int[number for (label, _) in sectors for number in label_numbers(group, label)]
    code = choose("a direction", direction, DIRECTIONS) + dual * C.DUAL
    dims = Int[dim for (_, dim) in sectors]
    self = new_leg(group, code, reshape(labels, width(group), length(dims)), dims)
    write_value(C.leg_name(self), name)
    write_value(C.leg_attributes(self), attributes)
    isnothing(basis) || set_basis(self, basis)
    return self
end

Leg(dim::Integer; keywords...) = Leg(Symmetry(), dim == 0 ? [] : [() => dim], :none; keywords...)

num_sectors(self::Leg)::Int = C.leg_num_sectors(self)
sector_dims(self::Leg)::Vector{Int} = integers(C.leg_dims(self), num_sectors(self))

function label_matrix(self::Leg)::Matrix{Int}
    shape = (width(self.symmetry), num_sectors(self))
    return reshape(integers(C.leg_labels(self), prod(shape)), shape)
end

function sector_ranges(self::Leg)::Vector{UnitRange{Int}}
    offsets = integers(C.leg_offsets(self), num_sectors(self) + 1)
    return [(offsets[i]+1):offsets[i+1] for i in 1:num_sectors(self)]
end

function read_basis(basis::Handle)::Pair{String,Vector{String}}
    return C.basis_kind(basis) => [C.basis_state(basis, i) for i in 0:(C.basis_dim(basis) - 1)]
end

const LEG_GETTERS = (
    symmetry = self -> Symmetry(C.leg_symmetry(self)),
    direction = self -> DIRECTIONS[C.leg_direction(self)+1],
    dual = self -> C.leg_is_dual(self) != 0,
    sign = self -> Int(C.leg_sign(self)),
    labels = self -> map(as_label, eachcol(label_matrix(self))),
    dims = sector_dims,
    dim = C.leg_dim,
    ranges = sector_ranges,
    name = self -> read_value(C.leg_name(self)),
    basis = self -> unless_null(read_basis, C.leg_basis(self)),
)
getters(::Leg) = LEG_GETTERS

attributes(self::Leg)::Map = as_map(read_value(C.leg_attributes(self)))

function Base.show(io::IO, self::Leg)
    sectors = join(("$label => $dim" for (label, dim) in zip(self.labels, self.dims)), ", ")
    print(io, "Tnio.Leg(", repr(self.symmetry.name), ", [", sectors, "], ", repr(self.direction))
    print(io, self.dual ? "; dual = true)" : ")")
end
