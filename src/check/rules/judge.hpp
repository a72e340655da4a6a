#pragma once

#include <deque>

#include "rules/rule.hpp"

namespace imgcheck {

/// Runs the rules for one way of starting a variant, on any number of hosts. Hosts on which the programs load alike
/// share one container, so a further host costs only the rules that ask for it.
class Judge {
public:
    /// `variant` must outlive it.
    Judge(const ImageVariant& variant, Start start, const Host& first_host);

    /// What the rules find on a host that has one runtime, in their order. It points into the judge.
    Violations violations_on(const Host& host);
    const Container& container_on(const Host& host) { return *case_for(host).container; }
    const Start& start() const { return start_; }
    /// For the first host.
    Diagnosis& first_diagnosis() { return cases_.front().diagnosis; }
    std::unique_ptr<const Container> take_first_container() { return std::move(cases_.front().container); }

private:
    struct Case {
        std::unique_ptr<const Container> container;
        Diagnosis diagnosis;
        /// For each rule that has run and did not ask for the host.
        std::map<const Rule*, Violations> settled;
    };

    Case& case_for(const Host& host);

    const ImageVariant& variant_;
    Start start_;
    std::deque<Case> cases_;
    std::map<std::pair<Runtime, bool>, Case*> by_runtime_;
};

}  // namespace imgcheck
