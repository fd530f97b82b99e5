"""
A graph of tensors from a file, such as a PEPS. `Chain(network)` is the chain that it may be.

The properties are `symmetry`, `prefactor`, `outputs`, `nodes` and `weights`. A node has a `name`, a
`tensor`, the names of its `edges`, and their `offsets` in a lattice, with a column for each. The
`weights` of an edge, by its name, are a `tensor` and the `power` of it that the nodes do not hold.
"""
struct Network <: Object
    handle::Handle
    is_loaded::Bool
end

function edge_names(self::Network, edges::Handle, count::Integer)::Vector{String}
    return [C.network_edge_name(self, edge) for edge in integers(edges, count)]
end

function node_at(self::Network, node::Int)::NamedTuple
    tensor = Tensor(C.network_node(self, node), is_loaded(self))
    edges = edge_names(self, C.network_node_edges(self, node), ndims(tensor))
    shape = (C.network_num_translations(self), ndims(tensor))
    offsets = reshape(integers(C.network_node_offsets(self, node), prod(shape)), shape)
    return (; name = C.network_node_name(self, node), tensor, edges, offsets)
end

function edge_weights(self::Network)::Dict{String,NamedTuple}
    found, first, second = Dict{String,NamedTuple}(), Ref(0.0), Ref(0.0)
    for edge in 0:(C.network_num_edges(self) - 1)
        unless_null(C.network_weights(self, edge, first, second)) do weights
            found[C.network_edge_name(self, edge)] =
                (tensor = Tensor(weights, is_loaded(self)), power = 1 - first[] - second[])
        end
    end
    return found
end

const NETWORK_GETTERS = (
    symmetry = self -> Symmetry(C.network_symmetry(self)),
    prefactor = self -> read_prefactor(C.network_scaled_prefactor, self),
    outputs = self -> edge_names(self, C.network_outputs(self), C.network_num_outputs(self)),
    nodes = self -> [node_at(self, node) for node in 0:(C.network_num_nodes(self) - 1)],
    weights = edge_weights,
)
getters(::Network) = NETWORK_GETTERS

attributes(self::Network)::Map = as_map(read_value(C.network_attributes(self)))

Chain(self::Network) = Chain(with_options(options -> C.network_to_chain(self, 0, options)), false)

function Base.show(io::IO, self::Network)
    print(io, "Tnio.Network: ", C.network_num_nodes(self), " nodes, ", self.symmetry.name)
end
