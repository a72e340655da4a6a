#include "source/layer_loader.hpp"

#include <atomic>

#include "support/parallel.hpp"

namespace imgcheck {
namespace {

/// Local layers below this size are read even if they are cached: it costs nothing, and shows damage.
constexpr std::uint64_t smallest_cached_local_layer = 8 << 20;
constexpr int most_passes = 4;
constexpr unsigned most_parallel_layers = 4;

unsigned affordable_layers() {
    constexpr std::uint64_t memory_for_each = 200 << 20;
    return static_cast<unsigned>(std::clamp<std::uint64_t>(usable_memory() / memory_for_each, 1, most_parallel_layers));
}

void verify_pass(const Descriptor& layer, const LayerPass& pass) {
    if (pass.size < layer.size) fail("it is truncated: {} of {} bytes", pass.size, layer.size);
    const bool knows_stored = !layer.digest.empty();
    // A pass that failed has not hashed all of the tar stream.
    if (!knows_stored && pass.compression != Compression::none && !pass.failure.empty()) throw Error(pass.failure);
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
        unfinished_ = order.size();
        parallel_for(order.size(), parallel_layers_, [&](std::size_t turn) {
            naming_layer(order[turn], [&] { facts[order[turn]] = load(source_.layers[order[turn]]); });
            --unfinished_;
        });
        for (std::size_t i = 0; i < facts.size(); ++i) facts[i] = facts[first_of.at(key_of(source_.layers[i]))];
        // A layer that occurs twice has been paid for once. This refuses the image before its tree is built.
        if (Budget with_repeats; order.size() < facts.size()) {
            for (const SharedFacts& layer : facts) with_repeats.spend(*layer);
        }
        return facts;
    }

private:
    static const std::string& key_of(const Descriptor& layer) {
        return layer.digest.empty() ? layer.diff_id : layer.digest;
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
        if (size > layer.size && layer.size > 0) {
            fail("its content does not match its digest: {} bytes, not {}", size, layer.size);
        }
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
            budget_.spend(*known);
            return known;
        }
        auto facts = std::make_shared<const LayerFacts>(read(layer));
        if (options_.cache && !(is_small_and_local && options_.cache->touch(key_of(layer)))) {
            options_.cache->store(key_of(layer), facts);
        }
        return facts;
    }

    LayerFacts read(const Descriptor& layer) {
        PassOptions pass_options{.keep = options_.keep,
                                 .wants_diff_id = layer.digest.empty(),
                                 .count = [this](std::uint64_t bytes) { count(bytes); },
                                 .budget = &budget_};
        // A download waits on the network, so its thread needs no core.
        if (source_.blobs->local_size(layer)) {
            pass_options.has_spare_core = [this] {
                return std::min<std::size_t>(unfinished_, parallel_layers_) < cores_;
            };
        }
        for (int passes = 1;; ++passes) {
            LayerPass pass = read_layer(*source_.blobs->open(layer), pass_options);
            verify_pass(layer, pass);
            if (pass.wanted.empty() || passes == most_passes) return std::move(pass.facts);
            for (auto& [position, ranges] : pass.wanted) pass_options.also_keep[position] = std::move(ranges);
            total_ += layer.size;
            pass_options.budget = nullptr;  // the first pass has paid
        }
    }

    ImageSource& source_;
    const SourceOptions& options_;
    const unsigned cores_ = usable_cores();
    const unsigned parallel_layers_ = std::min(cores_, affordable_layers());
    Budget budget_;
    std::atomic<std::size_t> unfinished_ = 0;
    std::atomic<std::uint64_t> done_ = 0;
    std::atomic<std::uint64_t> total_ = 0;
};

}  // namespace

std::vector<SharedFacts> load_layers(ImageSource& source, const SourceOptions& options) {
    return LayerLoader(source, options).load_all();
}

}  // namespace imgcheck
