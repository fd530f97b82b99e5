# The process's context, and the options and notes of a call.

const CONTEXT = Ref{Handle}()

"""
    configure(config = nothing; plugin_dirs = [], limits = ())

Start afresh with these settings, as in `limits = (max_rank = 100,)`. Objects that exist keep
theirs. Without `config`, the file that TNIO_CONFIG names is read.
"""
function configure(
    config::Union{AbstractString,Nothing} = nothing;
    plugin_dirs::AbstractVector = String[],
    limits = (;),
)::Nothing
    new = C.context_new(config)
    foreach(directory -> C.context_add_plugin_dir(new, directory), plugin_dirs)
    foreach(((name, value),) -> C.context_set_limit(new, String(name), value), pairs(limits))
    @lock LOADING CONTEXT[] = new
    return nothing
end

function context()::Handle
    @lock LOADING begin
        isassigned(CONTEXT) && !isnull(CONTEXT[]) || configure()
        return CONTEXT[]
    end
end

"Keywords as text, which is how C takes them."
const Settings = Dict{String,String}

spell_option(value::Union{AbstractVector,Tuple})::String = join(map(spell_option, value), ",")
spell_option(value::Rational)::String = "$(numerator(value))/$(denominator(value))"
spell_option(value)::String = string(value)

"Later groups of keywords override earlier ones, and `nothing` leaves an option unset."
function settings(@nospecialize(groups...))::Settings
    found = Settings()
    for group in groups, (key, value) in pairs(group)
        if isnothing(value)
            continue
        elseif String(key) == "gauges"
            merge!(found, Settings("gauge.$kind" => text for (kind, text) in pairs(value)))
        else
            found[String(key)] = spell_option(value)
        end
    end
    return found
end

only_keys(all::Settings, names::String...)::Settings = filter(entry -> entry.first in names, all)

"Collects the notes of the calls that get it."
mutable struct Options
    const handle::Handle
    const notes::Handle
    num_told::Int
end

Base.cconvert(::Type{Ptr{Cvoid}}, self::Options) = self
Base.unsafe_convert(::Type{Ptr{Cvoid}}, self::Options) = self.handle.pointer

const PUSH, SET_TEXT = Ref(C_NULL), Ref(C_NULL)

# It runs inside C, so it must not allocate, throw or yield.
function keep_note(list::Ptr{Cvoid}, text::Cstring)::Cvoid
    item = ccall(PUSH[], Ptr{Cvoid}, (Ptr{Cvoid}, Ptr{Cvoid}), list, C_NULL)
    ccall(SET_TEXT[], Int32, (Ptr{Cvoid}, Cstring, Ptr{Cvoid}), item, text, C_NULL)
    return nothing
end

function Options(given::Settings)
    C.address(PUSH, :tnio, :tnio_value_push)
    C.address(SET_TEXT, :tnio, :tnio_value_set_text)
    self = Options(C.options_new(), C.value_new(), 0)
    foreach(((key, value),) -> C.options_set(self, key, value), given)
    C.options_on_note(self, @cfunction(keep_note, Cvoid, (Ptr{Cvoid}, Cstring)), self.notes)
    return self
end

"Logs the notes that are new."
function tell(self::Options)::Nothing
    while self.num_told < C.value_count(self.notes)
        note = C.value_text(C.value_at(self.notes, (self.num_told += 1) - 1))
        @warn note _group = :tnio _file = nothing _line = nothing
    end
    return nothing
end

with_options(work, given::Settings = Settings()) = with_options(work, Options(given))

function with_options(work, options::Options)
    try
        return work(options)
    finally
        tell(options)
    end
end

const MOST_NOTES = 3

"The notes of the package's own work. They pass through the library, which knows about `strict`."
function report(notes::Vector{String}, given::Settings)::Nothing
    isempty(notes) && return nothing
    shown = first(notes, MOST_NOTES)
    if length(notes) > MOST_NOTES
        shown[end] *= " (and $(length(notes) - MOST_NOTES) more such notes)"
    end
    ctx = context()
    with_options(only_keys(given, "strict")) do options
        job = C.job_new(ctx, options, 0)
        GC.@preserve ctx options try
            foreach(note -> C.job_note(job, note), shown)
        finally
            finalize(job)
        end
    end
    return nothing
end
