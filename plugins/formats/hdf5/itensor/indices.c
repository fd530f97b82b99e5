#include "plugins/formats/hdf5/itensor/itensor.h"

void itensor_indices_clear(itensor_indices *self) {
    for (int64_t i = 0; i < self->rank; i++) {
        buffer_clear(&self->items[i].tags);
        free(self->items[i].dims);
        free(self->items[i].qns);
    }
    free(self->items);
}

static tnio_status check_dims(const itensor_index *index, tnio_error **err) {
    int64_t sum = 0;
    bool fits = true;
    for (int64_t i = 0; i < index->num_sectors; i++) {
        if (index->dims[i] < 1) {
            return FAIL(err, index->dims[i] ? TNIO_ERR_CORRUPT : TNIO_ERR_UNSUPPORTED,
                        "sector %" PRId64 " has the dimension %" PRId64, i + 1, index->dims[i]);
        }
        fits &= checked_add(sum, index->dims[i], &sum);
    }
    return fits && sum == index->dim
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "\"dims\" do not sum to the index's %" PRId64,
                      index->dim);
}

static tnio_status read_sectors(itensor_source *source, hid_t space, itensor_charges *charges,
                                itensor_index *out, tnio_error **err) {
    int64_t length = 0;
    TRY(itensor_read_length(source, space, &length, err));
    TRY(itensor_read_integers(source, space, "dims", &out->dims, &out->num_sectors, err));
    if (out->num_sectors != length) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it has %" PRId64 " \"dims\" for %" PRId64 " sectors",
                    out->num_sectors, length);
    }
    TRY(check_dims(out, err));
    TRY_ALLOCATE(out->qns, length, err);
    for (int64_t i = 0; i < length; i++) {
        char name[32];
        SCOPED_ID(qn);
        (void)snprintf(name, sizeof name, "QN[%" PRId64 "]", i + 1);
        TRY(itensor_open_group(source, space, name, &qn, err));
        TRY_AT(itensor_read_qn(source, qn, charges, &out->qns[i], err), err, "%s", name);
    }
    return TNIO_OK;
}

static tnio_status read_space(itensor_source *source, hid_t group, itensor_charges *charges,
                              itensor_index *out, tnio_error **err) {
    SCOPED_BUFFER(type);
    SCOPED_ID(space);
    TRY(h5_attribute_text(source->file, group, "space_type", &type, err));
    if (type.size ? strcmp(type.data, "Int") == 0 : !h5_has(source->file, group, "space")) {
        return TNIO_OK;
    }
    if (type.size && strcmp(type.data, "QNBlocks") != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its space has the unknown type \"%.80s\"",
                    buffer_text(&type));
    }
    if (out->dir != 1 && out->dir != -1) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"dir\" is %" PRId64 ", and a QN index needs 1 or -1",
                    out->dir);
    }
    TRY(itensor_open_group(source, group, "space", &space, err));
    TRY_AT(read_sectors(source, space, charges, out, err), err, "space");
    return TNIO_OK;
}

static tnio_status read_identity(itensor_source *source, hid_t group, itensor_index *out,
                                 tnio_error **err) {
    SCOPED(value, id);
    SCOPED(value, tags);
    SCOPED_ID(tag_set);
    TRY(itensor_read_value(source, group, "id", 1, &id, err));
    if (tnio_value_type(id) != TNIO_UINT &&
        (tnio_value_type(id) != TNIO_INT || tnio_value_int(id) < 0)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"id\" is not an unsigned integer");
    }
    out->id = tnio_value_uint(id);
    TRY(itensor_read_integer(source, group, "plev", &out->plev, err));
    TRY(itensor_open_group(source, group, "tags", &tag_set, err));
    source->met_cpp_tags |= h5_has(source->file, tag_set, "plev");
    TRY_AT(itensor_read_value(source, tag_set, "tags", 1, &tags, err), err, "tags");
    if (!tnio_value_text(tags)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"tags\" is not text");
    }
    return buffer_append_text(&out->tags, tnio_value_text(tags)) ? TNIO_OK : FAIL_MEMORY(err);
}

static tnio_status read_index(itensor_source *source, hid_t group, itensor_charges *charges,
                              itensor_index *out, tnio_error **err) {
    TRY(read_identity(source, group, out, err));
    TRY(itensor_read_integer(source, group, "dim", &out->dim, err));
    TRY(itensor_read_integer(source, group, "dir", &out->dir, err));
    return out->dim >= 0 ? read_space(source, group, charges, out, err)
                         : FAIL(err, TNIO_ERR_CORRUPT, "\"dim\" is %" PRId64, out->dim);
}

tnio_status itensor_read_indices(itensor_source *source, hid_t group, itensor_charges *charges,
                                 itensor_indices *out, tnio_error **err) {
    SCOPED_ID(set);
    int64_t rank = 0;
    int64_t max_rank = tnio_context_limit(h5_file_context(source->file), "max_rank");
    TRY(itensor_open_group(source, group, "inds", &set, err));
    TRY_AT(itensor_read_length(source, set, &rank, err), err, "inds");
    if (rank > max_rank) {
        return FAIL(err, TNIO_ERR_LIMIT, "rank %" PRId64 " passes the limit max_rank = %" PRId64,
                    rank, max_rank);
    }
    TRY_ALLOCATE(out->items, rank, err);
    out->rank = rank;
    for (int64_t i = 0; i < rank; i++) {
        char name[32];
        SCOPED_ID(index);
        (void)snprintf(name, sizeof name, "index_%" PRId64, i + 1);
        TRY_AT(itensor_open_group(source, set, name, &index, err), err, "inds");
        TRY_AT(read_index(source, index, charges, &out->items[i], err), err, "%s", name);
    }
    return TNIO_OK;
}

static tnio_status build_qn_leg(const itensor_index *index, const itensor_charges *charges,
                                tnio_leg **out, tnio_error **err) {
    SCOPED_ARRAY(int64_t, labels);
    int32_t stored = index->dir > 0 ? TNIO_OUT : TNIO_IN;
    int32_t direction = index->turned == TNIO_NO_DIRECTION ? stored : index->turned;
    TRY_ALLOCATE(labels, index->num_sectors * charges->count, err);
    for (int64_t sector = 0; sector < index->num_sectors; sector++) {
        int64_t *label = labels + sector * charges->count;
        for (int64_t i = 0; i < charges->count; i++) {
            label[charges->items[i].place] = index->qns[sector].values[i];
        }
        if (direction != stored) {
            TRY(tnio_sector_dual(charges->symmetry, label, label, err));
        }
    }
    return tnio_leg_new(charges->symmetry, direction, index->num_sectors, labels, index->dims, out,
                        err);
}

tnio_status itensor_build_leg(const itensor_index *index, const itensor_charges *charges,
                              tnio_leg **out, tnio_error **err) {
    if (!index->qns && charges->count > 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is a plain index among QN indices");
    }
    if (index->qns) {
        TRY(build_qn_leg(index, charges, out, err));
    } else {
        TRY(tnio_leg_new(charges->symmetry, index->turned, index->dim > 0, NULL, &index->dim, out,
                         err));
    }
    tnio_value *own = tnio_value_put(tnio_leg_attributes(*out), "itensor", err);
    put_uint(own, "id", index->id, err);
    put_text(own, "tags", buffer_text(&index->tags), err);
    TRY(put_int(own, "plev", index->plev, err));
    if (index->qns) {
        return itensor_record_space(*out, err);
    }
    /* A plain index's arrow means nothing, so it is not the leg's direction. */
    return put_int(own, "dir", index->dir, err);
}
