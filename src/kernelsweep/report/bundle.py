"""The script that draws charts in a browser. It takes two seconds to make, so another process does that."""

import atexit
import subprocess
import sys
from functools import cache

_CODE = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


@cache
def start() -> subprocess.Popen[bytes]:
    """Call it as early as a page is known to be needed."""
    process = subprocess.Popen([sys.executable, "-P", "-c", _CODE], stdout=subprocess.PIPE)
    atexit.register(process.kill)
    return process


@cache
def script() -> str:
    process = start()
    text = process.communicate()[0].decode()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return text
