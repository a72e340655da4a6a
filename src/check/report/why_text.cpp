#include "report/terminal.hpp"

namespace imgcheck {
namespace {

void write_searched(Terminal& out, const Json& entry, const std::string& indent) {
    for (const Json& route : entry["searched"].items()) {
        const Strings directories = route["directories"].texts();
        out.line("faint", indent + "searched " + route["via"].text(),
                 directories.empty() ? "" : ": " + join(directories, ", "));
    }
}

void write_branches(Terminal& out, const Json::Array& libraries, const std::string& parent, const std::string& indent) {
    std::vector<const Json*> children;
    for (const Json& library : libraries) {
        if (library["needed_by"].text() == parent && library["path"].text() != parent) children.push_back(&library);
    }
    for (const Json* child : children) {
        const Json& library = *child;
        const std::string label = indent + (child == children.back() ? "└─ " : "├─ ") + library["name"].text();
        const std::string deeper = indent + (child == children.back() ? "   " : "│  ");
        if (library["path"].is_null()) {
            out.line("error", label, " " + library["reason"].text());
            write_searched(out, library, deeper);
        } else {
            out.line("", label, fmt::format(" => {} [{}]", library["path"].text(), library["reason"].text()));
            if (indent.size() < 1000) write_branches(out, libraries, library["path"].text(), deeper);
        }
    }
}

void write_load_tree(Terminal& out, const Json& answer) {
    out.line("strong", answer["path"].text());
    write_branches(out, answer["libraries"].items(), answer["path"].text(), "");
    out.gap();
    if (const Strings code = answer["device_code"].texts(); !code.empty()) out.plain("device code: " + join(code, " "));
    for (const std::string& problem : answer["problems"].texts()) out.line("error", "problem", ": " + problem);
    answer["loads"].flag() ? out.line("help", "it loads") : out.line("error", "it does not load");
}

void write_copies(Terminal& out, const Json& answer) {
    const std::string& name = answer["name"].text();
    const std::size_t count = answer["copies"].items().size();
    out.line("strong", count == 0 ? "The image has no copy of " + name
                                  : fmt::format("{} of {}", counted(count, "copy", "copies"), name));
    for (const Json& copy : answer["copies"].items()) {
        Strings facts{copy["release"].text(), human_size(static_cast<std::uint64_t>(copy["size"].number())),
                      copy["package"].text(), copy["origin"].text()};
        std::erase(facts, "");
        out.plain("  " + copy["path"].text());
        out.line("faint", "    " + join(facts, ", "));
    }
    out.gap();
    for (const Json& user : answer["programs"].items()) {
        out.line("strong", user["program"].text());
        out.plain("  asks for it from " + user["needed_by"].text());
        if (user["path"].is_string()) {
            out.line("help", "  gets ", fmt::format("{} through {}", user["path"].text(), user["via"].text()));
        }
        if (user["path"].is_null()) out.line("error", "  does not find it");
        write_searched(out, user, "    ");
    }
    out.gap();
    if (has(name, ".so")) {
        out.plain("A program with no path of its own " +
                  (answer["default"].is_null() ? "does not find it" : "gets " + answer["default"].text()));
    }
}

std::string_view import_verdict(std::string_view when) {
    if (when == "always") return "The command always imports";
    if (when == "possibly") return "Behind a guard or in a function, the command may import";
    return when == "unknown" ? "The command does not show whether it imports"
                             : "No import statement leads from the command to";
}

void write_imports(Terminal& out, const Json& answer) {
    for (const Json& import : answer["imports"].items()) {
        const std::string_view verdict = import_verdict(import["when"].text());
        out.line("strong", fmt::format("{} {}", verdict, answer["module"].text()));
        if (const Strings route = import["route"].texts(); !route.empty()) out.plain("  " + join(route, " → "));
        if (import["path"].is_null()) {
            out.line("error", fmt::format("  {} does not find it", import["python"].text()));
        } else {
            out.line("faint", fmt::format("  {} finds it at {}", import["python"].text(), import["path"].text()));
        }
        out.gap();
    }
}

void write_name(Terminal& out, const Json& answer) {
    for (const Json& module : answer["modules"].items()) {
        const std::string owner = module["package"].is_null() ? "the module" : module["package"].text();
        out.line(module["absent"].flag() ? "error" : "strong",
                 fmt::format("{}: {} {}", answer["name"].text(), owner,
                             module["absent"].flag() ? "has no such name" : "has that name, or may compute it"));
        if (const Strings route = module["route"].texts(); !route.empty()) out.plain("  used by " + join(route, " → "));
        out.line("faint", fmt::format("  {} finds the module at {}", module["python"].text(), module["path"].text()));
        out.gap();
    }
}

}  // namespace

std::string render_why(const Json& answer, const RenderOptions& options) {
    Terminal out(options.color);
    if (answer["modules"].is_array()) {
        write_name(out, answer);
    } else if (answer["imports"].is_array()) {
        write_imports(out, answer);
    } else {
        answer["libraries"].is_array() ? write_load_tree(out, answer) : write_copies(out, answer);
    }
    return out.take();
}

}  // namespace imgcheck
