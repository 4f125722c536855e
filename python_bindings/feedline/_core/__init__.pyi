"""The native module, with a stub for each binding file. It is private: names may change."""

from .array_sources import *
from .batch import *
from .buckets import *
from .codecs import *
from .color_ops import *
from .devices import *
from .file_sources import *
from .geometry_ops import *
from .loader import *
from .mixing_ops import *
from .ops import *
from .python_source import *
from .sampling import *
from .sources import *
from .transform import *

version: str
dtypes: list[str]
