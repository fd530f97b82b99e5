# Puts a tree of results together again from a document (docs/formats/trees.md).

"HDF5.jl reverses the axes of the arrays in these files, and so does this package."
const REVERSED_FORMATS = ("itensor", "h5plain")
const CONTAINERS =
    ("dict", "ordered_dict", "pairs", "list", "tuple", "set", "frozenset", "masked", "object_array")
# Links add to the depth of a tree.
const MOST_BUILDING = 10 * MOST_DEPTH

"Reads only the objects of the branches that it is asked for."
mutable struct Unpacker
    const root::Branch
    const document::Union{Document,Nothing}
    "The option `strict`."
    const given::Settings
    const notes::Vector{String}
    "What a save of the result would not bring back, though it is worth no note."
    const losses::Vector{String}
    depth::Int
end

function Unpacker(root::Branch, document, given::Settings)
    Unpacker(root, document, given, String[], String[], 0)
end

function note!(self::Unpacker, branch::Branch, text::String)
    push!(self.notes, "$(shown_path(branch)): $text")
end
reverses_axes(self::Unpacker)::Bool =
    !isnothing(self.document) && self.document.format in REVERSED_FORMATS

"`ABSENT` if only its type is left, as after a conversion of one object."
function build!(self::Unpacker, branch::Branch)
    if isempty(branch.types) && isempty(branch.objects) && !(branch.value isa Union{Map,Vector})
        return branch.value
    elseif !branch.is_begun
        (self.depth += 1) <= MOST_BUILDING ||
            fail(Limit, "it is nested more than $MOST_BUILDING deep")
        branch.is_begun = true
        branch.result = follow!(self, branch)
        self.depth -= 1
    end
    return branch.result
end

function follow!(self::Unpacker, branch::Branch)
    is_empty = branch.value === ABSENT && isempty(branch.objects)
    target = get(branch.info, is_empty && haskey(branch.info, "link") ? "link" : "same_as", nothing)
    original = try
        target isa String ? find_branch(self.root, target) : nothing
    catch error
        error isa NotFoundError ? nothing : rethrow()
    end
    # One of the two copies may have been edited.
    if !isnothing(original) && (is_empty || isequal(original.value, branch.value))
        result = build!(self, original)
        result === ABSENT || return result
    end
    index = object_index(branch)
    isnothing(index) || return build_object!(self, branch, index)
    if haskey(branch.info, "adapter")
        note!(self, branch, "it is given as its parts, since only Python makes it of them")
    end
    return build_value!(self, branch)
end

"""
Gives `make()`, or what is stored if that is not of its recorded type, which a file may make
anything.
"""
function or_stored(make, self::Unpacker, branch::Branch, @nospecialize(stored))
    try
        return make()
    catch error
        error isa Union{InterruptException,OutOfMemoryError} && rethrow()
        kind = brief(string(get(branch.info, "type", get(branch.info, MARK, "dict"))))
        cause = error isa Union{ErrorException,Error} ? " ($(brief(error.msg)))" : ""
        note!(self, branch, "it is given as it is stored, not as a $kind$cause")
        return stored
    end
end

"The first word of its mark, if that names another package's type."
function live_name(@nospecialize(mark))::Union{String,Nothing}
    return mark isa Vector && !isempty(mark) && haskey(PACKAGES, first(mark)) ? first(mark) :
           nothing
end

function build_value!(self::Unpacker, branch::Branch)
    kind, mark, value =
        get(branch.info, "type", nothing), get(branch.info, MARK, nothing), branch.value
    name = live_name(mark)
    if kind == "single" && keys(members(branch)) == Set(["value"])
        return build!(self, members(branch)["value"])
    elseif !isnothing(name) && value !== ABSENT && isempty(branch.objects)
        haskey(REVIVERS, name) &&
            return or_stored(() -> REVIVERS[name](mark, value), self, branch, value)
        note!(
            self,
            branch,
            "this $name is given as plain data, since $(PACKAGES[name]) is not loaded",
        )
        return value
    end
    is_container =
        isnothing(kind) ? value isa Union{Map,Vector} && mark ∉ ("Rational", "Xoshiro") :
        kind in CONTAINERS
    if isempty(branch.objects) && value !== ABSENT && !is_container
        isnothing(kind) && isnothing(mark) && return value
        return or_stored(
            () -> oriented(self, unpack_leaf(value, branch.info), branch.info),
            self,
            branch,
            value,
        )
    end
    stored = build_members!(self, branch)
    return stored === ABSENT ? ABSENT :
           or_stored(() -> as_container(self, branch, stored), self, branch, stored)
end

function oriented(self::Unpacker, @nospecialize(leaf), info::Map)
    return leaf isa Array ? masked(reverses_axes(self) ? reverse_axes(leaf) : leaf, info) : leaf
end

"TeNPy's masked arrays have a value in the place of what is missing."
function masked(array::Array, info::Map)::Array
    return haskey(info, "fill") ? replace(array, unpack_number(info["fill"]) => missing) : array
end

function build_members!(self::Unpacker, branch::Branch)
    value = branch.value
    if isempty(branch.objects) && !(value isa Union{Map,Vector,Absent})
        return value
    elseif isempty(branch.objects) && value isa Vector
        is_plain = keys(branch.types) ⊆ (INFO,) && !any(item -> item isa Union{Map,Vector}, value)
        return is_plain ? copy(value) :
               Any[build!(self, members(branch)[string(i - 1)]) for i in eachindex(value)]
    elseif !(value isa Union{Map,Absent})
        note!(self, branch, "an attribute under the name of this group of objects is left out")
    end
    own = members(branch)
    built = Map(name => build!(self, own[name]) for name in sort!(collect(keys(own))))
    filter!(entry -> last(entry) !== ABSENT, built)
    return isempty(built) && value === ABSENT && get(branch.info, "length", 1) != 0 ? ABSENT : built
end

mark_part(@nospecialize(mark), index::Int) = mark isa Vector ? get(mark, index, nothing) : nothing

function as_dict(keys::Vector, items::Vector, @nospecialize(mark))::Dict
    key_type = isempty(keys) && isnothing(mark) ? String : element_type(mark_part(mark, 2), keys)
    dict = Dict{key_type,isnothing(mark) ? Any : element_type(mark_part(mark, 3), items)}(
        zip(keys, items),
    )
    return length(dict) == length(keys) == length(items) ? dict : error("its keys are not distinct")
end

function unpack_key(info::Map, name::String)
    packed = get(as_map(get(info, "keys", nothing)), name, nothing)
    isnothing(packed) && return name
    branch = Branch("", nothing, packed[1], get(packed, 2, nothing))
    own = Unpacker(branch, nothing, Settings())
    key = build!(own, branch)
    return isempty(own.notes) ? key : error("a key: $(first(own.notes))")
end

function as_container(self::Unpacker, branch::Branch, @nospecialize(stored))
    info = branch.info
    kind, mark = get(info, "type", stored isa Vector ? "list" : "dict"), get(info, MARK, nothing)
    if kind in ("dict", "ordered_dict")
        names = union(
            filter(in(keys(stored::Map)), get(info, "order", [])),
            sort!(collect(keys(stored))),
        )
        items = Any[stored[name] for name in names]
        own_keys = Any[unpack_key(info, name) for name in names]
        mark == "NamedTuple" && return NamedTuple{Tuple(map(Symbol, own_keys))}(Tuple(items))
        kind == "ordered_dict" &&
            note!(self, branch, "the order of its keys is lost, as a Dict has none")
        return as_dict(own_keys, items, mark)
    end
    kind == "pairs" &&
        length(stored) == 2 &&
        return as_dict(stored["keys"], stored["values"], nothing)
    if kind == "masked"
        push!(self.losses, "$(shown_path(branch)): the numbers under its mask")
        return ifelse.(stored["mask"], missing, stored["data"])
    end
    if stored isa Map
        length(stored) == info["length"] || error("it has not all its items")
        stored = Any[stored[string(i)] for i in 0:(length(stored) - 1)]
    end
    return as_sequence(kind, stored::Vector, info)
end

function as_sequence(kind::String, items::Vector, info::Map)
    mark = get(info, MARK, nothing)
    kind == "tuple" && return mark == "Pair" ? Pair(items...) : Tuple(items)
    typed = Vector{element_type(mark_part(mark, 2), items)}(items)
    kind in ("set", "frozenset") && return Set(typed)
    kind == "object_array" && return from_row_major(typed, info["shape"])
    return kind == "list" ? typed : error("that type is unknown")
end

function came_from_itensor(object::Object)::Bool
    is_own(tensor::Tensor) =
        ndims(tensor) > 0 &&
        all(leg -> !isnull(C.value_get(C.leg_attributes(leg), "itensor")), legs(tensor))
    object isa Tensor && return is_own(object)
    return object isa Chain &&
           object.boundary === :finite &&
           length(object) > 0 &&
           all(is_own, object)
end

"The mark of an object that has lost its own, or is from ITensor's file."
function implied_mark(object::Object, info::Map)::Union{Vector,Nothing}
    (haskey(info, "type") || haskey(info, "adapter") || !came_from_itensor(object)) &&
        return nothing
    name = object isa Tensor ? "ITensor" : uppercase(String(object.kind))
    return haskey(REVIVERS, name) ? Any[name] : nothing
end

"A conversion that gives a note has left something behind, which a save must not destroy."
function revive!(self::Unpacker, revive, mark::Vector, index::Int)
    try
        return revive(mark, self.document, index, Settings("strict" => "true"))
    catch error
        error isa LossyError || rethrow()
        push!(self.losses, first(split(error.msg, " (refused")))
        return revive(mark, self.document, index, self.given)
    end
end

function build_object!(self::Unpacker, branch::Branch, index::Int)
    branch.value === ABSENT ||
        note!(self, branch, "attributes under the name of this object are left out")
    object, info = object_at(self.document, index), branch.info
    mark = get(() -> implied_mark(object, info), info, MARK)
    name = live_name(mark)
    if haskey(REVIVERS, name)
        try
            return revive!(self, REVIVERS[name], mark, index)
        catch error
            error isa Union{UnsupportedError,MismatchError} || rethrow()
            note!(self, branch, "this $name is given as tnio's own object: $(error.msg)")
        end
    elseif !isnothing(name)
        note!(
            self,
            branch,
            "this $name is given as tnio's own object, since $(PACKAGES[name]) is not loaded",
        )
    elseif haskey(info, "adapter")
        push!(
            self.losses,
            "$(shown_path(branch)): the details from which Python makes it an object of $(brief(string(info["adapter"])))",
        )
    elseif object isa Tensor && is_bare(object) && get(info, "type", nothing) != "tnio"
        if haskey(SCALARS, object.scalar)
            array = read_array(object; reversed = reverses_axes(self))
            return or_stored(() -> from_array(array, info), self, branch, array)
        end
        note!(self, branch, "it is given as a Tensor, since Julia has no type for $(object.scalar)")
    end
    # Into memory of its own, so that keeping it does not keep the others.
    return object_at(loaded(alone(self.document, index)), 0)
end

function from_array(array::Array, info::Map)
    kind = get(info, "type", "array")
    get(info, "raw", false) === true && return from_raw(array, info["dtype"])
    kind == "scalar" && return only(array)
    kind == "tuple" && return Tuple(array)
    kind in ("set", "frozenset") && return Set(array)
    return masked(array, info)
end

"NumPy's large arrays of texts. The bytes of each element lie along the last axis."
function from_raw(bytes::Array{UInt8}, dtype::String)::Array{String}
    is_wide = startswith(dtype, "<U")
    is_wide || startswith(dtype, "S") || error("Julia has no type for $dtype")
    return map(eachslice(bytes; dims = Tuple(1:(ndims(bytes)-1)))) do own
        text =
            is_wide ? String(Char.(ltoh.(reinterpret(UInt32, collect(own))))) : String(collect(own))
        return String(rstrip(text, '\0'))
    end
end
