"""Price images, documents and audio as providers do, not as the base64 that carries them."""

import base64
import io
import math
import re
from collections.abc import Mapping
from typing import Any

IMAGES = frozenset({"image", "image_url", "input_image", "computer_screenshot"})
FILES = frozenset({"document", "file", "input_file"})
AUDIO = frozenset({"audio", "input_audio"})
MEDIA = IMAGES | FILES | AUDIO

LARGEST_IMAGE = 1600
_PAGE = 2000
_PDF_PAGE = re.compile(rb"/Type\s{0,4}/Page\b")


def price(block: Mapping[str, Any]) -> int:
    kind = block["type"]
    inner = block.get("source") or block.get(kind)
    fields = {**block, **inner} if isinstance(inner, Mapping) else block
    values = [fields.get(key) for key in ("data", "file_data", "url", "image_url")]
    data = next((value for value in values if isinstance(value, str)), "")
    start = data.find(",", 0, 200) + 1 if data.startswith("data:") else 0
    if kind in AUDIO:
        return max(len(data) // 500, 100)
    if kind in FILES:
        content = _decode(data[start:])
        if content.startswith(b"%PDF"):
            return _PAGE * (len(_PDF_PAGE.findall(content)) or len(content) // 50_000 + 1)
        return max(len(content) // 3, _PAGE)
    if fields.get("detail") == "low":
        return 85
    width, height = _dimensions(_decode(data[start : start + 131_072]))
    if min(width, height) <= 0:
        return LARGEST_IMAGE
    return _by_area(width, height) if kind == "image" else _by_tiles(width, height)


def _by_area(width: int, height: int) -> int:
    """Anthropic's formula."""
    scale = min(1, 1568 / max(width, height))
    return min(math.ceil(width * height * scale**2 / 750), LARGEST_IMAGE)


def _by_tiles(width: int, height: int) -> int:
    """OpenAI's formula."""
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    return 85 + 170 * math.ceil(width * scale / 512) * math.ceil(height * scale / 512)


def _decode(data: str) -> bytes:
    try:
        return base64.b64decode(data + "==")
    except ValueError:
        return b""


def _dimensions(image: bytes) -> tuple[int, int]:
    """Negative if the image cannot be read."""
    import imagesize  # slow to import, and most conversations hold no image

    width, height = imagesize.get(io.BytesIO(image))
    return width, height
