#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// `[host[:port]/]path[:tag][@digest]`, with Docker's defaults filled in.
struct Reference {
    std::string host;
    std::string repository;
    std::string tag;
    std::string digest;

    /// Fails with the reason if `text` is not one.
    static Reference parse(std::string_view text);
    /// The digest if there is one, else the tag.
    const std::string& version() const { return digest.empty() ? tag : digest; }
    std::string text() const;
};

/// Whether it starts with `user:password@`, and so must not be quoted.
bool holds_credentials(std::string_view reference);

}  // namespace imgcheck
