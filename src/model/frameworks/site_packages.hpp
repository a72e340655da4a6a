#pragma once

#include "cuda/driver.hpp"
#include "cuda/followers.hpp"
#include "frameworks/description.hpp"
#include "frameworks/python_command.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

/// One Python environment, as the frameworks' files see it.
struct SitePackages {
    const FileTree& tree;
    const Inventory& inventory;
    const Python& python;
    const Environment& environment;
    /// The main command, if this Python runs it.
    const PythonCommand* command;
    /// Those that were found here so far.
    const std::vector<Program>& programs;

    std::string find(std::string_view pattern) const { return python.find(tree, pattern); }
    const Distribution* package(std::string_view pattern) const {
        return inventory.packages.find(python.search_path, pattern);
    }
    const Distribution* distribution(const Description& description) const;
    std::string version_of(std::string_view pattern) const;
    /// The compiled module `directory/name`, or nothing.
    std::string module_file(const std::string& directory, std::string_view name) const;
    /// The entry of `sys.path` that holds a file, or nothing.
    std::string root_of(const std::string& path) const;
    /// The file or folder right beneath that.
    std::string top_folder(const std::string& path) const;
    /// The dotted name by which a file or folder on `sys.path` is imported.
    std::string module_name(const std::string& path) const;
    /// A library in NVIDIA's wheels, by a pattern for its name, or nothing.
    std::string wheel_library(std::string_view pattern, int cuda_major) const;
    /// Where cuda-pathfinder looks for a library, in order.
    Strings pathfinder_names(const std::string& soname, int cuda_major) const;
    /// Where the toolkit is, by the variables and conventions that most frameworks share.
    Strings cuda_homes() const;
    bool has_in_any(const Strings& roots, std::string_view path) const;

    bool is_arm() const;

    const Program* gpu_program(std::string_view framework) const;
    /// The described program that covers this file, or null.
    const Program* claimant(const std::string& path) const;
    /// Whether all that the command can import is known.
    bool knows_application() const { return command && !command->imports->is_open_ended; }

    /// A process of this Python that loads nothing yet.
    Program new_program(std::string framework, Role role, std::string_view title, const std::string& directory) const;
    Program new_program(const Description& description, std::string_view release, const std::string& directory) const;
};

/// Whether the file's name marks it as an extension module, as `x.cpython-312-x86_64-linux-gnu.so` does.
bool is_module_file(std::string_view path);
/// Makes a program's loads start with those of `base`.
void extend(Program& program, const Program& base);
/// The CUDA major that an ELF file's needs show, or nothing.
Version cuda_needed_by(const ElfFacts* elf);

/// The program that a description's `installed` shows, if there is one.
std::vector<Program> find_described(const SitePackages& site, const Description& description);
/// Adds the loads and tools that its description lists, or finds that it is a CPU build.
void apply_entries(const SitePackages& site, Program& program);

// Frameworks whose loads take code to work out. Each has a file in known/, beside its description.
#define IMGCHECK_MODELS(X) X(torch) X(tensorflow) X(jax) X(onnxruntime) X(cupy) X(tensorrt)

#define IMGCHECK_DECLARE_MODEL(name) \
    std::vector<Program> find_##name(const SitePackages& site, const Description& description);
IMGCHECK_MODELS(IMGCHECK_DECLARE_MODEL)

}  // namespace imgcheck
