#include "pki.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <atomic>
#include <memory>
#include <stdexcept>

namespace test {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

Buffer reading(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

template <class Write>
std::string written(const Write& write) {
  const Buffer buffer{BIO_new(BIO_s_mem()), BIO_free};
  write(buffer.get());
  std::string text(BIO_ctrl_pending(buffer.get()), '\0');
  BIO_read(buffer.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

Key make_key(Subject::Key kind) {
  if (kind == Subject::Key::rsa || kind == Subject::Key::weak_rsa) {
    return {EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{kind == Subject::Key::rsa ? 2048U : 1024U}),
            EVP_PKEY_free};
  }
  return {kind == Subject::Key::ec ? EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")
                                   : EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
          EVP_PKEY_free};
}

void add_name(X509_NAME* name, const char* field, const std::string& value) {
  if (!value.empty()) {
    X509_NAME_add_entry_by_txt(name, field, MBSTRING_ASC, reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1,
                               0);
  }
}

void add_extension(X509* certificate, int kind, const std::string& value) {
  if (!value.empty()) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str());
    X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
  }
}

/// With no authority, it signs itself.
KeyPair sign(const Subject& subject, X509* authority, EVP_PKEY* authority_key) {
  static std::atomic<long> serial = 0;
  const Key key = make_key(subject.key);
  const Certificate certificate{X509_new(), X509_free};
  X509* made = certificate.get();
  X509_set_version(made, 2);
  ASN1_INTEGER_set(X509_get_serialNumber(made), ++serial);
  X509_gmtime_adj(X509_getm_notBefore(made), -86400);
  X509_gmtime_adj(X509_getm_notAfter(made), subject.lifetime.count());
  X509_set_pubkey(made, key.get());
  const std::unique_ptr<X509_NAME, decltype(&X509_NAME_free)> name{X509_NAME_new(), X509_NAME_free};
  add_name(name.get(), "O", subject.group);
  add_name(name.get(), "CN", subject.name);
  X509_set_subject_name(made, name.get());
  X509_set_issuer_name(made, X509_get_subject_name(authority == nullptr ? made : authority));
  add_extension(made, NID_basic_constraints, subject.is_authority ? "critical,CA:TRUE" : "CA:FALSE");
  add_extension(made, NID_subject_alt_name, subject.alternative_names);
  add_extension(made, NID_netscape_cert_type, subject.netscape_type);
  if (X509_sign(made, authority == nullptr ? key.get() : authority_key, EVP_sha256()) == 0) {
    throw std::runtime_error{"cannot sign a certificate"};
  }
  // RSA and EC keys in their traditional forms, as kubeadm writes them.
  const auto write_key =
      subject.key == Subject::Key::ed25519 ? PEM_write_bio_PrivateKey : PEM_write_bio_PrivateKey_traditional;
  return {written([&](BIO* out) { PEM_write_bio_X509(out, made); }),
          written([&](BIO* out) { write_key(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); })};
}

}  // namespace

KeyPair make_authority(const std::string& name) { return sign({.name = name, .is_authority = true}, nullptr, nullptr); }

KeyPair issue(const KeyPair& authority, const Subject& subject) {
  const Certificate certificate{PEM_read_bio_X509(reading(authority.certificate).get(), nullptr, nullptr, nullptr),
                                X509_free};
  const Key key{PEM_read_bio_PrivateKey(reading(authority.key).get(), nullptr, nullptr, nullptr), EVP_PKEY_free};
  return sign(subject, certificate.get(), key.get());
}

}  // namespace test
