#include "packages/suppliers.hpp"

#include "embedded/module_table.hpp"
#include "embedded/supplier_table.hpp"
#include "support/error.hpp"

namespace imgcheck {

SystemPackages packages_with(std::string_view soname) {
    if (soname.empty() || has(soname, " ")) return {};
    // The table has the shortest of a library's names: libpython3.11.so.1 stands for libpython3.11.so.1.0 too.
    for (std::string_view name = soname;; name = name.substr(0, name.rfind('.'))) {
        const std::string_view row = before(after(embedded::supplier_table, fmt::format("\n{} ", name)), "\n");
        // RPM packages provide each soname as a capability, so dnf needs no table.
        if (!row.empty()) {
            return {std::string(before(row, " ")), fmt::format("{}()(64bit)", soname), std::string(after(row, " "))};
        }
        if (!has(after(name, ".so."), ".")) return {};
    }
}

Strings libraries_in_package(std::string_view package) {
    Strings libraries;
    for (const std::string_view row : lines(embedded::supplier_table)) {
        if (before(after(row, " "), " ") == package) libraries.emplace_back(before(row, " "));
    }
    return libraries;
}

std::string project_with_module(std::string_view module) {
    return std::string(before(after(embedded::module_table, fmt::format("\n{} ", module)), "\n"));
}

}  // namespace imgcheck
