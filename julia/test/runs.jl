struct Model
    J::Float64
end

@testset "a run resumes" begin
    params = (L = 4, model = Model(1), chi = Dict(0 => 16))
    Tnio.Run("run", params; keep_last = 2) do run
        @test isnothing(run.progress) && isnothing(Tnio.restore(run))
        @test_throws Tnio.BusyError Tnio.Run("run", params)
        state = zeros(100_000)
        for step in 1:3
            push!(
                run;
                step,
                energy = -1.0step,
                Sz = [0.5, step],
                phase = :neel,
                z = step == 2 ? 1im : missing,
            )
            Tnio.save(
                run,
                (psi = fill!(state, step), step),
                step;
                wait = false,
                controls = (noise = 0.1,),
            )
            fill!(state, NaN)
        end
        @test_throws ArgumentError push!(run, (energy = ones(2, 2),))
        @test Tnio.restore(run; object = :step) == 3
        @test Tnio.restore(run).psi == fill(3, 100_000)
        @test_throws ArgumentError Tnio.save(run, 1, 3)
        @test_throws ArgumentError push!(run; energy = ones(2, 2))
    end
    @test [entry["step"] for entry in Tnio.list_checkpoints("run")] == [2, 3]
    error = failure(() -> Tnio.Run("run", merge(params, (L = 6,))))
    @test error isa Tnio.MismatchError && occursin("L is 4 there, and 6 here", error.msg)
    run = first(
        with_notes(
            () ->
                Tnio.Run("run", merge(params, (L = 6,)); may_change = [:L], save_every = 1000),
        ),
    )
    @test run.progress["step"] == 3 && run.progress["controls"] == Dict("noise" => 0.1)
    @test Tnio.restore(run; object = "step") == 3 && !Tnio.is_due(run)
    Tnio.finish(run)
    close(run)
    close(run)
    @test_throws ArgumentError Tnio.save(run, 1, 4)
    rows = Tnio.read_trajectory("run")
    @test rows["energy"] == [-1, -2, -3] &&
          rows["Sz"][3] == [0.5, 3] &&
          rows["phase"] == fill("neel", 3)
    @test isequal(rows["z"], [missing, 1im, missing])
    @test isnothing(Tnio.verify("run"))
    @test_throws Tnio.ConfigError Tnio.Run("other", (f = sin,))
end

@testset "a type's parameters are physics" begin
    Tnio.Run("typed", (spin = Val(2),)) do run
        @test deepcopy((run,))[1] === run
        Tnio.save(run, 1, 1)
    end
    @test_throws Tnio.MismatchError Tnio.Run("typed", (spin = Val(3),))
    with_notes(() -> close(Tnio.Run("typed", (spin = Val(3),); may_change = :spin)))
    Tnio.Run(run -> Tnio.save(run, 1, 1), "whole", Val(:a))
    @test_throws Tnio.MismatchError Tnio.Run("whole", Val(:b))
end

@testset "Python resumes it" begin
    keys = Dict(
        0 => 1,
        0.5 => 2,
        1e-7 => 3,
        1e20 => 4,
        2.0 => 5,
        (0, 1) => 6,
        true => 7,
        "\$a" => 8,
        1e-5 => 9,
        Inf => 10,
        -1234567.25 => 11,
        1.5e-9 => 12,
    )
    params = Dict(
        :keys => keys,
        :t => 1 + 0.5im,
        :S => 1 // 2,
        :h => [1 2; 3 4],
        :sweep => 1:2,
        :set => Set([2, 10]),
        :T => Float32,
        :x => NaN,
        :big => big(3)^50,
    )
    Tnio.Run(run -> Tnio.save(run, Dict("x" => [1.5]), 1), "shared", params)
    @test python(
        """
        from fractions import Fraction
        keys = {0: 1, 0.5: 2, 1e-7: 3, 1e20: 4, 2: 5, (0, 1): 6, True: 7, "\$a": 8, 1e-5: 9, np.inf: 10, -1234567.25: 11, 1.5e-9: 12}
        params = dict(keys=keys, t=1 + 0.5j, S=Fraction(1, 2), h=[[1, 2], [3, 4]], sweep=(1, 2), set={2, 10}, T=np.float32, x=np.nan, big=3**50)
        with tnio.Run("shared", params) as run:
            print(run.restore()["x"])
        """,
    ) == "[1.5]"
end

@testset "a job stops on a signal, and its last save lands at the exit" begin
    job = julia("""
        for (step, signal) in enumerate([10, 15])
            run = Tnio.Run("job", (L = 1,); listen = true)
            Tnio.stop_requested(run) && exit(1)
            @ccall kill(getpid()::Cint, signal::Cint)::Cint
            timedwait(() -> Tnio.stop_requested(run), 20) === :ok && Tnio.is_due(run) || exit(2)
            Tnio.save(run, zeros(10^6), step; wait = false)
            step == 1 && close(run)
        end
        exit(75)
        """)
    @test run(ignorestatus(job)).exitcode == 75
    @test [entry["step"] for entry in Tnio.list_checkpoints("job")] == [1, 2]
end

@testset "a job hears a signal while it waits for the process that writes its rows" begin
    # That process signals the job before it starts.
    wrapper = abspath("python")
    write(wrapper, "#!/bin/sh\nsleep 0.3\nkill -TERM \$PPID\nexec $(Sys.which(PYTHON)) \"\$@\"\n")
    chmod(wrapper, 0o755)
    # Its helper serves only where the plugin `parquet` is absent.
    cp(dirname(Tnio.library_path()), joinpath(mkpath("prefix"), "lib"); follow_symlinks = false)
    foreach(name -> rm("prefix/lib/tnio/$name"; force = true), ("parquet.so", "parquet.so.json"))
    job = julia("""
        Tnio.Run("rows", (L = 1,); listen = true) do run
            push!(run, Dict("energy" => 1.0))
            Tnio.save(run, 1, 1)
            Tnio.stop_requested(run) && exit(75)
        end
        """)
    job = addenv(job, "TNIO_PYTHON" => wrapper, "TNIO_PREFIX" => abspath("prefix"))
    @test run(ignorestatus(job)).exitcode == 75
    @test Tnio.read_trajectory("rows") == Dict("energy" => [1.0])
end
