/* Saves two random states, then times their overlap from the files and reports peak memory. */
#include <math.h>
#include <sys/resource.h>
#include <tnio/mps.h>

#include "support/support.h"
#include "support/system/clock.h"

enum { SITES = 100, BOND_DIM = 1000, MAX_CHARGE = 9 };

/* Of 2 Sz on a bond, about as in the ground state of a Heisenberg chain. */
static const double CHARGE_VARIANCE = 6;

static tnio_status bond_leg(tnio_symmetry *symmetry, int64_t bond, int32_t direction,
                            tnio_leg **out, tnio_error **err) {
    int64_t labels[MAX_CHARGE + 1] = {0};
    int64_t dims[MAX_CHARGE + 1] = {bond % SITES ? BOND_DIM : 1};
    int64_t count = 1;
    if (bond % SITES && tnio_symmetry_num_kinds(symmetry) > 0) {
        /* The first sector gets what rounding leaves over. */
        labels[0] = bond % 2;
        for (int64_t charge = 1 - MAX_CHARGE - bond % 2; charge <= MAX_CHARGE; charge += 2) {
            double share = exp(-(double)(charge * charge) / (2 * CHARGE_VARIANCE)) *
                           sqrt(2 / (M_PI * CHARGE_VARIANCE));
            if (charge != labels[0]) {
                labels[count] = charge;
                dims[count] = (int64_t)ceil(share * BOND_DIM);
                dims[0] -= dims[count++];
            }
        }
    }
    return tnio_leg_new(symmetry, direction, count, labels, dims, out, err);
}

/* All sites borrow the same numbers, so that saving adds little to the peak memory. */
static tnio_status save_state(tnio_symmetry *symmetry, const char *path, tnio_error **err) {
    SCOPED_ARRAY(double, numbers);
    SCOPED(chain, chain);
    SCOPED(document, document);
    int64_t count = 0;
    TRY_ALLOCATE(numbers, (int64_t)2 * BOND_DIM * BOND_DIM, err);
    TRY(tnio_chain_new(symmetry, TNIO_MPS, TNIO_FINITE, &chain, err));
    for (int64_t i = 0; i < SITES; i++) {
        SCOPED_LEGS(legs);
        SCOPED(tensor, site);
        TRY_MEMORY(leg_list_allocate(&legs, 3), err);
        bond_leg(symmetry, i, TNIO_OUT, &legs.items[0], err);
        tnio_leg_new(symmetry, TNIO_OUT, 2, (int64_t[]){-1, 1}, (int64_t[]){1, 1}, &legs.items[1],
                     err);
        bond_leg(symmetry, i + 1, TNIO_IN, &legs.items[2], err);
        TRY(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 3, legs.items, NULL, &site, err));
        for (; count < tnio_tensor_size(site) / (int64_t)sizeof *numbers; count++) {
            numbers[count] = drand48() - 0.5;
        }
        tnio_tensor_set_data(site, numbers, tnio_tensor_size(site), err);
        TRY(tnio_chain_add_site(chain, site, NULL, err));
    }
    tnio_document_new(tnio_symmetry_context(symmetry), &document, err);
    tnio_document_add_chain(document, "/", chain, err);
    return tnio_save(document, path, NULL, err);
}

static tnio_status run(const char *name, char *const *paths, tnio_error **err) {
    SCOPED(context, ctx);
    SCOPED(symmetry, symmetry);
    SCOPED(document, a);
    SCOPED(document, b);
    SCOPED(value, report);
    tnio_context_new(NULL, &ctx, err);
    TRY(tnio_symmetry_parse(ctx, name, &symmetry, err));
    TRY(save_state(symmetry, paths[0], err));
    TRY(save_state(symmetry, paths[1], err));
    double start = clock_seconds(CLOCK_MONOTONIC);
    double start_cpu = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    tnio_open(ctx, paths[0], NULL, &a, err);
    tnio_open(ctx, paths[1], NULL, &b, err);
    TRY(tnio_mps_overlap(tnio_document_chain_at(a, 0), tnio_document_chain_at(b, 0), NULL, &report,
                         err));
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    const tnio_tensor *middle = tnio_chain_site(tnio_document_chain_at(a, 0), SITES / 2);
    printf(
        "%s, sites of %.1f MiB: %.1f s (%.1f s of CPU), peak memory %.0f MiB, fidelity 10^%.3f\n",
        name, (double)tnio_tensor_size(middle) / (1 << 20), clock_seconds(CLOCK_MONOTONIC) - start,
        clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start_cpu, (double)usage.ru_maxrss / 1024,
        float_member(report, "log10_fidelity"));
    return TNIO_OK;
}

int main(int argc, char **argv) {
    SCOPED(error, error);
    if (argc != 4 || (strcmp(argv[1], "U1") != 0 && strcmp(argv[1], "trivial") != 0)) {
        (void)fputs("Usage: bench-overlap U1|trivial A.tnio B.tnio\nIt writes both files.\n",
                    stderr);
        return 2;
    }
    if (run(argv[1], argv + 2, &error) != TNIO_OK) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(error));
        return 1;
    }
    return 0;
}
