"""
    Symmetry(name = "trivial"; gauges, charge_names, counts_fermions)

Such as `"U1"`, `"Z3"` or `"fZ2 x U1 x SU2"`. Each keyword has one entry for each kind, which may be
`nothing`. They are properties too, beside `name`, `ids` and `is_abelian`.
"""
struct Symmetry <: Wrapper
    handle::Handle
end

function kinds(self::Symmetry)::Vector{Handle}
    return [C.symmetry_kind(self, i) for i in 0:(C.symmetry_num_kinds(self) - 1)]
end

function Symmetry(
    name::AbstractString = "trivial";
    gauges = nothing,
    charge_names = nothing,
    counts_fermions = nothing,
)
    self = Symmetry(C.symmetry_parse(context(), name))
    function set_each(set, keyword::String, values)
        isnothing(values) && return
        if values isa AbstractString || length(values) != length(kinds(self))
            throw(ArgumentError("$keyword must be a vector with one entry for each kind of $name"))
        end
        foreach((kind, value) -> isnothing(value) || set(kind, value), kinds(self), values)
    end
    set_text(property::Int) = (kind, text) -> C.symmetry_set_property(kind, property, text)
    set_each(set_text(C.PROPERTY_GAUGE), "gauges", gauges)
    set_each(set_text(C.PROPERTY_CHARGE_NAME), "charge_names", charge_names)
    set_each(C.symmetry_set_counts_fermions, "counts_fermions", counts_fermions)
    return self
end

Symmetry(self::Symmetry) = self

const SYMMETRY_GETTERS = (
    name = self -> C.symmetry_name(self)::String,
    ids = self -> String[C.symmetry_id(kind) for kind in kinds(self)],
    is_abelian = self -> C.symmetry_is_abelian(self) != 0,
    gauges = self -> [C.symmetry_property(kind, C.PROPERTY_GAUGE) for kind in kinds(self)],
    charge_names = self ->
        [C.symmetry_property(kind, C.PROPERTY_CHARGE_NAME) for kind in kinds(self)],
    counts_fermions = self ->
        Bool[C.symmetry_counts_fermions(kind) != 0 for kind in kinds(self)],
)
getters(::Symmetry) = SYMMETRY_GETTERS

Base.:(==)(a::Symmetry, b::Symmetry) = C.symmetry_equal(a, b) != 0
Base.hash(self::Symmetry, seed::UInt) = hash(self.name, seed)
Base.show(io::IO, self::Symmetry) = print(io, "Tnio.Symmetry(", repr(self.name), ")")
spell_option(self::Symmetry)::String = self.name

width(self::Symmetry)::Int = C.symmetry_width(self)

"The n of Z_n, and 1 for U(1)."
order_of(kind::Handle)::Int =
    C.symmetry_num_params(kind) == 0 ? 1 : only(integers(C.symmetry_params(kind), 1))

"As the first members of `tnio_sector_kind`."
struct SectorKind
    struct_size::UInt32
    flags::UInt32
    texts::NTuple{4,Cstring}
    num_params::Int64
    gauges::Ptr{Cstring}
end

"The gauges that the plugin of a kind knows."
function known_gauges(id::String)::Vector{String}
    ctx, vtable, found = context(), Ref(C_NULL), String[]
    C.context_find(ctx, "tnio.sector/1", id, vtable)
    GC.@preserve ctx begin
        list = unsafe_load(Ptr{SectorKind}(vtable[])).gauges
        while list != C_NULL && unsafe_load(list, length(found) + 1) != C_NULL
            push!(found, unsafe_string(unsafe_load(list, length(found) + 1)))
        end
    end
    return found
end

"A label is an integer if it has one, and else a tuple."
as_label(numbers::AbstractVector{Int}) = length(numbers) == 1 ? only(numbers) : Tuple(numbers)

function label_numbers(symmetry::Symmetry, label)::Vector{Int}
    if !(all(number -> number isa Integer, label) && length(label) == width(symmetry))
        needs = "$(width(symmetry)) integer$(width(symmetry) == 1 ? "" : "s")"
        throw(ArgumentError("a label of $(symmetry.name) has $needs, unlike $(repr(label))"))
    end
    return Int[label...]
end

"The code of one of `names`, which C counts from `first`."
function choose(what::String, name::Symbol, names::Tuple, first::Int = 0)::Int
    index = findfirst(==(name), names)
    isnothing(index) || return index - 1 + first
    throw(ArgumentError("$what is one of $(join(map(repr, names), ", ")), unlike $(repr(name))"))
end
