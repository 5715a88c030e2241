#pragma once

#include "visor/core/config.hpp"

#include <variant>

namespace visor::detail {

template <class... Variants>
struct VariantUnion;
template <class Variant>
struct VariantUnion<Variant> {
  using Type = Variant;
};
template <class... First, class... Second, class... Rest>
struct VariantUnion<std::variant<First...>, std::variant<Second...>, Rest...>
    : VariantUnion<std::variant<First..., Second...>, Rest...> {};

/// One variant with the alternatives of several, so that each header can list its own.
template <class... Variants>
using JoinVariants = VariantUnion<Variants...>::Type;

}  // namespace visor::detail
