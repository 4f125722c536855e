"""The native module, with a stub for each subject. It is private: names may change."""

from .albumentations import *
from .array_sources import *
from .batch import *
from .codecs import *
from .deferred import *
from .devices import *
from .file_sources import *
from .loader import *
from .ops import *
from .python_source import *
from .sampling import *
from .sources import *
from .table_sources import *
from .transform import *
from .worker_tasks import *
from .workers import *

version: str
dtypes: list[str]
