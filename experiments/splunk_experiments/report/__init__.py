"""What every report is made of: HTML `pages`, `plots`, and CSV files (`spreadsheets`).

Text that users supply, such as a bot's name, stays text in all of them. It is never read as HTML,
as Matplotlib's mathematics, or as a spreadsheet's formula.
"""
