#pragma once

#include "cuda/components.hpp"
#include "cuda/gpu_ranges.hpp"
#include "frameworks/change.hpp"
#include "frameworks/condition.hpp"
#include "loader/workload.hpp"
#include "python/python.hpp"
#include "support/unknown.hpp"

namespace imgcheck {

struct Description;

/// How sure it is that the container runs a program.
enum class Reach : std::uint8_t {
    none,      // nothing leads to it
    possible,  // a guarded or deferred import does, or it is another GPU package, environment or program
    intended,  // the image is there for it, though the command does not show that
    certain,   // the command runs or always imports it, or the user declared it
};

/// What a program is to the image.
enum class Role : std::uint8_t {
    framework,    // it uses the GPU by itself
    extension,    // it adds to a framework, which works without it
    helper,       // it comes along with a framework, and is no sign that the image uses the GPU
    application,  // the command or a part of it, which may have nothing to do with CUDA
};

/// A file that compiling at run time needs, and that is not where the framework looks.
struct MissingTool {
    /// "ptxas", "a C compiler".
    std::string what;
    /// Where the framework looked, in words.
    std::string searched;
    Suppliers suppliers;
    /// Where it lies under a CUDA root, if setting `variable` to `value_prefix` and that root would cure it.
    std::string path_in_root;
    std::string variable;
    std::string value_prefix;
    /// The import itself fails without it.
    bool is_needed_to_import = false;
};

/// Why a framework will not use the GPU, whatever can be loaded.
struct CpuBuild {
    std::string reason;
    std::string help;
    Changes cure;
    /// A GPU build was installed, so the CPU one cannot be on purpose.
    bool displaced_gpu_build = false;
    /// As in `Load`.
    std::string chosen_by;
};

/// Tells a program from all others, and stays the same when a fix changes the image.
struct ProgramId {
    std::string framework;
    std::string executable;
    std::string directory;
    std::string module;

    bool operator==(const ProgramId&) const = default;
};

/// Something that the image may run, and what it loads.
struct Program {
    /// "TensorFlow 2.13.1", or a native program's path.
    std::string title;
    /// Its description's name, or else "package", "native" or "command". Reports show it; decisions go by `role`.
    std::string framework;
    Role role = Role::framework;
    /// Null if nothing describes it.
    const Description* description = nullptr;
    /// What Python imports.
    std::string module;
    std::string directory;
    std::optional<Python> python;
    Workload workload;
    /// The distribution that installed it, and its version.
    std::string package;
    Version release;

    /// What it was built with. Either may be unknown.
    Version cuda;
    Version cudnn;
    /// Patterns for the names of the files whose device code decides which GPUs it runs on.
    Strings core_libraries;
    /// It refuses a GPU below this, whatever code its files hold.
    int lowest_capability = 0;
    /// What it relies on besides the libraries that it is seen to load.
    std::vector<RangedPart> parts;
    /// The copies of ptxas among which it chooses one for the GPU.
    Strings assemblers;
    /// Compilers of its own, each of which must know the GPU.
    std::vector<RangedPart> compilers;
    /// It asks NVRTC for the GPU's own architecture, whether NVRTC knows that or not.
    bool names_gpu_to_nvrtc = false;
    /// It brings a whole toolkit of its own under this directory, and wants no other.
    std::string own_toolkit;

    Reach reach = Reach::possible;
    /// Its Python is the one that the image starts.
    bool is_in_selected_python = false;
    /// The framework whose loads come before its own, or null.
    const Description* base = nullptr;
    /// These hold for all its faults.
    Conditions conditions;
    /// These hold for the faults of one load, by its first name.
    std::map<std::string, Conditions> load_conditions;
    /// Ways in which it may yet get a library that is off the path.
    Conditions rescues;

    /// The command calls a function of its own that loads libraries.
    bool is_asked_to_preload = false;

    std::vector<MissingTool> missing_tools;
    std::optional<CpuBuild> cpu_build;
    /// Why it could not be understood, and so was not checked.
    std::string skipped;
    /// The limits that were reached in finding its loads.
    Unknowns unknowns;

    Load& open(Strings names, Weight weight, std::string requester = {}, std::string feature = {}) {
        return workload.loads.emplace_back(Load{std::move(names), std::move(requester), weight, std::move(feature)});
    }
    ProgramId id() const { return {framework, workload.executable, directory, module}; }
    /// The title, and the environment if it has one.
    std::string label() const { return python ? title + " in " + python->prefix : title; }
    /// The image is there to run it, so its faults can be errors.
    bool is_primary() const { return reach >= Reach::intended; }
    /// It is a later release than its description was compared with.
    bool is_newer_than_description() const;
    bool is_extension() const { return role == Role::extension; }
    bool uses_gpu() const { return !cpu_build && skipped.empty() && role != Role::application; }
};

}  // namespace imgcheck
