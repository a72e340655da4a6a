#include "cli/scan_setup.hpp"

#include "deployment/env_file.hpp"
#include "deployment/mount.hpp"
#include "scan/pools.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

Policy policy_from(const Arguments& arguments, const Descriptions& descriptions) {
    const std::string path = config_path(arguments);
    Policy policy = path.empty() ? Policy() : Policy::parse(read_file(path), path);
    policy.descriptions = &descriptions;
    PolicyScope scope{.gpus = arguments.list("gpu"),
                      .driver = arguments.text("driver"),
                      .runtime = arguments.text("runtime"),
                      .required_features = arguments.list("require")};
    for (const std::string& rule : arguments.list("ignore")) scope.ignores[rule] = "--ignore";
    policy.add(std::move(scope));
    return policy;
}

/// NAME=VALUE, where a bare NAME takes this process's value, as with `docker run -e`.
Strings named_values(const Strings& given, std::string_view flag) {
    const Environment own = Environment::of_this_process();
    Strings pairs;
    for (const std::string& pair : given) {
        if (!is_variable_name(before(pair, "="))) fail("{} takes NAME=VALUE", flag);
        if (has(pair, "=") || own.is_set(pair)) pairs.push_back(has(pair, "=") ? pair : pair + "=" + own.get(pair));
    }
    return pairs;
}

/// As with `docker run`, `--env` wins over every `--env-file`.
Strings variables_from(const Arguments& arguments) {
    const Environment own = Environment::of_this_process();
    Strings pairs;
    for (const std::string& path : arguments.all("env-file")) {
        for (const auto& [name, value, place] : read_docker_env_file(path)) {
            if (value || own.is_set(name)) pairs.push_back(name + "=" + value.value_or(own.get(name)));
        }
    }
    append(pairs, named_values(arguments.all("env"), "--env"));
    return pairs;
}

std::optional<std::string> working_directory_from(const Arguments& arguments) {
    if (!arguments.has("cwd")) return std::nullopt;
    if (!arguments.text("cwd").starts_with('/')) fail("--cwd takes an absolute path in the container");
    return fold_path(arguments.text("cwd"));
}

std::uint64_t parse_size(const std::string& text) {
    const std::string unit = uppercase(trim(text, "0123456789 "));
    const std::optional<std::uint64_t> number = parse_number(text.substr(0, text.find_first_not_of("0123456789")));
    const std::size_t power = unit.empty() ? 0 : std::string_view("BKMG").find(unit.front());
    if (!number || power == std::string_view::npos || *number > UINT64_MAX >> (10 * power) ||
        !is_one_of(unit.substr(unit.empty() ? 0 : 1), {"", "B", "IB"})) {
        fail("`{}` is not a size such as 500M or 2G", text);
    }
    return *number << (10 * power);
}

RegistryOptions registry_options(const Arguments& arguments) {
    RegistryOptions options{arguments.all("ca-file"), arguments.has("insecure")};
    if (!arguments.has("registry-timeout")) return options;
    const std::uint64_t seconds = parse_number(arguments.text("registry-timeout")).value_or(0);
    if (seconds == 0 || seconds > 86'400) fail("--registry-timeout takes a number of seconds, from 1 to 86400");
    options.timeout = std::chrono::seconds(seconds);
    return options;
}

Variables build_arguments(const Arguments& arguments) {
    Variables variables;
    for (const std::string& pair : named_values(arguments.all("build-arg"), "--build-arg")) {
        variables[std::string(before(pair, "="))] = after(pair, "=");
    }
    return variables;
}

}  // namespace

LayerCache cache_from(const Arguments& arguments, const std::string& signature) {
    const std::uint64_t size =
        arguments.has("cache-size") ? parse_size(arguments.text("cache-size")) : LayerCache::default_size_limit;
    return LayerCache(arguments.has("no-cache") ? "" : arguments.text("cache-dir", LayerCache::default_directory()),
                      size, signature);
}

Strings forwarded(const Arguments& arguments, const Strings& flags) {
    Strings again;
    for (const std::string& flag : flags) {
        for (const std::string& value : arguments.all(flag)) again.push_back(fmt::format("--{}={}", flag, value));
    }
    return again;
}

void add_mounts(const Arguments& arguments, ScanOptions& options) {
    for (const std::string& mount : arguments.all("mount")) {
        options.mounts.push_back(Mount::parse(mount));
        if (options.mounts.back().target.empty()) {
            fail("--mount takes a path in the container, SOURCE:PATH or type=bind,source=SOURCE,target=PATH");
        }
    }
}

void add_surroundings(const Arguments& arguments, ScanOptions& options) {
    add_mounts(arguments, options);
    options.pools = choose_pools(options.policy, {arguments.all("hosts"), arguments.list("pool"), arguments.list("gpu"),
                                                  arguments.text("driver"), arguments.text("runtime")});
    options.has_every_pool = !arguments.has("pool");
}

std::string config_path(const Arguments& arguments) {
    return arguments.text("config", path_exists(".imgcheck.toml") ? ".imgcheck.toml" : "");
}

std::string description_directory(const Arguments& arguments) {
    return join_path(dir_name(arguments.text("config", "./.imgcheck.toml")), description_folder);
}

ScanSetup::ScanSetup(const Arguments& arguments)
    : descriptions(Descriptions::with_folder(description_directory(arguments))),
      cache(cache_from(arguments, descriptions.keep_rules().signature())),
      options{.source = {.platform = arguments.text("platform"),
                         .registry = registry_options(arguments),
                         .keep = &descriptions.keep_rules(),
                         .description_files = description_files(description_directory(arguments)),
                         .cache = &cache,
                         .progress = [this](std::uint64_t done, std::uint64_t total) { progress.update(done, total); },
                         .forces_save = arguments.has("engine-save"),
                         .notice = [this](const std::string& text) { progress.say(text); }},
              .policy = policy_from(arguments, descriptions),
              .variables = variables_from(arguments),
              .entrypoint = arguments.has("entrypoint") ? std::optional(arguments.text("entrypoint")) : std::nullopt,
              .user = arguments.has("user") ? std::optional(arguments.text("user")) : std::nullopt,
              .working_directory = working_directory_from(arguments),
              .is_read_only = arguments.has("read-only"),
              .is_writable = arguments.has("writable-tmpfs"),
              .dockerfile = {arguments.text("file"), arguments.text("target"), build_arguments(arguments)}} {}

Image ScanSetup::load(const std::string& target) {
    Image image = load_image(parse_target(target), options.source);
    progress.clear();
    return image;
}

}  // namespace imgcheck
