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
    const std::string source = fields["src"] + fields["source"];
    if (id.empty()) fail("--secret takes id=NAME,src=FILE or id=NAME,env=VARIABLE");
    std::string variable = fields["env"].empty() && fields["type"] == "env" ? source : fields["env"];
    // As in BuildKit, the id alone names a variable if that is set, and else a file.
    if (variable.empty() && source.empty() && (own.is_set(id) || fields["type"] == "env")) variable = id;
    if (variable.empty()) return {id, read_file(source.empty() ? id : source)};
    if (!own.is_set(variable)) fail("the secret {} names the variable {}, which is not set", id, variable);
    return {id, own.get(variable)};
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
