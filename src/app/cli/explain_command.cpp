#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "explain/answer.hpp"
#include "support/text_file.hpp"

namespace imgcheck {
namespace {

void list_rules() {
    std::vector<const Page*> rules;
    for (const Page& page : all_pages()) {
        if (!page.topic) rules.push_back(&page);
    }
    write_output(page_list(rules));
    // Reading it unasked would hang a script whose input stays open.
    if (struct stat input{}; fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode))) {
        log_line("To explain a log on standard input, run `imgcheck explain -`.");
    }
}

[[noreturn]] void refuse_unknown(const std::string& query, bool is_log) {
    if (!is_log && consists_of(query, "-")) {
        Strings names;
        for (const Page& page : all_pages()) names.emplace_back(page.name);
        fail("unknown rule `{}`{}", query, suggestion(query, names));
    }
    fail("no known error is in that {}; `imgcheck scan IMAGE` finds what will fail to load",
         is_log ? "log" : "message");
}

int run_explain(const Arguments& arguments) {
    const std::string query = join(arguments.all("rule"), " ");
    const bool has_image = arguments.has("image");
    if (query.empty() && !has_image) {
        list_rules();
        return exit_status::clean;
    }
    const Page* page = find_page(query);
    if (page && !has_image) {
        write_output(page_text(*page));
        return exit_status::clean;
    }

    const bool is_log = query.empty() || query == "-";
    if (is_log && arguments.text("image") == "-") fail("the log and the image cannot both come from standard input");
    const auto find = [&] { return is_log ? find_errors(read_text_file("/dev/stdin")) : find_pasted_errors(query); };
    const std::vector<Sighting> sightings = page ? std::vector{Sighting{.words = query, .pages = {page}}} : find();
    if (sightings.empty()) refuse_unknown(query, is_log);
    if (!has_image) {
        write_output(explain_errors(sightings));
        return exit_status::clean;
    }
    if (arguments.text("image").empty()) fail("an image's name is empty");
    ScanSetup setup(arguments);
    const Report report = scan_targets({arguments.text("image")}, setup.options);
    setup.progress.clear();
    write_output(explain_errors(sightings, report.images.front(), render_options(arguments)));
    return exit_status::clean;
}

}  // namespace

CommandSpec explain_command() {
    const Options own{
        {"rule", "RULE",
         "A rule's name, a pasted error, or - for a log on standard input; with none, the rules are listed", true},
        {"--image", "IMAGE", "The image that gave the error, to show which finding explains it"},
        color_option()};
    return {"explain",
            "Explain a rule, an error message or the errors in a log",
            combined({own, host_options(), policy_options(), dockerfile_options(), source_options()}),
            {"imgcheck explain library-off-path", "imgcheck explain \"undefined symbol: __nvJitLinkComplete_12_4\"",
             "imgcheck explain - --image my-image:latest < container.log"},
            run_explain};
}

}  // namespace imgcheck
