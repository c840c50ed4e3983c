"""Adds manifest.json to an OCI archive of one image, since Docker's classic store reads nothing else.

Usage: SOURCE_DATE_EPOCH=... docker_manifest.py ARCHIVE NAME:TAG
"""

import io
import json
import os
import sys
import tarfile
from typing import Any


def blob_path(descriptor: dict[str, str]) -> str:
    return "blobs/" + descriptor["digest"].replace(":", "/")


def read_json(archive: tarfile.TarFile, path: str) -> Any:
    file = archive.extractfile(path)
    if file is None:
        sys.exit(f"{path} is no file, so this is not an OCI archive")
    return json.load(file)


def main(path: str, name: str) -> None:
    with tarfile.open(path) as archive:
        (descriptor,) = read_json(archive, "index.json")["manifests"]
        image = read_json(archive, blob_path(descriptor))
    layers = [blob_path(layer) for layer in image["layers"]]
    text = json.dumps([{"Config": blob_path(image["config"]), "RepoTags": [name], "Layers": layers}]).encode()
    entry = tarfile.TarInfo("manifest.json")
    entry.size = len(text)
    entry.mtime = int(os.environ["SOURCE_DATE_EPOCH"])
    with tarfile.open(path, "a") as archive:
        archive.addfile(entry, io.BytesIO(text))


if __name__ == "__main__":
    main(*sys.argv[1:])
