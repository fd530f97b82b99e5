/* A format, on files that it writes and on the user's samples. */
#include "cli/check/check.h"
#include "cli/compare.h"
#include "cli/files.h"

/* Every byte near a file's ends is tried, and about as many between them. */
enum { EDGE = 24 };

/* A file or directory in the format. `saved` is NULL for one of the user's. */
typedef struct specimen {
    const subject *target;
    const tnio_format *format;
    const char *name, *path;
    const tnio_document *saved;
} specimen;

typedef tnio_status (*specimen_check)(const specimen *self, tnio_error **err);

static tnio_status fit(const subject *self, const tnio_document *document, tnio_document **out,
                       tnio_error **err) {
    SCOPED(options, options);
    TRY(format_options(self->id, &options, err));
    return tnio_document_fit(document, NULL, options, out, err);
}

/* Without `is_named`, the format must be recognised. */
static tnio_status open_file(const subject *self, const char *path, bool is_named,
                             tnio_document **out, tnio_error **err) {
    SCOPED(options, options);
    tnio_options_new(&options, err);
    if (is_named) {
        tnio_options_set(options, "format", self->id, err);
    }
    TRY(tnio_options_set(options, "any_gauge", "true", err));
    return tnio_open(self->ctx, path, options, out, err);
}

static tnio_status load(const subject *self, const char *path, tnio_document **out,
                        tnio_error **err) {
    TRY(open_file(self, path, true, out, err));
    return tnio_document_load(*out, NULL, err);
}

/* A reader may still have the old file open, so it is not overwritten. */
static tnio_status replace_file(const char *path, const void *data, int64_t size,
                                tnio_error **err) {
    (void)remove(path);
    return write_file(path, data, size, err);
}

/* ---- Intact files ---------------------------------------------------------------------------- */

static tnio_status check_recognition(const specimen *self, tnio_error **err) {
    SCOPED(document, opened);
    SCOPED(error, fault);
    set_activity("recognising %s", self->name);
    tnio_status status = open_file(self->target, self->path, false, &opened, &fault);
    if (same_text(tnio_document_format(opened), self->target->id)) {
        return TNIO_OK;
    }
    return status == TNIO_OK || status == TNIO_ERR_FORMAT
               ? FAULT(err, "it is taken for %s; check `signatures` and `probe`",
                       opened ? tnio_document_format(opened) : "no format")
               : FAULT(err, "%s", tnio_error_message(fault));
}

static tnio_status check_round_trip(const specimen *self, tnio_error **err) {
    SCOPED(document, loaded);
    SCOPED(document, fitted);
    set_activity("loading %s", self->name);
    TRY(load(self->target, self->path, &loaded, err));
    if (!self->saved) {
        return TNIO_OK;
    }
    if (!self->format->capabilities) {
        TRY_AT(check_same_document(self->saved, loaded, err), err,
               "without `capabilities` it must keep everything");
        return TNIO_OK;
    }
    TRY(fit(self->target, self->saved, &fitted, err));
    return check_same_numbers(fitted, loaded, err);
}

static tnio_status check_determinism(const specimen *self, tnio_error **err) {
    SCOPED_ARRAY(char, path);
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    struct stat status;
    if (!self->saved || stat(self->path, &status) != 0 || S_ISDIR(status.st_mode)) {
        return TNIO_OK;
    }
    TRY(join_path(self->target->directory, "again", &path, err));
    TRY(save_unsynced(self->target->id, self->saved, path, err));
    TRY(read_file(self->path, &first, err));
    TRY(read_file(path, &second, err));
    return first.size == second.size && memcmp(first.data, second.data, (size_t)first.size) == 0
               ? TNIO_OK
               : FAULT(err, "two saves give different bytes, and without `capabilities` they must "
                            "not; leave out times, addresses and padding that was never set");
}

static tnio_status check_block(const tnio_tensor *lazy, const tnio_tensor *loaded, int64_t block,
                               tnio_error **err) {
    SCOPED_BUFFER(read);
    SCOPED(error, fault);
    const void *expected = NULL;
    const void *viewed = NULL;
    int64_t size = 0;
    tnio_tensor_block(loaded, block, NULL, NULL, NULL, &size, err);
    TRY(tnio_tensor_view_block(loaded, block, 0, &expected, err));
    TRY_MEMORY(buffer_extend(&read, size), err);
    TRY(tnio_tensor_read_block(lazy, block, TNIO_STORED_ORDER, read.data, size, err));
    if (memcmp(read.data, expected, (size_t)size) != 0) {
        return FAULT(err,
                     "block %" PRId64 " differs when it is read alone; does `read` heed `offset`?",
                     block);
    }
    tnio_status status = tnio_tensor_view_block(lazy, block, 0, &viewed, &fault);
    if (status == TNIO_OK && memcmp(viewed, expected, (size_t)size) != 0) {
        return FAULT(err, "`map` gives other numbers for block %" PRId64 " than `read`", block);
    }
    return status == TNIO_ERR_UNSUPPORTED ? TNIO_OK
                                          : tnio_error_set(err, status, tnio_error_message(fault));
}

static tnio_status check_lazy_reads(const specimen *self, tnio_error **err) {
    SCOPED(document, loaded);
    SCOPED_ARRAY(tnio_tensor *, expected);
    int64_t count = 0;
    set_activity("loading %s", self->name);
    TRY(load(self->target, self->path, &loaded, err));
    TRY(tnio_document_list_tensors(loaded, &expected, &count, err));
    for (int64_t i = count - 1; i >= 0; i -= 1 + count / 8) {
        SCOPED(document, opened);
        SCOPED(tensor, kept);
        SCOPED_ARRAY(tnio_tensor *, tensors);
        set_activity("reading blocks of %s after its document was freed; a reader must retain its "
                     "input, and keep no job",
                     self->name);
        open_file(self->target, self->path, true, &opened, err);
        TRY(tnio_document_list_tensors(opened, &tensors, &(int64_t){0}, err));
        kept = tnio_tensor_retain(tensors[i]);
        tnio_document_free(TAKE(opened));
        for (int64_t block = tnio_tensor_num_blocks(kept); block-- > 0;) {
            TRY(check_block(kept, expected[i], block, err));
        }
    }
    return TNIO_OK;
}

/* ---- Damaged files --------------------------------------------------------------------------- */

static int64_t next_offset(int64_t offset, int64_t size) {
    bool is_near_an_end = offset < EDGE || offset >= size - EDGE;
    return is_near_an_end ? offset + 1 : min_i64(offset + 1 + size / (2 * EDGE), size - EDGE);
}

/* `whole` is what is opened, and `part` the file in it, or itself, that gets `bytes`. */
static tnio_status check_damage_to(const specimen *self, const char *whole, const char *part,
                                   buffer *bytes, bool cuts, tnio_error **err) {
    SCOPED(document, intact);
    TRY(load(self->target, self->path, &intact, err));
    for (int64_t at = 0; at < bytes->size; at = next_offset(at, bytes->size)) {
        SCOPED(document, probed);
        SCOPED(document, loaded);
        unsigned char *byte = (unsigned char *)bytes->data + at;
        *byte ^= 0x55;
        TRY(replace_file(part, bytes->data, cuts ? at : bytes->size, err));
        *byte ^= 0x55;
        set_activity("%s, %s %" PRId64 " of %" PRId64, self->name,
                     cuts ? "cut at byte" : "with a change in byte", at, bytes->size);
        open_file(self->target, whole, false, &probed, NULL);
        if (load(self->target, whole, &loaded, &(tnio_error *){NULL}) != TNIO_OK) {
            continue;
        }
        if (cuts && check_same_document(intact, loaded, &(tnio_error *){NULL}) != TNIO_OK) {
            return FAULT(err,
                         "cut to %" PRId64 " of %" PRId64
                         " bytes, it loads as something else, with "
                         "no error; pass on what tnio_input_read returns, and check the size",
                         at, bytes->size);
        }
        if (!cuts && (self->format->flags & TNIO_FORMAT_HAS_CHECKSUMS) &&
            check_same_numbers(intact, loaded, &(tnio_error *){NULL}) != TNIO_OK) {
            return FAULT(err,
                         "a change in byte %" PRId64 " gives other numbers with no error, "
                         "although it has the flag TNIO_FORMAT_HAS_CHECKSUMS",
                         at);
        }
    }
    return replace_file(part, bytes->data, bytes->size, err);
}

/* It works on a copy. In a directory, each file is first copied and then damaged. */
static tnio_status check_damage(const specimen *self, bool cuts, tnio_error **err) {
    SCOPED(input, input);
    SCOPED(value, names);
    SCOPED_ARRAY(char, copy);
    TRY(join_path(self->target->directory, "damaged", &copy, err));
    TRY(tnio_input_from_path(self->path, &input, err));
    if (!tnio_input_is_directory(input)) {
        SCOPED_BUFFER(bytes);
        remove_tree(copy);
        TRY(read_file(self->path, &bytes, err));
        return check_damage_to(self, copy, copy, &bytes, cuts, err);
    }
    TRY(tnio_input_list(input, &names, err));
    TRY(renew_directory(copy, err));
    for (int64_t i = 0, count = tnio_value_count(names); i < 2 * count; i++) {
        SCOPED_ARRAY(char, source);
        SCOPED_ARRAY(char, part);
        SCOPED_BUFFER(bytes);
        const char *name = tnio_value_text(tnio_value_at(names, i % count));
        TRY(join_path(self->path, name, &source, err));
        TRY(join_path(copy, name, &part, err));
        TRY(read_file(source, &bytes, err));
        if (i < count) {
            TRY_AT(write_file(part, bytes.data, bytes.size, err), err, "%s", name);
        } else {
            TRY_AT(check_damage_to(self, copy, part, &bytes, cuts, err), err, "%s", name);
        }
    }
    return TNIO_OK;
}

static tnio_status check_truncation(const specimen *self, tnio_error **err) {
    return check_damage(self, true, err);
}

static tnio_status check_changes(const specimen *self, tnio_error **err) {
    return check_damage(self, false, err);
}

/* ---- Specimens ------------------------------------------------------------------------------- */

static tnio_status check_written(const subject *self, specimen_check run, int64_t *count,
                                 tnio_error **err) {
    const tnio_format *format = self->vtable;
    SCOPED_ARRAY(char, path);
    TRY(join_path(self->directory, "specimen", &path, err));
    for (int64_t i = 0; format->save; i++) {
        SCOPED(document, document);
        SCOPED(document, fitted);
        const char *name = NULL;
        TRY(sample_document(self->ctx, i, !format->capabilities, &name, &document, err));
        if (!document) {
            break;
        }
        set_activity("saving %s", name);
        remove_tree(path);
        if (fit(self, document, &fitted, NULL) == TNIO_OK) {
            ++*count;
            TRY_AT(save_unsynced(self->id, document, path, err), err,
                   "%s, which its `capabilities` allow", name);
            if (run) {
                TRY_AT(run(&(specimen){self, format, name, path, document}, err), err, "%s", name);
            }
        }
    }
    return TNIO_OK;
}

static tnio_status check_specimens(const subject *self, tnio_error **err) {
    specimen_check run = *(const specimen_check *)self->rule;
    const tnio_format *format = self->vtable;
    int64_t count = 0;
    if (!format->open) {
        return skip_check(self, "it only writes");
    }
    if (run == check_changes && (format->flags & TNIO_FORMAT_MAY_CRASH)) {
        return skip_check(self, "it says that it may crash, and is isolated once it is installed");
    }
    TRY(check_written(self, run, &count, err));
    for (int i = 0; i < self->num_files; i++, count++) {
        const char *path = self->files[i];
        TRY_AT(run(&(specimen){self, format, path, path, NULL}, err), err, "the sample %s", path);
    }
    return count ? TNIO_OK : skip_check(self, "it wrote no file to try; name some as SAMPLE");
}

static tnio_status saving(const subject *self, tnio_error **err) {
    int64_t count = 0;
    TRY(check_written(self, NULL, &count, err));
    return count ? TNIO_OK
                 : skip_check(self, "it only reads, or holds none of the documents tried");
}

static tnio_status determinism(const subject *self, tnio_error **err) {
    const tnio_format *format = self->vtable;
    return format->capabilities || !format->save
               ? skip_check(self, "only a native format promises it")
               : check_written(self, check_determinism, &(int64_t){0}, err);
}

/* The other checks try a network on a format that declares them. */
static tnio_status networks(const subject *self, tnio_error **err) {
    const tnio_format *format = self->vtable;
    SCOPED(document, document);
    SCOPED(document, fitted);
    SCOPED_ARRAY(char, path);
    const char *name = NULL;
    if (!format->save) {
        return skip_check(self, "it only reads");
    }
    if (format->capabilities && (format->flags & TNIO_FORMAT_HOLDS_NETWORKS)) {
        return FAULT(err, "TNIO_FORMAT_HOLDS_NETWORKS is for native formats; put "
                          "TNIO_HOLDS_NETWORKS into `holds`");
    }
    TRY(sample_document(self->ctx, NETWORK_SAMPLE, false, &name, &document, err));
    if (fit(self, document, &fitted, NULL) == TNIO_OK) {
        return TNIO_OK;
    }
    TRY(join_path(self->directory, "network", &path, err));
    if (save_unsynced(self->id, document, path, NULL) == TNIO_OK) {
        return FAULT(err, "%s is saved, although it does not fit", name);
    }
    set_detail(!format->capabilities ? "refused, without the flag TNIO_FORMAT_HOLDS_NETWORKS"
               : format->capabilities->holds >> 31 ? "refused, as `holds` does not name each bit"
                                                   : "refused, as its `capabilities` ask");
    return TNIO_OK;
}

static tnio_status foreign_files(const subject *self, tnio_error **err) {
    static const char zeros[4096];
    static const char text[] = "Not a tensor, but some words that are in no format at all.\n";
    SCOPED_ARRAY(char, path);
    TRY(join_path(self->directory, "foreign", &path, err));
    for (int i = 0; i < 2; i++) {
        SCOPED(document, opened);
        set_activity("probing a file of %s", i ? "zeros" : "text");
        TRY(replace_file(path, i ? zeros : text, i ? sizeof zeros : sizeof text - 1, err));
        if (open_file(self, path, false, &opened, &(tnio_error *){NULL}) != TNIO_ERR_FORMAT) {
            return FAULT(err, "a file of %s is recognised; `probe` must give TNIO_PROBE_NO for it",
                         i ? "zeros" : "text");
        }
    }
    return TNIO_OK;
}

const check format_checks[] = {
    {"saving", saving, NULL},
    {"networks", networks, NULL},
    {"the same bytes twice", determinism, NULL},
    {"recognition", check_specimens, &(const specimen_check){check_recognition}},
    {"other files", foreign_files, NULL},
    {"round trips", check_specimens, &(const specimen_check){check_round_trip}},
    {"single blocks", check_specimens, &(const specimen_check){check_lazy_reads}},
    {"truncated input", check_specimens, &(const specimen_check){check_truncation}},
    {"changed bytes", check_specimens, &(const specimen_check){check_changes}},
    {0}};
