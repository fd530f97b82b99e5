/* The records of a qslib checkpoint, and the progress that stands for them. */
#include "modules/run/own/own.h"
#include "modules/run/qslib/qslib.h"

#define FINGERPRINT_FIELD                                                                          \
    { "parameter_layout_fingerprint", &any_name, REQUIRED }

static tnio_status check_evolution(tnio_value *self, tnio_error **err) {
    if (int_member(self, "adaptive") && same_text(text_member(self, "method"), "Euler")) {
        return INVALID(err, "Euler's method cannot be adaptive");
    }
    return float_member(self, "safety_factor") <= 1
               ? TNIO_OK
               : INVALID(err, "\"safety_factor\" must be at most 1");
}

static const shape evolution = {
    SHAPE_FIELDS, .check = check_evolution,
    .fields = FIELD_LIST(
        {"method", CHOICE("Euler", "Heun"), REQUIRED},
        {"error_metric", CHOICE("Euclidean", "Qgt"), REQUIRED}, {"adaptive", &any_bool, REQUIRED},
        {"step_tolerance", &positive_float, REQUIRED}, {"dt_min", &positive_float, REQUIRED},
        {"dt_max", &positive_float, REQUIRED}, {"safety_factor", &positive_float, REQUIRED},
        {"seed", &any_u64, REQUIRED}, {"seed_algorithm_version", INTEGER(1, 1), REQUIRED})};

static tnio_status check_next_step(tnio_value *state, tnio_error **err) {
    const tnio_value *bounds = tnio_value_get(state, "evolution");
    double step = float_member(state, "next_step");
    return float_member(bounds, "dt_min") <= step && step <= float_member(bounds, "dt_max")
               ? TNIO_OK
               : INVALID(err, "\"next_step\" must lie from evolution.dt_min to evolution.dt_max");
}

const shape qslib_accepted_state = {
    SHAPE_FIELDS, .check = check_next_step,
    .fields =
        FIELD_LIST({"schema_version", CHOICE(ACCEPTED_STATE_VERSION), REQUIRED},
                   {"physical_time", &any_float, REQUIRED},
                   {"next_step", &positive_float, REQUIRED}, {"accepted_steps", &any_u64, REQUIRED},
                   {"rejected_steps", &any_u64, REQUIRED}, FINGERPRINT_FIELD,
                   {"parameter_shape", &extents, REQUIRED}, {"dtype", CHOICE("f64"), REQUIRED},
                   {"order", CHOICE("C"), REQUIRED}, {"evolution", &evolution, REQUIRED})};

const shape qslib_rng_state = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST({"schema_version", CHOICE(RNG_STATE_VERSION), REQUIRED},
                         {"algorithm", CHOICE("chacha20"), REQUIRED},
                         {"seed", &seed_bytes, REQUIRED}, {"position_blocks", &any_u64, REQUIRED})};

static tnio_status check_arrays(tnio_value *arrays, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(arrays); i++) {
        const char *path = text_member(tnio_value_at(arrays, i), "path");
        if (same_text(path, ENVELOPE_FILE) || same_text(path, PAYLOAD_FILE) ||
            same_text(path, RNG_FILE)) {
            return INVALID(err, "%s cannot be an array's file", path);
        }
    }
    TRY(check_distinct(arrays, "name", err));
    return check_entries(arrays, err);
}

static const shape arrays = {
    SHAPE_LIST, .check = check_arrays,
    .item = FIELDS({"name", &any_name, REQUIRED}, {"path", &any_path, REQUIRED},
                   {"dtype", CHOICE("f64"), REQUIRED}, {"shape", &extents, REQUIRED},
                   {"order", CHOICE("C"), REQUIRED}, {"checksum", &any_checksum, REQUIRED})};

static tnio_status check_envelope(tnio_value *self, tnio_error **err) {
    const tnio_value *state = tnio_value_get(self, "accepted_state");
    const tnio_value *listed = tnio_value_get(self, "arrays");
    if (uint_member(self, "accepted_step") != uint_member(state, "accepted_steps") ||
        !same_text(text_member(self, "parameter_layout_fingerprint"),
                   text_member(state, "parameter_layout_fingerprint"))) {
        return INVALID(err, "accepted_state: its step or its fingerprint is not the checkpoint's");
    }
    for (int64_t i = 0; i < tnio_value_count(listed); i++) {
        const tnio_value *array = tnio_value_at(listed, i);
        if (same_text(text_member(array, "name"), PARAMETERS) &&
            tnio_value_equal(tnio_value_get(array, "shape"),
                             tnio_value_get(state, "parameter_shape"))) {
            return TNIO_OK;
        }
    }
    return INVALID(err, "arrays: it needs \"" PARAMETERS "\", with accepted_state.parameter_shape");
}

const shape qslib_envelope = {
    SHAPE_FIELDS, .check = check_envelope,
    .fields = FIELD_LIST(VERSION_FIELD, CONVENTIONS_FIELD, CONFIG_FIELD,
                         {"run_id", &any_name, REQUIRED}, {"accepted_step", &any_u64, REQUIRED},
                         FINGERPRINT_FIELD, {"rng_state_checksum", &any_checksum, REQUIRED},
                         {"rng_state_path", CHOICE(RNG_FILE), REQUIRED},
                         {"payload_checksum", &any_checksum, REQUIRED},
                         {"payload_path", CHOICE(PAYLOAD_FILE), REQUIRED},
                         {"accepted_state", &qslib_accepted_state, REQUIRED},
                         {"rng_state", &qslib_rng_state, REQUIRED}, {"arrays", &arrays, REQUIRED})};

static tnio_status check_rng(tnio_value *progress, tnio_error **err) {
    const tnio_value *rng = tnio_value_get(progress, "rng");
    return same_text(text_member(rng, "algorithm"), "chacha20") && !uint_member(rng, "stream") &&
                   !uint_member(rng, "word_in_block")
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "rng: qslib holds only chacha20 on stream 0, at a whole block of 16 words");
}

static const shape controls = {SHAPE_FIELDS, .check = check_next_step,
                               .fields = FIELD_LIST({"physical_time", &any_float, REQUIRED},
                                                    {"next_step", &positive_float, REQUIRED},
                                                    {"rejected_steps", &any_u64, AS_ZERO},
                                                    FINGERPRINT_FIELD,
                                                    {"evolution", &evolution, REQUIRED})};

const shape qslib_progress = {SHAPE_FIELDS, .check = check_rng,
                              .fields = FIELD_LIST({"step", &any_u64, REQUIRED},
                                                   {"rng", &own_rng, REQUIRED},
                                                   {"controls", &controls, REQUIRED})};
