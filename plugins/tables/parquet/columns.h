/* The columns of table.h as Arrow's arrays, and back. Faults are thrown. It is a header since each
 * source file that includes Arrow takes long to compile. */
#pragma once

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <arrow/util/bit_util.h>
#include <tnio/table.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

inline void check(const arrow::Status &status) {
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

inline std::shared_ptr<arrow::DataType> complex_of(const std::shared_ptr<arrow::DataType> &part) {
    return arrow::struct_({arrow::field("real", part, false), arrow::field("imag", part, false)});
}

inline std::shared_ptr<arrow::DataType> number_type(const std::string &name) {
    const std::pair<const char *, std::shared_ptr<arrow::DataType>> types[] = {
        {"f32", arrow::float32()},
        {"f64", arrow::float64()},
        {"c64", complex_of(arrow::float32())},
        {"c128", complex_of(arrow::float64())},
        {"i32", arrow::int32()},
        {"i64", arrow::int64()},
        {"u64", arrow::uint64()},
        {"bool", arrow::boolean()}};
    for (const auto &[known, type] : types) {
        if (name == known) {
            return type;
        }
    }
    throw std::runtime_error("there is no column type \"" + name + '"');
}

inline std::shared_ptr<arrow::Buffer> allocate(int64_t size) {
    return take(arrow::AllocateBuffer(size, arrow::system_memory_pool()));
}

/* Copies `count` items of `width` bytes, which lie the given numbers of bytes apart. */
inline void copy_strided(uint8_t *to, int64_t to_step, const uint8_t *from, int64_t from_step,
                         int64_t count, int width) {
    for (int64_t i = 0; i < count; i++) {
        std::memcpy(to + i * to_step, from + i * from_step, static_cast<size_t>(width));
    }
}

inline std::shared_ptr<arrow::Buffer> pack_bits(const uint8_t *bytes, int64_t count) {
    auto bits = take(arrow::AllocateEmptyBitmap(count, arrow::system_memory_pool()));
    for (int64_t i = 0; i < count; i++) {
        arrow::bit_util::SetBitTo(bits->mutable_data(), i, bytes[i] != 0);
    }
    return bits;
}

inline std::shared_ptr<arrow::ArrayData> wrap_numbers(const std::string &name, const uint8_t *bytes,
                                                      int64_t first, int64_t count) {
    auto type = number_type(name);
    if (type->id() == arrow::Type::STRUCT) {
        auto part = type->field(0)->type();
        int width = part->byte_width();
        arrow::ArrayDataVector parts;
        for (int64_t half = 0; half < 2; half++) {
            auto data = allocate(count * width);
            if (count) {
                copy_strided(data->mutable_data(), width, bytes + (2 * first + half) * width,
                             2 * int64_t{width}, count, width);
            }
            parts.push_back(arrow::ArrayData::Make(part, count, {nullptr, data}, 0));
        }
        return arrow::ArrayData::Make(type, count, {nullptr}, parts, 0);
    }
    if (type->id() == arrow::Type::BOOL) {
        return arrow::ArrayData::Make(type, count, {nullptr, pack_bits(bytes + first, count)}, 0);
    }
    int64_t width = type->byte_width();
    auto data = std::make_shared<arrow::Buffer>(bytes + first * width, count * width);
    return arrow::ArrayData::Make(type, count, {nullptr, data}, 0);
}

inline std::shared_ptr<arrow::ArrayData> wrap_values(const tnio_table &table, int64_t index) {
    std::string type = table.types[index], name = table.names[index];
    /* Arrow wants an address even for no bytes. */
    const auto *bytes =
        static_cast<const uint8_t *>(table.columns[index] ? table.columns[index] : &table);
    int64_t rows = table.num_rows;
    if (type != "text" && !type.ends_with("[]")) {
        return wrap_numbers(type, bytes, 0, rows);
    }
    bool has_offsets = table.struct_size >= offsetof(tnio_table, offsets) + sizeof table.offsets;
    const int64_t *offsets = has_offsets && table.offsets ? table.offsets[index] : nullptr;
    if (!offsets || offsets[0] < 0 || !std::is_sorted(offsets, offsets + rows + 1)) {
        throw std::runtime_error("the column \"" + name + "\" needs offsets that never fall");
    }
    int64_t first = offsets[0], count = offsets[rows] - first;
    if (count > INT32_MAX) {
        throw std::runtime_error("the column \"" + name + "\" has too many items for one file");
    }
    auto starts = allocate((rows + 1) * 4);
    std::transform(offsets, offsets + rows + 1, reinterpret_cast<int32_t *>(starts->mutable_data()),
                   [&](int64_t offset) { return static_cast<int32_t>(offset - first); });
    if (type == "text") {
        auto text = std::make_shared<arrow::Buffer>(bytes + first, count);
        return arrow::ArrayData::Make(arrow::utf8(), rows, {nullptr, starts, text}, 0);
    }
    auto items = wrap_numbers(type.substr(0, type.size() - 2), bytes, first, count);
    return arrow::ArrayData::Make(arrow::list(arrow::field("element", items->type, false)), rows,
                                  {nullptr, starts}, {items}, 0);
}

inline std::shared_ptr<arrow::ArrayData> wrap_column(const tnio_table &table, int64_t index) {
    auto column = wrap_values(table, index);
    bool has_present = table.struct_size >= offsetof(tnio_table, present) + sizeof table.present;
    if (has_present && table.present && table.present[index]) {
        column->buffers[0] = pack_bits(table.present[index], table.num_rows);
        column->SetNullCount(arrow::kUnknownNullCount);
    }
    return column;
}

inline void check_text(const arrow::Array &column, const std::string &name) {
    if (arrow::is_string(column.type_id()) && !column.ValidateFull().ok()) {
        throw std::runtime_error("the column \"" + name + "\" has text that is not UTF-8");
    }
}

/* Other writers let fields be null, so that is not compared. "" if there is no such number. */
inline std::string number_name(const arrow::DataType &type) {
    if (type.id() == arrow::Type::STRUCT) {
        bool is_complex = type.num_fields() == 2 && type.field(0)->name() == "real" &&
                          type.field(1)->name() == "imag" &&
                          type.field(0)->type()->Equals(type.field(1)->type());
        auto part = is_complex ? type.field(0)->type()->id() : arrow::Type::NA;
        return part == arrow::Type::FLOAT ? "c64" : part == arrow::Type::DOUBLE ? "c128" : "";
    }
    for (const char *name : {"f32", "f64", "i32", "i64", "u64", "bool"}) {
        if (type.Equals(number_type(name))) {
            return name;
        }
    }
    return "";
}

inline std::string type_of(const arrow::Field &field) {
    if (field.name().find('\0') != std::string::npos) {
        throw std::runtime_error("a column has a zero byte in its name");
    }
    const arrow::DataType &type = *field.type();
    if (arrow::is_string(type.id())) {
        return "text";
    }
    bool is_vector = arrow::is_list(type.id());
    std::string name = number_name(is_vector ? *type.field(0)->type() : type);
    if (name.empty()) {
        throw std::runtime_error("the column \"" + field.name() + "\" has the type " +
                                 type.ToString() + ", which no trajectory has");
    }
    return is_vector ? name + "[]" : name;
}

/* One column of a batch, laid out as table.h has it. */
struct unpacked_column {
    std::string name, type;
    std::vector<uint8_t> bytes, present;
    std::vector<int64_t> offsets;

    void refuse_nulls(const arrow::Array &array, int64_t whole_values) const {
        if (array.null_count() != whole_values) {
            throw std::runtime_error("the column \"" + name + "\" has a null within a value");
        }
    }

    static const uint8_t *bytes_of(const arrow::Array &array) {
        return array.data()->GetValues<uint8_t>(1, array.offset() * array.type()->byte_width());
    }

    const void *numbers(const arrow::Array &array) {
        int64_t count = array.length();
        if (array.type_id() == arrow::Type::BOOL) {
            bytes.resize(static_cast<size_t>(count));
            for (int64_t i = 0; i < count; i++) {
                bytes[static_cast<size_t>(i)] =
                    static_cast<const arrow::BooleanArray &>(array).Value(i);
            }
        } else if (array.type_id() == arrow::Type::STRUCT) {
            int64_t width = array.type()->field(0)->type()->byte_width();
            bytes.resize(static_cast<size_t>(2 * count * width));
            for (int half = 0; count && half < 2; half++) {
                auto part = take(static_cast<const arrow::StructArray &>(array).GetFlattenedField(
                    half, arrow::system_memory_pool()));
                refuse_nulls(*part, array.null_count());
                copy_strided(bytes.data() + half * width, 2 * width, bytes_of(*part), width, count,
                             static_cast<int>(width));
            }
        } else {
            return bytes_of(array);
        }
        return bytes.data();
    }

    /* Fills the offsets, from 0, and gives the position of the first item. */
    template <typename Array> int64_t take_offsets(const Array &array) {
        offsets.resize(static_cast<size_t>(array.length()) + 1);
        for (size_t row = 0; row < offsets.size(); row++) {
            offsets[row] = array.value_offset(static_cast<int64_t>(row)) - array.value_offset(0);
        }
        return array.value_offset(0);
    }

    template <typename Array> const void *text(const arrow::Array &column) {
        const auto &array = static_cast<const Array &>(column);
        return array.raw_data() + take_offsets(array);
    }

    template <typename Array> const void *vectors(const arrow::Array &column) {
        const auto &array = static_cast<const Array &>(column);
        int64_t first = take_offsets(array);
        auto items = array.values()->Slice(first, offsets.back());
        refuse_nulls(*items, 0);
        return numbers(*items);
    }

    const void *unpack(const arrow::Array &column) {
        check_text(column, name);
        check(column.ValidateFull());
        present.resize(static_cast<size_t>(column.null_count() ? column.length() : 0));
        for (size_t row = 0; row < present.size(); row++) {
            present[row] = column.IsValid(static_cast<int64_t>(row));
        }
        switch (column.type_id()) {
        case arrow::Type::STRING:
            return text<arrow::StringArray>(column);
        case arrow::Type::LARGE_STRING:
            return text<arrow::LargeStringArray>(column);
        case arrow::Type::LIST:
            return vectors<arrow::ListArray>(column);
        case arrow::Type::LARGE_LIST:
            return vectors<arrow::LargeListArray>(column);
        case arrow::Type::FIXED_SIZE_LIST:
            return vectors<arrow::FixedSizeListArray>(column);
        default:
            return numbers(column);
        }
    }
};
