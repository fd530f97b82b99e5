# Finding the C libraries. That waits for the first call, so `using Tnio` works without them.

const HOW_TO_INSTALL = """
Install it with `pip install .` in tnio's source, which needs no root or compiler, and put the \
command `tnio` on PATH. Or set ENV["TNIO_PREFIX"] to an installation, a build directory, or what \
`python -c "import tnio; print(tnio.PREFIX)"` prints."""

library_file(name::Symbol)::String = "lib$name.so.0"

"The directory of the libraries below a prefix, which may be a Python environment."
function library_directory(prefix::String)::Union{String,Nothing}
    tops = filter(isdir, [joinpath(prefix, name) for name in ("lib", "lib64")])
    candidates = [tops; joinpath(prefix, "lib", "$(Sys.ARCH)-linux-gnu")]
    for top in tops, name in filter(startswith("python3"), readdir(top))
        for packages in ("site-packages", "dist-packages")
            push!(candidates, joinpath(top, name, packages, "tnio", "lib"))
        end
    end
    found = findfirst(directory -> isfile(joinpath(directory, library_file(:tnio))), candidates)
    return isnothing(found) ? nothing : candidates[found]
end

function prefix_of_command()::Union{String,Nothing}
    command = Sys.which("tnio")
    return isnothing(command) ? nothing : dirname(dirname(realpath(command)))
end

function prefix_of_wheel()::Union{String,Nothing}
    python = Sys.which("python3")
    isnothing(python) && return nothing
    # The working directory may hold anyone's files, so it does not count.
    code = """
        import sys; sys.path[:] = [entry for entry in sys.path if entry.startswith("/")]
        import importlib.util; print(importlib.util.find_spec("tnio").origin)"""
    command = Cmd(`$python -c $code`; dir = "/", ignorestatus = true)
    origin = readchomp(pipeline(command; stdin = devnull, stderr = devnull))
    return isabspath(origin) ? dirname(origin) : nothing
end

prefix_of_checkout()::String = normpath(@__DIR__, "..", "..", "build")

function find_libraries()::String
    named = get(ENV, "TNIO_PREFIX", "")
    if !isempty(named)
        directory = library_directory(abspath(expanduser(named)))
        isnothing(directory) || return directory
        fail(Library, "TNIO_PREFIX names $named, which has no lib/libtnio.so.0. $HOW_TO_INSTALL")
    end
    for find in (prefix_of_command, prefix_of_wheel, prefix_of_checkout)
        prefix = find()
        directory = isnothing(prefix) ? nothing : library_directory(prefix)
        isnothing(directory) || return directory
    end
    installed = Libdl.dlopen(library_file(:tnio); throw_error = false)
    isnothing(installed) || return dirname(Libdl.dlpath(installed))
    fail(Library, "the C library of tnio was not found. $HOW_TO_INSTALL")
end

# A pointer is NULL again after precompilation, and text would not be.
const CORE = Ref(C_NULL)
const LOADING = ReentrantLock()

function open_library(path::String)::Ptr{Cvoid}
    try
        return Libdl.dlopen(path)
    catch error
        error isa ErrorException ? fail(Library, "$(error.msg). $HOW_TO_INSTALL") : rethrow()
    end
end

function core()::Ptr{Cvoid}
    @lock LOADING if CORE[] == C_NULL
        path = joinpath(find_libraries(), library_file(:tnio))
        opened = open_library(path)
        if isnothing(Libdl.dlsym(opened, :tnio_document_export; throw_error = false))
            Libdl.dlclose(opened)
            fail(Library, "$path is older than this package. $HOW_TO_INSTALL")
        end
        CORE[] = opened
    end
    return CORE[]
end

"The path of the C library that is in use."
library_path()::String = Libdl.dlpath(core())

@noinline function find_function(library::Symbol, name::Symbol)::Ptr{Cvoid}
    return Libdl.dlsym(open_library(joinpath(dirname(library_path()), library_file(library))), name)
end
