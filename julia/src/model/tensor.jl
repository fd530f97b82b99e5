const SCALARS = Dict{String,DataType}(
    "bool" => Bool,
    "int8" => Int8,
    "i16" => Int16,
    "i32" => Int32,
    "i64" => Int64,
    "uint8" => UInt8,
    "u16" => UInt16,
    "u32" => UInt32,
    "u64" => UInt64,
    "f16" => Float16,
    "f32" => Float32,
    "f64" => Float64,
    "c64" => ComplexF32,
    "c128" => ComplexF64,
)
const SCALAR_IDS = Dict{Type,String}(type => id for (id, type) in SCALARS)

function scalar_id(type::Type)::String
    return get(() -> fail(Unsupported, "tnio has no scalar type for $type"), SCALAR_IDS, type)
end

"A tensor, a chain or a network. Its field `is_loaded` says that the numbers are in memory."
abstract type Object <: Wrapper end

is_loaded(self::Wrapper)::Bool = getfield(self, :is_loaded)

"""
    Tensor(legs, [key => array, ...]; flux, attributes)
    Tensor(array)

A key has the number of a sector on each leg, from 1. The arrays are copied, and the blocks that are
left out are zero. `Array(tensor)` is the full array.

The properties are `symmetry`, `legs`, `flux`, `scalar`, and `blocks`, a dict of arrays by key.
"""
struct Tensor <: Object
    handle::Handle
    is_loaded::Bool
end

"""
A column-major tensor without numbers. `keys` has a column for each block, as C counts them, or is
`nothing` for all blocks.
"""
function new_tensor(
    symmetry::Symmetry,
    type::Type,
    legs::Vector{Leg},
    keys::Union{Matrix{Int},Nothing} = nothing,
    flux::Union{Vector{Int},Nothing} = nothing;
    order::Int = C.COLUMN_MAJOR,
)::Tensor
    shared = (symmetry, scalar_id(type), order, length(legs), Handles(legs), flux)
    isnothing(keys) && return Tensor(C.tensor_new(shared...), false)
    return Tensor(C.tensor_new_sparse(shared..., size(keys, 2), keys), false)
end

"The arrays that C may read until the call that has this list ends."
const Lent = Vector{Any}

function lend!(lent::Lent, tensor::Tensor, numbers::Array)::Tensor
    push!(lent, numbers)
    C.tensor_set_data(tensor, numbers, sizeof(numbers))
    return tensor
end

function dense_legs(symmetry::Symmetry, shape)::Vector{Leg}
    sectors(dim::Int) = (zeros(Int, 0, min(dim, 1)), fill(dim, min(dim, 1)))
    return Leg[new_leg(symmetry, C.NO_DIRECTION, sectors(dim)...) for dim in shape]
end

function Tensor(
    legs::AbstractVector{Leg},
    blocks::Union{AbstractVector{<:Pair},AbstractDict};
    flux = nothing,
    attributes::Union{AbstractDict,NamedTuple} = (;),
)
    symmetry = isempty(legs) ? Symmetry() : first(legs).symmetry
    type = isempty(blocks) ? Float64 : mapreduce(eltype ∘ last, promote_type, blocks)
    charge = isnothing(flux) ? nothing : label_numbers(symmetry, flux)
    empty = new_tensor(symmetry, type, Vector{Leg}(legs), zeros(Int, 0, 0), charge)
    shifts = key_shifts(empty)
    keys = zeros(Int, length(shifts), length(blocks))
    for (column, (key, _)) in zip(eachcol(keys), blocks)
        if length(key) != length(shifts)
            throw(ArgumentError("a key of this tensor has $(length(shifts)) integers, unlike $key"))
        end
        column .= key .- shifts
    end
    built = at("counting from 0") do
        new_tensor(symmetry, type, Vector{Leg}(legs), keys, charge)
    end
    C.tensor_allocate(weigh!(handle(built), C.tensor_size(built)), Ref(C_NULL))
    write_value(C.tensor_attributes(built), attributes)
    self = Tensor(handle(built), true)
    own = self.blocks
    for (key, array) in blocks
        block = own[Tuple(key)]
        if size(block) != size(array)
            throw(
                ArgumentError("the block $key has the size $(size(block)), unlike $(size(array))"),
            )
        end
        block .= array
    end
    return self
end

function Tensor(array::AbstractArray{<:Number}; keywords...)
    legs = dense_legs(Symmetry(), size(array))
    blocks = [ntuple(Returns(1), ndims(array)) => array]
    return Tensor(legs, isempty(array) ? empty(blocks) : blocks; keywords...)
end

Tensor(self::Tensor) = self

legs(self::Tensor)::Vector{Leg} = [Leg(C.tensor_leg(self, axis)) for axis in 0:(ndims(self) - 1)]
flux_numbers(self::Tensor)::Vector{Int} = integers(C.tensor_flux(self), width(self.symmetry))

const TENSOR_GETTERS = (
    symmetry = self -> Symmetry(C.tensor_symmetry(self)),
    legs = legs,
    flux = self -> as_label(flux_numbers(self)),
    scalar = self -> C.tensor_scalar(self)::String,
    blocks = self -> Blocks(self),
)
getters(::Tensor) = TENSOR_GETTERS

attributes(self::Tensor)::Map = as_map(read_value(C.tensor_attributes(self)))

Base.ndims(self::Tensor)::Int = C.tensor_rank(self)
Base.size(self::Tensor) = Tuple(leg.dim for leg in legs(self))

function Base.eltype(self::Tensor)::DataType
    return get(SCALARS, self.scalar) do
        fail(
            Unsupported,
            "Julia has no type for $(self.scalar); the option scalar of a save casts it",
        )
    end
end

function Base.show(io::IO, self::Tensor)
    print(io, "Tnio.Tensor: ", self.symmetry.name, ", ", self.scalar, ", size ", size(self))
    print(io, ", ", C.tensor_num_blocks(self), " blocks")
end

"Whether it says no more than an array does."
function is_bare(self::Tensor)::Bool
    is_plain(leg::Leg) =
        leg.direction === :none &&
        num_sectors(leg) <= 1 &&
        isnothing(leg.name) &&
        isnothing(leg.basis) &&
        isempty(attributes(leg))
    return isempty(kinds(self.symmetry)) &&
           isempty(attributes(self)) &&
           all(is_plain, legs(self)) &&
           (C.tensor_size(self) > 0 || 0 in size(self))
end
