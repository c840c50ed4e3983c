#include "stores/common/stored_credentials.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "http/tls.hpp"
#include "support/logging.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace leasehold::detail {
namespace {

/// Well inside the two minutes that the kubelet leaves between replacing a token and its expiry.
constexpr std::chrono::seconds refresh_period{10};

/// How long a request waits for the files, before it goes with what is at hand.
constexpr std::chrono::milliseconds file_patience{100};
/// A read cannot be cancelled, so each that hangs costs a thread.
constexpr int most_reads = 4;

std::string read_setting(const CredentialSources& sources, const NamedSource& setting) {
  const auto& file = setting.source.file;
  if (file.empty()) {
    return decode_text(setting.source.text);
  }
  // The usual slip is to paste the contents where the path belongs, and those must not be repeated.
  const auto refuse = [&](const std::string& cause) {
    return Error{Errc::invalid_config, sources.origin + ": " + setting.name + cause};
  };
  const bool is_token = &setting == &sources.token;
  constexpr std::size_t longest_file_name = 255;
  if (file.string().find("-----BEGIN") != std::string::npos ||
      file.string().find("LS0tLS1CRUdJTi") != std::string::npos ||
      file.filename().string().size() > longest_file_name) {
    throw refuse(" holds data, not a path. " + (setting.inline_name.empty() ? "Save it, and name that file."
                                                                            : "Move that to " + setting.inline_name +
                                                                                  (is_token ? "." : ", in base64.")));
  }
  constexpr std::size_t shortest_token = 20;
  if (std::error_code ignored;
      is_token && file.filename().string().size() >= shortest_token && !std::filesystem::exists(file, ignored)) {
    throw refuse(" names no file in " + quote(file.parent_path().string()) +
                 ". Check the path, or if it is the token itself, move that to " + setting.inline_name + ".");
  }
  try {
    return read_text_file(file, setting.name);
  } catch (const Error& error) {
    throw Error{Errc::invalid_config, sources.origin + ": " + error.what()};
  }
}

}  // namespace

/// What a setting held, or why it could not be read.
class SettingText {
 public:
  SettingText(const CredentialSources& sources, const NamedSource& setting) {
    try {
      text_ = read_setting(sources, setting);
    } catch (const Error& error) {
      error_ = error;
    }
  }

  [[nodiscard]] const std::string& get() const { return error_ ? throw Error{*error_} : text_; }

 private:
  std::string text_;
  std::optional<Error> error_;
};

struct StoredCredentials::Texts {
  explicit Texts(const CredentialSources& from)
      : roots{from, from.roots}, certificate{from, from.certificate}, key{from, from.key}, token{from, from.token} {}

  SettingText roots;
  SettingText certificate;
  SettingText key;
  SettingText token;
};

/// What the reading threads share, and may outlive the credentials with. They leave OpenSSL alone, since exit() does
/// not wait for them.
struct StoredCredentials::Reader {
  explicit Reader(CredentialSources from) : sources{std::move(from)} {}

  void read(std::uint64_t number) {
    auto texts = std::make_unique<Texts>(sources);
    const std::scoped_lock lock{mutex};
    if (number > newest) {
      newest = number;
      unadopted = std::move(texts);
    }
  }

  const CredentialSources sources;
  std::mutex mutex;
  std::unique_ptr<Texts> unadopted;
  std::uint64_t newest = 0;
  std::atomic<int> reads = 0;
  /// Only the executor touches it.
  std::uint64_t begun = 0;
};

/// The requests that wait for one read. They keep it alive.
struct StoredCredentials::Wait {
  Operation thread;
  Operation patience;
  std::vector<std::weak_ptr<std::function<void()>>> handlers;
};

StoredCredentials::StoredCredentials(Executor executor, CredentialSources from, const Logger& logger)
    : executor_{std::move(executor)},
      reader_{std::make_shared<Reader>(std::move(from))},
      logger_{logger},
      credential_{sources().authorization},
      next_refresh_{std::chrono::steady_clock::now() + refresh_period} {
  const Texts texts{sources()};
  load_roots(texts);
  load_key_pair(texts);
  try {
    load_token_file(texts);
  } catch (const Error&) {
    if (sources().authorization.empty()) {
      throw;
    }
  }
}

const CredentialSources& StoredCredentials::sources() const { return reader_->sources; }

bool StoredCredentials::is_fresh() const {
  const auto is_text = [](const NamedSource* setting) { return setting->source.file.empty(); };
  const CredentialSources& all = sources();
  return wait_.expired() &&
         (std::chrono::steady_clock::now() < next_refresh_ || reader_->reads >= most_reads ||
          std::ranges::all_of(std::array{&all.roots, &all.certificate, &all.key, &all.token}, is_text));
}

Operation StoredCredentials::await_refresh(std::function<void()> handler) {
  auto wait = wait_.lock();
  if (!wait) {
    wait_ = wait = std::make_shared<Wait>();
    next_refresh_ = std::chrono::steady_clock::now() + refresh_period;
    const auto finish = [this] {
      const auto ended = std::exchange(wait_, {}).lock();
      ended->thread = {};
      ended->patience = {};
      for (const auto& each : ended->handlers) {
        if (const auto wanted = each.lock()) {
          (*wanted)();
        }
      }
    };
    ++reader_->reads;
    const auto slot = std::make_shared<Operation>([reader = reader_] { --reader->reads; });
    wait->thread =
        in_background(executor_, [reader = reader_, slot, number = ++reader_->begun] { reader->read(number); }, finish);
    wait->patience = after(executor_, file_patience, finish);
  }
  auto shared = std::make_shared<std::function<void()>>(std::move(handler));
  wait->handlers.push_back(shared);
  return Operation{[wait, shared] {}};
}

void StoredCredentials::adopt_refresh() {
  std::unique_lock lock{reader_->mutex};
  const auto texts = std::move(reader_->unadopted);
  lock.unlock();
  if (!texts) {
    return;
  }
  std::string complaint;
  for (const auto load :
       {&StoredCredentials::load_roots, &StoredCredentials::load_key_pair, &StoredCredentials::load_token_file}) {
    try {
      (this->*load)(*texts);
    } catch (const Error& error) {
      complaint = error.what();
    }
  }
  if (std::exchange(last_complaint_, complaint) != complaint && !complaint.empty()) {
    log(logger_, LogLevel::warning, complaint + " Meanwhile the last good one stays in use.");
  }
}

void StoredCredentials::load_roots(const Texts& texts) {
  if (sources().roots.source.empty()) {
    return;
  }
  auto roots = texts.roots.get();
  if (roots.empty() || roots != roots_) {
    http::check_roots(roots, role(sources().roots));
    roots_ = std::move(roots);
  }
}

void StoredCredentials::load_key_pair(const Texts& texts) {
  if (sources().certificate.source.empty()) {
    return;
  }
  auto certificate = texts.certificate.get();
  auto key = texts.key.get();
  if (certificate.empty() || certificate != credential_.certificate || key != credential_.key) {
    http::check_key_pair(certificate, key, role(sources().certificate));
    credential_.certificate = std::move(certificate);
    credential_.key = std::move(key);
  }
}

void StoredCredentials::load_token_file(const Texts& texts) {
  if (sources().token.source.empty()) {
    return;
  }
  const std::string token{trim(texts.token.get())};
  if (token.empty() || !is_free_of_controls(token)) {
    throw Error{Errc::invalid_config, role(sources().token) + " must hold a token on one line, and nothing else."};
  }
  credential_.authorization = "Bearer " + token;
}

std::string StoredCredentials::role(const NamedSource& setting) const {
  const auto& file = setting.source.file;
  const auto& inline_name = setting.inline_name.empty() ? setting.name : setting.inline_name;
  return sources().origin + ": " + (file.empty() ? inline_name : setting.name + " " + quote(file.string()));
}

}  // namespace leasehold::detail
