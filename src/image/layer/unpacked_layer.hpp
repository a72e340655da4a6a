#pragma once

#include "layer/budget.hpp"
#include "layer/keep_rules.hpp"

namespace imgcheck {

struct UnpackedLayer {
    LayerFacts facts;
    /// Of the tar that it was unpacked from.
    std::uint64_t size = 0;
};

/// The facts of a layer that an engine has unpacked into `directory`, the same as its tar would give. `record` is the
/// engine's tar-split file. Of ELF files only headers and tables are read. Fails unless the facts are complete.
UnpackedLayer read_unpacked_layer(const std::string& directory, const std::string& record, const KeepRules& keep,
                                  Budget& budget);

}  // namespace imgcheck
