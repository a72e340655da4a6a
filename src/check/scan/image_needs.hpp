#pragma once

#include "report/report.hpp"
#include "rules/analyzer.hpp"

namespace imgcheck {

/// What the programs of an image need together. It draws on the same verdicts as the rules, so the two agree.
class JointNeeds {
public:
    /// `analysis` must outlive it.
    explicit JointNeeds(const Analysis& analysis);

    /// Whether no program needs anything of a GPU.
    bool empty() const { return deciding_.empty(); }
    /// By the programs that the image is there for.
    GpuSupport support_of(const Gpu& gpu) const { return support_among(meant_, gpu); }
    /// By every program, since each can have a finding.
    TargetGpuSupport support_on(const Host& host, const Gpu& gpu) const;
    ImageNeeds describe(const Host& host) const;

private:
    using Group = std::vector<const ProgramNeeds*>;

    GpuSupport support_among(const Group& group, const Gpu& gpu) const;

    const Analysis& analysis_;
    Group all_;
    Group meant_;
    /// Those of `meant_` without which the image is of no use.
    Group deciding_;
    /// One of those whose CUDA is not known, or null.
    const ProgramNeeds* unread_ = nullptr;
};

}  // namespace imgcheck
