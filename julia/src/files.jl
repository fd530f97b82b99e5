# Saving, loading and converting. Keywords are options (docs/reference/options.md).

const Name = Union{AbstractString,Symbol}

"ITensor's own reader takes a file's numbers to be in the mode that Julia runs in."
function with_signs(given::Settings)::Settings
    is_automatic = get(given, "format", "") == "itensor" && HAS_AUTOMATIC_SIGNS[]()
    return is_automatic ? merge(Settings("assumed_signs" => "automatic"), given) : given
end

"A file's arrays pass through as they are stored, which Julia then sees turned."
function note_turned_axes(document::Document, path::AbstractString, given::Settings)::Nothing
    (document.format in REVERSED_FORMATS) == (get(given, "format", "") in REVERSED_FORMATS) &&
        return
    isnothing(document.format) && return
    matrix = find_matrix(root_branch(document), document)
    isnothing(matrix) && return
    turned = "in Julia, plain arrays such as $(shown_path(matrix)) now have their axes reversed"
    return report(["$path: $turned; save what restore gives to keep them"], given)
end

function save_value(path::AbstractString, @nospecialize(value), given::Settings)::Nothing
    value isa Document && note_turned_axes(value, path, given)
    with_document(value, given) do document
        with_options(options -> C.save(document, path, options), with_signs(given))
    end
    return nothing
end

"""
    save(path, value; format, options...)

Save any nesting of dicts, tuples and arrays with states and plain values, which `restore` gives
back; or one such thing, or a `Document`.

The save is atomic and durable. Without `format`, the suffix or the configuration decides. One that
would destroy other data in the file throws `LossyError`, unless `overwrite = true`.
"""
function save(path::AbstractString, @nospecialize(value); options...)
    save_value(path, value, settings(options))
end

function open_document(path::AbstractString, given::Settings)::Document
    options = Options(given)
    document = try
        Document(count_file!(C.open(context(), path, options)), false)
    catch
        tell(options)
        rethrow()
    end
    # Only the format `itensor` takes this option, and the format is known only now.
    if document.format == "itensor" && HAS_AUTOMATIC_SIGNS[]() && !haskey(given, "assumed_signs")
        discard(document)
        return open_document(path, merge(given, Settings("assumed_signs" => "automatic")))
    end
    tell(options)
    return document
end

"Calls `work` with the open file, of which it must keep nothing but what it has loaded."
function while_open(work, path::AbstractString, given::Settings)
    document = open_document(path, given)
    try
        return work(document)
    finally
        discard(document)
    end
end

"The same for work whose errors are all about that file."
function with_file(work, path::AbstractString, given::Settings)
    return while_open(document -> at(() -> work(document), String(path)), path, given)
end

"""
    open(path; options...)
    open(work, path; options...)

The `Document`, after reading only its structure. Numbers are read and verified when they are asked
for. The file stays open as long as anything from it lives.
"""
open(path::AbstractString; options...)::Document = open_document(path, settings(options))

function open(work, path::AbstractString; options...)
    document = open(path; options...)
    try
        return work(document)
    finally
        close(document)
    end
end

function restore_branch(path::AbstractString, object::String, given::Settings)
    return with_file(path, merge(given, Settings("branch" => object))) do document
        self = Unpacker(root_branch(document), document, only_keys(given, "strict"))
        branch = find_branch(self.root, object)
        result = build!(self, branch)
        result === ABSENT && fail(NotFound, "$(shown_path(branch)) was left out of the file")
        foreach(loss -> C.document_record_loss(document, loss), first([self.notes; self.losses], 1))
        report(["$path: $note" for note in self.notes], given)
        return result
    end
end

"""
    restore(path; object, options...)

What `save` was given, verified. `object`, such as `"results/psi"`, reads only that branch. It also
takes what Python saved, a run, a checkpoint, and the results files of TeNPy, ITensor and YASTN.
"""
function restore(path::AbstractString; object::Name = "/", options...)
    restore_branch(path, String(object), settings(options))
end

"""
    load(path; object, options...)

Everything in memory, verified, as tnio's own objects. It gives the one that was saved without a
name, or that `object` names, and else the `Document`.
"""
function load(path::AbstractString; object::Union{Name,Nothing} = nothing, options...)
    given = settings((; object, will_load = true), options)
    document = loaded(open_document(path, given), given)
    return !isnothing(object) || keys(document) == ["/"] ? object_at(document, 0) : document
end

reading_settings(given::Settings, input_options)::Settings =
    settings(only_keys(given, "strict", "isolate", "threads"), input_options)

"Without a `path`, the only operator or tensor if that is wanted, and else the main object."
function choose_object(type::Type, document::Document, path)::Int
    isnothing(path) || return find_object(document, String(path))
    is_array(index::Int) = kind_for(type) == C.TENSOR && is_bare(object_at(document, index))
    found = [
        i for i in 0:(length(document) - 1) if
        C.document_kind(document, i) == kind_for(type) && !is_array(i)
    ]
    return length(found) == 1 ? only(found) : find_object(document, nothing)
end

"""
    load(type, path; object, input_options, options...)

The only such object of any file, or the one that `object` names, as ITensors' `ITensor`, `MPS` or
`MPO`, TensorKit's `TensorMap` or MPSKit's `FiniteMPS`. The options are those of a save, such as
`symmetry` or `site_type`, and `input_options` those for opening the file.
"""
function load(
    type::Type,
    path::AbstractString;
    object::Union{Name,Nothing} = nothing,
    input_options = (;),
    options...,
)
    given = settings(options)
    # Until the file is open, its main object has no known path. So no part counts as read, and a
    # save of that object alone over a file with others is refused.
    reading = merge(
        reading_settings(given, input_options),
        Settings("branch" => String(something(object, "/the state"))),
        only_keys(given, "fermion_signs"),
    )
    return with_file(path, reading) do document
        export_object(type, document, choose_object(type, document, object), given)
    end
end

"""
    convert(source, target; format, object, input_options, options...)

As `tnio convert`: in the memory of a few tensors, and with any gauge carried along.
"""
function convert(
    source::AbstractString,
    target::AbstractString;
    object = nothing,
    input_options = (;),
    options...,
)::Nothing
    given = settings(options)
    reading = settings((; any_gauge = true, object), reading_settings(given, input_options))
    return while_open(document -> save_value(target, document, given), source, reading)
end

"""
    verify(path; options...)

Check every checksum of a file or a run, and throw the first fault.
"""
function verify(path::AbstractString; options...)::Nothing
    given = settings((any_gauge = true, skip_damaged = false), options)
    try
        if isdir(path)
            with_options(
                own -> C.audit(context(), path, nothing, own, nothing),
                only_keys(given, "threads"),
            )
            return nothing
        end
    catch error
        error isa FormatError || rethrow()
    end
    with_file(document -> with_options(own -> C.document_verify(document, own)), path, given)
    return nothing
end

function with_state(work, @nospecialize(source), reading::Settings)
    function work_on(document::Document)
        object = document[]
        state = object isa Network ? Chain(object) : object
        state isa Chain && state.kind === :mps ||
            fail(Mismatch, "it must hold one MPS, and holds none")
        return work(state, document.format)
    end
    source isa AbstractString || return with_document(work_on, source, reading)
    return while_open(work_on, source, reading)
end

"""
    overlap(a, b; input_options, options...)

Compare two finite MPS of any symmetries, each a path or anything that `save` takes. It gives
`fidelity`, `overlap` ⟨a|b⟩, `norm_a`, `norm_b`, `matched_by` and `log10_fidelity`. A number that
fits no `Float64` is `nothing`.

Physical states are matched by their bases, else by charge. The options for charges and the basis
change `b` first, and `member` names the member of a multiplet.
"""
function overlap(@nospecialize(a), @nospecialize(b); input_options = (;), options...)::NamedTuple
    given = settings(options)
    reading = settings((; any_gauge = true), reading_settings(given, input_options))
    # With `symmetry`, it is `b` that is restricted at once, and takes the member.
    measuring = only_keys(given, "strict", haskey(given, "symmetry") ? "" : "member")
    fitting = filter(entry -> first(entry) == "strict" || !haskey(measuring, first(entry)), given)
    # The second open refuses an option that suits neither file.
    found = with_state(
        a,
        settings((; other_formats = b isa AbstractString ? "*" : nothing), reading),
    ) do bra, format
        with_state(b, settings((; other_formats = format), reading)) do ket, _
            fitted = object_at(fit(alone(ket), fitting), 0)
            read_value(with_options(own -> C.mps_overlap(bra, fitted, own), measuring))
        end
    end
    found["overlap"] = isnothing(found["overlap"]) ? nothing : ComplexF64(found["overlap"]...)
    names = (:fidelity, :overlap, :norm_a, :norm_b, :matched_by, :log10_fidelity)
    return NamedTuple{names}(get(found, String(name), nothing) for name in names)
end
