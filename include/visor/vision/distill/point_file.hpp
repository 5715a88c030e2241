// A user's statements that "this, in a real frame, is that, in a simulator frame", as JSON:
//   [{"real": {"frame": "frame_0012.png", "x": 40, "y": 31}, "sim": {"frame": "frame_0003.png", "x": 9, "y": 28}}]
#pragma once

#include "visor/io/picture_set.hpp"

namespace visor::vision::distill {

/// A position in one frame of a set, as fractions of the frame's height and width.
struct Point {
  Index frame_index;
  float row_fraction, column_fraction;
};

/// By Domain: the simulator's point, and the real one.
using PointPair = std::array<Point, 2>;

inline constexpr Index max_point_pairs = 100;

/// A frame is named relative to its domain's directory, and x and y count pixels from its top left corner.
VISOR_API Result<std::vector<PointPair>> read_point_file(const Path& path, const std::array<io::PictureSet, 2>& domains,
                                                         const std::array<Path, 2>& directories);

}  // namespace visor::vision::distill

#ifdef VISOR_TRAINER_DEFINITIONS
#include <nlohmann/json.hpp>

namespace visor::vision::distill {

inline Result<Point> parse_point(const nlohmann::json& point, const io::PictureSet& frames, const Path& directory) {
  const auto has_number = [&point](const char* key) { return point.contains(key) && point[key].is_number(); };
  if (point.size() != 3 || !point.contains("frame") || !point["frame"].is_string() || !has_number("x") ||
      !has_number("y"))
    return error(ErrorCode::invalid_data, R"(expected {"frame": NAME, "x": NUMBER, "y": NUMBER})");
  std::string name = point["frame"];
  std::ranges::replace(name, '\\', '/');  // as Windows writes a subdirectory
  const Path path = (directory / name).lexically_normal();
  Index index = 0;
  while (index < frames.size() && frames.path(index).lexically_normal() != path) ++index;
  if (index == frames.size())
    return error(ErrorCode::invalid_data, "'", name, "' is not one of the frames in ", directory);
  const Size2 size = frames.picture_size(index);
  const double x = point["x"], y = point["y"];
  const double column = (std::floor(x) + 0.5) / static_cast<double>(size.width);
  const double row = (std::floor(y) + 0.5) / static_cast<double>(size.height);
  if (std::min(row, column) < 0 || std::max(row, column) > 1)
    return error(ErrorCode::invalid_data, "x=", x, ", y=", y, " is outside '", name, "', which is ", size);
  if (std::max(x, y) < 1 && x + y > 0)
    return error(ErrorCode::invalid_data, "x=", x, ", y=", y, " look like fractions; give them in pixels");
  return Point{index, static_cast<float>(row), static_cast<float>(column)};
}

/// The parser's message, with the line and column of the first error.
inline std::string describe_json_error(const std::string& source) {
  struct Listener : nlohmann::detail::json_sax_acceptor<nlohmann::json> {
    std::string message;
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the parser calls it by name
    bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& cause) {
      message = cause.what();
      return false;
    }
  } listener;
  nlohmann::json::sax_parse(source, &listener, nlohmann::json::input_format_t::json, true, /*ignore_comments=*/true);
  return listener.message.substr(listener.message.find(' ') + 1);
}

VISOR_API Result<std::vector<PointPair>> read_point_file(const Path& path, const std::array<io::PictureSet, 2>& domains,
                                                         const std::array<Path, 2>& directories) {
  const std::string source = VISOR_TRY(io::read_file(path, Index{1} << 16));
  if (source.contains('\0'))
    return error(ErrorCode::invalid_data, path, ": not UTF-8 text; if it is UTF-16, save it as UTF-8");
  const auto entries = nlohmann::json::parse(source, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  if (entries.is_discarded()) return error(ErrorCode::invalid_data, path, ": not JSON: ", describe_json_error(source));
  if (!entries.is_array() || entries.empty() || std::ssize(entries) > max_point_pairs)
    return error(ErrorCode::invalid_data, path, ": expected a list of 1 to ", max_point_pairs,
                 R"( entries {"real": POINT, "sim": POINT})");
  std::vector<PointPair> pairs;
  for (const nlohmann::json& entry : entries) {
    const std::string context = text(path, ": entry ", pairs.size() + 1);
    if (entry.size() != 2 || !entry.contains("real") || !entry.contains("sim"))
      return error(ErrorCode::invalid_data, context, R"(: expected {"real": POINT, "sim": POINT})");
    const Point sim =
        VISOR_TRY(io::add_path_context(context + ", sim", parse_point(entry["sim"], domains[0], directories[0])));
    const Point real =
        VISOR_TRY(io::add_path_context(context + ", real", parse_point(entry["real"], domains[1], directories[1])));
    pairs.push_back({sim, real});
  }
  return pairs;
}

}  // namespace visor::vision::distill
#endif
