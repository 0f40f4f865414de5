"""An exercise sheet: the authoring API, loading a reference, and its answer key."""
