"""Makes a Conan package of the Boost headers in the folder BOOST_HEADERS, with the targets of ConanCenter's."""
# Conan has no type stubs.
# mypy: disable-error-code="import,misc"

import os
from pathlib import Path

from conan import ConanFile


class BoostHeaders(ConanFile):
    name = "boost"
    package_type = "header-library"

    def package(self) -> None:
        include = Path(self.package_folder) / "include"
        include.mkdir()
        (include / "boost").symlink_to(Path(os.environ["BOOST_HEADERS"]) / "boost")

    def package_info(self) -> None:
        self.cpp_info.set_property("cmake_file_name", "Boost")
        headers = self.cpp_info.components["headers"]
        headers.set_property("cmake_target_name", "Boost::headers")
        headers.bindirs = []
        headers.libdirs = []
