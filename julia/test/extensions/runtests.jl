# The extensions against the real packages (docs/reference/development.md).
# TNIO_PYTHON names a Python with tnio, TeNPy and tenet.
module ExtensionTests

using HDF5: h5open
using ITensorMPS
using ITensors
using LinearAlgebra: I, Diagonal, kron, norm
using MPSKit: MPSKit, FiniteMPS, expectation_value
using Random: Random
using TensorKit:
    TensorKit, FermionParity, SU2Irrep, TensorMap, U1Irrep, Vect, ZNIrrep, ℂ, ℝ, ←, ⊗, ⊠
using Test
using Tnio

include("../support.jl")
include("models.jl")

function run_files(names)
    @testset verbose = true "extensions" begin
        @testset "$name" for name in names
            Random.seed!(1)
            mktempdir(directory -> cd(() -> include(joinpath(@__DIR__, "$name.jl")), directory))
        end
    end
end

abspath(PROGRAM_FILE) == (@__FILE__) &&
    run_files(isempty(ARGS) ? ["itensors", "tensorkit", "physics"] : ARGS)

end
