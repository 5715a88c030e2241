// Every key and string that is stored in a file. They are the file format: renaming one needs a migration.
#pragma once

#include "visor/core/config.hpp"

#include <array>

namespace visor::schema {

/// The metadata of every file.
namespace file {
inline constexpr const char* kind = "visor.kind";
inline constexpr const char* format_version = "visor.format_version";
inline constexpr const char* framework = "format";  ///< "pt": PyTorch's names and axis order
inline constexpr const char* reserved_prefix = "visor.";
inline constexpr const char* raw_prefix = "raw.";  ///< of U8 tensors that hold opaque bytes
}  // namespace file

/// The values of file::kind.
namespace kind {
inline constexpr const char* checkpoint = "checkpoint";
inline constexpr const char* frozen = "frozen";
inline constexpr const char* goggles = "goggles";
inline constexpr const char* module = "module";
inline constexpr const char* pilot = "pilot";
inline constexpr const char* policy = "policy";
inline constexpr const char* segmenter = "segmenter";
inline constexpr const char* style = "style";
}  // namespace kind

/// Suffixes of a frozen network's name. Constant node i is the tensor "NAME.i".
namespace network {
inline constexpr const char* graph = ".graph";
inline constexpr const char* version_1_graph = ".ops";
inline constexpr const char* size = ".size";
inline constexpr const char* free_size = "free";
inline constexpr const char* fixed_size = "fixed";
inline constexpr const char* min_side = ".min_side";
inline constexpr const char* min_pixels = ".min_pixels";
inline constexpr const char* max_pixels = ".max_pixels";
inline constexpr const char* precision = ".precision";
inline constexpr const char* ranges = ".ranges";
inline constexpr const char* example = ".example";
}  // namespace network

/// The keys of a graph's JSON. Each op's name and attributes are in its struct, in graph/.
namespace graph {
inline constexpr const char* nodes = "nodes";
inline constexpr const char* outputs = "outputs";
inline constexpr const char* op = "op";
inline constexpr const char* inputs = "inputs";
inline constexpr const char* attributes = "attributes";
inline constexpr const char* name = "name";
inline constexpr const char* value = "value";
}  // namespace graph

/// Frozen modules and pilots.
namespace frozen {
inline constexpr const char* checksum = "checksum";
inline constexpr const char* network = "network";
inline constexpr const char* goggles = "goggles";
inline constexpr const char* policy = "policy";
inline constexpr const char* crop = "crop";
inline constexpr const char* limits = "limits";
inline constexpr const char* velocities = "velocities";
inline constexpr const char* actions_low = "actions.low";
inline constexpr const char* actions_high = "actions.high";
inline constexpr const char* step_time = "step_time";
inline constexpr const char* channels = "channels";
inline constexpr const char* frames = "frames";
inline constexpr const char* scores = "scores";  ///< among a policy's several outputs
}  // namespace frozen

/// An optimiser's state; the averages follow the parameter's index.
namespace optimizer {
inline constexpr const char* steps = "steps";
inline constexpr const char* average = ".average";
inline constexpr const char* square_average = ".square_average";
}  // namespace optimizer

/// A checkpoint's metadata and tensors, and the files of its run. A log's length is under length_prefix + its name.
namespace checkpoint {
inline constexpr const char* setting_prefix = "setting.";
inline constexpr const char* file_name = "checkpoint.safetensors";
inline constexpr const char* rank_prefix = "rank.";
inline constexpr const char* loss_sums = "loss_sums";
inline constexpr const char* step = "step";
inline constexpr const char* length_prefix = "length.";
inline constexpr const char* csv_log_name = "log.csv";
inline constexpr const char* event_log_name = "events.out.tfevents.visor";
}  // namespace checkpoint

/// The names of a run's settings, which follow checkpoint::setting_prefix in the metadata.
namespace setting {
inline constexpr const char* ranks = "ranks";
inline constexpr const char* steps = "steps";
inline constexpr const char* envs = "envs";
inline constexpr const char* lr = "lr";
inline constexpr const char* final_lr = "final_lr";
inline constexpr const char* adam_eps = "adam_eps";
inline constexpr const char* weight_decay = "weight_decay";
inline constexpr const char* gamma = "gamma";
inline constexpr const char* max_grad_norm = "max_grad_norm";
inline constexpr const char* scale_rewards = "scale_rewards";
inline constexpr const char* scale_inputs = "scale_inputs";
inline constexpr const char* batch = "batch";
inline constexpr const char* replay = "replay";
inline constexpr const char* learning_starts = "learning_starts";
inline constexpr const char* update_every = "update_every";
inline constexpr const char* updates = "updates";
inline constexpr const char* target_sync = "target_sync";
inline constexpr const char* n_step = "n_step";
inline constexpr const char* exploration = "exploration";
inline constexpr const char* final_epsilon = "final_epsilon";
inline constexpr const char* guide = "guide";
inline constexpr const char* clip_each_tensor = "clip_each_tensor";
inline constexpr const char* rollout = "rollout";
inline constexpr const char* lambda = "lambda";
inline constexpr const char* entropy_weight = "entropy_weight";
inline constexpr const char* value_weight = "value_weight";
inline constexpr const char* initial_std = "initial_std";
inline constexpr const char* epochs = "epochs";
inline constexpr const char* clip = "clip";
inline constexpr const char* clip_value = "clip_value";
inline constexpr const char* trainer = "trainer";
inline constexpr const char* seed = "seed";
inline constexpr const char* observations = "observations";
inline constexpr const char* channels = "channels";
inline constexpr const char* actions = "actions";
inline constexpr const char* env = "env";
inline constexpr const char* method = "method";
inline constexpr const char* source = "source";
inline constexpr const char* recipe = "recipe";
inline constexpr const char* crop = "crop";
inline constexpr const char* shift = "shift";
inline constexpr const char* cycle = "cycle";
inline constexpr const char* identity = "identity";
inline constexpr const char* working_pixels = "working_pixels";
inline constexpr const char* style_size = "style_size";
inline constexpr const char* style_weight = "style_weight";
inline constexpr const char* variation = "variation";
inline constexpr const char* width = "width";
inline constexpr const char* disguise = "disguise";
inline constexpr const char* frames = "frames";
inline constexpr const char* labels = "labels";
inline constexpr const char* network = "network";
inline constexpr const char* steady = "steady";
inline constexpr const char* loss_network = "loss_network";
inline constexpr const char* style = "style";
inline constexpr const char* sim = "sim";
inline constexpr const char* real = "real";
inline constexpr const char* extra_loss_prefix = "loss.";
inline constexpr const char* networks = "networks";
inline constexpr const char* gan = "gan";
inline constexpr const char* semantic = "semantic";
inline constexpr const char* temporal = "temporal";
inline constexpr const char* weights = "weights";
inline constexpr const char* points = "points";
}  // namespace setting

/// The fixed text in the values of settings. A run resumes only if its values are equal.
namespace setting_text {
inline constexpr const char* size_separator = "x";
inline constexpr const char* image_checksum = " pictures with checksum ";
inline constexpr const char* flow_checksum = " flows with checksum ";
inline constexpr const char* tensor_checksum = "with checksum ";
inline constexpr const char* discrete_space = " discrete actions";
inline constexpr const char* pixel_space = " pixels of ";
inline constexpr const char* pixel_space_channels = " channels";
inline constexpr const char* box_space = " values";
inline constexpr const char* weights_prefix = "weights ";
inline constexpr const char* vgg19_prefix = "VGG-19 ";
inline constexpr const char* resnet18_prefix = "ResNet-18 ";
inline constexpr const char* width_prefix = "width ";
inline constexpr const char* blocks_suffix = " blocks";
inline constexpr const char* flow_loss_prefix = "flow ";
inline constexpr const char* flow_source = " on ";
inline constexpr const char* none = "none";
inline constexpr const char* shift_loss_prefix = "shift ";
inline constexpr const char* discriminator_width = ", discriminator ";
inline constexpr const char* log_gan = "log";
inline constexpr const char* least_squares_gan = "least-squares";
inline constexpr const char* semantic_source = " from ";
// In the order of their enums.
inline constexpr std::array transfer_methods = {"guided",    "replace", "replace-value",
                                                "fine-tune", "adapter", "scratch"};
inline constexpr std::array goggles_recipes = {"steady", "paper", "distill"};
}  // namespace setting_text

/// The tensor-name prefixes and Archive pieces of DQN, PPO and A3C. Those that start with '.' are suffixes.
/// Episode, Outcome, RunningMoments and ReplayBuffer::Entry are stored as bytes, so their layouts are format too.
namespace agent {
inline constexpr const char* losses = "losses";
inline constexpr const char* policy = "policy";
inline constexpr const char* adam = "adam";
inline constexpr const char* episodes = "episodes";
inline constexpr const char* env_prefix = "env.";
inline constexpr const char* input_samples = "input_samples";
inline constexpr const char* worker_rollout_prefix = "rollout.";
inline constexpr const char* worker_prefix = "worker.";
inline constexpr const char* pending_steps = ".pending_steps";
inline constexpr const char* assigned_steps = "assigned_steps";
inline constexpr const char* target = "target";
inline constexpr const char* reward_magnitudes = "reward_magnitudes";
inline constexpr const char* largest_reward = "largest_reward";
inline constexpr const char* episode_is_open = "opened";
inline constexpr const char* rollout = "rollout";
inline constexpr const char* input_moments = "input_spreads";
inline constexpr const char* sample_count = ".count";
inline constexpr const char* estimated_count = ".estimated_count";
inline constexpr const char* replay_count = "replay.count";
inline constexpr const char* replay_capacity = "replay.capacity";
inline constexpr const char* replay_entries = "replay.entries";
inline constexpr const char* replay_frames = "replay.frames";
inline constexpr const char* replay = "replay";
inline constexpr const char* observations = ".observations";
inline constexpr const char* actions = ".actions";
inline constexpr const char* outcomes = ".outcomes";
inline constexpr const char* returns = ".returns";
inline constexpr const char* return_moments = ".return_spread";
inline constexpr const char* max_reward = ".largest";
inline constexpr const char* rollout_reward_magnitudes = ".reward_magnitudes";
inline constexpr const char* accumulated_count = ".accumulated_count";
inline constexpr const char* episode_index = ".number";
inline constexpr const char* episode = ".episode";
}  // namespace agent

/// A policy's metadata and tensors. Those that start with '.' follow the name of a space.
namespace policy {
inline constexpr const char* trunk = "trunk";
inline constexpr const char* value_head = "value";
inline constexpr const char* advantage_head = "advantage";
inline constexpr const char* policy_head = "policy";
inline constexpr const char* adapter = "adapter";
inline constexpr const char* log_std = "log_std";
inline constexpr const char* input_mean = "input_mean";
inline constexpr const char* input_scale = "input_scale";
inline constexpr const char* algorithm = "algorithm";
inline constexpr const char* observations = "observations";
inline constexpr const char* actions = "actions";
inline constexpr const char* adapted = "adapted";
inline constexpr const char* height = ".height";
inline constexpr const char* width = ".width";
inline constexpr const char* channels = ".channels";
inline constexpr const char* size = ".size";
inline constexpr const char* low = ".low";
inline constexpr const char* high = ".high";
inline constexpr const char* activation = "activation";
inline constexpr const char* preprocessing_channels = "preprocessing.channels";
inline constexpr const char* preprocessing_height = "preprocessing.height";
inline constexpr const char* preprocessing_width = "preprocessing.width";
inline constexpr const char* preprocessing_frames = "preprocessing.frames";
inline constexpr const char* observations_frames = "observations.frames";
inline constexpr const char* actions_name = "actions.name";
inline constexpr const char* step_time = "step_time";
inline constexpr const char* input_clip = "input_clip";
inline constexpr const char* output_activation = "output_activation";
inline constexpr const char* tanh_output = "tanh";
inline constexpr const char* custom_trunk = "custom";
inline constexpr const char* frozen_trunk = "frozen_trunk";  ///< a custom trunk's graph, stored as a frozen network is
inline constexpr const char* conv_width = "conv_width";
inline constexpr const char* mlp_trunk = "mlp";
inline constexpr const char* mnih_trunk = "mnih";
// In the order of their enums.
inline constexpr std::array algorithms = {"dqn", "ppo", "a3c"};
inline constexpr std::array space_kinds = {"discrete", "box", "pixels"};
inline constexpr std::array activations = {"relu", "tanh"};
}  // namespace policy

/// The metadata of goggles and styles.
namespace translator {
inline constexpr const char* architecture = "architecture";
inline constexpr const char* steady_architecture = "steady-unet";
inline constexpr const char* cyclegan_architecture = "cyclegan-resnet";
inline constexpr const char* width = "width";
inline constexpr const char* blocks = "blocks";
inline constexpr const char* working_pixels = "working_pixels";
inline constexpr const char* pixels = "pixels";
inline constexpr const char* goggles_pixels = "RGB in [-1, 1]";
inline constexpr const char* style_architecture = "johnson";
inline constexpr const char* style_pixels = "RGB in [0, 255]";
inline constexpr const char* anchors = "anchors";
inline constexpr const char* teacher = "teacher";
}  // namespace translator

/// A segmenter's metadata.
namespace segmenter {
inline constexpr const char* classes = "classes";
inline constexpr const char* working_pixels = "working_pixels";
}  // namespace segmenter

/// The tensor-name prefixes and Archive pieces of the vision trainers.
namespace vision_state {
inline constexpr const char* generator_from_sim = "generator_from_sim";
inline constexpr const char* generator_from_real = "generator_from_real";
inline constexpr const char* discriminator_of_sim = "discriminator_of_sim";
inline constexpr const char* discriminator_of_real = "discriminator_of_real";
inline constexpr const char* generator_adam = "generator_adam";
inline constexpr const char* discriminator_adam = "discriminator_adam";
inline constexpr const char* pool_of_sim = "pool_of_sim";
inline constexpr const char* pool_of_real = "pool_of_real";
inline constexpr const char* pool_images = "pictures";
inline constexpr const char* pool_size = "filled";
inline constexpr const char* goggles = "goggles";
inline constexpr const char* sim_shapes = "sim_shapes";
inline constexpr const char* sim_texture = "sim_texture";
inline constexpr const char* real_shapes = "real_shapes";
inline constexpr const char* adam = "adam";
inline constexpr const char* classifier = "classifier";
inline constexpr const char* classes = "classes";
inline constexpr const char* targets = "targets";
inline constexpr const char* histograms = "histograms";
inline constexpr const char* roughness = "roughness";
}  // namespace vision_state

/// An entry of the distill recipe's cache, and the text of its key.
namespace teacher {
inline constexpr const char* colors = "colors";
inline constexpr const char* affinity = "affinity";
inline constexpr const char* prior = "prior";
inline constexpr const char* objects = "objects";
inline constexpr const char* values = "values";
inline constexpr const char* axes = "axes";
inline constexpr const char* keys = "keys";
inline constexpr const char* sources = "sources";
inline constexpr const char* thumbnails = "thumbnails";
inline constexpr const char* classes = "classes";
inline constexpr const char* denoiser = "denoiser";
inline constexpr const char* kind = "teacher";
inline constexpr const char* key = "key";
inline constexpr const char* checksum = "checksum";
inline constexpr const char* weights_path = "weights_path";
inline constexpr const char* key_version = "version 1; ";
inline constexpr const char* key_pixels = " of ";
inline constexpr const char* key_size = " working pixels, cut to ";
inline constexpr const char* key_labels = "; labels ";
inline constexpr const char* key_no_labels = "none";
inline constexpr const char* key_weights = "; weights ";
inline constexpr const char* key_cuda = "cuda ";
inline constexpr const char* key_cpu = "cpu ";
inline constexpr const char* key_points = "; points ";
inline constexpr const char* key_real_frames = " in ";
}  // namespace teacher

}  // namespace visor::schema
