#include "support/version.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "support/text.hpp"

namespace imgcheck {

Version::Version(std::initializer_list<int> parts) : parts_(parts) {
    for (const int number : parts) text_ += (text_.empty() ? "" : ".") + std::to_string(number);
}

Version Version::parse(std::string_view text) {
    Version version;
    for (const char* at = text.begin(); at != text.end() && is_digit(*at);) {
        int number = 0;
        const auto [end, error] = std::from_chars(at, text.end(), number);
        if (error != std::errc() || number > 100'000'000) break;
        version.parts_.push_back(number);
        version.text_.assign(text.begin(), end);
        if (end == text.end() || *end != '.') break;
        at = end + 1;
    }
    return version;
}

Version Version::first(std::size_t count) const {
    Strings pieces = split(text_, ".");
    pieces.resize(std::min(count, pieces.size()));
    return parse(join(pieces, "."));
}

std::strong_ordering Version::operator<=>(const Version& other) const {
    for (std::size_t i = 0; i < std::max(size(), other.size()); ++i) {
        if (part(i) != other.part(i)) return part(i) <=> other.part(i);
    }
    return std::strong_ordering::equal;
}

bool natural_less(std::string_view a, std::string_view b) {
    return strverscmp(std::string(a).c_str(), std::string(b).c_str()) < 0;
}

std::string imgcheck_version() { return IMGCHECK_VERSION; }

}  // namespace imgcheck
