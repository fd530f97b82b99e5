/* An MPS or MPO is a list of ITensors. The roles of their legs follow from which they share. */
#include "plugins/formats/hdf5/itensor/itensor.h"

/* One end of an index. Sorted by identity, the ends of one index lie side by side. */
typedef struct index_end {
    const itensor_index *index;
    buffer sorted_tags;
    int64_t site;
    int32_t *role;
} index_end;

typedef struct chain_site {
    char name[32];
    itensor_indices indices;
    int32_t *roles;
} chain_site;

typedef struct reading {
    itensor_charges charges;
    int64_t length;
    chain_site *sites;
    buffer ends;
} reading;

static void reading_clear(reading *self) {
    for (int64_t i = 0; self->sites && i < self->length; i++) {
        itensor_indices_clear(&self->sites[i].indices);
        free(self->sites[i].roles);
    }
    for (int64_t i = 0; i < BUFFER_COUNT(&self->ends, index_end); i++) {
        buffer_clear(&((index_end *)self->ends.data)[i].sorted_tags);
    }
    free(self->sites);
    buffer_clear(&self->ends);
    itensor_charges_clear(&self->charges);
}

/* Each tag ends with a comma or the text's end. */
static int compare_tags(const void *a, const void *b) {
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    while (*left == *right && *left && *left != ',') {
        left++, right++;
    }
    return (*left == ',' ? 0 : *left) - (*right == ',' ? 0 : *right);
}

tnio_status itensor_sort_tags(const char *text, buffer *out, tnio_error **err) {
    SCOPED_BUFFER(starts);
    for (text += strspn(text, ","); *text; text += strspn(text, ",")) {
        buffer_append(&starts, (const void *)&text, sizeof text);
        text += strcspn(text, ",");
    }
    const char **tags = (const char **)starts.data;
    int64_t count = BUFFER_COUNT(&starts, const char *);
    if (count > 1) {
        qsort(starts.data, (size_t)count, sizeof *tags, compare_tags);
    }
    for (int64_t i = 0; i < count; i++) {
        buffer_append(out, tags[i], (int64_t)strcspn(tags[i], ","));
        buffer_append_text(out, ",");
    }
    return starts.failed || out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

static int compare_ends(const void *a, const void *b) {
    const index_end *left = a;
    const index_end *right = b;
    if (left->index->id != right->index->id) {
        return left->index->id < right->index->id ? -1 : 1;
    }
    if (left->index->plev != right->index->plev) {
        return left->index->plev < right->index->plev ? -1 : 1;
    }
    return strcmp(buffer_text(&left->sorted_tags), buffer_text(&right->sorted_tags));
}

static tnio_status read_site_indices(itensor_source *source, hid_t group, reading *self,
                                     int64_t number, tnio_error **err) {
    chain_site *site = &self->sites[number];
    SCOPED_ID(tensor);
    TRY(itensor_open_group(source, group, site->name, &tensor, err));
    TRY_AT(itensor_read_indices(source, tensor, &self->charges, &site->indices, err), err, "%s",
           site->name);
    TRY_ALLOCATE(site->roles, site->indices.rank, err);
    for (int64_t axis = 0; axis < site->indices.rank; axis++) {
        index_end *end = buffer_extend(&self->ends, sizeof *end);
        TRY_MEMORY(end, err);
        *end = (index_end){
            .index = &site->indices.items[axis], .site = number, .role = &site->roles[axis]};
        TRY(itensor_sort_tags(buffer_text(&end->index->tags), &end->sorted_tags, err));
    }
    return TNIO_OK;
}

/* An index on one site is physical, one on two neighbours is a bond, and any other is extra. */
static void propose_roles(index_end *ends, int64_t count) {
    if (count > 1) {
        qsort(ends, (size_t)count, sizeof *ends, compare_ends);
    }
    for (int64_t first = 0, next = 0; first < count; first = next) {
        while (next < count && compare_ends(&ends[first], &ends[next]) == 0) {
            *ends[next++].role = TNIO_EXTRA;
        }
        index_end *end = &ends[first];
        if (next - first == 1) {
            *end->role = TNIO_PHYSICAL;
        } else if (next - first == 2 && llabs(end[0].site - end[1].site) == 1) {
            *end[0].role = end[0].site < end[1].site ? TNIO_RIGHT : TNIO_LEFT;
            *end[1].role = end[0].site < end[1].site ? TNIO_LEFT : TNIO_RIGHT;
        }
    }
}

static bool has_tag(const itensor_index *index, const char *wanted) {
    const char *tag = buffer_text(&index->tags);
    while (*tag && compare_tags((const void *)&tag, (const void *)&wanted) != 0) {
        tag += strcspn(tag, ",");
        tag += strspn(tag, ",");
    }
    return *tag;
}

/* Open indices beside one that is tagged as a site, such as an ancilla, do not compete with it. */
static void prefer_tagged_sites(chain_site *site) {
    bool is_tagged = false;
    for (int64_t axis = 0; axis < site->indices.rank; axis++) {
        is_tagged |=
            site->roles[axis] == TNIO_PHYSICAL && has_tag(&site->indices.items[axis], "Site");
    }
    for (int64_t axis = 0; is_tagged && axis < site->indices.rank; axis++) {
        if (site->roles[axis] == TNIO_PHYSICAL && !has_tag(&site->indices.items[axis], "Site")) {
            site->roles[axis] = TNIO_EXTRA;
        }
    }
}

/* Legs that compete for a role become extra. The two ends of a bond come to the same result. */
static void settle_roles(chain_site *site, int32_t kind) {
    int64_t counts[TNIO_EXTRA + 1] = {0};
    int64_t open[2] = {0};
    if (kind == TNIO_MPS) {
        prefer_tagged_sites(site);
    }
    for (int64_t axis = 0; axis < site->indices.rank; axis++) {
        if (site->roles[axis] == TNIO_PHYSICAL) {
            open[counts[TNIO_PHYSICAL] > 0] = axis;
        }
        counts[site->roles[axis]]++;
    }
    const itensor_index *indices = site->indices.items;
    if (kind == TNIO_MPO && counts[TNIO_PHYSICAL] == 2 &&
        indices[open[0]].plev != indices[open[1]].plev) {
        site->roles[open[indices[open[1]].plev < indices[open[0]].plev]] = TNIO_PHYSICAL_IN;
        counts[TNIO_PHYSICAL] = counts[TNIO_PHYSICAL_IN] = 1;
    } else if (kind == TNIO_MPO) {
        counts[TNIO_PHYSICAL] = 0;
    }
    for (int64_t axis = 0; axis < site->indices.rank; axis++) {
        site->roles[axis] = counts[site->roles[axis]] == 1 ? site->roles[axis] : TNIO_EXTRA;
    }
}

/* A limit outside the chain claims nothing, and nor do limits that cross. */
static tnio_status read_form(itensor_source *source, hid_t group, tnio_chain *chain,
                             tnio_error **err) {
    int64_t length = tnio_chain_num_sites(chain);
    int64_t llim = 0;
    int64_t rlim = 0;
    TRY(itensor_read_integer(source, group, "llim", &llim, err));
    TRY(itensor_read_integer(source, group, "rlim", &rlim, err));
    int64_t left_end = llim >= 0 && llim <= length ? llim : 0;
    int64_t right_start = rlim >= 1 && rlim <= length ? rlim - 1 : length;
    int32_t form = TNIO_FORM_PARTIAL;
    if (left_end > right_start || right_start - left_end == length) {
        form = TNIO_FORM_UNKNOWN;
    } else if (left_end == length) {
        form = TNIO_FORM_LEFT;
    } else if (right_start == 0) {
        form = TNIO_FORM_RIGHT;
    } else if (right_start - left_end == 1) {
        form = TNIO_FORM_MIXED;
    }
    return tnio_chain_set_form(chain, form, left_end, right_start, err);
}

static tnio_status add_site(itensor_source *source, hid_t group, const char *path,
                            const reading *self, chain_site *site, tnio_chain *chain,
                            tnio_error **err) {
    SCOPED(tensor, tensor);
    TRY(itensor_build_member(source, group, path, site->name, &site->indices, &self->charges,
                             &tensor, err));
    settle_roles(site, tnio_chain_kind(chain));
    return tnio_chain_add_site(chain, tensor, site->roles, err);
}

tnio_status itensor_read_chain(itensor_source *source, hid_t group, const char *path,
                               const char *type, tnio_chain **out, tnio_error **err) {
    __attribute__((cleanup(reading_clear))) reading self = {0};
    SCOPED(chain, chain);
    TRY(itensor_read_length(source, group, &self.length, err));
    TRY_ALLOCATE(self.sites, self.length, err);
    for (int64_t i = 0; i < self.length; i++) {
        chain_site *site = &self.sites[i];
        (void)snprintf(site->name, sizeof site->name, "%.3s[%" PRId64 "]", type, i + 1);
        TRY(read_site_indices(source, group, &self, i, err));
    }
    propose_roles(self.ends.data, BUFFER_COUNT(&self.ends, index_end));
    TRY(itensor_build_symmetry(h5_file_context(source->file), &self.charges, err));
    TRY(tnio_chain_new(self.charges.symmetry, strcmp(type, "MPS") == 0 ? TNIO_MPS : TNIO_MPO,
                       TNIO_FINITE, &chain, err));
    for (int64_t i = 0; i < self.length; i++) {
        TRY_AT(add_site(source, group, path, &self, &self.sites[i], chain, err), err, "%s",
               self.sites[i].name);
    }
    TRY(read_form(source, group, chain, err));
    *out = TAKE(chain);
    return TNIO_OK;
}
