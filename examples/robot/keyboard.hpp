#pragma once

#include <poll.h>
#include <termios.h>

#include <visor/io/files.hpp>

/// Reads single keys with no Enter. The protocol has the standard input, so these come from the terminal itself.
class Keyboard {
 public:
  static visor::Result<std::shared_ptr<Keyboard>> open(const visor::Path& path) {
    return std::make_shared<Keyboard>(VISOR_TRY(visor::io::open_file(path, "re")));
  }

  explicit Keyboard(visor::io::File file)
      : file_(std::move(file)), is_terminal_(tcgetattr(fileno(file_.get()), &before_) == 0) {
    termios single = before_;
    single.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    if (is_terminal_) tcsetattr(fileno(file_.get()), TCSAFLUSH, &single);
  }
  Keyboard(const Keyboard&) = delete;
  Keyboard& operator=(const Keyboard&) = delete;
  ~Keyboard() {
    if (is_terminal_) tcsetattr(fileno(file_.get()), TCSAFLUSH, &before_);
  }

  /// In lower case; 0 if none came in time. Keys that wait at a terminal count as one, the most urgent, so that holding
  /// one down delays nothing.
  visor::Result<char> key(int milliseconds) const {
    pollfd keys = {fileno(file_.get()), POLLIN, 0};
    std::string pressed(is_terminal_ ? 4096 : 1, '\0');
    if (poll(&keys, 1, milliseconds) > 0 && read(keys.fd, pressed.data(), pressed.size()) < 1)
      return visor::error(visor::ErrorCode::io_failure, "the keyboard has gone");
    for (char& c : pressed) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    for (const char urgent : {'b', 'x', 'r', ' '}) {
      if (pressed.find(urgent) != std::string::npos) return urgent;
    }
    return '\0';
  }

 private:
  visor::io::File file_;
  termios before_{};
  bool is_terminal_;
};
