#include "registry/session.hpp"

#include <ctime>
#include <filesystem>
#include <thread>

#include "support/base64.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

constexpr int most_redirects = 10;
constexpr std::size_t largest_answer = 1 << 20;

Strings authorities_of_engines(const std::string& host) {
    const std::string home = Environment::of_this_process().get("HOME");
    Strings files;
    for (const std::string& base :
         Strings{"/etc/docker", "/etc/containers", home + "/.docker", home + "/.config/containers"}) {
        std::error_code absent;
        for (const auto& item : std::filesystem::directory_iterator(fmt::format("{}/certs.d/{}", base, host), absent)) {
            if (item.path().extension() == ".crt") files.push_back(item.path());
        }
    }
    return files;
}

/// `Bearer realm="…",service=…` by name. Quoted values may hold commas.
Headers challenge_parameters(std::string_view challenge) {
    Headers parameters;
    for (std::string_view rest = after(challenge, " "); has(rest, "=");) {
        const std::string name = lowercase(trim(before(rest, "="), ", "));
        rest = after(rest, "=");
        const bool is_quoted = rest.starts_with('"');
        rest.remove_prefix(is_quoted ? 1 : 0);
        parameters[name] = before(rest, is_quoted ? "\"" : ",");
        rest = after(rest, is_quoted ? "\"" : ",");
    }
    return parameters;
}

std::string basic_authorization(const Credentials& credentials) {
    return "Basic " + base64_encode(credentials.user + ":" + credentials.password);
}

bool is_status(int status, std::initializer_list<int> choices) { return contains(choices, status); }

}  // namespace

RegistrySession::RegistrySession(Reference reference, Strings scopes, const RegistryOptions& options)
    : reference_(std::move(reference)),
      scopes_(std::move(scopes)),
      insecure_(options.insecure),
      tls_{options.authority_files, !options.insecure},
      base_(Url::parse("https://" + (reference_.host == "docker.io" ? "registry-1.docker.io" : reference_.host))) {
    append(tls_.authority_files, authorities_of_engines(reference_.host));
}

Url RegistrySession::url(std::string_view path) {
    const std::lock_guard lock(mutex_);
    return base_.follow(fmt::format("/v2/{}/{}", reference_.repository, path));
}

void RegistrySession::pause_before_attempt(int attempt, const std::string& retry_after) {
    constexpr std::int64_t longest_wait = 120;
    std::chrono::milliseconds wait(100 << std::clamp(attempt, 0, 6));
    std::tm date{};
    if (const auto seconds = parse_number(retry_after)) {
        wait = std::chrono::seconds(std::min<std::uint64_t>(*seconds, longest_wait));
    } else if (strptime(retry_after.c_str(), "%a, %d %b %Y %H:%M:%S", &date)) {
        wait = std::chrono::seconds(std::clamp<std::int64_t>(timegm(&date) - std::time(nullptr), 0, longest_wait));
    }
    std::this_thread::sleep_for(wait);
}

void RegistrySession::check_transport(const Url& url) const {
    // A registry out on the network must not be able to aim requests at this machine or at a metadata service.
    const bool is_link_local = url.host.starts_with("169.254.") || url.is_loopback();
    if (is_link_local && url.host != base_.host && !base_.is_loopback()) {
        fail("{} points to the local address {}, which is refused", reference_.host, url.host);
    }
    if (!url.is_https && !url.is_loopback() && !insecure_) {
        fail("{} points to {}; --insecure allows plain HTTP", reference_.host, url.origin());
    }
}

HttpResponse RegistrySession::send_with_retries(HttpRequest& request) {
    check_transport(request.url);
    for (int attempt = 1;; ++attempt) {
        std::string retry_after;
        try {
            HttpResponse response = send_http(request, tls_);
            if (attempt == most_attempts || !is_status(response.status, {408, 429, 500, 502, 503, 504})) {
                return response;
            }
            retry_after = response.header("retry-after");
        } catch (const NotTls&) {
            const std::lock_guard lock(mutex_);
            if (request.url.origin() != base_.origin() || (!insecure_ && !base_.is_loopback())) throw;
            base_.is_https = request.url.is_https = false;
            continue;
        } catch (const NetworkError&) {
            if (attempt >= most_attempts) throw;
        }
        pause_before_attempt(attempt, retry_after);
    }
}

HttpResponse RegistrySession::send(const HttpRequest& request) {
    HttpRequest current = request;
    int challenges = 0;
    for (int redirects = 0; redirects < most_redirects;) {
        std::unique_lock lock(mutex_);
        // Storage hosts get no credentials.
        const bool is_registry = current.url.origin() == base_.origin();
        current.headers = request.headers;
        if (is_registry && !authorization_.empty()) current.headers["Authorization"] = authorization_;
        lock.unlock();

        HttpResponse response = send_with_retries(current);
        if (response.status == 401 && is_registry && challenges++ < 2) {
            answer_challenge(response.header("www-authenticate"));
        } else if (is_status(response.status, {301, 302, 303, 307, 308}) && !response.header("location").empty()) {
            current.url = current.url.follow(response.header("location"));
            ++redirects;
        } else {
            return response;
        }
    }
    fail("{} redirects more than {} times", reference_.host, most_redirects);
}

void RegistrySession::answer_challenge(const std::string& challenge) {
    const std::lock_guard lock(mutex_);
    if (!has_looked_for_credentials_) credentials_ = find_credentials(reference_, Environment::of_this_process());
    has_looked_for_credentials_ = true;
    if (lowercase(challenge).starts_with("bearer")) {
        const std::string& given = credentials_.registry_token;
        authorization_ = "Bearer " + (given.empty() ? fetch_token(challenge_parameters(challenge)) : given);
    } else if (!credentials_.user.empty()) {
        authorization_ = basic_authorization(credentials_);
    }
}

std::string RegistrySession::fetch_token(Headers challenge) {
    if (challenge["realm"].empty()) fail("{} asks for a token, and does not say where to get it", reference_.host);
    const Url realm = Url::parse(challenge["realm"]);
    if (realm.is_private_address() && realm.host != base_.host && !base_.is_private_address()) {
        fail("{} asks to sign in at the private address {}, which is refused", reference_.host, realm.host);
    }
    if (base_.is_https && !realm.is_https && !insecure_) fail("{} asks to sign in over plain HTTP", reference_.host);
    Strings scopes = scopes_;
    for (const std::string& scope : words(challenge["scope"])) add_unique(scopes, scope);

    HttpResponse response{.status = 404};
    if (!credentials_.identity_token.empty()) {
        HttpRequest form{
            .method = "POST", .url = realm, .headers = {{"Content-Type", "application/x-www-form-urlencoded"}}};
        form.set_body(fmt::format("grant_type=refresh_token&client_id=imgcheck&refresh_token={}&service={}&scope={}",
                                  percent_encode(credentials_.identity_token), percent_encode(challenge["service"]),
                                  percent_encode(join(scopes, " "))));
        response = send_with_retries(form);
    }
    if (response.status == 404) {
        HttpRequest query{.url = realm.with_parameter("service", challenge["service"])};
        for (const std::string& scope : scopes) query.url = query.url.with_parameter("scope", scope);
        if (!credentials_.user.empty()) query.headers["Authorization"] = basic_authorization(credentials_);
        response = send_with_retries(query);
    }
    require(response, {200}, "sign in");
    const Json answer = Json::parse(response.body->read_all(largest_answer, "the token"), "the token server's answer");
    return answer[answer["token"].text().empty() ? "access_token" : "token"].text();
}

void RegistrySession::require(HttpResponse& response, std::initializer_list<int> expected,
                              std::string_view action) const {
    if (contains(expected, response.status)) return;
    std::string body(4096, '\0');
    body.resize(response.body->fill(body));
    const Json answer = Json::try_parse(body).value_or(Json());
    std::string reason = answer["errors"].items().empty() ? "" : answer["errors"].items().front()["message"].text();
    // A server may echo what it was sent.
    for (const std::string& secret :
         {credentials_.password, credentials_.identity_token, std::string(after(authorization_, " "))}) {
        if (!secret.empty()) reason = replace_all(reason, secret, "***");
    }
    if (!reason.empty()) reason = ": " + shortened(reason, 200);
    if (is_status(response.status, {401, 403})) {
        reason += credentials_.empty()
                      ? fmt::format("; no credentials were found, so run `docker login {}`", reference_.host)
                      : "; the stored credentials were refused or do not give access";
    }
    fail("cannot {}: {} answered HTTP {}{}", action, reference_.host, response.status, reason);
}

}  // namespace imgcheck
