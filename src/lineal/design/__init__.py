"""What a model remembers about its columns and terms. It needs no table library."""
