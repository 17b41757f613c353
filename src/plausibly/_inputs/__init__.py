"""What users pass, read and checked: numbers, names, frames, and the errors that refuse them."""
