"""`python -m hwflow.compiler.adapter PROGRAM ARGUMENT...` runs one of this package's programs."""

import sys
from importlib import import_module

from hwflow.compiler.adapter.workarounds import skip_unused_imports

skip_unused_imports()
program, *arguments = sys.argv[1:]
import_module(f"{__package__}.{program}").main(*arguments)
