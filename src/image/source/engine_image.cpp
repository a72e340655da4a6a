#include "source/engine_image.hpp"

#include <unistd.h>

#include "source/helper_reading.hpp"
#include "source/platform.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

/// A smaller image is saved about as fast as a container starts, and `save` keeps the layers apart.
constexpr std::int64_t smallest_merged_image = 128 << 20;

/// Layers whose facts are known already.
struct KnownLayers : BlobStore {
    std::unique_ptr<Reader> open(const Descriptor&) override { fail("the engine's image was not saved"); }
    const PassedLayer* passed_layer(const Descriptor& blob) override { return &by_diff_id.at(blob.diff_id); }

    std::map<std::string, PassedLayer> by_diff_id;
};

// An engine names a layer by the digest of its tar, but may save it compressed. A note leads from one to the other.
std::string layer_subject(const Target& target, const std::string& diff_id) {
    return fmt::format("layer {} {}", target.engine, diff_id);
}

void note_layer(LayerCache& cache, const std::string& subject, const std::string& key, std::uint64_t size) {
    cache.store_note(subject, fmt::format("{} {}", key, size));
}

std::string merged_key(const StoredImage& image) {
    return sha256_digest("merged " + image.config["rootfs"]["diff_ids"].compact());
}

std::string history_subject(const StoredImage& image) {
    return fmt::format("history {} {}", image.id, image.config["rootfs"]["diff_ids"].compact());
}

/// `docker history` gives each step's text, which may hold secrets and so is not cached, but not which steps made
/// layers.
void note_history(LayerCache& cache, const StoredImage& image, const Json& config) {
    std::string kinds;
    for (const Json& step : config["history"].items()) kinds += step["empty_layer"].flag() ? '-' : 'L';
    cache.store_note(history_subject(image), kinds);
}

Json config_with_history(const StoredImage& image, const Strings& steps, std::string_view kinds) {
    Json config = image.config;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const bool made_layer = i < kinds.size() && kinds[i] == 'L';
        config.at("history").push(Json::Object{{"created_by", steps[i]}, {"empty_layer", !made_layer}});
    }
    return config;
}

std::optional<Json> verified_config(const StoredImage& image, const std::string& text) {
    return sha256_digest(text) == image.id ? Json::try_parse(text) : std::nullopt;
}

/// Finds each layer's facts: in the cache, in the engine's storage, or there by way of a helper.
class UnsavedLayers {
public:
    UnsavedLayers(const Target& target, const Engine& engine, const StoredImage& image, const SourceOptions& options)
        : target_(target),
          engine_(engine),
          image_(image),
          options_(options),
          diff_ids_(image.config["rootfs"]["diff_ids"].texts()) {}

    ImageSource read() {
        for (std::size_t i = 0; i < diff_ids_.size(); ++i) {
            if (known_->by_diff_id.try_emplace(diff_ids_[i]).second) missing_.push_back(i);
        }
        for_each_missing([&](std::size_t index) { recall(index); });
        std::optional<Json> config = known_config();
        if (!missing_.empty() || !config) {
            const std::vector<LayerPlace> places = locate_layers(image_);
            if (std::ranges::all_of(places, is_within_reach)) read_in_place(places);
            if (!missing_.empty() || !config) read_by_helper(places, config);
        }
        ImageSource source{.target = target_, .config = config.value_or(Json())};
        for (const std::string& diff_id : diff_ids_) {
            source.layers.push_back({.size = known_->by_diff_id.at(diff_id).pass.size, .diff_id = diff_id});
        }
        source.blobs = std::move(known_);
        return source;
    }

private:
    PassedLayer& layer(std::size_t index) { return known_->by_diff_id.at(diff_ids_[index]); }

    void for_each_missing(const std::function<void(std::size_t index)>& work) {
        parallel_for(missing_.size(), std::min(usable_cores(), 4U), [&](std::size_t turn) { work(missing_[turn]); });
        std::erase_if(missing_, [&](std::size_t index) { return layer(index).facts != nullptr; });
    }

    std::optional<Json> known_config() const {
        if (image_.has_history) return image_.config;
        if (const std::optional<std::string> stored = try_read_file(docker_config_path(image_))) {
            return verified_config(image_, *stored);
        }
        const std::optional<std::string> kinds =
            options_.cache ? options_.cache->find_note(history_subject(image_)) : std::nullopt;
        if (!kinds) return std::nullopt;
        const Strings steps = engine_.history(image_.id);
        return steps.size() == kinds->size() ? std::optional(config_with_history(image_, steps, *kinds)) : std::nullopt;
    }

    void recall(std::size_t index) {
        if (!options_.cache) return;
        const std::string note = options_.cache->find_note(layer_subject(target_, diff_ids_[index])).value_or("");
        SharedFacts facts = options_.cache->find(std::string(before(note, " ")));
        if (facts) budget_.spend(*facts);
        layer(index) = {std::move(facts),
                        {.size = parse_number(after(note, " ")).value_or(0), .diff_id = diff_ids_[index]}};
    }

    void read_in_place(const std::vector<LayerPlace>& places) {
        for_each_missing([&](std::size_t index) {
            try {
                keep(index,
                     read_unpacked_layer(places[index].directory, places[index].record, *options_.keep, budget_));
            } catch (const Error&) {
                // In a rootless engine, a helper may read the files of the image's other users.
                if (geteuid() == 0) throw;
            }
        });
    }

    void read_by_helper(const std::vector<LayerPlace>& places, std::optional<Json>& config) {
        if (options_.cache && options_.cache->touch(merged_key(image_))) fail("a helper could not read its storage");
        std::vector<LayerPlace> wanted;
        for (const std::size_t index : missing_) wanted.push_back(places[index]);
        StorageReading reading =
            read_storage_by_helper(engine_, image_, wanted, config ? "" : docker_config_path(image_), options_);
        for (std::size_t i = 0; i < missing_.size(); ++i) {
            budget_.spend(reading.layers[i].facts);
            keep(missing_[i], std::move(reading.layers[i]));
        }
        if (config) return;
        config = verified_config(image_, reading.config);
        if (!config) fail("its configuration is out of reach");
        if (options_.cache) note_history(*options_.cache, image_, *config);
    }

    void keep(std::size_t index, UnpackedLayer read) {
        const std::string& diff_id = diff_ids_[index];
        layer(index) = {std::make_shared<const LayerFacts>(std::move(read.facts)),
                        {.size = read.size, .diff_id = diff_id}};
        if (!options_.cache) return;
        // No digest was checked, so a scan of an archive or a registry must not find these under the real one.
        const std::string key = sha256_digest("unpacked " + diff_id);
        options_.cache->store(key, layer(index).facts);
        note_layer(*options_.cache, layer_subject(target_, diff_id), key, read.size);
    }

    const Target& target_;
    const Engine& engine_;
    const StoredImage& image_;
    const SourceOptions& options_;
    Strings diff_ids_;
    std::unique_ptr<KnownLayers> known_ = std::make_unique<KnownLayers>();
    /// The first position of each layer whose facts are not known yet.
    std::vector<std::size_t> missing_;
    Budget budget_;
};

ImageSource open_merged(const Target& target, const Engine& engine, const StoredImage& image,
                        const SourceOptions& options) {
    SharedFacts facts = options.cache ? options.cache->find(merged_key(image)) : nullptr;
    const bool is_new = !facts;
    if (is_new) facts = std::make_shared<const LayerFacts>(read_merged_by_helper(engine, image, options));
    Budget().spend(*facts);
    if (is_new && options.cache) options.cache->store(merged_key(image), facts);
    return {.target = target,
            .config = image.has_history ? image.config : config_with_history(image, engine.history(image.id), ""),
            .merged = std::move(facts)};
}

}  // namespace

ImageSource open_unsaved(const Target& target, const Engine& engine, const StoredImage& image,
                         const SourceOptions& options) {
    const Platform platform = Platform::of(image.config);
    if (platform.system != "linux" ||
        (!options.platform.empty() && platform.distance_to(Platform::parse(options.platform)) != 0)) {
        fail("`inspect` describes the image for {}", platform.text());
    }
    try {
        return UnsavedLayers(target, engine, image, options).read();
    } catch (const Interrupted&) {
        throw;
    } catch (const Error&) {
        if (image.description["Size"].number() < smallest_merged_image) throw;
    }
    return open_merged(target, engine, image, options);
}

void remember_saved(const ImageSource& saved, const StoredImage& image, LayerCache& cache) {
    for (const Descriptor& layer : saved.layers) {
        const PassedLayer* passed = saved.blobs->passed_layer(layer);
        const std::string& stored = passed ? passed->pass.digest : layer.digest;
        note_layer(cache, layer_subject(saved.target, layer.diff_id), stored.empty() ? layer.diff_id : stored,
                   layer.size);
    }
    // With --platform, the archive may have given another image than `inspect` describes.
    const auto layers_of = [](const Json& config) { return config["rootfs"]["diff_ids"].texts(); };
    if (image.has_history || layers_of(saved.config) != layers_of(image.config)) return;
    note_history(cache, image, saved.config);
}

}  // namespace imgcheck
