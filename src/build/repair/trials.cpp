#include "repair/trials.hpp"

#include "registry/connection.hpp"
#include "repair/plan_writer.hpp"
#include "support/interrupt.hpp"

namespace imgcheck {

Trials::Trials(const RepairRequest& asked)
    : request(asked),
      build(build_to_preview(asked.scan)),
      original(std::make_shared<Trial>(PackagePlan(), EditedFiles{build.file().source}, asked)),
      fetcher(*original->built.fetcher) {}

SharedTrial Trials::attempt(const PackagePlan& plan, const std::string& title) {
    constexpr int most_tries = 100;
    if (++tries_ > most_tries) {
        objection = fmt::format("the search ended after {} previews", most_tries);
        return nullptr;
    }
    request.log("trying " + title);
    try {
        EditedFiles files = request.dockerfile_for
                                ? EditedFiles{request.dockerfile_for(plan)}
                                : write_plan(plan, build, original->built, request.edits_only_dockerfile);
        return std::make_shared<Trial>(plan, std::move(files), request);
    } catch (const Interrupted&) {
        throw;
    } catch (const NetworkError& error) {
        // One index may be out of reach, and a remedy that needs none may follow.
        if (network_failure.empty()) network_failure = error.what();
        if (plan.indexes.empty()) throw;
    } catch (const Error& error) {
        const std::string_view cause = error.what();
        // Its lines are those of a file that the user has not seen.
        objection = fmt::format(
            "with {}, {}", title,
            cause.starts_with(request.scan.dockerfile.path + ": line ") ? after(after(cause, ": line "), ": ") : cause);
    }
    return nullptr;
}

SharedTrial Trials::attempt_cure(const Trial& from, const Finding& finding, const PackagePlan& plan,
                                 const std::string& title, bool keeps_need) {
    SharedTrial trial = attempt(plan, title);
    const std::string doubt = trial ? doubt_of_cure(from, *trial, finding, keeps_need) : "";
    if (doubt.empty()) return trial;
    objection = fmt::format("with {}, {}", title, doubt);
    return nullptr;
}

}  // namespace imgcheck
