#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Files of the machine that imgcheck runs on. Failures throw Error.
namespace imgcheck {

/// Bytes that can be read in any order: a file of this machine, or one inside a filesystem image.
class RandomAccess {
public:
    virtual ~RandomAccess() = default;

    virtual std::uint64_t size() const = 0;
    /// Fills `buffer` unless the bytes end first.
    virtual std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const = 0;
};

class File final : public RandomAccess {
public:
    /// Takes ownership of `descriptor`. `name` is for messages.
    File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
    File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    File& operator=(File&&) = delete;
    ~File() override;

    static File open(const std::string& path);
    static File standard_input();

    int descriptor() const { return descriptor_; }
    const std::string& name() const { return name_; }
    bool is_regular() const;
    std::uint64_t size() const override;
    /// Both reads fill `buffer` unless the file ends first.
    std::size_t read(std::span<char> buffer);
    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override;
    void write(std::string_view bytes);

private:
    int descriptor_;
    std::string name_;
};

/// A file that replaces `path` on commit() and leaves no trace without it. It takes the mode and owner of the old file,
/// and writes through a symbolic link. A file that cannot be replaced, such as a mounted one, is overwritten instead.
class AtomicFile {
public:
    explicit AtomicFile(const std::string& path);
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile();

    void write(std::string_view bytes) { file_.write(bytes); }
    void commit();

private:
    File create();

    std::string path_;
    std::string temporary_;
    bool has_name_ = false;
    bool is_elsewhere_ = false;
    File file_;
};

/// A private directory that is removed with all that it holds.
class TemporaryDirectory {
public:
    TemporaryDirectory();
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
    ~TemporaryDirectory();

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

struct FileUpdate {
    std::string path;
    std::string old_text;
    std::string new_text;
};

/// Replaces all the files or none. Fails if one no longer holds its old text.
void update_together(const std::vector<FileUpdate>& updates);

std::string read_file(const std::string& path);
std::optional<std::string> try_read_file(const std::string& path);
/// Replaces a file whole. A pipe, a device or an inherited descriptor, such as /dev/stderr, is added to.
void write_file(const std::string& path, std::string_view bytes);
/// The same, for a file that any user may read and run.
void write_program(const std::string& path, std::string_view bytes);
/// The bytes of imgcheck itself.
std::string own_executable();
void make_directories(const std::string& path);
bool path_exists(const std::string& path);
bool is_directory(const std::string& path);
/// The absolute path with every link followed, as far as it exists.
std::string canonical_path(const std::string& path);
/// Writes results. A closed pipe or a full disk is an error.
void write_output(std::string_view text);

}  // namespace imgcheck
