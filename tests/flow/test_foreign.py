"""A file in a format that we do not read is named for what it is."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("g.txt", b'<MutexBB>\n</MutexBB>\n<DFG count="1">', "a Morpher graph in XML"),
        ("g.xml", b'\xef\xbb\xbf<?xml version="1.0"?>\r\n<!-- a -->\r\n<graphml>', "a GraphML"),
        ("g.txt", b"<network><node/></network>", "XML"),
        ("k.MLIRBC", b"anything: at all", "MLIR"),
        ("k", b"// made by hand\n#map = affine_map<(d0) -> (d0)>\nmodule {\n}", "MLIR"),
        ("net.tflite", b"\x08\x07\x12\xff", "a trained network"),
        ("k.py", b"def k(a):\n    return a", "Python"),
        ("k.F90", b"subroutine k(a)\nend", "Fortran"),
        ("k.S", b"k:\n\tret", "assembly"),
        ("a.out", b"\x7fELF\x02\x01", "machine code"),
    ],
)
def test_as_the_input_and_as_the_kernel(cli, write, name, content, what):
    Path(name).write_bytes(content)
    for given in (name, write("run.yaml", f"kernel: {name}")):
        finished = cli("map", given)
        assert finished.code == 2
        assert f"{name}: this is {what}" in finished.err
        assert "YAML" not in finished.err


def test_a_config_may_have_any_other_name_and_a_broken_one_is_still_bad_yaml(cli, project, write):
    assert cli("verify", write("scale.conf", "<<: {kernel: scale.c}")).code == 0
    assert "not valid YAML" in cli("verify", write("bad.yaml", "kernel: [")).err
