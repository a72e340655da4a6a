#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "python/module_finder.hpp"
#include "python/outline.hpp"

namespace imgcheck {

/// In a directory, a source is outlined when it is first asked for. This has a spare core ask for those that an import
/// run is likely to want. It takes the last import first, so that the two seldom wait for the same file.
class ReadAhead {
public:
    ReadAhead(const FileTree& tree, ModuleFinder finder);

    /// The imports in its functions are followed only if `is_whole`.
    void follow(const std::string& module, bool is_whole);

private:
    struct Wanted {
        std::string module;
        bool is_whole = false;
    };
    struct Known {
        FoundModule found;
        bool is_followed = false;
    };

    void work(const std::stop_token& stop);
    Known& locate(const std::string& name);
    void add_imports(const Wanted& importer, const Steps& steps, Strings& names);

    const FileTree& tree_;
    const ModuleFinder finder_;
    std::unordered_map<std::string, Known> known_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::vector<Wanted> wanted_;
    std::jthread thread_;
};

}  // namespace imgcheck
