// The `visor` command. Each subcommand is a thin header over the library.
#include <CLI/CLI.hpp>
#include <exception>

#include "agent_eval.hpp"
#include "agent_train.hpp"
#include "agent_transfer.hpp"
#include "apply.hpp"
#include "bench.hpp"
#include "command.hpp"
#include "drive.hpp"
#include "export.hpp"
#include "goggles_eval.hpp"
#include "goggles_train.hpp"
#include "info.hpp"
#include "pack.hpp"
#include "record.hpp"
#include "segmenter_eval.hpp"
#include "segmenter_train.hpp"
#include "style_eval.hpp"
#include "style_train.hpp"
#include "suggestion.hpp"

namespace {

int report_error(const std::string& message, int status) {
  std::fprintf(stderr, "visor: %s\n", command::printable(message).c_str());
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Gets a policy trained in a simulator working on a real robot.", "visor");
#if CLI11_VERSION_MAJOR * 100 + CLI11_VERSION_MINOR >= 206  // Debian's older CLI11 never wraps the examples
  app.get_formatter()->enable_footer_formatting(false);
#endif
  app.set_version_flag("--version", visor::version);
  app.require_subcommand(0, 1);
  CLI::App& goggles = command::add_group(app, "goggles", "Make camera frames look like the simulator");
  command::Chosen chosen;
  command::add<command::GogglesTrain>(goggles, chosen);
  command::add<command::GogglesApply>(goggles, chosen);
  command::add<command::GogglesEval>(goggles, chosen);
  CLI::App& agent = command::add_group(app, "agent", "Train an agent, and move it to a new action space");
  command::add<command::AgentTrain>(agent, chosen);
  command::add<command::AgentTransfer>(agent, chosen);
  command::add<command::AgentEval>(agent, chosen);
  command::add<command::AgentPlay>(agent, chosen);
  CLI::App& segmenter = command::add_group(app, "segmenter", "Label each pixel, for the goggles' semantic loss");
  command::add<command::SegmenterTrain>(segmenter, chosen);
  command::add<command::SegmenterEval>(segmenter, chosen);
  CLI::App& style = command::add_group(app, "style", "Paint video in a picture's style, without flicker");
  command::add<command::StyleTrain>(style, chosen);
  command::add<command::StyleApply>(style, chosen);
  command::add<command::StyleEval>(style, chosen);
  command::add<command::Record>(app, chosen);
  command::add<command::Pack>(app, chosen);
  command::add<command::Drive>(app, chosen);
  command::add<command::Export>(app, chosen);
  command::add<command::Bench>(app, chosen);
  command::add<command::Info>(app, chosen);
  app.footer(visor::text("Example:\n  ", command::GogglesTrain::example, "\n\nEach subcommand has its own --help."));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& exception) {
    return exception.get_exit_code() == 0 ? app.exit(exception) : report_error(command::explanation(app, exception), 2);
  }
  if (!chosen) {
    std::fputs(app.help().c_str(), stderr);
    return 2;
  }
  visor::Result<int> status = chosen();
  return status ? *status : report_error(replace_options_with_flags(status.error().message), 1);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    return report_error("out of memory", 1);
  } catch (const std::exception& exception) {
    return report_error(exception.what(), 1);
  }
}
