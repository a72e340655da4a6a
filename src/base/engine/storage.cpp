#include "engine/storage.hpp"

#include <unistd.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/path.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

/// Each is ROOT/DRIVER/ID/diff.
Strings layer_directories(const StoredImage& image) {
    const Json& places = image.description["GraphDriver"]["Data"];
    Strings directories = words(places["UpperDir"].text() + ":" + places["LowerDir"].text(), ":");
    std::ranges::reverse(directories);
    return directories;
}

std::string driver_folder(const std::string& layer_directory) { return dir_name(dir_name(layer_directory)); }

std::string docker_database(const std::string& layer_directory) {
    const std::string driver = driver_folder(layer_directory);
    return fmt::format("{}/image/{}", dir_name(driver), base_name(driver));
}

}  // namespace

std::vector<LayerPlace> locate_layers(const StoredImage& image) {
    const Strings directories = layer_directories(image);
    const Strings diff_ids = image.config["rootfs"]["diff_ids"].texts();
    if (directories.size() != diff_ids.size()) fail("its storage does not keep each layer in a directory");
    std::vector<LayerPlace> places;
    std::string chain_id;
    for (const std::string& directory : directories) {
        const std::string& diff_id = diff_ids[places.size()];
        chain_id = chain_id.empty() ? diff_id : sha256_digest(fmt::format("{} {}", chain_id, diff_id));
        std::string record = image.is_podmans() ? fmt::format("{}-layers/{}.tar-split.gz", driver_folder(directory),
                                                              base_name(dir_name(directory)))
                                                : fmt::format("{}/layerdb/sha256/{}/tar-split.json.gz",
                                                              docker_database(directory), after(chain_id, ":"));
        places.push_back({directory, std::move(record)});
    }
    return places;
}

bool is_within_reach(const LayerPlace& place) {
    return access(place.directory.c_str(), R_OK) == 0 && access(place.record.c_str(), R_OK) == 0;
}

std::string docker_config_path(const StoredImage& image) {
    const Strings directories = layer_directories(image);
    if (directories.empty() || !is_sha256_digest(image.id)) return {};
    return fmt::format("{}/imagedb/content/sha256/{}", docker_database(directories.back()), after(image.id, ":"));
}

}  // namespace imgcheck
