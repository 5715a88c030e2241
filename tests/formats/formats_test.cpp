// Files that earlier releases wrote must still open whole.
#include "formats/outputs.hpp"

namespace {

Path files_of_version(Index number) { return formats::stored / text("version-", number); }

}  // namespace

TEST_CASE("a model of each kind and format version computes what it did when it was stored") {
  for (Index number = 1; number <= io::format_version; ++number) {
    std::set<std::string> kinds;
    for (const auto& [name, expected] :
         io::read_safetensors(files_of_version(number) / "outputs.safetensors").value().tensors) {
      const Path file = files_of_version(number) / "models" / (name + ".safetensors");
      CAPTURE(file);
      CHECK(relative_error(formats::output_of(file).value(), expected) < (name == "pilot-int8" ? 0.05 : 1e-3));
      kinds.insert(io::read_safetensors_header(file)->metadata["visor.kind"]);
    }
    CHECK(kinds == std::set<std::string>{"frozen", "goggles", "module", "pilot", "policy", "segmenter", "style"});
  }
}

TEST_CASE("a checkpoint of each trainer and format version resumes where it was") {
  for (Index number = 1; number <= io::format_version; ++number) {
    for (const auto& [name, trainer] : formats::trainers) {
      const Path file = files_of_version(number) / "checkpoints" / (name + ".safetensors");
      CAPTURE(file);
      const TemporaryFolder run;
      std::filesystem::copy_file(file, run / train::checkpoint_file_name);
      const io::Safetensors before = io::read_safetensors(file).value();
      const train::Outcome outcome = trainer({run.path()}).value();
      CHECK(text(outcome.first_step) == before.metadata.at("step"));
      CHECK((outcome.first_step > 0 && outcome.last_step > outcome.first_step && outcome.finished));

      // Every optimiser has gone on counting from its stored steps, by as many as today's trainer takes from there.
      const TemporaryFolder straight;
      const auto tensors_in = [](const TemporaryFolder& folder) {
        return io::read_safetensors(folder / train::checkpoint_file_name).value().tensors;
      };
      for (Index done = 0; done < outcome.first_step;)
        done = trainer({.folder = straight.path(), .should_stop = [] { return true; }}).value().last_step;
      const StateDict halfway = tensors_in(straight), after = tensors_in(run);
      REQUIRE_OK(trainer({straight.path()}));
      for (const auto& [key, last] : tensors_in(straight)) {
        if (key.ends_with("adam.steps") && name != "a3c")
          CHECK(identical(after.at(key) - before.tensors.at(key), last - halfway.at(key)));
      }
    }
  }
}
