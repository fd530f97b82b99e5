/* Writes groups as C++ ITensor does, since Julia reads those and C++ reads no others. */
#include "plugins/formats/hdf5/common/plain_data.h"
#include "plugins/formats/hdf5/common/write.h"
#include "plugins/formats/hdf5/itensor/itensor.h"
#include "plugins/formats/hdf5/itensor/spin_class.h"
#include "plugins/peers/itensor/rules/plan.h"

typedef struct saving {
    const h5_writer *writer;
    const itensor_plan *plan;
} saving;

static tnio_status set_text(const saving *self, hid_t object, const char *name, const char *text,
                            H5T_cset_t characters, tnio_error **err) {
    SCOPED_ID(type);
    type = h5_text_type(strlen(text) + 1, characters);
    return h5_set_text(self->writer, object, name, type, text, err);
}

static tnio_status create_object(const saving *self, hid_t parent, const char *name,
                                 const char *type, hid_t *out, tnio_error **err) {
    H5_SESSION();
    TRY(h5_create_group(self->writer, parent, name, out, err));
    TRY(set_text(self, *out, "type", type, H5T_CSET_UTF8, err));
    return h5_set_integer(self->writer, *out, "version", 1, err);
}

static tnio_status write_integer(const saving *self, hid_t group, const char *name, int64_t value,
                                 tnio_error **err) {
    return h5_write_numbers(self->writer, group, name, "i8", 0, NULL, &value, NULL, err);
}

static tnio_status write_integers(const saving *self, hid_t group, const char *name,
                                  const int64_t *values, int64_t count, tnio_error **err) {
    return h5_write_numbers(self->writer, group, name, "i8", 1, &count, values, NULL, err);
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80U) {
        text++;
    }
    return !*text;
}

/* Julia needs the unused slots last. C++ keeps the charges only if they come first. */
static tnio_status write_qn(const saving *self, hid_t space, const char *name, const int64_t *label,
                            tnio_error **err) {
    const itensor_slot *slots = self->plan->slots;
    int64_t count = self->plan->num_slots;
    int64_t first = self->plan->reader == FOR_CPP ? QN_SLOTS - count : 0;
    int64_t values[QN_SLOTS] = {0};
    int64_t moduli[QN_SLOTS] = {0};
    char names[QN_SLOTS * sizeof slots->name] = {0};
    size_t size = 1;
    H5T_cset_t characters = H5T_CSET_ASCII;
    for (int64_t i = 0; i < count; i++) {
        size = (size_t)max_i64((int64_t)size, (int64_t)strlen(slots[i].name) + 1);
        characters = is_ascii(slots[i].name) ? characters : H5T_CSET_UTF8;
    }
    for (int64_t i = 0; i < count; i++) {
        memcpy(names + (size_t)(first + i) * size, slots[i].name, size);
        values[first + i] = label[slots[i].kind];
        moduli[first + i] = slots[i].modulus;
    }
    SCOPED_ID(group);
    SCOPED_ID(type);
    type = h5_text_type(size, characters);
    TRY(create_object(self, space, name, "QN", &group, err));
    TRY(h5_write_dataset(self->writer, group, "names", type, type,
                         &(h5_array){.rank = 1, .shape = {QN_SLOTS}, .count = QN_SLOTS}, names,
                         NULL, err));
    TRY(write_integers(self, group, "vals", values, QN_SLOTS, err));
    return write_integers(self, group, "mods", moduli, QN_SLOTS, err);
}

static tnio_status write_space(const saving *self, hid_t index, const tnio_leg *leg,
                               tnio_error **err) {
    SCOPED_ID(group);
    int64_t count = tnio_leg_num_sectors(leg);
    TRY(create_object(self, index, "space", "QNBlocks", &group, err));
    TRY(write_integer(self, group, "length", count, err));
    TRY(write_integers(self, group, "dims", tnio_leg_dims(leg), count, err));
    for (int64_t i = 0; i < count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "QN[%" PRId64 "]", i + 1);
        TRY(write_qn(self, group, name, tnio_leg_labels(leg) + i * self->plan->num_slots, err));
    }
    return TNIO_OK;
}

static tnio_status write_index(const saving *self, hid_t set, const char *name, const tnio_leg *leg,
                               const itensor_identity *identity, tnio_error **err) {
    bool has_qns = self->plan->num_slots > 0;
    int64_t arrow = tnio_leg_direction(leg) == TNIO_OUT ? 1 : -1;
    SCOPED_ID(group);
    SCOPED_ID(tags);
    SCOPED_ID(type);
    TRY(create_object(self, set, name, "Index", &group, err));
    TRY(set_text(self, group, "space_type", has_qns ? "QNBlocks" : "Int", H5T_CSET_ASCII, err));
    TRY(h5_write_numbers(self->writer, group, "id", "u8", 0, NULL, &identity->id, NULL, err));
    TRY(write_integer(self, group, "dim", tnio_leg_dim(leg), err));
    TRY(write_integer(self, group, "dir", has_qns ? arrow : identity->dir, err));
    TRY(write_integer(self, group, "plev", identity->plev, err));
    TRY(create_object(self, group, "tags", "TagSet", &tags, err));
    /* Without this member C++ throws before it parses a tag or a QN, as it does on Julia's files.
     */
    if (!self->plan->is_julia_only) {
        TRY(write_integer(self, tags, "plev", identity->plev, err));
    }
    type = h5_text_type((size_t)identity->tags.size + 1, H5T_CSET_UTF8);
    TRY(h5_write_text(self->writer, tags, "tags", type, buffer_text(&identity->tags), NULL, err));
    return has_qns ? write_space(self, group, leg, err) : TNIO_OK;
}

static tnio_status write_indices(const saving *self, hid_t parent, const itensor_part *part,
                                 tnio_error **err) {
    SCOPED_ID(set);
    TRY(create_object(self, parent, "inds", "IndexSet", &set, err));
    TRY(write_integer(self, set, "length", tnio_tensor_rank(part->tensor), err));
    for (int64_t axis = 0; axis < tnio_tensor_rank(part->tensor); axis++) {
        char name[32];
        (void)snprintf(name, sizeof name, "index_%" PRId64, axis + 1);
        TRY(write_index(self, set, name, tnio_tensor_leg(part->tensor, axis),
                        &part->identities[axis], err));
    }
    return TNIO_OK;
}

typedef struct block_entry {
    const int64_t *key;
    int64_t rank, count;
    const void *data;
} block_entry;

/* C++ finds a block by binary search, with the last axis most significant. */
static int compare_blocks(const void *a, const void *b) {
    const block_entry *left = a;
    const block_entry *right = b;
    for (int64_t axis = left->rank - 1; axis >= 0; axis--) {
        if (left->key[axis] != right->key[axis]) {
            return left->key[axis] < right->key[axis] ? -1 : 1;
        }
    }
    return 0;
}

static tnio_status list_blocks(const tnio_tensor *tensor, block_entry *blocks, tnio_error **err) {
    for (int64_t i = 0; i < tnio_tensor_num_blocks(tensor); i++) {
        int64_t size = 0;
        TRY(tnio_tensor_block(tensor, i, &blocks[i].key, NULL, NULL, &size, err));
        TRY(tnio_tensor_view_block(tensor, i, 0, &blocks[i].data, err));
        blocks[i].rank = tnio_tensor_rank(tensor);
        blocks[i].count = size / tnio_tensor_scalar_size(tensor);
    }
    qsort(blocks, (size_t)tnio_tensor_num_blocks(tensor), sizeof *blocks, compare_blocks);
    return TNIO_OK;
}

static tnio_status write_offsets(const saving *self, hid_t storage, const tnio_tensor *tensor,
                                 const block_entry *blocks, tnio_error **err) {
    int64_t rank = tnio_tensor_rank(tensor);
    int64_t count = tnio_tensor_num_blocks(tensor);
    SCOPED_ARRAY(int64_t, offsets);
    TRY_ALLOCATE(offsets, count * (rank + 1), err);
    for (int64_t i = 0, start = 0; i < count; start += blocks[i++].count) {
        for (int64_t axis = 0; axis < rank; axis++) {
            offsets[i * (rank + 1) + axis] = blocks[i].key[axis] + 1;
        }
        offsets[i * (rank + 1) + rank] = start;
    }
    TRY(write_integer(self, storage, "ndims", rank, err));
    return write_integers(self, storage, "offsets", offsets, count * (rank + 1), err);
}

typedef struct number_form {
    const char *scalar, *element;
    const char *in_memory, *stored; /* NumPy codes */
    bool is_pair;                   /* a complex number as two real ones */
} number_form;

/* Julia takes any pairs for ComplexF64, so ComplexF32 has Julia's own compound type. */
static const number_form *find_form(const itensor_plan *plan, const tnio_tensor *tensor) {
    static const number_form forms[] = {{"f64", "Float64", "f8", "f8", false},
                                        {"c128", "ComplexF64", "f8", "f8", true},
                                        {"f32", "Float32", "f4", "f4", false},
                                        {"c64", "ComplexF32", "c8", "c8", false}};
    static const number_form widened[] = {{"f32", "Float64", "f4", "f8", false},
                                          {"c64", "ComplexF64", "f4", "f8", true}};
    bool widens = plan->reader == FOR_CPP && itensor_is_single_precision(tensor);
    const number_form *form = widens ? widened : forms;
    while (strcmp(form->scalar, tnio_tensor_scalar(tensor)) != 0) {
        form++;
    }
    return form;
}

static tnio_status write_data(const saving *self, hid_t storage, const tnio_tensor *tensor,
                              const block_entry *blocks, tnio_error **err) {
    const number_form *form = find_form(self->plan, tensor);
    int64_t count = tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor);
    h5_array array = {
        .rank = 1 + form->is_pair, .shape = {count, 2}, .count = count * (1 + form->is_pair)};
    SCOPED_ID(stored);
    SCOPED_ID(in_memory);
    SCOPED_ID(data);
    stored = h5_stored_type(form->stored);
    in_memory = h5_type_of_code(form->in_memory);
    TRY(h5_create_dataset(self->writer, storage, "data", stored, &array, &data, err));
    if (form->is_pair) {
        TRY(set_text(self, data, "__complex__", "1", H5T_CSET_ASCII, err));
    }
    for (int64_t i = 0, start = 0; i < tnio_tensor_num_blocks(tensor); start += blocks[i++].count) {
        TRY(h5_write_rows(self->writer, data, &array, start, blocks[i].count, in_memory,
                          blocks[i].data, err));
    }
    return TNIO_OK;
}

static tnio_status write_storage(const saving *self, hid_t parent, const tnio_tensor *tensor,
                                 const block_entry *blocks, tnio_error **err) {
    bool is_sparse = self->plan->num_slots > 0;
    char type[32];
    SCOPED_ID(storage);
    (void)snprintf(type, sizeof type, "%s{%s}", is_sparse ? "BlockSparse" : "Dense",
                   find_form(self->plan, tensor)->element);
    TRY(create_object(self, parent, "storage", type, &storage, err));
    if (is_sparse) {
        TRY(write_offsets(self, storage, tensor, blocks, err));
    }
    return write_data(self, storage, tensor, blocks, err);
}

/* `loaded` is the part's tensor, in memory. */
static tnio_status write_tensor(const saving *self, hid_t parent, const char *name,
                                const itensor_part *part, const tnio_tensor *loaded,
                                tnio_error **err) {
    SCOPED_ARRAY(block_entry, blocks);
    TRY_ALLOCATE(blocks, tnio_tensor_num_blocks(loaded), err);
    TRY(list_blocks(loaded, blocks, err));
    {
        H5_SESSION();
        SCOPED_ID(group);
        TRY(create_object(self, parent, name, "ITensor", &group, err));
        TRY(write_indices(self, group, part, err));
        TRY(write_storage(self, group, loaded, blocks, err));
    }
    return h5_writer_advance(self->writer, tnio_tensor_size(loaded), err);
}

static tnio_status write_chain(const saving *self, hid_t root, tnio_error **err) {
    const itensor_plan *plan = self->plan;
    const char *type = tnio_chain_kind(plan->chain) == TNIO_MPS ? "MPS" : "MPO";
    itensor_limits tested = plan->limits;
    HELD_ID(group);
    TRY(create_object(self, root, plan->path + 1, type, &group, err));
    for (int64_t i = 0; i < plan->num_parts; i++) {
        const itensor_part *part = &plan->parts[i];
        char name[32];
        SCOPED(tensor, loaded);
        (void)snprintf(name, sizeof name, "%s[%" PRId64 "]", type, i + 1);
        TRY(tnio_tensor_fetch(part->tensor, &loaded, err));
        TRY(itensor_test_limits(plan->chain, i, loaded, &tested, err));
        TRY(write_tensor(self, group, name, part, loaded, err));
    }
    H5_SESSION();
    /* Both libraries ignore this attribute. What C++ can load needs none, as it is always plain. */
    if (plan->has_fermions && plan->is_julia_only) {
        TRY(set_text(self, group, ITENSOR_SIGNS, plan->has_automatic_signs ? "automatic" : "plain",
                     H5T_CSET_ASCII, err));
    }
    const char *class = itensor_spin_class(plan->chain);
    if (class) {
        TRY(set_text(self, group, ITENSOR_SPIN_CLASS, class, H5T_CSET_ASCII, err));
    }
    TRY(write_integer(self, group, "length", plan->num_parts, err));
    TRY(write_integer(self, group, "llim", tested.left_end, err));
    return write_integer(self, group, "rlim", tested.right_start + 1, err);
}

static tnio_status write_object(const saving *self, tnio_error **err) {
    const itensor_plan *plan = self->plan;
    hid_t root = h5_file_id(self->writer->file);
    TRY(h5_create_parents(self->writer, plan->path, err));
    if (plan->chain) {
        return write_chain(self, root, err);
    }
    SCOPED(tensor, loaded);
    TRY(tnio_tensor_fetch(plan->parts->tensor, &loaded, err));
    return write_tensor(self, root, plan->path + 1, plan->parts, loaded, err);
}

typedef struct plan_list {
    itensor_plan *items;
    int64_t count;
} plan_list;

static void plan_list_clear(plan_list *self) {
    for (int64_t i = 0; i < self->count; i++) {
        itensor_plan_clear(&self->items[i]);
    }
    free(self->items);
}

static tnio_status check_automatic_signs(const plan_list *plans, tnio_error **err) {
    if (plans->items->reader == FOR_CPP) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "C++ ITensor has no automatic fermion signs");
    }
    for (int64_t i = 0; i < plans->count; i++) {
        if (plans->items[i].has_fermions) {
            return TNIO_OK;
        }
    }
    return FAIL(err, TNIO_ERR_UNSUPPORTED,
                "automatic fermion signs need a charge that counts fermions, and none is known to; "
                "if there is one, the option site_type marks it");
}

tnio_status itensor_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                         tnio_error **err) {
    __attribute__((cleanup(plan_list_clear))) plan_list plans = {0};
    int64_t count = tnio_document_num_objects(document);
    TRY_ALLOCATE(plans.items, count, err);
    for (int64_t i = 0; i < count; i++) {
        const char *path = tnio_document_path(document, i);
        if (tnio_document_is_array(document, i)) {
            continue;
        }
        itensor_plan *plan = &plans.items[plans.count++];
        if (itensor_plan_begin(job, document, i, plan, err) != TNIO_OK ||
            itensor_decide(plan, err) != TNIO_OK) {
            return tnio_error_prefix(
                err, path[1] && tnio_error_status(*err) != TNIO_ERR_LOSSY ? path : NULL);
        }
    }
    if (plans.count == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "itensor cannot hold a document without objects%s",
                    count ? " other than plain arrays" : "");
    }
    if (itensor_asks_automatic_signs(job)) {
        TRY(check_automatic_signs(&plans, err));
    }
    SCOPED_WRITER(writer);
    TRY(h5_writer_begin(&writer, job, output, err));
    TRY(h5_writer_open(&writer, NULL, err));
    for (int64_t i = 0; i < plans.count; i++) {
        TRY(write_object(&(saving){&writer, &plans.items[i]}, err));
    }
    TRY(h5_write_plain_data(&writer, document, err));
    H5_SESSION();
    return h5_file_finish(writer.file, err);
}
