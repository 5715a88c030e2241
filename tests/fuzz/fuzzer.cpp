// libFuzzer's entry points. VISOR_FUZZ names the target; run.py is the way to start it.
#include "fuzz/stored_parts.hpp"
#include "fuzz/targets.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

constexpr std::array<Index, 16> telling_numbers = {
    -1, 0, 1, 2, 3, 4, 5, 8, 17, 64, 255, 4096, 65536, 1 << 26, Index{1} << 31, Index{1} << 62};

template <class Items>
auto& any_of(Items& items, Rng& rng) {
  return *std::next(items.begin(), rng.below(std::ssize(items)));
}

void mutate_bytes(std::string& bytes, std::size_t room) {
  const std::size_t size = bytes.size();
  bytes.resize(size + room);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

/// Version 1's names too.
template <class... Ops>
std::vector<const char*> list_op_names(const std::variant<Ops...>& /*op*/) {
  return {Ops::name..., "conv", "conv_transpose", "norm", "max_pool", "avg_pool"};
}

/// Replaces one number, or one op's name.
void mutate_word(std::string& value, Rng& rng) {
  static std::vector<const char*> op_names = list_op_names(graph::Op());
  const bool is_name = (value.starts_with("[[") || value.starts_with("{")) && rng.below(4) == 0;
  const char* letters = is_name ? "abcdefghijklmnopqrstuvwxyz_" : "-.0123456789";
  const std::size_t inside = value.find_first_of(letters, rng.below(std::ssize(value) + 1));
  if (inside == std::string::npos) return;
  const std::size_t first = value.find_last_not_of(letters, inside) + 1;
  const std::string word = !is_name            ? text(any_of(telling_numbers, rng))
                           : rng.below(2) == 0 ? any_of(op_names, rng)
                                               : any_of(graph::function_names, rng);
  value.replace(first, value.find_first_not_of(letters, inside) - first, word);
}

void mutate_entry(fuzz::StoredParts::Entry& e, Rng& rng) {
  const Index element = e.shape.numel() > 0 ? std::ssize(e.bytes) / e.shape.numel() : e.type == "U8" ? 1 : 4;
  const Index choice = rng.below(4);
  if (choice == 0 && e.shape.rank() > 0) e.shape[rng.below(e.shape.rank())] = rng.below(40);
  if (choice == 1 && e.type != "U8") e.shape = {e.shape.numel()};
  if (choice == 2 && e.bytes.size() >= 4) {
    const std::string number =
        io::number_as_bytes(any_of(telling_numbers, rng), 4 + 4 * rng.below(2), std::endian::little);
    e.bytes.replace(4 * rng.below(std::ssize(e.bytes) / 4), number.size(), number);
  }
  if (choice == 3) mutate_bytes(e.bytes, 1);
  e.bytes.resize(e.shape.numel() * element);
}

void mutate_parts(fuzz::StoredParts& parts, Rng& rng) {
  std::vector<std::string> keys, raw;  // a changed setting only makes it another run
  for (const auto& [key, value] : parts.metadata) {
    if (!key.starts_with("setting."))
      keys.insert(keys.end(), key.ends_with(".ops") || key.ends_with(".graph") ? 10 : 1, key);
  }
  for (const auto& [name, entry] : parts.entries) {
    if (name.starts_with("raw.")) raw.push_back(name);
  }
  if (keys.empty() || parts.entries.empty()) return;
  const Index choice = rng.below(20);
  if (choice == 0) parts.metadata.erase(any_of(keys, rng));
  if (choice == 1) parts.entries.erase(std::string(any_of(parts.entries, rng).first));
  if (choice == 2) mutate_bytes(parts.metadata[any_of(keys, rng)], 8);
  if (choice > 2 && choice < (raw.size() > 3 ? 5 : 14)) return mutate_word(parts.metadata[any_of(keys, rng)], rng);
  if (choice > 2)
    mutate_entry(raw.empty() || choice > 16 ? any_of(parts.entries, rng).second : parts.entries[any_of(raw, rng)], rng);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = fuzz::targets.at(std::getenv("VISOR_FUZZ"));
  static_cast<void>(target({reinterpret_cast<const char*>(data), size}));
  return 0;
}

/// Blind changes to a safetensors file nearly always break its header, so most changes are made to one of its parts.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Rng rng(seed);
  Result<fuzz::StoredParts> parts = fuzz::StoredParts::of({reinterpret_cast<const char*>(data), size});
  if (!parts || rng.below(10) == 0) return LLVMFuzzerMutate(data, size, most);
  mutate_parts(*parts, rng);
  const std::string file = parts->joined();
  return file.size() > most ? size : std::ranges::copy(file, data).out - data;
}
// NOLINTEND(readability-identifier-naming)
