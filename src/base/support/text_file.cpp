#include "support/text_file.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "support/error.hpp"
#include "support/file.hpp"

namespace imgcheck {

std::string read_text_file(const std::string& path) {
    std::string text = read_file(path);
    // That is what `>` writes in Windows PowerShell.
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) fail("{} is in UTF-16; save it as UTF-8", path);
    if (text.find('\0') != std::string::npos) fail("{} is not text in UTF-8", path);
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    return text;
}

std::string read_unicode_file(const std::string& path) {
    const std::string bytes = read_file(path);
    const bool is_little = bytes.starts_with("\xff\xfe");
    if (!is_little && !bytes.starts_with("\xfe\xff")) return read_text_file(path);
    std::u16string units;
    for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
        const auto byte = [&](bool is_second) { return static_cast<unsigned char>(bytes[is_second ? at + 1 : at]); };
        units += static_cast<char16_t>(byte(is_little) << 8U | byte(!is_little));
    }
    return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace imgcheck
