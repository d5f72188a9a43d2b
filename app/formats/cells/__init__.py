"""The values in cells of text: ids, numbers, times, and lists or objects."""
