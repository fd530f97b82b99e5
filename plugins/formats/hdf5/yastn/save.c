/* Writes planned objects as YASTN's save_to_hdf5 does. */
#include "plugins/formats/hdf5/common/plain_data.h"
#include "plugins/formats/hdf5/common/survey.h"
#include "plugins/formats/hdf5/yastn/saving.h"

/* A tensor in YASTN's form. A site's bonds point the other way than tnio's, so their charges are
 * negated, and an operator's input comes after its right bond. */
typedef struct layout {
    const tnio_tensor *tensor;
    const yastn_symmetry *symmetry;
    bool is_site;
    int64_t rank, count;
    int64_t *order; /* the blocks, by YASTN's charges */
    int64_t *signatures, *charges, *shapes;
    unsigned char *numbers;
} layout;

static void layout_clear(layout *self) {
    free(self->order);
    free(self->signatures);
    free(self->charges);
    free(self->shapes);
    free(self->numbers);
}

static bool is_operator(const layout *self) {
    return self->is_site && self->rank == 4;
}

/* The tensor's axis that is YASTN's `axis`. */
static int64_t own_axis(const layout *self, int64_t axis) {
    return is_operator(self) && axis >= YASTN_RIGHT ? YASTN_RIGHT + YASTN_INPUT - axis : axis;
}

static const tnio_leg *leg_at(const layout *self, int64_t axis) {
    return tnio_tensor_leg(self->tensor, own_axis(self, axis));
}

static int64_t sector_at(const layout *self, int64_t block, int64_t axis) {
    return tnio_tensor_keys(self->tensor)[block * self->rank + own_axis(self, axis)];
}

static int64_t turn_at(const layout *self, int64_t axis) {
    return self->is_site && (axis == YASTN_LEFT || axis == YASTN_RIGHT) ? -1 : 1;
}

/* One integer of a block's row in "ts". */
static int64_t charge_at(const layout *self, int64_t block, int64_t column) {
    int64_t width = self->symmetry->width;
    int64_t axis = column / width;
    const int64_t *label =
        tnio_leg_labels(leg_at(self, axis)) + sector_at(self, block, axis) * width;
    return yastn_reduce(turn_at(self, axis) * label[column % width],
                        self->symmetry->moduli[column % width]);
}

static int by_charges(const void *a, const void *b, void *context) {
    const layout *self = context;
    for (int64_t column = 0; column < self->rank * self->symmetry->width; column++) {
        int64_t first = charge_at(self, *(const int64_t *)a, column);
        int64_t second = charge_at(self, *(const int64_t *)b, column);
        if (first != second) {
            return first < second ? -1 : 1;
        }
    }
    return 0;
}

/* Copies the block that is YASTN's `row`, and moves `*to` past it. */
static tnio_status copy_block(const layout *self, int64_t row, unsigned char **to,
                              tnio_error **err) {
    const int64_t *shape = self->shapes + row * self->rank;
    const void *from = NULL;
    int64_t size = 0;
    TRY(tnio_tensor_block(self->tensor, self->order[row], NULL, NULL, NULL, &size, err));
    TRY(tnio_tensor_view_block(self->tensor, self->order[row], 0, &from, err));
    if (is_operator(self)) {
        int64_t unit = tnio_tensor_scalar_size(self->tensor);
        int64_t matrix[] = {shape[YASTN_INPUT], shape[YASTN_RIGHT]};
        for (int64_t at = 0; at < size; at += matrix[0] * matrix[1] * unit) {
            tnio_block_reorder(2, matrix, unit, TNIO_ROW_MAJOR, (const char *)from + at, *to + at);
        }
    } else {
        memcpy(*to, from, (size_t)size);
    }
    *to += size;
    return TNIO_OK;
}

static tnio_status lay_out(layout *self, tnio_error **err) {
    self->rank = tnio_tensor_rank(self->tensor);
    self->count = tnio_tensor_num_blocks(self->tensor);
    int64_t columns = self->rank * self->symmetry->width;
    TRY_ALLOCATE(self->order, self->count, err);
    TRY_ALLOCATE(self->signatures, self->rank, err);
    TRY_ALLOCATE(self->charges, self->count * columns, err);
    TRY_ALLOCATE(self->shapes, self->count * self->rank, err);
    TRY_ALLOCATE(self->numbers, tnio_tensor_size(self->tensor), err);
    for (int64_t axis = 0; axis < self->rank; axis++) {
        self->signatures[axis] = turn_at(self, axis) * tnio_leg_sign(leg_at(self, axis));
    }
    for (int64_t block = 0; block < self->count; block++) {
        self->order[block] = block;
    }
    qsort_r(self->order, (size_t)self->count, sizeof *self->order, by_charges, self);
    unsigned char *to = self->numbers;
    for (int64_t row = 0; row < self->count; row++) {
        for (int64_t column = 0; column < columns; column++) {
            self->charges[row * columns + column] = charge_at(self, self->order[row], column);
        }
        for (int64_t axis = 0; axis < self->rank; axis++) {
            self->shapes[row * self->rank + axis] =
                tnio_leg_dims(leg_at(self, axis))[sector_at(self, self->order[row], axis)];
        }
        TRY(copy_block(self, row, &to, err));
    }
    return TNIO_OK;
}

/* "mfs" or "hfs" for legs that are not fused: a group whose one member is named by a tuple. */
static tnio_status write_fusions(const h5_writer *writer, hid_t parent, const char *name,
                                 const layout *self, tnio_error **err) {
    SCOPED_BUFFER(tuple);
    SCOPED_ID(outer);
    SCOPED_ID(inner);
    buffer_append_text(&tuple, "(");
    for (int64_t axis = 0; axis < self->rank; axis++) {
        buffer_append_text(&tuple, axis ? ", " : "");
        if (same_text(name, "mfs")) {
            buffer_append_text(&tuple, "(1,)");
        } else {
            buffer_printf(&tuple, "((1,), 'o', (%" PRId64 ",), (), ())", self->signatures[axis]);
        }
    }
    TRY_MEMORY(buffer_append_text(&tuple, self->rank == 1 ? ",)" : ")"), err);
    TRY(h5_create_group(writer, parent, name, &outer, err));
    return h5_create_group(writer, outer, tuple.data, &inner, err);
}

static tnio_status write_layout(const h5_writer *writer, hid_t group, const layout *self,
                                tnio_error **err) {
    H5_SESSION();
    const tnio_tensor *tensor = self->tensor;
    int64_t width = self->symmetry->width;
    int64_t size = tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor);
    const struct {
        const char *name, *code;
        int rank;
        int64_t shape[2];
        const void *data;
    } members[] = {{"isdiag", "i8", 1, {1}, &(int64_t){0}},
                   {"n", "i8", 1, {width}, tnio_tensor_flux(tensor)},
                   {"s", "i8", 1, {self->rank}, self->signatures},
                   {"ts", "i8", 2, {self->count, self->rank * width}, self->charges},
                   {"Ds", "i8", 2, {self->count, self->rank}, self->shapes},
                   {"matrix", tnio_tensor_scalar_type(tensor)->alias, 1, {size}, self->numbers}};
    for (int64_t i = 0; i < COUNT_OF(members); i++) {
        TRY(h5_write_numbers(writer, group, members[i].name, members[i].code, members[i].rank,
                             members[i].shape, members[i].data, NULL, err));
    }
    TRY(write_fusions(writer, group, "mfs", self, err));
    return write_fusions(writer, group, "hfs", self, err);
}

static tnio_status write_tensor(const h5_writer *writer, hid_t group, const yastn_plan *plan,
                                const tnio_tensor *tensor, tnio_error **err) {
    SCOPED(tensor, loaded);
    TRY(tnio_tensor_fetch(tensor, &loaded, err));
    __attribute__((cleanup(layout_clear)))
    layout self = {.tensor = loaded, .symmetry = &plan->symmetry, .is_site = plan->chain != NULL};
    TRY(lay_out(&self, err));
    TRY(write_layout(writer, group, &self, err));
    return h5_writer_advance(writer, tnio_tensor_size(loaded), err);
}

static tnio_status create_group(const h5_writer *writer, hid_t parent, const char *name, hid_t *out,
                                tnio_error **err) {
    H5_SESSION();
    return h5_create_group(writer, parent, name, out, err);
}

/* YASTN ignores the attributes. They spare tnio a guess, so they must not hold one. */
static tnio_status write_header(const h5_writer *writer, hid_t group, const yastn_plan *plan,
                                tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(text);
    text = h5_text_type(H5T_VARIABLE, H5T_CSET_UTF8);
    if (!plan->is_symmetry_guessed) {
        TRY(h5_set_text(writer, group, YASTN_RECORD(YASTN_SYMMETRY), text,
                        yastn_spell(&plan->symmetry).text, err));
    }
    if (!plan->chain) {
        return TNIO_OK;
    }
    if (!plan->is_site_guessed) {
        TRY(h5_set_text(writer, group, YASTN_RECORD(YASTN_SITE), text,
                        plan->site ? plan->site->name : "none", err));
    }
    if (plan->had_usual_charges) {
        TRY(h5_set_text(writer, group, YASTN_RECORD(YASTN_SITE_CHARGES), text, "usual", err));
    }
    int64_t length = tnio_chain_num_sites(plan->chain);
    int64_t physical_legs = tnio_chain_kind(plan->chain) == TNIO_MPS ? 1 : 2;
    TRY(h5_write_numbers(writer, group, "N", "i8", 0, NULL, &length, NULL, err));
    TRY(h5_write_numbers(writer, group, "nr_phys", "i8", 0, NULL, &physical_legs, NULL, err));
    return h5_write_numbers(writer, group, "factor", "f8", 0, NULL, &(double){1}, NULL, err);
}

static tnio_status write_object(const h5_writer *writer, const yastn_plan *plan, tnio_error **err) {
    HELD_ID(group);
    HELD_ID(sites);
    TRY(h5_create_parents(writer, plan->path, err));
    TRY(create_group(writer, h5_file_id(writer->file), plan->path, &group, err));
    TRY(write_header(writer, group, plan, err));
    if (!plan->chain) {
        return write_tensor(writer, group, plan, plan->tensor, err);
    }
    TRY(create_group(writer, group, "A", &sites, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(plan->chain); i++) {
        HELD_ID(site);
        TRY(create_group(writer, sites, h5_item(i).text, &site, err));
        TRY(write_tensor(writer, site, plan, tnio_chain_site(plan->chain, i), err));
    }
    return TNIO_OK;
}

static void plans_clear(buffer *plans) {
    for (int64_t i = 0; i < BUFFER_COUNT(plans, yastn_plan); i++) {
        tnio_chain_free(((yastn_plan *)plans->data)[i].chain);
    }
    buffer_clear(plans);
}

/* YASTN gives each flagged charge a parity of its own, so only one flag means ordinary fermions. */
static void spell_fermionic(const yastn_plan *plan, buffer *out) {
    const tnio_symmetry *symmetry =
        plan->chain ? tnio_chain_symmetry(plan->chain) : tnio_tensor_symmetry(plan->tensor);
    SCOPED_BUFFER(flags);
    int64_t count = 0;
    for (int64_t i = 0; i < plan->symmetry.width; i++) {
        bool is_flagged = tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i));
        buffer_printf(&flags, "%s%s", i ? ", " : "", is_flagged ? "True" : "False");
        count += is_flagged;
    }
    if (count == 1 && !plan->is_site_guessed) {
        buffer_printf(out, plan->symmetry.width > 1 ? ", fermionic=(%s)" : ", fermionic=%s",
                      buffer_text(&flags));
    } else if (plan->symmetry.width > 0 &&
               (count > 0 || plan->is_site_guessed || !plan->has_bases)) {
        buffer_append_text(out, ", fermionic=<as in your model>");
    }
}

/* YASTN takes the symmetry from its user, who must know which one the file now has. */
static tnio_status advise(tnio_job *job, const yastn_plan *plan, tnio_value *given,
                          tnio_error **err) {
    SCOPED_BUFFER(config);
    SCOPED_BUFFER(text);
    yastn_name symmetry = yastn_spell(&plan->symmetry);
    bool is_yastns = false;
    for (int64_t i = 0; i < YASTN_NUM_SYMMETRIES; i++) {
        is_yastns |= yastn_same_symmetry(&plan->symmetry, &yastn_symmetries[i]);
    }
    if (plan->site && !plan->is_site_guessed) {
        buffer_printf(&config, "yastn.operators.%s(sym='%s').config", plan->site->name,
                      symmetry.text);
    } else {
        buffer_printf(&config, "yastn.make_config(sym='%s'", symmetry.text);
        spell_fermionic(plan, &config);
        buffer_append_text(&config, is_yastns ? ")" : "), for which you must define that symmetry");
    }
    buffer_append_text(&config, plan->is_symmetry_guessed ? ", if that is its symmetry" : "");
    TRY_MEMORY(!config.failed, err);
    if (!tnio_value_get(given, config.data)) {
        buffer_append_printable(&text, plan->path);
        buffer_printf(&text, ": in YASTN, load it with %s", buffer_text(&config));
        tnio_job_advise(job, buffer_text(&text));
    }
    return put_bool(given, config.data, true, err);
}

static tnio_status make_plans(tnio_job *job, const tnio_document *document, buffer *plans,
                              tnio_error **err) {
    SCOPED(value, advised);
    TRY(tnio_value_new(&advised, err));
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        const char *path = tnio_document_path(document, i);
        if (tnio_document_is_array(document, i)) {
            continue;
        }
        yastn_plan *plan = buffer_extend(plans, sizeof *plan);
        TRY_MEMORY(plan, err);
        *plan = (yastn_plan){0};
        if (yastn_make_plan(job, document, i, plan, err) != TNIO_OK) {
            return tnio_error_prefix(
                err, path[1] && tnio_error_status(*err) != TNIO_ERR_LOSSY ? path : NULL);
        }
        TRY(advise(job, plan, advised, err));
    }
    return plans->size ? TNIO_OK
                       : FAIL(err, TNIO_ERR_UNSUPPORTED,
                              "yastn cannot hold a document without a tensor, MPS or MPO");
}

tnio_status yastn_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                       tnio_error **err) {
    __attribute__((cleanup(plans_clear))) buffer plans = {0};
    TRY(make_plans(job, document, &plans, err));
    SCOPED_WRITER(writer);
    TRY(h5_writer_begin(&writer, job, output, err));
    TRY(h5_writer_open(&writer, NULL, err));
    for (int64_t i = 0; i < BUFFER_COUNT(&plans, yastn_plan); i++) {
        TRY(write_object(&writer, (const yastn_plan *)plans.data + i, err));
    }
    TRY(h5_write_plain_data(&writer, document, err));
    H5_SESSION();
    return h5_file_finish(writer.file, err);
}
