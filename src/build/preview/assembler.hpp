#pragma once

#include "preview/build_context.hpp"
#include "preview/preview.hpp"
#include "preview/programs.hpp"

namespace imgcheck {

/// A stage after its last instruction, or an image that is not built here.
struct BuiltStage {
    Image image;
    /// Of the image at the bottom of its ancestors.
    Environment base_environment;
    std::string base_user;
};

/// Assembles the trees that a build would make. A stage is assembled when something needs it.
class Assembler {
public:
    Assembler(const Build& build, const PreviewOptions& options, const SourceOptions& source,
              const std::string& dockerfile);

    PreviewedBuild target();

private:
    /// The instruction that is being followed.
    struct Place {
        BuiltStage& stage;
        const Instruction& instruction;
        const Evaluation& evaluation;
        std::size_t position;
        BuildStep& step;
        /// The instruction of the Dockerfile that it counts as: its own, or for an ONBUILD trigger the FROM.
        std::size_t owner;
    };

    // assembler.cpp
    const BuiltStage& stage(std::size_t index);
    const BuiltStage& image(const std::string& name, const std::string& platform);
    /// What `--from` names.
    const BuiltStage& source_named(const std::string& name, std::size_t position);
    void add_step(BuiltStage& built, const Instruction& instruction, const Evaluation& evaluation, std::size_t position,
                  std::size_t owner);
    void follow_triggers(BuiltStage& built, std::size_t from);
    void follow(const Place& place);
    void run(const Place& place);
    std::string expanded(const Place& place, std::string_view text) const;
    /// The value of a flag such as `--from`, expanded.
    std::optional<std::string> flag(const Place& place, const std::string& name) const;

    // copy_step.cpp
    void copy(const Place& place);
    void copy_source(const Place& place, const std::string& source, const std::string& destination);
    void place_entries(const Place& place, std::vector<LayerEntry> entries) const;
    /// Returns the path of the mount, or nothing for one that shows no files.
    std::string mount(const Place& place, const std::string& description, Process& process);

    const Build& build_;
    const PreviewOptions& options_;
    SourceOptions source_;
    PackageStore store_;
    StageFiles blank_;
    BuildContext context_;
    std::map<std::size_t, BuiltStage> stages_;
    std::map<std::string, BuiltStage> images_;
    InstallCalls installs_;
};

}  // namespace imgcheck
