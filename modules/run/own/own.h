/* tnio's own schemas (docs/formats/run-files.md). */
#pragma once

#include "modules/run/dialect.h"

extern const shape own_config, own_parameters, own_progress, own_rng, own_dataset, own_mark;
extern const shape own_dataset_v1, own_page;
