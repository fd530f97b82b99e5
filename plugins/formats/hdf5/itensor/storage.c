/* The kinds of storage, checked against the indices. numbers.c reads the numbers later. */
#include "plugins/formats/hdf5/itensor/itensor.h"

typedef struct element_type {
    const char *name, *scalar, *code;
    const char *part; /* of a complex number that C++ stores as a pair */
} element_type;

static const element_type element_types[] = {
    {"Float64", "f64", "f8", ""},        {"Float32", "f32", "f4", ""},
    {"ComplexF64", "c128", "c16", "f8"}, {"Complex{Float64}", "c128", "c16", "f8"},
    {"ComplexF32", "c64", "c8", "f4"},   {"Complex{Float32}", "c64", "c8", "f4"},
    {"Int64", "i64", "i8", ""},          {"Int32", "i32", "i4", ""},
    {"Float16", "f16", "f2", ""}};

typedef struct building {
    itensor_source *source;
    hid_t storage;
    const itensor_indices *indices;
    tnio_symmetry *symmetry;
    tnio_leg *const *legs;
    const element_type *element;
    itensor_data data;
} building;

/* The first parameter of a type such as "Diag{Float64,Vector{Float64}}". Julia evaluates this text;
 * here it is only compared. */
static const element_type *find_element_type(const char *type) {
    const char *parameters = strchr(type, '{');
    for (int64_t i = 0; parameters && i < COUNT_OF(element_types); i++) {
        size_t length = strlen(element_types[i].name);
        if (strncmp(parameters + 1, element_types[i].name, length) == 0 &&
            (parameters[1 + length] == ',' || parameters[1 + length] == '}')) {
            return &element_types[i];
        }
    }
    return NULL;
}

static tnio_status inspect_data(building *self, tnio_error **err) {
    SCOPED_ID(dataset);
    h5_array *array = &self->data.array;
    TRY(itensor_open_array(self->source, self->storage, "data", &dataset, array, err));
    bool has_pairs = *array->code && strcmp(array->code, self->element->part) == 0 &&
                     array->rank == 2 && array->shape[1] == 2;
    self->data.count = has_pairs ? array->shape[0] : array->count;
    return has_pairs || array->count == 0 || strcmp(array->code, self->element->code) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "\"data\" holds %s, where its type says %s",
                      *array->code ? array->code : "no numbers", self->element->name);
}

static tnio_status require_indices(const building *self, bool with_qns, tnio_error **err) {
    for (int64_t axis = 0; axis < self->indices->rank; axis++) {
        if ((self->indices->items[axis].qns != NULL) != with_qns) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s, and index_%" PRId64 " is a %s index",
                        with_qns ? "it is block-sparse" : "it is dense or diagonal", axis + 1,
                        with_qns ? "plain" : "QN");
        }
    }
    return TNIO_OK;
}

static tnio_status require_count(const building *self, int64_t count, tnio_error **err) {
    return self->data.count == count
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "\"data\" has %" PRId64 " numbers, and the indices need %" PRId64,
                      self->data.count, count);
}

static tnio_status new_dense(const building *self, tnio_tensor **out, tnio_error **err) {
    TRY(require_indices(self, false, err));
    return tnio_tensor_new(self->symmetry, self->element->scalar, TNIO_COLUMN_MAJOR,
                           self->indices->rank, self->legs, NULL, out, err);
}

static tnio_status build_dense(building *self, tnio_tensor **out, tnio_error **err) {
    TRY(new_dense(self, out, err));
    TRY(require_count(self, tnio_tensor_size(*out) / tnio_tensor_scalar_size(*out), err));
    return itensor_attach_blocks(self->source->file, &self->data, &(int64_t){0}, *out, err);
}

static tnio_status build_diagonal(building *self, tnio_tensor **out, tnio_error **err) {
    bool is_constant = self->data.array.rank == 0 && self->data.count == 1;
    if (self->indices->rank < 2 && !is_constant) {
        return build_dense(self, out, err);
    }
    TRY(new_dense(self, out, err));
    int64_t length = self->indices->rank ? INT64_MAX : 1;
    for (int64_t axis = 0; axis < self->indices->rank; axis++) {
        length = min_i64(length, self->indices->items[axis].dim);
    }
    if (!is_constant) {
        TRY(require_count(self, length, err));
    }
    if (self->data.array.rank > 0 && self->data.array.shape[0] != length) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"data\" is not a vector");
    }
    itensor_source *source = self->source;
    int64_t limit = tnio_context_limit(h5_file_context(source->file), "max_expanded_bytes");
    if (tnio_tensor_size(*out) > limit - source->expanded) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "with their zeros, the file's diagonal tensors pass the limit "
                    "max_expanded_bytes = %" PRId64,
                    limit);
    }
    source->expanded += tnio_tensor_size(*out);
    return itensor_attach_diagonal(source->file, &self->data, length, *out, err);
}

/* A record of "offsets", as a range of "data". `number` counts the records from 1. */
typedef struct extent {
    int64_t start, end, number;
} extent;

static tnio_status read_record(const building *self, const int64_t *record, int64_t *key,
                               extent *out, tnio_error **err) {
    int64_t rank = self->indices->rank;
    int64_t size = 1;
    bool fits = true;
    for (int64_t axis = 0; axis < rank; axis++) {
        const itensor_index *index = &self->indices->items[axis];
        if (record[axis] < 1 || record[axis] > index->num_sectors) {
            return FAIL(err, TNIO_ERR_CORRUPT, "index_%" PRId64 " has no sector %" PRId64, axis + 1,
                        record[axis]);
        }
        key[axis] = record[axis] - 1;
        fits &= checked_mul(size, index->dims[key[axis]], &size);
    }
    out->start = record[rank];
    if (!fits || out->start < 0 || !checked_add(out->start, size, &out->end) ||
        out->end > self->data.count) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "from %" PRId64 " on, it does not lie within the %" PRId64
                    " numbers of \"data\"",
                    out->start, self->data.count);
    }
    return TNIO_OK;
}

static tnio_status flux_of_block(const building *self, const int64_t *key, int64_t *flux,
                                 tnio_error **err) {
    int64_t width = tnio_symmetry_width(self->symmetry);
    TRY(tnio_sector_unit(self->symmetry, flux, err));
    for (int64_t axis = 0; axis < self->indices->rank && width > 0; axis++) {
        int64_t dual[ITENSOR_MAX_CHARGES];
        const int64_t *label = tnio_leg_labels(self->legs[axis]) + key[axis] * width;
        bool is_negative = tnio_leg_sign(self->legs[axis]) < 0;
        if (is_negative) {
            TRY(tnio_sector_dual(self->symmetry, label, dual, err));
        }
        TRY(tnio_sector_add(self->symmetry, flux, is_negative ? dual : label, flux, err));
    }
    return TNIO_OK;
}

static int compare_starts(const void *a, const void *b) {
    const extent *left = a;
    const extent *right = b;
    return left->start != right->start ? (left->start > right->start) - (left->start < right->start)
                                       : (left->number > right->number) * 2 - 1;
}

/* Sorts the extents. Without this check, a small file could describe any number of bytes. */
static tnio_status refuse_overlap(extent *extents, int64_t count, tnio_error **err) {
    qsort(extents, (size_t)count, sizeof *extents, compare_starts);
    for (int64_t i = 1; i < count; i++) {
        if (extents[i].start < extents[i - 1].end) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "blocks %" PRId64 " and %" PRId64 " overlap in \"data\"",
                        extents[i - 1].number, extents[i].number);
        }
    }
    return TNIO_OK;
}

static tnio_status build_blocks(building *self, const int64_t *records, int64_t count,
                                tnio_tensor **out, tnio_error **err) {
    int64_t rank = self->indices->rank;
    int64_t flux[ITENSOR_MAX_CHARGES] = {0};
    SCOPED_ARRAY(int64_t, keys);
    SCOPED_ARRAY(int64_t, starts);
    SCOPED_ARRAY(extent, extents);
    TRY_ALLOCATE(keys, count * rank, err);
    TRY_ALLOCATE(starts, count, err);
    TRY_ALLOCATE(extents, count, err);
    for (int64_t i = 0; i < count; i++) {
        int64_t own[ITENSOR_MAX_CHARGES] = {0};
        extents[i].number = i + 1;
        TRY_AT(read_record(self, records + i * (rank + 1), keys + i * rank, &extents[i], err), err,
               "block %" PRId64, i + 1);
        TRY_AT(flux_of_block(self, keys + i * rank, i ? own : flux, err), err, "block %" PRId64,
               i + 1);
        if (i > 0 && memcmp(own, flux, sizeof flux) != 0) {
            return FAIL(err, TNIO_ERR_CORRUPT, "blocks 1 and %" PRId64 " differ in flux", i + 1);
        }
    }
    TRY(refuse_overlap(extents, count, err));
    TRY(tnio_tensor_new_sparse(self->symmetry, self->element->scalar, TNIO_COLUMN_MAJOR, rank,
                               self->legs, flux, count, keys, out, err));
    for (int64_t i = 0; i < count; i++) {
        int64_t block = 0;
        TRY(tnio_tensor_find_block(*out, keys + (extents[i].number - 1) * rank, &block, err));
        starts[block] = extents[i].start;
    }
    return itensor_attach_blocks(self->source->file, &self->data, starts, *out, err);
}

static tnio_status build_block_sparse(building *self, tnio_tensor **out, tnio_error **err) {
    SCOPED_ARRAY(int64_t, records);
    int64_t rank = self->indices->rank;
    int64_t count = 0;
    int64_t ndims = 0;
    TRY(require_indices(self, true, err));
    TRY(itensor_read_integer(self->source, self->storage, "ndims", &ndims, err));
    TRY(itensor_read_integers(self->source, self->storage, "offsets", &records, &count, err));
    /* Without blocks, C++ writes 0 whatever the rank. */
    if (count > 0 && (ndims != rank || count % (rank + 1) != 0)) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "\"ndims\" = %" PRId64 " and %" PRId64 " \"offsets\" do not fit %" PRId64
                    " indices",
                    ndims, count, rank);
    }
    return build_blocks(self, records, count / (rank + 1), out, err);
}

static tnio_status build_from_storage(building *self, tnio_tensor **out, tnio_error **err) {
    static const struct {
        const char *prefix;
        tnio_status (*build)(building *self, tnio_tensor **out, tnio_error **err);
    } kinds[] = {
        {"Dense{", build_dense}, {"BlockSparse{", build_block_sparse}, {"Diag{", build_diagonal}};
    SCOPED_BUFFER(text);
    TRY(h5_attribute_text(self->source->file, self->storage, "type", &text, err));
    const char *type = buffer_text(&text);
    self->element = find_element_type(type);
    if (strstr(type, "EmptyStorage{") || strcmp(type, "Dense{Nothing}") == 0) {
        /* Julia's placeholders, EmptyNumber and before it Nothing, become the default type. */
        self->element = self->element ? self->element : element_types;
        return build_blocks(self, NULL, 0, out, err);
    }
    for (int64_t i = 0; self->element && i < COUNT_OF(kinds); i++) {
        if (strncmp(type, kinds[i].prefix, strlen(kinds[i].prefix)) == 0) {
            TRY(inspect_data(self, err));
            return kinds[i].build(self, out, err);
        }
    }
    return *type ? FAIL(err, TNIO_ERR_UNSUPPORTED, "its type \"%.80s\" is unknown", type)
                 : FAIL(err, TNIO_ERR_CORRUPT, "the attribute \"type\" is missing");
}

tnio_status itensor_build_tensor(itensor_source *source, hid_t group, const char *path,
                                 const itensor_indices *indices, const itensor_charges *charges,
                                 tnio_tensor **out, tnio_error **err) {
    SCOPED_LEGS(legs);
    SCOPED_ID(storage);
    SCOPED_BUFFER(data_path);
    SCOPED(tensor, tensor);
    bool is_old = !h5_has(source->file, group, "storage") && h5_has(source->file, group, "store");
    const char *name = is_old ? "store" : "storage";
    TRY_MEMORY(leg_list_allocate(&legs, indices->rank) &&
                   buffer_printf(&data_path, "%s/%s/data", path, name),
               err);
    for (int64_t axis = 0; axis < indices->rank; axis++) {
        TRY_AT(itensor_build_leg(&indices->items[axis], charges, &legs.items[axis], err), err,
               "index_%" PRId64, axis + 1);
    }
    TRY(itensor_open_group(source, group, name, &storage, err));
    building self = {.source = source,
                     .storage = storage,
                     .indices = indices,
                     .symmetry = charges->symmetry,
                     .legs = legs.items,
                     .data.path = data_path.data};
    TRY_AT(build_from_storage(&self, &tensor, err), err, "%s", name);
    *out = TAKE(tensor);
    return TNIO_OK;
}

tnio_status itensor_build_member(itensor_source *source, hid_t group, const char *path,
                                 const char *name, const itensor_indices *indices,
                                 const itensor_charges *charges, tnio_tensor **out,
                                 tnio_error **err) {
    SCOPED_ID(member);
    SCOPED_BUFFER(own_path);
    TRY_MEMORY(buffer_printf(&own_path, "%s/%s", path, name), err);
    TRY(itensor_open_group(source, group, name, &member, err));
    return itensor_build_tensor(source, member, buffer_text(&own_path), indices, charges, out, err);
}
