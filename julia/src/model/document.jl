"""
The objects of a file by path: `document["psi"]`, with `keys`, `haskey` and iteration as for a dict.
`document[]` is its main object. The property `format` names the file's.
"""
mutable struct Document <: Wrapper
    handle::Handle
    const is_loaded::Bool
end

const DOCUMENT_GETTERS = (format = C.document_format,)
getters(::Document) = DOCUMENT_GETTERS

attributes(self::Document)::Map = as_map(read_value(C.document_attributes(self)))

add!(self::Document, path::String, object::Tensor) = C.document_add_tensor(self, path, object)
add!(self::Document, path::String, object::Chain) = C.document_add_chain(self, path, object)
add!(self::Document, path::String, object::Network) = C.document_add_network(self, path, object)

new_document()::Document = Document(C.document_new(context()), false)

function alone(object::Object)::Document
    self = new_document()
    add!(self, "/", object)
    return self
end

"A document of one object of another, which the two share. `index` is C's, as below."
function alone(source::Document, index::Int)::Document
    self = new_document()
    C.document_add_from(self, C.document_path(source, index), source, index)
    return self
end

function find_object(self::Document, path::Union{AbstractString,Nothing})::Int
    index = Ref(0)
    C.document_find(self, path, index)
    return index[]
end

function object_at(self::Document, index::Int)::Object
    kind = C.document_kind(self, index)
    kind == C.TENSOR && return Tensor(C.document_tensor_at(self, index), is_loaded(self))
    kind in (C.MPS, C.MPO) && return Chain(C.document_chain_at(self, index), is_loaded(self))
    kind == C.NETWORK && return Network(C.document_network_at(self, index), is_loaded(self))
    fail(Version, "a $(C.kind_name(kind)) needs a newer package Tnio")
end

Base.length(self::Document) = Int(C.document_num_objects(self))
Base.keys(self::Document) = String[C.document_path(self, i) for i in 0:(length(self) - 1)]
Base.values(self::Document) = Object[object_at(self, i) for i in 0:(length(self) - 1)]
Base.getindex(self::Document, path::AbstractString) = object_at(self, find_object(self, path))
Base.getindex(self::Document) = object_at(self, find_object(self, nothing))

function Base.haskey(self::Document, path::AbstractString)
    try
        find_object(self, path)
        return true
    catch error
        error isa NotFoundError ? false : rethrow()
    end
end

function Base.iterate(self::Document, index::Int = 0)
    index < length(self) || return nothing
    return C.document_path(self, index) => object_at(self, index), index + 1
end

# The collector closes the file, once no object from it is left that a thread could be reading.
function Base.close(self::Document)
    setfield!(self, :handle, borrowed(C_NULL, nothing))
    return nothing
end

"Frees at once a document from which nothing is in use any more."
discard(self::Document) = finalize(getfield(self, :handle))

function Base.show(io::IO, self::Document)
    isnull(getfield(self, :handle)) && return print(io, "Tnio.Document, closed")
    print(io, "Tnio.Document", isnothing(self.format) ? "" : " in $(self.format)", ": ")
    join(io, [first(keys(self), 20); fill("...", length(self) > 20)], ", ")
end

function tensors(self::Document)::Vector{Tensor}
    found = Tensor[]
    for index in 0:(length(self) - 1)
        cursor = Ref(0)
        while true
            next = C.document_next_tensor(self, index, cursor)
            isnull(next) && break
            push!(found, Tensor(next, is_loaded(self)))
        end
    end
    return found
end

function fit(self::Document, given::Settings)::Document
    return Document(with_options(options -> C.document_fit(self, nothing, options), given), false)
end

"As the first members of `tnio_capabilities`."
struct Capabilities
    struct_size::UInt32
    holds::UInt32
    needs::UInt32
    prefers::UInt32
    scalars::Ptr{Cstring}
    kinds::Ptr{Cstring}
end

"Reshapes it for a package that holds only such objects."
function fit_to(
    self::Document,
    given::Settings;
    holds::Int,
    needs::Int,
    scalars::Vector{String},
    kinds::Vector{String},
)::Document
    lists = (Texts(scalars), Texts(kinds))
    GC.@preserve lists begin
        pointers = (pointer(push!(list.pointers, C_NULL)) for list in lists)
        capabilities = Ref(Capabilities(sizeof(Capabilities), holds, needs, 0, pointers...))
        return Document(
            with_options(options -> C.document_fit(self, capabilities, options), given),
            false,
        )
    end
end

"All numbers in memory, verified and column-major."
function loaded(self::Document, given::Settings = Settings())::Document
    all_tensors = tensors(self)
    is_by_rows(tensor::Tensor) = C.tensor_order(tensor) == C.ROW_MAJOR && ndims(tensor) > 1
    turns =
        any(is_by_rows, all_tensors) &&
        all(tensor -> C.tensor_has_plugins(tensor) != 0, all_tensors)
    result = turns ? fit(self, Settings("order" => "column")) : self
    weigh!(handle(result), sum(C.tensor_size, all_tensors; init = 0))
    with_options(options -> C.document_load(result, options), only_keys(given, "threads"))
    return Document(handle(result), true)
end

"A copy that shares no memory."
function Base.copy(self::Document)::Document
    output, size = C.output_to_memory(), Ref(0)
    with_options(options -> C.save_to(self, output, options), Settings("format" => "cbor"))
    try
        data = C.output_data(output, size)
        input = C.input_from_memory(data, size[], "a copy")
        reading = Settings("format" => "cbor", "any_gauge" => "true")
        return loaded(
            Document(
                with_options(options -> C.open_from(context(), input, options), reading),
                false,
            ),
        )
    finally
        finalize(output)
    end
end

Base.copy(self::Object) = object_at(copy(alone(self)), 0)
function Base.deepcopy_internal(self::Union{Object,Document}, seen::IdDict)
    get!(() -> copy(self), seen, self)
end

function Base.Array(self::Tensor)
    dense = is_bare(self) ? self : object_at(fit(alone(self), Settings("format" => "dense")), 0)
    return read_array(dense)
end
