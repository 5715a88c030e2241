#include <spawn.h>
#include <sys/wait.h>

#include <locale>
#include <visor/agents.hpp>

#include "support/files.hpp"

namespace {

/// Compiles a locale whose numbers look like 1.234,5, and makes it the global C and C++ locale for a scope.
class DecimalCommaLocale {
 public:
  DecimalCommaLocale() {
    std::string source = (directory_ / "source").string(), output = (directory_ / "comma").string();
    REQUIRE_OK(
        io::write_file(source, "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n"));
    std::string program = "localedef", quiet = "--quiet", force = "--force", input = "--inputfile=" + source;
    const std::array<char*, 6> arguments = {program.data(), quiet.data(),  force.data(),
                                            input.data(),   output.data(), nullptr};
    pid_t child = 0;
    REQUIRE(posix_spawnp(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ) == 0);
    waitpid(child, nullptr, 0);
    setenv("LOCPATH", directory_.path().c_str(), 1);
    std::locale::global(std::locale(std::locale::classic(), "comma", std::locale::numeric));
    unsetenv("LOCPATH");
    REQUIRE(std::string(std::localeconv()->decimal_point) == ",");
  }
  DecimalCommaLocale(const DecimalCommaLocale&) = delete;
  DecimalCommaLocale& operator=(const DecimalCommaLocale&) = delete;
  ~DecimalCommaLocale() { std::locale::global(std::locale::classic()); }

 private:
  TemporaryFolder directory_;
};

}  // namespace

TEST_CASE("a decimal-comma locale changes no text and no file of a run") {
  const TemporaryFolder directory;
  const auto train_agent = [&directory](const std::string& name) {
    const rl::World world = sim::world_named("cartpole", {.actions = "0,1"}).value();
    const rl::AgentOptions options = {
        rl::Algorithm::ppo, {.steps = 64, .changes = {"envs=2", "rollout=16", "batch=16", "epochs=1", "clip=0.25"}}};
    REQUIRE_OK(rl::train_agent(world, options, {directory / name}));
  };
  train_agent("classic");
  const DecimalCommaLocale locale;
  CHECK(text(-1234.5, " ", 12345, " ", 2.5e-7F, " ", -INFINITY) == "-1234.5 12345 2.5e-07 -inf");
  train_agent("comma");
  for (const std::string name : {"log.csv", "episodes.csv", "policy.safetensors"})
    CHECK((contents_of(directory / "comma" / name) == contents_of(directory / "classic" / name)));
  train_agent("classic");  // its stored settings still match
}
