#pragma once

#include "frameworks/program.hpp"
#include "launchers/launcher_syntax.hpp"
#include "layer/keep_rules.hpp"

// What imgcheck knows of one package that loads or compiles in a way of its own. docs/reference/descriptions.md gives
// the format. File patterns may hold placeholders, which placeholders.hpp expands.
namespace imgcheck {

/// The builds that an entry is for. A bound that is unknown does not limit it.
struct BuildRange {
    Version since;
    Version before;
    Version cuda;

    bool holds(const Program& program) const;
};

struct DescribedLoad {
    BuildRange builds;
    /// Alternatives.
    Strings names;
    /// The file or soname that makes the call, whose RPATH counts.
    std::string from;
    /// `names` are patterns, and each name in the strings of `from` that fits is a load of its own.
    bool is_named_in_file = false;
    Weight weight = Weight::gpu;
    std::string feature;
    std::string only_if;
};

struct DescribedTool {
    BuildRange builds;
    /// Any of these files, or of these programs on PATH, will do.
    Strings files;
    Strings programs;
    /// What to report if there is none.
    MissingTool missing;
};

struct DescribedCpuBuild {
    BuildRange builds;
    /// It is one if none of these exists.
    Strings unless_file;
    /// It is one if some of these exist, and none has device code or needs CUDA.
    Strings unless_cuda_in;
    /// It cannot be on purpose if a distribution that fits this is installed.
    std::string displaced;
    CpuBuild build;
};

/// How to tell the packages that were compiled against a framework.
struct Extensions {
    Strings libraries;
    /// Those that only some builds of the framework have.
    Strings build_libraries;
    Strings symbols;
    /// Files that differ by this word and a release, as in `torch24`, are alternatives.
    std::string tag;
    /// Distributions whose releases have the framework's numbers.
    Strings numbered_alike;
    /// Distributions that check their own kernels, and carry on without them.
    Strings tolerant;
    /// Distributions that compile against it with nvcc at run time.
    Strings compiling;
};

/// What its Python code does that an outline cannot show.
struct DescribedImports {
    /// Patterns for the names that it makes up on demand.
    Strings computed_names;
    /// The module that raises if one of these packages does not meet its requirement.
    std::string checks_versions_in;
    Strings checked_requirements;
};

/// A folder that a package or a program must be able to write to.
struct DescribedCache {
    BuildRange builds;
    /// "its cache of kernels".
    std::string what;
    /// It is needed by a command that imports this module, or that runs this program without any of these options.
    std::string module;
    std::string program;
    Strings unless_options;
    Strings unless_variables;
    /// Empty if it is made at the import or the start.
    std::string only_if;
    /// One that starts with $NAME counts only if that is set, and a relative one lies beside the module. The first that
    /// counts is used, or else the first that can be written to.
    Strings places;
    bool tries_each = false;
    /// What moves it.
    std::string variable;
    /// It is named after the user, and so needs one with a name.
    bool needs_user_name = false;
};

struct Description {
    std::string name;
    std::string title;
    std::string module;
    Role role = Role::framework;
    /// The newest release that was compared with the real package.
    Version checked;
    /// The stems of NVIDIA's libraries that its files or requirements name, and that it was seen to work without.
    Strings does_without;
    Strings distributions;
    /// The URLs of indexes that hold other builds of it, the newest CUDA first.
    Strings indexes;
    /// Any of these files shows that it is installed.
    Strings installed;
    /// Patterns, relative to site-packages, for the files that it covers besides its own folder and distribution.
    Strings claims;
    /// NAME=VALUE.
    std::string disabled_by;
    std::string only_if;

    std::string extends;
    /// It has no path to NVIDIA's wheels, but finds what this framework has loaded.
    std::string borrows_from;
    Strings cuda_from;
    std::string cuda_from_distribution;
    Strings kernels;
    bool falls_back_to_cpu = false;
    /// Beside another framework, it is often there only to speed that one up where it can.
    bool accelerates_others = false;

    std::vector<DescribedLoad> loads;
    std::vector<DescribedTool> tools;
    std::vector<DescribedCpuBuild> cpu_builds;
    std::vector<DescribedCache> caches;
    Extensions extensions;
    DescribedImports imports;
    Launchers launchers;

    /// What a layer pass must keep for it.
    Strings variables;
    Strings functions;
    Strings naming_files;
    Strings text_files;
    Strings text_lines;

    /// Python that makes it load its libraries and compute, for `validate`. It may be empty.
    std::string_view exercise;

    /// Whether its loads say how its own files are loaded. If not, those are also judged like any package's.
    bool covers_own_files() const;

    /// Fails with a message that names `file`.
    static Description parse(std::string_view toml, const std::string& file);
};

}  // namespace imgcheck
