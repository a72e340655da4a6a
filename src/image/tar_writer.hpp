#pragma once

#include <functional>
#include <memory>

#include "image/layer_facts.hpp"
#include "support/reader.hpp"

struct archive;

namespace imgcheck {

using Sink = std::function<void(std::string_view bytes)>;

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

void copy_stream(Reader& from, const Sink& to);
std::string gzip(std::string_view bytes);

}  // namespace imgcheck
