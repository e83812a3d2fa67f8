"""Files and pipes.

The source resumes after the last record of a position and refuses another file. The sink cuts its file back
to a position. Together they give each event exactly one line; pipes can do neither.
"""

from stream_nb_connectors.files.opening import FileOptions
from stream_nb_connectors.files.sink import open_sink
from stream_nb_connectors.files.source import FileSource

__all__ = ["FileOptions", "FileSource", "open_sink"]
