#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// One change to an image.
struct Change {
    enum class Kind : std::uint8_t {
        // These are proved by analysing the image again.
        append,   // moves or adds `value` to the end of a path list
        prepend,  // or to its start
        remove,   // takes the entry `value` out
        set,
        unset,
        link,  // links `name` in `link_directory` to the file `value`

        // These take a build, and so are proved by a preview. For a wheel, `name` is a requirement.
        install_wheel,
        upgrade_wheel,
        reinstall_wheel,  // with what it depends on
        restore_wheel,    // only its own files
        uninstall_wheel,
        install_with_conda,
        install_gpu_build_with_conda,  // conda picks CPU builds unless it is told that there is a driver
        install_with_system,
        remove_with_system,
        delete_file,
        run,  // `name` is a shell command

        // No command says these, since they take a search.
        find_release,         // of the project `name`; the project `value`, if any, is what needs another
        find_index,           // one of those in `value` that has another build of the project `name`
        find_system_package,  // that holds the library `name`
    };

    Kind kind;
    std::string name;
    std::string value;

    bool is_of_variable() const { return kind < Kind::link; }
    bool takes_build() const { return kind > Kind::link; }
    bool takes_search() const { return kind > Kind::run; }
    bool operator==(const Change&) const = default;
};

using Changes = std::vector<Change>;

/// One change of this kind for each name.
inline Changes changes_for(Change::Kind kind, const Strings& names) {
    Changes changes;
    for (const std::string& name : names) changes.push_back({kind, name});
    return changes;
}

}  // namespace imgcheck
