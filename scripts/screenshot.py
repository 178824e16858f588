"""Retake docs/images/audit.png from the example log: python -m scripts.screenshot

It needs Chromium or Chrome on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from compactor import audit
from compactor.auditing.page import page_of

ROOT = Path(__file__).parent.parent
PICTURE = ROOT / "docs" / "images" / "audit.png"

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars "
    "--window-size=960,584 --force-device-scale-factor=1.5"
).split()


def main() -> None:
    browser = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if browser is None:
        sys.exit(f"Put one of these on PATH: {', '.join(_BROWSERS)}.")
    # Chromium refuses to start as root with its sandbox.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder, chdir(ROOT):
        page = Path(folder, "audit.html")
        page.write_text(page_of(audit("examples/session.jsonl")), encoding="utf-8")
        places = [f"--user-data-dir={folder}/profile", f"--screenshot={PICTURE}", page.as_uri()]
        subprocess.run([browser, *_FLAGS, *as_root, *places], check=True, timeout=120)


if __name__ == "__main__":
    main()
