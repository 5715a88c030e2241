// "Did you mean", for a flag or a subcommand that the parser does not know.
#pragma once

#include <CLI/CLI.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace command {

/// Levenshtein's: the fewest letters to insert, delete or replace.
inline std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j)
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
  }
  return row.back();
}

/// A command's flags and subcommands. CLI11 keeps a group of flags as a subcommand without a name.
inline std::vector<std::string> words_of(const CLI::App& app) {
  std::vector<std::string> words;
  for (const CLI::Option* option : app.get_options()) {
    for (const auto& names : {option->get_lnames(), option->get_fnames()}) {
      for (const std::string& name : names) words.push_back("--" + name);
    }
  }
  for (const CLI::App* part : app.get_subcommands({})) {
    for (const std::string& word : part->get_name().empty() ? words_of(*part) : std::vector{part->get_name()})
      words.push_back(word);
  }
  return words;
}

/// What to say after parsing has failed. An unknown word comes first, as it is often why something else is missing.
inline std::string explanation(const CLI::App& root, const CLI::ParseError& exception) {
  const CLI::App* app = &root;
  std::string command = root.get_name();
  while (app->remaining().empty() && !app->get_subcommands().empty())
    command += " " + (app = app->get_subcommands().front())->get_name();
  const std::string help = " (see " + command + " --help)";
  // A flag that is short of values takes the next flag as one, and leaves that flag's value over.
  const bool is_bad_value = exception.get_name() == "ConversionError" || exception.get_name() == "ValidationError";
  if (app->remaining().empty() || (is_bad_value && !app->remaining().front().starts_with('-')))
    return exception.what() + help;

  const std::string word = app->remaining().front(), typed = word.substr(0, word.find('='));
  std::string nearest;
  std::size_t min_distance = typed.size() < 4 ? 2 : 3;
  for (const std::string& known : words_of(*app)) {
    const bool is_start = typed.size() > 3 && (known.starts_with(typed) || typed.starts_with(known));
    const std::size_t distance = std::min(edit_distance(typed, known), is_start ? 2 : SIZE_MAX);
    if (distance < min_distance) {
      min_distance = distance;
      nearest = known;
    }
  }
  return "'" + typed + "' is not expected here" + (nearest.empty() ? help : "; did you mean " + nearest + "?");
}

}  // namespace command
