# Who frees what. Julia owns the handles that it is given, and C never calls back to release
# anything: memory is lent only for the length of one call.

"A C object that is freed with this one, or else borrowed from `owner`."
mutable struct Handle
    pointer::Ptr{Cvoid}
    const free::Ptr{Cvoid}
    const owner::Any
    weight::Int
end

borrowed(pointer::Ptr{Cvoid}, owner)::Handle = Handle(pointer, C_NULL, owner, 0)
owned(pointer::Ptr{Cvoid}, free::Ptr{Cvoid})::Handle =
    finalizer(release, Handle(pointer, free, nothing, 0))

isnull(handle::Handle)::Bool = handle.pointer == C_NULL
unless_null(make, handle::Handle) = isnull(handle) ? nothing : make(handle)

Base.cconvert(::Type{Ptr{Cvoid}}, handle::Handle) = handle
Base.unsafe_convert(::Type{Ptr{Cvoid}}, handle::Handle) = handle.pointer

# While a thread waits in C, the others may collect garbage without it. Between these two, it must
# touch no Julia object.
@inline enter_c()::Int8 = ccall(:jl_gc_safe_enter, Int8, ())
@inline leave_c(state::Int8) = ccall(:jl_gc_safe_leave, Cvoid, (Int8,), state)

function release(handle::Handle)::Nothing
    pointer, free = handle.pointer, handle.free
    handle.pointer = C_NULL
    Threads.atomic_sub!(HELD, handle.weight)
    state = enter_c()
    ccall(free, Cvoid, (Ptr{Cvoid},), pointer)
    leave_c(state)
    return nothing
end

# The collector sees neither C's memory nor its descriptors, so a loop over files would run out of
# both. These count them, in bytes.
const LEAST_THRESHOLD = 256 << 20
const OPEN_FILE = 2 << 20
const HELD = Threads.Atomic{Int}(0)
const THRESHOLD = Threads.Atomic{Int}(LEAST_THRESHOLD)

"Before `handle` takes so much more, collects the handles that are no longer used."
function weigh!(handle::Handle, weight::Int)::Handle
    if HELD[] > 0 && weight > THRESHOLD[] - HELD[]
        GC.gc(false)
        HELD[] > LEAST_THRESHOLD ÷ 2 && GC.gc(true)
        THRESHOLD[] = max(LEAST_THRESHOLD, 2 * HELD[])
    end
    handle.weight += weight
    Threads.atomic_add!(HELD, weight)
    return handle
end

"An object of the model. Its field `handle` is what C gets, and `getters` has its properties."
abstract type Wrapper end

function getters end

Base.cconvert(::Type{Ptr{Cvoid}}, self::Wrapper) = handle(self)

function handle(self::Wrapper)::Handle
    own = getfield(self, :handle)
    isnull(own) || return own
    throw(
        ArgumentError("this $(typeof(self)) is closed, or was serialized; use Tnio.save for that"),
    )
end

Base.propertynames(self::Wrapper) = keys(getters(self))

function Base.getproperty(self::Wrapper, name::Symbol)
    haskey(getters(self), name) && return getters(self)[name](self)
    names = join(propertynames(self), ", ")
    throw(ArgumentError("a $(typeof(self)) has no property $name; it has $names"))
end

# A second Handle would not own the pointer.
Base.deepcopy_internal(self::Handle, ::IdDict) = self

"The integers at a pointer that C lent."
function integers(from::Handle, count::Integer, ::Type{T} = Int64)::Vector{Int} where {T}
    return GC.@preserve from Int[unsafe_load(Ptr{T}(from.pointer), i) for i = 1:count]
end

"An array of pointers that keeps its objects alive."
struct Handles
    items::Vector{Handle}
    pointers::Vector{Ptr{Cvoid}}
end

function Handles(objects::AbstractVector)
    items = Handle[handle(object) for object in objects]
    return Handles(items, [item.pointer for item in items])
end

Base.cconvert(::Type{Ptr{Cvoid}}, self::Handles) = self
Base.unsafe_convert(::Type{Ptr{Cvoid}}, self::Handles) = Ptr{Cvoid}(pointer(self.pointers))
