/* What the tests of the module share. The caller frees each value. */
#pragma once

#include <tnio/run.h>

#include "support/members.h"
#include "tests/support/samples.h"

DEFINE_SCOPED(run)
DEFINE_SCOPED(trajectory)

tnio_value *yaml(const char *text);
/* A small configuration with this coupling J. */
tnio_value *sample_config(double coupling);
tnio_value *at_step(uint64_t step);
/* The state that belongs to a step. */
tnio_document *state_of(uint64_t step);
/* Vectors at /v00000 and so on, each of a little more than `size` bytes. */
tnio_document *sample_vectors(int64_t count, int64_t size, uint64_t seed);
void save_step(tnio_run *run, uint64_t step);
void write_text(const char *path, const char *text);
/* Replaces the first `from` in a text file. */
void edit_text(const char *path, const char *from, const char *to);
/* A negative `offset` counts from the end. */
void flip_bit(const char *path, int64_t offset);
bool exists(const char *path);
