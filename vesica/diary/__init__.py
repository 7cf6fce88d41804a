"""One wear of a recording as a bladder diary: to print, for a spreadsheet, or for a patient record."""
