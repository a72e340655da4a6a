#pragma once

#include "dockerfile/proof.hpp"

namespace imgcheck {

/// For each position in the edited file of an instruction that is no ENV, ARG or USER, its position in the original.
/// An added command has none.
using StepPairs = std::map<std::size_t, std::optional<std::size_t>>;

/// Nothing if the files differ in such instructions by more than RUN steps with these commands.
std::optional<StepPairs> pair_steps(const Dockerfile& original, const Dockerfile& edited, const Strings& commands);

/// One stage of two files, evaluated under the same conditions.
struct StageComparison {
    const Build& original;
    const Build& edited;
    const Evaluation& old;
    const Evaluation& now;
    const std::string& base_user;
    const Intent& intent;
    /// It is the target or lies above or below it, so the intent applies to it.
    bool is_related;

    /// The first difference that is not meant, or nothing.
    std::string difference(const StepPairs& pairs) const;

private:
    bool runs_as_root(std::size_t position) const;
    bool is_meant(const std::string& name) const;
    bool may_see(const Instruction& step, const std::string& name, const Intent::Value& was,
                 const Intent::Value& is) const;
    std::string step_difference(std::size_t old_position, std::size_t position, const Strings& names) const;
    std::string image_difference(const Strings& names) const;
};

}  // namespace imgcheck
