#include "http/reply_parser.hpp"

#include "support/strings.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <ctime>
#include <deque>
#include <iomanip>
#include <limits>
#include <sstream>

namespace leasehold::detail::http {
namespace {

namespace beast = boost::beast;
using Parser = beast::http::response_parser<beast::http::string_body>;

core::Failure too_large(const std::string& what) {
  return {Errc::limit_exceeded,
          "sent " + what + ", so the connection was dropped. Check what answers at that address."};
}

core::Failure head_too_large() { return too_large("a header over the limit of 32 KiB"); }
core::Failure body_too_large() { return too_large("a reply over the limit of 4 MiB"); }

std::optional<std::time_t> http_date(const std::string& text) {
  std::istringstream input{text};
  input.imbue(std::locale::classic());
  std::tm parts{};
  return input >> std::get_time(&parts, "%a, %d %b %Y %H:%M:%S GMT") ? std::optional{::timegm(&parts)} : std::nullopt;
}

/// A date is by the server's clock, which its Date header tells.
std::chrono::seconds retry_after_in(const std::string& value, const std::string& date) {
  if (const auto seconds = parse_integer<std::uint32_t>(value); seconds || value.empty()) {
    return std::chrono::seconds{seconds.value_or(0)};
  }
  const std::time_t now = http_date(date).value_or(std::time(nullptr));
  return std::chrono::seconds{
      std::clamp<std::time_t>(http_date(value).value_or(now) - now, 0, std::numeric_limits<std::uint32_t>::max())};
}

std::unique_ptr<Parser> make_parser() {
  auto parser = std::make_unique<Parser>();
  parser->header_limit(largest_head_bytes);
  parser->body_limit(std::numeric_limits<std::uint64_t>::max());  // Which limit applies depends on the head.
  return parser;
}

}  // namespace

struct ReplyParser::State {
  std::optional<core::Failure> parse();
  std::optional<core::Failure> split_lines();
  [[nodiscard]] bool is_streaming() const {
    return wants_lines && parser->is_header_done() && parser->get().result_int() == 200;
  }

  bool wants_lines = false;
  std::unique_ptr<Parser> parser = make_parser();
  std::string unparsed;
  std::deque<std::string> lines;
  /// How much of the partial line is known to hold no line feed.
  std::size_t searched = 0;
};

std::optional<core::Failure> ReplyParser::State::parse() {
  std::string_view input = unparsed;
  while (!input.empty() && !parser->is_done()) {
    // Beast 1.81 fails an assertion if it is shown an empty chunked body before the last byte of it has come.
    if (parser->is_header_done() && parser->chunked() && input.starts_with("0\r\n") && input.size() < 5) {
      break;
    }
    beast::error_code error;
    input.remove_prefix(parser->put(boost::asio::const_buffer{input.data(), input.size()}, error));
    // Later releases of Beast give up by themselves, somewhat past this, and call the header malformed.
    constexpr std::size_t longest_chunk_header = 4096;
    if ((error == beast::http::error::need_more || error == beast::http::error::bad_chunk_extension) &&
        parser->is_header_done() && input.size() >= longest_chunk_header) {
      return too_large("a chunk header over the limit of 4 KiB");
    }
    if (error == beast::http::error::need_more) {
      break;
    }
    if (error == beast::http::error::header_limit) {
      return head_too_large();
    }
    if (error) {
      return core::Failure{Errc::bad_reply, "sent something that is not HTTP (" + error.message() +
                                                "). Check the address, its port and its scheme."};
    }
    // Before the body begins, since the parser reserves the stated length.
    if (parser->is_header_done() && parser->content_length().value_or(0) > largest_body_bytes) {
      return body_too_large();
    }
    if (parser->is_done() && parser->get().result_int() / 100 == 1) {
      parser = make_parser();
    }
  }
  unparsed.erase(0, unparsed.size() - input.size());
  return unparsed.size() > largest_head_bytes ? std::optional{head_too_large()} : std::nullopt;
}

std::optional<core::Failure> ReplyParser::State::split_lines() {
  std::string& body = parser->get().body();
  std::size_t start = 0;
  for (auto end = body.find('\n', searched); end != std::string::npos && end - start <= longest_line_bytes;
       end = body.find('\n', start)) {
    lines.push_back(body.substr(start, end - start));
    start = end + 1;
  }
  body.erase(0, start);
  searched = body.size();
  return searched > longest_line_bytes ? std::optional{too_large("a watch event over the limit of 4 MiB")}
                                       : std::nullopt;
}

ReplyParser::ReplyParser(bool lines) : state_{std::make_unique<State>()} { state_->wants_lines = lines; }

ReplyParser::~ReplyParser() = default;

std::optional<core::Failure> ReplyParser::feed(std::string_view bytes) {
  state_->unparsed.append(bytes);
  if (auto failure = state_->parse()) {
    return failure;
  }
  if (is_streaming()) {
    return state_->split_lines();
  }
  return state_->parser->get().body().size() > largest_body_bytes ? std::optional{body_too_large()} : std::nullopt;
}

void ReplyParser::end_of_input() {
  if (has_head() && !is_done()) {
    beast::error_code cut_short;  // is_done() tells as much.
    state_->parser->put_eof(cut_short);
  }
}

bool ReplyParser::has_head() const { return state_->parser->is_header_done(); }

bool ReplyParser::is_streaming() const { return state_->is_streaming(); }

bool ReplyParser::is_done() const { return state_->parser->is_done(); }

bool ReplyParser::leaves_connection_clean() const {
  return is_done() && state_->parser->keep_alive() && state_->unparsed.empty();
}

std::optional<std::string> ReplyParser::take_line() {
  if (state_->lines.empty()) {
    return std::nullopt;
  }
  std::string line = std::move(state_->lines.front());
  state_->lines.pop_front();
  return line;
}

// Unparsed bytes do not count: the line end that closes a chunk stays there until the next chunk begins.
bool ReplyParser::has_partial_line() const { return state_->searched > 0; }

Response ReplyParser::take_response() {
  auto& message = state_->parser->get();
  const auto field = [&](beast::http::field name) { return std::string{message[name].data(), message[name].size()}; };
  const auto retry_after = retry_after_in(field(beast::http::field::retry_after), field(beast::http::field::date));
  Response response{message.result_int(), field(beast::http::field::content_type), retry_after,
                    std::move(message.body())};
  for (const auto& header : message) {
    const std::string_view name{header.name_string().data(), header.name_string().size()};
    if (name.starts_with("X-") || name.starts_with("x-")) {
      response.extensions.emplace_back(lower_case(name), std::string{header.value().data(), header.value().size()});
    }
  }
  return response;
}

}  // namespace leasehold::detail::http
