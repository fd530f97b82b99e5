"""
The functions of the C libraries: `C.leg_new` is `tnio_leg_new`. The tests compare each signature
with its header.

`Err` is the error, which is thrown. `Out{leg}` is a handle that is returned, and `Out{Text}` text.
A `Ptr` that is returned is borrowed from the first argument, and `Own{leg}` is the caller's.
"""
module C

using ..Tnio: Handle, borrowed, enter_c, exception, find_function, leave_c, owned

const SIGNATURES = Pair{Symbol,Expr}[]
const TYPES = Dict(:Ptr => Ptr{Cvoid}, :Text => Cstring, :Nothing => Cvoid)

c_type(name::Symbol) = get(() -> getfield(Core, name), TYPES, name)
c_type(::Expr) = Ptr{Cvoid}

@inline lend(::Type{T}, value) where {T} = Base.cconvert(T, value)
@inline lend(::Type{Ptr{Cvoid}}, ::Nothing) = C_NULL
@inline lend(::Type{Cstring}, ::Nothing) = Cstring(C_NULL)

@inline function address(slot::Base.RefValue{Ptr{Cvoid}}, library::Symbol, name::Symbol)
    return slot[] == C_NULL ? (slot[] = find_function(library, name)) : slot[]
end

function address_of(library::Symbol, name)::Expr
    return :(address($(Ref(C_NULL)), $(QuoteNode(library)), $(QuoteNode(Symbol(:tnio_, name)))))
end

@noinline function raise(pointer::Ptr{Cvoid})
    error =
        exception(status_name(error_status(pointer)), error_message(pointer), error_errno(pointer))
    error_free(pointer)
    throw(error)
end

function take_text(pointer::Ptr{Cvoid})::String
    text = unsafe_string(Cstring(pointer))
    free(pointer)
    return text
end

function take(library::Symbol, type::Symbol, pointer)::Expr
    type === :Text && return :(take_text($pointer))
    return :(owned($pointer, $(address_of(library, Symbol(type, :_free)))))
end

function define(library::Symbol, declaration::Expr)::Expr
    push!(SIGNATURES, library => declaration)
    call, result = declaration.head === :(::) ? declaration.args : (declaration, :Int32)
    name, parameters... = call.args
    can_fail = !isempty(parameters) && last(parameters) === :Err
    can_fail && pop!(parameters)
    out = !isempty(parameters) && last(parameters) isa Expr ? pop!(parameters).args[2] : nothing
    arguments = [Symbol(:argument, i) for i in eachindex(parameters)]
    cells = [fill(:out, !isnothing(out)); fill(:err, can_fail)]
    types = [map(c_type, parameters); fill(Ptr{Cvoid}, length(cells))]
    lent = [[Symbol(:lent, i) for i in eachindex(parameters)]; cells]
    raw = [Symbol(:raw, i) for i in eachindex(lent)]
    invocation = :(result = ccall(target, $(c_type(result)), ($(types...),), $(raw...)))
    if can_fail
        # Ctrl-C must not unwind through C.
        invocation = quote
            Base.sigatomic_begin()
            state = enter_c()
            $invocation
            leave_c(state)
            Base.sigatomic_end()
            err[] == C_NULL || raise(err[])
        end
    end
    value = if !isnothing(out)
        take(library, out, :(out[]))
    elseif result isa Expr
        take(library, result.args[2], :result)
    elseif result === :Text
        :(result == C_NULL ? nothing : unsafe_string(result))
    else
        result === :Ptr ? :(borrowed(result, lent1)) : :result
    end
    return quote
        function $name($(arguments...))
            target = $(address_of(library, name))
            $((:($(lent[i]) = lend($(types[i]), $(arguments[i]))) for i in eachindex(arguments))...)
            $((:($cell = Ref(C_NULL)) for cell in cells)...)
            GC.@preserve $(lent...) begin
                $(
                    (
                        :($(raw[i]) = Base.unsafe_convert($(types[i]), $(lent[i]))) for
                        i in eachindex(lent)
                    )...
                )
                $invocation
                return $value
            end
        end
    end
end

macro bind(library::Symbol, block::Expr)
    return esc(Expr(:block, (define(library, line) for line in block.args if line isa Expr)...))
end

include("signatures.jl")

end
