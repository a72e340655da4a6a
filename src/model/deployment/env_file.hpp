#pragma once

#include "deployment/yaml.hpp"
#include "support/environment.hpp"

namespace imgcheck {

struct EnvLine {
    std::string name;
    /// Nothing for a bare name, which takes the caller's value.
    std::optional<std::string> value;
    Place place;
};

/// As `docker run --env-file` reads it: all after the `=` is the value, quotes included.
std::vector<EnvLine> read_docker_env_file(const std::string& path);

/// As compose reads it: with `export`, quotes, comments and references to `values` or to earlier lines.
std::vector<EnvLine> read_compose_env_file(const std::string& path, const Environment& values);

}  // namespace imgcheck
