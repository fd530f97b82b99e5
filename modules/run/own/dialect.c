#include "modules/run/dataset.h"
#include "modules/run/own/own.h"
#include "modules/run/parameters.h"

static const shape range = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST({"checksum", &any_checksum, REQUIRED}, {"bytes", &any_size, REQUIRED})};

static const shape entries = {
    SHAPE_LIST, .check = check_entries,
    .item = FIELDS({"path", &any_path, REQUIRED}, {"checksum", &any_checksum, LEFT_OUT},
                   {"bytes", &any_size, REQUIRED}, {"ranges", LIST_OF(&range), LEFT_OUT})};

static const shape manifest = {
    SHAPE_FIELDS, .fields = FIELD_LIST(VERSION_FIELD, CONFIG_FIELD, {"entries", &entries, REQUIRED},
                                       {"complete", &only_true, REQUIRED})};

static const shape state_file = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST({"path", &any_path, REQUIRED}, {"format", &any_name, REQUIRED},
                         {"layout_fingerprint", &any_checksum, REQUIRED})};

static const shape envelope = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST(VERSION_FIELD, CONFIG_FIELD, {"run_id", &any_name, REQUIRED},
                         {"state", &state_file, REQUIRED}, {"progress", &own_progress, REQUIRED})};

static const shape paths = {SHAPE_LIST, .least = 1, .item = &any_text};
static const shape not_finite = {SHAPE_FIELDS,
                                 .fields = FIELD_LIST(VERSION_FIELD, {"objects", &paths, REQUIRED},
                                                      {"part", &any_text, LEFT_OUT})};

const dialect own_dialect = {
    .name = "tnio",
    .schemas = (const schema[]){{PARAMETERS_VERSION, CONFIG, &own_parameters},
                                {"tnio-config-v1", CONFIG, &own_config},
                                {NOT_FINITE_VERSION, NOT_FINITE, &not_finite},
                                {"tnio-manifest-v1", MANIFEST, &manifest},
                                {"tnio-checkpoint-v1", ENVELOPE, &envelope},
                                {DATASET_VERSION, DATASET, &own_dataset},
                                {"tnio-parquet-dataset-v1", DATASET, &own_dataset_v1},
                                {PAGE_VERSION, ANY_ROLE, &own_page},
                                {MARK_VERSION, MARK, &own_mark},
                                {NULL, ANY_ROLE, NULL}},
    .has_ranges = true,
    .lets_config_change = true,
    .marker = "tnio-dataset-complete-v1\n"};
