#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// One step of a cure that cannot be simulated. It is worded later, for the installer that the image has.
struct Action {
    enum class Kind : std::uint8_t {
        install_wheels,
        upgrade_wheels,
        reinstall_wheels,  // with what they depend on
        restore_wheels,    // only their own files
        uninstall_wheels,
        install_with_conda,
        install_gpu_build_with_conda,  // conda picks CPU builds unless it is told that there is a driver
        install_with_system,
        remove_with_system,
        delete_files,
        run,  // one command, as words
    };

    Kind kind;
    Strings arguments;
};

using Actions = std::vector<Action>;

}  // namespace imgcheck
