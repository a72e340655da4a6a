#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "support/text.hpp"

namespace imgcheck {

/// One kind of GPU code in a fat binary.
struct DeviceCode {
    bool is_ptx = false;
    /// 90 for sm_90.
    std::uint16_t arch = 0;
    /// 'a' (that GPU only), 'f' (its family) or 0.
    char suffix = 0;
    /// For PTX, its ISA version: 84 for 8.4.
    std::uint16_t ptx_version = 0;

    /// "sm_90a" or "compute_90".
    std::string name() const;
    auto operator<=>(const DeviceCode&) const = default;
};

/// A symbol version that a file defines or, if `file` is set, needs from that library.
struct SymbolVersion {
    std::uint16_t index = 0;
    bool weak = false;
    std::string name;
    std::string file;
};

/// A symbol that must be defined elsewhere. Weak references need no definition and are left out.
struct Import {
    std::uint32_t name_offset = 0;
    std::uint16_t version = 0;
    /// Called through the PLT, so bound at first use unless immediate binding is asked for.
    std::uint16_t lazy = 0;
};

/// A name to look up, hashed once.
struct Symbol {
    explicit Symbol(std::string_view symbol_name, std::string_view symbol_version = {});

    std::string_view name;
    /// Empty for an unversioned reference.
    std::string_view version;
    std::uint64_t key;
};

/// Strings that tell which interface of NumPy a module was compiled against.
namespace numpy_marks {
/// NumPy's headers compile the name of its core into each module that fetches its interface. Those of NumPy 2 try both.
constexpr std::string_view old_core = "numpy.core._multiarray_umath";
constexpr std::string_view new_core = "numpy._core._multiarray_umath";
/// From NumPy's declarations for Cython, also in a module that never fetches it.
constexpr std::string_view old_message = "numpy.core.multiarray failed to import";
constexpr std::string_view new_message = "numpy._core.multiarray failed to import";
/// Cython compares the sizes of the types that it imports, and raises ValueError.
constexpr std::string_view size_check = "%.200s size changed";
inline constexpr std::array all{old_core, new_core, old_message, new_message, size_check};
}  // namespace numpy_marks

/// Only a dash that holds this string has the option.
constexpr std::string_view pipefail_mark = "pipefail";

/// What the dynamic loader, and imgcheck, need to know about an ELF file.
struct ElfFacts {
    bool is_64_bit = true;
    bool big_endian = false;
    std::uint16_t machine = 0;
    std::uint16_t type = 0;
    /// Why the loader would refuse the file's header, whatever its machine.
    std::string header_defect;
    /// Why the loader would fail past the header.
    std::string defect;
    /// Why the dynamic section or the symbols could not be read, in a file that may be sound.
    std::string unread;

    bool has_dynamic_section = false;
    bool is_pie = false;
    bool binds_now = false;
    bool no_default_libraries = false;
    bool no_dlopen = false;
    /// PT_GNU_STACK asks for it.
    bool needs_executable_stack = false;
    std::string interpreter;
    std::string soname;
    Strings needed;
    std::optional<std::string> rpath;
    std::optional<std::string> runpath;

    std::vector<SymbolVersion> versions;
    std::vector<Import> imports;
    std::string import_names;
    /// Sorted. The top 48 bits hash the name, and the low 16 are its entry in the version table.
    std::vector<std::uint64_t> exports;

    /// In place of `exports`, for a library that is known only by name because the host supplies it.
    Strings export_patterns;

    std::vector<DeviceCode> device_code;
    /// The newest CUDA release that its cubins name, or for a compiler its own: 118 for 11.8. 0 if nothing says. Cubins
    /// of CUDA 13 and later show only that much, and give 130.
    std::uint16_t toolkit = 0;
    /// For a compat driver, the branches of the kernel driver that its note says it works with.
    std::vector<std::uint16_t> compat_branches;
    /// Library names among the file's strings. Only some files are searched: see `KeepRules`.
    Strings named_libraries;
    /// Likewise `numpy_marks` and `pipefail_mark`.
    Strings named_modules;
    /// The stems of the libraries whose functions it looks up by name: "cudnn". Those files are searched for them, and
    /// any that has to do with CUDA.
    Strings looked_up_libraries;

    bool is_program() const;
    bool is_from_host() const { return !export_patterns.empty(); }
    /// The libraries that it links, then those that its strings name.
    Strings mentioned_libraries() const;
    Symbol symbol_of(const Import& import) const;
    const SymbolVersion* version_at(std::uint16_t index) const;
    bool defines_versions() const;
    bool defines_version(std::string_view version) const;
    /// Whether a reference to `symbol` binds to this file.
    bool defines(const Symbol& symbol) const;
};

std::uint64_t export_key(std::string_view symbol, std::uint16_t version_entry);

}  // namespace imgcheck
