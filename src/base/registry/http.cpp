#include "registry/http.hpp"

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <mutex>

#include "registry/proxy.hpp"
#include "support/base64.hpp"
#include "support/lists.hpp"
#include "support/version.hpp"

namespace imgcheck {

class IdleConnections {
public:
    std::unique_ptr<Connection> take(const std::string& origin) {
        const std::lock_guard lock(mutex_);
        auto found = by_origin_.extract(origin);
        return found ? std::move(found.mapped()) : nullptr;
    }

    void put(const std::string& origin, std::unique_ptr<Connection> connection) {
        constexpr std::size_t most_kept = 64;
        const std::lock_guard lock(mutex_);
        if (by_origin_.size() < most_kept) by_origin_.emplace(origin, std::move(connection));
    }

private:
    std::mutex mutex_;
    std::multimap<std::string, std::unique_ptr<Connection>> by_origin_;
};

namespace {

namespace http = boost::beast::http;

/// Takes a connection that is ready for another request.
using Recycler = std::function<void(std::unique_ptr<Connection>)>;

/// Parses a response, and then reads as its body.
class ResponseReader : public Reader {
public:
    ResponseReader(std::unique_ptr<Connection> connection, bool has_no_body, Patience& patience, Recycler recycle = {})
        : connection_(std::move(connection)), patience_(&patience), recycle_(std::move(recycle)) {
        constexpr int most_interim_answers = 100;
        for (int answers = 0; answers == 0 || status() / 100 == 1; ++answers) {
            if (answers > most_interim_answers) throw NetworkError("the server gives only interim answers");
            parser_ = std::make_unique<Parser>();
            parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
            parser_->header_limit(256 << 10);
            parser_->skip(has_no_body);
            while (!parser_->is_header_done()) parse_more();
        }
    }

    ~ResponseReader() override {
        // Nobody reads the body of a challenge or a redirect. If all of it has come, the connection is still good.
        const bool is_finished = parser_->is_done() ? start_ == end_ : remaining_is_received();
        if (recycle_ && is_finished && is_reusable_ && parser_->keep_alive()) recycle_(std::move(connection_));
    }

    int status() const { return static_cast<int>(parser_->get().result_int()); }
    std::unique_ptr<Connection> release() { return std::move(connection_); }

    Headers headers() const {
        Headers all;
        for (const auto& field : parser_->get()) {
            const auto [header, is_new] = all.emplace(lowercase(field.name_string()), field.value());
            if (!is_new && header->second != field.value()) header->second.append(", ").append(field.value());
        }
        return all;
    }

    std::size_t read(std::span<char> buffer) override {
        auto& body = parser_->get().body();
        body.data = buffer.data();
        body.size = buffer.size();
        while (body.size == buffer.size() && !parser_->is_done()) parse_more();
        return buffer.size() - body.size;
    }

private:
    using Parser = http::response_parser<http::buffer_body>;

    bool remaining_is_received() const { return parser_->content_length_remaining() == std::uint64_t{end_ - start_}; }

    void parse_more() {
        boost::beast::error_code error = http::error::need_more;
        if (start_ < end_) start_ += parser_->put(boost::asio::buffer(&received_[start_], end_ - start_), error);
        if (error == http::error::need_more) {
            receive();
        } else if (error && error != http::error::need_buffer) {
            throw NetworkError("the server's answer is not HTTP: " + error.message());
        }
    }

    void receive() {
        std::memmove(received_.data(), &received_[start_], end_ - start_);
        end_ -= std::exchange(start_, 0);
        const std::size_t count = connection_->read(std::span(received_).subspan(end_), *patience_);
        end_ += count;
        if (count > 0) return;
        is_reusable_ = false;
        boost::beast::error_code error = http::error::partial_message;
        if (parser_->got_some()) parser_->put_eof(error);
        if (error) throw NetworkError("the server closed the connection early");
    }

    std::unique_ptr<Connection> connection_;
    Patience* patience_;
    Recycler recycle_;
    std::unique_ptr<Parser> parser_;
    std::string received_ = std::string(512 << 10, '\0');
    std::size_t start_ = 0;
    std::size_t end_ = 0;
    bool is_reusable_ = true;
};

std::string request_head(std::string_view method, std::string_view target, const Headers& headers) {
    std::string head = fmt::format("{} {} HTTP/1.1\r\nUser-Agent: imgcheck/{}\r\n", method, target, imgcheck_version());
    for (const auto& [name, value] : headers) {
        if (value.find_first_of("\r\n") != std::string::npos) fail("the {} header holds a line break", name);
        head += fmt::format("{}: {}\r\n", name, value);
    }
    return head + "\r\n";
}

void add_proxy_credentials(const Url& proxy, Headers& headers) {
    if (!proxy.user.empty()) headers["Proxy-Authorization"] = "Basic " + base64_encode(proxy.user);
}

std::unique_ptr<Connection> open_tunnel(const Url& proxy, const Url& server, Patience& patience) {
    const std::string address = server.port == "443" ? server.authority() + ":443" : server.authority();
    Headers headers{{"Host", address}};
    add_proxy_credentials(proxy, headers);
    auto connection = std::make_unique<Connection>(proxy, patience);
    connection->write(request_head("CONNECT", address, headers), patience);
    ResponseReader answer(std::move(connection), true, patience);
    if (answer.status() == 200) return answer.release();
    const std::string refusal =
        fmt::format("the proxy {} refused to connect to {}: HTTP {}", proxy.authority(), address, answer.status());
    if (answer.status() >= 500) throw NetworkError(refusal);
    throw Error(refusal);
}

HttpResponse exchange_on(std::unique_ptr<Connection> connection, const std::string& head, const HttpRequest& request,
                         Patience& patience, const Recycler& recycle) {
    connection->expect_silence(request.body_size > 0);
    connection->write(head, patience);
    bool is_sent = true;
    const auto send_part = [&](std::string_view bytes) {
        is_sent = false;
        connection->write(bytes, patience);
        is_sent = true;
    };
    try {
        if (request.open_body) copy_stream(*request.open_body(), send_part);
    } catch (const NetworkError&) {
        // A server that refuses an upload may hang up before its end, and its answer says why.
        if (is_sent) throw;
    }
    auto reader = std::make_unique<ResponseReader>(std::move(connection), request.method == "HEAD", patience,
                                                   is_sent ? recycle : Recycler());
    return {reader->status(), reader->headers(), std::move(reader), request.url};
}

}  // namespace

void HttpRequest::set_body(const std::string& bytes) {
    open_body = [bytes] { return std::make_unique<MemoryReader>(bytes); };
    body_size = bytes.size();
}

bool HttpResponse::has_status(std::initializer_list<int> choices) const { return contains(choices, status); }

HttpClient::HttpClient(TlsOptions tls) : tls_(std::move(tls)), idle_(std::make_shared<IdleConnections>()) {}

HttpResponse HttpClient::send(const HttpRequest& request, Patience& patience) const {
    const Url& url = request.url;
    const std::optional<Url> proxy = proxy_for(url, Environment::of_this_process());
    Headers headers = request.headers;
    headers["Host"] = url.authority();
    if (request.method != "GET" && request.method != "HEAD") {
        headers["Content-Length"] = std::to_string(request.body_size);
    }
    if (proxy && !url.is_https) add_proxy_credentials(*proxy, headers);
    const std::string head =
        request_head(request.method, proxy && !url.is_https ? url.origin() + url.target : url.target, headers);
    const Recycler recycle = [idle = idle_, origin = url.origin()](std::unique_ptr<Connection> connection) {
        idle->put(origin, std::move(connection));
    };

    if (std::unique_ptr<Connection> used = idle_->take(url.origin())) {
        try {
            return exchange_on(std::move(used), head, request, patience, recycle);
        } catch (const NetworkError&) {
            // A server may close an idle connection at any moment, so this does not count as an attempt.
            if (patience.left().count() == 0) throw;
        }
    }
    auto connection = proxy && url.is_https ? open_tunnel(*proxy, url, patience)
                                            : std::make_unique<Connection>(proxy.value_or(url), patience);
    if (url.is_https) connection->start_tls(url.host, tls_, patience);
    return exchange_on(std::move(connection), head, request, patience, recycle);
}

}  // namespace imgcheck
