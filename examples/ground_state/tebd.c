#include "tebd.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { SECTORS = MAX_SITES + 2, PAIR_BOND = 2 * MAX_BOND };

/* Two sites as one tensor: [spin][spin][left][right], with the sectors of a bond side by side. */
static double pair[2][2][MAX_BOND][MAX_BOND];

/* The pair as a block-diagonal matrix, with a block for each sector of its middle bond. The rows
 * belong to the site that becomes an isometry. Their rotations are collected in `basis`. */
static double rows[PAIR_BOND][PAIR_BOND];
static double basis[PAIR_BOND][PAIR_BOND];

/* Where a sector starts on its bond. */
static int start(const int *dims, int sector) {
    int sum = 0;
    for (int q = 0; q < sector; q++) {
        sum += dims[q];
    }
    return sum;
}

static double *block(mps *psi, int site, int sector, int spin) {
    double *data = psi->sites[site];
    for (int k = 0; k < 2 * sector + spin; k++) {
        int size = psi->dims[site][k / 2] * psi->dims[site + 1][k / 2 + k % 2];
        data += size;
    }
    return data;
}

static void contract(mps *psi, int site) {
    const int *left = psi->dims[site], *middle = psi->dims[site + 1], *right = psi->dims[site + 2];
    for (int k = 0; k < 4; k++) {
        memset(pair[k / 2][k % 2], 0, (size_t)start(left, SECTORS) * sizeof pair[0][0][0]);
    }
    for (int q = 0; q <= site; q++) {
        for (int k = 0; k < 4; k++) {
            int s = k / 2, t = k % 2, inner = middle[q + s], width = right[q + s + t];
            int top = start(left, q), side = start(right, q + s + t);
            const double *a = block(psi, site, q, s), *b = block(psi, site + 1, q + s, t);
            for (int i = 0; i < left[q]; i++) {
                for (int m = 0; m < inner; m++) {
                    for (int j = 0; j < width; j++) {
                        pair[s][t][top + i][side + j] += a[i * inner + m] * b[m * width + j];
                    }
                }
            }
        }
    }
}

/* Applies exp(-dt h) for the pair's term h of H, and returns <h> from before that. The two terms
 * that touch an inner site share its field. */
static double apply_gate(const model *chain, const mps *psi, int site, double dt) {
    double first = chain->fields[site] / (site == 0 ? 2 : 4);
    double second = chain->fields[site + 1] / (site + 2 == chain->num_sites ? 2 : 4);
    double zz = chain->coupling / 4, flip = chain->coupling / 2;
    double sum = first + second, tilt = first - second, gap = hypot(tilt, flip);
    double up = exp(-dt * (zz + sum)), down = exp(-dt * (zz - sum));
    double even = exp(dt * zz) * cosh(dt * gap);
    double odd = gap > 0 ? -exp(dt * zz) * sinh(dt * gap) / gap : 0;
    int height = start(psi->dims[site], SECTORS), width = start(psi->dims[site + 2], SECTORS);
    double energy = 0;
    for (int i = 0; i < height; i++) {
        for (int j = 0; j < width; j++) {
            double uu = pair[1][1][i][j], ud = pair[1][0][i][j];
            double du = pair[0][1][i][j], dd = pair[0][0][i][j];
            energy += (zz + sum) * uu * uu + (zz - sum) * dd * dd + (tilt - zz) * ud * ud -
                      (tilt + zz) * du * du + 2 * flip * ud * du;
            pair[1][1][i][j] = up * uu;
            pair[0][0][i][j] = down * dd;
            pair[1][0][i][j] = even * ud + odd * (tilt * ud + flip * du);
            pair[0][1][i][j] = even * du + odd * (flip * ud - tilt * du);
        }
    }
    return energy;
}

static double dot(const double *a, const double *b, int size) {
    double sum = 0;
    for (int i = 0; i < size; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void rotate(double *a, double *b, int size, double cosine, double sine) {
    for (int i = 0; i < size; i++) {
        double old = a[i];
        a[i] = cosine * old - sine * b[i];
        b[i] = sine * old + cosine * b[i];
    }
}

/* Jacobi's SVD: rotates rows until they are orthogonal. Their norms are the singular values.
 * Unlike a threaded LAPACK, it gives the same bits whatever the number of cores. */
static void orthogonalise(int first, int count, int width) {
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
            basis[first + i][j] = i == j;
        }
    }
    bool changed = true;
    for (int pass = 0; changed && pass < 50; pass++) {
        changed = false;
        for (int i = first; i < first + count; i++) {
            for (int j = first; j < i; j++) {
                double a = dot(rows[i], rows[i], width), b = dot(rows[j], rows[j], width);
                double overlap = dot(rows[i], rows[j], width);
                if (fmin(a, b) < 1e-32 || overlap * overlap < 1e-28 * a * b) {
                    continue;
                }
                double ratio = (b - a) / (2 * overlap);
                double tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(1 + ratio * ratio));
                double cosine = 1 / sqrt(1 + tangent * tangent);
                rotate(rows[i], rows[j], width, cosine, cosine * tangent);
                rotate(basis[i], basis[j], count, cosine, cosine * tangent);
                changed = true;
            }
        }
    }
}

/* The states on one side of a middle sector: `down` with that site's spin down, then the rest. */
typedef struct side {
    int count, down, start[2];
} side;

static side side_of(const int *dims, int down_sector, int up_sector) {
    int up = up_sector < 0 ? 0 : dims[up_sector];
    return (side){dims[down_sector] + up,
                  dims[down_sector],
                  {start(dims, down_sector), start(dims, up_sector)}};
}

/* Fills `rows` from `first` on with one sector's block. */
static void gather(side left, side right, int first, bool rightward) {
    for (int i = 0; i < left.count; i++) {
        for (int j = 0; j < right.count; j++) {
            int s = i >= left.down, t = j >= right.down;
            double value =
                pair[s][t][left.start[s] + i - s * left.down][right.start[t] + j - t * right.down];
            *(rightward ? &rows[first + i][j] : &rows[first + j][i]) = value;
        }
    }
}

/* Marks the heaviest rows, and returns their norm. */
static double truncate_rows(const model *chain, const double *weights, int count, bool *keep) {
    double total = 0, kept = 0;
    for (int i = 0; i < count; i++) {
        total += weights[i];
    }
    for (int i = 0; i < count; i++) {
        int heavier = 0;
        for (int j = 0; j < count; j++) {
            heavier += weights[j] > weights[i] || (weights[j] == weights[i] && j < i);
        }
        keep[i] = heavier == 0 || (heavier < chain->max_bond && weights[i] > chain->cutoff * total);
        kept += keep[i] ? weights[i] : 0;
    }
    return sqrt(kept);
}

/* Cuts the pair into two sites again, and leaves the weights on the one that lies ahead. */
static void split(const model *chain, mps *psi, int site, bool rightward) {
    side left[SECTORS], right[SECTORS];
    int first[SECTORS] = {0}, last_sector = site + 1, *dims = psi->dims[site + 1];
    double weights[PAIR_BOND] = {0};
    bool keep[PAIR_BOND] = {0};
    for (int q = 0; q <= last_sector; q++) {
        left[q] = side_of(psi->dims[site], q, q - 1);
        right[q] = side_of(psi->dims[site + 2], q, q + 1);
        int count = (rightward ? left : right)[q].count,
            width = (rightward ? right : left)[q].count;
        first[q + 1] = first[q] + count;
        gather(left[q], right[q], first[q], rightward);
        orthogonalise(first[q], count, width);
        for (int i = first[q]; i < first[q + 1]; i++) {
            weights[i] = dot(rows[i], rows[i], width);
        }
    }
    double norm = truncate_rows(chain, weights, first[last_sector + 1], keep);
    for (int q = 0; q <= last_sector; q++) {
        dims[q] = 0;
        for (int i = first[q]; i < first[q + 1]; i++) {
            dims[q] += keep[i];
        }
    }
    for (int q = 0; q <= last_sector; q++) {
        double *a[2] = {block(psi, site, q, 0), q ? block(psi, site, q - 1, 1) : psi->sites[site]};
        double *b[2] = {block(psi, site + 1, q, 0), block(psi, site + 1, q, 1)};
        for (int row = first[q], m = 0; row < first[q + 1]; m += keep[row++]) {
            for (int i = 0; keep[row] && i < left[q].count; i++) {
                int s = i >= left[q].down;
                a[s][(i - s * left[q].down) * dims[q] + m] =
                    rightward ? basis[row][i] : rows[row][i] / norm;
            }
            for (int j = 0; keep[row] && j < right[q].count; j++) {
                int t = j >= right[q].down;
                b[t][m * psi->dims[site + 2][q + t] + j - t * right[q].down] =
                    rightward ? rows[row][j] / norm : basis[row][j];
            }
        }
    }
}

/* With dt = 0 the state stays as it is, and the result is its energy. */
static double sweep(const model *chain, mps *psi, double dt, bool rightward) {
    double energy = 0;
    for (int k = 0; k + 1 < chain->num_sites; k++) {
        int site = rightward ? k : chain->num_sites - 2 - k;
        contract(psi, site);
        energy += apply_gate(chain, psi, site, dt);
        split(chain, psi, site, rightward);
    }
    return energy;
}

void tebd_start(const model *chain, mps *psi, chacha20 *rng) {
    int ups = 0, wanted = chain->num_sites / 2;
    psi->dims[0][0] = 1;
    for (int site = 0; site < chain->num_sites; site++) {
        ups += chacha20_uniform(rng) * (chain->num_sites - site) < wanted - ups;
        psi->dims[site + 1][ups] = 1;
        psi->sites[site][0] = 1;
    }
}

double tebd_step(const model *chain, mps *psi, double dt) {
    sweep(chain, psi, dt / 2, true);
    sweep(chain, psi, dt / 2, false);
    sweep(chain, psi, 0, true);
    return sweep(chain, psi, 0, false);
}

int tebd_bond_dimension(const model *chain, const mps *psi) {
    int largest = 1;
    for (int bond = 1; bond < chain->num_sites; bond++) {
        if (start(psi->dims[bond], SECTORS) > largest) {
            largest = start(psi->dims[bond], SECTORS);
        }
    }
    return largest;
}
