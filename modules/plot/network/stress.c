/* Multidimensional scaling gives the rough shape of a piece, and lowering its stress evens out the
 * links. Both take distances only from a few pivots, which keeps them linear in a large graph. */
#include "modules/plot/network/layout.h"

enum { LEAST_PIVOTS = 24, MOST_PIVOTS = 400, LEAST_ROUNDS = 30, MOST_ROUNDS = 200 };
/* The distances that are held, and those that a phase visits, unless the least above need more. */
enum { MOST_DISTANCES = 400000, MOST_VISITS = 12000000 };

typedef struct pivots {
    int64_t count, vertices[MOST_PIVOTS];
    float *distances; /* a row for each vertex of the piece */
} pivots;

/* Each pivot is as far as can be from those before it. */
static tnio_status choose_pivots(const graph *self, piece part, pivots *out, tnio_error **err) {
    SCOPED_ARRAY(int64_t, nearest);
    TRY_ALLOCATE(nearest, part.count, err);
    int64_t next = 0;
    for (int64_t k = 0; k < out->count; k++) {
        out->vertices[k] = part.vertices[next];
        search_piece(self, part, out->vertices[k]);
        next = 0;
        for (int64_t i = 0; i < part.count; i++) {
            int64_t depth = part.depths[part.vertices[i]];
            out->distances[i * out->count + k] = (float)depth;
            nearest[i] = k == 0 ? depth : min_i64(nearest[i], depth);
            next = nearest[i] > nearest[next] ? i : next;
        }
    }
    return TNIO_OK;
}

/* Takes the mean away, and makes the x and the y of all points two orthonormal vectors. */
static void orthonormalise(point *points, int64_t count) {
    point mean = 0;
    double xx = 0, xy = 0, yy = 0;
    for (int64_t i = 0; i < count; i++) {
        mean += points[i] / (double)count;
    }
    for (int64_t i = 0; i < count; i++) {
        points[i] -= mean;
        xx += creal(points[i]) * creal(points[i]);
        xy += creal(points[i]) * cimag(points[i]);
    }
    for (int64_t i = 0; xx > 0 && i < count; i++) {
        points[i] -= I * (xy / xx * creal(points[i]));
        yy += cimag(points[i]) * cimag(points[i]);
    }
    for (int64_t i = 0; xx > 0 && i < count; i++) {
        points[i] = creal(points[i]) / sqrt(xx) + I * (yy > 0 ? cimag(points[i]) / sqrt(yy) : 0);
    }
}

/* Projects the squared distances on two directions among the pivots, and centres the result. */
static void project(graph *self, piece part, const pivots *from, const point *directions) {
    point mean = 0;
    for (int64_t i = 0; i < part.count; i++) {
        const float *row = from->distances + i * from->count;
        point place = 0;
        for (int64_t k = 0; k < from->count; k++) {
            place += (double)row[k] * row[k] * directions[k];
        }
        self->places[part.vertices[i]] = place;
        mean += place / (double)part.count;
    }
    for (int64_t i = 0; i < part.count; i++) {
        self->places[part.vertices[i]] -= mean;
    }
}

/* Finds the two leading directions by power iteration. */
static void scale_classically(graph *self, piece part, const pivots *from, int64_t rounds) {
    point directions[MOST_PIVOTS];
    for (int64_t k = 0; k < from->count; k++) {
        directions[k] = spiral(k + 1);
    }
    for (int64_t round = 0; round < rounds; round++) {
        orthonormalise(directions, from->count);
        project(self, part, from, directions);
        memset(directions, 0, (size_t)from->count * sizeof *directions);
        for (int64_t i = 0; i < part.count; i++) {
            const float *row = from->distances + i * from->count;
            for (int64_t k = 0; k < from->count; k++) {
                directions[k] += (double)row[k] * row[k] * self->places[part.vertices[i]];
            }
        }
    }
}

/* Scales the piece to the distances, and parts vertices that have the same ones. */
static void fit_scale(graph *self, piece part, const pivots *from) {
    double drawn = 0, wanted = 0;
    for (int64_t i = 0; i < part.count; i++) {
        for (int64_t k = 0; k < from->count; k++) {
            drawn += sqrt(
                squared_length(self->places[part.vertices[i]] - self->places[from->vertices[k]]));
            wanted += from->distances[i * from->count + k];
        }
    }
    for (int64_t i = 0; i < part.count; i++) {
        point *place = &self->places[part.vertices[i]];
        *place = *place * (drawn > 0 ? wanted / drawn : 1) + 0.01 * spiral(1 + i % 64);
    }
}

/* Where `place` would be `distance` away from `other`. */
static point wish(point place, point other, double distance) {
    double length = sqrt(squared_length(place - other));
    return length > 0 ? other + (place - other) * (distance / length) : place;
}

static void relax(graph *self, piece part, const pivots *from) {
    double share = (double)part.count / (double)from->count;
    for (int64_t i = 0; i < part.count; i++) {
        int64_t vertex = part.vertices[i];
        point place = self->places[vertex];
        point sum = 0;
        double total = (double)degree_of(self, vertex);
        for (int64_t k = self->starts[vertex]; k < self->starts[vertex + 1]; k++) {
            sum += wish(place, self->places[self->neighbours[k]], 1);
        }
        for (int64_t k = 0; k < from->count; k++) {
            double distance = from->distances[i * from->count + k];
            if (distance > 1) {
                /* A pivot stands for the vertices around it, and a near one for few. */
                double weight = (share < distance ? share : distance) / (distance * distance);
                sum += weight * wish(place, self->places[from->vertices[k]], distance);
                total += weight;
            }
        }
        self->places[vertex] = sum / total;
    }
}

/* Turns the piece so that most links are level or upright, and it is wider than tall. */
static void straighten(graph *self, piece part) {
    point fourfold = 0, twofold = 0;
    double links = 0;
    for (int64_t i = 0; i < part.count; i++) {
        int64_t vertex = part.vertices[i];
        for (int64_t k = self->starts[vertex]; k < self->starts[vertex + 1]; k++, links++) {
            fourfold +=
                cexp(4 * I * carg(self->places[self->neighbours[k]] - self->places[vertex]));
        }
    }
    point turn = cabs(fourfold) > 0.3 * links ? cexp(-I * carg(fourfold) / 4) : 1;
    point mean = 0;
    for (int64_t i = 0; i < part.count; i++) {
        mean += self->places[part.vertices[i]] / (double)part.count;
    }
    for (int64_t i = 0; i < part.count; i++) {
        point *place = &self->places[part.vertices[i]];
        *place = (*place - mean) * turn;
        twofold += *place * *place;
    }
    turn = creal(twofold) < 0 ? I : 1;
    turn *= creal(self->places[part.vertices[0]] * turn) > 0 ? -1 : 1;
    for (int64_t i = 0; i < part.count; i++) {
        self->places[part.vertices[i]] *= turn;
    }
}

tnio_status lay_out_by_stress(graph *self, piece part, tnio_job *job, tnio_error **err) {
    SCOPED_ARRAY(float, distances);
    int64_t most = max_i64(LEAST_PIVOTS, min_i64(MOST_PIVOTS, MOST_DISTANCES / self->num_vertices));
    pivots from = {.count = min_i64(part.count, most)};
    int64_t rounds = max_i64(LEAST_ROUNDS,
                             min_i64(MOST_ROUNDS, MOST_VISITS / (self->num_vertices * from.count)));
    TRY_ALLOCATE(distances, part.count * from.count, err);
    from.distances = distances;
    TRY(choose_pivots(self, part, &from, err));
    scale_classically(self, part, &from, rounds);
    fit_scale(self, part, &from);
    for (int64_t round = 0; round < rounds; round++) {
        relax(self, part, &from);
        TRY(tnio_job_advance(job, 0, err));
    }
    straighten(self, part);
    return TNIO_OK;
}
