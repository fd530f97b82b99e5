/* Tables as Parquet files, through Arrow's C++ library. All work is done on the caller's thread and
 * with the system's allocator: Arrow's thread pools are never started. The only thread is an idle
 * one of jemalloc's, which libarrow starts as it is loaded. */
#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>
#include <tnio/table.h>

#include <algorithm>
#include <cstring>

namespace {

constexpr int64_t rows_per_group = 1 << 20;
constexpr int64_t values_per_batch = 1 << 18;

struct column_type {
    const char *name;
    const std::shared_ptr<arrow::DataType> &(*in_arrow)();
};
constexpr column_type column_types[] = {{"f32", arrow::float32}, {"f64", arrow::float64},
                                        {"i32", arrow::int32},   {"i64", arrow::int64},
                                        {"u64", arrow::uint64},  {"bool", arrow::boolean}};

/* Stops the work after a call of tnio's or a callback has set the error. */
struct passed_on {
    tnio_status status;
};

void pass_on(tnio_status status) {
    if (status != TNIO_OK) {
        throw passed_on{status};
    }
}

void check(const arrow::Status &status) {
    if (status.IsOutOfMemory()) {
        throw std::bad_alloc();
    }
    if (!status.ok()) {
        throw std::runtime_error(status.message());
    }
}

template <typename T> T take(arrow::Result<T> result) {
    check(result.status());
    return std::move(result).ValueUnsafe();
}

/* Arrow's messages quote bytes of the file, and may have several lines. */
tnio_status report(tnio_error **err, tnio_status status, const char *cause) {
    char line[400] = "";
    for (size_t i = 0; i + 1 < sizeof line && cause[i] && cause[i] != '\n'; i++) {
        line[i] = cause[i] >= ' ' && cause[i] <= '~' ? cause[i] : '?';
    }
    return tnio_error_set(err, status, line);
}

/* No exception gets past this. */
template <typename Work> tnio_status guard(tnio_status blame, tnio_error **err, Work work) {
    try {
        work();
        return TNIO_OK;
    } catch (const passed_on &fault) {
        return fault.status;
    } catch (const std::bad_alloc &) {
        return report(err, TNIO_ERR_MEMORY, "out of memory");
    } catch (const parquet::ParquetStatusException &fault) {
        return report(err, fault.status().IsOutOfMemory() ? TNIO_ERR_MEMORY : blame, fault.what());
    } catch (const std::exception &fault) {
        /* Arrow passes some failures of its allocator on as text alone. */
        bool is_memory = std::strstr(fault.what(), "Out of memory") != nullptr;
        return report(err, is_memory ? TNIO_ERR_MEMORY : blame, fault.what());
    } catch (...) {
        return report(err, TNIO_ERR_PLUGIN, "the Parquet library failed");
    }
}

std::shared_ptr<arrow::Array> wrap_column(const char *type_name, const void *values, int64_t rows) {
    const auto *known = std::ranges::find_if(
        column_types, [&](const column_type &type) { return !std::strcmp(type.name, type_name); });
    if (known == std::end(column_types)) {
        throw std::runtime_error(std::string("there is no column type \"") + type_name + '"');
    }
    const auto &type = known->in_arrow();
    const auto *bytes = static_cast<const uint8_t *>(values);
    auto data = type->id() == arrow::Type::BOOL
                    ? take(arrow::internal::BytesToBits({bytes, static_cast<size_t>(rows)},
                                                        arrow::system_memory_pool()))
                    : std::make_shared<arrow::Buffer>(bytes, rows * type->byte_width());
    return arrow::MakeArray(arrow::ArrayData::Make(type, rows, {nullptr, data}, 0));
}

std::shared_ptr<arrow::RecordBatch> wrap_table(const tnio_table &table) {
    arrow::FieldVector fields;
    arrow::ArrayVector columns;
    for (int64_t i = 0; i < table.num_columns; i++) {
        columns.push_back(wrap_column(table.types[i], table.columns[i], table.num_rows));
        fields.push_back(arrow::field(table.names[i], columns.back()->type(), false));
    }
    auto metadata = std::make_shared<arrow::KeyValueMetadata>();
    for (int64_t i = 0; i < tnio_value_count(table.metadata); i++) {
        const char *text = tnio_value_text(tnio_value_at(table.metadata, i));
        const char *key = tnio_value_key(table.metadata, i);
        if (!key || !text) {
            throw std::runtime_error("the metadata must be a map of text");
        }
        metadata->Append(key, text);
    }
    return arrow::RecordBatch::Make(arrow::schema(fields, metadata), table.num_rows, columns);
}

std::shared_ptr<arrow::Buffer> write_file(const arrow::RecordBatch &rows) {
    arrow::MemoryPool *pool = arrow::system_memory_pool();
    /* Plain and not compressed, since codecs are optional in other readers. */
    auto layout = parquet::WriterProperties::Builder()
                      .memory_pool(pool)
                      ->compression(arrow::Compression::UNCOMPRESSED)
                      ->disable_dictionary()
                      ->enable_page_checksum()
                      ->max_row_group_length(rows_per_group)
                      ->build();
    /* This stores the metadata twice: as Parquet's keys, and within Arrow's schema. */
    auto with_schema =
        parquet::ArrowWriterProperties::Builder().store_schema()->set_use_threads(false)->build();
    auto file = take(arrow::io::BufferOutputStream::Create(4096, pool));
    auto writer =
        take(parquet::arrow::FileWriter::Open(*rows.schema(), pool, file, layout, with_schema));
    check(writer->WriteRecordBatch(rows));
    check(writer->Close());
    return take(file->Finish());
}

tnio_status encode(const tnio_table *table, tnio_bytes_fn write, void *user, tnio_error **err) {
    return guard(TNIO_ERR_ARGUMENT, err, [&] {
        auto file = write_file(*wrap_table(*table));
        pass_on(write(user, file->data(), file->size(), err));
    });
}

std::unique_ptr<parquet::arrow::FileReader> open_file(const void *data, int64_t size) {
    arrow::MemoryPool *pool = arrow::system_memory_pool();
    parquet::ReaderProperties limits(pool);
    /* A damaged footer must not claim more items than the file has bytes. */
    auto most = static_cast<int32_t>(std::clamp<int64_t>(size, 1, INT32_MAX));
    limits.set_thrift_string_size_limit(most);
    limits.set_thrift_container_size_limit(std::min(most, limits.thrift_container_size_limit()));
    limits.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties serial(false);
    serial.set_pre_buffer(false);
    auto bytes = std::make_shared<arrow::Buffer>(static_cast<const uint8_t *>(data), size);
    auto file =
        parquet::ParquetFileReader::Open(std::make_shared<arrow::io::BufferReader>(bytes), limits);
    serial.set_batch_size(
        std::max<int64_t>(values_per_batch / std::max(file->metadata()->num_columns(), 1), 1));
    return take(parquet::arrow::FileReader::Make(pool, std::move(file), serial));
}

const char *type_of(const arrow::Field &field) {
    if (field.name().find('\0') != std::string::npos) {
        throw std::runtime_error("a column has a zero byte in its name");
    }
    for (const column_type &type : column_types) {
        if (field.type()->Equals(type.in_arrow())) {
            return type.name;
        }
    }
    throw std::runtime_error("the column \"" + field.name() + "\" has the type " +
                             field.type()->ToString() + ", not f32, f64, i32, i64, u64 or bool");
}

/* Other writers may add entries that are not text. Those are left out. */
void copy_metadata(const arrow::KeyValueMetadata *from, tnio_value *into, tnio_error **err) {
    for (int64_t i = 0; from && i < from->size(); i++) {
        const std::string &key = from->key(i), &text = from->value(i);
        if (key == "ARROW:schema" || (key + text).find('\0') != std::string::npos) {
            continue;
        }
        tnio_error *fault = nullptr;
        tnio_value_set_text(tnio_value_put(into, key.c_str(), &fault), text.c_str(), &fault);
        tnio_status status = tnio_error_status(fault);
        tnio_error_free(fault);
        if (status == TNIO_ERR_MEMORY) {
            pass_on(report(err, status, "out of memory"));
        } else if (status != TNIO_OK) {
            tnio_value_remove(into, key.c_str());
        }
    }
}

/* Booleans are unpacked into `flags`. */
const void *values_of(const arrow::RecordBatch &batch, int index, std::vector<uint8_t> &flags) {
    auto column = batch.column(index);
    if (column->null_count() != 0) {
        throw std::runtime_error("the column \"" + batch.column_name(index) + "\" has a null");
    }
    if (column->type_id() != arrow::Type::BOOL) {
        return column->data()->GetValues<uint8_t>(1,
                                                  column->offset() * column->type()->byte_width());
    }
    flags.resize(static_cast<size_t>(column->length()));
    for (int64_t row = 0; row < column->length(); row++) {
        flags[static_cast<size_t>(row)] = static_cast<arrow::BooleanArray &>(*column).Value(row);
    }
    return flags.data();
}

void read_file(parquet::arrow::FileReader &file, tnio_rows_fn receive, void *user,
               tnio_error **err) {
    std::shared_ptr<arrow::Schema> schema;
    check(file.GetSchema(&schema));
    std::vector<const char *> names, types;
    for (const auto &field : schema->fields()) {
        names.push_back(field->name().c_str());
        types.push_back(type_of(*field));
    }
    if (names.empty()) {
        throw std::runtime_error("it has no columns");
    }
    tnio_value *map = nullptr;
    pass_on(tnio_value_new(&map, err));
    std::unique_ptr<tnio_value, decltype(&tnio_value_free)> metadata(map, tnio_value_free);
    pass_on(tnio_value_set_map(map, err));
    auto footer = file.parquet_reader()->metadata();
    /* arrow-rs has a schema's metadata only in the second place. */
    copy_metadata(footer->key_value_metadata().get(), map, err);
    copy_metadata(schema->metadata().get(), map, err);

    std::vector<const void *> columns(names.size());
    std::vector<std::vector<uint8_t>> flags(names.size());
    tnio_table rows = {sizeof rows,    0,   schema->num_fields(), names.data(), types.data(),
                       columns.data(), map, footer->num_rows(),   nullptr};
    int64_t total = 0;
    auto batches = take(file.GetRecordBatchReader());
    while (auto batch = take(batches->Next())) {
        check(batch->Validate());
        for (size_t i = 0; i < columns.size(); i++) {
            columns[i] = values_of(*batch, static_cast<int>(i), flags[i]);
        }
        rows.num_rows = batch->num_rows();
        total += rows.num_rows;
        if (total > rows.total_rows) {
            throw std::runtime_error("it has more rows than its footer says");
        }
        pass_on(receive(user, &rows, err));
    }
    if (total != footer->num_rows()) {
        throw std::runtime_error("it has " + std::to_string(total) + " rows, and its footer says " +
                                 std::to_string(footer->num_rows()));
    }
    if (total == 0) {
        pass_on(receive(user, &rows, err));
    }
}

tnio_status decode(const void *data, int64_t size, tnio_rows_fn receive, void *user,
                   tnio_error **err) {
    return guard(TNIO_ERR_CORRUPT, err,
                 [&] { read_file(*open_file(data, size), receive, user, err); });
}

const tnio_table_format format = {
    .struct_size = sizeof format,
    .flags = 0,
    .interface = TNIO_TABLE_INTERFACE,
    .id = "parquet",
    .alias = nullptr,
    .summary = "Apache Parquet, for the parts of a trajectory",
    .encode = encode,
    .decode = decode,
};

} // namespace

TNIO_LINKED_PLUGIN(parquet, TNIO_PLUGIN_VERSION, &format)
