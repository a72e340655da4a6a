#pragma once

#include "support/text.hpp"

namespace imgcheck {

struct RpmPackage {
    std::string name;
    /// With its release: "8.9.7.29-1.cuda12.2".
    std::string version;
    Strings files;
};

/// Reads rpmdb.sqlite (RHEL 9, Fedora) or the Berkeley DB file Packages (RHEL 8). Damaged records are left out.
std::vector<RpmPackage> read_rpm_database(std::string_view bytes);

}  // namespace imgcheck
