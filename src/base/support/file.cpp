#include "support/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <random>

#include "support/error.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

struct stat status_of(const File& file) {
    struct stat status{};
    if (fstat(file.descriptor(), &status) != 0) fail_system("read", file.name());
    return status;
}

template <typename ReadSome>
std::size_t read_fully(const File& file, std::span<char> buffer, ReadSome read_some) {
    std::size_t done = 0;
    while (done < buffer.size()) {
        const ssize_t count = read_some(buffer.subspan(done), done);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) fail_system("read", file.name());
        if (count > 0) done += static_cast<std::size_t>(count);
    }
    return done;
}

/// A descriptor that adds to what `path` names, or -1 if that is a file to be replaced.
int open_stream(const std::string& path) {
    struct stat named{};
    if (stat(path.c_str(), &named) != 0) return -1;
    // Opening these again would lose the position in a log, and fails for a socket.
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
        struct stat own{};
        if (fstat(descriptor, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino) {
            return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
        }
    }
    if (S_ISREG(named.st_mode) && !matches_any({"/dev/fd/*", "/proc/*/fd/*"}, path)) return -1;
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0) fail_system("write", path);
    return descriptor;
}

/// A file with no name, for when the destination's own directory is closed to us.
int scratch_file() {
    const TemporaryDirectory folder;
    return ::open(join_path(folder.path(), "file").c_str(), O_RDWR | O_CLOEXEC | O_CREAT, 0600);
}

/// Room is claimed first, so that a full disk leaves the old content whole.
void overwrite(const std::string& path, const File& content) {
    File file(::open(path.c_str(), O_WRONLY | O_CLOEXEC), path);
    if (file.descriptor() < 0) fail_system("write", path);
    const auto size = static_cast<off_t>(content.size());
    if (size > 0 && fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP) {
        fail_system("write", path);
    }
    std::string buffer(1 << 20, '\0');
    for (std::uint64_t at = 0; at < content.size(); at += buffer.size()) {
        file.write(std::string_view(buffer).substr(0, content.read_at(at, buffer)));
    }
    if (ftruncate(file.descriptor(), size) != 0 || fsync(file.descriptor()) != 0) fail_system("write", path);
}

}  // namespace

File::~File() {
    if (descriptor_ >= 0) close(descriptor_);
}

File File::open(const std::string& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) fail_system("open", path);
    return {descriptor, path};
}

File File::standard_input() { return {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input"}; }

bool File::is_regular() const { return S_ISREG(status_of(*this).st_mode); }

std::uint64_t File::size() const { return static_cast<std::uint64_t>(status_of(*this).st_size); }

// NOLINTNEXTLINE(readability-make-member-function-const): it moves the position in the file
std::size_t File::read(std::span<char> buffer) {
    return read_fully(*this, buffer,
                      [&](std::span<char> rest, std::size_t) { return ::read(descriptor_, rest.data(), rest.size()); });
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
    return read_fully(*this, buffer, [&](std::span<char> rest, std::size_t done) {
        return pread(descriptor_, rest.data(), rest.size(), static_cast<off_t>(offset + done));
    });
}

void File::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) fail_system("write", name_);
        if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

AtomicFile::AtomicFile(const std::string& path)
    : path_(canonical_path(path)),
      temporary_(join_path(dir_name(path_), fmt::format(".imgcheck-{:08x}.tmp", std::random_device()()))),
      file_(create()) {
    struct stat old{};
    if (stat(path_.c_str(), &old) != 0) return;
    std::ignore = fchown(file_.descriptor(), old.st_uid, old.st_gid);  // only root may give a file away
    fchmod(file_.descriptor(), old.st_mode & 07777);
}

// A nameless file vanishes even after kill -9. Naming it later needs /proc, and not every filesystem has them.
File AtomicFile::create() {
    struct stat old{};
    if (stat(path_.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) fail("cannot write {}: not a regular file", path_);
    const int flags = O_RDWR | O_CLOEXEC;
    int descriptor = path_exists("/proc/self/fd") ? ::open(dir_name(path_).c_str(), flags | O_TMPFILE, 0666) : -1;
    has_name_ = descriptor < 0;
    if (has_name_) descriptor = ::open(temporary_.c_str(), flags | O_CREAT | O_EXCL, 0666);
    is_elsewhere_ = descriptor < 0 && (errno == EACCES || errno == EROFS) && path_exists(path_);
    if (is_elsewhere_) descriptor = scratch_file();
    if (descriptor < 0) fail_system("write", path_);
    return {descriptor, path_};
}

AtomicFile::~AtomicFile() {
    if (has_name_) unlink(temporary_.c_str());
}

void AtomicFile::commit() {
    if (is_elsewhere_) return overwrite(path_, file_);
    if (fsync(file_.descriptor()) != 0) fail_system("write", path_);
    if (!has_name_) {
        const std::string self = fmt::format("/proc/self/fd/{}", file_.descriptor());
        has_name_ = linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0;
    }
    if (has_name_ && rename(temporary_.c_str(), path_.c_str()) == 0) {
        has_name_ = false;
        return;
    }
    if (errno != EBUSY) fail_system("write", path_);
    overwrite(path_, file_);
}

void update_together(const std::vector<FileUpdate>& updates) {
    std::deque<AtomicFile> files;
    for (const FileUpdate& update : updates) {
        if (read_file(update.path) != update.old_text) {
            fail("{} changed meanwhile, so nothing was written", update.path);
        }
        files.emplace_back(update.path).write(update.new_text);
    }
    for (std::size_t done = 0; done < files.size(); ++done) {
        try {
            files[done].commit();
        } catch (const Error&) {
            while (done-- > 0) write_file(updates[done].path, updates[done].old_text);
            throw;
        }
    }
}

TemporaryDirectory::TemporaryDirectory() {
    const char* parent = std::getenv("TMPDIR");
    path_ = join_path(parent && *parent ? parent : "/tmp", "imgcheck-XXXXXX");
    if (!mkdtemp(path_.data())) fail_system("create a directory in", dir_name(path_));
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::string& path) {
    File file = File::open(path);
    std::string bytes(file.size() + 4096, '\0');  // files in /proc claim to be empty
    std::size_t used = file.read(bytes);
    while (used == bytes.size()) {
        bytes.resize(used * 2);
        used += file.read(std::span(bytes).subspan(used));
    }
    bytes.resize(used);
    return bytes;
}

std::optional<std::string> try_read_file(const std::string& path) {
    try {
        return read_file(path);
    } catch (const Error&) {
        return std::nullopt;
    }
}

void write_file(const std::string& path, std::string_view bytes) {
    if (const int stream = open_stream(path); stream >= 0) return File(stream, path).write(bytes);
    AtomicFile file(path);
    file.write(bytes);
    file.commit();
}

void write_program(const std::string& path, std::string_view bytes) {
    write_file(path, bytes);
    if (chmod(path.c_str(), 0755) != 0) fail_system("write", path);
}

std::string own_executable() { return read_file("/proc/self/exe"); }

void make_directories(const std::string& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error) fail("cannot create {}: {}", path, error.message());
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_directory(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string canonical_path(const std::string& path) {
    std::error_code error;
    const auto result = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    return error ? path : result.string();
}

void write_output(std::string_view text) { File(dup(STDOUT_FILENO), "standard output").write(text); }

}  // namespace imgcheck
