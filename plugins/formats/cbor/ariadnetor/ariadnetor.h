/* ariadnetor's MPS stream (docs/formats/ariadnetor.md): what its reader and its writer share. */
#pragma once

#include <stdbool.h>
#include <tnio/format.h>

#define ARIADNETOR_MAGIC "ARIADMPS"
/* A chain without sites has no tensor to remember its scalar type, so this attribute does. */
#define ARIADNETOR_SCALAR_ATTRIBUTE "ariadnetor_scalar"

enum {
    ARIADNETOR_VERSION = 1,
    ARIADNETOR_MAGIC_SIZE = 8,
    ARIADNETOR_HEADER_SIZE = 16,
    ARIADNETOR_U1_SIZE = 4,
    /* The longest run of nested pairs that ariadnetor's CBOR decoder follows. */
    ARIADNETOR_MAX_CHARGES = 128
};

extern const tnio_format ariadnetor_format;

/* Each list ends with NULL. The scalar lists run in parallel; the others are indexed by
 * order - TNIO_ROW_MAJOR, direction - TNIO_OUT, form, and whether there are charges. */
extern const char *const ariadnetor_scalar_ids[];
extern const char *const ariadnetor_scalar_names[];
extern const char *const ariadnetor_order_names[];
extern const char *const ariadnetor_direction_names[];
extern const char *const ariadnetor_form_names[];
extern const char *const ariadnetor_storage_names[];
/* By form: the keys of its site numbers. */
extern const char *const ariadnetor_form_keys[][3];

/* How the labels of a symmetry made of U1 and Z2 are stored. Dense has no charges. */
typedef struct ariadnetor_charges {
    int64_t count;
    int64_t sector_size;
    bool is_u1[ARIADNETOR_MAX_CHARGES];
} ariadnetor_charges;

bool ariadnetor_is_u1(const tnio_symmetry *kind);
tnio_status ariadnetor_list_charges(const tnio_symmetry *symmetry, ariadnetor_charges *out,
                                    tnio_error **err);
/* Refuses the legs of a site that ariadnetor would not load. Their charges must fit 32 bits. */
tnio_status ariadnetor_check_legs(const ariadnetor_charges *charges, int64_t rank,
                                  tnio_leg *const *legs, tnio_error **err);

tnio_status ariadnetor_open(tnio_job *job, tnio_input *input, tnio_document *document,
                            tnio_error **err);
tnio_status ariadnetor_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                            tnio_error **err);
/* Lets `site` read its numbers from `input`, where they start at `offset`. */
tnio_status ariadnetor_attach_numbers(tnio_tensor *site, tnio_input *input, int64_t offset,
                                      tnio_error **err);
