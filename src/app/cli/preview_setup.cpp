#include "cli/preview_setup.hpp"

#include "support/error.hpp"

namespace imgcheck {
namespace {

/// As `docker build --secret` takes it.
std::pair<std::string, std::string> secret_from(const std::string& description, const Environment& own) {
    Variables fields;
    for (const std::string& field : words(description, ",")) {
        fields[std::string(before(field, "="))] = after(field, "=");
    }
    const std::string& id = fields["id"];
    const std::string file = fields["src"] + fields["source"];
    if (id.empty()) fail("--secret takes id=NAME,src=FILE or id=NAME,env=VARIABLE");
    const std::string variable = fields["env"].empty() ? id : fields["env"];
    if (file.empty() && !own.is_set(variable)) fail("the secret {} names no file, and {} is not set", id, variable);
    return {id, file.empty() ? own.get(variable) : read_file(file)};
}

}  // namespace

Options preview_options() {
    return {{"--base", "[NAME=]IMAGE", "Read in place of the base image, or of the image NAME", true},
            {"--index-url", "URL", "Stands for PyPI where a step names no index (default: $PIP_INDEX_URL)"},
            {"--secret", "SPEC", "A build secret, as id=NAME,src=FILE or id=NAME,env=VARIABLE", true}};
}

PreviewOptions preview_from(const Arguments& arguments, const std::string& context) {
    const Environment own = Environment::of_this_process();
    PreviewOptions options{context};
    for (const std::string& base : arguments.all("base")) {
        if (base.empty() || base.ends_with('=')) fail("--base names no image");
        options.images[has(base, "=") ? std::string(before(base, "=")) : ""] = base.substr(base.find('=') + 1);
    }
    for (const std::string& url : {own.get("UV_INDEX_URL"), own.get("UV_DEFAULT_INDEX"), own.get("PIP_INDEX_URL"),
                                   arguments.text("index-url")}) {
        if (!url.empty()) options.indexes = {url};
    }
    append(options.indexes, words(own.get("PIP_EXTRA_INDEX_URL")));
    for (const std::string& secret : arguments.all("secret")) options.secrets.insert(secret_from(secret, own));
    return options;
}

std::string dockerfile_in(const std::string& context, const std::string& named) {
    std::string path = named.empty() ? default_dockerfile(context) : named;
    if (path.empty()) fail("{} has no Dockerfile or Containerfile; name one with -f", context);
    return path;
}

}  // namespace imgcheck
