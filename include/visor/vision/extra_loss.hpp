// A user's own term in the goggles' objective. Every recipe takes it, and logs it under its name.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "visor/ops/reductions.hpp"

namespace visor::vision {

struct ExtraLoss {
  std::string name;  ///< letters, digits, '_' and '-'; a column of log.csv
  float weight = 1;
  /// Real frames and their translations, both [batch, height, width, 3] in [-1, 1] on the run's device -> a scalar.
  std::function<Tensor(const Tensor& real, const Tensor& translated)> compute;

  Tensor evaluate(const Tensor& real, const Tensor& translated) const {
    const Tensor loss = compute(real, translated);
    require(loss.defined() && loss.numel() == 1, "the extra loss '", name, "' must return one number");
    require(loss.requires_grad(), "the extra loss '", name, "' has no gradient; it must depend on `translated`");
    return reshape(loss, {});
  }
};

inline std::vector<std::string> append_loss_names(std::vector<std::string> names,
                                                  const std::vector<ExtraLoss>& losses) {
  for (const ExtraLoss& loss : losses) names.push_back(loss.name);
  return names;
}

VISOR_API Status check_extra_losses(const std::vector<ExtraLoss>& losses);

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
#include <set>

namespace visor::vision {

VISOR_API Status check_extra_losses(const std::vector<ExtraLoss>& losses) {
  std::set<std::string> names = {"step",     "restoration", "adversarial",   "cycle",   "identity",  "shift",
                                 "semantic", "temporal",    "discriminator", "classes", "roughness", "colour"};
  const auto is_alphanumeric = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  for (const ExtraLoss& loss : losses) {
    if (loss.name.empty() || !is_alphanumeric(loss.name[0]) ||
        !std::ranges::all_of(loss.name, [&](char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }))
      return error(ErrorCode::invalid_argument, "an extra loss's name must be letters, digits, '_' and '-', found '",
                   loss.name, "'");
    if (!names.insert(loss.name).second)
      return error(ErrorCode::invalid_argument, "the loss name '", loss.name, "' is already in use");
    if (!loss.compute)
      return error(ErrorCode::invalid_argument, "the extra loss '", loss.name, "' has no compute function");
    if (!(loss.weight >= 0 && std::isfinite(loss.weight)))
      return error(ErrorCode::invalid_argument, "the weight of the extra loss '", loss.name,
                   "' must be 0 or more, found ", loss.weight);
  }
  return {};
}

}  // namespace visor::vision
#endif
