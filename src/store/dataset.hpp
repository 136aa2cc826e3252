#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/column.hpp"
#include "model/sm_matrix.hpp"
#include "store/hdf5.hpp"

namespace gpucensus::h5 {

// Throws for anything but a plain link, so that a census cannot make us open another file.
Handle open_member(hid_t group, const std::string& name);
bool has_member(hid_t group, const std::string& name);
std::vector<std::string> member_names(hid_t group);

// A dataset of a file that anyone may have rewritten. Opening it reads no data.
class Dataset {
 public:
  Dataset(hid_t group, const std::string& name);

  hid_t id() const { return dataset_; }
  int rank() const { return rank_; }
  std::size_t rows() const { return extent_[0]; }
  std::size_t width() const { return extent_[1]; }
  // Throws for a type that no column can hold.
  ValueType type() const;
  // The memory that its values will take, at least.
  std::size_t decoded_bytes() const;

  Column::Values read_column() const;
  SmMatrix::Values read_matrix() const;
  std::vector<Gap> read_gaps() const;

 private:
  // Throws for storage that a census may not have.
  void read_storage();
  std::size_t rows_per_slab(std::size_t wanted) const;
  void read_slab(hsize_t first, hsize_t count, hid_t memory_type, hid_t transfer, void* buffer) const;
  template <class Number>
  std::vector<Number> read_numbers(hid_t memory_type) const;
  std::vector<std::string> read_fixed_texts() const;
  std::vector<std::string> read_variable_texts() const;

  Handle dataset_;
  Handle type_;
  int rank_ = 0;
  std::array<hsize_t, H5S_MAX_RANK> extent_{1, 1};
  // No rows unless the dataset is chunked.
  std::array<hsize_t, H5S_MAX_RANK> chunk_{0, 1};
};

}  // namespace gpucensus::h5
