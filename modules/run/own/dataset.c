/* The records of a trajectory. */
#include "modules/run/dataset.h"
#include "modules/run/own/own.h"

#define FILE_FIELDS                                                                                \
    {"path", &any_path, REQUIRED}, {"checksum", &any_checksum, REQUIRED}, {                        \
        "bytes", &any_size, REQUIRED                                                               \
    }

static const shape column = {SHAPE_FIELDS, .fields = FIELD_LIST({"name", &any_name, REQUIRED},
                                                                {"type", &any_name, REQUIRED})};
static const shape any_columns = {SHAPE_LIST, .check = check_columns, .item = &column};
static const shape some_columns = {SHAPE_LIST, .least = 1, .check = check_columns, .item = &column};
static const shape earlier = {SHAPE_FIELDS, .fields = FIELD_LIST(FILE_FIELDS)};

static const shape part = {SHAPE_FIELDS,
                           .fields = FIELD_LIST(FILE_FIELDS, {"rows", &any_size, REQUIRED},
                                                {"columns", &some_columns, LEFT_OUT},
                                                {"lost", &only_true, LEFT_OUT})};
static const shape page_of_parts = {SHAPE_LIST, .least = PAGE_PARTS, .most = PAGE_PARTS,
                                    .item = &part};

const shape own_page = {SHAPE_FIELDS,
                        .fields = FIELD_LIST(VERSION_FIELD, {"earlier", &earlier, LEFT_OUT},
                                             {"parts", &page_of_parts, REQUIRED})};

const shape own_dataset = {SHAPE_FIELDS, .fields = FIELD_LIST(VERSION_FIELD, CONFIG_FIELD,
                                                              {"columns", &any_columns, REQUIRED},
                                                              {"earlier", &earlier, LEFT_OUT},
                                                              {"parts", LIST_OF(&part), REQUIRED},
                                                              {"complete", &any_bool, REQUIRED})};

static const shape parts_v1 = {SHAPE_LIST,
                               .item = FIELDS(FILE_FIELDS, {"rows", &any_size, REQUIRED})};

const shape own_dataset_v1 = {
    SHAPE_FIELDS,
    .fields = FIELD_LIST(VERSION_FIELD, CONFIG_FIELD, {"columns", &some_columns, REQUIRED},
                         {"parts", &parts_v1, REQUIRED}, {"complete", &any_bool, REQUIRED})};

const shape own_mark = {SHAPE_FIELDS,
                        .fields = FIELD_LIST(VERSION_FIELD, {"parts", &any_size, REQUIRED},
                                             {"checksum", &any_checksum, REQUIRED})};
