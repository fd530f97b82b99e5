function same_index(a::Index, b::Index)
    a == b && dir(a) == dir(b) && space(a) == space(b) && tags(a) == tags(b)
end

function elements(tensor)
    ITensors.array(
        dense(
            ITensors.storage(tensor) isa ITensors.NDTensors.DiagBlockSparse ? denseblocks(tensor) :
            tensor,
        ),
    )
end

function is_exact(a::ITensor, b::ITensor)
    return typeof(ITensors.storage(a)) == typeof(ITensors.storage(b)) &&
           all(splat(same_index), zip(inds(a), inds(b))) &&
           (isempty(a) || elements(a) == elements(b)) &&
           flux(a) == flux(b)
end

function is_exact(a::T, b::T) where {T<:Union{MPS,MPO}}
    return (a.llim, a.rlim) == (b.llim, b.rlim) &&
           length(a) == length(b) &&
           all(splat(is_exact), zip(a, b))
end

@testset "tensors of every storage" begin
    i, j, k = Index(2, "i,σ"), Index(3, "j")', Index(2)
    a = Index(
        [QN(("N", 0, -1), ("σ", 1, 3)) => 2, QN("N", 1, -1) => 1, QN() => 2, QN("N", 1, -1) => 3],
        "a",
    )
    empty_charges = Index([QN() => 2, QN() => 1])
    sparse = random_itensor(ComplexF64, QN("N", 1, -1), a, dag(a)', a'')
    tensors = [
        random_itensor(i, j, k),
        random_itensor(Float32, i),
        random_itensor(ComplexF32, j, i),
        ITensor(2.5),
        ITensor(Int, [1, 2], i),
        ITensor(i, j),
        ITensor(Float64, i),
        delta(i, j),
        delta(i, k, i'),
        diag_itensor([1.0, 2], j, i),
        svd(random_itensor(i, j), i).S,
        onehot(i => 2),
        sparse,
        dag(sparse),
        svd(sparse, a).S,
        delta(dag(a), a'),
        ITensor(a, a'),
        onehot(a => 3),
        random_itensor(empty_charges, dag(empty_charges)'),
        random_itensor(Index([QN(1) => 2, QN(0) => 1])),
    ]
    @test findall(tensor -> !is_exact(again(tensor), tensor), tensors) == []
    @test all(splat(is_exact), zip(again(tensors), tensors))
    @test again(ITensor()) == ITensor()
    @test again(sparse * dag(sparse))[] == (sparse*dag(sparse))[]
    @test Array(Tnio.adopt(sparse)) == Array(sparse, inds(sparse)...)
    @test is_exact(ITensor(Tnio.adopt(sparse)), sparse)
    restored = again((sites = [i, j, dag(a)], flux = flux(sparse), by_index = Dict(i => 1)))
    @test all(splat(same_index), zip(restored.sites, [i, j, dag(a)])) &&
          restored.flux == flux(sparse) &&
          restored.by_index[i] == 1
    @test_throws Tnio.UnsavableError Tnio.save("no.tnio", combiner(i, j))
    @test_throws Tnio.LimitError Tnio.save("no.tnio", delta(Index(10^4), Index(10^4), Index(10^4)))
    @test_throws Tnio.UnsavableError Tnio.save("no.tnio", MPS(3))
    @test !isfile("no.tnio")
end

@testset "states and operators, automatic signs: $is_automatic" for is_automatic in (false, true)
    with_automatic_signs(is_automatic) do
        psi = orthogonalize(random_electrons(5), 3)
        spins = siteinds("S=1", 4)
        chains = [
            psi,
            MPO(hubbard(5; t = cis(0.3)), siteinds(psi)),
            MPS(siteinds(psi), ["Up", "Emp", "UpDn", "Dn", "Up"]),
            random_mps(spins; linkdims = 3),
            MPO(heisenberg(4), spins),
            MPO(spins, "Id"),
            2 * random_mps(Float32, spins),
            MPS([random_itensor(site) for site in spins]),
            outer(psi', psi),
        ]
        @test findall(chain -> !is_exact(again(chain), chain), chains) == []
        states = again(Dict("states" => [psi, 2psi]))["states"]
        @test states isa Vector{MPS} && inner(states[2], psi) ≈ 2
        @test Tnio.adopt(psi).bases[1] == ("electron" => ["empty", "up", "down", "full"])
        @test Tnio.overlap(psi, 1im * psi).overlap ≈ 1im
        @test is_exact(again(psi[2]), psi[2])
        weights = svd(psi[3], siteind(psi, 3)).S
        @test is_exact(again(weights), weights)
    end
end

@testset "a state means the same in the other mode: saved automatic $is_automatic" for is_automatic in
                                                                                       (false, true)
    expected = with_automatic_signs(is_automatic) do
        psi = orthogonalize(random_electrons(5; states = ["Up", "Dn", "Emp", "Up", "UpDn"]), 2)
        # The two modes differ most where the axes are out of order.
        psi.data[3] = permute(psi[3], reverse(inds(psi[3]))...)
        H = MPO(hubbard(5; t = cis(0.3)), siteinds(psi))
        Tnio.save("both.tnio", (; psi, H, site = psi[2]); overwrite = true)
        Tnio.save("ours.h5", psi; format = "itensor", overwrite = true)
        @test hopping(h5open(file -> read(file, "psi", MPS), "ours.h5")) ≈ hopping(psi)
        h5open(file -> write(file, "psi", psi), "theirs.h5", "w")
        own, notes = with_notes(() -> Tnio.load(MPS, "theirs.h5"))
        @test is_exact(own, psi) && occursin(
            "read with $(is_automatic ? "automatic" : "plain") fermion signs",
            only(notes),
        )
        return [hopping(psi); inner(psi', H, psi)]
    end
    with_automatic_signs(!is_automatic) do
        (; psi, H, site), notes = with_notes(() -> Tnio.restore("both.tnio"))
        @test [hopping(psi); inner(psi', H, psi)] ≈ expected
        @test measure(psi, hubbard(5; t = cis(0.3))) ≈ last(expected)
        @test hopping(quietly(() -> Tnio.load(MPS, "ours.h5"))) ≈ expected[1:(end-1)]
        # A lone tensor has no form in the other mode.
        @test inner(psi', Tnio.load(MPO, "both.tnio"), psi) ≈ last(expected)
        @test site isa Tnio.Tensor && occursin("/site", only(notes))
    end
end

@testset "restored objects own their numbers, and false limits are widened" begin
    psi = random_mps(siteinds("S=1/2", 4); linkdims = 2)
    own = Tnio.adopt(psi)
    MPS(own)[1] .*= 0
    psi.data[3] .*= 2
    @test norm(own) ≈ 1
    @test norm(again(psi)) ≈ 2
    @test_throws Tnio.MismatchError MPO(own)
    @test_throws Tnio.MismatchError Tnio.load(ITensor, "again.tnio")
    Tnio.save("results.tnio", (; psi, E = 1))
    @test_throws Tnio.LossyError Tnio.save("results.tnio", Tnio.load(MPS, "results.tnio"))
    Tnio.save("alone.tnio", psi)
    Tnio.save("alone.tnio", Tnio.load(MPS, "alone.tnio"))
    @test Tnio.restore("alone.tnio") isa MPS && again(own) isa Tnio.Chain
end

@testset "sites that only their basis shows to be fermions get the mode's signs" begin
    leg(labels, direction; basis = nothing) = Tnio.Leg("U1", labels .=> 1, direction; basis)
    physical = leg([0, 1], :out; basis = "fermion")
    first_site = Tnio.Tensor(
        [leg([0], :out), physical, leg([0, 1], :in)],
        [(1, i, i) => ones(1, 1, 1) for i in 1:2],
    )
    last_site = Tnio.Tensor(
        [leg([0, 1], :out), physical, leg([1], :in)],
        [(i, 3 - i, 1) => ones(1, 1, 1) for i in 1:2],
    )
    with_automatic_signs() do
        Tnio.save(
            "basis.h5",
            Tnio.Chain([first_site, last_site]);
            format = "itensor",
            overwrite = true,
        )
        @test measure(h5open(file -> read(file, "psi", MPS), "basis.h5"), "Cdag", 1, "C", 2) ≈ 0.5
    end
end

@testset "what an MPS cannot hold is not overwritten" begin
    own = Tnio.adopt(random_mps(siteinds("S=1/2", 3)))
    Tnio.write_value(Tnio.C.chain_attributes(own), (energy = -1.0,))
    Tnio.save("energy.tnio", Tnio.alone(own))
    @test_throws Tnio.LossyError Tnio.restore("energy.tnio"; strict = true)
    psi, notes = with_notes(() -> Tnio.restore("energy.tnio"))
    @test psi isa MPS && length(notes) == 1
    @test_throws Tnio.LossyError Tnio.save("energy.tnio", psi)
end
