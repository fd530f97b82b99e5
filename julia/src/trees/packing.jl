# Takes a tree of results apart into objects, attributes and their types (docs/formats/trees.md).

const MOST_DEPTH = 100

"In place of a value, for a node that has no attribute."
struct Absent end
const ABSENT = Absent()

struct Node
    value::Any
    types::Map
    "Whether it is or holds an object or a link, so that it cannot be in a list of values."
    is_placed::Bool
end

function Node(@nospecialize(value), info::Map; is_placed::Bool = false, members::Map = Map())
    Node(value, isempty(info) ? members : push!(members, INFO => info), is_placed)
end

"Without a `document` it packs a key, which has no place for objects."
Base.@kwdef mutable struct Packer
    const document::Union{Document,Nothing}
    const lent::Lent = Lent()
    const reverses_axes::Bool = false
    const notes::Vector{String} = String[]
    const keys::Vector{Any} = Any[]
    const open::IdDict{Any,Nothing} = IdDict{Any,Nothing}()
    # The first paths of what is stored once, and of small containers that are stored again.
    const large::IdDict{Any,String} = IdDict{Any,String}()
    const small::IdDict{Any,String} = IdDict{Any,String}()
    const objects::Vector{Pair{String,Object}} = Pair{String,Object}[]
    visits::Int = 0
end

place(self::Packer)::String = "value" * join("[$(first(repr(key), 60))]" for key in self.keys)

function note!(self::Packer, text::String)::Nothing
    push!(self.notes, length(self.notes) < MOST_NOTES ? "$(place(self)): $text" : text)
    return nothing
end

function pack!(self::Packer, @nospecialize(value), path::String)::Node
    self.visits += 1
    leaf = pack_leaf(value)
    isnothing(leaf) || return Node(leaf...)
    haskey(self.open, value) && fail(Unsavable, "it holds itself")
    haskey(self.large, value) &&
        return Node(ABSENT, Map("link" => self.large[value]); is_placed = true)
    length(self.open) < MOST_DEPTH || fail(Limit, "it is nested more than $MOST_DEPTH deep")
    visits = self.visits
    self.open[value] = nothing
    node = pack_content!(self, value, path)
    delete!(self.open, value)
    isnothing(self.document) && return node
    is_object = !isempty(self.objects) && first(last(self.objects)) == path
    if is_object || self.visits - visits > SMALL
        self.large[value] = path
    elseif value isa Union{Dict,Array,Set} && get!(self.small, value, path) != path
        get!(Map, node.types, INFO)["same_as"] = self.small[value]
    end
    return node
end

function pack_content!(self::Packer, @nospecialize(value), path::String)::Node
    if value isa Object
        is_taken_for_other =
            !isnothing(implied_mark(value, Map())) || (value isa Tensor && is_bare(value))
        return pack_object!(self, value, path, is_taken_for_other ? Map("type" => "tnio") : Map())
    end
    live = take_apart(value, self.lent)
    if !isnothing(live)
        content, info = first(live), Map(MARK => last(live))
        return content isa Object ? pack_object!(self, content, path, info) : Node(content, info)
    elseif (simpler = simplify(value)) !== value
        note!(self, "a $(nameof(typeof(value))) comes back as a $(nameof(typeof(simpler)))")
        return pack_content!(self, simpler, path)
    elseif value isa AbstractArray
        return pack_array!(self, value, path)
    elseif value isa NamedTuple
        return pack_mapping!(
            self,
            Any[String.(keys(value))...],
            Any[value...],
            path,
            Map(MARK => "NamedTuple"),
        )
    elseif value isa Union{Tuple,Pair}
        info = value isa Pair ? Map("type" => "tuple", MARK => "Pair") : Map("type" => "tuple")
        return pack_items!(self, Any[item for item in value], path, info)
    elseif value isa AbstractDict
        return pack_dict!(self, value, path)
    elseif value isa AbstractSet
        value isa Set || note!(self, "a $(nameof(typeof(value))) comes back as a Set")
        info = Map("type" => "set", MARK => Any["Set", spell_type(eltype(value))])
        return pack_items!(self, sort!(Any[item for item in value]; by = repr), path, info)
    end
    hint = isstructtype(typeof(value)) && !(value isa Union{Function,Type,Number})
    fail(
        Unsavable,
        "tnio cannot hold a $(brief(string(typeof(value))))" * (hint ? "; give its parts" : ""),
    )
end

function pack_object!(self::Packer, object::Object, path::String, info::Map)::Node
    isnothing(self.document) && fail(Unsavable, "a tensor cannot be a key")
    push!(self.objects, path => object)
    return Node(ABSENT, info; is_placed = true)
end

"Whether its elements are all that it has."
function is_plain_array(array::Union{SubArray,Base.ReshapedArray,PermutedDimsArray})
    is_plain_array(parent(array))
end
is_plain_array(array::LinearAlgebra.AdjOrTrans) = is_plain_array(parent(array))
is_plain_array(array::AbstractArray) = array isa Union{Array,BitArray,AbstractRange,ReadBlock}

function as_array(self::Packer, @nospecialize(value::AbstractArray))::Array
    value isa Array && return value
    name = nameof(typeof(value))
    Base.has_offset_axes(value) && fail(Unsavable, "the indices of this $name do not start at 1")
    limit = C.context_limit(context(), "max_expanded_bytes")
    if length(value) > limit ÷ Base.elsize(Vector{eltype(value)}) && !(value isa SubArray)
        fail(Limit, "as an Array, this $name passes the limit max_expanded_bytes = $limit")
    end
    is_plain_array(value) || note!(self, "a $name comes back as an Array")
    return Array(value)
end

function pack_array!(self::Packer, @nospecialize(value::AbstractArray), path::String)::Node
    array = as_array(self, value)
    if haskey(SCALAR_IDS, eltype(array)) && !isnothing(self.document)
        symmetry = Symmetry()
        shape, order =
            self.reverses_axes ? (reverse(size(array)), C.ROW_MAJOR) : (size(array), C.COLUMN_MAJOR)
        tensor = new_tensor(symmetry, eltype(array), dense_legs(symmetry, shape); order)
        return pack_object!(self, lend!(self.lent, tensor, array), path, Map("type" => "array"))
    end
    all(i -> isassigned(array, i), eachindex(array)) || fail(Unsavable, "it has undefined elements")
    if array isa Array{String} && ndims(array) > 1 && !isempty(array) && all(is_text, array)
        rows(part) =
            ndims(part) == 1 ? Vector{Any}(part) :
            Any[rows(row) for row in eachslice(part; dims = 1)]
        dtype = "<U$(max(1, maximum(length, array)))"
        self.visits += length(array)
        return Node(
            rows(self.reverses_axes ? reverse_axes(array) : array),
            Map("type" => "array", "dtype" => dtype),
        )
    end
    info = Map("type" => "list", MARK => Any["Array", spell_type(eltype(array))])
    if ndims(array) != 1
        info["type"], info["shape"] = "object_array", Any[size(array)...]
    end
    return pack_items!(self, Vector{Any}(vec(reverse_axes(array))), path, info)
end

function pack_members!(
    self::Packer,
    keys,
    names::Vector{String},
    items::Vector{Any},
    path::String,
)::Vector{Node}
    return map(keys, names, items) do key, name, @nospecialize(item)
        push!(self.keys, key)
        node = pack!(self, item, "$path/$name")
        pop!(self.keys)
        return node
    end
end

# Only a node shows where a name with slashes ends in an object's path.
function member_types(names::Vector{String}, nodes::Vector{Node})::Map
    return Map(
        name => node.types for
        (name, node) in zip(names, nodes) if !isempty(node.types) || '/' in name
    )
end

function group(names::Vector{String}, nodes::Vector{Node}, info::Map)::Node
    values = Map(name => node.value for (name, node) in zip(names, nodes) if node.value !== ABSENT)
    is_placed = any(node -> node.is_placed, nodes)
    return Node(
        is_placed && isempty(values) ? ABSENT : values,
        info;
        is_placed,
        members = member_types(names, nodes),
    )
end

function pack_items!(self::Packer, items::Vector{Any}, path::String, info::Map)::Node
    names = String[string(i - 1) for i in eachindex(items)]
    nodes = pack_members!(self, eachindex(items), names, items, path)
    # The attributes of a document are a map, whatever its root stands for.
    if isempty(path) || any(node -> node.is_placed, nodes)
        return group(names, nodes, push!(info, "length" => length(nodes)))
    end
    return Node(Any[node.value for node in nodes], info; members = member_types(names, nodes))
end

"Its value, and its types if it has any."
function pack_key(self::Packer, @nospecialize(key))::Vector{Any}
    key isa Int || (key isa String && is_text(key)) ? (return Any[key]) : nothing
    node = at("the key $(brief(repr(key)))") do
        pack!(Packer(; document = nothing, self.open, self.notes), key, "/key")
    end
    return isempty(node.types) ? Any[node.value] : Any[node.value, node.types]
end

function pack_mapping!(
    self::Packer,
    keys::Vector{Any},
    items::Vector{Any},
    path::String,
    info::Map;
    is_ordered::Bool = true,
)::Node
    names = name_members(keys)
    if !is_ordered
        order = sortperm(names)
        keys, items, names = keys[order], items[order], names[order]
    end
    packed = (name => pack_key(self, key) for (name, key) in zip(names, keys))
    others = Map(name => own for (name, own) in packed if !isequal(own, [name]))
    isempty(others) || (info["keys"] = others)
    issorted(names) || (info["order"] = Vector{Any}(names))
    return group(names, pack_members!(self, keys, names, items, path), info)
end

function pack_dict!(self::Packer, @nospecialize(dict::AbstractDict), path::String)::Node
    dict isa Union{Dict,Base.Pairs} || note!(self, "a $(nameof(typeof(dict))) comes back as a Dict")
    info =
        dict isa Map ? Map() :
        Map(MARK => Any["Dict", spell_type(keytype(dict)), spell_type(valtype(dict))])
    own_keys, items = Any[key for key in keys(dict)], Any[item for item in values(dict)]
    return pack_mapping!(self, own_keys, items, path, info; is_ordered = !(dict isa Dict))
end

function root_of(node::Node, @nospecialize(tree))::Tuple{Map,Map}
    node.value === ABSENT && return Map(), node.types
    if !(
        tree isa Union{AbstractDict,NamedTuple} ||
        haskey(as_map(get(node.types, INFO, nothing)), "length")
    )
        members = isempty(node.types) ? Map() : Map("value" => node.types)
        return Map("value" => node.value), push!(members, INFO => Map("type" => "single"))
    end
    get!(get!(Map, node.types, INFO), "type", "dict")
    return node.value, node.types
end

"Calls `work` with the document for anything that `save` takes. It borrows the tree's numbers."
function with_document(work, @nospecialize(tree), given::Settings)
    tree isa Document && return work(tree)
    document = new_document()
    self = Packer(; document, reverses_axes = get(given, "format", "") in REVERSED_FORMATS)
    GC.@preserve self try
        node = try
            pack!(self, tree, "")
        catch error
            unsavable = error isa UnsupportedError ? Error{Unsavable}(error.msg, 0) : error
            rethrow(placed(unsavable, place(self)))
        end
        report(self.notes, given)
        for (path, object) in sort!(self.objects; by = entry -> replace(first(entry), '/' => '\0'))
            add!(document, isempty(path) ? "/" : path, object)
        end
        values, types = root_of(node, tree)
        write_value(C.document_attributes(document), values)
        write_value(C.document_types(document), types)
        return work(document)
    finally
        discard(document)
    end
end
