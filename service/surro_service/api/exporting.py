"""Converts a model file in a child process, which keeps ONNX's imports and a large model's work out of the API."""

import asyncio
import os
import subprocess
import sys
from typing import cast

from surro.model.file import load
from surro.model.prediction import Format

TIME_LIMIT_SECONDS = 300

_turns = asyncio.Semaphore(2)


async def export(content: bytes, format: Format, name: str, version: int) -> bytes:
    command = [sys.executable, "-P", "-m", __name__, format, name, str(version)]
    async with _turns:
        child = await asyncio.to_thread(
            subprocess.run, command, input=content, stdout=subprocess.PIPE, timeout=TIME_LIMIT_SECONDS, check=True
        )
    return child.stdout


if __name__ == "__main__":
    os.nice(10)
    _, format, name, version = sys.argv
    sys.stdout.buffer.write(load(sys.stdin.buffer.read()).export(cast(Format, format), int(version), name))
