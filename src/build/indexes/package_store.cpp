#include "indexes/package_store.hpp"

#include <ctime>
#include <filesystem>

#include "indexes/git_source.hpp"
#include "indexes/project_wheel.hpp"
#include "support/file.hpp"
#include "support/parallel.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

LayerFacts read_package(const PackageFile& file, ArchiveStream& archive, const KeepRules& keep, PackageHints& hints) {
    if (file.is_condas) return read_conda_package(archive, file.file_name.ends_with(".conda"), keep, hints);
    if (file.file_name.ends_with(".deb")) return read_deb(archive, keep, hints);
    return (file.is_wheel() ? read_wheel : read_source_package)(archive, keep, hints);
}

}  // namespace

SharedFacts PackageStore::cached(const std::string& digest) {
    if (const std::lock_guard lock(mutex_); used_.contains(digest)) return used_.at(digest);
    const SharedFacts facts = options_.cache ? options_.cache->find(digest) : nullptr;
    const std::lock_guard lock(mutex_);
    return facts ? used_[digest] = facts : nullptr;
}

std::unique_ptr<Reader> PackageStore::open(const PackageFile& file) {
    if (!file.is_remote()) return std::make_unique<FileReader>(File::open(file.location));
    Fetcher::Download download = fetcher.open(file.location, file.index);
    if (!download.body) fail("{} does not have it", download.url.authority());
    return std::move(download.body);
}

void PackageStore::stream(PackageFile& file) {
    constexpr int most_passes = 4;
    PackageHints hints;
    for (int passes = 0; passes == 0 || (hints.wants_pass && passes < most_passes); ++passes) {
        hints.wants_pass = false;
        total_ += file.size;
        const std::unique_ptr<Reader> stored = open(file);
        ArchiveStream archive(*stored, [this](std::uint64_t bytes) {
            const std::uint64_t done = done_ += bytes;
            if (options_.progress) options_.progress(done, done > total_ ? 0 : total_.load());
        });
        Md5 md5;
        const bool has_md5 = file.digest.starts_with("md5:");
        if (has_md5) archive.observe = [&](std::string_view bytes) { md5.update(bytes); };
        const auto verify = [&] {
            const std::string actual = has_md5 ? md5.digest() : archive.digest();
            if (file.digest.empty() || file.digest == actual) return;
            fail("its content does not match its hash: expected {}, got {}", file.digest, actual);
        };
        try {
            file.facts = std::make_shared<LayerFacts>(read_package(file, archive, *options_.keep, hints));
        } catch (const Error&) {
            archive.drain();
            verify();  // the likelier cause
            throw;
        }
        verify();
        file.digest = archive.digest();
        file.size = archive.size();
    }
    if (options_.cache) options_.cache->store(file.digest, file.facts);
    const std::lock_guard lock(mutex_);
    used_[file.digest] = file.facts;
}

SourceFiles PackageStore::read_repository(const std::string& url, const std::string& revision) {
    if (options_.notice) options_.notice("fetching " + repository_name(url));
    return read_git_tree(url, revision, *options_.keep);
}

void PackageStore::load_repository(PackageFile& file) {
    const GitLocation place(file.location);
    const std::string question =
        fmt::format("git {} {} {}", without_credentials(place.url), place.revision, place.folder);
    if (const std::optional<PackageFiles> known = recall(question); known && known->size() == 1) {
        file.facts = known->front().facts;
        return;
    }
    file.facts = std::make_shared<LayerFacts>(
        wheel_of_sources(read_repository(place.url, place.revision), place.folder, *options_.keep));
    // A branch moves, and the facts of its earlier commits are never asked for again.
    file.digest = sha256_digest(fmt::format("{} {}", question, place.names_commit() ? 0 : std::time(nullptr)));
    if (options_.cache) options_.cache->store(file.digest, file.facts);
    remember(question, {file}, place.names_commit());
}

void PackageStore::load(PackageFile& file) {
    if (file.location.starts_with("git+")) return load_repository(file);
    try {
        std::string identity = "file " + (file.digest.empty() ? without_credentials(file.location) : file.digest);
        if (!file.is_remote()) {
            std::error_code ignored;
            identity +=
                fmt::format(" {} {} {}", canonical_path(file.location), File::open(file.location).size(),
                            std::filesystem::last_write_time(file.location, ignored).time_since_epoch().count());
        }
        if (const std::optional<PackageFiles> known = recall(identity); known && known->size() == 1) {
            std::tie(file.digest, file.size, file.facts) =
                std::tie(known->at(0).digest, known->at(0).size, known->at(0).facts);
            return;
        }
        const bool lasts = !file.digest.empty() || !file.is_remote();
        if (file.is_remote() && is_sha256_digest(file.digest)) file.facts = cached(file.digest);
        if (!file.facts) stream(file);
        remember(identity, {file}, lasts);
    } catch (const Error& error) {
        fail_within(file.file_name, error);
    }
}

void PackageStore::load(PackageFiles& files) {
    parallel_for(files.size(), parallel_downloads, [&](std::size_t i) {
        if (!files[i].facts) load(files[i]);
    });
}

std::optional<PackageFiles> PackageStore::recall(const std::string& question) {
    const std::optional<std::string> note = options_.cache ? options_.cache->find_note(question) : std::nullopt;
    if (!note || std::cmp_less(parse_number(before(*note, "\n")).value_or(UINT64_MAX), std::time(nullptr))) return {};
    PackageFiles files;
    for (const std::string_view line : lines(after(*note, "\n"))) {
        Strings fields = split(line, "\t");
        fields.resize(5);
        PackageFile& file = files.emplace_back(PackageFile{.name = fields[0],
                                                           .version = fields[1],
                                                           .file_name = fields[2],
                                                           .digest = fields[3],
                                                           .size = parse_number(fields[4]).value_or(0)});
        if (!file.digest.empty()) file.facts = cached(file.digest);
        if (!file.digest.empty() && !file.facts) return {};
    }
    return files;
}

void PackageStore::remember(const std::string& question, const PackageFiles& files, bool lasts) const {
    std::string note = lasts ? "lasts\n" : fmt::format("{}\n", std::time(nullptr) + 3600);
    for (const PackageFile& file : files) {
        note += fmt::format("{}\t{}\t{}\t{}\t{}\n", file.name, file.version, file.file_name,
                            file.facts ? file.digest : "", file.size);
    }
    if (options_.cache) options_.cache->store_note(question, note);
}

}  // namespace imgcheck
