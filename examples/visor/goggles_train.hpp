#pragma once

#include <optional>

#include "training.hpp"

namespace command {

struct GogglesTrain {
  static constexpr const char* name = "train";
  static constexpr const char* summary = "Train goggles on two folders of unpaired frames; the same command resumes";
  static constexpr const char* example = "visor goggles train frames/sim frames/real --out runs/street";

  std::string sim, real, preset = "small";
  std::optional<visor::vision::GogglesRecipe> chosen_recipe;
  visor::vision::GanLoss gan = visor::vision::GanLoss::least_squares;
  FieldFlags<visor::vision::GogglesOptions> fields;
  visor::Path labels, segmenter, sim_flow, real_flow, weights, points;
  visor::Size2 size;

  visor::Index seed = 0;
  RunFlags training = {visor::vision::goggles_file_name};
  Hardware hardware = {.trains = true};

  void declare(CLI::App& app) {
    app.add_option("SIM", sim, "Folder of simulator frames")->required();
    app.add_option("REAL", real, "Folder of camera frames")->required();
    training.declare(app);
    app.add_option("--preset", preset, "small: 16 wide, 4 blocks; paper: 64 wide, 9 blocks")
        ->check(CLI::IsMember({"small", "paper"}))
        ->capture_default_str();
    add_choice(app, "--recipe", chosen_recipe, visor::vision::goggles_recipe_names,
               "Default: a stored run's own, or else distill, which downloads DINOv2 once (88 MB)");
    app.add_option("--weights", weights,
                   "Distill recipe: a local copy of DINOv2 (model.safetensors, or its directory)");
    app.add_option("--points", points, "Distill recipe: a JSON file of real points, each with its simulator point");
    app.add_option("--labels", labels, "Directory of SIM's labels; the goggles then keep each thing in its class");
    app.add_option("--segmenter", segmenter, "The same, with the classes that this segmenter finds");
    add_size(
        app, "--size", size,
        "Shrink larger frames to about this many pixels (small 160x120, paper 256x256); not in the paper's recipe");
    fields.declare(app, "_weight");
    app.add_option("--seed", seed, "Random seed")->capture_default_str();
    app.add_option("--sim-flow", sim_flow, "Paper's recipe: SIM's optical flow, for the temporal loss");
    app.add_option("--real-flow", real_flow, "The same for REAL");
    add_choice(app, "--gan", gan, std::array{"least-squares", "log"},
               "Steady and paper recipes: form of the adversarial loss");
    hardware.declare(app);
  }

  visor::Result<int> run() const {
    using visor::vision::GogglesOptions, visor::vision::GogglesRecipe;
    const GogglesRecipe recipe = chosen_recipe.value_or(visor::vision::find_default_recipe(training.folder));
    GogglesOptions o =
        VISOR_TRY(fields.apply_to(preset == "paper" ? GogglesOptions::paper(recipe) : GogglesOptions::small(recipe)));
    o.labels = labels;
    o.segmenter = segmenter;
    o.weights = weights;
    o.points = points;
    o.flow = {sim_flow, real_flow};
    if (fields.is_given("semantic_weight") && !o.has_labels())
      return visor::error(visor::ErrorCode::invalid_argument, "--semantic needs --labels or --segmenter");
    if (fields.is_given("flow_weight") && !o.has_flow())
      return visor::error(visor::ErrorCode::invalid_argument, "--flow needs --sim-flow or --real-flow");
    if (size != 0 && recipe == GogglesRecipe::paper)
      return visor::error(visor::ErrorCode::invalid_argument, "--size is not for the paper's recipe");
    if (size != 0) o.working_pixels = size.height * size.width;
    o.gan = gan;
    o.seed = seed;
    o.device = VISOR_TRY(hardware.select());
    return training.run([&](visor::train::RunOptions run) {
      run.introduction = printable("the goggles will make " + real + " look like " + sim);
      return train_goggles(sim, real, o, run);
    });
  }
};

}  // namespace command
