"""From a config to points and shards. Quick to import: nothing here loads NumPy or a kernel."""
