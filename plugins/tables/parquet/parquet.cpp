/* Tables as Parquet files, through Arrow's C++ library. All work is done on the caller's thread and
 * with the system's allocator: Arrow's thread pools are never started. The only thread is an idle
 * one of jemalloc's, which libarrow starts as it is loaded. */
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/config.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>

#include "plugins/tables/parquet/columns.h"

namespace {

constexpr int64_t rows_per_group = 1 << 20;
constexpr int64_t values_per_batch = 1 << 18;
/* Each batch costs some time for each column, so a wide table gets larger ones. */
constexpr int64_t values_per_column = 512;
/* What decoding may take. A vector of booleans needs the most for each byte of its file. */
constexpr int64_t spare_memory = 128 << 20, memory_per_byte = 128;

/* Stops the work after a call of tnio's or a callback has set the error. */
struct passed_on {
    tnio_status status;
};

void pass_on(tnio_status status) {
    if (status != TNIO_OK) {
        throw passed_on{status};
    }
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

std::shared_ptr<arrow::RecordBatch> wrap_table(const tnio_table &table) {
    arrow::FieldVector fields;
    arrow::ArrayVector columns;
    for (int64_t i = 0; i < table.num_columns; i++) {
        columns.push_back(arrow::MakeArray(wrap_column(table, i)));
        check_text(*columns.back(), table.names[i]);
        fields.push_back(
            arrow::field(table.names[i], columns.back()->type(), columns.back()->null_count() > 0));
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
                      ->enable_write_page_index()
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

/* A few bytes can claim one row of billions of items, so Arrow gets only so much memory. */
class capped_pool : public arrow::ProxyMemoryPool {
  public:
    explicit capped_pool(int64_t most) : ProxyMemoryPool(arrow::system_memory_pool()), cap(most) {
    }
    arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t **out) override {
        return fits(size) ? ProxyMemoryPool::Allocate(size, alignment, out) : refusal();
    }
    arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment,
                             uint8_t **data) override {
        return fits(size - old_size) ? ProxyMemoryPool::Reallocate(old_size, size, alignment, data)
                                     : refusal();
    }
    bool was_reached = false;

  private:
    bool fits(int64_t more) const {
        return more <= cap - bytes_allocated();
    }
    arrow::Status refusal() {
        was_reached = true;
        return arrow::Status::OutOfMemory("past the cap");
    }
    int64_t cap;
};

/* So many rows as have about values_per_batch values, going by the footer. */
int64_t rows_per_batch(const parquet::FileMetaData &footer) {
    double values = 1;
    for (int group = 0; group < footer.num_row_groups(); group++) {
        auto chunks = footer.RowGroup(group);
        for (int i = 0; i < chunks->num_columns(); i++) {
            values +=
                static_cast<double>(std::max<int64_t>(chunks->ColumnChunk(i)->num_values(), 0));
        }
    }
    auto wanted = std::max(values_per_batch, values_per_column * footer.num_columns());
    double rows = static_cast<double>(wanted) * static_cast<double>(footer.num_rows()) / values;
    return static_cast<int64_t>(std::clamp<double>(rows, 1, values_per_batch));
}

std::unique_ptr<parquet::arrow::FileReader> open_file(const void *data, int64_t size,
                                                      arrow::MemoryPool *pool) {
    parquet::ReaderProperties limits(pool);
    /* A damaged footer must not claim more items than the file has bytes. */
    auto most = static_cast<int32_t>(std::clamp<int64_t>(size, 1, INT32_MAX));
    limits.set_thrift_string_size_limit(most);
    limits.set_thrift_container_size_limit(std::min(most, limits.thrift_container_size_limit()));
    limits.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties serial(false);
    serial.set_pre_buffer(false);
    auto bytes = std::make_shared<arrow::Buffer>(static_cast<const uint8_t *>(data), size);
    parquet::arrow::FileReaderBuilder file;
    check(file.Open(std::make_shared<arrow::io::BufferReader>(bytes), limits));
    serial.set_batch_size(rows_per_batch(*file.raw_reader()->metadata()));
    return take(file.memory_pool(pool)->properties(serial)->Build());
}

std::unique_ptr<arrow::RecordBatchReader> open_batches(parquet::arrow::FileReader &file) {
#if ARROW_VERSION_MAJOR >= 19
    return take(file.GetRecordBatchReader());
#else
    std::unique_ptr<arrow::RecordBatchReader> batches;
    check(file.GetRecordBatchReader(&batches));
    return batches;
#endif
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

void read_file(parquet::arrow::FileReader &file, tnio_rows_fn receive, void *user,
               tnio_error **err) {
    auto footer = file.parquet_reader()->metadata();
    for (int i = 0; i < footer->num_columns(); i++) {
        arrow::StringScalar path(footer->schema()->Column(i)->path()->ToDotString());
        if (!path.ValidateFull().ok()) {
            throw std::runtime_error("a column's name is not UTF-8");
        }
    }
    std::shared_ptr<arrow::Schema> schema;
    check(file.GetSchema(&schema));
    std::vector<unpacked_column> unpacked;
    for (const auto &field : schema->fields()) {
        unpacked.push_back({field->name(), type_of(*field), {}, {}, {}});
    }
    std::vector<const char *> names, types;
    std::vector<const int64_t *> offsets;
    static const int64_t no_items = 0;
    for (const unpacked_column &column : unpacked) {
        names.push_back(column.name.c_str());
        types.push_back(column.type.c_str());
        offsets.push_back(column.type == "text" || column.type.ends_with("[]") ? &no_items
                                                                               : nullptr);
    }
    if (names.empty()) {
        throw std::runtime_error("it has no columns");
    }
    tnio_value *map = nullptr;
    pass_on(tnio_value_new(&map, err));
    std::unique_ptr<tnio_value, decltype(&tnio_value_free)> metadata(map, tnio_value_free);
    pass_on(tnio_value_set_map(map, err));
    /* arrow-rs has a schema's metadata only in the second place. */
    copy_metadata(footer->key_value_metadata().get(), map, err);
    copy_metadata(schema->metadata().get(), map, err);

    std::vector<const void *> columns(names.size());
    std::vector<const uint8_t *> present(names.size());
    tnio_table rows = {sizeof rows,    0,   schema->num_fields(), names.data(),   types.data(),
                       columns.data(), map, footer->num_rows(),   offsets.data(), present.data()};
    int64_t total = 0;
    auto batches = open_batches(file);
    while (auto batch = take(batches->Next())) {
        check(batch->Validate());
        for (size_t i = 0; i < columns.size(); i++) {
            columns[i] = unpacked[i].unpack(*batch->column(static_cast<int>(i)));
            offsets[i] = offsets[i] ? unpacked[i].offsets.data() : nullptr;
            present[i] = unpacked[i].present.empty() ? nullptr : unpacked[i].present.data();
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
    capped_pool pool(spare_memory + memory_per_byte * size);
    return guard(TNIO_ERR_CORRUPT, err, [&] {
        try {
            read_file(*open_file(data, size, &pool), receive, user, err);
        } catch (const std::exception &) {
            if (pool.was_reached) {
                pass_on(report(err, TNIO_ERR_LIMIT,
                               "its rows need far more memory than a file of its size may take"));
            }
            throw;
        }
    });
}

const tnio_table_format format = {
    .struct_size = sizeof format,
    .flags = TNIO_TABLE_HOLDS_MISSING,
    .interface = TNIO_TABLE_INTERFACE,
    .id = "parquet",
    .alias = nullptr,
    .summary = "Apache Parquet, for the parts of a trajectory",
    .encode = encode,
    .decode = decode,
    .prepare = nullptr,
};

} // namespace

TNIO_LINKED_PLUGIN(parquet, TNIO_PLUGIN_VERSION, &format)
