#pragma once

#include <iterator>
#include <vector>

#include "visor/ops/indexing.hpp"

namespace visor {

struct DataLoaderOptions {
  Index batch_size = 1;
  bool shuffle = false;
  bool drop_last = false;  ///< leaves out a last batch that is smaller
};

/// Batches of the rows of some tensors, which keep their types and devices. Each loop over it is one epoch, in a new
/// order if it shuffles:
///
///   for (const std::vector<Tensor>& batch : loader) cross_entropy(net(batch[0]), batch[1]).backward();
class DataLoader {
 public:
  class Iterator {
   public:
    using difference_type = Index;
    using value_type = std::vector<Tensor>;

    Iterator(const DataLoader& loader, Tensor order) : loader_(&loader), order_(std::move(order)) {}

    VISOR_API std::vector<Tensor> operator*() const;
    Iterator& operator++() {
      ++batch_index_;
      return *this;
    }
    void operator++(int) { ++batch_index_; }
    bool operator==(std::default_sentinel_t /*end*/) const { return batch_index_ == loader_->size(); }

   private:
    const DataLoader* loader_;
    Tensor order_;
    Index batch_index_ = 0;
  };

  /// Its own generator starts from a draw of `rng`.
  VISOR_API explicit DataLoader(std::vector<Tensor> tensors, const DataLoaderOptions& options = {},
                                Rng& rng = default_rng());

  /// The batches in an epoch.
  Index size() const {
    return options_.drop_last ? get_row_count() / options_.batch_size : divide_up(get_row_count(), options_.batch_size);
  }

  VISOR_API Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

 private:
  Index get_row_count() const { return tensors_[0].size(0); }

  std::vector<Tensor> tensors_;
  DataLoaderOptions options_;
  mutable Rng rng_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API DataLoader::DataLoader(std::vector<Tensor> tensors, const DataLoaderOptions& options, Rng& rng)
    : tensors_(std::move(tensors)), options_(options), rng_(rng.bits()) {
  require(!tensors_.empty() && options.batch_size > 0, "DataLoader: expected tensors, and a positive batch_size");
  for (Tensor& x : tensors_) {
    require(x.size(0) == get_row_count(), "DataLoader: one tensor has ", get_row_count(), " rows, and another ",
            x.size(0));
    x = contiguous(x);  // or each batch would copy all of it
  }
}

VISOR_API std::vector<Tensor> DataLoader::Iterator::operator*() const {
  const Index size = loader_->options_.batch_size;
  const Tensor rows = slice(order_, 0, batch_index_ * size, (batch_index_ + 1) * size);
  std::vector<Tensor> batch;
  for (const Tensor& x : loader_->tensors_) batch.push_back(index_select(x, 0, rows.to(x.device())));
  return batch;
}

VISOR_API DataLoader::Iterator DataLoader::begin() const {
  if (options_.shuffle) return {*this, randperm(get_row_count(), rng_)};
  std::vector<std::int64_t> rows(get_row_count());
  for (Index row = 0; row < get_row_count(); ++row) rows[row] = row;
  return {*this, tensor<std::int64_t>(rows, {get_row_count()})};
}
#endif

}  // namespace visor
