import html
import json
import os
import re
import shutil
import subprocess

import pytest

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"),
]
# The report allows no script, so it is measured from a page that frames it.
_FRAMING = """<!DOCTYPE html><meta charset="utf-8"><pre id="found"></pre>{frames}<script>
onload = () => found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {{
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  return {measure};
}}));
</script>"""


@pytest.fixture
def in_browser(tmp_path):
    """Opens pages in headless Chromium, and gives the value of a JavaScript expression for each."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")

    def measured(pages, measure):
        frames = ""
        for number, (page, width) in enumerate(pages):
            (tmp_path / f"{number}.html").write_text(page, encoding="utf-8")
            frames += f'<iframe src="{number}.html" width="{width}" height="800"></iframe>'
        framing = tmp_path / "framing.html"
        framing.write_text(_FRAMING.format(frames=frames, measure=measure), encoding="utf-8")
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [browser, *_FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}", framing.as_uri()]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search('<pre id="found">(.*?)</pre>', dom, re.DOTALL)[1]))

    return measured
