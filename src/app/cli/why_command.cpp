#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "scan/why.hpp"

namespace imgcheck {
namespace {

int run_why(const Arguments& arguments) {
    const bool names_image = arguments.has("name");
    ScanSetup setup(arguments);
    const Scan scan(setup.load(names_image ? arguments.text("image") : ""), setup.options);
    const Json answer = explain_loading(scan, arguments.text(names_image ? "name" : "image"));
    write_output(arguments.text("format") == "json" ? answer.pretty() : render_why(answer, render_options(arguments)));
    return answer["loads"].is_null() || answer["loads"].flag() ? exit_status::clean : exit_status::findings;
}

}  // namespace

CommandSpec why_command() {
    const Options own{
        {"image", "IMAGE", "The image; leave it out for the filesystem that imgcheck runs in", false, true},
        {"name", "NAME", "The path of an ELF file, a soname, or a Python module"},
        {"--format", "text|json", "Of standard output"},
        color_option()};
    return {"why",
            "Show a file's load tree, every copy of a library, or the imports that lead to a module",
            combined({own, host_options(), policy_options(), source_options()}),
            {"imgcheck why my-image:latest libcudnn.so.9", "imgcheck why my-image:latest /app/server"},
            run_why};
}

}  // namespace imgcheck
