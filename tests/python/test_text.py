import subprocess
import sys

import pytest
import sm100emit


def test_emitting_needs_no_pytorch():
    code = "import sys, sm100emit; print(sm100emit.emit(), 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert ".target sm_100a" in printed
    assert printed.endswith("False\n")


def test_keywords_override_the_text_and_explain_reproduces_it():
    keys = {"target": "sm_90a", "use_bias": True, "cluster_shape": (2, 1, 1)}
    ptx = sm100emit.emit("target = sm_80", **keys)
    assert ".target sm_90a" in ptx
    assert sm100emit.emit(sm100emit.explain(**keys)) == ptx
    assert sm100emit.contract(**keys)["launches"][0]["entry"] in ptx


def test_a_bad_config_names_its_line():
    with pytest.raises(ValueError, match="config:2: epilogue"):
        sm100emit.emit("M = 4\nepilogue = swish")
    with pytest.raises(ValueError, match="one value"):
        sm100emit.emit(M="4\nN=8")


def test_a_bad_table_names_its_file(tmp_path):
    (tmp_path / "tuned.cfg").write_text("[row]\nmma = 1\n")
    with pytest.raises(ValueError, match=r"tuned\.cfg:2"):
        sm100emit.use_table(tmp_path / "tuned.cfg")
    sm100emit.use_table(None)
