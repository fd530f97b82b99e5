# One thread collects garbage all the time, while others are inside the library.

@test Threads.nthreads() >= 4

function while_collecting(work)
    is_done = Threads.Atomic{Bool}(false)
    collector = Threads.@spawn begin
        count = 0
        while !is_done[]
            GC.gc((count += 1) % 50 == 0)
            Libc.systemsleep(0.002)
        end
        count
    end
    try
        return work()
    finally
        is_done[] = true
        @test fetch(collector) > 0
    end
end

@testset "a collection does not wait for a call, and takes nothing that it borrows" begin
    run(`mkfifo pipe`)
    saving = Threads.@spawn Tnio.save(
        "pipe",
        Dict(i => fill(1.0i, 400_000) for i in 1:20);
        format = "cbor",
    )
    open(`cat pipe`) do pipe
        # The save now waits in C for this reader.
        head = read(pipe, 100)
        foreach(_ -> GC.gc(), 1:2)
        litter = [fill(-1.0, 400_000) for _ in 1:20]
        @test !istaskdone(saving)
        write("copy.tnio", head, read(pipe))
    end
    wait(saving)
    @test Tnio.restore("copy.tnio") == Dict(i => fill(1.0i, 400_000) for i in 1:20)
end

@testset "many threads" begin
    shared = Tnio.open(sample("itensor/heisenberg_sz_L10.h5.gz"))[]
    expected = Array(shared[5])
    function worker(id)
        return all(1:6) do round
            name, format = "file$id", ("cbor", "npz", "hdf5")[mod1(round, 3)]
            Tnio.save(
                name,
                (psi = shared, x = fill(id + 0.1round, 600_000));
                format,
                sync = false,
                overwrite = true,
            )
            Tnio.save("contested.tnio", fill(id, 1000); sync = false)
            _, notes =
                with_notes(() -> Tnio.save("$name.mps", Dict("a$id" => shared); sync = false))
            block = first(values(Tnio.load(name)["x"].blocks))
            tree = Tnio.restore(name)
            return Array(tree.psi[5]) == expected &&
                   all(==(id + 0.1round), block) &&
                   tree.x == block &&
                   allequal(Tnio.restore("contested.tnio")) &&
                   !isempty(notes) &&
                   all(startswith("$name.mps"), notes) &&
                   Tnio.overlap(tree.psi, shared).fidelity ≈ 1 &&
                   failure(() -> Tnio.load("absent$id")) isa Tnio.MissingFileError
        end
    end
    @test worker(0)
    @test while_collecting(() -> map(fetch, [Threads.@spawn worker(id) for id in 1:3])) == trues(3)
end
