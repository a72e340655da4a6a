#include "indexes/simple_index.hpp"

#include "support/json.hpp"

namespace imgcheck {
namespace {

std::optional<std::string> attribute_of(std::string_view tag, const std::string& name) {
    const std::size_t at = lowercase(tag).find(" " + name);
    if (at == std::string::npos) return std::nullopt;
    const std::string_view rest = trim(tag.substr(at + name.size() + 1));
    const std::string_view written = trim(after(rest, "="));
    if (!rest.starts_with('=') || written.empty()) return "";
    const bool is_quoted = written.front() == '"' || written.front() == '\'';
    std::string value(is_quoted ? before(written.substr(1), written.substr(0, 1)) : before(written, " "));
    for (const auto& [entity, sign] : {std::pair("&gt;", ">"), {"&lt;", "<"}, {"&#43;", "+"}, {"&amp;", "&"}}) {
        value = replace_all(value, entity, sign);
    }
    return value;
}

/// An attribute's value may hold a `>`.
std::string_view up_to_end_of_tag(std::string_view text) {
    std::size_t at = text.find_first_of("\"'>");
    while (at != std::string_view::npos && text[at] != '>') {
        at = text.find(text[at], at + 1);
        if (at != std::string_view::npos) at = text.find_first_of("\"'>", at + 1);
    }
    return text.substr(0, at);
}

PackageFile linked_file(const Url& page, const std::string& link) {
    PackageFile file = PackageFile::at(link);
    if (!file.is_remote() && !file.name.empty()) {
        const Url url = page.follow(replace_all(file.location, " ", "%20"));
        file.location = url.origin() + url.target;
    }
    return file;
}

}  // namespace

PackageFiles files_on_page(Fetcher& fetcher, const std::string& url) {
    const Fetcher::Download page = fetcher.open(url, {}, "application/vnd.pypi.simple.v1+json, text/html;q=0.1");
    if (!page.body) return {};
    std::string text = page.body->read_all(std::size_t{256} << 20, "the index's page");
    PackageFiles files;
    if (trim(text).starts_with('{')) {
        const Json listing = Json::parse(text, "the index's page");
        for (const Json& item : listing["files"].items()) {
            PackageFile& file = files.emplace_back(linked_file(page.url, item["url"].text()));
            if (!item["hashes"]["sha256"].text().empty()) file.digest = "sha256:" + item["hashes"]["sha256"].text();
            file.size = static_cast<std::uint64_t>(item["size"].number());
            file.requires_python = item["requires-python"].text();
            file.uploaded = item["upload-time"].text();
            file.is_yanked = item["yanked"].flag() || item["yanked"].is_string();
        }
    } else {
        std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
        text = replace_all(text, "<A ", "<a ");
        for (std::size_t at = text.find("<a "); at != std::string::npos; at = text.find("<a ", at + 1)) {
            const std::string_view tag = up_to_end_of_tag(std::string_view(text).substr(at, 8192));
            PackageFile& file = files.emplace_back(linked_file(page.url, attribute_of(tag, "href").value_or("")));
            file.requires_python = attribute_of(tag, "data-requires-python").value_or("");
            file.uploaded = attribute_of(tag, "data-upload-time").value_or("");
            file.is_yanked = attribute_of(tag, "data-yanked").has_value();
        }
    }
    std::erase_if(files,
                  [](const PackageFile& file) { return file.name.empty() || !file.location.starts_with("http"); });
    for (PackageFile& file : files) file.index = url;
    return files;
}

}  // namespace imgcheck
