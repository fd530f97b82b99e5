/* Turns the arguments of `tnio bench` into races. */
#include <math.h>
#include <sys/prctl.h>

#include "cli/bench/bench.h"
#include "cli/files.h"

enum { DEFAULT_ROUNDS = 5, MAX_ROUNDS = 1000, MAX_SCALE = 100 };

typedef struct plan {
    invocation *call;
    schedule agenda;
    double scale;
    const char *directory;
    tnio_value *report;
} plan;

static const char *builtin_name(const char *typed) {
    const char *const *name = workload_names;
    while (*name && !equal_ignoring_case(*name, typed)) {
        name++;
    }
    return *name;
}

static tnio_status read_schedule(const invocation *call, schedule *self, tnio_error **err) {
    const char *rounds = last_argument(call, FLAG_ROUNDS);
    const char *budget = last_argument(call, FLAG_BUDGET);
    const char *text = NULL;
    char *rest = "";
    self->rounds = DEFAULT_ROUNDS;
    self->budget = budget ? strtod(budget, &rest) : HUGE_VAL;
    if (rounds &&
        !(parse_integer(rounds, &self->rounds) && self->rounds > 0 && self->rounds <= MAX_ROUNDS)) {
        return FAIL(err, TNIO_ERR_OPTION, "--rounds takes an integer from 1 to %d, not \"%s\"",
                    MAX_ROUNDS, rounds);
    }
    if (*rest || !(self->budget > 0)) {
        return FAIL(err, TNIO_ERR_OPTION, "--budget takes a number of seconds above 0, not \"%s\"",
                    budget);
    }
    memset(self->has_step, !(call->flags & FLAG_STEP), sizeof self->has_step);
    for (int64_t i = 0; (text = argument_at(call, FLAG_STEP, i)); i++) {
        step which = 0;
        while (which < NUM_STEPS && !equal_ignoring_case(step_names[which].key, text)) {
            which++;
        }
        if (which == NUM_STEPS) {
            return FAIL(err, TNIO_ERR_OPTION,
                        "--step takes save, durable_save, load, site_load, map or cold_load, "
                        "not \"%s\"",
                        text);
        }
        self->has_step[which] = true;
    }
    return TNIO_OK;
}

static tnio_status read_arguments(plan *self, tnio_error **err) {
    const invocation *call = self->call;
    const char *scale = last_argument(call, FLAG_SCALE);
    const char *text = NULL;
    char *rest = "";
    TRY(read_schedule(call, &self->agenda, err));
    self->scale = scale ? strtod(scale, &rest) : 1;
    if (*rest || !(self->scale > 0 && self->scale <= MAX_SCALE)) {
        return FAIL(err, TNIO_ERR_OPTION, "--scale takes a number above 0 and up to %d, not \"%s\"",
                    MAX_SCALE, scale);
    }
    if (scale && call->num_operands > 0 && !(call->flags & FLAG_WORKLOAD)) {
        return FAIL(err, TNIO_ERR_OPTION, "--scale is for the built-in workloads, not for a file");
    }
    for (int64_t i = 0; (text = argument_at(call, FLAG_WORKLOAD, i)); i++) {
        if (!builtin_name(text)) {
            return FAIL(err, TNIO_ERR_OPTION, "--workload takes large, mps or tiny, not \"%s\"",
                        text);
        }
    }
    for (int64_t i = 0; (text = argument_at(call, FLAG_FORMAT, i)); i++) {
        TRY(check_format_choice(call->ctx, text, err));
    }
    const char *chart = last_argument(call, FLAG_SVG);
    for (int i = 0; chart && i <= call->num_operands; i++) {
        TRY(check_picture_target(i < call->num_operands ? call->operands[i] : "-", chart, err));
    }
    return same_text(chart, "-") ? FAIL(err, TNIO_ERR_OPTION, "--svg needs the name of a file")
                                 : TNIO_OK;
}

static tnio_status enter_format(field *race, const char *choice, tnio_error **err) {
    show_status("%s: trying %s", race->work->name, choice);
    return is_interrupted() ? FAIL(err, TNIO_ERR_CANCELLED, "interrupted")
                            : add_format(race, choice, err);
}

static tnio_status enter_installed_formats(tnio_context *ctx, field *race, tnio_error **err) {
    SCOPED(value, listing);
    SCOPED(value, seen);
    tnio_value_new(&seen, err);
    TRY(tnio_context_list_plugins(ctx, &listing, err));
    const tnio_value *plugins = tnio_value_get(listing, "plugins");
    for (int64_t i = 0; i < tnio_value_count(plugins); i++) {
        const tnio_value *provides = tnio_value_get(tnio_value_at(plugins, i), "provides");
        for (int64_t k = 0; k < tnio_value_count(provides); k++) {
            const tnio_value *vtable = tnio_value_at(provides, k);
            const char *id = text_member(vtable, "id");
            if (same_text(text_member(vtable, "interface"), TNIO_FORMAT_INTERFACE) &&
                !tnio_value_get(seen, id)) {
                TRY(put_bool(seen, id, true, err));
                TRY(enter_format(race, id, err));
            }
        }
    }
    return TNIO_OK;
}

static tnio_status enter_peers(const invocation *call, field *race, tnio_error **err) {
    SCOPED_ARRAY(char, path);
    const char *program = NULL;
    TRY(join_path(race->directory, "workload.tnio", &path, err));
    TRY(tnio_save(race->work->document, path, NULL, err));
    for (int64_t i = 0; (program = argument_at(call, FLAG_PEER, i)); i++) {
        show_status("%s: starting %s", race->work->name, program);
        TRY(add_peers(race, program, path, err));
    }
    return TNIO_OK;
}

static void report_problems(invocation *call, const field *race) {
    const contender *all = race->contenders.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&race->contenders, contender); i++) {
        if (all[i].problem && !all[i].is_skipped) {
            print_problem("%s on %s: %s", all[i].name, race->work->name,
                          tnio_error_message(all[i].problem));
            call->failed = true;
        }
    }
    if (race->stayed_cached) {
        print_problem("note: %s: files stayed in the page cache, as on a file system in memory, so "
                      "cold loads are missing",
                      race->work->name);
    }
}

static tnio_status measure(const plan *self, const workload *work, tnio_error **err) {
    invocation *call = self->call;
    __attribute__((cleanup(field_clear)))
    field race = {.work = work, .agenda = &self->agenda, .directory = self->directory};
    const char *choice = NULL;
    if (work->size == 0) {
        return FAIL(err, TNIO_ERR_NOT_FOUND, "%s: it holds no numbers", work->name);
    }
    TRY(renew_directory(self->directory, err));
    TRY(add_floors(&race, err));
    if (!(call->flags & FLAG_FORMAT)) {
        TRY(enter_installed_formats(call->ctx, &race, err));
    }
    for (int64_t i = 0; (choice = argument_at(call, FLAG_FORMAT, i)); i++) {
        TRY(enter_format(&race, choice, err));
    }
    if (call->flags & FLAG_PEER) {
        TRY(enter_peers(call, &race, err));
    }
    TRY(field_race(&race, err));
    tnio_value *entry = tnio_value_push(tnio_value_get(self->report, "workloads"), err);
    TRY(field_report(&race, entry, err));
    if (!(call->flags & FLAG_JSON)) {
        print_workload_table(entry);
    }
    report_problems(call, &race);
    return TNIO_OK;
}

static const char *chosen_workload(const invocation *call, int64_t index) {
    if (call->flags & FLAG_WORKLOAD) {
        const char *typed = argument_at(call, FLAG_WORKLOAD, index);
        return typed ? builtin_name(typed) : NULL;
    }
    return call->num_operands == 0 ? workload_names[index] : NULL;
}

static tnio_status measure_all(const plan *self, tnio_error **err) {
    const invocation *call = self->call;
    const char *name = NULL;
    for (int i = 0; i < call->num_operands; i++) {
        SCOPED(document, document);
        SCOPED_WORKLOAD(work);
        TRY(open_operand(call, call->operands[i], &document, err));
        TRY(workload_adopt(&work, call->operands[i], document, err));
        TRY(measure(self, &work, err));
    }
    for (int64_t i = 0; (name = chosen_workload(call, i)); i++) {
        SCOPED_WORKLOAD(work);
        show_status("%s: building it", name);
        TRY_AT(workload_build(&work, call->ctx, name, self->scale, err), err, "%s", name);
        TRY(measure(self, &work, err));
    }
    return TNIO_OK;
}

/* The kernel's setting, which much of the speed of a load depends on. */
static tnio_status put_huge_pages(tnio_value *report, tnio_error **err) {
    char setting[16] = "never";
    FILE *file = prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) > 0
                     ? NULL
                     : fopen("/sys/kernel/mm/transparent_hugepage/enabled", "re");
    char line[128] = "";
    if (file) {
        const char *chosen = fgets(line, sizeof line, file) ? strchr(line, '[') : NULL;
        (void)sscanf(chosen ? chosen : "", "[%15[a-z]", setting);
        (void)fclose(file);
    }
    return put_text(report, "huge_pages", setting, err);
}

static tnio_status run_bench(invocation *call, tnio_error **err) {
    SCOPED(value, report);
    SCOPED_SCRATCH(place);
    SCOPED_ARRAY(char, svg);
    TRY(tnio_value_new(&report, err));
    plan self = {.call = call, .report = report};
    TRY(read_arguments(&self, err));
    put_text(report, "version", tnio_version(), err);
    put_int(report, "rounds", self.agenda.rounds, err);
    if (isfinite(self.agenda.budget)) {
        put_float(report, "budget", self.agenda.budget, err);
    }
    put_int(report, "cores", usable_cores(), err);
    put_huge_pages(report, err);
    put_list(report, "workloads", err);
    const char *parent = last_argument(call, FLAG_DIR);
    TRY(scratch_create(&place, parent ? parent : ".", err));
    self.directory = place.files;
    TRY(measure_all(&self, err));
    scratch_remove(&place);
    if (call->flags & FLAG_JSON) {
        TRY(print_json(report, err));
    }
    if (!(call->flags & FLAG_SVG)) {
        return TNIO_OK;
    }
    TRY(draw_bench_chart(report, &svg, err));
    return save_picture(call, last_argument(call, FLAG_SVG), svg, err);
}

const command bench_command = {
    .name = "bench",
    .operands = "[FILE]...",
    .summary = "time the installed formats against raw I/O",
    .description =
        "Saves and loads each FILE in every installed format, beside three yardsticks: the plain\n"
        "floor (write and read of the same bytes), the tuned floor (the same with tnio's tricks,\n"
        "on one thread) and the threaded floor (that on all cores). Contenders take turns in\n"
        "shuffled rounds, and every load is compared with what was saved. A format's options are\n"
        "for its saves, but threads and isolate are for its loads too.\n\n"
        "Without a FILE it takes the built-in workloads, which need minutes, 4 GiB of memory and\n"
        "6 GiB of disk: large (1 GiB in 2,000 blocks), mps (100 sites, 200 MB) and tiny (100,000\n"
        "small blocks). What it writes in DIR, it removes.\n\n"
        "Examples:\n"
        "  tnio bench psi.h5 --dir /scratch\n"
        "  tnio bench --workload mps --format cbor --format npz,layout=packed --svg mps.svg\n"
        "  tnio bench --workload mps --format cbor --format cbor,threads=1 --step load\n",
    .least_operands = 0,
    .most_operands = INT32_MAX,
    .flags = FLAG_JSON | FLAG_OBJECT | FLAG_INPUT_OPTION | FLAG_FORMAT | FLAG_WORKLOAD | FLAG_DIR |
             FLAG_ROUNDS | FLAG_STEP | FLAG_BUDGET | FLAG_SCALE | FLAG_SVG | FLAG_PEER,
    .run = run_bench};
