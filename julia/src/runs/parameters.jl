# A run's configuration (docs/reference/run-configuration.md).
# Its values are spelled as docs/formats/run-files.md says, so a job in Python can resume the run.

canonical_text(@nospecialize(spelled))::String = C.parameter_print(new_value(spelled))

function spell_real(value::Real)
    isfinite(value) || return Float64(value)
    typemin(Int64) <= value <= typemax(UInt64) && isinteger(value) && return Integer(big(value))
    Float64(value) == value && return Float64(value)
    value isa Integer || return nothing
    return Map("\$int" => "$(value < 0 ? "-" : "")0x$(string(abs(value); base = 16))")
end

function spell_parameter_key(@nospecialize(key), place::String, depth::Int)::String
    spelled = spell_parameter(key, "a key of $(isempty(place) ? "the parameters" : place)", depth)
    spelled isa String || return "\$" * canonical_text(spelled)
    return startswith(spelled, "\$") ? "\$" * spelled : spelled
end

function spell_parameters(entries, place::String, depth::Int)::Map
    spelled = Map()
    for (key, item) in entries
        name = spell_parameter_key(key, place, depth)
        inner = (isempty(place) ? "" : "$place.") * chopprefix(name, "\$")
        haskey(spelled, name) && fail(Config, "the configuration: two keys are both $inner")
        spelled[name] = spell_parameter(item, inner, depth + 1)
    end
    return spelled
end

is_record(@nospecialize(value))::Bool =
    isstructtype(typeof(value)) &&
    !(value isa Union{Function,Type,Module,Number,Wrapper,AbstractArray})

function fields_of(@nospecialize(value))
    (name => getfield(value, name) for name in fieldnames(typeof(value)))
end

"With its parameters, which may be physics, as in `Model{2}`, and without modules."
function class_name(type::DataType)::String
    parameters = join(map(class_name, collect(Any, type.parameters)), ",")
    return isempty(parameters) ? string(nameof(type)) : "$(nameof(type)){$parameters}"
end
class_name(@nospecialize(parameter))::String = repr(parameter; context = :module => Base)

function spell_parameter(@nospecialize(value), place::String, depth::Int)
    if depth > MOST_DEPTH
        fail(
            Config,
            "the configuration: $(brief(place)) is nested more than $MOST_DEPTH deep, or holds itself",
        )
    end
    value isa Union{Nothing,Bool} && return value
    value isa Rational && return isinteger(value) ? string(numerator(value)) : spell_option(value)
    value isa Irrational && return Float64(value)
    value isa Real && !isnothing(spell_real(value)) && return spell_real(value)
    value isa Complex &&
        return Map("\$complex" => [spell_parameter(1 * part, place, depth) for part in reim(value)])
    if value isa Union{AbstractString,Symbol,Char,Enum,Dates.Date,VersionNumber}
        text = string(value)
        return is_text(text) ? String(text) : Map("\$str" => bytes2hex(codeunits(text)))
    end
    value isa DataType && haskey(DTYPES, value) && return last(DTYPES[value])
    value isa Union{AbstractDict,NamedTuple} && return spell_parameters(pairs(value), place, depth)
    if value isa Union{AbstractArray,Tuple,Pair}
        items = value isa AbstractArray && ndims(value) > 1 ? eachslice(value; dims = 1) : value
        return Any[
            spell_parameter(item, "$place[$(i - 1)]", depth + 1) for (i, item) in enumerate(items)
        ]
    elseif value isa AbstractSet
        return Map(
            "\$set" => sort!(
                Any[spell_parameter(item, place, depth + 2) for item in value];
                by = canonical_text,
            ),
        )
    elseif is_record(value)
        # Two models may have the same fields.
        return push!(
            spell_parameters(fields_of(value), place, depth),
            "__class__" => class_name(typeof(value)),
        )
    end
    kind = value isa Function ? "function" : brief(string(typeof(value)))
    fail(
        Config,
        "the configuration: $place is a $kind, which has no value that another job could compare; give its name or its numbers instead",
    )
end

as_record(path::AbstractString)::Handle = C.record_load(context(), path)

function as_record(@nospecialize(config))::Handle
    if config isa Union{AbstractDict,NamedTuple}
        is_strict = any(key -> key in ("schema_version", :schema_version), keys(config))
        return new_value(is_strict ? config : spell_parameters(pairs(config), "", 0))
    end
    if is_record(config) && !(config isa Union{Tuple,Pair,Symbol,Nothing})
        spelled = spell_parameters(fields_of(config), "", 0)
        isempty(typeof(config).parameters) || (spelled["__class__"] = class_name(typeof(config)))
        return new_value(spelled)
    end
    fail(
        Config,
        "a configuration is a file, a dict, a named tuple or a struct, and no $(typeof(config))",
    )
end

may_change_option(text::Union{AbstractString,Symbol})::String = String(text)
function may_change_option(keys)::Union{String,Nothing}
    return isempty(keys) ? nothing :
           join((replace(string(key), r"[\\, ]" => s"\\\0") for key in keys), ",")
end
