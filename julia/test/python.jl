@testset "Python's results restore here" begin
    python(
        """
        import pathlib
        array = np.arange(24.0).reshape(2, 3, 4)
        legs = [tnio.Leg("U1", {-1: 1, 1: 2}, "out"), tnio.Leg("U1", {-1: 1, 1: 2}, "in")]
        tree = {
            "E": -1.5, "z": 1 + 2j, "none": None, "big": 10**30, "single": np.float32(0.1), "range": range(2, 9, 3),
            "rows": array, "columns": np.asfortranarray(array), "again": array, "swapped": np.arange(3, dtype=">i4"),
            "list": [1.0, 2.0], "long": list(range(2000)), "mixed": [1, "a", (2, 3)], "empty": [], "set": {1, 2},
            "by_chi": {16: array[0, 0], (0, 1): "bond", 0.5: None}, "a/b": [array[1, 1], 1], "path": pathlib.Path("x/y"),
            "texts": np.array([["a", "ψ"], ["c", "d"]]), "many": np.array(["ψ", "bc"] * 1000), "bytes": b"\\0\\xff", "dtype": np.dtype("c16"),
            "masked": np.ma.masked_equal([1, 2], 2), "objects": np.array([[1, "a", None]], object), "flags": np.array([True, False]),
            "rho": tnio.Tensor(legs, {(1, 1): np.array([[1.0, 2], [3, 4]])}),
        }
        for format in "cbor", "npz", "hdf5":
            tnio.save(format, tree, format=format)
        tnio.save("dates.tnio", {"when": np.array(["2020-01-01"], "M8[D]"), "E": 1})
        """,
    )
    array = [12.0i + 4j + k for i in 0:1, j in 0:2, k in 0:3]
    expected = Dict(
        "E" => -1.5,
        "z" => 1.0 + 2im,
        "none" => nothing,
        "big" => big(10)^30,
        "single" => 0.1f0,
        "range" => 2:3:8,
        "rows" => array,
        "columns" => array,
        "again" => array,
        "swapped" => Int32[0, 1, 2],
        "list" => [1.0, 2.0],
        "long" => collect(0:1999),
        "mixed" => Any[1, "a", (2, 3)],
        "empty" => Any[],
        "set" => Set([1, 2]),
        "by_chi" => Dict(16 => array[1, 1, :], (0, 1) => "bond", 0.5 => nothing),
        "a/b" => Any[array[2, 2, :], 1],
        "path" => "x/y",
        "texts" => ["a" "ψ"; "c" "d"],
        "many" => repeat(["ψ", "bc"], 1000),
        "bytes" => UInt8[0, 255],
        "dtype" => ComplexF64,
        "masked" => [1, missing],
        "objects" => Any[1 "a" nothing],
        "flags" => [true, false],
    )
    for format in ["cbor", "npz", "hdf5"]
        tree = quietly(() -> Tnio.restore(format))
        @test pop!(tree, "rho").blocks[2, 2] == [1 2; 3 4]
        @test keys(tree) == keys(expected)
        @test filter(key -> !same(tree[key], expected[key]), keys(expected)) == Set()
        @test tree["rows"] === tree["again"]
    end
    @test_throws Tnio.LossyError Tnio.save("cbor", Tnio.restore("cbor"))
    tree, notes = with_notes(() -> Tnio.restore("dates.tnio"))
    @test tree["E"] == 1 && occursin("Julia has no type for <M8[D]", only(notes))
    @test_throws Tnio.LossyError Tnio.save("dates.tnio", tree)
end

@testset "these restore in Python" begin
    array = [10.0i + j for i in 1:2, j in 1:3]
    tree = Dict(
        :params =>
            (L = 10, S = 1 // 2, model = :hubbard, chi = 16:16:48, T = ComplexF64, t = 2im),
        :C => array,
        :again => array,
        :by_chi => Dict(16 => (1, 0.5f0), 32 => (2, missing)),
        :names => ["a" "b"],
        :states => [Chain([site]; basis = "spin") for site in ([1.0, 0], [0.0, 1])],
        :big => big(2)^70,
    )
    Tnio.save("julia.tnio", tree)
    Tnio.save("twins.tnio", Dict("a" => 1, :a => 2))
    @test python(
        """
        tree = tnio.restore("julia.tnio")
        params = {"L": 10, "S": {"num": 1, "den": 2}, "model": "hubbard", "chi": range(16, 49, 16), "T": np.complex128, "t": 2j}
        assert list(tree["params"].items()) == list(params.items())
        assert tree["C"].tolist() == [[11, 12, 13], [21, 22, 23]] and tree["C"] is tree["again"]
        assert tree["by_chi"] == {16: (1, 0.5), 32: (2, None)} and type(tree["by_chi"][16][1]) is np.float32
        assert tree["names"].tolist() == [["a", "b"]] and tree["big"] == 2**70
        print(tnio.overlap(*tree["states"]).fidelity)
        try:
            tnio.restore("twins.tnio")
        except tnio.Note as note:
            print("not distinct" in str(note))
        """,
    ) == "0.0\nTrue"
end

@testset "TeNPy's results and a network" begin
    tree = first(with_notes(() -> Tnio.restore(sample("tenpy/simulation_ising_L6.h5.gz"))))
    energy = python(
        "import warnings; warnings.simplefilter('ignore'); print(tnio.restore('simulation_ising_L6.h5', object='energy'))",
    )
    @test tree["energy"] == parse(Float64, energy) && norm(tree["psi"]) ≈ 1
    python("tnio.save('chain.tnio', tnio.Chain([np.eye(2), np.eye(2)], axes='lpr', prefactor=3))")
    network = Tnio.restore("chain.tnio"; as = "network")
    @test length(network.nodes) == length(network.outputs) == 2 &&
          network.prefactor == 3 &&
          isempty(network.weights)
    @test length(intersect((node.edges for node in network.nodes)...)) == 1
    @test norm(Chain(network)) ≈ 3√2
end

@testset "Python does not overwrite what only Julia has a type for" begin
    Tnio.save("symbols.tnio", Dict(:a => 1))
    Tnio.save("named.tnio", Dict("params" => (L = 1,)))
    Tnio.save("plain.tnio", Dict("a" => [1.0], "names" => ["x"], "by_chi" => Dict(1 => 2)))
    @test python("""
        for name in "symbols", "named", "plain":
            try:
                tnio.save(f"{name}.tnio", tnio.restore(f"{name}.tnio"))
            except tnio.LossyError as error:
                print(name, "has in Julia" in str(error))
        """) == "symbols True\nnamed True"
end
