#pragma once

#include "visor/core/host.hpp"

#include <algorithm>
#include <vector>

#include "visor/core/schema.hpp"
#include "visor/rl/env.hpp"
#include "visor/train/archive.hpp"

namespace visor::rl {

/// A ring of recent experience that stores each frame once, as bytes, and stacks frames again when they are read.
/// Frames are numbered from the start of the run; an episode of n steps takes n + 1 of them.
class ReplayBuffer {
 public:
  ReplayBuffer(Space observations, Index capacity);

  /// A full buffer takes this times its capacity.
  static Index get_bytes_per_frame(const Space& observations);

  void start_episode(const Observation& first) { push(first, 0); }
  /// What followed the newest observation.
  void add(Index action, const Step& step) {
    require(count_ > 0, "ReplayBuffer: call start_episode() first");
    Entry& entry = entries_[(count_ - 1) % capacity_];
    entry = {entry.age, static_cast<std::int32_t>(action), step.reward,
             step.terminated ? Entry::terminal : Entry::has_next};
    push(step.observation, entry.age + 1);
  }

  /// From frame `first`, an action and then up to n steps lead to frame `last`.
  struct Transition {
    Index first, action, last;
    float reward;    ///< r_0 + gamma r_1 + ... + gamma^(k-1) r_(k-1), over the k steps
    float discount;  ///< gamma^k, or 0 if the episode terminated
  };

  /// Uniform over the stored steps, of which there must be one. Each reward is clipped to +-reward_limit.
  Transition sample(Index n, float gamma, Rng& rng, float reward_limit = INFINITY) const;

  /// The observation whose newest frame is `number`.
  void read(Index number, std::uint8_t* to) const;

  Index bytes() const { return std::ssize(frames_) + std::ssize(entries_) * static_cast<Index>(sizeof(Entry)); }
  void clear();

  void archive(train::Archive& archive, Index choices);

 private:
  struct Entry {
    enum Next : std::int32_t { none, has_next, terminal };
    std::int32_t age = 0;  ///< steps since its episode began
    std::int32_t action = 0;
    float reward = 0;
    Next next = none;
  };

  const Entry& entry(Index number) const { return entries_[number % capacity_]; }

  /// All at once, since a growing vector briefly holds two copies. Untouched pages cost nothing.
  void reserve_storage();

  void push(const Observation& observation, std::int32_t age) {
    if (count_ < capacity_) {
      reserve_storage();
      entries_.emplace_back();
      frames_.resize(frames_.size() + frame_bytes_);
    }
    const Index slot = count_++ % capacity_;
    entries_[slot] = {age};
    copy_newest_frame(space_, observation.bytes().data(), &frames_[slot * frame_bytes_]);
  }

  Space space_;
  Index frame_bytes_, capacity_, count_ = 0;
  std::vector<std::uint8_t> frames_, zeros_;
  std::vector<Entry> entries_;
};

}  // namespace visor::rl

#ifdef VISOR_TRAINER_DEFINITIONS
namespace visor::rl {

VISOR_API ReplayBuffer::ReplayBuffer(Space observations, Index capacity)
    : space_(std::move(observations)),
      frame_bytes_(space_.bytes() / space_.frames),
      capacity_(capacity),
      zeros_(frame_bytes_) {
  require(capacity > 2 * space_.frames, "ReplayBuffer: a capacity of ", capacity, " is too small");
}

VISOR_API Index ReplayBuffer::get_bytes_per_frame(const Space& observations) {
  return observations.bytes() / observations.frames + static_cast<Index>(sizeof(Entry));
}

VISOR_API ReplayBuffer::Transition ReplayBuffer::sample(Index n, float gamma, Rng& rng, float reward_limit) const {
  const Index oldest = count_ > capacity_ ? count_ - capacity_ + space_.frames - 1 : 0;  // with its whole stack
  Index first = 0;
  do first = oldest + rng.below(count_ - oldest);
  while (entry(first).next == Entry::none);
  Transition t = {first, entry(first).action, first, 0, 1};
  for (; t.last < first + n && entry(t.last).next != Entry::none; ++t.last) {
    t.reward += t.discount * std::clamp(entry(t.last).reward, -reward_limit, reward_limit);
    t.discount *= entry(t.last).next == Entry::terminal ? 0 : gamma;
  }
  return t;
}

VISOR_API void ReplayBuffer::read(Index number, std::uint8_t* to) const {
  const auto frame = [&](Index k) {
    const Index back = space_.frames - 1 - k;
    return back > std::min<Index>(entry(number).age, number) ? zeros_.data()
                                                             : &frames_[(number - back) % capacity_ * frame_bytes_];
  };
  stack_frames(space_, frame, to);
}

VISOR_API void ReplayBuffer::clear() {
  frames_.clear();
  entries_.clear();
  count_ = 0;
}

VISOR_API void ReplayBuffer::archive(train::Archive& archive, Index choices) {
  archive.count(schema::agent::replay_count, count_);
  if (!archive.is_loading())
    archive(schema::agent::replay_capacity, capacity_);  // for whoever constructs the next buffer
  if (count_ > 0) reserve_storage();
  archive(schema::agent::replay_entries, entries_);
  archive(schema::agent::replay_frames, frames_);
  const Index kept = std::min(count_, capacity_);
  archive.check(schema::agent::replay, std::ssize(entries_) == kept && std::ssize(frames_) == kept * frame_bytes_);
  const auto is_sound = [choices](const Entry& e) {
    return e.age >= 0 && e.age < std::numeric_limits<std::int32_t>::max() && e.action >= 0 && e.action < choices;
  };
  archive.check(schema::agent::replay_entries, std::ranges::all_of(entries_, is_sound));
}

VISOR_API void ReplayBuffer::reserve_storage() {
  frames_.reserve(capacity_ * frame_bytes_);
  entries_.reserve(capacity_);
}

}  // namespace visor::rl
#endif
