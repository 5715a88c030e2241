// Where velocity commands go: a pipe, a socket, a serial line, a file, or a motor program that is started here.
#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "visor/core/host.hpp"
#include "visor/io/process.hpp"
#include "visor/runtime/watchdog.hpp"

namespace visor::runtime {

/// One line: {"linear":0.25,"angular":0.0,"frame":7,"action":0}, with "stop" and its reason if there is a fault.
inline std::string format_command(const Decision& command, Index frame = -1) {
  const auto round_speed = [](float speed) { return std::round(1e6 * speed) / 1e6 + 0; };  // + 0 turns -0 into 0
  nlohmann::ordered_json line = {{"linear", round_speed(command.linear)}, {"angular", round_speed(command.angular)}};
  if (frame >= 0) line["frame"] = frame;
  if (command.action >= 0) line["action"] = command.action;
  if (command.fault != nullptr) line["stop"] = command.fault;
  return line.dump() + "\n";
}

/// Never blocks for longer than write_timeout, so a stalled reader cannot keep a program from stopping.
class CommandOutput {
 public:
  /// For an output that cannot acknowledge a read. A reader ten times slower than a 30 Hz camera keeps up with it.
  static constexpr double default_command_interval = 0.35;
  static constexpr int write_timeout_ms = 200;

  /// The caller keeps `descriptor` open.
  explicit CommandOutput(int descriptor, std::string name = "the commands' output")
      : name_(std::move(name)), descriptor_(descriptor), kind_(get_kind(descriptor)) {}

  /// `target` is an existing port, named pipe or file, or exec:PROGRAM ARGUMENTS. A program reads the commands on its
  /// standard input, in a session of its own, so that it outlives Ctrl-C and reads the last zero.
  static Result<CommandOutput> open(const std::string& target, int program_stdout = STDOUT_FILENO) {
    if (!target.starts_with("exec:")) return open_path(target);
    const std::string command = target.substr(5);
    std::vector<std::string> arguments;
    std::istringstream words(command);
    for (std::string word; words >> std::quoted(word);) arguments.push_back(word);
    if (std::error_code unknown; std::filesystem::is_regular_file(command, unknown))
      arguments = {std::filesystem::absolute(command, unknown)};
    if (arguments.empty()) return error(ErrorCode::invalid_argument, "exec: needs a program");
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return io::system_error(target);
    const io::File read_end(fdopen(ends[0], "r"));
    CommandOutput output(ends[1], target);
    output.file_.reset(fdopen(ends[1], "w"));
    // No motion is written until this has been read, so none waits for a program that is slow to start.
    VISOR_TRY(output.write(make_stop("start")));
    output.program_.emplace(VISOR_TRY(io::Process::start_in_new_session(arguments, ends[0], program_stdout)));
    return output;
  }

  CommandOutput(CommandOutput&&) = default;
  ~CommandOutput() { static_cast<void>(close()); }

  /// Ends a motor program's input, and gives it 5 s to stop the robot. Its failure is an error.
  Status close() {
    file_.reset();
    if (!program_) return {};
    const Status status = program_->terminate(5);
    program_.reset();
    return status;
  }

  /// Whether an earlier command is still queued. A serial line and a network socket report only what they have not
  /// transmitted.
  bool has_unread() const {
    if (kind_ == Kind::file) return false;
    const int events = wait_for_events(0);
    if ((events & (POLLERR | POLLHUP)) != 0) return false;  // the next write reports it
    return (events & POLLOUT) == 0 || count_queued_bytes() > 0;
  }

  /// The time that must pass between commands for none to queue unseen; 0 if has_unread() sees every one.
  double get_command_interval() const {
    return kind_ == Kind::serial_line || kind_ == Kind::network_socket ? default_command_interval : 0;
  }
  bool is_file() const { return kind_ == Kind::file; }
  /// Whether it is the terminal that shows this program's messages.
  bool is_console() const {
    struct stat own = {}, messages = {};
    return isatty(descriptor_) != 0 && fstat(descriptor_, &own) == 0 && fstat(STDERR_FILENO, &messages) == 0 &&
           own.st_rdev == messages.st_rdev;
  }

  /// On a serial line, a stop first discards whatever has not been transmitted.
  Status write(const Decision& command, Index frame = -1) const {
    std::string line = format_command(command, frame);
    if (kind_ == Kind::serial_line && command.fault != nullptr && has_unread()) {
      tcflush(descriptor_, TCOFLUSH);
      line.insert(0, "\n");  // ends a command that was cut short
    }
    const bool is_socket = kind_ == Kind::local_socket || kind_ == Kind::network_socket;
    for (std::string_view rest = line; !rest.empty();) {
      if (wait_for_events(write_timeout_ms) == 0)
        return error(ErrorCode::io_failure, name_, ": could not be written for ", write_timeout_ms, " ms");
      const ssize_t count = is_socket ? send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT)
                                      : ::write(descriptor_, rest.data(), rest.size());
      if (count < 0 && errno != EINTR && errno != EAGAIN) return io::system_error(name_);
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
    return {};
  }

 private:
  enum class Kind { file, pipe, local_socket, network_socket, serial_line };

  static Kind get_kind(int descriptor) {
    struct stat status = {}, null_device = {};
    if (fstat(descriptor, &status) != 0) return Kind::file;
    if (S_ISFIFO(status.st_mode)) return Kind::pipe;
    if (S_ISSOCK(status.st_mode)) {
      int domain = 0;
      socklen_t size = sizeof domain;
      getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size);
      return domain == AF_UNIX ? Kind::local_socket : Kind::network_socket;
    }
    const bool is_null = stat("/dev/null", &null_device) == 0 && status.st_rdev == null_device.st_rdev;
    return S_ISCHR(status.st_mode) && !is_null ? Kind::serial_line : Kind::file;
  }

  static Result<CommandOutput> open_path(const Path& path) {
    const auto try_open = [&path] {
      return ::open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    };
    std::error_code unknown;
    const bool is_fifo = std::filesystem::is_fifo(path, unknown);
    int descriptor = try_open();
    for (int attempt = 0; descriptor < 0 && is_fifo && errno == ENXIO; ++attempt) {
      if (attempt == 500)
        return error(ErrorCode::io_failure, path, ": no program opened this named pipe for reading within 5 s");
      usleep(10'000);
      descriptor = try_open();
    }
    if (descriptor < 0) return io::system_error(path);
    CommandOutput output(descriptor, path);
    output.file_.reset(fdopen(descriptor, "a"));
    return output;
  }

  int wait_for_events(int timeout_ms) const {
    pollfd output = {descriptor_, POLLOUT, 0};
    while (poll(&output, 1, timeout_ms) < 0 && errno == EINTR) {
    }
    return output.revents;
  }

  int count_queued_bytes() const {
    int byte_count = 0;
    return ioctl(descriptor_, kind_ == Kind::pipe ? FIONREAD : TIOCOUTQ, &byte_count) == 0 ? byte_count : 0;
  }

  std::string name_;
  int descriptor_;
  Kind kind_;
  io::File file_;  ///< owns the descriptor, if it was opened here
  std::optional<io::Process> program_;
};

inline Status write_command(std::FILE* out, const Decision& command, Index frame = -1) {
  std::fflush(out);
  return CommandOutput(fileno(out)).write(command, frame);
}
inline bool has_unread(std::FILE* out) { return CommandOutput(fileno(out)).has_unread(); }

}  // namespace visor::runtime
