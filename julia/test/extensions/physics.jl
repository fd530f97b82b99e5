# A state moves between the packages with default options, and each measures it on its own.

run(`$PYTHON -B -W ignore $(joinpath(@__DIR__, "tenpy_states.py"))`)
const TENPY = Tnio.restore("hubbard.tnio")

@testset "TeNPy's Hubbard state in ITensor, automatic signs: $is_automatic" for is_automatic in
                                                                                (false, true)
    with_automatic_signs(is_automatic) do
        H = first(with_notes(() -> MPO(TENPY["H"])))
        for psi in (Tnio.load(MPS, "hubbard.tnio"), Tnio.load(MPS, "hubbard.h5"), MPS(TENPY["psi"]))
            @test measure(psi, hubbard(6; t = cis(0.3))) ≈ TENPY["E"] atol = 1e-11
            @test inner(psi', H, psi) ≈ TENPY["E"] atol = 1e-11
            @test hopping(psi, "up") ≈ TENPY["hopping"]["u"] atol = 1e-12
            @test hopping(psi, "dn") ≈ TENPY["hopping"]["d"] atol = 1e-12
        end
        psi = Tnio.load(MPS, "hubbard.tnio")
        energy, _ = dmrg(
            MPO(hubbard(6; t = cis(0.3)), siteinds(psi)),
            psi;
            nsweeps = 1,
            maxdim = 100,
            outputlevel = 0,
        )
        @test energy ≈ TENPY["E"] atol = 1e-9
    end
end

@testset "automatic signs need the parity of fermions" begin
    for (name, symmetry) in ("loose_Sz.tnio" => "Z2 x U1", "loose_None.tnio" => "Z2")
        energy = Tnio.restore(name; object = "E")
        @test measure(Tnio.load(MPS, name), hubbard(4; t = cis(0.3))) ≈ energy
        with_automatic_signs() do
            error = failure(() -> Tnio.load(MPS, name))
            @test error isa Tnio.UnsupportedError && occursin("\"$symmetry\"", error.msg)
            psi = first(with_notes(() -> Tnio.load(MPS, name; symmetry)))
            @test measure(psi, hubbard(4; t = cis(0.3))) ≈ energy
        end
    end
end

@testset "TeNPy's states in MPSKit" begin
    psi = first(with_notes(() -> Tnio.load(FiniteMPS, "hubbard.tnio"; symmetry = "fZ2 x U1 x U1")))
    @test correlations(psi, electron_hopping(MPSKit.physicalspace(psi, 1))) ≈
          TENPY["hopping"]["u"] + TENPY["hopping"]["d"] atol = 1e-12
    psi = first(with_notes(() -> Tnio.load(FiniteMPS, "hubbard.tnio"; symmetry = "fZ2 x U1 x SU2")))
    @test correlations(psi, electron_hopping(ELECTRON)) ≈
          TENPY["hopping"]["u"] + TENPY["hopping"]["d"] atol = 1e-6
    for name in ("Sz.tnio", "None.tnio")
        psi = quietly(() -> Tnio.load(FiniteMPS, name))
        V = MPSKit.physicalspace(psi, 1)
        # In both of TensorKit's spaces the larger spin comes first.
        Sz = TensorMap([0.5 0; 0 -0.5], V ← V)
        @test [expectation_value(psi, i => Sz) for i in 1:3] ≈ [0.5, 0.5, -0.5]
        @test name == "None.tnio" || V == Vect[U1Irrep](1 // 2 => 1, -1 // 2 => 1)
    end
end

function spin_correlations(psi::MPS)
    [
        sum(
            measure(psi, term...) for
            term in ((1.0, "Sz", 1, "Sz", j), (0.5, "S+", 1, "S-", j), (0.5, "S-", 1, "S+", j))
        ) for j in 2:length(psi)
    ]
end

@testset "MPSKit's SU(2) ground state in ITensor" begin
    physical, virtual = Vect[SU2Irrep](1 // 2 => 1),
    Vect[SU2Irrep](0 => 4, 1 // 2 => 5, 1 => 4, 3 // 2 => 4, 2 => 1)
    for (L, total) in (8 => 0, 7 => 1 // 2)
        state, energy =
            heisenberg_ground_state(L, physical, virtual; right = Vect[SU2Irrep](total => 1))
        Tnio.save("su2.tnio", state; overwrite = true)
        psi, notes = with_notes(() -> Tnio.load(MPS, "su2.tnio"))
        @test length(notes) == (total > 0) && flux(psi) == QN("Sz", Int(2total))
        @test L == 7 || energy ≈ -3.374932598687897
        @test measure(psi, heisenberg(L)) ≈ energy atol = 1e-12
        @test spin_correlations(psi) ≈ correlations(state, exchange(physical)) atol = 1e-12
        back = first(with_notes(() -> FiniteMPS(Tnio.adopt(psi); symmetry = "SU2")))
        @test correlations(back, exchange(physical)) ≈ correlations(state, exchange(physical)) atol =
            1e-12
    end
end

@testset "MPSKit's half-integer charges in ITensor" begin
    physical = Vect[U1Irrep](1 // 2 => 1, -1 // 2 => 1)
    state = FiniteMPS(
        randn,
        ComplexF64,
        5,
        physical,
        Vect[U1Irrep](q // 2 => 2 for q in -3:3);
        right = Vect[U1Irrep](-1 // 2 => 1),
    )
    psi = quietly(() -> MPS(Tnio.adopt(state)))
    Sz = TensorMap(ComplexF64[0.5 0; 0 -0.5], physical ← physical)
    @test expect(psi, "Sz") ≈ [expectation_value(state, i => Sz) for i in 1:5] && flux(psi) == QN("Sz", -1)
    @test spin_correlations(psi) ≈ correlations(state, exchange(physical))
    back = quietly(() -> FiniteMPS(Tnio.adopt(psi)))
    @test [expectation_value(back, i => Sz) for i in 1:5] ≈ expect(psi, "Sz")
end

@testset "MPSKit's fermions in ITensor, automatic signs: $is_automatic" for is_automatic in
                                                                            (false, true)
    with_automatic_signs(is_automatic) do
        for (particles, spin) in (4 => 0, 5 => 1 // 2)
            state = random_su2_electrons(5, particles, spin)
            psi = first(with_notes(() -> MPS(Tnio.adopt(state))))
            @test hopping(psi, "up") + hopping(psi, "dn") ≈
                  correlations(state, electron_hopping(ELECTRON))
        end
        V = Vect[FermionParity](0 => 1, 1 => 1)
        create, parity = [0 0; 1 0], [1 0; 0 -1]
        for total in (0, 1), edge in (:left, :right)
            state = FiniteMPS(
                randn,
                ComplexF64,
                5,
                V,
                Vect[FermionParity](0 => 2, 1 => 2);
                edge => Vect[FermionParity](total => 1),
            )
            psi = quietly(() -> MPS(Tnio.adopt(state)))
            for (name, second) in ("C" => create', "Cdag" => create)
                expected = correlations(state, two_site(pair(create * parity, second), V))
                @test [measure(psi, "Cdag", 1, name, j) for j in 2:5] ≈ expected
            end
        end
    end
end
