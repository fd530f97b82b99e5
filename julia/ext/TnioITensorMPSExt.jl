"ITensorMPS's states and operators as tnio's chains."
module TnioITensorMPSExt

using ITensorMPS: ITensorMPS, MPO, MPS
using ITensors: ITensor, Index, inds
using Tnio: Tnio, C, Chain, Document, Lent, Map, Settings

tensors() = Base.get_extension(Tnio, :TnioITensorsExt)

function Tnio.take_apart(value::Union{MPS,MPO}, lent::Lent)
    sites = ITensorMPS.data(value)
    all(i -> isassigned(sites, i), eachindex(sites)) ||
        Tnio.fail(Tnio.Unsupported, "it has undefined sites")
    labelling = tensors().Labelling(Index[index for site in sites for index in inds(site)])
    parts = Tnio.Tensor[
        Tnio.at(() -> tensors().new_tensor(labelling, site, lent), "site $i") for
        (i, site) in enumerate(sites)
    ]
    # The library finds the roles.
    roles = [fill(Int32(C.EXTRA), ndims(part)) for part in parts]
    chain =
        Tnio.new_chain(labelling.symmetry, value isa MPS ? C.MPS : C.MPO, C.FINITE, parts, roles)
    limits = Map("llim" => ITensorMPS.leftlim(value), "rlim" => ITensorMPS.rightlim(value))
    return tensors().imported(chain, limits), Any[value isa MPS ? "MPS" : "MPO"]
end

function Tnio.export_object(
    type::Union{Type{MPS},Type{MPO}},
    document::Document,
    index::Int,
    given::Settings,
)
    refuse() = Tnio.refuse_kind(document, index, type === MPS ? "an MPS" : "an MPO")
    C.document_kind(document, index) in (C.NETWORK, type === MPS ? C.MPS : C.MPO) || refuse()
    return tensors().with_exported(document, index, given) do chain, naming, details
        chain.kind === (type === MPS ? :mps : :mpo) || refuse()
        sites = ITensor[
            tensors().new_itensor(naming, site, own) for
            (site, own) in zip(chain, details["indices"])
        ]
        return type(sites, details["llim"], details["rlim"])
    end
end

function ITensorMPS.MPS(object::Union{Chain,Tnio.Network}; options...)
    Tnio.export_object(MPS, object, options)
end
function ITensorMPS.MPO(object::Union{Chain,Tnio.Network}; options...)
    Tnio.export_object(MPO, object, options)
end

Tnio.kind_for(::Type{MPO})::Int = C.MPO

function __init__()
    for (name, type) in ("MPS" => MPS, "MPO" => MPO)
        Tnio.REVIVERS[name] =
            (_, document, index, given) -> Tnio.export_object(type, document, index, given)
    end
end

end
