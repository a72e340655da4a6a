#include "source/helper_reading.hpp"

#include "engine/helper.hpp"
#include "layer/facts_codec.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Stands where a cache entry has its layer's digest.
constexpr std::string_view answer_label = "from a helper";

Strings ask_helper(const Engine& engine, const StoredImage& image, HelperJob job, std::size_t least_parts,
                   const SourceOptions& options) {
    job.copies = options.description_files;
    Strings parts = run_helper(engine, image, job);
    if (parts.size() < least_parts) fail("the answer from the container is cut short");
    return parts;
}

/// The mounts are a directory and a record for each layer, and perhaps a configuration. The answer is in that order.
Strings serve_storage(const HelperPlaces& places, std::size_t layers, const KeepRules& keep) {
    // Such a file has its bytes in a lower layer, and the attribute that says so is hidden from a container.
    if (try_read_file("sys/module/overlay/parameters/metacopy").value_or("").starts_with('Y')) {
        fail("overlayfs has metacopy on");
    }
    Strings parts(2 * layers);
    Budget budget;
    parallel_for(layers, std::min(usable_cores(), 4U), [&](std::size_t i) {
        const UnpackedLayer layer = read_unpacked_layer(places.mount(2 * i), places.mount(2 * i + 1), keep, budget);
        parts[2 * i] = encode_facts(layer.facts, answer_label);
        parts[2 * i + 1] = std::to_string(layer.size);
    });
    parts.push_back(try_read_file(places.mount(2 * layers)).value_or(""));
    return parts;
}

Strings serve_merged(const HelperPlaces& places, const KeepRules& keep) {
    const Strings engines_own{places.folder, "/.dockerenv", "/run/.containerenv"};
    // The mounts are the image's volumes, which hold copies of its files.
    const DirectoryFacts read =
        read_directory(".", {.mounts = Mounts::all, .left_out = engines_own, .reads_every_file = true}, keep);
    if (!read.unreadable.empty()) fail("cannot read {}", read.unreadable.front());
    return {encode_facts(read.facts, answer_label)};
}

/// The answer is the facts, and then each path that could not be read.
Strings serve_container(const std::string& process, const Strings& wanted_paths, const KeepRules& keep) {
    const DirectoryFacts read =
        read_directory("proc/" + process + "/root", {.wanted_paths = wanted_paths, .mounts = Mounts::small}, keep);
    // Encoding would outline the sources one by one.
    const std::vector<LayerEntry>& entries = read.facts.entries;
    parallel_for(entries.size(), usable_cores(), [&](std::size_t i) {
        if (entries[i].body) entries[i].body->source_outline();
    });
    Strings parts{encode_facts(read.facts, answer_label)};
    append(parts, read.unreadable);
    return parts;
}

}  // namespace

StorageReading read_storage_by_helper(const Engine& engine, const StoredImage& image,
                                      const std::vector<LayerPlace>& layers, const std::string& config_path,
                                      const SourceOptions& options) {
    HelperJob job{.arguments = {"storage", std::to_string(layers.size())}};
    for (const LayerPlace& layer : layers) append(job.mounts, {layer.directory, layer.record});
    if (!config_path.empty()) job.mounts.push_back(config_path);
    const Strings parts = ask_helper(engine, image, std::move(job), 2 * layers.size() + 1, options);
    StorageReading reading{.config = parts.back()};
    for (std::size_t i = 0; i < layers.size(); ++i) {
        reading.layers.push_back(
            {decode_facts(parts[2 * i], answer_label), parse_number(parts[2 * i + 1]).value_or(0)});
    }
    return reading;
}

LayerFacts read_merged_by_helper(const Engine& engine, const StoredImage& image, const SourceOptions& options) {
    const Strings parts = ask_helper(engine, image, {.arguments = {"merged", "/"}, .reads_image = true}, 1, options);
    return decode_facts(parts.front(), answer_label);
}

DirectoryFacts read_container_by_helper(const Engine& engine, const Json& container, const Strings& wanted_paths,
                                        const SourceOptions& options) {
    const std::string same = "container:" + container["Id"].text();
    const std::string& processes = container["HostConfig"]["PidMode"].text();
    if (!is_one_of(processes, {"", "private", "host"})) {
        fail("it shares another container's processes, so only root on the engine's machine can read it");
    }
    HelperJob job{
        .arguments = {"container", std::to_string(processes == "host" ? container["State"]["Pid"].number() : 1)},
        .flags = {"--pid", processes == "host" ? "host" : same, "--cap-add", "SYS_PTRACE"}};
    append(job.arguments, wanted_paths);
    // Owners must be numbered as it numbers them, and AppArmor shows a process only to those of its own profile.
    if (const std::string& users = container["HostConfig"]["UsernsMode"].text(); !users.empty()) {
        append(job.flags, {"--userns", users == "host" ? users : same});
    }
    if (const std::string& profile = container["AppArmorProfile"].text(); profile == "unconfined") {
        append(job.flags, {"--security-opt", "apparmor=" + profile});
    }
    const Strings parts = ask_helper(engine, engine.inspect(container["Image"].text()), std::move(job), 1, options);
    return {decode_facts(parts.front(), answer_label), Strings(parts.begin() + 1, parts.end())};
}

void serve_as_helper(const Strings& arguments, const std::function<KeepRules(const std::string& folder)>& keep_rules) {
    if (arguments.size() < 3) fail("{} is for imgcheck's own use", helper_flag);
    const HelperPlaces places = confine_helper(arguments[0]);
    const KeepRules keep = keep_rules(HelperPlaces::copies);
    const std::string& job = arguments[1];
    if (job == "storage") {
        answer_as_helper(serve_storage(places, parse_number(arguments[2]).value_or(0), keep));
    } else if (job == "merged") {
        answer_as_helper(serve_merged(places, keep));
    } else {
        answer_as_helper(serve_container(arguments[2], Strings(arguments.begin() + 3, arguments.end()), keep));
    }
}

}  // namespace imgcheck
