"""Each tool's side of a measurement. These run in the tool's own process and Python."""
