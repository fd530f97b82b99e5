# A tensor's numbers.

"What Julia adds to each integer of a key: indices count from 1, and labels stay."
function key_shifts(tensor::Tensor)::Vector{Int}
    shifts, count = zeros(Int, C.tensor_key_width(tensor)), Ref(0)
    for part in (C.KEY_SECTORS, C.KEY_OUT_MULTIPLICITIES, C.KEY_IN_MULTIPLICITIES)
        start = C.tensor_key_part(tensor, part, count)
        shifts[(start+1):(start+count[])] .= 1
    end
    return shifts
end

"A column for each block, as C counts them."
function key_matrix(tensor::Tensor)::Matrix{Int}
    C.tensor_check_plugins(tensor)
    shape = (C.tensor_key_width(tensor), C.tensor_num_blocks(tensor))
    return reshape(integers(C.tensor_keys(tensor), prod(shape)), shape)
end

"The block's number in C, or -1."
function find_block(tensor::Tensor, key::Vector{Int})::Int
    found = Ref(-1)
    length(key) == C.tensor_key_width(tensor) && C.tensor_find_block(tensor, key, found)
    return found[]
end

"Where a block lies among the packed numbers of `type`."
function block_range(tensor::Tensor, block::Int, type::Type)::UnitRange{Int}
    offset, bytes = Ref(0), Ref(0)
    C.tensor_block(tensor, block, nothing, nothing, offset, bytes)
    return (offset[]÷sizeof(type)+1):((offset[]+bytes[])÷sizeof(type))
end

function block_size(tensor::Tensor, block::Int)::Dims
    shape = zeros(Int, ndims(tensor))
    C.tensor_block(tensor, block, nothing, shape, nothing, nothing)
    return Tuple(shape)
end

# Any stored byte but 0 is true, and Julia allows only 1.
normalize_bools!(numbers::Array) = numbers
normalize_bools!(numbers::Array{Bool}) = (numbers .= reinterpret(UInt8, numbers) .!= 0)

"All blocks back to back, each column-major, verified."
function read_packed(tensor::Tensor, ::Type{T}, order::Int = C.COLUMN_MAJOR)::Vector{T} where {T}
    C.tensor_check_plugins(tensor)
    numbers = Vector{T}(undef, C.tensor_size(tensor) ÷ sizeof(T))
    C.tensor_read(tensor, order, numbers, sizeof(numbers))
    return normalize_bools!(numbers)
end

"The array of a tensor that `is_bare`. Reversed, its axes are in the opposite order."
function read_array(tensor::Tensor; reversed::Bool = false)::Array
    numbers = read_packed(tensor, eltype(tensor), reversed ? C.ROW_MAJOR : C.COLUMN_MAJOR)
    return reshape(numbers, reversed ? reverse(size(tensor)) : size(tensor))
end

"""
A block that was read from a file. It is read-only, since a change to this copy would not be saved.
"""
struct ReadBlock{T,N} <: DenseArray{T,N}
    numbers::Array{T,N}
end

Base.size(self::ReadBlock) = size(self.numbers)
Base.IndexStyle(::Type{<:ReadBlock}) = IndexLinear()
Base.@propagate_inbounds Base.getindex(self::ReadBlock, i::Int) = self.numbers[i]
Base.elsize(::Type{<:ReadBlock{T}}) where {T} = sizeof(T)
Base.unsafe_convert(::Type{Ptr{T}}, self::ReadBlock{T}) where {T} = pointer(self.numbers)

function Base.setindex!(::ReadBlock, _, ::Int)
    throw(ArgumentError("this block is read-only; change a copy, or one from Tnio.load"))
end

function read_block(tensor::Tensor, block::Int, ::Type{T})::ReadBlock where {T}
    numbers = Array{T}(undef, block_size(tensor, block))
    C.tensor_read_block(tensor, block, C.COLUMN_MAJOR, numbers, sizeof(numbers))
    return ReadBlock(normalize_bools!(numbers))
end

"The tensor's own memory, which lives as long as the array or any view of it."
function view_block(tensor::Tensor, block::Int, ::Type{T})::Array where {T}
    data = Ref(C_NULL)
    C.tensor_view_block(tensor, block, 0, data)
    array = unsafe_wrap(Array, Ptr{T}(data[]), block_size(tensor, block))
    # What only a finalizer refers to is finalized too, so the array gets a reference in C.
    reference = C.tensor_retain(tensor)
    own = Handle(reference.pointer, reference.free, nothing, 0, 0)
    reference.pointer = C_NULL
    finalizer(_ -> release(own), @static VERSION >= v"1.11" ? array.ref.mem : array)
    return normalize_bools!(array)
end

"The blocks of a tensor by key. Those of a loaded one are its own memory, and may be changed."
struct Blocks <: AbstractDict{Tuple{Vararg{Int}},DenseArray}
    tensor::Tensor
    shifts::Vector{Int}
    type::DataType
end

function Blocks(tensor::Tensor)
    C.tensor_check_plugins(tensor)
    return Blocks(tensor, key_shifts(tensor), eltype(tensor))
end

function block_at(self::Blocks, block::Int)::DenseArray
    is_column_major = C.tensor_order(self.tensor) == C.COLUMN_MAJOR || ndims(self.tensor) < 2
    get = is_loaded(self.tensor) && is_column_major ? view_block : read_block
    return get(self.tensor, block, self.type)
end

function find_block(self::Blocks, key)::Int
    fits = key isa Union{Tuple{Vararg{Integer}},Integer} && length(key) == length(self.shifts)
    return fits ? find_block(self.tensor, Int[key...] - self.shifts) : -1
end

Base.length(self::Blocks) = Int(C.tensor_num_blocks(self.tensor))
Base.keys(self::Blocks) = [Tuple(key + self.shifts) for key in eachcol(key_matrix(self.tensor))]
Base.haskey(self::Blocks, key) = find_block(self, key) >= 0

function Base.get(self::Blocks, key, default)
    block = find_block(self, key)
    return block < 0 ? default : block_at(self, block)
end

function Base.iterate(self::Blocks, (all, block) = (keys(self), 0))
    block < length(all) || return nothing
    return all[block+1] => block_at(self, block), (all, block + 1)
end
