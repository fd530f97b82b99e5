/* The list of qslib's schemas, and the small ones among them. */
#include "modules/run/qslib/qslib.h"

static tnio_status check_positive(tnio_value *number, tnio_error **err) {
    return tnio_value_float(number) > 0 ? TNIO_OK : INVALID(err, "it must be above 0");
}

bool multiply_extents(const tnio_value *list, uint64_t *product) {
    bool fits = true;
    *product = 1;
    for (int64_t i = 0; fits && i < tnio_value_count(list); i++) {
        fits = !__builtin_mul_overflow(*product, tnio_value_uint(tnio_value_at(list, i)), product);
    }
    return fits;
}

static tnio_status check_extents(tnio_value *list, tnio_error **err) {
    return multiply_extents(list, &(uint64_t){0}) ? TNIO_OK
                                                  : INVALID(err, "their product passes 64 bits");
}

const shape positive_float = {SHAPE_FLOAT, .check = check_positive};
const shape positive_count = {SHAPE_INTEGER, .least = 1, .most = UINT64_MAX};
const shape extents = {SHAPE_LIST, .least = 1, .item = &positive_count, .check = check_extents};

tnio_status add_once(tnio_value *seen, const char *key, int64_t index, tnio_error **err) {
    return tnio_value_get(seen, key) ? INVALID(err, "\"%.200s\" is listed twice", key)
                                     : put_int(seen, key, index, err);
}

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
                               .needs_finite_rows = true,
                               .write_checkpoint = qslib_write_checkpoint,
                               .verify_checkpoint = qslib_verify_checkpoint,
                               .open_state = qslib_open_state};
