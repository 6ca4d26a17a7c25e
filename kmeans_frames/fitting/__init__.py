"""The steps of a fit, which `api.fit` calls in turn: `load`, `cluster` and `label`."""
