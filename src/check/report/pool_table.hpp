#pragma once

#include "report/content.hpp"

namespace imgcheck {

struct PoolCell {
    /// "passed", "warning", "failed" or "faint".
    std::string_view tone;
    /// "fails: driver < 580".
    std::string text;
};

/// Images against pools.
struct PoolTable {
    struct Column {
        std::string name;
        /// "A100, 535.104.05".
        std::string hosts;
    };
    struct Row {
        std::string image;
        std::vector<PoolCell> cells;
    };

    explicit PoolTable(const ShownImages& images);

    /// Empty if no image was judged on pools.
    std::vector<Column> columns;
    std::vector<Row> rows;
};

PoolCell cell_of(const ReportedPool& pool);
/// Its affinity, if some pools will do and others will not. Otherwise nothing.
Strings needed_affinity(const ImageReport& image);

}  // namespace imgcheck
