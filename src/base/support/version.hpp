#pragma once

#include <compare>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace imgcheck {

/// A dotted number. Missing parts count as zero, so 12 equals 12.0.
class Version {
public:
    Version() = default;
    Version(std::initializer_list<int> parts);
    /// Reads the numbers at the start of `text` ("2.5.1+cu124" is 2.5.1). The result is unknown if there are none.
    static Version parse(std::string_view text);

    explicit operator bool() const { return !parts_.empty(); }
    std::size_t size() const { return parts_.size(); }
    int part(std::size_t index) const { return index < parts_.size() ? parts_[index] : 0; }
    int major() const { return part(0); }
    int minor() const { return part(1); }
    /// The first `count` parts.
    Version first(std::size_t count) const;
    /// As it was written, with any leading zeros.
    const std::string& text() const { return text_; }

    std::strong_ordering operator<=>(const Version& other) const;
    bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

private:
    std::vector<int> parts_;
    std::string text_;
};

/// Orders names with runs of digits compared as numbers, as ldconfig does.
bool natural_less(std::string_view a, std::string_view b);

/// The release of imgcheck itself.
std::string imgcheck_version();

}  // namespace imgcheck
