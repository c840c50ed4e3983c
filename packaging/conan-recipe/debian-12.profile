# Takes Debian 12's libraries in place of Conan's, so that no remote is needed.
include(default)

[settings]
compiler.cppstd=20

[platform_requires]
boost/1.81.0
nlohmann_json/3.11.2
openssl/3.0
yaml-cpp/0.7.0
