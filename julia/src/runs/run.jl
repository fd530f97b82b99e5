# Runs that survive being killed (docs/guides/runs.md).

"""
    Run(path, config; may_change, keep_last, keep_every, must_be_finite, save_every, listen, ...)
    Run(work, path, config; ...)

Start or resume the run in the directory `path`, as its only writer until `close`.

`config` is your parameters: a dict, a named tuple, a struct or a file. A job resumes only with the
same ones, but for the keys in `may_change`. `keep_last` and `keep_every` say which checkpoints
stay, and `must_be_finite` which branches of the saved results are the state. `save_every` is the
seconds after which a save `is_due`. With `listen`, SIGTERM and SIGUSR1 set `stop_requested` instead
of ending the process. Other keywords are options of `restore`.

The field `progress` has the "step" and "controls" of the checkpoint that it resumed from, or is
`nothing`.
"""
Base.@kwdef mutable struct Run
    const path::String
    const progress::Union{Map,Nothing}
    const reading::Settings
    const options::Options
    const listens::Bool
    const lock::ReentrantLock = ReentrantLock()
    pointer::Ptr{Cvoid}
    "The options of the save in the background, whose notes come when it is waited for."
    flight::Union{Options,Nothing} = nothing
    trajectory::Union{Handle,Nothing} = nothing
    num_saves::Int = 0
    has_new_rows::Bool = false
    has_heard::Bool = false
end

# A finalizer could not report the error of a background save, so open runs are kept until the exit.
const OPEN_RUNS = Run[]

function close_runs()::Nothing
    # A signal may have stopped a thread in the middle of a call.
    foreach(run -> islocked(run.lock) || close(run), @lock LOADING copy(OPEN_RUNS))
    return nothing
end

Base.cconvert(::Type{Ptr{Cvoid}}, self::Run) = self.pointer
# A run has one writer, whatever refers to it.
Base.deepcopy_internal(self::Run, ::IdDict) = self

function with_run(work, self::Run)
    @lock self.lock begin
        self.pointer == C_NULL && throw(ArgumentError("the run $(self.path) is closed"))
        return with_options(work, self.options)
    end
end

function open_run(
    path::AbstractString,
    record::Handle,
    reading::Settings,
    own::Options,
    listen::Bool,
)::Run
    pointer, progress, state = Ref(C_NULL), Ref(C_NULL), Ref(C_NULL)
    C.run_open(context(), path, record, own, pointer, progress, state)
    finalize(owned(state[], find_function(:tnio, :tnio_document_free)))
    resumed = read_value(owned(progress[], find_function(:tnio, :tnio_value_free)))
    self = Run(;
        path = abspath(path),
        progress = resumed,
        reading,
        options = own,
        listens = listen,
        pointer = pointer[],
    )
    @lock LOADING push!(OPEN_RUNS, self)
    listen && start_listening(() -> C.run_listen(self))
    return self
end

function Run(
    path::AbstractString,
    @nospecialize(config);
    may_change = (),
    keep_last::Integer = 0,
    keep_every::Integer = 0,
    must_be_finite::Union{AbstractString,AbstractVector,Nothing} = nothing,
    save_every::Real = 0,
    listen::Bool = false,
    options...,
)
    record, reading = as_record(config), settings(options)
    own = Options(settings(reading, (; may_change = may_change_option(may_change))))
    opened = Ref{Run}()
    try
        # Ctrl-C must not leave the run locked.
        with_options(
            _ -> disable_sigint(() -> opened[] = open_run(path, record, reading, own, listen)),
            own,
        )
        self = opened[]
        C.run_keep_last(self, keep_last)
        C.run_keep_every(self, keep_every)
        C.run_save_every(self, Float64(save_every))
        if !isnothing(must_be_finite)
            paths = Texts(map(String, vcat(must_be_finite)))
            C.run_must_be_finite(self, length(paths.items), paths)
        end
        find_trajectory!(self)
    catch
        isassigned(opened) && close(opened[])
        rethrow()
    end
    return opened[]
end

function Run(work::Function, path::AbstractString, @nospecialize(config); keywords...)
    self = Run(path, config; keywords...)
    try
        return work(self)
    catch
        # The last rows are dropped, as by a kill.
        self.has_new_rows = false
        rethrow()
    finally
        close(self)
    end
end

"Wait until the save in the background is on disk, and throw its error."
function Base.wait(self::Run)
    with_run(self) do _
        flight, self.flight = self.flight, nothing
        try
            isnothing(flight) || with_options(_ -> C.run_wait(self), flight)
        catch error
            self.num_saves -= error isa Error
            rethrow()
        end
    end
    return nothing
end

"""
    save(run, value, step; controls, wait = true, options...)

Add a checkpoint of what `save` takes. Steps must rise. `controls` is a dict of plain values, which
comes back in `progress`. With `wait = false` it returns once it has a copy, which a thread then
saves. If that fails, the next call that needs it throws the error.
"""
function save(
    self::Run,
    @nospecialize(value),
    step::Integer;
    controls = nothing,
    wait::Bool = true,
    options...,
)::Nothing
    given, progress = settings(options), new_value(Map("step" => step, "controls" => controls))
    with_run(self) do _
        Base.wait(self)
        with_document(value, given) do document
            with_options(with_signs(given)) do own
                wait || (self.flight = own)
                (wait ? C.run_save : C.run_save_in_background)(self, document, progress, own)
            end
        end
        self.num_saves += 1
        self.has_new_rows = false
    end
    return nothing
end

"""
    restore(run; object)

What the newest good checkpoint was given, or `nothing` if the run has none yet.
"""
function restore(self::Run; object::Name = "/")
    @lock self.lock begin
        self.pointer == C_NULL || wait(self)
        isnothing(self.progress) && self.num_saves == 0 && return nothing
        return restore_branch(self.path, String(object), self.reading)
    end
end

"Whether to save now: `save_every` seconds have passed, or a stop is requested."
is_due(self::Run)::Bool = with_run(_ -> C.run_is_due(self) != 0, self)

"Whether SIGTERM or SIGUSR1 has arrived. It needs `listen = true`."
function stop_requested(self::Run)::Bool
    self.listens || throw(ArgumentError("the run $(self.path) was opened without listen = true"))
    return @lock self.lock self.has_heard |= self.pointer != C_NULL && C.run_signal(self) != 0
end

"Wait for a save in the background, write the rows since the last save, and let go of the run."
function Base.close(self::Run)
    @lock self.lock begin
        self.pointer == C_NULL && return nothing
        try
            wait(self)
            self.has_new_rows && C.trajectory_flush(self.trajectory)
        finally
            @lock LOADING filter!(run -> run !== self, OPEN_RUNS)
            pointer, self.pointer = self.pointer, C_NULL
            let_go() = with_options(_ -> C.run_close(pointer), self.options)
            self.listens ? stop_listening(let_go) : let_go()
        end
    end
    return nothing
end

function Base.show(io::IO, self::Run)
    since = isnothing(self.progress) ? "started afresh" : "resumed at step $(self.progress["step"])"
    print(io, "Tnio.Run: ", self.path, ", ", since, self.pointer == C_NULL ? ", closed" : "")
end

"""Verify a run's checkpoints. Each has "path", "step" and "bytes", and a bad one "error"."""
function list_checkpoints(path::AbstractString)::Vector{Map}
    return read_value(with_options(options -> C.run_list(context(), path, options)))
end
