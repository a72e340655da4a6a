#include "registry/session.hpp"

#include "support/json.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

constexpr int most_sign_ins = 3;

const Challenge* find_scheme(const std::vector<Challenge>& challenges, std::string_view scheme) {
    return find_first(challenges, [&](const Challenge& challenge) { return challenge.scheme == scheme; });
}

/// Whom to ask for a token, in order. nvcr.io answers an expired token by naming another token server, which refuses
/// the clients that the first one serves. So the one that has worked is asked first, unless its new token failed too.
std::vector<Challenge> token_servers(const Challenge* offered, const std::optional<Challenge>& proven, int round) {
    std::vector<Challenge> servers;
    if (offered) servers.push_back(*offered);
    if (proven && (!offered || offered->get("realm") != proven->get("realm"))) {
        Challenge again = *proven;
        if (offered && !offered->get("scope").empty()) again.parameters["scope"] = offered->get("scope");
        servers.insert(round == 0 ? servers.begin() : servers.end(), std::move(again));
    }
    return servers;
}

std::string reason_in(HttpResponse& response) {
    std::string body(4096, '\0');
    try {
        body.resize(response.body->fill(body));
    } catch (const NetworkError&) {
        return {};
    }
    const Json answer = Json::try_parse(body).value_or(Json());
    return answer["errors"].items().empty() ? "" : answer["errors"].items().front()["message"].text();
}

}  // namespace

RegistrySession::RegistrySession(Reference reference, const RegistryOptions& options, std::string scope,
                                 std::string optional_scope)
    : reference_(std::move(reference)),
      timeout_(options.timeout),
      transport_(reference_.host, options),
      scope_(std::move(scope)),
      optional_scope_(std::move(optional_scope)) {}

Url RegistrySession::url(std::string_view path) const {
    return transport_.base().follow(fmt::format("/v2/{}/{}", reference_.repository, path));
}

// The thread that holds the lock may be waiting for a token server.
std::unique_lock<std::recursive_mutex> RegistrySession::lock(Patience& patience) {
    const auto start = Patience::Clock::now();
    std::unique_lock held(mutex_);
    patience.note_wait(start);
    return held;
}

HttpResponse RegistrySession::send(const HttpRequest& request, Patience& patience) {
    HttpRequest current = request;
    std::string own_authorization;
    for (int redirects = 0, sign_ins = 0; redirects < RegistryTransport::most_redirects;) {
        std::string authorization = std::exchange(own_authorization, {});
        if (const auto held = lock(patience); authorization.empty()) {
            authorization = grants_[current.url.origin()].authorization;
        }
        current.headers = request.headers;
        if (!authorization.empty()) current.headers["Authorization"] = authorization;

        HttpResponse response = transport_.send(current, patience);
        if (response.is_redirect()) {
            current.url = response.url.follow(response.header("location"));
            ++redirects;
            sign_ins = 0;
            continue;
        }
        if (response.status != 401 || sign_ins == most_sign_ins) return response;
        current.url = response.url;
        own_authorization = sign_in(response, sign_ins++, patience);
        if (own_authorization.empty()) return response;
    }
    fail("{} redirects more than {} times", reference_.host, RegistryTransport::most_redirects);
}

// A host that a redirect names is answered anonymously.
const Credentials& RegistrySession::credentials_for(const Url& url) {
    static const Credentials none;
    if (!is_registry(url)) return none;
    if (!credentials_) credentials_ = find_credentials(reference_, Environment::of_this_process());
    return *credentials_;
}

std::string RegistrySession::sign_in(const HttpResponse& refusal, int round, Patience& patience) {
    const auto held = lock(patience);
    Grant& grant = grants_[refusal.url.origin()];
    const Credentials& credentials = credentials_for(refusal.url);
    const std::vector<Challenge> challenges = parse_challenges(refusal.header("www-authenticate"));
    const std::vector<Challenge> servers = token_servers(find_scheme(challenges, "bearer"), grant.source, round);
    const bool offers_basic = find_scheme(challenges, "basic") && !credentials.user.empty();

    if (!servers.empty() && (!offers_basic || round + 1 < most_sign_ins)) {
        try {
            const std::string& given = credentials.registry_token;
            return grant.authorization =
                       "Bearer " + (given.empty() ? fetch_token(refusal.url, servers, patience) : given);
        } catch (const Error&) {
            if (!offers_basic) throw;
        }
    }
    if (credentials.user.empty() || grant.authorization == basic_authorization(credentials)) {
        // Another thread may have signed in since this request left.
        return round == 0 ? grant.authorization : "";
    }
    return grant.authorization = basic_authorization(credentials);
}

std::string RegistrySession::fetch_token(const Url& asker, const std::vector<Challenge>& servers, Patience& patience) {
    HttpResponse response;
    for (const Challenge& server : servers) {
        Strings scopes = words(server.get("scope"));
        if (is_registry(asker) || scopes.empty()) add_unique(scopes, scope_);
        Strings more = scopes;
        if (is_registry(asker) && !optional_scope_.empty()) add_unique(more, optional_scope_);
        response = request_token(transport_, server, more, credentials_for(asker), patience);
        if (response.status != 200 && more != scopes) {
            optional_scope_.clear();
            response = request_token(transport_, server, scopes, credentials_for(asker), patience);
        }
        if (response.status == 200) {
            grants_[asker.origin()].source = server;
            return token_in(response);
        }
    }
    fail_answer(response, asker, "sign in");
}

void RegistrySession::require(HttpResponse& response, std::initializer_list<int> expected, std::string_view action) {
    if (!response.has_status(expected)) fail_answer(response, response.url, action);
}

std::string RegistrySession::advice_after(const HttpResponse& refusal, const Url& asker) const {
    if (!refusal.has_status({401, 403})) return {};
    if (!is_registry(asker)) {
        return fmt::format("; {} redirects there, and credentials are not sent on", reference_.host);
    }
    if (credentials_ && !credentials_->empty()) return "; the stored credentials were refused or do not give access";
    return fmt::format("; no credentials were found, so run `docker login {}`", reference_.host);
}

void RegistrySession::fail_answer(HttpResponse& response, const Url& asker, std::string_view action) {
    std::string reason = reason_in(response);
    const std::lock_guard held(mutex_);
    // A server may echo what it was sent.
    const Credentials sent = credentials_.value_or(Credentials());
    Strings secrets{std::string(after(basic_authorization(sent), " ")), sent.password, sent.identity_token};
    for (const auto& [origin, grant] : grants_) secrets.emplace_back(after(grant.authorization, " "));
    for (const std::string& secret : secrets) {
        if (!secret.empty()) reason = replace_all(reason, secret, "***");
    }
    fail("cannot {}: {} answered HTTP {}{}{}", action, is_registry(asker) ? reference_.host : asker.authority(),
         response.status, reason.empty() ? "" : ": " + shortened(reason, 200), advice_after(response, asker));
}

}  // namespace imgcheck
