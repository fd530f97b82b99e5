# Attributes and reports: between Julia's plain data and the C library's trees.

const Map = Dict{String,Any}
const MOST_NESTING = 500

function read_value(value::Handle)
    type = C.value_type(value)
    type == C.BOOL && return C.value_int(value) != 0
    type == C.INT && return C.value_int(value)
    type == C.UINT && return C.value_uint(value)
    type == C.FLOAT && return C.value_float(value)
    type == C.TEXT && return C.value_text(value)
    children = 0:(C.value_count(value)-1)
    type == C.LIST && return Any[read_value(C.value_at(value, i)) for i in children]
    type == C.MAP || return nothing
    return Map(C.value_key(value, i) => read_value(C.value_at(value, i)) for i in children)
end

function write_value(target::Handle, @nospecialize(data), depth::Int = 0)::Handle
    if depth > MOST_NESTING
        fail(Limit, "the data is nested more than $MOST_NESTING deep, or holds itself")
    elseif isnothing(data)
        C.value_set_null(target)
    elseif data isa Bool
        C.value_set_bool(target, data)
    elseif data isa Integer && typemin(Int64) <= data <= typemax(UInt64)
        data < 0 ? C.value_set_int(target, Int64(data)) : C.value_set_uint(target, UInt64(data))
    elseif data isa Base.IEEEFloat
        C.value_set_float(target, Float64(data))
    elseif data isa Union{AbstractString,Symbol}
        C.value_set_text(target, String(data))
    elseif data isa Union{AbstractVector,Tuple}
        C.value_set_list(target)
        for item in data
            write_value(C.value_push(target), item, depth + 1)
        end
    elseif data isa Union{AbstractDict,NamedTuple}
        C.value_set_map(target)
        for (key, item) in pairs(data)
            key isa Union{AbstractString,Symbol} || throw(ArgumentError("the key $key is no text"))
            write_value(C.value_put(target, String(key)), item, depth + 1)
        end
    else
        plain = "nothing, a Bool, a real number of up to 64 bits, text, a vector or a dict"
        throw(ArgumentError("plain data is $plain, and no $(typeof(data))"))
    end
    return target
end

new_value(@nospecialize(data))::Handle = write_value(C.value_new(), data)

as_map(@nospecialize(value))::Map = value isa Map ? value : Map()

"""
`Tnio.attributes(x)` is a copy of the attributes of a leg, a tensor, a chain, a network or a
document.
"""
function attributes end

"An array of C texts that keeps them alive."
struct Texts
    items::Vector{String}
    pointers::Vector{Cstring}
end

function Texts(texts)
    items = String[text for text in texts]
    return Texts(items, Cstring[Base.unsafe_convert(Cstring, item) for item in items])
end

Base.cconvert(::Type{Ptr{Cvoid}}, self::Texts) = self
Base.unsafe_convert(::Type{Ptr{Cvoid}}, self::Texts) = Ptr{Cvoid}(pointer(self.pointers))
