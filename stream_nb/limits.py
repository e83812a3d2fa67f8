"""The sizes past which input is refused. Each bounds the memory or time that one record can take."""

MAX_RECORD_BYTES = 16 * 2**20
MAX_RECORD_LINES = 1_000
MAX_NESTING = 32
MAX_FIELDS = 4_096
MAX_CLASSES = 1_000
MAX_NAME_LENGTH = 1_000
"""Characters in an id or a label, both of which are written into every prediction."""
