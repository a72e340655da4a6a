#include "cli/shared_options.hpp"

#include <unistd.h>

#include <cstdio>

#include "cuda/followers.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

Strings comma_lists(const Strings& values) { return words(join(values, ","), ","); }

Policy policy_from(const Arguments& arguments) {
    const std::string path = config_path(arguments);
    Policy policy = path.empty() ? Policy() : Policy::parse(read_file(path), path);
    PolicyScope scope{.gpus = comma_lists(arguments.all("gpu")),
                      .driver = arguments.text("driver"),
                      .runtime = arguments.text("runtime"),
                      .required_features = comma_lists(arguments.all("require"))};
    for (const std::string& rule : comma_lists(arguments.all("ignore"))) scope.ignores[rule] = "--ignore";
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

}  // namespace

Options host_options() {
    return {{"--gpu", "GPU", "A GPU that the image is meant for: H100, \"RTX 4090\", sm_90, 9.0, or none", true},
            {"--driver", "VERSION", "The host's driver, such as 535.104.05"},
            {"--runtime", "docker|cdi|gke|wsl2", "How the driver gets into the container (default: docker)"}};
}

Options policy_options() {
    return {{"-e,--env", "NAME=VALUE", "Overrides a variable of the image", true},
            {"--entrypoint", "COMMAND", "Overrides the image's entrypoint and command; words, or a JSON array"},
            {"--require", "FEATURE", "Makes its loss an error: " + join(feature::all(), ", "), true},
            {"--ignore", "RULE", "Leaves out a rule's findings", true},
            {"--config", "FILE", "The policy (default: .imgcheck.toml, if there is one)"}};
}

Options cache_options() {
    return {{"--cache-dir", "DIR", "Where layers' facts are kept (default: $XDG_CACHE_HOME/imgcheck)"},
            {"--cache-size", "SIZE", "The bound on the cache, such as 500M (default: 1G)"}};
}

Options source_options() {
    return combined({{{"--platform", "OS/ARCH", "Which image of an index, such as linux/arm64"},
                      {"--ca-file", "FILE", "A certificate authority to trust besides the system's", true},
                      {"--insecure", "", "Allows plain HTTP and unverified certificates"},
                      {"--no-cache", "", "Neither reads nor writes the layer cache"}},
                     cache_options()});
}

Options dockerfile_options() {
    return {{"-f,--file", "DOCKERFILE", "The Dockerfile of the image"},
            {"--target", "STAGE", "The stage that is built"},
            {"--build-arg", "NAME=VALUE", "An argument of the build", true}};
}

Option color_option() {
    return {"--color", "auto|always|never", "Colour (default: auto, on a terminal without NO_COLOR)"};
}

Option fail_on_option() {
    return {"--fail-on", "error|warning|never", "What makes the exit status 1 (default: error)"};
}

Options report_options() {
    return {{"--format", "FORMAT", "Of standard output: " + join(format_names(), ", ")},
            {"--report", "FORMAT=FILE", "Also writes a report to a file", true},
            color_option()};
}

Options combined(std::initializer_list<Options> groups) {
    Options all;
    for (const Options& group : groups) append(all, group);
    return all;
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

LayerCache cache_from(const Arguments& arguments) {
    const std::uint64_t size =
        arguments.has("cache-size") ? parse_size(arguments.text("cache-size")) : LayerCache::default_size_limit;
    return LayerCache(arguments.has("no-cache") ? "" : arguments.text("cache-dir", LayerCache::default_directory()),
                      size);
}

Variables build_arguments(const Arguments& arguments) {
    Variables variables;
    for (const std::string& pair : named_values(arguments.all("build-arg"), "--build-arg"))
        variables[std::string(before(pair, "="))] = after(pair, "=");
    return variables;
}

Strings forwarded(const Arguments& arguments, const Strings& flags) {
    Strings again;
    for (const std::string& flag : flags) {
        for (const std::string& value : arguments.all(flag)) again.push_back(fmt::format("--{}={}", flag, value));
    }
    return again;
}

std::string config_path(const Arguments& arguments) {
    return arguments.text("config", path_exists(".imgcheck.toml") ? ".imgcheck.toml" : "");
}

ScanSetup::ScanSetup(const Arguments& arguments)
    : cache(cache_from(arguments)),
      options{.source = {.platform = arguments.text("platform"),
                         .registry = {arguments.all("ca-file"), arguments.has("insecure")},
                         .cache = &cache,
                         .progress = [this](std::uint64_t done, std::uint64_t total) { progress.update(done, total); }},
              .policy = policy_from(arguments),
              .variables = named_values(arguments.all("env"), "--env"),
              .entrypoint = arguments.has("entrypoint") ? std::optional(arguments.text("entrypoint")) : std::nullopt,
              .dockerfile = {arguments.text("file"), arguments.text("target"), build_arguments(arguments)}} {}

Image ScanSetup::load(const std::string& target) {
    Image image = load_image(parse_target(target), options.source);
    progress.clear();
    return image;
}

RenderOptions render_options(const Arguments& arguments, const std::string& configured_fail_on) {
    const Environment environment = Environment::of_this_process();
    const bool suits_terminal =
        isatty(STDOUT_FILENO) && environment.get("NO_COLOR").empty() && environment.get("TERM") != "dumb";
    const std::string color = arguments.text("color", "auto");
    return {color == "always" || (color == "auto" && suits_terminal),
            arguments.text("fail-on", configured_fail_on.empty() ? "error" : configured_fail_on)};
}

void check_report_options(const Arguments& arguments) {
    find_format(arguments.text("format", "text"));
    for (const std::string& report : arguments.all("report")) {
        if (after(report, "=").empty()) fail("--report takes FORMAT=FILE, such as sarif=imgcheck.sarif");
        find_format(before(report, "="));
    }
}

void write_reports(const Json& report, const Arguments& arguments, const RenderOptions& options) {
    write_output(find_format(arguments.text("format", "text"))(report, options));
    for (const std::string& choice : arguments.all("report")) {
        const std::string path(after(choice, "="));
        const std::string text = find_format(before(choice, "="))(report, {false, options.fail_on});
        if (is_one_of(path, {"-", "/dev/stdout"})) {
            write_output(text);
        } else {
            make_directories(dir_name(path));
            write_file(path, text);
        }
    }
}

void log_line(std::string_view text) { std::ignore = std::fputs((printable(text) + "\n").c_str(), stderr); }

}  // namespace imgcheck
