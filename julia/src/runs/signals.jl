# Julia blocks SIGTERM and SIGUSR1 on its threads, and ends the process from a thread that waits for
# them. Linux prefers the main thread if that does not block a signal, so tnio hears it there.

const SIGUSR1, SIG_BLOCK, SIG_UNBLOCK = 10, 0, 1
const STOP_SIGNALS = (Base.SIGTERM, SIGUSR1)
"Room for a `sigset_t` or a `struct sigaction`."
const SIGNAL_BYTES = 256

const LISTENING = ReentrantLock()
const NUM_LISTENERS = Ref(0)
const JULIAS_ACTIONS = [zeros(UInt8, SIGNAL_BYTES) for _ in STOP_SIGNALS]

function update_mask()::Nothing
    set = zeros(UInt8, SIGNAL_BYTES)
    foreach(signal -> @ccall(sigaddset(set::Ptr{UInt8}, signal::Cint)::Cint), STOP_SIGNALS)
    how = NUM_LISTENERS[] > 0 ? SIG_UNBLOCK : SIG_BLOCK
    @ccall pthread_sigmask(how::Cint, set::Ptr{UInt8}, C_NULL::Ptr{Cvoid})::Cint
    return nothing
end

"The main thread may be computing for hours, so another one does not wait for it."
function update_main_mask()::Nothing
    Threads.threadid() == 1 && return update_mask()
    task = Task(update_mask)
    ccall(:jl_set_task_tid, Cint, (Any, Cint), task, 0)
    schedule(task)
    return nothing
end

function set_action(signal::Integer, new, old)
    @ccall sigaction(signal::Cint, new::Ptr{UInt8}, old::Ptr{UInt8})::Cint
end

"`install` sets the library's handler."
function start_listening(install)::Nothing
    @lock LISTENING begin
        if (NUM_LISTENERS[] += 1) == 1
            # The library would call Julia's handler too, which ends the process.
            foreach(
                (signal, old) -> set_action(signal, zeros(UInt8, SIGNAL_BYTES), old),
                STOP_SIGNALS,
                JULIAS_ACTIONS,
            )
        end
        install()
        update_main_mask()
    end
    return nothing
end

"`uninstall` removes it."
function stop_listening(uninstall)::Nothing
    @lock LISTENING begin
        is_last = (NUM_LISTENERS[] -= 1) == 0
        try
            uninstall()
        finally
            is_last && update_main_mask()
            is_last && foreach(
                (signal, old) -> set_action(signal, old, C_NULL),
                STOP_SIGNALS,
                JULIAS_ACTIONS,
            )
        end
    end
    return nothing
end
