"""pip asks a source's build backend for its name even to download it. The real one needs Rust."""

import os
import shutil


def prepare_metadata_for_build_wheel(directory: str, config_settings: object = None) -> str:
    os.mkdir(os.path.join(directory, "blake3.dist-info"))
    shutil.copy("PKG-INFO", os.path.join(directory, "blake3.dist-info", "METADATA"))
    return "blake3.dist-info"
