#pragma once

#include "python/import_graph.hpp"

namespace imgcheck {

/// Import graphs that were worked out before. A simulated fix changes no Python file, so it reuses them.
class ImportCache {
public:
    ImportCache(const FileTree& tree, const Distributions& packages) : tree_(tree), packages_(packages) {}

    const ImportGraph& of_command(const Python& python, const Strings& arguments, const Environment& environment,
                                  const std::string& directory, const Launchers& launchers) const;
    const ImportGraph& of_module(const Python& python, const std::string& module) const;

private:
    const FileTree& tree_;
    const Distributions& packages_;
    mutable std::map<std::vector<Strings>, ImportGraph> graphs_;
};

}  // namespace imgcheck
