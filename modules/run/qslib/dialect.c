/* The list of qslib's schemas, and the small ones among them. */
#include "modules/run/qslib/qslib.h"

static const shape entries = {SHAPE_LIST, .check = check_entries,
                              .item = FIELDS({"path", &any_path, REQUIRED},
                                             {"checksum", &any_checksum, REQUIRED},
                                             {"bytes", &any_u64, REQUIRED})};

static const shape manifest = {SHAPE_FIELDS,
                               .fields = FIELD_LIST(VERSION_FIELD, CONVENTIONS_FIELD, CONFIG_FIELD,
                                                    {"entries", &entries, REQUIRED},
                                                    {"complete", &only_true, REQUIRED})};

static tnio_status check_part_path(tnio_value *path, tnio_error **err) {
    return same_text(strrchr(tnio_value_text(path), '.'), ".parquet")
               ? TNIO_OK
               : INVALID(err, "it must end in .parquet");
}

static const shape part_path = {SHAPE_PATH, .check = check_part_path};

static const shape parts = {SHAPE_LIST, .check = check_entries,
                            .item = FIELDS({"path", &part_path, REQUIRED},
                                           {"checksum", &any_checksum, REQUIRED},
                                           {"bytes", &positive_count, REQUIRED})};

static const shape dataset = {SHAPE_FIELDS,
                              .fields = FIELD_LIST(VERSION_FIELD, CONVENTIONS_FIELD, CONFIG_FIELD,
                                                   {"parts", &parts, REQUIRED},
                                                   {"complete", &any_bool, REQUIRED})};

static const shape summary = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST(VERSION_FIELD, CONFIG_FIELD, CONVENTIONS_FIELD,
                         {"energy", &any_float, REQUIRED}, {"uncertainty", &not_negative, REQUIRED},
                         {"samples", &any_u64, REQUIRED}, {"complete", &any_bool, REQUIRED})};

static const shape exact_run = {SHAPE_FIELDS,
                                .fields = FIELD_LIST(VERSION_FIELD, CONFIG_FIELD, CONVENTIONS_FIELD,
                                                     {"backend", &any_name, REQUIRED},
                                                     {"tolerance", &positive_float, REQUIRED},
                                                     {"sector_weight", &any_u64, AS_NULL})};

static tnio_status check_sse_run(tnio_value *run, tnio_error **err) {
    return (uint64_t)tnio_value_count(tnio_value_get(run, "initial_bits")) ==
                   uint_member(run, "num_sites")
               ? TNIO_OK
               : INVALID(err, "initial_bits: it needs one bit for each site");
}

static const shape sse_run = {
    SHAPE_FIELDS, .check = check_sse_run,
    .fields = FIELD_LIST(
        VERSION_FIELD, CONFIG_FIELD, CONVENTIONS_FIELD, {"num_sites", &positive_count, REQUIRED},
        {"beta", &positive_float, REQUIRED}, {"operator_string_length", &positive_count, REQUIRED},
        {"thermalization_sweeps", &any_u64, REQUIRED},
        {"measurement_sweeps", &positive_count, REQUIRED},
        {"sweeps_per_measurement", &positive_count, REQUIRED},
        {"chains", &positive_count, REQUIRED}, {"threads", &positive_count, REQUIRED},
        {"initial_bits", LIST_OF(INTEGER(0, 1)), REQUIRED})};

static tnio_status check_trajectory(tnio_value *columns, tnio_error **err) {
    int64_t rows = tnio_value_count(tnio_value_get(columns, "steps"));
    return rows == tnio_value_count(tnio_value_get(columns, "times")) &&
                   rows == tnio_value_count(tnio_value_get(columns, "energies"))
               ? TNIO_OK
               : INVALID(err, "\"steps\", \"times\" and \"energies\" differ in length");
}

static const shape trajectory = {
    SHAPE_FIELDS, .check = check_trajectory,
    .fields = FIELD_LIST(
        VERSION_FIELD, CONVENTIONS_FIELD, CONFIG_FIELD, {"steps", LIST_OF(&any_u64), REQUIRED},
        {"times", LIST_OF(&any_float), REQUIRED}, {"energies", LIST_OF(&any_float), REQUIRED})};

static const schema schemas[] = {{"qslib-config-v1", CONFIG, &qslib_config},
                                 {"qslib-manifest-v1", MANIFEST, &manifest},
                                 {"qslib-checkpoint-v1", ENVELOPE, &qslib_envelope},
                                 {"qslib-parquet-dataset-v1", DATASET, &dataset},
                                 {"qslib-summary-v1", ANY_ROLE, &summary},
                                 {"qslib-exact-run-v1", ANY_ROLE, &exact_run},
                                 {"qslib-sse-run-v1", ANY_ROLE, &sse_run},
                                 {"qslib-trajectory-v1", ANY_ROLE, &trajectory},
                                 {ACCEPTED_STATE_VERSION, ANY_ROLE, &qslib_accepted_state},
                                 {RNG_STATE_VERSION, ANY_ROLE, &qslib_rng_state},
                                 {NULL, ANY_ROLE, NULL}};

const dialect qslib_dialect = {.name = "qslib",
                               .schemas = schemas,
                               .conventions = CONVENTIONS_VERSION,
                               .has_two_spellings = true,
                               .marker = "qslib-dataset-complete-v1\n",
                               .columns = "step:u64, time:f64, energy:f64",
                               .needs_finite_rows = true};
