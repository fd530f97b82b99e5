# Models and measurements, each by its own package's operators.

function again(value)
    quietly(() -> Tnio.save("again.tnio", value; sync = false, overwrite = true))
    return quietly(() -> Tnio.restore("again.tnio"))
end

function with_automatic_signs(work, is_on = true)
    is_on && ITensors.enable_auto_fermion()
    try
        return work()
    finally
        ITensors.disable_auto_fermion()
    end
end

# ITensorMPS's correlation_matrix has wrong signs in the automatic mode, so everything is an OpSum.
measure(psi::MPS, terms::OpSum) = inner(psi', MPO(terms, siteinds(psi)), psi) / inner(psi, psi)
measure(psi::MPS, term...) = measure(psi, OpSum() + term)

function hubbard(L; t = 1, U = 4)
    terms = OpSum()
    for i in 1:(L-1), spin in ("up", "dn")
        terms += -t, "Cdag$spin", i, "C$spin", i + 1
        terms += -conj(t), "Cdag$spin", i + 1, "C$spin", i
    end
    return foldl((sum, i) -> sum + (U, "Nupdn", i), 1:L; init = terms)
end

function heisenberg(L)
    products = ((1.0, "Sz", "Sz"), (0.5, "S+", "S-"), (0.5, "S-", "S+"))
    return sum(OpSum() + (factor, a, i, b, i + 1) for i in 1:(L-1) for (factor, a, b) in products)
end

hopping(psi::MPS, spin = "up") = [measure(psi, "Cdag$spin", 1, "C$spin", j) for j in 2:length(psi)]

function random_electrons(L; states = [("Up", "Dn", "Emp")[mod1(i, 3)] for i in 1:L])
    return random_mps(
        ComplexF64,
        siteinds("Electron", L; conserve_qns = true),
        states;
        linkdims = 8,
    )
end

"A two-site operator from its matrix, in which the first site's index runs fastest."
function two_site(matrix, space)
    d = TensorKit.dim(space)
    return TensorMap(reshape(ComplexF64.(matrix), d, d, d, d), space ⊗ space ← space ⊗ space)
end

pair(first, second) = kron(second, first)

"S·S for spins 1/2, which is the same whichever state comes first."
exchange(space) = two_site([1 0 0 0; 0 -1 2 0; 0 2 -1 0; 0 0 0 1] / 4, space)

function heisenberg_ground_state(L, physical, virtual; edges...)
    H = MPSKit.FiniteMPOHamiltonian(
        fill(physical, L),
        (i, i + 1) => exchange(physical) for i in 1:(L-1)
    )
    psi, _ = MPSKit.find_groundstate(
        FiniteMPS(L, physical, virtual; edges...),
        H,
        MPSKit.DMRG(; verbosity = 0),
    )
    return psi, real(expectation_value(psi, H))
end

const ELECTRON =
    Vect[FermionParity⊠U1Irrep⊠SU2Irrep]((0, 0, 0) => 1, (1, 1, 1 // 2) => 1, (0, 2, 0) => 1)

"The sum over spins of c†(first) c(second), with c†(up) c†(down) on the full site."
function electron_hopping(space, empty, up, down, full)
    unit(row, column) = [i == row && j == column for i in 1:4, j in 1:4]
    create_up, create_down = unit(up, empty) + unit(full, down), unit(down, empty) - unit(full, up)
    parity = Diagonal([i in (up, down) ? -1 : 1 for i in 1:4])
    return two_site(
        sum(pair(create * parity, create') for create in (create_up, create_down)),
        space,
    )
end

function electron_hopping(space)
    places(label...) = collect(axes(space, TensorKit.sectortype(space)(label...)))
    spin = last(fieldtypes(only(TensorKit.sectortype(space).parameters)))
    single =
        spin === SU2Irrep ? places(1, 1, 1 // 2) : [places(1, 1, 1 // 2); places(1, 1, -1 // 2)]
    return electron_hopping(space, only(places(0, 0, 0)), single..., only(places(0, 2, 0)))
end

function correlations(psi::FiniteMPS, operator)
    [expectation_value(psi, (1, j) => operator) for j in 2:length(psi)]
end

function random_su2_electrons(L, particles, spin)
    S = typeof(ELECTRON)
    virtual = S((isodd(n), n, s) => 2 for n in 0:particles for s in
                                                     (isodd(n) ? (1 // 2, 3 // 2) : (0, 1)))
    return FiniteMPS(
        randn,
        ComplexF64,
        L,
        ELECTRON,
        virtual;
        right = S((isodd(particles), particles, spin) => 1),
    )
end
