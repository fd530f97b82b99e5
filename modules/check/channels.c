#include "modules/check/channels.h"

void channels_clear(channels *self) {
    free(self->items);
    tnio_free(self->outcomes);
}

tnio_status fill_channel(const sample *self, channel *out, tnio_error **err) {
    const int64_t *labels[] = {out->a, out->b, out->c};
    for (int i = 0; i < 3; i++) {
        announce(self->target, "the weights of %s", NAME(labels[i]));
        TRY(tnio_coupler_weights(self->coupler, labels[i], &out->members[i], &out->weights[i],
                                 err));
    }
    announce(self->target, "the coefficients of %s", CHANNEL(out));
    return tnio_coupler_coefficients(self->coupler, out->a, out->b, out->c, out->copy, &out->count,
                                     &out->coefficients, err);
}

tnio_status list_channels(const sample *self, const int64_t *a, const int64_t *b, channels *out,
                          tnio_error **err) {
    SCOPED_BUFFER(items);
    int64_t count = 0;
    announce(self->target, "fusing %s and %s", NAME(a), NAME(b));
    TRY(tnio_sector_fuse(self->symmetry, a, b, &out->outcomes, &count, err));
    for (int64_t i = 0; i < count; i++) {
        const int64_t *c = out->outcomes + i * (self->width + 1);
        for (int64_t copy = 0; copy < c[self->width]; copy++) {
            channel next = {.a = a, .b = b, .c = c, .copy = copy};
            TRY(fill_channel(self, &next, err));
            out->num_pairs = next.members[0] * next.members[1];
            if (next.members[2] > out->num_pairs) {
                return FAULT(err, "%s has more members than the product", CHANNEL(&next));
            }
            TRY_MEMORY(buffer_append(&items, &next, sizeof next), err);
        }
    }
    if (!items.size) {
        return FAULT(err, "%s x %s has no outcome", NAME(a), NAME(b));
    }
    out->count = BUFFER_COUNT(&items, channel);
    out->items = buffer_take(&items);
    return TNIO_OK;
}

static int64_t pair_at(const channel *self, int64_t outer, const tnio_coefficient *item) {
    return (outer * self->members[0] + item->a) * self->members[1] + item->b;
}

void spread(const channel *self, int64_t before, int64_t after, const double complex *coupled,
            double complex *pairs) {
    for (int64_t outer = 0; outer < before; outer++) {
        for (int64_t i = 0; i < self->count; i++) {
            const tnio_coefficient *item = &self->coefficients[i];
            for (int64_t inner = 0; inner < after; inner++) {
                pairs[pair_at(self, outer, item) * after + inner] +=
                    (item->real + I * item->imaginary) *
                    coupled[(outer * self->members[2] + item->c) * after + inner];
            }
        }
    }
}

void gather(const channel *self, int64_t before, int64_t after, const double complex *pairs,
            double complex *coupled) {
    memset(coupled, 0, (size_t)(before * self->members[2] * after) * sizeof *coupled);
    for (int64_t outer = 0; outer < before; outer++) {
        for (int64_t i = 0; i < self->count; i++) {
            const tnio_coefficient *item = &self->coefficients[i];
            for (int64_t inner = 0; inner < after; inner++) {
                coupled[(outer * self->members[2] + item->c) * after + inner] +=
                    (item->real - I * item->imaginary) *
                    pairs[pair_at(self, outer, item) * after + inner];
            }
        }
    }
}

channel_name channel_name_of(const sample *self, const channel *of) {
    channel_name result;
    char copy[32] = "";
    if (of->copy) {
        (void)snprintf(copy, sizeof copy, "copy %" PRId64 " of ", of->copy);
    }
    (void)snprintf(result.text, sizeof result.text, "%s%s in %s x %s", copy, NAME(of->c),
                   NAME(of->a), NAME(of->b));
    return result;
}
