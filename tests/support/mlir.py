import os
import shutil

import pytest

VERSIONS = (19, 22)


def use_mlir(monkeypatch, version=VERSIONS[-1]):
    if not shutil.which(f"mlir-opt-{version}"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"MLIR {version} is not installed")
    monkeypatch.setenv("CGRA_MLIR", str(version))
