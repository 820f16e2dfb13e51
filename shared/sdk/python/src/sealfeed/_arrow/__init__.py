"""Records as Arrow columns, and back."""

try:
    import numpy  # noqa: F401
    import pyarrow  # noqa: F401
except ImportError as missing:
    raise ImportError(f"this needs {missing.name}: install Sealfeed with its arrow extra, sealfeed[arrow]") from missing
