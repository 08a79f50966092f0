"""Runs clang-tidy on every file of a build, skipping those that have passed with the same inputs.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
GCC_FLAGS_ARE_FINE = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-unused-command-line-argument"]
ROOT = Path(__file__).resolve().parent.parent


def fingerprint(entry: dict[str, str], salt: bytes) -> str:
    """Covers the flags and every file that the source includes, but not where the checkout is."""
    words = shlex.split(entry["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    rule = subprocess.run([*words, "-M"], cwd=entry["directory"], capture_output=True, text=True, check=True).stdout
    digest = hashlib.sha256(salt + " ".join(words).replace(str(ROOT), "").encode())
    for name in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(Path(entry["directory"], name).read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def check(entry: dict[str, str], build: Path, cache: Path, salt: bytes) -> bool:
    passed = cache / fingerprint(entry, salt)
    if passed.exists():
        return True
    command = [TIDY, "--quiet", "-p", str(build), *GCC_FLAGS_ARE_FINE, entry["file"]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    build, cache = Path(sys.argv[1]), Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    salt = version + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: check(entry, build, cache, salt), entries))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
