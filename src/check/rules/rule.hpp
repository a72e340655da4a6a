#pragma once

#include "analysis/faults.hpp"
#include "analysis/needs.hpp"
#include "rules/finding.hpp"

namespace imgcheck {

/// What a rule looks at.
struct Diagnosis {
    const Container& container;
    std::vector<Fault> faults;
    std::vector<SetAside> set_aside;
    std::vector<ProgramNeeds> needs;
    const Host* judged_host = &container.host;
    mutable bool was_asked_for_host = false;

    /// The host that is judged. A rule that asks is run again for each host, and the others once for them all.
    const Host& host() const {
        was_asked_for_host = true;
        return *judged_host;
    }
    /// The faults with this cause, in one group for each program and condition.
    std::vector<std::vector<Fault>> grouped(Cause cause) const;
    /// Whether a fault already keeps this program from the GPU.
    bool is_broken(const Run& run) const;
};

struct Rule {
    /// Stable: scripts and configurations use it.
    std::string_view name;
    std::string_view summary;
    /// Markdown paragraphs: what happens, why, and what cures it.
    std::string_view explanation;
    /// What users see and search for. `*` stands for the parts that vary.
    Strings symptoms;
    Violations (*check)(const Diagnosis& diagnosis);
};

// One file each, in the order of their findings.
#define IMGCHECK_RULES(X)   \
    X(container_refused)    \
    X(missing_command)      \
    X(unrunnable_command)   \
    X(broken_script)        \
    X(broken_venv)          \
    X(permission_denied)    \
    X(unwritable_directory) \
    X(missing_preload)      \
    X(missing_module)       \
    X(missing_name)         \
    X(import_raises)        \
    X(unmet_requirement)    \
    X(stub_driver)          \
    X(compat_driver)        \
    X(baked_driver)         \
    X(driver_unavailable)   \
    X(cpu_build)            \
    X(wheel_conflict)       \
    X(cross_major_link)     \
    X(wrong_major)          \
    X(missing_library)      \
    X(library_off_path)     \
    X(unloadable_library)   \
    X(wrong_copy)           \
    X(outdated_library)     \
    X(foreign_extension)    \
    X(undefined_symbol)     \
    X(numpy_interface)      \
    X(mixed_family)         \
    X(mixed_cuda_majors)    \
    X(import_order)         \
    X(julia_system_library) \
    X(missing_compile_tool) \
    X(xla_data_directory)   \
    X(library_path_entry)   \
    X(literal_command)      \
    X(nvidia_variable)      \
    X(hidden_gpus)          \
    X(gpu_unsupported)      \
    X(driver_too_old)       \
    X(runtime_requirement)  \
    X(hidden_by_mount)      \
    X(no_gpu_request)       \
    X(no_matching_pool)     \
    X(multiple_cuda)        \
    X(unused_cuda)          \
    X(stale_cache)          \
    X(conda_library_path)   \
    X(unreached_module)     \
    X(nothing_checked)

#define IMGCHECK_DECLARE_RULE(name) Rule name##_rule();
IMGCHECK_RULES(IMGCHECK_DECLARE_RULE)

const std::vector<Rule>& all_rules();
/// Fails with the nearest name.
const Rule& find_rule(std::string_view name);

}  // namespace imgcheck
