#include <filesystem>

#include "cli/shared_options.hpp"
#include "dockerfile/splice.hpp"
#include "fix/outputs.hpp"
#include "image/image_writer.hpp"
#include "report/terminal.hpp"
#include "scan/repair.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// What `fix` tells the user. It goes to standard error when standard output carries a patch or a script.
class FixAccount {
public:
    explicit FixAccount(const Arguments& arguments) : arguments_(arguments) {}

    void note(const std::string& text) { notes_.push_back(text); }

    void deliver(const DockerfileFix& fix, const Build& build, const std::string& path) {
        append(notes_, fix.notes);
        const std::string relative = std::filesystem::proximate(path).string();
        patch_ = unified_diff(relative.starts_with("..") ? base_name(path) : relative, build.file().source, fix.source);
        if (patch_.empty()) return;
        if (arguments_.has("diff")) return write_output(patch_);
        write_file(path, fix.source);
        written.push_back(path);
    }

    void describe(const Repair& repair, const Image& image) {
        for (const Finding& finding : repair.plan.fixed) fixed_.push_back(describe_finding(finding, image));
        for (const Finding& finding : repair.plan.remaining) remaining_.push_back(describe_finding(finding, image));
        changes_ = repair.changes.dockerfile_lines();
    }

    void print() const {
        const bool output_is_taken = arguments_.has("diff") || arguments_.has("shell");
        std::string text = as_text(!output_is_taken && render_options(arguments_).color);
        if (arguments_.text("format") == "json") {
            text = Json(Json::Object{{"schema_version", schema_version},
                                     {"fixed", fixed_},
                                     {"remaining", remaining_},
                                     {"changes", changes_},
                                     {"notes", notes_},
                                     {"written", written}})
                       .pretty();
        }
        if (!output_is_taken) return write_output(text);
        for (const std::string_view line : lines(text)) log_line(line);
    }

    Strings written;

private:
    std::string as_text(bool color) const {
        Terminal out(color);
        for (const Json& finding : fixed_)
            out.line("help", fmt::format("fixed[{}]", finding["rule"].text()), ": " + finding["message"].text());
        for (const std::string& change : changes_) out.plain("  " + change);
        for (const Json& finding : remaining_) out.finding(finding);
        out.gap();
        for (const std::string& text : notes_) out.line("note", "note", ": " + text);
        for (const std::string& path : written) out.plain("wrote " + path);
        const std::size_t errors = count_findings(Json::Object{{"findings", remaining_}}, "error");
        if (errors > 0) out.line("error", errors == 1 ? "1 error remains" : fmt::format("{} errors remain", errors));
        if (errors == 0 && changes_.empty() && patch_.empty()) out.line("help", "nothing to fix");
        return out.take();
    }

    const Arguments& arguments_;
    Json::Array fixed_;
    Json::Array remaining_;
    Strings changes_;
    Strings notes_;
    std::string patch_;
};

int fix_text_only(const Arguments& arguments, const DockerfileChoice& choice) {
    if (choice.path.empty())
        fail("there is nothing to fix: name an image, a Dockerfile with -f, or use --shell in a container");
    FixAccount account(arguments);
    const Build build = open_build(choice, nullptr);
    account.deliver(mend_dockerfile_text(build), build, choice.path);
    account.note(fmt::format("only the text was checked; the built image would show more: imgcheck fix IMAGE -f {}",
                             choice.path));
    account.print();
    return exit_status::clean;
}

/// The image as it is once the conda environment is active.
void activate_for_scan(const std::string& prefix, ScanOptions& options) {
    if (!path_exists(join_path(prefix, "conda-meta")))
        fail("{} is not a conda environment: it has no conda-meta", prefix);
    options.entrypoint = Json(Strings{"conda", "run", "-p", prefix, "python"}).compact();
}

int run_fix(const Arguments& arguments) {
    ScanSetup setup(arguments);
    ScanOptions& options = setup.options;
    const bool is_local = arguments.has("shell") || arguments.has("conda");
    if (arguments.has("diff") && (is_local || arguments.has("output")))
        fail("--diff writes nothing, so it cannot be combined with --output, --shell or --conda");
    if (!arguments.has("file") && !is_local && !arguments.has("output"))
        options.dockerfile.path = default_dockerfile(".");
    if (arguments.has("output") && !arguments.has("image")) fail("--output needs an image to start from");
    if (!arguments.has("image") && !is_local) return fix_text_only(arguments, options.dockerfile);
    if (arguments.has("diff") && options.dockerfile.path.empty()) fail("--diff needs a Dockerfile: name it with -f");
    const std::string prefix = arguments.has("conda") ? canonical_path(arguments.text("conda")) : "";
    if (!prefix.empty()) activate_for_scan(prefix, options);

    const Target target = parse_target(arguments.text("image"));
    const Target destination = arguments.has("output") ? parse_destination(arguments.text("output")) : Target();
    std::optional<ImageSource> source;
    if (arguments.has("output")) {
        check_destination(target, destination);
        options.source.keeps_blobs = true;
        source = open_source(target, options.source);
    }
    const Scan scan(source ? load_image(*source, options.source) : load_image(target, options.source), options);
    setup.progress.clear();
    const Repair repair(scan, options, is_local);
    FixAccount account(arguments);
    account.describe(repair, scan.image);
    bool is_partial = false;
    if (!options.dockerfile.path.empty()) {
        const Build build = open_build(options.dockerfile, &scan.image);
        const Strings commands = arguments.has("unsafe") ? repair.unsimulated_commands() : Strings();
        const DockerfileFix fix = fix_dockerfile(build, scan.image, repair.changes, repair.plan.fixed, commands);
        is_partial = fix.is_partial;
        account.deliver(fix, build, options.dockerfile.path);
        if (!commands.empty())
            account.note("the commands that were not simulated are in the Dockerfile too: build it, and scan again");
        if (commands.empty() && !repair.unsimulated_commands().empty())
            account.note("--unsafe writes the commands that were not simulated into the Dockerfile");
    } else if (!is_local && !source && !repair.changes.empty()) {
        is_partial = std::ranges::count(repair.plan.fixed, Severity::error, &Finding::severity) > 0;
        account.note(
            "nothing was written, since there is no Dockerfile here: add these lines yourself, or use -f or --output");
    }
    if (source) {
        write_image(*source, image_patch(repair.changes, scan.image.tree), destination, options.source.registry);
        account.written.push_back(destination.text);
    }
    if (arguments.has("shell")) write_output(shell_script(repair.changes));
    if (!prefix.empty() && !repair.changes.empty())
        append(account.written, write_conda_scripts(repair.changes, prefix));
    account.print();
    return repair.leaves_errors() || is_partial ? exit_status::findings : exit_status::clean;
}

}  // namespace

CommandSpec fix_command() {
    const Options own{{"image", "IMAGE", "The image; with none, only the Dockerfile's text is mended"},
                      {"--diff", "", "Prints a patch for the Dockerfile, and writes nothing"},
                      {"--unsafe", "", "Also writes install commands, which cannot be simulated"},
                      {"-o,--output", "DEST", "Writes a repaired image there; the source is never changed"},
                      {"--shell", "", "Prints export lines for the environment that imgcheck runs in"},
                      {"--conda", "PREFIX", "Writes activate.d and deactivate.d scripts into this environment"},
                      {"--format", "text|json", "Of the account of what was done"},
                      color_option()};
    return {"fix",
            "Make the smallest change that clears the findings and breaks nothing",
            combined({own, dockerfile_options(), host_options(), policy_options(), source_options()}),
            {"imgcheck fix my-image:latest -f Dockerfile",
             "imgcheck fix my-image:latest --output docker-daemon:my-image:fixed", "eval \"$(imgcheck fix --shell)\""},
            run_fix};
}

}  // namespace imgcheck
