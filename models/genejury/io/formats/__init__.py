"""One reader for each format. Those that are tables read a grid, so they work in any container."""
