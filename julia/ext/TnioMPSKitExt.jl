"MPSKit's finite states as tnio's chains."
module TnioMPSKitExt

using MPSKit: MPSKit, FiniteMPS
using TensorKit: TensorKit, TensorMap
using Tnio: Tnio, C, Chain, Document, Leg, Lent, Settings, Unsupported, fail

maps() = Base.get_extension(Tnio, :TnioTensorKitExt)

function Tnio.take_apart(state::FiniteMPS, lent::Lent)
    # Asking for a tensor may compute and keep others, which must not change the caller's state.
    own = typeof(state)(copy(state.ALs), copy(state.ARs), copy(state.ACs), copy(state.Cs))
    center = clamp(ceil(Int, own.center), 1, length(own))
    sites = [i < center ? own.AL[i] : i == center ? own.AC[i] : own.AR[i] for i in 1:length(own)]
    TensorKit.numind(first(sites)) == 3 ||
        fail(Unsupported, "tnio takes a FiniteMPS only with one physical leg on a site")
    labelling = maps().Labelling(sites)
    tensors = Tnio.Tensor[maps().new_tensor(labelling, site, lent) for site in sites]
    chain =
        Tnio.new_chain(labelling.symmetry, C.MPS, C.FINITE, tensors, fill(nothing, length(sites)))
    C.chain_set_form(chain, C.FORM_MIXED, center - 1, 0)
    return chain, maps().mark("FiniteMPS", first(sites))
end

function Tnio.take_apart(value::Union{MPSKit.AbstractMPS,MPSKit.AbstractMPO}, ::Lent)
    fail(
        Unsupported,
        "of MPSKit's objects tnio takes a FiniteMPS, and no $(nameof(typeof(value))); give its TensorMaps",
    )
end

function is_isometry(site::TensorMap, is_left::Bool)::Bool
    matrix = is_left ? site : TensorKit.repartition(site, 1, 2)'
    gram = matrix' * matrix
    return maximum(abs, (gram - one(gram)).data; init = 0) <= eps(real(eltype(gram.data)))^(3 / 4)
end

"MPSKit trusts its isometries, so a form is kept only if it is true."
function new_state(sites::Vector{A}, center::Int)::FiniteMPS where {A}
    all(i == center || is_isometry(site, i < center) for (i, site) in enumerate(sites)) ||
        return FiniteMPS(sites)
    those(keep) =
        Union{Missing,A}[keep(i, center) ? site : missing for (i, site) in enumerate(sites)]
    bond = TensorKit.tensormaptype(TensorKit.spacetype(A), 1, 1, TensorKit.storagetype(A))
    return FiniteMPS(
        those(<),
        those(>),
        those(==),
        Vector{Union{Missing,bond}}(missing, length(sites) + 1),
    )
end

const NEEDS =
    C.NEEDS_ONE_SCALAR | C.NEEDS_SITE_AXES | C.NEEDS_SITE_DIRECTIONS | C.NEEDS_AGREEING_BONDS |
    C.NEEDS_PAIRED_BONDS | C.NEEDS_NO_WEIGHTS | C.NEEDS_NO_PREFACTOR

physical_legs(chain::Chain)::Vector{Leg} =
    [Leg(C.chain_leg(chain, i - 1, C.PHYSICAL)) for i in eachindex(chain)]

"The old index of each state in the standard order, which is that of the usual operators."
function standard_order(leg::Leg)::Vector{Int}
    isnothing(leg.basis) && return 1:leg.dim
    return sortperm([C.basis_standard_index(C.leg_basis(leg), i - 1) for i in 1:leg.dim])
end

"The option `basis`, unless the states of each charge are in that order already."
function basis_option(chain::Chain)::Union{String,Nothing}
    function is_in_order(leg::Leg)
        places = invperm(standard_order(leg))
        return allunique(leg.labels) && all(range -> issorted(places[range]), leg.ranges)
    end
    legs = physical_legs(chain)
    all(leg -> isnothing(leg.basis) || is_in_order(leg), legs) && return nothing
    return join((join(standard_order(leg) .- 1, ",") for leg in legs), ";")
end

function export_state(document::Document, index::Int, given::Settings, mark::Vector = [])::FiniteMPS
    C.document_kind(document, index) in (C.MPS, C.NETWORK) ||
        Tnio.refuse_kind(document, index, "a FiniteMPS")
    reorder = haskey(given, "basis") ? Returns(nothing) : basis_option
    return maps().with_fitted(
        document,
        index,
        given;
        holds = C.HOLDS_MPS | C.HOLDS_BASES,
        needs = NEEDS,
        reorder,
    ) do chain
        length(chain) > 0 || fail(Unsupported, "a FiniteMPS needs a site")
        is_regular = all(i -> isnothing(C.chain_site_irregularity(chain, i - 1)), eachindex(chain))
        labelling =
            maps().Labelling(chain.symmetry, physical_legs(chain); may_be_graded = is_regular)
        left_end = Ref(0)
        C.chain_isometries(chain, left_end, nothing)
        sites = [with_floats(maps().new_map(labelling, site, mark)) for site in chain]
        return new_state(sites, min(left_end[] + 1, length(sites)))
    end
end

with_floats(map::TensorMap) = TensorKit.scalartype(map) <: Integer ? map * 1.0 : map

function Tnio.export_object(::Type{FiniteMPS}, document::Document, index::Int, given::Settings)
    export_state(document, index, given)
end

function MPSKit.FiniteMPS(object::Union{Chain,Tnio.Network}; options...)
    Tnio.export_object(FiniteMPS, object, options)
end

function __init__()
    Tnio.REVIVERS["FiniteMPS"] =
        (mark, document, index, given) -> export_state(document, index, given, mark)
end

end
