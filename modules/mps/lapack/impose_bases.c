/* Finds what each site of the old state is. */
#include "modules/mps/lapack/impose.h"

tnio_status next_item(const char **rest, char **out, tnio_error **err) {
    const char *start = *rest + strspn(*rest, " ");
    size_t length = strcspn(start, ";");
    *rest = start[length] ? start + length + 1 : NULL;
    while (length > 0 && start[length - 1] == ' ') {
        length--;
    }
    *out = strndup(start, length);
    TRY_MEMORY(*out, err);
    return TNIO_OK;
}

void append_states(const tnio_basis *basis, const int64_t *order, int64_t dim, buffer *out) {
    enum { SHOWN = 12 };
    buffer_printf(out, "%s%s(", basis ? tnio_basis_kind(basis) : "", basis ? " " : "");
    for (int64_t i = 0; i < min_i64(dim, SHOWN); i++) {
        int64_t state = order ? order[i] : i;
        buffer_append_text(out, i ? ", " : "");
        if (basis) {
            buffer_append_text(out, tnio_basis_state(basis, state));
        } else {
            buffer_append_integer(out, state);
        }
    }
    buffer_append_text(out, dim > SHOWN ? ", ...)" : ")");
}

/* A site that nothing else explains is a spin if its charges put its states in order, or if it has
 * just two. The reverse order would only turn the whole state over. */
static tnio_status assume_spin(const tnio_leg *leg, tnio_basis **basis, bool *is_assumed,
                               tnio_error **err) {
    SCOPED(basis, spin);
    int32_t certainty = 0;
    TRY(tnio_leg_find_basis(leg, "spin", 0, &certainty, &spin, err));
    if (certainty >= TNIO_BASIS_IMPLIED || tnio_leg_dim(leg) == 2) {
        *is_assumed = certainty != TNIO_BASIS_KNOWN;
        tnio_basis_free(*basis);
        *basis = TAKE(spin);
    }
    return TNIO_OK;
}

static tnio_status note_assumption(const imposing *self, int64_t index, tnio_error **err) {
    const tnio_basis *basis = self->spaces[index].basis;
    SCOPED_BUFFER(states);
    append_states(basis, NULL, tnio_basis_dim(basis), &states);
    TRY_MEMORY(!states.failed, err);
    return job_note(self->job, err,
                    "site %" PRId64 " names no basis, so it and its like are read as %s; the "
                    "option basis brings another order into this one",
                    index, buffer_text(&states));
}

tnio_status find_bases(imposing *self, bool has_spin, bool wants_spins, tnio_error **err) {
    const char *kinds = NULL;
    bool is_noted = false;
    for (int64_t i = 0; i < self->length; i++) {
        const tnio_leg *leg = old_leg(self, i);
        tnio_basis **basis = &self->spaces[i].basis;
        SCOPED_ARRAY(char, kind);
        /* The list repeats along the chain. */
        kinds = kinds ? kinds : tnio_job_option(self->job, "site_kinds");
        if (kinds) {
            TRY(next_item(&kinds, &kind, err));
        }
        bool is_named = kind && *kind && !tnio_leg_basis(leg);
        int32_t certainty = 0;
        TRY_AT(tnio_leg_find_basis(leg, is_named ? kind : NULL, 0, &certainty, basis, err), err,
               "site_kinds: site %" PRId64, i);
        if (is_named && certainty == TNIO_BASIS_UNEXPLAINED && holds_fermions(*basis)) {
            return FAIL(
                err, TNIO_ERR_UNSUPPORTED,
                "site_kinds: the charges of site %" PRId64 " are not those of the kind %s, so "
                "the order and the signs of its states are unknown; if the file's format has "
                "an option for its sites, give that when you open it",
                i, kind);
        }
        bool is_assumed = *basis && certainty < TNIO_BASIS_IMPLIED;
        if ((has_spin && SITE_IS(*basis, "qubit")) ||
            (wants_spins && !*basis && tnio_leg_dim(leg) > 1)) {
            TRY(assume_spin(leg, basis, &is_assumed, err));
        }
        if (is_assumed && !is_noted) {
            TRY(note_assumption(self, i, err));
            is_noted = true;
        }
    }
    return TNIO_OK;
}
