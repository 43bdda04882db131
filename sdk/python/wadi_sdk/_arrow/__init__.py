"""Arrow arrays and their IPC streams, in pure Python: no native library exists for the sandbox."""
