#pragma once

#include "binary/byte_source.hpp"
#include "binary/elf_facts.hpp"

namespace imgcheck {

struct ParsedElf {
    ElfFacts facts;
    /// Bytes that the source had not kept. Parsing again with them gets further.
    std::optional<ByteRange> wanted;
};

/// Reads what the loader reads: headers, the dynamic section and its tables. Damage is recorded in the facts, not
/// thrown. Device code and strings are the business of `BodyScanner`.
ParsedElf parse_elf(ByteSource& source);

}  // namespace imgcheck
