#pragma once

#include <functional>
#include <memory>

#include "layer/layer_facts.hpp"
#include "support/reader.hpp"

struct archive;

namespace imgcheck {

/// Writes a reproducible tar: entries belong to root and have no time.
class TarWriter {
public:
    explicit TarWriter(Sink sink);

    /// `body` must hold the entry's size in bytes.
    void add(const LayerEntry& entry, Reader* body = nullptr);
    void add_file(const std::string& path, const std::string& bytes);
    void finish();

private:
    void check(bool succeeded) const;

    Sink sink_;
    std::exception_ptr failure_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace imgcheck
