"""Follow the tutorials and redraw their pictures: python docs/tutorials/draw_pictures.py [PAGE...]

Every command runs at full size, and what it prints can be checked against the pages. The picture of
a run's web page needs Playwright and Chromium.
"""

import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
BLOCK = re.compile(r"^(<!-- not run: [^\n]*\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WEB_PAGES = {"page.png": "final/index.html"}
WIDTH, COLOURS = 1100, 256


def follow(tutorial: str) -> None:
    names = {"__name__": "__main__"}
    for is_not_run, language, text in BLOCK.findall(tutorial):
        if named := re.match(r"# ([\w-]+\.\w+)\n", text):
            Path(named[1]).write_text(text, "utf-8")
        elif language == "python" and not is_not_run:
            exec(text, names)
        elif language == "sh" and not is_not_run and "recordings/" not in text:  # the reader's own
            subprocess.run(["sh", "-evc", text], check=True)


def photograph(web_page: str, picture: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1300, "height": 920})
        tab.goto(Path(web_page).resolve().as_uri(), wait_until="networkidle")
        tab.screenshot(path=picture)


def keep_small(picture: str) -> None:
    image = Image.open(picture).convert("RGB")
    image.thumbnail((WIDTH, image.height), Image.Resampling.LANCZOS)
    image.quantize(COLOURS, Image.Quantize.FASTOCTREE).save(HERE / picture, optimize=True)


for page in [*map(Path, sys.argv[1:])] or sorted(HERE.glob("*.md")):
    tutorial = page.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        follow(tutorial)
        for picture in re.findall(r"\]\(([\w-]+\.png)\)", tutorial):
            if picture in WEB_PAGES:
                photograph(WEB_PAGES[picture], picture)
            keep_small(picture)
