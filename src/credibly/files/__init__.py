"""Reading tables from the files that people save, and writing tables that spreadsheets open safely."""

from credibly.files.reading import read_data
from credibly.files.writing import write_csv

__all__ = ["read_data", "write_csv"]
