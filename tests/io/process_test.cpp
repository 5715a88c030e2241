#include <thread>
#include <visor/io/process.hpp>

#include "support/files.hpp"

namespace {

/// A killed orphan may stay a zombie, if nothing reaps it.
bool wait_until_ended(pid_t id) {
  for (int attempt = 0; attempt < 1000; ++attempt, std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    const io::File status(std::fopen(text("/proc/", id, "/stat").c_str(), "re"));
    char state = 'Z';
    if (!status || std::fscanf(status.get(), "%*d %*s %c", &state) != 1 || state == 'Z') return true;
  }
  return false;
}

pid_t read_process_id(const io::Process& process) {
  std::array<char, 32> line{};
  REQUIRE(std::fgets(line.data(), line.size(), process.output()) != nullptr);
  return std::stoi(line.data());
}

}  // namespace

TEST_CASE("a child can be interrupted, even if its parent ignores SIGINT") {
  const auto previous = std::signal(SIGINT, SIG_IGN);
  Result<io::Process> child = io::Process::start({"sh", "-c", "kill -INT $$"});
  std::signal(SIGINT, previous);
  CHECK_ERROR("ended by signal 2", child->finish());
}

TEST_CASE("a child is outside its parent's process group, and its own children end with it") {
  for (const bool exits : {false, true}) {
    std::optional<io::Process> child(io::Process::start({"sh", "-c", "sleep 100 & echo $!; read line"}).value());
    const pid_t grandchild = read_process_id(*child);
    CHECK(getpgid(grandchild) != getpgrp());
    if (exits) CHECK(child->wait_for_exit(10));
    child.reset();
    CHECK(wait_until_ended(grandchild));
  }
}
