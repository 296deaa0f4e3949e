"""Pages, pictures and CSV files. Text that users supply stays text in all of them."""
