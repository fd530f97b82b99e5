/* Files of numpy.save and numpy.savez, read as dense tensors (docs/formats/npz.md). */
#include "plugins/formats/npz/formats.h"
#include "plugins/formats/npz/native/native.h"
#include "plugins/formats/npz/npy/arrays.h"
#include "plugins/formats/npz/plain/bases.h"

#define SUFFIX ".npy"
enum { SUFFIX_SIZE = sizeof SUFFIX - 1 };

static tnio_status add_array(const tnio_job *job, tnio_document *document, const char *path,
                             zip_reader *zip, const zip_member *member, const npy_info *info,
                             tnio_error **err) {
    tnio_context *ctx = tnio_document_context(document);
    const tnio_scalar_type *type = NULL;
    SCOPED(symmetry, trivial);
    SCOPED(tensor, tensor);
    SCOPED_LEGS(legs);
    TRY(array_find_type(ctx, info, &type, err));
    TRY(tnio_symmetry_new(ctx, NULL, 0, NULL, &trivial, err));
    TRY_MEMORY(leg_list_allocate(&legs, info->rank), err);
    for (int64_t axis = 0; axis < info->rank; axis++) {
        const int64_t *extent = &info->shape[axis];
        TRY(tnio_leg_new(trivial, TNIO_NO_DIRECTION, *extent > 0, NULL, extent, &legs.items[axis],
                         err));
    }
    /* Arrays that are taken for no chain stay plain. */
    if (tnio_job_option(job, "as")) {
        TRY(restore_bases(member->comment, info->rank, legs.items, err));
    }
    TRY(tnio_tensor_new(trivial, type->id, info->order, info->rank, legs.items, NULL, &tensor,
                        err));
    TRY(array_attach(tensor, zip, tnio_tensor_num_blocks(tensor), &member, ARRAY_BLOCKS, err));
    return tnio_document_add_tensor(document, path, tensor, err);
}

/* ---- One array ------------------------------------------------------------------------------- */

static tnio_status open_array(tnio_job *job, tnio_input *input, tnio_document *document,
                              tnio_error **err) {
    SCOPED_ZIP(zip);
    TRY(zip_open_bare(input, &zip, err));
    SCOPED_ZIP_CURSOR(cursor, zip);
    npy_info info;
    TRY(array_read_info(&cursor, zip_member_at(zip, 0), &info, err));
    return add_array(job, document, "/", zip, zip_member_at(zip, 0), &info, err);
}

static const tnio_capabilities capabilities = {
    .struct_size = sizeof capabilities,
    .holds = TNIO_HOLDS_TENSORS,
    .needs = TNIO_NEEDS_DENSE,
};

const tnio_format npy_format = {
    .struct_size = sizeof npy_format,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "npy",
    .alias = ".npy",
    .summary = "one plain NumPy array, read as a dense tensor",
    .signatures = (const char *const[]){"0:934e554d5059", NULL},
    .capabilities = &capabilities,
    .open = open_array,
};

/* ---- Archives that have lost their header ---------------------------------------------------- */

static const char *base_name(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* What follows `prefix` and a number at the start of `name`, or else "". */
static const char *after_numbered(const char *name, const char *prefix) {
    size_t length = strlen(prefix);
    size_t digits = strncmp(name, prefix, length) == 0 ? strspn(name + length, "0123456789") : 0;
    return digits > 0 ? name + length + digits : "";
}

static bool is_native_numbers(const char *name) {
    const char *rest = after_numbered(name, "t");
    return strcmp(rest, NATIVE_PACKED) == 0 ||
           strcmp(after_numbered(rest, NATIVE_BLOCK), SUFFIX) == 0;
}

static tnio_status refuse_native_remains(const zip_reader *zip, tnio_error **err) {
    for (int64_t i = 0; i < zip_count(zip); i++) {
        const char *name = zip_member_at(zip, i)->name;
        if (strcmp(base_name(name), NATIVE_HEADER) == 0) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "its header is %s; zip the files again without the folder around them",
                        name);
        }
        if (is_native_numbers(name)) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "it has tnio's member %s, but member " NATIVE_HEADER " is missing", name);
        }
    }
    return TNIO_OK;
}

static tnio_status refuse_tenet_remains(const zip_reader *zip, tnio_error **err) {
    int64_t blocks = 0;
    bool has_first = false;
    bool has_header = false;
    for (int64_t i = 0; i < zip_count(zip); i++) {
        const char *name = base_name(zip_member_at(zip, i)->name);
        blocks += strcmp(after_numbered(name, "b"), SUFFIX) == 0;
        has_first |= strcmp(name, "b0" SUFFIX) == 0;
        has_header |= strcmp(name, "header" SUFFIX) == 0;
    }
    if (has_first && (has_header || blocks == zip_count(zip))) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it has the blocks of a tenet tensor, but its member header.npy is %s; name "
                    "the format npz to read its members as plain arrays",
                    has_header ? "damaged or inside a folder" : "missing");
    }
    return TNIO_OK;
}

/* ---- Archives of arrays ---------------------------------------------------------------------- */

/* How much of a member's name is the array's name. Not every writer adds the suffix. */
static int64_t stem_size(const zip_member *member) {
    int64_t size = member->name_size - SUFFIX_SIZE;
    return size >= 0 && strcmp(member->name + size, SUFFIX) == 0 ? size : member->name_size;
}

/* NumPy knows an array by its magic alone. Here the suffix counts too, so that an array whose magic
 * is damaged is an error and is not skipped. */
static tnio_status is_array(zip_cursor *cursor, const zip_member *member, bool *out,
                            tnio_error **err) {
    /* Apple's archiver adds "._NAME" for the attributes of NAME. */
    *out = stem_size(member) < member->name_size && strncmp(base_name(member->name), "._", 2) != 0;
    if (!*out) {
        char start[NPY_MAGIC_SIZE] = {0};
        TRY(zip_begin(cursor, member, err));
        TRY(zip_read(cursor, start, min_i64(member->size, sizeof start), err));
        *out = memcmp(start, NPY_MAGIC, sizeof start) == 0;
    }
    return TNIO_OK;
}

static int rank_at(const char *name, int64_t size, int64_t at) {
    return at == size ? 0 : name[at] == '/' ? 1 : (unsigned char)name[at] + 2;
}

/* Sorts as a document sorts its paths, so that each object is added at the end, which is fast. */
static int compare_names(const void *first, const void *second) {
    const zip_member *a = *(const zip_member *const *)first;
    const zip_member *b = *(const zip_member *const *)second;
    int64_t size_a = stem_size(a);
    int64_t size_b = stem_size(b);
    int64_t at = 0;
    while (at < size_a && at < size_b && a->name[at] == b->name[at]) {
        at++;
    }
    int order = rank_at(a->name, size_a, at) - rank_at(b->name, size_b, at);
    /* Like NumPy, prefer NAME to NAME.npy. */
    return order != 0 ? order : a->name_size - b->name_size;
}

static tnio_status add_named_array(const tnio_job *job, tnio_document *document, zip_reader *zip,
                                   const zip_member *member, const npy_info *info,
                                   tnio_error **err) {
    SCOPED_BUFFER(path);
    TRY_MEMORY(buffer_append(&path, member->name, stem_size(member)), err);
    /* Its path would be that of a group, which could then hold no other array. */
    REQUIRE(*base_name(path.data), err, "its array has no name");
    return add_array(job, document, path.data, zip, member, info, err);
}

/* Sets `*reason` instead of `*err` for a sound member that cannot be an object. */
static tnio_status add_member(const tnio_job *job, tnio_document *document, zip_reader *zip,
                              zip_cursor *cursor, const zip_member *member, npy_info *info,
                              tnio_error **reason, tnio_error **err) {
    bool array = false;
    TRY(zip_blame(member, is_array(cursor, member, &array, err), err));
    tnio_status status = array ? array_read_info(cursor, member, info, reason) : TNIO_OK;
    if (info->pickled) {
        tnio_error_free(TAKE(*reason));
    } else if (!array || info->structured) {
        tnio_error_free(TAKE(*reason));
        set_error(reason, TNIO_ERR_UNSUPPORTED, "it is %s",
                  array ? "a structured array" : "not a NumPy array");
    } else if (status != TNIO_OK) {
        *err = TAKE(*reason);
        return status;
    } else {
        status = add_named_array(job, document, zip, member, info, reason);
        if (status != TNIO_ERR_UNSUPPORTED && status != TNIO_ERR_ARGUMENT) {
            *err = TAKE(*reason);
            return zip_blame(member, status, err);
        }
    }
    /* A skipped member's CRC is checked too, since damage may be why it seemed unreadable. */
    return member->bare ? TNIO_OK : zip_blame(member, zip_read_rest(cursor, NULL, err), err);
}

static tnio_status add_members(tnio_job *job, zip_reader *zip, const zip_member *const *members,
                               tnio_document *document, tnio_error **err) {
    SCOPED_ZIP_CURSOR(cursor, zip);
    SCOPED_BUFFER(notes); /* each ends with a NUL */
    SCOPED_BUFFER(pickled);
    SCOPED(error, first_failure);
    for (int64_t i = 0; i < zip_count(zip); i++) {
        SCOPED(error, reason);
        SCOPED(error, failure);
        npy_info info = {.structured = false};
        if (add_member(job, document, zip, &cursor, members[i], &info, &reason, &failure) !=
            TNIO_OK) {
            /* Its CRC was not reached, so whatever it seems to lack may be damage. */
            if (!job_may_skip(job, tnio_error_status(failure)) ||
                !job_may_skip(job, TNIO_ERR_CORRUPT)) {
                return pass_error(err, &failure);
            }
            buffer_printf(&notes, "skipped: %s%c", tnio_error_message(failure), '\0');
            pass_error(&first_failure, &failure);
        } else if (info.pickled) {
            buffer_printf(&pickled, "%s%.*s", pickled.size ? ", " : "", (int)stem_size(members[i]),
                          members[i]->name);
        } else if (reason) {
            buffer_printf(&notes, "member %s is skipped: %s%c", members[i]->name,
                          tnio_error_message(reason), '\0');
        }
    }
    if (pickled.size) {
        buffer_printf(&notes,
                      "skipped, as pickled Python objects that only tnio's Python package reads: "
                      "%.400s%c",
                      buffer_text(&pickled), '\0');
    }
    TRY_MEMORY(!notes.failed && !pickled.failed, err);
    const char *text = buffer_text(&notes);
    if (notes.size > 0 && tnio_document_num_objects(document) == 0) {
        TRY(pass_error(err, &first_failure));
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is a ZIP archive with no array to read (%s)",
                    text);
    }
    for (int64_t at = 0; at < notes.size; at += (int64_t)strlen(text + at) + 1) {
        TRY(tnio_job_note(job, text + at, err));
    }
    return TNIO_OK;
}

tnio_status plain_open(tnio_job *job, zip_reader *zip, tnio_document *document, tnio_error **err) {
    TRY(refuse_native_remains(zip, err));
    if (!tnio_job_option(job, "format")) {
        TRY(refuse_tenet_remains(zip, err));
    }
    SCOPED_ARRAY(const zip_member *, members);
    members = allocate_array(zip_count(zip), sizeof(zip_member *));
    TRY_MEMORY(members, err);
    for (int64_t i = 0; i < zip_count(zip); i++) {
        members[i] = zip_member_at(zip, i);
    }
    qsort((void *)members, (size_t)zip_count(zip), sizeof(zip_member *), compare_names);
    return add_members(job, zip, members, document, err);
}
