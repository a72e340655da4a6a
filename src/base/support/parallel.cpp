#include "support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "support/file.hpp"
#include "support/text.hpp"

namespace imgcheck {
namespace {

std::optional<std::uint64_t> cores_by_quota() {
    const auto read = [](const char* name) {
        return try_read_file(std::string("/sys/fs/cgroup/") + name).value_or("");
    };
    Strings fields = words(read("cpu.max"));
    if (fields.empty()) fields = words(read("cpu/cpu.cfs_quota_us") + read("cpu/cpu.cfs_period_us"));
    if (fields.size() != 2) return std::nullopt;
    const auto quota = parse_number(fields[0]);
    const auto period = parse_number(fields[1]);
    if (!quota || !period || *period == 0) return std::nullopt;
    return (*quota + *period - 1) / *period;
}

}  // namespace

unsigned usable_cores() {
    cpu_set_t allowed;
    const std::uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return std::max(1U, static_cast<unsigned>(std::min(cores, cores_by_quota().value_or(cores))));
}

std::uint64_t usable_memory() {
    for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
        if (const auto limit = parse_number(trim(try_read_file(path).value_or("")))) return *limit;
    }
    return UINT64_MAX;
}

void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work) {
    std::vector<std::exception_ptr> failures(count);
    std::atomic<std::size_t> next = 0;
    const auto take_work = [&] {
        for (std::size_t index = next++; index < count; index = next++) {
            try {
                work(index);
            } catch (...) {
                failures[index] = std::current_exception();
                next = count;
            }
        }
    };
    {
        std::vector<std::jthread> helpers;
        while (helpers.size() + 1 < std::min<std::size_t>(threads, count)) helpers.emplace_back(take_work);
        take_work();
    }
    for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
    }
}

void discard_in_background(std::shared_ptr<const void> unused) {
    std::thread([held = std::move(unused)] {}).detach();
}

}  // namespace imgcheck
