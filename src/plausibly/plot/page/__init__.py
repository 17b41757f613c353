"""The HTML report: Python finds the numbers, and the templates hold the words."""
