"""The code that imports FINN. It runs in a child process, since FINN keeps process-wide state."""
