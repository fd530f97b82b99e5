# The rows that a run measures (docs/reference/trajectories.md).

"As `tnio_column`."
struct Column
    name::Cstring
    type::Cstring
    values::Ptr{Cvoid}
end

function find_trajectory!(self::Run)::Nothing
    try
        self.trajectory =
            unless_null(identity, with_run(options -> C.run_find_trajectory(self, options), self))
    catch error
        # The state is still of use. An append meets the same error, and throws it.
        error isa Union{CorruptError,MissingFileError} ? report([error.msg], Settings()) : rethrow()
    end
    return nothing
end

function trajectory!(self::Run)::Handle
    if isnothing(self.trajectory)
        wait(self)
        self.trajectory = C.run_trajectory(self, nothing, self.options)
    end
    return self.trajectory
end

function column_type(name::Symbol, type::Type)::DataType
    type in (Bool, UInt64, Float32, ComplexF32) && return type
    type <: Base.BitInteger64 && return Int64
    type <: Union{Base.IEEEFloat,Rational,Irrational} && return Float64
    type <: Union{ComplexF64,Complex{Int},Complex{Bool}} && return ComplexF64
    throw(
        ArgumentError(
            "the column $name holds numbers of up to 64 bits, vectors of them or text, and no $type",
        ),
    )
end

"The type of a column, and the memory that holds its value in one row."
function cell(name::Symbol, @nospecialize(value), lent::Lent)::Tuple{String,Vector}
    if value isa Union{AbstractString,Symbol}
        push!(lent, Texts([String(value)]))
        return "text", last(lent).pointers
    elseif value isa AbstractVector
        types =
            isempty(value) ? [eltype(value) === Any ? Float64 : eltype(value)] :
            unique(map(typeof, value))
        items = Vector{column_type(name, reduce(promote_type, types))}(value)
        push!(lent, items)
        return scalar_id(eltype(items)) * "[]", [(pointer(items), length(items))]
    end
    type = column_type(name, typeof(value))
    return scalar_id(type), type[value]
end

"""
    push!(run; columns...)
    push!(run, row)

Add a row to the trajectory, as in `push!(run; sweep = 3, energy = -4.2)`. A value is a number, a
vector of them, text or `missing`. The next `save` makes the rows durable.
"""
function Base.push!(self::Run; values...)
    lent, columns = Lent(), Column[]
    for (name, value) in values
        value isa Union{Nothing,Missing} && continue
        type, memory = cell(name, value, lent)
        texts = Texts([String(name), type])
        push!(lent, texts, memory)
        push!(columns, Column(texts.pointers..., pointer(memory)))
    end
    isempty(columns) && throw(ArgumentError("a row needs a value in at least one column"))
    with_run(self) do _
        GC.@preserve lent C.trajectory_append_columns(
            trajectory!(self),
            1,
            length(columns),
            columns,
        )
        self.has_new_rows = true
    end
    return self
end

function Base.push!(self::Run, row::Union{NamedTuple,AbstractDict})
    return push!(self; (Symbol(name) => value for (name, value) in pairs(row))...)
end

"Mark the trajectory complete."
function finish(self::Run)::Nothing
    with_run(self) do _
        wait(self)
        C.trajectory_finish(trajectory!(self))
        self.has_new_rows = false
    end
    return nothing
end

function read_cell(type::String, @nospecialize(value))
    isnothing(value) && return missing
    type == "text" && return value
    number = SCALARS[chopsuffix(type, "[]")]
    read(item) = number <: Complex ? number(item...) : number(item)
    return endswith(type, "[]") ? number[read(item) for item in value] : read(value)
end

"""
    read_trajectory(path; strict)

The rows of a run, verified, as a dict of its columns. It may be read while a job writes it.
"""
function read_trajectory(path::AbstractString; options...)::Dict{String,Vector}
    found =
        read_value(with_options(own -> C.trajectory_read(context(), path, own), settings(options)))
    return Dict(
        name => [read_cell(found["types"][name], value) for value in values] for
        (name, values) in found["columns"]
    )
end
