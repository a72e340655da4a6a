#include "engine/engine.hpp"

#include <array>

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

StoredImage stored_image(const std::string& engine, const std::string& output) {
    const Json answer = Json::parse(output, fmt::format("the output of `{} inspect`", engine));
    if (engine == "buildah") return {answer["FromImageID"].text(), answer, answer["OCIv1"], true};
    const Json described = answer.items().empty() ? Json() : answer.items().front();
    StoredImage image{described["Id"].text(), described,
                      Json::Object{{"os", described["Os"]},
                                   {"architecture", described["Architecture"]},
                                   {"variant", described["Variant"]},
                                   {"config", described["Config"]},
                                   {"rootfs", Json::Object{{"diff_ids", described["RootFS"]["Layers"]}}},
                                   {"history", described["History"]}}};
    image.has_history = image.is_podmans();
    return image;
}

}  // namespace

bool StoredImage::is_same_as(const StoredImage& other) const {
    const auto agree = [&](const char* part, const char* key) {
        const Json& mine = config[part][key];
        const Json& theirs = other.config[part][key];
        return mine.text() == theirs.text() && mine.texts() == theirs.texts();
    };
    return agree("rootfs", "diff_ids") &&
           std::ranges::all_of(std::array{"Env", "Entrypoint", "Cmd", "User", "WorkingDir"},
                               [&](const char* key) { return agree("config", key); });
}

Engine::Engine(std::string name) : name_(std::move(name)) {
    if (!is_one_of(name_, {"docker", "podman", "buildah"})) {
        fail("unknown engine `{}`: use docker, podman or buildah", name_);
    }
    if (find_program(name_).empty()) fail("{} is not installed", name_);
}

std::string Engine::trouble() const {
    const ProcessResult result = run_process({.arguments = {name_, "version"}, .time_limit = std::chrono::seconds(30)});
    return result.succeeded() ? "" : fmt::format("{} does not answer: {}", name_, result.failure());
}

std::vector<Engine> Engine::available(const Strings& names) {
    std::vector<Engine> engines;
    for (const std::string& name : names) {
        if (!find_program(name).empty() && Engine(name).trouble().empty()) engines.emplace_back(name);
    }
    return engines;
}

Engine Engine::choose(const std::string& wanted, const Strings& names) {
    if (!wanted.empty() && !contains(names, wanted)) {
        fail("`{}` cannot be used for this: use {}", wanted, listing(names, names.size(), "or"));
    }
    Strings reasons;
    for (const std::string& name : wanted.empty() ? names : Strings{wanted}) {
        reasons.push_back(find_program(name).empty() ? name + " is not installed" : Engine(name).trouble());
        if (reasons.back().empty()) return Engine(name);
    }
    fail("no container engine can be used: {}", join(reasons, "; "));
}

std::string Engine::transport() const { return name_ == "docker" ? "docker-daemon:" : "containers-storage:"; }

ProcessResult Engine::run(Strings arguments) const {
    arguments.insert(arguments.begin(), name_);
    return run_process({.arguments = std::move(arguments)});
}

std::string Engine::require(Strings arguments) const {
    const std::string action = arguments.front();
    ProcessResult result = run(std::move(arguments));
    if (!result.succeeded()) fail("`{} {}` failed: {}", name_, action, result.failure());
    return std::move(result.output);
}

std::optional<StoredImage> Engine::find(const std::string& reference) const {
    const ProcessResult result = run_process(
        {.arguments = {name_, "inspect", "--type", "image", "--", reference}, .time_limit = std::chrono::seconds(30)});
    return result.succeeded() ? std::optional(stored_image(name_, result.output)) : std::nullopt;
}

std::optional<Json> Engine::find_container(const std::string& name) const {
    const ProcessResult result = run_process(
        {.arguments = {name_, "inspect", "--type", "container", "--", name}, .time_limit = std::chrono::seconds(30)});
    const Json answer = Json::try_parse(result.output).value_or(Json());
    return result.succeeded() && !answer.items().empty() ? std::optional(answer.items().front()) : std::nullopt;
}

StoredImage Engine::inspect(const std::string& reference) const {
    return stored_image(name_, require({"inspect", "--type", "image", "--", reference}));
}

std::string Engine::image_id(const std::string& reference) const {
    const char* field = name_ == "buildah" ? "{{.FromImageID}}" : "{{.Id}}";
    return std::string(trim(require({"inspect", "--type", "image", "--format", field, "--", reference})));
}

Strings Engine::history(const std::string& reference) const {
    Strings steps;
    for (const std::string& line :
         words(require({"history", "--no-trunc", "--format", "{{json .CreatedBy}}", "--", reference}), "\n")) {
        steps.push_back(Json::parse(line, "the engine's history").text());
    }
    std::ranges::reverse(steps);
    return steps;
}

std::unique_ptr<Reader> Engine::save(const std::string& reference) const {
    if (name_ == "buildah") {
        return stream_process({{name_, "push", "-q", "--", reference, "docker-archive:/dev/stdout"}});
    }
    return stream_process({{name_, "save", "--", reference}});
}

void Engine::load(const std::string& docker_archive) const {
    require(name_ == "buildah" ? Strings{"pull", "docker-archive:" + docker_archive}
                               : Strings{"load", "-i", docker_archive});
}

}  // namespace imgcheck
