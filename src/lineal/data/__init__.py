"""Arrays, frames and files as blocks that can be read again."""
