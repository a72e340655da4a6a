#pragma once

#include "support/file.hpp"
#include "validate/stage.hpp"

namespace imgcheck {

/// The embedded program of kernels/, ready to run. It lives in memory, so the filesystem may be read-only.
class Probe {
public:
    explicit Probe(std::chrono::seconds time_limit);

    /// Skipped if the probe cannot run in this image.
    Outcome run(const std::string& stage, const Environment& environment, const Strings& files = {},
                int device = 0) const;

private:
    std::chrono::seconds time_limit_;
    File memory_;
    std::optional<TemporaryDirectory> folder_;
    std::string path_;
    std::string obstacle_;
};

}  // namespace imgcheck
