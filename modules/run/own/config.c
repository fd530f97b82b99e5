/* tnio-config-v1. Checksums depend on the order and the defaults of these fields. */
#include "modules/run/own/own.h"
#include "modules/run/parameters.h"

static const shape coefficients = {SHAPE_FLOATS, .item = &any_float};
static const shape settings = {.kind = SHAPE_SETTINGS};

static tnio_status check_disorder(tnio_value *disorder, tnio_error **err) {
    return tnio_value_count(tnio_value_get(disorder, "realized")) > 0
               ? TNIO_OK
               : INVALID(
                     err,
                     "\"realized\" must hold the values that were drawn: a seed is no substitute");
}

static tnio_status check_site_order(tnio_value *config, tnio_error **err) {
    const tnio_value *conventions = tnio_value_get(config, "conventions");
    const tnio_value *sites = tnio_value_get(conventions, "sites");
    int64_t count = int_member(tnio_value_get(config, "model"), "num_sites");
    const char *order = text_member(conventions, "site_order");
    if (order && !sites != !same_text(order, "custom")) {
        return INVALID(err, "conventions: \"sites\" and the site_order \"custom\" go together");
    }
    if (tnio_value_type(sites) != TNIO_LIST || count == 0) {
        return TNIO_OK;
    }
    SCOPED_ARRAY(bool, seen);
    TRY_ALLOCATE(seen, tnio_value_count(sites), err);
    bool is_permutation = tnio_value_count(sites) == count;
    for (int64_t i = 0; is_permutation && i < count; i++) {
        int64_t site = tnio_value_int(tnio_value_at(sites, i));
        is_permutation = site < count && !seen[site];
        seen[is_permutation ? site : 0] = true;
    }
    return is_permutation
               ? TNIO_OK
               : INVALID(err, "conventions.sites: it must list each of 0 to %" PRId64 " once",
                         count - 1);
}

static const shape conventions = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST(
        {"site_order", CHOICE("row_major", "column_major", "snake", "custom"), AS_FIRST_CHOICE},
        {"sites", LIST_OF(&any_size), LEFT_OUT},
        {"byte_order", CHOICE("little_endian", "big_endian"), AS_FIRST_CHOICE},
        {"basis", &any_name, REQUIRED}, {"other", NAMED(&settings), AS_EMPTY})};

static const shape disorder = {SHAPE_FIELDS, .check = check_disorder,
                               .fields = FIELD_LIST({"distribution", &any_name, AS_NULL},
                                                    {"seed", &any_u64, AS_NULL},
                                                    {"realization_index", &any_u64, AS_NULL},
                                                    {"realized", NAMED(&coefficients), AS_EMPTY})};

static const shape model = {SHAPE_FIELDS,
                            .fields = FIELD_LIST({"kind", &any_name, REQUIRED},
                                                 {"num_sites", INTEGER(1, INT64_MAX), REQUIRED},
                                                 {"coefficients", NAMED(&coefficients), AS_EMPTY},
                                                 {"disorder", &disorder, AS_NULL})};

static const shape rng_scheme = {SHAPE_FIELDS,
                                 .fields = FIELD_LIST({"algorithm", &any_name, REQUIRED},
                                                      {"seed_scheme", &any_name, AS_NULL},
                                                      {"seed", &any_u64, AS_NULL})};

static const shape solver = {SHAPE_FIELDS,
                             .fields = FIELD_LIST({"backend", &any_name, REQUIRED},
                                                  {"dtype", &any_name, REQUIRED},
                                                  {"tolerances", NAMED(&not_negative), AS_EMPTY},
                                                  {"rng", &rng_scheme, AS_NULL})};

const shape own_config = {SHAPE_FIELDS, .check = check_site_order, .checks_the_rest = true,
                          .fields =
                              FIELD_LIST(VERSION_FIELD, {"run_id", &any_name, REQUIRED},
                                         {"conventions", &conventions, REQUIRED},
                                         {"model", &model, REQUIRED}, {"solver", &solver, REQUIRED},
                                         {"application", NAMED(&settings), AS_EMPTY})};

const shape own_parameters = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST(VERSION_FIELD, {PARAMETERS_FIELD, NAMED(&any_parameter), REQUIRED})};
