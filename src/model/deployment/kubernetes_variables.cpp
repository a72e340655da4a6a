#include "deployment/kubernetes_variables.hpp"

#include "deployment/interpolation.hpp"
#include "shell/marks.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

class PodVariables {
public:
    PodVariables(const std::vector<Yaml>& objects, std::string name_space, DeployedContainer& container)
        : objects_(objects), name_space_(std::move(name_space)), container_(container) {}

    void add_source(const Yaml& source) {
        const bool is_secret = !source["secretRef"].is_null();
        const Yaml& reference = source[is_secret ? "secretRef" : "configMapRef"];
        const std::string& prefix = source["prefix"].text();
        const std::string title = title_of(is_secret, reference);
        const Yaml* object = find(is_secret, reference);
        if (!object) {
            for (auto& [name, variable] : container_.variables) {
                if (name.starts_with(prefix)) variable.is_final = false;
            }
            container_.unread_variables.push_back({title, prefix});
            return;
        }
        for (const char* section : {"data", "stringData"}) {
            for (const auto& [key, value] : (*object)[section].members()) {
                container_.variables[prefix + key] = {is_secret ? std::string(unknown_text) : value.text(),
                                                      is_secret ? reference.place() : value.place(), title, true};
            }
        }
    }

    void add_variable(const Yaml& entry) {
        const std::string& name = entry["name"].text();
        if (name.empty()) entry.refuse("a variable needs a `name`");
        const Yaml& from = entry["valueFrom"];
        DeployedVariable variable{std::string(unknown_text), entry.place(), "a field of the pod", true};
        if (from.is_null()) {
            variable.value = expand_references(entry["value"], container_);
            variable.source = "a variable that the manifest does not give";
        } else if (!from["secretKeyRef"].is_null()) {
            variable.source = title_of(true, from["secretKeyRef"]);
        } else if (const Yaml& reference = from["configMapKeyRef"]; !reference.is_null()) {
            variable.source = title_of(false, reference);
            const Yaml* object = find(false, reference);
            const Yaml value = object ? (*object)["data"][reference["key"].text()] : Yaml();
            if (object && !value.place() && reference["optional"].text() == "true") return;
            if (value.place()) variable = {value.text(), value.place(), "", true};
        }
        container_.variables[name] = std::move(variable);
    }

private:
    static std::string title_of(bool is_secret, const Yaml& reference) {
        return fmt::format("the {} `{}`", is_secret ? "Secret" : "ConfigMap", reference["name"].text());
    }

    /// An object without a namespace goes wherever it is applied.
    const Yaml* find(bool is_secret, const Yaml& reference) const {
        const Yaml* found = nullptr;
        for (const Yaml& object : objects_) {
            if (object["kind"].text() != (is_secret ? "Secret" : "ConfigMap")) continue;
            const std::string& name_space = object["metadata"]["namespace"].text();
            const bool fits = name_space == name_space_ || (!found && (name_space.empty() || name_space_.empty()));
            if (fits && object["metadata"]["name"].text() == reference["name"].text()) found = &object;
        }
        return found;
    }

    const std::vector<Yaml>& objects_;
    std::string name_space_;
    DeployedContainer& container_;
};

}  // namespace

void read_kubernetes_variables(const Yaml& spec, const std::vector<Yaml>& objects, const std::string& name_space,
                               DeployedContainer& container) {
    PodVariables variables(objects, name_space, container);
    for (const Yaml& source : spec["envFrom"].items()) variables.add_source(source);
    for (const Yaml& entry : spec["env"].items()) variables.add_variable(entry);
}

std::string expand_references(const Yaml& text, const DeployedContainer& container) {
    std::string out;
    for (std::string_view rest = text.text(); !rest.empty();) {
        const std::size_t close = rest.starts_with("$(") ? rest.find(')') : std::string_view::npos;
        if (close == std::string_view::npos) {
            out += rest.front();
            rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
            continue;
        }
        const std::string name(rest.substr(2, close - 2));
        const auto known = container.variables.find(name);
        const bool may_be_set = is_variable_name(name) &&
                                std::ranges::any_of(container.unread_variables, [&](const UnreadVariables& unread) {
                                    return name.starts_with(unread.prefix);
                                });
        if (known != container.variables.end()) {
            out += known->second.value.value_or("");
        } else {
            out += may_be_set ? unknown_text : rest.substr(0, close + 1);
        }
        rest.remove_prefix(close + 1);
        check_length(out, text.place());
    }
    return out;
}

}  // namespace imgcheck
