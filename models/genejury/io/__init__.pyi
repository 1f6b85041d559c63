from .frames import as_reading as as_reading
from .frames import read_expression as read_expression
from .joining import join_column as join_column
from .joining import join_labels as join_labels
from .joining import label_notes as label_notes
from .labels import read_labels as read_labels
from .options import ReadOptions as ReadOptions
from .sources import read as read
