#include "cli/output.hpp"

#include <unistd.h>

#include <cstdio>

#include "support/environment.hpp"
#include "support/file.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {

RenderOptions render_options(const Arguments& arguments, const std::string& configured_fail_on,
                             bool is_configured_strict) {
    const Environment environment = Environment::of_this_process();
    const bool suits_terminal =
        isatty(STDOUT_FILENO) && environment.get("NO_COLOR").empty() && environment.get("TERM") != "dumb";
    const std::string color = arguments.text("color", "auto");
    return {color == "always" || (color == "auto" && suits_terminal),
            arguments.text("fail-on", configured_fail_on.empty() ? "error" : configured_fail_on),
            is_configured_strict || arguments.has("strict"), arguments.has("verbose")};
}

void check_report_options(const Arguments& arguments) {
    find_format(arguments.text("format", "text"));
    Strings files;
    for (const std::string& report : arguments.all("report")) {
        if (after(report, "=").empty()) fail("--report takes FORMAT=FILE, such as sarif=imgcheck.sarif");
        find_format(before(report, "="));
        const std::string path(after(report, "="));
        if (is_directory(path)) fail("cannot write a report to {}: it is a directory", path);
        if (path == "-" || path.starts_with("/dev/")) continue;
        if (contains(files, canonical_path(path))) fail("two reports cannot both be written to {}", path);
        files.push_back(canonical_path(path));
    }
}

void write_reports(const AnyReport& report, const Arguments& arguments, const RenderOptions& options) {
    write_output(find_format(arguments.text("format", "text"))(report, options));
    for (const std::string& choice : arguments.all("report")) {
        const std::string path(after(choice, "="));
        const std::string text = find_format(before(choice, "="))(report, {false, options.fail_on, options.is_strict});
        if (is_one_of(path, {"-", "/dev/stdout"})) {
            write_output(text);
        } else {
            make_directories(dir_name(path));
            write_file(path, text);
        }
    }
}

void log_line(std::string_view text) { std::ignore = std::fputs((printable(text) + "\n").c_str(), stderr); }

void log_notes(const Strings& notes) {
    for (const std::string& note : notes) log_line("note: " + note);
}

}  // namespace imgcheck
