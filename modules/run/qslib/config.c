/* qslib-config-v1. */
#include "modules/run/qslib/qslib.h"

#define GENERIC_CHANNEL "generic:"

static const shape site = {SHAPE_INTEGER, .most = UINT32_MAX};
static const shape image = {SHAPE_INTEGER, .least = INT32_MIN, .most = INT32_MAX};
static const shape direction = {SHAPE_INTEGER, .least = INT8_MIN, .most = INT8_MAX};

static uint64_t count_of(const tnio_value *map, const char *key) {
    return (uint64_t)tnio_value_count(tnio_value_get(map, key));
}

static tnio_status check_word(tnio_value *word, tnio_error **err) {
    return has_space(tnio_value_text(word)) ? INVALID(err, "it must have no white space") : TNIO_OK;
}

static tnio_status check_channel(tnio_value *channel, tnio_error **err) {
    const char *text = tnio_value_text(channel);
    size_t prefix = strlen(GENERIC_CHANNEL);
    if (same_text(text, "ising_zz") || same_text(text, "heisenberg_exchange") ||
        same_text(text, "rydberg_density_density") ||
        (strncmp(text, GENERIC_CHANNEL, prefix) == 0 && text[prefix])) {
        return check_word(channel, err);
    }
    return INVALID(err, "it must be ising_zz, heisenberg_exchange, rydberg_density_density or "
                        "generic:NAME");
}

static tnio_status check_interaction(tnio_value *term, tnio_error **err) {
    int64_t first = int_member(term, "first");
    int64_t second = int_member(term, "second");
    int64_t source = int_member(term, "source");
    if (first >= second || (source != first && source != second)) {
        return INVALID(err, "\"first\" must be below \"second\", and \"source\" one of the two");
    }
    const char *channel = text_member(term, "channel");
    const char *name = text_member(term, "name") ? text_member(term, "name") : "";
    SCOPED_BUFFER(identity);
    buffer_printf(&identity,
                  "bond:%" PRId64 ",%" PRId64 ";image:%" PRId64 ",%" PRId64 ";source:%" PRId64
                  ";direction:%" PRId64 ",%" PRId64 ";channel:%zu:%s;name:%zu:%s",
                  first, second, int_member(term, "image_x"), int_member(term, "image_y"), source,
                  int_member(term, "direction_x"), int_member(term, "direction_y"), strlen(channel),
                  channel, strlen(name), name);
    TRY_MEMORY(!identity.failed, err);
    return same_text(text_member(term, "identity"), identity.data)
               ? TNIO_OK
               : INVALID(err, "its identity must be \"%s\"", buffer_text(&identity));
}

static const shape word = {SHAPE_NAME, .check = check_word};
static const shape channel = {SHAPE_TEXT, .check = check_channel};

static const shape interaction = {
    SHAPE_FIELDS, .check = check_interaction,
    .fields = FIELD_LIST(
        {"identity", &any_name, REQUIRED}, {"first", &site, REQUIRED}, {"second", &site, REQUIRED},
        {"channel", &channel, REQUIRED}, {"name", &word, AS_NULL},
        {"coefficient", &any_float, REQUIRED}, {"multiplicity", &positive_count, REQUIRED},
        {"image_x", &image, REQUIRED}, {"image_y", &image, REQUIRED}, {"source", &site, REQUIRED},
        {"direction_x", &direction, REQUIRED}, {"direction_y", &direction, REQUIRED})};

static tnio_status check_roles(tnio_value *terms, tnio_error **err) {
    SCOPED(value, seen);
    TRY(tnio_value_new(&seen, err));
    for (int64_t i = 0; i < tnio_value_count(terms); i++) {
        const tnio_value *term = tnio_value_at(terms, i);
        SCOPED_BUFFER(key);
        buffer_printf(&key, "%s on site %" PRId64, text_member(term, "role"),
                      int_member(term, "site"));
        TRY_MEMORY(!key.failed, err);
        TRY(add_once(seen, key.data, i, err));
    }
    return TNIO_OK;
}

static const shape onsite_terms = {
    SHAPE_LIST, .check = check_roles,
    .item = FIELDS({"identity", &any_name, REQUIRED}, {"site", &site, REQUIRED},
                   {"role", &any_name, REQUIRED}, {"coefficient", &any_float, REQUIRED})};

static const shape point = {SHAPE_LIST, .least = 1, .item = &any_float};

static const shape geometry = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST(
        {"kind", CHOICE("chain", "rectangular", "triangular", "custom", "explicit"), REQUIRED},
        {"dimensions", &extents, REQUIRED},
        {"boundaries", LIST_OF(CHOICE("open", "periodic")), REQUIRED},
        {"site_order", &any_text, REQUIRED}, {"coordinates", LIST_OF(&point), REQUIRED})};

static const shape disorder = {
    SHAPE_FIELDS, .fields = FIELD_LIST({"seed", &seed_bytes, REQUIRED},
                                       {"seed_scheme", CHOICE("qslib-seed-v1"), REQUIRED},
                                       {"rng_algorithm", CHOICE("chacha20"), REQUIRED},
                                       {"distribution", &any_name, REQUIRED},
                                       {"realization_index", &any_u64, REQUIRED},
                                       {"identity_mapping", LIST_OF(&any_name), REQUIRED},
                                       {"coefficients", LIST_OF(&any_float), REQUIRED})};

static tnio_status check_geometry(const tnio_value *self, uint64_t num_sites, tnio_error **err) {
    uint64_t product = 0;
    if (!multiply_extents(tnio_value_get(self, "dimensions"), &product) || product != num_sites) {
        return INVALID(err, "the product of \"dimensions\" must be \"num_sites\"");
    }
    if (count_of(self, "boundaries") != count_of(self, "dimensions")) {
        return INVALID(err, "\"boundaries\" needs one item for each dimension");
    }
    uint64_t points = count_of(self, "coordinates");
    return points == num_sites || (points == 0 && !same_text(text_member(self, "kind"), "custom"))
               ? TNIO_OK
               : INVALID(err, "\"coordinates\" needs one point for each site");
}

/* `index` is the term's row in the resolved table, and `last_site` its field with the highest. */
static tnio_status check_term(const tnio_value *model, const tnio_value *term, int64_t index,
                              const char *last_site, tnio_error **err) {
    const tnio_value *id = tnio_value_at(tnio_value_get(model, "resolved_term_ids"), index);
    const tnio_value *number = tnio_value_at(tnio_value_get(model, "resolved_coefficients"), index);
    if (uint_member(term, last_site) >= uint_member(model, "num_sites")) {
        return INVALID(err, "\"%s\" must be below \"num_sites\"", last_site);
    }
    if (!same_text(tnio_value_text(id), text_member(term, "identity"))) {
        return INVALID(err, "its identity is not resolved_term_ids[%" PRId64 "]", index);
    }
    return tnio_value_float(number) == float_member(term, "coefficient")
               ? TNIO_OK
               : INVALID(err, "its coefficient is not resolved_coefficients[%" PRId64 "]", index);
}

/* Fills `rows` with each identity's row. */
static tnio_status check_terms(const tnio_value *model, tnio_value *rows, tnio_error **err) {
    static const char *const lists[][2] = {{"interactions", "second"}, {"onsite_terms", "site"}};
    uint64_t count = count_of(model, "interactions") + count_of(model, "onsite_terms");
    if (count_of(model, "resolved_term_ids") != count ||
        count_of(model, "resolved_coefficients") != count) {
        return INVALID(err, "\"resolved_term_ids\" and \"resolved_coefficients\" need one item "
                            "for each interaction and onsite term");
    }
    for (int64_t list = 0, row = 0; list < COUNT_OF(lists); list++) {
        const tnio_value *terms = tnio_value_get(model, lists[list][0]);
        for (int64_t i = 0; i < tnio_value_count(terms); i++, row++) {
            const tnio_value *term = tnio_value_at(terms, i);
            check_term(model, term, row, lists[list][1], err);
            add_once(rows, text_member(term, "identity"), row, err);
            TRY_AT(tnio_error_status(*err), err, "%s[%" PRId64 "]", lists[list][0], i);
        }
    }
    return TNIO_OK;
}

static tnio_status check_disorder(const tnio_value *self, const tnio_value *interactions,
                                  const tnio_value *rows, tnio_error **err) {
    const tnio_value *identities = tnio_value_get(self, "identity_mapping");
    const tnio_value *drawn = tnio_value_get(self, "coefficients");
    if (tnio_value_count(drawn) == 0 || tnio_value_count(drawn) != tnio_value_count(identities)) {
        return INVALID(err, "\"identity_mapping\" and \"coefficients\" must be equally long, and "
                            "not empty: a seed is no substitute");
    }
    SCOPED(value, seen);
    TRY(tnio_value_new(&seen, err));
    for (int64_t i = 0; i < tnio_value_count(drawn); i++) {
        const char *identity = tnio_value_text(tnio_value_at(identities, i));
        const tnio_value *row = tnio_value_get(rows, identity);
        const tnio_value *term = row ? tnio_value_at(interactions, tnio_value_int(row)) : NULL;
        TRY(add_once(seen, identity, i, err));
        if (!term) {
            return INVALID(err, "identity_mapping[%" PRId64 "] is no interaction's identity", i);
        }
        if (float_member(term, "coefficient") != tnio_value_float(tnio_value_at(drawn, i))) {
            return INVALID(err, "coefficients[%" PRId64 "] is not its interaction's", i);
        }
    }
    return TNIO_OK;
}

static tnio_status check_model(tnio_value *model, tnio_error **err) {
    const tnio_value *drawn = tnio_value_get(model, "disorder");
    SCOPED(value, rows);
    TRY(tnio_value_new(&rows, err));
    TRY_AT(check_geometry(tnio_value_get(model, "geometry"), uint_member(model, "num_sites"), err),
           err, "geometry");
    TRY(check_terms(model, rows, err));
    if (tnio_value_type(drawn) != TNIO_NULL) {
        TRY_AT(check_disorder(drawn, tnio_value_get(model, "interactions"), rows, err), err,
               "disorder");
    }
    return TNIO_OK;
}

static const shape model = {
    SHAPE_FIELDS, .check = check_model,
    .fields = FIELD_LIST(
        {"kind", &any_name, REQUIRED}, {"num_sites", &positive_count, REQUIRED},
        {"resolved_coefficients", LIST_OF(&any_float), REQUIRED},
        {"resolved_term_ids", LIST_OF(&any_name), REQUIRED}, {"basis", &any_text, REQUIRED},
        {"geometry", &geometry, REQUIRED}, {"interactions", LIST_OF(&interaction), REQUIRED},
        {"onsite_terms", &onsite_terms, REQUIRED}, {"physical_constant", &any_float, REQUIRED},
        {"disorder", &disorder, AS_NULL})};

static const shape conventions = {
    SHAPE_FIELDS, .fields = FIELD_LIST({"schema", CHOICE(CONVENTIONS_VERSION), REQUIRED},
                                       {"site_order", CHOICE("row_major", "custom"), REQUIRED},
                                       {"byte_order", CHOICE("little_endian"), REQUIRED},
                                       {"basis", CHOICE("x", "y", "z"), REQUIRED})};

static tnio_status check_names(tnio_value *map, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        if (is_blank(tnio_value_key(map, i))) {
            return INVALID(err, "a name is blank");
        }
    }
    return TNIO_OK;
}

static const shape tolerances = {SHAPE_NAMED, .item = &not_negative, .check = check_names};

static const shape solver = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST(
        {"backend", &any_name, REQUIRED}, {"dtype", CHOICE("f64"), REQUIRED},
        {"rng_algorithm", CHOICE("chacha20"), REQUIRED},
        {"seed_scheme", CHOICE("qslib-seed-v1"), REQUIRED}, {"master_seed", &seed_bytes, REQUIRED},
        {"tolerances", &tolerances, REQUIRED}, {"qslib_version", &any_name, REQUIRED},
        {"software_revision", &any_name, REQUIRED})};

/* Either is NULL if it was at fault itself. */
static bool differ(const tnio_value *a, const tnio_value *b, const char *key) {
    return text_member(a, key) && text_member(b, key) &&
           !same_text(text_member(a, key), text_member(b, key));
}

static tnio_status check_conventions(tnio_value *config, tnio_error **err) {
    const tnio_value *stated = tnio_value_get(config, "conventions");
    const tnio_value *used = tnio_value_get(config, "model");
    bool basis = differ(used, stated, "basis");
    bool order = differ(tnio_value_get(used, "geometry"), stated, "site_order");
    return basis || order
               ? INVALID(err, "%s%s%s", basis ? "model.basis: it must equal conventions.basis" : "",
                         basis && order ? "; " : "",
                         order ? "model.geometry.site_order: it must equal conventions.site_order"
                               : "")
               : TNIO_OK;
}

const shape qslib_config = {SHAPE_FIELDS, .check = check_conventions, .checks_the_rest = true,
                            .fields = FIELD_LIST(VERSION_FIELD, {"run_id", &any_name, REQUIRED},
                                                 {"conventions", &conventions, REQUIRED},
                                                 {"model", &model, REQUIRED},
                                                 {"solver", &solver, REQUIRED})};
