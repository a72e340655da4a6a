#include "loader/resolution.hpp"

#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

std::string_view via_name(Via via) {
    switch (via) {
    case Via::program: return "program";
    case Via::interpreter: return "interpreter";
    case Via::path: return "full path";
    case Via::rpath: return "RPATH";
    case Via::environment: return "LD_LIBRARY_PATH";
    case Via::runpath: return "RUNPATH";
    case Via::cache: return "ld.so.cache";
    case Via::system: break;
    }
    return "system directories";
}

bool Resolution::loads() const { return !attempts.empty() && attempts.front().succeeded; }

const LoadedObject* Resolution::loaded(std::string_view pattern) const {
    return find_first(objects, [&](const LoadedObject& one) {
        return !one.unloaded && (matches(pattern, base_name(one.name)) || matches(pattern, one.elf->soname));
    });
}

std::vector<const LoadedObject*> Resolution::chain(int index) const {
    std::vector<const LoadedObject*> links;
    for (; index >= 0; index = object(index).parent) links.insert(links.begin(), &object(index));
    return links;
}

std::string Resolution::describe(const Route& route) const {
    const std::string name(via_name(route.via));
    return route.owner < 0 ? name : name + " of " + base_name(object(route.owner).path);
}

}  // namespace imgcheck
