#include "modules/run/manifest.h"

enum { LEAST_RANGE = 16 << 20, MOST_RANGES = 1024 };

tnio_status entry_add(tnio_value *entries, const char *path, const buffer *content,
                      tnio_error **err) {
    tnio_value *entry = tnio_value_push(entries, err);
    put_text(entry, "path", path, err);
    put_text(entry, "checksum", digest_of(content->data, content->size).hex, err);
    return put_int(entry, "bytes", content->size, err);
}

tnio_status entry_set_ranges(tnio_value *entry, const tnio_run_range *ranges, int64_t count,
                             tnio_error **err) {
    put_int(entry, "bytes", ranges[count - 1].offset + ranges[count - 1].size, err);
    for (int64_t i = 0; i < count; i++) {
        tnio_value *range =
            count > 1 ? tnio_value_push(tnio_value_put(entry, "ranges", err), err) : entry;
        put_int(range, "bytes", ranges[i].size, err);
        TRY(put_text(range, "checksum", ranges[i].checksum, err));
    }
    return TNIO_OK;
}

tnio_status index_entries(const tnio_value *entries, tnio_value **out, tnio_error **err) {
    TRY(tnio_value_new(out, err));
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        const tnio_value *entry = tnio_value_at(entries, i);
        tnio_value_put(*out, text_member(entry, "path"), err);
        TRY(put_text(*out, text_member(entry, "path"), text_member(entry, "checksum"), err));
    }
    return TNIO_OK;
}

static tnio_status check_length(const tnio_value *entry, int64_t size, tnio_error **err) {
    uint64_t bound = uint_member(entry, "bytes");
    if (tnio_value_get(entry, "bytes") && bound != (uint64_t)size) {
        return FAIL(err, (uint64_t)size < bound ? TNIO_ERR_TRUNCATED : TNIO_ERR_CHECKSUM,
                    "it has %" PRId64 " bytes, and was written with %" PRIu64, size, bound);
    }
    return TNIO_OK;
}

tnio_status entry_get_ranges(const tnio_value *entry, int64_t size, tnio_run_range **out,
                             int64_t *count, tnio_error **err) {
    TRY(check_length(entry, size, err));
    const tnio_value *listed = tnio_value_get(entry, "ranges");
    *count = listed ? tnio_value_count(listed) : 1;
    TRY_ALLOCATE(*out, *count, err);
    for (int64_t i = 0, offset = 0; i < *count; offset += (*out)[i++].size) {
        const tnio_value *bound = listed ? tnio_value_at(listed, i) : entry;
        tnio_run_range *range = *out + i;
        range->offset = offset;
        range->size = listed ? int_member(bound, "bytes") : size;
        memcpy(range->checksum, text_member(bound, "checksum"), sizeof range->checksum);
    }
    return TNIO_OK;
}

static tnio_status verify_open_file(tnio_job *job, const folder *place, int fd, int64_t size,
                                    const tnio_value *entry, tnio_error **err) {
    SCOPED_ARRAY(tnio_run_range, bound);
    SCOPED_ARRAY(tnio_run_range, ranges);
    int64_t count = 0;
    TRY(entry_get_ranges(entry, size, &bound, &count, err));
    TRY_ALLOCATE(ranges, count, err);
    for (int64_t i = 0; i < count; i++) {
        ranges[i] = (tnio_run_range){.offset = bound[i].offset, .size = bound[i].size};
    }
    const tnio_run_delegate *delegate = job_delegate(job);
    if (delegate && count > 1) {
        SCOPED_ARRAY(char, path);
        TRY(join_path(place->path, text_member(entry, "path"), &path, err));
        TRY(delegate->hash(delegate->user, path, ranges, count, err));
    } else {
        tnio_job_expect(job, size);
        TRY(digest_ranges(job, fd, count, ranges, err));
    }
    for (int64_t i = 0; i < count; i++) {
        TRY(check_range(&ranges[i], bound[i].checksum, err));
    }
    return TNIO_OK;
}

tnio_status entry_verify(tnio_job *job, const folder *place, const tnio_value *entry, tally *count,
                         tnio_error **err) {
    const char *path = text_member(entry, "path");
    SCOPED_FD(fd);
    int64_t size = 0;
    TRY(folder_open_file(place, path, &fd, &size, err));
    TRY_AT(verify_open_file(job, place, fd, size, entry, err), err, "%s/%s", place->path, path);
    count->files++;
    count->bytes += size;
    return TNIO_OK;
}

tnio_status entry_read(tnio_job *job, const folder *place, const tnio_value *entry, buffer *out,
                       tally *count, tnio_error **err) {
    const char *path = text_member(entry, "path");
    SCOPED_FD(fd);
    tnio_run_range whole = {0};
    TRY(folder_open_file(place, path, &fd, &whole.size, err));
    TRY_AT(check_length(entry, whole.size, err), err, "%s/%s", place->path, path);
    int64_t start = out->size;
    TRY(folder_read(place, path, whole.size, out, err));
    digest found = digest_of((const char *)out->data + start, out->size - start);
    memcpy(whole.checksum, found.hex, sizeof whole.checksum);
    TRY_AT(check_range(&whole, text_member(entry, "checksum"), err), err, "%s/%s", place->path,
           path);
    count->files++;
    count->bytes += whole.size;
    tnio_job_expect(job, whole.size);
    return tnio_job_advance(job, whole.size, err);
}

static tnio_status bind_open_file(tnio_job *job, int fd, int64_t size, bool in_ranges,
                                  tnio_value *entry, tnio_error **err) {
    int64_t step = in_ranges
                       ? max_i64(LEAST_RANGE, (size / MOST_RANGES + LEAST_RANGE) & -LEAST_RANGE)
                       : max_i64(size, 1);
    int64_t count = max_i64((size + step - 1) / step, 1);
    SCOPED_ARRAY(tnio_run_range, ranges);
    TRY_ALLOCATE(ranges, count, err);
    for (int64_t i = 0; i < count; i++) {
        ranges[i] = (tnio_run_range){.offset = i * step, .size = min_i64(step, size - i * step)};
    }
    tnio_job_expect(job, size);
    TRY(digest_ranges(job, fd, count, ranges, err));
    TRY(entry_set_ranges(entry, ranges, count, err));
    return sync_descriptor(fd, err);
}

static tnio_status bind_file(tnio_job *job, const folder *place, const char *path, bool in_ranges,
                             tnio_value *entries, tnio_error **err) {
    SCOPED_FD(fd);
    int64_t size = 0;
    TRY(folder_open_file(place, path, &fd, &size, err));
    tnio_value *entry = tnio_value_push(entries, err);
    TRY(put_text(entry, "path", path, err));
    TRY_AT(bind_open_file(job, fd, size, in_ranges, entry, err), err, "%s/%s", place->path, path);
    return TNIO_OK;
}

/* Syncs the directories on the way to `path` that are not on the way to `before`. */
static tnio_status sync_parents(const folder *place, const char *path, const char *before,
                                tnio_error **err) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        size_t length = (size_t)(slash - path);
        if (strncmp(path, before, length + 1) != 0) {
            SCOPED_ARRAY(char, name);
            SCOPED_FOLDER(parent);
            name = strndup(path, length);
            TRY_MEMORY(name, err);
            TRY(folder_enter(place, name, false, &parent, err));
            TRY_AT(sync_descriptor(parent.fd, err), err, "%s", parent.path);
        }
    }
    return TNIO_OK;
}

tnio_status manifest_find_unbound(const folder *place, const char *name, const tnio_value *manifest,
                                  tnio_value **out, tnio_error **err) {
    SCOPED(value, bound);
    SCOPED(value, present);
    tnio_value_new(out, err);
    tnio_value_new(&present, err);
    TRY(index_entries(tnio_value_get(manifest, "entries"), &bound, err));
    TRY(put_bool(bound, MANIFEST_FILE, true, err));
    TRY(folder_walk(place, name, present, err));
    for (int64_t i = 0; i < tnio_value_count(present); i++) {
        const char *path = tnio_value_text(tnio_value_at(present, i));
        if (!tnio_value_get(bound, path) && !is_leftover(path)) {
            TRY(tnio_value_set_text(tnio_value_push(*out, err), path, err));
        }
    }
    return TNIO_OK;
}

tnio_status manifest_write(tnio_job *job, const folder *place, const binding *config,
                           const tnio_value *known, tnio_error **err) {
    SCOPED(value, paths);
    SCOPED(value, manifest);
    TRY(binding_new_record(config, MANIFEST, &manifest, err));
    TRY(put_bool(manifest, "complete", true, err));
    tnio_value *entries = put_list(manifest, "entries", err);
    if (known) {
        TRY(tnio_value_set_copy(entries, known, err));
    }
    TRY(manifest_find_unbound(place, NULL, manifest, &paths, err));
    const char *before = "";
    for (int64_t i = 0; i < tnio_value_count(paths); i++) {
        const char *path = tnio_value_text(tnio_value_at(paths, i));
        TRY(bind_file(job, place, path, config->dialect->has_ranges, entries, err));
        TRY(sync_parents(place, path, before, err));
        before = path;
    }
    TRY(tnio_error_status(*err));
    return record_write(place, MANIFEST_FILE, manifest, err);
}

/* A new manifest must not replace that of a checkpoint or a trajectory: it would hide damage. */
static tnio_status check_may_bind(tnio_context *ctx, const folder *place, tnio_error **err) {
    SCOPED(value, old);
    if (folder_has(place, ENVELOPE_FILE)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: it is a checkpoint, which never changes",
                    place->path);
    }
    if (folder_has(place, CONFIG_FILE) && folder_has(place, CHECKPOINTS_DIRECTORY)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "%s: with " CONFIG_FILE " and " CHECKPOINTS_DIRECTORY " it is audited as a "
                    "run, and no manifest would be checked; bind a directory above or below it",
                    place->path);
    }
    if (folder_has(place, MANIFEST_FILE)) {
        TRY_AT(record_read(ctx, place, MANIFEST_FILE, MANIFEST, &old, err), err,
               "will not replace");
    }
    return TNIO_OK;
}

tnio_status tnio_manifest_write(tnio_context *ctx, const char *directory, const tnio_value *config,
                                const tnio_options *options, tnio_error **err) {
    ENTER(err, ctx, directory, config);
    SCOPED_BINDING(bound);
    SCOPED_FOLDER(place);
    SCOPED(job, job);
    TRY(tnio_job_new(ctx, options, 0, &job, err));
    TRY(binding_init(&bound, config, err));
    TRY(folder_open(directory, false, &place, err));
    TRY(check_may_bind(ctx, &place, err));
    return manifest_write(job, &place, &bound, NULL, err);
}
