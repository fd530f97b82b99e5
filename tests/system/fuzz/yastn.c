/* YASTN's tensors and chains, from the arrays and names that libhdf5 would have read. The input is
 * a bundle. Its first member is named by the option "symmetry" and holds the option "site"; either
 * may be empty. Each other one is a tensor: its name is that in "hfs", and it holds integers: the
 * rank, the number of charges, "isdiag", "s", "n", and then a row of "ts" and of "Ds" in turn. */
#include "plugins/formats/hdf5/yastn/yastn.h"

#include "tests/system/fuzz/fuzz.h"

enum { MOST_NUMBERS = 1 << 14 };

typedef struct sample {
    bool has_choices;
    buffer symmetry, site;
    buffer tensors;
} sample;

static int64_t next_integer(const char **text) {
    char *end = NULL;
    *text += strcspn(*text, "-0123456789");
    int64_t value = strtoll(*text, &end, 10);
    *text = end > *text || !**text ? end : *text + 1;
    return value;
}

static void take_integers(const char **text, int64_t count, buffer *out) {
    for (int64_t i = 0; i < count; i++) {
        buffer_append(out, &(int64_t){next_integer(text)}, sizeof(int64_t));
    }
}

/* As many as the blocks need, if that is few, so that inputs get past that check. */
static tnio_tensor *make_numbers(const yastn_stored *stored) {
    tnio_error *error = NULL;
    SCOPED(symmetry, trivial);
    SCOPED(leg, leg);
    tnio_tensor *numbers = NULL;
    void *data = NULL;
    uint64_t total = 0;
    for (int64_t block = 0; block < stored->num_blocks; block++) {
        uint64_t size = 1;
        for (int64_t axis = stored->is_diagonal; axis < stored->rank; axis++) {
            size *= (uint64_t)stored->shapes[block * stored->rank + axis];
        }
        total += size;
    }
    int64_t count = (int64_t)(total % MOST_NUMBERS);
    tnio_symmetry_new(context, NULL, 0, NULL, &trivial, &error);
    tnio_leg_new(trivial, TNIO_NO_DIRECTION, count > 0, NULL, &count, &leg, &error);
    tnio_tensor_new(trivial, count % 2 ? "f64" : "c64", TNIO_ROW_MAJOR, 1, &leg, NULL, &numbers,
                    &error);
    tnio_tensor_allocate(numbers, &data, &error);
    require(!error, "the numbers are made", error);
    return numbers;
}

static void take_member(void *user, const char *name, const buffer *content) {
    sample *self = user;
    const char *text = buffer_text(content);
    if (!self->has_choices) {
        self->has_choices = true;
        buffer_append_text(&self->symmetry, name);
        buffer_append_text(&self->site, text);
        return;
    }
    yastn_stored stored = {0};
    buffer arrays[4] = {0};
    stored.rank = next_integer(&text) & 7;
    stored.width = next_integer(&text) & 15;
    stored.is_diagonal = next_integer(&text) != 0;
    take_integers(&text, stored.rank, &arrays[0]);
    take_integers(&text, stored.width, &arrays[1]);
    for (; *text && (stored.rank > 0 || stored.num_blocks == 0); stored.num_blocks++) {
        take_integers(&text, stored.rank * stored.width, &arrays[2]);
        take_integers(&text, stored.rank, &arrays[3]);
    }
    stored.signatures = buffer_take(&arrays[0]);
    stored.flux = buffer_take(&arrays[1]);
    stored.charges = buffer_take(&arrays[2]);
    stored.shapes = buffer_take(&arrays[3]);
    buffer_append_text(&stored.histories, name);
    stored.numbers = make_numbers(&stored);
    buffer_append(&self->tensors, &stored, sizeof stored);
}

static tnio_status read_sample(const sample *self, int64_t choice, tnio_document *document,
                               tnio_error **err) {
    yastn_stored *tensors = self->tensors.data;
    int64_t count = BUFFER_COUNT(&self->tensors, yastn_stored);
    yastn_reader reader = {.ctx = context, .steps_left = 1 << 18};
    yastn_choices choices = {self->symmetry.size ? self->symmetry.data : NULL,
                             self->site.size ? self->site.data : NULL, choice % 3 == 0};
    SCOPED_BUFFER(guesses);
    SCOPED(tensor, tensor);
    SCOPED(chain, chain);
    if (count == 1) {
        TRY(yastn_has_fused_leg(context, tensors, false, &(bool){false}, err));
        TRY(yastn_read_tensor(&reader, tensors, &choices, &guesses, &tensor, err));
        return tnio_document_add_tensor(document, "/T", tensor, err);
    }
    TRY(yastn_read_chain(&reader, tensors, count, tensors->rank == 4 ? TNIO_MPO : TNIO_MPS,
                         &choices, &guesses, &chain, err));
    require(tnio_chain_check_bonds(chain, err) == TNIO_OK, "the bonds are joined", *err);
    return tnio_document_add_chain(document, "/psi", chain, err);
}

void fuzz_yastn(const buffer *input) {
    sample self = {0};
    tnio_error *error = NULL;
    SCOPED(document, document);
    unbundle(input, take_member, &self);
    tnio_document_new(context, &document, &error);
    if (self.tensors.size > 0) {
        read_sample(&self, input->size, document, &error);
    }
    if (settle(&error) && self.tensors.size > 0) {
        exercise(document, input->size);
    }
    for (int64_t i = 0; i < BUFFER_COUNT(&self.tensors, yastn_stored); i++) {
        yastn_stored_clear((yastn_stored *)self.tensors.data + i);
    }
    buffer_clear(&self.symmetry);
    buffer_clear(&self.site);
    buffer_clear(&self.tensors);
}
