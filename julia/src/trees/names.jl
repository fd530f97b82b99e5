# The names under which a dict's members are stored (docs/formats/trees.md).

const MOST_NAME = 1000

spell_key(key::Tuple)::String = join(map(spell_key, key), ",")
spell_key(@nospecialize(key))::String = string(key)

function is_name(text::String)::Bool
    is_part(part) = part ∉ ("", ".", "..")
    return length(text) <= MOST_NAME && all(is_in_name, text) && all(is_part, eachsplit(text, '/'))
end

is_in_name(character::Char)::Bool = isvalid(character) && character >= ' ' && character != '\x7f'

"The paths that a name with slashes lies inside of."
groups_of(name::String)::Vector{String} = [name[1:prevind(name, i)] for i in findall('/', name)]

"A text is its own name if it can be. None of the names is a path inside another."
function name_members(keys::Vector{Any})::Vector{String}
    spellings = String[spell_key(key) for key in keys]
    names, taken, groups = copy(spellings), Set{String}(), Set{String}()
    repeats = Dict{String,Int}()
    is_free(name::String) =
        is_name(name) && name ∉ taken && name ∉ groups && isdisjoint(groups_of(name), taken)
    rank(i::Int) = (!(keys[i] isa AbstractString), '/' in spellings[i], spellings[i])
    for i in sortperm(map(rank, eachindex(keys)))
        if !is_free(names[i])
            keep(character::Char) = is_in_name(character) && character != '/' ? character : '_'
            stem = names[i] = map(keep, first(spellings[i], MOST_NAME - 20))
            while !is_free(names[i])
                names[i] = "$stem~$(repeats[stem] = get(repeats, stem, 0) + 1)"
            end
        end
        push!(taken, names[i])
        union!(groups, groups_of(names[i]))
    end
    return names
end
