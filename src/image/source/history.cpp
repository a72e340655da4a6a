#include "dockerfile/quotation.hpp"
#include "source/image.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

/// Builders write `[RUN ]|2 A=1 B=2 /bin/sh -c COMMAND`. Values are not quoted, so only the shell marks their end.
std::string without_build_arguments(std::string_view line) {
    const std::string_view rest = line.starts_with("RUN |") ? after(line, " ") : line;
    if (!rest.starts_with('|')) return std::string(line);
    for (const char* shell : {" /bin/sh -c ", " /bin/bash ", " /usr/bin/bash ", " bash -", " conda run "}) {
        if (has(rest, shell)) return "RUN" + std::string(rest.substr(rest.find(shell)));
    }
    return "RUN …";
}

std::string as_instruction(std::string_view created_by) {
    if (created_by.ends_with(" # buildkit")) created_by.remove_suffix(11);
    std::string line = without_build_arguments(trim(created_by));
    if (has(line, "#(nop) ")) line = trim(after(line, "#(nop) "));
    for (const std::string_view shell : {"/bin/sh -c ", "RUN /bin/sh -c ", "RUN /bin/bash -c "}) {
        if (line.starts_with(shell)) line.replace(0, shell.size(), "RUN ");
    }
    return line.starts_with("ARG ") ? std::string(before(line, "=")) : line;
}

/// The values of secret variables and build arguments, which may turn up again in any later line.
Strings secret_values(const Json& config) {
    constexpr std::size_t shortest_secret = 6;  // `1` or `cuda` would blot out ordinary words
    Strings pairs = config["config"]["Env"].texts();
    for (const Json& step : config["history"].items()) append(pairs, words(step["created_by"].text()));
    Strings values;
    for (const std::string& pair : pairs) {
        const std::string value(trim(after(pair, "="), "\"'"));
        if (value.size() >= shortest_secret && is_secret_name(before(pair, "=")) && values.size() < 256) {
            add_unique(values, value);
        }
    }
    return values;
}

}  // namespace

std::vector<HistoryStep> read_history(const Json& config) {
    const Strings secrets = secret_values(config);
    std::vector<HistoryStep> steps;
    int layer = 0;
    for (const Json& step : config["history"].items()) {
        const std::string text = as_instruction(step["created_by"].text());
        steps.push_back(
            {quote_instruction(text, secrets), step["empty_layer"].flag() ? -1 : layer++, join(words(text), " ")});
    }
    return steps;
}

std::string Image::instruction_of(int layer) const {
    const HistoryStep* step = find_first(history, [&](const HistoryStep& one) { return one.layer == layer; });
    // Buildah without --layers gives all that it built to the last instruction, whatever that is.
    const bool makes_files =
        step && !is_one_of(before(step->instruction, " "), {"CMD", "ENTRYPOINT", "ENV", "USER", "EXPOSE", "LABEL"});
    return makes_files && layer >= 0 ? step->instruction : "";
}

std::string Image::describe_layer(int layer) const {
    if (layer < 0 || static_cast<std::size_t>(layer) >= layers.size()) return {};
    const std::string instruction = instruction_of(layer);
    return fmt::format("layer {}{}{}", layer + 1, instruction.empty() ? "" : ": ", shortened(instruction, 70));
}

}  // namespace imgcheck
