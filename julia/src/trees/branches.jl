# The places in a stored tree, which come from its attributes, its types and its objects' paths.

mutable struct Branch
    const name::String
    const above::Union{Branch,Nothing}
    const value::Any
    const types::Map
    const info::Map
    "The rest of the path, and the index, of each object at or below it."
    const objects::Vector{Pair{SubString{String},Int}}
    members::Union{Dict{String,Branch},Nothing}
    result::Any
    is_begun::Bool
end

function Branch(
    name::String,
    above,
    @nospecialize(value),
    @nospecialize(types),
    objects = Pair{SubString{String},Int}[],
)
    node = as_map(types)
    return Branch(
        name,
        above,
        value,
        node,
        as_map(get(node, INFO, nothing)),
        objects,
        nothing,
        ABSENT,
        false,
    )
end

path_of(self::Branch)::String = isnothing(self.above) ? "" : "$(path_of(self.above))/$(self.name)"
shown_path(self::Branch)::String = isnothing(self.above) ? "/" : brief(path_of(self))

"The index of the object that it is."
function object_index(self::Branch)::Union{Int,Nothing}
    return !isempty(self.objects) && isempty(first(self.objects[1])) ? last(self.objects[1]) :
           nothing
end

"The name that `rest` starts with, which may hold slashes, and what follows it."
function split_name(rest::SubString{String}, names::AbstractDict)::Tuple{String,SubString{String}}
    stops = [findall('/', rest); ncodeunits(rest) + 1]
    name_before(stop::Int) = SubString(rest, 1, prevind(rest, stop))
    stop = stops[something(findfirst(stop -> haskey(names, name_before(stop)), stops), 1)]
    return name_before(stop), SubString(rest, min(stop, ncodeunits(rest)) + 1)
end

function members(self::Branch)::Dict{String,Branch}
    isnothing(self.members) || return self.members
    is_list = self.value isa Vector && isempty(self.objects)
    values =
        is_list ? Map(string(i - 1) => item for (i, item) in enumerate(self.value)) :
        as_map(self.value)
    below = Dict{String,Vector{Pair{SubString{String},Int}}}()
    for (path, index) in (isnothing(object_index(self)) ? self.objects : empty(self.objects))
        name, rest = split_name(path, self.types)
        push!(get!(valtype(below), below, name), rest => index)
    end
    names = union(keys(values), keys(below), setdiff(keys(self.types), [INFO]))
    return self.members = Dict{String,Branch}(
        name => Branch(
            name,
            self,
            get(values, name, ABSENT),
            name == INFO ? nothing : get(self.types, name, nothing),
            get(valtype(below), below, name),
        ) for name in names
    )
end

function move_links!(@nospecialize(types), prefix::String)::Nothing
    for (name, member) in as_map(types)
        name == INFO || move_links!(member, prefix)
        for key in intersect(("link", "same_as"), name == INFO ? keys(as_map(member)) : ())
            member[key] = "$prefix$(member[key])"
        end
    end
    return nothing
end

"An HDF5 file of several documents has each one's attributes and types under its path."
function nest_documents!(tree::Map; has_links::Bool)::Nothing
    for path in [key for (key, own) in tree if startswith(key, "/") && own isa Map]
        groups..., name = split(path[2:end], '/')
        parent = foldl((at, group) -> at isa Map ? get!(Map, at, group) : at, groups; init = tree)
        if !isempty(name) && parent isa Map && !haskey(parent, name)
            parent[name] = pop!(tree, path)
            has_links && move_links!(parent[name], path)
        end
    end
    return nothing
end

function root_branch(document::Document)::Branch
    values, types = attributes(document), as_map(read_value(C.document_types(document)))
    if !haskey(as_map(get(types, INFO, nothing)), "type")
        nest_documents!(values; has_links = false)
        nest_documents!(types; has_links = true)
    end
    objects = Pair{SubString{String},Int}[
        strip(path, '/') => i - 1 for (i, path) in enumerate(keys(document))
    ]
    return Branch(
        "",
        nothing,
        isempty(values) && !isempty(objects) ? ABSENT : values,
        types,
        objects,
    )
end

"A plain array with several axes, or `nothing`."
function find_matrix(self::Branch, document::Document)::Union{Branch,Nothing}
    index = object_index(self)
    if !isnothing(index)
        object = object_at(document, index)
        return object isa Tensor && ndims(object) > 1 && is_bare(object) ? self : nothing
    elseif get(self.info, "type", nothing) == "array"
        return self.value isa Vector && any(row -> row isa Vector, self.value) ? self : nothing
    end
    for member in (isempty(self.types) && isempty(self.objects) ? () : values(members(self)))
        found = find_matrix(member, document)
        isnothing(found) || return found
    end
    return nothing
end

const MOST_LINKS = 100

function find_branch(root::Branch, path::AbstractString, links_left::Int = MOST_LINKS)::Branch
    branch, rest = root, strip(String(path), '/')
    while !isempty(rest)
        target = get(branch.info, "link", nothing)
        target isa String &&
            links_left > 0 &&
            return find_branch(root, "$target/$rest", links_left - 1)
        own = members(branch)
        name, rest = split_name(rest, own)
        if !haskey(own, name)
            names =
                [first(sort!(map(brief, collect(keys(own)))), 20); fill("...", length(own) > 20)]
            held = isempty(own) ? "has no members" : "holds $(join(names, ", "))"
            fail(NotFound, "there is no $(repr(brief(path))); $(shown_path(branch)) $held")
        end
        branch = own[name]
    end
    return branch
end
