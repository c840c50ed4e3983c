"""The Conan 2 recipe. From the top of the source: conan create packaging/conan-recipe"""
# Conan has no type stubs.
# mypy: disable-error-code="import,misc"

import re
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import copy, rmdir


class Leasehold(ConanFile):
    name = "leasehold"
    description = "Leader election on Kubernetes Leases, Nomad Variables or local files"
    license = "Apache-2.0"
    topics = ("leader-election", "kubernetes", "nomad", "asio")
    package_type = "library"
    # Conan replaces these two with objects of its own.
    settings: Any = ("os", "arch", "compiler", "build_type")
    options: Any = {"shared": [True, False], "with_kubeconfig": [True, False], "with_nomad": [True, False]}
    default_options = {"shared": False, "with_kubeconfig": True, "with_nomad": True}

    def _top(self) -> Path:
        return Path(self.recipe_folder).parents[1]

    def set_version(self) -> None:
        self.version = re.findall(r"project\(leasehold VERSION (\S+)", (self._top() / "CMakeLists.txt").read_text())[0]

    def export_sources(self) -> None:
        for name in ("CMakeLists.txt", "LICENSE"):
            copy(self, name, self._top(), self.export_sources_folder, excludes="*/*")
        for name in ("cmake", "include", "src"):
            copy(self, "*", self._top() / name, Path(self.export_sources_folder) / name)

    def layout(self) -> None:
        cmake_layout(self)

    def requirements(self) -> None:
        # The headers include Asio's, and refuse any other Boost than the library's.
        self.requires("boost/[>=1.81 <2]", transitive_headers=True, libs=False, package_id_mode="minor_mode")
        self.requires("openssl/[>=3 <5]")
        self.requires("nlohmann_json/[>=3.11 <4]", visible=False)
        if self.options.with_kubeconfig:
            self.requires("yaml-cpp/[>=0.7 <1]")

    def validate(self) -> None:
        if self.settings.os != "Linux":
            raise ConanInvalidConfiguration("leasehold runs on Linux only")
        check_min_cppstd(self, 20)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables.update(
            BUILD_TESTING=False, CMAKE_UNITY_BUILD=True, LEASEHOLD_C=False, LEASEHOLD_CLI=False,
            LEASEHOLD_KUBECONFIG=bool(self.options.with_kubeconfig), LEASEHOLD_NOMAD=bool(self.options.with_nomad))
        toolchain.generate()
        CMakeDeps(self).generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        package = Path(self.package_folder)
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, package / "licenses")
        for made_by_conan in ("lib/cmake", "lib/pkgconfig", "share"):
            rmdir(self, package / made_by_conan)

    def package_info(self) -> None:
        # Conan names the targets leasehold::core, leasehold::leasehold and leasehold::testing, as an install does.
        components = self.cpp_info.components
        components["core"].libdirs = []
        components["testing"].requires = ["leasehold"]
        library = components["leasehold"]
        library.libs = ["leasehold"]
        library.system_libs = ["pthread"]
        library.requires = ["core"]
        needs: dict[str, tuple[str, list[str]]] = {"boost": ("headers", []), "openssl": ("ssl", ["ssl", "crypto"])}
        if self.options.with_kubeconfig:
            needs["yaml-cpp"] = ("yaml-cpp", ["yaml-cpp"])
        for name, (component, system_libraries) in needs.items():
            if name in self.dependencies.direct_host:
                library.requires.append(f"{name}::{component}")
                continue
            # A profile's [platform_requires] has put the system's in its place. Conan wants every dependency named
            # once one is, but its CMakeDeps can refuse such a one in a component.
            self.cpp_info.requires.append(f"{name}::{component}")
            if not self.options.shared:
                library.system_libs += system_libraries
