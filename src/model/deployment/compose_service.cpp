#include "deployment/compose_service.hpp"

#include "cuda/host.hpp"
#include "deployment/env_file.hpp"
#include "deployment/interpolation.hpp"
#include "deployment/mount.hpp"
#include "shell/marks.hpp"
#include "source/platform.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

constexpr const char* unset_variable = "a variable that is not set here";

std::vector<Yaml> one_or_many(const Yaml& value) { return value.is_text() ? std::vector{value} : value.items(); }

/// `!reset` and `!override` drop what earlier files gave.
bool starts_afresh(const Yaml& value) { return is_one_of(value.tag(), {"!reset", "!override"}); }

/// Compose splits a command as a shell would, and runs no shell.
Strings command_words(const std::string& text, const Yaml& origin) {
    const std::optional<Strings> all = split_command(text);
    if (!all) origin.refuse("a quote is not closed");
    return *all;
}

class ServiceReader {
public:
    ServiceReader(const Yaml& service, const ComposeContext& context, DeployedContainer& container)
        : service_(service), context_(context), container_(container) {}

    void read_settings() {
        if (const Yaml& image = service_["image"]; image.place()) {
            container_.image = context_.text(image);
            container_.place = image.place();
        }
        if (const Yaml& user = service_["user"]; user.place()) {
            container_.user = context_.text(user);
            container_.user_place = user.place();
        }
        if (service_["working_dir"].place()) container_.working_directory = context_.text(service_["working_dir"]);
        append(container_.added_groups, texts(service_["group_add"]));
        for (const auto& [key, field] :
             {std::pair{"command", &container_.arguments}, {"entrypoint", &container_.entrypoint}}) {
            const Yaml& value = service_[key];
            if (!value.place()) continue;
            field->reset();
            if (value.is_null() || value.tag() == "!reset") continue;
            *field = value.is_text() ? command_words(context_.text(value), value) : texts(value);
            if (*field == Strings{""}) *field = Strings();
            container_.command_place = value.place();
        }
    }

    void read_confinement() {
        if (const Yaml& value = service_["read_only"]; value.place()) {
            container_.is_read_only = is_true(context_.text(value));
        }
        if (service_["profiles"].place()) container_.profiles = texts(service_["profiles"]);
        if (const std::string platform = context_.text(service_["platform"]);
            has(platform, "/") && is_known(platform)) {
            container_.architectures = {Platform::parse(platform).architecture};
        }
        const Yaml& check = service_["healthcheck"];
        if (const Yaml& test = check["test"]; !test.is_null()) {
            container_.health_checks =
                HealthCheck::of_docker(test.is_text() ? Strings{"CMD-SHELL", context_.text(test)} : texts(test));
        }
        if (is_true(context_.text(check["disable"]))) container_.health_checks.emplace();
    }

    void read_variables() {
        for (const Yaml& entry : one_or_many(service_["env_file"])) read_env_file(entry);
        const Yaml& environment = service_["environment"];
        if (starts_afresh(environment)) {
            std::erase_if(container_.variables, [](const auto& one) { return one.second.is_final; });
        }
        if (environment.is_list()) {
            for (const Yaml& item : environment.items()) {
                const std::string pair = context_.text(item);
                set({std::string(before(pair, "=")),
                     has(pair, "=") ? std::optional(std::string(after(pair, "="))) : std::nullopt, item.place()},
                    true);
            }
            return;
        }
        for (const auto& [name, value] : environment.members()) {
            set({name, value.is_null() ? std::nullopt : std::optional(context_.text(value)), value.place()}, true);
            if (value.tag() == "!reset") container_.variables.erase(name);
        }
    }

    void read_mounts() {
        if (starts_afresh(service_["volumes"])) container_.mounts.clear();
        for (const char* key : {"volumes", "tmpfs", "configs", "secrets"}) {
            for (const Yaml& entry : one_or_many(service_[key])) {
                const std::string text = context_.text(entry.is_map() ? entry["target"] : entry);
                const bool is_tmpfs =
                    std::string_view(key) == "tmpfs" || (entry.is_map() && entry["type"].text() == "tmpfs");
                Mount mount = Mount::parse(is_tmpfs ? before(text, ":") : text);
                if (entry.is_map() && entry["type"].text() == "bind") mount.source = context_.text(entry["source"]);
                // Only the project's own files are the same here as on the host that runs it.
                const bool is_at_hand =
                    !mount.source.empty() && is_known(mount.source) && !matches("[/~]*", mount.source);
                if (!mount.target.empty() && is_known(mount.target)) {
                    container_.mounts[mount.target] = {mount.target,
                                                       is_at_hand ? join_path(context_.directory, mount.source) : "",
                                                       is_tmpfs, entry.place()};
                    container_.mounts[mount.target].is_read_only =
                        mount.is_read_only || is_one_of(key, {"configs", "secrets"}) ||
                        (entry.is_map() && is_true(context_.text(entry["read_only"])));
                } else if (!is_known(text)) {
                    add_unique(container_.skipped,
                               fmt::format("the mount on line {}: a variable says where it is", entry.place().line));
                }
            }
        }
        if (!service_["volumes_from"].is_null()) add_unique(container_.skipped, "the mounts that `volumes_from` adds");
    }

    void read_gpu_request() {
        if (starts_afresh(service_["deploy"])) container_.gpu_request = GpuRequest::absent;
        const Yaml& reservations = service_["deploy"]["resources"]["reservations"];
        bool asks = context_.text(service_["runtime"]) == "nvidia" || !service_["gpus"].is_null();
        for (const Yaml& device : service_["devices"].items()) {
            asks = asks || context_.text(device.is_map() ? device["source"] : device).starts_with("nvidia.com/");
        }
        for (const Yaml& resource : reservations["generic_resources"].items()) {
            asks = asks || has(lowercase(context_.text(resource["discrete_resource_spec"]["kind"])), "gpu");
        }
        for (const Yaml& device : reservations["devices"].items()) {
            Strings capabilities = texts(device["capabilities"]);
            const std::string driver = context_.text(device["driver"]);
            if (driver != "nvidia" && !contains(capabilities, "gpu")) continue;
            asks = true;
            // Docker passes these on in place of the image's.
            std::erase_if(capabilities, [](const std::string& word) { return !contains(all_capabilities(), word); });
            if (capabilities.empty()) continue;
            set({"NVIDIA_DRIVER_CAPABILITIES", join(capabilities, ","), device["capabilities"].place()}, true);
        }
        if (asks) container_.gpu_request = GpuRequest::made;
    }

private:
    Strings texts(const Yaml& list) const {
        Strings all;
        for (const Yaml& item : list.items()) all.push_back(context_.text(item));
        return all;
    }

    /// `environment` wins over every `env_file`, also over that of a later file.
    void set(const EnvLine& line, bool is_final) {
        DeployedVariable& variable = container_.variables[line.name];
        if (variable.is_final && !is_final) return;
        const std::string inherited(context_.values.is_set(line.name) ? context_.values.get(line.name) : unknown_text);
        variable = {line.value.value_or(inherited), line.place, unset_variable, is_final};
    }

    /// Such a file is often kept out of the repository, so one that is absent is unknown and no mistake.
    void read_env_file(const Yaml& entry) {
        const std::string name = context_.text(entry.is_map() ? entry["path"] : entry);
        const std::string path = context_.directory == "." ? name : join_path(context_.directory, name);
        if (!is_known(name) || !path_exists(path)) {
            container_.unread_variables.push_back({is_known(name) ? "the file " + name : "an env file"});
            return;
        }
        const bool is_raw = entry.is_map() && entry["format"].text() == "raw";
        for (const EnvLine& line : is_raw ? read_docker_env_file(path) : read_compose_env_file(path, context_.values)) {
            set(line, false);
        }
    }

    const Yaml& service_;
    const ComposeContext& context_;
    DeployedContainer& container_;
};

}  // namespace

std::string ComposeContext::text(const Yaml& value) const { return interpolate(value.text(), values, value.place()); }

void apply_service(const Yaml& service, const ComposeContext& context, DeployedContainer& container) {
    ServiceReader reader(service, context, container);
    reader.read_settings();
    reader.read_confinement();
    reader.read_variables();
    reader.read_mounts();
    reader.read_gpu_request();
}

}  // namespace imgcheck
