#pragma once

#include "registry/session.hpp"

namespace imgcheck {

/// A blob of `size` bytes, or with 0 of the length that the server announces. Servers limit each connection's speed, so
/// a large blob is fetched in several parts at once where they allow it.
std::unique_ptr<Reader> download_blob(RegistrySession& session, const std::string& digest, std::uint64_t size);

}  // namespace imgcheck
