#include "source/gzip.hpp"

#include <isa-l/igzip_lib.h>

#include <memory>

#include "support/error.hpp"

namespace imgcheck {

std::string gzip(std::string_view bytes) {
    std::string out(bytes.size() * 2 + 1024, '\0');
    const auto stream = std::make_unique<isal_zstream>();
    isal_deflate_stateless_init(stream.get());
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
    stream->avail_in = static_cast<std::uint32_t>(bytes.size());
    stream->next_out = reinterpret_cast<std::uint8_t*>(out.data());
    stream->avail_out = static_cast<std::uint32_t>(out.size());
    if (isal_deflate_stateless(stream.get()) != COMP_OK) fail("cannot compress a layer");
    out.resize(stream->total_out);
    return out;
}

}  // namespace imgcheck
