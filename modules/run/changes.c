#include "modules/run/changes.h"

#include <fcntl.h>
#include <unistd.h>

#include "modules/run/writer.h"

static tnio_status check_writer(const folder *self, tnio_error **err) {
    return self->writer ? writer_check(self->writer, err) : TNIO_OK;
}

typedef struct watch {
    const folder *place;
    tnio_error *fault;
} watch;

/* A save reports its progress for the last time between its sync and its rename. */
static int32_t watch_writer(void *user, int64_t done, int64_t total) {
    (void)done, (void)total;
    watch *self = user;
    return self->fault || check_writer(self->place, &self->fault) != TNIO_OK;
}

tnio_status folder_write(const folder *self, const char *name, const buffer *content,
                         tnio_error **err) {
    SCOPED_ARRAY(char, path);
    SCOPED(output, output);
    TRY_MEMORY(!content->failed, err);
    TRY(join_path(self->path, name, &path, err));
    TRY(tnio_output_to_path(path, &output, err));
    SCOPED(options, options);
    SCOPED(error, fault);
    watch watching = {self, NULL};
    TRY(tnio_options_new(&options, err));
    tnio_options_on_progress(options, watch_writer, &watching);
    if (tnio_output_save_bytes(output, content->data, content->size, options, &fault) == TNIO_OK) {
        return TNIO_OK;
    }
    return pass_error(err, watching.fault ? &watching.fault : &fault);
}

/* `source` is a way to `name`. */
static tnio_status rename_checked(const folder *self, const char *name, const char *source,
                                  const folder *target, const char *new_name, tnio_error **err) {
    TRY(check_writer(self, err));
    if (TEMP_FAILURE_RETRY(renameat(self->fd, source, target->fd, new_name)) != 0) {
        return folder_fail(self, name, "cannot move", err);
    }
    return TNIO_OK;
}

/* Without locks, a new writer may take over after our check, and put its own file at `name`. It
 * first deletes all temporaries, so a rename whose path goes through one, the gate, then fails. */
static tnio_status rename_through_gate(const folder *self, const char *name, const folder *target,
                                       const char *new_name, tnio_error **err) {
    char gate[48];
    char source[PATH_MAX];
    (void)snprintf(gate, sizeof gate, ".gate" TEMPORARY_MARK "%016" PRIx64, self->writer->id);
    (void)snprintf(source, sizeof source, "%s/../%s", gate, name);
    if (mkdirat(self->fd, gate, 0777) != 0 && errno != EEXIST) {
        return folder_fail(self, gate, "cannot create the directory", err);
    }
    tnio_status status = rename_checked(self, name, source, target, new_name, err);
    unlinkat(self->fd, gate, AT_REMOVEDIR);
    return status;
}

tnio_status folder_move(const folder *self, const char *name, const folder *target,
                        const char *new_name, tnio_error **err) {
    if (self->writer && self->writer->lacks_locks) {
        TRY(rename_through_gate(self, name, target, new_name, err));
    } else {
        TRY(rename_checked(self, name, name, target, new_name, err));
    }
    TRY_AT(sync_descriptor(target->fd, err), err, "%s", target->path);
    if (target != self) {
        TRY_AT(sync_descriptor(self->fd, err), err, "%s", self->path);
    }
    return TNIO_OK;
}

/* A failure is left for the next cleaning: NFS, for one, keeps a file that is still open. */
static tnio_status delete_tree(const folder *self, const char *name, tnio_error **err) {
    SCOPED_ARRAY(char, path);
    TRY(join_path(self->path, name, &path, err));
    remove_tree(path);
    return TNIO_OK;
}

static void name_temporary(const folder *self, const char *name, char out[NAME_MAX + 1]) {
    unsigned number = 0;
    do {
        (void)snprintf(out, NAME_MAX + 1, ".%.200s" TEMPORARY_MARK "%08x", name, number);
    } while (++number < 100 && folder_has(self, out));
}

tnio_status folder_remove(const folder *self, const char *name, tnio_error **err) {
    char temporary[NAME_MAX + 1];
    name_temporary(self, name, temporary);
    TRY(folder_move(self, name, self, temporary, err));
    return delete_tree(self, temporary, err);
}

static tnio_status delete_leftover(const folder *self, const char *name, tnio_error **err) {
    if (unlinkat(self->fd, name, 0) == 0) {
        return TNIO_OK;
    }
    /* Its writer may be alive, and must not publish a directory that is half deleted. */
    char temporary[NAME_MAX + 1];
    name_temporary(self, "old", temporary);
    bool is_moved = TEMP_FAILURE_RETRY(renameat(self->fd, name, self->fd, temporary)) == 0;
    return delete_tree(self, is_moved ? temporary : name, err);
}

tnio_status folder_clean(const folder *self, const char *prefix, tnio_error **err) {
    SCOPED(value, names);
    TRY(folder_list(self, &names, err));
    TRY(check_writer(self, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        if (is_leftover(name) && strncmp(name + 1, prefix, strlen(prefix)) == 0) {
            TRY(delete_leftover(self, name, err));
        }
    }
    return TNIO_OK;
}
