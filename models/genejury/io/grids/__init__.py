"""Cells in rows and columns, whatever holds them: delimited text, a workbook or Parquet."""
