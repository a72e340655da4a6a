#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "support/file.hpp"

namespace imgcheck {

/// A stream of bytes that is read once, forwards.
class Reader {
public:
    Reader() = default;
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    virtual ~Reader() = default;

    /// Gives at least one byte, or none at the end.
    virtual std::size_t read(std::span<char> buffer) = 0;

    /// Fills `buffer` unless the stream ends first.
    std::size_t fill(std::span<char> buffer);
    /// The rest of the stream. Fails with a message about `subject` if that is more than `limit` bytes.
    std::string read_all(std::size_t limit, std::string_view subject);
};

using Sink = std::function<void(std::string_view bytes)>;

void copy_stream(Reader& from, const Sink& to);

class MemoryReader : public Reader {
public:
    explicit MemoryReader(std::string bytes) : bytes_(std::move(bytes)) {}
    std::size_t read(std::span<char> buffer) override;

private:
    std::string bytes_;
    std::size_t offset_ = 0;
};

class FileReader : public Reader {
public:
    explicit FileReader(File file) : file_(std::move(file)) {}
    std::size_t read(std::span<char> buffer) override { return file_.read(buffer); }

private:
    File file_;
};

}  // namespace imgcheck
