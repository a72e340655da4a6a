#include "support/memory.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/parallel.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// Without the pages of mapped files, which the kernel can drop.
std::uint64_t resident_bytes() {
    const Strings pages = words(try_read_file("/proc/self/statm").value_or(""));
    if (pages.size() < 3) return 0;
    return (parse_number(pages[1]).value_or(0) - parse_number(pages[2]).value_or(0)) *
           static_cast<std::uint64_t>(getpagesize());
}

}  // namespace

void share_heap_if_limited() {
    rlimit data{};
    if (getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}

void require_memory(std::uint64_t bytes) {
    static const std::uint64_t limit = usable_memory();
    if (limit == UINT64_MAX || resident_bytes() + bytes <= limit) return;
    malloc_trim(0);  // what an earlier image freed may still be resident
    if (resident_bytes() + bytes > limit) fail("out of memory: the container's limit is {}", human_size(limit));
}

}  // namespace imgcheck
