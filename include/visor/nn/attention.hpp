#pragma once

#include "visor/nn/layers.hpp"
#include "visor/ops/attention.hpp"

namespace visor::nn {

struct MultiheadAttentionOptions {
  float dropout = 0;  ///< of the attention weights, in training
  bool bias = true;
  bool batch_first = false;  ///< sequences are [batch, length, width], and not [length, batch, width]
};

/// As in PyTorch's layer, a bool mask is true where a key is hidden, and a float one is added to the scores.
struct AttentionMasks {
  Tensor key_padding_mask = {};  ///< [batch, keys]
  Tensor attn_mask = {};         ///< [queries, keys], or [batch heads, queries, keys]
  bool is_causal = false;
};

/// Projects query, key and value, attends in each of `head_count` slices of the width, and projects the joined result.
class MultiheadAttention : public Module {
 public:
  VISOR_API MultiheadAttention(Index width, Index head_count, const MultiheadAttentionOptions& options = {});

  /// Self-attention.
  Tensor forward(const Tensor& x) const override { return forward(x, x, x); }
  /// The output alone, as with PyTorch's need_weights=False.
  Tensor forward(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionMasks& masks = {}) const {
    return run_as_layer([&] { return attend(query, key, value, masks); });
  }
  using Module::operator();
  Tensor operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                    const AttentionMasks& masks = {}) const {
    return forward(query, key, value, masks);
  }

  Tensor in_proj_weight, in_proj_bias;
  Linear out_proj;

 private:
  VISOR_API Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
                          const AttentionMasks& masks) const;
  VISOR_API Tensor combine_masks(const AttentionMasks& masks, Index batch, Index query_count, Index key_count) const;

  Index head_count_;
  MultiheadAttentionOptions options_;
};

#ifdef VISOR_DEFINITIONS
VISOR_API MultiheadAttention::MultiheadAttention(Index width, Index head_count, const MultiheadAttentionOptions& o)
    : in_proj_weight(add_parameter("in_proj_weight", empty({3 * width, width}))),
      in_proj_bias(o.bias ? add_parameter("in_proj_bias", zeros({3 * width})) : omit_parameter()),
      out_proj(add("out_proj", Linear(width, width, o.bias))),
      head_count_(head_count),
      options_(o) {
  require(head_count > 0 && width % head_count == 0, "MultiheadAttention: head_count=", head_count,
          " must divide width=", width);
  require(o.dropout >= 0 && o.dropout <= 1, "MultiheadAttention: dropout must be within 0 to 1, found ", o.dropout);
  init::xavier_uniform_(in_proj_weight);
  if (o.bias) init::zeros_(out_proj.bias);
}

VISOR_API Tensor MultiheadAttention::attend(const Tensor& query, const Tensor& key, const Tensor& value,
                                            const AttentionMasks& masks) const {
  const Index width = in_proj_weight.size(1), batch_axis = options_.batch_first ? 0 : 1;
  require(query.dim() == 3 && key.dim() == 3 && value.shape() == key.shape() &&
              key.size(batch_axis) == query.size(batch_axis),
          "MultiheadAttention: query ", query.shape(), ", key ", key.shape(), " and value ", value.shape(),
          " must be batches of sequences that fit together");
  const auto project_to_heads = [&](const Tensor& x, Index part) {  // [batch, heads, length, depth]
    const auto select_rows = [&](const Tensor& all) {
      return all.defined() ? slice(all, 0, part * width, (part + 1) * width) : all;
    };
    const Tensor projected = linear(x, select_rows(in_proj_weight), select_rows(in_proj_bias));
    return permute(reshape(projected, {x.size(0), x.size(1), head_count_, width / head_count_}),
                   {batch_axis, 2, 1 - batch_axis, 3});
  };
  const Tensor q = project_to_heads(query, 0), k = project_to_heads(key, 1), v = project_to_heads(value, 2);
  const AttentionOptions attention = {.attn_mask = combine_masks(masks, q.size(0), q.size(2), k.size(2)),
                                      .dropout_p = options_.dropout > 0 && is_training() ? options_.dropout : 0,
                                      .is_causal = masks.is_causal};
  const Tensor heads = scaled_dot_product_attention(q, k, v, attention);
  return out_proj(reshape(permute(heads, options_.batch_first ? Shape{0, 2, 1, 3} : Shape{2, 0, 1, 3}), query.shape()));
}

VISOR_API Tensor MultiheadAttention::combine_masks(const AttentionMasks& masks, Index batch, Index query_count,
                                                   Index key_count) const {
  Tensor mask;
  if (masks.attn_mask.defined()) {
    const Shape shared = {query_count, key_count}, per_head = {batch * head_count_, query_count, key_count};
    require(masks.attn_mask.shape() == shared || masks.attn_mask.shape() == per_head,
            "MultiheadAttention: expected attn_mask ", shared, " or ", per_head, ", found ", masks.attn_mask.shape());
    mask = detail::make_additive_mask(masks.attn_mask, false);
    if (mask.dim() == 3) mask = reshape(mask, {batch, head_count_, query_count, key_count});
  }
  if (!masks.key_padding_mask.defined()) return mask;
  require(masks.key_padding_mask.shape() == Shape{batch, key_count}, "MultiheadAttention: expected key_padding_mask ",
          Shape{batch, key_count}, ", found ", masks.key_padding_mask.shape());
  const Tensor padding = reshape(detail::make_additive_mask(masks.key_padding_mask, false), {batch, 1, 1, key_count});
  return mask.defined() ? mask + padding : padding;
}
#endif

}  // namespace visor::nn
