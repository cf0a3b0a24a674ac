"""One method a file: a summary or blocks in, a solution out."""
