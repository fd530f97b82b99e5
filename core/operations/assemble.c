#include "core/operations/assemble.h"

#include "core/operations/weights.h"
#include "support/types.h"

typedef struct assembly {
    tnio_job *job;
    int32_t kind, boundary;
    int64_t rank; /* of an inner site */
    const tnio_document *source;
    series_list found;
    tnio_value *folders;   /* by path: how many arrays and objects lie below it */
    tnio_document *result; /* has the chains, until the rest is added */
} assembly;

static void assembly_clear(assembly *self) {
    series_list_clear(&self->found);
    tnio_value_free(self->folders);
    tnio_document_free(self->result);
}

/* ---- One chain ------------------------------------------------------------------------------- */

static tnio_status check_numbers(const series *sites, tnio_error **err) {
    int64_t first = min_i64(sites->arrays[0].number, 1);
    for (int64_t i = 0; i < sites->count; i++) {
        if (sites->arrays[i].number != first + i) {
            return FAIL(err, TNIO_ERR_MISMATCH, "%s %" PRId64,
                        sites->arrays[i].number > first + i ? "no site has the number"
                                                            : "two sites have the number",
                        min_i64(sites->arrays[i].number, first + i));
        }
    }
    return TNIO_OK;
}

static tnio_status build_chain(assembly *self, series *sites, tnio_chain **out, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    SCOPED_ARRAY(int32_t, roles);
    SCOPED(chain, chain);
    TRY(check_numbers(sites, err));
    tensors = allocate_array(sites->count, sizeof(tnio_tensor *));
    TRY_MEMORY(tensors, err);
    TRY_ALLOCATE(roles, sites->count * TNIO_MAX_PLAIN_AXES, err);
    for (int64_t i = 0; i < sites->count; i++) {
        tensors[i] = sites->arrays[i].tensor;
    }
    TRY(tnio_chain_find_roles(self->kind, self->boundary, sites->count, tensors,
                              tnio_job_option(self->job, "axes"), roles, err));
    TRY(tnio_chain_new(tensors[0]->pattern->symmetry, self->kind, self->boundary, &chain, err));
    for (int64_t i = 0; i < sites->count; i++) {
        TRY(tnio_chain_add_site(chain, tensors[i], roles + i * TNIO_MAX_PLAIN_AXES, err));
    }
    if (!tnio_job_option(self->job, "boundary") &&
        (tnio_leg_dim(chain_edge(chain, TNIO_LEFT)) > 1 ||
         tnio_leg_dim(chain_edge(chain, TNIO_RIGHT)) > 1)) {
        return FAIL(
            err, TNIO_ERR_MISMATCH,
            "its outer bonds are wider than 1; if no site is missing and it is no ring, give "
            "boundary=infinite for a unit cell, or boundary=finite for open edges");
    }
    TRY(settle_weights(self->job, &self->found, sites, chain, err));
    *out = TAKE(chain);
    return TNIO_OK;
}

/* ---- Its place in the document --------------------------------------------------------------- */

/* The map in a tree of attributes or types that has the last part of `path`, or NULL. */
static tnio_value *holder_of(const tnio_value *node, const char *path, const char **name) {
    for (*name = path + 1; node;) {
        const tnio_value *member = NULL;
        int64_t length = types_split(node, *name, &member);
        if (!(*name)[length]) {
            return member ? (tnio_value *)node : NULL;
        }
        *name += length + 1;
        node = member;
    }
    return NULL;
}

static void remove_member(tnio_value *tree, const char *path) {
    const char *name = NULL;
    tnio_value *holder = holder_of(tree, path, &name);
    tnio_value_remove(holder, name);
}

static tnio_status count_in_folders(tnio_value *folders, const char *path, tnio_error **err) {
    SCOPED_BUFFER(folder);
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        buffer_truncate(&folder, 0);
        TRY_MEMORY(buffer_append(&folder, path, end - path), err);
        TRY(put_int(folders, folder.data, int_member(folders, folder.data) + 1, err));
    }
    return put_int(folders, path, 1, err);
}

static tnio_status count_members(assembly *self, tnio_error **err) {
    const numbered_array *arrays = self->found.arrays.data;
    TRY(tnio_value_new(&self->folders, err));
    for (int64_t i = 0; i < document_length(self->source); i++) {
        TRY(count_in_folders(self->folders, document_object(self->source, i)->path, err));
    }
    for (int64_t i = 0; i < BUFFER_COUNT(&self->found.arrays, numbered_array); i++) {
        if (arrays[i].is_link) {
            TRY(count_in_folders(self->folders, arrays[i].path, err));
        }
    }
    return TNIO_OK;
}

/* The folder of the sites, if they have it to themselves. Its attributes become the chain's. */
static tnio_status take_folder(assembly *self, const series *sites, tnio_chain *chain, buffer *path,
                               bool *is_taken, tnio_error **err) {
    const char *stencil = sites->arrays[0].stencil;
    TRY_MEMORY(buffer_append(path, stencil, stencil_folder(stencil)), err);
    const tnio_value *attributes = types_at(&self->result->attributes, path->data);
    bool is_root = path->size == 0;
    *is_taken = int_member(self->folders, path->data) == sites->count &&
                (tnio_value_count(attributes) == 0 || (!is_root && tnio_value_key(attributes, 0)));
    if (*is_taken && is_root) {
        TRY(tnio_value_set_null(&self->result->types, err));
        return tnio_value_set_map(&self->result->types, err);
    }
    if (*is_taken && tnio_value_key(attributes, 0)) {
        TRY(tnio_value_set_copy(&chain->attributes, attributes, err));
    }
    if (*is_taken) {
        remove_member(&self->result->attributes, path->data);
        remove_member(&self->result->types, path->data);
    }
    return TNIO_OK;
}

/* The sites' name without its number, such as /site. */
static tnio_status name_after_sites(assembly *self, const char *stencil, buffer *path,
                                    tnio_error **err) {
    int64_t start = stencil_folder(stencil) + 1;
    int64_t end = (int64_t)strcspn(stencil, "\n");
    while (end > start && strchr("_-.[( ", stencil[end - 1])) {
        end--;
    }
    buffer_truncate(path, 0);
    buffer_append(path, stencil, end);
    buffer_append_text(path, end > start ? "" : tnio_kind_name(self->kind));
    for (int64_t length = path->size, i = 1;
         !path->failed && (tnio_value_get(self->folders, path->data) ||
                           types_at(&self->result->attributes, path->data));
         i++) {
        buffer_truncate(path, length);
        buffer_printf(path, "~%" PRId64, i);
    }
    TRY_MEMORY(!path->failed, err);
    return put_int(self->folders, path->data, 1, err);
}

static tnio_status add_chain(assembly *self, series *sites, tnio_error **err) {
    SCOPED(chain, chain);
    SCOPED_BUFFER(path);
    bool has_place = false;
    TRY_AT(build_chain(self, sites, &chain, err), err, "%s to %s as %s", sites->arrays[0].path,
           sites->arrays[sites->count - 1].path, object_kinds[self->kind].phrase);
    TRY(take_folder(self, sites, chain, &path, &has_place, err));
    if (!has_place) {
        TRY(name_after_sites(self, sites->arrays[0].stencil, &path, err));
    }
    for (int64_t i = 0; i < sites->count; i++) {
        sites->arrays[i].is_taken = true;
    }
    return tnio_document_add_chain(self->result, path.size ? path.data : "/", chain, err);
}

static int by_path(const void *a, const void *b) {
    return compare_paths(((const numbered_array *)a)->path, ((const numbered_array *)b)->path);
}

/* A second name becomes an object of its own, since the first may now be a site. */
static tnio_status add_the_rest(assembly *self, tnio_error **err) {
    for (int64_t i = 0; i < document_length(self->source); i++) {
        if (!tensor_is_bare(document_object(self->source, i)->tensor)) {
            TRY(document_add(self->result, *document_object(self->source, i), err));
        }
    }
    numbered_array *arrays = self->found.arrays.data;
    int64_t count = BUFFER_COUNT(&self->found.arrays, numbered_array);
    qsort(arrays, (size_t)count, sizeof *arrays, by_path);
    for (int64_t i = 0; i < count; i++) {
        tnio_value *types = (tnio_value *)types_at(&self->result->types, arrays[i].path);
        if (types && (arrays[i].is_taken || arrays[i].is_link)) {
            TRY(tnio_value_set_null(types, err));
        }
        if (!arrays[i].is_taken) {
            TRY(tnio_document_add_tensor(self->result, arrays[i].path, arrays[i].tensor, err));
        }
    }
    return TNIO_OK;
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* How much they look like sites. Only the series that do so most are tried. */
static int likeness(const assembly *self, const series *arrays) {
    bool has_inner = false;
    for (int64_t i = 0; i < arrays->count; i++) {
        has_inner |= series_rank(arrays, i) == self->rank;
    }
    bool is_two_ends = arrays->count == 2 && series_rank(arrays, 0) == self->rank - 1;
    if (has_inner || is_two_ends) {
        return has_inner && arrays->count > 1 ? 3 : 2;
    }
    return series_rank(arrays, 0) > 1;
}

static bool has_kind(const tnio_document *document, int32_t kind) {
    bool found = false;
    for (int64_t i = 0; i < document_length(document); i++) {
        found |= tnio_document_kind(document, i) == kind;
    }
    return found;
}

/* `*refusal` gets why the first series that makes no chain does not. */
static tnio_status add_chains(assembly *self, tnio_error **refusal, tnio_error **err) {
    const char *wanted = tnio_job_option(self->job, "object");
    int best = 1;
    for (int64_t i = 0; i < series_count(&self->found); i++) {
        best = (int)max_i64(best, likeness(self, series_at(&self->found, i)));
    }
    for (int64_t i = 0; i < series_count(&self->found); i++) {
        SCOPED(error, failure);
        series *sites = series_at(&self->found, i);
        tnio_status status =
            likeness(self, sites) == best ? add_chain(self, sites, &failure) : TNIO_OK;
        if (status == TNIO_ERR_MEMORY || status == TNIO_ERR_OPTION) {
            return pass_error(err, &failure);
        }
        if (failure && wanted && strncmp(wanted, sites->arrays[0].path, strlen(wanted)) == 0) {
            tnio_error_free(TAKE(*refusal));
        }
        pass_error(refusal, &failure);
    }
    return TNIO_OK;
}

tnio_status assemble_chains(tnio_job *job, tnio_document **document, tnio_error **err) {
    const char *kind = tnio_job_option(job, "as");
    if (!kind || same_text(kind, "network")) {
        return TNIO_OK;
    }
    if (document_index(*document, "/edges_0") >= 0 && document_index(*document, "/outputs") >= 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its arrays are a network's nodes, whose order and axes are not a chain's; "
                    "take the network as a chain before you export it");
    }
    __attribute__((cleanup(assembly_clear))) assembly self = {
        .job = job,
        .kind = same_text(kind, "mps") ? TNIO_MPS : TNIO_MPO,
        .boundary =
            same_text(tnio_job_option(job, "boundary"), "infinite") ? TNIO_INFINITE : TNIO_FINITE,
        .source = *document};
    SCOPED(error, refusal);
    standard_roles(self.kind, &self.rank);
    TRY(series_list_find(&self.found, self.source, err));
    TRY(count_members(&self, err));
    TRY(document_new_like(self.source, &self.result, err));
    TRY(add_chains(&self, &refusal, err));
    if (document_length(self.result) == 0) {
        /* A command that reads two files gives both the same options. */
        if (has_kind(self.source, self.kind) || has_kind(self.source, TNIO_NETWORK)) {
            return TNIO_OK;
        }
        return refusal ? pass_error(err, &refusal)
                       : FAIL(err, TNIO_ERR_NOT_FOUND,
                              "it has no numbered arrays, such as site_0 and site_1, to take as %s",
                              object_kinds[self.kind].phrase);
    }
    const char *wanted = tnio_job_option(job, "object");
    if (refusal && wanted && document_index(self.result, wanted) < 0 &&
        document_index(self.source, wanted) < 0) {
        return pass_error(err, &refusal);
    }
    if (refusal && !wanted) {
        SCOPED_BUFFER(text);
        buffer_printf(&text, "left as arrays: %s", tnio_error_message(refusal));
        tnio_job_advise(job, buffer_text(&text));
    }
    if (self.kind == TNIO_MPO && !tnio_job_option(job, "axes")) {
        tnio_job_advise(job, "the first physical axis of each site is taken as the output; if it "
                             "is the input, give the order with axes=, such as lior");
    }
    if (self.kind == TNIO_MPS && !tnio_job_option(job, "weights")) {
        TRY(advise_of_loose_weights(job, &self.found, self.result, err));
    }
    /* A save over the source would take away the arrays' names. */
    job->first_loss = job->first_loss ? job->first_loss : strdup("its sites as numbered arrays");
    TRY_MEMORY(job->first_loss, err);
    /* The types of a damaged file may have a link inside an object. */
    add_the_rest(&self, err);
    error_change_status(err, TNIO_ERR_ARGUMENT, TNIO_ERR_CORRUPT);
    TRY(tnio_error_status(*err));
    tnio_document_free(*document);
    *document = TAKE(self.result);
    return TNIO_OK;
}
