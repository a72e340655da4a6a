#pragma once

#include <mutex>

#include "registry/token.hpp"

namespace imgcheck {

/// Requests to one repository's registry, with sign-in, redirects and retries taken care of. Threads may share one.
class RegistrySession {
public:
    /// `scope` is asked for with every token, and `optional_scope` until a token server refuses it.
    RegistrySession(Reference reference, const RegistryOptions& options, std::string scope,
                    std::string optional_scope = {});

    /// The URL of `/v2/REPOSITORY/` and `path`.
    Url url(std::string_view path) const;
    Patience new_patience() const { return Patience(timeout_); }
    /// `patience` must outlive the reading of the response's body.
    HttpResponse send(const HttpRequest& request, Patience& patience);
    /// Fails, in the registry's own words if it gave any, unless the status is one of `expected`.
    void require(HttpResponse& response, std::initializer_list<int> expected, std::string_view action);

private:
    /// What one host accepts.
    struct Grant {
        std::string authorization;
        /// The challenge whose token server gave the last token.
        std::optional<Challenge> source;
    };

    bool is_registry(const Url& url) const { return url.origin() == transport_.base().origin(); }
    std::unique_lock<std::recursive_mutex> lock(Patience& patience);
    const Credentials& credentials_for(const Url& url);
    /// The Authorization header to try after a 401, or nothing. `round` counts the earlier ones for this request.
    std::string sign_in(const HttpResponse& refusal, int round, Patience& patience);
    std::string fetch_token(const Url& asker, const std::vector<Challenge>& servers, Patience& patience);
    std::string advice_after(const HttpResponse& refusal, const Url& asker) const;
    [[noreturn]] void fail_answer(HttpResponse& response, const Url& asker, std::string_view action);

    Reference reference_;
    std::chrono::seconds timeout_;
    RegistryTransport transport_;
    std::string scope_;
    std::recursive_mutex mutex_;
    std::string optional_scope_;
    std::optional<Credentials> credentials_;
    /// By origin, so that nothing given to one host reaches another.
    std::map<std::string, Grant> grants_;
};

}  // namespace imgcheck
