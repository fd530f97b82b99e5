/* The vtable of the tenet format. */
#include "plugins/formats/npz/tenet/tenet.h"

#include "plugins/formats/npz/formats.h"

static int32_t probe(tnio_job *job, tnio_input *input) {
    if (tnio_input_is_directory(input)) {
        SCOPED(value, entries);
        tnio_input_list(input, &entries, NULL);
        return list_has_text(entries, TENET_CHAIN_FILE) ? TNIO_PROBE_SURE : TNIO_PROBE_NO;
    }
    return tenet_probe_file(tnio_job_context(job), input);
}

/* Lists the files that are not tenet's. A site's name after a gap in the numbers is one of them. */
static tnio_status list_members(tnio_job *job, tnio_input *directory, tnio_value *names,
                                tnio_error **err) {
    (void)job;
    SCOPED(value, files);
    int64_t num_sites = 0;
    TRY(tenet_list_files(directory, &files, &num_sites, err));
    if (!tnio_value_get(files, TENET_CHAIN_FILE)) {
        return FAIL(err, TNIO_ERR_FORMAT, "it has no " TENET_CHAIN_FILE);
    }
    TRY(tnio_value_set_map(names, err));
    for (int64_t i = 0; i < tnio_value_count(files); i++) {
        if (!tenet_is_chain_file(tnio_value_key(files, i), num_sites)) {
            TRY(put_bool(names, tnio_value_key(files, i), true, err));
        }
    }
    return TNIO_OK;
}

static tnio_status open_input(tnio_job *job, tnio_input *input, tnio_document *document,
                              tnio_error **err) {
    __attribute__((cleanup(tenet_reading_clear))) tenet_reading reading = {.job = job};
    if (tnio_input_is_directory(input)) {
        SCOPED(chain, chain);
        TRY(tenet_open_chain(&reading, input, &chain, err));
        return tnio_document_add_chain(document, "/", chain, err);
    }
    SCOPED(tensor, tensor);
    SCOPED_ZIP(zip);
    TRY(zip_open(input, &zip, err));
    TRY(tenet_read_tensor(&reading, zip, &tensor, err));
    return tnio_document_add_tensor(document, "/", tensor, err);
}

static const tnio_capabilities capabilities = {
    .struct_size = sizeof capabilities,
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_NON_ABELIAN | TNIO_HOLDS_FERMIONIC |
             TNIO_HOLDS_DUAL_LEGS | TNIO_HOLDS_LEG_NAMES | TNIO_HOLDS_DISPLAY_NAMES,
    .needs = TNIO_NEEDS_ALL_BLOCKS | TNIO_NEEDS_SORTED_SECTORS | TNIO_NEEDS_NO_FLUX |
             TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_SITE_DIRECTIONS | TNIO_NEEDS_AGREEING_BONDS |
             TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR,
    /* tenet contracts legs only if their names agree, and two states only if their edges do. */
    .prefers = TNIO_NEEDS_UNNAMED_SITES | TNIO_NEEDS_LEFT_CHARGE,
    .scalars = (const char *const[]){"f32", "f64", "c64", "c128", "f16", "i32", "i64", "i16",
                                     "int8", "u64", "u32", "u16", "uint8", "bool", NULL},
    .kinds =
        (const char *const[]){"tnio.u1", "tnio.zn(2)", "tnio.fz2", "tnio.su2", "tnio.sun", NULL},
};

const tnio_format tenet_format = {
    .struct_size = sizeof tenet_format,
    .flags = TNIO_FORMAT_READS_DIRECTORIES | TNIO_FORMAT_HAS_CHECKSUMS,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "tenet",
    .summary = "one tensor (a file) or one MPS (a directory), as the Python library tenet saves it",
    .signatures = (const char *const[]){"0:504b0304", NULL},
    .options = (const tnio_option *const[]){&npz_compress_option, NULL},
    .capabilities = &capabilities,
    .probe = probe,
    .open = open_input,
    .save = tenet_save,
    .list_members = list_members,
};
