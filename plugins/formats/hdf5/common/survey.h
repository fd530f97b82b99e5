/* Finds the objects of this plugin's formats in a file, at any depth among unrelated data. One walk
 * knows all formats, so that none descends into another's thousands of datasets. */
#pragma once

#include "plugins/formats/hdf5/common/read.h"

typedef struct h5_dialect {
    const tnio_format *format;
    /* Whether the group is one of the format's: an object, or something of its own that holds none
     * and is not worth entering. */
    tnio_status (*claims)(const h5_file *file, hid_t group, int32_t *claim, tnio_error **err);
    /* Whether its library writes this member, or attribute ("@name"), into an object's group. NULL
     * if the format checks that itself. */
    bool (*owns)(const char *name);
    /* Whether its library wrote the file, which is then worth reading without any object. May be
     * NULL. */
    bool (*wrote)(const h5_file *file);
    /* The attribute of an object's group that names its class. May be NULL. */
    const char *class_attribute;
} h5_dialect;
enum { H5_UNCLAIMED, H5_OBJECT, H5_OPAQUE };

/* In plugin.c, in order of precedence. Ends with NULL. */
extern const h5_dialect *const h5_dialects[];
/* At every offset where HDF5 allows its signature. */
extern const char *const h5_signatures[];

/* The first dialect that claims the group, or NULL. Needs a session. */
tnio_status h5_classify(const h5_file *file, hid_t group, const h5_dialect **dialect,
                        int32_t *claim, tnio_error **err);

/* The name of a list's item. */
typedef struct h5_item_name {
    char text[24];
} h5_item_name;

static inline h5_item_name h5_item(int64_t index) {
    h5_item_name name;
    (void)snprintf(name.text, sizeof name.text, "%" PRId64, index);
    return name;
}

/* As h5_file_open, but the probes and the open of one job share the file, and its survey. */
tnio_status h5_job_file(tnio_job *job, tnio_input *input, h5_file **out, tnio_error **err);

/* Borrowed from the job. */
typedef struct h5_findings {
    const tnio_value *objects; /* by path: the id of its format */
    /* A list of maps: a "text", and as its "cause" the status of a failure or TNIO_OK. */
    const tnio_value *skipped;
} h5_findings;

/* Surveys the file of h5_job_file, unless that is done. It leaves out what makes no difference
 * under the options "object" and "branch". These two need a session. */
tnio_status h5_survey(const tnio_job *job, h5_findings *out, tnio_error **err);
tnio_status h5_count_found(const tnio_job *job, const h5_dialect *dialect, int64_t *count,
                           tnio_error **err);
/* Whether the survey has met the group, and no dialect claimed it. `job` may be NULL. */
bool h5_found_unclaimed(const tnio_job *job, const h5_identity *group);
/* The dialect whose library wrote the root, or NULL. Needs a session. */
const h5_dialect *h5_find_writer(const h5_file *file);

/* A format's `probe`. It wins if it has the object that the option "object" names, or else if it
 * is the first with any. A file with none goes to its writer, if that is known. */
int32_t h5_probe(tnio_job *job, tnio_input *input, const h5_dialect *dialect);

/* Adds the object in `group` to the document. `path` is its place in the file. */
typedef tnio_status (*h5_object_fn)(void *user, h5_file *file, hid_t group, const char *path,
                                    tnio_error **err);
/* Calls `read_object`, in a session, for each of the dialect's objects, in path order. `file` is
 * that of h5_job_file. With the option "object" only the group that is or holds that path is read.
 * Objects of other formats are noted. So is a second link to a native document, what a user added
 * to an object's group, and an object that cannot be read, unless it is the one that is wanted or
 * no other is read. */
tnio_status h5_read_objects(tnio_job *job, h5_file *file, const h5_dialect *dialect,
                            h5_object_fn read_object, void *user, tnio_error **err);
/* The dialect's objects in the whole file. Needs a session. */
tnio_status h5_count_objects(const h5_file *file, const h5_dialect *dialect, int64_t *count,
                             tnio_error **err);

/* Makes `out` the text of a note. Names from a file may have any bytes, so it is made printable. */
__attribute__((format(printf, 2, 0))) tnio_status h5_set_note(tnio_value *out, const char *format,
                                                              va_list arguments, tnio_error **err);
