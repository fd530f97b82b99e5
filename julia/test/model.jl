spin(direction; keywords...) = Leg("U1", [-1 => 1, 1 => 2], direction; keywords...)
function density()
    Tensor(
        [spin(:out; name = "a"), spin(:in)],
        [(1, 1) => [0.5;;], (2, 2) => [1.0 2; 3 4]];
        attributes = (x = [1, "b"],),
    )
end

@testset "legs" begin
    leg = Leg("U1 x Z3", [(1, 2) => 2, (-1, 0) => 3], :in; dual = true, name = 7)
    @test (leg.labels, leg.dims, leg.ranges, leg.dim) == ([(1, 2), (-1, 0)], [2, 3], [1:2, 3:5], 5)
    @test (leg.direction, leg.dual, leg.sign, leg.name) == (:in, true, 1, 7)
    @test Leg(2; basis = "spin").basis == ("spin" => ["up", "down"])
    @test Leg(2; basis = "spin" => ["down", "up"]).basis == ("spin" => ["down", "up"])
    @test_throws ArgumentError Leg("U1 x U1", [1 => 2], :out)
    @test_throws ArgumentError Leg("U1", [1 => 2], :up)
    @test_throws ArgumentError Leg("U1", [1 => 0], :out)
    @test_throws ArgumentError leg.nothing
    @test_throws Tnio.PluginError Symmetry("E8")
end

@testset "blocks count from 1, and are column-major arrays in the tensor's memory" begin
    for options in [(;), (order = "row",), (format = "npz",), (format = "hdf5", order = "row")]
        Tnio.save("rho", density(); overwrite = true, options...)
        rho = Tnio.load("rho")
        @test keys(rho.blocks) == [(1, 1), (2, 2)]
        @test same(rho.blocks[2, 2], [1.0 2; 3 4])
        @test !haskey(rho.blocks, (1, 2)) &&
              !haskey(rho.blocks, (0, 0)) &&
              !haskey(rho.blocks, (1,))
        @test (size(rho), eltype(rho), rho.flux, rho.legs[1].name) == ((3, 3), Float64, 0, "a")
        @test Tnio.attributes(rho) == Dict("x" => [1, "b"])
        rho.blocks[2, 2][1, 2] = 9
        Tnio.save("edited.tnio", rho)
        @test Array(Tnio.load("edited.tnio")) == [0.5 0 0; 0 1 9; 0 3 4]
    end
    @test_throws KeyError density().blocks[1, 2]
    @test_throws ArgumentError Tensor([spin(:out), spin(:in)], [(1, 2) => ones(1, 2)])
    @test_throws ArgumentError Tensor([spin(:out), spin(:in)], [(2, 2) => ones(4, 1)])
    @test Tensor([spin(:out), spin(:in)], [(2, 1) => ones(2, 1)]; flux = 2).flux == 2
end

@testset "a block of an open file cannot be changed unnoticed" begin
    Tnio.save("rho.tnio", density(); order = "row")
    block = Tnio.open("rho.tnio")[].blocks[2, 2]
    @test block * block == [7 10; 15 22]
    @test_throws ArgumentError block[1, 1] = 0
end

@testset "a block keeps its memory alive" begin
    numbers = reshape(collect(1.0:1_000_000), 1000, 1000)
    Tnio.save("large.tnio", Tensor(numbers))
    @noinline window() = view(vec(Tnio.load("large.tnio").blocks[1, 1]), 11:1_000_000)
    kept = window()
    foreach(_ -> GC.gc(), 1:3)
    others = [Tensor(zeros(1000, 1000)) for _ in 1:4]
    @test kept == 11:1_000_000
end

@testset "copies share nothing" begin
    rho = density()
    other = deepcopy(Dict("rho" => rho))["rho"]
    other.blocks[1, 1] .= 7
    @test (rho.blocks[1, 1][1], other.blocks[1, 1][1]) == (0.5, 7)
end

@testset "keys of fusion trees" begin
    su2 = Symmetry("SU2"; gauges = [first(Tnio.known_gauges("tnio.su2"))])
    half(direction) = Leg(su2, [1 => 1], direction)
    # Sectors, the coupled label, and the two vertices.
    triplet = Tensor(
        [half(:out), half(:out), half(:in), half(:in)],
        [(1, 1, 1, 1, 2, 1, 1) => ones(1, 1, 1, 1)],
    )
    @test keys(triplet.blocks) == [(1, 1, 1, 1, 2, 1, 1)]
    @test reshape(Array(triplet), 4, 4) ≈ [1 0 0 0; 0 0.5 0.5 0; 0 0.5 0.5 0; 0 0 0 1]
end

@testset "chains" begin
    singlet = Chain([[1.0 0; 0 1], [0 1; -1 0] / √2]; basis = "spin")
    @test singlet.roles == [[:physical, :right], [:left, :physical]]
    @test (length(singlet), singlet.kind, singlet.boundary, singlet.bond_dims) ==
          (2, :mps, :finite, [2])
    @test singlet.bases == fill("spin" => ["up", "down"], 2)
    @test norm(singlet) ≈ 1
    @test Tnio.entropy(singlet) ≈ [log(2)]
    @test Tnio.schmidt_values(singlet) ≈ [[1, 1] / √2]
    @test Array(singlet[end]) == [0 1; -1 0] / √2
    @test_throws BoundsError singlet[0]
    @test (singlet.prefactor, singlet.weights) == (1, [nothing, nothing])
    @test repr(singlet) == "Tnio.Chain: finite MPS of 2 sites, trivial, bond dimension up to 2"
end
