#include "cli/output.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "layer/facts_codec.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

int run_cache(const Arguments& arguments) {
    const LayerCache cache = cache_from(arguments);
    if (cache.directory().empty()) {
        fail("there is no cache: neither XDG_CACHE_HOME nor HOME is set, and --cache-dir is not given");
    }
    if (arguments.text("action") == "prune") {
        const LayerCache::Usage removed = cache.prune(arguments.has("cache-size") ? cache.size_limit() : 0);
        write_output(fmt::format("removed {} ({})\n", counted(removed.entries, "layer"), human_size(removed.bytes)));
        return exit_status::clean;
    }
    const LayerCache::Usage usage = cache.usage();
    write_output(fmt::format("directory: {}\nlayers: {}\nsize: {} of at most {}\nformat version: {}\n",
                             printable(cache.directory()), usage.entries, human_size(usage.bytes),
                             human_size(cache.size_limit()), facts_format_version));
    return exit_status::clean;
}

}  // namespace

CommandSpec cache_command() {
    const Options own{
        {"action", "info|prune", "info, or prune: empty it, or with --cache-size cut it to that size", false, true}};
    return {"cache",
            "Show or shrink the cache of layers' facts",
            combined({own, cache_options()}),
            {"imgcheck cache info", "imgcheck cache prune --cache-size 200M"},
            run_cache};
}

}  // namespace imgcheck
