# Compiles the usual calls along with the package, which saves each job several seconds.

function exercise(path::String)::Nothing
    state = Chain([ones(1, 2, 1)]; basis = "spin")
    params = (L = 1, model = :a, t = 1.0im, S = 1 // 2, chi = 1:2, names = ["a"], bond = (1, 2))
    arrays = Any[zeros(1), zeros(1, 1), zeros(ComplexF64, 1, 1), [1]]
    tree = Map("psi" => state, "params" => params, "by_chi" => Dict(1 => 1.0), "arrays" => arrays)
    save(path, tree; sync = false)
    restore(path)
    load(path)
    verify(path)
    return nothing
end

if ccall(:jl_generating_output, Cint, ()) == 1
    try
        mktempdir(directory -> exercise(joinpath(directory, "results.tnio")))
    catch error
        # The first real call says what is wrong with the installation.
        error isa Error || rethrow()
    end
    GC.gc()
    MEMORY.held[] = FILES.held[] = 0
end
