#include "store/dataset.hpp"

#include <algorithm>
#include <cstring>

#include "model/error.hpp"
#include "store/format.hpp"

namespace gpucensus::h5 {
namespace {

// Strings are read in slabs of about this size: one long text makes every row of its column that wide.
constexpr std::size_t slab_bytes = std::size_t{1} << 23U;

Handle open_dataset(hid_t group, const std::string& name) {
  Handle object = open_member(group, name);
  if (H5Iget_type(object) != H5I_DATASET) throw Error("is not a dataset");
  return object;
}

// HDF5 would silently clamp a number that does not fit.
Handle strict_conversion() {
  Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  const auto refuse_overflow = [](H5T_conv_except_t what, hid_t, hid_t, void*, void*, void*) {
    return what == H5T_CONV_EXCEPT_RANGE_HI || what == H5T_CONV_EXCEPT_RANGE_LOW ? H5T_CONV_ABORT
                                                                                 : H5T_CONV_UNHANDLED;
  };
  check(H5Pset_type_conv_cb(transfer, refuse_overflow, nullptr));
  return transfer;
}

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
  check_storage();
  rank_ = check(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset_)), extent_.data(), nullptr));
}

void Dataset::check_storage() const {
  const Handle properties(H5Dget_create_plist(dataset_));
  const H5D_layout_t layout = H5Pget_layout(properties);
  if (layout == H5D_VIRTUAL || check(H5Pget_external_count(properties)) > 0) {
    throw Error("keeps its data in another file, which a census may not do");
  }
  if (layout != H5D_CHUNKED) return;
  std::array<hsize_t, H5S_MAX_RANK> chunk{1, 1};
  check(H5Pget_chunk(properties, H5S_MAX_RANK, chunk.data()));
  if (chunk[0] * chunk[1] > max_chunk_bytes / std::max<std::size_t>(H5Tget_size(type_), 1)) {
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
  if (kind != H5T_STRING) throw Error("holds neither numbers nor text");
  if (H5Tget_size(type_) > max_text_bytes)
    throw Error("has texts past the limit of {} bytes", max_text_bytes);
  return ValueType::text;
}

std::size_t Dataset::decoded_bytes() const {
  if (type() == ValueType::text) return rows() * std::max(sizeof(std::string), H5Tget_size(type_));
  return rows() * width() * (rank_ == 2 && H5Tget_size(type_) <= 4 ? sizeof(std::int32_t) : sizeof(double));
}

template <class Number>
std::vector<Number> Dataset::read_numbers(hid_t memory_type) const {
  if (type() == ValueType::text) throw Error("holds text, not numbers");
  std::vector<Number> values(rows() * width());
  if (!values.empty())
    check(H5Dread(dataset_, memory_type, H5S_ALL, H5S_ALL, strict_conversion(), values.data()));
  return values;
}

std::vector<std::string> Dataset::read_texts() const {
  const bool variable = check(H5Tis_variable_str(type_)) > 0;
  const bool space_padded = H5Tget_strpad(type_) == H5T_STR_SPACEPAD;
  const std::size_t stride = variable ? sizeof(char*) : H5Tget_size(type_);
  const Handle file_space(H5Dget_space(dataset_));
  std::vector<std::string> texts;
  texts.reserve(rows());
  std::vector<char> slab;
  while (texts.size() < rows()) {
    const hsize_t first = texts.size();
    const hsize_t count = std::min<hsize_t>(rows() - first, slab_bytes / stride);
    slab.assign(count * stride, '\0');
    check(H5Sselect_hyperslab(file_space, H5S_SELECT_SET, &first, nullptr, &count, nullptr));
    check(H5Dread(dataset_, type_, Handle(H5Screate_simple(1, &count, nullptr)), file_space, H5P_DEFAULT,
                  slab.data()));
    for (const char* element = slab.data(); element != slab.data() + slab.size(); element += stride) {
      if (variable) {
        char* text = nullptr;
        std::memcpy(static_cast<void*>(&text), element, stride);
        texts.emplace_back(text ? text : "");
        H5free_memory(text);
      } else {
        std::string& text = texts.emplace_back(element, strnlen(element, stride));
        if (space_padded) text.erase(text.find_last_not_of(' ') + 1);
      }
    }
  }
  if (std::any_of(texts.begin(), texts.end(),
                  [](const auto& text) { return text.size() > max_text_bytes; })) {
    throw Error("has texts past the limit of {} bytes", max_text_bytes);
  }
  return texts;
}

Column::Values Dataset::read_column() const {
  if (type() == ValueType::integer) return read_numbers<std::int64_t>(H5T_NATIVE_INT64);
  if (type() == ValueType::real) return read_numbers<double>(H5T_NATIVE_DOUBLE);
  return read_texts();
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
  auto gaps = read_numbers<Gap>(H5T_NATIVE_UINT8);
  for (const Gap gap : gaps) {
    if (gap > Gap::timeout) throw Error("holds {}, which is no reason for a gap", static_cast<int>(gap));
  }
  return gaps;
}

}  // namespace gpucensus::h5
