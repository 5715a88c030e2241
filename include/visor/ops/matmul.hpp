#pragma once

#include "visor/ops/elementwise.hpp"

namespace visor {

/// NumPy's matmul: y = a b over the last two axes, with the others broadcast. A vector is a row on the left and a
/// column on the right.
VISOR_API Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {
namespace detail {

/// A product whose batch axes broadcast, rearranged so that none does: an axis that only `a` has joins its rows, and
/// one that only `b` has joins its columns. Neither operand, nor its gradient, is then repeated.
class BroadcastProduct {
 public:
  BroadcastProduct(const Shape& a, const Shape& b) : a_(a), b_(b) {
    while (a_.rank() < b_.rank()) a_.insert(0, 1);
    while (b_.rank() < a_.rank()) b_.insert(0, 1);
    for (Index axis = 0; axis < a_.rank() - 2; ++axis)
      (a_[axis] == b_[axis] ? shared_axes_ : b_[axis] == 1 ? a_axes_ : b_axes_).push_back(axis);
  }

  bool broadcasts() const { return a_axes_.rank() + b_axes_.rank() > 0; }

  /// [shared, a's own x rows, depth]
  Tensor fold_left(const Tensor& a) const {
    const Index last = a_.rank() - 1;
    const Tensor ordered =
        permute(add_leading_axes(a, a_), join_axes({shared_axes_, a_axes_, b_axes_, {last - 1, last}}));
    return reshape(ordered, {count_elements(a_, shared_axes_), count_elements(a_, a_axes_) * a_[last - 1], a_[last]});
  }

  /// [shared, depth, b's own x columns]
  Tensor fold_right(const Tensor& b) const {
    const Index last = b_.rank() - 1;
    const Tensor ordered =
        permute(add_leading_axes(b, b_), join_axes({shared_axes_, a_axes_, {last - 1}, b_axes_, {last}}));
    return reshape(ordered, {count_elements(b_, shared_axes_), b_[last - 1], count_elements(b_, b_axes_) * b_[last]});
  }

  /// The product of the folded operands, in the result's `shape`.
  Tensor unfold(const Tensor& product, const Shape& shape) const {
    const Index last = shape.rank() - 1;
    const Shape order = join_axes({shared_axes_, a_axes_, {last - 1}, b_axes_, {last}});
    Shape sizes = order, inverse = order;
    for (Index i = 0; i <= last; ++i) {
      sizes[i] = shape[order[i]];
      inverse[order[i]] = i;
    }
    return contiguous(permute(reshape(product, sizes), inverse));
  }

 private:
  static Tensor add_leading_axes(Tensor x, const Shape& shape) {
    while (x.dim() < shape.rank()) x = unsqueeze(x, 0);
    return x;
  }
  static Shape join_axes(std::initializer_list<Shape> lists) {
    Shape joined;
    for (const Shape& list : lists) {
      for (const Index axis : list) joined.push_back(axis);
    }
    return joined;
  }
  static Index count_elements(const Shape& shape, const Shape& axes) {
    Index count = 1;
    for (const Index axis : axes) count *= shape[axis];
    return count;
  }

  Shape a_, b_;  ///< with equal ranks
  Shape shared_axes_, a_axes_, b_axes_;
};

/// graph::MatMul.  da = dy b^T,  db = a^T dy
inline Tensor multiply_matrices(const Tensor& a, const Tensor& b) {
  const auto make_readable = [](const Tensor& x) {
    return graph::MatMul::find_strides(x.impl().layout) ? x : clone(x);
  };
  const Tensor left = make_readable(a), right = make_readable(b);
  OpCall call("matmul", graph::MatMul{}, {left, right});
  if (!call.is_tracked()) return std::move(call.output);
  return call.record([a = Saved(call[0]), b = Saved(call[1]), precision = backend::precision_of(a.device())](
                         const Tensor& dy, const Needs& needs) {
    const backend::PrecisionScope scope(precision);
    return Gradients{needs[0] ? sum_to(matmul(dy, transpose(*b)), a->shape()) : Tensor(),
                     needs[1] ? sum_to(matmul(transpose(*a), dy), b->shape()) : Tensor()};
  });
}

inline Shape get_batch_shape(Shape shape) {
  shape.erase(shape.rank() - 1);
  shape.erase(shape.rank() - 1);
  return shape;
}

}  // namespace detail

VISOR_API Tensor matmul(const Tensor& a, const Tensor& b) {
  detail::common_device("matmul", a, b);
  require(a.dim() > 0 && b.dim() > 0 && a.size(-1) == b.size(b.dim() > 1 ? -2 : 0), "matmul: cannot multiply ",
          a.shape(), " by ", b.shape());
  if (b.dim() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.dim() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);

  Shape shape = broadcast_shapes(detail::get_batch_shape(a.shape()), detail::get_batch_shape(b.shape()), "matmul");
  shape.push_back(a.size(-2));
  shape.push_back(b.size(-1));
  if (a.size(-1) == 0)  // an empty sum: zeros, which still depend on both operands
    return clone(expand(detail::sum_to(a, {}) + detail::sum_to(b, {}), shape));
  if (a.dim() > 2 && b.dim() == 2)  // one tall product in place of many small ones
    return reshape(matmul(reshape(a, {a.shape().product(0, a.dim() - 1), a.size(-1)}), b), shape);
  if (const detail::BroadcastProduct product(a.shape(), b.shape()); product.broadcasts())
    return product.unfold(matmul(product.fold_left(a), product.fold_right(b)), shape);
  if (a.dim() != b.dim()) return a.dim() < b.dim() ? matmul(unsqueeze(a, 0), b) : matmul(a, unsqueeze(b, 0));
  return detail::multiply_matrices(a, b);
}

}  // namespace visor
#endif
