"""Reports as single HTML pages, with no scripts and no outside requests."""
