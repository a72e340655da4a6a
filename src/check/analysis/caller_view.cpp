#include "analysis/caller_view.hpp"

#include <set>

#include "start/caller.hpp"
#include "start/users.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Apptainer adds the caller to the image's /etc/passwd.
void add_caller_account(FileTree& tree) {
    const std::string text =
        fmt::format("{0}:{1}:{1}:{2}\n{3}", caller::name, caller::id, caller::home, tree.text("/etc/passwd"));
    tree.put("/etc/passwd",
             {EntryKind::file, {0644}, -1, text.size(), {}, std::make_shared<FileBody>(FileBody{.text = text})});
}

/// Puts an empty directory that can be written to in the place of the image's. The user's own mounts stay.
void share_directory(CallerView& view, const std::string& directory, Access access, const Strings& mounts) {
    if (contains(mounts, directory)) return;
    FileTree& tree = view.image.tree;
    if (tree.is_directory(directory)) view.hidden.push_back(directory);
    tree.put(tree.settled_path(directory), {.access = access, .layer = -1});
    view.image.read_only_mounts[directory] = false;
    for (const std::string& mount : mounts) {
        const Lookup content = view.own_tree.find(mount);
        if (content && is_within(mount, directory)) tree.put(content.real_path, *content.node);
    }
}

/// What `ldconfig -v` lists, which takes glibc's own and sed.
Strings system_directories(const FileTree& tree, std::uint16_t machine) {
    if (!tree.is_executable("/sbin/ldconfig") || !tree.is_executable("/bin/sed") ||
        !tree.glob("/lib/ld-musl-*").empty()) {
        return {};
    }
    Strings directories = configured_directories(tree);
    append(directories, default_directories(tree, machine));
    std::set<std::string> seen;
    std::erase_if(directories, [&](const std::string& one) {
        return !tree.is_directory(one) || !seen.insert(tree.real_path(one)).second;
    });
    return directories;
}

}  // namespace

bool needs_caller_view(const Image& image, const Host& host) {
    return host.model().runs_as_caller && !(image.scripts && image.is_running());
}

ImageVariant as_run_by_caller(const ImageVariant& variant, const RuntimeModel& runtime) {
    const Circumstances& circumstances = variant.settings.circumstances;
    const auto view = std::make_shared<CallerView>();
    Image& image = view->image = variant.image;
    image.tree = view->own_tree = variant.tree;
    image.runs_as_caller = true;
    image.health_checks.clear();
    view->own_directory = fold_path(image.working_directory);
    view->own_home = variant.environment.get("HOME");
    if (view->own_home.empty()) view->own_home = starting_account(image, image.tree).value_or(Account()).home;

    Strings mounts = image.mounts;
    for (const Mount& mount : circumstances.read_mounts) mounts.push_back(mount.target);
    for (const std::string& volume : image.volumes) {
        if (!contains(mounts, fold_path(volume))) image.read_only_mounts.erase(fold_path(volume));
    }
    image.read_only_mounts.try_emplace("/", true);
    if (!circumstances.is_user_given) image.user = caller::name;
    add_caller_account(image.tree);
    const Identity user = starting_account(image, image.tree).value_or(Account()).identity;
    const Access own{0700, user.user, user.groups.front()};
    view->home = user.user == 0 ? "/root" : caller::home;
    share_directory(*view, view->home, own, mounts);
    for (const std::string& directory : runtime.shared_directories) share_directory(*view, directory, {01777}, mounts);
    if (!circumstances.is_directory_given) {
        image.working_directory = caller::directory;
        share_directory(*view, caller::directory, own, mounts);
        // An empty one would be taken to await a mount, which might supply any module.
        image.tree.put(join_path(caller::directory, ".job"), {.kind = EntryKind::special, .layer = -1});
    }
    image.tree.put(std::string(runtime.driver_directory), {.layer = -1});

    return {
        image, view->inventory.emplace(image.tree), variant.settings, variant.binder, variant.environment, image.tree,
        view};
}

Environment starting_environment(const ImageVariant& variant, const Host& host) {
    Environment environment = variant.environment;
    for (const auto& [name, variable] : variant.settings.circumstances.unknown_variables) {
        environment.set(name, variable.value);
    }
    if (!variant.view) return environment;
    const std::optional<ApptainerScripts>& scripts = variant.image.scripts;
    environment.set("HOME", scripts && !scripts->home.empty() ? scripts->home : variant.view->home);
    for (const char* name : {"USER", "LOGNAME"}) {
        if (!environment.is_set(name)) environment.set(name, caller::name);
    }
    if (!scripts) environment.set("PATH", with_standard_directories(environment.get("PATH")));
    if (scripts && scripts->drop_driver_directory) return environment;

    const RuntimeModel& runtime = host.model();
    Strings entries = environment.entries("LD_LIBRARY_PATH");
    if (entries.empty() && runtime.lists_system_directories && !host.has_no_gpu) {
        entries = system_directories(variant.tree, machine_of_architecture(variant.image.architecture));
    }
    add_unique(entries, std::string(runtime.driver_directory));
    environment.set("LD_LIBRARY_PATH", join(entries, ":"));
    return environment;
}

}  // namespace imgcheck
