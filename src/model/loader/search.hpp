#pragma once

#include "loader/resolution.hpp"
#include "loader/system.hpp"

namespace imgcheck {

struct SearchResult {
    /// Empty if nothing was found.
    std::string path;
    Lookup file;
    Route route;
    /// Not empty if the loader gives up on the file at `path`.
    std::string defect;
    std::vector<Route> tried;
};

/// Finds the file for one library name, as glibc's or musl's loader does.
class Search {
public:
    /// `resolution` is the one being built, whose first object is the executable.
    Search(const System& system, const Workload& workload, const Resolution& resolution);

    SearchResult find(const std::string& name, int requester, bool by_dlopen) const;

private:
    std::vector<Route> glibc_routes(int requester) const;
    std::vector<Route> musl_routes(int requester) const;
    Strings expand_list(std::string_view list, std::string_view separators, int owner) const;
    std::string expand(std::string_view element, int owner) const;
    Strings candidates(const Route& route, const std::string& name, int requester) const;
    /// Whether the search ends at this path.
    bool try_file(const std::string& path, bool by_dlopen, SearchResult& result) const;

    const System& system_;
    const Workload& workload_;
    const Resolution& resolution_;
    std::uint16_t machine_;
    Strings defaults_;
};

}  // namespace imgcheck
