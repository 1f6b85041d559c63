from .errors import BundleError as BundleError
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .profiles import Reading as Reading
from .results import Result as Result
