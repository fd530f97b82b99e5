/* The files of ITensor (Julia and C++). An object is read in two passes, since its
 * symmetry is known only once all its indices are. Reading needs a session. */
#pragma once

#include "plugins/formats/hdf5/common/read.h"
#include "plugins/peers/itensor/rules/identity.h"

/* ---- members.c: reading within a budget ------------------------------------------------------ */

typedef struct itensor_source {
    h5_file *file;
    int64_t budget;    /* bytes left to visit, which only links to one part can use up */
    int64_t expanded;  /* bytes of the diagonal tensors so far */
    bool met_cpp_tags; /* an index had "tags/plev", which C++ needs and Julia never writes */
} itensor_source;

itensor_source itensor_source_of(h5_file *file);
tnio_status itensor_open_group(itensor_source *source, hid_t parent, const char *name, hid_t *out,
                               tnio_error **err);
tnio_status itensor_open_array(itensor_source *source, hid_t parent, const char *name, hid_t *out,
                               h5_array *array, tnio_error **err);
tnio_status itensor_read_value(itensor_source *source, hid_t parent, const char *name,
                               int64_t max_count, tnio_value **out, tnio_error **err);
tnio_status itensor_read_integer(itensor_source *source, hid_t parent, const char *name,
                                 int64_t *out, tnio_error **err);
/* The caller frees `*out`. */
tnio_status itensor_read_integers(itensor_source *source, hid_t parent, const char *name,
                                  int64_t **out, int64_t *count, tnio_error **err);
/* The member "length", which must not exceed the links that the group has. */
tnio_status itensor_read_length(itensor_source *source, hid_t group, int64_t *out,
                                tnio_error **err);

/* ---- charges.c: the named charges of one object ---------------------------------------------- */

enum { ITENSOR_MAX_CHARGES = 16 };

typedef struct itensor_charges {
    int64_t count;
    struct {
        buffer name;
        int64_t modulus;
        int64_t place; /* in a label, once the symmetry is built */
    } items[ITENSOR_MAX_CHARGES];
    tnio_symmetry *symmetry;
} itensor_charges;

/* A sector's values, in the order in which the charges were met. */
typedef struct itensor_qn {
    int64_t values[ITENSOR_MAX_CHARGES];
} itensor_qn;

void itensor_charges_clear(itensor_charges *self);
/* Fills the zeroed `out`, and adds the charges that are new. */
tnio_status itensor_read_qn(itensor_source *source, hid_t group, itensor_charges *charges,
                            itensor_qn *out, tnio_error **err);
tnio_status itensor_build_symmetry(tnio_context *ctx, itensor_charges *charges, tnio_error **err);

/* ---- indices.c ------------------------------------------------------------------------------- */

typedef struct itensor_index {
    uint64_t id;
    int64_t dim, dir, plev;
    buffer tags;
    int64_t num_sectors;
    int64_t *dims;
    itensor_qn *qns; /* NULL for a plain index */
    int32_t turned;  /* a direction that its leg gets instead, with the labels that count alike */
} itensor_index;

typedef struct itensor_indices {
    int64_t rank;
    itensor_index *items;
} itensor_indices;

void itensor_indices_clear(itensor_indices *self);
/* Reads the "inds" of the ITensor in `group`. Clear `out` after a failure too. */
tnio_status itensor_read_indices(itensor_source *source, hid_t group, itensor_charges *charges,
                                 itensor_indices *out, tnio_error **err);
tnio_status itensor_build_leg(const itensor_index *index, const itensor_charges *charges,
                              tnio_leg **out, tnio_error **err);

/* ---- storage.c, numbers.c -------------------------------------------------------------------- */

/* The ITensor in `group`, whose place in the file is `path`, with a reader. */
tnio_status itensor_build_tensor(itensor_source *source, hid_t group, const char *path,
                                 const itensor_indices *indices, const itensor_charges *charges,
                                 tnio_tensor **out, tnio_error **err);

/* The same for the member `name` of the object in `group`, whose place is `path`. */
tnio_status itensor_build_member(itensor_source *source, hid_t group, const char *path,
                                 const char *name, const itensor_indices *indices,
                                 const itensor_charges *charges, tnio_tensor **out,
                                 tnio_error **err);

typedef struct itensor_data {
    const char *path;
    h5_array array;
    int64_t count; /* of numbers; a complex one may be two of the array's elements */
} itensor_data;

/* Block i starts at the number `starts[i]`. The blocks must lie within the data. */
tnio_status itensor_attach_blocks(h5_file *file, const itensor_data *data, const int64_t *starts,
                                  tnio_tensor *tensor, tnio_error **err);
/* The data are the diagonal of a dense tensor, or one number for all of it. */
tnio_status itensor_attach_diagonal(h5_file *file, const itensor_data *data, int64_t length,
                                    tnio_tensor *tensor, tnio_error **err);

/* ---- chain.c, infinite.c --------------------------------------------------------------------- */

/* `type` is "MPS" or "MPO". */
tnio_status itensor_read_chain(itensor_source *source, hid_t group, const char *path,
                               const char *type, tnio_chain **out, tnio_error **err);
/* An InfiniteCanonicalMPS. TNIO_ERR_UNSUPPORTED if its tensors do not form a periodic chain. */
tnio_status itensor_read_infinite(itensor_source *source, hid_t group, const char *path,
                                  tnio_chain **out, tnio_error **err);

/* ---- save.c ---------------------------------------------------------------------------------- */

tnio_status itensor_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                         tnio_error **err);
