#include "modules/run/retention.h"

#include <fcntl.h>
#include <unistd.h>

#define NOT_FINITE_PREFIX "not-finite-"
#define PIN_PREFIX "keep-"

enum {
    MAX_SET_ASIDE = 1000,
    MOST_SPOILED = 2, /* kept for inspection, in place and set aside */
    MOST_PINNED = 4,
    MOST_WATCHED = 8 /* of the newest, whose files each save looks at again */
};

static tnio_status read_to_change(history *all, const folder *run, tnio_error **err) {
    TRY(history_read(all, run, err));
    all->place.writer = run->writer;
    return TNIO_OK;
}

/* A bad checkpoint is renamed and not deleted, since its owner may rescue parts of it. */
static tnio_status set_aside(const history *all, uint64_t step, tnio_error **err) {
    step_name name = name_of_step(step);
    char aside[64];
    const char *prefix = history_holds(all, step, NOT_FINITE_FILE) ? NOT_FINITE_PREFIX : "damaged-";
    int number = 0;
    do {
        (void)snprintf(aside, sizeof aside, "%s%d-%s", prefix, ++number, name.text);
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

typedef struct pin_name {
    char text[sizeof PIN_PREFIX + sizeof(step_name)];
} pin_name;

static pin_name name_of_pin(uint64_t step) {
    pin_name name;
    (void)snprintf(name.text, sizeof name.text, PIN_PREFIX "%s", name_of_step(step).text);
    return name;
}

tnio_status pin_step(const folder *checkpoints, uint64_t step, tnio_error **err) {
    SCOPED(value, names);
    SCOPED_BUFFER(text);
    pin_name pin = name_of_pin(step);
    buffer_append_text(&text, "An array stopped being finite after this step.\n");
    TRY(folder_write(checkpoints, pin.text, &text, err));
    TRY(folder_list(checkpoints, &names, err));
    for (int64_t i = 0, seen = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        int length = 0;
        (void)sscanf(name, PIN_PREFIX "step-%*[0-9]%n", &length);
        if (length > 0 && !name[length] && ++seen >= MOST_PINNED && !same_text(name, pin.text)) {
            TRY(folder_remove(checkpoints, name, err));
        }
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

/* One call of delete_old. */
typedef struct sweep {
    retention *known;
    tnio_job *job;
    const binding *config;
    history all; /* its steps are not listed */
} sweep;

static tnio_status verify_kept(const sweep *self, kept *one, tnio_error **err) {
    digest stamp;
    TRY(take_stamp(&self->all, one->step, &stamp, err));
    if (!same_text(stamp.hex, one->stamp.hex)) {
        SCOPED_CHECKPOINT(found);
        TRY(history_verify_step(&self->all, one->step, self->job, self->config, NULL, &found, err));
    }
    one->stamp = stamp;
    return TNIO_OK;
}

/* One that is damaged is set aside, and one that the user has removed is forgotten. */
static tnio_status check_kept(const sweep *self, kept *one, bool *is_good, tnio_error **err) {
    SCOPED(error, fault);
    SCOPED_BUFFER(text);
    *is_good = verify_kept(self, one, &fault) == TNIO_OK;
    if (!is_damage(fault)) {
        return pass_error(err, &fault);
    }
    if (folder_has(&self->all.place, name_of_step(one->step).text)) {
        buffer_printf(&text, "set step %" PRIu64 " aside: %s", one->step,
                      tnio_error_message(fault));
        TRY(set_aside(&self->all, one->step, err));
        tnio_job_advise(self->job, buffer_text(&text));
    }
    return TNIO_OK;
}

static tnio_status delete_step(const sweep *self, uint64_t step, tnio_error **err) {
    step_name name = name_of_step(step);
    return folder_has(&self->all.place, name.text) ? folder_remove(&self->all.place, name.text, err)
                                                   : TNIO_OK;
}

static void remove_items(buffer *list, int64_t first, int64_t count, int64_t item_size) {
    char *gap = (char *)list->data + first * item_size;
    memmove(gap, gap + count * item_size, (size_t)(list->size - (first + count) * item_size));
    buffer_truncate(list, list->size - count * item_size);
}

static tnio_status remember(const sweep *self, uint64_t step, tnio_error **err) {
    TRY_MEMORY(history_holds(&self->all, step, NOT_FINITE_FILE)
                   ? buffer_append(&self->known->spoiled, &step, sizeof step)
                   : buffer_append(&self->known->recent, &(kept){.step = step}, sizeof(kept)),
               err);
    return TNIO_OK;
}

/* Each job that blows up again leaves more of them. */
static tnio_status thin_those_set_aside(const folder *place, tnio_error **err) {
    SCOPED(value, names);
    TRY(folder_list(place, &names, err));
    for (int64_t i = 0, seen = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        int length = 0;
        (void)sscanf(name, NOT_FINITE_PREFIX "%*[0-9]-step-%*[0-9]%n", &length);
        if (length > 0 && !name[length] && ++seen > MOST_SPOILED) {
            TRY(folder_remove(place, name, err));
        }
    }
    return TNIO_OK;
}

static tnio_status remember_older(const sweep *self, const folder *run, uint64_t step,
                                  tnio_error **err) {
    SCOPED_HISTORY(listed);
    TRY(history_read(&listed, run, err));
    for (int64_t i = 0; i < listed.count && listed.steps[i] < step; i++) {
        TRY(remember(self, listed.steps[i], err));
    }
    self->known->is_listed = true;
    return thin_those_set_aside(&self->all.place, err);
}

/* The first is the nearest to the cause, and the newest shows how far the run came. */
static tnio_status thin_spoiled(const sweep *self, tnio_error **err) {
    buffer *spoiled = &self->known->spoiled;
    int64_t surplus = BUFFER_COUNT(spoiled, uint64_t) - MOST_SPOILED;
    for (int64_t i = 1; i <= surplus; i++) {
        TRY(delete_step(self, ((const uint64_t *)spoiled->data)[i], err));
    }
    if (surplus > 0) {
        remove_items(spoiled, 1, surplus, sizeof(uint64_t));
    }
    return TNIO_OK;
}

/* It was hashed in memory. Before it becomes the only one, the disk must give it back. */
static tnio_status read_back(const sweep *self, kept *newest, tnio_error **err) {
    SCOPED(value, paths);
    TRY(tnio_value_new(&paths, err));
    TRY(folder_walk(&self->all.place, name_of_step(newest->step).text, paths, err));
    for (int64_t i = 0; i < tnio_value_count(paths); i++) {
        SCOPED_FD(fd);
        TRY(folder_open_file(&self->all.place, tnio_value_text(tnio_value_at(paths, i)), &fd,
                             &(int64_t){0}, err));
        (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    }
    return verify_kept(self, newest, err);
}

/* How many of the recent ones come before the newest `count` that are good. */
static tnio_status count_old(const sweep *self, int64_t count, int64_t *out, tnio_error **err) {
    buffer *recent = &self->known->recent;
    *out = BUFFER_COUNT(recent, kept) - 1;
    for (int64_t good = 1; *out > 0 && good < count;) {
        kept *one = (kept *)recent->data + --*out;
        bool is_good = true;
        if (good < MOST_WATCHED || !one->stamp.hex[0]) {
            TRY(check_kept(self, one, &is_good, err));
        }
        if (!is_good) {
            remove_items(recent, *out, 1, sizeof *one);
        }
        good += is_good;
    }
    return TNIO_OK;
}

/* An old checkpoint stays if it is the first good one of its stretch of `every` steps. */
static tnio_status retire(const sweep *self, kept one, tnio_error **err) {
    retention *known = self->known;
    uint64_t every = (uint64_t)known->every;
    bool is_needless = every == 0 || (one.step > 0 && one.step < every);
    if (!is_needless && known->has_milestone && known->milestone.step / every == one.step / every) {
        TRY(check_kept(self, &known->milestone, &is_needless, err));
    }
    if (is_needless) {
        return folder_has(&self->all.place, name_of_pin(one.step).text)
                   ? TNIO_OK
                   : delete_step(self, one.step, err);
    }
    known->has_milestone = true;
    known->milestone = one;
    return TNIO_OK;
}

static tnio_status thin_good(const sweep *self, uint64_t step, tnio_error **err) {
    buffer *recent = &self->known->recent;
    int64_t count = max_i64(self->known->count, 1);
    int64_t length = BUFFER_COUNT(recent, kept);
    int64_t old = 0;
    if (length <= count || ((const kept *)recent->data)[length - 1].step != step) {
        return TNIO_OK;
    }
    TRY(count_old(self, count, &old, err));
    if (count == 1) {
        TRY_AT(read_back(self, (kept *)recent->data + old, err), err,
               "kept the checkpoints before step %" PRIu64, step);
    }
    for (int64_t i = 0; i < old; i++) {
        TRY(retire(self, ((const kept *)recent->data)[i], err));
    }
    remove_items(recent, 0, old, sizeof(kept));
    return TNIO_OK;
}

static tnio_status thin(sweep *self, const folder *run, uint64_t step, tnio_error **err) {
    TRY(folder_enter(run, CHECKPOINTS_DIRECTORY, false, &self->all.place, err));
    self->all.place.writer = run->writer;
    if (!self->known->is_listed) {
        TRY(remember_older(self, run, step, err));
    }
    TRY(remember(self, step, err));
    TRY(thin_spoiled(self, err));
    return thin_good(self, step, err);
}

void retention_forget(retention *self) {
    buffer_clear(&self->recent);
    buffer_clear(&self->spoiled);
    *self = (retention){.count = self->count, .every = self->every};
}

tnio_status delete_old(retention *self, tnio_job *job, const folder *run, const binding *config,
                       uint64_t step, tnio_error **err) {
    sweep work = {self, job, config, .all.place = NO_FOLDER};
    bool keeps_all = self->count == 0 && self->every == 0;
    if (keeps_all || thin(&work, run, step, err) != TNIO_OK) {
        retention_forget(self);
    }
    history_clear(&work.all);
    return tnio_error_status(*err);
}
