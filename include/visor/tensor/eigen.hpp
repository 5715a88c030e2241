// Tensors as Eigen matrices, with no copy. visor.hpp leaves this header out, because Eigen is slow to compile.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/eigen.hpp"
#include "visor/tensor/copy.hpp"

namespace visor {

using MatrixStrides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;

namespace detail {
template <class Matrix, class Float>
Eigen::Map<Matrix, Eigen::Unaligned, MatrixStrides> map_matrix(const Tensor& x, Float* first) {
  require(x.device() == Device::cpu, "as_matrix: the tensor is on ", name_of(x.device()));
  require(x.dim() == 1 || x.dim() == 2, "as_matrix: expected one or two axes, found shape ", x.shape());
  const bool column = x.dim() == 1;
  return {first, x.size(0), column ? 1 : x.size(1), MatrixStrides(x.strides()[0], column ? 1 : x.strides()[1])};
}
}  // namespace detail

/// A CPU tensor of two axes, or of one as a column. The map is valid while the tensor's storage lives.
inline auto as_matrix(const Tensor& x) { return detail::map_matrix<const RowMajorMatrix>(x, x.read()); }

inline auto as_mutable_matrix(const Tensor& x) {
  x.impl().storage->expose();
  return detail::map_matrix<RowMajorMatrix>(x, x.write());
}

/// Copies any Eigen matrix or expression to a tensor [rows, columns].
template <class Derived>
Tensor from_matrix(const Eigen::MatrixBase<Derived>& matrix) {
  Tensor x = empty({matrix.rows(), matrix.cols()});
  detail::map_matrix<RowMajorMatrix>(x, x.write()) = matrix.template cast<float>();
  return x;
}

}  // namespace visor
