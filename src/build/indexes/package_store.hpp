#pragma once

#include <atomic>

#include "indexes/fetcher.hpp"
#include "indexes/package_file.hpp"
#include "indexes/package_reader.hpp"
#include "source/source.hpp"

namespace imgcheck {

/// The facts of packages, by their hash: from the layer cache, or else streamed and verified. Threads may share
/// one.
class PackageStore {
public:
    explicit PackageStore(const SourceOptions& options)
        : shared_fetcher(std::make_shared<Fetcher>(options.registry)), options_(options) {}

    /// Gives the file its facts, digest and size. Failures name it.
    void load(PackageFile& file);
    /// The same for several at once, for those that have no facts yet.
    void load(PackageFiles& files);
    /// One revision of a git repository. Gives up if it cannot be had.
    SourceFiles read_repository(const std::string& url, const std::string& revision);

    /// The files of an earlier answer to this question, if the facts of all that can be read are still cached.
    std::optional<PackageFiles> recall(const std::string& question);
    /// An answer that `lasts` is kept for good, and any other for an hour. No URL is stored.
    void remember(const std::string& question, const PackageFiles& files, bool lasts) const;

    /// Empty if there is none.
    std::string cache_directory() const { return options_.cache ? options_.cache->directory() : ""; }

    /// A private folder that lasts as long as the store.
    const std::string& scratch() { return (scratch_ ? *scratch_ : scratch_.emplace()).path(); }

    /// It learns the credentials of the build, and may outlive the store.
    const std::shared_ptr<Fetcher> shared_fetcher;
    Fetcher& fetcher = *shared_fetcher;

private:
    SharedFacts cached(const std::string& digest);
    std::unique_ptr<Reader> open(const PackageFile& file);
    void stream(PackageFile& file);
    void load_repository(PackageFile& file);

    const SourceOptions& options_;
    std::optional<TemporaryDirectory> scratch_;
    std::mutex mutex_;
    /// Those that this run has used.
    std::map<std::string, SharedFacts> used_;
    std::atomic<std::uint64_t> done_ = 0;
    std::atomic<std::uint64_t> total_ = 0;
};

/// How many packages are fetched at once.
constexpr unsigned parallel_downloads = 4;

}  // namespace imgcheck
