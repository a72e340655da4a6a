#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "dockerfile/expansion.hpp"
#include "dockerfile/parser.hpp"

namespace imgcheck {

using Variables = std::map<std::string, std::string>;

/// Builders differ in what an ARG does.
enum class Dialect : std::uint8_t {
    buildkit,  // it lasts into stages that are built on its own, and hides an earlier ENV of its name
    classic,   // and Buildah: it ends with its stage, and an ENV always hides it
};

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

/// A Dockerfile, and which of its stages is built, with which arguments and for which architecture.
class Build {
public:
    /// The last stage, if `target` is empty.
    Build(Dockerfile file, Variables arguments, const std::string& target = {}, std::string architecture = "amd64");

    const Dockerfile& file() const { return *file_; }
    const Variables& arguments() const { return arguments_; }
    /// The ARGs before the first FROM, and those that the builder defines, such as TARGETARCH.
    const Variables& globals() const { return globals_; }
    const std::vector<Stage>& stages() const { return stages_; }
    const Stage& target() const { return stages_.at(target_); }
    std::size_t target_index() const { return target_; }
    Dialect dialect() const { return dialect_; }

    Build in_dialect(Dialect dialect) const;
    Build for_stage(std::size_t stage) const;
    Build for_architecture(std::string architecture) const;
    /// The same build with these arguments too.
    Build with_arguments(const Variables& more) const;
    /// The same build of an edited file.
    Build with_source(std::string source) const;

    /// The target's ancestors, and then the target.
    std::vector<std::size_t> lineage() const;
    /// The positions of their instructions, which is an ascending order.
    std::vector<std::size_t> instructions() const;
    /// The image at the bottom of the target's ancestors.
    const std::string& base_image() const;
    /// Whether an instruction is the target's own, or of an ancestor that no other stage uses.
    bool is_private(std::size_t instruction) const;

    /// Some text of an instruction, expanded. A failure names the line.
    std::string expand_at(const Instruction& instruction, std::string_view text, const VariableLookup& lookup) const;

private:
    void read_stages();

    std::shared_ptr<const Dockerfile> file_;
    Variables arguments_;
    std::string architecture_;
    Dialect dialect_ = Dialect::buildkit;
    Variables globals_;
    std::vector<Stage> stages_;
    std::size_t target_ = 0;
};

VariableLookup lookup_in(Variables variables, VariableLookup fallback = {});

}  // namespace imgcheck
