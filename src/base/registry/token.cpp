#include "registry/token.hpp"

#include "support/base64.hpp"
#include "support/json.hpp"

namespace imgcheck {
namespace {

void skip_any(std::string_view& rest, std::string_view characters) {
    rest.remove_prefix(std::min(rest.find_first_not_of(characters), rest.size()));
}

std::string take_until(std::string_view& rest, std::string_view ends) {
    const std::string_view taken = rest.substr(0, rest.find_first_of(ends));
    rest.remove_prefix(taken.size());
    return std::string(taken);
}

std::string take_parameter_value(std::string_view& rest) {
    if (!rest.starts_with('"')) return take_until(rest, ", \t");
    std::string value;
    for (rest.remove_prefix(1); !rest.empty() && rest.front() != '"'; rest.remove_prefix(1)) {
        if (rest.front() == '\\' && rest.size() > 1) rest.remove_prefix(1);
        value += rest.front();
    }
    if (!rest.empty()) rest.remove_prefix(1);
    return value;
}

HttpResponse send_to_token_server(RegistryTransport& transport, HttpRequest request, Patience& patience) {
    for (int redirects = 0; redirects < RegistryTransport::most_redirects; ++redirects) {
        transport.check_token_server(request.url);
        HttpResponse response = transport.send(request, patience);
        if (!response.is_redirect()) return response;
        const Url next = request.url.follow(response.header("location"));
        if (next.origin() != request.url.origin()) {
            if (request.open_body) return response;  // the body is the secret
            request.headers.erase("Authorization");
        }
        request.url = next;
    }
    fail("the token server of {} redirects more than {} times", transport.host(), RegistryTransport::most_redirects);
}

}  // namespace

std::vector<Challenge> parse_challenges(std::string_view header) {
    std::vector<Challenge> challenges;
    for (skip_any(header, ", \t"); !header.empty(); skip_any(header, ", \t")) {
        const std::string name = lowercase(take_until(header, "=, \t"));
        skip_any(header, " \t");
        if (!header.starts_with('=')) {
            challenges.push_back({name});
            continue;
        }
        skip_any(header, "= \t");
        std::string value = take_parameter_value(header);
        if (!challenges.empty()) challenges.back().parameters[name] = std::move(value);
    }
    return challenges;
}

std::string basic_authorization(const Credentials& credentials) {
    return "Basic " + base64_encode(credentials.user + ":" + credentials.password);
}

HttpResponse request_token(RegistryTransport& transport, const Challenge& challenge, const Strings& scopes,
                           const Credentials& credentials, Patience& patience) {
    if (challenge.get("realm").empty()) fail("{} asks for a token, and does not say where to get it", transport.host());
    const Url realm = Url::parse(challenge.get("realm"));
    const std::string service = challenge.get("service");
    if (!credentials.identity_token.empty()) {
        HttpRequest form{
            .method = "POST", .url = realm, .headers = {{"Content-Type", "application/x-www-form-urlencoded"}}};
        form.set_body(fmt::format("grant_type=refresh_token&client_id=imgcheck&refresh_token={}&service={}&scope={}",
                                  percent_encode(credentials.identity_token), percent_encode(service),
                                  percent_encode(join(scopes, " "))));
        HttpResponse response = send_to_token_server(transport, form, patience);
        if (!response.has_status({404, 405}) && !response.is_redirect()) return response;
    }
    HttpRequest query{.url = service.empty() ? realm : realm.with_parameter("service", service)};
    for (const std::string& scope : scopes) query.url = query.url.with_parameter("scope", scope);
    if (!credentials.user.empty()) query.headers["Authorization"] = basic_authorization(credentials);
    return send_to_token_server(transport, query, patience);
}

std::string token_in(HttpResponse& response) {
    const Json answer = Json::parse(response.body->read_all(1 << 20, "the token"), "the token server's answer");
    const std::string& token = answer[answer["token"].text().empty() ? "access_token" : "token"].text();
    if (token.empty()) fail("the token server's answer holds no token");
    return token;
}

}  // namespace imgcheck
