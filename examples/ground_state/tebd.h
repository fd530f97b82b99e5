/* Imaginary-time evolution of a spin-1/2 MPS under H = J sum S[i].S[i+1] + sum h[i] Sz[i], with
 * open ends. Total Sz is conserved. Nothing here knows of tnio. */
#ifndef TEBD_H
#define TEBD_H

#include "chacha20.h"

enum { MAX_SITES = 64, MAX_BOND = 64 };

typedef struct model {
    int num_sites;
    double coupling;
    double fields[MAX_SITES];
    int max_bond;
    double cutoff; /* Schmidt weights up to this are dropped */
} model;

/* Sector q of bond i holds the states with q up spins left of site i. A site has a row-major block
 * from sector q to sector q + s for each spin s (0 is down, 1 is up), ordered by q and then s.
 * Between sweeps, all sites but the first are right isometries. */
typedef struct mps {
    int dims[MAX_SITES + 1][MAX_SITES + 2];
    double sites[MAX_SITES][2 * MAX_BOND * MAX_BOND];
} mps;

/* Makes an all-zero `psi` a random product state with half of its spins up, rounded down. */
void tebd_start(const model *chain, mps *psi, chacha20 *rng);
/* Applies exp(-dt H) to second order, and normalises. Returns the energy after that. It has static
 * scratch space, so one thread at a time may call it. */
double tebd_step(const model *chain, mps *psi, double dt);
/* The largest bond dimension. */
int tebd_bond_dimension(const model *chain, const mps *psi);

#endif
