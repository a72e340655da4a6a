#include "validate/prediction.hpp"

#include "cuda/driver.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {

Outcome compare_with_prediction(const Container& container, const Run& run, const Strings& files) {
    Strings differences;
    Strings unforeseen;
    std::size_t agreed = 0;
    for (const std::string& path : files) {
        const ElfFacts* elf = container.tree.find(path).elf();
        if (!elf || is_driver_library(path)) continue;
        const auto& objects = run.resolution.objects;
        const LoadedObject* predicted = run.resolution.loaded(elf->soname);
        if (std::ranges::count(objects, elf, &LoadedObject::elf) > 0) {
            ++agreed;
        } else if (predicted && !contains(files, predicted->real_path)) {  // a wheel may load its own copy as well
            differences.push_back(fmt::format("it loaded {} where the scan predicts {}", path, predicted->real_path));
        } else {
            unforeseen.push_back(path);
        }
    }
    if (!differences.empty()) {
        return {Status::failed, join(differences, "; ") + "; so the scan's verdict on it cannot be trusted"};
    }
    if (agreed == 0 && unforeseen.empty()) return {Status::skipped, "it loaded no CUDA library but the driver"};
    if (agreed == 0) return {Status::skipped, "the scan did not foresee " + listing(unforeseen)};
    std::string detail = fmt::format("{} as predicted", counted(agreed, "file"));
    if (!unforeseen.empty()) detail += "; the scan did not foresee " + listing(unforeseen);
    return {Status::passed, detail};
}

}  // namespace imgcheck
