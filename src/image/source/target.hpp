#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// `apptainer` is a SIF or a sandbox folder.
enum class Transport : std::uint8_t {
    in_place,
    rootfs,
    container,
    oci,
    oci_archive,
    docker_archive,
    engine,
    registry,
    apptainer
};

/// Where an image is, or is to be written.
struct Target {
    Transport transport = Transport::in_place;
    /// A path, or for an engine or registry a reference.
    std::string location;
    /// Which image of a layout or archive.
    std::string tag;
    /// For `Transport::engine` and `Transport::container`.
    std::string engine;
    /// As the user wrote it.
    std::string text;

    bool is_running() const { return transport == Transport::in_place || transport == Transport::container; }
    /// It has files, but no layers.
    bool is_directory_tree() const {
        return is_running() || transport == Transport::rootfs || transport == Transport::apptainer;
    }
};

/// Reads skopeo's spellings, `rootfs:DIR` and `container:NAME`. A bare path is recognised by its content, `-` is an
/// archive on standard input, and any other bare word is looked up in the local engines, then taken for a registry's.
/// Empty means in place.
Target parse_target(const std::string& text);

/// Only the explicit spellings, since there is nothing yet to recognise.
Target parse_destination(const std::string& text);

}  // namespace imgcheck
