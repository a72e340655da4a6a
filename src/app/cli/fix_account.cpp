#include "cli/fix_account.hpp"

#include <filesystem>

#include "cli/output.hpp"
#include "dockerfile/splice.hpp"
#include "report/terminal.hpp"
#include "scan/describe.hpp"
#include "support/path.hpp"
#include "support/sha256.hpp"

namespace imgcheck {

namespace {

std::string name_in_patch(const std::string& path) {
    const std::string relative = std::filesystem::proximate(path).string();
    return relative.starts_with("..") ? base_name(path) : relative;
}

}  // namespace

void FixAccount::deliver(const Repair& repair, const std::string& path, const std::string& old_dockerfile) {
    for (const Finding& finding : repair.fixed) fixed_.push_back(describe_finding(finding, repair.before));
    for (const Finding& finding : repair.remaining) remaining_.push_back(describe_finding(finding, repair.after));
    for (const std::string& key : repair.tried) tried_.push_back(short_digest(key));
    changes_ = repair.files.changes;
    append(notes_, repair.notes);
    std::vector<FileUpdate> updates{{path, old_dockerfile, repair.files.dockerfile}};
    for (const auto& [file, text] : repair.files.requirements) {
        updates.push_back({std::filesystem::proximate(file).string(), repair.files.old_requirements.at(file), text});
    }
    std::erase_if(updates, [](const FileUpdate& one) { return one.old_text == one.new_text; });
    for (const FileUpdate& one : updates) patch_ += unified_diff(name_in_patch(one.path), one.old_text, one.new_text);
    if (arguments_.has("diff")) return write_output(patch_);
    update_together(updates);
    for (const FileUpdate& one : updates) written.push_back(one.path);
}

void FixAccount::deliver(const DockerfileFix& fix, const Build& build, const std::string& path) {
    append(notes_, fix.notes);
    is_partial_ = fix.is_partial;
    patch_ = unified_diff(name_in_patch(path), build.file().source, fix.source);
    if (patch_.empty()) return;
    if (arguments_.has("diff")) return write_output(patch_);
    write_file(path, fix.source);
    written.push_back(path);
}

void FixAccount::describe(const ChosenFix& repair, const Image& image) {
    for (const Finding& finding : repair.plan.fixed) fixed_.push_back(describe_finding(finding, image));
    for (const Finding& finding : repair.plan.remaining) {
        point_to_package_repair(finding, remaining_.emplace_back(describe_finding(finding, image)));
    }
    changes_ = repair.changes.dockerfile_lines();
}

void FixAccount::print() const {
    const bool output_is_taken = arguments_.has("diff") || arguments_.has("shell");
    std::string text = as_text(!output_is_taken && render_options(arguments_).color);
    if (arguments_.text("format") == "json") {
        text = encode_report(FixReport{fixed_, remaining_, changes_, notes_, written});
    }
    if (!output_is_taken) return write_output(text);
    for (const std::string_view line : lines(text)) log_line(line);
}

std::string FixAccount::as_text(bool color) const {
    Terminal out(color);
    for (const ReportedFinding& finding : fixed_) {
        out.line("help", fmt::format("fixed[{}]", finding.rule), ": " + finding.message);
    }
    // A warning that nothing was tried for is as a scan gives it.
    const auto needs_reading = [&](const ReportedFinding& one) {
        return one.severity == Severity::error || !arguments_.has("packages") || contains(tried_, one.fingerprint);
    };
    for (const std::string& change : changes_) out.plain("  " + change);
    for (const ReportedFinding& finding : remaining_) {
        if (needs_reading(finding)) out.finding(finding);
    }
    out.gap();
    for (const ReportedFinding& finding : remaining_) {
        if (!needs_reading(finding)) out.headline(finding);
    }
    for (const std::string& text : notes_) out.line("note", "note", ": " + text);
    for (const std::string& path : written) out.plain("wrote " + path);
    const std::size_t errors = count_of(remaining_, Severity::error);
    if (errors > 0) out.line("error", errors == 1 ? "1 error remains" : fmt::format("{} errors remain", errors));
    if (errors == 0 && changes_.empty() && patch_.empty() && !is_partial_) out.line("help", "nothing to fix");
    return out.take();
}

}  // namespace imgcheck
