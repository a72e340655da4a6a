#pragma once

#include "cli/command.hpp"
#include "fix/dockerfile_fix.hpp"
#include "repair/repair.hpp"
#include "scan/chosen_fix.hpp"

namespace imgcheck {

/// What `fix` tells the user. It goes to standard error when standard output carries a patch or a script.
class FixAccount {
public:
    explicit FixAccount(const Arguments& arguments) : arguments_(arguments) {}

    void note(const std::string& text) { notes_.push_back(text); }
    /// Writes the Dockerfile, or with --diff prints the patch.
    void deliver(const DockerfileFix& fix, const Build& build, const std::string& path);
    /// The same for all the files of a repair, together or not at all.
    void deliver(const Repair& repair, const std::string& path, const std::string& old_dockerfile);
    void add_remaining(ReportedFinding finding) { remaining_.push_back(std::move(finding)); }
    void describe(const ChosenFix& repair, const Image& image);
    void print() const;
    bool leaves_errors() const { return count_of(remaining_, Severity::error) > 0; }

    Strings written;

private:
    std::string as_text(bool color) const;

    const Arguments& arguments_;
    ReportedFindings fixed_;
    ReportedFindings remaining_;
    /// The fingerprints of the findings for which a change of packages was sought.
    Strings tried_;
    Strings changes_;
    Strings notes_;
    std::string patch_;
    bool is_partial_ = false;
};

}  // namespace imgcheck
