#include "image/image.hpp"

#include <elf.h>

#include <atomic>
#include <numeric>

#include "image/directory_reader.hpp"
#include "image/limits.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"

namespace imgcheck {
namespace {

/// Local layers below this size are read even if they are cached: it costs nothing, and shows damage.
constexpr std::uint64_t smallest_cached_local_layer = 8 << 20;
constexpr int most_passes = 4;
constexpr unsigned most_parallel_layers = 4;

void verify_pass(const Descriptor& layer, const LayerPass& pass) {
    if (pass.size < layer.size) fail("it is truncated: {} of {} bytes", pass.size, layer.size);
    const bool knows_stored = !layer.digest.empty();
    if ((knows_stored ? pass.digest : pass.diff_id) != (knows_stored ? layer.digest : layer.diff_id)) {
        fail("its content does not match its digest{}", pass.failure.empty() ? "" : " (" + pass.failure + ")");
    }
    if (!pass.failure.empty()) throw Error(pass.failure);
}

class LayerLoader {
public:
    LayerLoader(ImageSource& source, const SourceOptions& options) : source_(source), options_(options) {}

    std::vector<SharedFacts> load_all() {
        // A layer may occur twice. The largest go first, since the last to finish decides the time.
        std::map<std::string, std::size_t> first_of;
        std::vector<std::size_t> order;
        for (std::size_t i = 0; i < source_.layers.size(); ++i) {
            if (first_of.emplace(key_of(source_.layers[i]), i).second) order.push_back(i);
        }
        std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return source_.layers[i].size; });
        for (const std::size_t i : order) {
            total_ += source_.layers[i].size;
            naming_layer(i, [&] { check_presence(source_.layers[i]); });
        }
        std::vector<SharedFacts> facts(source_.layers.size());
        parallel_for(order.size(), parallel_layers(), [&](std::size_t turn) {
            naming_layer(order[turn], [&] { facts[order[turn]] = load(source_.layers[order[turn]]); });
        });
        for (std::size_t i = 0; i < facts.size(); ++i) facts[i] = facts[first_of.at(key_of(source_.layers[i]))];
        return facts;
    }

private:
    static const std::string& key_of(const Descriptor& layer) {
        return layer.digest.empty() ? layer.diff_id : layer.digest;
    }

    static unsigned parallel_layers() {
        constexpr std::uint64_t memory_for_each = 200 << 20;
        const auto affordable = static_cast<unsigned>(
            std::clamp<std::uint64_t>(usable_memory() / memory_for_each, 1, most_parallel_layers));
        return std::min(usable_cores(), affordable);
    }

    void naming_layer(std::size_t index, const std::function<void()>& work) const {
        try {
            work();
        } catch (const Error& error) {
            fail("layer {} ({}): {}", index + 1, key_of(source_.layers[index]).substr(0, 19), error.what());
        }
    }

    void check_presence(const Descriptor& layer) const {
        const std::uint64_t size = source_.blobs->local_size(layer).value_or(layer.size);
        if (size < layer.size) fail("it is truncated: {} of {} bytes", size, layer.size);
        if (size > layer.size && layer.size > 0)
            fail("its content does not match its digest: {} bytes, not {}", size, layer.size);
    }

    void count(std::uint64_t bytes) {
        if (options_.progress) options_.progress(done_ += bytes, total_);
    }

    SharedFacts load(const Descriptor& layer) {
        if (const PassedLayer* passed = source_.blobs->passed_layer(layer)) {
            verify_pass(layer, passed->pass);
            return passed->facts;
        }
        const bool is_small_and_local = layer.size < smallest_cached_local_layer && source_.blobs->local_size(layer);
        if (SharedFacts known = options_.cache && !is_small_and_local ? options_.cache->find(key_of(layer)) : nullptr) {
            count(layer.size);
            return known;
        }
        auto facts = std::make_shared<const LayerFacts>(read(layer));
        if (options_.cache) options_.cache->store(key_of(layer), facts);
        return facts;
    }

    LayerFacts read(const Descriptor& layer) {
        PassOptions pass_options{.wants_diff_id = layer.digest.empty(),
                                 .count = [this](std::uint64_t bytes) { count(bytes); }};
        for (int passes = 1;; ++passes) {
            LayerPass pass = read_layer(*source_.blobs->open(layer), pass_options);
            verify_pass(layer, pass);
            if (pass.wanted.empty() || passes == most_passes) return std::move(pass.facts);
            for (auto& [position, ranges] : pass.wanted) pass_options.also_keep[position] = std::move(ranges);
            total_ += layer.size;
        }
    }

    ImageSource& source_;
    const SourceOptions& options_;
    std::atomic<std::uint64_t> done_ = 0;
    std::atomic<std::uint64_t> total_ = 0;
};

std::string architecture_of_programs(const FileTree& tree) {
    for (const char* pattern : {"/bin/sh", "/usr/bin/*", "/lib*/ld-*", "/lib/*/ld-*"}) {
        for (const std::string& path : tree.glob(pattern)) {
            const ElfFacts* elf = tree.find(path).elf();
            if (elf && elf->is_64_bit) return elf->machine == EM_AARCH64 ? "arm64" : "amd64";
        }
    }
    return "amd64";
}

Image load_directory_tree(const Target& target) {
    Image image{.target = target};
    Strings wanted_paths;
    if (target.transport == Transport::in_place) {
        image.environment = Environment::of_this_process();
        image.working_directory = canonical_path(".");
        wanted_paths = image.environment.entries("PATH");
        append(wanted_paths, image.environment.entries("LD_LIBRARY_PATH"));
    }
    DirectoryFacts read = read_directory(target.location, wanted_paths);
    image.tree.apply(read.facts);
    image.unreadable = std::move(read.unreadable);
    image.architecture = architecture_of_programs(image.tree);
    return image;
}

}  // namespace

Image load_image(ImageSource& source, const SourceOptions& options) {
    const Json& settings = source.config["config"];
    Image image{.target = source.target,
                .architecture = source.config["architecture"].text(),
                .has_config = true,
                .environment = Environment(settings["Env"].texts()),
                .entrypoint = settings["Entrypoint"].texts(),
                .command = settings["Cmd"].texts(),
                .working_directory = settings["WorkingDir"].text().empty() ? "/" : settings["WorkingDir"].text(),
                .user = settings["User"].text(),
                .layers = source.layers,
                .history = read_history(source.config)};
    std::size_t entries = 0;
    for (SharedFacts& layer : LayerLoader(source, options).load_all()) {
        entries += layer->entries.size();
        if (entries > limits::entries) fail("it has more than {} entries", limits::entries);
        image.tree.apply(*layer);
        layer.reset();
    }
    return image;
}

Image load_image(const Target& target, const SourceOptions& options) {
    try {
        if (target.is_directory_tree()) return load_directory_tree(target);
        ImageSource source = open_source(target, options);
        return load_image(source, options);
    } catch (const Error& error) {
        fail("{}: {}", target.text, error.what());
    }
}

}  // namespace imgcheck
