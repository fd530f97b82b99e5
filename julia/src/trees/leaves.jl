# The values of a tree that hold no others (docs/formats/trees.md).
# What Python has no type for is stored as the nearest plain value, and its node says under "julia" what it was.

const INFO = "."
const MARK = "julia"
const SMALL = 1024
"Of a type or a shape. Julia takes very long to make types with many more."
const MOST_PARTS = 64

# NumPy's code and name.
const DTYPES = Dict{DataType,Tuple{String,String}}(
    Bool => ("b1", "bool"),
    (
        type => ("i$(sizeof(type))", "int$(8sizeof(type))") for type in (Int8, Int16, Int32, Int64)
    )...,
    (
        type => ("u$(sizeof(type))", "uint$(8sizeof(type))") for
        type in (UInt8, UInt16, UInt32, UInt64)
    )...,
    (
        type => ("f$(sizeof(type))", "float$(8sizeof(type))") for
        type in (Float16, Float32, Float64)
    )...,
    ComplexF32 => ("c8", "complex64"),
    ComplexF64 => ("c16", "complex128"),
)
const TYPES_BY_DTYPE = Dict{String,DataType}(
    (spelling => type for (type, spellings) in DTYPES for spelling in spellings)...,
    "int" => Int64,
    "float" => Float64,
    "complex" => ComplexF64,
)

number_type(dtype::String) = get(TYPES_BY_DTYPE, lstrip(dtype, ['<', '>', '|', '=']), nothing)

"Whether C can hold it."
is_text(text::AbstractString)::Bool = isvalid(text) && !occursin('\0', text)

function pack_text(text::String, info::Map)::Tuple{Any,Map}
    is_text(text) && return text, info
    return bytes2hex(codeunits(text)), merge(info, Map("type" => "str", "hex" => true))
end

function pack_number(value::Complex)
    Map("real" => pack_number(real(value)), "imag" => pack_number(imag(value)))
end
pack_number(value::AbstractFloat) = Float64(value)
pack_number(value::Integer) = value

# Each is stored as its text.
const FROM_TEXT = Dict{String,Any}(
    "Symbol" => Symbol,
    "Char" => only,
    "Date" => Dates.Date,
    "DateTime" => Dates.DateTime,
    "VersionNumber" => VersionNumber,
)
const MOST_DECIMAL_BITS = 1 << 13

"The stored value and what its node says, or `nothing` if it is no leaf."
function pack_leaf(@nospecialize(value))::Union{Tuple{Any,Map},Nothing}
    value isa Union{Nothing,Bool,Int64,Float64} && return value, Map()
    value isa AbstractString && return pack_text(String(value), Map())
    value isa ComplexF64 && return pack_number(value), Map("type" => "complex")
    if haskey(DTYPES, typeof(value))
        return pack_number(value), Map("type" => "scalar", "dtype" => first(DTYPES[typeof(value)]))
    elseif value isa Union{Symbol,Char,Dates.Date,Dates.DateTime,VersionNumber}
        return pack_text(string(value), Map(MARK => String(nameof(typeof(value)))))
    elseif value isa Union{Int128,UInt128,BigInt}
        is_huge = ndigits(value; base = 2) > MOST_DECIMAL_BITS
        text = is_huge ? "$(value < 0 ? "-" : "")0x$(string(abs(value); base = 16))" : string(value)
        return text, Map("type" => "int", MARK => String(nameof(typeof(value))))
    elseif value isa Union{Complex{Int},Complex{Bool}}
        return pack_number(value), Map("type" => "complex", MARK => "Complex")
    elseif value isa Union{Random.Xoshiro,Random.TaskLocalRNG}
        state = copy(value)
        return Any[getfield(state, i) for i in 1:nfields(state)], Map(MARK => "Xoshiro")
    elseif value isa Rational{Int}
        return Map("num" => numerator(value), "den" => denominator(value)), Map(MARK => "Rational")
    elseif value isa Union{UnitRange{Int},Base.OneTo{Int},StepRange{Int,Int}} &&
           is_short_of_limits(value)
        bounds = Map(
            "start" => first(value),
            "step" => step(value),
            "stop" => last(value) + sign(step(value)),
        )
        return bounds, Map("type" => "range")
    elseif value isa DataType && haskey(DTYPES, value)
        return "numpy.$(last(DTYPES[value]))", Map("type" => "class")
    end
    return ismissing(value) ? (nothing, Map(MARK => "Missing")) : nothing
end

is_short_of_limits(range::AbstractRange{Int})::Bool = typemin(Int) < last(range) < typemax(Int)

unpack_number(value) = value isa Map ? complex(value["real"], value["imag"]) : value::Real

"The attributes may have been edited since their types were recorded."
function exactly(type::Type, value)
    number = Base.convert(type, unpack_number(value))
    return isequal(number, unpack_number(value)) ? number : error("it is no $type")
end

"Nested lists, whose last axis runs fastest."
function unpack_nested(value, info::Map)::Array
    items, shape = Any[value], Int[]
    while !isempty(items) && all(item -> item isa Vector, items)
        allequal(map(length, items)) || error("its rows differ in length")
        push!(shape, length(first(items)))
        items = Any[item for row in items for item in row]
    end
    type = number_type(info["dtype"])
    flat = isnothing(type) ? Vector{String}(items) : type[exactly(type, item) for item in items]
    return from_row_major(flat, get(info, "shape", shape))
end

function from_row_major(flat::Vector, shape::Vector)::Array
    length(shape) <= MOST_PARTS || error("it has more than $MOST_PARTS axes")
    length(shape) == 1 && length(flat) == only(shape) && return flat
    return reverse_axes(reshape(flat, Tuple(reverse(Vector{Int}(shape)))))
end

reverse_axes(array::Array) = ndims(array) < 2 ? array : permutedims(array, ndims(array):-1:1)

function unpack_integer(text::String, mark)::Integer
    occursin(r"^-?(0x[0-9a-f]+|\d{1,8192})$", text) || error("it is no integer, or too long")
    return get(Dict("Int128" => Int128, "UInt128" => UInt128), mark, BigInt)(parse(BigInt, text))
end

"Throws for a value that is not of its type."
function unpack_leaf(@nospecialize(value), info::Map)
    kind, mark = get(info, "type", nothing), get(info, MARK, nothing)
    get(info, "raw", false) === true && error("Julia has no type for $(info["dtype"])")
    if kind == "scalar"
        type = number_type(info["dtype"])
        return isnothing(type) ? value::String : exactly(type, value)
    end
    kind == "array" && return unpack_nested(value, info)
    kind == "complex" &&
        return mark == "Complex" ? unpack_number(value) : exactly(ComplexF64, value)
    kind == "int" && return unpack_integer(value, mark)
    kind in ("class", "dtype") && return get(TYPES_BY_DTYPE, chopprefix(value, "numpy."), value)
    if kind == "range"
        start, step, stop = (value[name]::Int for name in ("start", "step", "stop"))
        return step == 1 ? (start:Base.checked_sub(stop, 1)) :
               (start:step:Base.checked_sub(stop, sign(step)))
    end
    mark == "Xoshiro" && return Random.Xoshiro(map(UInt64, value::Vector)...)
    mark == "Rational" && return value["num"] // value["den"]
    mark == "Missing" && return isnothing(value) ? missing : value
    bytes =
        get(info, "hex", false) === true ? hex2bytes(value::String) : Vector{UInt8}(value::String)
    kind in ("bytes", "bytearray") && return bytes
    kind in (nothing, "str", "path", "posix_path", "windows_path") || error("that type is unknown")
    return get(FROM_TEXT, mark, identity)(String(bytes))
end

# The element types of containers. A file can name only these, and nothing is evaluated.
const ELEMENT_TYPES = Dict{String,Type}(
    string(type) => type for type in [
        keys(DTYPES)...,
        Any,
        Number,
        Real,
        Integer,
        AbstractFloat,
        Rational{Int},
        Complex{Int},
        String,
        Symbol,
        Char,
        Nothing,
        Missing,
        Array,
        Dict,
        Set,
        Tuple,
        Union,
    ]
)
const ELEMENT_NAMES = Dict{Type,String}(type => name for (name, type) in ELEMENT_TYPES)

"A name, a list such as `[\"Array\", \"Float64\", 1]`, or `nothing` for any other type."
function spell_type(@nospecialize(type))
    type isa Int && return type
    haskey(ELEMENT_NAMES, type) && return ELEMENT_NAMES[type]
    parts = if type isa Union
        (Union, type.a, type.b)
    elseif type isa DataType && type.name.wrapper in (Array, Dict, Set, Tuple)
        (type.name.wrapper, type.parameters...)
    else
        return nothing
    end
    spelled = Any[spell_type(part) for part in parts]
    return nothing in spelled || count_parts(spelled) > MOST_PARTS ? nothing : spelled
end

# A number is an array's rank, which costs as much as so many parts.
count_parts(@nospecialize(spelled))::Int =
    spelled isa Vector ? sum(count_parts, spelled; init = 0) :
    spelled isa Int ? clamp(spelled, 1, MOST_PARTS + 1) : 1

function parse_type(@nospecialize(spelled))
    spelled isa Int && return spelled
    spelled isa String && return ELEMENT_TYPES[spelled]
    return parse_type(first(spelled)){map(parse_type, spelled[2:end])...}
end

"The element type that was `spelled` if it holds these items, and else the narrowest that does."
function element_type(@nospecialize(spelled), items)::Type
    type = isnothing(spelled) || count_parts(spelled) > MOST_PARTS ? nothing : parse_type(spelled)
    type isa Type && all(item -> item isa type, items) && return type
    return isempty(items) ? Any : mapreduce(typeof, Base.promote_typejoin, items)
end
