const DATA = normpath(@__DIR__, "..", "..", "tests", "data")
const PYTHON = get(ENV, "TNIO_PYTHON", "python3")

"A copy of a file of tests/data in the working directory."
function sample(name)
    target = chopsuffix(basename(name), ".gz")
    source = joinpath(DATA, name)
    endswith(name, ".gz") ? write(target, read(`gzip -dc $source`)) :
    cp(source, target; force = true)
    return target
end

python(code) = readchomp(`$PYTHON -B -W error -c $("import numpy as np, tnio\n" * code)`)

function julia(code)
    `$(Base.julia_cmd()) --startup-file=no --project=$(Base.active_project()) -e $("using Tnio\n" * code)`
end

"The result of `work`, and the texts of its notes."
function with_notes(work)
    logs, result = Test.collect_test_logs(work)
    return result, [string(log.message) for log in logs]
end

"The result of `work`, which must give no note."
function quietly(work)
    result, notes = with_notes(work)
    @test notes == []
    return result
end

function failure(work)
    try
        work()
    catch error
        return error
    end
end

"Equal, and of the same types at every depth."
same(a, b) = typeof(a) == typeof(b) && isequal(a, b)
function same(a::T, b::T) where {T<:Union{Array,Tuple,NamedTuple,Pair}}
    length(a) == length(b) && axes(collect(a)) == axes(collect(b)) && all(splat(same), zip(a, b))
end
function same(a::T, b::T) where {T<:Dict}
    length(a) == length(b) && all(haskey(b, key) && same(item, b[key]) for (key, item) in a)
end
