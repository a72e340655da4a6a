#include "support/text_file.hpp"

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

}  // namespace imgcheck
