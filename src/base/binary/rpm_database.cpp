#include "binary/rpm_database.hpp"

#include <sqlite3.h>

#include <map>
#include <memory>

#include "support/bytes.hpp"

namespace imgcheck {
namespace {

/// An RPM header: big-endian counts, an index of 16-byte entries (tag, type, offset, count), then the data.
class RpmHeader {
public:
    explicit RpmHeader(std::string_view blob) {
        const std::uint64_t count = number(blob, 0);
        const std::string_view index = slice(blob, 8, count * 16);
        data_ = slice(blob, 8 + index.size(), number(blob, 4));
        for (std::size_t at = 0; at < index.size(); at += 16) {
            entries_[number(index, at)] = {number(index, at + 8), number(index, at + 12)};
        }
    }

    RpmPackage package() {
        enum Tag : std::uint16_t {
            name = 1000,
            version = 1001,
            release = 1002,
            directory_indexes = 1116,
            base_names = 1117,
            directories = 1118
        };
        RpmPackage result{join(texts(name), ""), join(texts(version), "") + "-" + join(texts(release), ""), {}};
        const Strings parents = texts(directories);
        std::uint64_t at = entries_[directory_indexes].offset;
        for (const std::string& file : texts(base_names)) {
            const std::uint32_t parent = number(data_, at);
            if (parent < parents.size() && parents[parent].size() < 4096) {
                result.files.push_back(parents[parent] + file);
            }
            at += 4;
        }
        return result;
    }

private:
    struct Entry {
        std::uint32_t offset = 0;
        std::uint32_t count = 0;
    };

    static std::uint32_t number(std::string_view bytes, std::uint64_t offset) {
        return __builtin_bswap32(load<std::uint32_t>(bytes, offset));
    }

    Strings texts(std::uint32_t tag) {
        Strings result;
        for (std::uint64_t at = entries_[tag].offset; result.size() < entries_[tag].count;) {
            at += result.emplace_back(c_string(data_, at)).size() + 1;
        }
        return result;
    }

    std::string_view data_;
    std::map<std::uint32_t, Entry> entries_;
};

Strings headers_in_sqlite(std::string_view bytes) {
    sqlite3* opened = nullptr;
    sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE, nullptr);
    std::string image(bytes);
    const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(opened, sqlite3_close);
    if (!database || image.size() < 100) return {};
    image[18] = image[19] = 1;  // a database in memory cannot be in write-ahead mode
    const auto size = static_cast<sqlite3_int64>(image.size());
    sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(image.data()), size, size,
                        SQLITE_DESERIALIZE_READONLY);
    // The schema is untrusted: it must not run SQL of its own.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_drop_modules(opened, nullptr);
    sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, static_cast<int>(size));

    sqlite3_stmt* prepared = nullptr;
    sqlite3_prepare_v2(opened, "SELECT blob FROM Packages", -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> query(prepared, sqlite3_finalize);
    Strings headers;
    for (std::size_t total = 0; query && total < image.size() && sqlite3_step(prepared) == SQLITE_ROW;) {
        const auto* blob = static_cast<const char*>(sqlite3_column_blob(prepared, 0));
        if (blob) headers.emplace_back(blob, sqlite3_column_bytes(prepared, 0));
        total += 1 + sqlite3_column_bytes(prepared, 0);
    }
    return headers;
}

// A header is too large for a hash page, so each is a chain of overflow pages. A chain starts at a page with no
// predecessor, which makes the hash table itself unnecessary.
Strings headers_in_berkeley_db(std::string_view bytes) {
    constexpr std::uint32_t hash_magic = 0x061561;
    constexpr char overflow_page = 7;
    constexpr std::size_t previous_at = 12;
    constexpr std::size_t next_at = 16;
    constexpr std::size_t length_at = 22;
    constexpr std::size_t type_at = 25;
    constexpr std::size_t data_at = 26;
    if (load<std::uint32_t>(bytes, 12) != hash_magic) return {};
    const std::uint64_t page_size = load<std::uint32_t>(bytes, 20);
    if (page_size < 512) return {};
    const std::uint64_t page_count = bytes.size() / page_size;
    const auto page = [&](std::uint64_t number) { return slice(bytes, number * page_size, page_size); };
    Strings headers;
    std::uint64_t visited = 0;
    for (std::uint64_t first = 1; first < page_count; ++first) {
        if (page(first)[type_at] != overflow_page || load<std::uint32_t>(page(first), previous_at) != 0) continue;
        std::string& header = headers.emplace_back();
        for (std::uint64_t at = first; at != 0 && ++visited < page_count; at = load<std::uint32_t>(page(at), next_at)) {
            header += slice(page(at), data_at, load<std::uint16_t>(page(at), length_at));
        }
    }
    return headers;
}

}  // namespace

std::vector<RpmPackage> read_rpm_database(std::string_view bytes) {
    Strings headers;
    try {
        headers = bytes.starts_with("SQLite format 3") ? headers_in_sqlite(bytes) : headers_in_berkeley_db(bytes);
    } catch (const Malformed&) {
        return {};
    }
    std::vector<RpmPackage> packages;
    for (const std::string& header : headers) {
        try {
            packages.push_back(RpmHeader(header).package());
        } catch (const Malformed&) {
            continue;
        }
    }
    return packages;
}

}  // namespace imgcheck
