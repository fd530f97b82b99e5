/* Runs the rounds, and sums them up. */
#include "cli/bench/bench.h"
#include "cli/files.h"

const step_name step_names[NUM_STEPS] = {
    [STEP_SAVE] = {"save", "save"},  [STEP_DURABLE_SAVE] = {"durable_save", "durable save"},
    [STEP_LOAD] = {"load", "load"},  [STEP_SITE_LOAD] = {"site_load", "one-site load"},
    [STEP_MAP] = {"map", "mapping"}, [STEP_COLD_LOAD] = {"cold_load", "cold load"}};

tnio_status field_add(field *self, const contender_type *type, const char *name, void *state,
                      contender **out, tnio_error **err) {
    SCOPED_ARRAY(char, copy);
    copy = strdup(name);
    *out = state && copy ? buffer_extend(&self->contenders, sizeof **out) : NULL;
    if (!*out) {
        type->release(state);
        return FAIL_MEMORY(err);
    }
    **out = (contender){.type = type, .work = self->work, .state = state, .name = TAKE(copy)};
    return TNIO_OK;
}

void contender_withdraw(contender *self, tnio_error **problem, bool is_skipped) {
    self->problem = TAKE(*problem);
    self->is_skipped = is_skipped;
}

void field_clear(field *self) {
    contender *all = self->contenders.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->contenders, contender); i++) {
        all[i].type->release(all[i].state);
        tnio_error_free(all[i].problem);
        free(all[i].name);
        for (step which = 0; which < NUM_STEPS; which++) {
            buffer_clear(&all[i].samples[which]);
        }
    }
    buffer_clear(&self->contenders);
}

static bool is_over_budget(const field *self, const contender *runner, double seconds) {
    bool is_floor = runner - (const contender *)self->contenders.data <= THREADED_FLOOR;
    return !is_floor && seconds > self->agenda->budget;
}

/* Where a save or a load alone overruns the budget, the disk adds nothing of note to it. */
static bool is_due(const field *self, const contender *runner, step which) {
    const buffer *cached = &runner->samples[which == STEP_DURABLE_SAVE ? STEP_SAVE : STEP_LOAD];
    bool waits_for_disk = which == STEP_DURABLE_SAVE || which == STEP_COLD_LOAD;
    return self->agenda->has_step[which] &&
           !(waits_for_disk && BUFFER_COUNT(cached, sample) == 1 &&
             is_over_budget(self, runner, ((const sample *)cached->data)->seconds));
}

/* The page cache's too. */
static int64_t memory_needed(const workload *work, step which) {
    const tnio_tensor *site = middle_site(work->document);
    switch (which) {
    case STEP_MAP:
        return 0;
    case STEP_SITE_LOAD:
        return site ? 2 * tnio_tensor_size(site) : 0;
    case STEP_COLD_LOAD:
        return 2 * work->size;
    default:
        return work->size;
    }
}

static tnio_status take_steps(field *self, contender *runner, const char *directory,
                              tnio_error **err) {
    bool has_files = false;
    if (runner->type->begin) {
        TRY(runner->type->begin(runner, err));
    }
    for (step which = 0; which < NUM_STEPS && !is_interrupted(); which++) {
        sample result = {0};
        bool is_save = which <= STEP_DURABLE_SAVE;
        bool is_counted = is_due(self, runner, which);
        /* The loads need files, whichever steps were chosen. */
        if (!is_counted && (!is_save || has_files || is_due(self, runner, STEP_DURABLE_SAVE))) {
            continue;
        }
        if (is_save) {
            TRY(renew_directory(directory, err));
        }
        if (is_save || which == STEP_COLD_LOAD) {
            sync_file_system(directory);
        }
        if (which == STEP_COLD_LOAD && !evict_tree(directory)) {
            self->stayed_cached = true;
            continue;
        }
        recycle_memory(memory_needed(self->work, which));
        TRY_AT(runner->type->take(runner, which, directory, &result, err), err, "%s",
               step_names[which].title);
        has_files |= result.seconds > 0;
        if (is_counted && result.seconds > 0) {
            runner->seconds += result.seconds;
            TRY_MEMORY(buffer_append(&runner->samples[which], &result, sizeof result), err);
        }
    }
    runner->size = tree_size(directory);
    return TNIO_OK;
}

static void run_trial(field *self, contender *runner, const char *directory) {
    SCOPED(error, problem);
    if (take_steps(self, runner, directory, &problem) != TNIO_OK) {
        contender_withdraw(runner, &problem, false);
    }
    if (runner->type->end) {
        runner->type->end(runner);
    }
    remove_tree(directory);
}

tnio_status field_race(field *self, tnio_error **err) {
    int64_t rounds = self->agenda->rounds;
    contender *all = self->contenders.data;
    int64_t count = BUFFER_COUNT(&self->contenders, contender);
    unsigned short seed[3] = {0};
    SCOPED_ARRAY(char, directory);
    SCOPED_ARRAY(int64_t, order);
    TRY(join_path(self->directory, "trial", &directory, err));
    TRY_ALLOCATE(order, count, err);
    for (int64_t round = 1; round <= rounds; round++) {
        for (int64_t i = 0; i < count; i++) {
            int64_t other = nrand48(seed) % (i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        for (int64_t i = 0; i < count; i++) {
            contender *runner = &all[order[i]];
            if (!runner->problem && !is_over_budget(self, runner, runner->seconds)) {
                show_status("%s, round %" PRId64 " of %" PRId64 ": %s", self->work->name, round,
                            rounds, runner->name);
                run_trial(self, runner, directory);
            }
            if (is_interrupted()) {
                return FAIL(err, TNIO_ERR_CANCELLED, "interrupted");
            }
        }
    }
    return TNIO_OK;
}

static int by_seconds(const void *a, const void *b) {
    double difference = ((const sample *)a)->seconds - ((const sample *)b)->seconds;
    return (difference > 0) - (difference < 0);
}

static tnio_status report_step(const buffer *taken, tnio_value *out, tnio_error **err) {
    SCOPED_ARRAY(sample, sorted);
    int64_t count = BUFFER_COUNT(taken, sample);
    int64_t memory = -1;
    sorted = copy_array(taken->data, count, sizeof *sorted);
    TRY_MEMORY(sorted, err);
    tnio_value *list = put_list(out, "samples", err);
    for (int64_t i = 0; i < count; i++) {
        tnio_value_set_float(tnio_value_push(list, err), sorted[i].seconds, err);
        memory = max_i64(memory, sorted[i].memory);
    }
    qsort(sorted, (size_t)count, sizeof *sorted, by_seconds);
    double median = (sorted[(count - 1) / 2].seconds + sorted[count / 2].seconds) / 2;
    put_float(out, "median", median, err);
    put_float(out, "min", sorted[0].seconds, err);
    put_float(out, "max", sorted[count - 1].seconds, err);
    return memory < 0 ? tnio_error_status(*err) : put_int(out, "memory", memory, err);
}

static tnio_status report_contender(const contender *self, tnio_value *list, tnio_error **err) {
    tnio_value *entry = tnio_value_push(list, err);
    put_text(entry, "name", self->name, err);
    put_text(entry, "kind", self->type->kind, err);
    if (self->problem) {
        return put_text(entry, self->is_skipped ? "skipped" : "error",
                        tnio_error_message(self->problem), err);
    }
    put_int(entry, "size", self->size, err);
    tnio_value *steps = tnio_value_put(entry, "steps", err);
    TRY(tnio_value_set_map(steps, err));
    for (step which = 0; which < NUM_STEPS; which++) {
        if (self->samples[which].size > 0) {
            TRY(report_step(&self->samples[which],
                            tnio_value_put(steps, step_names[which].key, err), err));
        }
    }
    return TNIO_OK;
}

tnio_value *step_figures(const tnio_value *entry, step which) {
    return tnio_value_get(tnio_value_get(entry, "steps"), step_names[which].key);
}

static tnio_status put_ratios(tnio_value *list, int64_t floor, const char *key, tnio_error **err) {
    for (step which = 0; which < NUM_STEPS; which++) {
        double unit = float_member(step_figures(tnio_value_at(list, floor), which), "median");
        for (int64_t i = 0; unit > 0 && i < tnio_value_count(list); i++) {
            tnio_value *figures = step_figures(tnio_value_at(list, i), which);
            if (figures) {
                TRY(put_float(figures, key, float_member(figures, "median") / unit, err));
            }
        }
    }
    return TNIO_OK;
}

tnio_status field_report(const field *self, tnio_value *out, tnio_error **err) {
    SCOPED_BUFFER(name);
    buffer_append_printable(&name, self->work->name);
    put_text(out, "name", buffer_text(&name), err);
    put_int(out, "tensors", self->work->num_tensors, err);
    put_int(out, "blocks", self->work->num_blocks, err);
    put_int(out, "bytes", self->work->size, err);
    put_bool(out, "stayed_cached", self->stayed_cached, err);
    tnio_value *list = put_list(out, "contenders", err);
    for (int64_t i = 0; i < BUFFER_COUNT(&self->contenders, contender); i++) {
        TRY(report_contender((const contender *)self->contenders.data + i, list, err));
    }
    TRY(put_ratios(list, PLAIN_FLOOR, "over_floor", err));
    return put_ratios(list, TUNED_FLOOR, "over_tuned_floor", err);
}
