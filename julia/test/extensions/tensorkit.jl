const SPACES = [
    ℂ^2,
    ℝ^3,
    Vect[U1Irrep](0 => 1, 1 => 2, -1 => 1),
    Vect[U1Irrep](1 // 2 => 1, -1 // 2 => 2, 0 => 1),
    Vect[ZNIrrep{3}](0 => 1, 1 => 2, 2 => 1),
    Vect[SU2Irrep](0 => 1, 1 // 2 => 2, 1 => 1),
    Vect[FermionParity](0 => 1, 1 => 2),
    Vect[ZNIrrep{2}⊠SU2Irrep⊠SU2Irrep](
        (0, 0, 1) => 1,
        (1, 1 // 2, 1 // 2) => 1,
        (1, 1 // 2, 0) => 1,
    ),
    ELECTRON,
]

full_array(map) = first(with_notes(() -> convert(Array, map)))

@testset "tensor maps over $V" for V in SPACES
    for map in Any[
        randn(V isa TensorKit.CartesianSpace ? Float64 : ComplexF64, V ⊗ V' ⊗ V ← V' ⊗ V),
        randn(V ⊗ V' ← one(V)),
    ]
        @test same(again(map), map)
        @test Array(Tnio.adopt(map)) ≈ full_array(map)
    end
end

@testset "other maps, and sectors" begin
    V = SPACES[6]
    map = randn(Float32, V ⊗ V ← V)
    diagonal = TensorKit.DiagonalTensorMap([1.0, 2, 3, 4], V)
    @test same(again(map), map) && again(map') == map' && same(again(diagonal), diagonal)
    @test same(again(randn(one(V) ← one(V)) * 0), zeros(one(V) ← one(V)))
    spectrum = Dict(sector => [1.0] for sector in TensorKit.sectors(ELECTRON))
    @test same(again(spectrum), spectrum) && again(U1Irrep(-1 // 2)) === U1Irrep(-1 // 2)
    values = MPSKit.entanglement_spectrum(random_su2_electrons(4, 4, 0), 2)
    with_notes(() -> Tnio.save("spectrum.tnio", values))
    @test Tnio.restore("spectrum.tnio") == Dict(pairs(values))
    @test Tnio.adopt(randn(SPACES[4] ← SPACES[4])).symmetry.charge_names == ["2*Sz"]
end

@testset "tenet exchanges fermions as TensorKit does" begin
    map = randn(ComplexF64, ELECTRON ⊗ ELECTRON' ⊗ ELECTRON ← ELECTRON ⊗ ELECTRON')
    Tnio.save("map.tnio", map)
    python(
        "import tenet, warnings; warnings.simplefilter('ignore'); tnio.save('swapped.tnio', tenet.transpose(tnio.to_tenet('map.tnio'), (2, 0, 1, 4, 3)))",
    )
    @test Tnio.load(TensorMap, "swapped.tnio") ≈ TensorKit.permute(map, ((3, 1, 2), (5, 4)))
end

@testset "tensors from elsewhere" begin
    leg(direction) = Tnio.Leg("U1", [1 => 1, 0 => 2, 1 => 1], direction)
    tensor = Tnio.Tensor([leg(:in), leg(:out)], [(1, 3) => [5.0;;], (2, 2) => [1.0 2; 3 4]])
    map, notes = with_notes(() -> TensorMap(tensor))
    @test TensorKit.block(map, U1Irrep(0)) == [1 3; 2 4] &&
          TensorKit.block(map, U1Irrep(1)) == [0 0; 5 0]
    @test any(contains("its axes are the old (2, 1)"), notes)
    @test full_array(TensorMap(Tnio.Tensor([1.0 2 3; 4 5 6]))) == [1 2 3; 4 5 6]
    foreign = Tnio.Symmetry("SU2"; gauges = ["mine"])
    @test_throws Tnio.GaugeError TensorMap(
        Tnio.Tensor([Tnio.Leg(foreign, [0 => 1], :out)], [(1, 0) => [1.0]]),
    )
end

@testset "refused by name" begin
    V = Vect[TensorKit.FibonacciAnyon](:τ => 1)
    for (value, name) in [
        randn(ComplexF64, V ← V) => "FibonacciAnyon",
        MPSKit.InfiniteMPS(ℂ^2, ℂ^2) => "InfiniteMPS",
        MPSKit.FiniteMPOHamiltonian(fill(ℂ^2, 2), (1, 2) => exchange(ℂ^2)) => "MPOHamiltonian",
    ]
        error = failure(() -> Tnio.save("no.tnio", Dict("x" => value)))
        @test error isa Tnio.UnsavableError && occursin(name, error.msg)
    end
end

@testset "finite states" begin
    for psi in Any[
        FiniteMPS(4, ℂ^2, ℂ^3),
        random_su2_electrons(4, 3, 1 // 2),
        FiniteMPS(4, SPACES[4]', SPACES[4]),
    ]
        restored = again(2psi)
        @test typeof(restored) == typeof(psi) && MPSKit.dot(psi, restored) ≈ 2
        psi.AC[2] = psi.AC[2]
        @test again(psi).center == 2 &&
              again(psi).AC[2] == psi.AC[2] &&
              again(psi).AR[4] == psi.AR[4]
        @test first(with_notes(() -> Tnio.overlap(psi, restored))).fidelity ≈ 1
    end
    psi = FiniteMPS(4, ℂ^2, ℂ^3)
    center = psi.center
    @test norm(Tnio.adopt(psi)) ≈ 1 && psi.center == center
    psi.ALs[1] *= 3
    @test norm(again(psi)) ≈ 3
end
