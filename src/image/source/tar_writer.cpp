#include "source/tar_writer.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "support/error.hpp"

namespace imgcheck {

TarWriter::TarWriter(Sink sink) : sink_(std::move(sink)), archive_(archive_write_new(), archive_write_free) {
    const auto write = [](archive*, void* data, const void* bytes, std::size_t size) -> la_ssize_t {
        auto& self = *static_cast<TarWriter*>(data);
        try {
            self.sink_({static_cast<const char*>(bytes), size});
            return static_cast<la_ssize_t>(size);
        } catch (...) {  // exceptions cannot cross libarchive's frames
            self.failure_ = std::current_exception();
            return -1;
        }
    };
    archive_write_set_format_gnutar(archive_.get());
    archive_write_set_bytes_per_block(archive_.get(), 0);
    check(archive_write_open(archive_.get(), this, nullptr, write, nullptr) == ARCHIVE_OK);
}

void TarWriter::check(bool succeeded) const {
    if (failure_) std::rethrow_exception(failure_);
    if (!succeeded) fail("cannot write a tar archive: {}", archive_error_string(archive_.get()));
}

void TarWriter::add(const LayerEntry& entry, Reader* body) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(), archive_entry_free);
    archive_entry_copy_pathname(header.get(), entry.path.c_str() + (entry.path.starts_with('/') ? 1 : 0));
    archive_entry_set_mode(header.get(), AE_IFREG | entry.access.mode);
    archive_entry_set_size(header.get(), static_cast<la_int64_t>(entry.size));
    if (entry.kind == EntryKind::directory) archive_entry_set_mode(header.get(), AE_IFDIR | 0755);
    if (entry.kind == EntryKind::hard_link) archive_entry_copy_hardlink(header.get(), entry.link_target.c_str());
    if (entry.kind == EntryKind::symlink) {
        archive_entry_set_mode(header.get(), AE_IFLNK | 0777);
        archive_entry_copy_symlink(header.get(), entry.link_target.c_str());
    }
    check(archive_write_header(archive_.get(), header.get()) >= ARCHIVE_WARN);
    if (!body) return;
    copy_stream(*body, [&](std::string_view bytes) {
        check(archive_write_data(archive_.get(), bytes.data(), bytes.size()) >= 0);
    });
}

void TarWriter::add_file(const std::string& path, const std::string& bytes) {
    MemoryReader body(bytes);
    add({.path = path, .access = {0644}, .size = bytes.size()}, &body);
}

void TarWriter::finish() { check(archive_write_close(archive_.get()) == ARCHIVE_OK); }

}  // namespace imgcheck
