#include "registry/proxy.hpp"

#include <arpa/inet.h>

#include "support/error.hpp"

namespace imgcheck {
namespace {

bool is_in_network(const std::string& host, const std::string& network) {
    in_addr address{};
    in_addr base{};
    const std::uint64_t bits = parse_number(after(network, "/")).value_or(64);
    if (bits > 32 || inet_pton(AF_INET, host.c_str(), &address) != 1) return false;
    if (inet_pton(AF_INET, std::string(before(network, "/")).c_str(), &base) != 1) return false;
    return std::uint64_t{ntohl(address.s_addr ^ base.s_addr)} >> (32 - bits) == 0;
}

}  // namespace

std::optional<Url> proxy_for(const Url& url, const Environment& environment) {
    const auto setting = [&](const char* name) {
        return environment.get(environment.get(name).empty() ? lowercase(name) : name);
    };
    const std::string proxy = setting(url.is_https ? "HTTPS_PROXY" : "HTTP_PROXY");
    if (proxy.empty() || url.is_loopback()) return std::nullopt;
    for (const std::string& entry : words(lowercase(setting("NO_PROXY")), ", ")) {
        const std::string domain(trim(entry, "*."));
        const auto covers = [&](const std::string& name) { return name == domain || name.ends_with("." + domain); };
        if (entry == "*" || covers(url.host) || covers(url.host + ":" + url.port) || is_in_network(url.host, entry)) {
            return std::nullopt;
        }
    }
    if (has(proxy, "://") && !proxy.starts_with("http://")) fail("the proxy's URL must start with http://");
    return Url::parse(has(proxy, "://") ? proxy : "http://" + proxy);
}

}  // namespace imgcheck
