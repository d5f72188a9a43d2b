"""Files of each format, and other databases, as rows of cells."""
