#include <tnio/check.h>

#include "modules/check/check.h"
#include "support/system/files.h"

static tnio_status run_checks(const check *checks, subject target, const tnio_vtable *vtable,
                              tnio_value *report, tnio_error **err) {
    for (const check *next = checks; next->run; next++) {
        SCOPED(error, fault);
        const char *skipped = NULL;
        target.vtable = vtable;
        target.interface = vtable->interface;
        target.id = vtable->id;
        target.rule = next->rule;
        target.skipped = &skipped;
        TRY_MEMORY(next->run(&target, &fault) != TNIO_ERR_MEMORY, err);
        tnio_value *finding = tnio_value_push(report, err);
        put_text(finding, "id", vtable->id, err);
        TRY(fault ? put_finding(finding, next, "failed", tnio_error_message(fault), err)
                  : put_finding(finding, next, skipped ? "skipped" : "passed", skipped, err));
    }
    return TNIO_OK;
}

static tnio_status check_kind(subject target, const tnio_vtable *kind, tnio_value *report,
                              tnio_error **err) {
    SCOPED_BUFFER(found);
    TRY(list_couplings(target.ctx, kind->id, &found, err));
    TRY(run_checks(sector_checks, target, kind, report, err));
    const tnio_vtable *const *couplings = found.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&found, void *); i++) {
        TRY(run_checks(coupling_checks, target, couplings[i], report, err));
    }
    return TNIO_OK;
}

tnio_status tnio_check_symmetry(tnio_context *ctx, const char *id, tnio_value **out,
                                tnio_error **err) {
    ENTER_OUT(err, out, ctx, id);
    SCOPED(value, report);
    SCOPED_BUFFER(stem);
    SCOPED_ARRAY(char, directory);
    TRY_MEMORY(buffer_append_text(&stem, id), err);
    char *params = strchr(stem.data, '(');
    if (params) {
        REQUIRE(id[stem.size - 1] == ')', err, "\"%s\" does not end with a bracket", id);
        buffer_truncate(&stem, stem.size - 1);
        *params++ = '\0';
    }
    const void *kind = NULL;
    TRY(tnio_context_find(ctx, TNIO_SECTOR_INTERFACE, stem.data, &kind, err));
    tnio_value_new(&report, err);
    TRY(join_path(scratch_directory(), "tnio-check-XXXXXX", &directory, err));
    const char *made = mkdtemp(directory);
    tnio_status status =
        check_kind((subject){.ctx = ctx, .params = params, .directory = made}, kind, report, err);
    if (made) {
        remove_tree(made);
    }
    *out = status == TNIO_OK ? TAKE(report) : NULL;
    return status;
}
