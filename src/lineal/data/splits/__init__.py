"""Which rows are held out, and each row's fold. One file for each kind of split."""
