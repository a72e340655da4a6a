#include "dockerfile/harmless.hpp"

#include <algorithm>

#include "support/lists.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

/// Generated tokens are long, or keep changing between digits, capitals and small letters. `libnvJitLink` and
/// `cuda12x` do so twice.
bool reads_as_words(std::string_view text) {
    constexpr std::size_t longest_word = 20;
    constexpr int most_changes = 3;
    std::size_t length = 0;
    int changes = 0;
    char last = 0;
    for (const char c : text) {
        length = is_name_char(c) && c != '_' ? length + 1 : 0;
        if (length <= 1) changes = 0;
        if (length > 1 && (is_digit(c) != is_digit(last) || (is_capital(c) && !is_capital(last)))) ++changes;
        if (length > longest_word || changes > most_changes) return false;
        last = c;
    }
    return true;
}

/// The word without its quotes, and with `~` for each reference. The word in `${NAME:-word}` becomes a list entry.
std::string skeleton(std::string_view word) {
    const bool is_literal = has(word, "'");
    std::string out;
    for (std::size_t at = 0; at < word.size(); ++at) {
        if (word[at] != '$' || is_literal) {
            if (!has("\"'}", word.substr(at, 1))) out += word[at];
            continue;
        }
        const std::size_t start = at + (word.substr(at).starts_with("${") ? 2 : 1);
        const std::size_t end =
            std::min(word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789", start), word.size());
        const bool has_word = word.substr(end).starts_with(":-") || word.substr(end).starts_with(":+");
        if (!is_variable_name(word.substr(start, end - start))) return "$";
        out += has_word ? ':' : '~';
        at = has_word ? end + 1 : end - 1;
    }
    return out;
}

bool is_made_of(std::string_view word, std::string_view punctuation) {
    return consists_of(skeleton(word), punctuation) && reads_as_words(word);
}

bool is_path_or_reference(const std::string& entry) {
    static const Strings shapes{"",      ".",      "..",    "~",     "/*",     "./*",    "../*",   "~/*",   "*.py",
                                "*.sh",  "*.txt",  "*.whl", "*.deb", "*.rpm",  "*.run",  "*.tar*", "*.tgz", "*.zip",
                                "*.yml", "*.yaml", "*.cu",  "*.so",  "*.so.*", "*.toml", "*.json", ".venv", ".venv/*"};
    return matches_any(shapes, entry);
}

std::size_t through_host(std::string_view url) {
    const std::string_view scheme = before(url, "://");
    if (!is_one_of(trim(scheme, "\"'"), {"http", "https", "ftp", "git+https", "git+ssh", "ssh", "s3", "gs"})) return 0;
    const std::string_view host = before(after(url, "://"), "/");
    // A password may hold a slash, so with an `@` anywhere there is no telling where the host starts.
    const bool shows_host = !has(url, "@") && consists_of(host, ".-") && reads_as_words(host);
    return std::min(scheme.size() + 3 + (shows_host ? host.size() + 1 : 0), url.size());
}

}  // namespace

bool is_harmless_name(std::string_view word) { return is_made_of(word, "/.-+*~"); }

bool is_harmless_package(std::string_view word) { return !has(word, "://") && is_made_of(word, "/.-+*~[],=<>!:"); }

std::size_t harmless_part_of_operand(std::string_view word) {
    static const Strings verbs = words(
        "add autoremove build cache check checkout clean clone config configure create develop download env in init "
        "install login pip purge remove run scan set sync uninstall update upgrade venv ] ]]");
    if (has(word, "://")) return through_host(word);
    const bool is_paths =
        is_made_of(word, "/.-+*~:") && std::ranges::all_of(split(skeleton(word), ":"), is_path_or_reference);
    // Too short to be a secret: a switch, a count or a version.
    const bool is_small =
        matches_any({"[0-9]", "[0-9].[0-9]", "[0-9].[0-9][0-9]", "[0-9][0-9].[0-9]", "true", "false"}, word);
    return is_paths || is_small || contains(verbs, word) ? word.size() : 0;
}

std::size_t harmless_part_of_flag(std::string_view word, bool may_cluster) {
    constexpr std::size_t longest_cluster = 7;
    if (!word.starts_with("--")) {
        const bool is_whole = may_cluster && word.size() <= longest_cluster && consists_of(word, "-");
        return is_whole ? word.size() : std::min<std::size_t>(word.size(), 2);
    }
    const std::string_view name = before(word, "=");
    if (!consists_of(name, "-") || lowercase(name) != name || !reads_as_words(name)) return 0;
    if (name == word) return word.size();
    const bool takes_name = is_one_of(name, {"--from", "--chown", "--chmod", "--platform"});
    const std::string_view value = after(word, "=");
    return name.size() + 1 +
           (takes_name && is_harmless_package(value) ? value.size() : harmless_part_of_value(name, value));
}

std::size_t harmless_part_of_value(std::string_view name, std::string_view value) {
    static const Strings settings{"*_VERSION",
                                  "*_VISIBLE_DEVICES",
                                  "NVIDIA_DRIVER_CAPABILITIES",
                                  "NVIDIA_REQUIRE_*",
                                  "*CUDA_ARCH*",
                                  "XLA_FLAGS",
                                  "DEBIAN_FRONTEND",
                                  "PYTHON*",
                                  "LANG",
                                  "LC_ALL",
                                  "TZ",
                                  "*_NUM_THREADS",
                                  "MAX_JOBS",
                                  "CMAKE_ARGS",
                                  "FORCE_*"};
    if (is_secret_name(name)) return 0;
    const bool is_setting = matches_any(settings, name) && is_made_of(value, "/.-+~,;=<> ");
    return is_setting ? value.size() : harmless_part_of_operand(value);
}

}  // namespace imgcheck
