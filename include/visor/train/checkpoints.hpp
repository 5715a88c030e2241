// A task's checkpoint. Its tensors are the same on every rank, and each rank's archive is its own.
#pragma once

#include "visor/core/host.hpp"

#include "visor/core/schema.hpp"
#include "visor/train/group.hpp"
#include "visor/train/task.hpp"

namespace visor::train::detail {

inline std::string rank_prefix(Index rank) { return rank == 0 ? "" : text(schema::checkpoint::rank_prefix, rank, "."); }

/// Complete on rank 0 alone. It refers to the task's own memory.
inline io::Safetensors checkpoint_of(Task& task, const Group& group) {
  io::Safetensors checkpoint = {task.state(), {}};
  io::RawBytes own;
  Archive archive(Archive::saving, own);
  task.archive(archive);
  for (const auto& [name, raw] : own) {
    checkpoint.raw[name] = raw;
    std::vector<std::string> all = group.gather(group.rank == 0 ? "" : raw.view);
    for (Index rank = 1; rank < std::ssize(all); ++rank)
      checkpoint.raw[rank_prefix(rank) + name] = io::Raw::owning(std::move(all[rank]));
  }
  return checkpoint;
}

inline Status restore(Task& task, const StateDict& tensors, const CheckpointFile& checkpoint, Index rank) {
  VISOR_TRY(copy_state(tensors, task.state()));
  Archive archive(checkpoint, rank_prefix(rank));
  task.archive(archive);
  return archive.status();
}

}  // namespace visor::train::detail
