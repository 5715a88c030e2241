// The order of frames by their file names: counters and decimal timestamps are compared by value.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "visor/io/diagnostics.hpp"

namespace visor::io {
namespace detail {

/// The text before a number, and the number's digits before and after its point.
struct NamePart {
  std::string_view prefix, integer, fraction;
};

/// In a longer chain such as 2024.1.15, no point is a decimal point.
inline std::vector<NamePart> split_name(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  const auto take = [&name](std::size_t length) {
    const std::string_view head = name.substr(0, length);
    name.remove_prefix(head.size());
    return head;
  };
  const auto starts_with_fraction = [digits](std::string_view rest) {
    return rest.size() > 1 && rest[0] == '.' && digits.contains(rest[1]);
  };
  std::vector<NamePart> parts;
  while (!name.empty()) {
    NamePart part;
    part.prefix = take(name.find_first_of(digits));
    part.integer = take(name.find_first_not_of(digits));
    if (starts_with_fraction(name) && (parts.empty() || part.prefix != ".")) {
      const std::size_t end = std::min(name.find_first_not_of(digits, 1), name.size());
      if (!starts_with_fraction(name.substr(end))) part.fraction = take(end).substr(1);
    }
    parts.push_back(part);
  }
  return parts;
}

/// What the digits after a point are, in one directory: .15 is before .2 as a decimal, and after it as a counter.
enum class FractionKind { decimal, counter, unknown };

/// A decimal of varying length has no trailing zero (.10). A counter has leading zeros (.05) only up to one minimum
/// width, which it may outgrow (.120). Nine digits without padding are the nanoseconds of a ROS timestamp. Otherwise
/// nine digits before the point are Unix time.
inline FractionKind infer_fraction_kind(const std::vector<Path>& paths) {
  bool has_trailing_zero = false, has_unix_time = false;
  std::set<std::size_t> widths;
  std::size_t padded_width = 0;
  for (const Path& path : paths) {
    const std::string name = path.filename().string();
    for (const NamePart& part : split_name(name)) {
      if (!part.fraction.empty()) widths.insert(part.fraction.size());
      if (part.fraction.size() < 2) continue;
      if (part.fraction.starts_with('0')) padded_width = std::max(padded_width, part.fraction.size());
      has_trailing_zero = has_trailing_zero || part.fraction.ends_with('0');
      has_unix_time = has_unix_time || part.integer.size() >= 9;
    }
  }
  if (padded_width > 0) {
    if (widths.size() == 1) return FractionKind::decimal;
    if (*widths.begin() < padded_width) return has_trailing_zero ? FractionKind::unknown : FractionKind::decimal;
  }
  if (has_trailing_zero || (padded_width == 0 && widths.contains(9))) return FractionKind::counter;
  return has_unix_time ? FractionKind::decimal : FractionKind::unknown;
}

/// Sorts an integer by its digit count, then by its digits.
inline std::string make_integer_key(std::string_view digits) {
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return text("0", std::string(1, static_cast<char>(digits.size())), digits);
}

inline std::string make_sort_key(const Path& path, FractionKind kind) {
  const std::string name = path.filename().string();
  std::string key;
  for (const auto& [prefix, integer, fraction] : split_name(name)) {
    key += prefix;
    if (!integer.empty()) key += make_integer_key(integer);
    if (kind == FractionKind::counter) {
      if (!fraction.empty()) key += "." + make_integer_key(fraction);
    } else {
      key += text(fraction.substr(0, fraction.find_last_not_of('0') + 1), "\1");  // the end sorts before any digit
    }
  }
  return key;
}

}  // namespace detail

/// Sorts the entries of one directory: frame_2 before frame_10, and 7.05 before 7.1 before 7.15.
inline void sort_naturally(std::vector<Path>& paths) {
  const detail::FractionKind kind = detail::infer_fraction_kind(paths);
  std::vector<std::pair<std::string, Path>> entries;
  entries.reserve(paths.size());
  for (Path& path : paths) entries.emplace_back(detail::make_sort_key(path, kind), std::move(path));
  std::ranges::sort(entries);
  std::ranges::transform(entries, paths.begin(), &std::pair<std::string, Path>::second);
}

/// For sorted `paths` that are used as a sequence: names the first two whose order their names leave open.
inline void warn_of_ambiguous_order(const std::vector<Path>& paths) {
  const auto get_counter_key = [](const Path& path) {
    return detail::make_sort_key(path, detail::FractionKind::counter);
  };
  for (auto first = paths.begin(), last = first; first != paths.end(); first = last) {
    last =
        std::find_if(first, paths.end(), [&](const Path& path) { return path.parent_path() != first->parent_path(); });
    if (detail::infer_fraction_kind({first, last}) != detail::FractionKind::unknown) continue;
    const auto later = std::ranges::is_sorted_until(first, last, {}, get_counter_key);
    if (later == last) continue;
    print_warning(text(*std::prev(later), " is read before ", later->filename(),
                       ", as decimals; if the digits after the point are a counter, pad them with zeros"));
    return;
  }
}

}  // namespace visor::io
