"""The kinds of credal set over finitely many outcomes, each with its closed forms."""
