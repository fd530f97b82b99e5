using Dates: Date, DateTime
using LinearAlgebra: Diagonal

function again(value; options...)
    Tnio.save("tree", value; overwrite = true, sync = false, options...)
    return Tnio.restore("tree")
end

const VALUES = Any[
    nothing,
    missing,
    true,
    1,
    -0.0,
    NaN,
    Inf,
    1.5f0,
    Float16(2),
    Int8(-3),
    typemax(UInt64),
    UInt(1),
    big(10)^40,
    -big(2)^9000,
    big(1),
    Int128(5),
    1.0+2im,
    1.0f0im,
    2im,
    1//2,
    "ψ",
    "a\0b",
    "\xff",
    "",
    :up,
    'x',
    v"1.2.3",
    Date(2020, 1, 2),
    DateTime(2020, 1, 2, 3, 4, 5, 6),
    Float64,
    ComplexF32,
    1:4,
    9:-2:1,
    1:0,
    (),
    (1, "a", (2.0,)),
    1=>:b,
    (b = 1, a = [1.0, 2]),
    (;),
    Set([1, 2]),
    Set(Any[:a, (1, 2)]),
    [1.0 2 3; 4 5 6],
    reshape(collect(1:24), 2, 3, 4),
    fill(2.0f0),
    zeros(0, 3),
    Int[],
    [true, false],
    UInt8[1, 2],
    ComplexF64[1im],
    Any[],
    Any[1, 2],
    String[],
    ["a", "b"],
    ["a" "b" "c"; "d" "e" "f"],
    [[1.0], [2.0, 3]],
    Vector{Float64}[],
    [1, missing],
    [1 // 2],
    Xoshiro(7),
    [(1, 2.0)],
    fill(:a),
    Dict{String,Any}(),
    Dict("a" => 1),
    Dict{String,Any}("a" => 1),
    Dict(:a => [1.0], :b => [2.0]),
    Dict(16 => 0.5, 32 => 0.25),
    Dict{Int,Vector{Float64}}(),
    Dict((1, 2) => "bond", 0.5 => 1, nothing => 2, [1, 2] => 3),
    Dict("1" => 1, 1 => 2, Symbol(1) => 3),
    Dict(1 // 2 => [1]),
    Dict(
        "a/b" => [1],
        "a" => [2],
        "c/d" => [3],
        "c/e" => 4,
        "" => [5],
        "." => [6],
        "/" => 7,
        "x\ny" => [8],
        "\xff" => [9],
        "n"^2000 => [10],
    ),
    Dict("real" => 1.0, "imag" => 2.0),
    Dict("value" => 1),
    Dict("\$f64" => "0", "!key" => 1),
]

@testset "values come back with their types" begin
    @test filter(value -> !same(quietly(() -> again(value)), value), VALUES) == []
    for format in ["cbor", "npz", "hdf5"]
        restored = quietly(() -> again(Dict("all" => VALUES); format))["all"]
        @test VALUES[.!same.(restored, VALUES)] == []
    end
end

@testset "random trees" begin
    rng = Xoshiro(1)
    tree(depth) =
        depth == 0 ? deepcopy(rand(rng, VALUES)) :
        rand(rng, Bool) ? Any[tree(rand(rng, 0:(depth-1))) for _ in 1:rand(rng, 0:4)] :
        Dict{Any,Any}(
            rand(rng, ["a", "a/b", "b", :a, 0, "0", "a~1", (0,)]) => tree(rand(rng, 0:(depth-1)))
            for _ in 1:rand(rng, 0:5)
        )
    @test filter(value -> !same(again(value), value), [tree(4) for _ in 1:100]) == []
end

@testset "equal trees give equal bytes" begin
    Tnio.save("a.tnio", Dict(string(i) => [i] for i in 1:50))
    Tnio.save(
        "b.tnio",
        merge!(sizehint!(Dict{String,Vector{Int}}(), 5000), Dict(string(i) => [i] for i in 50:-1:1)),
    )
    @test read("a.tnio") == read("b.tnio")
end

@testset "other arrays become Arrays" begin
    matrix = [1.0 2; 3 4]
    for array in Any[matrix', view(matrix, :, 2), 0:0.5:1, trues(3)]
        @test same(quietly(() -> again(array)), Array(array))
    end
    @test with_notes(() -> again((d = Diagonal([1, 2]),))) ==
          ((d = [1 0; 0 2],), ["value[\"d\"]: a Diagonal comes back as an Array"])
    @test_throws Tnio.LossyError Tnio.save("strict.tnio", Diagonal([1, 2]); strict = true)
    @test_throws Tnio.LimitError Tnio.save("huge.tnio", Diagonal(ones(10^6)))
end

@testset "one value under two names" begin
    array, small, twin = rand(3), Dict("a" => 1), Any[1]
    restored = again(Any[array, small, array, small, copy(array)])
    @test restored[1] === restored[3] !== restored[5] && restored[2] === restored[4]
    foreach(_ -> twin = Any[twin, twin], 1:60)
    restored = again(twin)
    @test restored[1] === restored[2]
end

@testset "what cannot be saved is refused before the file is touched" begin
    Tnio.save("kept.tnio", 1)
    circle = Any[]
    push!(circle, circle)
    for (value, kind, text) in [
        (
            Dict("runs" => [1, (model = sin,)]),
            Tnio.UnsavableError,
            "value[\"runs\"][2][\"model\"]: tnio cannot hold a typeof(sin)",
        ),
        (circle, Tnio.UnsavableError, "holds itself"),
        (big(1.0), Tnio.UnsavableError, "BigFloat"),
        (Dict(sin => 1), Tnio.UnsavableError, "the key sin"),
        (Vector{Any}(undef, 2), Tnio.UnsavableError, "undefined"),
        (foldl((inner, _) -> Any[inner], 1:200; init = 1), Tnio.LimitError, "100 deep"),
    ]
        error = failure(() -> Tnio.save("kept.tnio", value))
        @test error isa kind && occursin(text, error.msg)
    end
    @test Tnio.restore("kept.tnio") == 1
end

@testset "a branch" begin
    Tnio.save(
        "results.tnio",
        Dict("E" => -1.0, "by_chi" => Dict(16 => [[1.0], [2.0]]), "a/b" => [3]),
    )
    @test Tnio.restore("results.tnio"; object = "by_chi/16/1") == [2.0]
    @test Tnio.restore("results.tnio"; object = "a/b") == [3]
    @test failure(() -> Tnio.restore("results.tnio"; object = "e")).msg ==
          "results.tnio: there is no \"e\"; / holds E, a/b, by_chi"
    @test_throws Tnio.LossyError Tnio.save(
        "results.tnio",
        Tnio.restore("results.tnio"; object = "by_chi"),
    )
end

@testset "types that do not fit cost only themselves, and run nothing" begin
    function with_info(value, info)
        document = Tnio.new_document()
        Tnio.write_value(C.document_attributes(document), Dict("x" => value, "y" => 2))
        Tnio.write_value(C.document_types(document), Dict("x" => Dict("." => info)))
        Tnio.save("odd.tnio", document; overwrite = true)
        return with_notes(() -> Tnio.restore("odd.tnio"))
    end
    for (value, info) in [
        0.1 => Dict("type" => "scalar", "dtype" => "f4"),
        "a" => Dict("type" => "int"),
        1 => Dict("type" => "tuple"),
        1 => Dict("type" => [1]),
        [1] => Dict("type" => "list", "julia" => ["Array", "exit()"]),
        [1] => Dict("type" => "object_array", "shape" => [2^40, 2^40]),
        Dict("a" => 1) => Dict("order" => 3),
        [[1], []] => Dict("type" => "array", "dtype" => "i8"),
        1 => Dict("julia" => "Symbol"),
    ]
        restored, notes = with_info(value, info)
        @test restored == Dict("x" => value, "y" => 2) && length(notes) == 1
    end
    @test first(with_info([1.5], Dict("type" => "list", "julia" => ["Array", "Int64"])))["x"] ==
          [1.5]
    @test first(with_info(1, Dict("same_as" => "/x")))["x"] == 1
end

@testset "odd types take no time" begin
    function restore_types(values, types)
        document = Tnio.new_document()
        Tnio.write_value(C.document_attributes(document), values)
        Tnio.write_value(C.document_types(document), types)
        Tnio.save("odd.tnio", document; overwrite = true)
        return Tnio.restore("odd.tnio")
    end
    huge = Dict("type" => "list", "julia" => ["Array", ["Array", "Float64", 10^9]])
    @test restore_types(Dict("x" => []), Dict("x" => Dict("." => huge))) == Dict("x" => [])
    link(i) = Dict("." => Dict("link" => "/a$i"))
    ladder = Dict("a$i" => Dict("x" => link(i + 1), "y" => link(i + 1)) for i in 1:60)
    @test restore_types(Dict("E" => 1), ladder) == Dict("E" => 1)
    @test python("print(tnio.restore('odd.tnio'))") == "{'E': 1}"
end

@testset "a dict of arrays under two names" begin
    shared = Dict("a" => [1.0])
    restored = again(Dict("x" => shared, "y" => shared))
    @test restored["x"] === restored["y"]
    @test python("tree = tnio.restore('tree'); print(tree['x'] is tree['y'])") == "True"
end
