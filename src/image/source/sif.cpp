#include "source/sif.hpp"

#include <filesystem>

#include "layer/file_bodies.hpp"
#include "layer/limits.hpp"
#include "support/bytes.hpp"

namespace imgcheck {
namespace {

enum class FileForm : std::uint8_t { sif, squashfs, ext3, encrypted, other };

/// Singularity 2 put this line before a bare filesystem.
constexpr std::string_view launch_line = "#!/usr/bin/env run-singularity\n";
constexpr std::size_t sif_header_size = 128;
constexpr std::size_t sif_descriptor_size = 585;

/// The fields of a descriptor. They are packed, and little-endian.
struct SifObject {
    explicit SifObject(std::string_view bytes)
        : type(load<std::int32_t>(bytes, 0)),
          is_used(bytes[4] != 0),
          range{load<std::uint64_t>(bytes, 17), load<std::uint64_t>(bytes, 25)},
          name(before(bytes.substr(73, 128), {"\0", 1})),
          filesystem(load<std::int32_t>(bytes, 201)),
          role(load<std::int32_t>(bytes, 205)),
          architecture(bytes.substr(209, 2)) {}

    static constexpr int partition = 0x4004;
    static constexpr int json = 0x4006;
    static constexpr int oci_index = 0x400A;
    static constexpr int root_role = 2;
    static constexpr int overlay_role = 4;

    std::int32_t type;
    bool is_used;
    ByteRange range;
    std::string_view name;
    // Of a partition.
    std::int32_t filesystem;
    std::int32_t role;
    std::string_view architecture;
};

std::pair<FileForm, std::size_t> form_and_offset(const RandomAccess& file) {
    const std::string start = read_start(file, 2048);
    const auto has_at = [&](std::size_t offset, std::string_view magic) {
        return offset <= start.size() && std::string_view(start).substr(offset).starts_with(magic);
    };
    if (has_at(32, {"SIF_MAGIC\0", 10})) return {FileForm::sif, 0};
    // A tar starts with a name, and may hold anything.
    if (has_at(257, "ustar")) return {FileForm::other, 0};
    const std::size_t offset = start.starts_with(launch_line) ? launch_line.size() : 0;
    if (has_at(offset, "hsqs")) return {FileForm::squashfs, offset};
    if (has_at(offset, "LUKS\xba\xbe")) return {FileForm::encrypted, offset};
    const bool is_ext3 = has_at(offset, std::string(8, '\0')) && has_at(offset + 1080, "\x53\xef");
    return {is_ext3 ? FileForm::ext3 : FileForm::other, offset};
}

void require_squashfs(FileForm form) {
    if (form == FileForm::ext3) {
        fail("its filesystem is ext3, which cannot be read; `apptainer build NEW.sif` from this file gives a squashfs");
    }
    if (form == FileForm::encrypted) {
        fail("it is encrypted; scan the image that it was built from, or run imgcheck inside it");
    }
    if (form != FileForm::squashfs) fail("its filesystem is of an unknown kind");
}

FileForm form_of_partition(const SifObject& partition) {
    switch (partition.filesystem) {
    case 1: return FileForm::squashfs;
    case 2: return FileForm::ext3;
    case 5:                              // by LUKS
    case 6: return FileForm::encrypted;  // by gocryptfs
    default: return FileForm::other;
    }
}

std::string architecture_of_partition(const SifObject& partition) {
    static const std::map<std::string_view, std::string> names{{"02", "amd64"}, {"04", "arm64"}, {"06", "ppc64le"}};
    return names.contains(partition.architecture) ? names.at(partition.architecture) : "";
}

void require_within(const RandomAccess& file, ByteRange range, std::string_view subject) {
    if (range.offset > file.size() || range.size > file.size() - range.offset) {
        fail("it is truncated: the file has {} bytes, and {} does not fit in them", file.size(), subject);
    }
}

std::string read_metadata(const RandomAccess& file, ByteRange range, std::string_view subject) {
    require_within(file, range, subject);
    if (range.size > limits::metadata_size) fail("it is damaged: {} is implausibly large", subject);
    std::string bytes(range.size, '\0');
    file.read_at(range.offset, bytes);
    return bytes;
}

SifLayout read_descriptors(const RandomAccess& file) {
    const std::string header = read_metadata(file, {0, sif_header_size}, "its header");
    if (header.substr(42, 2) != "01") fail("it is a SIF of an unknown version");
    const std::string table =
        read_metadata(file, {load<std::uint64_t>(header, 96), load<std::uint64_t>(header, 104)}, "its table");
    SifLayout layout;
    std::optional<SifObject> root;
    std::optional<ByteRange> settings;
    bool is_oci = false;
    for (std::size_t at = 0; at + sif_descriptor_size <= table.size(); at += sif_descriptor_size) {
        const SifObject object(std::string_view(table).substr(at, sif_descriptor_size));
        if (!object.is_used) continue;
        is_oci = is_oci || object.type == SifObject::oci_index;
        if (object.type == SifObject::json && object.name == "oci-config.json") settings = object.range;
        if (object.type != SifObject::partition) continue;
        if (object.role == SifObject::root_role && !root) root = object;
        if (object.role == SifObject::overlay_role) layout.has_overlay = true;
    }
    if (!root && is_oci) fail("it is an OCI-SIF, which Apptainer does not run; scan the image that it was built from");
    if (!root) fail("it is a SIF with no root filesystem");
    require_squashfs(form_of_partition(*root));
    require_within(file, root->range, "its filesystem");
    layout.root = root->range;
    layout.architecture = architecture_of_partition(*root);
    if (settings) {
        layout.converted_settings = Json::try_parse(read_metadata(file, *settings, "its settings")).value_or(Json());
    }
    return layout;
}

}  // namespace

bool is_apptainer_file(const std::string& path) {
    std::error_code absent;
    return std::filesystem::is_regular_file(path, absent) && form_and_offset(File::open(path)).first != FileForm::other;
}

SifLayout read_sif_layout(const RandomAccess& file) {
    const auto [form, offset] = form_and_offset(file);
    if (form == FileForm::sif) return read_descriptors(file);
    require_squashfs(form);
    return {.root = {offset, file.size() - offset}};
}

}  // namespace imgcheck
