#pragma once

#include <map>

#include "deployment/yaml.hpp"

namespace imgcheck {

using Labels = std::map<std::string, std::string, std::less<>>;

/// Stands for a node's name among its labels.
constexpr const char* node_name_label = "metadata.name";

/// One of Kubernetes' node selector requirements.
struct LabelTest {
    enum class Operator : std::uint8_t { in, not_in, exists, does_not_exist, greater, less };

    std::string key;
    Operator relation = Operator::in;
    Strings values;

    bool holds_for(const Labels& labels) const;
};

/// What keeps pods from a node. As a toleration, an empty field fits any taint.
struct Taint {
    std::string key;
    std::optional<std::string> value;
    std::string effect;
};

/// A pod's `nodeSelector`, required node affinity and tolerations together.
struct NodeSelector {
    /// A node must pass all the tests of one of these.
    std::vector<std::vector<LabelTest>> terms{{}};
    Place place;
    std::vector<Taint> tolerations;

    bool tolerates(const Taint& taint) const;
    static NodeSelector of_pod(const Yaml& pod_spec);
};

}  // namespace imgcheck
