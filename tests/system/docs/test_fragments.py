"""The fragments of C and YAML in the pages work, given what they leave out."""

import re
import subprocess
from pathlib import Path

import tnio as package
from tests.support.mpi_launcher import succeed
from tests.system.docs.pages import PAGES, snippets

FRAME = """
#include <stdio.h>
#include <tnio/%s.h>
%s
int main(void) {
    tnio_error *error = NULL;
    tnio_context *ctx = NULL;
    tnio_context_new(NULL, &ctx, &error);
    %s
    return error && fprintf(stderr, "%%s\\n", tnio_error_message(error));
}
"""


def compile_program(root, build, header, body, helpers=""):
    Path("program.c").write_text(FRAME % (header, helpers, body))
    libraries = {"tnio": [], "run": ["-ltnio_run"], "mpi": ["-ltnio_mpi", "-ltnio_run"]}[header]
    command = ["mpicc" if header == "mpi" else "cc", "-Wall", "-Werror", f"-I{root}/include"]
    command += ["program.c", f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", *libraries, "-ltnio"]
    subprocess.run(command, check=True)
    return Path("a.out").absolute()


def test_the_tutorials_lines_are_the_examples(root):
    lines = "".join(snippets("c-tutorial", "c")).splitlines()
    example = (root / "examples/dimers.c").read_text()
    assert lines and [line for line in lines if line.strip() not in example] == []


def test_declaring_a_gauge(tnio, root, build):
    [fragment] = snippets("model", "c")
    body = f"""tnio_error **err = &error; tnio_symmetry *symmetry = NULL; {fragment}
        puts(tnio_symmetry_property(tnio_symmetry_kind(symmetry, 1), TNIO_PROPERTY_GAUGE));"""
    assert subprocess.check_output(compile_program(root, build, "tnio", body)) == b"mycode:cg=v2\n"


SWEEP = """
static tnio_document *first_state;
static double sweep(tnio_document **state, tnio_value **progress, uint64_t step) {
    *state = first_state;
    tnio_value_new(progress, NULL);
    tnio_value_set_uint(tnio_value_put(*progress, "step", NULL), step, NULL);
    return -(double)step;
}
"""


def test_a_run_and_its_configuration(tnio, root, build, data):
    [configuration], [fragment] = snippets("run-configuration", "yaml"), snippets("runs", "c")
    Path("chain.yaml").write_text(configuration)
    for last in 2, 5:
        body = f"""tnio_error *err = NULL; tnio_value *config, *progress; tnio_run *run;
            tnio_document *state; tnio_options *options = NULL, *save_options = NULL;
            uint64_t last = {last};
            tnio_load(ctx, "{data}/tenet/u1z2_f64_rank3.npz", NULL, &first_state, &err);
            {fragment} error = err;"""
        subprocess.run(compile_program(root, build, "run", body, SWEEP), check=True)
    assert [x["step"] for x in package.list_checkpoints("results/chain")] == [3, 4, 5]
    assert list(package.read_trajectory("results/chain")["energy"]) == [-1, -2, -3, -4, -5]


def test_collective_saves_and_runs(tnio, root, build, data):
    source = data / "ariadnetor/u1_f64_heisenberg_l10.mps"
    package.save("source.tnio", {"psi": package.Chain(list(package.load(source)))})
    Path("chain.yaml").write_text(snippets("run-configuration", "yaml")[0])
    saving, _, running = snippets("mpi", "c")
    step = """tnio_value_new(&progress, err);
        tnio_value_set_int(tnio_value_put(progress, "step", err), STEP, err);"""
    body = f"""tnio_error **err = &error; int rank; tnio_tensor *mine[5]; tnio_run *run;
        tnio_document *document, *saved; tnio_value *config, *progress;
        MPI_Init(NULL, NULL); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        int64_t num_sites = 10, count = 5, first = count * rank;
        tnio_record_load(ctx, "chain.yaml", &config, err);
        tnio_open(ctx, "source.tnio", NULL, &document, err);
        tnio_chain *chain = tnio_document_chain(document, "/psi", err);
        tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
        for (int i = 0; i < count; i++) mine[i] = tnio_chain_site(chain, first + i);
        {saving} saved = document;
        {re.sub("/[*] [.]{3}.*", "document = saved;" + step.replace("STEP", "1"), running)}
        tnio_run_free(run);
        {re.sub("/[*] [.]{3}.*", step.replace("STEP", "2"), running)}
        MPI_Finalize();"""
    succeed(2, compile_program(root, build, "mpi", body))
    assert tnio("diff", "source.tnio", "psi.tnio") == tnio("diff", "source.tnio", "run") == ""
    assert [x["step"] for x in package.list_checkpoints("run")] == [1, 2]


def test_a_network_over_ranks(tnio, root, build):
    nodes = {str(i): ([1.0, i], ["hub"]) for i in range(4)}
    package.save("source.tnio", package.Network(nodes, []))
    body = f"""tnio_error **err = &error; int rank; tnio_document *source, *document;
        tnio_network *network; tnio_tensor *nodes[4] = {{0}};
        int64_t num_nodes = 4, edges[4][1] = {{{{0}}}};
        MPI_Init(NULL, NULL); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        tnio_open(ctx, "source.tnio", NULL, &source, err);
        for (int i = 2 * rank; i < 2 * rank + 2; i++)
            nodes[i] = tnio_network_node(tnio_document_network_at(source, 0), i);
        tnio_network_new(tnio_document_symmetry(source, 0), 0, &network, err);
        tnio_network_add_edge(network, "hub", err);
        {snippets("mpi", "c")[1]}
        tnio_document_new(ctx, &document, err);
        tnio_document_add_network(document, "/", network, err);
        tnio_mpi_save(MPI_COMM_WORLD, document, 2, nodes + 2 * rank, "copy.tnio", NULL, err);
        MPI_Finalize();"""
    succeed(2, compile_program(root, build, "mpi", body))
    assert Path("copy.tnio").read_bytes() == Path("source.tnio").read_bytes()


def test_the_configuration_file(tnio, data):
    [configuration] = snippets("options", "yaml")
    Path("plugins").mkdir()
    Path("tnio.yaml").write_text(configuration)
    tnio("convert", "--config", "tnio.yaml", data / "tenet/u1z2_f64_rank3.npz", "out")
    assert tnio.info("out")["format"] == "cbor"
    Path("tnio.yaml").write_text(configuration.replace("options:", "option:"))
    assert tnio.refuses("info", "--config", "tnio.yaml", "out") in PAGES["options"].read_text()
