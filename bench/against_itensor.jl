# Saves and restores an ITensorMPS state with Tnio and with ITensor's own HDF5, in the directory
# that is its argument. It fails unless Tnio is 20 times as fast at both.
#
#     julia --project=julia/test/extensions bench/against_itensor.jl /scratch
using HDF5: h5open
using ITensorMPS
using ITensors
using Random: Random
using Tnio

const TARGET = 20
const REPEATS = 7

"A bond of a half-filled Hubbard chain, whose sectors shrink away from the mean charges."
function bond(position::Int, length::Int, peak::Int)::Index
    reach = min(position, length - position)
    sectors = [
        QN(("Nf", position + n, -1), ("Sz", sz)) =>
            min(4^min(reach - 1, 9), ceil(Int, peak * exp(-(n^2 + sz^2) / 6))) for
        n in -4:4, sz in -4:4 if iseven(position + n + sz) && abs(n) + abs(sz) <= min(reach, 6)
    ]
    return Index(sectors, "Link,l=$position")
end

function hubbard_state(length::Int, peak::Int)::MPS
    sites = siteinds("Electron", length; conserve_qns = true)
    bonds = [bond(position, length, peak) for position in 1:(length-1)]
    total = QN(("Nf", length, -1), ("Sz", 0))
    tensors = map(1:length) do i
        indices = [bonds[max(i-1, 1):(i-1)]; sites[i]; dag.(bonds[i:min(i, length-1)])]
        return random_itensor(i == length ? total : QN(), indices) / peak
    end
    return normalize!(orthogonalize(MPS(tensors), 1))
end

"The median, after a first call that compiles."
function seconds(work)::Float64
    work()
    return sort([
        (GC.gc(); @elapsed work()) for _ in 1:REPEATS
    ])[(REPEATS+1)÷2]
end

function write_durably(path::String, bytes::Vector{UInt8})
    open(path, "w") do file
        write(file, bytes)
        flush(file)
        systemerror("fsync", @ccall(fsync(fd(file)::Cint)::Cint) != 0)
    end
end

function main(directory::String)::Bool
    Random.seed!(1)
    psi = hubbard_state(50, 83)
    ours, theirs = joinpath(directory, "psi.tnio"), joinpath(directory, "psi.h5")
    bytes = sum(site -> sizeof(ITensors.data(site)), psi)
    println(
        "$(round(bytes / 1e6; digits = 1)) MB in $(sum(nnzblocks, psi)) blocks, bond dimension $(maxlinkdim(psi))",
    )
    their_save = seconds(() -> h5open(file -> write(file, "psi", psi), theirs, "w"))
    their_load = seconds(() -> h5open(file -> read(file, "psi", MPS), theirs))
    function compare(name::String, work, other::Float64)::Float64
        own = seconds(work)
        println(
            "$name: $(round(1000own)) ms, ITensor $(round(1000other)) ms, $(round(other / own; digits = 1)) times as fast",
        )
        return other / own
    end
    plain = rand(UInt8, bytes)
    flush_time = seconds(() -> write_durably(joinpath(directory, "plain"), plain))
    println("write and fsync of as many bytes: $(round(1000flush_time)) ms")
    ratios = [
        compare("save", () -> Tnio.save(ours, psi), their_save),
        compare("save, sync = false", () -> Tnio.save(ours, psi; sync = false), their_save),
        compare("restore", () -> Tnio.restore(ours), their_load),
    ]
    inner(Tnio.restore(ours), psi) ≈ 1 || error("the state changed")
    return all(>=(TARGET), ratios)
end

exit(mktempdir(main, get(ARGS, 1, ".")) ? 0 : 1)
