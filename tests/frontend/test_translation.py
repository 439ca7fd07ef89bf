"""A kernel in another language goes by its own names, whatever the text that stands in for it."""

from types import SimpleNamespace

import numpy as np
import pytest

import cgra
from cgra.errors import InputError
from cgra.frontend import translation
from cgra.frontend.kernel import StandIn

TEXT = """\
void twice(const int a[2][4], int b[2][4]) {
  for (int i = 0; i < 8; i++) b[i / 4][i % 4] = 2 * a[i / 4][i % 4];
}"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    described = {
        "a": {"name": "in:0", "is_exact": True, "default": {"fill": "index"}},
        "b": {"name": "out:0", "is_exact": True, "default": {"fill": "zeros"}},
    }
    translator = SimpleNamespace(
        fingerprint=lambda source: [],
        translate=lambda source: translation.Translation(StandIn(TEXT), "twice", described),
    )
    monkeypatch.setitem(translation._TRANSLATORS, ".toy", "toy")
    monkeypatch.setattr(translation, "import_module", lambda name: translator)
    path = tmp_path / 'né "t.toy'
    path.write_text("twice")
    return {"kernel": path}


def test_names_and_defaults_are_the_translators(config):
    result = cgra.run(config)
    assert result.status == "match"
    assert [loop.name for loop in result.loops] == ['né "t.toy:2']
    assert np.array_equal(result.outputs["out:0"], 2 * np.arange(8).reshape(2, 4))


def test_an_exact_array_has_its_declared_shape(config):
    with pytest.raises(InputError, match="has 12 values, but the source declares 2"):
        cgra.run(config, {"in:0": np.zeros(12, np.int32)})
