#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view stale_cache_explanation = R"(
The loader reads ld.so.cache and never ld.so.conf, so a library added without `ldconfig` is not found. NVIDIA's
runtime runs ldconfig as it starts the container, which hides the mistake. It shows in later RUN steps, on GKE,
under Apptainer and on hosts with no GPU.

Run `ldconfig` in the step that adds the library.
)";

Violations check_stale_cache(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    const System shipped = System::as_shipped(container.tree);
    const Strings defaults = default_directories(container.tree, container.machine);
    Strings names;
    for (const Run& run : container.runs) {
        for (const LoadedObject& object : run.resolution.objects) {
            if (object.route.via != Via::cache || is_driver_library(object.name)) continue;
            const auto has_it = [&](const std::string& directory) {
                return container.tree.exists(join_path(directory, object.name));
            };
            if (!container.tree.exists(shipped.cache.find(object.name, container.machine)) &&
                std::ranges::none_of(defaults, has_it)) {
                add_unique(names, object.name);
            }
        }
    }
    if (names.empty()) return {};
    return {{.impact = Impact::fact,
             .message = fmt::format(
                 "the image's ld.so.cache lacks {}; NVIDIA's runtime rebuilds it, but RUN steps and GKE do not",
                 code_listing(names, 3)),
             .library = names.front(),
             .help = "run ldconfig after adding libraries",
             .remedies = {Remedy::running("ldconfig")}}};
}

}  // namespace

Rule stale_cache_rule() {
    return {"stale-cache",
            "a library is found only once the runtime has rebuilt ld.so.cache",
            stale_cache_explanation,
            {},
            check_stale_cache};
}

}  // namespace imgcheck
