# Writes tests/data/julia: objects of the real packages, and what those measured on them.

function write_fixtures(directory)
    Random.seed!(1)
    with_automatic_signs() do
        psi = orthogonalize(random_electrons(4; states = ["Up", "Dn", "Emp", "Up"]), 2)
        psi.data[3] = permute(psi[3], reverse(inds(psi[3]))...)
        H = MPO(hubbard(4; t = cis(0.3)), siteinds(psi))
        S = svd(psi[2], siteind(psi, 2)).S
        results = (; psi, H, S, sites = siteinds(psi), E = inner(psi', H, psi))
        measured =
            (hopping = hopping(psi) + hopping(psi, "dn"), weights = collect(ITensors.data(S)))
        Tnio.save(joinpath(directory, "itensors.tnio"), merge(results, measured))
    end
    physical = Vect[SU2Irrep](1 // 2 => 1)
    spins, E = heisenberg_ground_state(6, physical, Vect[SU2Irrep](n // 2 => 2 for n in 0:3))
    psi = random_su2_electrons(4, 3, 1 // 2)
    V = Vect[U1Irrep](1 // 2 => 1, -1 // 2 => 2, 0 => 1)
    maps = [randn(W ⊗ W' ⊗ W ← W') for W in (V, Vect[SU2Irrep](0 => 1, 1 // 2 => 1))]
    measured =
        (hopping = correlations(psi, electron_hopping(ELECTRON)), arrays = convert.(Array, maps))
    Tnio.save(joinpath(directory, "mpskit.tnio"), merge((; spins, E, psi, maps), measured))
end

write_fixtures(mkpath(joinpath(DATA, "julia")))
@test Tnio.restore(joinpath(DATA, "julia", "mpskit.tnio")).psi isa FiniteMPS
