#include "registry/credentials.hpp"

#include <unistd.h>

#include "engine/process.hpp"
#include "support/base64.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

Strings credential_files(const Environment& environment) {
    const auto beneath = [&](const char* variable, std::string_view path) {
        return environment.get(variable).empty() ? "" : join_path(environment.get(variable), path);
    };
    const auto either = [](const std::string& first, const std::string& second) {
        return first.empty() ? second : first;
    };
    const std::string chosen_docker = beneath("DOCKER_CONFIG", "config.json");
    return {environment.get("REGISTRY_AUTH_FILE"), chosen_docker,
            either(beneath("XDG_RUNTIME_DIR", "containers/auth.json"),
                   fmt::format("/run/containers/{}/auth.json", getuid())),
            either(beneath("XDG_CONFIG_HOME", "containers/auth.json"), beneath("HOME", ".config/containers/auth.json")),
            chosen_docker.empty() ? beneath("HOME", ".docker/config.json") : ""};
}

/// A key of `auths` as "host[/namespace]". Docker's keys may be URLs.
std::string scope_of_key(std::string_view key) {
    if (has(key, "://")) key = before(after(key, "://"), "/");
    return std::string(is_one_of(key, {"index.docker.io", "registry-1.docker.io"}) ? "docker.io" : trim(key, "/"));
}

Credentials ask_helper(const std::string& helper, const std::string& host) {
    const std::string program = "docker-credential-" + helper;
    if (find_program(program).empty()) return {};  // a config copied from a desktop names a helper that is not here
    const ProcessResult result = run_process({.arguments = {program, "get"},
                                              .input = host == "docker.io" ? "https://index.docker.io/v1/" : host,
                                              .time_limit = std::chrono::seconds(60)});
    if (has(result.output + result.errors, "credentials not found")) return {};
    // What a helper prints is not quoted: it may hold the secret.
    if (!result.succeeded()) fail("{} failed to give credentials for {}", program, host);
    const Json answer = Json::parse(result.output, "the answer of " + program);
    if (answer["Username"].text() == "<token>") return {.identity_token = answer["Secret"].text()};
    return {answer["Username"].text(), answer["Secret"].text()};
}

Credentials from_config(const Json& config, const Reference& reference) {
    std::string helper = config["credsStore"].text();
    for (const auto& [key, name] : config["credHelpers"].members()) {
        if (scope_of_key(key) == reference.host) helper = name.text();
    }
    if (!helper.empty()) {
        if (Credentials found = ask_helper(helper, reference.host); !found.empty()) return found;
    }
    Json entry;
    std::size_t longest = 0;
    for (const auto& [key, value] : config["auths"].members()) {
        const std::string scope = scope_of_key(key);
        if (scope.size() > longest && is_within(reference.host + "/" + reference.repository, scope)) {
            entry = value;
            longest = scope.size();
        }
    }
    const std::string pair = base64_decode(entry["auth"].text());
    return {pair.empty() ? entry["username"].text() : std::string(before(pair, ":")),
            pair.empty() ? entry["password"].text() : std::string(after(pair, ":")), entry["identitytoken"].text(),
            entry["registrytoken"].text()};
}

}  // namespace

Credentials find_credentials(const Reference& reference, const Environment& environment) {
    Credentials found;
    if (const std::string& inline_config = environment.get("DOCKER_AUTH_CONFIG"); !inline_config.empty()) {
        found = from_config(Json::parse(inline_config, "DOCKER_AUTH_CONFIG"), reference);
    }
    for (const std::string& path : credential_files(environment)) {
        const std::string text = found.empty() ? try_read_file(path).value_or("") : "";
        if (!trim(text).empty()) found = from_config(Json::parse(text, path), reference);
    }
    return found;
}

}  // namespace imgcheck
