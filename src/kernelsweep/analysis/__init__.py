"""Pure functions of a study's dataset. None ranks points of different device models."""
