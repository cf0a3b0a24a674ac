"""From a source of rows to the record of a fit."""
