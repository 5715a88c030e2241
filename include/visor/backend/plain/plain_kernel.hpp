#pragma once

#include "visor/backend/plain/conversion.hpp"
#include "visor/backend/plain/indexing.hpp"
#include "visor/core/variant.hpp"

namespace visor::backend {

using PlainKernel = detail::JoinVariants<std::variant<ConvertKernel>, IndexingKernel>;

}  // namespace visor::backend
