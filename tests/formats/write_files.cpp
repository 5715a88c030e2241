// visor-write-formats FOLDER: stores a small file of each kind, for a new format version. Old folders never change.
#include "formats/outputs.hpp"

namespace {

void write_runs(const Path& folder) {
  for (const auto& [name, trainer] : formats::trainers) {
    const TemporaryFolder run;
    int steps = 0;  // A3C also asks within its steps
    trainer({.folder = run.path(), .should_stop = [&, last = name == "a3c" ? 25 : 5] { return ++steps >= last; }})
        .value();
    for (const auto& file : std::filesystem::directory_iterator(run.path())) {
      if (file.path().extension() != ".safetensors") continue;
      const char* part = file.path().stem() == "checkpoint" ? "checkpoints" : "models";
      std::filesystem::copy_file(file, folder / part / (name + ".safetensors"));
    }
  }
}

void write_modules(const Path& models) {
  const nn::Sequential module = formats::small_module();
  io::save(module, models / "module.safetensors").value();
  module.eval();
  runtime::save(runtime::freeze(module, {1, 12, 16, 3}).value(), models / "frozen.safetensors").value();

  const rl::Policy mnih({rl::Algorithm::ppo, rl::Space::pixels(36, 1), rl::Space::discrete(3), {Channels::grey, 36}});
  for (const Tensor& weight : mnih.trunk().parameters())  // three values, so that the file compresses
    copy_(weight.detach(), 0.1F * ((weight > 0.1F) - (weight < -0.1F)));
  rl::save_policy(rl::transferred(mnih, rl::Space::box({-1, 0}, {1, 2}), rl::Method::adapter),
                  models / "mnih-adapter.safetensors")
      .value();
}

void write_pilots(const Path& models) {
  const TemporaryFolder camera;
  rl::record_frames(sim::world_named("office").value(), camera.path(), {.frames = 16}).value();
  const rl::Policy policy({rl::Algorithm::ppo,
                           rl::Space::pixels(16, 3),
                           rl::Space::box({-1, -1}, {1, 1}),
                           {Channels::all, 16},
                           formats::small_trunk});
  const vision::Goggles goggles = vision::Goggles::load(models / "goggles-steady.safetensors").value();
  const runtime::PackOptions options = {
      .velocities = {{1, 0}, {0, 1}}, .crop = {0.1F, 0.2F}, .goggles_size = 20, .has_explicit_limits = true};
  const Path exact_path = models / "pilot-fp32.safetensors";
  runtime::pack(policy, &goggles, options, exact_path).value();

  // The steps of packing at int8, without its check, which needs a processor that has int8.
  Pilot pilot = Pilot::load(exact_path.c_str()).value();
  runtime::Calibration goggles_ranges, policy_ranges;
  pilot.watch(std::ref(goggles_ranges), std::ref(policy_ranges));
  for (const Image& frame : runtime::sample_frames(camera.path(), 20).value()) pilot.act(runtime::frame_of(frame));
  io::Safetensors file = io::read_model(exact_path, "pilot").value();
  runtime::lower_precision(file, "goggles", Precision::int8, goggles_ranges).value();
  runtime::lower_precision(file, "policy", Precision::int8, policy_ranges).value();
  runtime::write_frozen(models / "pilot-int8.safetensors", "pilot", file).value();
}

/// It has state, constants of another type, and the ops that the other models lack.
void write_recurrent_network(const Path& models) {
  const nn::Conv2d depthwise(3, 3, {.groups = 3});
  const nn::LSTM lstm(12, 4);
  const auto step = [&](const StateDict& in) {
    const Tensor images = resize(pad(hardswish(depthwise(in.at("image"))), {1, 0, 0, 1}), 4, Interpolation::bicubic);
    const Tensor features = cumsum(flip(reshape(avg_pool2d(images), {1, 1, 12}), 2), 2).to(DType::float16);
    const auto [output, state] = lstm(features, {in.at("hidden"), in.at("cell")});
    const Tensor reordered = index_select(output, 2, tensor<std::int64_t>({2, 0}));
    return StateDict{{"output", expand(cat({topk(output, 3).values, atan2(reordered, silu(reordered))}, 2), {2, 1, 5})},
                     {"hidden", state.hidden},
                     {"cell", state.cell}};
  };
  const runtime::Signature signature = {{{"image", {1, 5, 6, 3}}}, {{"hidden", {1, 1, 4}}, {"cell", {1, 1, 4}}}};
  runtime::save(runtime::freeze(step, signature).value(), models / "frozen-recurrent.safetensors").value();
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2 && !io::path_exists(argv[1]), "usage: visor-write-formats NEW_FOLDER");
  const Path folder = argv[1];
  for (const char* part : {"models", "checkpoints"}) io::make_folder(folder / part).value();
  write_runs(folder);
  write_modules(folder / "models");
  write_pilots(folder / "models");
  write_recurrent_network(folder / "models");
  io::Safetensors outputs;
  for (const auto& file : std::filesystem::directory_iterator(folder / "models"))
    outputs.tensors[file.path().stem()] = formats::output_of(file).value();
  io::write_safetensors(folder / "outputs.safetensors", outputs).value();
}
