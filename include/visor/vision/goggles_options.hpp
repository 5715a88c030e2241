#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/io/files.hpp"
#include "visor/train/options.hpp"
#include "visor/vision/extra_loss.hpp"
#include "visor/vision/goggles_losses.hpp"
#include "visor/vision/steady_networks.hpp"

namespace visor::vision {

/// The two domains, as positions in arrays.
enum Domain { sim, real };

enum class GogglesRecipe {
  steady,    ///< adversarial, with nothing to download: steady_learner.hpp
  paper,     ///< the paper's layers and losses: goggles_learner.hpp
  distill,   ///< taught by DINOv2: distill/learner.hpp
  automatic  ///< that of the run being resumed, and `distill` for a new run
};
inline constexpr std::array goggles_recipe_names = schema::setting_text::goggles_recipes;

/// `recipe` must not be automatic.
inline const char* get_recipe_name(GogglesRecipe recipe) { return goggles_recipe_names.at(static_cast<int>(recipe)); }

/// The defaults are the `small` preset. A batch, steps or lr of 0 is the recipe's own: see resolve_defaults().
struct GogglesOptions {
  GeneratorOptions generator = {.width = 16, .blocks = 4};
  Index discriminator_width = 16;
  /// A multiple of 4. 0 is whole frames or, in the paper's recipe, 64 (less if the frames are smaller).
  Index crop = 0;
  Index batch = 0;  ///< frames of each domain in a step, on each rank
  Index steps = 0;
  double lr = 0;  ///< for the first half of the steps; it then falls to 0
  float cycle_weight = 10, identity_weight = 0, shift_weight = 10;
  GanLoss gan = GanLoss::least_squares;
  std::uint64_t seed = 0;
  Device device = Device::cpu;

  GogglesRecipe recipe = GogglesRecipe::automatic;
  Index working_pixels = default_working_pixels;  ///< larger frames shrink to about this, except in the paper's recipe
  /// The simulator frames' labels, or a segmenter's file. Their classes replace the distill recipe's palette, and turn
  /// on the other recipes' semantic loss.
  Path labels = {}, segmenter = {};
  float semantic_weight = 1;
  /// By Domain, a folder of optical flow (see io::FlowSet). It turns the paper's temporal baseline on.
  std::array<Path, 2> flow = {};
  float flow_weight = 10;
  Path weights = {};  ///< distill: a local copy of DINOv2; by default it is downloaded
  Path points = {};   ///< distill: a file of marked points; see distill/point_file.hpp
  std::vector<ExtraLoss> extra_losses = {};

  static GogglesOptions small(GogglesRecipe recipe = GogglesRecipe::automatic) {
    if (recipe == GogglesRecipe::paper) return {.batch = 1, .steps = 8000, .lr = 2e-4, .recipe = recipe};
    const GogglesOptions options = {.recipe = recipe};
    return recipe == GogglesRecipe::automatic ? options : options.resolve_defaults();
  }
  /// The paper's sizes, and its 50 epochs of about 2,000 frames.
  static GogglesOptions paper(GogglesRecipe recipe = GogglesRecipe::automatic) {
    return {.generator = {},
            .discriminator_width = 64,
            .crop = recipe == GogglesRecipe::paper ? 256 : 0,
            .batch = small(recipe).batch,
            .steps = 100'000,
            .lr = 2e-4,
            .recipe = recipe,
            .working_pixels = 256 * 256};
  }

  /// A copy with no automatic recipe, and no batch, steps or lr of 0.
  GogglesOptions resolve_defaults(GogglesRecipe automatic_recipe = GogglesRecipe::distill) const {
    GogglesOptions options = *this;
    if (recipe == GogglesRecipe::automatic) options.recipe = automatic_recipe;
    const bool is_distill = options.recipe == GogglesRecipe::distill;
    if (batch == 0) options.batch = is_distill ? 3 : 1;
    if (steps == 0) options.steps = is_distill ? 1500 : 9000;
    if (lr == 0) options.lr = is_distill ? 6e-3 : 1e-3;
    return options;
  }

  bool has_labels() const { return !labels.empty() || !segmenter.empty(); }
  bool has_flow() const { return !flow[sim].empty() || !flow[real].empty(); }

  /// See train::OptionField. The ranges and the stored names apply after resolve_defaults().
  void fields(this auto& self, const auto& visit) {
    using Field = train::OptionField;
    const bool is_adversarial = self.recipe != GogglesRecipe::distill;
    const bool shrinks_frames = self.recipe != GogglesRecipe::paper;
    visit(Field{.name = "steps",
                .setting = schema::setting::steps,
                .min_value = 1,
                .help = "Updates (small preset: distill 1500, steady 9000, paper 8000; paper preset: 100000)"},
          self.steps);
    visit(Field{.name = "crop",
                .setting = schema::setting::crop,
                .help = "Side of the training crops (default: whole frames; paper's recipe: small 64, paper 256)"},
          self.crop);
    visit(Field{.name = "batch",
                .setting = schema::setting::batch,
                .min_value = 1,
                .max_value = train::max_batch,
                .help = "Frames of each domain in a step (distill 3, otherwise 1)"},
          self.batch);
    visit(Field{.name = "lr",
                .setting = schema::setting::lr,
                .min_value = train::min_lr,
                .help = "Learning rate (small preset: distill 0.006, steady 0.001; otherwise 0.0002)"},
          self.lr);
    visit(
        Field{
            .name = "shift_weight", .setting = schema::setting::shift, .help = "Weight of the shift loss (default 10)"},
        self.shift_weight);
    visit(Field{.name = "cycle_weight",
                .setting = is_adversarial ? schema::setting::cycle : nullptr,
                .help = "Steady and paper recipes: weight of the cycle loss (default 10)"},
          self.cycle_weight);
    visit(Field{.name = "identity_weight",
                .setting = is_adversarial ? schema::setting::identity : nullptr,
                .help = "Steady and paper recipes: weight of the identity loss (default 0)"},
          self.identity_weight);
    visit(Field{.name = "semantic_weight", .help = "Steady and paper recipes: weight of the semantic loss (default 1)"},
          self.semantic_weight);
    visit(Field{.name = "flow_weight", .help = "Weight of the temporal loss (default 10)"}, self.flow_weight);
    visit(Field{.name = "width",
                .min_value = 1,
                .max_value = 256,
                .help = "Channels of the generator's first layer (default: the preset's)"},
          self.generator.width);
    visit(Field{.name = "blocks", .max_value = 64, .help = "The generator's residual blocks (default: the preset's)"},
          self.generator.blocks);
    visit(Field{.name = "working_pixels", .setting = shrinks_frames ? schema::setting::working_pixels : nullptr},
          self.working_pixels);
    visit(Field{.name = "seed", .setting = schema::setting::seed}, self.seed);
  }

  Status check() const;

 private:
  Status check_distill_options() const;

  Status check_adversarial_options() const;
};

}  // namespace visor::vision

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::vision {

VISOR_API Status GogglesOptions::check() const {
  if (crop != 0 && (crop < 24 || crop % 4 != 0))
    return error(ErrorCode::invalid_argument, "the crop must be a multiple of 4 and at least 24, found ", crop);
  if (working_pixels < 24 * 24) return error(ErrorCode::invalid_argument, "the working size must be at least 24x24");
  const GogglesOptions resolved = resolve_defaults();
  VISOR_TRY(train::check_fields(resolved));
  VISOR_TRY(check_extra_losses(extra_losses));
  if (!labels.empty() && !segmenter.empty())
    return error(ErrorCode::invalid_argument, "give labels or a segmenter, not both");
  if (has_flow() && recipe != GogglesRecipe::paper)
    return error(ErrorCode::invalid_argument,
                 "the optical-flow loss is the paper's baseline, and needs the paper's recipe");
  VISOR_TRY(resolved.recipe == GogglesRecipe::distill ? check_distill_options() : check_adversarial_options());
  return check_device(device);
}

VISOR_API Status GogglesOptions::check_distill_options() const {
  const GogglesOptions defaults;
  const char* unused = cycle_weight != defaults.cycle_weight         ? "cycle"
                       : identity_weight != defaults.identity_weight ? "identity"
                       : semantic_weight != defaults.semantic_weight ? "semantic"
                       : gan != defaults.gan                         ? "adversarial"
                                                                     : nullptr;
  if (unused == nullptr) return {};
  return error(ErrorCode::invalid_argument, "the distill recipe has no ", unused,
               " loss; to set one, choose GogglesRecipe::steady or GogglesRecipe::paper");
}

VISOR_API Status GogglesOptions::check_adversarial_options() const {
  if (weights.empty() && points.empty()) return {};
  return error(ErrorCode::invalid_argument, points.empty() ? "DINOv2's weights" : "marked points",
               " apply only to the distill recipe");
}

}  // namespace visor::vision
#endif
