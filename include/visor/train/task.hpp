#pragma once

#include "visor/core/host.hpp"

#include <optional>
#include <string>
#include <vector>

#include "visor/image/image.hpp"
#include "visor/io/tensorboard.hpp"
#include "visor/train/archive.hpp"
#include "visor/train/run_folder.hpp"

namespace visor::train {

/// What the loop trains. A resumed run is exact if step() depends on nothing but its number, state() and archive().
class Task {
 public:
  virtual ~Task() = default;

  virtual Settings settings() const = 0;
  virtual Index steps() const = 0;
  /// How many of those steps one call of step() does. The last call does those that remain.
  virtual Index stride() const { return 1; }
  virtual std::vector<std::string> loss_names() const = 0;

  /// Views of every tensor that changes in training. Resuming writes the stored values into them.
  virtual StateDict state() const = 0;
  virtual void archive(Archive& /*archive*/) {}
  /// Called before the first step, once any checkpoint has been restored.
  virtual Status start() { return {}; }

  /// Goes on from `done` steps, and returns one loss per name; they may stay on the device. After an error the state
  /// must still be fit to save. An undefined tensor means that a stop request interrupted the call: it is not counted,
  /// and is repeated on resuming.
  virtual Result<Tensor> step(Index done) = 0;
  /// Writes the model as it is now.
  virtual Status save_model(const Path& folder) const = 0;
  /// Figures to log beside the losses, always with the same names. NaN stands for "not known".
  virtual std::vector<io::Scalar> get_metrics() const { return {}; }
  /// A picture of how training is going, if there is such a thing.
  virtual Result<std::optional<Image>> sample() const { return std::optional<Image>(); }
};

}  // namespace visor::train
