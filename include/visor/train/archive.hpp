#pragma once

#include "visor/core/host.hpp"

#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "visor/train/checkpoint_file.hpp"

namespace visor::train {

/// The part of a checkpoint that each process has for itself: counters, byte frames, lists that grow. One function
/// names each piece, as archive("cursor", cursor), and serves for both saving and loading.
class Archive {
 public:
  enum Direction { saving, loading };
  /// When saving, `pieces` refers to the objects themselves, so nothing is copied.
  Archive(Direction direction, io::RawBytes& pieces) : direction_(direction), pieces_(&pieces) {}
  /// Loads directly from the file, from the pieces whose names start with `prefix`.
  explicit Archive(const CheckpointFile& file, std::string prefix = {})
      : direction_(loading), file_(&file), prefix_(std::move(prefix)) {}

  bool is_loading() const { return direction_ == loading; }
  /// For optional pieces. Always true when saving.
  bool contains(const std::string& name) const {
    return direction_ == saving || (file_ != nullptr ? file_->contains(prefix_ + name) : pieces_->contains(name));
  }

  template <class T>
  void operator()(const std::string& name, T& value) {
    exchange(name, std::span(&value, 1));
  }
  template <class T>
  void operator()(const std::string& name, std::vector<T>& values) {
    if (direction_ == loading) values.resize(get_piece_size(name) / sizeof(T));
    exchange(name, std::span(values));
  }

  /// A number that only counts up.
  void count(const std::string& name, Index& value);
  void tensor(const std::string& name, const Tensor& x);

  /// Notes that the piece `name` is damaged unless it `fits`.
  void check(const std::string& name, bool fits) {
    if (!fits && damaged_.empty()) damaged_ = name;
  }
  Status status() const {
    return damaged_.empty() ? Status() : error(ErrorCode::invalid_data, "'", damaged_, "' is missing or damaged");
  }

 private:
  std::size_t get_piece_size(const std::string& name) const {
    return file_ != nullptr ? file_->get_piece_size(prefix_ + name) : (*pieces_)[name].view.size();
  }

  template <class T>
  void exchange(const std::string& name, std::span<T> values) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (file_ != nullptr)
      return check(name, damaged_.empty() && file_->read_piece(prefix_ + name, std::as_writable_bytes(values)));
    std::string_view& stored = (*pieces_)[name].view;
    if (direction_ == saving) stored = {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
    check(name, stored.size() == values.size_bytes());
    if (direction_ == loading && damaged_.empty() && !stored.empty())
      std::memcpy(values.data(), stored.data(), stored.size());
  }

  Direction direction_;
  io::RawBytes* pieces_ = nullptr;  ///< exactly one of this and file_ is set
  const CheckpointFile* file_ = nullptr;
  std::string prefix_, damaged_;
};

}  // namespace visor::train

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/ops/in_place.hpp"

namespace visor::train {

VISOR_API void Archive::count(const std::string& name, Index& value) {
  (*this)(name, value);
  check(name, value >= 0 && value < Index{1} << 56);
}

VISOR_API void Archive::tensor(const std::string& name, const Tensor& x) {
  std::vector<float> values = x.to_vector();
  exchange(name, std::span(values));
  if (direction_ == saving) pieces_->at(name) = io::Raw::owning(std::string(pieces_->at(name).view));
  if (direction_ == loading) copy_(x, visor::tensor(values, x.shape()));
}

}  // namespace visor::train
#endif
