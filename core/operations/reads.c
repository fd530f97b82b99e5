#include "core/operations/reads.h"

#include "core/model/document.h"

/* Past this many files it starts afresh, so that a service does not grow without end. */
enum { MAX_REMEMBERED = 1 << 17 };

const tnio_option *keeping_option(const tnio_format *format) {
    for (const tnio_option *const *option = format->options; option && *option; option++) {
        if ((*option)->when & TNIO_KEEPS_TARGET) {
            return *option;
        }
    }
    return NULL;
}

/* An inode alone would not do, as that of a deleted file is soon used again. */
static void spell_version(const struct stat *file, buffer *key) {
    buffer_printf(key, "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %ld",
                  (uint64_t)file->st_dev, (uint64_t)file->st_ino, (int64_t)file->st_size,
                  (int64_t)file->st_mtime, file->st_mtim.tv_nsec);
}

/* A read of one part is remembered by path and part, since a save to another part replaces the
 * inode. */
static void spell_part(const char *path, const char *part, buffer *key) {
    SCOPED_ARRAY(char, real);
    real = realpath(path, NULL);
    buffer_append_printable(key, real ? real : path);
    buffer_append_text(key, "\n");
    buffer_append_printable(key, part ? part + strspn(part, "/") : "");
}

/* The path at or below which the caller takes objects, or NULL for all. */
static const char *part_read(const tnio_job *job) {
    const char *path = tnio_job_option(job, "object");
    const char *branch = tnio_job_option(job, "branch");
    return path || same_text(branch, "/") ? path : branch;
}

/* Whoever takes the whole tree has seen all of it, and may drop what they like. */
static bool reads_tree(const tnio_job *job) {
    return !part_read(job) && tnio_job_option(job, "branch");
}

static tnio_status add_read(const tnio_job *job, const buffer *key, const tnio_document *document,
                            tnio_error **err) {
    const char *only = part_read(job);
    bool has_attributes = tnio_value_count(&document->attributes) > 0;
    bool hides = has_attributes && document_length(document) == 1 &&
                 same_text(document_object(document, 0)->path, "/");
    TRY_MEMORY(!key->failed, err);
    SCOPED_LOCK(&job->ctx->lock);
    if (tnio_value_count(&job->ctx->reads) >= MAX_REMEMBERED) {
        value_clear(&job->ctx->reads);
    }
    tnio_value *entry = tnio_value_put(&job->ctx->reads, key->data, err);
    put_bool(entry, "hidden", hides || int_member(entry, "hidden"), err);
    put_bool(entry, "typed", has_attributes && tnio_value_count(&document->types) > 0, err);
    put_bool(entry, "whole", reads_tree(job) || int_member(entry, "whole"), err);
    put_text(entry, "loss", job->first_loss, err);
    return only ? put_bool(tnio_value_put(entry, "objects", err), only, true, err)
                : tnio_error_status(*err);
}

tnio_status reads_remember(const tnio_job *job, const tnio_document *document, const char *path,
                           const struct stat *file, tnio_error **err) {
    bool has_attributes = tnio_value_count(&document->attributes) > 0;
    if (!has_attributes && !job->first_loss && !part_read(job) && !reads_tree(job)) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(version);
    SCOPED_BUFFER(part);
    spell_version(file, &version);
    TRY(add_read(job, &version, document, err));
    const tnio_option *keeping = keeping_option(job->format);
    if (!keeping || !path) {
        return TNIO_OK;
    }
    spell_part(path, tnio_job_option(job, keeping->name), &part);
    return add_read(job, &part, document, err);
}

tnio_status tnio_document_record_loss(const tnio_document *self, const char *text,
                                      tnio_error **err) {
    ENTER(err, self, text);
    SCOPED_BUFFER(version);
    spell_version(&self->source, &version);
    TRY_MEMORY(!version.failed, err);
    SCOPED_LOCK(&self->ctx->lock);
    return put_text(tnio_value_put(&self->ctx->reads, version.data, err), "loss", text, err);
}

tnio_status reads_recall(const tnio_job *job, const char *path, const struct stat *file,
                         tnio_value *out, tnio_error **err) {
    const tnio_option *keeping = keeping_option(job->format);
    const char *part = keeping ? tnio_job_option(job, keeping->name) : NULL;
    SCOPED_BUFFER(key);
    SCOPED_BUFFER(without_part);
    if (part) {
        spell_part(path, part, &key);
        spell_part(path, NULL, &without_part);
    } else {
        spell_version(file, &key);
    }
    TRY_MEMORY(!key.failed && !without_part.failed, err);
    SCOPED_LOCK(&job->ctx->lock);
    const tnio_value *entry = tnio_value_get(&job->ctx->reads, key.data);
    entry = entry ? entry : tnio_value_get(&job->ctx->reads, buffer_text(&without_part));
    return entry ? tnio_value_set_copy(out, entry, err) : TNIO_OK;
}
