# Julia's concrete types have no subtypes, so the kinds of error form the hierarchy.
abstract type Kind end

"""
Any failure but a mistake in the call, which is Julia's `ArgumentError`. Each kind has a name, as in
`error isa Tnio.ChecksumError`. The fields are `msg` and `errno`, which may be 0.
"""
struct Error{K<:Kind} <: Exception
    msg::String
    errno::Int
end

for (kind, parent) in [
    :Corrupt => :Kind,
    :Truncated => :Corrupt,
    :Checksum => :Corrupt,
    :Format => :Kind,
    :Version => :Kind,
    :Mismatch => :Kind,
    :Gauge => :Mismatch,
    :Unsupported => :Kind,
    :Unsavable => :Unsupported,
    :Lossy => :Kind,
    :Limit => :Kind,
    :File => :Kind,
    :MissingFile => :File,
    :NotFound => :Kind,
    :Option => :Kind,
    :TooLarge => :Kind,
    :Allocation => :Kind,
    :Plugin => :Kind,
    :Config => :Kind,
    :Busy => :Kind,
    :Library => :Kind,
]
    @eval abstract type $kind <: $parent end
    @eval const $(Symbol(kind, :Error)) = Error{<:$kind}
end

# By the names that tnio_status_name gives.
const KINDS = Dict{String,Type}(
    "memory" => Allocation,
    "io" => File,
    "not_found" => NotFound,
    "format" => Format,
    "corrupt" => Corrupt,
    "truncated" => Truncated,
    "checksum" => Checksum,
    "version" => Version,
    "mismatch" => Mismatch,
    "gauge" => Gauge,
    "unsupported" => Unsupported,
    "lossy" => Lossy,
    "limit" => Limit,
    "overflow" => TooLarge,
    "plugin" => Plugin,
    "option" => Option,
    "config" => Config,
    "busy" => Busy,
)

function Base.showerror(io::IO, error::Error{K}) where {K}
    print(io, "Tnio.", K === Kind ? "" : nameof(K), "Error: ", error.msg)
end

@noinline fail(::Type{K}, message::AbstractString) where {K<:Kind} = throw(Error{K}(message, 0))

function exception(status::String, message::String, errno::Integer)::Exception
    status == "argument" && return ArgumentError(message)
    return Error{errno == Libc.ENOENT ? MissingFile : get(KINDS, status, Kind)}(message, errno)
end

placed(error::Error{K}, place::String) where {K} = Error{K}("$place: $(error.msg)", error.errno)
placed(error::ArgumentError, place::String) = ArgumentError("$place: $(error.msg)")
placed(error, ::String) = error

"Runs `work`, and puts `place` before the message of its error, unless that names it already."
function at(work, place::String)
    try
        return work()
    catch error
        rethrow(error isa Error && startswith(error.msg, place) ? error : placed(error, place))
    end
end

"Text from a file or a user, short and safe to print."
function brief(text::AbstractString)::String
    return escape_string(first(text, 100), ()) * (length(text) > 100 ? "..." : "")
end
