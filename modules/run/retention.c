#include "modules/run/retention.h"

#include <fcntl.h>

enum { MAX_SET_ASIDE = 1000 };

static tnio_status read_to_change(history *all, const folder *run, tnio_error **err) {
    TRY(history_read(all, run, err));
    all->place.writer = run->writer;
    return TNIO_OK;
}

/* A damaged checkpoint is renamed and not deleted, since its owner may rescue parts of it. */
static tnio_status set_aside(const history *all, uint64_t step, tnio_error **err) {
    step_name name = name_of_step(step);
    char aside[64];
    int number = 0;
    do {
        (void)snprintf(aside, sizeof aside, "damaged-%d-%s", ++number, name.text);
    } while (number < MAX_SET_ASIDE && folder_has(&all->place, aside));
    return folder_move(&all->place, name.text, &all->place, aside, err);
}

tnio_status set_newer_aside(const folder *run, uint64_t step, tnio_error **err) {
    SCOPED_HISTORY(all);
    TRY(read_to_change(&all, run, err));
    for (int64_t i = all.count - 1; i >= 0 && all.steps[i] > step; i--) {
        TRY(set_aside(&all, all.steps[i], err));
    }
    return TNIO_OK;
}

/* A stamp changes when any file of the checkpoint does. One with a known stamp need not be read
 * again at each save. */
static tnio_status take_stamp(const history *all, uint64_t step, digest *out, tnio_error **err) {
    SCOPED(value, paths);
    SCOPED_BUFFER(text);
    TRY(tnio_value_new(&paths, err));
    TRY(folder_walk(&all->place, name_of_step(step).text, paths, err));
    for (int64_t i = 0; i < tnio_value_count(paths); i++) {
        const char *path = tnio_value_text(tnio_value_at(paths, i));
        struct stat status;
        if (fstatat(all->place.fd, path, &status, AT_SYMLINK_NOFOLLOW) != 0) {
            return folder_fail(&all->place, path, "cannot open", err);
        }
        buffer_printf(&text, "%s %jd %jd.%ld\n", path, (intmax_t)status.st_size,
                      (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
    *out = digest_of(buffer_text(&text), text.size);
    return text.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* Adds the stamp of a good checkpoint to `verified`. */
static tnio_status verify_kept(const retention *self, tnio_job *job, const history *all,
                               const binding *config, uint64_t step, tnio_value *verified,
                               tnio_error **err) {
    digest stamp;
    TRY(take_stamp(all, step, &stamp, err));
    if (!tnio_value_get(self->verified, stamp.hex)) {
        SCOPED_CHECKPOINT(found);
        TRY(history_verify_step(all, step, job, config, NULL, &found, err));
    }
    return put_bool(verified, stamp.hex, true, err);
}

tnio_status delete_old(retention *self, tnio_job *job, const folder *run, const binding *config,
                       uint64_t step, tnio_error **err) {
    if (self->count == 0) {
        return TNIO_OK;
    }
    SCOPED_HISTORY(all);
    SCOPED(value, verified);
    TRY(read_to_change(&all, run, err));
    while (all.count > 0 && all.steps[all.count - 1] >= step) {
        all.count--;
    }
    if (all.count < self->count) {
        return TNIO_OK;
    }
    TRY(tnio_value_new(&verified, err));
    /* The one at `step` has just been hashed for its manifest. */
    while (all.count > 0 && 1 + tnio_value_count(verified) < self->count) {
        SCOPED(error, fault);
        uint64_t older = all.steps[--all.count];
        if (verify_kept(self, job, &all, config, older, verified, &fault) == TNIO_OK) {
            continue;
        }
        if (!is_damage(fault)) {
            return pass_error(err, &fault);
        }
        SCOPED_BUFFER(text);
        buffer_printf(&text, "set step %" PRIu64 " aside: %s", older, tnio_error_message(fault));
        TRY(set_aside(&all, older, err));
        tnio_job_advise(job, buffer_text(&text));
    }
    tnio_value_free(self->verified);
    self->verified = TAKE(verified);
    for (int64_t i = 0; i < all.count; i++) {
        TRY(folder_remove(&all.place, name_of_step(all.steps[i]).text, err));
    }
    return TNIO_OK;
}
