#pragma once

#include <functional>

#include "loader/binder.hpp"
#include "loader/resolution.hpp"
#include "loader/system.hpp"

namespace imgcheck {

/// The loads that a library goes on to make by itself. `cause` is the load that brought it in.
using Follower = std::function<std::vector<Load>(const LoadedObject& library, const Load& cause)>;

/// The file that was loaded by path under this name, or nothing. `askers` lead to the object that needs it.
using Preloader = std::function<std::string(const std::vector<const LoadedObject*>& askers, const std::string& name)>;

/// What the dynamic loader does with a workload.
Resolution resolve(const System& system, const Workload& workload, Binder& binder, const Follower& follower = {},
                   const Preloader& preloader = {});

/// The file that one ELF file gets for one name when it is loaded on its own.
Lookup find_library(const System& system, const Workload& workload, const std::string& name);

}  // namespace imgcheck
