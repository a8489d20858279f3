"""The engine for sparse regressions with normal noise, such as `stingo`."""
