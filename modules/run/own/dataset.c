/* The records of a trajectory. */
#include "modules/run/own/own.h"
#include "modules/run/table.h"

static const shape parts = {
    SHAPE_LIST, .check = check_entries,
    .item = FIELDS({"path", &any_path, REQUIRED}, {"checksum", &any_checksum, REQUIRED},
                   {"bytes", &any_size, REQUIRED}, {"rows", &any_size, REQUIRED})};

static const shape columns = {
    SHAPE_LIST, .least = 1, .check = check_columns,
    .item = FIELDS({"name", &any_name, REQUIRED}, {"type", &any_name, REQUIRED})};

const shape own_dataset = {SHAPE_FIELDS, .fields = FIELD_LIST(VERSION_FIELD, CONFIG_FIELD,
                                                              {"columns", &columns, REQUIRED},
                                                              {"parts", &parts, REQUIRED},
                                                              {"complete", &any_bool, REQUIRED})};

const shape own_mark = {SHAPE_FIELDS,
                        .fields = FIELD_LIST(VERSION_FIELD, {"parts", &any_size, REQUIRED},
                                             {"checksum", &any_checksum, REQUIRED})};
