#pragma once

#include <optional>

#include "visor/ops/activations.hpp"
#include "visor/ops/matmul.hpp"

namespace visor {

struct AttentionOptions {
  /// Broadcasts to [..., queries, keys]. A bool mask is true where a query may see a key; a float one is added.
  Tensor attn_mask = {};
  float dropout_p = 0;
  bool is_causal = false;           ///< query i sees keys 0 to i
  std::optional<float> scale = {};  ///< by default 1 / sqrt(depth)
};

/// softmax(scale query key^T + mask) value, with query [..., queries, depth], key [..., keys, depth] and
/// value [..., keys, channels]. A query that sees no key gives zeros.
VISOR_API Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                              const AttentionOptions& options = {});

namespace detail {
/// What a mask adds to the scores. A bool one gives 0 where it equals `visible`, and -infinity elsewhere.
VISOR_API Tensor make_additive_mask(const Tensor& mask, bool visible);
}  // namespace detail

}  // namespace visor

#ifdef VISOR_DEFINITIONS
namespace visor {

VISOR_API Tensor detail::make_additive_mask(const Tensor& mask, bool visible) {
  if (mask.dtype() == DType::boolean)
    return keep_if("attention mask", full({}, -INFINITY, mask.device()), visible ? 1 - mask : mask);
  require(is_floating_point(mask.dtype()), "attention: a mask must be bool or float, found ", name_of(mask.dtype()));
  if (mask.device() == Device::cpu &&
      !mask.requires_grad()) {  // a comparison's result would otherwise be added to the scores
    const OpScope scope("attention mask");
    const std::vector<float> values = mask.to_vector();
    const Index one_count = std::ranges::count(values, 1), zero_count = std::ranges::count(values, 0);
    require(one_count == 0 || zero_count == 0 || one_count + zero_count < mask.numel(),
            "attention: a float mask is added to the scores, but this one holds 0 and 1; use to(DType::boolean)");
  }
  return mask;
}

VISOR_API Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                              const AttentionOptions& o) {
  require(query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2 && query.size(-1) == key.size(-1) &&
              key.size(-2) == value.size(-2),
          "scaled_dot_product_attention: query ", query.shape(), ", key ", key.shape(), " and value ", value.shape(),
          " do not fit together");
  Tensor scores = matmul(query * o.scale.value_or(1 / std::sqrt(static_cast<float>(query.size(-1)))), transpose(key));
  if (o.attn_mask.defined()) {
    require(try_broadcast(scores.shape(), o.attn_mask.shape()) == scores.shape(),
            "scaled_dot_product_attention: attn_mask ", o.attn_mask.shape(), " does not broadcast to the scores ",
            scores.shape());
    scores = scores + detail::make_additive_mask(o.attn_mask, true);
  }
  if (o.is_causal) {
    const Tensor is_visible = arange(key.size(-2)) <= unsqueeze(arange(query.size(-2)), 1);
    scores = scores + detail::make_additive_mask(is_visible.to(DType::boolean), true).to(scores.device());
  }
  // The largest weight is 1, so the clamps change only rows that are masked entirely.
  const Tensor weights =
      exp(scores - clamp(amax(scores.detach(), -1, true), std::numeric_limits<float>::lowest(), INFINITY));
  const Tensor totals = clamp(sum(weights, -1, true), 0.5F, INFINITY);
  return matmul(dropout(weights, o.dropout_p), value) / totals;  // dividing last saves a pass over [queries, keys]
}

}  // namespace visor
#endif
