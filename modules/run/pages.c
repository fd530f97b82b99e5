/* The list of a trajectory's parts: a chain of pages, and the manifest at its end. */
#include <fnmatch.h>

#include "modules/run/canonical.h"
#include "modules/run/dataset.h"

#define PAGE_PREFIX "page-"
#define SCOPED_PAGES(name) __attribute__((cleanup(pages_clear))) buffer name = {0}

static int64_t count_pages(const buffer *pages) {
    return BUFFER_COUNT(pages, tnio_value *);
}

static void drop_pages(buffer *pages, int64_t num_kept) {
    for (int64_t i = num_kept; i < count_pages(pages); i++) {
        tnio_value_free(((tnio_value **)pages->data)[i]);
    }
    buffer_truncate(pages, num_kept * (int64_t)sizeof(tnio_value *));
}

void pages_clear(buffer *pages) {
    drop_pages(pages, 0);
    buffer_clear(pages);
}

static tnio_status take_page(buffer *pages, tnio_value **page, tnio_error **err) {
    TRY_MEMORY(buffer_try_append(pages, page, sizeof(tnio_value *)), err);
    *page = NULL;
    return TNIO_OK;
}

/* A page or, after the last, the manifest. */
static const tnio_value *record_at(const dataset *self, int64_t index) {
    return index < count_pages(&self->pages) ? ((tnio_value **)self->pages.data)[index]
                                             : self->manifest;
}

int64_t dataset_count(const dataset *self) {
    return count_pages(&self->pages) * PAGE_PARTS +
           tnio_value_count(tnio_value_get(self->manifest, "parts"));
}

const tnio_value *dataset_part(const dataset *self, int64_t index) {
    int64_t page = min_i64(index / PAGE_PARTS, count_pages(&self->pages));
    return tnio_value_at(tnio_value_get(record_at(self, page), "parts"), index - page * PAGE_PARTS);
}

const tnio_value *dataset_page_file(const dataset *self, int64_t index) {
    return index >= 0 && index < count_pages(&self->pages)
               ? tnio_value_get(record_at(self, index + 1), "earlier")
               : NULL;
}

bool is_page_name(const char *name) {
    return fnmatch(PAGE_PREFIX "[0-9]*-*.json", name, 0) == 0;
}

static tnio_status parse_page(tnio_context *ctx, const buffer *text, tnio_value **out,
                              tnio_error **err) {
    SCOPED(value, typed);
    TRY(tnio_value_parse(ctx, buffer_text(text), text->size, TNIO_JSON, &typed, err));
    TRY(record_check(typed, ANY_ROLE, out, err));
    return same_text(text_member(*out, "schema_version"), PAGE_VERSION)
               ? TNIO_OK
               : INVALID(err, "it is not a " PAGE_VERSION);
}

tnio_status pages_read(dataset *self, tnio_job *job, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(job);
    for (const tnio_value *file = tnio_value_get(self->manifest, "earlier"); file;) {
        SCOPED_BUFFER(text);
        SCOPED(value, page);
        const char *name = text_member(file, "path");
        if (int_member(file, "bytes") > tnio_context_limit(ctx, "max_manifest_bytes")) {
            return FAIL(err, TNIO_ERR_LIMIT, "%s/%s: it is past the limit max_manifest_bytes",
                        self->place.path, name);
        }
        TRY(entry_read(job, &self->place, file, &text, &(tally){0}, err));
        TRY_AT(parse_page(ctx, &text, &page, err), err, "%s/%s", self->place.path, name);
        file = tnio_value_get(page, "earlier");
        TRY(take_page(&self->pages, &page, err));
    }
    tnio_value **pages = self->pages.data;
    for (int64_t low = 0, high = count_pages(&self->pages) - 1; low < high; low++, high--) {
        tnio_value *newer = pages[low];
        pages[low] = pages[high];
        pages[high] = newer;
    }
    return TNIO_OK;
}

/* Gives a page or a manifest the revision's parts from `first` to before `end`. */
static tnio_status list_parts(const dataset *self, const revision *next, int64_t first, int64_t end,
                              const tnio_value *earlier, tnio_value *record, tnio_error **err) {
    if (earlier) {
        put_copy(record, "earlier", earlier, err);
    }
    tnio_value *parts = put_list(record, "parts", err);
    for (int64_t i = first; i < end; i++) {
        const tnio_value *entry = i < next->num_kept
                                      ? dataset_part(self, i)
                                      : tnio_value_at(next->added, i - next->num_kept);
        TRY(tnio_value_set_copy(tnio_value_push(parts, err), entry, err));
    }
    return tnio_error_status(*err);
}

/* Its name has its checksum, so it never replaces a page that the stored manifest needs. Its entry
 * is added to `files`. */
static tnio_status write_page(const folder *place, const tnio_value *page, int64_t first,
                              tnio_value *files, tnio_error **err) {
    SCOPED(value, checked);
    SCOPED_BUFFER(text);
    char name[64];
    TRY(record_check(page, ANY_ROLE, &checked, err));
    TRY(canonical_print(checked, 0, &text, err));
    (void)snprintf(name, sizeof name, PAGE_PREFIX "%06" PRId64 "-%.16s.json", first,
                   digest_of(text.data, text.size).hex);
    TRY(entry_add(files, name, &text, err));
    return folder_write(place, name, &text, err);
}

static tnio_status draft_manifest(const dataset *self, const revision *next, tnio_value **out,
                                  tnio_error **err) {
    const tnio_value *old = self->manifest;
    tnio_value_new(out, err);
    put_text(*out, "convention_schema", text_member(old, "convention_schema"), err);
    put_text(*out, "config_checksum", text_member(old, "config_checksum"), err);
    put_bool(*out, "complete", next->is_complete, err);
    if (dataset_is_fixed(self)) {
        return put_text(*out, "schema_version", text_member(old, "schema_version"), err);
    }
    put_copy(*out, "columns", next->columns ? next->columns : tnio_value_get(old, "columns"), err);
    return put_text(*out, "schema_version", DATASET_VERSION, err);
}

tnio_status dataset_commit(dataset *self, revision next, tnio_error **err) {
    SCOPED_PAGES(new_pages);
    SCOPED(value, files);
    SCOPED(value, manifest);
    int64_t total = next.num_kept + tnio_value_count(next.added);
    int64_t pages_kept = min_i64(next.num_kept / PAGE_PARTS, count_pages(&self->pages));
    int64_t first = pages_kept * PAGE_PARTS;
    const tnio_value *earlier = dataset_page_file(self, pages_kept - 1);
    TRY(tnio_value_new(&files, err));
    for (; !dataset_is_fixed(self) && total - first >= PAGE_PARTS; first += PAGE_PARTS) {
        SCOPED(value, page);
        tnio_value_new(&page, err);
        TRY(put_text(page, "schema_version", PAGE_VERSION, err));
        TRY(list_parts(self, &next, first, first + PAGE_PARTS, earlier, page, err));
        TRY(write_page(&self->place, page, first, files, err));
        earlier = tnio_value_at(files, tnio_value_count(files) - 1);
        TRY(take_page(&new_pages, &page, err));
    }
    TRY(draft_manifest(self, &next, &manifest, err));
    TRY(list_parts(self, &next, first, total, earlier, manifest, err));
    /* Nothing may fail once the manifest is replaced, so the room for the pages is made now. */
    int64_t size_before = self->pages.size;
    TRY_MEMORY(buffer_try_append(&self->pages, new_pages.data, new_pages.size), err);
    buffer_truncate(&self->pages, size_before);
    /* The marker goes first, since it must never stand beside an incomplete manifest. */
    if (!next.is_complete && folder_has(&self->place, MARKER_FILE)) {
        TRY(folder_remove(&self->place, MARKER_FILE, err));
    }
    TRY(record_write(&self->place, MANIFEST_FILE, manifest, err));
    drop_pages(&self->pages, pages_kept);
    buffer_append(&self->pages, new_pages.data, new_pages.size);
    buffer_clear(&new_pages);
    tnio_value_free(self->manifest);
    self->manifest = TAKE(manifest);
    self->num_hashed = self->num_hashed <= next.num_kept ? self->num_hashed : 0;
    return TNIO_OK;
}
