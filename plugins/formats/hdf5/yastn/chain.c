/* A chain from its stored sites: its bonds, and which of YASTN's sites its physical legs are. */
#include "plugins/formats/hdf5/yastn/yastn.h"

enum { MAX_AXES = 4 };

typedef struct assembly {
    yastn_reader *reader;
    yastn_stored *sites;
    int64_t length, rank;
    yastn_buffers spaces; /* MAX_AXES for each site */
    yastn_buffers kept;   /* likewise */
} assembly;

static void assembly_clear(assembly *self) {
    yastn_buffers_clear(&self->spaces);
    yastn_buffers_clear(&self->kept);
}

static buffer *space_at(const assembly *self, int64_t index, int64_t axis) {
    return &self->spaces.items[index * MAX_AXES + axis];
}

/* Each call gives the space of another physical leg, and at last NULL. */
static buffer *next_physical(const assembly *self, int64_t *cursor) {
    int64_t per_site = self->rank - 2;
    int64_t at = (*cursor)++;
    return at < self->length * per_site
               ? space_at(self, at / per_site, at % per_site ? YASTN_INPUT : YASTN_PHYSICAL)
               : NULL;
}

static tnio_status widen(const assembly *self, const buffer *wide, tnio_error **err) {
    buffer *space = NULL;
    for (int64_t cursor = 0; (space = next_physical(self, &cursor));) {
        buffer_truncate(space, 0);
        TRY(yastn_spend(self->reader, yastn_count(wide), err));
        TRY_MEMORY(buffer_append(space, wide->data, wide->size), err);
    }
    return TNIO_OK;
}

static tnio_status make_uniform(const assembly *self, tnio_error **err) {
    SCOPED_BUFFER(all);
    SCOPED(error, failure);
    const buffer *space = NULL;
    for (int64_t cursor = 0; (space = next_physical(self, &cursor));) {
        buffer_append(&all, space->data, space->size);
    }
    if (yastn_sort_space(&all, &failure) == TNIO_ERR_CORRUPT) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its sites are not uniform: %s",
                    tnio_error_message(failure));
    }
    return failure ? pass_error(err, &failure) : widen(self, &all, err);
}

/* ---- Which site it is ------------------------------------------------------------------------ */

/* A leg lists only the states that occur, so it may be part of a site. */
typedef enum likeness { UNLIKE, PARTS_OF_IT, SOME_WHOLE } likeness;

static tnio_status compare_sites(const assembly *self, const yastn_symmetry *symmetry,
                                 const yastn_site *site, likeness *out, tnio_error **err) {
    SCOPED_BUFFER(whole);
    const buffer *space = NULL;
    likeness found = PARTS_OF_IT;
    *out = UNLIKE;
    if (!yastn_same_symmetry(symmetry, &site->symmetry)) {
        return TNIO_OK;
    }
    TRY(yastn_site_space(site, &whole, err));
    for (int64_t cursor = 0; (space = next_physical(self, &cursor));) {
        for (int64_t i = 0; i < yastn_count(space); i++) {
            const yastn_sector *sector = &yastn_sectors(space)[i];
            int64_t match = yastn_find_sector(&whole, symmetry->width, sector->label);
            if (match < 0 || yastn_sectors(&whole)[match].dim != sector->dim) {
                return TNIO_OK;
            }
        }
        found = space->size == whole.size ? SOME_WHOLE : found;
    }
    *out = found;
    return TNIO_OK;
}

static tnio_status find_named(const assembly *self, const yastn_readings *readings,
                              const char *name, int64_t *chosen, const yastn_site **out,
                              tnio_error **err) {
    for (*chosen = 0; *chosen < readings->count; ++*chosen) {
        for (const yastn_site *site = yastn_sites; site->name; site++) {
            likeness found = UNLIKE;
            TRY(compare_sites(self, &readings->items[*chosen], site, &found, err));
            if (found != UNLIKE && same_text(site->name, name)) {
                *out = site;
                return TNIO_OK;
            }
        }
    }
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "its physical legs are not those of %.40s with %s", name,
                yastn_spell(readings->items).text);
}

/* Spins 1/2 between spins 1 look like spins 1 that lack their middle state. */
static bool has_spin_half(const assembly *self) {
    const buffer *space = NULL;
    bool found = false;
    for (int64_t cursor = 0; (space = next_physical(self, &cursor));) {
        found |= yastn_count(space) == 2 && yastn_sectors(space)[0].label[0] == -1 &&
                 yastn_sectors(space)[1].label[0] == 1;
    }
    return found;
}

/* `others` has the options that name the other sites that fit. */
static void describe_guess(const yastn_site *taken, const buffer *others, bool do_commute,
                           const yastn_choices *choices, buffer *out) {
    const char *separator = out->size ? "; " : "";
    if (taken) {
        buffer_printf(out,
                      "%sthe sites are taken to be %s (else use the input option %s%ssite=none)",
                      separator, taken->name, buffer_text(others), others->size ? " or " : "");
        if (taken->usual && !choices->wants_usual_charges && !same_text(taken->kind, "qubit")) {
            buffer_append_text(out, "; site_charges=usual gives them the charges of TeNPy's and "
                                    "ITensor's models");
        }
    } else if (do_commute) {
        buffer_printf(out,
                      "%sits two species are read without fermion signs between them, as in YASTN; "
                      "if they are electrons, the input option %s makes them ordinary fermions",
                      separator, buffer_text(others));
    } else if (others->size) {
        buffer_printf(out,
                      "%seach physical leg has only the states that occur on it; the input option "
                      "%s adds the others",
                      separator, buffer_text(others));
    }
}

/* Takes the first site that some leg is in full. Commuting species are never taken unasked, since
 * their numbers would change. */
static tnio_status guess_site(const assembly *self, const yastn_readings *readings,
                              const yastn_choices *choices, const yastn_site **out, buffer *guesses,
                              tnio_error **err) {
    for (const yastn_site *site = yastn_sites; site->name && !*out; site++) {
        likeness found = UNLIKE;
        TRY(compare_sites(self, readings->items, site, &found, err));
        if (found == SOME_WHOLE && !site->has_commuting_species &&
            !(same_text(site->name, "Spin1") && has_spin_half(self))) {
            *out = site;
        }
    }
    SCOPED_BUFFER(others);
    const char *last = NULL;
    bool do_commute = false;
    for (const yastn_site *site = yastn_sites; site->name; site++) {
        for (int64_t i = 0; i < (*out ? 1 : readings->count); i++) {
            likeness found = UNLIKE;
            TRY(compare_sites(self, &readings->items[i], site, &found, err));
            /* Electrons may well lack a full site, but any spin 1/2 is also part of a spin 1. */
            bool is_worth_naming = !*out || found == SOME_WHOLE || site->fermionic;
            if (found != UNLIKE && is_worth_naming && site != *out &&
                !same_text(site->name, last)) {
                TRY_MEMORY(buffer_printf(&others, "%ssite=%s", last ? " or " : "", site->name),
                           err);
                last = site->name;
                do_commute |= site->has_commuting_species;
            }
        }
    }
    describe_guess(*out, &others, do_commute, choices, guesses);
    return TNIO_OK;
}

/* Widens the physical legs. `*out` stays NULL if they are no known site. */
static tnio_status choose_site(const assembly *self, const yastn_readings *readings,
                               const yastn_choices *choices, int64_t *chosen,
                               const yastn_site **out, buffer *guesses, tnio_error **err) {
    SCOPED_BUFFER(whole);
    if (same_text(choices->site, "uniform")) {
        TRY(make_uniform(self, err));
    } else if (choices->site && !same_text(choices->site, "none")) {
        TRY(find_named(self, readings, choices->site, chosen, out, err));
    }
    if (!choices->symmetry) {
        yastn_describe_readings(readings, *chosen, guesses);
    }
    if (!choices->site) {
        TRY(guess_site(self, readings, choices, out, guesses, err));
    }
    if (!*out) {
        return TNIO_OK;
    }
    TRY(yastn_site_space(*out, &whole, err));
    return widen(self, &whole, err);
}

/* ---- The chain ------------------------------------------------------------------------------- */

static tnio_status find_spaces(assembly *self, int64_t index, tnio_error **err) {
    const yastn_stored *site = &self->sites[index];
    if (site->rank > self->rank) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it has %" PRId64 " legs; in YASTN, fuse_meta_to_hard() makes them %" PRId64,
                    site->rank, self->rank);
    }
    if (site->rank < self->rank) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it has %" PRId64 " legs, not %" PRId64, site->rank,
                    self->rank);
    }
    for (int64_t axis = 0; axis < self->rank; axis++) {
        TRY(yastn_stored_space(site, axis, space_at(self, index, axis), err));
    }
    return TNIO_OK;
}

static yastn_end end_at(const assembly *self, int64_t index, int64_t axis) {
    return (yastn_end){&self->sites[index], axis, space_at(self, index, axis),
                       &self->kept.items[index * MAX_AXES + axis]};
}

static tnio_status add_site(const assembly *self, int64_t index, const yastn_site *site,
                            tnio_chain *chain, tnio_error **err) {
    static const int32_t roles[] = {TNIO_LEFT, TNIO_PHYSICAL, TNIO_RIGHT, TNIO_PHYSICAL_IN};
    buffer *kept = &self->kept.items[index * MAX_AXES];
    SCOPED(tensor, tensor);
    SCOPED_GATHERING(how);
    how.left = kept[YASTN_LEFT];
    how.right = kept[YASTN_RIGHT];
    kept[YASTN_LEFT] = kept[YASTN_RIGHT] = (buffer){0};
    TRY(yastn_build_tensor(&self->sites[index], tnio_chain_symmetry(chain),
                           space_at(self, index, 0), site, &how, &tensor, err));
    return tnio_chain_add_site(chain, tensor, roles, err);
}

tnio_status yastn_read_chain(yastn_reader *reader, yastn_stored *sites, int64_t length,
                             int32_t kind, const yastn_choices *choices, buffer *guesses,
                             tnio_chain **out, tnio_error **err) {
    __attribute__((cleanup(assembly_clear))) assembly self = {
        .reader = reader, .sites = sites, .length = length, .rank = kind == TNIO_MPS ? 3 : 4};
    yastn_readings readings;
    int64_t chosen = 0;
    const yastn_site *site = NULL;
    TRY(yastn_find_readings(reader->ctx, sites, length, choices->symmetry, &readings, err));
    TRY(yastn_allocate_buffers(&self.spaces, length * MAX_AXES, err));
    TRY(yastn_allocate_buffers(&self.kept, length * MAX_AXES, err));
    for (int64_t i = 0; i < length; i++) {
        TRY_AT(find_spaces(&self, i, err), err, "site %" PRId64, i);
    }
    TRY(choose_site(&self, &readings, choices, &chosen, &site, guesses, err));
    const yastn_symmetry *reading = &readings.items[chosen];
    for (int64_t i = 1; i < length; i++) {
        yastn_end ends[] = {end_at(&self, i - 1, YASTN_RIGHT), end_at(&self, i, YASTN_LEFT)};
        TRY_AT(yastn_join_ends(reader, reading, ends, err), err,
               "the bond between sites %" PRId64 " and %" PRId64, i - 1, i);
    }
    SCOPED(symmetry, symmetry);
    SCOPED(chain, chain);
    TRY(yastn_build_symmetry(reader->ctx, reading, site ? site->fermionic : 0, &symmetry, err));
    TRY(tnio_chain_new(symmetry, kind, TNIO_FINITE, &chain, err));
    for (int64_t i = 0; i < length; i++) {
        TRY_AT(add_site(&self, i, site, chain, err), err, "site %" PRId64, i);
    }
    if (site && site->usual && (choices->wants_usual_charges || site->has_commuting_species)) {
        TRY(yastn_recharge(chain, site->usual, site->has_commuting_species, out, err));
    } else {
        *out = TAKE(chain);
    }
    return yastn_mark_guesses(choices, reading, site ? site->name : "none",
                              tnio_chain_attributes(*out), err);
}
