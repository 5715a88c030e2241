// Running a trained policy.
#pragma once

#include "visor/core/host.hpp"

#include "visor/rl/policy.hpp"
#include "visor/rl/runner.hpp"
#include "visor/rl/world.hpp"

namespace visor::rl {

/// One copy of the world, giving the observations that the policy was trained on.
VISOR_API Result<EnvPointer> preprocessed_for(const PolicySpec& spec, const World& world);

struct EvaluationOptions {
  Index episodes = 200;
  Index max_steps = 10'000;  ///< a policy can be stuck for ever where there is no time limit
  std::uint64_t seed = 0;    ///< no seed gives episodes that training has seen
  bool sample = false;       ///< draw PPO's and A3C's actions as in training, in place of the likeliest
  /// Called at each episode's start and after each step.
  std::function<Status(Env&)> on_frame = {};
};

/// Gives no action to end the episode.
using ChooseAction = std::function<std::optional<Action>(const Observation&, bool is_first, Rng&)>;
VISOR_API Result<Summary> run_episodes(Env& env, const ChooseAction& choose_action, const EvaluationOptions& options);

VISOR_API Result<Summary> evaluate(const Policy& policy, const World& world, const EvaluationOptions& options = {});

/// Evaluates, and writes each of the environment's pictures to a video. Only a video recorded this way is replaced.
VISOR_API Result<Summary> record_video(const Policy& policy, const World& world, const Path& path,
                                       EvaluationOptions options = {.episodes = 5}, double fps = 10);
/// The same for any evaluation.
VISOR_API Result<Summary> record_video(const std::function<Result<Summary>(const EvaluationOptions&)>& run_evaluation,
                                       const Path& path, EvaluationOptions options, double fps);

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS

#include "visor/io/video.hpp"

namespace visor::rl {

VISOR_API Result<EnvPointer> preprocessed_for(const PolicySpec& spec, const World& world) {
  EnvPointer env = VISOR_TRY(world.make());
  const Space raw = env->observation_space();
  if (raw.is_multichannel() && spec.observations.is_pixels() && raw.shape == spec.observations.shape)
    return env;  // it stacks its own frames
  env = VISOR_TRY(spec.preprocessing.wrap(std::move(env)));
  const Space found = env->observation_space();
  if (found.kind != spec.observations.kind || found.shape != spec.observations.shape) {
    return error(ErrorCode::invalid_argument, "the policy takes ", spec.observations, ", but the environment gives ",
                 found);
  }
  return env;
}

VISOR_API Result<Summary> run_episodes(Env& env, const ChooseAction& choose_action, const EvaluationOptions& options) {
  constexpr std::uint64_t evaluation_stream = 1000;
  if (options.episodes < 1)
    return error(ErrorCode::invalid_argument, "expected at least one episode, found ", options.episodes);
  if (options.max_steps < 1)
    return error(ErrorCode::invalid_argument, "max_steps must be at least 1, found ", options.max_steps);
  const Space observations = env.observation_space();
  std::vector<Episode> episodes;
  Index cut_off = 0, stop_count = 0;
  for (Index number = 0; number < options.episodes; ++number) {
    Rng rng = Rng(options.seed).fork(evaluation_stream).fork(number);
    Step step = {VISOR_TRY(env.reset(rng.bits()))};
    std::optional<Action> action = Action();
    for (episodes.emplace_back();; episodes.back().add(step)) {
      VISOR_TRY(check_step(step, observations));
      if (options.on_frame) VISOR_TRY(options.on_frame(env));
      if (step.ends() || episodes.back().length >= options.max_steps) break;
      action = choose_action(step.observation, episodes.back().length == 0, rng);
      if (!action) break;
      step = VISOR_TRY(env.step(*action));
    }
    if (!step.ends()) ++(action ? cut_off : stop_count);
  }
  Summary summary(episodes);
  summary.cut_off = cut_off;
  summary.stop_count = stop_count;
  return summary;
}

VISOR_API Result<Summary> evaluate(const Policy& policy, const World& world, const EvaluationOptions& options) {
  const PolicySpec& spec = policy.spec();
  if (options.sample && spec.algorithm == Algorithm::dqn)
    return error(ErrorCode::invalid_argument, "a DQN policy has no distribution to sample");
  const EnvPointer env = VISOR_TRY(preprocessed_for(spec, world));
  if (env->action_space() != spec.actions)
    return error(ErrorCode::invalid_argument, "the policy has ", spec.actions, ", but the environment has ",
                 env->action_space(), "; transfer it first");
  const ObservationBatch one(spec.observations, 1, policy.device());
  const auto choose_action = [&](const Observation& observation, bool /*is_first*/, Rng& rng) {
    return options.sample ? within_limits(policy.sample(one.of(observation), rng)->at(0), spec.actions)
                          : policy.act(observation);
  };
  return run_episodes(*env, choose_action, options);
}

VISOR_API Result<Summary> record_video(const Policy& policy, const World& world, const Path& path,
                                       EvaluationOptions options, double fps) {
  const auto run_evaluation = [&](const EvaluationOptions& o) { return evaluate(policy, world, o); };
  return record_video(run_evaluation, path, std::move(options), fps);
}

VISOR_API Result<Summary> record_video(const std::function<Result<Summary>(const EvaluationOptions&)>& run_evaluation,
                                       const Path& path, EvaluationOptions options, double fps) {
  const std::string mark = "visor agent play";
  if (!io::has_video_name(path))
    return error(ErrorCode::invalid_argument, path, ": expected a video's name, such as play.mp4");
  if (io::path_exists(path) && !io::is_video_made_by(path, mark))
    return error(ErrorCode::conflict, path, ": this file exists and is not an earlier recording");
  VISOR_TRY(io::make_folder(path.parent_path()));
  std::optional<io::VideoWriter> video;
  options.on_frame = [&, also = options.on_frame](Env& env) -> Status {
    const Image frame = VISOR_TRY(env.render());
    if (!video) video.emplace(VISOR_TRY(io::VideoWriter::open(path, {frame.size, text(fps), mark})));
    VISOR_TRY(video->write(frame));
    return also ? also(env) : Status();
  };
  const Summary summary = VISOR_TRY(run_evaluation(options));
  VISOR_TRY(video->finish());
  return summary;
}

}  // namespace visor::rl
#endif
