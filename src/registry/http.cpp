#include "registry/http.hpp"

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "registry/proxy.hpp"
#include "support/base64.hpp"
#include "support/version.hpp"

namespace imgcheck {
namespace {

namespace http = boost::beast::http;

/// Parses a response, and then reads as its body.
class ResponseReader : public Reader {
public:
    ResponseReader(std::shared_ptr<Connection> connection, bool has_no_body) : connection_(std::move(connection)) {
        parser_.body_limit(std::numeric_limits<std::uint64_t>::max());
        parser_.header_limit(256 << 10);
        parser_.skip(has_no_body);
        while (!parser_.is_header_done()) parse_more();
    }

    int status() const { return static_cast<int>(parser_.get().result_int()); }

    Headers headers() const {
        Headers all;
        for (const auto& field : parser_.get()) all.emplace(lowercase(field.name_string()), field.value());
        return all;
    }

    std::size_t read(std::span<char> buffer) override {
        auto& body = parser_.get().body();
        body.data = buffer.data();
        body.size = buffer.size();
        while (body.size == buffer.size() && !parser_.is_done()) parse_more();
        return buffer.size() - body.size;
    }

private:
    void parse_more() {
        boost::beast::error_code error = http::error::need_more;
        if (start_ < end_) start_ += parser_.put(boost::asio::buffer(&received_[start_], end_ - start_), error);
        if (error == http::error::need_more) {
            receive();
        } else if (error && error != http::error::need_buffer) {
            throw NetworkError("the server's answer is not HTTP: " + error.message());
        }
    }

    void receive() {
        std::memmove(received_.data(), &received_[start_], end_ - start_);
        end_ -= std::exchange(start_, 0);
        const std::size_t count = connection_->read(std::span(received_).subspan(end_));
        end_ += count;
        if (count > 0) return;
        boost::beast::error_code error = http::error::partial_message;
        if (parser_.got_some()) parser_.put_eof(error);
        if (error) throw NetworkError("the server closed the connection early");
    }

    std::shared_ptr<Connection> connection_;
    http::response_parser<http::buffer_body> parser_;
    std::string received_ = std::string(512 << 10, '\0');
    std::size_t start_ = 0;
    std::size_t end_ = 0;
};

void write_head(Connection& connection, std::string_view method, std::string_view target, const Headers& headers) {
    std::string head = fmt::format("{} {} HTTP/1.1\r\nUser-Agent: imgcheck/{}\r\n", method, target, imgcheck_version());
    for (const auto& [name, value] : headers) {
        if (value.find_first_of("\r\n") != std::string::npos) fail("the {} header holds a line break", name);
        head += fmt::format("{}: {}\r\n", name, value);
    }
    connection.write(head + "\r\n");
}

void add_proxy_credentials(const Url& proxy, Headers& headers) {
    if (!proxy.user.empty()) headers["Proxy-Authorization"] = "Basic " + base64_encode(proxy.user);
}

void open_tunnel(const std::shared_ptr<Connection>& connection, const Url& proxy, const Url& server) {
    const std::string address = server.port == "443" ? server.authority() + ":443" : server.authority();
    Headers headers{{"Host", address}};
    add_proxy_credentials(proxy, headers);
    write_head(*connection, "CONNECT", address, headers);
    if (const int status = ResponseReader(connection, true).status(); status != 200) {
        fail("the proxy {} refused to connect to {}: HTTP {}", proxy.authority(), address, status);
    }
}

}  // namespace

void HttpRequest::set_body(const std::string& bytes) {
    open_body = [bytes] { return std::make_unique<MemoryReader>(bytes); };
    body_size = bytes.size();
}

HttpResponse send_http(const HttpRequest& request, const TlsOptions& tls) {
    const Url& url = request.url;
    const std::optional<Url> proxy = proxy_for(url, Environment::of_this_process());
    const auto connection = std::make_shared<Connection>(proxy.value_or(url));
    Headers headers = request.headers;
    headers["Host"] = url.authority();
    headers["Connection"] = "close";
    if (request.method != "GET" && request.method != "HEAD") {
        headers["Content-Length"] = std::to_string(request.body_size);
    }
    if (proxy && url.is_https) open_tunnel(connection, *proxy, url);
    if (proxy && !url.is_https) add_proxy_credentials(*proxy, headers);
    if (url.is_https) connection->start_tls(url.host, tls);

    write_head(*connection, request.method, proxy && !url.is_https ? url.origin() + url.target : url.target, headers);
    if (request.open_body) copy_stream(*request.open_body(), [&](std::string_view bytes) { connection->write(bytes); });
    auto reader = std::make_unique<ResponseReader>(connection, request.method == "HEAD");
    return {reader->status(), reader->headers(), std::move(reader)};
}

}  // namespace imgcheck
