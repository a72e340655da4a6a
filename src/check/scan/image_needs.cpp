#include "scan/image_needs.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Leaves out those that pass the test, unless all do.
void leave_out(std::vector<const ProgramNeeds*>& group, const auto& test) {
    if (!std::ranges::all_of(group, test)) std::erase_if(group, test);
}

}  // namespace

JointNeeds::JointNeeds(const Analysis& analysis) : analysis_(analysis) {
    for (const ProgramNeeds& needs : analysis.needs) all_.push_back(&needs);
    meant_ = all_;
    leave_out(meant_, [](const ProgramNeeds* needs) { return !needs->run->program.is_primary(); });
    deciding_ = meant_;
    std::erase_if(deciding_, [](const ProgramNeeds* needs) { return needs->run->program.role == Role::helper; });
    leave_out(deciding_, [&](const ProgramNeeds* needs) { return is_dispensable(*needs, analysis.needs); });
    leave_out(deciding_, [](const ProgramNeeds* needs) { return !needs->run->program.conditions.empty(); });
    for (const ProgramNeeds* needs : meant_) {
        if (needs->is_cuda_unread || (!needs->cuda && contains(deciding_, needs))) unread_ = needs;
    }
}

GpuSupport JointNeeds::support_among(const Group& group, const Gpu& gpu) const {
    JointVerdict worst;
    Version driver = first_driver_for(gpu.capability);
    for (const ProgramNeeds* needs : group) {
        JointVerdict verdict = needs->verdict_on(gpu.capability);
        if (!contains(deciding_, needs)) verdict.support = std::max(verdict.support, Support::partial);
        if (verdict.support < worst.support) worst = std::move(verdict);
        driver = std::max(driver, needs->driver(gpu.capability));
    }
    return {.name = gpu.name,
            .arch = fmt::format("sm_{}", gpu.capability),
            .runs = worst.support == Support::yes,
            .driver = worst.support == Support::no || unread_ ? "" : driver.text(),
            .limits = worst.causes,
            .support = worst.support};
}

TargetGpuSupport JointNeeds::support_on(const Host& host, const Gpu& gpu) const {
    TargetGpuSupport target{support_among(all_, gpu)};
    if (const std::string& architecture = analysis_.container->image.architecture;
        gpu.needs_arm && architecture != "arm64") {
        return {{.name = target.name, .arch = target.arch, .limits = {architecture}, .support = Support::no}};
    }
    if (!host.driver) return target;
    const bool is_below = std::ranges::any_of(
        all_, [&](const ProgramNeeds* needs) { return host.has_driver_below(needs->driver(gpu.capability)); });
    const bool is_in_doubt = (unread_ && !unread_->cuda) || std::ranges::any_of(all_, [&](const ProgramNeeds* needs) {
                                 return needs->is_driver_in_doubt(host);
                             });
    if (is_below || !is_in_doubt) target.driver_suffices = !is_below;
    return target;
}

ImageNeeds JointNeeds::describe(const Host& host) const {
    Version driver;
    for (const ProgramNeeds* one : meant_) driver = std::max(driver, one->driver());
    ImageNeeds needs{.driver = unread_ ? "" : driver.text(), .unread = unread_ ? unread_->run->program.title : ""};
    for (const Gpu& gpu : gpu_generations()) needs.gpus.push_back(support_of(gpu));
    for (const Gpu& gpu : host.gpus) {
        TargetGpuSupport& target = needs.targets.emplace_back(support_on(host, gpu));
        const Finding* fault = find_first(analysis_.findings, [&](const Finding& finding) {
            return !finding.host_fault.empty() && (finding.gpu.empty() || finding.gpu == gpu.name);
        });
        if (!fault || !target.runs) continue;
        target.obstacle = fault->rule;
        if (host.driver) target.driver_suffices = false;
    }
    return needs;
}

}  // namespace imgcheck
