"""One module for each `hsbench` command; each defines `command`."""
