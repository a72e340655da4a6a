// Calls that cannot even start. The files that packages' scripts make are not known, so few absences are sure.
#include "preview/programs.hpp"
#include "shell/marks.hpp"
#include "shell/shell.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

bool is_off_path(const BuildStep& step, const StepCall& call) {
    const auto may_hold_it = [&](const std::string& folder) { return step.may_supply(join_path(folder, call.name)); };
    return call.program.empty() && std::ranges::none_of(call.environment.entries("PATH"), may_hold_it);
}

/// The file that a shell or Python is given, or else the program's own.
std::string script_of(const StepCall& call) {
    if (!is_shell_name(call.name) && !call.name.starts_with("python")) return call.named_path;
    return call.arguments.empty() || call.arguments.front().starts_with('-') ? "" : call.path(call.arguments.front());
}

}  // namespace

void require_program(const BuildStep& step, const StepCall& call) {
    if (is_off_path(step, call)) fail("`{}` is not installed, or not on PATH", call.name);
}

bool lacks_tool(const BuildStep& step, const StepCall& call) {
    // An image without `ls` is too bare to be a witness.
    return is_one_of(call.name, {"git", "make", "curl", "wget", "sudo", "unzip"}) && is_off_path(step, call) &&
           is_known(call.environment.get("PATH")) &&
           !step.files.tree.which("ls", call.environment.entries("PATH")).empty();
}

void require_runnable(const BuildStep& step, const StepCall& call) {
    if (lacks_tool(step, call)) require_program(step, call);
    const std::string script = script_of(call);
    if (matches_any({"*.sh", "*.py"}, script) && is_known(script) && !has(script, "/bin/") && !step.may_have_more() &&
        step.is_surely_absent(script)) {
        fail("there is no script {}", script);
    }
}

void require_execute_bit(const BuildStep& step, const StepCall& call) {
    const FileOrigin* origin = step.files.origin_of(call.named_path);
    if (call.named_path.empty() || !origin || origin->host_path.empty() || step.may_supply(call.named_path) ||
        std::ranges::any_of(step.unknowns, &Unknown::changes_modes)) {
        return;
    }
    if (!step.files.tree.find(call.named_path).node->access.is_executable()) {
        fail("{} may not be executed: give it to a shell, or copy it with --chmod=755", call.named_path);
    }
}

}  // namespace imgcheck
