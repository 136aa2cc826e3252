#include "store/dataset.hpp"

#include <algorithm>
#include <cstring>
#include <memory_resource>

#include "model/error.hpp"
#include "store/crash_guard.hpp"
#include "store/format.hpp"

namespace gpucensus::h5 {
namespace {

// Strings are read in slabs of about this size: one long text makes every row of its column that wide.
constexpr std::size_t slab_bytes = std::size_t{1} << 23U;
// HDF5 takes kilobytes of memory for each chunk that one call touches.
constexpr std::size_t chunks_per_slab = 1024;

Handle open_dataset(hid_t group, const std::string& name) {
  Handle object = open_member(group, name);
  if (H5Iget_type(object) != H5I_DATASET) throw Error("is not a dataset");
  return object;
}

// HDF5 would silently clamp a number that does not fit.
Handle strict_conversion(bool& overflowed) {
  Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  const auto refuse_overflow = [](H5T_conv_except_t what, hid_t, hid_t, void*, void*, void* flag) {
    if (what != H5T_CONV_EXCEPT_RANGE_HI && what != H5T_CONV_EXCEPT_RANGE_LOW) return H5T_CONV_UNHANDLED;
    *static_cast<bool*>(flag) = true;
    return H5T_CONV_ABORT;
  };
  check(H5Pset_type_conv_cb(transfer, refuse_overflow, &overflowed));
  return transfer;
}

// The memory for a column's variable-length strings, whose sizes are unknown until HDF5 asks for it.
struct TextArena {
  std::pmr::monotonic_buffer_resource memory;
  std::size_t used = 0;
  bool text_too_long = false;

  Handle transfer() {
    Handle properties(H5Pcreate(H5P_DATASET_XFER));
    const auto allocate = [](std::size_t bytes, void* owner) -> void* {
      auto& arena = *static_cast<TextArena*>(owner);
      arena.text_too_long = bytes > max_text_bytes + 1;
      arena.used += bytes;
      return arena.text_too_long || arena.used > max_chunk_bytes ? nullptr : arena.memory.allocate(bytes, 1);
    };
    const auto keep = [](void*, void*) {};
    check(H5Pset_vlen_mem_manager(properties, allocate, this, keep, nullptr));
    return properties;
  }
};

}  // namespace

bool has_member(hid_t group, const std::string& name) {
  return check(H5Lexists(group, name.c_str(), H5P_DEFAULT)) > 0;
}

Handle open_member(hid_t group, const std::string& name) {
  H5L_info_t link{};
  check(H5Lget_info(group, name.c_str(), &link, H5P_DEFAULT));
  if (link.type != H5L_TYPE_HARD) throw Error("is a soft or external link, which a census may not have");
  return Handle(H5Oopen(group, name.c_str(), H5P_DEFAULT));
}

std::vector<std::string> member_names(hid_t group) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    found.emplace_back(name);
    return found.size() > max_columns ? 1 : 0;
  };
  if (check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names)) > 0) {
    throw Error("has more than the limit of {} columns", max_columns);
  }
  std::sort(names.begin(), names.end());
  return names;
}

Dataset::Dataset(hid_t group, const std::string& name)
    : dataset_(open_dataset(group, name)), type_(H5Dget_type(dataset_)) {
  // First, since asking a virtual dataset for its extent can open its source files.
  read_storage();
  rank_ = check(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset_)), extent_.data(), nullptr));
}

void Dataset::read_storage() {
  const Handle properties(H5Dget_create_plist(dataset_));
  const H5D_layout_t layout = H5Pget_layout(properties);
  if (layout == H5D_VIRTUAL || check(H5Pget_external_count(properties)) > 0) {
    throw Error("keeps its data in another file, which a census may not do");
  }
  if (layout != H5D_CHUNKED) return;
  check(H5Pget_chunk(properties, H5S_MAX_RANK, chunk_.data()));
  if (chunk_[0] >
      max_chunk_bytes / std::max<std::size_t>(H5Tget_size(type_), 1) / std::max<hsize_t>(chunk_[1], 1)) {
    throw Error("has chunks past the limit of {} bytes", max_chunk_bytes);
  }
  for (int index = 0; index < check(H5Pget_nfilters(properties)); ++index) {
    const H5Z_filter_t filter =
        check(H5Pget_filter2(properties, index, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
    if (H5Zfilter_avail(filter) <= 0)
      throw Error("needs HDF5 filter {}; point HDF5_PLUGIN_PATH at its plugin", filter);
  }
}

ValueType Dataset::type() const {
  const H5T_class_t kind = H5Tget_class(type_);
  if (kind == H5T_INTEGER || kind == H5T_ENUM) return ValueType::integer;
  if (kind == H5T_FLOAT) return ValueType::real;
  if (kind != H5T_STRING || H5Tget_size(type_) == 0) throw Error("holds neither numbers nor text");
  if (H5Tget_size(type_) > max_text_bytes)
    throw Error("has texts past the limit of {} bytes", max_text_bytes);
  return ValueType::text;
}

std::size_t Dataset::decoded_bytes() const {
  if (type() == ValueType::text) return rows() * std::max(sizeof(std::string), H5Tget_size(type_));
  return rows() * width() * (rank_ == 2 && H5Tget_size(type_) <= 4 ? sizeof(std::int32_t) : sizeof(double));
}

std::size_t Dataset::rows_per_slab(std::size_t wanted) const {
  if (chunk_[0] == 0 || chunk_[1] == 0) return wanted;
  // Whole chunks, or each would be decompressed several times.
  const std::size_t across = (width() + chunk_[1] - 1) / chunk_[1];
  return chunk_[0] *
         std::max<std::size_t>(std::min<std::size_t>(wanted / chunk_[0], chunks_per_slab / across), 1);
}

void Dataset::read_slab(hsize_t first, hsize_t count, hid_t memory_type, hid_t transfer, void* buffer) const {
  CrashGuard::note_progress();
  if (count == rows()) {
    check(H5Dread(dataset_, memory_type, H5S_ALL, H5S_ALL, transfer, buffer));
    return;
  }
  const std::array<hsize_t, 2> start{first, 0};
  const std::array<hsize_t, 2> size{count, width()};
  const Handle file_space(H5Dget_space(dataset_));
  check(H5Sselect_hyperslab(file_space, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr));
  const Handle memory_space(H5Screate_simple(rank_, size.data(), nullptr));
  check(H5Dread(dataset_, memory_type, memory_space, file_space, transfer, buffer));
}

template <class Number>
std::vector<Number> Dataset::read_numbers(hid_t memory_type) const {
  if (type() == ValueType::text) throw Error("must hold numbers");
  std::vector<Number> values(rows() * width());
  if (values.empty()) return values;
  bool overflowed = false;
  const Handle transfer = strict_conversion(overflowed);
  const std::size_t step = rows_per_slab(rows());
  try {
    for (std::size_t first = 0; first < rows(); first += step)
      read_slab(first, std::min(step, rows() - first), memory_type, transfer, &values[first * width()]);
  } catch (const Error&) {
    if (overflowed) throw Error("holds a number that is out of range");
    throw;
  }
  return values;
}

std::vector<std::string> Dataset::read_fixed_texts() const {
  const bool space_padded = H5Tget_strpad(type_) == H5T_STR_SPACEPAD;
  const std::size_t stride = H5Tget_size(type_);
  const std::size_t step = rows_per_slab(slab_bytes / stride);
  std::vector<std::string> texts;
  texts.reserve(rows());
  std::vector<char> slab;
  while (texts.size() < rows()) {
    const std::size_t count = std::min(step, rows() - texts.size());
    slab.assign(count * stride, '\0');
    read_slab(texts.size(), count, type_, H5P_DEFAULT, slab.data());
    for (const char* element = slab.data(); element != slab.data() + slab.size(); element += stride) {
      std::string& text = texts.emplace_back(element, strnlen(element, stride));
      if (space_padded) text.erase(text.find_last_not_of(' ') + 1);
    }
  }
  return texts;
}

std::vector<std::string> Dataset::read_variable_texts() const {
  TextArena arena;
  const Handle transfer = arena.transfer();
  std::vector<const char*> pointers(rows());
  const std::size_t step = rows_per_slab(rows());
  try {
    for (std::size_t first = 0; first < rows(); first += step)
      read_slab(first, std::min(step, rows() - first), type_, transfer, static_cast<void*>(&pointers[first]));
  } catch (const Error&) {
    if (arena.text_too_long) throw Error("has texts past the limit of {} bytes", max_text_bytes);
    if (arena.used > max_chunk_bytes)
      throw Error("has more text than the limit of {} bytes", max_chunk_bytes);
    throw;
  }
  std::vector<std::string> texts;
  texts.reserve(rows());
  for (const char* text : pointers) texts.emplace_back(text ? text : "");
  return texts;
}

Column::Values Dataset::read_column() const {
  if (type() == ValueType::integer) return read_numbers<std::int64_t>(H5T_NATIVE_INT64);
  if (type() == ValueType::real) return read_numbers<double>(H5T_NATIVE_DOUBLE);
  return check(H5Tis_variable_str(type_)) > 0 ? read_variable_texts() : read_fixed_texts();
}

SmMatrix::Values Dataset::read_matrix() const {
  if (type() == ValueType::integer && H5Tget_size(type_) < 4)
    return read_numbers<std::int32_t>(H5T_NATIVE_INT32);
  if (H5Tequal(type_, H5T_NATIVE_INT32) > 0) return read_numbers<std::int32_t>(H5T_NATIVE_INT32);
  auto reals = read_numbers<double>(H5T_NATIVE_DOUBLE);
  const auto fits = [](double value) { return value >= INT32_MIN && value <= INT32_MAX; };
  if (type() == ValueType::real || !std::all_of(reals.begin(), reals.end(), fits)) return reals;
  return std::vector<std::int32_t>(reals.begin(), reals.end());
}

std::vector<Gap> Dataset::read_gaps() const {
  std::vector<Gap> gaps;
  gaps.reserve(rows());
  for (const std::int64_t code : read_numbers<std::int64_t>(H5T_NATIVE_INT64)) {
    if (code < 0 || code >= std::ssize(gap_names))
      throw Error("holds {}, which is no reason for a gap", code);
    gaps.push_back(static_cast<Gap>(code));
  }
  return gaps;
}

}  // namespace gpucensus::h5
