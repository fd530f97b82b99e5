# Needs an installed tnio, and in TNIO_PYTHON a Python that has it and pyarrow. `scripts/test --julia`
# provides both.
using LinearAlgebra: norm
using Random: Xoshiro
using Test
using Tnio
using Tnio: C, Chain, Leg, Symmetry, Tensor

include("support.jl")

const FILES =
    ["headers", "library", "model", "trees", "files", "python", "runs", "threads", "fixtures"]

@testset verbose = true "Tnio" begin
    @testset "$name" for name in (isempty(ARGS) ? FILES : ARGS)
        mktempdir(directory -> cd(() -> include(joinpath(@__DIR__, "$name.jl")), directory))
    end
end
