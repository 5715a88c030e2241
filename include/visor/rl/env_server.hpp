// The program's side of docs/protocol.md: serves an environment to `--env exec:PROGRAM`.
#pragma once

#include "visor/core/host.hpp"

#include <cstdio>

#include "visor/io/bytes.hpp"
#include "visor/rl/env.hpp"

namespace visor::rl {

class EnvServer {
 public:
  explicit EnvServer(std::FILE* requests = stdin, std::FILE* replies = stdout)
      : requests_(requests), replies_(replies) {}

  /// Starts visor's timeout again. Call it every few seconds while waiting for a person.
  void keep_waiting() const { send("WAIT"); }

  /// Answers until the input ends. An error is also passed to visor, which saves its run and stops.
  Status serve(Env& env) const {
    const Status status = answer_all(env);
    if (!status) send("FAIL" + word(std::ssize(status.error().message)) + status.error().message);
    return status;
  }

 private:
  static std::string word(Index number) { return io::number_as_bytes(number, 4, std::endian::little); }
  template <class T>
  static std::string raw(std::span<const T> values) {
    return values.empty() ? "" : std::string(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }

  void send(const std::string& message) const {
    std::fwrite(message.data(), 1, message.size(), replies_);
    std::fflush(replies_);
  }
  void send(const Step& step) const {
    const Index flags = (step.terminated ? 1 : 0) + (step.truncated ? 2 : 0) +
                        (!step.success   ? 0
                         : *step.success ? 4
                                         : 8);
    send("STEP" + raw(std::span(&step.reward, 1)) + word(flags) + raw(step.observation.bytes()));
  }

  Status answer_all(Env& env) const {
    const Space actions = env.action_space();
    if (const double step_time = env.get_step_time(); step_time != 0) send("TIME" + raw(std::span(&step_time, 1)));
    std::string handshake = "ENV1";
    for (const Space& space : {env.observation_space(), actions}) {
      handshake += word(space.kind);
      for (const Index size : space.shape) handshake += word(size);
    }
    send(handshake + raw<float>(actions.low) + raw<float>(actions.high));
    bool has_begun = false;
    for (int request = std::fgetc(requests_); request != EOF; request = std::fgetc(requests_)) {
      has_begun = has_begun || request == 'R';
      if (!has_begun) return error(ErrorCode::invalid_data, "the first request must be R, for a reset");
      if (request == 'V') {
        const Image picture = VISOR_TRY(env.render());
        send("VIEW" + word(picture.size.height) + word(picture.size.width) + raw<std::uint8_t>(picture.bytes));
        continue;
      }
      if (request != 'R' && request != 'S')
        return error(ErrorCode::invalid_data, "expected the request R, S or V, found the byte ", request);
      Action action(request == 'S' ? actions.action_size() : 1);
      if (std::fread(action.data(), 4, action.size(), requests_) != action.size()) break;
      const auto number = std::bit_cast<std::uint32_t>(action[0]);
      if (actions.is_discrete()) action[0] = static_cast<float>(number);
      if (request == 'S' && !actions.is_valid_action(action))
        return error(ErrorCode::invalid_data, "was sent an action that does not fit ", actions);
      send(request == 'R' ? Step{VISOR_TRY(env.reset(number))} : VISOR_TRY(env.step(action)));
    }
    return {};
  }

  std::FILE *requests_, *replies_;
};

}  // namespace visor::rl
