# Files that the extensions wrote, read here without their packages.

@testset "$name" for (name, package) in ("itensors" => "ITensor", "mpskit" => "Kit")
    path = sample("julia/$name.tnio")
    results, notes = with_notes(() -> Tnio.restore(path))
    @test results.psi isa Chain && norm(results.psi) ≈ 1
    @test all(note -> occursin(package, note) && occursin("is not loaded", note), notes)
    @test !isempty(notes)
    # That would lose what makes them the packages' objects.
    @test_throws Tnio.LossyError Tnio.save(path, results)
    @test quietly(() -> Tnio.restore(path; object = "E")) == results.E
end

@testset "tensor maps have TensorKit's full arrays" begin
    results = first(with_notes(() -> Tnio.restore(sample("julia/mpskit.tnio"))))
    @test map(Array, results.maps) ≈ results.arrays
end
