#pragma once

#include "source/source.hpp"

namespace imgcheck {

/// The files of an OCI layout or a Docker archive, however they are packed. `Descriptor::file` names them.
class LocalFiles : public BlobStore {
public:
    virtual bool has_file(const std::string& name) = 0;
    Json read_document(const std::string& name) { return Json::parse(read_verified({.file = name}, name), name); }
    bool is_local() const final { return true; }
    bool may_have(const Descriptor& blob) final { return has_file(blob.file); }
};

/// A directory, a tar file, or a compressed or piped tar.
std::unique_ptr<LocalFiles> open_local_files(const std::string& path, const SourceOptions& options);

/// An archive that can be read only once. Its layers are parsed as they pass, before the manifest says what they are.
std::unique_ptr<LocalFiles> read_archive_stream(Reader& stream, const SourceOptions& options);

/// "sha256:HEX" for `blobs/sha256/HEX`, `HEX.tar`, `HEX.json` and the like; otherwise nothing.
std::string digest_in_name(std::string_view file);

}  // namespace imgcheck
