// Frames to tokens: DINOv2's feature for each cell of a grid.
#pragma once

#include "visor/io/hub.hpp"
#include "visor/train/progress.hpp"
#include "visor/vision/dinov2.hpp"

namespace visor::vision::distill {

inline const io::HubFile default_weights = {
    "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "model.safetensors",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1", 88'249'960};

/// About 300 square cells, whatever the frame's size.
inline Size2 get_token_grid(Size2 frame) {
  const double cell_side = std::sqrt(static_cast<double>(frame.height * frame.width) / 300);
  const auto count_cells = [=](Index side) {
    return std::max<Index>(2, std::lround(static_cast<double>(side) / cell_side));
  };
  return {count_cells(frame.height), count_cells(frame.width)};
}

/// x / |x| along the last axis.
inline Tensor normalize_rows(const Tensor& x) { return x / sqrt(sum(square(x), -1, true) + 1e-12F); }

/// Loads DINOv2 when it is first needed, and downloads it first if no local copy is named.
class TokenEncoder {
 public:
  /// `weights` is a safetensors file, a directory that has model.safetensors, or empty for default_weights.
  static Result<TokenEncoder> open(const Path& weights, Device device, std::FILE* progress) {
    if (weights.empty()) return TokenEncoder({}, default_weights.sha256, device, progress);
    const Path path = io::is_folder(weights) ? weights / default_weights.name : weights;
    std::string sha256 = VISOR_TRY(io::compute_file_sha256(path));
    return TokenEncoder(io::resolved(path), std::move(sha256), device, progress);
  }

  const Path& get_path() const { return path_; }
  const std::string& get_sha256() const { return sha256_; }
  Device get_device() const { return device_; }
  std::FILE* get_progress_stream() const { return progress_; }

  Status load_model() {
    if (!model_) model_.emplace(VISOR_TRY(Dinov2::load(path_.empty() ? VISOR_TRY(fetch_weights()) : path_, device_)));
    return {};
  }

  /// Frames of one size -> unit vectors [frames, rows, columns, width] on the CPU. The frames' mean feature is
  /// subtracted first: it describes the look of the whole domain, which must not affect a match.
  Result<Tensor> encode(const std::vector<Tensor>& frames, const std::string& description) {
    VISOR_TRY(load_model());
    const NoGrad no_grad;
    const Size2 grid = get_token_grid(detail::get_image_size(frames[0]));
    const Size2 input_size(Dinov2::patch_side * grid.height, Dinov2::patch_side * grid.width);
    const Index frame_count = std::ssize(frames), batch = device_ == Device::cuda ? 32 : divide_up(threads(), 2);
    const Tensor tokens = empty({frame_count, grid.height, grid.width, model_->get_width()});
    train::Progress progress(progress_, "DINOv2: " + description, 0, frame_count);
    for (Index first = 0; first < frame_count; first += batch) {
      const Index last = std::min(first + batch, frame_count);
      const Tensor images = cat({frames.begin() + first, frames.begin() + last}).to(device_);
      copy_(slice(tokens, 0, first, last), model_->forward(resize(images, input_size, Interpolation::bicubic)));
      progress.show(last);
    }
    const Tensor domain_mean = mean(tokens, {0, 1, 2});
    for (Index i = 0; i < frame_count; ++i)
      copy_(select(tokens, 0, i), normalize_rows(select(tokens, 0, i) - domain_mean));
    return tokens;
  }

 private:
  TokenEncoder(Path path, std::string sha256, Device device, std::FILE* progress)
      : path_(std::move(path)), sha256_(std::move(sha256)), device_(device), progress_(progress) {}

  Result<Path> fetch_weights() const {
    constexpr Index megabyte = 1'000'000;
    const Index total = default_weights.byte_count;
    train::Progress progress(progress_, text("downloading ", default_weights.repository, ": MB"), 0,
                             divide_up(total, megabyte));
    Result<Path> path = io::fetch_hub_file(default_weights, [&](Index done) {
      const Index filled = 30 * done / total;
      progress.show(done == total ? divide_up(total, megabyte) : std::max<Index>(1, done / megabyte),
                    text("  [", std::string(filled, '#'), std::string(30 - filled, ' '), "]"));
    });
    if (path) return path;
    return error(
        "cannot get ", default_weights.repository, " (", path.error(), "). Download ", default_weights.name,
        " from https://huggingface.co/", default_weights.repository,
        " and name it with GogglesOptions::weights, or train with GogglesRecipe::steady, which needs no download");
  }

  Path path_;
  std::string sha256_;
  Device device_;
  std::FILE* progress_;
  std::optional<Dinov2> model_;
};

}  // namespace visor::vision::distill
