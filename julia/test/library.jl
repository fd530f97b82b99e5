const LIBRARIES = dirname(Tnio.library_path())

function fake_installation(directory)
    mkpath(directory)
    touch(joinpath(directory, "libtnio.so.0"))
    return abspath(directory)
end

function program(path, text)
    mkpath(dirname(path))
    write(path, "#!/bin/sh\n$text\n")
    return dirname(abspath(chmod(path, 0o755)))
end

found(path) = withenv(Tnio.find_libraries, "TNIO_PREFIX" => nothing, "PATH" => path)

@testset "the command's installation, also a wheel's" begin
    for (prefix, below) in
        ["a" => "lib", "b" => "lib64", "venv" => "lib/python3.12/site-packages/tnio/lib"]
        directory = fake_installation(joinpath(prefix, below))
        @test found(program("$prefix/bin/tnio", "exit 1")) == directory
        @test withenv(Tnio.find_libraries, "TNIO_PREFIX" => prefix) == directory
    end
end

@testset "Python's wheel, and none in the working directory" begin
    directory = fake_installation("packages/tnio/lib")
    fake_installation("tnio/lib")
    foreach(touch, ["packages/tnio/__init__.py", "tnio/__init__.py"])
    path = program(
        "shims/python3",
        "PYTHONPATH=.:$(abspath("packages")) exec $(Sys.which(PYTHON)) \"\$@\"",
    )
    @test found(path) == directory
end

@testset "it says how to get one" begin
    error = withenv(() -> failure(Tnio.find_libraries), "TNIO_PREFIX" => "nowhere")
    @test error isa Tnio.LibraryError
    @test occursin("nowhere", error.msg) && occursin("pip install", error.msg)
    @test failure(() -> Tnio.open_library(abspath("a/lib/libtnio.so.0"))) isa Tnio.LibraryError
end

@testset "the manual's names are public, and the public ones exist" begin
    page = read(joinpath(@__DIR__, "../../docs/guides/julia.md"), String)
    shown = Set(Symbol(found[1]) for found in eachmatch(r"Tnio\.(\w+)", page))
    @test :restore in shown && shown ⊆ Tnio.PUBLIC
    @test all(name -> isdefined(Tnio, name), Tnio.PUBLIC)
end
