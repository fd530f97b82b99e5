# What the package assumes of the C API is what its headers declare.

const INCLUDE = normpath(@__DIR__, "..", "..", "include", "tnio")
const HEADERS =
    replace(join(read(path, String) for path in readdir(INCLUDE; join = true)), r"/\*.*?\*/"s => "")

function julia_type(declaration)
    declaration = strip(declaration)
    declaration == "tnio_error **err" && return :Err
    occursin(r"^const char \*\w*$", declaration) && return :Text
    occursin(r"\*|_fn ", declaration) && return :Ptr
    names = Dict(
        "void" => :Nothing,
        "double" => :Float64,
        "int32_t" => :Int32,
        "tnio_status" => :Int32,
        "int64_t" => :Int64,
        "uint64_t" => :UInt64,
    )
    return names[first(split(declaration))]
end

function fits(ours, declaration)
    ours isa Symbol && return ours === julia_type(declaration)
    type = ours.args[2] === :Text ? "char" : "tnio_$(ours.args[2])"
    return strip(declaration) == (ours.args[1] === :Out ? "$type **out" : "$type *")
end

function is_declared(signature)
    call, result = signature.head === :(::) ? signature.args : (signature, :Int32)
    found = match(Regex("TNIO_API ([^;(]*)\\btnio_$(call.args[1])\\(([^;]*)\\);"), HEADERS)
    parameters = split(found[2], ",")
    return fits(result, found[1]) &&
           length(parameters) == length(call.args) - 1 &&
           all(splat(fits), zip(call.args[2:end], parameters))
end

@testset "signatures" begin
    @test length(C.SIGNATURES) > 150
    @test filter(!is_declared, map(last, C.SIGNATURES)) == []
    @test !is_declared(:(leg_dim(Ptr)::Int32))
    @test !is_declared(:(value_new(Out{leg}, Err)))
    @test !is_declared(:(value_at(Ptr)::Ptr))
end

@testset "constants and structs" begin
    constants = [
        name for name in names(C; all = true) if
        occursin(r"^[A-Z_]+$", String(name)) && getfield(C, name) isa Int
    ]
    @test length(constants) > 40
    checks = ["TNIO_$name == $(getfield(C, name))" for name in constants]
    append!(
        checks,
        [
            "offsetof(tnio_capabilities, steps) == $(sizeof(Tnio.Capabilities))",
            "offsetof(tnio_capabilities, kinds) == $(fieldoffset(Tnio.Capabilities, 6))",
            "offsetof(tnio_sector_kind, gauges) == $(fieldoffset(Tnio.SectorKind, 5))",
            "sizeof(tnio_column) == $(sizeof(Tnio.Column))",
            "sizeof(struct sigaction) <= $(Tnio.SIGNAL_BYTES)",
            "SIGUSR1 == $(Tnio.SIGUSR1) && SIG_BLOCK == $(Tnio.SIG_BLOCK) && SIG_UNBLOCK == $(Tnio.SIG_UNBLOCK)",
        ],
    )
    includes = ["signal.h", "stddef.h", "tnio/format.h", "tnio/run.h"]
    write(
        "check.c",
        join(
            [
                ["#include <$name>" for name in includes];
                ["_Static_assert($check, \"$check\");" for check in checks]
            ],
            "\n",
        ),
    )
    @test success(
        pipeline(`$(get(ENV, "CC", "cc")) -fsyntax-only -I$(dirname(INCLUDE)) check.c`; stderr),
    )
    @test occursin("TNIO_GRADED_GAUGE \"$(C.GRADED_GAUGE)\"", HEADERS)
    statuses = [C.status_name(status) for status in 1:count(r"TNIO_ERR_\w+ = ", HEADERS)]
    @test Set(statuses) == Set(["argument"; "cancelled"; collect(keys(Tnio.KINDS))])
end
