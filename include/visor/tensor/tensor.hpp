#pragma once

#include "visor/core/host.hpp"

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "visor/graph/layout.hpp"
#include "visor/tensor/relocation.hpp"
#include "visor/tensor/storage.hpp"

namespace visor {

class Tensor;

namespace detail {
struct Node;

/// While a module is being frozen, sees each access to a tensor's elements (freeze/graph_tracer.hpp).
struct AccessObserver {
  virtual ~AccessObserver() = default;
  virtual void note_access(const Tensor& x) = 0;
  /// An element-wise kernel, whose own accesses are not reported.
  virtual void note_map(const Tensor& out, const std::array<const Tensor*, 3>& inputs) = 0;

  static inline thread_local AccessObserver* current = nullptr;
};

struct TensorData {
  std::shared_ptr<Storage> storage;
  graph::Layout layout;
  Index offset = 0;                 ///< of the first element in the storage, in elements
  std::shared_ptr<Node> node = {};  ///< null if it is not on the tape
};
}  // namespace detail

/// An array on a device. A Tensor is a handle: a copy refers to the same elements, and clone() makes new
/// ones. Ops are free functions (ops/); the methods here are about the tensor itself.
class Tensor {
 public:
  /// An undefined tensor, which stands for "none": no bias, no gradient yet.
  Tensor() = default;
  explicit Tensor(detail::TensorData data) : data_(std::make_shared<detail::TensorData>(std::move(data))) {}

  Tensor(const Tensor& other) : data_(other.data_) {}
  Tensor(Tensor&& other) noexcept { move_from(other); }
  Tensor& operator=(const Tensor& other) {
    check_assignable(other);
    if (this != &other) data_ = other.data_;
    return *this;
  }
  Tensor& operator=(Tensor&& other) {  // NOLINT(*-noexcept-move-*): a pinned handle rejects assignment
    check_assignable(other);
    if (this != &other) move_from(other);
    return *this;
  }

  bool defined() const { return data_ != nullptr; }
  const Shape& shape() const { return impl().layout.shape; }
  const Shape& strides() const { return impl().layout.strides; }
  DType dtype() const { return impl().layout.dtype; }
  Index dim() const { return shape().rank(); }
  Index size(Index axis) const { return shape()[shape().axis(axis, "size")]; }
  Index numel() const { return shape().numel(); }
  Device device() const { return impl().storage->device(); }

  /// Whether the elements lie in order with no gaps, as every op's result but a view's does.
  bool is_contiguous() const { return impl().layout.is_contiguous(); }

  /// The elements of a contiguous CPU tensor of type T, in place.
  template <class T = float>
  std::span<const T> data() const {
    check_data_access("data", get_dtype<T>());
    return {static_cast<const T*>(read_bytes()), static_cast<std::size_t>(numel())};
  }
  template <class T = float>
  std::span<T> mutable_data() const {
    check_data_access("mutable_data", get_dtype<T>());
    impl().storage->expose();
    return {static_cast<T*>(write_bytes()), static_cast<std::size_t>(numel())};
  }

  // Defined in tensor/copy.hpp. They convert the elements.
  template <class T = float>
  std::vector<T> to_vector() const;
  inline float item() const;
  inline float at(const Shape& position) const;

  /// The same elements, off the tape.
  Tensor detach() const { return view(shape(), strides()); }

  // Defined in tensor/tape.hpp and tensor/backward.hpp.
  inline bool requires_grad() const;
  inline bool is_leaf() const;
  VISOR_API Tensor requires_grad_(bool requires_grad = true) const;
  VISOR_API Tensor grad() const;
  VISOR_API void set_grad(const Tensor& gradient) const;
  inline void backward(const Tensor& gradient = {}, bool retain_graph = false) const;
  VISOR_API Tensor to(Device device) const;
  /// Defined in ops/views.hpp. An integer type truncates towards zero and saturates, and bool tests for non-zero.
  inline Tensor to(DType dtype) const;

  // For writers of ops: the first element, in the device's memory; null if the tensor is undefined.
  const void* read_bytes() const {
    report_access();
    return defined() ? data_->storage->read() + data_->offset * get_element_size(dtype()) : nullptr;
  }
  void* write_bytes() const {
    report_access();
    return defined() ? data_->storage->write() + data_->offset * get_element_size(dtype()) : nullptr;
  }
  const float* read() const {
    check_dtype("read", DType::float32);
    return static_cast<const float*>(read_bytes());
  }
  float* write() const {
    check_dtype("write", DType::float32);
    return static_cast<float*>(write_bytes());
  }
  /// The same storage in another layout, off the tape.
  Tensor view(const Shape& shape, const Shape& strides, Index skip = 0) const {
    return Tensor({impl().storage, {{shape, dtype()}, strides}, impl().offset + skip});
  }
  detail::TensorData& impl() const {
    require(defined(),
            "an undefined tensor was used, such as an absent bias or a grad() that no backward() has reached");
    return *data_;
  }
  /// Whether nothing else can see these elements, so that they may be overwritten.
  bool is_sole_owner() const {
    return data_.use_count() == 1 && data_->storage.use_count() == 1 && data_->storage->owns_memory() &&
           is_contiguous();
  }

  /// A handle to the same tensor that rejects assignment while `token` lives. Moves stay pinned, and copies do not.
  Tensor pin(std::weak_ptr<const detail::Relocation> token) const {
    Tensor pinned = *this;
    pinned.pin_token_ = std::move(token);
    return pinned;
  }

 private:
  /// A pinned handle is emptied only when its whole module moves. Otherwise std::swap could unpin and replace it.
  void move_from(Tensor& other) noexcept {
    if (const auto relocation = other.pin_token_.lock()) [[unlikely]] {
      pin_token_ = other.pin_token_;
      if (!relocation->includes_move(&other, this)) {
        data_ = other.data_;
        return;
      }
      other.pin_token_.reset();
    }
    data_ = std::move(other.data_);
  }
  void report_access() const {
    if (detail::AccessObserver::current != nullptr) [[unlikely]]
      detail::AccessObserver::current->note_access(*this);
  }
  void check_assignable(const Tensor& other) const {
    require(pin_token_.expired() || other.data_ == data_,
            "cannot assign to a module's parameter or buffer, as the module would still train and save the old tensor; "
            "set its values with copy_(parameter.detach(), values)");
  }

  void check_dtype(const char* method, DType expected) const {
    if (defined() && dtype() != expected) [[unlikely]]
      fail(method, ": expected ", name_of(expected), " elements, found ", name_of(dtype()),
           "; convert them with to(dtype)");
  }
  void check_data_access(const char* method, DType expected) const {
    require(device() == Device::cpu, method, ": the tensor is on ", name_of(device()), "; call to(Device::cpu) first");
    require(is_contiguous(), method, ": the tensor is a view with gaps; call contiguous() first");
    check_dtype(method, expected);
  }

  std::shared_ptr<detail::TensorData> data_;
  std::weak_ptr<const detail::Relocation> pin_token_;
};

namespace detail {
inline void check_shape(const Shape& shape) {
  constexpr double max_count = 0x1p40;
  double count = 1;
  for (const Index size : shape) {
    require(size >= 0, "a tensor cannot have the shape ", shape);
    count *= static_cast<double>(std::max<Index>(size, 1));
  }
  require(count <= max_count, "the shape ", shape, " is too large");
}
}  // namespace detail

/// A new tensor whose elements are not set.
VISOR_API Tensor empty(const Shape& shape, DType dtype, Device device = Device::cpu);
#ifdef VISOR_DEFINITIONS
VISOR_API Tensor empty(const Shape& shape, DType dtype, Device device) {
  detail::check_shape(shape);
  const graph::Layout layout = graph::Layout::make_dense({shape, dtype});
  return Tensor({std::make_shared<detail::Storage>(device, layout.get_byte_count()), layout});
}
#endif
inline Tensor empty(const Shape& shape, Device device = Device::cpu) { return empty(shape, DType::float32, device); }

/// A contiguous tensor over the program's own memory on `device`, with no copy. The memory must outlive the tensor and
/// its views, or be kept alive by `owner`. Memory that is const is never written.
template <class T>
Tensor from_blob(T* data, const Shape& shape, Device device = Device::cpu, std::shared_ptr<const void> owner = {}) {
  detail::check_shape(shape);
  const graph::Layout layout = graph::Layout::make_dense({shape, get_dtype<T>()});
  require(data != nullptr || shape.numel() == 0, "from_blob: data is null");
  return Tensor(
      {std::make_shared<detail::Storage>(device, layout.get_byte_count(), data, std::is_const_v<T>, std::move(owner)),
       layout});
}

namespace detail {

/// The device that all the defined operands of `op` are on.
template <class... Others>
Device common_device(const char* op, const Tensor& first, const Others&... others) {
  require(first.defined(), op, ": an argument is an undefined tensor");
  [[maybe_unused]] const auto check = [&](const Tensor& other) {
    if (!other.defined() || other.device() == first.device()) return;
    fail(op, ": one tensor is on ", name_of(first.device()), " and another on ", name_of(other.device()),
         "; move one with to(device)");
  };
  (check(others), ...);
  return first.device();
}

inline const backend::TrainingKernels& kernels_for(const Tensor& x) { return backend::kernels_of(x.device()); }

}  // namespace detail
}  // namespace visor
