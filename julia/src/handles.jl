# Who frees what. Julia owns the handles that it is given, and C never calls back to release
# anything: memory is lent only for the length of one call.

"A C object that is freed with this one, or else borrowed from `owner`."
mutable struct Handle
    pointer::Ptr{Cvoid}
    const free::Ptr{Cvoid}
    const owner::Any
    bytes::Int
    files::Int
end

borrowed(pointer::Ptr{Cvoid}, owner)::Handle = Handle(pointer, C_NULL, owner, 0, 0)
owned(pointer::Ptr{Cvoid}, free::Ptr{Cvoid})::Handle =
    finalizer(release, Handle(pointer, free, nothing, 0, 0))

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
    Threads.atomic_sub!(MEMORY.held, handle.bytes)
    Threads.atomic_sub!(FILES.held, handle.files)
    state = enter_c()
    ccall(free, Cvoid, (Ptr{Cvoid},), pointer)
    leave_c(state)
    return nothing
end

"The collector sees neither C's memory nor its descriptors, so a loop over files would run out."
struct Tally
    least::Int
    held::Threads.Atomic{Int}
    threshold::Threads.Atomic{Int}
end

Tally(least::Int) = Tally(least, Threads.Atomic{Int}(0), Threads.Atomic{Int}(least))

const MEMORY, FILES = Tally(256 << 20), Tally(128)

"Before so much more is taken, collects the handles that are no longer used."
function draw!(self::Tally, amount::Int)::Int
    if self.held[] > 0 && amount > self.threshold[] - self.held[]
        GC.gc(false)
        self.held[] > self.least ÷ 2 && GC.gc(true)
        self.threshold[] = self.held[] + max(self.least, self.held[] ÷ 4)
    end
    Threads.atomic_add!(self.held, amount)
    return amount
end

function weigh!(handle::Handle, bytes::Int)::Handle
    handle.bytes += draw!(MEMORY, bytes)
    return handle
end

function count_file!(handle::Handle)::Handle
    handle.files += draw!(FILES, 1)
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
    return GC.@preserve from Int[unsafe_load(Ptr{T}(from.pointer), i) for i in 1:count]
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
