#include "python/read_ahead.hpp"

#include <utility>

#include "support/error.hpp"

namespace imgcheck {

ReadAhead::ReadAhead(const FileTree& tree, ModuleFinder finder)
    : tree_(tree), finder_(std::move(finder)), thread_([this](const std::stop_token& stop) {
          try {
              work(stop);
          } catch (const std::bad_alloc&) {
              return;  // the run reads for itself, and can report it
          } catch (const Error&) {
              return;  // likewise
          }
      }) {}

void ReadAhead::follow(const std::string& module, bool is_whole) {
    if (module.empty() || module.size() > longest_module_name) return;
    const std::lock_guard lock(mutex_);
    wanted_.push_back({module, is_whole});
    changed_.notify_one();
}

ReadAhead::Known& ReadAhead::locate(const std::string& name) {
    if (const auto known = known_.find(name); known != known_.end()) return known->second;
    const std::size_t dot = name.rfind('.');
    if (dot == std::string::npos) return known_[name] = {finder_.find_top(name)};
    const std::string package = name.substr(0, dot);
    const Known& parent = locate(package);
    if (parent.found && !parent.is_followed) follow(package, false);
    return known_[name] = {finder_.find_in(parent.found.locations, name.substr(dot + 1))};
}

void ReadAhead::add_imports(const Wanted& importer, const Steps& steps, Strings& names) {
    for (const Step& step : steps) {
        if (step.op != Op::hints && (importer.is_whole || !is_function(step.op))) {
            add_imports(importer, step.body, names);
        }
        if (step.op != Op::import && step.op != Op::import_from) continue;
        std::string_view text = step.text;
        const bool is_package = !locate(importer.module).found.locations.empty();
        const std::string name = absolute_module_name(importer.module, is_package, before(take_word(text), "="));
        if (name.empty() || name.size() > longest_module_name) continue;
        const Known& source = locate(name);
        if (source.found && !source.is_followed) names.push_back(name);
        while (!text.empty() && !source.found.locations.empty()) {
            names.push_back((name + ".").append(before(take_word(text), "=")));
        }
    }
}

void ReadAhead::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !wanted_.empty(); }) && !stop.stop_requested()) {
        const Wanted next = std::move(wanted_.back());
        wanted_.pop_back();
        lock.unlock();
        Known& module = locate(next.module);
        if (!std::exchange(module.is_followed, true) || next.is_whole) {
            Strings names;
            add_imports(next, parse_outline(outline_at(tree_, module.found.path)), names);
            for (const std::string& name : names) follow(name, false);
        }
        lock.lock();
    }
}

}  // namespace imgcheck
