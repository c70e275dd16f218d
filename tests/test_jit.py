import os
import subprocess
import sys

from tests.samples import ROOT


def test_a_kernel_is_compiled_again_when_a_step_in_another_file_changes(tmp_path):
    (tmp_path / "whole.py").write_text(
        "from rulec.jit import kernel\nfrom part import part\n@kernel\ndef whole(): return part()\nprint(whole())"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    for number in ("1", "22"):
        (tmp_path / "part.py").write_text(f"from rulec.jit import step\n@step\ndef part(): return {number}")
        assert (
            subprocess.check_output([sys.executable, tmp_path / "whole.py"], text=True, env=environment).strip()
            == number
        )
