#pragma once

#include "analysis/settings.hpp"
#include "loader/resolver.hpp"

namespace imgcheck {

/// A program, and what the loader does with it.
struct Run {
    Program program;
    Resolution resolution;
};

struct CallerView;

/// An image with its variables and files as they are, or as a fix would leave them.
struct ImageVariant {
    const Image& image;
    const Inventory& inventory;
    const Settings& settings;
    Binder& binder;
    Environment environment;
    FileTree tree;
    /// Set if it is as a runtime that runs as its caller leaves it. That then owns `image`.
    std::shared_ptr<const CallerView> view;
};

/// A variant started in one way, with each of its programs resolved.
struct Container : ImageVariant {
    /// `where` has one runtime: see `Host::under_each_runtime`.
    Container(ImageVariant variant, Start how, Host where);
    /// The same start and programs on another host.
    Container(const Container& other, Host where);
    Container(const Container&) = delete;
    Container& operator=(const Container&) = delete;

    Start start;
    /// Its runtime, and whether it has a GPU, decide what is loaded. Other hosts may share the container if they load
    /// alike, so a rule takes GPUs and drivers from `Diagnosis::host`.
    Host host;
    std::vector<PythonCommand> python_commands;
    std::uint16_t machine;
    System system;
    std::vector<Run> runs;

    Run run(Program program) const;
    bool has_cuda() const;
    /// Whether every program would get the same files on that host.
    bool loads_alike_on(const Host& other) const;
    bool requires_feature(std::string_view feature) const;
    /// Whether the loader can use this file as a library on the image's machine.
    bool is_loadable(const Lookup& file) const;
    /// " (layer 3: RUN …)" for a file, or nothing.
    std::string origin_of(const std::string& path) const;

private:
    void resolve_programs();
};

}  // namespace imgcheck
