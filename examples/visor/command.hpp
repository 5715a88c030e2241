// What the subcommands share. A subcommand is a struct with a name, a summary, an example, declare() and run().
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <string>
#include <visor/visor.hpp>

#include "../flag_hints.hpp"

namespace command {

/// The subcommand that was named, ready to run. It returns the exit status.
using Chosen = std::function<visor::Result<int>()>;

/// A subcommand that only holds others.
inline CLI::App& add_group(CLI::App& parent, const char* name, const char* summary) {
  return *parent.add_subcommand(name, summary)->require_subcommand(0, 1);
}

template <class Subcommand>
void add(CLI::App& parent, Chosen& chosen) {
  const auto subcommand = std::make_shared<Subcommand>();
  CLI::App& app = *parent.add_subcommand(Subcommand::name, Subcommand::summary);
  app.footer(visor::text("Example:\n  ", Subcommand::example));
  if (parent.get_parent() != nullptr)  // a group shows the examples of all its members
    parent.footer(
        visor::text(parent.get_footer().empty() ? "Examples:" : parent.get_footer(), "\n  ", Subcommand::example));
  subcommand->declare(app);
  app.callback([subcommand, &chosen] { chosen = [subcommand] { return subcommand->run(); }; });
}

/// File names and metadata are the user's text: keep them on one line, and away from the terminal's controls.
inline std::string printable(std::string line) {
  for (char& c : line) c = static_cast<unsigned char>(c) < ' ' || c == '\x7F' ? '?' : c;
  return line;
}

}  // namespace command
