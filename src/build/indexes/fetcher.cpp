#include "indexes/fetcher.hpp"

#include "registry/connection.hpp"
#include "support/base64.hpp"
#include "support/environment.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Installers take URLs that are not quite well formed.
Url lenient_url(const std::string& text) {
    const std::string_view authority = before(after(text, "://"), "/");
    const std::size_t last = authority.rfind('@');
    if (last == std::string_view::npos) return Url::parse(replace_all(text, " ", "%20"));
    const std::string_view user = authority.substr(0, last);
    return Url::parse(replace_all(replace_all(text, user, replace_all(user, "@", "%40")), " ", "%20"));
}

}  // namespace

class Fetcher::Body : public Reader {
public:
    Body(Fetcher& fetcher, HttpRequest request, Url index)
        : fetcher_(fetcher),
          request_(std::move(request)),
          index_(std::move(index)),
          patience_(fetcher.options_.timeout) {
        response = fetcher_.send(request_, index_, patience_);
    }

    std::size_t read(std::span<char> buffer) override {
        for (;;) {
            try {
                const std::size_t count = response.body->read(buffer);
                offset_ += count;
                patience_.note_progress(count);
                return count;
            } catch (const NetworkError&) {
                if (!patience_.pause_to_retry()) throw;
                request_.headers["Range"] = fmt::format("bytes={}-", offset_);
                response = fetcher_.send(request_, index_, patience_);
                if (!response.header("content-range").starts_with(fmt::format("bytes {}-", offset_))) throw;
            }
        }
    }

private:
    Fetcher& fetcher_;
    HttpRequest request_;
    Url index_;
    Patience patience_;
    std::uint64_t offset_ = 0;

public:
    HttpResponse response;
};

Fetcher::Fetcher(RegistryOptions options) : options_(std::move(options)) {
    const Environment own = Environment::of_this_process();
    add_netrc(try_read_file(own.is_set("NETRC") ? own.get("NETRC") : own.get("HOME") + "/.netrc").value_or(""));
}

void Fetcher::add_netrc(std::string_view text) {
    const std::lock_guard lock(mutex_);
    Strings tokens;
    for (const std::string_view line : lines(text)) {
        if (!trim(line).starts_with('#')) append(tokens, words(line));
    }
    std::string host;
    std::map<std::string, std::string> fields;
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
        if (tokens[i] == "machine" || tokens[i] == "default") {
            // A default login would go to any host that a Dockerfile names.
            host = tokens[i] == "machine" ? lowercase(tokens[++i]) : "";
            fields.clear();
        } else if (tokens[i] == "login" || tokens[i] == "password") {
            fields[tokens[i]] = trim(tokens[i + 1], "\"");
            logins_[host] = fields["login"] + ":" + fields["password"];
            ++i;
        }
    }
}

void Fetcher::add_credentials(const std::string& url) {
    if (!url.starts_with("http")) return;
    const Url parsed = lenient_url(url);
    if (const std::lock_guard lock(mutex_); !parsed.user.empty()) logins_[parsed.origin()] = parsed.user;
}

void Fetcher::trust(const std::string& host) {
    const std::lock_guard lock(mutex_);
    add_unique(trusted_, lowercase(host));
}

void Fetcher::allow_plain(const std::string& url) {
    if (!url.starts_with("http://")) return;
    const Url parsed = lenient_url(url);
    trust(parsed.host + ":" + parsed.port);
}

RegistryTransport& Fetcher::transport_for(const Url& index) {
    const std::lock_guard lock(mutex_);
    RegistryOptions options = options_;
    options.insecure =
        options.insecure || contains(trusted_, index.host) || contains(trusted_, index.host + ":" + index.port);
    const std::string key = index.origin() + (options.insecure ? " trusted" : "");
    return transports_.try_emplace(key, index.authority(), options).first->second;
}

std::string Fetcher::credentials_for(const Url& url, const Url& index) {
    if (!url.user.empty()) return url.user;
    if (url.origin() == index.origin() && !index.user.empty()) return index.user;
    const std::lock_guard lock(mutex_);
    for (const std::string& key : {url.origin(), url.host}) {
        if (logins_.contains(key)) return logins_.at(key);
    }
    return {};
}

HttpResponse Fetcher::send(HttpRequest request, const Url& index, Patience& patience) {
    for (int redirects = 0; redirects < RegistryTransport::most_redirects; ++redirects) {
        const std::string login = credentials_for(request.url, index);
        request.headers.erase("Authorization");
        if (!login.empty()) {
            request.headers["Authorization"] = "Basic " + base64_encode(has(login, ":") ? login : login + ":");
        }
        HttpResponse response = transport_for(index).send(request, patience);
        if (response.status == 401) {
            fail("{} {}", request.url.authority(),
                 login.empty() ? "needs a password: put it in ~/.netrc, or give the build's secret with --secret"
                               : "refused the user name and password");
        }
        if (!response.is_redirect()) return response;
        request.url = response.url.follow(response.header("location"));
    }
    fail("{} redirects more than {} times", index.authority(), RegistryTransport::most_redirects);
}

Fetcher::Download Fetcher::open(const std::string& url, const std::string& index, const std::string& accepted) {
    HttpRequest request{.url = lenient_url(url)};
    if (!accepted.empty()) request.headers["Accept"] = accepted;
    auto body = std::make_unique<Body>(*this, std::move(request), lenient_url(index.empty() ? url : index));
    Url last = body->response.url;
    // Indexes on S3 answer 403 for what they lack.
    const bool is_s3s = body->response.status == 403 && body->response.header("server") == "AmazonS3";
    if (body->response.has_status({404, 410}) || is_s3s) return {nullptr, last};
    if (body->response.status != 200) {
        fail("{} answered HTTP {}{}", last.authority(), body->response.status,
             body->response.status == 403 ? "; it may need a password" : "");
    }
    return {std::move(body), std::move(last)};
}

void fail_within(std::string_view place, const Error& cause) {
    if (dynamic_cast<const NetworkError*>(&cause)) throw NetworkError(fmt::format("{}: {}", place, cause.what()));
    fail("{}: {}", place, cause.what());
}

}  // namespace imgcheck
