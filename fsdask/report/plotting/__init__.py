"""Charts: their data, which the report shares, and drawing them with matplotlib."""
