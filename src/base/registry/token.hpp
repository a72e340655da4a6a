#pragma once

#include "registry/credentials.hpp"
#include "registry/transport.hpp"

namespace imgcheck {

/// One way to sign in that a server offers. The scheme and the parameters' names are in lowercase.
struct Challenge {
    std::string scheme;
    Headers parameters;

    std::string get(const std::string& name) const { return parameters.contains(name) ? parameters.at(name) : ""; }
};

/// A WWW-Authenticate header, such as `Negotiate, Bearer realm="…",service=…, Basic realm="a, b"`.
std::vector<Challenge> parse_challenges(std::string_view header);

std::string basic_authorization(const Credentials& credentials);

/// Asks the token server that a Bearer challenge names, following its redirects. No other host gets the credentials.
HttpResponse request_token(RegistryTransport& transport, const Challenge& challenge, const Strings& scopes,
                           const Credentials& credentials, Patience& patience);

/// The token in a token server's answer.
std::string token_in(HttpResponse& response);

}  // namespace imgcheck
