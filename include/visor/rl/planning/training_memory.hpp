// Sizes a learner's buffers against the available memory, before the first step.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/rl/recipe.hpp"
#include "visor/rl/replay_buffer.hpp"
#include "visor/train/available_memory.hpp"
#include "visor/train/run_folder.hpp"

namespace visor::rl {

/// The recipe's replay, or less if the run is too short to fill it.
inline Index get_max_replay_capacity(const Recipe& recipe) { return std::min(recipe.replay, 2 * recipe.steps + 256); }

/// Checks what a learner needs for its batches and rollouts, and returns the bytes that remain.
inline Result<Index> subtract_batch_memory(const PolicySpec& spec, const Recipe& recipe, Index rank_count,
                                           Index available_bytes) {
  const auto stored_bytes = static_cast<double>(spec.observations.bytes());
  const double input_bytes = stored_bytes + (spec.observations.is_pixels() ? 4 * stored_bytes : 0);  // also as floats
  const Index rollout_samples = std::min(recipe.rollout * recipe.envs, recipe.steps) / rank_count;
  const bool is_dqn = spec.algorithm == Algorithm::dqn;
  const Index batch_samples = is_dqn                             ? 2 * recipe.batch
                              : spec.algorithm == Algorithm::ppo ? std::min(recipe.batch, rollout_samples)
                                                                 : rollout_samples;
  // A rollout's vector briefly has two copies as it grows.
  const double required = static_cast<double>(batch_samples) * input_bytes +
                          (is_dqn ? 0 : 2 * static_cast<double>(rollout_samples) * stored_bytes);
  if (required <= static_cast<double>(available_bytes)) return available_bytes - static_cast<Index>(required);
  return error(ErrorCode::out_of_memory,
               is_dqn ? text("batch=", recipe.batch) : text("rollout=", recipe.rollout, " with envs=", recipe.envs),
               " needs ", train::format_bytes(required), " for observations of ", spec.observations, ", but ",
               train::format_bytes(static_cast<double>(available_bytes)), " of memory is available");
}

/// A replay buffer may take 90% of the available memory.
inline Status check_replay_memory(const Space& observations, Index capacity, Index available_bytes) {
  const Index required = capacity * ReplayBuffer::get_bytes_per_frame(observations);
  if (required <= available_bytes / 10 * 9) return {};
  return error(ErrorCode::out_of_memory, "a replay of ", capacity, " frames needs ",
               train::format_bytes(static_cast<double>(required)), ", which is over 90% of the ",
               train::format_bytes(static_cast<double>(available_bytes)), " of memory that is available");
}

/// The replay capacity, in frames, of the run in `directory`. A default one shrinks to half of the available memory,
/// and an explicit one fits or is refused. A resumed run keeps its capacity, unless that no longer fits and its frames
/// fit in a smaller one.
inline Result<Index> choose_replay_capacity(const Space& observations, const Recipe& recipe, bool is_explicit,
                                            const Path& directory, Index available_bytes) {
  constexpr Index min_capacity = 256;
  const Index max_capacity = get_max_replay_capacity(recipe);
  const Index fitting_capacity = available_bytes / 2 / ReplayBuffer::get_bytes_per_frame(observations);
  Index capacity = is_explicit ? max_capacity : std::clamp(fitting_capacity, min_capacity, max_capacity);

  const Path path = directory / train::checkpoint_file_name;
  if (!directory.empty() && io::path_exists(path)) {
    const train::CheckpointFile checkpoint = VISOR_TRY(train::CheckpointFile::open(path));
    train::Archive archive(checkpoint);
    Index stored_capacity = max_capacity, frame_count = 0;
    if (archive.contains(schema::agent::replay_capacity))
      archive.count(schema::agent::replay_capacity, stored_capacity);
    if (archive.contains(schema::agent::replay_count)) archive.count(schema::agent::replay_count, frame_count);
    VISOR_TRY(io::add_path_context(path, archive.status()));
    stored_capacity = std::clamp(stored_capacity, min_capacity, max_capacity);
    Result<Index> step = io::metadata_number(checkpoint.metadata, schema::checkpoint::step);
    if (step && *step >= recipe.steps) return stored_capacity;  // a finished run allocates no replay
    if (frame_count > std::min(capacity, stored_capacity) ||
        check_replay_memory(observations, stored_capacity, available_bytes))
      capacity = stored_capacity;
  }
  VISOR_TRY(check_replay_memory(observations, capacity, available_bytes));
  return capacity;
}

inline std::string describe_replay(const Space& observations, const Recipe& recipe, Index capacity) {
  const auto bytes = static_cast<double>(capacity * ReplayBuffer::get_bytes_per_frame(observations));
  const Index max_capacity = get_max_replay_capacity(recipe);
  return text("the replay holds ", capacity, " frames in ", train::format_bytes(bytes),
              capacity < max_capacity ? text(", reduced from ", max_capacity, " to fit in memory") : "");
}

}  // namespace visor::rl
