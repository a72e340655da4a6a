#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// Something that decides whether a fault shows, and that the image's files do not settle. `grade` words it.
struct Condition {
    enum class Kind : std::uint8_t {
        if_described,  // `subject` is a clause from a framework's description
        if_gpu_code_is_used,
        if_file_is_opened,      // the file `subject`
        if_imported,            // the module `subject`
        if_branch_runs,         // of the script `subject`
        when_started,           // in the manner `subject`
        unless_started,         // in the manner `subject`
        unless_called,          // the function `subject`
        unless_imported_first,  // the module `subject`
        unless_application_preloads,
        unless_package_preloads,
        unless_package_defines,
        unless_described,             // `subject` is a clause
        unless_compat_driver_serves,  // of the version `subject`
        unless_compat_driver_is_on,   // of the version `subject`
    };

    Kind kind;
    std::string subject;

    bool operator==(const Condition&) const = default;
};

using Conditions = std::vector<Condition>;

}  // namespace imgcheck
