# What the extensions provide for other packages' objects.

"""
    take_apart(value, lent) -> (content, mark), or nothing

The content is an `Object`, whose numbers may be in `lent`, or plain data. The mark is a list that
starts with a key of `REVIVERS`, and is stored among the types.
"""
take_apart(@nospecialize(value), ::Lent) = nothing

"A value that can be saved in the place of one that cannot, and has all its data."
simplify(@nospecialize(value)) = value

"The kind of object, as C numbers it, that a package's type is made of."
kind_for(::Type)::Int = 0

"""
    export_object(type, document, index, settings)

The package's object for one of a document's. It shares no memory with that.
"""
function export_object(type::Type, ::Document, ::Int, ::Settings)
    throw(ArgumentError("tnio makes no $type; load ITensorMPS or MPSKit for a state"))
end

function refuse_kind(document::Document, index::Int, wanted::String)
    path, kind = C.document_path(document, index), C.kind_name(C.document_kind(document, index))
    fail(
        Mismatch,
        "$(path == "/" ? "the object" : path) is of the kind $kind, so it cannot be $wanted; the keyword object names another",
    )
end

"""
By the first word of a mark: `revive(mark, document, index, settings)`, or `revive(mark, value)` for
plain data.
"""
const REVIVERS = Dict{String,Function}()

"The package that provides each of those."
const PACKAGES = Dict(
    "ITensor" => "ITensors",
    "Index" => "ITensors",
    "QN" => "ITensors",
    "MPS" => "ITensorMPS",
    "MPO" => "ITensorMPS",
    "TensorMap" => "TensorKit",
    "Sector" => "TensorKit",
    "FiniteMPS" => "MPSKit",
)

"Whether the numbers of ITensors have automatic fermion signs now. Its extension replaces this."
const HAS_AUTOMATIC_SIGNS = Ref{Function}(Returns(false))

"""
    adopt(value)

A `Tensor` or `Chain` with a copy of another package's tensor or state.
"""
function adopt(value)::Object
    value isa Object && return value
    value isa AbstractArray{<:Number} && return Tensor(value)
    lent = Lent()
    parts = take_apart(value, lent)
    if isnothing(parts) || !(first(parts) isa Object)
        throw(ArgumentError("a $(typeof(value)) is no tensor or chain that tnio knows"))
    end
    return GC.@preserve lent copy(first(parts))
end

"For the constructors of the packages' types."
function export_object(type::Type, object::Object, options)
    export_object(type, alone(object), 0, settings(options))
end
