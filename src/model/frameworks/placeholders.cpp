#include "frameworks/placeholders.hpp"

namespace imgcheck {
namespace {

struct Asking {
    const SitePackages& site;
    const Program& program;
    /// What follows a colon in the placeholder.
    std::string argument;

    /// A soname, or the stem of one of the toolkit's.
    std::string soname() const {
        if (has(argument, ".so")) return argument;
        return program.cuda ? soname_in(argument, program.cuda) : "";
    }
    Suppliers suppliers() const { return suppliers_of(soname_in(argument, program.cuda), program.cuda); }
};

using Placeholder = Strings (*)(const Asking& asking);

const std::map<std::string_view, Placeholder> placeholders{
    {"version", [](const Asking& in) { return Strings{in.program.release.text()}; }},
    {"cuda", [](const Asking& in) { return Strings{in.program.cuda.first(1).text()}; }},
    {"cuda_minor", [](const Asking& in) { return Strings{std::to_string(in.program.cuda.minor())}; }},
    {"python", [](const Asking& in) { return Strings{in.site.python.version.text()}; }},
    {"prefix", [](const Asking& in) { return Strings{in.site.python.prefix}; }},
    {"base_prefix", [](const Asking& in) { return Strings{in.site.python.base_prefix}; }},
    {"conda", [](const Asking& in) { return Strings{in.site.python.is_conda ? in.site.python.prefix : ""}; }},
    {"cuda_home", [](const Asking& in) { return in.site.cuda_homes(); }},
    {"soname", [](const Asking& in) { return Strings{in.soname()}; }},
    {"pathfinder",
     [](const Asking& in) {
         return in.soname().empty() ? Strings() : in.site.pathfinder_names(in.soname(), in.program.cuda.major());
     }},
    {"apt_release",
     [](const Asking& in) {
         return Strings{
             std::string(after(suppliers_of(soname_in("cudart", in.program.cuda), in.program.cuda).apt, "cudart-"))};
     }},
    {"wheel", [](const Asking& in) { return Strings{in.suppliers().pip}; }},
};

/// The position of the brace that closes the one at `open`.
std::size_t closing_brace(std::string_view pattern, std::size_t open) {
    int depth = 0;
    for (std::size_t at = open; at < pattern.size(); ++at) {
        depth += static_cast<int>(pattern[at] == '{') - static_cast<int>(pattern[at] == '}');
        if (depth == 0) return at;
    }
    return std::string_view::npos;
}

Strings values_of(std::string_view body, const SitePackages& site, const Program& program) {
    if (!body.starts_with('$')) {
        return placeholders.at(before(body, ":"))({site, program, std::string(after(body, ":"))});
    }
    const std::string& value = site.environment.get(before(body.substr(1), ":-"));
    return value.empty() ? expand_placeholders(after(body, ":-"), site, program) : Strings{value};
}

}  // namespace

std::string unknown_placeholder(std::string_view pattern) {
    for (std::size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{', open + 1)) {
        const std::size_t close = closing_brace(pattern, open);
        if (close == std::string_view::npos) return std::string(pattern.substr(open));
        const std::string_view name = before(pattern.substr(open + 1, close - open - 1), ":");
        const bool is_known = name.starts_with('$') ? is_variable_name(name.substr(1)) : placeholders.contains(name);
        if (!is_known) return fmt::format("{{{}}}", name);
    }
    return {};
}

Strings expand_placeholders(std::string_view pattern, const SitePackages& site, const Program& program) {
    const std::size_t open = pattern.find('{');
    if (open == std::string_view::npos) return {std::string(pattern)};
    const std::size_t close = closing_brace(pattern, open);
    const Strings ends = expand_placeholders(pattern.substr(close + 1), site, program);
    Strings results;
    for (const std::string& value : values_of(pattern.substr(open + 1, close - open - 1), site, program)) {
        if (value.empty()) continue;
        for (const std::string& end : ends) {
            results.push_back(fmt::format("{}{}{}", pattern.substr(0, open), value, end));
        }
    }
    return results;
}

}  // namespace imgcheck
