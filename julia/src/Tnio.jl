"""
Saves, restores, verifies and converts symmetric tensors, matrix product states and nested results.

    Tnio.save("results.tnio", Dict("psi" => psi, "E" => -4.258))
    results = Tnio.restore("results.tnio")

Nothing is exported, since other packages have a `save` and a `load` too.
"""
module Tnio

import Dates
import Libdl
import LinearAlgebra
import Random

include("errors.jl")
include("library.jl")
include("handles.jl")
include("calls.jl")
include("values.jl")
include("options.jl")

include("model/symmetry.jl")
include("model/leg.jl")
include("model/tensor.jl")
include("model/blocks.jl")
include("model/chain.jl")
include("model/network.jl")
include("model/document.jl")

include("live.jl")
include("trees/leaves.jl")
include("trees/names.jl")
include("trees/packing.jl")
include("trees/branches.jl")
include("trees/unpacking.jl")
include("files.jl")

include("runs/parameters.jl")
include("runs/signals.jl")
include("runs/run.jl")
include("runs/rows.jl")

include("public.jl")
include("precompile.jl")

__init__() = atexit(close_runs)

end
