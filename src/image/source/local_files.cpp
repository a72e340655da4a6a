#include "source/local_files.hpp"

#include <fcntl.h>

#include <atomic>

#include "layer/limits.hpp"
#include "layer/tar_reader.hpp"
#include "support/path.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

class RangeReader : public Reader {
public:
    RangeReader(const File& file, ByteRange range) : file_(file), rest_(range) {}

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count =
            file_.read_at(rest_.offset, buffer.first(std::min<std::uint64_t>(buffer.size(), rest_.size)));
        rest_ = {rest_.offset + count, rest_.size - count};
        return count;
    }

private:
    const File& file_;
    ByteRange rest_;
};

class DirectoryFiles : public LocalFiles {
public:
    explicit DirectoryFiles(const std::string& path) : root_(canonical_path(path)) {}

    bool has_file(const std::string& name) override { return path_exists(root_ + fold_path("/" + name)); }
    std::unique_ptr<Reader> open(const Descriptor& blob) override { return std::make_unique<FileReader>(file(blob)); }
    std::optional<std::uint64_t> local_size(const Descriptor& blob) override { return file(blob).size(); }

private:
    File file(const Descriptor& blob) {
        if (!has_file(blob.file)) fail("the blob {} is missing", blob.file);
        const std::string path = canonical_path(root_ + fold_path("/" + blob.file));
        // Build tools link blobs in from a store. That is safe only where a digest proves what was read.
        if (!is_within(path, root_) && blob.digest.empty()) fail("{} is a link that leads out of the image", blob.file);
        File opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
        if (opened.descriptor() < 0) fail_system("open", path);
        if (!opened.is_regular()) fail("{} is not a regular file", blob.file);
        return opened;
    }

    std::string root_;
};

/// `docker save` stores a repeated layer as a link to the first.
template <typename Member>
class ArchiveFiles : public LocalFiles {
public:
    bool has_file(const std::string& name) override { return members_.contains(resolve(name)); }

protected:
    const Member& member(const Descriptor& blob) {
        if (!has_file(blob.file)) fail("the blob {} is missing from the archive", blob.file);
        return members_.at(resolve(blob.file));
    }

    template <typename ReadMember>
    void index(TarReader& tar, ReadMember read_member) {
        for (std::size_t count = 0; const std::optional<LayerEntry> entry = tar.next_entry(); ++count) {
            if (count > 32 * limits::layers) {
                fail("it is not an image: it holds too many files; unpack it and use rootfs:DIR");
            }
            if (entry->kind == EntryKind::file) members_[entry->path] = read_member(*entry);
            if (!entry->link_target.empty()) {
                links_[entry->path] = fold_path(join_path(dir_name(entry->path), entry->link_target));
            }
        }
    }

private:
    std::string resolve(const std::string& name) const {
        std::string path = fold_path("/" + name);
        for (int depth = 0; depth < limits::link_depth && links_.contains(path); ++depth) path = links_.at(path);
        return path;
    }

    std::map<std::string, Member> members_;
    std::map<std::string, std::string> links_;
};

class SeekableArchive : public ArchiveFiles<ByteRange> {
public:
    explicit SeekableArchive(File file) : file_(std::move(file)) {
        TarReader tar(file_);
        index(tar, [&](const LayerEntry& entry) { return ByteRange{tar.body_offset(), entry.size}; });
    }

    std::unique_ptr<Reader> open(const Descriptor& blob) override {
        return std::make_unique<RangeReader>(file_, member(blob));
    }
    std::optional<std::uint64_t> local_size(const Descriptor& blob) override { return member(blob).size; }

private:
    File file_;
};

struct StreamedMember {
    std::uint64_t size = 0;
    std::string document;
    std::optional<PassedLayer> layer;
};

class StreamedArchive : public ArchiveFiles<StreamedMember> {
public:
    StreamedArchive(Reader& stream, SourceOptions options) : options_(std::move(options)) {
        Decompressed archive(stream);
        TarReader tar([&] { return archive.content().next(); });
        index(tar, [&](const LayerEntry& entry) { return read_member(tar, entry); });
        archive.content().drain();
    }

    std::unique_ptr<Reader> open(const Descriptor& blob) override {
        return std::make_unique<MemoryReader>(member(blob).document);
    }
    std::optional<std::uint64_t> local_size(const Descriptor& blob) override { return member(blob).size; }

    const PassedLayer* passed_layer(const Descriptor& blob) override {
        const std::optional<PassedLayer>& layer = member(blob).layer;
        return layer ? &*layer : nullptr;
    }

private:
    StreamedMember read_member(TarReader& tar, const LayerEntry& entry) {
        const std::string_view start = trim(tar.peek_block());
        if (entry.size <= limits::metadata_size && (start.starts_with('{') || start.starts_with('['))) {
            document_bytes_ += entry.size;
            if (document_bytes_ > 16 * limits::metadata_size) fail("it holds too much metadata");
            return {entry.size, tar.read_all(limits::metadata_size, entry.path)};
        }
        const std::string digest = digest_in_name(entry.path);
        if (SharedFacts known = options_.cache ? options_.cache->find(digest) : nullptr) {
            budget_.spend(*known);
            return {.size = entry.size, .layer = PassedLayer{std::move(known), {.digest = digest, .size = entry.size}}};
        }
        const auto count = [this](std::uint64_t bytes) {
            if (options_.progress) options_.progress(done_ += bytes, 0);
        };
        LayerPass pass = read_layer(
            tar, {.keep = options_.keep, .wants_diff_id = digest.empty(), .count = count, .budget = &budget_});
        auto facts = std::make_shared<const LayerFacts>(std::move(pass.facts));
        if (options_.cache && pass.failure.empty() && pass.wanted.empty()) options_.cache->store(pass.digest, facts);
        return {.size = entry.size, .layer = PassedLayer{std::move(facts), std::move(pass)}};
    }

    SourceOptions options_;
    Budget budget_;
    std::uint64_t document_bytes_ = 0;
    std::atomic<std::uint64_t> done_ = 0;
};

}  // namespace

std::string digest_in_name(std::string_view file) {
    const std::string name = base_name(file);
    std::string digest = "sha256:" + std::string(before(has(name, ":") ? after(name, ":") : name, "."));
    return is_sha256_digest(digest) ? digest : "";
}

std::unique_ptr<LocalFiles> read_archive_stream(Reader& stream, const SourceOptions& options) {
    if (!options.keeps_blobs) return std::make_unique<StreamedArchive>(stream, options);
    // The directory goes at once, and the open file with the process.
    File spool(::open(join_path(TemporaryDirectory().path(), "archive").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
               "a temporary copy of the image");
    if (spool.descriptor() < 0) fail_system("create", spool.name());
    Decompressed archive(stream);
    for (std::string_view chunk; !(chunk = archive.content().next()).empty();) spool.write(chunk);
    return std::make_unique<SeekableArchive>(std::move(spool));
}

std::unique_ptr<LocalFiles> open_local_files(const std::string& path, const SourceOptions& options) {
    if (path != "-" && is_directory(path)) return std::make_unique<DirectoryFiles>(path);
    File file = path == "-" ? File::standard_input() : File::open(path);
    if (file.is_regular()) {
        std::string start(16, '\0');
        start.resize(file.read_at(0, start));
        if (compression_of(start) == Compression::none) return std::make_unique<SeekableArchive>(std::move(file));
    }
    FileReader stream(std::move(file));
    return read_archive_stream(stream, options);
}

}  // namespace imgcheck
