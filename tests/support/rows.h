/* Trajectories with one row for each step. */
#pragma once

#include "tests/support/runs.h"

#define STEP_COLUMNS "step:u64, energy:f64"

tnio_status try_step(tnio_trajectory *rows, uint64_t step);
void append_step(tnio_trajectory *rows, uint64_t step);
/* `steps` is such as "1 2 3". */
void assert_steps(const char *path, const char *steps, bool is_complete);
/* The name, inode and time of change of a directory and of each entry. */
void describe_files(const char *directory, buffer *out);
