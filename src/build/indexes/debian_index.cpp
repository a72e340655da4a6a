#include "indexes/debian_index.hpp"

#include <deque>

#include "layer/decompressor.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

/// A Packages file of an archive.
struct PackageList {
    std::string archive;
    std::string url;
    std::string digest;
    /// As with backports: only what no other list has is taken from it.
    bool is_last_resort = false;
};

std::vector<PackageList> lists_of_source(const std::string& source, const std::string& architecture, Fetcher& fetcher) {
    const Strings fields = words(source);
    if (fields.size() < 3) return {};
    const std::string archive = std::string(trim(fields[1], "/")) + "/";
    const bool is_flat = fields[2].ends_with('/');
    const std::string suite = std::string(trim(fields[2], "./"));
    const std::string folder = archive + (is_flat ? "" : "dists/") + suite + (suite.empty() ? "" : "/");
    // apt relies on signatures, so plain HTTP is usual.
    fetcher.allow_plain(archive);
    Fetcher::Download download = fetcher.open(folder + "InRelease");
    if (!download.body) download = fetcher.open(folder + "Release");
    if (!download.body && !is_flat) fail("{} has no release {}", download.url.authority(), suite);
    if (!download.body) return {{archive, folder + "Packages.gz"}, {archive, folder + "Packages"}};
    const std::string release = download.body->read_all(std::size_t{16} << 20, "the archive's Release file");
    const std::string_view hashes = after(release, "\nSHA256:");
    std::vector<PackageList> lists;
    for (const std::string& component : is_flat ? Strings{""} : Strings(fields.begin() + 3, fields.end())) {
        for (const char* suffix : {".xz", ".gz", ""}) {
            const std::string name =
                (is_flat ? "" : fmt::format("{}/binary-{}/", component, architecture)) + "Packages" + suffix;
            const std::size_t at = hashes.find(" " + name + "\n");
            if (at == std::string_view::npos) continue;
            const std::string_view line = trim(hashes.substr(hashes.rfind('\n', at)));
            lists.push_back({archive, folder + name, "sha256:" + std::string(before(line, " ")),
                             has(release, "\nNotAutomatic: yes")});
            break;
        }
    }
    return lists;
}

struct DebianPackage {
    std::string version;
    std::string depends;
    std::string recommends;
    std::string path;
    std::string hash;
    std::uint64_t size = 0;
    const PackageList* list = nullptr;
};

/// `name (>= 1.2)`.
struct Dependency {
    explicit Dependency(std::string_view text) {
        name = before(before(trim(before(text, "(")), " "), ":");
        const std::string_view bound = trim(after(text, "("), " )");
        sign = bound.substr(0, bound.find_first_not_of("<=>"));
        version = trim(bound.substr(sign.size()));
    }

    bool accepts(const std::string& other) const {
        const std::weak_ordering order = compare_debian_versions(other, version);
        if (sign.empty() || (sign == "=" && matches(version, other))) return true;
        return std::is_eq(order) ? has(sign, "=") : sign.starts_with(std::is_lt(order) ? '<' : '>');
    }

    std::string name;
    std::string sign;
    std::string version;
};

class DebianResolver {
public:
    DebianResolver(const DebianRequest& request, const std::vector<PackageList>& lists, Fetcher& fetcher)
        : request_(request), present_(request.installed) {
        for (const PackageList& list : lists) read_list(list, fetcher);
    }

    DebianAnswer resolve() {
        for (const std::string& wanted : request_.packages) {
            const Dependency asked(has(wanted, "=") ? replace_all(wanted, "=", " (= ") : wanted);
            const bool is_pattern = has(asked.name, "*");
            for (const auto& [name, package] : packages_) {
                if (is_pattern && matches(asked.name, name)) take(Dependency(name));
            }
            if (!is_pattern && !take(asked) && !is_met(asked)) answer_.missing.push_back(wanted);
        }
        for (; !pending_.empty(); pending_.pop_front()) {
            follow(pending_.front()->depends, true);
            if (request_.takes_recommended) follow(pending_.front()->recommends, false);
        }
        return std::move(answer_);
    }

private:
    void read_list(const PackageList& list, Fetcher& fetcher) {
        const Fetcher::Download download = fetcher.open(list.url);
        if (!download.body && list.digest.empty()) return;
        if (!download.body) fail("{} lacks a list of packages that it names", download.url.authority());
        std::string bytes = download.body->read_all(std::size_t{256} << 20, "the archive's list of packages");
        if (!list.digest.empty() && sha256_digest(bytes) != list.digest) {
            fail("a list of packages from {} does not match its hash", download.url.authority());
        }
        MemoryReader stored(std::move(bytes));
        Decompressed text(stored);
        std::string rest;
        for (std::string_view chunk = text.content().next(); !chunk.empty(); chunk = text.content().next()) {
            rest += chunk;
            std::size_t start = 0;
            for (std::size_t end = 0; (end = rest.find("\n\n", start)) != std::string::npos; start = end + 2) {
                add_paragraph(std::string_view(rest).substr(start, end - start), list);
            }
            rest.erase(0, start);
            if (rest.size() > large_text) fail("a list of packages from {} is malformed", download.url.authority());
        }
        add_paragraph(rest, list);
    }

    void add_paragraph(std::string_view paragraph, const PackageList& list) {
        std::string name;
        DebianPackage package{.list = &list};
        for (const std::string_view line : lines(paragraph)) {
            const std::string_view key = before(line, ":");
            const std::string_view value = trim(after(line, ":"));
            if (key == "Architecture" && value != "all" && value != request_.architecture) return;
            if (key == "Package") name = value;
            if (key == "Version") package.version = value;
            if (key == "Depends" || key == "Pre-Depends") package.depends.append(value).append(",");
            if (key == "Recommends") package.recommends = value;
            if (key == "Filename") package.path = value.substr(value.starts_with("./") ? 2 : 0);
            if (key == "SHA256") package.hash = value;
            if (key == "Size") package.size = parse_number(value).value_or(0);
            for (const std::string& one : key == "Provides" ? words(value, ",") : Strings()) {
                providers_.emplace(Dependency(one).name, name);
            }
        }
        if (!name.empty()) packages_.emplace(std::move(name), std::move(package));
    }

    bool is_met(const Dependency& wanted) const {
        if (present_.contains(wanted.name)) return wanted.accepts(present_.at(wanted.name));
        const auto [first, last] = providers_.equal_range(wanted.name);
        return std::any_of(first, last, [&](const auto& entry) { return present_.contains(entry.second); });
    }

    bool take(const Dependency& wanted) {
        const DebianPackage* best = nullptr;
        for (auto [at, end] = packages_.equal_range(wanted.name); at != end; ++at) {
            const DebianPackage& one = at->second;
            const bool is_better = !best || (best->list->is_last_resort != one.list->is_last_resort
                                                 ? best->list->is_last_resort
                                                 : std::is_gt(compare_debian_versions(one.version, best->version)));
            if (is_better && wanted.accepts(one.version)) best = &one;
        }
        if (!best) {
            const auto provider = providers_.lower_bound(wanted.name);
            return provider != providers_.end() && provider->first == wanted.name && !packages_.contains(wanted.name) &&
                   packages_.contains(provider->second) && (is_met(wanted) || take(Dependency(provider->second)));
        }
        const auto is_it = [&](const PackageFile& file) { return file.name == wanted.name; };
        if (present_[wanted.name] == best->version || std::ranges::any_of(answer_.files, is_it)) return true;
        present_[wanted.name] = best->version;
        answer_.files.push_back({wanted.name, best->version, base_name(best->path), best->list->archive + best->path,
                                 best->list->archive, best->hash.empty() ? "" : "sha256:" + best->hash, best->size});
        pending_.push_back(best);
        return true;
    }

    void follow(const std::string& dependencies, bool is_needed) {
        for (const std::string& choice : words(dependencies, ",")) {
            const Strings options = words(choice, "|");
            if (std::ranges::any_of(options, [&](const std::string& one) { return is_met(Dependency(one)); })) continue;
            if (std::ranges::any_of(options, [&](const std::string& one) { return take(Dependency(one)); })) continue;
            if (is_needed) answer_.missing.emplace_back(trim(choice));
        }
    }

    const DebianRequest& request_;
    std::map<std::string, std::string> present_;
    std::multimap<std::string, DebianPackage> packages_;
    std::multimap<std::string, std::string> providers_;
    std::deque<const DebianPackage*> pending_;
    DebianAnswer answer_;
};

}  // namespace

DebianAnswer resolve_debs(const DebianRequest& request, PackageStore& store) {
    std::vector<PackageList> lists;
    for (const std::string& source : request.sources) {
        append(lists, lists_of_source(source, request.architecture, store.fetcher));
    }
    std::string question = fmt::format("apt {} {}", request.takes_recommended, join(request.packages, " "));
    for (const PackageList& list : lists) question += " " + list.digest;
    for (const auto& [name, version] : request.installed) question += fmt::format(" {}={}", name, version);
    const bool is_repeatable = std::ranges::none_of(lists, &std::string::empty, &PackageList::digest);
    if (auto files = is_repeatable ? store.recall(question) : std::nullopt) return {std::move(*files)};
    DebianAnswer answer = DebianResolver(request, lists, store.fetcher).resolve();
    store.load(answer.files);
    if (is_repeatable && answer.missing.empty()) store.remember(question, answer.files, true);
    return answer;
}

}  // namespace imgcheck
