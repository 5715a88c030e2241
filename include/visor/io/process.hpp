#pragma once

#include <sys/types.h>
#include <array>
#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "visor/io/files.hpp"

namespace visor::io {

/// A child program, started without a shell. One socket serves as its standard input and output, so writing to a child
/// that has died is an error and not a SIGPIPE. The child leads its own process group, so Ctrl-C reaches only its
/// parent, which can first save its work. The group is terminated when the child exits, and killed with this object.
class Process {
 public:
  enum class StderrMode { captured, inherited };

  /// arguments[0] is looked up on the PATH.
  static Result<Process> start(std::vector<std::string> arguments, StderrMode stderr_mode = StderrMode::captured);

  /// Starts a child in a new session, which no terminal can signal or suspend. It has the given standard input and
  /// output, and this program's standard error, so only wait_for_exit() and terminate() apply to it.
  static Result<Process> start_in_new_session(std::vector<std::string> arguments, int stdin_descriptor,
                                              int stdout_descriptor);

  Process(Process&& other) noexcept
      : name_(std::move(other.name_)),
        id_(std::exchange(other.id_, 0)),
        wait_status_(other.wait_status_),
        socket_(std::move(other.socket_)),
        stderr_file_(std::move(other.stderr_file_)),
        terminal_(std::move(other.terminal_)) {}
  ~Process();

  /// The child's standard output.
  std::FILE* output() const { return socket_.get(); }

  /// False if the child has stopped reading.
  bool write(std::string_view bytes) const;

  /// Fills `bytes` from the child's output within `seconds`, or within 5 once a signal has come. Not for use with
  /// output().
  Status read(std::span<char> bytes, double seconds);

  /// Ends the child's input, and returns whether it exited within `timeout` seconds.
  bool wait_for_exit(double timeout);

  /// Ends the child's input, and sends SIGTERM to its group after `timeout` seconds; the destructor's SIGKILL is the
  /// last resort. Anything but exit status 0 is an error.
  Status terminate(double timeout);

  /// Ends the child's input, waits for it, and returns the rest of its output. Its exit status decides: on a
  /// failure, the error has the first line of its standard error.
  Result<std::string> finish();

  /// What the child has written to its standard error so far, from byte `offset` on.
  std::string read_stderr(std::size_t offset = 0) const;

  /// Frees the storage of the first `byte_count` bytes of captured standard error; later offsets stay valid.
  void discard_stderr(std::size_t byte_count) const;

 private:
  Process() = default;

  /// `descriptors` become the child's standard input, output and error; -1 inherits. The child starts with no signal
  /// blocked or ignored, so it can stop children of its own.
  Status spawn(std::vector<std::string>& arguments, const std::array<int, 3>& descriptors, int group_flag);

  /// Collects the child's exit status, if it has exited, and then terminates the rest of its process group.
  bool reap(int wait_options);

  /// A background process group is suspended when it uses the terminal, as for a keyboard or a debugger. As a shell's
  /// `fg` does, this makes the child's group the foreground one and continues it. Ctrl-C then goes to the child.
  void resume_if_suspended();

  void set_foreground_group(pid_t group) const;

  std::string describe_exit() const;

  static inline std::atomic<pid_t> last_foreground_child = 0;

  std::string name_;
  pid_t id_ = 0;  ///< also its process group's; 0 once it has been reaped
  int wait_status_ = 0;
  File socket_, stderr_file_, terminal_;
};

}  // namespace visor::io

#ifdef VISOR_TRAINER_DEFINITIONS
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <chrono>
#include <csignal>

namespace visor::io {

VISOR_API Result<Process> Process::start(std::vector<std::string> arguments, StderrMode stderr_mode) {
  Process process;
  process.name_ = arguments.at(0);
  process.stderr_file_.reset(std::tmpfile());
  std::array<int, 2> ends{};
  if (!process.stderr_file_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_error(process.name_);
  }
  process.socket_.reset(fdopen(ends[0], "rb"));
  const int stderr_descriptor = stderr_mode == StderrMode::captured ? fileno(process.stderr_file_.get()) : -1;
  const Status status = process.spawn(arguments, {ends[1], ends[1], stderr_descriptor}, POSIX_SPAWN_SETPGROUP);
  close(ends[1]);
  VISOR_TRY(status);
  return process;
}

VISOR_API Result<Process> Process::start_in_new_session(std::vector<std::string> arguments, int stdin_descriptor,
                                                        int stdout_descriptor) {
  Process process;
  process.name_ = arguments.at(0);
  VISOR_TRY(process.spawn(arguments, {stdin_descriptor, stdout_descriptor, -1}, POSIX_SPAWN_SETSID));
  return process;
}

VISOR_API Process::~Process() {
  if (id_ == 0) return;
  kill(-id_, SIGKILL);
  reap(0);
}

VISOR_API bool Process::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(fileno(socket_.get()), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return true;
}

VISOR_API Status Process::read(std::span<char> bytes, double seconds) {
  auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  pollfd channel = {fileno(socket_.get()), POLLIN, 0};
  while (!bytes.empty()) {
    const ssize_t count = recv(channel.fd, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN))
      return error(ErrorCode::io_failure, "the program ", wait_for_exit(1) ? describe_exit() : "closed its output");
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
    if (count > 0) continue;
    const double remaining = std::chrono::duration<double>(deadline - std::chrono::steady_clock::now()).count();
    if (remaining <= 0) return error(ErrorCode::io_failure, "no answer within ", seconds, " s");
    const int ready_count = poll(&channel, 1, static_cast<int>(1e3 * std::min(remaining, 0.1)) + 1);
    if (ready_count == 0) resume_if_suspended();
    if (ready_count >= 0 || remaining < 5) continue;
    seconds = 5;
    deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  }
  return {};
}

VISOR_API bool Process::wait_for_exit(double timeout) {
  if (socket_) shutdown(fileno(socket_.get()), SHUT_WR);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(timeout);
  while (id_ != 0 && !reap(WNOHANG) && std::chrono::steady_clock::now() < deadline) {
    resume_if_suspended();
    usleep(1000);
  }
  return id_ == 0;
}

VISOR_API Status Process::terminate(double timeout) {
  if (!wait_for_exit(timeout)) kill(-id_, SIGTERM);
  if (!wait_for_exit(1)) return error(ErrorCode::io_failure, name_, " ignored the end of its input and SIGTERM");
  return wait_status_ == 0 ? Status() : error(ErrorCode::io_failure, name_, " ", describe_exit());
}

VISOR_API Result<std::string> Process::finish() {
  require(id_ != 0, "Process: finish() was called twice");
  shutdown(fileno(socket_.get()), SHUT_WR);
  std::string rest;
  for (int c = std::fgetc(output()); c != EOF; c = std::fgetc(output())) rest += static_cast<char>(c);
  reap(0);
  if (wait_status_ == 0) return rest;
  const std::string messages = read_stderr();
  if (messages.empty()) return error(ErrorCode::io_failure, name_, " ", describe_exit());
  return error(ErrorCode::io_failure, name_, ": ", messages.substr(0, messages.find('\n')));
}

VISOR_API std::string Process::read_stderr(std::size_t offset) const {
  std::string messages;
  std::array<char, 4096> block{};
  while (true) {
    const auto position = static_cast<off_t>(offset + messages.size());
    const ssize_t count = pread(fileno(stderr_file_.get()), block.data(), block.size(), position);
    if (count <= 0) return messages;
    messages.append(block.data(), count);
  }
}

VISOR_API void Process::discard_stderr(std::size_t byte_count) const {
  fallocate(fileno(stderr_file_.get()), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(byte_count));
}

VISOR_API Status Process::spawn(std::vector<std::string>& arguments, const std::array<int, 3>& descriptors,
                                int group_flag) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t k = 0; k < arguments.size(); ++k) pointers[k] = arguments[k].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int k = 0; k < 3; ++k) {
    if (descriptors[k] >= 0) posix_spawn_file_actions_adddup2(&actions, descriptors[k], k);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group_flag));
  const int error_code = posix_spawnp(&id_, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error_code == 0) return {};
  id_ = 0;
  const bool is_bad_script =
      error_code == ENOEXEC || (error_code == ENOENT && name_.find('/') != std::string::npos && path_exists(name_));
  return error(error_code == ENOENT && !is_bad_script ? ErrorCode::not_found : ErrorCode::io_failure, "cannot start ",
               name_, ": ",
               is_bad_script ? "it must be a program for this processor, or start with #! and an installed program, "
                               "with no Windows line ending or byte-order mark"
               : error_code == ENOENT ? "it is not installed"
                                      : std::generic_category().message(error_code));
}

VISOR_API bool Process::reap(int wait_options) {
  pid_t result = 0;
  do result = waitpid(id_, &wait_status_, wait_options);
  while (result < 0 && errno == EINTR);
  if (result == 0) return false;
  const pid_t group = std::exchange(id_, 0);
  if (terminal_ && tcgetpgrp(fileno(terminal_.get())) == group) set_foreground_group(getpgrp());
  if (kill(-group, SIGTERM) != 0) return true;
  for (int milliseconds = 0; milliseconds < 1000 && kill(-group, 0) == 0; ++milliseconds) usleep(1000);
  kill(-group, SIGKILL);
  return true;
}

VISOR_API void Process::resume_if_suspended() {
  siginfo_t event = {};
  if (id_ == 0 || waitid(P_PID, id_, &event, WSTOPPED | WNOHANG | WNOWAIT) != 0 || event.si_pid == 0) return;
  if (event.si_status == SIGSTOP) return;  // not from the terminal
  if (!terminal_) terminal_.reset(std::fopen("/dev/tty", "re"));
  if (!terminal_) return;
  const pid_t foreground = tcgetpgrp(fileno(terminal_.get()));
  if (foreground == getpgrp() || foreground == last_foreground_child) {
    set_foreground_group(id_);
    last_foreground_child = id_;
  }
  if (tcgetpgrp(fileno(terminal_.get())) == id_) kill(-id_, SIGCONT);
}

VISOR_API void Process::set_foreground_group(pid_t group) const {
  sigset_t blocked, previous;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTTOU);  // which tcsetpgrp raises in a background caller
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  tcsetpgrp(fileno(terminal_.get()), group);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

VISOR_API std::string Process::describe_exit() const {
  return WIFSIGNALED(wait_status_) ? text("was ended by signal ", WTERMSIG(wait_status_))
                                   : text("ended with exit status ", WEXITSTATUS(wait_status_));
}

}  // namespace visor::io
#endif
