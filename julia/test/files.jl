@testset "typed errors" begin
    Tnio.save("a.tnio", rand(1000))
    bytes = read("a.tnio")
    write("short.tnio", bytes[1:(end-100)])
    bytes[end-2000] ⊻= 1
    write("flipped.tnio", bytes)
    write("text.tnio", "no tensor")
    for (name, kind) in [
        "short.tnio" => Tnio.TruncatedError,
        "flipped.tnio" => Tnio.ChecksumError,
        "text.tnio" => Tnio.FormatError,
        "absent" => Tnio.MissingFileError,
    ]
        for call in (Tnio.load, Tnio.restore, Tnio.verify)
            error = failure(() -> call(name))
            @test error isa kind && error isa Tnio.Error && count(name, error.msg) == 1
        end
    end
    @test Tnio.ChecksumError <: Tnio.CorruptError && !(Tnio.FormatError <: Tnio.CorruptError)
    @test failure(() -> Tnio.load("absent")).errno == Libc.ENOENT
    @test startswith(
        sprint(showerror, failure(() -> Tnio.load("text.tnio"))),
        "Tnio.FormatError: text.tnio",
    )
    @test_throws Tnio.OptionError Tnio.save("b.tnio", 1; synk = false)
    @test_throws ArgumentError Tnio.save("b\0.tnio", 1)
    @test isnothing(Tnio.verify("a.tnio"))
end

@testset "open reads only what is asked for" begin
    Tnio.save("two.tnio", Dict("a" => fill(1.0, 1000), "b" => fill(2.0, 1000), "E" => 3))
    bytes = read("two.tnio")
    bytes[first(findfirst(reinterpret(UInt8, [2.0, 2.0]), bytes))] ⊻= 1
    write("two.tnio", bytes)
    first_one, document = Tnio.open("two.tnio") do document
        @test (keys(document), document.format, Tnio.attributes(document)) ==
              (["/a", "/b"], "cbor", Dict("E" => 3))
        @test haskey(document, "a") && !haskey(document, "c")
        @test_throws Tnio.NotFoundError document["c"]
        @test_throws Tnio.ChecksumError Array(document["b"])
        return document["a"], document
    end
    GC.gc()
    @test Array(first_one) == fill(1.0, 1000) == Tnio.restore("two.tnio"; object = "a")
    @test_throws ArgumentError document["a"]
end

@testset "a loop over files keeps neither descriptors nor memory" begin
    Tnio.save("small.tnio", [1.0])
    Tnio.save("large.tnio", zeros(5_000_000); sync = false)
    descriptors() = length(readdir("/proc/self/fd"))
    resident() = parse(Int, split(read("/proc/self/statm", String))[2]) * 4096
    GC.gc()
    before = descriptors()
    @test maximum(_ -> (Tnio.restore("small.tnio"); descriptors()), 1:20) <= before
    @test maximum(_ -> (Tnio.open("small.tnio"); descriptors()), 1:1000) < before + 200
    held = Tnio.weigh!(C.value_new(), 100 << 30)
    @test maximum(_ -> (Tnio.open("small.tnio"); descriptors()), 1:500) < before + 200
    finalize(held)
    Tnio.MEMORY.threshold[] = Tnio.MEMORY.least
    before = resident()
    @test maximum(_ -> (Tnio.load("large.tnio"); resident()), 1:40) < before + (600 << 20)
end

@testset "convert and overlap" begin
    source = sample("itensor/heisenberg_sz_L10.h5.gz")
    quietly(() -> Tnio.convert(source, "tenpy.h5"; format = "tenpy"))
    psi = Tnio.open("tenpy.h5")[]
    @test (psi.total_charge, psi.symmetry.name, psi.weights[2].power) == (0, "U1", 0)
    found = quietly(() -> Tnio.overlap(source, Dict("psi" => psi, "E" => 1)))
    @test found.fidelity ≈ 1
    @test found.overlap ≈ 1
    @test found.matched_by == "charge"
    @test Tnio.overlap(Chain([[1.0, 1im]]; basis = "spin"), Chain([[0.0, 1]]; basis = "spin")).overlap ≈
          -1im
    @test_throws Tnio.MismatchError Tnio.overlap(psi, [1.0])
    _, notes = with_notes(() -> Tnio.convert(source, "psi.mps"; charges = "none"))
    @test !isempty(notes) && Tnio.load("psi.mps").symmetry.name == "trivial"
    @test_throws Tnio.LossyError Tnio.convert(source, "other.mps"; charges = "none", strict = true)
    @test_throws ArgumentError Tnio.load(Int, source)
end

@testset "ITensor's files have the axes of HDF5.jl" begin
    tree = Dict(
        "psi" => Tnio.open(sample("itensor/heisenberg_sz_L10.h5.gz"))[],
        "C" => [1.0 2 3; 4 5 6],
        "large" => rand(40, 50),
    )
    Tnio.save("results.h5", tree; format = "itensor")
    @test python("import h5py; print(h5py.File('results.h5')['C'][:].tolist())") ==
          "[[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]"
    restored = Tnio.restore("results.h5")
    @test restored["C"] == tree["C"] && restored["large"] == tree["large"]
end

@testset "a conversion that turns them says so" begin
    psi, names = Tnio.open("results.h5")[], ["a" "b" "c"; "d" "e" "f"]
    Tnio.save("names.h5", (; psi, names); format = "itensor")
    @test Tnio.restore("names.h5")["names"] == names
    for source in ("results.h5", "names.h5")
        _, notes = with_notes(() -> Tnio.convert(source, "turned.tnio"; overwrite = true))
        @test occursin("axes reversed", only(notes))
    end
    quietly(() -> Tnio.convert("results.h5", "same.h5"; format = "itensor"))
end
