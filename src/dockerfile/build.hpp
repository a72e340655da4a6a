#pragma once

#include <map>

#include "dockerfile/expansion.hpp"
#include "dockerfile/parser.hpp"

namespace imgcheck {

using Variables = std::map<std::string, std::string>;

/// Stands for a value of the base image that is not known.
constexpr const char* inherited_value = "\x01";

struct Stage {
    /// In lowercase, or empty.
    std::string name;
    std::string base;
    /// The stage that it is built on, if its base is one.
    std::optional<std::size_t> parent;
    /// Its instructions, from its FROM on.
    std::size_t begin = 0;
    std::size_t end = 0;
};

/// One pair of an ENV instruction, evaluated.
struct Binding {
    std::size_t instruction = 0;
    Assignment assignment;
    std::string value;
    /// What the references in its value see.
    VariableLookup scope;
};

/// A Dockerfile, and which of its stages is built with which arguments.
class Build {
public:
    /// The last stage, if `target` is empty.
    Build(Dockerfile file, Variables arguments, const std::string& target = {});

    const Dockerfile& file() const { return file_; }
    const std::vector<Stage>& stages() const { return stages_; }
    const Stage& target() const { return stages_.at(target_); }
    Build for_stage(std::size_t stage) const;
    /// The same build of an edited file.
    Build with_source(std::string source) const;

    /// The positions of the instructions that make the target, its ancestors' first.
    std::vector<std::size_t> instructions() const;
    /// The image at the bottom of the target's ancestors.
    const std::string& base_image() const;
    /// Whether an instruction is the target's own, or of an ancestor that no other stage uses.
    bool is_private(std::size_t instruction) const;

    /// The target's ENV pairs in order, given the variables of the base image.
    std::vector<Binding> bindings(const VariableLookup& base) const;
    /// The values that those leave.
    Variables environment(const VariableLookup& base) const;

private:
    std::vector<std::size_t> lineage() const;
    std::string expand_at(const Instruction& instruction, std::string_view text, const VariableLookup& lookup) const;

    Dockerfile file_;
    Variables arguments_;
    /// The ARGs before the first FROM.
    Variables globals_;
    std::vector<Stage> stages_;
    std::size_t target_ = 0;
};

VariableLookup lookup_in(Variables variables, VariableLookup fallback = {});

}  // namespace imgcheck
