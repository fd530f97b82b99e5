/* ITensorInfiniteMPS.jl stores a unit cell three times over: left isometries AL[n], right ones
 * AR[n] and matrices C[n], where AL[n] C[n] = C[n-1] AR[n]. It measures with AL and C, so those
 * become the sites and the weights that they hold. */
#include "plugins/formats/hdf5/itensor/itensor.h"

typedef struct cell_part {
    char name[32];
    itensor_indices indices;
} cell_part;

typedef struct cell_site {
    cell_part isometry, center; /* AL[n], and C[n] on its right */
    int32_t roles[3];
    int64_t right;       /* the axis of the isometry that meets the center */
    int64_t center_left; /* and the axis of the center that meets it */
} cell_site;

typedef struct cell {
    itensor_source *source;
    hid_t group;
    const char *path;
    itensor_charges charges;
    int64_t length;
    cell_site *sites;
} cell;

static void cell_clear(cell *self) {
    for (int64_t i = 0; self->sites && i < self->length; i++) {
        itensor_indices_clear(&self->sites[i].isometry.indices);
        itensor_indices_clear(&self->sites[i].center.indices);
    }
    free(self->sites);
    itensor_charges_clear(&self->charges);
}

static tnio_status read_part(cell *self, const char *family, int64_t index, int64_t rank,
                             cell_part *out, tnio_error **err) {
    SCOPED_ID(member);
    (void)snprintf(out->name, sizeof out->name, "%s[%" PRId64 "]", family, index + 1);
    TRY(itensor_open_group(self->source, self->group, out->name, &member, err));
    TRY_AT(itensor_read_indices(self->source, member, &self->charges, &out->indices, err), err,
           "%s", out->name);
    return out->indices.rank == rank
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "%s has %" PRId64 " indices, not %" PRId64,
                      out->name, out->indices.rank, rank);
}

/* What identifies an index once it has moved `cells` to the right, which changes its tag "c=1". */
static tnio_status spell_index(const itensor_index *index, int64_t cells, buffer *out,
                               tnio_error **err) {
    SCOPED_BUFFER(moved);
    for (const char *tag = buffer_text(&index->tags); *tag; tag += strspn(tag, ",")) {
        const char *end = tag + strcspn(tag, ",");
        char *rest = NULL;
        int64_t number = strncmp(tag, "c=", 2) == 0 ? strtoll(tag + 2, &rest, 10) : 0;
        if (rest == end && checked_add(number, cells, &number)) {
            buffer_printf(&moved, "c=%" PRId64, number);
        } else {
            buffer_append(&moved, tag, end - tag);
        }
        buffer_append_text(&moved, ",");
        tag = end;
    }
    TRY_MEMORY(!moved.failed, err);
    buffer_printf(out, "%" PRIu64 " %" PRId64 " ", index->id, index->plev);
    return itensor_sort_tags(buffer_text(&moved), out, err);
}

/* The axes of the one index that `left` shares with `right`, which lies `cells` further on. */
static tnio_status find_shared(const cell_part *left, const cell_part *right, int64_t cells,
                               int64_t *left_axis, int64_t *right_axis, tnio_error **err) {
    int64_t count = 0;
    for (int64_t i = 0; i < left->indices.rank; i++) {
        for (int64_t k = 0; k < right->indices.rank; k++) {
            SCOPED_BUFFER(own);
            SCOPED_BUFFER(other);
            TRY(spell_index(&left->indices.items[i], 0, &own, err));
            TRY(spell_index(&right->indices.items[k], cells, &other, err));
            if (strcmp(buffer_text(&own), buffer_text(&other)) == 0) {
                *left_axis = i;
                *right_axis = k;
                count++;
            }
        }
    }
    return count == 1 ? TNIO_OK
                      : FAIL(err, TNIO_ERR_UNSUPPORTED, "%s shares %" PRId64 " indices with %s%s",
                             left->name, count, cells ? "the next cell's " : "", right->name);
}

/* Bonds are turned the usual way now, since a conversion that turns them drops the matrices. */
static tnio_status find_roles(cell *self, int64_t index, tnio_error **err) {
    cell_site *site = &self->sites[index];
    const cell_site *before = &self->sites[(index ? index : self->length) - 1];
    int64_t met = 0;
    int64_t left = 0;
    TRY(find_shared(&before->isometry, &site->isometry, index == 0, &met, &left, err));
    if (met != before->right || left == site->right) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s is not on the bond after %s",
                    before->center.name, before->isometry.name);
    }
    site->roles[0] = site->roles[1] = site->roles[2] = TNIO_PHYSICAL;
    site->roles[left] = TNIO_LEFT;
    site->roles[site->right] = TNIO_RIGHT;
    site->isometry.indices.items[left].turned = TNIO_OUT;
    site->isometry.indices.items[site->right].turned = TNIO_IN;
    site->center.indices.items[site->center_left].turned = TNIO_OUT;
    site->center.indices.items[1 - site->center_left].turned = TNIO_IN;
    return TNIO_OK;
}

static tnio_status build_part(const cell *self, const cell_part *part, tnio_tensor **out,
                              tnio_error **err) {
    TRY_AT(itensor_build_member(self->source, self->group, self->path, part->name, &part->indices,
                                &self->charges, out, err),
           err, "%s", part->name);
    return TNIO_OK;
}

/* The core transposes lazily what it takes for an operator whose input comes first. */
static tnio_status transpose(tnio_tensor *matrix, tnio_tensor **out, tnio_error **err) {
    static const tnio_capabilities output_first = {.struct_size = sizeof output_first,
                                                   .holds = UINT32_MAX,
                                                   .needs =
                                                       TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_NO_EDGES};
    SCOPED(chain, stored);
    SCOPED(chain, fitted);
    tnio_chain_new(tnio_tensor_symmetry(matrix), TNIO_MPO, TNIO_FINITE, &stored, err);
    tnio_chain_add_site(stored, matrix, (int32_t[]){TNIO_PHYSICAL_IN, TNIO_PHYSICAL}, err);
    TRY(tnio_chain_fit(stored, &output_first, NULL, &fitted, err));
    *out = tnio_tensor_retain(tnio_chain_site(fitted, 0));
    return TNIO_OK;
}

static tnio_status add_center(const cell *self, int64_t index, tnio_chain *chain,
                              tnio_error **err) {
    const cell_site *site = &self->sites[index];
    SCOPED(tensor, stored);
    SCOPED(tensor, transposed);
    TRY(build_part(self, &site->center, &stored, err));
    if (site->center_left != 0) {
        TRY(transpose(stored, &transposed, err));
    }
    return tnio_chain_set_weights(chain, (index + 1) % self->length,
                                  transposed ? transposed : stored, err);
}

static tnio_status read_structure(cell *self, tnio_error **err) {
    TRY(itensor_read_length(self->source, self->group, &self->length, err));
    if (self->length == 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its unit cell has no sites");
    }
    TRY_ALLOCATE(self->sites, self->length, err);
    for (int64_t i = 0; i < self->length; i++) {
        cell_site *site = &self->sites[i];
        TRY(read_part(self, "AL", i, COUNT_OF(site->roles), &site->isometry, err));
        TRY(read_part(self, "C", i, 2, &site->center, err));
        TRY(find_shared(&site->isometry, &site->center, 0, &site->right, &site->center_left, err));
    }
    for (int64_t i = 0; i < self->length; i++) {
        TRY(find_roles(self, i, err));
    }
    return itensor_build_symmetry(h5_file_context(self->source->file), &self->charges, err);
}

tnio_status itensor_read_infinite(itensor_source *source, hid_t group, const char *path,
                                  tnio_chain **out, tnio_error **err) {
    __attribute__((cleanup(cell_clear)))
    cell self = {.source = source, .group = group, .path = path};
    SCOPED(chain, chain);
    SCOPED(error, failure);
    TRY(read_structure(&self, err));
    TRY(tnio_chain_new(self.charges.symmetry, TNIO_MPS, TNIO_INFINITE, &chain, err));
    for (int64_t i = 0; i < self.length; i++) {
        SCOPED(tensor, site);
        TRY(build_part(&self, &self.sites[i].isometry, &site, err));
        tnio_chain_add_site(chain, site, self.sites[i].roles, err);
        TRY(tnio_chain_set_exponents(chain, i, 1, 0, err));
    }
    /* A translator of the user's own may change the charges from cell to cell, and is not stored.
     */
    if (tnio_chain_check_bonds(chain, &failure) == TNIO_ERR_MISMATCH) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s", tnio_error_message(failure));
    }
    if (failure) {
        return pass_error(err, &failure);
    }
    for (int64_t i = 0; i < self.length; i++) {
        TRY(add_center(&self, i, chain, err));
    }
    TRY(tnio_chain_set_form(chain, TNIO_FORM_LEFT, 0, 0, err));
    *out = TAKE(chain);
    return TNIO_OK;
}
