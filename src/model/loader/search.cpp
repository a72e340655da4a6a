// glibc looks for a name without a slash in this order:
//   1. DT_RPATH, unless the requester has DT_RUNPATH: its own, then that of the object that loaded it, and so on up,
//      and lastly the executable's. The chain stops at an object that was opened with dlopen.
//   2. LD_LIBRARY_PATH.
//   3. The requester's own DT_RUNPATH, which is never inherited.
//   4. /etc/ld.so.cache.
//   5. The default directories.
// So a wheel linked with RPATH beats LD_LIBRARY_PATH, while NVIDIA's libraries, linked with RUNPATH, lose to it.
//
// musl tries LD_LIBRARY_PATH, then either tag of the requester and all its ancestors, then one system path. It has no
// cache, and takes the first file that opens.
#include "loader/search.hpp"

#include <elf.h>

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The length of `$NAME` or `${NAME}` at the start of `text`, or 0.
std::size_t token_length(std::string_view text, const std::string& name) {
    if (!text.starts_with('$')) return 0;
    if (text.starts_with("${" + name + "}")) return name.size() + 3;
    const std::size_t length = name.size() + 1;
    return text.starts_with("$" + name) && (text.size() == length || !is_name_char(text[length])) ? length : 0;
}

std::string defect_of_library(const Node& node, bool by_dlopen) {
    const ElfFacts* elf = node.elf();
    if (node.is_directory()) return "it is a directory";
    if (node.size < sizeof(Elf64_Ehdr)) return "file too short";
    if (!elf) return "invalid ELF header";
    if (!elf->header_defect.empty()) return elf->header_defect;
    if (!elf->defect.empty()) return elf->defect;
    if (elf->type != ET_DYN) {
        return elf->type == ET_EXEC ? "cannot dynamically load executable" : "only ET_DYN and ET_EXEC can be loaded";
    }
    if (elf->is_pie) return "cannot dynamically load position-independent executable";
    if (!elf->has_dynamic_section && elf->unread.empty()) return "object file has no dynamic section";
    return by_dlopen && elf->no_dlopen ? "shared object cannot be dlopen()ed" : "";
}

}  // namespace

Search::Search(const System& system, const Workload& workload, const Resolution& resolution)
    : system_(system), workload_(workload), resolution_(resolution), machine_(resolution.object(0).elf->machine) {
    if (!resolution.is_musl) {
        defaults_ = default_directories(system.tree, machine_);
        return;
    }
    const std::string& loader = resolution.object(0).elf->interpreter;
    const std::string file = fmt::format("{}/../etc/{}.path", dir_name(loader), before(base_name(loader), "."));
    const std::string list = fold_path(file);
    defaults_ = words(system.tree.exists(list) ? system.tree.text(list) : "/lib:/usr/local/lib:/usr/lib", ":\n");
}

std::string Search::expand(std::string_view element, int owner) const {
    if (!has(element, "$")) return join_path(workload_.working_directory, element);
    // The executable's origin is where its links lead; a library's is where it was found.
    const LoadedObject& object = resolution_.object(owner);
    const std::map<std::string, std::string> tokens{
        {"ORIGIN", dir_name(owner == 0 && object.elf->is_program() ? object.real_path : object.path)},
        {"LIB", defaults_.empty() ? "lib" : defaults_.front().substr(1)},
        {"PLATFORM", machine_ == EM_AARCH64 ? "aarch64" : "x86_64"}};
    std::string expanded;
    while (!element.empty()) {
        const auto* token = find_first(tokens, [&](const auto& one) { return token_length(element, one.first) > 0; });
        expanded += token ? std::string_view(token->second) : element.substr(0, 1);
        element.remove_prefix(token ? token_length(element, token->first) : 1);
    }
    return join_path(workload_.working_directory, expanded);
}

Strings Search::expand_list(std::string_view list, std::string_view separators, int owner) const {
    Strings directories;
    for (const std::string& element : resolution_.is_musl ? words(list, separators) : split(list, separators)) {
        directories.push_back(expand(element, owner));
    }
    return directories;
}

std::vector<Route> Search::glibc_routes(int requester) const {
    std::vector<Route> routes;
    const ElfFacts& elf = *resolution_.object(requester).elf;
    for (int owner = requester; owner >= 0 && !elf.runpath;) {
        const LoadedObject& object = resolution_.object(owner);
        if (object.elf->rpath && !object.elf->runpath) {
            routes.push_back({Via::rpath, owner, expand_list(*object.elf->rpath, ":", owner)});
        }
        owner = object.by_dlopen ? 0 : object.parent;
    }
    routes.push_back({Via::environment, -1, expand_list(workload_.environment.get("LD_LIBRARY_PATH"), ":;", 0)});
    if (elf.runpath) routes.push_back({Via::runpath, requester, expand_list(*elf.runpath, ":", requester)});
    routes.push_back({Via::cache});
    if (!elf.no_default_libraries) routes.push_back({Via::system, -1, defaults_});
    return routes;
}

std::vector<Route> Search::musl_routes(int requester) const {
    std::vector<Route> routes{{Via::environment, -1, words(workload_.environment.get("LD_LIBRARY_PATH"), ":\n")}};
    for (int owner = requester; owner >= 0;) {
        const LoadedObject& object = resolution_.object(owner);
        const std::string list = object.elf->runpath.value_or(object.elf->rpath.value_or(""));
        const bool is_void = has(replace_all(replace_all(list, "${ORIGIN}", ""), "$ORIGIN", ""), "$");
        if (!is_void) {
            routes.push_back({object.elf->runpath ? Via::runpath : Via::rpath, owner, expand_list(list, ":\n", owner)});
        }
        owner = object.by_dlopen ? 0 : object.parent;
    }
    routes.push_back({Via::system, -1, defaults_});
    return routes;
}

Strings Search::candidates(const Route& route, const std::string& name, int requester) const {
    Strings paths;
    if (route.via == Via::cache) {
        const std::string path = system_.cache.find(name, machine_);
        const bool is_barred =
            resolution_.object(requester).elf->no_default_libraries &&
            std::ranges::any_of(defaults_, [&](const std::string& base) { return is_within(path, base); });
        if (!path.empty() && !is_barred) paths.push_back(path);
    }
    for (const std::string& entry : route.directories) {
        const std::string directory = join_path(workload_.working_directory, entry);
        if (!resolution_.is_musl && system_.tree.exists(directory + "/glibc-hwcaps")) {
            for (const std::string& level : hardware_levels(machine_)) {
                paths.push_back(fmt::format("{}/glibc-hwcaps/{}/{}", directory, level, name));
            }
        }
        paths.push_back(join_path(directory, name));
    }
    return paths;
}

bool Search::try_file(const std::string& path, bool by_dlopen, SearchResult& result) const {
    result.file = system_.tree.find(path);
    if (!result.file) return false;
    const ElfFacts* elf = result.file.elf();
    const bool is_foreign = elf && result.file.node->size >= sizeof(Elf64_Ehdr) &&
                            (elf->is_64_bit != resolution_.object(0).elf->is_64_bit || elf->machine != machine_);
    if (is_foreign && !resolution_.is_musl) return false;
    result.path = path;
    result.defect = is_foreign ? "it is built for another machine" : defect_of_library(*result.file.node, by_dlopen);
    return true;
}

SearchResult Search::find(const std::string& name, int requester, bool by_dlopen) const {
    SearchResult result;
    if (has(name, "/")) {
        try_file(expand(name, requester), by_dlopen, result);
        return result;
    }
    for (Route& route : resolution_.is_musl ? musl_routes(by_dlopen ? 0 : requester) : glibc_routes(requester)) {
        for (const std::string& path : candidates(route, name, requester)) {
            if (try_file(path, by_dlopen, result)) {
                result.route = {route.via, route.owner, {dir_name(path)}};
                return result;
            }
            if (result.file.is_loop && system_.tree.is_directory(dir_name(path))) {
                break;  // glibc abandons this one list
            }
        }
        if (route.via == Via::cache || !route.directories.empty()) result.tried.push_back(std::move(route));
    }
    return result;
}

}  // namespace imgcheck
