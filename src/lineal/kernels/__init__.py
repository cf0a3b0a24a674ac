"""All compiled code: arrays in, arrays out. Importing a module here loads Numba."""
